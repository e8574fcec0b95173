/* One of PyTorch's layers may be several of the graph's nodes: slices of its output channels, or parts of its input.
 * The catalogue says whose weights each node has. */
#include "tools/explaining/counts.h"

#include <string.h>

#include "core/cpu/convolution.h"

const char *const vn_layer_kind_names[VN_KINDS] = {
    [VN_KIND_LINEAR] = "linear",   [VN_KIND_INPUT] = "input", [VN_KIND_SUBMANIFOLD] = "submanifold",
    [VN_KIND_REGULAR] = "regular", [VN_KIND_EXACT] = "exact", [VN_KIND_TRANSPOSED] = "transposed",
    [VN_KIND_DENSE] = "dense",
};

enum {
    LINEAR_RANK = 2, /* of a weight, and of the layer's output too */
    MAP_RANK = 4,
    VOLUME_RANK = 5,
};

uint64_t vn_dense_shape_bytes(const vn_dense_shape *shape)
{
    uint64_t bytes = sizeof(float);
    for (size_t i = 0; i < shape->rank; i++)
        bytes *= shape->size[i];
    return bytes;
}

static const vn_sites *sites_of(const vn_executor *executor, size_t value)
{
    return &executor->sites[executor->graph->values[value].layout];
}

static uint64_t bytes_of(const vn_executor *executor, size_t value)
{
    return vn_schedule_row_bytes(&executor->schedule, value, sites_of(executor, value)->rows) +
           vn_background_bytes(executor->graph, value);
}

/* [points, channels], [1, channels, y, x] or [1, channels, z, y, x]. */
static vn_dense_shape shape_of(const vn_sites *sites, size_t channels, size_t rank)
{
    vn_dense_shape shape = {rank, {rank == LINEAR_RANK ? sites->rows : 1, channels}};
    for (size_t i = LINEAR_RANK; i < rank; i++)
        shape.size[i] = sites->extent[VN_AXES + i - rank];
    return shape;
}

static void describe_output(const vn_executor *executor, size_t value, size_t channels, size_t rank,
                            vn_layer_count *layer)
{
    layer->output = sites_of(executor, value);
    layer->shape = shape_of(layer->output, channels, rank);
    layer->active_rows = layer->output->rows;
    layer->background_rows = vn_layout_of(executor->graph, value)->regions.grid.rows;
    layer->cost.dense_bytes = vn_dense_shape_bytes(&layer->shape);
}

static const vn_piece *weights_of(const vn_catalogue *catalogue, const vn_node *node)
{
    const vn_piece *piece = catalogue->pieces;
    while (piece->offset != node->parameters || catalogue->tensors[piece->tensor].role != VN_PARAMETER)
        piece++;
    return piece;
}

static vn_layer_kind kind_of(const vn_graph *graph, const vn_node *node, const vn_named_tensor *weight)
{
    static const vn_layer_kind by_reach[] = {
        [VN_EXACT] = VN_KIND_EXACT, [VN_ACTIVE_ONLY] = VN_KIND_REGULAR, [VN_GIVEN_SITES] = VN_KIND_SUBMANIFOLD};
    if (weight->info.rank == LINEAR_RANK)
        return VN_KIND_LINEAR;
    if (vn_layout_of(graph, node->output)->kind == VN_LAYOUT_DENSE)
        return VN_KIND_DENSE;
    return weight->transposed ? VN_KIND_TRANSPOSED : by_reach[node->reach];
}

/* A layer whose parts run between others' is listed where its last part is. */
static vn_layer_count *layer_named(vn_network_count *count, vn_module_name name, vn_layer_kind kind)
{
    size_t at = 0;
    while (at < count->layer_count && strcmp(count->layers[at].name.text, name.text) != 0)
        at++;
    if (at == count->layer_count)
        count->layers[count->layer_count++] = (vn_layer_count){name, .kind = kind};

    const vn_layer_count layer = count->layers[at];
    memmove(&count->layers[at], &count->layers[at + 1], (count->layer_count - 1 - at) * sizeof layer);
    count->layers[count->layer_count - 1] = layer;
    return &count->layers[count->layer_count - 1];
}

