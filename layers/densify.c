/* A row for every site. Values with different active sites can be added up this way. */
#include <string.h>

#include "layers/operation.h"

static void forward(const vn_call *call)
{
    call->device->kernels->densify(call->device, &call->x, call->y.rows, call->accumulate);
}

static void input_gradient(const vn_call *call)
{
    call->device->kernels->densify_gradient(call->device, call->dy.rows, &call->dx, call->accumulate);
}

static const vn_operation densify = {
    .run = {[VN_FORWARD] = forward, [VN_INPUT_GRADIENT] = input_gradient},
    .accumulates = true,
    .repeats = true,
};

size_t vn_add_densify(vn_graph *graph, size_t input)
{
    if (!vn_graph_is_sound(graph))
        return VN_INPUT_VALUE;

    vn_layout dense = {.kind = VN_LAYOUT_DENSE};
    memcpy(dense.extent, vn_layout_of(graph, input)->extent, sizeof dense.extent);
    return vn_graph_append(graph, (vn_node){.operation = &densify, .input = input}, vn_graph_layout(graph, &dense),
                           graph->values[input].channels);
}
