/* The loss of a map's scores. Each term reads its target, and leaves its gradient in the target's place. */
#include "core/cpu/cpu.h"
#include "core/logistic.h"

enum {
    BLOCK_LOGITS = VN_MAX_CHANNELS /* so a block holds at least one row's */
};

/* For a target between 0 and 1: the cross-entropy, less the target's own entropy, so that a perfect score has none. */
static float graded_term(const vn_classification_loss *loss, float logit, float *target)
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

static float term(const vn_classification_loss *loss, float logit, float *target)
{
    if (*target == VN_IGNORED_TARGET)
        return *target = 0;
    if (*target > 0 && *target < 1)
        return graded_term(loss, logit, target);
    if (*target > 0)
        return signed_term(logit, 1, loss->present_weight, loss->focal, target);
    const float kept = (1 + *target) * (1 + *target);
    return signed_term(logit, -1, loss->absent_weight * kept * kept, loss->focal, target);
}

static bool is_all_absent(const float *targets, size_t count)
{
    int any = 0;
    for (size_t i = 0; i < count; i++)
        any |= targets[i] != 0;
    return !any;
}

/* Nearly all targets are 0. So every logit is first scored as one of those, in one long loop. */
static void add_rows(const vn_classification_loss *loss, vn_span rows, double *sum)
{
    const size_t columns = loss->logits.columns;
    const float weight = loss->absent_weight;
    const float focal = loss->focal;
    float terms[BLOCK_LOGITS];
    float gradients[BLOCK_LOGITS];

    size_t count = 0;
    for (size_t row = rows.begin; row < rows.end; row++, count += columns)
        memcpy(terms + count, vn_cpu_row(loss->logits, row), columns * sizeof *terms);
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        terms[i] = signed_term(terms[i], -1, weight, focal, &gradients[i]);

    for (size_t row = rows.begin, first = 0; row < rows.end; row++, first += columns) {
        float *targets = vn_cpu_row(loss->targets, row);
        if (!is_all_absent(targets, columns)) {
            const float *logits = vn_cpu_row(loss->logits, row);
            for (size_t i = 0; i < columns; i++)
                *sum += term(loss, logits[i], &targets[i]);
            continue;
        }

        float row_sum = 0;
        for (size_t i = 0; i < columns; i++)
            row_sum += terms[first + i];
        *sum += row_sum;
        memcpy(targets, gradients + first, columns * sizeof *targets);
    }
}

static double loss_of_part(const void *job, vn_task task)
{
    const vn_classification_loss *loss = job;
    const size_t block = BLOCK_LOGITS / loss->logits.columns;
    const vn_span rows = vn_share_of(loss->logits.rows, task);
    double sum = 0;
    for (size_t row = rows.begin; row < rows.end; row += block)
        add_rows(loss, (vn_span){row, vn_min(row + block, rows.end)}, &sum);
    return sum;
}

double vn_cpu_classification_loss(const vn_device *device, const vn_classification_loss *loss)
{
    return vn_cpu_total(device, loss_of_part, loss);
}
