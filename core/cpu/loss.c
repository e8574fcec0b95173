/* The detection loss and its gradient. Each term reads its target, and leaves its gradient in the target's place. */
#include <math.h>
#include <string.h>

#include "core/cpu/cpu.h"

/* Cross-entropy of a logit that should be large: -log(sigmoid(logit)). */
static float surprise(float logit)
{
    return fmaxf(-logit, 0) + log1pf(expf(-fabsf(logit)));
}

/* For a target between 0 and 1: the cross-entropy, less the target's own entropy, so that a perfect score has none. */
static float graded_term(const vn_anchor_loss *loss, float logit, float *target)
{
    float grade = *target;
    *target = loss->present_weight * (1 / (1 + expf(-logit)) - grade);
    return loss->present_weight *
           (grade * (surprise(logit) + logf(grade)) + (1 - grade) * (surprise(-logit) + log1pf(-grade)));
}

static float score_term(const vn_anchor_loss *loss, float logit, float *target)
{
    if (*target > 0 && *target < 1)
        return graded_term(loss, logit, target);

    bool present = *target > 0;
    float sign = present ? 1.0F : -1.0F;
    float entropy = surprise(sign * logit);
    float wrong = 1 / (1 + expf(sign * logit)); /* the probability given to the wrong answer */
    float weight = (present ? loss->present_weight : loss->absent_weight) * powf(wrong, loss->focus);

    *target = -sign * weight * (wrong + loss->focus * (1 - wrong) * entropy);
    return weight * entropy;
}

static float box_term(const vn_anchor_loss *loss, const float *box, float *targets)
{
    float sum = 0;
    for (size_t i = 0; i < VN_BOX_VALUES; i++) {
        bool through_sine = loss->sine_yaw && i == VN_BOX_VALUES - 1;
        float difference = box[i] - targets[i];
        float miss = through_sine ? sinf(difference) : difference;
        bool near = fabsf(miss) < loss->knee;

        sum += near ? miss * miss / (2 * loss->knee) : fabsf(miss) - loss->knee / 2;
        float slope = near ? miss / loss->knee : copysignf(1, miss);
        targets[i] = loss->box_weight * slope * (through_sine ? cosf(difference) : 1);
    }
    return loss->box_weight * sum;
}

static float direction_term(const vn_anchor_loss *loss, const float *logits, size_t bin, float *gradients)
{
    float margin = logits[bin] - logits[1 - bin];
    gradients[1 - bin] = loss->direction_weight / (1 + expf(margin));
    gradients[bin] = -gradients[1 - bin];
    return loss->direction_weight * surprise(margin);
}

static void add_anchor(const vn_anchor_loss *loss, size_t cell, size_t anchor, vn_loss *sum)
{
    const float *values = vn_cpu_row(loss->map, cell);
    float *targets = vn_cpu_row(loss->targets, cell);
    size_t box = vn_head_box(loss->head, anchor);
    size_t direction = vn_head_direction(loss->head, anchor);
    int role = (int)targets[direction];

    for (size_t i = anchor * loss->head.classes; i < (anchor + 1) * loss->head.classes; i++) {
        if (role == VN_ROLE_IGNORED)
            targets[i] = 0;
        else
            sum->score += score_term(loss, values[i], &targets[i]);
    }

    if (role >= VN_ROLE_POSITIVE) {
        sum->box += box_term(loss, values + box, targets + box);
        sum->direction += direction_term(loss, values + direction, role > VN_ROLE_POSITIVE, targets + direction);
    } else {
        memset(targets + box, 0, VN_BOX_VALUES * sizeof *targets);
        memset(targets + direction, 0, VN_DIRECTIONS * sizeof *targets);
    }
}

vn_loss vn_cpu_anchor_loss(const vn_device *device, const vn_anchor_loss *loss)
{
    vn_loss parts[VN_CPU_PARTS];

#pragma omp parallel for num_threads(device->threads)
    for (size_t part = 0; part < VN_CPU_PARTS; part++) {
        vn_loss sum = {0};
        vn_span cells = vn_part_of(loss->map.rows, part, VN_CPU_PARTS);
        for (size_t cell = cells.begin; cell < cells.end; cell++)
            for (size_t anchor = 0; anchor < loss->head.anchors; anchor++)
                add_anchor(loss, cell, anchor, &sum);
        parts[part] = sum;
    }

    vn_loss total = {0};
    for (size_t part = 0; part < VN_CPU_PARTS; part++)
        total = vn_loss_sum(total, parts[part]);
    return total;
}
