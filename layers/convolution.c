/* Regular, strided and transposed convolution, in 2D or 3D.
 *
 * conv(x) = conv(background) + conv(x - background), and rows hold x - background. So the layer is the same product
 * twice: over the active sites, and over the small dense grid of background regions. */
#include "layers/norm.h"

static size_t weight_rows(const vn_graph *graph, const vn_node *node)
{
    return vn_window_taps(&node->window) * graph->values[node->input].channels;
}

static vn_view weights_in(const vn_call *call, vn_view flat)
{
    return vn_view_within(flat, call->node->parameters, weight_rows(call->graph, call->node), call->y.rows.columns);
}

static vn_view bias_in(const vn_call *call, vn_view flat)
{
    size_t channels = call->y.rows.columns;
    return vn_view_within(flat, call->node->parameters + weight_rows(call->graph, call->node) * channels, 1, channels);
}

vn_convolution vn_pairs_of(const vn_call *call, const vn_tensor *from, const vn_tensor *to, vn_half half)
{
    const vn_link *link = half == VN_ACTIVE_HALF ? call->node->link : call->node->region_link;
    bool backward = to == &call->dx;
    const vn_axis_map *axes = NULL;
    if (link && call->input + 1 == call->node->input_count)
        axes = backward ? link->backward : link->forward;

    return (vn_convolution){
        .pairing.input = half == VN_ACTIVE_HALF ? from->sites : &from->regions->grid,
        .pairing.output = half == VN_ACTIVE_HALF ? to->sites : &to->regions->grid,
        .pairing.axes = axes,
        .input = half == VN_ACTIVE_HALF ? from->rows : from->background,
        .output = half == VN_ACTIVE_HALF ? to->rows : to->background,
        .transposed = backward,
        .accumulate = call->accumulate,
    };
}

/* The bias goes to the rows that hold values rather than differences. */
static vn_convolution forward_product(const vn_call *call, vn_half half)
{
    vn_convolution product = vn_pairs_of(call, &call->x, &call->y, half);
    product.weights = weights_in(call, call->parameters);
    if (call->node->biased && (half == VN_BACKGROUND_HALF || !call->y.background.rows))
        product.bias = bias_in(call, call->parameters);
    return product;
}

/* The first of a layer's halves, with the second if there is one. */
static const vn_convolution *joined(const vn_call *call, vn_convolution halves[2])
{
    halves[VN_ACTIVE_HALF].background = vn_halves_of(call) > 1 ? &halves[VN_BACKGROUND_HALF] : NULL;
    return halves;
}

/* What is fused runs only once the backgrounds are known. */
static void forward(const vn_call *call)
{
    vn_convolution halves[] = {forward_product(call, VN_ACTIVE_HALF), forward_product(call, VN_BACKGROUND_HALF)};
    vn_norm norm;
    vn_convolution next;
    if (call->next) {
        norm = vn_norm_of(call->next, 0);
        halves->norm = &norm;
        halves->output = call->next->y.rows;
    }
    if (call->next && call->next->next) {
        next = forward_product(call->next->next, VN_ACTIVE_HALF);
        halves->next = &next;
    }
    call->device->kernels->convolve(call->device, joined(call, halves));
}

static void parameter_gradient(const vn_call *call)
{
    vn_convolution halves[2];
    for (vn_half half = VN_ACTIVE_HALF; half <= VN_BACKGROUND_HALF; half++) {
        halves[half] = vn_pairs_of(call, &call->x, &call->dy, half);
        halves[half].weights = weights_in(call, call->gradients);
    }
    call->device->kernels->weight_gradient(call->device, joined(call, halves));
    if (call->node->biased)
        call->device->kernels->bias_gradient(call->device, vn_tensor_base(&call->dy), bias_in(call, call->gradients));
}

