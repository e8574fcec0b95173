/* The real engine, on a sketch: the graph, executor and kernels that a detector runs on.
 *
 *     engine *real = engine_start(&scan, channels);
 *     engine_add_convolution(real, VN_EXACT, channels, weights);
 *     engine_add_densify(real);
 *     engine_plan(real, VN_CHECKPOINT_NONE);
 *     const float *grid = engine_forward(real, rows);
 *     engine_free(real);
 */
#ifndef VN_EXAMPLES_LESSONS_ENGINE_H
#define VN_EXAMPLES_LESSONS_ENGINE_H

#include "examples/lessons/lesson.h"
#include "layers/executor.h"

typedef struct {
    vn_graph graph;
    vn_executor executor;
    size_t last;                      /* the value that the next layer reads */
    const float *given[VN_MAX_NODES]; /* each node's parameters */
    vn_voxels voxels;
    vn_weights weights;
    vn_arena arena;
    vn_view gradients, output;
} engine;

engine *engine_start(const sketch *scan, size_t channels);
void engine_free(engine *real);

/* 3x3, padded by 1. `weights` is [taps, input channels, `channels`]. */
void engine_add_convolution(engine *real, vn_reach reach, size_t channels, const float *weights);

/* Batch norm and ReLU. `affine` is a scale for each channel, then a shift for each. */
void engine_add_norm(engine *real, const float *affine);

void engine_add_relu(engine *real);
void engine_add_densify(engine *real);

/* Once the layers are there: finds their sites, and places their buffers. Returns the bytes that these take. */
size_t engine_plan(engine *real, vn_checkpointing checkpointing);

/* What the executor has found for a node's output. */
size_t engine_active_rows(const engine *real, size_t node);
size_t engine_background_rows(const engine *real, size_t node);

/* The first layer's pairs for a tile of output rows, tap after tap. Returns their number. */
size_t engine_list_pairs(const engine *real, int begin, int end, pair *pairs);

/* From the active sites' rows to the last layer's. */
const float *engine_forward(engine *real, const float *rows);

/* The gradient of half the output's sum of squares, for each convolution's weights in turn. */
void engine_backward(engine *real, float *gradients);

typedef struct {
    size_t padded_sites, output_sites; /* of the whole grids: the input with its padding, and the output */
    size_t taps, input_channels, output_channels;
} preset_layer;

/* As the engine builds it. */
preset_layer engine_first_3d_layer(const char *preset);

#endif
