#include "voxelnet/detect/runner.h"

size_t vn_runner_bytes(const vn_model *model, const vn_voxeliser_limits *limits)
{
    vn_batch_limits batch = {limits->samples, limits->scan_voxels};
    return vn_voxeliser_bytes(limits) + vn_executor_bytes(&model->network.graph, batch);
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
    vn_pool_touch(&runner->pool);
    vn_pool_touch(&runner->executor.pool);
    return vn_pool_status(&runner->pool, error);
}

void vn_runner_destroy(vn_runner *runner)
{
    vn_executor_destroy(&runner->executor);
    vn_pool_free(&runner->pool);
}

const size_t *vn_runner_survey(vn_runner *runner)
{
    vn_executor_survey(&runner->executor, &runner->voxeliser.voxels);
    return runner->executor.rows;
}

vn_view vn_runner_forward(vn_runner *runner, vn_arena arena)
{
    vn_executor *executor = &runner->executor;
    vn_voxeliser_features(&runner->voxeliser, executor->device.kernels, vn_executor_begin(executor, arena));
    vn_executor_forward(executor);
    return vn_executor_output(executor, 0).rows;
}
