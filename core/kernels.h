/* The table of kernels through which all arithmetic on rows goes. Each backend fills in one.
 *
 * A call covers a whole layer; tiles and threads are the backend's business. It allocates nothing, and its result
 * depends on its arguments alone, to the bit: not on the number of threads, nor on where the buffers lie.
 *
 * Calls take effect in order, but perhaps later. None fails: a device that has failed does no more, and `check` says
 * so. */
#ifndef VN_CORE_KERNELS_H
#define VN_CORE_KERNELS_H

#include "core/cells.h"
#include "core/memory.h"
#include "core/pairs.h"
#include "core/threads.h"

enum {
    VN_MAX_CHANNELS = 1024
};

/* Memory that belongs to a backend. */
typedef struct vn_buffer vn_buffer;

typedef enum {
    VN_F32,
    VN_F64,
    VN_BF16, /* the upper half of a float32. Only the active rows of a network's inner values may be these */
} vn_element;

/* A matrix in a buffer. */
typedef struct {
    vn_buffer *buffer;
    size_t offset; /* bytes */
    size_t rows, columns;
    size_t stride; /* elements from row to row */
    vn_element element;
} vn_view;

static inline size_t vn_element_size(vn_element element)
{
    if (element == VN_BF16)
        return sizeof(uint16_t);
    return element == VN_F64 ? sizeof(double) : sizeof(float);
}

static inline vn_view vn_view_rows(vn_view view, size_t first, size_t count)
{
    view.offset += first * view.stride * vn_element_size(view.element);
    view.rows = count;
    return view;
}

static inline vn_view vn_view_columns(vn_view view, size_t first, size_t count)
{
    view.offset += first * vn_element_size(view.element);
    view.columns = count;
    return view;
}

/* A matrix laid over a flat view, from its element `first`. */
static inline vn_view vn_view_within(vn_view flat, size_t first, size_t rows, size_t columns)
{
    return (vn_view){flat.buffer, flat.offset + first * vn_element_size(flat.element), rows, columns, columns,
                     flat.element};
}

/* A grid of channel vectors that is never formed. A site's value is its region's background row, plus its own row if
 * it is active: rows hold differences, so a linear layer treats rows and background apart.
 *
 * A gradient has the same shape. An active row holds its site's gradient, and a background row the sum over every site
 * of its region, active or not. */
typedef struct {
    vn_view rows;       /* [sites->rows, channels] */
    vn_view background; /* [regions->grid.rows, channels] */
    const vn_sites *sites;
    const vn_regions *regions;
} vn_tensor;

/* The rows that hold values rather than differences. */
static inline vn_view vn_tensor_base(const vn_tensor *x)
{
    return x->background.rows ? x->background : x->rows;
}

typedef enum {
    VN_NO_ACTIVATION,
    VN_RELU,
} vn_activation;

/* y = activation((x - mean) / sqrt(variance + epsilon) * weight + bias), per channel. With no moments, affine or sums,
 * it is the activation alone. */
typedef struct {
    vn_tensor x;
    vn_view moments;  /* [2, channels] mean and variance */
    vn_view affine;   /* [2, channels] weight and bias */
    vn_view sums;     /* [2, channels] VN_F64, from the gathering kernel to the applying one */
    vn_view observed; /* [2, channels] the mean and the unbiased variance, or NaN if that is not finite; or no rows */
    double count;     /* the sites in those sums */
    float epsilon;
    vn_activation activation;
} vn_norm;

/* output = bias + the sum over pairs of input row times the tap's weights.
 *
 * What follows it in the network may be done to each tile at once, in its place: the norm's activation, and then a
 * pointwise convolution. Only the last of them is stored. */
typedef struct vn_convolution {
    vn_pairing pairing;
    vn_view input, output;
    vn_view weights; /* [taps * input channels, output channels] */
    vn_view bias;    /* [1, output channels], or no rows */
    bool transposed; /* each tap's weights are [output channels, input channels], as an input gradient finds them */
    bool accumulate; /* add to the output */

    const vn_norm *norm;               /* or NULL. Of its x, only the background is read */
    const struct vn_convolution *next; /* or NULL */

    /* The same layer over the background's rows, which a backend may take at the same time; or NULL. */
    const struct vn_convolution *background;
} vn_convolution;

/* Rows in groups: points in their voxels, or a dense grid's sites in windows of 2 along each axis. */
typedef struct {
    vn_view members, groups;
    const uint32_t *first_member; /* [groups + 1], or NULL for windows */
    const vn_sites *sites;        /* the members', for windows. Those at its far edges may be cut short */
    bool accumulate;              /* add to the view that is written */
} vn_grouping;

/* Of one sample: the mean cross-entropy of its sites, and the mean over its classes of 1 - (2 I + 1) / (P + T + 1),
 * where P and T are a class's predicted and true sizes and I their overlap. */
