/* Reading a caller's points, however they are laid out. */
#ifndef VN_CORE_POINTS_H
#define VN_CORE_POINTS_H

#include <math.h>
#include <string.h>

#include "core/error.h"
#include "core/frame.h"

static inline vn_points vn_points_of(vn_cloud cloud)
{
    return (vn_points){
        .data = cloud.points, .count = cloud.count, .extras = cloud.extras, .extra_count = cloud.extra_count};
}

/* Its intensity need not be finite. */
static inline bool vn_point_has_place(const vn_point *point)
{
    return isfinite(point->x) && isfinite(point->y) && isfinite(point->z);
}

vn_status vn_points_check(const vn_points *points, vn_error *error);

/* `names` are the extra features that a model takes. */
vn_status vn_points_check_extras(const vn_points *points, const char *names, vn_error *error);

/* Whole numbers that are said to run from 0 to 1 can only be a mistake. */
vn_status vn_points_check_scale(const vn_points *points, const vn_sensor *sensor, vn_error *error);

/* These take points that have been checked. */
bool vn_points_have_intensity(const vn_points *points);
vn_point vn_strided_point_at(const vn_points *points, size_t index);
void vn_points_unpack(const vn_points *points, vn_point *unpacked);

static inline vn_point vn_points_at(const vn_points *points, size_t index)
{
    if (points->stride)
        return vn_strided_point_at(points, index);

    vn_point point;
    memcpy(&point, (const char *)points->data + index * sizeof point, sizeof point);
    return point;
}

#endif
