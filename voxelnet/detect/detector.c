/* A detector's memory is its tables, of a size that the options decide, and then the arena, which is all the rest. */
#include "voxelnet/detector.h"

#include <math.h>
#include <stdlib.h>

#include "voxelnet/detect/ego.h"
#include "voxelnet/detect/guest.h"
#include "voxelnet/detect/sensor_check.h"

struct vn_detector {
    vn_pipeline pipeline;
    vn_prediction *held;    /* for a scan in halves */
    float (*velocities)[2]; /* of the last scan's boxes, or NULL */
    vn_bump tables;         /* holds this struct, and all that it takes */
    void *own_tables;       /* what the library allocated, or NULL */
};

static size_t held_bytes(const vn_config *config)
{
    return config->in_halves ? 2 * config->nms.max_boxes * sizeof(vn_prediction) : 0;
}

static size_t velocity_bytes(const vn_config *config)
{
    return vn_head_has_velocity(config) ? config->nms.max_boxes * sizeof(float[2]) : 0;
}

static vn_voxeliser_limits limits_of(const vn_model *model, const vn_detector_options *options)
{
    vn_config config = model->config;
    if (options->max_voxels)
        config.voxels.max_count = vn_min(config.voxels.max_count, options->max_voxels);
    return vn_voxeliser_limits_of(&config, 1, options->max_points);
}

size_t vn_detector_bytes(const vn_model *model, const vn_detector_options *options)
{
    const size_t most_tables = 3 * model->network.graph.layout_count + 64;
    vn_voxeliser_limits limits = limits_of(model, options);
    return sizeof(vn_detector) + vn_runner_bytes(model, &limits) + vn_decoder_bytes(&model->config) +
           held_bytes(&model->config) + velocity_bytes(&model->config) + most_tables * VN_BUMP_ALIGNMENT;
}

/* What a workspace_size must cover beside the arena. */
static size_t table_bytes(const vn_model *model, const vn_detector_options *options)
{
    const vn_voxeliser_limits limits = limits_of(model, options);
    return model->device.kernels->footprint(vn_detector_bytes(model, options),
                                            vn_runner_device_bytes(model, &limits, false));
}

void vn_detector_touch(const vn_detector *detector)
{
    if (detector->own_tables)
        vn_touch(detector->own_tables, detector->tables.used);
}

const vn_config *vn_detector_config(const vn_detector *detector)
{
    return &detector->pipeline.config;
}

static vn_status check_options(const vn_model *model, const vn_detector_options *options, vn_detector **detector,
                               vn_error *error)
{
    *detector = NULL;
    VN_REQUIRE(error, model, options);
    VN_TRY(VN_CHECK_RESERVED(options, error));
    VN_TRY(vn_check_threads(options->threads, error));
    if (options->max_points > VN_MAX_POINTS)
        return VN_FAIL(error, VN_BAD_INPUT, "max_points is %zu; the limit is %d", options->max_points, VN_MAX_POINTS);
    if (options->sensor && !vn_sensor_is_possible(options->sensor))
        return VN_FAIL(error, VN_BAD_INPUT, "the sensor's values must be finite, and its intensity_scale above 0");
    if (options->estimate >= 2 * VN_ESTIMATE_INTENSITY_SCALE)
        return VN_FAIL(error, VN_BAD_INPUT, "estimate has a part that is unknown to voxelnet " VN_VERSION);
    if (options->min_score && !(*options->min_score >= 0 && *options->min_score <= 1))
        return VN_FAIL(error, VN_BAD_INPUT, "min_score is %g, and must be from 0 to 1", *options->min_score);
    return VN_OK;
}

