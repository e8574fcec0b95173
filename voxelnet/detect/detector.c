/* A detector's memory is its tables, of a size that the options decide, and then the arena, which is all the rest. */
#include "voxelnet/detector.h"

#include <math.h>
#include <stdlib.h>

#include "voxelnet/detect/decoder.h"
#include "voxelnet/detect/guest.h"

/* Thinning a scan to fewer voxels than this would leave nothing to find. */
enum {
    FEWEST_VOXELS = 1000
};

struct vn_detector {
    const vn_model *model;
    vn_config config; /* the model's, with the options' sensor and score, and the range as it is faced */
    size_t threads;
    vn_runner runner;
    vn_decoder decoder;
    vn_arena arena;
    vn_region tables; /* holds this struct, and all that the runner and the decoder take */

    /* What the library allocated, or NULL. */
    void *own_tables;
    vn_buffer *own_arena;
    size_t missing_bytes; /* of the arena. A GPU's memory costs even unused, so it is taken as scans need it */
};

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
           most_tables * VN_REGION_ALIGNMENT;
}

/* What a workspace_size must cover beside the arena. */
static size_t table_bytes(const vn_model *model, const vn_detector_options *options)
{
    if (model->device.kernels->on_host)
        return vn_detector_bytes(model, options);
    return vn_executor_device_bytes(&model->network.graph, (vn_batch_limits){1, limits_of(model, options).scan_voxels});
}

const vn_config *vn_detector_config(const vn_detector *detector)
{
    return &detector->config;
}

static bool is_possible(const vn_sensor *sensor)
{
    return sensor->intensity_scale > 0 && isfinite(sensor->intensity_scale + sensor->height + sensor->rotation[0] +
                                                   sensor->rotation[1] + sensor->rotation[2]);
}

static vn_status check_options(const vn_detector_options *options, vn_error *error)
{
    VN_TRY(VN_CHECK_RESERVED(options, error));
    VN_TRY(vn_check_threads(options->threads, error));
    if (options->max_points > VN_MAX_POINTS)
        return VN_FAIL(error, VN_BAD_INPUT, "max_points is %zu; the limit is %d", options->max_points, VN_MAX_POINTS);
    if (options->sensor && !is_possible(options->sensor))
        return VN_FAIL(error, VN_BAD_INPUT, "the sensor's values must be finite, and its intensity_scale above 0");
    if (options->min_score && !(*options->min_score >= 0 && *options->min_score <= 1))
        return VN_FAIL(error, VN_BAD_INPUT, "min_score is %g, and must be from 0 to 1", *options->min_score);
    return VN_OK;
}

static vn_status take_tables(vn_detector *detector, const vn_detector_options *options, vn_error *error)
{
    vn_config *config = &detector->config;
    if (options->sensor)
        config->sensor = *options->sensor;
    if (options->min_score)
        config->nms.min_score = *options->min_score;

    detector->threads = vn_max(options->threads, 1);
    vn_runner_options runner = {
        .limits = limits_of(detector->model, options),
        .sensor = config->sensor,
        .threads = detector->threads,
        .keeps_backgrounds = true,
        .region = &detector->tables,
    };
    VN_TRY(vn_runner_create(&detector->runner, detector->model, &runner, error));

    vn_pool pool = {.region = &detector->tables};
    vn_anchors anchors = vn_anchors_of(config, &detector->model->network);
    vn_decoder_reserve(&detector->decoder, &anchors, &pool);
    detector->decoder.threads = detector->threads;
    return vn_pool_status(&pool, error);
}

/* All but the arena, in `workspace` unless that is NULL. Free the detector even if this fails. */
static vn_status set_up(const vn_model *model, const vn_detector_options *options, void *workspace,
                        vn_detector **detector, vn_error *error)
{
    size_t bytes = vn_detector_bytes(model, options);
    void *own = workspace ? NULL : vn_allocate(bytes, 1, error);
    if (!workspace && !own)
        return VN_NO_MEMORY;

    vn_region tables = {workspace ? workspace : own, bytes};
    *detector = vn_region_take(&tables, sizeof **detector);
    **detector = (vn_detector){.model = model, .config = model->config, .tables = tables, .own_tables = own};
    return take_tables(*detector, options, error);
}

