/* Scores a model on a split: for vn_evaluate, and for a training run as it goes. */
#ifndef VN_VOXELNET_TRAIN_EVALUATION_H
#define VN_VOXELNET_TRAIN_EVALUATION_H

#include "datasets/metrics/scoring.h"
#include "voxelnet/train/detection.h"

struct vn_evaluation {
    vn_split *split;
    vn_scores scores;
    char *json;
};

/* vn_evaluate, within `budget` rather than the options' memory and threads. The caller holds `held` bytes of it. */
vn_status vn_evaluate_within(const vn_evaluation_options *options, const vn_budget *budget, size_t held,
                             vn_evaluation **evaluation, vn_error *error);

vn_status vn_check_ious(const vn_class_iou *ious, size_t count, vn_error *error);

/* What the metric keeps of a split's frames. */
size_t vn_scoring_bytes(const vn_model *model, const vn_split *split);

/* Detects in each frame, and adds the boxes to `scoring`. Returns early if `should_stop`, which may be NULL, says so.
 */
vn_status vn_score_frames(vn_detection_job *job, const vn_split *split, vn_scoring *scoring,
                          bool (*should_stop)(void *context), void *context, vn_error *error);

#endif
