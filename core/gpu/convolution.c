/* Starts kernels/convolution.cl. A convolution is one launch, and as a rule so is a weight gradient. */
#include <assert.h>

#include "core/gpu/gpu.h"

enum {
    ENOUGH_GROUPS = 264, /* to fill a large card */
    BACKGROUND_GROUPS = 64,
    MOST_PARTS = 64,
    LEAST_DEPTH = 128, /* of a part of a convolution */
    TILE_VALUES = VN_GPU_TILE_ROWS * VN_GPU_TILE_COLUMNS,
};

static vn_gpu_product product_of(vn_gpu_job *job, const vn_convolution *convolution)
{
    const vn_pairing *pairing = &convolution->pairing;
    return (vn_gpu_product){
        .input = vn_gpu_view_of(job, convolution->input),
        .output = vn_gpu_view_of(job, convolution->output),
        .weights = vn_gpu_view_of(job, convolution->weights),
        .bias = vn_gpu_view_of(job, convolution->bias),
        .input_sites = vn_gpu_sites_of(job, pairing->input),
        .output_sites = vn_gpu_sites_of(job, pairing->output),
        .z = vn_gpu_axis_of(job, pairing->axes, VN_Z),
        .y = vn_gpu_axis_of(job, pairing->axes, VN_Y),
        .x = vn_gpu_axis_of(job, pairing->axes, VN_X),
        .pointwise = !pairing->axes,
        .transposed = convolution->transposed,
        .accumulate = convolution->accumulate,
    };
}

static size_t column_tiles(size_t columns)
{
    return vn_divide_up(columns, VN_GPU_TILE_COLUMNS);
}

/* A part has at least one list, and enough to multiply. */
static size_t most_parts(size_t lists, size_t inputs)
{
    return vn_max(vn_min(vn_min(lists, lists * inputs / LEAST_DEPTH), MOST_PARTS), 1);
}

/* Cuts the half's sums until it has about `wanted` groups. Returns those for one tile of columns. */
static size_t cut_sums(const vn_convolution *convolution, size_t wanted, vn_gpu_product *half)
{
    const size_t row_tiles = vn_divide_up(half->output.rows, VN_GPU_TILE_ROWS);
    const size_t tiles = vn_max(row_tiles, 1) * column_tiles(half->output.columns);
    const size_t lists = vn_pairing_taps(&convolution->pairing) * vn_pairing_fan(&convolution->pairing);
    const size_t by_taps = most_parts(vn_pairing_taps(&convolution->pairing), half->input.columns);
    half->parts =
        (uint32_t)(by_taps > 1 ? vn_max(vn_min(wanted / tiles, most_parts(lists, half->input.columns)), 1) : 1);
    return row_tiles * half->parts;
}

static void convolve(const vn_device *device, const vn_convolution *convolution)
{
    assert(!convolution->next && !(convolution->norm && convolution->background));
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_convolution call = {.halves[0] = product_of(&job, convolution)};
    if (convolution->norm) {
        call.has_norm = true;
        call.norm = vn_gpu_scaling_of(&job, convolution->norm);
        call.background = vn_gpu_view_of(&job, convolution->norm->x.background);
    }

    vn_gpu_grid grid = {cut_sums(convolution, ENOUGH_GROUPS, &call.halves[0]),
                        column_tiles(convolution->output.columns)};
    call.first_groups = (uint32_t)grid.x;
    if (convolution->background) {
        call.halves[1] = product_of(&job, convolution->background);
        grid.x += cut_sums(convolution->background, BACKGROUND_GROUPS, &call.halves[1]);
    }

    const size_t cut = (call.halves[0].parts > 1 ? call.first_groups : 0) +
                       (call.halves[1].parts > 1 ? grid.x - call.first_groups : 0);
    call.partial_sums = vn_gpu_scratch(&job, cut * grid.y, TILE_VALUES, VN_F32);
    VN_GPU_START(&job, convolve, call, grid);
}

static void add_pairs(const vn_device *device, const vn_convolution *convolution)
{
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_product call = product_of(&job, convolution);
    VN_GPU_START(&job, add_pairs, call, vn_gpu_by_row(call.output.rows, call.output.columns));
}

static size_t weight_tiles(size_t taps, size_t inputs, size_t outputs)
{
    return taps * vn_divide_up(inputs, VN_GPU_TILE_ROWS) * column_tiles(outputs);
}

/* Each part keeps a copy of the weights, so there are no more than it takes to have enough groups. */
static size_t weight_parts(size_t tiles, size_t wanted)
{
    return vn_min(vn_max(wanted / tiles, 1), MOST_PARTS);
}

size_t vn_gpu_convolution_scratch(const vn_layer_shape *shape)
{
    const size_t taps = vn_pairing_taps(&(vn_pairing){.axes = shape->axes});
    const size_t depth = vn_max(shape->input_channels, shape->training ? shape->output_channels : 0);
    size_t groups = most_parts(taps, depth) > 1 ? ENOUGH_GROUPS + BACKGROUND_GROUPS : 0;
    const size_t tiles = weight_tiles(taps, shape->input_channels, shape->output_channels);
    if (shape->training && tiles <= ENOUGH_GROUPS)
        groups = vn_max(groups, tiles * (weight_parts(tiles, ENOUGH_GROUPS) + weight_parts(tiles, BACKGROUND_GROUPS)));
    return groups * TILE_VALUES * sizeof(float);
}

static uint32_t parts_for(const vn_convolution *half, size_t tiles, size_t wanted)
{
    assert(vn_pairing_fan(&half->pairing) == 1);
    return (uint32_t)vn_min(weight_parts(tiles, wanted), vn_divide_up(half->output.rows, VN_GPU_GROUP));
}

/* A layer whose tiles alone fill the card takes its halves in turn, and so needs no tallies and no copies. */
static void weight_gradient(const vn_device *device, const vn_convolution *convolution)
{
    const size_t tiles =
        weight_tiles(vn_pairing_taps(&convolution->pairing), convolution->input.columns, convolution->output.columns);
    const bool together = tiles <= ENOUGH_GROUPS;
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_convolution call = {.halves[0] = product_of(&job, convolution)};
    call.first_groups = call.halves[0].parts = parts_for(convolution, tiles, ENOUGH_GROUPS);
    if (convolution->background && together) {
        call.halves[1] = product_of(&job, convolution->background);
        call.halves[1].parts = parts_for(convolution->background, tiles, BACKGROUND_GROUPS);
    }

    const size_t parts = call.halves[0].parts + call.halves[1].parts;
    call.partial_sums = vn_gpu_scratch(&job, together ? tiles * parts : 0, TILE_VALUES, VN_F32);
    VN_GPU_START(&job, weight_gradient, call, ((vn_gpu_grid){tiles, parts}));
    if (convolution->background && !together)
        weight_gradient(device, convolution->background);
}

void vn_gpu_fill_convolution(vn_kernels *kernels)
{
    kernels->convolve = convolve;
    kernels->add_pairs = add_pairs;
    kernels->weight_gradient = weight_gradient;
}
