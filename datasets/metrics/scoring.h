/* Scores what was found in a split's frames against their labels, in the metric that suits the data.
 *
 *     vn_scoring_create(split, &request, reporter, &scoring, error);
 *     for each frame: vn_scoring_add_detections(scoring, frame, &found, error);
 *     vn_scoring_finish(scoring, reporter, &scores);
 */
#ifndef VN_DATASETS_SCORING_H
#define VN_DATASETS_SCORING_H

#include "datasets/dataset.h"
#include "datasets/metrics/metric.h"
#include "voxelnet/detector.h"
#include "voxelnet/evaluation.h"

typedef struct vn_scoring vn_scoring;

typedef struct {
    vn_class_list classes;       /* to score. None: the model's, or else the labels' */
    vn_class_list model_classes; /* none for result files */
    const vn_class_iou *ious;    /* any ask for the lidar frame's metric */
    size_t iou_count;
    vn_sector labelled; /* in the sensor's frame. Outside it, no label and no detection counts */
    bool nuscenes;      /* asks for its metric */
} vn_scoring_request;

/* `split` has labels, and must outlast the scoring. Warns of the classes that it must leave out. */
vn_status vn_scoring_create(const vn_split *split, const vn_scoring_request *request, const vn_reporter *reporter,
                            vn_scoring **scoring, vn_error *error);
void vn_scoring_free(vn_scoring *scoring);

/* A frame's detections, in the sensor's frame and with the model's class indices. */
vn_status vn_scoring_add_detections(vn_scoring *scoring, size_t frame, const vn_detections *found, vn_error *error);

/* Every frame's result file, through the cache of `dataset`. Refuses a source that lacks one. */
vn_status vn_scoring_add_results(vn_scoring *scoring, const char *source, const vn_dataset *dataset,
                                 const vn_reporter *reporter, vn_error *error);

/* Gives the scores of the frames so far, and starts afresh. Warns of figures that would mislead, unless `reporter` is
 * NULL. */
void vn_scoring_finish(vn_scoring *scoring, const vn_reporter *reporter, vn_scores *scores);

/* An object with `frames`, `mean_ap`, `classes`, and `ap`, `lidar_ap` or nuScenes' figures, for free(). NULL if memory
 * ran out. */
char *vn_scores_json(const vn_scores *scores, vn_error *error);

/* Of KITTI's three classes, one that was neither labelled nor detected is not shown. */
static inline bool vn_kitti_class_turns_up(const vn_class_score *score)
{
    return score->detections > 0 || score->kitti.objects[VN_HARD] > 0;
}

#endif
