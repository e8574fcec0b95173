/* From rows and background to a value at every site, for the few channels of a network's output. */
#include <string.h>

#include "core/cpu/rows.h"

static vn_walk walk_line(const vn_sites *sites, size_t line)
{
    return vn_walk_over(sites, vn_line_start(sites, line), vn_line_start(sites, line + 1));
}

void vn_cpu_densify(const vn_device *device, const vn_tensor *x, vn_view dense, bool accumulate)
{
    static const vn_row_room zeros;
    const vn_sites all = vn_dense_sites(x->sites->samples, x->sites->extent);

#pragma omp parallel for num_threads(device->threads) schedule(dynamic, 4)
    for (size_t line = 0; line < vn_line_count(&all); line++) {
        for (vn_walk walk = walk_line(&all, line); vn_walk_next(&walk);)
            vn_cpu_put(dense, walk.row,
                       x->background.rows ? vn_cpu_row(x->background, vn_region_at(x->regions, walk.at)) : zeros,
                       accumulate);

        vn_row_room room;
        for (vn_walk walk = walk_line(x->sites, line); vn_walk_next(&walk);)
            vn_cpu_put(dense, vn_row_at(&all, line, walk.at[VN_X]),
                       vn_cpu_read(x->rows, vn_stored_row(x->sites, walk.row), room), true);
    }
}

size_t vn_cpu_densify_scratch(const vn_layer_shape *shape)
{
    return shape->training ? shape->background_rows * shape->output_channels * sizeof(double) : 0;
}

/* Sums in double: most of the terms are equal, and float32 would round every addition the same way. */
static void sum_regions(const vn_device *device, vn_view dense_gradient, const vn_tensor *dx, bool accumulate)
{
    const vn_sites all = vn_dense_sites(dx->sites->samples, dx->sites->extent);
    size_t channels = dense_gradient.columns;
    size_t bytes = dx->background.rows * channels * sizeof(double);
    double *sums = memset(vn_cpu_scratch(device, bytes), 0, bytes);

    /* A thread takes every line of one region of y, so no two touch the same sum. */
#pragma omp parallel for num_threads(device->threads) schedule(dynamic)
    for (size_t y_region = 0; y_region < dx->regions->grid.extent[VN_Y]; y_region++) {
        for (size_t line = 0; line < vn_line_count(&all); line++) {
            if (dx->regions->region_of[VN_Y][line % all.extent[VN_Y]] != y_region)
                continue;
            for (vn_walk walk = walk_line(&all, line); vn_walk_next(&walk);) {
                vn_row_room room;
                const float *gradient = vn_cpu_read(dense_gradient, walk.row, room);
                double *sum = sums + vn_region_at(dx->regions, walk.at) * channels;
                for (size_t c = 0; c < channels; c++)
                    sum[c] += gradient[c];
            }
        }
    }

    for (size_t row = 0; row < dx->background.rows; row++)
        for (size_t c = 0; c < channels; c++)
            vn_cpu_row(dx->background, row)[c] =
                (float)sums[row * channels + c] + (accumulate ? vn_cpu_row(dx->background, row)[c] : 0);
}

void vn_cpu_densify_gradient(const vn_device *device, vn_view dense_gradient, const vn_tensor *dx, bool accumulate)
{
    const vn_sites all = vn_dense_sites(dx->sites->samples, dx->sites->extent);

#pragma omp parallel for num_threads(device->threads)
    for (size_t line = 0; line < vn_line_count(&all); line++) {
        vn_row_room room;
        for (vn_walk walk = walk_line(dx->sites, line); vn_walk_next(&walk);)
            vn_cpu_put(dx->rows, vn_stored_row(dx->sites, walk.row),
                       vn_cpu_read(dense_gradient, vn_row_at(&all, line, walk.at[VN_X]), room), accumulate);
    }

    if (dx->background.rows)
        sum_regions(device, dense_gradient, dx, accumulate);
}
