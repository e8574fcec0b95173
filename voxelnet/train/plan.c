#include "voxelnet/train/plan.h"

#include <stdio.h>
#include <string.h>

#include "layers/norm.h"
#include "voxelnet/train/trainer.h"

static vn_schedule *schedule_of(vn_forecast *forecast)
{
    return &forecast->runner.executor.schedule;
}

/* Fills in all that is not the arena, and returns its sum. */
static size_t plan_fixed(vn_forecast *forecast, const vn_frame_source *source, vn_plan *plan)
{
    const vn_model *model = forecast->model;
    size_t batch = plan->request.batch;

    /* One huge scan must not cost room for a whole batch of them. A batch with more points than this is split. */
    size_t expected = vn_forecast_rows(forecast, batch, VN_LARGEST_BATCH).of[VN_POINTS_LAYOUT];
    plan->limits = vn_voxeliser_limits_of(&model->config, batch, source->max_points);
    plan->limits.batch_points = vn_min(plan->limits.batch_points, 2 * expected + plan->limits.batch_points / batch);

    const vn_graph *graph = &model->network.graph;
    const vn_kernels *kernels = model->device.kernels;
    const vn_voxeliser_limits to_score = vn_voxeliser_limits_of(&model->config, 1, source->max_points);
    const size_t own_tables = vn_runner_device_bytes(model, &plan->limits, true) +
                              vn_runner_device_bytes(model, &to_score, false) + sizeof(double);

    plan->weights =
        vn_model_bytes(model) + kernels->footprint(vn_catalogue_file_overhead(&model->network.catalogue), 0);
    plan->optimiser = vn_optimiser_bytes(&model->config.optimiser, &forecast->runner.executor.device, graph);
    plan->loader = kernels->footprint(source->bytes, 0);
    plan->tables = kernels->footprint(vn_trainer_bytes(model, source, &plan->limits), own_tables);
    plan->request.program = kernels->footprint(plan->request.program, 0);
    return plan->request.program + plan->weights + plan->optimiser + plan->loader + plan->tables;
}

static size_t least_arena(vn_forecast *forecast, const vn_plan_request *request, const vn_rows *rows)
{
    vn_schedule_fit(schedule_of(forecast), rows->of, request->checkpointing, 0);
    return schedule_of(forecast)->arena_bytes;
}

/* Fills in the budgets that would do, and returns what plan_fixed does. */
static size_t plan_bounds(vn_forecast *forecast, const vn_frame_source *source, vn_plan *plan)
{
    const size_t fixed = plan_fixed(forecast, source, plan);
    const vn_rows largest = vn_forecast_rows(forecast, plan->request.batch, VN_LARGEST_BATCH);
    const vn_rows ordinary = vn_forecast_rows(forecast, plan->request.batch, VN_LARGEST_ORDINARY_BATCH);

    plan->least = plan->minimum = vn_round_up(fixed + least_arena(forecast, &plan->request, &largest), VN_MIB);
    if (memcmp(&ordinary, &largest, sizeof largest) != 0)
        plan->least =
            vn_min(plan->least, vn_round_up(fixed + least_arena(forecast, &plan->request, &ordinary), VN_MIB));
    return fixed;
}

static size_t largest_batch(vn_forecast *forecast, const vn_frame_source *source, const vn_plan_request *request)
{
    size_t fits = 0;
    for (size_t too_large = vn_min(VN_MAX_BATCH, vn_executor_max_samples(schedule_of(forecast)->graph)) + 1;
         too_large - fits > 1;) {
        vn_plan trial = {.request = *request};
        trial.request.batch = (fits + too_large) / 2;
        plan_bounds(forecast, source, &trial);
        if (trial.least <= request->budget)
            fits = trial.request.batch;
        else
            too_large = trial.request.batch;
    }
    return fits;
}

/* A dense framework keeps at least the input grid, and the output of each convolution and of each norm. */
static size_t dense_activations(const vn_graph *graph, size_t batch)
{
    size_t values = 0;
    for (const vn_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        const vn_layout *output = vn_layout_of(graph, node->output);
        if (!vn_is_batch_norm(node) || output->kind == VN_LAYOUT_POINTS)
            continue;
        if (values == 0) {
            const size_t grid = vn_first_writer_of(graph, node->input)->input;
            values = vn_dense_sites(batch, vn_layout_of(graph, grid)->extent).rows * graph->values[grid].channels;
        }
        values += 2 * vn_dense_sites(batch, output->extent).rows * graph->values[node->output].channels;
    }
    return values * sizeof(float);
}

