#include "voxelnet/model/network.h"

#include <string.h>

#include "layers/module.h"

enum {
    /* An upsampled map is the widest tensor of all. Norms work by channel and the heads are sums over channels, so it
     * is built in slices of this many, and only one is in memory at a time. */
    SLICE_CHANNELS = 128,
    MAX_PARAMETERS = 1 << 28,
};

static const size_t input_features[] = {[VN_LEARNED_ENCODER] = VN_POINT_FEATURES,
                                        [VN_MEAN_ENCODER] = VN_MEAN_FEATURES,
                                        [VN_LOCAL_ENCODER] = VN_LOCAL_FEATURES};

static size_t channels_of(const vn_network *network, size_t value)
{
    return network->graph.values[value].channels;
}

/* A bias-free linear map, NAME.op, with its batch norm, NAME.bn. */
typedef struct {
    vn_module_name norm;
    vn_named_tensor weight;
} unit;

static unit unit_of(vn_module_name name, vn_tensor_info shape, size_t inputs, bool transposed)
{
    return (unit){vn_module_named("%s.bn", name.text),
                  vn_module_weight(vn_module_named("%s.op", name.text).text, shape, inputs, transposed)};
}

/* The unit's output channels from `first_output` on, as many as the layer has. */
static size_t add_unit(vn_network *network, const unit *module, const vn_convolution_layer *layer, size_t first_output)
{
    vn_graph *graph = &network->graph;
    size_t mapped = vn_module_convolution(graph, &network->catalogue, layer, &module->weight, NULL,
                                          (vn_module_offset){.output = first_output});
    return vn_module_norm(graph, &network->catalogue, vn_add_norm(graph, mapped), module->norm.text,
                          module->weight.outputs, first_output);
}

/* After the first, each layer reads a point's features and its voxel's maximum, side by side. The second half of that
 * product is the same for all of a voxel's points, so it is taken once a voxel. */
static size_t add_encoder(vn_network *network, const vn_encoder_config *encoder)
{
    vn_graph *graph = &network->graph;
    vn_graph_begin_block(graph, "encoder");

    size_t points = VN_INPUT_VALUE;
    for (size_t i = 0; i < encoder->layers; i++) {
        size_t width = channels_of(network, points);
        vn_tensor_info shape = {.rank = 2, .shape = {encoder->widths[i], i ? 2 * width : width}};
        unit module = unit_of(vn_module_named("vfe.%zu", i), shape, shape.shape[1], false);
        vn_convolution_layer own = {
            .input = points, .channels = encoder->widths[i], .window = VN_POINTWISE, .reach = VN_ACTIVE_ONLY};

        if (i > 0) {
            vn_convolution_layer shared = own;
            shared.input = vn_add_voxel_maximum(graph, points).output;
            size_t voxels = vn_module_convolution(graph, &network->catalogue, &shared, &module.weight, NULL,
                                                  (vn_module_offset){.input = width});
            own.onto = vn_add_voxel_broadcast(graph, voxels, VN_NEW_VALUE).output;
        }
        points = add_unit(network, &module, &own, 0);
    }
    return vn_add_voxel_maximum(graph, points).output;
}

/* A submanifold layer joins the block of the layer that made its sites. */
static size_t add_middle_layer(vn_network *network, size_t input, const vn_middle_config *config, size_t index)
{
    vn_module_name name = vn_module_named("middle.%zu", index);
    if (index == 0 || config->kind != VN_GIVEN_SITES)
        vn_graph_begin_block(&network->graph, "%s", name.text);

    vn_convolution_layer layer = {.input = input, .channels = config->channels, .reach = config->kind, .like = input};
    memcpy(layer.window.kernel, config->kernel_zyx, sizeof layer.window.kernel);
    memcpy(layer.window.stride, config->stride_zyx, sizeof layer.window.stride);
    memcpy(layer.window.padding, config->padding_zyx, sizeof layer.window.padding);

    const size_t *kernel = config->kernel_zyx;
    size_t inputs = channels_of(network, input);
    vn_tensor_info shape = {.rank = 5, .shape = {config->channels, inputs, kernel[VN_Z], kernel[VN_Y], kernel[VN_X]}};
    unit module = unit_of(name, shape, inputs, false);
    return add_unit(network, &module, &layer, 0);
}

/* PyTorch folds z into the channels, as c * depth + z, before the first 2D layer. That is a 3D convolution whose kernel
 * is as deep as the grid, with the very same weights; so nothing is folded here. */
static size_t add_bev_block(vn_network *network, size_t input, const vn_bev_block_config *config, size_t index)
{
    vn_graph_begin_block(&network->graph, "down.%zu", index);

    for (size_t i = 0; i < config->layers; i++) {
        size_t depth = vn_max(vn_layout_of(&network->graph, input)->extent[VN_Z], 1);
        size_t stride = i ? 1 : config->stride;
        size_t inputs = channels_of(network, input);
        vn_window window = {.kernel = {depth, 3, 3}, .stride = {1, stride, stride}, .padding = {0, 1, 1}};

        vn_tensor_info shape = {.rank = 4, .shape = {config->channels, inputs * depth, 3, 3}};
        unit module = unit_of(vn_module_named("down.%zu.%zu", index, i), shape, inputs, false);
        input = add_unit(network, &module,
                         &(vn_convolution_layer){.input = input, .channels = config->channels, .window = window}, 0);
    }
    return input;
}

