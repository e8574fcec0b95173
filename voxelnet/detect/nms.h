/* Non-maximum suppression (NMS) from above, across the classes of a task. It is weighted NMS where the configuration
 * says so: a box that nearly coincides with a better one of its class is averaged into it, weighted by the square of
 * its score. */
#ifndef VN_VOXELNET_DETECT_NMS_H
#define VN_VOXELNET_DETECT_NMS_H

#include "voxelnet/model/config.h"

/* A detection while it is still in the detector. */
typedef struct {
    vn_detection detection;
    float velocity[2];
    uint32_t task;
    float weight; /* of all that it is the mean of */
} vn_prediction;

typedef struct {
    const vn_nms_config *config;
    vn_prediction *kept; /* best first */
    size_t count;        /* set it to 0 to start again */
} vn_nms;

size_t vn_nms_bytes(const vn_nms_config *config);
vn_nms vn_nms_take(vn_pool *pool, const vn_nms_config *config);

/* Keeps it, unless one of its task that is kept already overlaps it, or there is no room. A task's come best first. */
void vn_nms_add(vn_nms *nms, const vn_prediction *next);

/* Puts it among `count` that are best first, after its equals. */
void vn_insert_by_score(vn_prediction *all, size_t count, const vn_prediction *next);

#endif
