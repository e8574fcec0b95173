/* Dense values side by side. Unlike a concatenation it is formed, so it can be an output: each of its nodes copies one
 * value into its own columns. */
#include "layers/join.h"

#include "layers/operation.h"

static vn_view own_columns(const vn_call *call, vn_view joined)
{
    size_t first = 0;
    for (const vn_node *earlier = call->graph->nodes; earlier < call->node; earlier++)
        first += earlier->output == call->node->output ? call->graph->values[earlier->input].channels : 0;
    return vn_view_columns(joined, first, call->x.rows.columns);
}

static void forward(const vn_call *call)
{
    vn_convolution copy = vn_pairs_of(call, &call->x, &call->y, VN_ACTIVE_HALF);
    copy.output = own_columns(call, copy.output);
    copy.accumulate = false;
    call->device->kernels->add_pairs(call->device, &copy);
}

static void input_gradient(const vn_call *call)
{
    vn_convolution copy = vn_pairs_of(call, &call->dy, &call->dx, VN_ACTIVE_HALF);
    copy.input = own_columns(call, copy.input);
    call->device->kernels->add_pairs(call->device, &copy);
}

static const vn_operation join = {
    .run = {[VN_FORWARD] = forward, [VN_INPUT_GRADIENT] = input_gradient},
    .linear = true,
};

size_t vn_add_to_join(vn_graph *graph, size_t joined, size_t channels, size_t part)
{
    if (!vn_graph_is_sound(graph) ||
        !vn_graph_require(graph, vn_layout_of(graph, part)->kind == VN_LAYOUT_DENSE, "joins a tensor that is sparse"))
        return VN_INPUT_VALUE;

    const vn_node node = {.operation = &join, .input = part, .output = joined};
    return vn_graph_append(graph, node, graph->values[part].layout, channels);
}
