/* Sums for each channel, taken part by part and then added in order. A bias's gradient is nothing more. */
#include <string.h>

#include "core/cpu/rows.h"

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

void vn_cpu_bias_gradient(const vn_device *device, vn_view rows_gradient, vn_view bias_gradient)
{
    const size_t channels = bias_gradient.columns;
    double *parts = vn_cpu_start_sums(device, channels);

#pragma omp parallel for num_threads(device->threads)
    for (size_t part = 0; part < VN_CPU_PARTS; part++) {
        vn_span span = vn_part_of(rows_gradient.rows, part, VN_CPU_PARTS);
        for (size_t row = span.begin; row < span.end; row++) {
            vn_row_room room;
            const float *gradient = vn_cpu_read(rows_gradient, row, room);
            for (size_t c = 0; c < channels; c++)
                parts[2 * part * channels + c] += gradient[c];
        }
    }

    vn_cpu_finish_sums(parts, channels);
    for (size_t c = 0; c < channels; c++)
        vn_cpu_row(bias_gradient, 0)[c] += (float)parts[c];
}
