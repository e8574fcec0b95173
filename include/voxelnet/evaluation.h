/* Scoring a model, or a detector's result files, against a data set's labels. It is `voxelnet eval`.
 *
 *     vn_evaluate(&(vn_evaluation_options){.dataset = dataset, .model = model}, &evaluation, &error);
 *     printf("%.2f\n%s\n", vn_evaluation_mean_ap(evaluation), vn_evaluation_json(evaluation));
 *     vn_evaluation_free(evaluation);
 *
 * KITTI's labels get KITTI's metric, unless it knows none of the classes or `ious` are given. Other labels are scored
 * in the lidar's frame.
 */
#ifndef VOXELNET_EVALUATION_H
#define VOXELNET_EVALUATION_H

#include "voxelnet/dataset.h"
#include "voxelnet/detector.h"

VN_BEGIN_PUBLIC

/* The overlap that a match needs in the lidar's frame. It is 0.5 for a class that has none. */
typedef struct {
    const char *name; /* NULL: each class that is not named */
    double iou;
} vn_class_iou;

typedef enum {
    VN_SCORE_AS_SUITED,
    VN_SCORE_AS_NUSCENES, /* its mAP and NDS, which need its tables. Its results file is always scored so */
} vn_evaluation_metric;

typedef struct {
    const vn_dataset *dataset;
    const char *split; /* a list in ImageSets/, or a file of ids. NULL: the val list, or else every frame */

    const vn_model *model; /* or else */
    const char *results;   /* a folder or an archive, with a file for each frame. Scoring them needs no scans */

    const char *const *classes; /* to score. None: the model's, or the labels' */
    size_t class_count;
    const vn_class_iou *ious;
    size_t iou_count;

    const vn_sensor *sensor; /* NULL: the model's */
    const double *min_score; /* NULL: the model's */
    size_t memory;  /* the most bytes to hold, with the model. A scan that needs more is thinned. 0: no limit */
    size_t threads; /* 0: one */

    const vn_reporter *reporter; /* hears of figures that would mislead; or NULL */
    uint64_t metric;             /* a vn_evaluation_metric */
    uint64_t reserved[15];
} vn_evaluation_options;

typedef struct vn_evaluation vn_evaluation;

/* Nothing that the options point to is needed afterwards. */
vn_status vn_evaluate(const vn_evaluation_options *options, vn_evaluation **evaluation, vn_error *error);
void vn_evaluation_free(vn_evaluation *evaluation);

/* In percent: 3D AP (in KITTI's metric, moderate at 40 recalls), averaged over the classes that have objects; or
 * nuScenes' mAP. */
double vn_evaluation_mean_ap(const vn_evaluation *evaluation);

/* Each class's figures, as `voxelnet eval --json` prints them. It lasts as long as the evaluation. */
const char *vn_evaluation_json(const vn_evaluation *evaluation);

VN_END_PUBLIC

#endif
