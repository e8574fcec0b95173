/* Points and boxes. One frame everywhere: x forward, y left, z up, in metres.
 *
 *     vn_points packed = {.data = floats, .count = count};     x, y, z and intensity, as in KITTI's files
 *
 *     vn_points strided = {.data = bytes, .count = count, .stride = 13,
 *                          .x = {0, VN_FLOAT32}, .y = {4, VN_FLOAT32}, .z = {8, VN_FLOAT32},
 *                          .intensity = {12, VN_UINT8}};
 */
#ifndef VOXELNET_GEOMETRY_H
#define VOXELNET_GEOMETRY_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    float x, y, z;
    float intensity;
} vn_point;

/* Numbered as the datatypes of ROS's PointField are. */
typedef enum {
    VN_ABSENT,
    VN_INT8,
    VN_UINT8,
    VN_INT16,
    VN_UINT16,
    VN_INT32,
    VN_UINT32,
    VN_FLOAT32,
    VN_FLOAT64,
} vn_number_type;

typedef struct {
    size_t offset; /* bytes from the start of a point */
    vn_number_type type;
} vn_point_field;

/* A scan where it lies in the caller's memory, in this machine's byte order. Nothing needs to be aligned. */
typedef struct {
    const void *data;
    size_t count;
    size_t stride;            /* bytes from point to point. 0, with no fields: `data` is an array of vn_point */
    vn_point_field x, y, z;   /* floats of either size */
    vn_point_field intensity; /* of any type. If it is absent, it counts as 0 */

    /* [count, extra_count], for a model whose points have more features than an intensity. Others pass them over. */
    const float *extras;
    size_t extra_count;
    uint64_t reserved[2];
} vn_points;

/* The lidar and its mounting. Points and boxes are given in its frame, and moved to the model's and back. */
typedef struct {
    double intensity_scale; /* the stored intensity that means 1; 1e12 to do without intensities */
    double height;          /* above the ground, in metres */
    double rotation[3];     /* the mounting's roll, pitch and yaw in degrees, about x, then y, then z */
} vn_sensor;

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
