/* A grid, and how a convolution leads to it from another: all of a layer's geometry that no scan can change. */
#ifndef VN_LAYERS_LAYOUT_H
#define VN_LAYERS_LAYOUT_H

#include "core/memory.h"
#include "core/pairs.h"

enum {
    VN_MAX_EXTENT = 16384
};

typedef struct {
    size_t kernel[VN_AXES], stride[VN_AXES], padding[VN_AXES];
    size_t holes[VN_AXES];       /* between neighbouring taps: the dilation less 1 */
    size_t end_padding[VN_AXES]; /* more at the far end: of the input, or if transposed of the output */
    bool transposed;
} vn_window;

#define VN_POINTWISE ((vn_window){.kernel = {1, 1, 1}, .stride = {1, 1, 1}})

size_t vn_window_taps(const vn_window *window);
bool vn_window_equals(const vn_window *a, const vn_window *b);

/* The output's extent along an axis, or 0 if the window does not fit the input's. */
size_t vn_window_extent(const vn_window *window, size_t axis, size_t input_extent);

typedef enum {
    VN_LAYOUT_POINTS,    /* the input's points: a list, not a grid */
    VN_LAYOUT_VOXELS,    /* the input's voxels */
    VN_LAYOUT_CONVOLVED, /* the sites that the parent's reach through a window */
    VN_LAYOUT_DENSE,     /* every site of a grid of fixed size */
    VN_LAYOUT_VOLUME,    /* every site of an input whose size may change; `extent` is its largest */
    VN_LAYOUT_RESAMPLED, /* every site that such a parent has through a window */
} vn_layout_kind;

typedef struct {
    vn_axis_map forward[VN_AXES];  /* from the output to the input */
    vn_axis_map backward[VN_AXES]; /* and back */
} vn_link;

/* These and vn_layout_link are incomplete if `pool` has failed. The second is from each region to those within it. */
const vn_link *vn_link_of(const vn_window *window, const size_t input[VN_AXES], const size_t output[VN_AXES],
                          vn_pool *pool);
const vn_link *vn_link_within(const vn_regions *coarse, const vn_regions *fine, vn_pool *pool);

typedef struct {
    vn_layout_kind kind;
    size_t extent[VN_AXES];
    size_t parent;
    vn_window window;
    bool exact; /* it has a background; if not, it is the active-only kind */

    vn_regions regions;
    const vn_link *site_link, *region_link; /* to the parent */
} vn_layout;

/* Makes the tables of a layout that has a parent. */
void vn_layout_link(vn_layout *layout, const vn_layout *parent, vn_pool *pool);

/* Whether its vn_sites has tables. */
static inline bool vn_layout_is_sparse(const vn_layout *layout)
{
    return layout->kind == VN_LAYOUT_VOXELS || layout->kind == VN_LAYOUT_CONVOLVED;
}

static inline bool vn_layout_is_volume(const vn_layout *layout)
{
    return layout->kind == VN_LAYOUT_VOLUME || layout->kind == VN_LAYOUT_RESAMPLED;
}

#endif
