#include "core/points.h"

#include <string.h>

#include "core/memory.h"

static const size_t sizes[] = {[VN_INT8] = 1,  [VN_UINT8] = 1,  [VN_INT16] = 2,   [VN_UINT16] = 2,
                               [VN_INT32] = 4, [VN_UINT32] = 4, [VN_FLOAT32] = 4, [VN_FLOAT64] = 8};

static bool is_float(vn_number_type type)
{
    return type == VN_FLOAT32 || type == VN_FLOAT64;
}

static vn_status check_field(vn_point_field field, const char *name, size_t stride, vn_error *error)
{
    if ((size_t)field.type >= VN_COUNT(sizes))
        return VN_FAIL(error, VN_BAD_INPUT, "the points' %s has the unknown type %d", name, (int)field.type);
    if (field.type != VN_ABSENT && (field.offset > stride || sizes[field.type] > stride - field.offset))
        return VN_FAIL(error, VN_BAD_INPUT, "the points' %s, at offset %zu, does not lie within their stride of %zu",
                       name, field.offset, stride);
    return VN_OK;
}

vn_status vn_points_check(const vn_points *points, vn_error *error)
{
    VN_TRY(VN_CHECK_RESERVED(points, error));
    if (points->count > VN_MAX_POINTS)
        return VN_FAIL(error, VN_BAD_INPUT, "the scan has %zu points; the limit is %d", points->count, VN_MAX_POINTS);
    if (points->count && !points->data)
        return VN_FAIL(error, VN_BAD_INPUT, "the scan has %zu points, but its data is NULL", points->count);
    if (points->count > 1 && points->stride > PTRDIFF_MAX / points->count)
        return VN_FAIL(error, VN_BAD_INPUT, "the points' stride of %zu is negative or too large", points->stride);

    VN_TRY(check_field(points->x, "x", points->stride, error));
    VN_TRY(check_field(points->y, "y", points->stride, error));
    VN_TRY(check_field(points->z, "z", points->stride, error));
    VN_TRY(check_field(points->intensity, "intensity", points->stride, error));
    if (points->stride && !(is_float(points->x.type) && is_float(points->y.type) && is_float(points->z.type)))
        return VN_FAIL(error, VN_BAD_INPUT, "points with a stride need the fields x, y and z, as floats in metres");
    return VN_OK;
}

vn_status vn_points_check_extras(const vn_points *points, const char *names, vn_error *error)
{
    const size_t wanted = vn_extra_count(names);
    if (wanted && points->count && (points->extra_count != wanted || !points->extras))
        return VN_FAIL(error, VN_BAD_INPUT, "the model takes %zu extra feature%s a point (%s), and the points have %zu",
                       wanted, vn_plural(wanted), names, points->extras ? points->extra_count : 0);
    return VN_OK;
}

vn_status vn_points_check_scale(const vn_points *points, const vn_sensor *sensor, vn_error *error)
{
    vn_number_type type = points->intensity.type;
    if (type != VN_ABSENT && !is_float(type) && sensor->intensity_scale == 1)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "the points' intensities are whole numbers, but the sensor's intensity_scale is 1; set it to "
                       "the value of the strongest return, such as 255");
    return VN_OK;
}

bool vn_points_have_intensity(const vn_points *points)
{
    return !points->stride || points->intensity.type != VN_ABSENT;
}

/* memcpy is the way to read what may be unaligned; it compiles to one load. */
#define READ(type, bytes) ((float)*(type *)memcpy(&(type){0}, bytes, sizeof(type)))

static float value_of(const char *point, vn_point_field field)
{
    switch (field.type) {
    case VN_INT8:
        return READ(int8_t, point + field.offset);
    case VN_UINT8:
        return READ(uint8_t, point + field.offset);
    case VN_INT16:
        return READ(int16_t, point + field.offset);
    case VN_UINT16:
        return READ(uint16_t, point + field.offset);
    case VN_INT32:
        return READ(int32_t, point + field.offset);
    case VN_UINT32:
        return READ(uint32_t, point + field.offset);
    case VN_FLOAT32:
        return READ(float, point + field.offset);
    case VN_FLOAT64:
        return READ(double, point + field.offset);
    default:
        return 0;
    }
}

vn_point vn_strided_point_at(const vn_points *points, size_t index)
{
    const char *data = (const char *)points->data + index * points->stride;
    return (vn_point){value_of(data, points->x), value_of(data, points->y), value_of(data, points->z),
                      value_of(data, points->intensity)};
}

void vn_points_unpack(const vn_points *points, vn_point *unpacked)
{
    for (size_t i = 0; i < points->count; i++)
        unpacked[i] = vn_points_at(points, i);
}
