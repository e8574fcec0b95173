/* A scan's straight way to its boxes: voxelise, find the sites, plan the arena, run the network, decode, NMS. */
#ifndef VN_VOXELNET_DETECT_PIPELINE_H
#define VN_VOXELNET_DETECT_PIPELINE_H

#include "voxelnet/detect/decoder.h"
#include "voxelnet/detect/runner.h"

/* It must stay where it was created. Its owner gives it an arena, and may change the range, the voxeliser's mounting
 * and its crop between scans. */
typedef struct {
    vn_config config;
    size_t threads;
    vn_runner runner;
    vn_decoder decoder;

    vn_arena arena;
    const vn_kernels *arena_owner; /* which grows it as scans need, and frees it. NULL if it is another's */
} vn_pipeline;

/* `config` is the model's, perhaps with another sensor or least score. All memory comes from the options' workspace.
 * Destroy the pipeline even if this fails. */
vn_status vn_pipeline_create(vn_pipeline *pipeline, const vn_model *model, const vn_config *config,
                             const vn_runner_options *options, vn_error *error);
void vn_pipeline_destroy(vn_pipeline *pipeline);

/* Comes first for each scan: estimates what the configuration leaves open of the sensor, and gives the whole. */
vn_mounting_outcome vn_pipeline_mount(vn_pipeline *pipeline, const vn_points *points, vn_sensor *sensor);

/* These three only plan, and return the arena that is needed: by an empty scan, by any, and by this one. */
size_t vn_pipeline_plan_least(vn_pipeline *pipeline);
size_t vn_pipeline_plan_worst(vn_pipeline *pipeline);
size_t vn_pipeline_plan(vn_pipeline *pipeline, const vn_points *points, vn_point_counts *counts);

/* Leaves the boxes in the decoder, in the model's frame. A scan that does not fit the arena is thinned. */
vn_status vn_pipeline_run(vn_pipeline *pipeline, const vn_points *points, vn_point_counts *counts, vn_error *error);

#endif
