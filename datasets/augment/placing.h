/* How a box would stand among a scan's points, for ground-truth sampling. The sensor is at the origin. */
#ifndef VN_DATASETS_AUGMENT_PLACING_H
#define VN_DATASETS_AUGMENT_PLACING_H

#include <math.h>

#include "core/box.h"
#include "core/sensor.h"

/* The room that a box takes, made ready to turn most points away with one comparison. */
typedef struct {
    vn_box_interior interior;
    float reach;  /* no point inside has a larger |x| + |y| from the centre */
    float spread; /* the tangent of the widest angle, from above, between its centre and a ray that meets it */
} vn_berth;

vn_berth vn_berth_of(const vn_box *box);

static inline bool vn_berth_holds(const vn_berth *berth, const vn_point *point)
{
    const vn_box *box = &berth->interior.box;
    return fabsf(point->x - box->x) + fabsf(point->y - box->y) <= berth->reach &&
           vn_box_contains(&berth->interior, point) && vn_point_is_finite(point);
}

enum {
    VN_BOXES_AT_ONCE = UINT8_MAX /* so that a byte can name one of them, or none */
};

/* Each takes one pass over the scan, for the first VN_BOXES_AT_ONCE of the objects. The first gives each of those the
 * number of points in its box. The second gives each point the first of those that holds it, or VN_BOXES_AT_ONCE. */
void vn_count_in_boxes(const vn_object *objects, size_t count, const vn_cloud *scan, size_t points[VN_BOXES_AT_ONCE]);
void vn_find_holders(const vn_object *objects, size_t count, const vn_cloud *scan, uint8_t *holders);

/* Whether the ray to the point would have met the box first. */
bool vn_berth_hides(const vn_berth *berth, const vn_point *point);

/* Whether at least half of the scan's rays towards the box got as far as it. */
bool vn_box_is_in_sight(const vn_box *box, const vn_cloud *scan);

/* For a box that stands about on the ground: moves it along z onto the points under it, if there are any. False if they
 * are not flat ground, but something that stands there. */
bool vn_box_seat(vn_box *box, const vn_cloud *scan);

#endif
