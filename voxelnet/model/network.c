#include "voxelnet/model/network.h"

#include <string.h>

#include "layers/join.h"
#include "layers/module.h"

enum {
    /* A deconvolved BEV map is the widest tensor of all. Norms work by channel and the heads are sums over channels, so
     * it is built in slices of this many, and only one is in memory at a time. */
    SLICE_CHANNELS = 128,
    MAX_PARAMETERS = 1 << 28,
};

static const size_t input_features[] = {[VN_LEARNED_ENCODER] = VN_POINT_FEATURES,
                                        [VN_MEAN_ENCODER] = VN_MEAN_FEATURES,
                                        [VN_LOCAL_ENCODER] = VN_LOCAL_FEATURES,
                                        [VN_PILLAR_ENCODER] = VN_PILLAR_FEATURES};

static size_t channels_of(const vn_network *network, size_t value)
{
    return network->graph.values[value].channels;
}

/* A bias-free linear map, NAME.op, with its batch norm, NAME.bn, and at first a ReLU. */
typedef struct {
    vn_module_name norm;
    vn_linear_module linear;
    vn_activation activation;
} unit;

static unit unit_of(vn_module_name name, vn_tensor_info shape, size_t inputs, bool transposed)
{
    return (unit){vn_module_named("%s.bn", name.text),
                  vn_module_linear(vn_module_named("%s.op", name.text).text, shape, inputs, transposed), VN_RELU};
}

/* The unit's output channels from `first_output` on, as many as the layer has. */
static size_t add_unit(vn_network *network, const unit *module, const vn_convolution_layer *layer, size_t first_output)
{
    vn_graph *graph = &network->graph;
    size_t mapped = vn_module_convolution(graph, &network->catalogue, layer, &module->linear, first_output);
    size_t output = vn_add_norm(graph, mapped, module->activation);
    vn_module_norm(graph, &network->catalogue, module->norm.text, module->linear.weight.outputs, first_output);
    return output;
}

/* The VFE. After the first, each layer reads a point's features and its voxel's maximum, side by side. */
static size_t add_encoder(vn_network *network, const vn_encoder_config *encoder)
{
    vn_graph *graph = &network->graph;
    vn_graph_begin_block(graph, "encoder");

    size_t points = VN_INPUT_VALUE;
    for (size_t i = 0; i < encoder->layers; i++) {
        if (i > 0)
            points =
                vn_add_concatenation(graph, points, vn_add_voxel_broadcast(graph, vn_add_voxel_maximum(graph, points)));

        vn_tensor_info shape = {.rank = 2, .shape = {encoder->widths[i], channels_of(network, points)}};
        unit module = unit_of(vn_module_named("vfe.%zu", i), shape, shape.shape[1], false);
        vn_convolution_layer layer = {points, encoder->widths[i], VN_POINTWISE, .reach = VN_ACTIVE_ONLY};
        points = add_unit(network, &module, &layer, 0);
    }
    return vn_add_voxel_maximum(graph, points);
}

static size_t add_middle_unit(vn_network *network, size_t input, const vn_middle_config *config, vn_module_name name,
                              vn_activation activation)
{
    vn_convolution_layer layer = {.input = input, .channels = config->channels, .reach = config->kind, .like = input};
    memcpy(layer.window.kernel, config->kernel_zyx, sizeof layer.window.kernel);
    memcpy(layer.window.stride, config->stride_zyx, sizeof layer.window.stride);
    memcpy(layer.window.padding, config->padding_zyx, sizeof layer.window.padding);

    const size_t *kernel = config->kernel_zyx;
    size_t inputs = channels_of(network, input);
    vn_tensor_info shape = {.rank = 5, .shape = {config->channels, inputs, kernel[VN_Z], kernel[VN_Y], kernel[VN_X]}};
    unit module = unit_of(name, shape, inputs, false);
    module.activation = activation;
    return add_unit(network, &module, &layer, 0);
}

/* Of the 3D backbone. A plain submanifold layer joins the block of the layer before it. */
static size_t add_middle_layer(vn_network *network, size_t input, const vn_middle_config *config, size_t index)
{
    vn_module_name name = vn_module_named("middle.%zu", index);
    if (index == 0 || config->kind != VN_GIVEN_SITES || config->residual)
        vn_graph_begin_block(&network->graph, "%s", name.text);
    if (!config->residual)
        return add_middle_unit(network, input, config, name, VN_RELU);

    size_t x = add_middle_unit(network, input, config, vn_module_named("middle.%zu.0", index), VN_RELU);
    x = add_middle_unit(network, x, config, vn_module_named("middle.%zu.1", index), VN_NO_ACTIVATION);
    return vn_add_sum(&network->graph, x, input, VN_RELU);
}

/* Of the 2D backbone. PyTorch folds z into the channels, as c * depth + z, before the first 2D layer. That is a 3D
 * convolution whose kernel is as deep as the grid, with the very same weights; so nothing is folded here. */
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

/* Appends its channels to the BEV feature map, which is the input value while it has none. */
static size_t add_deconvolution(vn_network *network, size_t input, const vn_deconv_config *config, size_t index,
                                size_t bev)
{
    vn_graph_begin_block(&network->graph, "up.%zu", index);

    size_t inputs = channels_of(network, input);
    size_t padding = (config->kernel - config->stride) / 2;
    vn_tensor_info shape = {.rank = 4, .shape = {inputs, inputs, config->kernel, config->kernel}};
    shape.shape[config->shrinks ? 0 : 1] = config->channels;
    unit module = unit_of(vn_module_named("up.%zu", index), shape, inputs, !config->shrinks);
    vn_convolution_layer slice = {
        .input = input,
        .window = {.kernel = {1, config->kernel, config->kernel},
                   .stride = {1, config->stride, config->stride},
                   .padding = {0, padding, padding},
                   .transposed = config->kernel > 1 && !config->shrinks},
    };

    for (size_t first = 0; first < config->channels; first += slice.channels) {
        slice.channels = vn_min(SLICE_CHANNELS, config->channels - first);
        size_t dense = vn_add_densify(&network->graph, add_unit(network, &module, &slice, first));
        bev = bev == VN_INPUT_VALUE ? dense : vn_add_concatenation(&network->graph, bev, dense);
    }
    return bev;
}

