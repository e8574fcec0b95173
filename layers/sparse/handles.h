/* What lies behind the handles of voxelnet/sparse.h: the sites, regions and links that a graph has for a whole
 * network, made for one layer at a time. */
#ifndef VN_LAYERS_SPARSE_HANDLES_H
#define VN_LAYERS_SPARSE_HANDLES_H

#include "layers/sites.h"
#include "voxelnet/sparse.h"

enum {
    VN_INDEX_COLUMNS = 1 + VN_AXES /* sample, z, y, x */
};

struct vn_sparse_sites {
    vn_sites sites;
    vn_layout layout;
    vn_pool pool;
};

struct vn_rulebook {
    vn_rulebook_kind kind;
    const vn_sparse_sites *input, *output;
    const vn_link *link, *region_link; /* the second is NULL if the output has no background */
    vn_pair_list listed;               /* or zeros */
    vn_sparse_sites own;               /* the output, if it is new. Its pool holds the links either way */
};

static inline size_t vn_background_rows(const vn_sparse_sites *sites)
{
    return sites->layout.regions.grid.rows;
}

vn_status vn_check_grid(size_t samples, const size_t extent[VN_AXES], vn_error *error);
vn_status vn_check_rows(size_t rows, vn_error *error);
vn_status vn_check_channels(size_t channels, vn_error *error);
vn_status vn_check_order(vn_dense_order order, vn_error *error);

/* Gives sites with no rows their tables, with room for so many occupied lines. */
vn_status vn_sites_take_tables(vn_sites *sites, size_t occupied, vn_pool *pool, vn_error *error);

/* Gives sites with no rows those of `indices`, which may repeat. One with a negative sample is left out. */
vn_status vn_sites_mark(vn_sites *sites, const int32_t *indices, size_t count, vn_pool *pool, vn_error *error);

/* Of an index that was marked. */
uint32_t vn_row_of_index(const vn_sites *sites, const int32_t *index);

#endif
