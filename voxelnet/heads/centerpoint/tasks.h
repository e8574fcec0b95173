/* The map of CenterPoint's head. A cell holds each task's heatmap, with a logit for each of its classes, and then each
 * task's box. A task without classes has neither. */
#ifndef VN_VOXELNET_HEADS_CENTERPOINT_TASKS_H
#define VN_VOXELNET_HEADS_CENTERPOINT_TASKS_H

#include "voxelnet/heads/head.h"

/* A task's box. The offsets are from the cell's lowest corner, in cells. */
enum {
    VN_TASK_OFFSET_X,
    VN_TASK_OFFSET_Y,
    VN_TASK_Z,
    VN_TASK_LOG_LENGTH,
    VN_TASK_LOG_WIDTH,
    VN_TASK_LOG_HEIGHT,
    VN_TASK_COS,
    VN_TASK_SIN,
    VN_TASK_VELOCITY_X, /* only if the configuration asks for these */
    VN_TASK_VELOCITY_Y,
    VN_TASK_VALUES
};

static inline size_t vn_task_values(const vn_config *config)
{
    return config->tasks.velocity ? VN_TASK_VALUES : VN_TASK_VELOCITY_X;
}

/* Where a class has its logit in a cell, and where its task's box starts. */
size_t vn_task_logit(const vn_config *config, size_t class_index);
size_t vn_task_box(const vn_config *config, size_t class_index);

#endif
