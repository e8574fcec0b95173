/* Starts kernels/voxels.cl, sites.cl and the picking in cells.cl. */
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/courier.h"
#include "core/gpu/gpu.h"
#include "core/points.h"

static_assert((int)VN_ROWS_OF_POINTS == VN_GPU_ROWS_OF_POINTS && (int)VN_ROWS_OF_MEANS == VN_GPU_ROWS_OF_MEANS &&
                  (int)VN_ROWS_OF_PLACES == VN_GPU_ROWS_OF_PLACES &&
                  (int)VN_ROWS_OF_PILLAR_POINTS == VN_GPU_ROWS_OF_PILLAR_POINTS,
              "the kernels have their own names for these");
static_assert(VN_MAX_CLASSES <= 32, "a word has a bit for each");

/* Lists of 32-bit words, side by side in three buffers. */
typedef struct {
    vn_view first_points, points; /* coming in */
    vn_view counts, cells, rows;  /* going out */

    /* On the device alone. The first six start each batch as zeros, and the host reads the first two. */
    vn_view counters, layout_rows, passed, point_totals, row_totals, sizes;
    vn_view starts, voxel_of, slots, members, keys;
    size_t words[3];
} lists;

struct vn_courier {
    const vn_device *device;
    vn_courier_limits limits;
    vn_buffer *buffers[3];
    lists at;
    size_t samples;
    vn_voxel_recipe recipe;
    const vn_sites *voxels;
    const uint32_t *first_row;
    size_t voxel_count;
};

enum {
    INBOUND,
    OUTBOUND,
    WORK,
};

static vn_view take_list(lists *all, vn_buffer *const *buffers, size_t buffer, size_t rows, size_t columns)
{
    const vn_view list = vn_view_within((vn_view){.buffer = buffers[buffer]}, all->words[buffer], rows, columns);
    all->words[buffer] += vn_round_up(rows * columns, 4);
    return list;
}

static lists lists_in(vn_buffer *const *buffers, const vn_courier_limits *limits)
{
    const size_t points = limits->samples * limits->scan_points;
    lists all = {0};
    all.first_points = take_list(&all, buffers, INBOUND, 1, limits->samples + 1);
    all.points = take_list(&all, buffers, INBOUND, points, 4 + limits->extra_count);
    all.counts = take_list(&all, buffers, OUTBOUND, 1, limits->tasks);
    all.cells = take_list(&all, buffers, OUTBOUND, limits->tasks, limits->candidates);
    all.rows = take_list(&all, buffers, OUTBOUND, limits->tasks * limits->candidates, limits->channels);
    all.counters = take_list(&all, buffers, WORK, limits->samples, VN_GPU_COUNTERS);
    all.layout_rows = take_list(&all, buffers, WORK, 1, limits->layouts);
    all.passed = take_list(&all, buffers, WORK, 1, limits->tasks);
    all.point_totals = take_list(&all, buffers, WORK, 1, VN_GPU_CHUNKS);
    all.row_totals = take_list(&all, buffers, WORK, 1, VN_GPU_CHUNKS);
    all.sizes = take_list(&all, buffers, WORK, 1, points + 1);
    all.starts = take_list(&all, buffers, WORK, 1, points + 1);
    all.voxel_of = take_list(&all, buffers, WORK, 1, points);
    all.slots = take_list(&all, buffers, WORK, 1, points);
    all.members = take_list(&all, buffers, WORK, 1, points);
    all.keys = take_list(&all, buffers, WORK, 1, 2 * vn_max(points, limits->tasks * limits->cells));
    return all;
}

/* All that lies from the start of one list's buffer to the end of that list. */
static vn_view up_to(vn_view last)
{
    return vn_view_within((vn_view){.buffer = last.buffer}, 0, 1,
                          last.offset / sizeof(uint32_t) + last.rows * last.columns);
}

