/* The GPU's kernels and their arguments. The host, CUDA and OpenCL all compile this, so it includes nothing.
 *
 * Every kernel takes its call, the buffer of tables, the tallies, and VN_GPU_BUFFERS others, of which the first is the
 * arena. It runs in groups of VN_GPU_GROUP threads, on a grid of two dimensions. */
#ifndef VN_CORE_GPU_CALLS_H
#define VN_CORE_GPU_CALLS_H

#define VN_GPU_KERNELS(X)      \
    X(clear)                   \
    X(mark_voxels)             \
    X(thin_voxels)             \
    X(fill_voxels)             \
    X(number_points)           \
    X(list_members)            \
    X(rank_members)            \
    X(describe_voxels)         \
    X(dilate)                  \
    X(number_rows)             \
    X(rank_cells)              \
    X(pick_cells)              \
    X(move_rows)               \
    X(convolve)                \
    X(add_pairs)               \
    X(weight_gradient)         \
    X(norm_sums)               \
    X(norm_gradient_sums)      \
    X(norm_moments)            \
    X(norm_track)              \
    X(norm_activate)           \
    X(norm_gradient_by_region) \
    X(norm_gradient_of_rows)   \
    X(densify)                 \
    X(gather_active)           \
    X(sum_by_region)           \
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

    VN_GPU_CHUNKS = VN_GPU_GROUP, /* of a running sum */
    VN_GPU_TALLIES = 32768,       /* of the groups that have done their part of a sum. They are 0 between kernels */
    VN_GPU_MOST_TASKS = 12,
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
    uint32_t words;
} vn_gpu_sites;

typedef struct {
    uint32_t count, region_of, members, first_member;
} vn_gpu_region_axis;

typedef struct {
    vn_gpu_region_axis z, y, x;
} vn_gpu_regions;

typedef struct {
    vn_gpu_view rows, background;
    vn_gpu_sites sites;
    vn_gpu_regions regions;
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

/* One half of a convolution: over the active rows, or over the background's. */
typedef struct {
    vn_gpu_view input, output, weights, bias;
    vn_gpu_sites input_sites, output_sites;
    vn_gpu_axis_map z, y, x;
    uint32_t pointwise, transposed, accumulate;
    uint32_t parts; /* of each tile's sum, which different groups take */
} vn_gpu_product;

typedef struct {
    vn_gpu_product halves[2];
    uint32_t first_groups; /* those that the first half has */
    uint32_t has_norm;
    vn_gpu_scaling norm;
    vn_gpu_view background;
    vn_gpu_view partial_sums; /* a tile's for each group */
} vn_gpu_convolution;

/* For norms, and for all else that goes by row and region. */
typedef struct {
    vn_gpu_tensor x;
    vn_gpu_view dy, dy_background, result, result_background;
    vn_gpu_scaling norm;
    vn_gpu_view sums, observed;
    vn_gpu_wide inverse_count;
    float momentum, unbias;
    uint32_t accumulate;
    uint32_t takes_moments;      /* of its sums */
    uint32_t differences, bases; /* which rows to activate */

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
    vn_gpu_view totals, total; /* wide [groups], and their sum */
    uint32_t focal;
    float present_weight, absent_weight;
    float sector[3]; /* its direction, and its cosine */
    vn_gpu_wide corner[2], size[2];
    uint32_t width;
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

/* What a sample's counters count. */
enum {
    VN_GPU_READ,
    VN_GPU_USED,
    VN_GPU_NOT_FINITE,
    VN_GPU_OUT_OF_RANGE,
    VN_GPU_VOXEL_FULL,
    VN_GPU_THINNED,
    VN_GPU_VOXELS, /* before they are thinned */
    VN_GPU_ROWS,   /* of the encoder */
    VN_GPU_COUNTERS
};

enum {
    VN_GPU_ROWS_OF_POINTS,
    VN_GPU_ROWS_OF_MEANS,
    VN_GPU_ROWS_OF_PLACES,
    VN_GPU_ROWS_OF_PILLAR_POINTS,
};

typedef struct {
    vn_gpu_wide lower, size;
    uint32_t covered;
} vn_gpu_voxel_axis;

/* core/courier.h has the recipe. */
typedef struct {
    vn_gpu_view first_points, points, features;
    vn_gpu_view counters;                       /* [samples, VN_GPU_COUNTERS] */
    vn_gpu_view point_totals, row_totals;       /* [chunks of the voxels] */
    vn_gpu_view sizes, starts;                  /* [voxels + 1] */
    vn_gpu_view voxel_of, slots, members, keys; /* [points]; the last have 64 bits */
    vn_gpu_sites sites;
    uint32_t first_row, voxels;

    float rotation[3][3], lift, intensity_scale, taken, counted;
    vn_gpu_voxel_axis x, y, z;
    uint32_t max_voxels, max_points, padding, rows, has_intensity;
    float encoder_lift, half_height;
} vn_gpu_voxels;

typedef struct {
    vn_gpu_view rows; /* a counter */
    vn_gpu_sites parent, sites;
    vn_gpu_axis_map z, y, x; /* from the parent to its readers */
} vn_gpu_dilation;

typedef struct {
    vn_gpu_sites sites;
    vn_gpu_regions regions;
} vn_gpu_layout;

/* As many as fit in the 1,024 bytes that OpenCL grants a kernel's arguments. */
typedef struct {
    vn_gpu_layout layouts[11];
    uint32_t with_places;
} vn_gpu_numbering;

typedef struct {
    vn_gpu_view map, keys, passed;
    vn_gpu_view counts, cells, rows;
    uint32_t scores, classes, compete;
    uint32_t places[VN_GPU_MOST_TASKS]; /* a bit for each of a run's logits that is the task's */
    float least_logit;
} vn_gpu_picking;

typedef struct {
    vn_gpu_view whole, listed, parcel;
    uint32_t unpacks;
} vn_gpu_parcel;

#endif
