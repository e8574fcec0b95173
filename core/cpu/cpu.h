/* What the CPU's kernels share. Work is cut into parts by its shape alone, and parts are summed in order, so that any
 * number of threads gives the same bits. */
#ifndef VN_CORE_CPU_H
#define VN_CORE_CPU_H

#include <assert.h>
#include <string.h>

#include "core/half.h"
#include "core/kernels.h"
#include "core/memory.h"

enum {
    VN_CPU_PARTS = 32
};

/* For work whose result does not depend on how it is cut: so many tasks that each is worth handing to a thread. */
static inline size_t vn_cpu_tasks(vn_view view)
{
    return vn_min(view.rows * view.columns / 8192 + 1, 256);
}

static inline void *vn_cpu_data(vn_view view)
{
    return (char *)view.buffer + view.offset;
}

/* Of a float32 view. */
static inline float *vn_cpu_row(vn_view view, size_t row)
{
    return (float *)vn_cpu_data(view) + row * view.stride;
}

static inline uint16_t *vn_cpu_bf16_row(vn_view view, size_t row)
{
    return (uint16_t *)vn_cpu_data(view) + row * view.stride;
}

/* With a cache line to spare, so that neighbours do not fall in the same sets. */
typedef float vn_row_room[VN_MAX_CHANNELS + 16] __attribute__((aligned(64)));

extern const vn_row_room vn_cpu_zeros;

static inline void *vn_cpu_scratch(const vn_device *device, size_t bytes)
{
    assert(bytes <= device->scratch_bytes);
    (void)bytes;
    return (char *)device->scratch + device->scratch_offset;
}

static inline float *vn_bump_floats(vn_bump *bump, size_t count)
{
    float *taken = vn_bump_take(bump, count * sizeof(float));
    assert(taken || !bump->memory);
    return taken;
}

/* The sum, in order, of what VN_CPU_PARTS tasks return. */
double vn_cpu_total(const vn_device *device, double (*term)(const void *job, vn_task task), const void *job);

/* Two sums for each channel, in scratch. They start as [VN_CPU_PARTS, 2, channels] zeros, and end in the first. */
size_t vn_cpu_sums_scratch(size_t channels);
double *vn_cpu_start_sums(const vn_device *device, size_t channels);
void vn_cpu_finish_sums(double *parts, size_t channels);
void vn_cpu_bias_gradient(const vn_device *device, vn_view rows_gradient, vn_view bias_gradient);

size_t vn_cpu_convolution_scratch(const vn_device *device, const vn_layer_shape *shape);
void vn_cpu_convolve(const vn_device *device, const vn_convolution *convolution);
void vn_cpu_weight_gradient(const vn_device *device, const vn_convolution *convolution);

void vn_cpu_add_pairs(const vn_device *device, const vn_convolution *convolution);
void vn_cpu_pair_maximum(const vn_device *device, const vn_convolution *convolution);
void vn_cpu_pair_maximum_gradient(const vn_device *device, const vn_convolution *gradients, vn_view x, vn_view y);

size_t vn_cpu_norm_scratch(const vn_layer_shape *shape);
void vn_cpu_norm_sums(const vn_device *device, const vn_norm *norm);
void vn_cpu_norm_moments(const vn_device *device, const vn_norm *norm);
void vn_cpu_norm_track(const vn_device *device, vn_view observed, vn_view running, float momentum);
void vn_cpu_norm_activate(const vn_device *device, const vn_norm *norm, const vn_tensor *y);
void vn_cpu_norm_gradient_sums(const vn_device *device, const vn_norm *norm, const vn_tensor *dy,
                               vn_view affine_gradient);
void vn_cpu_norm_gradient(const vn_device *device, const vn_norm *norm, const vn_tensor *dy, const vn_tensor *dx,
                          bool accumulate);

void vn_cpu_group_maximum(const vn_device *device, const vn_grouping *grouping);
void vn_cpu_group_maximum_gradient(const vn_device *device, const vn_grouping *gradients, vn_view values);
void vn_cpu_group_broadcast(const vn_device *device, const vn_grouping *grouping);
void vn_cpu_group_sum(const vn_device *device, const vn_grouping *grouping);

size_t vn_cpu_densify_scratch(const vn_layer_shape *shape);
void vn_cpu_densify(const vn_device *device, const vn_tensor *x, vn_view dense, bool accumulate);
void vn_cpu_densify_gradient(const vn_device *device, vn_view dense_gradient, const vn_tensor *dx, bool accumulate);

void vn_cpu_classification_loss(const vn_device *device, const vn_classification_loss *loss);
double vn_cpu_segmentation_loss(const vn_device *device, const vn_segmentation_loss *loss);

double vn_cpu_sum_of_squares(const vn_device *device, vn_view flat);
void vn_cpu_adamw(const vn_device *device, const vn_update *update);
void vn_cpu_sgd(const vn_device *device, const vn_update *update);
void vn_cpu_muon_direction(const vn_device *device, const vn_update *update);
void vn_cpu_combine(const vn_device *device, const vn_combination *combination);

#endif
