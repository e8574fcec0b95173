/* Starts kernels/convolution.cl. A convolution is one launch, and a weight gradient one or two. */
#include <assert.h>

#include "core/gpu/gpu.h"

enum {
    ENOUGH_GROUPS = 512, /* to fill a large card */
    MOST_PARTS = 128,
};

static vn_gpu_axis_map axis_of(const vn_gpu_job *job, const vn_axis_map *axes, size_t axis)
{
    if (!axes)
        return (vn_gpu_axis_map){.taps = 1, .fan = 1};
    return (vn_gpu_axis_map){(uint32_t)axes[axis].taps, (uint32_t)axes[axis].fan,
                             vn_gpu_table(job, axes[axis].sources)};
}

static vn_gpu_convolution call_of(vn_gpu_job *job, const vn_convolution *convolution)
{
    const vn_pairing *pairing = &convolution->pairing;
    return (vn_gpu_convolution){
        .input = vn_gpu_view_of(job, convolution->input),
        .output = vn_gpu_view_of(job, convolution->output),
        .weights = vn_gpu_view_of(job, convolution->weights),
        .bias = vn_gpu_view_of(job, convolution->bias),
        .input_sites = vn_gpu_sites_of(job, pairing->input),
        .output_sites = vn_gpu_sites_of(job, pairing->output),
        .z = axis_of(job, pairing->axes, VN_Z),
        .y = axis_of(job, pairing->axes, VN_Y),
        .x = axis_of(job, pairing->axes, VN_X),
        .pointwise = !pairing->axes,
        .transposed = convolution->transposed,
        .accumulate = convolution->accumulate,
    };
}

static void convolve(const vn_device *device, const vn_convolution *convolution)
{
    assert(!convolution->next);
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_convolution call = call_of(&job, convolution);
    if (convolution->norm) {
        call.has_norm = true;
        call.norm = vn_gpu_scaling_of(&job, convolution->norm);
        call.background = vn_gpu_view_of(&job, convolution->norm->x.background);
    }

    vn_gpu_grid tiles = {vn_divide_up(call.output.rows, VN_GPU_TILE_ROWS),
                         vn_divide_up(call.output.columns, VN_GPU_TILE_COLUMNS)};
    VN_GPU_START(&job, convolve, call, tiles);
}

static void add_pairs(const vn_device *device, const vn_convolution *convolution)
{
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_convolution call = call_of(&job, convolution);
    VN_GPU_START(&job, add_pairs, call, vn_gpu_by_row(call.output.rows, call.output.columns));
}

static size_t weight_tiles(size_t taps, size_t inputs, size_t outputs)
{
    return taps * vn_divide_up(inputs, VN_GPU_TILE_ROWS) * vn_divide_up(outputs, VN_GPU_TILE_COLUMNS);
}

/* Each part keeps a copy of the weights, so there are no more than it takes to have enough groups. */
static size_t most_parts(size_t tiles)
{
    return vn_min(vn_max(ENOUGH_GROUPS / tiles, 1), MOST_PARTS);
}

size_t vn_gpu_convolution_scratch(const vn_layer_shape *shape)
{
    size_t taps = vn_pairing_taps(&(vn_pairing){.axes = shape->axes});
    size_t parts = most_parts(weight_tiles(taps, shape->input_channels, shape->output_channels));
    if (!shape->training || parts == 1)
        return 0;
    return parts * taps * shape->input_channels * shape->output_channels * sizeof(float);
}

static void weight_gradient(const vn_device *device, const vn_convolution *convolution)
{
    assert(vn_pairing_fan(&convolution->pairing) == 1);
    const vn_view weights = convolution->weights;
    size_t tiles = weight_tiles(vn_pairing_taps(&convolution->pairing), convolution->input.columns, weights.columns);
    size_t parts = vn_min(most_parts(tiles), vn_divide_up(convolution->output.rows, VN_GPU_GROUP));

    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_convolution call = call_of(&job, convolution);
    call.parts = (uint32_t)parts;
    if (parts > 1)
        call.partial_sums = vn_gpu_scratch(&job, parts * weights.rows, weights.columns, VN_F32);

    VN_GPU_START(&job, weight_gradient, call, ((vn_gpu_grid){tiles, parts}));
    if (parts > 1)
        VN_GPU_START(&job, add_parts, call, vn_gpu_by_row(weights.rows, weights.columns));
}

void vn_gpu_fill_convolution(vn_kernels *kernels)
{
    kernels->convolve = convolve;
    kernels->add_pairs = add_pairs;
    kernels->weight_gradient = weight_gradient;
}
