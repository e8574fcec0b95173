#include "examples/lessons/engine.h"

#include "core/cpu/path.h"
#include "layers/norm.h"
#include "voxelnet/model/network.h"

static const vn_device cpu = {.kernels = &vn_cpu_kernels, .threads = 1};

engine *engine_start(const sketch *scan, size_t channels)
{
    const size_t extent[VN_AXES] = {1, (size_t)scan->height, (size_t)scan->width};
    if (strlen(scan->marks) != extent[VN_Y] * extent[VN_X])
        must(VN_FAIL(&failure, VN_BAD_INPUT, "the sketch has %zu sites, and should have %d lines of %d",
                     strlen(scan->marks), scan->height, scan->width));

    uint32_t *first_voxel = take(2, sizeof *first_voxel);
    uint32_t *cells = take(count_marks(scan), sizeof *cells);
    for (uint32_t site = 0; scan->marks[site]; site++)
        if (scan->marks[site] == '#')
            cells[first_voxel[1]++] = site;

    engine *real = take(1, sizeof *real);
    real->voxels = (vn_voxels){.samples = 1, .first_voxel = first_voxel, .cells = cells};
    real->voxels.first_point = take(count_marks(scan) + 1, sizeof(uint32_t));
    vn_graph_start(&real->graph, VN_LAYOUT_VOXELS, extent, channels);
    vn_graph_begin_block(&real->graph, "first");
    return real;
}

void engine_free(engine *real)
{
    vn_arena_destroy(&cpu, &real->arena);
    vn_view_destroy(&cpu, &real->gradients);
    vn_weights_destroy(&cpu, &real->weights);
    vn_executor_destroy(&real->executor);
    vn_graph_free(&real->graph);
}

static void follow(engine *real, size_t output, const float *parameters)
{
    must(vn_graph_status(&real->graph, &failure));
    real->last = output;
    real->given[real->graph.node_count - 1] = parameters;
}

void engine_add_convolution(engine *real, vn_reach reach, size_t channels, const float *weights)
{
    const vn_convolution_layer layer = {
        .input = real->last,
        .channels = channels,
        .window = {.kernel = {1, 3, 3}, .stride = {1, 1, 1}, .padding = {0, 1, 1}},
        .reach = reach,
        .like = real->last,
    };
    follow(real, vn_add_convolution(&real->graph, &layer), weights);
}

void engine_add_norm(engine *real, const float *affine)
{
    follow(real, vn_add_norm(&real->graph, real->last, VN_RELU), affine);
}

void engine_add_relu(engine *real)
{
    follow(real, vn_add_activation(&real->graph, real->last, VN_RELU), NULL);
}

void engine_add_densify(engine *real)
{
    follow(real, vn_add_densify(&real->graph, real->last), NULL);
}

static void load_weights(engine *real)
{
    const vn_graph *graph = &real->graph;
    must(vn_weights_create(&cpu, graph, &real->weights, &failure));
    must(vn_view_create(&cpu, graph->parameter_count, VN_F32, &real->gradients, &failure));

    float *parameters = cpu.kernels->map(real->weights.parameters);
    for (size_t node = 0; node < graph->node_count; node++)
        for (size_t i = 0; i < graph->nodes[node].parameter_count; i++)
            *parameters++ = real->given[node][i];
    cpu.kernels->unmap(real->weights.parameters);
}

size_t engine_plan(engine *real, vn_checkpointing checkpointing)
{
    must(vn_graph_finish(&real->graph, &real->last, 1, &failure));
    load_weights(real);
    const vn_batch_limits limits = {.samples = 1, .voxels = real->voxels.first_voxel[1]};
    vn_executor *executor = &real->executor;
    must(vn_executor_create(
        executor, &(vn_executor_options){&real->graph, cpu, real->weights, limits, .training = true}, &failure));

    vn_executor_survey(executor, &real->voxels);
    vn_schedule_fit(&executor->schedule, executor->rows, checkpointing, SIZE_MAX);
    must(vn_arena_create(&cpu, executor->schedule.arena_bytes, 0, &real->arena, &failure));
    return vn_schedule_total_cost(&executor->schedule, executor->rows).bytes;
}

size_t engine_active_rows(const engine *real, size_t node)
{
    return real->executor.rows[real->graph.values[real->graph.nodes[node].output].layout];
}

size_t engine_background_rows(const engine *real, size_t node)
{
    return vn_layout_of(&real->graph, real->graph.nodes[node].output)->regions.grid.rows;
}

size_t engine_list_pairs(const engine *real, int begin, int end, pair *pairs)
{
    const vn_pairing pairing = vn_executor_product(&real->executor, 0, VN_ACTIVE_HALF).pairing;
    vn_pairs found;
    vn_pairs_start(&found, &pairing, (size_t)begin, (size_t)end);
    size_t count = 0;
    for (size_t tap = 0; tap < vn_pairing_taps(&pairing); tap++) {
        vn_cpu_path_of(&real->executor.device)->loops->find_pairs(&found, tap, 0);
        for (size_t i = 0; i < found.count; i++)
            pairs[count++] = (pair){(int)tap, (int)found.inputs[i], begin + (int)found.outputs[i]};
    }
    return count;
}

static void fill(vn_view view, const float *values)
{
    memcpy(cpu.kernels->draft(view), values, view.rows * view.columns * sizeof *values);
    cpu.kernels->unmap(view);
}

const float *engine_forward(engine *real, const float *rows)
{
    fill(vn_executor_begin(&real->executor, real->arena), rows);
    vn_executor_forward(&real->executor);
    real->output = vn_executor_output(&real->executor, 0).rows;
    return cpu.kernels->read(real->output);
}

void engine_backward(engine *real, float *gradients)
{
    fill(vn_executor_output_gradient(&real->executor, 0).rows, cpu.kernels->read(real->output));
    vn_executor_backward(&real->executor, real->gradients);

    const vn_graph *graph = &real->graph;
    const float *all = cpu.kernels->read(real->gradients);
    for (size_t node = 0; node < graph->node_count; node++)
        for (size_t i = 0; !vn_is_batch_norm(&graph->nodes[node]) && i < graph->nodes[node].parameter_count; i++)
            *gradients++ = all[graph->nodes[node].parameters + i];
}

preset_layer engine_first_3d_layer(const char *preset)
{
    vn_config config;
    vn_network network;
    must(vn_config_preset(preset, &config, &failure));
    must(vn_network_build(&network, &config, &failure));

    const vn_graph *graph = &network.graph;
    const vn_node *node = graph->nodes;
    while (!node->link)
        node++;
    size_t padded_sites = 1;
    for (size_t axis = 0; axis < VN_AXES; axis++)
        padded_sites *= vn_layout_of(graph, node->input)->extent[axis] + 2 * node->window.padding[axis];

    const preset_layer layer = {
        .padded_sites = padded_sites,
        .output_sites = vn_dense_sites(1, vn_layout_of(graph, node->output)->extent).rows,
        .taps = vn_window_taps(&node->window),
        .input_channels = graph->values[node->input].channels,
        .output_channels = graph->values[node->output].channels,
    };
    vn_network_free(&network);
    return layer;
}
