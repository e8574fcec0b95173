#include "layers/executor.h"

#include <assert.h>
#include <math.h>

/* Moments and sums have room for each sample apart. */
enum {
    SUMS = 2 * VN_MAX_CHANNELS
};

vn_status vn_weights_create(const vn_device *device, const vn_graph *graph, vn_weights *weights, vn_error *error)
{
    VN_TRY(vn_view_create(device, graph->parameter_count, VN_F32, &weights->parameters, error));
    return vn_view_create(device, graph->statistic_count, VN_F32, &weights->statistics, error);
}

void vn_weights_destroy(const vn_device *device, vn_weights *weights)
{
    vn_view_destroy(device, &weights->parameters);
    vn_view_destroy(device, &weights->statistics);
}

size_t vn_executor_max_samples(const vn_graph *graph)
{
    size_t cells = 1;
    for (size_t i = 0; i < graph->layout_count; i++)
        cells = vn_max(cells, vn_dense_sites(1, graph->layouts[i].extent).rows);
    return (VN_NONE - 1) / cells;
}

vn_status vn_executor_check_samples(const vn_graph *graph, size_t samples, vn_error *error)
{
    if (samples > vn_executor_max_samples(graph))
        return VN_FAIL(error, VN_BAD_INPUT,
                       "a batch of %zu has over 2^32 grid cells; use a smaller grid, or a batch of at most %zu",
                       samples, vn_executor_max_samples(graph));
    return VN_OK;
}

static size_t norm_bytes(const vn_graph *graph, vn_batch_limits limits)
{
    return (limits.samples + 1) * graph->statistic_count * sizeof(float) + limits.samples * SUMS * sizeof(double);
}

size_t vn_executor_device_bytes(const vn_graph *graph, const vn_kernels *kernels, vn_batch_limits limits)
{
    return vn_tables_bound(graph, kernels, limits).bytes + norm_bytes(graph, limits);
}

size_t vn_executor_bytes(const vn_graph *graph, vn_batch_limits limits)
{
    return vn_sites_bytes(graph, limits) + graph->layout_count * sizeof(size_t) + vn_schedule_bytes(graph) +
           vn_tables_bound(graph, &vn_cpu_kernels, limits).count * sizeof(vn_table) + norm_bytes(graph, limits);
}

vn_status vn_executor_create(vn_executor *executor, const vn_executor_options *options, vn_error *error)
{
    const vn_graph *graph = options->graph;
    const vn_kernels *kernels = options->device.kernels;
    *executor = (vn_executor){.graph = graph,
                              .device = options->device,
                              .weights = options->weights,
                              .keeps_backgrounds = options->keeps_backgrounds,
                              .momentum = graph->norm_momentum,
                              .pool.workspace = options->device.workspace};

    VN_TRY(vn_executor_check_samples(graph, options->limits.samples, error));
    VN_TRY(kernels->open(&executor->device, error));

    executor->sites = vn_sites_reserve(graph, options->limits, &executor->pool);
    executor->rows = vn_pool_take(&executor->pool, graph->layout_count, sizeof(size_t));
    vn_schedule_reserve(&executor->schedule, graph, &executor->device, options->training, &executor->pool);
    const vn_table_list most = vn_tables_bound(graph, kernels, options->limits);
    vn_table *tables = vn_pool_take(&executor->pool, most.count, sizeof *tables);
    VN_TRY(vn_pool_status(&executor->pool, error));

    executor->device.table_copies = kernels->allocate(&executor->device, kernels->footprint(0, most.bytes), error);
    if (!executor->device.table_copies)
        return VN_NO_MEMORY;
    executor->tables = vn_tables_send_graph(graph, tables, &executor->device);

    VN_TRY(vn_view_create(&executor->device, (options->limits.samples + 1) * graph->statistic_count, VN_F32,
                          &executor->moments, error));
    float *moments = kernels->draft(executor->moments);
    for (size_t i = 0; i < executor->moments.columns; i++)
        moments[i] = NAN; /* an instance norm observes nothing */
    kernels->unmap(executor->moments);
    return vn_view_create(&executor->device, options->limits.samples * SUMS, VN_F64, &executor->sums, error);
}

void vn_executor_destroy(vn_executor *executor)
{
    vn_view_destroy(&executor->device, &executor->moments);
    vn_view_destroy(&executor->device, &executor->sums);
    vn_view_destroy(&executor->device, &(vn_view){.buffer = executor->device.table_copies});
    executor->device.table_copies = NULL;
    vn_pool_free(&executor->pool);
}

