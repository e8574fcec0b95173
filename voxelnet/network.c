#include "voxelnet/network.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    /* An upsampled map is the widest tensor of all. Norms work by channel and the heads are sums over channels, so it
     * is built in slices of this many, and only one is in memory at a time. */
    SLICE_CHANNELS = 128,
    MAX_PARAMETERS = 1 << 28,
};

/* What PyTorch calls a module: a bias-free linear map "op", and its batch norm "bn". */
typedef struct {
    char name[32];
    vn_named_tensor weight;
} unit;

/* A unit's share that one node computes. */
typedef struct {
    size_t input, onto;
    size_t first_input;
    size_t first_output, outputs;
    vn_window window;
} unit_part;

static size_t channels_of(const vn_network *network, size_t value)
{
    return network->graph.values[value].channels;
}

/* `info` gives the weight's shape. Its untrained values are PyTorch's. */
static VN_PRINTF(4) unit unit_of(vn_tensor_info info, size_t inputs, bool transposed, const char *format, ...)
{
    unit result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.name, sizeof result.name, format, arguments);
    va_end(arguments);

    size_t outputs = info.shape[transposed ? 1 : 0];
    size_t elements = vn_tensor_elements(&info);
    snprintf(info.name, sizeof info.name, "%s.op.weight", result.name);
    result.weight = (vn_named_tensor){
        .info = info,
        .outputs = outputs,
        .inputs = inputs,
        .taps = elements / (outputs * inputs),
        .transposed = transposed,
        .spread = sqrtf((float)info.shape[0] / (float)elements),
    };
    return result;
}

static vn_named_tensor vector_of(const char *module, const char *member, size_t length, float start)
{
    vn_named_tensor tensor = {
        .info = {.rank = 1, .shape = {length}}, .outputs = length, .inputs = 1, .taps = 1, .start = start};
    snprintf(tensor.info.name, sizeof tensor.info.name, "%s.%s", module, member);
    return tensor;
}

static size_t add_map(vn_network *network, const unit *layer, const unit_part *part)
{
    vn_node node = vn_add_convolution(&network->graph, &(vn_convolution_layer){.input = part->input,
                                                                               .onto = part->onto,
                                                                               .channels = part->outputs,
                                                                               .window = part->window});
    vn_catalogue_add(&network->catalogue, &layer->weight,
                     (vn_piece){.first_output = part->first_output,
                                .outputs = part->outputs,
                                .first_input = part->first_input,
                                .inputs = channels_of(network, part->input),
                                .offset = node.parameters,
                                .stride = part->outputs});
    return node.output;
}

/* The map, then the norm. */
static size_t add_unit(vn_network *network, const unit *layer, const unit_part *part)
{
    static const char *const members[] = {"bn.weight", "bn.bias", "bn.running_mean", "bn.running_var"};
    static const float starts[] = {1, 0, 0, 1};

    vn_node node = vn_add_norm(&network->graph, add_map(network, layer, part));
    for (size_t i = 0; i < VN_COUNT(members); i++) {
        vn_named_tensor tensor = vector_of(layer->name, members[i], layer->weight.outputs, starts[i]);
        if (i >= 2)
            tensor.role = i == 2 ? VN_RUNNING_MEAN : VN_RUNNING_VARIANCE;

        size_t offset = (i < 2 ? node.parameters : node.statistics) + i % 2 * part->outputs;
        vn_catalogue_add(
            &network->catalogue, &tensor,
            (vn_piece){.first_output = part->first_output, .outputs = part->outputs, .inputs = 1, .offset = offset});
    }
    return node.output;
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
        size_t inputs = i ? 2 * width : width;
        unit layer =
            unit_of((vn_tensor_info){.rank = 2, .shape = {encoder->widths[i], inputs}}, inputs, false, "vfe.%zu", i);
        unit_part own = {.input = points, .outputs = encoder->widths[i], .window = VN_POINTWISE};

        if (i > 0) {
            unit_part shared = own;
            shared.input = vn_add_voxel_maximum(graph, points).output;
            shared.first_input = width;
            own.onto = vn_add_voxel_broadcast(graph, add_map(network, &layer, &shared), VN_NEW_VALUE).output;
        }
        points = add_unit(network, &layer, &own);
    }
    return vn_add_voxel_maximum(graph, points).output;
}

static size_t add_middle_layer(vn_network *network, size_t input, const vn_middle_config *config, size_t index)
{
    vn_graph_begin_block(&network->graph, "middle.%zu", index);

    unit_part whole = {.input = input, .outputs = config->channels};
    memcpy(whole.window.kernel, config->kernel_zyx, sizeof whole.window.kernel);
    memcpy(whole.window.stride, config->stride_zyx, sizeof whole.window.stride);
    memcpy(whole.window.padding, config->padding_zyx, sizeof whole.window.padding);

    const size_t *kernel = config->kernel_zyx;
    size_t inputs = channels_of(network, input);
    vn_tensor_info info = {.rank = 5, .shape = {config->channels, inputs, kernel[VN_Z], kernel[VN_Y], kernel[VN_X]}};
    unit layer = unit_of(info, inputs, false, "middle.%zu", index);
    return add_unit(network, &layer, &whole);
}

