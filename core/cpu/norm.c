/* Batch normalisation and ReLU over every site of the grid, stored or not.
 *
 * Each kernel first treats the grid as if it were all background, counting a background row once for each site of its
 * class. Each active row then adds what its site changes. A tensor with no background takes only the first step, on
 * its rows. */
#include <math.h>
#include <string.h>

#include "core/cpu/cpu.h"

/* y = relu(x * scale + shift), and normalised x = (x - mean) * inverse_deviation. */
typedef struct {
    size_t channels;
    float mean[VN_MAX_CHANNELS], inverse_deviation[VN_MAX_CHANNELS];
    float scale[VN_MAX_CHANNELS], shift[VN_MAX_CHANNELS];
    float mean_gradient[VN_MAX_CHANNELS], mean_projection[VN_MAX_CHANNELS]; /* for the input gradient only */
} coefficients;

static void find_coefficients(const vn_norm *norm, coefficients *k)
{
    k->channels = norm->x.rows.columns;
    for (size_t c = 0; c < k->channels; c++) {
        k->mean[c] = vn_cpu_row(norm->moments, 0)[c];
        k->inverse_deviation[c] = 1 / sqrtf(vn_cpu_row(norm->moments, 1)[c] + norm->epsilon);
        k->scale[c] = vn_cpu_row(norm->affine, 0)[c] * k->inverse_deviation[c];
        k->shift[c] = vn_cpu_row(norm->affine, 1)[c] - k->mean[c] * k->scale[c];
    }
}

static inline float activated(const coefficients *k, size_t c, float x)
{
    float y = x * k->scale[c] + k->shift[c];
    return y < 0 ? 0 : y;
}

/* The gradient that passes back through the ReLU. */
static inline float gated(const coefficients *k, size_t c, float x, float dy)
{
    return x * k->scale[c] + k->shift[c] > 0 ? dy : 0;
}

static inline float normalised(const coefficients *k, size_t c, float x)
{
    return (x - k->mean[c]) * k->inverse_deviation[c];
}

/* How many sites a row of vn_tensor_base stands for. */
static double weight_of(const vn_tensor *x, size_t base_row)
{
    return x->background.rows ? (double)(x->sites->samples * vn_class_size(x->classes, base_row)) : 1;
}

/* A part of the rows that hold differences. */
static vn_walk differences_of(const vn_tensor *x, size_t part, size_t parts)
{
    vn_span span = vn_part_of(x->background.rows ? x->rows.rows : 0, part, parts);
    return vn_walk_over(x->sites, span.begin, span.end);
}

static const float *background_under(const vn_tensor *x, const vn_walk *walk)
{
    return vn_cpu_row(x->background, vn_class_at(x->classes, walk->at));
}

/* Each part of the input gradient keeps a copy of the background rows, so many rows get few parts. */
static size_t gradient_parts(size_t background_values)
{
    size_t parts = VN_CPU_PARTS;
    while (parts > 2 && parts * background_values * sizeof(float) > 4 * VN_MIB)
        parts /= 2;
    return parts;
}

size_t vn_cpu_norm_scratch(const vn_layer_shape *shape)
{
    size_t values = shape->background_rows * shape->output_channels;
    return shape->training ? gradient_parts(values) * values * sizeof(float) : 0;
}

static void finish_sums(double *parts, vn_view sums)
{
    vn_cpu_finish_sums(parts, sums.columns);
    memcpy(vn_cpu_data(sums), parts, 2 * sums.columns * sizeof *parts);
}

static void sum_part(const vn_tensor *x, size_t part, double *restrict sum, double *restrict square_sum)
{
    size_t channels = x->rows.columns;
    vn_span span = vn_part_of(vn_tensor_base(x).rows, part, VN_CPU_PARTS);
    for (size_t row = span.begin; row < span.end; row++) {
        const float *base = vn_cpu_row(vn_tensor_base(x), row);
        double weight = weight_of(x, row);
        for (size_t c = 0; c < channels; c++) {
            sum[c] += weight * base[c];
            square_sum[c] += weight * base[c] * base[c];
        }
    }

    for (vn_walk walk = differences_of(x, part, VN_CPU_PARTS); vn_walk_next(&walk);) {
        const float *difference = vn_cpu_row(x->rows, walk.row);
        const float *base = background_under(x, &walk);
        for (size_t c = 0; c < channels; c++) {
            sum[c] += difference[c];
            square_sum[c] += difference[c] * (difference[c] + 2.0 * base[c]);
        }
    }
}

