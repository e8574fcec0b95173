/* Sums, taken part by part and then added in order. A bias's gradient is nothing more. */
#include <string.h>

#include "core/cpu/rows.h"

typedef struct {
    double (*term)(const void *job, vn_task task);
    const void *job;
    double *terms;
} totalling;

static void take_term(const void *context, vn_task task)
{
    const totalling *total = context;
    total->terms[task.index] = total->term(total->job, task);
}

double vn_cpu_total(const vn_device *device, double (*term)(const void *job, vn_task task), const void *job)
{
    double terms[VN_CPU_PARTS] = {0};
    vn_parallel(device->threads, VN_CPU_PARTS, take_term, &(totalling){term, job, terms});

    double total = 0;
    for (size_t part = 0; part < VN_CPU_PARTS; part++)
        total += terms[part];
    return total;
}

size_t vn_cpu_sums_scratch(size_t channels)
{
    return 2 * sizeof(double) * VN_CPU_PARTS * channels;
}

double *vn_cpu_start_sums(const vn_device *device, size_t channels)
{
    return memset(vn_cpu_scratch(device, vn_cpu_sums_scratch(channels)), 0, vn_cpu_sums_scratch(channels));
}

void vn_cpu_finish_sums(double *parts, size_t channels)
{
    for (size_t part = 1; part < VN_CPU_PARTS; part++)
        for (size_t i = 0; i < 2 * channels; i++)
            parts[i] += parts[2 * part * channels + i];
}

typedef struct {
    vn_view rows;
    double *parts;
} column_sums;

static void sum_columns(const void *context, vn_task task)
{
    const column_sums *job = context;
    const size_t channels = job->rows.columns;
    const vn_span span = vn_share_of(job->rows.rows, task);
    double *sums = job->parts + 2 * task.index * channels;
    for (size_t row = span.begin; row < span.end; row++) {
        vn_row_room room;
        const float *gradient = vn_cpu_read(job->rows, row, room);
        for (size_t c = 0; c < channels; c++)
            sums[c] += gradient[c];
    }
}

void vn_cpu_bias_gradient(const vn_device *device, vn_view rows_gradient, vn_view bias_gradient)
{
    const column_sums job = {rows_gradient, vn_cpu_start_sums(device, bias_gradient.columns)};
    vn_parallel(device->threads, VN_CPU_PARTS, sum_columns, &job);
    vn_cpu_finish_sums(job.parts, bias_gradient.columns);
    for (size_t c = 0; c < bias_gradient.columns; c++)
        vn_cpu_row(bias_gradient, 0)[c] += (float)job.parts[c];
}
