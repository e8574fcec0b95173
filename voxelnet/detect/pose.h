/* A sensor's poses: 3x4 sensor-to-world matrices, by rows. */
#ifndef VN_VOXELNET_DETECT_POSE_H
#define VN_VOXELNET_DETECT_POSE_H

#include "core/error.h"
#include "voxelnet/detect/kalman.h"

/* Fails unless the twelve numbers are a rotation and a position. */
vn_status vn_pose_check(const double *pose, vn_error *error);

/* From one pose's frame to another's. */
vn_rigid_motion vn_pose_change(const vn_rigid_motion *from, const vn_rigid_motion *to);

#endif
