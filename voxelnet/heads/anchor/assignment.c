#include "voxelnet/heads/anchor/assignment.h"

#include <math.h>

#include "core/box.h"

/* A footprint turned to the nearest axis: x, then y. */
typedef struct {
    double centre[2], size[2];
} upright;

static upright upright_of(const vn_box *box)
{
    bool across = fabs(vn_wrap_angle(box->yaw, -M_PI / 2, M_PI)) > M_PI / 4;
    return (upright){{box->x, box->y}, {across ? box->width : box->length, across ? box->length : box->width}};
}

static double upright_iou(const upright *a, const upright *b)
{
    double shared = 1;
    for (size_t xy = 0; xy < 2; xy++) {
        double overlap = (a->size[xy] + b->size[xy]) / 2 - fabs(a->centre[xy] - b->centre[xy]);
        shared *= fmax(fmin(overlap, fmin(a->size[xy], b->size[xy])), 0);
    }
    return shared / (a->size[0] * a->size[1] + b->size[0] * b->size[1] - shared);
}

static size_t nearest_cell(const vn_anchors *anchors, size_t xy, double place)
{
    double cells = (double)(xy ? anchors->height : anchors->width);
    return (size_t)fmin(fmax(round((place - anchors->first[xy]) / anchors->spacing[xy]), 0), cells - 1);
}

static vn_anchor_match match_at(const vn_anchors *anchors, const upright *object, size_t x, size_t y, size_t anchor)
{
    size_t cell = y * anchors->width + x;
    vn_box box = vn_anchor_at(anchors, cell, anchor);
    upright shape = upright_of(&box);
    return (vn_anchor_match){cell, anchor, upright_iou(object, &shape)};
}

/* Overlap never grows with distance along either axis, so the nearest cell is among the best. */
vn_anchor_match vn_best_anchor(const vn_anchors *anchors, const vn_object *object)
{
    upright shape = upright_of(&object->box);
    size_t x = nearest_cell(anchors, 0, shape.centre[0]);
    size_t y = nearest_cell(anchors, 1, shape.centre[1]);
    size_t yaws = anchors->config->yaw_count;

    vn_anchor_match best = {.iou = -1};
    for (size_t yaw = 0; yaw < yaws; yaw++) {
        vn_anchor_match match = match_at(anchors, &shape, x, y, object->class_index * yaws + yaw);
        if (match.iou > best.iou)
            best = match;
    }
    return best;
}

typedef struct {
    const vn_anchors *anchors;
    vn_lesson *lesson;
} assignment;

/* An anchor goes to the object with the strongest claim. The one that holds it is noted beside its role, which the
 * loss then overwrites. */
static void claim(assignment *state, const vn_object *object, vn_anchor_match match, bool positive)
{
    vn_anchor_layout layout = state->anchors->layout;
    float *cell = vn_targets_at(state->lesson, match.cell);
    float *role = cell + vn_anchor_direction(layout, match.anchor);
    float *strongest = role + 1;
    if ((float)match.iou <= *strongest)
        return;

    *strongest = (float)match.iou;
    state->lesson->negatives -= *role == VN_ANCHOR_NEGATIVE;
    if (!positive) {
        *role = VN_ANCHOR_IGNORED;
        return;
    }

    state->lesson->positives += *role < VN_ANCHOR_POSITIVE;
    *role = (float)(VN_ANCHOR_POSITIVE + vn_direction_bin(&object->box));
    cell[match.anchor * layout.classes + object->class_index] = 1;
    vn_box anchor = vn_anchor_at(state->anchors, match.cell, match.anchor);
    vn_box_encode(&object->box, &anchor, cell + vn_anchor_box(layout, match.anchor));
}

static void claim_anchors(assignment *state, const vn_object *object)
{
    const vn_anchors *anchors = state->anchors;
    const vn_class_config *class = &anchors->config->classes[object->class_index];
    size_t yaws = anchors->config->yaw_count;
    upright shape = upright_of(&object->box);

    size_t first[2];
    size_t last[2];
    for (size_t xy = 0; xy < 2; xy++) {
        double reach = (shape.size[xy] + fmax(class->size[0], class->size[1])) / 2;
        first[xy] = nearest_cell(anchors, xy, shape.centre[xy] - reach);
        last[xy] = nearest_cell(anchors, xy, shape.centre[xy] + reach);
    }

    vn_anchor_match best = vn_best_anchor(anchors, object);
    for (size_t y = first[1]; best.iou >= class->negative_iou && y <= last[1]; y++) {
        for (size_t x = first[0]; x <= last[0]; x++) {
            for (size_t yaw = 0; yaw < yaws; yaw++) {
                vn_anchor_match match = match_at(anchors, &shape, x, y, object->class_index * yaws + yaw);
                if (match.iou >= class->negative_iou)
                    claim(state, object, match, match.iou >= class->positive_iou);
            }
        }
    }

    best.iou += 1; /* stronger than any claim by overlap alone */
    claim(state, object, best, true);
}

void vn_assign(vn_lesson *lesson)
{
    const vn_scan_loss *scan = &lesson->scan;
    const vn_anchors anchors = vn_anchors_on(lesson->head);
    lesson->negatives = anchors.width * anchors.height * anchors.layout.anchors;
    for (const vn_object *object = scan->objects; object < scan->objects + scan->object_count; object++)
        if (vn_object_is_learnt(anchors.config, scan, object))
            claim_anchors(&(assignment){&anchors, lesson}, object);
}