void vn_cpu_norm_sums(const vn_device *device, const vn_norm *norm)
{
    size_t channels = norm->x.rows.columns;
    double *parts = vn_cpu_start_sums(device, channels);

#pragma omp parallel for num_threads(device->threads) schedule(dynamic)
    for (size_t part = 0; part < VN_CPU_PARTS; part++)
        sum_part(&norm->x, part, parts + 2 * part * channels, parts + (2 * part + 1) * channels);

    finish_sums(parts, norm->sums);
}

void vn_cpu_norm_moments(const vn_device *device, const vn_norm *norm)
{
    (void)device;
    const double *sums = vn_cpu_data(norm->sums);
    size_t channels = norm->sums.columns;
    double count = fmax(norm->count, 1);

    for (size_t c = 0; c < channels; c++) {
        double mean = sums[c] / count;
        double variance = sums[channels + c] / count - mean * mean;
        vn_cpu_row(norm->moments, 0)[c] = (float)mean;
        vn_cpu_row(norm->moments, 1)[c] = variance < 0 ? 0 : (float)variance;
    }
}

void vn_cpu_norm_track(const vn_device *device, const vn_norm *norm, vn_view running, float momentum)
{
    (void)device;
    float unbias = (float)(norm->count / (norm->count - 1));
    float *mean = vn_cpu_row(running, 0);
    float *variance = vn_cpu_row(running, 1);

    for (size_t c = 0; c < running.columns; c++) {
        float batch_variance = vn_cpu_row(norm->moments, 1)[c] * unbias;
        if (isfinite(batch_variance)) {
            mean[c] += momentum * (vn_cpu_row(norm->moments, 0)[c] - mean[c]);
            variance[c] += momentum * (batch_variance - variance[c]);
        }
    }
}

static void activate_differences(const coefficients *k, const vn_tensor *x, const vn_tensor *y, size_t part)
{
    for (vn_walk walk = differences_of(x, part, VN_CPU_PARTS); vn_walk_next(&walk);) {
        const float *difference = vn_cpu_row(x->rows, walk.row);
        const float *base = background_under(x, &walk);
        float *result = vn_cpu_row(y->rows, walk.row);
#pragma omp simd
        for (size_t c = 0; c < k->channels; c++)
            result[c] = activated(k, c, base[c] + difference[c]) - activated(k, c, base[c]);
    }
}

void vn_cpu_norm_activate(const vn_device *device, const vn_norm *norm, const vn_tensor *y)
{
    coefficients k;
    find_coefficients(norm, &k);
    vn_view bases = vn_tensor_base(&norm->x);

#pragma omp parallel num_threads(device->threads)
    {
        /* Differences go first: they read the background, which `y` may overwrite. */
#pragma omp for schedule(dynamic)
        for (size_t part = 0; part < VN_CPU_PARTS; part++)
            activate_differences(&k, &norm->x, y, part);

#pragma omp for
        for (size_t row = 0; row < bases.rows; row++) {
            const float *base = vn_cpu_row(bases, row);
            float *result = vn_cpu_row(vn_tensor_base(y), row);
#pragma omp simd
            for (size_t c = 0; c < k.channels; c++)
                result[c] = activated(&k, c, base[c]);
        }
    }
}

/* `projection` sums the gated gradient times normalised x, and `sum` the gated gradient. */
static void sum_gradient_part(const coefficients *k, const vn_tensor *x, const vn_tensor *dy, size_t part,
                              double *restrict projection)
{
    double *sum = projection + k->channels;
    vn_span span = vn_part_of(vn_tensor_base(x).rows, part, VN_CPU_PARTS);
    for (size_t row = span.begin; row < span.end; row++) {
        const float *base = vn_cpu_row(vn_tensor_base(x), row);
        const float *gradient = vn_cpu_row(vn_tensor_base(dy), row);
#pragma omp simd
        for (size_t c = 0; c < k->channels; c++) {
            float passed = gated(k, c, base[c], gradient[c]);
            projection[c] += passed * normalised(k, c, base[c]);
            sum[c] += passed;
        }
    }

    for (vn_walk walk = differences_of(x, part, VN_CPU_PARTS); vn_walk_next(&walk);) {
        const float *difference = vn_cpu_row(x->rows, walk.row);
        const float *base = background_under(x, &walk);
        const float *gradient = vn_cpu_row(dy->rows, walk.row);
#pragma omp simd
        for (size_t c = 0; c < k->channels; c++) {
            float value = base[c] + difference[c];
            float passed = gated(k, c, value, gradient[c]);
            float counted = gated(k, c, base[c], gradient[c]);
            projection[c] += passed * normalised(k, c, value) - counted * normalised(k, c, base[c]);
            sum[c] += passed - counted;
        }
    }
}