static void plan_arena(vn_forecast *forecast, size_t room, vn_plan *plan)
{
    const vn_plan_request *request = &plan->request;
    vn_schedule *schedule = schedule_of(forecast);

    plan->largest = vn_forecast_rows(forecast, request->batch, VN_LARGEST_BATCH);
    vn_schedule_fit(schedule, plan->largest.of, request->checkpointing, SIZE_MAX);
    plan->arena = vn_min(schedule->arena_bytes, room);
    plan->unconstrained = vn_schedule_plan(schedule, plan->largest.of, 0);

    vn_rows worst;
    const vn_voxel_config *voxels = &forecast->model->config.voxels;
    vn_sites_bound(schedule->graph, voxels->max_count * voxels->max_points, voxels->max_count, worst.of);
    size_t untouched = vn_min(vn_schedule_plan(schedule, worst.of, 0), schedule->kernels->headroom);
    plan->reserve = vn_max(plan->arena, vn_min(room, untouched));

    if (!vn_schedule_fit(schedule, plan->largest.of, request->checkpointing, plan->arena)) {
        plan->largest = vn_forecast_rows(forecast, request->batch, VN_LARGEST_ORDINARY_BATCH);
        vn_schedule_fit(schedule, plan->largest.of, request->checkpointing, plan->arena);
    }
    vn_schedule_costs(schedule, plan->largest.of, plan->blocks);
    plan->activations = vn_schedule_total_cost(schedule, plan->largest.of).bytes;

    vn_rows mean = vn_forecast_rows(forecast, request->batch, VN_MEAN_BATCH);
    vn_schedule_fit(schedule, mean.of, request->checkpointing, plan->arena);
    vn_block_cost total = vn_schedule_total_cost(schedule, mean.of);
    plan->flops = total.flops;
    plan->recomputed_flops = total.recomputed_flops;
}

vn_status vn_plan_make(const vn_model *model, const vn_frame_source *source, const vn_plan_request *request,
                       vn_plan *plan, vn_error *error)
{
    VN_TRY(vn_executor_check_samples(&model->network.graph, request->batch, error));

    vn_forecast forecast;
    vn_status status = vn_forecast_create(&forecast, model, source, request->threads, error);
    if (status == VN_OK) {
        *plan = (vn_plan){.request = *request, .sampled_frames = forecast.frames};
        size_t fixed = plan_bounds(&forecast, source, plan);
        plan_arena(&forecast, (request->budget < plan->least ? plan->minimum : request->budget) - fixed, plan);

        plan->peak = fixed + plan->arena;
        plan->unconstrained += fixed;
        plan->dense = fixed + dense_activations(&model->network.graph, request->batch);
        if (!request->only_to_run || request->budget < plan->least)
            plan->largest_batch = largest_batch(&forecast, source, request);
    }
    vn_forecast_destroy(&forecast);
    return status;
}

vn_status vn_plan_check(const vn_plan *plan, const vn_reporter *reporter, vn_error *error)
{
    const vn_plan_request *request = &plan->request;
    if (request->budget >= plan->least) {
        if (request->budget < plan->minimum)
            vn_notice(reporter,
                      "a few scans are far larger than the rest. Their batches may be split, or they may be skipped; "
                      "--memory %zuM would hold them",
                      plan->minimum / VN_MIB);
        return VN_OK;
    }

    char remedy[64] = "a smaller --range or a smaller network";
    if (plan->largest_batch)
        snprintf(remedy, sizeof remedy, "--batch %zu", plan->largest_batch);
    return VN_FAIL(error, VN_NO_MEMORY,
                   "batch %zu does not fit in %zu MiB of memory: the minimum is %zu MiB. "
                   "Use --memory %zuM, or %s%s",
                   request->batch, request->budget / VN_MIB, plan->minimum / VN_MIB, plan->minimum / VN_MIB,
                   request->checkpointing == VN_CHECKPOINT_NONE ? "--checkpoint auto, or " : "", remedy);
}
