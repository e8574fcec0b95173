/* Turns the public layers into a graph's nodes. A feature is its value plus one. */
#include <string.h>

#include "layers/module.h"
#include "layers/net.h"

enum {
    MAX_KERNEL = 7,
    MAX_NAME = 31,
    MAX_CLASSES = UINT8_MAX + 1
};

vn_status vn_net_create(const vn_net_input *input, vn_net **net, vn_error *error)
{
    VN_ENTER(error, net);
    *net = NULL;
    VN_REQUIRE(error, input);
    VN_TRY(VN_CHECK_RESERVED(input, error));
    if (input->dimensions != 3 && (input->dimensions != 2 || input->max_size[VN_Z] != 1))
        return VN_FAIL(error, VN_BAD_INPUT, "the input must have 3 dimensions, or 2 and a depth of 1");
    if (input->channels < 1 || input->channels > VN_MAX_CHANNELS)
        return VN_FAIL(error, VN_BAD_INPUT, "the input must have 1 to %d channels", VN_MAX_CHANNELS);
    for (size_t axis = 0; axis < VN_AXES; axis++)
        if (input->max_size[axis] < 1 || input->max_size[axis] > VN_MAX_EXTENT)
            return VN_FAIL(error, VN_BAD_INPUT, "the input's size must be 1 to %d along each axis", VN_MAX_EXTENT);

    vn_net *made = vn_allocate(1, sizeof *made, error);
    if (!made)
        return VN_NO_MEMORY;
    made->input = *input;
    vn_graph_start(&made->graph, VN_LAYOUT_VOLUME, input->max_size, input->channels);

    vn_status status = vn_graph_status(&made->graph, error);
    if (status == VN_OK)
        *net = made;
    else
        vn_net_free(made);
    return status;
}

void vn_net_block(vn_net *net, const char *name)
{
    if (net && net->stage != VN_NET_STARTED)
        vn_graph_begin_block(&net->graph, "%s", name ? name : "");
}

/* Whether a layer may be added that reads `input`. */
static bool can_read(vn_net *net, vn_feature input)
{
    if (!net || net->stage == VN_NET_STARTED)
        return false;

    net->stage = VN_NET_BUILDING; /* any plan is void */
    if (net->graph.block_count == 0)
        vn_net_block(net, "first");
    return vn_graph_require(&net->graph,
                            input >= 1 && input <= net->graph.value_count && !net->graph.values[input - 1].concatenated,
                            "has a layer whose input is no feature of this net");
}

static bool can_name(vn_net *net, const char *name)
{
    name = name ? name : "";
    size_t found = vn_catalogue_find(&net->catalogue, vn_module_named("%s.weight", name).text);
    vn_graph_require(&net->graph, name[0] && strlen(name) <= MAX_NAME, "has a layer whose name is not 1 to 31 bytes");
    vn_graph_require(&net->graph, strstr(name, VN_NET_GRADIENT_PREFIX) != name,
                     "has a layer whose name starts with \"" VN_NET_GRADIENT_PREFIX "\", as saved gradients' do");
    return vn_graph_require(&net->graph, found == net->catalogue.tensor_count, "has a layer with another's name");
}

static bool can_have_channels(vn_net *net, size_t channels)
{
    return vn_graph_require(&net->graph, channels >= 1 && channels <= VN_MAX_CHANNELS,
                            "has a layer without 1 to 1,024 channels");
}

/* The same along each of the net's dimensions. */
static vn_window window_of(const vn_net *net, size_t kernel, size_t stride, size_t padding)
{
    vn_window window = VN_POINTWISE;
    for (size_t axis = VN_AXES - net->input.dimensions; axis < VN_AXES; axis++) {
        window.kernel[axis] = kernel;
        window.stride[axis] = stride;
        window.padding[axis] = padding;
    }
    return window;
}

static vn_feature add_convolution(vn_net *net, const char *name, const vn_convolution_layer *layer)
{
    const size_t inputs = net->graph.values[layer->input].channels;
    const size_t kernel = layer->window.kernel[VN_X];
    vn_tensor_info shape = {.rank = 2 + net->input.dimensions, .shape = {inputs, inputs, kernel, kernel, kernel}};
    shape.shape[layer->window.transposed] = layer->channels;

    vn_linear_module module = vn_module_linear(name, shape, inputs, layer->window.transposed);
    return vn_module_convolution(&net->graph, &net->catalogue, layer, &module, 0) + 1;
}

/* Pooling and striding round alike, so this settles a feature's size. */
static size_t halvings_of(const vn_net *net, vn_feature feature)
{
    size_t halvings = 0;
    const vn_layout *layout = vn_layout_of(&net->graph, feature - 1);
    for (; layout->kind == VN_LAYOUT_RESAMPLED; layout = &net->graph.layouts[layout->parent])
        halvings++;
    return halvings;
}