static vn_status take_tables(vn_detector *detector, const vn_model *model, const vn_detector_options *options,
                             vn_error *error)
{
    vn_config config = model->config;
    vn_config_settle_intensity(&config);
    if (options->sensor)
        config.sensor = *options->sensor;
    if (options->sensor || options->estimate)
        config.estimate =
            (vn_sensor_parts){options->estimate & VN_ESTIMATE_HEIGHT, options->estimate & VN_ESTIMATE_TILT,
                              options->estimate & VN_ESTIMATE_INTENSITY_SCALE};
    if (options->min_score)
        config.nms.min_score = *options->min_score;

    vn_runner_options runner = {
        .limits = limits_of(model, options),
        .sensor = config.sensor,
        .threads = vn_max(options->threads, 1),
        .keeps_backgrounds = true,
        .by_courier = true,
        .workspace = &detector->tables,
    };
    detector->held = vn_bump_take(&detector->tables, held_bytes(&config));
    if (velocity_bytes(&config))
        detector->velocities = vn_bump_take(&detector->tables, velocity_bytes(&config));
    return vn_pipeline_create(&detector->pipeline, model, &config, &runner, error);
}

/* All but the arena, in `workspace` unless that is NULL. Free the detector even if this fails. */
static vn_status set_up(const vn_model *model, const vn_detector_options *options, void *workspace,
                        vn_detector **detector, vn_error *error)
{
    size_t bytes = vn_detector_bytes(model, options);
    void *own = workspace ? NULL : vn_allocate(bytes, 1, error);
    if (!workspace && !own)
        return VN_NO_MEMORY;

    vn_bump tables = {workspace ? workspace : own, .size = bytes};
    *detector = vn_bump_take(&tables, sizeof **detector);
    **detector = (vn_detector){.tables = tables, .own_tables = own};
    return take_tables(*detector, model, options, error);
}

void vn_detector_free(vn_detector *detector)
{
    if (!detector)
        return;

    vn_pipeline_destroy(&detector->pipeline);
    free(detector->own_tables);
}

static vn_status keep_if_whole(vn_status status, vn_detector **detector)
{
    if (status != VN_OK) {
        vn_detector_free(*detector);
        *detector = NULL;
    }
    return status;
}

static vn_status refuse_workspace(const vn_model *model, const vn_detector_options *options, vn_error *error)
{
    size_t least = 0;
    vn_detector_options alone = *options;
    alone.threads = 1;
    VN_TRY(vn_detector_workspace_size(model, &alone, &(vn_points){0}, &least, error));
    return VN_FAIL(error, VN_NO_MEMORY,
                   "a workspace of %zu bytes is too small: with room for %zu points, even an empty scan needs %zu",
                   options->workspace_size, options->max_points, least);
}

static vn_status create(const vn_model *model, const vn_detector_options *options, vn_detector **made, vn_error *error)
{
    if (options->workspace)
        VN_TRY(model->device.kernels->accept_workspace(error));

    size_t size = options->workspace || options->workspace_size ? options->workspace_size : SIZE_MAX;
    size_t tables = table_bytes(model, options);
    if (size < tables)
        return refuse_workspace(model, options, error);

    VN_TRY(set_up(model, options, options->workspace, made, error));
    vn_pipeline *pipeline = &(*made)->pipeline;
    size_t bytes = vn_min(size - tables, vn_pipeline_plan_worst(pipeline));
    if (bytes < vn_pipeline_plan_least(pipeline))
        return refuse_workspace(model, options, error);

    if (options->workspace) {
        (*made)->tables.size += bytes;
        return vn_arena_create(&pipeline->runner.executor.device, bytes, 0, &pipeline->arena, error);
    }
    pipeline->arena = (vn_arena){.bytes = bytes, .missing_bytes = bytes};
    pipeline->arena_owner = model->device.kernels;
    return vn_arena_grow(pipeline->arena_owner, &pipeline->arena, 0, error);
}

vn_status vn_detector_create(const vn_model *model, const vn_detector_options *options, vn_detector **detector,
                             vn_error *error)
{
    VN_ENTER(error, detector);
    VN_TRY(check_options(model, options, detector, error));
    return keep_if_whole(create(model, options, detector, error), detector);
}

vn_status vn_detector_create_guest(const vn_model *model, const vn_detector_options *options, vn_arena arena,
                                   vn_detector **detector, vn_error *error)
{
    VN_TRY(check_options(model, options, detector, error));
    VN_TRY(keep_if_whole(set_up(model, options, NULL, detector, error), detector));
    (*detector)->pipeline.arena = arena;
    (*detector)->pipeline.runner.executor.keeps_backgrounds = false;
    return VN_OK;
}

