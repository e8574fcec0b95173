/* From rows and background to a value at every site, for the few channels of a network's output. */
#include <string.h>

#include "core/cpu/path.h"
#include "core/cpu/rows.h"

typedef struct {
    const vn_tensor *sparse;
    vn_view dense;
    vn_sites all;
    bool accumulate;
    const vn_loops *loops;
    double *sums; /* [parts, regions, channels] */
    size_t parts;
} transfer;

static void densify_lines(const void *context, vn_task task)
{
    const transfer *job = context;
    const vn_span lines = vn_share_of(vn_line_count(&job->all), task);
    for (size_t line = lines.begin; line < lines.end; line++)
        job->loops->densify_line(job->sparse, line, job->dense, job->accumulate);
}

void vn_cpu_densify(const vn_device *device, const vn_tensor *x, vn_view dense, bool accumulate)
{
    const transfer job = {x, dense, vn_dense_sites(x->sites->samples, x->sites->extent), accumulate,
                          .loops = vn_cpu_path_of(device)->loops};
    vn_parallel(device->threads, vn_cpu_tasks(dense), densify_lines, &job);
}

/* Each part of the lines has its own sums, so many regions get few parts. */
static size_t sum_parts(size_t sums)
{
    return vn_min(VN_MIB / vn_max(sums * sizeof(double), 1) + 1, VN_CPU_PARTS);
}

size_t vn_cpu_densify_scratch(const vn_layer_shape *shape)
{
    const size_t sums = shape->background_rows * shape->output_channels;
    return shape->training ? sum_parts(sums) * sums * sizeof(double) : 0;
}

/* A task takes those of a part's lines that lie in one region of y, so no two touch the same sum. It sums in double:
 * most of the terms are equal, and float32 would round every addition the same way. */
static void sum_regions(const void *context, vn_task task)
{
    const transfer *job = context;
    const vn_regions *regions = job->sparse->regions;
    const size_t *extent = job->all.extent;
    const size_t part = task.index / regions->grid.extent[VN_Y];
    const vn_span lines = vn_part_of(vn_line_count(&job->all), part, job->parts);
    double *sums = job->sums + part * regions->grid.rows * job->dense.columns;
    for (size_t line = lines.begin; line < lines.end; line++) {
        const size_t at[] = {line / extent[VN_Y] % extent[VN_Z], line % extent[VN_Y]};
        if (regions->region_of[VN_Y][at[VN_Y]] == task.index % regions->grid.extent[VN_Y])
            job->loops->sum_line(regions, at, vn_view_rows(job->dense, line * extent[VN_X], extent[VN_X]), sums);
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

static void add_parts(const void *context, vn_task task)
{
    const transfer *job = context;
    const vn_view background = job->sparse->background;
    const vn_span rows = vn_share_of(background.rows, task);
    for (size_t row = rows.begin; row < rows.end; row++) {
        for (size_t c = 0; c < background.columns; c++) {
            double sum = job->accumulate ? vn_cpu_row(background, row)[c] : 0;
            for (size_t part = 0; part < job->parts; part++)
                sum += job->sums[(part * background.rows + row) * background.columns + c];
            vn_cpu_row(background, row)[c] = (float)sum;
        }
    }
}

void vn_cpu_densify_gradient(const vn_device *device, vn_view dense_gradient, const vn_tensor *dx, bool accumulate)
{
    const size_t sums = dx->background.rows * dense_gradient.columns;
    const size_t bytes = sum_parts(sums) * sums * sizeof(double);
    const transfer job = {dx,
                          dense_gradient,
                          vn_dense_sites(dx->sites->samples, dx->sites->extent),
                          accumulate,
                          vn_cpu_path_of(device)->loops,
                          memset(vn_cpu_scratch(device, bytes), 0, bytes),
                          sum_parts(sums)};
    vn_parallel(device->threads, vn_cpu_tasks(dx->rows), pick_rows, &job);
    if (sums) {
        vn_parallel(device->threads, job.parts * dx->regions->grid.extent[VN_Y], sum_regions, &job);
        vn_parallel(device->threads, vn_cpu_tasks(dx->background), add_parts, &job);
    }
}