/* PyTorch folds z into the channels, as c * depth + z, before the first 2D layer. That is a 3D convolution whose kernel
 * is as deep as the grid, with the very same weights; so nothing is folded here. */
static size_t add_stage(vn_network *network, size_t input, const vn_stage_config *config, size_t index)
{
    vn_graph_begin_block(&network->graph, "down.%zu", index);

    for (size_t i = 0; i < config->layers; i++) {
        size_t depth = vn_max(vn_layout_of(&network->graph, input)->extent[VN_Z], 1);
        size_t stride = i ? 1 : config->stride;
        size_t inputs = channels_of(network, input);
        vn_window window = {.kernel = {depth, 3, 3}, .stride = {1, stride, stride}, .padding = {0, 1, 1}};

        vn_tensor_info info = {.rank = 4, .shape = {config->channels, inputs * depth, 3, 3}};
        unit layer = unit_of(info, inputs, false, "down.%zu.%zu", index, i);
        input = add_unit(network, &layer, &(unit_part){.input = input, .outputs = config->channels, .window = window});
    }
    return input;
}

vn_head_part vn_head_part_of(vn_head head, size_t part)
{
    static const char *const names[VN_HEADS] = {"score", "box", "direction"};
    const size_t starts[VN_HEADS + 1] = {0, vn_head_box(head, 0), vn_head_direction(head, 0), vn_head_channels(head)};
    return (vn_head_part){names[part], starts[part], starts[part + 1] - starts[part]};
}

/* The heads, as a sum that grows slice by slice over the upsampled channels. */
typedef struct {
    vn_head head;
    size_t inputs, inputs_done;
    size_t map; /* a value */
} head_sum;

static void add_heads(vn_network *network, size_t slice, head_sum *sum)
{
    size_t inputs = channels_of(network, slice);
    size_t channels = vn_head_channels(sum->head);
    vn_node node = vn_add_convolution(&network->graph, &(vn_convolution_layer){.input = slice,
                                                                               .channels = channels,
                                                                               .window = VN_POINTWISE,
                                                                               .biased = !sum->inputs_done});

    for (size_t i = 0; i < VN_HEADS; i++) {
        vn_head_part part = vn_head_part_of(sum->head, i);
        size_t offset = node.parameters + part.first_channel;

        /* Boxes start at their anchors, and scores at 1%, so that empty space does not swamp the first steps. */
        vn_named_tensor weight = vector_of(part.name, "weight", part.channels, 0);
        weight.inputs = weight.info.shape[1] = sum->inputs;
        weight.info.shape[2] = weight.info.shape[3] = 1;
        weight.info.rank = 4;
        weight.spread = i == VN_BOX_HEAD ? 0.001F * sqrtf(3) : 1 / sqrtf((float)sum->inputs);
        vn_named_tensor bias = vector_of(part.name, "bias", part.channels, i == VN_SCORE_HEAD ? -logf(99) : 0);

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

static void add_upsampling(vn_network *network, size_t input, const vn_up_config *config, size_t index, head_sum *sum)
{
    vn_graph_begin_block(&network->graph, "up.%zu", index);

    size_t inputs = channels_of(network, input);
    size_t padding = (config->kernel - config->stride) / 2;
    vn_tensor_info info = {.rank = 4, .shape = {inputs, config->channels, config->kernel, config->kernel}};
    unit layer = unit_of(info, inputs, true, "up.%zu", index);
    unit_part slice = {
        .input = input,
        .window = {.kernel = {1, config->kernel, config->kernel},
                   .stride = {1, config->stride, config->stride},
                   .padding = {0, padding, padding},
                   .transposed = config->kernel > 1},
    };

    for (; slice.first_output < config->channels; slice.first_output += slice.outputs) {
        slice.outputs = vn_min(SLICE_CHANNELS, config->channels - slice.first_output);
        add_heads(network, add_unit(network, &layer, &slice), sum);
    }
}

vn_status vn_network_build(vn_network *network, const vn_config *config, vn_error *error)
{
    *network = (vn_network){0};
    vn_graph *graph = &network->graph;
    vn_graph_start(graph, vn_config_grid(config).padded, VN_POINT_FEATURES);
    VN_TRY(vn_graph_status(graph, error));
    graph->norm_epsilon = (float)config->norm.epsilon;
    graph->norm_momentum = (float)config->norm.momentum;

    size_t x = add_encoder(network, &config->encoder);
    for (size_t i = 0; i < config->middle_count; i++)
        x = add_middle_layer(network, x, &config->middle[i], i);

    head_sum sum = {.head = vn_config_head(config), .map = VN_NEW_VALUE};
    for (size_t i = 0; i < config->stage_count; i++)
        sum.inputs += config->stages[i].up.channels;
    for (size_t i = 0; i < config->stage_count; i++) {
        x = add_stage(network, x, &config->stages[i], i);
        add_upsampling(network, x, &config->stages[i].up, i, &sum);
    }

    VN_TRY(vn_graph_status(graph, error));
    if (network->catalogue.failed)
        return VN_FAIL(error, VN_NO_MEMORY, "out of memory while building the network");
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
