/* Where the cells of a head's map lie, in the model's frame. A cell is y * width + x. */
#ifndef VN_CORE_CELLS_H
#define VN_CORE_CELLS_H

#include "core/frame.h"

/* Each pair is x, then y. */
typedef struct {
    double corner[2], size[2];
    size_t count[2];
} vn_cell_grid;

static inline vn_point vn_cell_middle(const vn_cell_grid *grid, size_t cell)
{
    const size_t x = cell % grid->count[0];
    const size_t y = cell / grid->count[0];
    return (vn_point){.x = (float)(grid->corner[0] + grid->size[0] * ((double)x + 0.5)),
                      .y = (float)(grid->corner[1] + grid->size[1] * ((double)y + 0.5))};
}

/* The nearest, for a place outside the grid. */
static inline size_t vn_cell_at(const vn_cell_grid *grid, double x, double y)
{
    const double place[2] = {x, y};
    size_t at[2];
    for (size_t xy = 0; xy < 2; xy++)
        at[xy] = (size_t)fmin(fmax((place[xy] - grid->corner[xy]) / grid->size[xy], 0), (double)grid->count[xy] - 1);
    return at[1] * grid->count[0] + at[0];
}

/* A rectangle of cells. */
typedef struct {
    size_t first, width, height, stride;
} vn_cell_window;

/* It holds all that lies within `reach` metres of a place, along each axis. */
static inline vn_cell_window vn_cells_about(const vn_cell_grid *grid, vn_point place, double reach)
{
    const size_t first = vn_cell_at(grid, place.x - reach, place.y - reach);
    const size_t last = vn_cell_at(grid, place.x + reach, place.y + reach);
    const size_t stride = grid->count[0];
    return (vn_cell_window){first, last % stride - first % stride + 1, last / stride - first / stride + 1, stride};
}

static inline size_t vn_window_cells(const vn_cell_window *window)
{
    return window->width * window->height;
}

static inline size_t vn_window_cell(const vn_cell_window *window, size_t index)
{
    return window->first + index / window->width * window->stride + index % window->width;
}

#endif