static size_t bytes(const vn_courier_limits *limits)
{
    const lists all = lists_in((vn_buffer *[3]){NULL}, limits);
    return (all.words[INBOUND] + vn_max(all.words[OUTBOUND], 1) + all.words[WORK]) * sizeof(uint32_t);
}

static vn_status create(const vn_device *device, const vn_courier_limits *limits, vn_courier **made, vn_error *error)
{
    if (limits->samples * limits->scan_points >= VN_NONE / 2)
        return VN_FAIL(error, VN_BAD_INPUT, "on a GPU, a batch may have at most 2^31 points; use a smaller batch");
    vn_courier *courier = *made = vn_allocate(1, sizeof *courier, error);
    if (!courier)
        return VN_NO_MEMORY;

    *courier = (vn_courier){device, .limits = *limits};
    const lists counted = lists_in(courier->buffers, limits);
    for (size_t i = 0; i < VN_COUNT(courier->buffers); i++) {
        courier->buffers[i] = vn_gpu_allocate(device, counted.words[i] * sizeof(uint32_t), i != WORK, error);
        if (!courier->buffers[i])
            return VN_NO_MEMORY;
    }
    courier->at = lists_in(courier->buffers, limits);
    return VN_OK;
}

static void destroy(vn_courier *courier)
{
    for (size_t i = 0; courier && i < VN_COUNT(courier->buffers); i++)
        vn_view_destroy(courier->device, &(vn_view){.buffer = courier->buffers[i]});
    free(courier);
}

static uint32_t *first_points(const vn_courier *courier)
{
    return courier->device->kernels->draft(courier->at.first_points);
}

/* An extra feature that is absent or not finite counts as 0. */
static void take(vn_courier *courier, size_t sample, const vn_points *points)
{
    const size_t extras = courier->limits.extra_count;
    const bool has_extras = points->extras && points->extra_count == extras;
    uint32_t *first = first_points(courier);
    first[0] = 0;
    first[sample + 1] = first[sample] + (uint32_t)points->count;
    courier->samples = sample + 1;

    float *row = courier->device->kernels->draft(vn_view_rows(courier->at.points, first[sample], points->count));
    for (size_t i = 0; i < points->count; i++, row += 4 + extras) {
        const vn_point point = vn_points_at(points, i);
        memcpy(row, &point, sizeof point);
        for (size_t extra = 0; extra < extras; extra++) {
            const float value = has_extras ? points->extras[i * extras + extra] : 0;
            row[4 + extra] = isfinite(value) ? value : 0;
        }
    }
}

static size_t point_count(const vn_courier *courier)
{
    return first_points(courier)[courier->samples];
}

/* With one more, where the last voxel ends. */
static vn_view sizes_in_use(const vn_courier *courier)
{
    return vn_view_columns(courier->at.sizes, 0,
                           vn_min(point_count(courier), courier->samples * courier->recipe.max_voxels) + 1);
}

static vn_gpu_voxel_axis axis_of(const vn_voxel_recipe *recipe, size_t xyz)
{
    return (vn_gpu_voxel_axis){vn_gpu_wide_of(recipe->lower[xyz]), vn_gpu_wide_of(recipe->size[xyz]),
                               (uint32_t)recipe->covered[xyz]};
}

