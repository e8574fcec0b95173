#include "voxelnet/detect/runner.h"

size_t vn_runner_bytes(const vn_model *model, const vn_voxeliser_limits *limits)
{
    vn_batch_limits batch = {limits->samples, limits->scan_voxels};
    return vn_voxeliser_bytes(limits) + vn_executor_bytes(&model->network.graph, batch) +
           limits->samples * sizeof(vn_point_counts);
}

static vn_courier_limits courier_limits(const vn_model *model, const vn_voxeliser_limits *limits, bool training)
{
    const vn_head head = vn_network_head(&model->network, &model->config);
    size_t tasks = 0;
    while (!training && vn_config_tasks(&model->config) >> tasks)
        tasks++;
    return (vn_courier_limits){limits->samples,
                               limits->scan_points,
                               limits->extra_count,
                               model->network.graph.layout_count,
                               head.width * head.height,
                               head.channels,
                               tasks,
                               model->config.nms.candidates};
}

size_t vn_runner_device_bytes(const vn_model *model, const vn_voxeliser_limits *limits, bool training)
{
    const vn_kernels *kernels = model->device.kernels;
    const vn_courier_limits carried = courier_limits(model, limits, training);
    return vn_executor_device_bytes(&model->network.graph, kernels,
                                    (vn_batch_limits){limits->samples, limits->scan_voxels}) +
           (kernels->courier ? kernels->courier->bytes(&carried) : 0);
}

vn_status vn_runner_create(vn_runner *runner, const vn_model *model, const vn_runner_options *options, vn_error *error)
{
    *runner = (vn_runner){.pool.workspace = options->workspace};
    vn_executor_options executor = {
        .graph = &model->network.graph,
        .device = {.kernels = model->device.kernels,
                   .precision = model->device.precision,
                   .threads = vn_max(options->threads, 1),
                   .workspace = options->workspace},
        .weights = model->weights,
        .limits = {options->limits.samples, options->limits.scan_voxels},
        .training = options->training,
        .keeps_backgrounds = options->keeps_backgrounds,
    };
    VN_TRY(vn_executor_create(&runner->executor, &executor, error));

    vn_voxeliser_reserve(&runner->voxeliser, &model->config, &options->sensor, &options->limits, &runner->pool);
    runner->voxeliser.threads = executor.device.threads;
    if (options->training)
        runner->voxeliser.padding = options->limits.full_voxel;
    runner->counts = vn_pool_take(&runner->pool, options->limits.samples, sizeof *runner->counts);
    vn_pool_touch(&runner->pool);
    vn_pool_touch(&runner->executor.pool);
    VN_TRY(vn_pool_status(&runner->pool, error));

    const vn_courier_kernels *courier = options->by_courier ? model->device.kernels->courier : NULL;
    const vn_courier_limits carried = courier_limits(model, &options->limits, options->training);
    return courier ? courier->create(&runner->executor.device, &carried, &runner->courier, error) : VN_OK;
}

void vn_runner_destroy(vn_runner *runner)
{
    if (runner->courier)
        runner->executor.device.kernels->courier->destroy(runner->courier);
    runner->courier = NULL;
    vn_executor_destroy(&runner->executor);
    vn_pool_free(&runner->pool);
}

bool vn_runner_add(vn_runner *runner, const vn_points *points, size_t max_voxels)
{
    vn_voxels *batch = &runner->voxeliser.voxels;
    runner->max_voxels = max_voxels;
    runner->counts[batch->samples] = (vn_point_counts){0};
    if (!runner->courier)
        return vn_voxeliser_add_points(&runner->voxeliser, points, max_voxels, &runner->counts[batch->samples]);

    runner->executor.device.kernels->courier->take(runner->courier, batch->samples++, points);
    return true;
}

const size_t *vn_runner_survey(vn_runner *runner)
{
    const vn_voxel_recipe recipe = vn_voxeliser_recipe(&runner->voxeliser, runner->max_voxels);
    if (runner->courier)
        vn_executor_survey_by(&runner->executor, runner->courier, &recipe, &runner->voxeliser.voxels, runner->counts);
    else
        vn_executor_survey(&runner->executor, &runner->voxeliser.voxels);
    return runner->executor.rows;
}

vn_view vn_runner_forward(vn_runner *runner, vn_arena arena)
{
    vn_executor *executor = &runner->executor;
    const vn_view features = vn_executor_begin(executor, arena);
    if (runner->courier)
        executor->device.kernels->courier->describe(runner->courier, features);
    else
        vn_voxeliser_features(&runner->voxeliser, executor->device.kernels, features);
    vn_executor_forward(executor);
    return vn_executor_output(executor, 0).rows;
}
