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
};

vn_node vn_add_voxel_broadcast(vn_graph *graph, size_t voxels, size_t onto)
{
    if (!vn_graph_is_sound(graph))
        return (vn_node){0};

    vn_value output = {.layout = VN_POINTS_LAYOUT, .channels = graph->values[voxels].channels};
    return vn_graph_append(graph, (vn_node){.operation = &voxel_broadcast, .input = voxels}, output, onto);
}