static vn_linear_module output_module(const vn_head_output *output, size_t inputs, size_t kernel)
{
    vn_tensor_info shape = {.rank = 4, .shape = {output->channels, inputs, kernel, kernel}};
    vn_linear_module module = vn_module_linear(output->name, shape, inputs, false);
    module.bias.start = output->bias;
    if (output->spread > 0)
        module.weight.spread = output->spread;
    return module;
}

/* All of the outputs are one pointwise convolution. */
static size_t add_pointwise_head(vn_network *network, size_t bev, const vn_head_outputs *outputs)
{
    vn_linear_module modules[VN_MAX_POINTWISE_OUTPUTS];
    for (size_t i = 0; i < outputs->count; i++)
        modules[i] = output_module(&outputs->items[i], channels_of(network, bev), 1);

    vn_convolution_layer layer = {bev, vn_head_output_start(outputs, outputs->count), VN_POINTWISE, .biased = true};
    return vn_module_convolution(&network->graph, &network->catalogue, &layer, modules, 0);
}

/* 3x3, from a dense map to another. */
static vn_convolution_layer dense_layer(size_t input, size_t channels)
{
    const vn_window window = {.kernel = {1, 3, 3}, .stride = {1, 1, 1}, .padding = {0, 1, 1}};
    return (vn_convolution_layer){input, channels, window, .reach = VN_GIVEN_SITES, .like = input};
}

static size_t add_dense_unit(vn_network *network, size_t input, size_t channels, vn_module_name name)
{
    vn_tensor_info shape = {.rank = 4, .shape = {channels, channels_of(network, input), 3, 3}};
    const unit module = unit_of(name, shape, shape.shape[1], false);
    const vn_convolution_layer layer = dense_layer(input, channels);
    return add_unit(network, &module, &layer, 0);
}

/* After a shared layer, each output has a branch of its own. */
static size_t add_branches(vn_network *network, size_t bev, const vn_head_outputs *outputs)
{
    vn_graph *graph = &network->graph;
    vn_graph_begin_block(graph, "shared");
    const size_t shared = add_dense_unit(network, bev, outputs->shared_channels, vn_module_named("shared"));

    vn_graph_begin_block(graph, "branches");
    size_t map = VN_INPUT_VALUE;
    for (const vn_head_output *output = outputs->items; output < outputs->items + outputs->count; output++) {
        size_t x = shared;
        for (size_t i = 0; i + 1 < output->layers; i++)
            x = add_dense_unit(network, x, outputs->shared_channels, vn_module_named("%s.%zu", output->name, i));

        const vn_linear_module module = output_module(output, outputs->shared_channels, 3);
        vn_convolution_layer last = dense_layer(x, output->channels);
        last.biased = true;
        x = vn_module_convolution(graph, &network->catalogue, &last, &module, 0);
        map = vn_add_to_join(graph, map, vn_head_output_start(outputs, outputs->count), x);
    }
    return map;
}

vn_status vn_network_build(vn_network *network, const vn_config *config, vn_error *error)
{
    *network = (vn_network){0};
    vn_graph *graph = &network->graph;
    bool learned = vn_encoder_learns(&config->encoder);
    vn_graph_start(graph, learned ? VN_LAYOUT_POINTS : VN_LAYOUT_VOXELS, vn_config_grid(config).padded,
                   input_features[config->encoder.kind] + vn_extra_count(config->extra_features));
    VN_TRY(vn_graph_status(graph, error));
    graph->norm_epsilon = (float)config->norm.epsilon;
    graph->norm_momentum = (float)config->norm.momentum;

    size_t x = learned ? add_encoder(network, &config->encoder) : VN_INPUT_VALUE;
    for (size_t i = 0; i < config->middle_count; i++)
        x = add_middle_layer(network, x, &config->middle[i], i);

    size_t bev = VN_INPUT_VALUE;
    for (size_t i = 0; i < config->bev_block_count; i++) {
        x = add_bev_block(network, x, &config->bev_blocks[i], i);
        bev = add_deconvolution(network, x, &config->bev_blocks[i].deconv, i, bev);
    }
    const vn_head_outputs outputs = vn_head_outputs_of(config);
    const size_t map = (outputs.shared_channels ? add_branches : add_pointwise_head)(network, bev, &outputs);

    VN_TRY(vn_graph_finish(graph, &map, 1, error));
    VN_TRY(vn_catalogue_status(&network->catalogue, error));
    if (graph->parameter_count > MAX_PARAMETERS)
        return VN_FAIL(error, VN_BAD_INPUT, "the network has %zu parameters; the limit is 2^28",
                       graph->parameter_count);

    network->map_height = vn_layout_of(graph, map)->extent[VN_Y];
    network->map_width = vn_layout_of(graph, map)->extent[VN_X];
    return VN_OK;
}

void vn_network_free(vn_network *network)
{
    vn_graph_free(&network->graph);
    vn_catalogue_free(&network->catalogue);
}

vn_head vn_network_head(const vn_network *network, const vn_config *config)
{
    return (vn_head){vn_head_kind_of(config), config, network->map_width, network->map_height,
                     vn_head_channel_count(config)};
}
