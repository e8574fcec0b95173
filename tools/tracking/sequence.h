/* When and where each scan of a sequence was taken, from files that have a line a scan. */
#ifndef VN_TOOLS_TRACKING_SEQUENCE_H
#define VN_TOOLS_TRACKING_SEQUENCE_H

#include "core/file.h"
#include "voxelnet/detect/pose.h"

/* Seconds, or date stamps such as KITTI's 2011-09-26 13:02:25.964389445. There must be `count`, and they must rise. */
vn_status vn_times_parse(const char *name, const vn_bytes *bytes, double *times, size_t count, vn_error *error);

/* Sensor-to-world matrices by rows, 3x4 or 4x4. There must be `count`. */
vn_status vn_poses_parse(const char *name, const vn_bytes *bytes, vn_rigid_motion *poses, size_t count,
                         vn_error *error);

#endif
