/* The detection loss and its gradient. Each term reads its target, and leaves its gradient in the target's place. */
#include "core/cpu/logistic.h"

enum {
    BLOCK_LOGITS = VN_MAX_CHANNELS /* so a block holds at least one cell's */
};

/* For a target between 0 and 1: the cross-entropy, less the target's own entropy, so that a perfect score has none. */
static float graded_term(const vn_anchor_loss *loss, float logit, float *target)
{
    float grade = *target;
    *target = loss->present_weight * (vn_sigmoid(logit) - grade);
    return loss->present_weight *
           (grade * (vn_surprise(logit) + logf(grade)) + (1 - grade) * (vn_surprise(-logit) + log1pf(-grade)));
}

/* For a logit that should have this sign. `focal` is 0 or 1: a factor, as a branch would keep loops scalar. */
VN_INLINE float signed_term(float logit, float sign, float weight, float focal, float *gradient)
{
    float entropy = vn_surprise(sign * logit);
    float wrong = vn_sigmoid(-sign * logit); /* the probability given to the wrong answer */
    weight *= focal * wrong * wrong + (1 - focal);

    *gradient = -sign * weight * (wrong + 2 * focal * (1 - wrong) * entropy);
    return weight * entropy;
}

static float score_term(const vn_anchor_loss *loss, float logit, float *target)
{
    if (*target > 0 && *target < 1)
        return graded_term(loss, logit, target);
    if (*target > 0)
        return signed_term(logit, 1, loss->present_weight, loss->focal, target);
    return signed_term(logit, -1, loss->absent_weight, loss->focal, target);
}

static float box_term(const vn_anchor_loss *loss, const float *box, float *targets)
{
    float sum = 0;
    for (size_t i = 0; i < VN_BOX_VALUES; i++) {
        bool through_sine = loss->sine_yaw && i == VN_BOX_VALUES - 1;
        float difference = box[i] - targets[i];
        float miss = through_sine ? sinf(difference) : difference;
        bool near = fabsf(miss) < loss->beta;

        sum += near ? miss * miss / (2 * loss->beta) : fabsf(miss) - loss->beta / 2;
        float slope = near ? miss / loss->beta : copysignf(1, miss);
        targets[i] = loss->box_weight * slope * (through_sine ? cosf(difference) : 1);
    }
    return loss->box_weight * sum;
}

static float direction_term(const vn_anchor_loss *loss, const float *logits, size_t bin, float *gradients)
{
    float margin = logits[bin] - logits[1 - bin];
    gradients[1 - bin] = loss->direction_weight * vn_sigmoid(-margin);
    gradients[bin] = -gradients[1 - bin];
    return loss->direction_weight * vn_surprise(margin);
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

static bool is_all_negative(const vn_anchor_loss *loss, size_t cell)
{
    const float *targets = vn_cpu_row(loss->targets, cell);
    bool negative = true;
    for (size_t anchor = 0; anchor < loss->head.anchors; anchor++)
        negative &= targets[vn_head_direction(loss->head, anchor)] == VN_ROLE_NEGATIVE;
    return negative;
}

/* Nearly all cells have only negative anchors. So every logit is first scored as one of theirs, in one long loop. */
static void add_cells(const vn_anchor_loss *loss, vn_span cells, vn_loss *sum)
{
    const size_t logits = vn_head_box(loss->head, 0);
    const float weight = loss->absent_weight;
    const float focal = loss->focal;
    float terms[BLOCK_LOGITS];
    float gradients[BLOCK_LOGITS];

    size_t count = 0;
    for (size_t cell = cells.begin; cell < cells.end; cell++, count += logits)
        memcpy(terms + count, vn_cpu_row(loss->map, cell), logits * sizeof *terms);
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        terms[i] = signed_term(terms[i], -1, weight, focal, &gradients[i]);

    for (size_t cell = cells.begin, first = 0; cell < cells.end; cell++, first += logits) {
        if (!is_all_negative(loss, cell)) {
            for (size_t anchor = 0; anchor < loss->head.anchors; anchor++)
                add_anchor(loss, cell, anchor, sum);
            continue;
        }

        float *targets = vn_cpu_row(loss->targets, cell);
        float cell_sum = 0;
        for (size_t i = 0; i < logits; i++)
            cell_sum += terms[first + i];
        sum->score += cell_sum;
        memcpy(targets, gradients + first, logits * sizeof *targets);
        memset(targets + logits, 0, (vn_head_channels(loss->head) - logits) * sizeof *targets);
    }
}

vn_loss vn_cpu_anchor_loss(const vn_device *device, const vn_anchor_loss *loss)
{
    const size_t block = BLOCK_LOGITS / vn_head_box(loss->head, 0);
    vn_loss parts[VN_CPU_PARTS];

#pragma omp parallel for num_threads(device->threads)
    for (size_t part = 0; part < VN_CPU_PARTS; part++) {
        vn_loss sum = {0};
        vn_span cells = vn_part_of(loss->map.rows, part, VN_CPU_PARTS);
        for (size_t cell = cells.begin; cell < cells.end; cell += block)
            add_cells(loss, (vn_span){cell, vn_min(cell + block, cells.end)}, &sum);
        parts[part] = sum;
    }

    vn_loss total = {0};
    for (size_t part = 0; part < VN_CPU_PARTS; part++)
        total = vn_loss_sum(total, parts[part]);
    return total;
}
