/* Batch normalisation and activation over every site of the grid, stored or not. paths/norm_rows.h has the loops. */
#include <math.h>

#include "core/cpu/path.h"
#include "core/cpu/rows.h"

void vn_scaling_of(const vn_norm *norm, vn_scaling *scaling)
{
    const bool normalises = norm->moments.rows;
    scaling->channels = norm->x.rows.columns;
    for (size_t c = 0; c < scaling->channels; c++) {
        scaling->mean[c] = normalises ? vn_cpu_row(norm->moments, 0)[c] : 0;
        scaling->inverse_deviation[c] = normalises ? 1 / sqrtf(vn_cpu_row(norm->moments, 1)[c] + norm->epsilon) : 1;
        scaling->scale[c] = normalises ? vn_cpu_row(norm->affine, 0)[c] * scaling->inverse_deviation[c] : 1;
        scaling->shift[c] = normalises ? vn_cpu_row(norm->affine, 1)[c] - scaling->mean[c] * scaling->scale[c] : 0;
        scaling->least[c] = norm->activation == VN_RELU ? 0 : -INFINITY;
    }
}

static vn_norm_part with_bases(vn_norm_part work, size_t part, size_t parts)
{
    work.bases = vn_part_of(vn_tensor_base(work.x).rows, part, parts);
    return work;
}

static vn_norm_part with_differences(vn_norm_part work, size_t part, size_t parts)
{
    work.differences = vn_part_of(work.x->background.rows ? work.x->rows.rows : 0, part, parts);
    return work;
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

static void take_sums(const vn_device *device, void (*add)(const vn_norm_part *, double *), vn_norm_part work,
                      vn_view sums)
{
    double *parts = vn_cpu_start_sums(device, sums.columns);

#pragma omp parallel for num_threads(device->threads) schedule(dynamic)
    for (size_t part = 0; part < VN_CPU_PARTS; part++) {
        vn_norm_part share = with_differences(with_bases(work, part, VN_CPU_PARTS), part, VN_CPU_PARTS);
        double own[2 * VN_MAX_CHANNELS]; /* neighbouring parts would share cache lines */
        memset(own, 0, 2 * sums.columns * sizeof *own);
        add(&share, own);
        memcpy(parts + 2 * part * sums.columns, own, 2 * sums.columns * sizeof *own);
    }

    vn_cpu_finish_sums(parts, sums.columns);
    memcpy(vn_cpu_data(sums), parts, 2 * sums.columns * sizeof *parts);
}

void vn_cpu_norm_sums(const vn_device *device, const vn_norm *norm)
{
    take_sums(device, vn_cpu_path_of(device)->loops->norm_sums, (vn_norm_part){.x = &norm->x}, norm->sums);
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

void vn_cpu_norm_activate(const vn_device *device, const vn_norm *norm, const vn_tensor *y)
{
    const vn_loops *loops = vn_cpu_path_of(device)->loops;
    vn_scaling scaling;
    vn_scaling_of(norm, &scaling);
    const vn_norm_part work = {&scaling, &norm->x, .result = y};
    size_t base_parts = y->background.rows == norm->x.background.rows ? VN_CPU_PARTS : 0;

#pragma omp parallel num_threads(device->threads)
    {
        /* Differences go first: they read the background, which `y` may overwrite. */
#pragma omp for schedule(dynamic)
        for (size_t part = 0; part < VN_CPU_PARTS; part++) {
            vn_norm_part share = with_differences(work, part, VN_CPU_PARTS);
            loops->norm_activate(&share);
        }

#pragma omp for nowait
        for (size_t part = 0; part < base_parts; part++) {
            vn_norm_part share = with_bases(work, part, base_parts);
            loops->norm_activate(&share);
        }
    }
}

void vn_cpu_norm_gradient_sums(const vn_device *device, const vn_norm *norm, const vn_tensor *dy,
                               vn_view affine_gradient)
{
    vn_scaling scaling;
    vn_scaling_of(norm, &scaling);
    take_sums(device, vn_cpu_path_of(device)->loops->norm_gradient_sums, (vn_norm_part){&scaling, &norm->x, .dy = dy},
              norm->sums);

    const double *sums = vn_cpu_data(norm->sums);
    for (size_t row = 0; row < 2; row++)
        for (size_t c = 0; c < scaling.channels; c++)
            vn_cpu_row(affine_gradient, row)[c] += (float)sums[row * scaling.channels + c];
}

void vn_cpu_norm_gradient(const vn_device *device, const vn_norm *norm, const vn_tensor *dy, const vn_tensor *dx,
                          bool accumulate)
{
    const vn_loops *loops = vn_cpu_path_of(device)->loops;
    vn_scaling scaling;
    vn_scaling_of(norm, &scaling);
    const size_t channels = scaling.channels;
    const double *sums = norm->sums.rows ? vn_cpu_data(norm->sums) : NULL;
    for (size_t c = 0; c < channels; c++) {
        scaling.mean_projection[c] = sums ? (float)(sums[c] / fmax(norm->count, 1)) : 0;
        scaling.mean_gradient[c] = sums ? (float)(sums[channels + c] / fmax(norm->count, 1)) : 0;
    }

    const vn_norm_part work = {&scaling, &norm->x, dy, .result = dx, .accumulate = accumulate};
    size_t values = dx->background.rows * channels;
    size_t parts = values ? gradient_parts(values) : 0;
    float *changes = vn_cpu_scratch(device, parts * values * sizeof(float));

#pragma omp parallel num_threads(device->threads)
    {
#pragma omp for schedule(dynamic)
        for (size_t part = 0; part < parts; part++) {
            vn_norm_part share = with_differences(work, part, parts);
            loops->norm_gradient(&share, memset(changes + part * values, 0, values * sizeof *changes));
        }

#pragma omp for nowait
        for (size_t base_part = 0; base_part < VN_CPU_PARTS; base_part++) {
            vn_norm_part share = with_bases(work, base_part, VN_CPU_PARTS);
            loops->norm_gradient(&share, NULL);
            for (size_t part = 0; part < parts; part++)
                for (size_t row = share.bases.begin; row < share.bases.end; row++)
                    vn_cpu_add(vn_cpu_row(dx->background, row), changes + part * values + row * channels, channels);
        }
    }
}
