/* A row for every site. Values with different active sites can be added up this way. */
#include <string.h>

#include "layers/operation.h"

static void forward(const vn_call *call)
{
    call->device->kernels->densify(call->device, &call->x, call->y.rows, call->accumulate);
}

static void input_gradient(const vn_call *call)
{
    call->device->kernels->densify_gradient(call->device, call->dy.rows, &call->dx);
}

static const vn_operation densify = {
    .run = {[VN_FORWARD] = forward, [VN_INPUT_GRADIENT] = input_gradient},
};

vn_node vn_add_densify(vn_graph *graph, size_t input, size_t onto)
{
    if (!vn_graph_is_sound(graph))
        return (vn_node){0};

    vn_layout dense = {.kind = VN_LAYOUT_DENSE};
    memcpy(dense.extent, vn_layout_of(graph, input)->extent, sizeof dense.extent);
    vn_value output = {.layout = vn_graph_layout(graph, &dense), .channels = graph->values[input].channels};
    return vn_graph_append(graph, (vn_node){.operation = &densify, .input = input}, output, onto);
}
