/* What the two metrics keep of a class, and how metric.c drives them.
 *
 * A frame is matched once, as it is added. Its detections join one at a time, the best first, and each notes what its
 * joining changed. The counts at any score threshold are then sums over the detections that reach it. */
#ifndef VN_DATASETS_TALLY_H
#define VN_DATASETS_TALLY_H

#include "datasets/labels/class_map.h"
#include "datasets/metrics/metric.h"

enum {
    VN_TRUE_POSITIVE = 1,  /* there is one more */
    VN_FALSE_POSITIVE = 2, /* there is one more */
    VN_CUT_OFF = 4,        /* KITTI: this score is a candidate for a cut-off */
};

typedef struct {
    double score;
    float similarity[VN_DIFFICULTIES];           /* KITTI: the change in the true positives' summed similarity */
    uint8_t marks[VN_MEASURES][VN_DIFFICULTIES]; /* the lidar frame has only the first difficulty */
} vn_outcome;

typedef struct {
    vn_class_score score;
    vn_outcome *outcomes; /* score.detections of them */
    size_t capacity;
} vn_tally;

/* A label while its frame is matched. */
typedef struct {
    const vn_label *label;
    double overlap;            /* with the detection that is joining */
    const vn_label *passed_on; /* KITTI: the last detection that an earlier label gave up */
    double passed_on_overlap;
    struct {
        bool counted;
        bool taken;           /* by a detection, where they choose in order of score */
        const vn_label *held; /* KITTI: the detection that it chooses by overlap */
        double held_overlap;
    } at[VN_DIFFICULTIES];
} vn_seat;

/* One frame, and room to match it. */
typedef struct {
    const vn_labels *labels;
    const vn_label *ranked[VN_MAX_OBJECTS]; /* the detections by falling score, then by row */
    size_t detection_count;
    vn_seat seats[VN_MAX_OBJECTS];
} vn_matching;

/* A detection that matches no label is no false positive if it lies on an ignored one: they share over half of the
 * smaller's area. */
static inline bool vn_lies_on(double shared, double area, double other_area)
{
    return shared > 0 && 2 * shared > (area < other_area ? area : other_area);
}

/* Counts the frame's objects, and marks `outcomes`: one for each ranked detection of the class. */
void vn_kitti_match(vn_matching *frame, vn_class_score *score, vn_outcome *outcomes);
void vn_lidar_match(vn_matching *frame, vn_class_score *score, vn_outcome *outcomes);

/* Fills in the averages, from outcomes in order of falling score. */
void vn_kitti_average(vn_class_score *score, const vn_outcome *outcomes);
void vn_lidar_average(vn_class_score *score, const vn_outcome *outcomes);

#endif
