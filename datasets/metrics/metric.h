/* Average precision over frames that are fed one by one: the official KITTI metric, or one in the lidar's frame.
 *
 *     vn_metric_create(&(vn_metric_settings){.kind = VN_METRIC_KITTI}, &metric, error);
 *     for each frame: vn_metric_add(metric, &labels, &results, error);
 *     vn_metric_finish(metric, &scores);
 */
#ifndef VN_DATASETS_METRIC_H
#define VN_DATASETS_METRIC_H

#include "datasets/labels/labels.h"

typedef enum {
    VN_METRIC_KITTI,    /* reads the labels' KITTI rows */
    VN_METRIC_LIDAR,    /* reads their boxes */
    VN_METRIC_NUSCENES, /* only of scores: see nuscenes_metric.h */
} vn_metric_kind;

typedef struct {
    vn_metric_kind kind;
    /* KITTI's metric scores those of Car, Pedestrian and Cyclist that are listed. An empty list means all three, or in
     * the lidar frame every name that turns up. */
    vn_class_list classes;
    double iou[VN_MAX_CLASSES]; /* lidar frame: the overlap that each class needs; 0 means 0.5 */
} vn_metric_settings;

enum {
    VN_EASY,
    VN_MODERATE,
    VN_HARD,
    VN_DIFFICULTIES
};
enum {
    VN_MEASURE_IMAGE,
    VN_MEASURE_AOS,
    VN_MEASURE_BEV,
    VN_MEASURE_3D,
    VN_MEASURES
};

enum {
    VN_RECALL_STEPS = 40
};

/* The best precision, in percent, at a recall of i / VN_RECALL_STEPS or more. */
typedef struct {
    float precision[VN_RECALL_STEPS + 1];
} vn_curve;

typedef struct {
    bool scored; /* false where the official program gives no figures, as no detection has the fields for them */
    double r11[VN_DIFFICULTIES], r40[VN_DIFFICULTIES]; /* percent */
    vn_curve curves[VN_DIFFICULTIES];
} vn_kitti_ap;

typedef struct {
    size_t objects[VN_DIFFICULTIES]; /* that count. With 40 or fewer, even a perfect detector scores under 100 */
    vn_kitti_ap ap[VN_MEASURES];
} vn_kitti_score;

typedef struct {
    double ap;                /* percent, interpolated over all points */
    double threshold;         /* the least score to keep for the best F1; 0 if nothing was found */
    double precision, recall; /* percent, at that threshold */
    vn_curve curve;
} vn_lidar_ap;

typedef struct {
    size_t objects;
    vn_lidar_ap bev, volume; /* volume: the 3D overlap */
} vn_lidar_score;

enum {
    VN_NUSCENES_REACHES = 4 /* 0.5, 1, 2 and 4 m */
};
enum {
    VN_ERROR_TRANSLATION, /* metres */
    VN_ERROR_SCALE,       /* 1 - IoU */
    VN_ERROR_ORIENTATION, /* radians */
    VN_ERROR_VELOCITY,    /* m/s */
    VN_ERROR_ATTRIBUTE,   /* 1 - accuracy */
    VN_NUSCENES_ERRORS
};

typedef struct {
    size_t objects;
    double ap, ap_within[VN_NUSCENES_REACHES]; /* percent */
    double errors[VN_NUSCENES_ERRORS];         /* NaN for those that the class cannot have */
} vn_nuscenes_score;

typedef struct {
    char name[VN_NAME_SIZE];
    double iou;
    size_t detections;
    union {
        vn_kitti_score kitti;
        vn_lidar_score lidar;
        vn_nuscenes_score nuscenes;
    };
} vn_class_score;

typedef struct {
    vn_metric_kind kind;
    size_t frame_count, class_count;
    vn_class_score classes[VN_MAX_CLASSES];
    double mean_ap; /* to rank models by: 3D AP (KITTI: moderate, R40), averaged over the classes that have objects */

    /* In nuScenes' metric, whose mean_ap is its mAP. */
    double nds; /* percent */
    double errors[VN_NUSCENES_ERRORS];
} vn_scores;

typedef struct vn_metric vn_metric;

/* Whether KITTI's metric scores any of these classes. */
bool vn_kitti_scores_any(const vn_class_list *classes);

/* The most that a metric holds, once it has been given so many detections in all. */
size_t vn_metric_bytes(size_t detections);

vn_status vn_metric_create(const vn_metric_settings *settings, vn_metric **metric, vn_error *error);

/* Keeps a few bytes per object, and neither argument. After a failure the metric can only be reset or freed. */
vn_status vn_metric_add(vn_metric *metric, const vn_labels *labels, const vn_labels *results, vn_error *error);

/* The scores of the frames so far. */
void vn_metric_finish(vn_metric *metric, vn_scores *scores);

/* Forgets the frames, and keeps the memory for the next ones. */
void vn_metric_reset(vn_metric *metric);
void vn_metric_free(vn_metric *metric);

#endif
