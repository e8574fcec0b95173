/* Takes a batch of scans through a model. Detecting, training and tracing all run this. */
#ifndef VN_VOXELNET_DETECT_RUNNER_H
#define VN_VOXELNET_DETECT_RUNNER_H

#include "voxelnet/detect/voxeliser.h"
#include "voxelnet/model/model.h"

typedef struct {
    vn_voxeliser_limits limits;
    vn_sensor sensor; /* whose frame the scans are in */
    size_t threads;
    bool training;
    bool keeps_backgrounds; /* as an executor does */
    bool by_courier;        /* if the backend has one. The host then never has the voxels or the sites */
    vn_bump *workspace;     /* to take all memory from, or NULL */
} vn_runner_options;

typedef struct {
    vn_voxeliser voxeliser;
    vn_executor executor;
    vn_courier *courier;     /* or NULL */
    vn_point_counts *counts; /* [sample] once the batch is surveyed */
    size_t max_voxels;
    vn_pool pool;
} vn_runner;

/* What a runner holds beside its arena: on the host, and in a backend's own memory. */
size_t vn_runner_bytes(const vn_model *model, const vn_voxeliser_limits *limits);
size_t vn_runner_device_bytes(const vn_model *model, const vn_voxeliser_limits *limits, bool training);

/* Destroy the runner even if this fails. */
vn_status vn_runner_create(vn_runner *runner, const vn_model *model, const vn_runner_options *options, vn_error *error);
void vn_runner_destroy(vn_runner *runner);

/* Adds a scan to the voxeliser's batch, as vn_voxeliser_add_points does. `max_voxels` is the same for all. */
bool vn_runner_add(vn_runner *runner, const vn_points *points, size_t max_voxels);

/* Finds the sites of that batch, and returns each layout's number of rows, for a schedule. */
const size_t *vn_runner_survey(vn_runner *runner);

/* Runs the executor's schedule, which must fit the arena, as far as the map. */
vn_view vn_runner_forward(vn_runner *runner, vn_arena arena);

#endif
