/* The sensor's own motion, from the boxes alone, for when no poses are given.
 *
 * Between slow scans a vehicle passes several parked cars, so the nearest box is often another's. What tells them apart
 * is that all move together. The "ground" found here is whatever most objects stand still on, which may be the traffic:
 * only velocities relative to the sensor mean anything outside. */
#ifndef VN_DETECT_EGO_MOTION_H
#define VN_DETECT_EGO_MOTION_H

#include "voxelnet/detect/target.h"

/* All zeros is a sensor that is known to be at rest. */
typedef struct {
    double rates[3]; /* m/s along its x and y, and radians a second about z */
    double covariance[3][3];
} vn_ego_motion;

typedef struct {
    const vn_target *targets; /* predicted for this scan, but in the frame of the last */
    size_t target_count;
    const vn_detection *boxes;
    size_t box_count;
    double seconds; /* between the two */
} vn_scan_pair;

vn_ego_motion vn_ego_motion_unknown(void);
void vn_ego_motion_update(vn_ego_motion *ego, const vn_scan_pair *scans);

/* From the sensor's frame to its frame so much later. */
vn_rigid_motion vn_ego_motion_transform(const vn_ego_motion *ego, double seconds);

/* The error of that transform at a point. */
vn_covariance vn_ego_motion_doubt(const vn_ego_motion *ego, double seconds, vn_vector point);

/* The velocity that a point on the ground seems to have. */
vn_vector vn_ego_motion_flow(const vn_ego_motion *ego, vn_vector point);

#endif
