#include "layers/muon.h"

#include <math.h>

#include "layers/operation.h"

/* The work is the kernels' scratch, and then these matrices, [columns, columns] each. */
enum {
    GRAM,
    FACTOR,
    WHITENER,
    SPARE,
    SQUARES
};

/* Five rounds of s <- a s + b s^3 + c s^5 take every singular value from 0.003 to 1 into 0.68 to 1.21. */
enum {
    ROUNDS = 5
};
static const float quintic[] = {3.4445F, -4.775F, 2.0315F};

/* Of a step, per unit of rate. It is about Adam's, so that one rate suits both. */
static const double step_root_mean_square = 0.2;

vn_matrix vn_muon_matrix(const vn_graph *graph, size_t node)
{
    const vn_node *layer = &graph->nodes[node];
    const vn_value *output = &graph->values[layer->output];
    if (!layer->operation->product || !output->readers || !graph->nodes[output->last_reader].operation->run[VN_GATHER])
        return (vn_matrix){.first = layer->parameters};
    return (vn_matrix){layer->parameters, vn_window_taps(&layer->window) * graph->values[layer->input].channels,
                       output->channels};
}

/* In floats, and a multiple of any alignment that a kernel wants. */
static size_t scratch_count(const vn_kernels *kernels, size_t columns)
{
    vn_layer_shape shape = {.input_channels = columns, .output_channels = columns, .training = true};
    return vn_round_up(kernels->scratch_bytes(&(vn_device){.kernels = kernels, .threads = 1}, &shape), 256) /
           sizeof(float);
}

size_t vn_muon_work_count(const vn_kernels *kernels, const vn_graph *graph)
{
    size_t count = 0;
    for (size_t node = 0; node < graph->node_count; node++) {
        size_t columns = vn_muon_matrix(graph, node).columns;
        if (columns)
            count = vn_max(count, scratch_count(kernels, columns) + vn_round_up(SQUARES * columns * columns, 64));
    }
    return count;
}

/* A product of matrices is a pointwise convolution. */
static void multiply(const vn_device *device, void (*kernel)(const vn_device *, const vn_convolution *),
                     vn_convolution product)
{
    vn_sites sites = vn_dense_sites(product.input.rows, (size_t[]){1, 1, 1});
    product.pairing = (vn_pairing){&sites, &sites, .axes = NULL};
    kernel(device, &product);
}

/* *left = *left times right. The old matrix becomes the spare. */
static void multiply_into(const vn_device *device, vn_view *left, vn_view right, vn_view *spare)
{
    vn_view product = *spare;
    multiply(device, device->kernels->convolve, (vn_convolution){.input = *left, .weights = right, .output = product});
    *spare = *left;
    *left = product;
}

/* Returns `gain` times the matrix that evens out x's singular values from the right. x has a norm of 1. Newton and
 * Schulz's rounds act on its Gram matrix, which is several times smaller than x. */
static vn_view whitener_of(const vn_device *device, vn_view x, float gain, vn_view square[SQUARES])
{
    const vn_kernels *kernels = device->kernels;
    kernels->clear(device, square[GRAM]);
    kernels->clear(device, square[WHITENER]);
    multiply(device, kernels->weight_gradient, (vn_convolution){.input = x, .output = x, .weights = square[GRAM]});
    kernels->combine(device, &(vn_combination){square[WHITENER], square[GRAM], .diagonal = gain});

    for (size_t round = 0; round < ROUNDS; round++) {
        multiply(device, kernels->convolve,
                 (vn_convolution){.input = square[GRAM], .weights = square[GRAM], .output = square[FACTOR]});
        kernels->combine(device, &(vn_combination){square[FACTOR], square[GRAM], quintic[2], quintic[1], quintic[0]});
        multiply_into(device, &square[WHITENER], square[FACTOR], &square[SPARE]);
        for (size_t side = 0; side < 2 && round + 1 < ROUNDS; side++)
            multiply_into(device, &square[GRAM], square[FACTOR], &square[SPARE]);
    }
    return square[WHITENER];
}

void vn_muon_update(const vn_device *owner, const vn_update *update, size_t columns, vn_view work)
{
    const vn_kernels *kernels = owner->kernels;
    size_t scratch = scratch_count(kernels, columns);
    vn_device device = *owner;
    device.scratch = work.buffer;
    device.scratch_offset = work.offset;
    device.scratch_bytes = scratch * sizeof(float);
    vn_view square[SQUARES];
    for (size_t i = 0; i < SQUARES; i++)
        square[i] = vn_view_within(work, scratch + i * columns * columns, columns, columns);

    size_t rows = update->parameters.columns / columns;
    double gain = -update->rate * step_root_mean_square * sqrt((double)vn_max(rows, columns));
    vn_view direction = vn_view_within(update->gradients, 0, rows, columns);
    kernels->muon_direction(&device, update);
    multiply(&device, kernels->convolve,
             (vn_convolution){.input = direction,
                              .weights = whitener_of(&device, direction, (float)gain, square),
                              .output = vn_view_within(update->parameters, 0, rows, columns),
                              .accumulate = true});
}