void vn_detector_free(vn_detector *detector)
{
    if (!detector)
        return;

    if (detector->own_arena)
        detector->model->device.kernels->release(detector->own_arena);
    vn_runner_destroy(&detector->runner);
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

/* These three plan, and return the arena that the plan needs. */

static size_t plan_at_most(vn_runner *runner, size_t points, size_t voxels)
{
    size_t rows[VN_MAX_LAYOUTS];
    vn_sites_bound(runner->executor.graph, points, voxels, rows);
    return vn_schedule_plan(&runner->executor.schedule, rows, 0);
}

static size_t plan_worst(vn_runner *runner)
{
    return plan_at_most(runner, runner->voxeliser.limits.batch_points, runner->voxeliser.limits.scan_voxels);
}

/* Placement is greedy, so a scan's own plan can be larger than the worst scan's, which serves it as well. */
static size_t plan_scan(vn_runner *runner, const vn_points *points, size_t max_voxels, vn_point_counts *counts)
{
    vn_voxeliser_clear(&runner->voxeliser);
    vn_voxeliser_add_points(&runner->voxeliser, points, max_voxels, counts);

    size_t worst = plan_worst(runner);
    size_t own = vn_schedule_plan(&runner->executor.schedule, vn_runner_survey(runner), 0);
    return own <= worst ? own : plan_worst(runner);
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
    VN_TRY(check_options(options, error));
    const vn_kernels *kernels = model->device.kernels;
    if (options->workspace && !kernels->on_host)
        return VN_FAIL(error, VN_BAD_INPUT, "a detector on a GPU takes no workspace; give only a workspace_size");

    size_t size = options->workspace || options->workspace_size ? options->workspace_size : SIZE_MAX;
    size_t tables = table_bytes(model, options);
    if (size < tables)
        return refuse_workspace(model, options, error);

    VN_TRY(set_up(model, options, options->workspace, made, error));
    vn_detector *detector = *made;
    size_t bytes = vn_min(size - tables, plan_worst(&detector->runner));
    vn_executor_use_threads(&detector->runner.executor, 1);
    if (bytes < plan_at_most(&detector->runner, 0, 0))
        return refuse_workspace(model, options, error);

    if (!kernels->on_host) {
        detector->arena.bytes = detector->missing_bytes = bytes;
        return VN_OK;
    }
    if (options->workspace) {
        detector->tables.left += bytes;
        detector->arena = (vn_arena){vn_region_take(&detector->tables, bytes), bytes};
    } else {
        detector->own_arena = kernels->allocate(kernels, bytes, error);
        detector->arena = (vn_arena){detector->own_arena, bytes};
    }
    return detector->arena.buffer ? VN_OK : VN_NO_MEMORY;
}

vn_status vn_detector_create(const vn_model *model, const vn_detector_options *options, vn_detector **detector,
                             vn_error *error)
{
    *detector = NULL;
    return keep_if_whole(create(model, options, detector, error), detector);
}

vn_status vn_detector_create_guest(const vn_model *model, const vn_detector_options *options, vn_arena arena,
                                   vn_detector **detector, vn_error *error)
{
    *detector = NULL;
    VN_TRY(check_options(options, error));
    VN_TRY(keep_if_whole(set_up(model, options, NULL, detector, error), detector));
    (*detector)->arena = arena;
    (*detector)->runner.executor.keeps_backgrounds = false;
    return VN_OK;
}

static vn_status check_scan(const vn_detector *detector, const vn_points *points, vn_error *error)
{
    VN_TRY(vn_points_check(points, error));
    size_t most = detector->runner.voxeliser.limits.scan_points;
    if (points->count > most)
        return VN_FAIL(error, VN_BAD_INPUT, "the scan has %zu points, and the detector's max_points is %zu",
                       points->count, most);
    return vn_points_check_scale(points, &detector->config.sensor, error);
}

/* A network that has only seen what lies ahead has only seen objects from one side. So it is shown the rear half turned
 * to the front. The range turns with the points, and its grid keeps its shape. */
static void face(vn_detector *detector, vn_scan_part part)
{
    const double *range = detector->model->config.range;
    bool turned = part == VN_REAR_HALF;
    vn_voxeliser *voxeliser = &detector->runner.voxeliser;
    voxeliser->config = &detector->config;
    voxeliser->part = part;
    voxeliser->mounting = vn_mounting_of(&detector->config.sensor);

    for (size_t xy = 0; xy < 2; xy++) {
        detector->config.range[xy] = turned ? -range[3 + xy] : range[xy];
        detector->config.range[3 + xy] = turned ? -range[xy] : range[3 + xy];
        for (size_t from = 0; turned && from < 3; from++)
            voxeliser->mounting.rotation[xy][from] *= -1;
    }
    detector->decoder.anchors = vn_anchors_of(&detector->config, &detector->model->network);
}

const vn_executor *vn_detector_plan(vn_detector *detector, vn_scan_part part, const vn_points *points,
                                    vn_point_counts *counts)
{
    face(detector, part);
    plan_scan(&detector->runner, points, SIZE_MAX, counts);
    return &detector->runner.executor;
}

static size_t plan_part(vn_detector *detector, vn_scan_part part, const vn_points *points)
{
    return vn_detector_plan(detector, part, points, &(vn_point_counts){0})->schedule.arena_bytes;
}

static size_t plan_whole(vn_detector *detector, const vn_points *points)
{
    if (!detector->config.in_halves)
        return plan_part(detector, VN_WHOLE_SCAN, points);
    return vn_max(plan_part(detector, VN_REAR_HALF, points), plan_part(detector, VN_FRONT_HALF, points));
}

vn_status vn_detector_workspace_size(const vn_model *model, const vn_detector_options *options, const vn_points *points,
                                     size_t *size, vn_error *error)
{
    vn_detector *detector = NULL;
    VN_TRY(vn_detector_create_guest(model, options, (vn_arena){0}, &detector, error));

    vn_status status = points ? check_scan(detector, points, error) : VN_OK;
    if (status == VN_OK)
        *size = table_bytes(model, options) + (points ? plan_whole(detector, points) : plan_worst(&detector->runner));
    vn_detector_free(detector);
    return status;
}

/* Until the scan fits, it first gives up threads, whose number must not change the boxes, and then thins it. */
static vn_status fit_scan(vn_detector *detector, const vn_points *points, vn_point_counts *counts, vn_error *error)
{
    vn_runner *runner = &detector->runner;
    const vn_point_counts before = *counts;
    size_t whole_bytes = 0;
    size_t threads = detector->threads;
    for (size_t max_voxels = SIZE_MAX; max_voxels >= FEWEST_VOXELS;) {
        *counts = before;
        vn_executor_use_threads(&runner->executor, threads);
        size_t bytes = plan_scan(runner, points, max_voxels, counts);
        if (bytes <= detector->arena.bytes)
            return VN_OK;
        if (threads > 1) {
            threads /= 2;
            continue;
        }

        whole_bytes = vn_max(whole_bytes, bytes);
        max_voxels = runner->executor.rows[VN_VOXELS_LAYOUT] * 7 / 8;
    }
    return VN_FAIL(error, VN_NO_MEMORY, "the scan does not fit, even thinned; whole, it needs %zu MiB more memory",
                   vn_divide_up(whole_bytes - detector->arena.bytes, VN_MIB));
}

/* For the scan that is planned, and for one that is a little larger. */
static vn_status grow_arena(vn_detector *detector, vn_error *error)
{
    const vn_kernels *kernels = detector->model->device.kernels;
    vn_executor *executor = &detector->runner.executor;
    vn_arena *arena = &detector->arena;
    if (executor->schedule.arena_bytes <= arena->bytes - detector->missing_bytes)
        return VN_OK;

    if (detector->own_arena)
        kernels->release(detector->own_arena);
    size_t bytes = vn_min(executor->schedule.arena_bytes / 8 * 9, arena->bytes);
    arena->buffer = detector->own_arena = kernels->allocate(kernels, bytes, error);
    detector->missing_bytes = arena->bytes - (arena->buffer ? bytes : 0);
    executor->backgrounds_known = false;
    return arena->buffer ? VN_OK : VN_NO_MEMORY;
}

/* Leaves the part's boxes in the decoder, and adds its points to `counts`. */
static vn_status detect_in(vn_detector *detector, vn_scan_part part, const vn_points *points, vn_point_counts *counts,
                           vn_error *error)
{
    size_t used_before = counts->used;
    face(detector, part);
    VN_TRY(fit_scan(detector, points, counts, error));
    detector->decoder.count = 0;
    if (counts->used == used_before)
        return VN_OK;

    const vn_kernels *kernels = detector->model->device.kernels;
    VN_TRY(grow_arena(detector, error));
    vn_view map = vn_runner_forward(&detector->runner, detector->arena);
    vn_decode(&detector->decoder, kernels->read(map));
    return kernels->check(kernels, error);
}

vn_status vn_detector_run(vn_detector *detector, const vn_points *points, vn_detections *found, vn_error *error)
{
    *found = (vn_detections){.boxes = found->boxes, .capacity = found->capacity};
    if (found->capacity && !found->boxes)
        return VN_FAIL(error, VN_BAD_INPUT, "there is a capacity of %zu boxes, but no array", found->capacity);
    VN_TRY(check_scan(detector, points, error));

    vn_decoder *decoder = &detector->decoder;
    if (detector->config.in_halves) {
        VN_TRY(detect_in(detector, VN_REAR_HALF, points, &found->points, error));
        vn_decoder_hold_rear(decoder);
        VN_TRY(detect_in(detector, VN_FRONT_HALF, points, &found->points, error));
        vn_decoder_join(decoder);
    } else {
        VN_TRY(detect_in(detector, VN_WHOLE_SCAN, points, &found->points, error));
    }

    found->count = vn_min(decoder->count, found->capacity);
    found->dropped = decoder->count - found->count;
    for (size_t i = 0; i < found->count; i++) {
        found->boxes[i] = decoder->boxes[i];
        found->boxes[i].box = vn_box_to_sensor(&detector->runner.voxeliser.mounting, &found->boxes[i].box);
    }
    return VN_OK;
}
