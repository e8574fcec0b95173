/* A network's numbers as PyTorch names and lays them out, and where each lies among the graph's.
 *
 * The two differ in more than order. A layer over a concatenation is one tensor to PyTorch and several nodes to us, and
 * the three heads are three tensors and one node. So a tensor is made of pieces. */
#ifndef VN_LAYERS_CATALOGUE_H
#define VN_LAYERS_CATALOGUE_H

#include "core/random.h"
#include "core/safetensors.h"
#include "layers/executor.h"

typedef enum {
    VN_PARAMETER,
    VN_RUNNING_MEAN,
    VN_RUNNING_VARIANCE,
} vn_tensor_role;

typedef struct {
    vn_tensor_info info;
    size_t outputs, inputs, taps; /* its elements are [outputs, inputs, taps] */
    bool transposed;              /* or else [inputs, outputs, taps] */
    vn_tensor_role role;
    float start, spread; /* untrained, its values are uniform within `spread` of `start` */
} vn_named_tensor;

/* A block of a tensor's outputs and inputs, which the graph holds as [taps, inputs, stride] from `offset`. */
typedef struct {
    size_t tensor;
    size_t first_output, outputs;
    size_t first_input, inputs;
    size_t offset, stride;
} vn_piece;

/* Start from {0}. Like the graph, it goes on after a failure. */
typedef struct {
    vn_named_tensor *tensors;
    vn_piece *pieces;
    size_t tensor_count, piece_count;
    size_t tensor_capacity, piece_capacity;
    size_t largest; /* the elements of the largest tensor */
    bool failed;
} vn_catalogue;

/* Adds a piece, and its tensor unless an earlier piece has. */
void vn_catalogue_add(vn_catalogue *catalogue, const vn_named_tensor *tensor, vn_piece piece);
vn_status vn_catalogue_status(const vn_catalogue *catalogue, vn_error *error);
void vn_catalogue_free(vn_catalogue *catalogue);

/* The memory that it takes, for a moment, to read or save up to three sets of these tensors. */
size_t vn_catalogue_file_overhead(const vn_catalogue *catalogue);

/* The tensor's index, or tensor_count. */
size_t vn_catalogue_find(const vn_catalogue *catalogue, const char *name);

/* Numbers that lie as a network's do: its weights, their gradients, or an optimiser's means. */
typedef struct {
    const vn_catalogue *catalogue;
    const vn_kernels *kernels; /* without them, reading a file only checks it */
    const char *prefix;        /* of their names in a file */
    vn_weights views;          /* without `statistics`, only the parameters are part of it */
} vn_weight_set;

bool vn_weight_set_has(const vn_weight_set *set, size_t tensor);
vn_tensor_info vn_weight_set_info(const vn_weight_set *set, size_t tensor);

/* Copies one tensor, in PyTorch's layout, out of the set or into it. */
void vn_weight_set_get(const vn_weight_set *set, size_t tensor, float *values);
void vn_weight_set_put(const vn_weight_set *set, size_t tensor, const float *values);

/* Describes the set's tensors for vn_safetensors_save, and returns their number. */
size_t vn_weight_set_sources(const vn_weight_set *set, vn_tensor_source *sources);

/* `metadata` is as vn_safetensors_save takes it. */
vn_status vn_weight_sets_save(const char *path, const vn_weight_set *sets, size_t count, const char *const *metadata,
                              vn_error *error);

/* The file must have the set's tensors, and no others but those whose names start with `ignored`. */
vn_status vn_weight_set_load(const vn_weight_set *set, vn_origin origin, const char *ignored, vn_error *error);

/* This takes the set's tensors from among any others. */
vn_status vn_weight_set_read(const vn_weight_set *set, const vn_safetensors *file, vn_error *error);

vn_status vn_weight_set_initialise(const vn_weight_set *set, uint64_t seed, vn_error *error);

#endif
