/* Finds every layer's active sites for a batch, before any arithmetic and without allocating. */
#ifndef VN_LAYERS_SITES_H
#define VN_LAYERS_SITES_H

#include "layers/graph.h"

/* A batch's voxels, sample after sample and in raster order within each. Its points follow the same order. */
typedef struct {
    size_t samples;
    const uint32_t *first_voxel; /* [samples + 1] */
    const uint32_t *cells;       /* [voxels] (z * height + y) * width + x */
    const uint32_t *first_point; /* [voxels + 1] */
    size_t extent[VN_AXES];      /* for a graph of dense volumes, in place of those three */
} vn_voxels;

typedef struct {
    size_t samples;
    size_t voxels; /* in one sample */
} vn_batch_limits;

/* A vn_sites for each of the graph's layouts, with room for any batch within the limits; NULL if `pool` has failed. */
vn_sites *vn_sites_reserve(const vn_graph *graph, vn_batch_limits limits, vn_pool *pool);

size_t vn_sites_bytes(const vn_graph *graph, vn_batch_limits limits);

/* The most rows that each layout can have for one sample of so many points and voxels. */
void vn_sites_bound(const vn_graph *graph, size_t points, size_t voxels, size_t *rows);

/* Given only the number of samples, it leaves the sparse layouts without rows or tables. */
void vn_sites_build(const vn_graph *graph, const vn_voxels *voxels, vn_sites *sites);

/* Fills the tables of `sites`, which has no rows yet, with the sites that the parent's reach. */
void vn_sites_dilate(const vn_sites *parent, const vn_link *link, vn_sites *sites);

#endif
