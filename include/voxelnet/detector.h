/* Finding objects in scans.
 *
 *     vn_model *model;
 *     vn_detector *detector;
 *     vn_model_load("cars.safetensors", &model, &error);
 *     vn_detector_create(model, &(vn_detector_options){.max_points = 200000, .threads = 2}, &detector, &error);
 *
 *     vn_detections found;
 *     vn_detector_run(detector, &(vn_cloud){points, count}, &found, &error);
 *     for (size_t i = 0; i < found.count; i++)
 *         puts(vn_model_class_name(model, found.boxes[i].class_index));
 *
 * Each of a detector's threads calls OpenBLAS. With its pthreads build, call openblas_set_num_threads(1) first. */
#ifndef VOXELNET_DETECTOR_H
#define VOXELNET_DETECTOR_H

#include "voxelnet/geometry.h"
#include "voxelnet/status.h"

/* A configuration and its weights. Several detectors may share one. */
typedef struct vn_model vn_model;

vn_status vn_model_load(const char *path, vn_model **model, vn_error *error);

/* The same from a file's contents, which need no alignment and are not needed afterwards. */
vn_status vn_model_load_memory(const void *data, size_t size, vn_model **model, vn_error *error);
void vn_model_free(vn_model *model);

size_t vn_model_class_count(const vn_model *model);
const char *vn_model_class_name(const vn_model *model, size_t class_index);

typedef struct {
    size_t max_points; /* in a scan */
    size_t threads;    /* 0: one */
    size_t memory;     /* the most bytes that the detector may use, the model aside. 0: what any scan needs */
} vn_detector_options;

/* What became of a scan's points: `read` is the sum of the others. */
typedef struct {
    size_t read, used;
    size_t not_finite;
    size_t out_of_range;
    size_t voxel_full; /* its voxel had all the points that it takes */
    size_t thinned;    /* there were too many voxels for the model or the memory, and some were left out, evenly */
} vn_point_counts;

typedef struct {
    const vn_detection *boxes; /* best first, in the scan's frame. They last until the detector runs again */
    size_t count;
    vn_point_counts points;
} vn_detections;

/* For one thread at a time. The model must outlast it. */
typedef struct vn_detector vn_detector;

/* The least `memory` with which a detector of these options takes `cloud` whole. */
vn_status vn_detector_memory_for(const vn_model *model, const vn_detector_options *options, const vn_cloud *cloud,
                                 size_t *bytes, vn_error *error);

vn_status vn_detector_create(const vn_model *model, const vn_detector_options *options, vn_detector **detector,
                             vn_error *error);
void vn_detector_free(vn_detector *detector);

/* Allocates nothing. The result depends on this scan alone. */
vn_status vn_detector_run(vn_detector *detector, const vn_cloud *cloud, vn_detections *found, vn_error *error);

#endif
