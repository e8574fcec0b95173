#include "layers/module.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

vn_module_name vn_module_named(const char *format, ...)
{
    vn_module_name name;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name.text, sizeof name.text, format, arguments);
    va_end(arguments);
    return name;
}

vn_named_tensor vn_module_weight(const char *name, vn_tensor_info shape, size_t inputs, bool transposed)
{
    size_t outputs = shape.shape[transposed ? 1 : 0];
    size_t elements = vn_tensor_elements(&shape);
    snprintf(shape.name, sizeof shape.name, "%s.weight", name);
    return (vn_named_tensor){
        .info = shape,
        .outputs = outputs,
        .inputs = inputs,
        .taps = elements / (outputs * inputs),
        .transposed = transposed,
        .spread = sqrtf((float)shape.shape[0] / (float)elements),
    };
}

vn_named_tensor vn_module_vector(const char *name, const char *member, size_t length, float start)
{
    vn_named_tensor tensor = {
        .info = {.rank = 1, .shape = {length}}, .outputs = length, .inputs = 1, .taps = 1, .start = start};
    snprintf(tensor.info.name, sizeof tensor.info.name, "%s.%s", name, member);
    return tensor;
}

size_t vn_module_convolution(vn_graph *graph, vn_catalogue *catalogue, const vn_convolution_layer *layer,
                             const vn_named_tensor *weight, const vn_named_tensor *bias, vn_module_offset offset)
{
    vn_node node = vn_add_convolution(graph, layer);
    vn_piece piece = {
        .first_output = offset.output,
        .outputs = layer->channels,
        .first_input = offset.input,
        .inputs = graph->values[layer->input].channels,
        .offset = node.parameters,
        .stride = layer->channels,
    };
    vn_catalogue_add(catalogue, weight, piece);

    if (layer->biased)
        vn_catalogue_add(catalogue, bias,
                         (vn_piece){.first_output = offset.output,
                                    .outputs = layer->channels,
                                    .inputs = 1,
                                    .offset = node.parameters + weight->taps * piece.inputs * piece.outputs});
    return node.output;
}

size_t vn_module_norm(const vn_graph *graph, vn_catalogue *catalogue, vn_node node, const char *name, size_t channels,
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

    size_t width = graph->values[node.output].channels;
    bool tracks = node.operation && node.operation->run[VN_TRACK];
    for (size_t i = 0; i < (tracks ? 4 : 2); i++) {
        vn_named_tensor tensor = vn_module_vector(name, members[i].member, channels, members[i].start);
        tensor.role = members[i].role;
        size_t offset = (tensor.role == VN_PARAMETER ? node.parameters : node.statistics) + i % 2 * width;
        vn_catalogue_add(catalogue, &tensor,
                         (vn_piece){.first_output = first_channel, .outputs = width, .inputs = 1, .offset = offset});
    }
    return node.output;
}
