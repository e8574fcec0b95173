/* The half of a head that only training needs. It has a table of its own, in learning.c, so that a program that only
 * detects links none of it. */
#ifndef VN_VOXELNET_HEADS_LEARNING_H
#define VN_VOXELNET_HEADS_LEARNING_H

#include "voxelnet/heads/head.h"

/* The parts are the columns of a run's log. */
typedef struct {
    double score, box, direction;
} vn_loss;

typedef struct {
    const vn_object *objects;
    size_t object_count;
    double weight; /* the scan's share of the batch */
    vn_sector labelled;
} vn_scan_loss;

/* One scan, as teacher.h takes it through its head. Only the marked cells of `map` and `targets` are valid. */
typedef struct {
    vn_scan_loss scan;
    const vn_head *head;
    vn_cell_grid grid;
    uint8_t *marks;
    float *targets; /* each term of the loss reads its target, and leaves its gradient in that place */
    const float *map;

    vn_loss sum; /* but for the scores' */
    size_t positives, negatives;
    double area; /* of a heatmap's peaks */
} vn_lesson;

/* Marks a cell, whose targets start as zeros. */
float *vn_targets_at(vn_lesson *lesson, size_t cell);

/* The first three are called in this order. */
typedef struct {
    /* Marks each cell at which `learn` will read the map. */
    void (*assign)(vn_lesson *lesson);
    /* Leaves only the scores' targets to be turned into gradients. */
    void (*learn)(vn_lesson *lesson);
    /* Hands those to the backend. `all` has every channel, and no weights yet. */
    void (*score)(const vn_lesson *lesson, const vn_device *device, vn_classification_loss all);

    /* For `check`: whether an anchor is near enough to the object's size. NULL if the head has none. */
    bool (*anchors_suit)(const vn_head *head, const vn_object *object);
} vn_head_learning;

extern const vn_head_learning vn_anchor_learning, vn_centre_learning, vn_centerpoint_learning;

const vn_head_learning *vn_head_learning_of(const vn_head_kind *kind);

/* The loss of some of those channels. */
void vn_score_channels(const vn_device *device, vn_classification_loss all, size_t first, size_t count);

/* If not, the classes' sizes and thresholds play no part. */
bool vn_head_has_anchors(const vn_config *config);

/* For `check`: whether it can learn an object of that size well. */
bool vn_head_suits(const vn_head *head, const vn_object *object);

/* Not one that is ignored, out of range, or outside the labelled sector. */
bool vn_object_is_learnt(const vn_config *config, const vn_scan_loss *scan, const vn_object *object);

/* A score's 0 becomes VN_IGNORED_TARGET in an ignored box, and in one that reaches into the labelled sector. */
void vn_ignore_unlearnt(vn_lesson *lesson);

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
