/* nuScenes' detection metric, as its benchmark configures it. Boxes match by the distance between their centres. */
#ifndef VN_DATASETS_NUSCENES_METRIC_H
#define VN_DATASETS_NUSCENES_METRIC_H

#include "datasets/labels/nuscenes.h"
#include "datasets/metrics/scoring.h"

typedef struct vn_nuscenes_metric vn_nuscenes_metric;

/* Over a split with labels, which must outlast it. `classes` are some of the ten, or none for all. Free it whether or
 * not this fails. */
vn_status vn_nuscenes_metric_create(const vn_split *split, const vn_class_list *classes, vn_nuscenes_metric **metric,
                                    vn_error *error);
void vn_nuscenes_metric_free(vn_nuscenes_metric *metric);

/* One frame's results in the lidar's frame, with a velocity for each; or NULL, and they stand still. */
vn_status vn_nuscenes_metric_add(vn_nuscenes_metric *metric, size_t frame, const vn_labels *results,
                                 float (*velocities)[2], vn_error *error);

/* A results file, which must have every frame. */
vn_status vn_nuscenes_metric_add_file(vn_nuscenes_metric *metric, const char *path, size_t memory, vn_error *error);

/* Gives the scores so far, warns of those that would mislead, and starts afresh. */
void vn_nuscenes_metric_finish(vn_nuscenes_metric *metric, const vn_reporter *reporter, vn_scores *scores);

#endif
