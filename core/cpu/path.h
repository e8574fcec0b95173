/* The inner loops of the CPU's kernels, and the choice of an instruction set for them.
 *
 * They are written once, on vectors of any width, in the headers of paths/. A file there for each instruction set
 * states its vector's width and its multiply-add, and includes them. Everything around the loops is shared. */
#ifndef VN_CORE_CPU_PATH_H
#define VN_CORE_CPU_PATH_H

#include "core/cpu/cpu.h"
#include "core/cpu/pair_lists.h"

#if defined(__x86_64__) && defined(__linux__) && \
    __has_include(<amxtileintrin.h>) /* and so an assembler that knows it */
#define VN_HAS_AMX
#endif

enum {
    VN_STRIP = 16, /* the columns of a product come in strips of a cache line */
#ifdef VN_MINIMAL
    VN_BLAS_FLOATS = 0,
#else
    VN_BLAS_FLOATS = 64 * 1024, /* of a product's `spare` */
#endif
};

/* A stride for rows of so many floats. An odd number of cache lines spreads a column over all of the cache's sets. */
static inline size_t vn_spread_stride(size_t columns)
{
    return (vn_divide_up(columns, VN_STRIP) | 1) * VN_STRIP;
}

/* Row i is at data + stride * (rows ? rows[i] : i). */
typedef struct {
    float *data;
    size_t stride;
    const uint32_t *rows;
} vn_listed_rows;

static inline float *vn_listed_row(vn_listed_rows list, size_t i)
{
    return list.data + list.stride * (list.rows ? list.rows[i] : i);
}

/* Row k of strip s is at data + s * strip_step + k * row_step. */
typedef struct {
    float *data;
    size_t strip_step, row_step;
} vn_strips;

/* C[count, width] = A[count, depth] B[depth, width]. B and C have whole strips, however narrow the last one's share. */
typedef struct {
    size_t count, depth, width;
    vn_listed_rows a, c;
    size_t a_step; /* from one of a row's elements to the next. This or A's stride is 1 */
    vn_strips b;
    bool accumulate;
    float *spare; /* BLAS cannot read rows through pointers, and copies them here */
} vn_product;

typedef void vn_multiply(const vn_product *product);

/* C[count, width] += A[depth, count], transposed, times B[depth, width]. A and B list their rows, and C does not. The
 * width is in whole strips. */
typedef struct {
    size_t count, depth, width;
    vn_listed_rows a, b, c;
} vn_outer_product;

/* One of Winograd's transforms, from a tile of rows to another. `count` is their length, in whole strips. */
typedef void vn_transform(const float *const *from, float *const *to, size_t count);

/* A norm, folded: y = max(x * scale + shift, least), and normalised x = (x - mean) * inverse_deviation. */
typedef struct {
    size_t channels;
    vn_row_room mean, inverse_deviation, scale, shift, least;
    vn_row_room mean_gradient, mean_projection; /* for the input gradient only */
} vn_scaling;

void vn_scaling_of(const vn_norm *norm, vn_scaling *scaling);

/* A convolution's sums for some of its output rows. */
typedef struct {
    float *values;
    size_t stride, count;
    const uint32_t *rows;
    const uint32_t *regions; /* of their sites, if a norm with a background follows */
} vn_tile;

/* Some of a norm's work: a span of vn_tensor_base's rows, and a span of the rows that hold differences. */
typedef struct {
    const vn_scaling *scaling;
    const vn_tensor *x, *dy, *result;
    vn_span bases, differences;
    bool accumulate; /* add a gradient to `result` */
} vn_norm_part;

typedef struct {
    vn_multiply *multiply;
    void (*add_outer_product)(const vn_outer_product *product);
    void (*find_pairs)(vn_pairs *pairs, size_t tap, size_t branch);

    /* Copies listed rows of a view into a panel, as float32. */
    void (*gather)(vn_view view, const uint32_t *rows, size_t count, vn_listed_rows panel);
    /* The same for whole strips of bf16, with two rows in each of the panel's. It fills `depth` of those, the last with
     * zeros. */
    void (*interleave)(vn_view view, const uint32_t *rows, size_t count, size_t depth, vn_listed_rows panel);
    /* Adds the bias and applies the norm, in place. Unless there is a `next`, it then stores the rows. */
    void (*finish)(const vn_convolution *convolution, const vn_scaling *scaling, const vn_tile *tile);

    void (*densify_line)(const vn_tensor *x, size_t line, vn_view dense, bool accumulate);
    /* Adds each row of a dense line, which lies `at` that z and y, to its region's sum. */
    void (*sum_line)(const vn_regions *regions, const size_t *at, vn_view line, double *sums);
    /* Replaces logits, in whole strips, by their losses for a target of 0. */
    void (*score_as_absent)(const vn_classification_loss *loss, float *logits, float *gradients, size_t count);

    vn_transform *transform_input;           /* 6x6 to 6x6 */
    vn_transform *transform_weights;         /* 3x3 to 6x6 */
    vn_transform *transform_output;          /* 6x6 to 4x4 */
    vn_transform *transform_output_gradient; /* 4x4 to 6x6 */
    vn_transform *transform_weight_gradient; /* 6x6 to 3x3 */

    /* `sums` is [2, channels]. `changes` is [background rows, channels]: what sites add to their regions' gradients by
     * not being background. */
    void (*norm_sums)(const vn_norm_part *part, double *sums);
    void (*norm_activate)(const vn_norm_part *part);
    void (*norm_gradient_sums)(const vn_norm_part *part, double *sums);
    void (*norm_gradient)(const vn_norm_part *part, float *changes);
} vn_loops;

typedef struct {
    const char *name;
    bool (*is_supported)(void);
    const vn_loops *loops;
    /* Or NULL. An element of its A and B is two bf16 numbers, from consecutive depths. An A with a step has room for
     * whole strips of rows and of depths. */
    vn_multiply *multiply_bf16;
    vn_multiply *multiply_blas; /* or NULL. It replaces the loops' own, and B's strips must lie side by side */
    bool has_matrix_unit; /* its bf16 product is several times as fast as float32's, and beats Winograd's method */
} vn_cpu_path;

/* Those of this build, the fastest first. NULL past the last. */
const vn_cpu_path *vn_cpu_path_at(size_t index);

/* Takes the first that the processor supports, or the one that VOXELNET_KERNELS names. */
vn_status vn_cpu_open(vn_device *device, vn_error *error);

static inline const vn_cpu_path *vn_cpu_path_of(const vn_device *device)
{
    assert(device->context);
    return device->context;
}

static inline void vn_cpu_multiply(const vn_cpu_path *path, const vn_product *product)
{
    (path->multiply_blas ? path->multiply_blas : path->loops->multiply)(product);
}

extern const vn_loops vn_avx512_loops, vn_avx2_loops, vn_neon_loops, vn_plain_loops;
vn_multiply vn_amx_multiply_bf16, vn_avx512_multiply_bf16, vn_neon_multiply_bf16, vn_blas_multiply;

bool vn_amx_is_there(void);

/* Loads OpenBLAS, the first time. */
bool vn_blas_is_there(void);

#endif