static vn_status check_scan(const vn_detector *detector, const vn_points *points, vn_error *error)
{
    VN_REQUIRE(error, detector, points);
    VN_TRY(vn_points_check(points, error));
    size_t most = detector->pipeline.runner.voxeliser.limits.scan_points;
    if (points->count > most)
        return VN_FAIL(error, VN_BAD_INPUT, "the scan has %zu points, and the detector's max_points is %zu",
                       points->count, most);

    const vn_config *config = &detector->pipeline.config;
    if (points->extra_count || !vn_extras_are_optional(config->extra_features, config->sweeps))
        VN_TRY(vn_points_check_extras(points, config->extra_features, error));
    return vn_scale_is_stated(config) ? vn_points_check_scale(points, &config->sensor, error) : VN_OK;
}

const vn_executor *vn_detector_plan(vn_detector *detector, vn_scan_part part, const vn_points *points,
                                    vn_point_counts *counts)
{
    vn_pipeline_mount(&detector->pipeline, points, &(vn_sensor){0});
    vn_halves_plan(&detector->pipeline, part, points, counts);
    return &detector->pipeline.runner.executor;
}

static size_t arena_for(vn_pipeline *pipeline, const vn_points *points)
{
    vn_point_counts counts;
    if (!points)
        return vn_pipeline_plan_worst(pipeline);

    vn_pipeline_mount(pipeline, points, &(vn_sensor){0});
    if (!pipeline->config.in_halves)
        return vn_pipeline_plan(pipeline, points, &counts);
    return vn_max(vn_halves_plan(pipeline, VN_FRONT_HALF, points, &counts),
                  vn_halves_plan(pipeline, VN_REAR_HALF, points, &counts));
}

vn_status vn_detector_workspace_size(const vn_model *model, const vn_detector_options *options, const vn_points *points,
                                     size_t *size, vn_error *error)
{
    VN_ENTER(error, size);
    vn_detector *detector = NULL;
    VN_TRY(vn_detector_create_guest(model, options, (vn_arena){0}, &detector, error));

    vn_status status = points ? check_scan(detector, points, error) : VN_OK;
    if (status == VN_OK)
        *size = table_bytes(model, options) + arena_for(&detector->pipeline, points);
    vn_detector_free(detector);
    return status;
}

vn_status vn_detector_run(vn_detector *detector, const vn_points *points, vn_detections *found, vn_error *error)
{
    VN_ENTER(error, found);
    *found = (vn_detections){.boxes = found->boxes, .capacity = found->capacity};
    if (found->capacity && !found->boxes)
        return VN_FAIL(error, VN_BAD_INPUT, "there is a capacity of %zu boxes, but no array", found->capacity);
    VN_TRY(check_scan(detector, points, error));

    vn_pipeline *pipeline = &detector->pipeline;
    found->mounting = vn_pipeline_mount(pipeline, points, &found->sensor);
    VN_TRY(pipeline->config.in_halves ? vn_halves_run(pipeline, detector->held, points, &found->points, error)
                                      : vn_pipeline_run(pipeline, points, &found->points, error));

    vn_nms *nms = &pipeline->decoder.nms;
    const vn_mounting *mounting = &pipeline->runner.voxeliser.mounting;
    if (pipeline->config.nms.drop_ego)
        vn_drop_ego_clutter(nms, mounting, points);

    found->count = vn_min(nms->count, found->capacity);
    found->dropped = nms->count - found->count;
    found->velocities = detector->velocities;
    for (size_t i = 0; i < found->count; i++) {
        const vn_prediction *kept = &nms->kept[i];
        found->boxes[i] = kept->detection;
        found->boxes[i].box = vn_box_to_sensor(mounting, &kept->detection.box);
        for (size_t xy = 0; found->velocities && xy < 2; xy++)
            found->velocities[i][xy] =
                mounting->rotation[0][xy] * kept->velocity[0] + mounting->rotation[1][xy] * kept->velocity[1];
    }
    return VN_OK;
}
