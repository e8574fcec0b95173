/* What stands behind voxelnet/layers.h. */
#ifndef VN_LAYERS_NET_H
#define VN_LAYERS_NET_H

#include "layers/optimiser.h"
#include "layers/weight_set.h"
#include "voxelnet/layers.h"

#define VN_NET_GRADIENT_PREFIX "grad."

struct vn_net {
    vn_net_input input;
    vn_graph graph;
    vn_catalogue catalogue;
    bool spans_batch; /* it has a batch norm */
    enum {
        VN_NET_BUILDING,
        VN_NET_PLANNED,
        VN_NET_STARTED
    } stage;

    vn_net_options options;
    vn_executor training, inference; /* both planned once, for the largest input */
    size_t samples_at_once;
    vn_net_block_plan blocks[VN_MAX_BLOCKS];

    vn_weights weights;
    vn_optimiser optimiser;
    vn_arena arena;
};

/* Ends the graph at its last layer, or reports the first mistake in building it. */
vn_status vn_net_finish(vn_net *net, vn_error *error);

#endif
