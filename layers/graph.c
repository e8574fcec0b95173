#include "layers/graph.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "layers/operation.h"

static const char too_many_nodes[] = "goes past the limit of 512 operations";

void vn_graph_start(vn_graph *graph, vn_layout_kind input, const size_t grid[VN_AXES], size_t channels)
{
    *graph = (vn_graph){.norm_epsilon = 1e-5F, .norm_momentum = 0.1F};
    graph->nodes = vn_pool_take(&graph->pool, VN_MAX_NODES, sizeof(vn_node));
    graph->values = vn_pool_take(&graph->pool, VN_MAX_NODES + 1, sizeof(vn_value));
    graph->layouts = vn_pool_take(&graph->pool, VN_MAX_LAYOUTS, sizeof(vn_layout));
    if (graph->pool.failed)
        return;

    graph->layouts[graph->layout_count++] = (vn_layout){.kind = VN_LAYOUT_POINTS};
    graph->layouts[graph->layout_count++] = (vn_layout){.kind = input == VN_LAYOUT_VOLUME ? input : VN_LAYOUT_VOXELS,
                                                        .extent = {grid[VN_Z], grid[VN_Y], grid[VN_X]}};
    graph->values[graph->value_count++] =
        (vn_value){.layout = input == VN_LAYOUT_POINTS ? VN_POINTS_LAYOUT : VN_VOXELS_LAYOUT, .channels = channels};
}

vn_status vn_graph_status(const vn_graph *graph, vn_error *error)
{
    VN_TRY(vn_pool_status(&graph->pool, error));
    if (graph->fault)
        return VN_FAIL(error, VN_BAD_INPUT, "the network's block \"%s\" %s", graph->blocks[graph->block_count - 1].text,
                       graph->fault);
    return VN_OK;
}

void vn_graph_free(vn_graph *graph)
{
    vn_pool_free(&graph->pool);
}

bool vn_graph_require(vn_graph *graph, bool holds, const char *fault)
{
    if (vn_graph_is_sound(graph) && !holds)
        graph->fault = fault;
    return vn_graph_is_sound(graph);
}

void vn_graph_begin_block(vn_graph *graph, const char *format, ...)
{
    if (!vn_graph_require(graph, graph->block_count < VN_MAX_BLOCKS, "is the last of the 64 that a network may have"))
        return;

    vn_block_name *name = &graph->blocks[graph->block_count++];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name->text, sizeof name->text, format, arguments);
    va_end(arguments);
}

size_t vn_graph_layout(vn_graph *graph, const vn_layout *wanted)
{
    for (size_t i = 0; i < graph->layout_count; i++) {
        const vn_layout *layout = &graph->layouts[i];
        if (layout->kind == wanted->kind && memcmp(layout->extent, wanted->extent, sizeof layout->extent) == 0 &&
            layout->parent == wanted->parent && layout->exact == wanted->exact &&
            vn_window_equals(&layout->window, &wanted->window))
            return i;
    }
    if (!vn_graph_require(graph, graph->node_count < VN_MAX_NODES, too_many_nodes))
        return VN_POINTS_LAYOUT;

    vn_layout *layout = &graph->layouts[graph->layout_count];
    *layout = *wanted;
    if (layout->kind == VN_LAYOUT_CONVOLVED || layout->kind == VN_LAYOUT_RESAMPLED)
        vn_layout_link(layout, &graph->layouts[layout->parent], &graph->pool);
    return graph->layout_count++;
}

size_t vn_graph_derive(vn_graph *graph, size_t parent, const vn_window *window, bool exact)
{
    const vn_layout *from = &graph->layouts[parent];
    vn_layout wanted = {
        .kind = vn_layout_is_volume(from) ? VN_LAYOUT_RESAMPLED : VN_LAYOUT_CONVOLVED,
        .parent = parent,
        .window = *window,
        .exact = exact && !vn_layout_is_volume(from),
    };
    for (size_t axis = 0; axis < VN_AXES; axis++) {
        wanted.extent[axis] = vn_window_extent(window, axis, from->extent[axis]);
        vn_graph_require(graph, wanted.extent[axis] > 0, "has a kernel that is larger than its input grid");
        vn_graph_require(graph, wanted.extent[axis] <= VN_MAX_EXTENT, "has a grid over 16,384 cells long");
    }
    return vn_graph_layout(graph, &wanted);
}

static size_t add_value(vn_graph *graph, vn_value value)
{
    if (!vn_graph_require(graph, graph->value_count <= VN_MAX_NODES, too_many_nodes))
        return VN_INPUT_VALUE;
    graph->values[graph->value_count] = value;
    return graph->value_count++;
}

size_t vn_add_concatenation(vn_graph *graph, size_t a, size_t b)
{
    if (!vn_graph_is_sound(graph))
        return VN_INPUT_VALUE;

    const vn_layout *first = vn_layout_of(graph, a);
    const vn_layout *second = vn_layout_of(graph, b);
    bool alike_volumes = vn_layout_is_volume(first) && vn_layout_is_volume(second) &&
                         memcmp(first->extent, second->extent, sizeof first->extent) == 0;
    vn_graph_require(graph, first == second || alike_volumes, "concatenates a tensor with one of another shape");
    return add_value(graph, (vn_value){graph->values[a].layout, graph->values[a].channels + graph->values[b].channels,
                                       .concatenated = true, .parts = {a, b}});
}

size_t vn_graph_append(vn_graph *graph, vn_node node, size_t layout, size_t channels)
{
    node.input_count = vn_max(node.input_count, 1);
    vn_graph_require(graph, graph->node_count < VN_MAX_NODES, too_many_nodes);
    vn_graph_require(graph, channels <= VN_MAX_CHANNELS, "goes past the limit of 1,024 channels");
    for (size_t i = 0; i < node.input_count; i++)
        vn_graph_require(graph, !graph->values[node.inputs[i]].concatenated,
                         "gives a concatenation to a layer that is no convolution");
    if (node.output == VN_INPUT_VALUE)
        node.output = add_value(graph, (vn_value){.layout = layout, .channels = channels});
    if (!vn_graph_is_sound(graph))
        return VN_INPUT_VALUE;

    assert(graph->block_count > 0 && graph->values[node.output].layout == layout);
    node.block = graph->block_count - 1;
    node.parameters = graph->parameter_count;
    node.statistics = graph->statistic_count;
    graph->parameter_count += node.parameter_count;
    graph->nodes[graph->node_count++] = node;
    return node.output;
}
