#include "voxelnet/train/detection.h"

#include "core/clock.h"
#include "core/wording.h"
#include "voxelnet/detect/sensor_check.h"

static vn_detector_options detector_options(const vn_detection_job *job)
{
    size_t budget = vn_budget_bytes(&job->budget, job->model->device.kernels);
    return (vn_detector_options){.max_points = job->max_points,
                                 .threads = job->budget.threads,
                                 .sensor = job->sensor,
                                 .min_score = job->min_score,
                                 .workspace_size = budget > job->held ? budget - job->held : 1};
}

static size_t boxes_bytes(const vn_model *model)
{
    return model->config.nms.max_boxes * sizeof(vn_detection);
}

static vn_status reserve_boxes(vn_detection_job *job, vn_error *error)
{
    if (!job->boxes)
        job->boxes = vn_pool_take(&job->pool, 1, boxes_bytes(job->model));
    return vn_pool_status(&job->pool, error);
}

vn_status vn_detection_prepare(vn_detection_job *job, size_t max_points, size_t held, size_t resident, vn_error *error)
{
    VN_TRY(reserve_boxes(job, error));
    vn_detector_free(job->detector);
    job->max_points = max_points;
    job->held = held + vn_model_bytes(job->model) + boxes_bytes(job->model);
    job->held += vn_budget_program(&job->budget, resident + vn_model_bytes(job->model));
    if (!vn_budgets_host(job->model->device.kernels))
        job->held = vn_model_bytes(job->model);

    /* A budget with no room for a detector is refused at the first scan, which shows what is needed. */
    vn_detector_options options = detector_options(job);
    vn_status status = vn_detector_create(job->model, &options, &job->detector, error);
    if (status == VN_OK)
        vn_detector_touch(job->detector);
    return status == VN_NO_MEMORY ? VN_OK : status;
}

static vn_status refuse_scan(vn_detection_job *job, const vn_named_cloud *scan, vn_error *error)
{
    vn_detector_free(job->detector);
    job->detector = NULL;

    size_t bytes = 0;
    vn_detector_options options = detector_options(job);
    vn_points points = vn_points_of(scan->cloud);
    VN_TRY(vn_detector_workspace_size(job->model, &options, &points, &bytes, error));
    if (bytes <= options.workspace_size)
        return VN_FAIL(error, VN_NO_MEMORY, "out of memory: the system refused what --memory allows; lower it");
    return VN_FAIL(error, VN_NO_MEMORY,
                   "%s: does not fit in %s of memory, even thinned. The minimum to take it whole is --memory %zuM",
                   scan->name, vn_size_text(vn_budget_bytes(&job->budget, job->model->device.kernels)).text,
                   vn_divide_up(job->held + bytes, VN_MIB));
}

static vn_status reserve_points(vn_detection_job *job, const vn_split *split, vn_error *error)
{
    job->points = vn_pool_take(&job->pool, 1, vn_split_scan_bytes(split));
    vn_pool_touch(&job->pool);
    return vn_pool_status(&job->pool, error);
}

vn_status vn_detection_prepare_split(vn_detection_job *job, const vn_split *split, size_t held, vn_error *error)
{
    const vn_split_summary *about = vn_split_about(split);
    VN_TRY(vn_detection_prepare(job, about->max_points, held + about->bytes + vn_split_scan_bytes(split), about->bytes,
                                error));

    /* Finding what a scan needs takes its points, and as much again for their voxels. */
    if (!job->detector && vn_split_scan_bytes(split) > VN_USUAL_SCAN_BYTES)
        VN_TRY(vn_split_check_room(
            split, 2, vn_budget_for_reading(&job->budget, vn_budgets_host(job->model->device.kernels)), error));
    return reserve_points(job, split, error);
}

size_t vn_detection_guest_bytes(const vn_model *model, const vn_split *split)
{
    const vn_split_summary *about = vn_split_about(split);
    return about->bytes + vn_split_scan_bytes(split) + boxes_bytes(model) +
           vn_detector_bytes(model, &(vn_detector_options){.max_points = about->max_points});
}

vn_status vn_detection_prepare_guest(vn_detection_job *job, const vn_split *split, vn_arena arena, vn_error *error)
{
    job->max_points = vn_split_about(split)->max_points;
    job->is_guest = true;
    vn_detector_options options = {
        .max_points = job->max_points, .threads = job->budget.threads, .sensor = job->sensor};
    VN_TRY(vn_detector_create_guest(job->model, &options, arena, &job->detector, error));
    vn_detector_touch(job->detector);
    VN_TRY(reserve_boxes(job, error));
    return reserve_points(job, split, error);
}

void vn_detection_release(vn_detection_job *job)
{
    vn_detector_free(job->detector);
    vn_pool_free(&job->pool);
    job->detector = NULL;
    job->points = NULL;
    job->boxes = NULL;
}

