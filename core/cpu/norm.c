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

/* A kernel's call. `changes` is [parts, background rows, channels], and `sums` is as vn_cpu_start_sums gives it. */
typedef struct {
    const vn_loops *loops;
    vn_norm_part whole;
    void (*add)(const vn_norm_part *part, double *sums);
    double *sums;
    float *changes;
    size_t parts;
} norm_job;

static vn_norm_part with_bases(vn_norm_part work, vn_task task)
{
    work.bases = vn_share_of(vn_tensor_base(work.x).rows, task);
    return work;
}

static vn_norm_part with_differences(vn_norm_part work, vn_task task)
{
    work.differences = vn_share_of(work.x->background.rows ? work.x->rows.rows : 0, task);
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

static void sum_part(const void *context, vn_task task)
{
    const norm_job *job = context;
    const size_t count = 2 * job->whole.x->rows.columns;
    const vn_norm_part share = with_differences(with_bases(job->whole, task), task);
    double own[2 * VN_MAX_CHANNELS]; /* neighbouring parts would share cache lines */
    memset(own, 0, count * sizeof *own);
    job->add(&share, own);
    memcpy(job->sums + task.index * count, own, count * sizeof *own);
}

static void take_sums(const vn_device *device, void (*add)(const vn_norm_part *, double *), vn_norm_part whole,
                      vn_view sums)
{
    const norm_job job = {.whole = whole, .add = add, .sums = vn_cpu_start_sums(device, sums.columns)};
    vn_parallel(device->threads, VN_CPU_PARTS, sum_part, &job);
    vn_cpu_finish_sums(job.sums, sums.columns);
    memcpy(vn_cpu_data(sums), job.sums, 2 * sums.columns * sizeof *job.sums);
}

void vn_cpu_norm_sums(const vn_device *device, const vn_norm *norm)
{
    take_sums(device, vn_cpu_path_of(device)->loops->norm_sums, (vn_norm_part){.x = &norm->x}, norm->sums);
    vn_cpu_norm_moments(device, norm);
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

        const float unbiased = vn_cpu_row(norm->moments, 1)[c] * (float)(norm->count / (norm->count - 1));
        const bool counts = norm->count > 1 && isfinite(unbiased);
        for (size_t row = 0; row < norm->observed.rows; row++)
            vn_cpu_row(norm->observed, row)[c] = counts ? (row ? unbiased : (float)mean) : NAN;
    }
}

void vn_cpu_norm_track(const vn_device *device, vn_view observed, vn_view running, float momentum)
{
    (void)device;
    const float *seen = vn_cpu_data(observed);
    float *values = vn_cpu_data(running);
    for (size_t i = 0; i < running.columns; i++)
        values[i] += isnan(seen[i]) ? 0 : momentum * (seen[i] - values[i]);
}

static void activate_differences(const void *context, vn_task task)
{
    const norm_job *job = context;
    const vn_norm_part share = with_differences(job->whole, task);
    job->loops->norm_activate(&share);
}

static void activate_bases(const void *context, vn_task task)
{
    const norm_job *job = context;
    const vn_norm_part share = with_bases(job->whole, task);
    job->loops->norm_activate(&share);
}

void vn_cpu_norm_activate(const vn_device *device, const vn_norm *norm, const vn_tensor *y)
{
    vn_scaling scaling;
    vn_scaling_of(norm, &scaling);
    const norm_job job = {vn_cpu_path_of(device)->loops, .whole = {&scaling, &norm->x, .result = y}};

    /* Differences go first: they read the background, which `y` may overwrite. */
    if (norm->x.background.rows)
        vn_parallel(device->threads, vn_cpu_tasks(norm->x.rows), activate_differences, &job);
    if (y->background.rows == norm->x.background.rows)
        vn_parallel(device->threads, vn_cpu_tasks(vn_tensor_base(&norm->x)), activate_bases, &job);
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

static void gradient_of_differences(const void *context, vn_task task)
{
    const norm_job *job = context;
    const size_t values = job->whole.result->background.rows * job->whole.scaling->channels;
    const vn_norm_part share = with_differences(job->whole, task);
    job->loops->norm_gradient(&share, memset(job->changes + task.index * values, 0, values * sizeof(float)));
}

static void gradient_of_bases(const void *context, vn_task task)
{
    const norm_job *job = context;
    const vn_view background = job->whole.result->background;
    const vn_norm_part share = with_bases(job->whole, task);
    job->loops->norm_gradient(&share, NULL);
    for (size_t part = 0; part < job->parts; part++)
        for (size_t row = share.bases.begin; row < share.bases.end; row++)
            vn_cpu_add(vn_cpu_row(background, row), job->changes + (part * background.rows + row) * background.columns,
                       background.columns);
}

void vn_cpu_norm_gradient(const vn_device *device, const vn_norm *norm, const vn_tensor *dy, const vn_tensor *dx,
                          bool accumulate)
{
    vn_scaling scaling;
    vn_scaling_of(norm, &scaling);
    const size_t channels = scaling.channels;
    const double *sums = norm->sums.rows ? vn_cpu_data(norm->sums) : NULL;
    for (size_t c = 0; c < channels; c++) {
        scaling.mean_projection[c] = sums ? (float)(sums[c] / fmax(norm->count, 1)) : 0;
        scaling.mean_gradient[c] = sums ? (float)(sums[channels + c] / fmax(norm->count, 1)) : 0;
    }

    const size_t values = dx->background.rows * channels;
    const size_t parts = values ? gradient_parts(values) : 0;
    const norm_job job = {vn_cpu_path_of(device)->loops,
                          {&scaling, &norm->x, dy, .result = dx, .accumulate = accumulate},
                          .changes = vn_cpu_scratch(device, parts * values * sizeof(float)),
                          .parts = parts};
    vn_parallel(device->threads, parts, gradient_of_differences, &job);
    vn_parallel(device->threads, vn_cpu_tasks(vn_tensor_base(dx)), gradient_of_bases, &job);
}
