/* A detection head: all that lies between the backbone's bird's-eye (BEV) features and boxes.
 *
 * A head says which outputs a cell of the map has, and reads boxes from it; learning.h has its loss. The network
 * builder, the trainer and the detector know nothing else of it. To add one, fill a vn_head_kind in a file or folder of
 * its own, and list it in heads.c and learning.c. */
#ifndef VN_VOXELNET_HEADS_HEAD_H
#define VN_VOXELNET_HEADS_HEAD_H

#include "core/cells.h"
#include "voxelnet/model/config.h"

enum {
    VN_MAX_POINTWISE_OUTPUTS = 8,
    VN_MAX_HEAD_OUTPUTS = 6 * VN_MAX_TASKS,
};

/* The last convolution of a branch, with the tensors NAME.weight and NAME.bias. */
typedef struct {
    char name[20];
    size_t channels;
    float bias;    /* untrained */
    float spread;  /* of the untrained weights; 0 for PyTorch's */
    size_t layers; /* in its branch, with itself */
} vn_head_output;

/* They lie side by side in each cell of the map. The first holds the logits of scores, and `more_scores` follow it.
 *
 * With `shared_channels`, a layer of that width comes first, and then each output's branch; all are 3x3. Without, the
 * outputs are a 1x1 convolution of the BEV features. */
typedef struct {
    vn_head_output items[VN_MAX_HEAD_OUTPUTS];
    size_t count, more_scores;
    size_t shared_channels;
} vn_head_outputs;

/* A head on one network's map, [height * width, channels]. A cell is y * width + x. */
typedef struct {
    const struct vn_head_kind *kind;
    const vn_config *config;
    size_t width, height, channels;
} vn_head;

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

    /* Writes a cell's candidates, at most one for each score logit, and returns their number. */
    size_t (*propose)(const vn_head *head, const float *map, size_t cell, vn_candidate *candidates);

    /* Where a class has its logit. NULL if the scores are runs of a logit for each class, and each proposes its best.
     */
    size_t (*own_logit)(const vn_config *config, size_t class_index);

    /* In the model's frame. False if the map's values give no finite box. */
    bool (*decode)(const vn_head *head, const float *map, const vn_candidate *candidate, vn_box *box);

    /* In m/s along x and y. NULL if the head has none to give, even with `tasks.velocity`. */
    void (*velocity)(const vn_head *head, const float *map, const vn_candidate *candidate, float xy[2]);
} vn_head_kind;

extern const vn_head_kind vn_anchor_head, vn_centre_head, vn_centerpoint_head;

vn_status vn_head_check(const vn_config *config, vn_error *error);

/* The first in the table if the configuration names none; NULL if it has not passed the check. */
const vn_head_kind *vn_head_kind_of(const vn_config *config);

vn_head_outputs vn_head_outputs_of(const vn_config *config);
size_t vn_head_channel_count(const vn_config *config);
size_t vn_head_score_count(const vn_config *config); /* the channels that a cell starts with */
bool vn_head_has_velocity(const vn_config *config);

/* Where an output starts in a cell; for `outputs->count`, the number of channels. */
size_t vn_head_output_start(const vn_head_outputs *outputs, size_t output);

vn_cell_grid vn_cell_grid_of(const vn_head *head);

/* Whether so many of a map's values are finite, with room left for arithmetic. */
bool vn_values_are_tame(const float *values, size_t count);

/* Scores start at 1%, so that empty space does not swamp the first steps. */
#define VN_UNTRAINED_LOGIT (-logf(99))

#endif
