#include "voxelnet/detect/pipeline.h"

#include "voxelnet/detect/sensor_check.h"

/* Thinning a scan to fewer voxels than this would leave nothing to find. */
enum {
    FEWEST_VOXELS = 1000
};

vn_status vn_pipeline_create(vn_pipeline *pipeline, const vn_model *model, const vn_config *config,
                             const vn_runner_options *options, vn_error *error)
{
    *pipeline = (vn_pipeline){.config = *config, .threads = options->threads};
    VN_TRY(vn_runner_create(&pipeline->runner, model, options, error));
    pipeline->runner.voxeliser.config = &pipeline->config;

    vn_pool pool = {.workspace = options->workspace};
    const vn_head head = vn_network_head(&model->network, &pipeline->config);
    vn_decoder_reserve(&pipeline->decoder, &head, &pool);
    pipeline->decoder.threads = pipeline->threads;
    return vn_pool_status(&pool, error);
}

void vn_pipeline_destroy(vn_pipeline *pipeline)
{
    if (pipeline->arena_owner)
        vn_arena_destroy(&(vn_device){.kernels = pipeline->arena_owner}, &pipeline->arena);
    vn_runner_destroy(&pipeline->runner);
}

vn_mounting_outcome vn_pipeline_mount(vn_pipeline *pipeline, const vn_points *points, vn_sensor *sensor)
{
    const vn_mounting_outcome outcome = vn_config_mount(&pipeline->config, points, sensor);
    pipeline->runner.voxeliser.mounting = vn_mounting_of(sensor);
    return outcome;
}

static size_t plan_at_most(vn_pipeline *pipeline, size_t points, size_t voxels)
{
    vn_executor *executor = &pipeline->runner.executor;
    size_t rows[VN_MAX_LAYOUTS];
    vn_sites_bound(executor->graph, points, voxels, rows);
    return vn_schedule_plan(&executor->schedule, rows, 0);
}

size_t vn_pipeline_plan_least(vn_pipeline *pipeline)
{
    vn_executor_use_threads(&pipeline->runner.executor, 1);
    return plan_at_most(pipeline, 0, 0);
}

size_t vn_pipeline_plan_worst(vn_pipeline *pipeline)
{
    const vn_voxeliser_limits *limits = &pipeline->runner.voxeliser.limits;
    return plan_at_most(pipeline, vn_voxeliser_most_rows(limits), limits->scan_voxels);
}

/* Placement is greedy, so a scan's own plan can be larger than the worst scan's, which serves it as well. */
static size_t plan_scan(vn_pipeline *pipeline, const vn_points *points, size_t max_voxels, vn_point_counts *counts)
{
    vn_runner *runner = &pipeline->runner;
    vn_voxeliser_clear(&runner->voxeliser);
    vn_runner_add(runner, points, max_voxels);

    size_t worst = vn_pipeline_plan_worst(pipeline);
    size_t own = vn_schedule_plan(&runner->executor.schedule, vn_runner_survey(runner), 0);
    *counts = runner->counts[0];
    return own <= worst ? own : vn_pipeline_plan_worst(pipeline);
}

size_t vn_pipeline_plan(vn_pipeline *pipeline, const vn_points *points, vn_point_counts *counts)
{
    return plan_scan(pipeline, points, SIZE_MAX, counts);
}

/* Until the scan fits, it first gives up threads, whose number must not change the boxes, and then thins it. */
static vn_status fit_scan(vn_pipeline *pipeline, const vn_points *points, vn_point_counts *counts, vn_error *error)
{
    vn_executor *executor = &pipeline->runner.executor;
    size_t whole_bytes = 0;
    size_t threads = pipeline->threads;
    for (size_t max_voxels = SIZE_MAX; max_voxels >= FEWEST_VOXELS;) {
        vn_executor_use_threads(executor, threads);
        size_t bytes = plan_scan(pipeline, points, max_voxels, counts);
        if (bytes <= pipeline->arena.bytes)
            return VN_OK;
        if (threads > 1) {
            threads /= 2;
            continue;
        }

        whole_bytes = vn_max(whole_bytes, bytes);
        max_voxels = executor->rows[VN_VOXELS_LAYOUT] * 7 / 8;
    }
    return VN_FAIL(error, VN_NO_MEMORY, "the scan does not fit, even thinned; whole, it needs %zu MiB more memory",
                   vn_divide_up(whole_bytes - pipeline->arena.bytes, VN_MIB));
}

vn_status vn_pipeline_run(vn_pipeline *pipeline, const vn_points *points, vn_point_counts *counts, vn_error *error)
{
    pipeline->decoder.nms.count = 0;
    VN_TRY(fit_scan(pipeline, points, counts, error));
    vn_executor *executor = &pipeline->runner.executor;
    if (counts->used == 0)
        return vn_device_check(&executor->device, error);

    if (executor->schedule.arena_bytes > pipeline->arena.bytes - pipeline->arena.missing_bytes) {
        executor->backgrounds_known = false;
        VN_TRY(vn_arena_grow(pipeline->arena_owner, &pipeline->arena, executor->schedule.arena_bytes, error));
    }

    const vn_kernels *kernels = executor->device.kernels;
    vn_view map = vn_runner_forward(&pipeline->runner, pipeline->arena);
    const vn_cell_choice choice = vn_decoder_choice(&pipeline->decoder);
    if (pipeline->runner.courier)
        vn_decode_picked(&pipeline->decoder, kernels->courier->pick(pipeline->runner.courier, map, &choice));
    else
        vn_decode(&pipeline->decoder, kernels->read(map));
    return kernels->check(kernels, error);
}
