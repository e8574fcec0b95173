/* Networks as a textbook has them: every site stored, plain loops, double precision, PyTorch's weight layouts. It takes
 * nothing from the engine but the types of its arguments. */
#ifndef VN_TESTS_DENSE_H
#define VN_TESTS_DENSE_H

#include "layers/sites.h"

enum {
    DENSE_MAX_LAYERS = 64,
    DENSE_MAX_PARAMETERS = 1 << 17,
    DENSE_MAX_STATISTICS = 1 << 11,
};

typedef enum {
    DENSE_CONVOLUTION,   /* weights [outputs, inputs, taps], or transposed [inputs, outputs, taps]; then the bias */
    DENSE_NORM,          /* batch norm and ReLU: weight, then bias; running mean, then variance */
    DENSE_INSTANCE_NORM, /* the same for each sample by itself, whose running statistics lie unused */
    DENSE_POOL,          /* the maximum over windows of 2, which may hang over the far edges */
    DENSE_MAXIMUM,       /* from the list of points to the list of voxels */
    DENSE_BROADCAST,     /* and back */
    DENSE_SCATTER,       /* from the list of voxels to their grid, where only they are active */
    DENSE_COPY,          /* to a tensor whose every site is active */
    DENSE_CONCATENATE,   /* the input's channels, then the second's */
    DENSE_SUM,           /* of the input and the second, which is active nowhere else */
    DENSE_RELU,
    DENSE_FOLD, /* z into the channels, as c * depth + z */
} dense_kind;

/* Tensor 0 is the input, and layer i writes tensor i + 1. */
typedef struct {
    dense_kind kind;
    size_t input, second;
    size_t onto; /* a tensor that is added to the result, unless 0 */
    size_t channels;
    vn_window window;
    vn_reach reach; /* but for VN_EXACT, the convolution is masked */
    size_t like;    /* the tensor whose size and mask VN_GIVEN_SITES takes */
    bool biased;
    bool without_relu; /* for a norm */

    size_t parameters, parameter_count, statistics; /* set by dense_add: its share of the network's */
} dense_layer;

/* [samples, z, y, x, channels]. A list is one line of one sample. */
typedef struct {
    size_t samples, extent[VN_AXES], channels;
    double *values, *gradients;
    bool *active; /* [sites], or NULL for all. The others are held at zero, and norms leave them out */
} dense_tensor;

typedef struct {
    vn_voxels voxels;
    size_t grid[VN_AXES];
    double epsilon, momentum;
    bool training;

    dense_layer layers[DENSE_MAX_LAYERS];
    dense_tensor tensors[DENSE_MAX_LAYERS + 1];
    double *parameters, *gradients, *statistics;
    size_t layer_count, parameter_count, statistic_count;

    double margin; /* how near the last forward pass came to a kink: a ReLU's zero, or a change of maximum */
    vn_pool pool;
} dense_network;

/* Borrows the tables of `voxels`. The input is as for vn_graph_start; the caller fills it, and the parameters. */
void dense_start(dense_network *network, vn_layout_kind input, const vn_voxels *voxels, const size_t grid[VN_AXES],
                 size_t channels);
void dense_free(dense_network *network);

/* Returns the layer's tensor. */
size_t dense_add(dense_network *network, dense_layer layer);

size_t dense_sites(const dense_tensor *tensor);
size_t dense_size(const dense_tensor *tensor);

static inline const dense_tensor *dense_output(const dense_network *network)
{
    return &network->tensors[network->layer_count];
}

void dense_forward(dense_network *network);

/* From the gradients of dense_output, which the caller fills, to all others. */
void dense_backward(dense_network *network);

/* Moves the running statistics towards those of the last forward pass. */
void dense_track(dense_network *network);

#endif
