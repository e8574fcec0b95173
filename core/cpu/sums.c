#include <string.h>

#include "core/cpu/cpu.h"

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
