/* Non-maximum suppression (NMS) from above, across classes. It is weighted NMS where the configuration says so: a box
 * that nearly coincides with a better one of its class is averaged into it, weighted by the square of its score. */
#ifndef VN_VOXELNET_DETECT_NMS_H
#define VN_VOXELNET_DETECT_NMS_H

#include "voxelnet/model/config.h"

typedef struct {
    const vn_nms_config *config;
    vn_detection *boxes; /* those that are kept, best first */
    float *weights;      /* of all that each is the mean of */
    size_t count;        /* set it to 0 to start again */
} vn_nms;

size_t vn_nms_bytes(const vn_nms_config *config);
vn_nms vn_nms_take(vn_pool *pool, const vn_nms_config *config);

/* Keeps the detection, unless one that is kept already overlaps it, or there is no room. They must come best first. */
void vn_nms_add(vn_nms *nms, const vn_detection *next);

#endif
