/* The boxes that stand on the ego vehicle, which carries the sensor. */
#ifndef VN_VOXELNET_DETECT_EGO_H
#define VN_VOXELNET_DETECT_EGO_H

#include "voxelnet/detect/nms.h"

/* Drops those about its mirrors and aerials. The decoder has dropped those that hold the sensor itself. */
void vn_drop_ego_clutter(vn_nms *found, const vn_mounting *mounting, const vn_points *points);

#endif