void vn_cpu_norm_gradient_sums(const vn_device *device, const vn_norm *norm, const vn_tensor *dy,
                               vn_view affine_gradient)
{
    coefficients k;
    find_coefficients(norm, &k);
    double *parts = vn_cpu_start_sums(device, k.channels);

#pragma omp parallel for num_threads(device->threads) schedule(dynamic)
    for (size_t part = 0; part < VN_CPU_PARTS; part++)
        sum_gradient_part(&k, &norm->x, dy, part, parts + 2 * part * k.channels);

    finish_sums(parts, norm->sums);
    const double *sums = vn_cpu_data(norm->sums);
    for (size_t row = 0; row < 2; row++)
        for (size_t c = 0; c < k.channels; c++)
            vn_cpu_row(affine_gradient, row)[c] += (float)sums[row * k.channels + c];
}

/* The gradient at `weight` sites of value x, whose output gradients add up to dy. */
static inline float input_gradient(const coefficients *k, size_t c, float x, float dy, float weight)
{
    float through_moments = k->mean_gradient[c] + normalised(k, c, x) * k->mean_projection[c];
    return k->scale[c] * (gated(k, c, x, dy) - weight * through_moments);
}

/* `changes` is [background rows, channels]: what these sites add to their classes' sums by not being background. */
static void difference_gradients(const coefficients *k, const vn_tensor *x, const vn_tensor *dy, const vn_tensor *dx,
                                 vn_walk walk, float *changes)
{
    memset(changes, 0, x->background.rows * k->channels * sizeof *changes);
    while (vn_walk_next(&walk)) {
        size_t class = vn_class_at(x->classes, walk.at);
        const float *difference = vn_cpu_row(x->rows, walk.row);
        const float *base = vn_cpu_row(x->background, class);
        const float *gradient = vn_cpu_row(dy->rows, walk.row);
        float *result = vn_cpu_row(dx->rows, walk.row);
        float *change = changes + class * k->channels;
#pragma omp simd
        for (size_t c = 0; c < k->channels; c++) {
            float as_background = input_gradient(k, c, base[c], gradient[c], 1);
            result[c] = input_gradient(k, c, base[c] + difference[c], gradient[c], 1);
            change[c] += result[c] - as_background;
        }
    }
}

void vn_cpu_norm_gradient(const vn_device *device, const vn_norm *norm, const vn_tensor *dy, const vn_tensor *dx)
{
    coefficients k;
    find_coefficients(norm, &k);
    const double *sums = vn_cpu_data(norm->sums);
    for (size_t c = 0; c < k.channels; c++) {
        k.mean_projection[c] = (float)(sums[c] / fmax(norm->count, 1));
        k.mean_gradient[c] = (float)(sums[k.channels + c] / fmax(norm->count, 1));
    }

    const vn_tensor *x = &norm->x;
    size_t values = x->background.rows * k.channels;
    size_t parts = values ? gradient_parts(values) : 0;
    float *changes = vn_cpu_scratch(device, parts * values * sizeof(float));

#pragma omp parallel num_threads(device->threads)
    {
#pragma omp for schedule(dynamic)
        for (size_t part = 0; part < parts; part++)
            difference_gradients(&k, x, dy, dx, differences_of(x, part, parts), changes + part * values);

#pragma omp for
        for (size_t row = 0; row < vn_tensor_base(x).rows; row++) {
            const float *base = vn_cpu_row(vn_tensor_base(x), row);
            const float *gradient = vn_cpu_row(vn_tensor_base(dy), row);
            float *result = vn_cpu_row(vn_tensor_base(dx), row);
            float weight = (float)weight_of(x, row);
#pragma omp simd
            for (size_t c = 0; c < k.channels; c++)
                result[c] = input_gradient(&k, c, base[c], gradient[c], weight);
            for (size_t part = 0; part < parts; part++)
                vn_cpu_add(result, changes + part * values + row * k.channels, k.channels);
        }
    }
}
