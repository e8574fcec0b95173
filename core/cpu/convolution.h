/* What the methods share: direct.c takes any layer, winograd.c those that slide 3x3 over many sites, and narrow.c those
 * that do so to a few channels. */
#ifndef VN_CORE_CPU_CONVOLUTION_H
#define VN_CORE_CPU_CONVOLUTION_H

#include "core/cpu/path.h"
#include "core/cpu/winograd_tiles.h"

enum {
    VN_FEWEST_TASKS = 16 /* where the work allows it, so that as many threads have some */
};

/* One call. */
typedef struct {
    const vn_convolution *convolution;
    const vn_cpu_path *path;
    vn_layer_shape shape;
    size_t threads;
    vn_winograd_index winograd; /* for that method */
    vn_bump scratch;            /* what is left for the method */

    vn_scaling scaling;     /* of the norm that follows */
    vn_strips next_weights; /* of the convolution that follows that */

    /* The weight gradient of each part of the rows: [parts, taps, input channels, whole strips]. */
    float *partial_sums;
    size_t parts;
} vn_job;

typedef struct {
    /* Whether it may take a layer of this shape, and then whether it takes this call. Both are NULL if it takes any. */
    bool (*fits)(const vn_layer_shape *shape);
    bool (*takes)(vn_job *job);

    /* Each counts the scratch that it takes itself, for so many threads. */
    void (*count_scratch)(const vn_layer_shape *shape, size_t threads, vn_bump *bump);
    void (*run)(const vn_job *job);
} vn_method;

extern const vn_method vn_direct_convolution, vn_direct_weight_gradient;
extern const vn_method vn_winograd_convolution, vn_winograd_weight_gradient;
extern const vn_method vn_narrow_convolution;

/* For reports: whether the kernels would take that method. */
bool vn_winograd_is_taken(const vn_device *device, const vn_convolution *convolution);

static inline size_t vn_strip_count(size_t columns)
{
    return vn_divide_up(columns, VN_STRIP);
}

static inline size_t vn_whole_strips(size_t columns)
{
    return vn_round_up(columns, VN_STRIP);
}

static inline size_t vn_shape_taps(const vn_layer_shape *shape)
{
    return vn_pairing_taps(&(vn_pairing){.axes = shape->axes});
}

/* One tap's weights, packed. */
static inline size_t vn_tap_floats(const vn_layer_shape *shape)
{
    return shape->input_channels * vn_whole_strips(shape->output_channels);
}

static inline float *vn_partial_sum(const vn_job *job, size_t part, size_t tap)
{
    return job->partial_sums + (part * vn_shape_taps(&job->shape) + tap) * vn_tap_floats(&job->shape);
}

/* Room for a B of this depth and width, laid out as the path wants it. */
vn_strips vn_strips_at(const vn_cpu_path *path, float *data, size_t depth, size_t width);

/* Copies the rows `depths` of one strip of a tap's weights to `to`, a row every `step`. */
void vn_pack_strip(const vn_convolution *convolution, size_t tap, size_t strip, vn_span depths, float *to, size_t step);

/* A thread's room for what every method does. */
typedef struct {
    float *next_sums; /* of the convolution that follows, for a few rows */
    float *spare;     /* a product's */
} vn_finishing_room;

vn_finishing_room vn_take_finishing_room(vn_bump *bump, const vn_layer_shape *shape);

/* Takes a tile's sums through all that follows them, and stores the result. */
void vn_finish_tile(const vn_job *job, const vn_finishing_room *room, vn_tile tile);

#endif
