/* Each channel's maximum over a voxel's points. */
#include "layers/operation.h"

static void forward(const vn_call *call)
{
    vn_grouping values = {call->x.rows, call->y.rows, call->first_point, call->accumulate};
    call->device->kernels->voxel_maximum(call->device, &values);
}

static void input_gradient(const vn_call *call)
{
    vn_grouping gradients = {call->dx.rows, call->dy.rows, call->first_point, call->accumulate};
    call->device->kernels->voxel_maximum_gradient(call->device, &gradients, call->x.rows);
}

static const vn_operation voxel_maximum = {
    .run = {[VN_FORWARD] = forward, [VN_INPUT_GRADIENT] = input_gradient},
    .gradient_reads_input = true,
};

vn_node vn_add_voxel_maximum(vn_graph *graph, size_t points)
{
    if (!vn_graph_is_sound(graph))
        return (vn_node){0};

    vn_value output = {.layout = VN_VOXELS_LAYOUT, .channels = graph->values[points].channels};
    return vn_graph_append(graph, (vn_node){.operation = &voxel_maximum, .input = points}, output, VN_NEW_VALUE);
}
