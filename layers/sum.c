/* The sum of two values. It is linear, so rows and backgrounds are added apart.
 *
 * A convolution's output has more sites than its input, and finer regions. So in a residual block the input is carried
 * over, as if by a convolution with one tap and no weights. */
#include "layers/operation.h"

static void carry(const vn_call *call, const vn_tensor *from, const vn_tensor *to)
{
    for (vn_half half = VN_ACTIVE_HALF; half < vn_halves_of(call); half++) {
        vn_convolution pairs = vn_pairs_of(call, from, to, half);
        if (call->input > 0 || pairs.input.offset != pairs.output.offset) /* or else it is in place */
            call->device->kernels->add_pairs(call->device, &pairs);
    }
}

static void forward(const vn_call *call)
{
    carry(call, &call->x, &call->y);
}

static void input_gradient(const vn_call *call)
{
    carry(call, &call->dy, &call->dx);
}

static const vn_operation sum = {
    .run = {[VN_FORWARD] = forward, [VN_INPUT_GRADIENT] = input_gradient},
    .linear = true,
    .accumulates = true,
    .in_place = true,
};

/* Whether each site reads itself. */
static bool is_centred(const vn_window *window)
{
    bool centred = true;
    for (size_t axis = 0; axis < VN_AXES; axis++)
        centred &= window->stride[axis] == 1 && window->kernel[axis] == 2 * window->padding[axis] + 1;
    return centred;
}

/* Whether a layout has all of another's sites, and regions that lie within the other's. */
static bool covers(const vn_graph *graph, const vn_layout *layout, const vn_layout *other)
{
    return layout == other || (is_centred(&layout->window) && covers(graph, &graph->layouts[layout->parent], other));
}

size_t vn_add_sum(vn_graph *graph, size_t a, size_t b, vn_activation activation)
{
    if (!vn_graph_is_sound(graph))
        return VN_INPUT_VALUE;

    bool swap = !covers(graph, vn_layout_of(graph, a), vn_layout_of(graph, b));
    vn_node node = {.operation = &sum, .inputs = {swap ? b : a, swap ? a : b}, .input_count = 2};
    const vn_value *wide = &graph->values[node.inputs[0]];
    const vn_layout *to = &graph->layouts[wide->layout];
    const vn_layout *from = vn_layout_of(graph, node.inputs[1]);
    if (!vn_graph_require(graph, covers(graph, to, from) && graph->values[a].channels == graph->values[b].channels,
                          "adds a tensor to one of another shape"))
        return VN_INPUT_VALUE;

    if (to != from) {
        node.link = vn_link_of(&VN_POINTWISE, from->extent, to->extent, &graph->pool);
        node.region_link = vn_link_within(&from->regions, &to->regions, &graph->pool);
    }
    return vn_add_activation(graph, vn_graph_append(graph, node, wide->layout, wide->channels), activation);
}