static void input_gradient(const vn_call *call)
{
    vn_convolution halves[2];
    for (vn_half half = VN_ACTIVE_HALF; half <= VN_BACKGROUND_HALF; half++) {
        halves[half] = vn_pairs_of(call, &call->dy, &call->dx, half);
        halves[half].weights = weights_in(call, call->parameters);
    }
    call->device->kernels->convolve(call->device, joined(call, halves));
}

/* An estimate from the numbers of rows: it takes no account of the taps that fall outside the grid. */
static double flops(const vn_graph *graph, const vn_node *node, const size_t *rows)
{
    double input_rows =
        (double)(rows[graph->values[node->input].layout] + vn_layout_of(graph, node->input)->regions.grid.rows);
    for (size_t axis = 0; !node->window.transposed && axis < VN_AXES; axis++)
        input_rows *= (double)vn_max(vn_layout_of(graph, node->output)->extent[axis], 1) /
                      (double)vn_max(vn_layout_of(graph, node->input)->extent[axis], 1);
    return 2 * input_rows * (double)(weight_rows(graph, node) * graph->values[node->output].channels);
}

static const vn_operation convolution = {
    .run = {[VN_FORWARD] = forward, [VN_PARAMETER_GRADIENT] = parameter_gradient, [VN_INPUT_GRADIENT] = input_gradient},
    .flops = flops,
    .product = forward_product,
    .linear = true,
    .accumulates = true,
};

/* Finds the output's layout, and the tables that lead to it. */
static size_t link_node(vn_graph *graph, const vn_convolution_layer *layer, vn_node *node)
{
    size_t input = graph->values[layer->input].layout;
    const vn_layout *from = &graph->layouts[input];
    vn_graph_require(graph, layer->reach == VN_EXACT || !from->exact, "is active-only, and its input is not");

    size_t output = layer->reach == VN_GIVEN_SITES ? graph->values[layer->like].layout : input;
    bool opens_background = layer->reach == VN_EXACT && !from->exact && vn_layout_is_sparse(from);
    if (vn_window_equals(&layer->window, &VN_POINTWISE) && output == input && !opens_background)
        return input;

    if (layer->reach != VN_GIVEN_SITES) {
        output = vn_graph_derive(graph, input, &layer->window, layer->reach == VN_EXACT);
        node->link = graph->layouts[output].site_link;
        node->region_link = graph->layouts[output].region_link;
        return output;
    }

    vn_graph_require(graph, !graph->layouts[output].exact, "is active-only, and the sites that it is given are not");
    node->link = vn_link_of(&layer->window, from->extent, graph->layouts[output].extent, &graph->pool);
    return output;
}

/* A convolution of a concatenation is the sum of its parts' convolutions. `sum` is the input value at first. */
static size_t add_parts(vn_graph *graph, vn_convolution_layer layer, size_t input, size_t sum)
{
    if (!vn_graph_is_sound(graph))
        return VN_INPUT_VALUE;
    const vn_value *value = &graph->values[input];
    if (value->concatenated)
        return add_parts(graph, layer, value->parts[1], add_parts(graph, layer, value->parts[0], sum));

    layer.input = input;
    if (sum != VN_INPUT_VALUE && vn_layout_is_volume(vn_layout_of(graph, input))) {
        layer.reach = VN_GIVEN_SITES; /* volumes of one size may have come to it in different ways */
        layer.like = sum;
    }
    vn_node node = {.operation = &convolution,
                    .input = input,
                    .output = sum,
                    .window = layer.window,
                    .reach = layer.reach,
                    .biased = layer.biased && sum == VN_INPUT_VALUE};
    node.parameter_count = (weight_rows(graph, &node) + node.biased) * layer.channels;
    size_t layout = link_node(graph, &layer, &node);
    return vn_graph_append(graph, node, layout, layer.channels);
}

size_t vn_add_convolution(vn_graph *graph, const vn_convolution_layer *layer)
{
    return vn_add_activation(graph, add_parts(graph, *layer, layer->input, VN_INPUT_VALUE), layer->activation);
}
