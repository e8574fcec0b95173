/* Runs a finished graph. After vn_executor_create nothing here allocates:
 *
 *     vn_executor_survey(executor, &voxels);                           every layer's sites
 *     vn_schedule_fit(&executor->schedule, executor->rows, ...);       steps and their buffers
 *     vn_view features = vn_executor_begin(executor, arena);           ... fill them ...
 *     vn_executor_forward(executor);
 *     vn_tensor output = vn_executor_output(executor, 0);
 *     vn_tensor gradient = vn_executor_output_gradient(executor, 0);   ... fill it ...
 *     vn_executor_backward(executor, parameter_gradients);
 */
#ifndef VN_LAYERS_EXECUTOR_H
#define VN_LAYERS_EXECUTOR_H

#include "core/courier.h"
#include "layers/schedule.h"
#include "layers/tables.h"

/* A graph's numbers, as flat views. */
typedef struct {
    vn_view parameters;
    vn_view statistics; /* the norms' running ones */
} vn_weights;

/* Zeros. Start from {0}, and destroy them even if this fails. */
vn_status vn_weights_create(const vn_device *device, const vn_graph *graph, vn_weights *weights, vn_error *error);
void vn_weights_destroy(const vn_device *device, vn_weights *weights);

typedef struct {
    const vn_graph *graph;
    vn_device device;
    vn_weights weights; /* borrowed */

    vn_sites *sites; /* [layout] */
    size_t *rows;    /* [layout] */
    const uint32_t *first_point;
    bool surveyed_by_courier; /* and so the host's sites have their shapes and counts, but no tables */
    vn_schedule schedule;
    vn_table_list tables; /* the graph's */

    bool keeps_backgrounds, backgrounds_known;

    vn_view moments, sums;
    float momentum;    /* of the running statistics; at first the graph's */
    bool norms_frozen; /* batch norms train as they infer: with their running statistics, which stay as they are */
    const vn_shared_batch *shared; /* unless NULL, every rank must make the same passes */
    vn_pool pool;
} vn_executor;

typedef struct {
    const vn_graph *graph;
    vn_device device;
    vn_weights weights;
    vn_batch_limits limits;
    bool training;          /* norms use the batch's statistics, and there is a backward pass */
    bool keeps_backgrounds; /* between inferences: nobody else changes the weights or the arena */
} vn_executor_options;

/* Rows are numbered in 32 bits, which limits a batch. */
size_t vn_executor_max_samples(const vn_graph *graph);
vn_status vn_executor_check_samples(const vn_graph *graph, size_t samples, vn_error *error);

/* What an executor holds beside its arena: on the host, and in a backend's own memory. */
size_t vn_executor_bytes(const vn_graph *graph, vn_batch_limits limits);
size_t vn_executor_device_bytes(const vn_graph *graph, const vn_kernels *kernels, vn_batch_limits limits);

/* Destroy the executor even if this fails. */
vn_status vn_executor_create(vn_executor *executor, const vn_executor_options *options, vn_error *error);
void vn_executor_destroy(vn_executor *executor);

/* Each thread has scratch in the arena, so this comes before the plan. */
void vn_executor_use_threads(vn_executor *executor, size_t threads);

/* `voxels` must last until the passes are done. */
void vn_executor_survey(vn_executor *executor, const vn_voxels *voxels);

/* The same for the scans that a courier has taken. `voxels` gives only their number, and a name for `first_point`. */
void vn_executor_survey_by(vn_executor *executor, vn_courier *courier, const vn_voxel_recipe *recipe,
                           const vn_voxels *voxels, vn_point_counts *counts);

/* What a convolution's node multiplies for the surveyed batch, as its kernel is told it. It is for counting: the rows
 * are in no buffer. */
vn_convolution vn_executor_product(const vn_executor *executor, size_t node, vn_half half);

/* Returns the input, [rows, channels]. `arena` holds the schedule's arena_bytes. */
vn_view vn_executor_begin(vn_executor *executor, vn_arena arena);

void vn_executor_forward(vn_executor *executor);

/* Between the passes: each of the graph's outputs, and the room for its gradient. They are float32. */
vn_tensor vn_executor_output(const vn_executor *executor, size_t output);
vn_tensor vn_executor_output_gradient(const vn_executor *executor, size_t output);

/* Adds to `gradients`, which lie as the parameters do. */
void vn_executor_backward(const vn_executor *executor, vn_view gradients);

/* Moves the running statistics towards those of the last forward pass. */
void vn_executor_track(const vn_executor *executor);

#endif
