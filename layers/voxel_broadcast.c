/* A voxel's row, for each of its points. */
#include "layers/operation.h"

static void forward(const vn_call *call)
{
    vn_grouping values = {call->y.rows, call->x.rows, call->first_point, .accumulate = call->accumulate};
    call->device->kernels->group_broadcast(call->device, &values);
}

static void input_gradient(const vn_call *call)
{
    vn_grouping gradients = {call->dy.rows, call->dx.rows, call->first_point, .accumulate = call->accumulate};
    call->device->kernels->group_sum(call->device, &gradients);
}

static const vn_operation voxel_broadcast = {
    .run = {[VN_FORWARD] = forward, [VN_INPUT_GRADIENT] = input_gradient},
    .accumulates = true,
    .repeats = true,
};

size_t vn_add_voxel_broadcast(vn_graph *graph, size_t voxels)
{
    vn_node node = {.operation = &voxel_broadcast, .input = voxels};
    return vn_graph_is_sound(graph) ? vn_graph_append(graph, node, VN_POINTS_LAYOUT, graph->values[voxels].channels)
                                    : VN_INPUT_VALUE;
}
