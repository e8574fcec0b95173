/* The layers alone: build a 2D or 3D segmentation network, plan its memory, and train it within a budget.
 *
 *     vn_net_create(&(vn_net_input){.dimensions = 3, .channels = 1, .max_size = {128, 128, 128}}, &net, &error);
 *     vn_net_block(net, "only");
 *     vn_feature x = vn_net_convolve(net, "conv", &(vn_net_convolution){VN_NET_INPUT, .channels = 16, .kernel = 3});
 *     x = vn_net_normalise(net, "norm", x, VN_INSTANCE_NORM);
 *     vn_net_convolve(net, "head", &(vn_net_convolution){x, .channels = 2, .kernel = 1, .bias = true});
 *
 *     vn_net_plan(net, &(vn_net_options){.batch = 8, .memory = 1 << 30, .dice_weight = 1}, &plan, &error);
 *     vn_net_start(net, &error);
 *     vn_net_step(net, samples, 8, 1e-3, &loss, &error);
 *
 * A mistake in building is reported by vn_net_plan. The last layer gives each site's class logits. Tensors in files are
 * PyTorch's NAME.weight, NAME.bias and so on. On a processor with neither AVX2 nor NEON each thread calls OpenBLAS:
 * with its pthreads build, set OPENBLAS_NUM_THREADS=1 first. */
#ifndef VOXELNET_LAYERS_H
#define VOXELNET_LAYERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "voxelnet/status.h"

VN_BEGIN_PUBLIC

typedef struct vn_net vn_net;

typedef struct {
    size_t dimensions; /* 2 or 3 */
    size_t channels;
    size_t max_size[3]; /* depth, height, width; an image's depth is 1. Samples may be any smaller */
    uint64_t reserved[4];
} vn_net_input;

vn_status vn_net_create(const vn_net_input *input, vn_net **net, vn_error *error);
void vn_net_free(vn_net *net);

/* Building. A feature is a layer's output; 0 is none. A net that has started takes no more layers. */

typedef size_t vn_feature;

#define VN_NET_INPUT ((vn_feature)1)

/* The layers that follow form a block, which has a line of its own in the plan. If memory is short, the plan chooses
 * single features to compute again for the backward pass, whatever their blocks. */
void vn_net_block(vn_net *net, const char *name);

typedef struct {
    vn_feature input;
    vn_feature skip; /* more channels of the same size, as if concatenated after the input's */
    size_t channels;
    size_t kernel; /* odd; it is padded by half of that */
    size_t stride; /* 1 or 2; 0 means 1 */
    bool bias;
    uint64_t reserved[4];
} vn_net_convolution;

vn_feature vn_net_convolve(vn_net *net, const char *name, const vn_net_convolution *layer);

/* Halves each axis, rounding up. */
vn_feature vn_net_max_pool(vn_net *net, vn_feature input);

/* A biased transposed convolution with kernel and stride 2, cropped to the size of `like`, from which the input's size
 * came by one halving. */
vn_feature vn_net_upsample(vn_net *net, const char *name, vn_feature input, vn_feature like, size_t channels);

typedef enum {
    VN_INSTANCE_NORM, /* each sample by itself. A batch then takes the memory of one sample, and may mix sizes */
    VN_BATCH_NORM,
} vn_net_norm;

/* A norm with a weight and a bias, then ReLU, of a convolution's output that nothing else reads. */
vn_feature vn_net_normalise(vn_net *net, const char *name, vn_feature input, vn_net_norm kind);

/* Planning. */

typedef struct {
    size_t batch;                       /* the most samples in a step */
    size_t memory;                      /* the most bytes that the net may hold; 0 is no limit */
    size_t threads;                     /* 0: one */
    uint64_t seed;                      /* of the untrained weights */
    double entropy_weight, dice_weight; /* of the two losses: each is taken per sample, and averaged over the batch */
    double weight_decay;                /* AdamW's */
    uint64_t reserved[16];
} vn_net_options;

typedef struct {
    const char *name;
    size_t bytes;    /* when memory is fullest */
    bool recomputed; /* some of its convolutions are */
} vn_net_block_plan;

typedef struct {
    size_t peak_bytes;    /* all that the net will hold */
    size_t minimum_bytes; /* the least `memory` that is accepted */
    size_t weight_bytes;  /* with their gradients and the optimiser's means */
    size_t samples_at_once;
    double flops, recomputed_flops;  /* estimates for a step of the largest batch; the first includes the second */
    const vn_net_block_plan *blocks; /* they last as long as the net */
    size_t block_count;
    uint64_t reserved[8];
} vn_net_memory_plan;

/* Takes next to no memory. If the budget is too small it fails, but fills the plan. */
vn_status vn_net_plan(vn_net *net, const vn_net_options *options, vn_net_memory_plan *plan, vn_error *error);

/* Training. */

/* Takes and touches the planned memory, and sets the untrained weights. Steps and predictions allocate nothing. */
vn_status vn_net_start(vn_net *net, vn_error *error);

typedef struct {
    size_t size[3];        /* depth, height, width */
    const float *values;   /* [depth, height, width, channels] */
    const uint8_t *labels; /* [depth, height, width] classes; not needed to predict */
    uint64_t reserved[4];
} vn_net_sample;

/* One step of AdamW. If the loss or the gradient is not finite it fails, and the weights stay as they were. */
vn_status vn_net_step(vn_net *net, const vn_net_sample *samples, size_t count, double rate, double *loss,
                      vn_error *error);

/* Fills `logits`, [depth, height, width, classes]. */
vn_status vn_net_predict(vn_net *net, const vn_net_sample *sample, float *logits, vn_error *error);

/* Weights in safetensors. With `gradients`, the file also has the last step's as grad.NAME. A file that is refused
 * changes no weight. */
vn_status vn_net_save(const vn_net *net, const char *path, bool gradients, vn_error *error);
vn_status vn_net_load(vn_net *net, const char *path, vn_error *error);

VN_END_PUBLIC

#endif
