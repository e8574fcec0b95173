/* The loss of one scan's map against its objects: SECOND's, the paper's, or one that teaches a box's quality as its
 * score. */
#ifndef VN_VOXELNET_HEADS_ANCHOR_LOSS_H
#define VN_VOXELNET_HEADS_ANCHOR_LOSS_H

#include "voxelnet/heads/anchor/anchors.h"

typedef struct {
    const vn_object *objects;
    size_t object_count;
    vn_view map, gradient; /* [cells, vn_head_channels] */
    double weight;         /* the scan's share of the batch */
} vn_scan_loss;

/* Returns the weighted loss, and writes its gradient. */
vn_loss vn_loss_of(const vn_device *device, const vn_anchors *anchors, const vn_scan_loss *scan);

#endif
