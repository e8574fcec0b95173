/* The anchor head of VoxelNet and SECOND. Each anchor has a logit for every class, a box, and a direction. */
#include <math.h>

#include "voxelnet/heads/anchor/anchors.h"

enum {
    SCORES,
    BOXES,
    DIRECTIONS,
    OUTPUTS
};

/* Untrained, boxes lie at their anchors. */
static vn_head_outputs outputs(const vn_config *config)
{
    const size_t anchors = config->class_count * config->yaw_count;
    return (vn_head_outputs){
        .items = {[SCORES] = {"score", anchors * config->class_count, .bias = VN_UNTRAINED_LOGIT},
                  [BOXES] = {"box", anchors * VN_BOX_VALUES, .spread = 0.001F * sqrtf(3)},
                  [DIRECTIONS] = {"direction", .channels = anchors * VN_DIRECTIONS}},
        .count = OUTPUTS,
    };
}

static size_t same_channel(const vn_config *ours, const vn_config *theirs, size_t output, size_t channel)
{
    const size_t widths[OUTPUTS] = {ours->class_count, VN_BOX_VALUES, VN_DIRECTIONS};
    const size_t anchor = channel / widths[output];
    const size_t value = channel % widths[output];

    size_t yaw = 0;
    while (yaw < theirs->yaw_count &&
           fabs(theirs->anchor_yaws[yaw] - ours->anchor_yaws[anchor % ours->yaw_count]) > 0.01)
        yaw++;
    const size_t class_index = vn_config_find_class(theirs, ours->classes[anchor / ours->yaw_count].name);
    if (class_index == theirs->class_count || yaw >= theirs->yaw_count)
        return SIZE_MAX;

    const size_t their_anchor = class_index * theirs->yaw_count + yaw;
    if (output != SCORES)
        return their_anchor * widths[output] + value;

    const size_t scored = vn_config_find_class(theirs, ours->classes[value].name);
    return scored < theirs->class_count ? their_anchor * theirs->class_count + scored : SIZE_MAX;
}

/* Each anchor proposes its best class. */
static size_t propose(const vn_head *head, const float *map, size_t cell, vn_candidate *candidates)
{
    const size_t classes = head->config->class_count;
    const size_t anchors = classes * head->config->yaw_count;
    for (size_t anchor = 0; anchor < anchors; anchor++) {
        const float *logits = map + cell * head->channels + anchor * classes;
        uint32_t best = 0;
        for (uint32_t other = 1; other < classes; other++)
            best = logits[other] > logits[best] ? other : best;
        candidates[anchor] = (vn_candidate){logits[best], best, cell * anchors + anchor};
    }
    return anchors;
}

static bool decode(const vn_head *head, const float *map, const vn_candidate *candidate, vn_box *box)
{
    const vn_anchors anchors = vn_anchors_on(head);
    const size_t cell = candidate->place / anchors.layout.anchors;
    const size_t anchor = candidate->place % anchors.layout.anchors;
    const float *residuals = map + cell * head->channels + vn_anchor_box(anchors.layout, anchor);
    const float *direction = map + cell * head->channels + vn_anchor_direction(anchors.layout, anchor);

    const vn_box anchor_box = vn_anchor_at(&anchors, cell, anchor);
    *box = vn_box_decode(residuals, direction[1] > direction[0], &anchor_box);
    return vn_values_are_tame(residuals, VN_BOX_VALUES);
}

const vn_head_kind vn_anchor_head = {
    .name = "anchor",
    .outputs = outputs,
    .same_channel = same_channel,
    .propose = propose,
    .decode = decode,
};