/* The head's outputs, as a sum that grows slice by slice over the upsampled channels. */
typedef struct {
    vn_head_outputs outputs;
    size_t inputs, inputs_done;
    size_t map; /* a value */
} head_sum;

static void add_head(vn_network *network, size_t slice, head_sum *sum)
{
    size_t inputs = channels_of(network, slice);
    size_t channels = vn_head_output_start(&sum->outputs, sum->outputs.count);
    vn_node node = vn_add_convolution(&network->graph, &(vn_convolution_layer){.input = slice,
                                                                               .channels = channels,
                                                                               .window = VN_POINTWISE,
                                                                               .biased = !sum->inputs_done});

    for (size_t i = 0; i < sum->outputs.count; i++) {
        const vn_head_output part = sum->outputs.items[i];
        size_t offset = node.parameters + vn_head_output_start(&sum->outputs, i);

        vn_tensor_info shape = {.rank = 4, .shape = {part.channels, sum->inputs, 1, 1}};
        vn_named_tensor weight = vn_module_weight(part.name, shape, sum->inputs, false);
        vn_named_tensor bias = vn_module_vector(part.name, "bias", part.channels, part.bias);
        if (part.spread > 0)
            weight.spread = part.spread;

        vn_catalogue_add(&network->catalogue, &weight,
                         (vn_piece){.outputs = part.channels,
                                    .first_input = sum->inputs_done,
                                    .inputs = inputs,
                                    .offset = offset,
                                    .stride = channels});
        if (node.biased)
            vn_catalogue_add(&network->catalogue, &bias,
                             (vn_piece){.outputs = part.channels, .inputs = 1, .offset = offset + inputs * channels});
    }

    sum->map = vn_add_densify(&network->graph, node.output, sum->map).output;
    sum->inputs_done += inputs;
}

static void add_deconvolution(vn_network *network, size_t input, const vn_deconv_config *config, size_t index,
                              head_sum *sum)
{
    vn_graph_begin_block(&network->graph, "up.%zu", index);

    size_t inputs = channels_of(network, input);
    size_t padding = (config->kernel - config->stride) / 2;
    vn_tensor_info shape = {.rank = 4, .shape = {inputs, config->channels, config->kernel, config->kernel}};
    unit module = unit_of(vn_module_named("up.%zu", index), shape, inputs, true);
    vn_convolution_layer slice = {
        .input = input,
        .window = {.kernel = {1, config->kernel, config->kernel},
                   .stride = {1, config->stride, config->stride},
                   .padding = {0, padding, padding},
                   .transposed = config->kernel > 1},
    };

    for (size_t first = 0; first < config->channels; first += slice.channels) {
        slice.channels = vn_min(SLICE_CHANNELS, config->channels - first);
        add_head(network, add_unit(network, &module, &slice, first), sum);
    }
}

vn_status vn_network_build(vn_network *network, const vn_config *config, vn_error *error)
{
    *network = (vn_network){0};
    vn_graph *graph = &network->graph;
    bool learned = config->encoder.kind == VN_LEARNED_ENCODER;
    vn_graph_start(graph, learned ? VN_LAYOUT_POINTS : VN_LAYOUT_VOXELS, vn_config_grid(config).padded,
                   input_features[config->encoder.kind]);
    VN_TRY(vn_graph_status(graph, error));
    graph->norm_epsilon = (float)config->norm.epsilon;
    graph->norm_momentum = (float)config->norm.momentum;

    size_t x = learned ? add_encoder(network, &config->encoder) : VN_INPUT_VALUE;
    for (size_t i = 0; i < config->middle_count; i++)
        x = add_middle_layer(network, x, &config->middle[i], i);

    head_sum sum = {.outputs = vn_head_outputs_of(config), .map = VN_NEW_VALUE};
    for (size_t i = 0; i < config->bev_block_count; i++)
        sum.inputs += config->bev_blocks[i].deconv.channels;
    for (size_t i = 0; i < config->bev_block_count; i++) {
        x = add_bev_block(network, x, &config->bev_blocks[i], i);
        add_deconvolution(network, x, &config->bev_blocks[i].deconv, i, &sum);
    }

    VN_TRY(vn_graph_status(graph, error));
    VN_TRY(vn_catalogue_status(&network->catalogue, error));
    if (graph->parameter_count > MAX_PARAMETERS)
        return VN_FAIL(error, VN_BAD_INPUT, "the network has %zu parameters; the limit is 2^28",
                       graph->parameter_count);

    network->map_height = vn_layout_of(graph, sum.map)->extent[VN_Y];
    network->map_width = vn_layout_of(graph, sum.map)->extent[VN_X];
    return VN_OK;
}

void vn_network_free(vn_network *network)
{
    vn_graph_free(&network->graph);
    vn_catalogue_free(&network->catalogue);
}

vn_dense_head vn_network_head(const vn_network *network, const vn_config *config)
{
    const vn_head_outputs outputs = vn_head_outputs_of(config);
    return (vn_dense_head){vn_head_kind_of(config), config, network->map_width, network->map_height,
                           vn_head_output_start(&outputs, outputs.count)};
}
