#include "voxelnet/detector.h"

#include <stdlib.h>

#include "voxelnet/decoder.h"
#include "voxelnet/guest.h"

/* Thinning a scan to fewer voxels than this would leave nothing to find. */
enum {
    FEWEST_VOXELS = 1000
};

struct vn_detector {
    const vn_model *model;
    vn_runner runner;
    vn_decoder decoder;
    vn_arena arena;
    vn_pool pool;
};

size_t vn_detector_bytes(const vn_model *model, size_t max_points)
{
    vn_voxeliser_limits limits = vn_voxeliser_limits_of(&model->config, 1, max_points);
    return vn_runner_bytes(model, &limits) + vn_decoder_bytes(&model->config);
}

static vn_status set_up(vn_detector *detector, const vn_detector_options *options, vn_error *error)
{
    const vn_model *model = detector->model;
    if (options->max_points > VN_MAX_POINTS)
        return VN_FAIL(error, VN_BAD_INPUT, "max_points is %zu; the limit is %d", options->max_points, VN_MAX_POINTS);

    vn_runner_options runner = {
        .limits = vn_voxeliser_limits_of(&model->config, 1, options->max_points),
        .sensor = model->config.sensor,
        .threads = options->threads,
    };
    VN_TRY(vn_runner_create(&detector->runner, model, &runner, error));

    vn_anchors anchors = vn_anchors_of(&model->config, &model->network);
    vn_decoder_reserve(&detector->decoder, &anchors, &detector->pool);
    return vn_pool_status(&detector->pool, error);
}

/* The arena is reserved for the worst scan that the limits allow, or for the budget. Only as much of it as real scans
 * need is ever touched. */
static vn_status reserve_arena(vn_detector *detector, const vn_detector_options *options, vn_error *error)
{
    vn_executor *executor = &detector->runner.executor;
    const vn_voxeliser_limits *limits = &detector->runner.voxeliser.limits;
    size_t held = vn_detector_bytes(detector->model, options->max_points);

    vn_sites_bound(executor->graph, 0, 0, executor->rows);
    size_t least = held + vn_schedule_plan(&executor->schedule, executor->rows, 0);
    if (options->memory && options->memory < least)
        return VN_FAIL(error, VN_NO_MEMORY, "%zu MiB of memory are too few: even an empty scan needs %zu",
                       options->memory / VN_MIB, vn_divide_up(least, VN_MIB));

    /* Placement is greedy, so a smaller scan may leave larger gaps. */
    vn_sites_bound(executor->graph, limits->batch_points, limits->scan_voxels, executor->rows);
    size_t worst = 2 * vn_schedule_plan(&executor->schedule, executor->rows, 0);
    detector->arena.bytes = options->memory ? vn_min(worst, options->memory - held) : worst;
    detector->arena.buffer = executor->device.kernels->allocate(detector->arena.bytes, error);
    return detector->arena.buffer ? VN_OK : VN_NO_MEMORY;
}

static vn_status create(const vn_model *model, const vn_detector_options *options, bool guest, vn_detector **detector,
                        vn_error *error)
{
    *detector = vn_allocate(1, sizeof **detector, error);
    if (!*detector)
        return VN_NO_MEMORY;

    (*detector)->model = model;
    vn_status status = set_up(*detector, options, error);
    if (status == VN_OK && !guest)
        status = reserve_arena(*detector, options, error);
    if (status != VN_OK) {
        vn_detector_free(*detector);
        *detector = NULL;
    }
    return status;
}

vn_status vn_detector_create(const vn_model *model, const vn_detector_options *options, vn_detector **detector,
                             vn_error *error)
{
    return create(model, options, false, detector, error);
}

vn_status vn_detector_create_guest(const vn_model *model, const vn_detector_options *options, vn_detector **detector,
                                   vn_error *error)
{
    return create(model, options, true, detector, error);
}

void vn_detector_free(vn_detector *detector)
{
    if (!detector)
        return;

    if (detector->arena.buffer)
        detector->model->device.kernels->release(detector->arena.buffer);
    vn_runner_destroy(&detector->runner);
    vn_pool_free(&detector->pool);
    free(detector);
}

static vn_status check_size(const vn_runner *runner, const vn_cloud *cloud, vn_error *error)
{
    size_t most = runner->voxeliser.limits.scan_points;
    if (cloud->count > most)
        return VN_FAIL(error, VN_BAD_INPUT, "the scan has %zu points, and the detector's max_points is %zu",
                       cloud->count, most);
    return VN_OK;
}

/* Voxelises the scan, and returns the arena that it needs. */
static size_t plan_scan(vn_runner *runner, const vn_cloud *cloud, size_t max_voxels, vn_point_counts *counts)
{
    vn_voxeliser_clear(&runner->voxeliser);
    vn_voxeliser_add(&runner->voxeliser, cloud, max_voxels, counts);
    return vn_schedule_plan(&runner->executor.schedule, vn_runner_survey(runner), 0);
}

vn_status vn_detector_memory_for(const vn_model *model, const vn_detector_options *options, const vn_cloud *cloud,
                                 size_t *bytes, vn_error *error)
{
    vn_detector *detector = NULL;
    VN_TRY(vn_detector_create_guest(model, options, &detector, error));

    vn_point_counts counts;
    vn_status status = check_size(&detector->runner, cloud, error);
    if (status == VN_OK)
        *bytes = vn_detector_bytes(model, options->max_points) + plan_scan(&detector->runner, cloud, SIZE_MAX, &counts);
    vn_detector_free(detector);
    return status;
}

/* Thins the scan until it fits. */
static vn_status fit_scan(vn_runner *runner, size_t arena_bytes, const vn_cloud *cloud, vn_point_counts *counts,
                          vn_error *error)
{
    size_t whole_bytes = 0;
    for (size_t max_voxels = SIZE_MAX; max_voxels >= FEWEST_VOXELS;) {
        size_t bytes = plan_scan(runner, cloud, max_voxels, counts);
        if (bytes <= arena_bytes)
            return VN_OK;

        whole_bytes = vn_max(whole_bytes, bytes);
        max_voxels = runner->executor.rows[VN_VOXELS_LAYOUT] * 7 / 8;
    }
    return VN_FAIL(error, VN_NO_MEMORY, "the scan does not fit, even thinned; whole, it needs %zu MiB more memory",
                   vn_divide_up(whole_bytes - arena_bytes, VN_MIB));
}

vn_status vn_detector_run_in(vn_detector *detector, vn_arena arena, const vn_cloud *cloud, vn_detections *found,
                             vn_error *error)
{
    vn_runner *runner = &detector->runner;
    *found = (vn_detections){.boxes = detector->decoder.boxes};
    VN_TRY(check_size(runner, cloud, error));
    VN_TRY(fit_scan(runner, arena.bytes, cloud, &found->points, error));
    if (found->points.used == 0)
        return VN_OK;

    const vn_kernels *kernels = detector->model->device.kernels;
    vn_view map = vn_runner_forward(runner, arena);
    found->count = vn_decode(&detector->decoder, kernels->map(map));
    kernels->unmap(map);

    for (size_t i = 0; i < found->count; i++)
        detector->decoder.boxes[i].box = vn_box_to_sensor(&runner->voxeliser.mounting, &found->boxes[i].box);
    return VN_OK;
}

vn_status vn_detector_run(vn_detector *detector, const vn_cloud *cloud, vn_detections *found, vn_error *error)
{
    return vn_detector_run_in(detector, detector->arena, cloud, found, error);
}