static vn_gpu_voxels voxels_call(vn_gpu_job *job, const vn_courier *courier)
{
    const lists *at = &courier->at;
    const vn_voxel_recipe *recipe = &courier->recipe;
    vn_gpu_voxels call = {
        .first_points = vn_gpu_view_of(job, at->first_points),
        .points = vn_gpu_view_of(job, at->points),
        .counters = vn_gpu_view_of(job, at->counters),
        .point_totals = vn_gpu_view_of(job, at->point_totals),
        .row_totals = vn_gpu_view_of(job, at->row_totals),
        .sizes = vn_gpu_view_of(job, sizes_in_use(courier)),
        .starts = vn_gpu_view_of(job, at->starts),
        .voxel_of = vn_gpu_view_of(job, at->voxel_of),
        .slots = vn_gpu_view_of(job, at->slots),
        .members = vn_gpu_view_of(job, at->members),
        .keys = vn_gpu_view_of(job, at->keys),
        .sites = vn_gpu_sites_of(job, courier->voxels),
        .first_row = vn_gpu_table(job, courier->first_row),
        .lift = recipe->mounting.lift,
        .intensity_scale = recipe->mounting.intensity_scale,
        .taken = recipe->taken,
        .counted = recipe->counted,
        .x = axis_of(recipe, 0),
        .y = axis_of(recipe, 1),
        .z = axis_of(recipe, 2),
        .max_voxels = (uint32_t)recipe->max_voxels,
        .max_points = (uint32_t)recipe->max_points,
        .padding = (uint32_t)recipe->padding,
        .rows = recipe->rows,
        .has_intensity = recipe->intensity,
        .encoder_lift = (float)recipe->lift,
        .half_height = (float)(VN_MODEL_HEIGHT / 2),
    };
    memcpy(call.rotation, recipe->mounting.rotation, sizeof call.rotation);
    return call;
}

/* The arena may be gone, or yet to come. */
static vn_gpu_job job_with_tables(const vn_courier *courier)
{
    vn_gpu_job job = vn_gpu_bare_job_on(courier->device);
    job.tables = courier->device->table_copies;
    return job;
}

static void voxelise(vn_courier *courier, const vn_voxel_recipe *recipe, const vn_sites *voxels,
                     const uint32_t *first_row)
{
    const vn_device *device = courier->device;
    courier->recipe = *recipe;
    courier->voxels = voxels;
    courier->first_row = first_row;
    vn_gpu_send(up_to(vn_view_rows(courier->at.points, 0, point_count(courier))), false);
    device->kernels->clear(device, up_to(sizes_in_use(courier)));
    vn_gpu_clear_bitmaps(device);

    vn_gpu_job job = job_with_tables(courier);
    vn_gpu_voxels call = voxels_call(&job, courier);
    const vn_gpu_grid by_point = {vn_gpu_by_item(point_count(courier) / courier->samples + 1).x, courier->samples};
    VN_GPU_START(&job, mark_voxels, call, by_point);
    VN_GPU_START(&job, thin_voxels, call, ((vn_gpu_grid){1, courier->samples}));

    vn_gpu_numbering numbering = {.layouts[0].sites = call.sites};
    VN_GPU_START(&job, number_rows, numbering, ((vn_gpu_grid){VN_GPU_CHUNKS, 1}));
    VN_GPU_START(&job, fill_voxels, call, by_point);
    VN_GPU_START(&job, number_points, call, ((vn_gpu_grid){VN_GPU_CHUNKS, 1}));
    VN_GPU_START(&job, list_members, call, by_point);
    VN_GPU_START(&job, rank_members, call, by_point);
}

static void dilate(vn_courier *courier, const vn_sites *parent, const vn_axis_map *readers, const vn_sites *sites,
                   size_t layout)
{
    vn_gpu_job job = job_with_tables(courier);
    vn_gpu_dilation call = {
        vn_gpu_view_of(&job, vn_view_columns(courier->at.layout_rows, layout, 1)),
        vn_gpu_sites_of(&job, parent),
        vn_gpu_sites_of(&job, sites),
        vn_gpu_axis_of(&job, readers, VN_Z),
        vn_gpu_axis_of(&job, readers, VN_Y),
        vn_gpu_axis_of(&job, readers, VN_X),
    };
    const vn_gpu_grid grid = {vn_gpu_by_item(2 * vn_line_count(parent) * vn_words_per_line(parent)).x,
                              readers[VN_Z].taps * readers[VN_Y].taps};
    VN_GPU_START(&job, dilate, call, grid);
}

