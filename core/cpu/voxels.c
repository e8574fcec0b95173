/* Between points and the voxels that hold them. Every voxel holds at least one. */
#include <string.h>

#include "core/cpu/cpu.h"

static vn_span points_of(const vn_grouping *grouping, size_t voxel)
{
    return (vn_span){grouping->first_point[voxel], grouping->first_point[voxel + 1]};
}

static void put(float *row, const float *values, size_t channels, bool accumulate)
{
    if (accumulate)
        vn_cpu_add(row, values, channels);
    else
        memcpy(row, values, channels * sizeof *row);
}

static void find_maximum(vn_view values, vn_span points, float *restrict maximum)
{
    memcpy(maximum, vn_cpu_row(values, points.begin), values.columns * sizeof *maximum);
    for (size_t point = points.begin + 1; point < points.end; point++) {
        const float *value = vn_cpu_row(values, point);
        for (size_t c = 0; c < values.columns; c++)
            maximum[c] = value[c] > maximum[c] ? value[c] : maximum[c];
    }
}

void vn_cpu_voxel_maximum(const vn_device *device, const vn_grouping *grouping)
{
#pragma omp parallel for num_threads(device->threads) schedule(dynamic, 256)
    for (size_t voxel = 0; voxel < grouping->voxels.rows; voxel++) {
        float maximum[VN_MAX_CHANNELS];
        find_maximum(grouping->points, points_of(grouping, voxel), maximum);
        put(vn_cpu_row(grouping->voxels, voxel), maximum, grouping->voxels.columns, grouping->accumulate);
    }
}

void vn_cpu_voxel_maximum_gradient(const vn_device *device, const vn_grouping *gradients, vn_view values)
{
#pragma omp parallel for num_threads(device->threads) schedule(dynamic, 256)
    for (size_t voxel = 0; voxel < gradients->voxels.rows; voxel++) {
        vn_span points = points_of(gradients, voxel);
        float maximum[VN_MAX_CHANNELS];
        float unclaimed[VN_MAX_CHANNELS];
        find_maximum(values, points, maximum);
        memcpy(unclaimed, vn_cpu_row(gradients->voxels, voxel), values.columns * sizeof(float));

        for (size_t point = points.begin; point < points.end; point++) {
            const float *value = vn_cpu_row(values, point);
            float share[VN_MAX_CHANNELS];
            for (size_t c = 0; c < values.columns; c++) {
                float offered = unclaimed[c];
                share[c] = value[c] == maximum[c] ? offered : 0;
                unclaimed[c] = offered - share[c];
            }
            put(vn_cpu_row(gradients->points, point), share, values.columns, gradients->accumulate);
        }
    }
}

void vn_cpu_voxel_broadcast(const vn_device *device, const vn_grouping *grouping)
{
#pragma omp parallel for num_threads(device->threads) schedule(dynamic, 256)
    for (size_t voxel = 0; voxel < grouping->voxels.rows; voxel++) {
        vn_span points = points_of(grouping, voxel);
        for (size_t point = points.begin; point < points.end; point++)
            put(vn_cpu_row(grouping->points, point), vn_cpu_row(grouping->voxels, voxel), grouping->voxels.columns,
                grouping->accumulate);
    }
}

void vn_cpu_voxel_sum(const vn_device *device, const vn_grouping *grouping)
{
#pragma omp parallel for num_threads(device->threads) schedule(dynamic, 256)
    for (size_t voxel = 0; voxel < grouping->voxels.rows; voxel++) {
        vn_span points = points_of(grouping, voxel);
        for (size_t point = points.begin; point < points.end; point++)
            put(vn_cpu_row(grouping->voxels, voxel), vn_cpu_row(grouping->points, point), grouping->voxels.columns,
                grouping->accumulate || point > points.begin);
    }
}
