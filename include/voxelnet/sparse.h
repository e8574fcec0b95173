/* Sparse tensors and their layers, one call at a time, forward and backward, on the CPU. All tensors and parameters lie
 * in the caller's memory. examples/sparse_unet/ trains a network with them.
 *
 *     vn_sparse_shape shape = {.samples = 1, .extent = {10, 400, 352}, .rows = count};
 *     vn_sparse_sites_create(&shape, indices, &sites, &error);
 *     vn_rulebook_options window = {.kind = VN_SPARSE_REGULAR, .kernel = {3, 3, 3}, .stride = {2, 2, 2}};
 *     vn_rulebook_create(NULL, sites, &window, &rulebook, &reached, &error);
 *     vn_sparse_sites_shape(reached, &shape, &error);
 *     ... allocate shape.rows * 16 floats for the results, and as many for their gradient ...
 *
 *     vn_sparse_tensor x = {.sites = sites, .channels = 4, .values = features};
 *     vn_sparse_tensor y = {.sites = reached, .channels = 16, .values = results, .gradient = result_gradient};
 *     vn_sparse_convolution layer = {.rulebook = rulebook, .weights = weights, .weight_gradient = weight_gradient};
 *     vn_sparse_convolve(NULL, &layer, &x, &y, &error);
 *     ... write the loss's gradient in result_gradient ...
 *     vn_sparse_convolve_backward(NULL, &layer, &x, &y, &error);
 *
 * Axes are z, y and x, and an image has a depth of 1. A grid has at most 16,384 cells along each axis, and samples
 * times depth times height is at most 2^27. A tensor has under 2^31 rows, and at most 1,024 channels. */
#ifndef VOXELNET_SPARSE_H
#define VOXELNET_SPARSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "voxelnet/status.h"

VN_BEGIN_PUBLIC

/* A NULL context means the defaults. */
typedef struct {
    size_t threads;  /* 0: one. Any number gives the same bits */
    void *workspace; /* for one layer's call at a time, at any alignment. NULL: each allocates its own */
    size_t workspace_size;
    uint64_t reserved[8];
} vn_sparse_context;

typedef enum {
    VN_CHANNELS_LAST,  /* [samples, z, y, x, channels] */
    VN_CHANNELS_FIRST, /* [samples, channels, z, y, x] */
} vn_dense_order;

/* Sites: the places of a grid that have a row. They never change, so any threads and tensors may share them. */

typedef struct vn_sparse_sites vn_sparse_sites;

typedef struct {
    size_t samples;
    size_t extent[3];
    size_t rows;
    size_t background_rows; /* 0 but after an exact convolution */
    uint64_t reserved[4];
} vn_sparse_shape;

/* `indices` is [rows, 4]: sample, z, y, x. The rows keep that order. An index that is outside the grid or comes twice
 * is refused. */
vn_status vn_sparse_sites_create(const vn_sparse_shape *shape, const int32_t *indices, vn_sparse_sites **sites,
                                 vn_error *error);
/* The sites where `dense` has a channel that is not 0, in raster order. The shape's rows are not read. */
vn_status vn_sparse_sites_find(const vn_sparse_shape *shape, size_t channels, vn_dense_order order, const float *dense,
                               vn_sparse_sites **sites, vn_error *error);
void vn_sparse_sites_free(vn_sparse_sites *sites);

vn_status vn_sparse_sites_shape(const vn_sparse_sites *sites, vn_sparse_shape *shape, vn_error *error);
/* Fills `indices`, [rows, 4], and `backgrounds`, [rows], with the number of the background row under each row. Either
 * may be NULL, and `backgrounds` must be if there are no background rows. */
vn_status vn_sparse_sites_list(const vn_sparse_sites *sites, int32_t *indices, int32_t *backgrounds, vn_error *error);

/* Rulebooks: which input row meets which output row at each tap of a window. They never change, so any threads and
 * layers may share one. A window's numbers mean what they do in PyTorch. */

typedef struct vn_rulebook vn_rulebook;

typedef enum {
    VN_SPARSE_SUBMANIFOLD, /* to the input's own sites. The kernel is odd and centred, with no stride or padding */
    VN_SPARSE_REGULAR,     /* to every site whose window holds one of the input's, in raster order */
    VN_SPARSE_EXACT,       /* to the same, and a background for all the others: the dense convolution's result */
    VN_SPARSE_INVERSE,     /* back to `target`, from whose grid this window led to the input's */
    VN_SPARSE_SUM,         /* with no window, to `target`, which has all of the input's sites and perhaps more */
} vn_rulebook_kind;

typedef struct {
    vn_rulebook_kind kind;
    size_t kernel[3], stride[3], dilation[3]; /* 0 means 1. A kernel has at most 128 taps along each axis */
    size_t padding[3];
    size_t end_padding[3];         /* more at the far end; if transposed, PyTorch's output_padding */
    bool transposed;               /* for the regular and exact kinds */
    const vn_sparse_sites *target; /* for an inverse and a sum */
    uint64_t reserved[8];
} vn_rulebook_options;

/* A regular or exact rulebook makes its output's sites, and they are freed with it. The other kinds give back the input
 * or the target. Those two must last while the rulebook is used. Only the exact kind and a sum take an input with a
 * background. */
vn_status vn_rulebook_create(const vn_sparse_context *context, const vn_sparse_sites *input,
                             const vn_rulebook_options *options, vn_rulebook **rulebook, const vn_sparse_sites **output,
                             vn_error *error);
void vn_rulebook_free(vn_rulebook *rulebook);

/* Layers. Each reads x and writes y's values. Its backward call takes the same arguments, reads y's gradient, writes
 * x's, and adds to its parameters'. A gradient that is NULL is not computed. */

