/* A graph and its dense twin, built from one description, on a random batch:
 *
 *     twin t;
 *     twin_start(&t, &vn_cpu_kernels, twin_shape_for(round));
 *     size_t x = twin_add(&t, (dense_layer){.kind = DENSE_CONVOLUTION, .channels = 5, .window = VN_POINTWISE});
 *     twin_add(&t, (dense_layer){.kind = DENSE_MAXIMUM, .input = x});
 *     twin_check(&t);
 *     twin_free(&t);
 *
 * A new operation needs its loops in dense.c and a case in twin.c's add_layer. A new backend needs only its table. */
#ifndef VN_TESTS_TWIN_H
#define VN_TESTS_TWIN_H

#include "core/random.h"
#include "layers/executor.h"
#include "tests/support/dense.h"

typedef enum {
    TWIN_SPARSE,
    TWIN_BORDERS, /* the corners, and some of the other cells on the grid's faces */
    TWIN_FULL,
    TWIN_GAP, /* sparse, with one sample empty */
    TWIN_EMPTY,
    TWIN_FILLS,
} twin_fill;

typedef struct {
    size_t samples, grid[VN_AXES], channels;
    twin_fill fill;
    uint64_t seed;
    vn_layout_kind input; /* points, unless it says voxels or a volume */
    size_t room[VN_AXES]; /* by which the graph's largest volume, for which it is planned, exceeds the grid */
} twin_shape;

/* So many rounds take every fill through every width, in 2D and in 3D. */
enum {
    TWIN_ROUNDS = 7 * TWIN_FILLS * 2
};

twin_shape twin_shape_for(size_t round);

/* What the backward passes take the gradient of. With no functions, it is a random weighted sum of the output. */
typedef struct {
    double (*plain_value)(const void *context, const double *output);
    void (*engine_gradient)(const void *context, const double *output, double *gradient);
    const void *context;
} twin_loss;

typedef struct {
    const vn_kernels *kernels;
    twin_shape shape;
    vn_random random;
    twin_loss loss;

    vn_graph graph;
    dense_network dense;
    size_t value_of[DENSE_MAX_LAYERS + 1];       /* [tensor] in the graph */
    size_t *parameter_places, *statistic_places; /* where the graph holds each of the dense network's */
    vn_pool pool;
} twin;

void twin_start(twin *t, const vn_kernels *kernels, twin_shape shape);
void twin_free(twin *t);

/* Adds a layer to both, and returns its tensor. DENSE_COPY is the graph's densify. The graph has no scatter: its voxels
 * are a list to pointwise layers and norms, and a grid to the others. If the last layer is a concatenation, each of its
 * parts is an output of the graph. */
size_t twin_add(twin *t, dense_layer layer);

/* For a convolution or a sum. */
size_t twin_add_activated(twin *t, dense_layer layer, vn_activation activation);

/* A window that fits the tensor and is not pointwise. It is 2D if the tensor is. */
vn_window twin_window(twin *t, size_t tensor, size_t max_stride, bool transposed);

/* Gives the network random weights, and its output a random gradient. */
void twin_draw(twin *t);

typedef struct {
    bool training;
    size_t threads;
    vn_element precision;
    vn_block_set recomputed;
    size_t drops;   /* so many more values are dropped, at random stages */
    size_t repeats; /* further passes over the same batch */
} twin_options;

/* In the dense network's order. They last as long as the twin. */
typedef struct {
    float *output, *gradients, *statistics;
} twin_result;

/* Runs the graph with the dense network's numbers, in an arena full of NaN. The passes must allocate nothing. */
twin_result twin_run(twin *t, twin_options options);

/* Draws weights, and holds the graph to the dense network: outputs in inference and in training, running statistics,
 * and every parameter's gradient, that also to finite differences. */
void twin_check(twin *t);

/* Holds a training step to the same bits on 1, 2 and 5 threads, with nothing, every block, and random blocks and
 * values recomputed, in float32 and in bf16. */
void twin_check_bits(twin *t);

#endif
