/* Every frame of a split as training would see it: its points against the range, and its boxes against the points, the
 * ground and the anchors. It takes memory for one frame. */
#ifndef VN_VOXELNET_TRAIN_CHECK_SURVEY_H
#define VN_VOXELNET_TRAIN_CHECK_SURVEY_H

#include "datasets/checks/misreadings.h"
#include "datasets/checks/spread.h"
#include "datasets/dataset.h"
#include "voxelnet/detector.h"
#include "voxelnet/model/config.h"

enum {
    VN_BEARINGS = 36 /* counter-clockwise from the sensor's x */
};

/* How often something was seen, and the first frames that had it. The ids are the split's. */
typedef struct {
    size_t count;
    const char *frames[3];
} vn_cases;

typedef struct {
    size_t in_range;
    vn_cases out_of_range, behind; /* `behind` the sensor, and out of range for that */
    vn_cases empty;
    vn_cases unmatched; /* in range, but no anchor reaches the class's negative_iou */
    vn_spread points;   /* in a box */
} vn_class_survey;

typedef struct {
    vn_point_counts points;
    size_t points_towards[VN_BEARINGS];                                       /* of a sample of those in range */
    vn_cases empty_scans, scans_out_of_range, thinned_scans, without_objects; /* of frames */
    vn_class_survey classes[VN_MAX_CLASSES];

    /* Of the boxes of any name. */
    vn_cases filled, doubled;
    vn_cases oblong;
    vn_spread yaws; /* of those, as stated */
    size_t boxes_towards[VN_BEARINGS];
    vn_spread heights;
    vn_spread gaps; /* from the ground up to a near box's bottom */
    vn_cases off_ground;
    vn_evidence evidence[VN_MISREADINGS];
    vn_cases misread[VN_MISREADINGS];
} vn_survey;

static inline size_t vn_points_in_range(const vn_point_counts *points)
{
    return points->read - points->not_finite - points->out_of_range;
}

/* A box's bottom may be this many metres from the ground, which is only taken for a plane. */
#define VN_GROUND_TOLERANCE 0.3

/* Seen from above, so that its yaw matters. */
static inline bool vn_is_oblong(double length, double width)
{
    return length > 1.4 * width || width > 1.4 * length;
}

/* `survey` starts as zeros. */
vn_status vn_survey_frames(const vn_split *split, const vn_config *config, const vn_reporter *reporter,
                           vn_survey *survey, vn_error *error);

#endif
