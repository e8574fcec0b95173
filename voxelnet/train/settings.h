/* A run's settings, from the options and from what its checkpoint remembers. What decides its bits is fixed at its
 * start, and resuming with anything else is refused. */
#ifndef VN_VOXELNET_TRAIN_SETTINGS_H
#define VN_VOXELNET_TRAIN_SETTINGS_H

#include "voxelnet/train/session.h"

vn_status vn_refuse_change(const vn_run *run, const char *what, vn_error *error);

/* The options that a resumed run was started with may be given again, or left out. */
vn_status vn_check_resumed_config(const vn_run *run, const vn_training_options *options, const vn_class_list *classes,
                                  vn_error *error);

/* Fills the run's state, once the training has its splits and its model. */
vn_status vn_settle_run(vn_training *training, const vn_training_options *options, vn_error *error);

/* Refuses ranks that have prepared for different runs. */
vn_status vn_compare_ranks(const vn_training *training, const vn_training_options *options, vn_error *error);

#endif
