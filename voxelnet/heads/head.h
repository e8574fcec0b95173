/* A detection head: all that lies between the backbone's bird's-eye (BEV) features and boxes.
 *
 * A head says which outputs a cell of the map has, scores a map against a scan's objects, and reads boxes from it. The
 * network builder, the trainer and the detector know nothing else of it. To add one, fill a vn_head_kind in a file or
 * folder of its own, and list it in heads.c. */
#ifndef VN_VOXELNET_HEADS_HEAD_H
#define VN_VOXELNET_HEADS_HEAD_H

#include "voxelnet/heads/cells.h"

enum {
    VN_MAX_HEAD_OUTPUTS = 8
};

/* A 1x1 convolution of the BEV features, with the tensors NAME.weight and NAME.bias. */
typedef struct {
    const char *name;
    size_t channels;
    float bias;   /* untrained */
    float spread; /* of the untrained weights; 0 for PyTorch's */
} vn_head_output;

/* They lie side by side in each cell of the map. The first holds the logits of scores. */
typedef struct {
    vn_head_output items[VN_MAX_HEAD_OUTPUTS];
    size_t count;
} vn_head_outputs;

/* A head on one network's map, [height * width, channels]. A cell is y * width + x. */
typedef struct {
    const struct vn_head_kind *kind;
    const vn_config *config;
    size_t width, height, channels;
} vn_head;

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

/* A box that is yet to be decoded. */
typedef struct {
    float logit;
    uint32_t class_index;
    size_t place; /* whatever finds it again in the map. Of equal logits, the lower place comes first */
} vn_candidate;

typedef struct vn_head_kind {
    const char *name;
    vn_head_outputs (*outputs)(const vn_config *config);

    /* For fine-tuning: the channel of an output of `theirs` that means what `channel` of ours does, or SIZE_MAX. */
    size_t (*same_channel)(const vn_config *ours, const vn_config *theirs, size_t output, size_t channel);

    /* For `check`: whether it can learn an object of that size well. NULL if it can any. */
    bool (*suits)(const vn_head *head, const vn_object *object);

    /* Returns the weighted loss, and writes all of its gradient. */
    vn_loss (*loss)(const vn_head *head, const vn_device *device, const vn_scan_loss *scan);

    /* Writes a cell's candidates, at most one for each score logit, and returns their number. */
    size_t (*propose)(const vn_head *head, const float *map, size_t cell, vn_candidate *candidates);

    /* In the model's frame. False if the map's values give no finite box. */
    bool (*decode)(const vn_head *head, const float *map, const vn_candidate *candidate, vn_box *box);
} vn_head_kind;

vn_status vn_head_check(const vn_config *config, vn_error *error);

/* The first in the table if the configuration names none; NULL if it has not passed the check. */
const vn_head_kind *vn_head_kind_of(const vn_config *config);

/* If not, the classes' sizes and thresholds play no part. */
static inline bool vn_head_has_anchors(const vn_config *config)
{
    return vn_head_kind_of(config)->suits != NULL;
}

vn_head_outputs vn_head_outputs_of(const vn_config *config);
size_t vn_head_channel_count(const vn_config *config);

/* Where an output starts in a cell; for `outputs->count`, the number of channels. */
size_t vn_head_output_start(const vn_head_outputs *outputs, size_t output);

vn_cell_grid vn_cell_grid_of(const vn_head *head);

/* Whether so many of a map's values are finite, with room left for arithmetic. */
bool vn_values_are_tame(const float *values, size_t count);

/* Not one that is ignored, out of range, or outside the labelled sector. */
bool vn_object_is_learnt(const vn_config *config, const vn_scan_loss *scan, const vn_object *object);

/* In a map of targets, a score's 0 becomes VN_IGNORED_TARGET in an ignored box and outside the labelled sector. */
void vn_ignore_unlabelled(const vn_head *head, const vn_scan_loss *scan, float *targets);

/* A square within `beta` of 0, and a line beyond. */
static inline float vn_smooth_l1(float miss, float beta, float *slope)
{
    const bool near = fabsf(miss) < beta;
    *slope = near ? miss / beta : copysignf(1, miss);
    return near ? miss * miss / (2 * beta) : fabsf(miss) - beta / 2;
}

/* Scores start at 1%, so that empty space does not swamp the first steps. */
#define VN_UNTRAINED_LOGIT (-logf(99))

static inline vn_loss vn_loss_sum(vn_loss a, vn_loss b)
{
    return (vn_loss){a.score + b.score, a.box + b.box, a.direction + b.direction};
}

static inline double vn_loss_total(vn_loss loss)
{
    return loss.score + loss.box + loss.direction;
}

#endif
