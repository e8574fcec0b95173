/* A training run from its plan on: its memory, its validation and the public calls. */
#include "voxelnet/train/session.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/clock.h"
#include "voxelnet/train/choice.h"

/* The caller need say it only once. */
static bool should_stop(void *context)
{
    vn_training *training = context;
    training->told_to_stop |= training->should_stop && training->should_stop(training->reporter.context);
    return training->told_to_stop;
}

static vn_status validate(void *context, double *score, vn_error *error)
{
    vn_training *training = context;
    vn_scores scores;
    vn_status status =
        vn_score_frames(&training->detection, training->val, training->scoring, should_stop, training, error);
    const bool whole = status == VN_OK && !training->told_to_stop;
    vn_scoring_finish(training->scoring, whole ? &training->val_reporter : NULL, &scores);
    *score = whole ? scores.mean_ap : NAN;

    /* The warnings about too few objects and the like would be the same each time. */
    training->val_reporter.notice = NULL;
    return status;
}

static vn_status take_memory(vn_training *training, const vn_training_options *options, vn_error *error)
{
    const vn_reporter *reporter = &training->reporter;
    VN_TRY(vn_trainer_create(&training->trainer, training->model, &training->source, &training->plan, reporter, error));
    if (!training->val)
        return VN_OK;

    const vn_sample_set *first = &training->sets.items[0];
    const vn_scoring_request request = {.model_classes = vn_classes_of(&training->model->config),
                                        .ious = options->data->ious,
                                        .iou_count = options->data->iou_count,
                                        .labelled = vn_set_sector(first, &VN_KITTI_SENSOR)};
    VN_TRY(vn_scoring_create(training->val, &request, reporter, &training->scoring, error));

    training->val_reporter = *reporter;
    training->detection =
        (vn_detection_job){training->model, training->host.budget, .reporter = &training->val_reporter};
    training->detection.sensor = first->own_sensor ? &first->sensor : NULL;
    training->detection.warnings = (vn_sensor_warnings){true, true, true}; /* the training frames have brought those */
    return vn_detection_prepare_guest(&training->detection, training->val, training->trainer.arena, error);
}

vn_status vn_training_open(vn_training *training, const vn_training_options *options, vn_training_report *report,
                           vn_error *error)
{
    VN_TRY(vn_ranks_agree(training->run.ranks, take_memory(training, options, error), error));
    const vn_run_hooks hooks = {training->val ? validate : NULL, should_stop, training, options->save_every};
    return vn_run_open(&training->run, &training->trainer, &hooks, report, error);
}

vn_status vn_training_time_step(vn_training *training, double *seconds, vn_error *error)
{
    vn_plan small = training->plan;
    vn_plan_request request = small.request;
    request.batch = vn_min(request.batch, 2);
    request.only_to_run = true;
    if (request.batch != small.request.batch)
        VN_TRY(vn_plan_make(training->model, &training->source, &request, &small, error));

    vn_trainer trainer;
    vn_status status = vn_trainer_create(&trainer, training->model, &training->source, &small, NULL, error);
    double flops = 0;
    double start = vn_now();
    for (size_t step = 0; status == VN_OK && vn_now() - start < 1; step++) {
        vn_step_result result;
        status = vn_trainer_step(&trainer, step, SIZE_MAX, &result, error);
        flops += result.flops;
    }

    *seconds = (vn_now() - start) * training->plan.flops / flops;
    vn_trainer_destroy(&trainer);
    return status;
}

static vn_status plan(const vn_training_options *options, bool trains, vn_training **training, vn_error *error)
{
    const vn_training_host host = {
        {options->memory, .threads = vn_max(options->threads, 1)}, .trains = trains, .held = sizeof **training};
    VN_TRY(vn_training_prepare(options, &host, training, error));
    return vn_plan_check(&(*training)->plan, &(*training)->reporter, error);
}

vn_status vn_training_plan(const vn_training_options *options, vn_training_forecast *forecast, vn_error *error)
{
    VN_ENTER(error, forecast);
    *forecast = (vn_training_forecast){0};
    VN_REQUIRE(error, options);

    vn_training *training = NULL;
    vn_status status = plan(options, false, &training, error);
    if (training)
        *forecast = (vn_training_forecast){
            .peak_bytes = training->plan.peak,
            .minimum_bytes = training->plan.minimum,
            .largest_batch = training->plan.largest_batch,
            .batch = training->run.state.batch,
            .steps = training->run.state.steps,
            .flops = training->plan.flops,
            .recomputed_flops = training->plan.recomputed_flops,
        };
    vn_training_free(training);
    return status;
}

vn_status vn_training_start(const vn_training_options *options, vn_training **training, vn_error *error)
{
    VN_ENTER(error, training);
    *training = NULL;
    VN_REQUIRE(error, options);
    if (!options->folder || !options->folder[0])
        return VN_FAIL(error, VN_BAD_INPUT, "training needs a folder, for its checkpoint and its model");

    vn_status status = plan(options, true, training, error);
    if (status == VN_OK)
        status = vn_training_open(*training, options, &(vn_training_report){0}, error);
    if (status != VN_OK) {
        vn_training_free(*training);
        *training = NULL;
    }
    return status;
}

/* A forked child has the memory of a training, but neither its threads nor its lock. */
static vn_status check_process(const vn_training *training, vn_error *error)
{
    if (training->process != getpid())
        return VN_FAIL(
            error, VN_BAD_INPUT,
            "%s: is being trained by the process that this one was forked from; start a training here instead",
            training->run.folder.text);
    return VN_OK;
}

void vn_training_free(vn_training *training)
{
    if (!training || training->process != getpid())
        return;

    vn_run_close(&training->run);
    vn_scoring_free(training->scoring);
    vn_detection_release(&training->detection);
    vn_trainer_destroy(&training->trainer);
    vn_loader_free(training->loader);
    vn_sets_close(&training->sets);
    vn_split_close(training->val);
    vn_model_free(training->model);
    free(training);
}

size_t vn_training_steps_left(const vn_training *training)
{
    return training ? vn_run_steps_left(&training->run) : 0;
}

vn_status vn_training_step(vn_training *training, vn_training_report *report, vn_error *error)
{
    VN_ENTER(error, training, report);
    VN_TRY(check_process(training, error));
    return vn_run_step(&training->run, report, error);
}

vn_status vn_training_save(vn_training *training, vn_error *error)
{
    VN_ENTER(error, training);
    VN_TRY(check_process(training, error));
    return vn_run_save(&training->run, error);
}
