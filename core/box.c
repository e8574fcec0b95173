#include "core/box.h"

#include <math.h>

/* Four cuts leave a rectangle 8 corners. Rounding can dent it, and a cut then adds at most half as many again. */
enum {
    MAX_CORNERS = 20
};

typedef struct {
    double corners[MAX_CORNERS][2];
    size_t count;
} polygon;

vn_footprint vn_footprint_of(const vn_box *box)
{
    return (vn_footprint){box->x, box->y, box->length, box->width, box->yaw};
}

/* The corners of `shape` where `frame` is centred and lies along the x axis. */
static polygon corners_in(const vn_footprint *shape, const vn_footprint *frame)
{
    static const double signs[4][2] = {{1, 1}, {-1, 1}, {-1, -1}, {1, -1}};
    double x = (shape->x - frame->x) * cos(frame->yaw) + (shape->y - frame->y) * sin(frame->yaw);
    double y = (shape->y - frame->y) * cos(frame->yaw) - (shape->x - frame->x) * sin(frame->yaw);
    double cos_turn = cos(shape->yaw - frame->yaw);
    double sin_turn = sin(shape->yaw - frame->yaw);

    polygon result = {.count = 4};
    for (size_t i = 0; i < 4; i++) {
        double along = signs[i][0] * shape->length / 2;
        double across = signs[i][1] * shape->width / 2;
        result.corners[i][0] = x + along * cos_turn - across * sin_turn;
        result.corners[i][1] = y + along * sin_turn + across * cos_turn;
    }
    return result;
}

/* The part of `shape` where sign * coordinate <= limit (Sutherland and Hodgman). */
static polygon cut(const polygon *shape, size_t axis, double sign, double limit)
{
    polygon result = {.count = 0};
    for (size_t i = 0; i < shape->count; i++) {
        const double *from = shape->corners[i];
        const double *to = shape->corners[(i + 1) % shape->count];
        double from_depth = limit - sign * from[axis];
        double to_depth = limit - sign * to[axis];

        if (from_depth >= 0) {
            result.corners[result.count][0] = from[0];
            result.corners[result.count++][1] = from[1];
        }
        if ((from_depth >= 0) != (to_depth >= 0)) {
            double share = from_depth / (from_depth - to_depth);
            result.corners[result.count][0] = from[0] + share * (to[0] - from[0]);
            result.corners[result.count++][1] = from[1] + share * (to[1] - from[1]);
        }
    }
    return result;
}

static double area_of(const polygon *shape)
{
    double twice = 0;
    for (size_t i = 0; i < shape->count; i++) {
        const double *from = shape->corners[i];
        const double *to = shape->corners[(i + 1) % shape->count];
        twice += from[0] * to[1] - to[0] * from[1];
    }
    return fabs(twice) / 2;
}

double vn_footprint_intersection(const vn_footprint *a, const vn_footprint *b)
{
    double reach = (fabs(a->length) + fabs(a->width) + fabs(b->length) + fabs(b->width)) / 2;
    if (fabs(a->x - b->x) > reach || fabs(a->y - b->y) > reach)
        return 0;

    polygon shared = corners_in(a, b);
    for (size_t side = 0; side < 4; side++)
        shared = cut(&shared, side / 2, side % 2 ? -1 : 1, fabs(side / 2 ? b->width : b->length) / 2);
    return area_of(&shared);
}

static double shared_area(const vn_box *a, const vn_box *b)
{
    vn_footprint first = vn_footprint_of(a);
    vn_footprint second = vn_footprint_of(b);
    return vn_footprint_intersection(&first, &second);
}

static double over_union(double shared, double first, double second)
{
    return shared > 0 ? shared / (first + second - shared) : 0;
}

double vn_box_iou_bev(const vn_box *a, const vn_box *b)
{
    return over_union(shared_area(a, b), (double)a->length * a->width, (double)b->length * b->width);
}

double vn_box_iou_3d(const vn_box *a, const vn_box *b)
{
    double top = fmin(a->z + a->height / 2.0, b->z + b->height / 2.0);
    double bottom = fmax(a->z - a->height / 2.0, b->z - b->height / 2.0);
    return over_union(shared_area(a, b) * (top - bottom), (double)a->length * a->width * a->height,
                      (double)b->length * b->width * b->height);
}

vn_box_interior vn_box_interior_of(const vn_box *box)
{
    return (vn_box_interior){*box, cosf(box->yaw), sinf(box->yaw)};
}

bool vn_box_contains(const vn_box_interior *interior, const vn_point *point)
{
    const vn_box *box = &interior->box;
    float x = point->x - box->x;
    float y = point->y - box->y;
    return fabsf(x * interior->cos_yaw + y * interior->sin_yaw) <= box->length / 2 &&
           fabsf(y * interior->cos_yaw - x * interior->sin_yaw) <= box->width / 2 &&
           fabsf(point->z - box->z) <= box->height / 2;
}

bool vn_box_holds_origin(const vn_box *box)
{
    const vn_box_interior interior = vn_box_interior_of(box);
    return vn_box_contains(&interior, &(vn_point){.z = box->z});
}

double vn_wrap_angle(double angle, double low, double period)
{
    double wrapped = angle - floor((angle - low) / period) * period;
    return wrapped < low || wrapped >= low + period ? low : wrapped;
}
