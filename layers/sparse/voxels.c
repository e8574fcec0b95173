/* Points into voxels, in spconv's order. The bitmap of the occupied cells takes the place of its table of every cell.
 */
#include <math.h>
#include <string.h>

#include "layers/sparse/handles.h"

static vn_status find_grid(const vn_sparse_voxeliser *voxeliser, size_t extent[VN_AXES], vn_error *error)
{
    if (voxeliser->features < VN_AXES || voxeliser->features > VN_MAX_CHANNELS)
        return VN_FAIL(error, VN_BAD_INPUT, "a point must have 3 to 1,024 features, of which x, y and z come first");
    if (!voxeliser->max_voxels || !voxeliser->max_points || voxeliser->max_points > INT32_MAX)
        return VN_FAIL(error, VN_BAD_INPUT, "max_voxels must be at least 1, and max_points from 1 to 2^31");

    for (size_t xyz = 0; xyz < VN_AXES; xyz++) {
        const float cells = roundf((voxeliser->range[VN_AXES + xyz] - voxeliser->range[xyz]) / voxeliser->size[xyz]);
        if (!(voxeliser->size[xyz] > 0 && cells >= 1 && cells <= VN_MAX_EXTENT))
            return VN_FAIL(error, VN_BAD_INPUT, "along %c, the range must hold 1 to 16,384 voxels of a size above 0",
                           "xyz"[xyz]);
        extent[VN_X - xyz] = (size_t)cells;
    }
    return vn_check_grid(1, extent, error);
}

/* A point outside the grid gets a negative sample. */
static void place(const vn_sparse_voxeliser *voxeliser, const size_t extent[VN_AXES], const float *point,
                  int32_t *index)
{
    for (size_t axis = 0; axis < VN_AXES; axis++) {
        const size_t xyz = VN_X - axis;
        const uint32_t cell = vn_cell_along(point[xyz], voxeliser->range[xyz], voxeliser->size[xyz], extent[axis]);
        if (cell == VN_NONE)
            index[0] = -1;
        else
            index[1 + axis] = (int32_t)cell;
    }
}

typedef struct {
    size_t voxel, points; /* it has no voxel until it has a point */
} occupied_cell;

/* Returns the point's voxel, or -1 if there is no room for another. */
static int32_t keep(const vn_sparse_voxeliser *voxeliser, const float *point, const int32_t *index, occupied_cell *cell,
                    vn_sparse_voxels *voxels)
{
    const size_t voxel_floats = voxeliser->max_points * voxeliser->features;
    if (!cell->points) {
        if (voxels->count == voxeliser->max_voxels)
            return -1;
        cell->voxel = voxels->count++;
        if (voxels->cells)
            memcpy(voxels->cells + cell->voxel * VN_AXES, index + 1, VN_AXES * sizeof *index);
        if (voxels->points)
            memset(voxels->points + cell->voxel * voxel_floats, 0, voxel_floats * sizeof *point);
    }

    if (cell->points < voxeliser->max_points) {
        if (voxels->points)
            memcpy(voxels->points + cell->voxel * voxel_floats + cell->points * voxeliser->features, point,
                   voxeliser->features * sizeof *point);
        cell->points++;
    }
    if (voxels->counts)
        voxels->counts[cell->voxel] = (int32_t)cell->points;
    return (int32_t)cell->voxel;
}

static vn_status fill(const vn_sparse_voxeliser *voxeliser, const float *points, size_t count, vn_sparse_voxels *voxels,
                      vn_pool *pool, vn_error *error)
{
    int32_t *indices = vn_pool_take(pool, count, VN_INDEX_COLUMNS * sizeof *indices);
    VN_TRY(vn_pool_status(pool, error));
    for (size_t i = 0; i < count; i++)
        place(voxeliser, voxels->extent, points + i * voxeliser->features, indices + i * VN_INDEX_COLUMNS);

    vn_sites sites = {.samples = 1};
    memcpy(sites.extent, voxels->extent, sizeof sites.extent);
    VN_TRY(vn_sites_mark(&sites, indices, count, pool, error));
    occupied_cell *cells = vn_pool_take(pool, sites.rows, sizeof *cells);
    VN_TRY(vn_pool_status(pool, error));

    for (size_t i = 0; i < count; i++) {
        const int32_t *index = indices + i * VN_INDEX_COLUMNS;
        int32_t voxel = -1;
        if (index[0] >= 0)
            voxel = keep(voxeliser, points + i * voxeliser->features, index, &cells[vn_row_of_index(&sites, index)],
                         voxels);
        if (voxels->voxel_of)
            voxels->voxel_of[i] = voxel;
    }
    return VN_OK;
}

vn_status vn_sparse_voxelise(const vn_sparse_voxeliser *voxeliser, const float *points, size_t count,
                             vn_sparse_voxels *voxels, vn_error *error)
{
    VN_ENTER(error, voxeliser, voxels);
    if (count)
        VN_REQUIRE(error, points);
    VN_TRY(VN_CHECK_RESERVED(voxeliser, error));
    VN_TRY(VN_CHECK_RESERVED(voxels, error));
    VN_TRY(vn_check_rows(count, error));
    VN_TRY(find_grid(voxeliser, voxels->extent, error));

    vn_pool pool = {0};
    voxels->count = 0;
    vn_status status = fill(voxeliser, points, count, voxels, &pool, error);
    vn_pool_free(&pool);
    return status;
}