vn_feature vn_net_convolve(vn_net *net, const char *name, const vn_net_convolution *layer)
{
    if (!can_read(net, layer ? layer->input : 0) || !layer || (layer->skip && !can_read(net, layer->skip)) ||
        !can_name(net, name) || !can_have_channels(net, layer->channels))
        return 0;

    vn_graph *graph = &net->graph;
    vn_graph_require(graph, layer->kernel % 2 && layer->kernel <= MAX_KERNEL, "has a kernel that is not 1, 3, 5 or 7");
    vn_error ignored;
    vn_graph_require(graph, VN_CHECK_RESERVED(layer, &ignored) == VN_OK, "has reserved words that are not 0");
    vn_graph_require(graph, layer->stride <= 2, "has a stride that is not 1 or 2");
    if (!vn_graph_require(graph, !layer->skip || halvings_of(net, layer->skip) == halvings_of(net, layer->input),
                          "has a skip connection of another size than its input"))
        return 0;

    vn_convolution_layer whole = {
        .input = layer->skip ? vn_add_concatenation(graph, layer->input - 1, layer->skip - 1) : layer->input - 1,
        .channels = layer->channels,
        .window = window_of(net, layer->kernel, vn_max(layer->stride, 1), layer->kernel / 2),
        .reach = layer->stride > 1 ? VN_ACTIVE_ONLY : VN_GIVEN_SITES,
        .like = layer->input - 1,
        .biased = layer->bias,
    };
    return add_convolution(net, name, &whole);
}

vn_feature vn_net_max_pool(vn_net *net, vn_feature input)
{
    return can_read(net, input) ? vn_add_max_pool(&net->graph, input - 1) + 1 : 0;
}

vn_feature vn_net_upsample(vn_net *net, const char *name, vn_feature input, vn_feature like, size_t channels)
{
    if (!can_read(net, input) || !can_read(net, like) || !can_name(net, name) || !can_have_channels(net, channels))
        return 0;
    if (!vn_graph_require(&net->graph, halvings_of(net, input) == halvings_of(net, like) + 1,
                          "upsamples to a size that its input's was not halved from"))
        return 0;

    vn_convolution_layer layer = {
        .input = input - 1,
        .channels = channels,
        .window = window_of(net, 2, 2, 0),
        .reach = VN_GIVEN_SITES,
        .like = like - 1,
        .biased = true,
    };
    layer.window.transposed = true;
    return add_convolution(net, name, &layer);
}

vn_feature vn_net_normalise(vn_net *net, const char *name, vn_feature input, vn_net_norm kind)
{
    if (!can_read(net, input) || !can_name(net, name) ||
        !vn_graph_require(&net->graph, kind == VN_INSTANCE_NORM || kind == VN_BATCH_NORM,
                          "has a norm of no known kind"))
        return 0;

    vn_graph *graph = &net->graph;
    net->spans_batch |= kind == VN_BATCH_NORM;
    size_t output = (kind == VN_BATCH_NORM ? vn_add_norm : vn_add_instance_norm)(graph, input - 1, VN_RELU);
    vn_module_norm(graph, &net->catalogue, name, graph->values[output].channels, 0);
    return output + 1;
}

static const char *wiring_fault(const vn_graph *graph, const vn_node *node)
{
    const vn_value *input = &graph->values[node->input];
    if (node->operation->elementwise &&
        (input->readers > 1 || !input->writers || !graph->nodes[input->first_writer].operation->product))
        return "has a norm whose input is not a convolution's output that it alone reads";
    if (!graph->values[node->output].is_output)
        return NULL;
    if (graph->values[node->output].layout != VN_VOXELS_LAYOUT)
        return "ends the net at another size than its input's";

    size_t classes = graph->values[node->output].channels;
    return classes >= 2 && classes <= MAX_CLASSES ? NULL
                                                  : "must end the net with 2 to 256 channels, one for each class";
}

vn_status vn_net_finish(vn_net *net, vn_error *error)
{
    vn_graph *graph = &net->graph;
    VN_TRY(vn_graph_status(graph, error));
    VN_TRY(vn_catalogue_status(&net->catalogue, error));
    if (graph->parameter_count == 0)
        return VN_FAIL(error, VN_BAD_INPUT, "the net has no layer to train");
    VN_TRY(vn_graph_finish(graph, &(size_t){graph->nodes[graph->node_count - 1].output}, 1, error));

    for (const vn_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        const char *fault = wiring_fault(graph, node);
        if (fault)
            return VN_FAIL(error, VN_BAD_INPUT, "the network's block \"%s\" %s", graph->blocks[node->block].text,
                           fault);
    }
    return VN_OK;
}
