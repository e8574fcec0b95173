/* Cross-entropy and soft Dice of one sample's logits, and their gradient. */
#include <math.h>

#include "core/cpu/cpu.h"

/* Fills the probabilities, and returns the log of the sum of exponentials. */
static float softmax(const float *logits, size_t classes, float *probabilities)
{
    float largest = logits[0];
    for (size_t c = 1; c < classes; c++)
        largest = logits[c] > largest ? logits[c] : largest;

    float sum = 0;
    for (size_t c = 0; c < classes; c++) {
        probabilities[c] = expf(logits[c] - largest);
        sum += probabilities[c];
    }
    for (size_t c = 0; c < classes; c++)
        probabilities[c] /= sum;
    return largest + logf(sum);
}

typedef struct {
    const vn_segmentation_loss *loss;
    double *sums; /* [parts, 2, classes]: each class's overlap, then its predicted and true sizes together */

    /* The Dice term's slope for a class's probability is `always`, and `if_true` more where that class is the label. */
    vn_row_room always, if_true;
    float entropy_weight; /* of one site */
} scoring;

/* Returns the entropy. */
static double sum_part(const void *context, vn_task task)
{
    const scoring *job = context;
    const vn_segmentation_loss *loss = job->loss;
    const size_t classes = loss->logits.columns;
    const vn_span rows = vn_share_of(loss->logits.rows, task);
    double *sums = job->sums + 2 * task.index * classes;
    double entropy = 0;
    for (size_t row = rows.begin; row < rows.end; row++) {
        const float *logits = vn_cpu_row(loss->logits, row);
        size_t label = (size_t)vn_cpu_row(loss->targets, row)[0];
        vn_row_room probabilities;
        entropy += softmax(logits, classes, probabilities) - logits[label];

        sums[label] += probabilities[label];
        sums[classes + label] += 1;
        for (size_t c = 0; c < classes; c++)
            sums[classes + c] += probabilities[c];
    }
    return entropy;
}

static void write_gradient(const scoring *job, size_t row)
{
    const vn_segmentation_loss *loss = job->loss;
    size_t classes = loss->logits.columns;
    float *gradient = vn_cpu_row(loss->targets, row);
    size_t label = (size_t)gradient[0];
    vn_row_room probabilities;
    softmax(vn_cpu_row(loss->logits, row), classes, probabilities);

    float mean_slope = 0;
    for (size_t c = 0; c < classes; c++) {
        gradient[c] = job->always[c] + (c == label ? job->if_true[c] : 0);
        mean_slope += probabilities[c] * gradient[c];
    }
    for (size_t c = 0; c < classes; c++)
        gradient[c] = probabilities[c] * (gradient[c] - mean_slope) +
                      job->entropy_weight * (probabilities[c] - (float)(c == label));
}

static void write_gradients(const void *context, vn_task task)
{
    const scoring *job = context;
    const vn_span rows = vn_share_of(job->loss->logits.rows, task);
    for (size_t row = rows.begin; row < rows.end; row++)
        write_gradient(job, row);
}

double vn_cpu_segmentation_loss(const vn_device *device, const vn_segmentation_loss *loss)
{
    const size_t classes = loss->logits.columns;
    const size_t sites = loss->logits.rows;
    scoring job = {loss, vn_cpu_start_sums(device, classes), .entropy_weight = loss->entropy_weight / (float)sites};
    double total = loss->entropy_weight * vn_cpu_total(device, sum_part, &job) / (double)sites;
    vn_cpu_finish_sums(job.sums, classes);

    for (size_t c = 0; c < classes; c++) {
        double weight = loss->dice_weight / (double)classes;
        double size = job.sums[classes + c] + 1;
        double dice = (2 * job.sums[c] + 1) / size;
        total += weight * (1 - dice);
        job.always[c] = (float)(weight * dice / size);
        job.if_true[c] = (float)(-2 * weight / size);
    }

    vn_parallel(device->threads, vn_cpu_tasks(loss->logits), write_gradients, &job);
    return total;
}
