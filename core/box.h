/* Overlap of rotated boxes, in double precision. */
#ifndef VN_CORE_BOX_H
#define VN_CORE_BOX_H

#include <stdbool.h>

#include "voxelnet/geometry.h"

/* A box seen from above. */
typedef struct {
    double x, y, length, width, yaw;
} vn_footprint;

vn_footprint vn_footprint_of(const vn_box *box);

/* The area that two footprints share. Coinciding edges are no special case. */
double vn_footprint_intersection(const vn_footprint *a, const vn_footprint *b);

double vn_box_iou_bev(const vn_box *a, const vn_box *b);
double vn_box_iou_3d(const vn_box *a, const vn_box *b);

/* A box made ready to test many points. */
typedef struct {
    vn_box box;
    float cos_yaw, sin_yaw;
} vn_box_interior;

vn_box_interior vn_box_interior_of(const vn_box *box);
bool vn_box_contains(const vn_box_interior *interior, const vn_point *point);

/* Seen from above. */
bool vn_box_holds_origin(const vn_box *box);

/* The angle plus a multiple of `period` that lies in [low, low + period). */
double vn_wrap_angle(double angle, double low, double period);

#endif
