/* Copies of a graph's tables and of a batch's sites, for a back end that cannot read the host's. */
#ifndef VN_LAYERS_TABLES_H
#define VN_LAYERS_TABLES_H

#include "layers/sites.h"

typedef struct {
    const vn_graph *graph;
    vn_view words; /* the graph's tables, then the batch's */
    vn_table_copy *copies;
    size_t graph_copies, graph_words;
} vn_tables;

/* On the device. */
size_t vn_tables_bytes(const vn_graph *graph, vn_batch_limits limits);

/* Copies what no batch changes. Destroy the tables even if this fails. */
vn_status vn_tables_create(vn_tables *tables, const vn_graph *graph, vn_batch_limits limits, const vn_device *device,
                           vn_error *error);
void vn_tables_destroy(vn_tables *tables, const vn_device *device);

/* Copies a batch's, all at once, and tells the device where each is. The rows' places go to the arena, from
 * `places_at`. */
void vn_tables_send(vn_tables *tables, const vn_sites *sites, const uint32_t *first_point, size_t places_at,
                    vn_device *device);

#endif
