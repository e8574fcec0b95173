/* Each channel's maximum over a voxel's points, or over a pooling window's sites. */
#include "layers/operation.h"

static vn_grouping grouping_of(const vn_call *call, const vn_tensor *members, const vn_tensor *groups)
{
    bool of_points = vn_layout_of(call->graph, call->node->input)->kind == VN_LAYOUT_POINTS;
    return (vn_grouping){members->rows, groups->rows, of_points ? call->first_point : NULL, members->sites,
                         call->accumulate};
}

static void forward(const vn_call *call)
{
    vn_grouping values = grouping_of(call, &call->x, &call->y);
    call->device->kernels->group_maximum(call->device, &values);
}

static void input_gradient(const vn_call *call)
{
    vn_grouping gradients = grouping_of(call, &call->dx, &call->dy);
    call->device->kernels->group_maximum_gradient(call->device, &gradients, call->x.rows);
}

static const vn_operation maximum = {
    .run = {[VN_FORWARD] = forward, [VN_INPUT_GRADIENT] = input_gradient},
    .gradient_reads_input = true,
};

static size_t add_maximum(vn_graph *graph, size_t input, size_t layout)
{
    return vn_graph_append(graph, (vn_node){.operation = &maximum, .input = input}, layout,
                           graph->values[input].channels);
}

size_t vn_add_voxel_maximum(vn_graph *graph, size_t points)
{
    return vn_graph_is_sound(graph) ? add_maximum(graph, points, VN_VOXELS_LAYOUT) : VN_INPUT_VALUE;
}

size_t vn_add_max_pool(vn_graph *graph, size_t volume)
{
    if (!vn_graph_is_sound(graph) ||
        !vn_graph_require(graph, vn_layout_is_volume(vn_layout_of(graph, volume)), "pools a tensor that is not dense"))
        return VN_INPUT_VALUE;

    /* A window of 2 that may hang over the far edge gives as many sites as one of 1. */
    vn_window halving = {.kernel = {1, 1, 1}, .stride = {2, 2, 2}};
    return add_maximum(graph, volume, vn_graph_derive(graph, graph->values[volume].layout, &halving, false));
}