/* Background rows follow the others. With them, each site's value is its background row plus its own row, if it has
 * one. Without them, a site that has no row is 0. */
typedef struct {
    const vn_sparse_sites *sites;
    size_t channels;
    float *values;   /* [rows + background rows, channels] */
    float *gradient; /* the same */
    bool accumulate; /* add to the gradient, as another layer has written its share */
    uint64_t reserved[4];
} vn_sparse_tensor;

/* Enough, on the context's threads, for a convolution with these channels and for any other layer on its input or its
 * output, forward and backward. It depends on the grid and the windows, and not on which sites are active. */
vn_status vn_sparse_workspace_size(const vn_sparse_context *context, const vn_rulebook *rulebook, size_t input_channels,
                                   size_t output_channels, size_t *bytes, vn_error *error);

typedef struct {
    const vn_rulebook *rulebook;
    const float *weights; /* [kernel z, y, x, input channels, output channels] */
    const float *bias;    /* [output channels], or NULL */
    float *weight_gradient, *bias_gradient;
    uint64_t reserved[8];
} vn_sparse_convolution;

/* The backward call does not read y's values. */
vn_status vn_sparse_convolve(const vn_sparse_context *context, const vn_sparse_convolution *layer,
                             const vn_sparse_tensor *x, const vn_sparse_tensor *y, vn_error *error);
vn_status vn_sparse_convolve_backward(const vn_sparse_context *context, const vn_sparse_convolution *layer,
                                      const vn_sparse_tensor *x, const vn_sparse_tensor *y, vn_error *error);

/* Batch norm, and then perhaps a ReLU. With a background it spans every site of the grid, and otherwise the rows. */
typedef struct {
    const float *affine; /* [2, channels] weight and bias. NULL: there is no norm, only the ReLU */
    float *affine_gradient;
    float *running;          /* [2, channels] mean and variance. In training they move, and may be NULL */
    float *moments;          /* the same for the batch, written in training for the backward call. NULL: inference */
    float momentum, epsilon; /* as in PyTorch, but with no defaults */
    bool relu;
    uint64_t reserved[8];
} vn_sparse_norm;

/* y has x's sites. It may share x's gradient, and also x's values if there is no norm or no backward call. */
vn_status vn_sparse_normalise(const vn_sparse_context *context, const vn_sparse_norm *layer, const vn_sparse_tensor *x,
                              const vn_sparse_tensor *y, vn_error *error);
vn_status vn_sparse_normalise_backward(const vn_sparse_context *context, const vn_sparse_norm *layer,
                                       const vn_sparse_tensor *x, const vn_sparse_tensor *y, vn_error *error);

/* The maximum over a window's active sites, by a regular or submanifold rulebook. The backward call reads the values of
 * both x and y, and gives the gradient to every row that ties. */
vn_status vn_sparse_max_pool(const vn_sparse_context *context, const vn_rulebook *rulebook, const vn_sparse_tensor *x,
                             const vn_sparse_tensor *y, vn_error *error);
vn_status vn_sparse_max_pool_backward(const vn_sparse_context *context, const vn_rulebook *rulebook,
                                      const vn_sparse_tensor *x, const vn_sparse_tensor *y, vn_error *error);

/* Adds x to what y holds. A rulebook of the kind VN_SPARSE_SUM gives the sum of the two, and any other adds the sum of
 * x over each window. The backward call reads no values. */
vn_status vn_sparse_add(const vn_sparse_context *context, const vn_rulebook *rulebook, const vn_sparse_tensor *x,
                        const vn_sparse_tensor *y, vn_error *error);
vn_status vn_sparse_add_backward(const vn_sparse_context *context, const vn_rulebook *rulebook,
                                 const vn_sparse_tensor *x, const vn_sparse_tensor *y, vn_error *error);

/* Writes all of `dense`. The backward call does not read x's values. */
vn_status vn_sparse_to_dense(const vn_sparse_context *context, const vn_sparse_tensor *x, vn_dense_order order,
                             float *dense, vn_error *error);
vn_status vn_sparse_to_dense_backward(const vn_sparse_context *context, const vn_sparse_tensor *x, vn_dense_order order,
                                      const float *dense_gradient, vn_error *error);

/* Reads the values at y's sites, which have no background. Its backward pass is vn_sparse_to_dense of the gradient. */
vn_status vn_sparse_from_dense(const vn_sparse_context *context, const vn_sparse_tensor *y, vn_dense_order order,
                               const float *dense, vn_error *error);

/* The voxeliser. As in spconv, voxels come in the order of their first points, and the first that fit are kept. */

typedef struct {
    float range[6];  /* the least x, y and z, then the greatest */
    float size[3];   /* of a voxel, along x, y and z */
    size_t features; /* of a point; x, y and z come first */
    size_t max_voxels, max_points;
    uint64_t reserved[8];
} vn_sparse_voxeliser;

/* The caller supplies the arrays, and may leave any NULL. The call sets `count` and `extent`, and writes only the first
 * `count` voxels. */
typedef struct {
    float *points;     /* [max_voxels, max_points, features], padded with zeros */
    int32_t *cells;    /* [max_voxels, 3] z, y, x */
    int32_t *counts;   /* [max_voxels] of the points kept */
    int32_t *voxel_of; /* [points], or -1 for one that is in none */
    size_t count;
    size_t extent[3]; /* of the grid, along z, y and x */
    uint64_t reserved[8];
} vn_sparse_voxels;

/* `points` is [count, features]. */
vn_status vn_sparse_voxelise(const vn_sparse_voxeliser *voxeliser, const float *points, size_t count,
                             vn_sparse_voxels *voxels, vn_error *error);

VN_END_PUBLIC

#endif