void vn_executor_use_threads(vn_executor *executor, size_t threads)
{
    if (executor->device.threads == threads)
        return;

    executor->device.threads = threads;
    vn_schedule_size_scratch(&executor->schedule, &executor->device);
}

void vn_executor_survey(vn_executor *executor, const vn_voxels *voxels)
{
    vn_sites_build(executor->graph, voxels, executor->sites);
    for (size_t i = 0; i < executor->graph->layout_count; i++)
        executor->rows[i] = executor->sites[i].rows;
    executor->first_point = voxels->first_point;
    executor->surveyed_by_courier = false;
}

void vn_executor_survey_by(vn_executor *executor, vn_courier *courier, const vn_voxel_recipe *recipe,
                           const vn_voxels *voxels, vn_point_counts *counts)
{
    const vn_graph *graph = executor->graph;
    const vn_courier_kernels *kernels = executor->device.kernels->courier;
    vn_sites *sites = executor->sites;
    executor->first_point = voxels->first_point;
    executor->surveyed_by_courier = true;
    vn_sites_build(graph, &(vn_voxels){.samples = voxels->samples}, sites);
    vn_tables_list_batch(graph, executor->tables, sites, voxels->first_point, voxels->samples * recipe->max_voxels,
                         &executor->device);

    kernels->voxelise(courier, recipe, &sites[VN_VOXELS_LAYOUT], voxels->first_point);
    for (size_t i = 0; i < graph->layout_count; i++)
        if (graph->layouts[i].kind == VN_LAYOUT_CONVOLVED)
            kernels->dilate(courier, &sites[graph->layouts[i].parent], graph->layouts[i].site_link->backward, &sites[i],
                            i);
    kernels->count(courier, executor->rows, counts);

    sites[VN_POINTS_LAYOUT] = vn_dense_sites(1, (size_t[]){1, 1, executor->rows[VN_POINTS_LAYOUT]});
    for (size_t i = 0; i < graph->layout_count; i++)
        executor->rows[i] = sites[i].rows = sites[i].words ? executor->rows[i] : sites[i].rows;
}

static vn_tensor tensor_in(const vn_executor *executor, size_t value, uint32_t buffer)
{
    const vn_schedule *schedule = &executor->schedule;
    const size_t channels = executor->graph->values[value].channels;
    vn_tensor tensor = {.sites = &executor->sites[executor->graph->values[value].layout],
                        .regions = &vn_layout_of(executor->graph, value)->regions};
    tensor.rows = (vn_view){NULL, 0, tensor.sites->rows, channels, channels, vn_schedule_element(schedule, value)};
    tensor.background = (vn_view){executor->device.scratch,
                                  schedule->background_at[value],
                                  tensor.regions->grid.rows,
                                  channels,
                                  channels,
                                  VN_F32};

    if (buffer != VN_NONE) {
        tensor.rows.buffer = executor->device.scratch;
        tensor.rows.offset = schedule->buffers[buffer].offset;
    }
    if (schedule->training)
        tensor.background.offset = tensor.rows.offset + vn_schedule_row_bytes(schedule, value, tensor.rows.rows);
    return tensor;
}

/* It follows each sample's moments. */
static vn_view observed_in(const vn_executor *executor)
{
    const size_t count = executor->graph->statistic_count;
    return vn_view_columns(executor->moments, executor->moments.columns - count, count);
}

static vn_call call_of(const vn_executor *executor, const vn_step *step)
{
    const vn_node *node = &executor->graph->nodes[step->node];
    bool frozen = (executor->norms_frozen || !executor->schedule.training) && !node->operation->always_gathers;
    return (vn_call){
        .device = &executor->device,
        .graph = executor->graph,
        .node = node,
        .input = step->input,
        .x = tensor_in(executor, node->inputs[step->input], step->buffers[VN_X_BUFFER]),
        .y = tensor_in(executor, node->output, step->buffers[VN_Y_BUFFER]),
        .dx = tensor_in(executor, node->inputs[step->input], step->buffers[VN_DX_BUFFER]),
        .dy = tensor_in(executor, node->output, step->buffers[VN_DY_BUFFER]),
        .accumulate = step->accumulate,
        .first_point = executor->first_point,
        .backgrounds_known = executor->backgrounds_known,
        .parameters = executor->weights.parameters,
        .moments = frozen ? executor->weights.statistics : executor->moments,
        .sums = executor->sums,
        .observed = observed_in(executor),
        .norm_frozen = frozen,
        .shared = executor->shared,
    };
}

