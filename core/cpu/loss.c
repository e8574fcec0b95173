/* The loss of a map's scores. Each term reads its target, and leaves its gradient in the target's place. */
#include "core/cpu/path.h"
#include "core/cpu/rows.h"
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

static float term(const vn_classification_loss *loss, float logit, float *target)
{
    if (*target == VN_IGNORED_TARGET)
        return *target = 0;
    if (*target > 0 && *target < 1)
        return graded_term(loss, logit, target);
    if (*target > 0)
        return vn_signed_loss(logit, 1, loss->present_weight, loss->focal, target);
    const float kept = (1 + *target) * (1 + *target);
    return vn_signed_loss(logit, -1, loss->absent_weight * kept * kept, loss->focal, target);
}

static bool is_labelled(const vn_classification_loss *loss, size_t row)
{
    if (vn_sector_is_whole(&loss->labelled))
        return true;
    const vn_point middle = vn_cell_middle(&loss->cells, row);
    return vn_sector_holds(&loss->labelled, middle.x, middle.y);
}

static bool is_all_absent(const float *targets, size_t count)
{
    int any = 0;
    for (size_t i = 0; i < count; i++)
        any |= targets[i] != 0;
    return !any;
}

typedef struct {
    const vn_classification_loss *loss;
    const vn_loops *loops;
} scoring;

/* Nearly all targets are 0. So every logit is first scored as one of those, in one long loop. */
static void add_rows(const scoring *job, vn_span rows, double *sum)
{
    const vn_classification_loss *loss = job->loss;
    const size_t columns = loss->logits.columns;
    vn_row_room terms;
    vn_row_room gradients;

    size_t count = 0;
    for (size_t row = rows.begin; row < rows.end; row++, count += columns) {
        vn_cpu_prefetch(loss->logits, row + rows.end - rows.begin);
        vn_cpu_prefetch(loss->targets, row);
        memcpy(terms + count, vn_cpu_row(loss->logits, row), columns * sizeof *terms);
    }
    memset(terms + count, 0, VN_STRIP * sizeof *terms);
    job->loops->score_as_absent(loss, terms, gradients, count);

    for (size_t row = rows.begin, first = 0; row < rows.end; row++, first += columns) {
        float *targets = vn_cpu_row(loss->targets, row);
        const bool labelled = is_labelled(loss, row);
        if (!labelled || !is_all_absent(targets, columns)) {
            const float *logits = vn_cpu_row(loss->logits, row);
            for (size_t i = 0; i < columns; i++)
                *sum += labelled || targets[i] != 0 ? term(loss, logits[i], &targets[i]) : 0;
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
    const vn_classification_loss *loss = ((const scoring *)job)->loss;
    const size_t block = BLOCK_LOGITS / loss->logits.columns;
    const vn_span rows = vn_share_of(loss->logits.rows, task);
    double sum = 0;
    for (size_t row = rows.begin; row < rows.end; row += block)
        add_rows(job, (vn_span){row, vn_min(row + block, rows.end)}, &sum);
    return sum;
}

void vn_cpu_classification_loss(const vn_device *device, const vn_classification_loss *loss)
{
    *(double *)vn_cpu_data(loss->total) +=
        vn_cpu_total(device, loss_of_part, &(scoring){loss, vn_cpu_path_of(device)->loops});
}