typedef struct {
    vn_view logits;  /* [sites, classes] */
    vn_view targets; /* the same, with each site's class in its first column. Replaced by the loss's gradient */
    float entropy_weight, dice_weight;
} vn_segmentation_loss;

/* Binary cross-entropy of logits, each by itself. A target is 0 or 1; or a grade between them, which counts as present
 * and is not focused. A negative one excuses a logit that is absent: its weight is multiplied by (1 + target)^4, as in
 * CornerNet, and so VN_IGNORED_TARGET has none. */
typedef struct {
    vn_view logits;
    vn_view targets;                     /* replaced by the loss's gradient */
    float present_weight, absent_weight; /* of a logit whose target is 1, or 0 */
    bool focal;                          /* with a gamma of 2 */
    vn_view total;                       /* [1] VN_F64, to which the loss is added */
    vn_sector labelled;                  /* beyond it, a target of 0 is ignored */
    vn_cell_grid cells;                  /* where the rows lie, for that */
} vn_classification_loss;

#define VN_IGNORED_TARGET (-1.0F)

/* All views are flat and of one length. */
typedef struct {
    vn_view parameters, gradients;
    vn_view velocity, squares; /* running means of the gradient and, for Adam, of its square */
    float gradient_scale;
    float rate, decay;
    float beta1, beta2;
    float correction1, correction2; /* Adam's 1 - beta^t */
} vn_update;

/* Of square matrices with no gaps: sum = own * sum + weight * term + diagonal * I */
typedef struct {
    vn_view sum, term;
    float own, weight, diagonal;
} vn_combination;

/* What decides a layer's need for scratch memory. The number of active rows does not. */
typedef struct {
    size_t input_channels, output_channels;
    const vn_axis_map *axes; /* as in its pairing */
    size_t next_channels;    /* the outputs of a convolution's `next`, or 0 */
    size_t background_rows;
    bool training;
} vn_layer_shape;

/* One of the host's tables of sites, pairs, regions or members, and where a backend that copies it has the copy. */
typedef struct {
    const void *original;
    size_t bytes, offset;
    const vn_regions *regions; /* unless NULL, `original` is a vn_sites, and the copy is its bitmap */
    size_t places;             /* of those sites' rows, in the arena */
} vn_table;

typedef struct vn_kernels vn_kernels;

typedef struct {
    const vn_kernels *kernels;
    const void *context;  /* the backend's, from `open` */
    vn_element precision; /* of the active rows of inner values: VN_F32 or VN_BF16 */
    size_t threads;
    vn_buffer *scratch; /* of which these bytes are the kernels' to use during a call */
    size_t scratch_offset, scratch_bytes;
    vn_bump *workspace; /* unless NULL, a backend whose buffers are host memory takes them from it */

    vn_buffer *table_copies;
    const vn_table *tables;
    size_t table_count;
} vn_device;

struct vn_kernels {
    const char *name;
    size_t free_bytes;   /* of its own memory, if it has any, when the table was made */
    size_t own_bytes;    /* of that, which the table holds */
    size_t headroom;     /* the most that it is worth allocating and perhaps never using */
    size_t most_callers; /* threads that gain by calling it at once */
    size_t most_fused;   /* of what may follow a convolution: 1 is the norm, and 2 `next` too */
    size_t place_bytes;  /* that it needs in the arena for each active row, to note where the row lies */

    /* core/courier.h. NULL if the host voxelises, and reads the whole map. */
    const struct vn_courier_kernels *courier;

    /* What something takes of the memory that buffers are in, which is what a budget counts: `in_host` if that is the
     * host's, and `in_own` if the backend has its own. */
    size_t (*footprint)(size_t in_host, size_t in_own);

    /* Frees the table, once its buffers are released. NULL if it is a constant. */
    void (*close)(const vn_kernels *kernels);

    /* Makes a device ready to run a network's layers. */
    vn_status (*open)(vn_device *device, vn_error *error);
    /* The first failure that is known. Any in the calls before a `map`, a `read` or a returned number is. */
    vn_status (*check)(const vn_kernels *kernels, vn_error *error);

    /* A new buffer's contents are undefined. */
    vn_buffer *(*allocate)(const vn_device *device, size_t bytes, vn_error *error);
    void (*release)(const vn_device *device, vn_buffer *buffer);
    /* Fails unless buffers can lie in memory that the library's caller supplies. */
    vn_status (*accept_workspace)(vn_error *error);

    /* The host changes a view between `map` and `unmap`. `draft` is `map` for a view that is to be written whole, and
     * `read` for one that is not to be written, and needs no `unmap`. */
    void *(*map)(vn_view view);
    void *(*draft)(vn_view view);
    const void *(*read)(vn_view view);
    void (*unmap)(vn_view view);

    /* `read`, and the `unmap` of a draft, for just the rows whose mark is 1. They may use the scratch. */
    const void *(*read_rows)(const vn_device *device, vn_view view, const uint8_t *marks);
    void (*write_rows)(const vn_device *device, vn_view view, const uint8_t *marks);