static vn_step step_without_buffers(uint32_t node, vn_phase phase)
{
    return (vn_step){.node = node, .phase = phase, .buffers = {VN_NONE, VN_NONE, VN_NONE, VN_NONE}};
}

vn_convolution vn_executor_product(const vn_executor *executor, size_t node, vn_half half)
{
    vn_step step = step_without_buffers((uint32_t)node, VN_FORWARD);
    vn_call call = call_of(executor, &step);
    return call.node->operation->product(&call, half);
}

static void run_step(const vn_executor *executor, const vn_step *step, vn_view gradients)
{
    vn_device device = executor->device;
    device.scratch_bytes = step->scratch_bytes;

    vn_call calls[VN_MAX_FUSED + 1];
    for (uint32_t i = 0; i <= step->fused; i++) {
        bool last = i == step->fused;
        vn_step own = *step;
        own.node = executor->graph->nodes[step->node].fusion[i];
        own.accumulate &= last;
        own.buffers[VN_X_BUFFER] = i == 0 ? own.buffers[VN_X_BUFFER] : VN_NONE;
        own.buffers[VN_Y_BUFFER] = last ? own.buffers[VN_Y_BUFFER] : VN_NONE;

        calls[i] = call_of(executor, &own);
        calls[i].device = &device;
        calls[i].gradients = gradients;
        calls[i].next = last ? NULL : &calls[i + 1];
    }
    calls[0].node->operation->run[step->phase](calls);
}

/* The network's response to an empty scan: each node, with no active rows. */
static void find_backgrounds(vn_executor *executor)
{
    executor->backgrounds_known = false;
    for (uint32_t node = 0; node < executor->graph->node_count; node++) {
        vn_step step = step_without_buffers(node, VN_FORWARD);
        for (; step.input < executor->graph->nodes[node].input_count; step.input++) {
            vn_call call = call_of(executor, &step);
            call.x.rows.rows = call.y.rows.rows = 0;
            call.accumulate = step.input > 0 || executor->graph->values[call.node->output].first_writer != node;
            if (call.y.background.rows)
                call.node->operation->run[VN_FORWARD](&call);
        }
    }
    executor->backgrounds_known = true;
}

vn_view vn_executor_begin(vn_executor *executor, vn_arena arena)
{
    assert(executor->schedule.arena_bytes <= arena.bytes - arena.missing_bytes);
    executor->device.scratch = arena.buffer;
    executor->device.scratch_offset = executor->schedule.scratch_at;
    executor->device.scratch_bytes = executor->schedule.scratch_bytes;
    if (!executor->surveyed_by_courier) {
        vn_tables_list_batch(executor->graph, executor->tables, executor->sites, executor->first_point,
                             executor->sites[VN_VOXELS_LAYOUT].rows, &executor->device);
        executor->device.kernels->send_tables(&executor->device, executor->tables.count);
    }
    vn_tables_place_rows(executor->tables, executor->schedule.places_at, &executor->device);
    return call_of(executor, &executor->schedule.steps[0]).x.rows;
}

void vn_executor_forward(vn_executor *executor)
{
    const vn_schedule *schedule = &executor->schedule;
    if (!schedule->training && !(executor->keeps_backgrounds && executor->backgrounds_known))
        find_backgrounds(executor);

    for (size_t at = 0; at < schedule->turn; at++)
        run_step(executor, &schedule->steps[at], (vn_view){0});
}

vn_tensor vn_executor_output(const vn_executor *executor, size_t output)
{
    return call_of(executor, &executor->schedule.steps[executor->schedule.turn + output]).y;
}

vn_tensor vn_executor_output_gradient(const vn_executor *executor, size_t output)
{
    return call_of(executor, &executor->schedule.steps[executor->schedule.turn + output]).dy;
}

void vn_executor_backward(const vn_executor *executor, vn_view gradients)
{
    const vn_schedule *schedule = &executor->schedule;
    for (size_t at = schedule->turn + executor->graph->output_count; at < schedule->step_count; at++)
        run_step(executor, &schedule->steps[at], gradients);
}

void vn_executor_track(const vn_executor *executor)
{
    if (!executor->norms_frozen)
        executor->device.kernels->norm_track(&executor->device, observed_in(executor), executor->weights.statistics,
                                             executor->momentum);
}