static void add_input(const vn_executor *executor, const vn_node *reader, vn_network_count *count)
{
    vn_layer_count *input = layer_named(count, vn_module_named("voxels"), VN_KIND_INPUT);
    input->input = sites_of(executor, reader->input);
    describe_output(executor, reader->input, executor->graph->values[reader->input].channels, VOLUME_RANK, input);
    input->cost.bytes = bytes_of(executor, reader->input);

    count->padded_input = input->shape;
    for (size_t axis = 0; axis < VN_AXES; axis++)
        count->padded_input.size[LINEAR_RANK + axis] += 2 * reader->window.padding[axis];
}

/* A dense layer applies its whole kernel at each output site, padding and all; a transposed one, at each input site. */
static uint64_t dense_pairs(const vn_executor *executor, const vn_node *node, vn_layer_kind kind)
{
    if (kind == VN_KIND_LINEAR)
        return executor->rows[VN_POINTS_LAYOUT];
    const vn_sites *sites = sites_of(executor, node->window.transposed ? node->input : node->output);
    return (uint64_t)vn_dense_sites(1, sites->extent).rows * vn_window_taps(&node->window);
}

static void add_work(const vn_executor *executor, const vn_node *node, vn_layer_count *layer)
{
    const size_t index = (size_t)(node - executor->graph->nodes);
    const vn_convolution active = vn_executor_product(executor, index, VN_ACTIVE_HALF);
    const vn_convolution background = vn_executor_product(executor, index, VN_BACKGROUND_HALF);
    const uint64_t pairs = vn_pairs_count(&active.pairing);
    const uint64_t flops_per_pair = 2 * (uint64_t)active.input.columns * active.output.columns;

    /* Slices of a layer's channels meet the same pairs, which count once. */
    layer->cost.pairs += layer->input == active.pairing.input ? 0 : pairs;
    layer->input = active.pairing.input;
    layer->window = node->window;

    layer->cost.flops += pairs * flops_per_pair;
    layer->cost.background_flops += vn_pairs_count(&background.pairing) * flops_per_pair;
    layer->cost.dense_flops += dense_pairs(executor, node, layer->kind) * flops_per_pair;
    layer->by_winograd |= pairs && vn_winograd_is_taken(&executor->device, &active);
}

static void add_costs(vn_layer_cost *total, const vn_layer_cost *cost)
{
    total->dense_bytes += cost->dense_bytes;
    total->dense_flops += cost->dense_flops;
    total->pairs += cost->pairs;
    total->bytes += cost->bytes;
    total->flops += cost->flops;
    total->background_flops += cost->background_flops;
}

/* A layer with a norm has its weights as NAME.op.weight. Any others are the heads'. */
static void add_convolution(const vn_executor *executor, const vn_catalogue *catalogue, const vn_node *node,
                            vn_network_count *count, vn_layer_count *heads)
{
    const vn_piece *piece = weights_of(catalogue, node);
    const vn_named_tensor *weight = &catalogue->tensors[piece->tensor];
    const char *name_end = strstr(weight->info.name, ".op.weight");
    if (!name_end) {
        add_work(executor, node, heads);
        return;
    }

    if (weight->info.rank > LINEAR_RANK && !count->padded_input.rank)
        add_input(executor, node, count);
    vn_module_name name = vn_module_named("%.*s", (int)(name_end - weight->info.name), weight->info.name);
    vn_layer_count *layer = layer_named(count, name, kind_of(executor->graph, node, weight));
    add_work(executor, node, layer);

    /* The other parts of an input only add to the output of the first. */
    if (piece->first_input == 0) {
        describe_output(executor, node->output, weight->outputs, weight->info.rank, layer);
        layer->cost.bytes += bytes_of(executor, node->output);
    }
}

void vn_count_network(const vn_executor *executor, const vn_catalogue *catalogue, vn_network_count *count)
{
    const vn_graph *graph = executor->graph;
    vn_layer_count heads = {vn_module_named("heads"), .kind = VN_KIND_DENSE};
    *count = (vn_network_count){0};
    for (const vn_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node->operation->product)
            add_convolution(executor, catalogue, node, count, &heads);

    const size_t map = vn_graph_output(graph);
    describe_output(executor, map, graph->values[map].channels, MAP_RANK, &heads);
    heads.cost.bytes = bytes_of(executor, map);
    count->layers[count->layer_count++] = heads;

    for (size_t i = 0; i < count->layer_count; i++)
        add_costs(&count->total, &count->layers[i].cost);
}
