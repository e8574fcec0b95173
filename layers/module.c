#include "layers/module.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "layers/norm.h"

vn_module_name vn_module_named(const char *format, ...)
{
    vn_module_name name;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name.text, sizeof name.text, format, arguments);
    va_end(arguments);
    return name;
}

static vn_named_tensor vector_of(const char *name, const char *member, size_t length, float start)
{
    vn_named_tensor tensor = {
        .info = {.rank = 1, .shape = {length}}, .outputs = length, .inputs = 1, .taps = 1, .start = start};
    snprintf(tensor.info.name, sizeof tensor.info.name, "%s.%s", name, member);
    return tensor;
}

vn_linear_module vn_module_linear(const char *name, vn_tensor_info shape, size_t inputs, bool transposed)
{
    size_t outputs = shape.shape[transposed ? 1 : 0];
    size_t elements = vn_tensor_elements(&shape);
    snprintf(shape.name, sizeof shape.name, "%s.weight", name);
    vn_named_tensor weight = {
        .info = shape,
        .outputs = outputs,
        .inputs = inputs,
        .taps = elements / (outputs * inputs),
        .transposed = transposed,
        .spread = sqrtf((float)shape.shape[0] / (float)elements),
    };
    return (vn_linear_module){weight, vector_of(name, "bias", outputs, 0)};
}

/* `piece` has a node's inputs and stride, and where its outputs start. */
static void name_part(vn_catalogue *catalogue, const vn_node *node, const vn_linear_module *module, vn_piece piece)
{
    for (size_t column = 0; column < piece.stride; column += piece.outputs, module++) {
        piece.outputs = vn_min(module->weight.outputs - piece.first_output, piece.stride - column);
        piece.offset = node->parameters + column;
        vn_catalogue_add(catalogue, &module->weight, piece);
        if (node->biased)
            vn_catalogue_add(catalogue, &module->bias,
                             (vn_piece){.first_output = piece.first_output,
                                        .outputs = piece.outputs,
                                        .inputs = 1,
                                        .offset = piece.offset + node->parameter_count - piece.stride});
    }
}

size_t vn_module_convolution(vn_graph *graph, vn_catalogue *catalogue, const vn_convolution_layer *layer,
                             const vn_linear_module *modules, size_t first_output)
{
    size_t index = graph->node_count;
    size_t output = vn_add_convolution(graph, layer);

    vn_piece piece = {.first_output = first_output, .stride = layer->channels};
    for (; index < graph->node_count && graph->nodes[index].operation->product; index++) {
        piece.first_input += piece.inputs;
        piece.inputs = graph->values[graph->nodes[index].input].channels;
        name_part(catalogue, &graph->nodes[index], modules, piece);
    }
    return output;
}

void vn_module_norm(const vn_graph *graph, vn_catalogue *catalogue, const char *name, size_t channels,
                    size_t first_channel)
{
    static const struct {
        const char *member;
        vn_tensor_role role;
        float start;
    } members[] = {{"weight", VN_PARAMETER, 1},
                   {"bias", VN_PARAMETER, 0},
                   {"running_mean", VN_RUNNING_MEAN, 0},
                   {"running_var", VN_RUNNING_VARIANCE, 1}};

    if (!vn_graph_is_sound(graph))
        return;

    const vn_node *node = &graph->nodes[graph->node_count - 1];
    size_t width = graph->values[node->output].channels;
    for (size_t i = 0; i < (vn_is_batch_norm(node) ? 4 : 2); i++) {
        vn_named_tensor tensor = vector_of(name, members[i].member, channels, members[i].start);
        tensor.role = members[i].role;
        size_t offset = (tensor.role == VN_PARAMETER ? node->parameters : node->statistics) + i % 2 * width;
        vn_catalogue_add(catalogue, &tensor,
                         (vn_piece){.first_output = first_channel, .outputs = width, .inputs = 1, .offset = offset});
    }
}
