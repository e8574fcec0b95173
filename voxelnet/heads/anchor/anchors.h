/* The boxes that the head's outputs are measured from: one for each class and yaw, in every cell of the map. */
#ifndef VN_VOXELNET_HEADS_ANCHOR_ANCHORS_H
#define VN_VOXELNET_HEADS_ANCHOR_ANCHORS_H

#include "voxelnet/model/network.h"

typedef struct {
    const vn_config *config;
    vn_head head;
    size_t width, height;        /* cells of the map, along x and y */
    double first[2], spacing[2]; /* of the anchors' centres: x, y */
} vn_anchors;

vn_anchors vn_anchors_of(const vn_config *config, const vn_network *network);

/* `cell` is y * width + x. */
vn_box vn_anchor_at(const vn_anchors *anchors, size_t cell, size_t anchor);

/* A box as residuals from an anchor. They leave its heading open by a half turn, which the direction bin settles. */
void vn_box_encode(const vn_box *box, const vn_box *anchor, float residuals[VN_BOX_VALUES]);
size_t vn_direction_bin(const vn_box *box);
vn_box vn_box_decode(const float residuals[VN_BOX_VALUES], size_t direction_bin, const vn_box *anchor);

#endif
