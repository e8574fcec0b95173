/* The anchor head's loss: SECOND's, the paper's, or one that teaches a box's quality as its score. */
#ifndef VN_VOXELNET_HEADS_ANCHOR_LOSS_H
#define VN_VOXELNET_HEADS_ANCHOR_LOSS_H

#include "voxelnet/heads/anchor/anchors.h"

vn_loss vn_anchor_loss(const vn_head *head, const vn_device *device, const vn_scan_loss *scan);

#endif
