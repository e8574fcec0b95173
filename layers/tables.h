/* Tells the backend of the tables that kernels read: the graph's, and each batch's sites. */
#ifndef VN_LAYERS_TABLES_H
#define VN_LAYERS_TABLES_H

#include "layers/sites.h"

/* The graph's come first. */
typedef struct {
    vn_table *items; /* or NULL, only to count them */
    size_t count, bytes;
} vn_table_list;

/* The most that any batch within the limits brings it to. */
vn_table_list vn_tables_bound(const vn_graph *graph, const vn_kernels *kernels, vn_batch_limits limits);

/* Lists and sends what no batch changes. `items` and the device's `table_copies` have room for the bound. */
vn_table_list vn_tables_send_graph(const vn_graph *graph, vn_table *items, vn_device *device);

/* Lists a batch's after those, with room for so many voxels. They are then sent, or else filled on the device. */
void vn_tables_list_batch(const vn_graph *graph, vn_table_list list, const vn_sites *sites, const uint32_t *first_point,
                          size_t voxels, vn_device *device);

/* The rows' places go to the arena, from `places_at`. */
void vn_tables_place_rows(vn_table_list list, size_t places_at, const vn_device *device);

#endif
