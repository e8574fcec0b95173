/* The passes that finish a graph. A builder says what PyTorch would; these keep the large tensors from being formed. */
#include <assert.h>
#include <string.h>

#include "layers/operation.h"

static void count_uses(vn_graph *graph)
{
    for (vn_value *value = graph->values; value < graph->values + graph->value_count; value++)
        value->writers = value->first_writer = value->readers = 0;

    for (uint32_t index = 0; index < graph->node_count; index++) {
        const vn_node *node = &graph->nodes[index];
        vn_value *output = &graph->values[node->output];
        if (output->writers++ == 0)
            output->first_writer = index;
        output->redone = node->operation->elementwise && !graph->values[node->input].redone;

        for (size_t i = 0; i < node->input_count; i++) {
            graph->values[node->inputs[i]].readers++;
            graph->values[node->inputs[i]].last_reader = index;
        }
    }
}

/* Whether it only leads from one node to another. */
static bool is_private(const vn_value *value)
{
    return value->writers == 1 && value->readers == 1 && !value->is_output;
}

/* A pointwise convolution of repeated rows is the repeated convolution of those rows, and a convolution from one dense
 * map to another is the exact one, densified. So it changes places with the node that repeats them, and runs on fewer
 * rows, as soon as they are there. */
static void hoist_product(vn_graph *graph, size_t index)
{
    vn_node product = graph->nodes[index];
    vn_value *between = &graph->values[product.input];
    vn_node *place = &graph->nodes[between->first_writer];
    if (!product.operation->product || !is_private(between) || !place->operation->repeats)
        return;
    const bool keeps_grid = graph->values[product.output].layout == between->layout;
    if ((product.link || product.biased) && !(keeps_grid && vn_layout_of(graph, place->input)->exact))
        return;

    between->layout = graph->values[place->input].layout;
    if (product.link) {
        between->layout = vn_graph_derive(graph, between->layout, &product.window, true);
        product.link = graph->layouts[between->layout].site_link;
        product.region_link = graph->layouts[between->layout].region_link;
        product.reach = VN_EXACT;
    }
    between->channels = graph->values[product.output].channels;
    memmove(place + 1, place, (index - between->first_writer) * sizeof *place);

    place[1].input = product.input;
    place[1].output = product.output;
    product.input = place->input;
    product.output = place->output;
    product.block = place->block;
    *place = product;
    count_uses(graph);
}

static bool can_accumulate(const vn_graph *graph, size_t term)
{
    const vn_value *value = &graph->values[term];
    bool can = value->writers > 0 && value->readers == 1 && !value->is_output;
    for (const vn_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        can &= node->output != term || node->operation->accumulates;
    return can;
}

/* Where a sum's terms have no other use, their writers add straight to its output, and it goes. Says whether it has. */
static bool dissolve_sum(vn_graph *graph, size_t index)
{
    const vn_node sum = graph->nodes[index];
    if (sum.input_count < 2 || sum.link || !can_accumulate(graph, sum.inputs[0]) ||
        !can_accumulate(graph, sum.inputs[1]))
        return false;

    for (vn_node *node = graph->nodes; node < graph->nodes + index; node++)
        if (node->output == sum.inputs[0] || node->output == sum.inputs[1])
            node->output = sum.output;
    memmove(&graph->nodes[index], &graph->nodes[index + 1], (--graph->node_count - index) * sizeof sum);
    count_uses(graph);
    return true;
}

/* A convolution may finish its tiles with its norm or activation, and take them through a pointwise convolution after
 * that. So a deconvolved BEV map goes to the heads without ever being stored. */
static void fuse(vn_graph *graph, uint32_t index)
{
    vn_node *node = &graph->nodes[index];
    node->fusion[0] = index;
    node->fused = 0;

    const vn_value *value = &graph->values[node->output];
    while (node->operation->product && node->fused < VN_MAX_FUSED && is_private(value)) {
        const vn_node *next = &graph->nodes[value->last_reader];
        if (node->fused == 0 ? !next->operation->elementwise || next->operation->always_gathers
                             : !next->operation->product || next->link)
            return;
        node->fusion[++node->fused] = value->last_reader;
        value = &graph->values[next->output];
    }
}

vn_status vn_graph_finish(vn_graph *graph, const size_t *outputs, size_t count, vn_error *error)
{
    VN_TRY(vn_graph_status(graph, error));
    assert(count >= 1 && count <= VN_MAX_OUTPUTS);
    count_uses(graph);
    while (graph->output_count > 0)
        graph->values[graph->outputs[--graph->output_count]].is_output = false;
    for (size_t i = 0; i < count; i++) {
        assert(graph->values[outputs[i]].writers > 0 && !graph->values[outputs[i]].is_output);
        graph->values[outputs[i]].is_output = true;
        graph->outputs[graph->output_count++] = outputs[i];
    }

    for (const vn_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (!graph->values[node->output].readers && !graph->values[node->output].is_output)
            return VN_FAIL(error, VN_BAD_INPUT, "the network's block \"%s\" has a layer whose output nothing reads",
                           graph->blocks[node->block].text);

    for (size_t index = 0; index < graph->node_count; index++)
        hoist_product(graph, index);
    for (size_t index = 0; index < graph->node_count;)
        index += !dissolve_sum(graph, index);
    for (uint32_t index = 0; index < graph->node_count; index++)
        fuse(graph, index);
    return vn_graph_status(graph, error);
}
