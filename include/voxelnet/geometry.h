/* Points and boxes. One frame everywhere: x forward, y left, z up, in metres. */
#ifndef VOXELNET_GEOMETRY_H
#define VOXELNET_GEOMETRY_H

#include <stddef.h>

typedef struct {
    float x, y, z;
    float intensity;
} vn_point;

/* Points that belong to the caller. */
typedef struct {
    const vn_point *points;
    size_t count;
} vn_cloud;

typedef struct {
    float x, y, z;               /* the centre */
    float length, width, height; /* length lies along the heading */
    float yaw;                   /* radians, counter-clockwise from +x */
} vn_box;

typedef struct {
    vn_box box;
    float score;        /* 0 to 1 */
    size_t class_index; /* among the model's classes */
} vn_detection;

#endif
