/* Muon (Jordan and others, 2024): a weight matrix moves along its momentum with the singular values evened out, so that
 * rare directions are learned as fast as common ones. */
#ifndef VN_LAYERS_MUON_H
#define VN_LAYERS_MUON_H

#include "layers/graph.h"

/* Among a graph's parameters. */
typedef struct {
    size_t first, rows, columns;
} vn_matrix;

/* A node's weights, if Muon moves them: it is a convolution, and a norm follows. If not, there are no rows. */
vn_matrix vn_muon_matrix(const vn_graph *graph, size_t node);

/* The floats that vn_muon_update works in, for any of the graph's matrices. */
size_t vn_muon_work_count(const vn_kernels *kernels, const vn_graph *graph);

/* `owner` has one thread. `update` spans one matrix of that many columns. Its gradients are overwritten, and its
 * squares are not used. */
void vn_muon_update(const vn_device *owner, const vn_update *update, size_t columns, vn_view work);

#endif
