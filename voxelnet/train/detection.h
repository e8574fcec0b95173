/* Runs a model over scan after scan, within a budget, and warns of what looks wrong with them. */
#ifndef VN_VOXELNET_TRAIN_DETECTION_H
#define VN_VOXELNET_TRAIN_DETECTION_H

#include "core/budget.h"
#include "core/sensor_fit.h"
#include "datasets/dataset.h"
#include "voxelnet/detect/guest.h"

/* Start from one with just the first group of members. */
typedef struct {
    const vn_model *model;
    vn_budget budget;
    const vn_reporter *reporter;
    const vn_sensor *sensor; /* NULL: the model's */
    const double *min_score; /* likewise */

    vn_detector *detector;
    size_t max_points;
    size_t held; /* of the budget, by all but the detector */
    size_t odd_scans;
    unsigned mountings_told; /* a bit for each vn_mounting_outcome */
    vn_point *points;        /* for a split's frames, with their extras after them */
    vn_detection *boxes;     /* of the last scan */
    bool is_guest, told_of_sweeps;
    vn_sensor_warnings warnings;
    vn_pool pool;
} vn_detection_job;

/* Makes a detector for scans of up to `max_points`. The caller holds `held` bytes of the budget, the model aside,
 * of which `resident` are in use already. */
vn_status vn_detection_prepare(vn_detection_job *job, size_t max_points, size_t held, size_t resident, vn_error *error);

/* The same for a split's frames. */
vn_status vn_detection_prepare_split(vn_detection_job *job, const vn_split *split, size_t held, vn_error *error);

/* The same in a trainer's arena, and the bytes that this takes beside it. */
vn_status vn_detection_prepare_guest(vn_detection_job *job, const vn_split *split, vn_arena arena, vn_error *error);
size_t vn_detection_guest_bytes(const vn_model *model, const vn_split *split);

/* Frees what was prepared. The job may be prepared again. */
void vn_detection_release(vn_detection_job *job);

typedef struct {
    const char *name;
    vn_cloud cloud;
    bool has_intensity;
    size_t outside_camera; /* points that were cropped from it */
} vn_named_cloud;

typedef struct {
    vn_named_cloud scan;
    vn_detections detections;
    double seconds;
} vn_detection_result;

/* In a trainer's arena, a scan that does not fit has no boxes: it must not end the run. */
vn_status vn_detection_run(vn_detection_job *job, const vn_named_cloud *scan, vn_detection_result *result,
                           vn_error *error);

/* The same for a frame of the prepared split. The result lasts until the next. */
vn_status vn_detection_run_frame(vn_detection_job *job, const vn_split *split, size_t frame,
                                 vn_detection_result *result, vn_error *error);

#endif
