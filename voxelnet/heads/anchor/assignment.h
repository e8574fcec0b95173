/* Which anchors answer for which objects.
 *
 * Overlap is taken from above, with each box turned to the nearest axis, against the anchors of the object's class. An
 * anchor is positive from the class's positive_iou up, negative under its negative_iou, and otherwise ignored. An
 * object's best anchor is positive whatever its overlap. */
#ifndef VN_VOXELNET_HEADS_ANCHOR_ASSIGNMENT_H
#define VN_VOXELNET_HEADS_ANCHOR_ASSIGNMENT_H

#include "voxelnet/heads/anchor/anchors.h"
#include "voxelnet/heads/learning.h"

typedef struct {
    size_t cell, anchor;
    double iou; /* 0: no anchor touches the object */
} vn_anchor_match;

vn_anchor_match vn_best_anchor(const vn_anchors *anchors, const vn_object *object);

/* Writes one scan's targets, as anchors.h lays them out, and counts its positive and negative anchors. */
void vn_assign(vn_lesson *lesson);

#endif
