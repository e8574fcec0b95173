/* Between boxes in the lidar frame and KITTI's rows, and writing those. */
#ifndef VN_DATASETS_KITTI_H
#define VN_DATASETS_KITTI_H

#include "datasets/labels/labels.h"

/* Gives KITTI rows their boxes, for labels that were parsed before their camera was. Other formats stay as they are. */
void vn_kitti_place(vn_labels *labels, const vn_camera *camera);

/* The same under any convention, as far as the context allows. Rows of another than KITTI's become VN_LABELS_BOXES. */
void vn_kitti_interpret(vn_labels *labels, const vn_label_context *context);

/* Fills label->kitti from label->box: the 2D box is clipped to the image, truncation is the share that this cuts off,
 * and occlusion is 0. False if the camera has a view, and no part of the box is in it. */
bool vn_kitti_project(vn_label *label, const vn_camera *camera);

/* Replaces `results` with detections that are in the lidar's frame, ready to score. With a camera they are KITTI rows,
 * and those outside its image are left out; `camera` may be NULL. */
vn_status vn_labels_from_detections(const vn_detection *detections, size_t count, const vn_class_list *classes,
                                    const vn_camera *camera, vn_labels *results, vn_error *error);

/* Writes the KITTI rows: a result file if labels->scored, else a label file. No rows give an empty file. */
vn_status vn_kitti_save(const char *path, const vn_labels *labels, vn_error *error);

#endif
