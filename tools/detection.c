#include "tools/detection.h"

#include "core/clock.h"
#include "tools/budget.h"

static vn_status refuse_budget(const vn_options *options, size_t minimum, vn_error *error)
{
    return VN_FAIL(error, VN_NO_MEMORY,
                   "%s of memory is too little: the minimum, even for an empty scan, is %zu MiB. "
                   "Raise --memory",
                   vn_size_text(vn_budget_of(options)).text, vn_divide_up(minimum, VN_MIB));
}

vn_status vn_detection_prepare(vn_detection_job *job, size_t max_points, size_t held, vn_error *error)
{
    vn_detector_free(job->detector);
    job->detector = NULL;
    job->max_points = max_points;

    held += vn_model_bytes(job->model);
    held += vn_program_bytes(job->options, held);
    vn_detector_options options = {.max_points = max_points, .threads = job->options->threads};
    size_t least = 0;
    VN_TRY(vn_detector_least_memory(job->model, &options, &least, error));

    size_t budget = vn_budget_of(job->options);
    if (budget < held + least)
        return refuse_budget(job->options, held + least, error);
    options.memory = budget - held;
    return vn_detector_create(job->model, &options, &job->detector, error);
}

static size_t points_bytes(const vn_split *split)
{
    return vn_split_about(split)->max_points * sizeof(vn_point);
}

static vn_status reserve_points(vn_detection_job *job, vn_error *error)
{
    job->points = vn_pool_take(&job->pool, job->max_points, sizeof(vn_point));
    vn_pool_touch(&job->pool);
    return vn_pool_status(&job->pool, error);
}

vn_status vn_detection_prepare_split(vn_detection_job *job, const vn_split *split, size_t held, vn_error *error)
{
    const vn_split_summary *about = vn_split_about(split);
    VN_TRY(vn_detection_prepare(job, about->max_points, held + about->bytes + points_bytes(split), error));
    return reserve_points(job, error);
}

size_t vn_detection_guest_bytes(const vn_model *model, const vn_split *split)
{
    const vn_split_summary *about = vn_split_about(split);
    return about->bytes + points_bytes(split) + vn_detector_bytes(model, about->max_points);
}

vn_status vn_detection_prepare_guest(vn_detection_job *job, const vn_split *split, vn_arena arena, vn_error *error)
{
    job->max_points = vn_split_about(split)->max_points;
    job->borrowed = arena;
    vn_detector_options options = {.max_points = job->max_points, .threads = job->options->threads};
    VN_TRY(vn_detector_create_guest(job->model, &options, &job->detector, error));
    return reserve_points(job, error);
}

void vn_detection_release(vn_detection_job *job)
{
    vn_detector_free(job->detector);
    vn_pool_free(&job->pool);
    job->detector = NULL;
    job->points = NULL;
}

static void warn_of_points(const vn_detection_job *job, const vn_named_cloud *scan, const vn_point_counts *points)
{
    const double *range = job->model->config.range;
    if (points->used == 0 && points->out_of_range > 0)
        vn_notice(job->reporter,
                  "%s: no point lies within the range, x %g to %g, y %g to %g, z %g to %g m; see --range", scan->name,
                  range[0], range[3], range[1], range[4], range[2], range[5]);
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

vn_status vn_detection_run(vn_detection_job *job, const vn_named_cloud *scan, vn_detection_result *result,
                           vn_error *error)
{
    vn_sensor_check(&job->model->config.sensor, scan->name, &scan->cloud, scan->has_intensity, &job->warnings,
                    job->reporter);

    double start = vn_now();
    vn_status status = job->borrowed.buffer
                           ? vn_detector_run_in(job->detector, job->borrowed, &scan->cloud, &result->detections, error)
                           : vn_detector_run(job->detector, &scan->cloud, &result->detections, error);
    result->seconds = vn_now() - start;

    if (status == VN_OK) {
        warn_of_points(job, scan, &result->detections.points);
    } else if (status == VN_NO_MEMORY && job->borrowed.buffer) {
        vn_notice(job->reporter,
                  "%s: is too large to score in the training's memory, so its objects count as missed; `voxelnet eval` "
                  "will score it",
                  scan->name);
        return VN_OK;
    } else {
        vn_error_prefix(error, "%s", scan->name);
    }
    return status;
}

vn_status vn_detection_read(vn_detection_job *job, const vn_split *split, size_t frame, vn_named_cloud *scan,
                            vn_error *error)
{
    vn_frame_summary about = vn_split_frame(split, frame);
    *scan = (vn_named_cloud){about.id, {job->points, about.point_count}, about.has_intensity, about.cropped_points};
    return vn_split_read_points(split, frame, job->points, error);
}
