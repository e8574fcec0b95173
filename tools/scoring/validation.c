#include "tools/scoring/validation.h"

#include "tools/budget.h"

vn_status vn_validation_select(const vn_dataset *data, const vn_split *training, const vn_options *options,
                               vn_console *console, vn_split **val, vn_error *error)
{
    vn_split_request request = {options->val_split,
                                VN_SPLIT_VAL,
                                .scans = true,
                                .labels = true,
                                .skip_unreadable = true,
                                .memory = vn_reading_room(options),
                                .may_be_empty = !options->val_split};
    VN_TRY(vn_dataset_select(data, &request, val, error));

    size_t shared = vn_split_overlap(training, *val);
    if (shared > 0)
        vn_notice(&console->reporter,
                  "%zu of the val frames %s too. A score on them would mislead, so the model will not "
                  "be scored",
                  shared, shared == 1 ? "is a training frame" : "are training frames");
    else if (vn_split_about(*val)->frame_count == 0)
        vn_notice(&console->reporter, "the data has none of the val list's frames, so the model will not be scored");
    else
        return VN_OK;

    vn_split_close(*val);
    *val = NULL;
    return VN_OK;
}

size_t vn_validation_interval(const vn_split *val, size_t training_frames, size_t batch, size_t ranks)
{
    /* Training on a frame takes three times as long as detecting in it, or more. */
    size_t epochs = vn_divide_up(3 * ranks * vn_split_about(val)->frame_count, training_frames);
    return vn_divide_up(epochs * training_frames, batch);
}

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

size_t vn_validation_bytes(const vn_model *model, const vn_split *val)
{
    return vn_detection_guest_bytes(model, val) + vn_scoring_bytes(model, val);
}

vn_status vn_validation_run(vn_detection_job *job, const vn_split *split, vn_scoring *scoring, vn_console *console,
                            const volatile sig_atomic_t *stop, vn_error *error)
{
    size_t frames = vn_split_about(split)->frame_count;
    size_t share = box_allowance(job->model, split) / frames;
    size_t room = 0; /* what earlier frames have left of their shares */
    size_t dropped = 0;

    for (size_t frame = 0; frame < frames && !(stop && *stop); frame++) {
        vn_named_cloud scan;
        vn_detection_result result;
        VN_TRY(vn_detection_read(job, split, frame, &scan, error));
        VN_TRY(vn_detection_run(job, &scan, &result, error));

        size_t kept = vn_min(result.detections.count, room + share);
        room = room + share - kept;
        dropped += result.detections.count - kept;
        VN_TRY(vn_scoring_add_detections(scoring, frame, result.detections.boxes, kept, error));
        vn_progress(&console->reporter, "scoring", frame + 1, frames);
    }

    if (dropped)
        vn_notice(job->reporter,
                  "the model finds over %zu boxes a frame, and the %zu weakest were not scored. To score them all, "
                  "write them with `detect` and give them to `eval --results`",
                  share, dropped);
    return VN_OK;
}
