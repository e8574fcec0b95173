/* From rows and background to a value at every site, for the few channels of a network's output. */
#include <string.h>

#include "core/cpu/rows.h"

static vn_walk walk_line(const vn_sites *sites, size_t line)
{
    return vn_walk_over(sites, vn_line_start(sites, line), vn_line_start(sites, line + 1));
}

typedef struct {
    const vn_tensor *sparse;
    vn_view dense;
    vn_sites all;
    bool accumulate;
    double *sums; /* [regions, channels] */
} transfer;

static void put_background(const transfer *job, size_t line)
{
    static const vn_row_room zeros;
    const vn_tensor *x = job->sparse;
    for (vn_walk walk = walk_line(&job->all, line); vn_walk_next(&walk);)
        vn_cpu_put(job->dense, walk.row,
                   x->background.rows ? vn_cpu_row(x->background, vn_region_at(x->regions, walk.at)) : zeros,
                   job->accumulate);
}

static void densify_lines(const void *context, vn_task task)
{
    const transfer *job = context;
    const vn_tensor *x = job->sparse;
    const vn_span lines = vn_share_of(vn_line_count(&job->all), task);
    for (size_t line = lines.begin; line < lines.end; line++) {
        put_background(job, line);
        vn_row_room room;
        for (vn_walk walk = walk_line(x->sites, line); vn_walk_next(&walk);)
            vn_cpu_put(job->dense, vn_row_at(&job->all, line, walk.at[VN_X]),
                       vn_cpu_read(x->rows, vn_stored_row(x->sites, walk.row), room), true);
    }
}

void vn_cpu_densify(const vn_device *device, const vn_tensor *x, vn_view dense, bool accumulate)
{
    const transfer job = {x, dense, vn_dense_sites(x->sites->samples, x->sites->extent), .accumulate = accumulate};
    vn_parallel(device->threads, vn_cpu_tasks(dense), densify_lines, &job);
}

size_t vn_cpu_densify_scratch(const vn_layer_shape *shape)
{
    return shape->training ? shape->background_rows * shape->output_channels * sizeof(double) : 0;
}

/* A task takes every line of one region of y, so no two touch the same sum. It sums in double: most of the terms are
 * equal, and float32 would round every addition the same way. */
static void sum_regions(const void *context, vn_task task)
{
    const transfer *job = context;
    const vn_regions *regions = job->sparse->regions;
    const size_t channels = job->dense.columns;
    for (size_t line = 0; line < vn_line_count(&job->all); line++) {
        if (regions->region_of[VN_Y][line % job->all.extent[VN_Y]] != task.index)
            continue;
        for (vn_walk walk = walk_line(&job->all, line); vn_walk_next(&walk);) {
            vn_row_room room;
            const float *gradient = vn_cpu_read(job->dense, walk.row, room);
            double *sum = job->sums + vn_region_at(regions, walk.at) * channels;
            for (size_t c = 0; c < channels; c++)
                sum[c] += gradient[c];
        }
    }
}

static void pick_rows(const void *context, vn_task task)
{
    const transfer *job = context;
    const vn_tensor *dx = job->sparse;
    const vn_span rows =
        vn_share_of(vn_line_start(dx->sites, vn_line_count(dx->sites)) - vn_line_start(dx->sites, 0), task);
    const size_t first = vn_line_start(dx->sites, 0);
    vn_row_room room;
    for (vn_walk walk = vn_walk_over(dx->sites, first + rows.begin, first + rows.end); vn_walk_next(&walk);)
        vn_cpu_put(dx->rows, vn_stored_row(dx->sites, walk.row),
                   vn_cpu_read(job->dense, vn_row_at(&job->all, walk.line, walk.at[VN_X]), room), job->accumulate);
}

void vn_cpu_densify_gradient(const vn_device *device, vn_view dense_gradient, const vn_tensor *dx, bool accumulate)
{
    const size_t channels = dense_gradient.columns;
    const size_t bytes = dx->background.rows * channels * sizeof(double);
    const transfer job = {dx, dense_gradient, vn_dense_sites(dx->sites->samples, dx->sites->extent), accumulate,
                          memset(vn_cpu_scratch(device, bytes), 0, bytes)};
    vn_parallel(device->threads, vn_cpu_tasks(dx->rows), pick_rows, &job);
    vn_parallel(device->threads, dx->background.rows ? dx->regions->grid.extent[VN_Y] : 0, sum_regions, &job);

    for (size_t row = 0; row < dx->background.rows; row++)
        for (size_t c = 0; c < channels; c++)
            vn_cpu_row(dx->background, row)[c] =
                (float)job.sums[row * channels + c] + (accumulate ? vn_cpu_row(dx->background, row)[c] : 0);
}
