#include "voxelnet/train/evaluation.h"

#include <stdlib.h>

#include "datasets/labels/nuscenes.h"
#include "datasets/preflight.h"
#include "voxelnet/train/choice.h"

/* The boxes that the budget has room to score. Only a model that has learnt next to nothing finds more, on average. */
static size_t box_allowance(const vn_model *model, const vn_split *split)
{
    const vn_split_summary *about = vn_split_about(split);
    size_t usual = vn_max(about->frame_count * (64 + 2 * about->max_labels), 40000);
    return vn_min(usual, about->frame_count * model->config.nms.max_boxes);
}

size_t vn_scoring_bytes(const vn_model *model, const vn_split *split)
{
    size_t in_hand = vn_split_about(split)->max_labels + model->config.nms.max_boxes;
    return vn_metric_bytes(box_allowance(model, split)) + in_hand * sizeof(vn_label);
}

vn_status vn_score_frames(vn_detection_job *job, const vn_split *split, vn_scoring *scoring,
                          bool (*should_stop)(void *context), void *context, vn_error *error)
{
    size_t frames = vn_split_about(split)->frame_count;
    size_t share = box_allowance(job->model, split) / frames;
    size_t room = 0; /* what earlier frames have left of their shares */
    size_t dropped = 0;

    for (size_t frame = 0; frame < frames && !(should_stop && should_stop(context)); frame++) {
        vn_detection_result result;
        VN_TRY(vn_detection_run_frame(job, split, frame, &result, error));

        size_t kept = vn_min(result.detections.count, room + share);
        room = room + share - kept;
        dropped += result.detections.count - kept;
        result.detections.count = kept;
        VN_TRY(vn_scoring_add_detections(scoring, frame, &result.detections, error));
        vn_progress(job->reporter, "scoring", frame + 1, frames);
    }

    if (dropped)
        vn_notice(job->reporter,
                  "the model finds over %zu boxes a frame, and the %zu weakest were not scored. To score them all, "
                  "write them with `detect` and give them to `eval --results`",
                  share, dropped);
    return VN_OK;
}

vn_status vn_check_ious(const vn_class_iou *ious, size_t count, vn_error *error)
{
    if (count > VN_MAX_CLASSES + 1)
        return VN_FAIL(error, VN_BAD_INPUT, "iou_count is %zu; the limit is %d", count, VN_MAX_CLASSES + 1);
    for (size_t i = 0; i < count; i++)
        if (!ious || !(ious[i].iou > 0 && ious[i].iou < 1))
            return VN_FAIL(error, VN_BAD_INPUT, "ious[%zu] must be above 0 and below 1", i);
    return VN_OK;
}

static vn_status add_detections(vn_scoring *scoring, const vn_split *split, const vn_evaluation_options *options,
                                const vn_budget *budget, size_t held, vn_error *error)
{
    vn_detection_job job = {options->model, *budget, options->reporter, options->sensor,
                            .min_score = options->min_score};
    vn_status status = vn_detection_prepare_split(&job, split, vn_scoring_bytes(job.model, split) + held, error);
    if (status == VN_OK)
        status = vn_score_frames(&job, split, scoring, NULL, NULL, error);
    vn_detection_release(&job);
    return status;
}

static vn_status prepare(vn_evaluation *evaluation, const vn_evaluation_options *options, const vn_budget *budget,
                         vn_scoring **scoring, vn_error *error)
{
    const vn_model *model = options->model;
    vn_scoring_request request = {.ious = options->ious, options->iou_count};
    VN_TRY(VN_CHECK_RESERVED(options, error));
    if (!options->dataset || !model == !options->results)
        return VN_FAIL(error, VN_BAD_INPUT, "scoring needs a data set, and either a model or results");
    VN_TRY(vn_check_ious(options->ious, options->iou_count, error));
    if (options->metric > VN_SCORE_AS_NUSCENES)
        return VN_FAIL(error, VN_BAD_INPUT, "`metric` is no vn_evaluation_metric");
    request.nuscenes = options->metric == VN_SCORE_AS_NUSCENES || (!model && vn_is_nuscenes_results(options->results));
    if (request.nuscenes && options->iou_count > 0)
        return VN_FAIL(error, VN_BAD_INPUT, "nuScenes' metric matches boxes by their distance, and takes no IoU");
    VN_TRY(vn_class_list_of(options->classes, options->class_count, &request.classes, error));
    if (model)
        request.model_classes = vn_classes_of(&model->config);

    const size_t room = vn_budget_for_reading(budget, !model || vn_budgets_host(model->device.kernels));
    const vn_split_request frames = {options->split,
                                     VN_SPLIT_VAL,
                                     model != NULL,
                                     .labels = true,
                                     .memory = room,
                                     .extra_features = model ? model->config.extra_features : NULL,
                                     .sweeps = vn_model_sweeps(model)};
    VN_TRY(vn_dataset_select(options->dataset, &frames, &evaluation->split, error));
    VN_TRY(vn_preflight_class_maps(&evaluation->split, 1, options->reporter, error));
    if (model && vn_split_about(evaluation->split)->fell_back)
        vn_notice(options->reporter,
                  "there is no val split, so every frame is scored. If the model was trained on them, "
                  "the figures mislead; name other frames with --split");
    return vn_scoring_create(evaluation->split, &request, options->reporter, scoring, error);
}

vn_status vn_evaluate_within(const vn_evaluation_options *options, const vn_budget *budget, size_t held,
                             vn_evaluation **evaluation, vn_error *error)
{
    vn_scoring *scoring = NULL;
    vn_evaluation *made = vn_allocate(1, sizeof *made, error);
    vn_status status = made ? prepare(made, options, budget, &scoring, error) : VN_NO_MEMORY;
    if (status == VN_OK && options->model)
        status = add_detections(scoring, made->split, options, budget, held, error);
    else if (status == VN_OK)
        status = vn_scoring_add_results(scoring, options->results, options->dataset, options->reporter, error);
    if (status == VN_OK) {
        vn_scoring_finish(scoring, options->reporter, &made->scores);
        made->json = vn_scores_json(&made->scores, error);
        status = made->json ? VN_OK : VN_NO_MEMORY;
    }

    vn_scoring_free(scoring);
    if (status != VN_OK)
        vn_evaluation_free(made);
    *evaluation = status == VN_OK ? made : NULL;
    return status;
}

vn_status vn_evaluate(const vn_evaluation_options *options, vn_evaluation **evaluation, vn_error *error)
{
    VN_ENTER(error, evaluation);
    *evaluation = NULL;
    VN_REQUIRE(error, options);
    return vn_evaluate_within(options, &(vn_budget){options->memory, .threads = options->threads}, 0, evaluation,
                              error);
}

void vn_evaluation_free(vn_evaluation *evaluation)
{
    if (!evaluation)
        return;

    vn_split_close(evaluation->split);
    free(evaluation->json);
    free(evaluation);
}

double vn_evaluation_mean_ap(const vn_evaluation *evaluation)
{
    return evaluation ? evaluation->scores.mean_ap : 0;
}

const char *vn_evaluation_json(const vn_evaluation *evaluation)
{
    return evaluation ? evaluation->json : NULL;
}
