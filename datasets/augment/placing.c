#include "datasets/augment/placing.h"

#include <string.h>

#include "core/memory.h"

/* In metres. The ground under a box is looked for this far below and above its bottom, and may be this uneven. */
static const float ground_below = 0.7F;
static const float ground_above = 0.4F;
static const float unevenness = 0.25F;

vn_berth vn_berth_of(const vn_box *box)
{
    float radius = hypotf(box->length, box->width) / 2;
    float clearance = box->x * box->x + box->y * box->y - radius * radius;
    return (vn_berth){vn_box_interior_of(box), 0.75F * (box->length + box->width),
                      clearance > 0 ? radius / sqrtf(clearance) : INFINITY};
}

enum {
    STRIPS = 256, /* of a metre */
    WORDS = (VN_BOXES_AT_ONCE + 63) / 64,
};

/* Boxes made ready to turn most points away from all of them at once. Each is a bit of a word. */
typedef struct {
    vn_berth berths[VN_BOXES_AT_ONCE];
    uint64_t along_x[STRIPS][WORDS], along_y[STRIPS][WORDS]; /* those that reach into each strip */
    size_t words;                                            /* in use */
} sieve;

/* The outermost strips also have all that is farther out, or no number. */
static inline int strip_of(float metres)
{
    const float place = metres + STRIPS / 2.0F;
    const float above = place > 0 ? place : 0;
    return (int)(above < STRIPS - 1 ? above : STRIPS - 1);
}

static void mark_strips(uint64_t (*strips)[WORDS], float centre, float reach, size_t box)
{
    for (int strip = strip_of(centre - reach); strip <= strip_of(centre + reach); strip++)
        strips[strip][box / 64] |= (uint64_t)1 << box % 64;
}

static sieve sieve_of(const vn_object *objects, size_t count)
{
    const float rounding = 1.01F;
    sieve boxes = {.words = vn_divide_up(vn_min(count, VN_BOXES_AT_ONCE), 64)};
    for (size_t i = 0; i < count && i < VN_BOXES_AT_ONCE; i++) {
        const vn_box *box = &objects[i].box;
        const float radius = rounding * hypotf(box->length, box->width) / 2;
        boxes.berths[i] = vn_berth_of(box);
        mark_strips(boxes.along_x, box->x, radius, i);
        mark_strips(boxes.along_y, box->y, radius, i);
    }
    return boxes;
}

/* The first of the boxes from `first` on that holds the point, or VN_BOXES_AT_ONCE. */
static inline size_t holder_of(const sieve *boxes, const vn_point *point, size_t first)
{
    const uint64_t *along_x = boxes->along_x[strip_of(point->x)];
    const uint64_t *along_y = boxes->along_y[strip_of(point->y)];
    uint64_t wanted = UINT64_MAX << first % 64;
    for (size_t word = first / 64; word < boxes->words; word++, wanted = UINT64_MAX) {
        for (uint64_t near = along_x[word] & along_y[word] & wanted; near; near &= near - 1) {
            const size_t box = 64 * word + (size_t)__builtin_ctzll(near);
            if (vn_berth_holds(&boxes->berths[box], point))
                return box;
        }
    }
    return VN_BOXES_AT_ONCE;
}

void vn_count_in_boxes(const vn_object *objects, size_t count, const vn_cloud *scan, size_t points[VN_BOXES_AT_ONCE])
{
    const sieve boxes = sieve_of(objects, count);
    memset(points, 0, VN_BOXES_AT_ONCE * sizeof *points);
    for (const vn_point *point = scan->points; point < scan->points + scan->count; point++)
        for (size_t box = 0; (box = holder_of(&boxes, point, box)) < VN_BOXES_AT_ONCE; box++)
            points[box]++;
}

void vn_find_holders(const vn_object *objects, size_t count, const vn_cloud *scan, uint8_t *holders)
{
    const sieve boxes = sieve_of(objects, count);
    const vn_cloud cloud = *scan; /* which a store of a byte could otherwise change */
    for (size_t i = 0; i < cloud.count; i++)
        holders[i] = (uint8_t)holder_of(&boxes, &cloud.points[i], 0);
}

/* Where the ray through a point enters the box, as a multiple of the point's distance; 0 if it does not. */
static inline float entry_of(const vn_berth *berth, const vn_point *point)
{
    const vn_box *box = &berth->interior.box;
    if (!(fabsf(point->y * box->x - point->x * box->y) < berth->spread * (point->x * box->x + point->y * box->y)))
        return 0;

    float c = berth->interior.cos_yaw;
    float s = berth->interior.sin_yaw;
    const float ray[3] = {point->x * c + point->y * s, point->y * c - point->x * s, point->z};
    const float centre[3] = {box->x * c + box->y * s, box->y * c - box->x * s, box->z};
    const float size[3] = {box->length, box->width, box->height};

    float enters = 0;
    float leaves = INFINITY;
    for (size_t axis = 0; axis < 3; axis++) {
        float half = copysignf(size[axis] / 2, ray[axis]);
        float near = (centre[axis] - half) / ray[axis];
        float far = (centre[axis] + half) / ray[axis];
        enters = near > enters ? near : enters;
        leaves = far < leaves ? far : leaves;
    }
    return enters < leaves ? enters : 0;
}

bool vn_berth_hides(const vn_berth *berth, const vn_point *point)
{
    float entry = entry_of(berth, point);
    return entry > 0 && entry <= 1;
}

bool vn_box_is_in_sight(const vn_box *box, const vn_cloud *scan)
{
    const size_t stride = 3; /* a sample of the rays will do */
    vn_berth berth = vn_berth_of(box);
    size_t towards = 0;
    size_t stopped = 0;
    for (size_t i = 0; i < scan->count; i += stride) {
        float entry = entry_of(&berth, &scan->points[i]);
        towards += entry > 0;
        stopped += entry > 1;
    }
    return 2 * stopped <= towards;
}

bool vn_box_seat(vn_box *box, const vn_cloud *scan)
{
    vn_box column = *box;
    column.z -= ground_below / 2;
    column.height += ground_below;
    vn_berth berth = vn_berth_of(&column);

    float lowest = INFINITY;
    float highest = -INFINITY;
    for (const vn_point *point = scan->points; point < scan->points + scan->count; point++) {
        if (vn_berth_holds(&berth, point)) {
            lowest = fminf(lowest, point->z);
            highest = fmaxf(highest, point->z);
        }
    }
    if (lowest > highest)
        return true;

    float bottom = box->z - box->height / 2;
    box->z += (lowest + highest) / 2 - bottom;
    return highest - lowest < unevenness && lowest < bottom + ground_above;
}
