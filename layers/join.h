#ifndef VN_LAYERS_JOIN_H
#define VN_LAYERS_JOIN_H

#include "layers/graph.h"

/* Copies `part`, which is dense, into the next columns of `joined`, and returns that. For the first part `joined` is
 * the input value, and one of so many `channels` is made. The parts must come to fill it. */
size_t vn_add_to_join(vn_graph *graph, size_t joined, size_t channels, size_t part);

#endif
