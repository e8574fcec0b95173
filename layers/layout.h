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
    bool transposed;
} vn_window;

#define VN_POINTWISE ((vn_window){.kernel = {1, 1, 1}, .stride = {1, 1, 1}})

size_t vn_window_taps(const vn_window *window);
bool vn_window_equals(const vn_window *a, const vn_window *b);

/* The output's extent along an axis, or 0 if the window does not fit the input's. */
size_t vn_window_extent(const vn_window *window, size_t axis, size_t input_extent);

typedef enum {
    VN_LAYOUT_POINTS,    /* the input's points: a list, not a grid */
    VN_LAYOUT_VOXELS,    /* the voxels that hold them, with no background */
    VN_LAYOUT_CONVOLVED, /* the sites that the parent's reach through a window, on a background */
    VN_LAYOUT_DENSE,     /* every site */
} vn_layout_kind;

typedef struct {
    vn_axis_map forward[VN_AXES];  /* to the parent */
    vn_axis_map backward[VN_AXES]; /* from it */
} vn_link;

typedef struct {
    vn_layout_kind kind;
    size_t extent[VN_AXES];
    vn_classes classes;

    size_t parent;
    vn_window window;
    vn_link site_link, class_link;
} vn_layout;

/* Fills a convolved layout whose window fits its parent. It is incomplete if `pool` has failed. */
void vn_layout_convolve(vn_layout *layout, const vn_layout *parent, vn_pool *pool);

#endif
