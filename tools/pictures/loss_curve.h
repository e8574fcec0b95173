/* A run's log as a picture. */
#ifndef VN_TOOLS_PICTURES_LOSS_CURVE_H
#define VN_TOOLS_PICTURES_LOSS_CURVE_H

#include "voxelnet/train/run.h"

#define VN_LOSS_CURVE_FILE "loss.png"

/* Draws the loss, its terms and the val AP, up to the run's present step, into the run's folder. */
vn_status vn_loss_curve_save(const vn_run *run, vn_error *error);

/* The resident memory that this takes, however long the log is, and the part of it that is given back each time. */
size_t vn_loss_curve_bytes(void);
size_t vn_loss_curve_pixel_bytes(void);

#endif
