/* All that the tracker believes of one object, in the frame of the latest scan. */
#ifndef VN_DETECT_TARGET_H
#define VN_DETECT_TARGET_H

#include <stdbool.h>

#include "voxelnet/detect/kalman.h"
#include "voxelnet/geometry.h"

typedef struct {
    vn_kalman filter;
    double z, length, width, height;
    double yaw, yaw_variance;
    double heading_votes; /* for `yaw`, less those for its opposite */
    size_t class_index;
    double class_votes; /* for that class, less those for any other */
    double score;

    size_t hits, misses; /* scans that it was seen in, and scans since the last */
    double unseen;       /* seconds */
    double evidence;     /* a fading sum of margins: above 0, it is reported */
    uint64_t id;         /* 0 until it is first reported */
} vn_target;

static inline vn_vector vn_centre_of(const vn_detection *detection)
{
    return (vn_vector){detection->box.x, detection->box.y};
}

/* `margin` is how far the box's score is above the least that is wanted, in log odds. */
vn_target vn_target_start(const vn_detection *seen, double margin);

/* It counts as missed until vn_target_update. */
void vn_target_predict(vn_target *target, double seconds);
void vn_target_transform(vn_target *target, const vn_rigid_motion *transform, vn_covariance doubt);
void vn_target_update(vn_target *target, const vn_detection *seen, double margin);

/* Of the centres of its boxes. */
vn_covariance vn_target_noise(const vn_target *target);

/* Whether the box lies across its settled heading. A detector that sees only an object's end takes that for its side,
 * and so misplaces the centre too: such a box has the larger noise. */
bool vn_target_is_crossed(const vn_target *target, const vn_detection *seen);
vn_covariance vn_target_crosswise_noise(const vn_target *target);

/* How unlike it a box is in all but x and y, as a negative log likelihood ratio: 0 at best. */
double vn_target_mismatch(const vn_target *target, const vn_detection *seen);

/* A further cost if, with no velocity known yet, it would have had to go backwards. Between slow scans the next car in
 * a lane comes nearer to where this one was than this one is. */
double vn_target_reversal(const vn_target *target, const vn_detection *seen);

vn_detection vn_target_detection(const vn_target *target);

#endif
