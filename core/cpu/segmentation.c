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
    for (size_t c = 0; c < classes; c++)
        sum += probabilities[c] = expf(logits[c] - largest);
    for (size_t c = 0; c < classes; c++)
        probabilities[c] /= sum;
    return largest + logf(sum);
}

/* `sums` is [2, classes]: each class's overlap, then its predicted and true sizes together. Returns the summed entropy.
 */
static double sum_part(const vn_segmentation_loss *loss, vn_span rows, double *sums)
{
    size_t classes = loss->logits.columns;
    double entropy = 0;
    for (size_t row = rows.begin; row < rows.end; row++) {
        const float *logits = vn_cpu_row(loss->logits, row);
        size_t label = (size_t)vn_cpu_row(loss->targets, row)[0];
        float probabilities[VN_MAX_CHANNELS];
        entropy += softmax(logits, classes, probabilities) - logits[label];

        sums[label] += probabilities[label];
        sums[classes + label] += 1;
        for (size_t c = 0; c < classes; c++)
            sums[classes + c] += probabilities[c];
    }
    return entropy;
}

/* The Dice term's slope for a class's probability is `always`, and `if_true` more where that class is the label. */
typedef struct {
    float always[VN_MAX_CHANNELS], if_true[VN_MAX_CHANNELS];
    float entropy_weight; /* of one site */
} slopes;

static void write_gradient(const vn_segmentation_loss *loss, const slopes *k, size_t row)
{
    size_t classes = loss->logits.columns;
    float *gradient = vn_cpu_row(loss->targets, row);
    size_t label = (size_t)gradient[0];
    float p[VN_MAX_CHANNELS];
    softmax(vn_cpu_row(loss->logits, row), classes, p);

    float mean_slope = 0;
    for (size_t c = 0; c < classes; c++) {
        gradient[c] = k->always[c] + (c == label ? k->if_true[c] : 0);
        mean_slope += p[c] * gradient[c];
    }
    for (size_t c = 0; c < classes; c++)
        gradient[c] = p[c] * (gradient[c] - mean_slope) + k->entropy_weight * (p[c] - (float)(c == label));
}

double vn_cpu_segmentation_loss(const vn_device *device, const vn_segmentation_loss *loss)
{
    size_t classes = loss->logits.columns;
    size_t sites = loss->logits.rows;
    double *sums = vn_cpu_start_sums(device, classes);
    double entropies[VN_CPU_PARTS];

#pragma omp parallel for num_threads(device->threads)
    for (size_t part = 0; part < VN_CPU_PARTS; part++)
        entropies[part] = sum_part(loss, vn_part_of(sites, part, VN_CPU_PARTS), sums + 2 * part * classes);
    vn_cpu_finish_sums(sums, classes);

    slopes k = {.entropy_weight = loss->entropy_weight / (float)sites};
    double total = 0;
    for (size_t part = 0; part < VN_CPU_PARTS; part++)
        total += loss->entropy_weight * entropies[part] / (double)sites;
    for (size_t c = 0; c < classes; c++) {
        double weight = loss->dice_weight / (double)classes;
        double size = sums[classes + c] + 1;
        double dice = (2 * sums[c] + 1) / size;
        total += weight * (1 - dice);
        k.always[c] = (float)(weight * dice / size);
        k.if_true[c] = (float)(-2 * weight / size);
    }

#pragma omp parallel for num_threads(device->threads)
    for (size_t row = 0; row < sites; row++)
        write_gradient(loss, &k, row);
    return total;
}
