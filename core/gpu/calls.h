/* The GPU's kernels and their arguments. The host, CUDA and OpenCL all compile this, so it includes nothing.
 *
 * Every kernel takes its call, the buffer of tables, and VN_GPU_BUFFERS others, of which the first is the arena. It
 * runs in groups of VN_GPU_GROUP threads, on a grid of two dimensions. */
#ifndef VN_CORE_GPU_CALLS_H
#define VN_CORE_GPU_CALLS_H

#define VN_GPU_KERNELS(X)      \
    X(clear)                   \
    X(place_rows)              \
    X(convolve)                \
    X(add_pairs)               \
    X(weight_gradient)         \
    X(add_parts)               \
    X(norm_sums)               \
    X(norm_gradient_sums)      \
    X(finish_sums)             \
    X(norm_moments)            \
    X(norm_track)              \
    X(activate_differences)    \
    X(activate_bases)          \
    X(norm_gradient_by_region) \
    X(norm_gradient_of_bases)  \
    X(densify)                 \
    X(gather_active)           \
    X(sum_by_region)           \
    X(finish_regions)          \
    X(group_maximum)           \
    X(group_maximum_gradient)  \
    X(group_broadcast)         \
    X(group_sum)               \
    X(classification_loss)     \
    X(sum_of_squares)          \
    X(adamw)                   \
    X(sgd)                     \
    X(muon_direction)          \
    X(scale_to_unit)           \
    X(combine)

enum {
    VN_GPU_BUFFERS = 5,
    VN_GPU_GROUP = 256,

    /* Outside products, a group has a lane for each of so many channels, and its bands take rows in turn. */
    VN_GPU_LANES = 32,
    VN_GPU_BANDS = VN_GPU_GROUP / VN_GPU_LANES,

    /* A group's tile of a product. */
    VN_GPU_TILE_ROWS = 128,
    VN_GPU_TILE_COLUMNS = 64,
};

/* Stands for a double, which many GPUs lack or are slow at: the value is high + low. */
typedef struct {
    float high, low;
} vn_gpu_wide;

/* The host's views, sites, tensors, axes and norms, without pointers. A table is given as its place among the tables'
 * words. */

typedef struct {
    uint64_t offset; /* bytes */
    uint32_t buffer; /* which of the kernel's */
    uint32_t rows, columns, stride;
    uint32_t bf16;
    uint32_t in_fours; /* a row may be read four values at a time */
} vn_gpu_view;

typedef struct {
    uint32_t cell; /* line * width + x */
    uint32_t region;
} vn_gpu_row_place;

typedef struct {
    uint64_t places; /* bytes into the arena */
    uint32_t samples, depth, height, width;
    uint32_t sparse; /* if not, there are no places and no tables */
    uint32_t line_word, words;
} vn_gpu_sites;

typedef struct {
    uint32_t count, region_of, members, first_member;
} vn_gpu_region_axis;

typedef struct {
    vn_gpu_view rows, background;
    vn_gpu_sites sites;
    vn_gpu_region_axis z, y, x;
} vn_gpu_tensor;

typedef struct {
    uint32_t taps, fan, sources;
} vn_gpu_axis_map;

typedef struct {
    vn_gpu_view moments, affine;
    float epsilon;
    float least; /* of the activation */
} vn_gpu_scaling;

/* The calls. */

typedef struct {
    vn_gpu_view input, output, weights, bias;
    vn_gpu_sites input_sites, output_sites;
    vn_gpu_axis_map z, y, x;
    uint32_t pointwise, transposed, accumulate, has_norm;

    vn_gpu_scaling norm;
    vn_gpu_view background;

    vn_gpu_view partial_sums; /* of a weight gradient in several parts: [parts * weights' rows, output channels] */
    uint32_t parts;
} vn_gpu_convolution;

/* For norms, and for all else that goes by row and region. */
typedef struct {
    vn_gpu_tensor x;
    vn_gpu_view dy, dy_background, result, result_background;
    vn_gpu_scaling norm;
    vn_gpu_view sums;
    vn_gpu_wide inverse_count;
    float momentum, unbias;
    uint32_t accumulate;

    vn_gpu_view partial_sums; /* wide [parts, 2, channels]; or by region, float [regions, parts, channels] */
    uint32_t parts;
} vn_gpu_rows;

typedef struct {
    vn_gpu_view members, groups, values;
    vn_gpu_sites sites;
    uint32_t windows, first_member;
    uint32_t accumulate;
} vn_gpu_grouping;

typedef struct {
    vn_gpu_view logits, targets;
    vn_gpu_view totals; /* wide [groups] */
    uint32_t focal;
    float present_weight, absent_weight;
} vn_gpu_classification_loss;

typedef struct {
    vn_gpu_view parameters, gradients, velocity, squares;
    vn_gpu_view totals; /* wide [groups] */
    float gradient_scale, rate, decay, beta1, beta2, correction1, correction2;
} vn_gpu_update;

typedef struct {
    vn_gpu_view sum, term;
    float own, weight, diagonal;
} vn_gpu_combination;

typedef struct {
    vn_gpu_view start;
    uint64_t words;
} vn_gpu_clearing;

#endif