static void warn_of_points(vn_detection_job *job, const vn_named_cloud *scan, const vn_point_counts *points)
{
    /* A wrong range or budget would say the same of every frame. */
    const size_t most = 5;
    if ((points->used > 0 && points->thinned == 0) || job->odd_scans++ > most)
        return;
    if (job->odd_scans > most) {
        vn_notice(job->reporter,
                  "further empty or thinned scans are not named; `detect --json` counts each one's points");
        return;
    }

    if (points->used == 0 && points->out_of_range > 0)
        vn_notice(job->reporter,
                  "%s: no point lies within the range, %s m; give points in metres from the sensor, or see --range",
                  scan->name, vn_range_text(job->model->config.range).text);
    else if (points->used == 0)
        vn_notice(job->reporter, "%s: has no %spoints%s", scan->name, points->not_finite ? "finite " : "",
                  scan->outside_camera ? " in the camera's view" : "");

    if (points->thinned > 0)
        vn_notice(
            job->reporter,
            "%s: has too many voxels for --memory or for the model's voxels.max_count, so it is thinned evenly by "
            "%zu points, to %zu",
            scan->name, points->thinned, points->used);
}

static void warn_of_mounting(vn_detection_job *job, const vn_named_cloud *scan, const vn_detections *found)
{
    const bool told = job->mountings_told >> found->mounting & 1;
    job->mountings_told |= 1U << found->mounting;
    if (!told)
        vn_warn_of_mounting(scan->name, found->mounting, &found->sensor, job->reporter);
}

static void warn_of_no_intensity(vn_detection_job *job, const vn_sensor *sensor, const vn_named_cloud *scan)
{
    if (job->warnings.intensity || sensor->intensity_scale == VN_NO_INTENSITY ||
        vn_intensities_of(&scan->cloud, sensor).peak > 0)
        return;

    job->warnings.intensity = true;
    vn_notice(job->reporter,
              "%s: has no intensity, and the model expects it, so its boxes will be worse; if the sensor gives none, "
              "say so with --intensity-scale none",
              scan->name);
}

static void warn_of_one_sweep(vn_detection_job *job, const vn_named_cloud *scan)
{
    const vn_config *config = &job->model->config;
    if (job->told_of_sweeps || job->is_guest || config->sweeps < 2 || scan->cloud.extra_count != 1)
        return;
    for (size_t i = 0; i < scan->cloud.count; i++)
        if (scan->cloud.extras[i] != 0)
            return;

    job->told_of_sweeps = true;
    vn_notice(job->reporter,
              "%s: is a single sweep, and the model is for %zu joined, so it may find less, and no motion", scan->name,
              config->sweeps);
}

vn_status vn_detection_run(vn_detection_job *job, const vn_named_cloud *scan, vn_detection_result *result,
                           vn_error *error)
{
    if (!job->detector)
        return refuse_scan(job, scan, error);

    const vn_config *config = vn_detector_config(job->detector);
    vn_config_check_scan(config, scan->name, &scan->cloud, scan->has_intensity, &job->warnings, job->reporter);

    vn_points points = vn_points_of(scan->cloud);
    *result = (vn_detection_result){*scan, {job->boxes, .capacity = job->model->config.nms.max_boxes}, 0};
    double start = vn_now();
    vn_status status = vn_detector_run(job->detector, &points, &result->detections, error);
    result->seconds = vn_now() - start;

    if (status == VN_OK && result->detections.points.used > 0) {
        warn_of_no_intensity(job, &config->sensor, scan);
        warn_of_one_sweep(job, scan);
    }
    if (status == VN_OK) {
        warn_of_points(job, scan, &result->detections.points);
        warn_of_mounting(job, scan, &result->detections);
    }
    if (status != VN_NO_MEMORY)
        return status;
    if (!job->is_guest)
        return refuse_scan(job, scan, error);

    vn_notice(job->reporter, "%s: is too large to score within --memory, so its objects count as missed", scan->name);
    return VN_OK;
}

vn_status vn_detection_run_frame(vn_detection_job *job, const vn_split *split, size_t frame,
                                 vn_detection_result *result, vn_error *error)
{
    vn_frame_summary about = vn_split_frame(split, frame);
    float *extras = (float *)(job->points + about.point_count);
    VN_TRY(vn_split_read_points(split, frame, job->points, error));
    VN_TRY(vn_split_read_extras(split, frame, extras, error));

    const vn_cloud cloud = {job->points, about.point_count, extras, vn_split_about(split)->extra_count};
    const vn_named_cloud scan = {about.id, cloud, about.has_intensity, about.cropped_points};
    return vn_detection_run(job, &scan, result, error);
}
