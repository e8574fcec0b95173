/* The boxes that the head's outputs are measured from: one for each class and yaw, in every cell of the map. */
#ifndef VN_VOXELNET_HEADS_ANCHOR_ANCHORS_H
#define VN_VOXELNET_HEADS_ANCHOR_ANCHORS_H

#include "voxelnet/heads/head.h"

/* A cell of the head's map holds every anchor's class logits, then every anchor's box, then every anchor's direction
 * logits. Targets have the same shape: 0 or 1 for each class, the box's residuals, and as the first direction value
 * the anchor's role. */
enum {
    VN_BOX_VALUES = 7,
    VN_DIRECTIONS = 2
};

typedef enum {
    VN_ANCHOR_IGNORED = -1,
    VN_ANCHOR_NEGATIVE,
    VN_ANCHOR_POSITIVE, /* plus its direction bin */
} vn_anchor_role;

typedef struct {
    size_t anchors, classes;
} vn_anchor_layout;

static inline size_t vn_anchor_box(vn_anchor_layout layout, size_t anchor)
{
    return layout.anchors * layout.classes + anchor * VN_BOX_VALUES;
}

static inline size_t vn_anchor_direction(vn_anchor_layout layout, size_t anchor)
{
    return vn_anchor_box(layout, layout.anchors) + anchor * VN_DIRECTIONS;
}

static inline size_t vn_anchor_channels(vn_anchor_layout layout)
{
    return vn_anchor_direction(layout, layout.anchors);
}

typedef struct {
    const vn_config *config;
    vn_anchor_layout layout;
    size_t width, height;        /* cells of the map, along x and y */
    double first[2], spacing[2]; /* of the anchors' centres: x, y */
} vn_anchors;

/* Anchor a is of class a / yaw_count. */
vn_anchors vn_anchors_on(const vn_head *head);

/* `cell` is y * width + x. */
vn_box vn_anchor_at(const vn_anchors *anchors, size_t cell, size_t anchor);

/* A box as residuals from an anchor. They leave its heading open by a half turn, which the direction bin settles. */
void vn_box_encode(const vn_box *box, const vn_box *anchor, float residuals[VN_BOX_VALUES]);
size_t vn_direction_bin(const vn_box *box);
vn_box vn_box_decode(const float residuals[VN_BOX_VALUES], size_t direction_bin, const vn_box *anchor);

#endif
