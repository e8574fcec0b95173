/* The half of a head that only training needs. It has a table of its own, in learning.c, so that a program that only
 * detects links none of it. */
#ifndef VN_VOXELNET_HEADS_LEARNING_H
#define VN_VOXELNET_HEADS_LEARNING_H

#include "voxelnet/heads/head.h"

enum {
    VN_MAP_PARTS = 32 /* in which threads go over a map */
};

/* The parts are the columns of a run's log. */
typedef struct {
    double score, box, direction;
} vn_loss;

typedef struct {
    const vn_object *objects;
    size_t object_count;
    vn_view map, gradient; /* of this scan alone */
    double weight;         /* the scan's share of the batch */
    vn_sector labelled;
} vn_scan_loss;

/* Returns the weighted loss, and writes all of its gradient. */
typedef vn_loss vn_loss_function(const vn_head *head, const vn_device *device, const vn_scan_loss *scan);

/* The first calls the head's own. */
vn_loss_function vn_head_loss, vn_anchor_loss, vn_centre_loss, vn_centerpoint_loss;

/* If not, the classes' sizes and thresholds play no part. */
bool vn_head_has_anchors(const vn_config *config);

/* For `check`: whether it can learn an object of that size well. */
bool vn_head_suits(const vn_head *head, const vn_object *object);

/* Not one that is ignored, out of range, or outside the labelled sector. */
bool vn_object_is_learnt(const vn_config *config, const vn_scan_loss *scan, const vn_object *object);

/* The scan's gradient as the host writes it, all zeros. Unmap it when the targets are in. */
float *vn_draft_targets(const vn_device *device, const vn_scan_loss *scan);

/* In a map of targets, a score's 0 becomes VN_IGNORED_TARGET in an ignored box and outside the labelled sector. */
void vn_ignore_unlabelled(const vn_head *head, const vn_device *device, const vn_scan_loss *scan, float *targets);

/* A square within `beta` of 0, and a line beyond. */
static inline float vn_smooth_l1(float miss, float beta, float *slope)
{
    const bool near = fabsf(miss) < beta;
    *slope = near ? miss / beta : copysignf(1, miss);
    return near ? miss * miss / (2 * beta) : fabsf(miss) - beta / 2;
}

static inline vn_loss vn_loss_sum(vn_loss a, vn_loss b)
{
    return (vn_loss){a.score + b.score, a.box + b.box, a.direction + b.direction};
}

static inline double vn_loss_total(vn_loss loss)
{
    return loss.score + loss.box + loss.direction;
}

#endif