    /* The device's tables from `first` on are new. Bitmaps come last, and `place_rows` follows once there is an arena.
     */
    size_t (*bitmap_bytes)(const vn_sites *sites);
    void (*send_tables)(const vn_device *device, size_t first);
    void (*place_rows)(const vn_device *device);

    size_t (*scratch_bytes)(const vn_device *device, const vn_layer_shape *shape);
    void (*clear)(const vn_device *device, vn_view view);

    void (*convolve)(const vn_device *device, const vn_convolution *convolution);
    /* Adds to `weights`; `output` holds the output's gradient. */
    void (*weight_gradient)(const vn_device *device, const vn_convolution *convolution);
    /* The same as `convolve` for one tap whose weights are the identity. */
    void (*add_pairs)(const vn_device *device, const vn_convolution *convolution);
    void (*bias_gradient)(const vn_device *device, vn_view rows_gradient, vn_view bias_gradient);

    /* Each channel's maximum over an output row's pairs. Its gradient goes to every row of x that holds the maximum.
     * Only on the host, and in float32. */
    void (*pair_maximum)(const vn_device *device, const vn_convolution *convolution);
    void (*pair_maximum_gradient)(const vn_device *device, const vn_convolution *gradients, vn_view x, vn_view y);

    /* Sums of x and of its square over every site, and their moments. Machines may add their sums up, and take the
     * moments again. */
    void (*norm_sums)(const vn_device *device, const vn_norm *norm);
    void (*norm_moments)(const vn_device *device, const vn_norm *norm);
    /* Moves `running` towards what any number of norms have observed, but for NaNs. Both are flat. */
    void (*norm_track)(const vn_device *device, vn_view observed, vn_view running, float momentum);
    /* `y` may be x itself. If it has no background rows, only its active ones are written. */
    void (*norm_activate)(const vn_device *device, const vn_norm *norm, const vn_tensor *y);
    /* The sums that the input gradient needs. They are also the affine gradient, to which they are added. */
    void (*norm_gradient_sums)(const vn_device *device, const vn_norm *norm, const vn_tensor *dy,
                               vn_view affine_gradient);
    /* `dx` may be `dy` itself, unless it is added to. */
    void (*norm_gradient)(const vn_device *device, const vn_norm *norm, const vn_tensor *dy, const vn_tensor *dx,
                          bool accumulate);

    void (*group_maximum)(const vn_device *device, const vn_grouping *grouping);
    /* Gives each group's gradient to the first of its members that holds the maximum of `values`. */
    void (*group_maximum_gradient)(const vn_device *device, const vn_grouping *gradients, vn_view values);
    /* Each is the other's gradient. */
    void (*group_broadcast)(const vn_device *device, const vn_grouping *grouping);
    void (*group_sum)(const vn_device *device, const vn_grouping *grouping);

    /* Writes every site's value into `dense`, [sites, channels]; and its gradient. */
    void (*densify)(const vn_device *device, const vn_tensor *x, vn_view dense, bool accumulate);
    void (*densify_gradient)(const vn_device *device, vn_view dense_gradient, const vn_tensor *dx, bool accumulate);

    void (*classification_loss)(const vn_device *device, const vn_classification_loss *loss);
    double (*segmentation_loss)(const vn_device *device, const vn_segmentation_loss *loss); /* only on the host */

    double (*sum_of_squares)(const vn_device *device, vn_view flat);
    void (*adamw)(const vn_device *device, const vn_update *update);
    void (*sgd)(const vn_device *device, const vn_update *update);
    /* Decays the parameters, moves the velocity on, and leaves Nesterov's direction in the gradients, with a norm of 1.
     */
    void (*muon_direction)(const vn_device *device, const vn_update *update);
    void (*combine)(const vn_device *device, const vn_combination *combination);
};

extern const vn_kernels vn_cpu_kernels;

static inline vn_status vn_device_check(const vn_device *device, vn_error *error)
{
    return device->kernels->check(device->kernels, error);
}

/* A flat view of `count` zeros in a buffer of its own, resident from the start. */
vn_status vn_view_create(const vn_device *device, size_t count, vn_element element, vn_view *view, vn_error *error);
void vn_view_destroy(const vn_device *device, vn_view *view);

/* Memory for a schedule's buffers. One that is to grow starts with no buffer, and all of its bytes missing. */
typedef struct {
    vn_buffer *buffer;
    size_t bytes, missing_bytes;
} vn_arena;

/* Its first `touched` bytes are resident from the start. */
vn_status vn_arena_create(const vn_device *device, size_t bytes, size_t touched, vn_arena *arena, vn_error *error);
void vn_arena_destroy(const vn_device *device, vn_arena *arena);

/* Replaces its buffer, and loses the contents, with one of a little over `needed` bytes or of the backend's headroom.
 */
vn_status vn_arena_grow(const vn_kernels *kernels, vn_arena *arena, size_t needed, vn_error *error);

#endif