/* A device that has failed has found nothing. */
static void count(vn_courier *courier, size_t *rows, vn_point_counts *counts)
{
    const vn_kernels *kernels = courier->device->kernels;
    const vn_view read = up_to(courier->at.layout_rows);
    uint32_t *words = kernels->map(read);
    if (vn_gpu_has_failed(kernels))
        memset(words, 0, read.columns * sizeof *words);

    for (size_t layout = 0; layout < courier->limits.layouts; layout++)
        rows[layout] = words[courier->at.layout_rows.offset / sizeof *words + layout];
    for (size_t sample = 0; sample < courier->samples; sample++, words += VN_GPU_COUNTERS) {
        rows[0] += words[VN_GPU_ROWS];
        rows[1] += vn_min(words[VN_GPU_VOXELS], courier->recipe.max_voxels);
        counts[sample] =
            (vn_point_counts){words[VN_GPU_READ],         words[VN_GPU_USED],       words[VN_GPU_NOT_FINITE],
                              words[VN_GPU_OUT_OF_RANGE], words[VN_GPU_VOXEL_FULL], words[VN_GPU_THINNED]};
    }
    courier->voxel_count = rows[1];
}

static void describe(vn_courier *courier, vn_view features)
{
    vn_gpu_job job = vn_gpu_job_on(courier->device);
    vn_gpu_voxels call = voxels_call(&job, courier);
    call.features = vn_gpu_view_of(&job, features);
    call.voxels = (uint32_t)courier->voxel_count;
    VN_GPU_START(&job, describe_voxels, call, vn_gpu_by_item(call.voxels));
}

/* Puts the rows that came back in their places, in the host's copy of the map. */
static vn_picked_cells unpack(const vn_courier *courier, vn_view map)
{
    const vn_kernels *kernels = courier->device->kernels;
    const lists *at = &courier->at;
    kernels->read(up_to(at->rows));
    uint32_t *counts = kernels->draft(at->counts);
    if (vn_gpu_has_failed(kernels))
        memset(counts, 0, at->counts.columns * sizeof *counts);

    const uint32_t *cells = kernels->draft(at->cells);
    for (size_t task = 0; task < at->cells.rows; task++)
        for (size_t i = task * at->cells.columns, end = i + counts[task]; i < end; i++)
            memcpy(kernels->draft(vn_view_rows(map, cells[i], 1)), kernels->draft(vn_view_rows(at->rows, i, 1)),
                   map.columns * sizeof(float));
    return (vn_picked_cells){kernels->draft(map), cells, counts};
}

static vn_picked_cells pick(vn_courier *courier, vn_view map, const vn_cell_choice *choice)
{
    const lists *at = &courier->at;
    assert(courier->limits.tasks <= VN_GPU_MOST_TASKS && map.rows <= courier->limits.cells);
    vn_gpu_job job = vn_gpu_job_on(courier->device);
    vn_gpu_picking call = {
        .map = vn_gpu_view_of(&job, map),
        .keys = vn_gpu_view_of(&job, at->keys),
        .passed = vn_gpu_view_of(&job, at->passed),
        .counts = vn_gpu_view_of(&job, at->counts),
        .cells = vn_gpu_view_of(&job, at->cells),
        .rows = vn_gpu_view_of(&job, at->rows),
        .scores = (uint32_t)choice->scores,
        .classes = (uint32_t)choice->classes,
        .compete = choice->compete,
        .least_logit = choice->least_logit,
    };
    for (size_t place = 0; place < choice->classes; place++)
        call.places[choice->task_of[place]] |= 1U << place;

    VN_GPU_START(&job, rank_cells, call, ((vn_gpu_grid){vn_gpu_by_item(map.rows).x, courier->limits.tasks}));
    VN_GPU_START(&job, pick_cells, call, ((vn_gpu_grid){1, courier->limits.tasks}));
    return unpack(courier, map);
}

const vn_courier_kernels vn_gpu_courier = {bytes, create, destroy, take, voxelise, dilate, count, describe, pick};
