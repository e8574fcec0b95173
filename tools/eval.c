/* voxelnet eval: how good a detector's results are. */
#include "tools/commands.h"
#include "tools/data.h"
#include "tools/scores.h"
#include "tools/scoring.h"

/* Leaving out the frames without a file would hide their misses. */
static vn_status check_complete(const vn_results *results, const vn_split *split, const char *source, vn_error *error)
{
    const size_t frame_count = vn_split_about(split)->frame_count;
    const char *first = NULL;
    size_t missing = 0;
    for (size_t frame = 0; frame < frame_count; frame++) {
        const char *id = vn_split_frame(split, frame).id;
        if (!vn_results_has(results, id) && missing++ == 0)
            first = id;
    }

    if (missing > 0)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: result files are missing for %zu of the %zu frames, starting with %s. A frame without "
                       "detections needs an empty file; to score other frames, name them with --split",
                       source, missing, frame_count, first);
    return VN_OK;
}

static vn_status add_results(vn_scoring *scoring, const vn_split *split, const vn_options *options, vn_console *console,
                             vn_error *error)
{
    vn_results *results = NULL;
    VN_TRY(vn_data_open_results(options, console, &results, error));

    const size_t frame_count = vn_split_about(split)->frame_count;
    vn_status status = check_complete(results, split, options->results, error);
    for (size_t frame = 0; status == VN_OK && frame < frame_count; frame++) {
        status = vn_scoring_add_results(scoring, frame, results, error);
        vn_progress(&console->reporter, "scoring", frame + 1, frame_count);
    }
    vn_results_close(results);
    return status;
}

static vn_status report(vn_scoring *scoring, const vn_options *options, vn_console *console, vn_error *error)
{
    vn_scores scores;
    vn_scoring_finish(scoring, &console->reporter, &scores);
    if (options->given[OPTION_JSON])
        return vn_print_json(console, vn_scores_json(&scores), error);

    vn_scores_print(&scores);
    return VN_OK;
}

static vn_status run(const vn_options *options, vn_console *console, vn_error *error)
{
    vn_split *split = NULL;
    VN_TRY(vn_data_select(options, (vn_split_request){.usual = VN_SPLIT_VAL, .labels = true}, console, &split, error));

    vn_scoring *scoring = NULL;
    vn_status status = vn_scoring_create(split, NULL, options, &console->reporter, &scoring, error);
    if (status == VN_OK)
        status = add_results(scoring, split, options, console, error);
    if (status == VN_OK)
        status = report(scoring, options, console, error);

    vn_scoring_free(scoring);
    vn_split_close(split);
    return status;
}

const vn_command vn_eval_command = {
    .usage.name = "eval",
    .usage.operands = "DATA...",
    .usage.summary = "score result files against labels",
    .usage.help = "Scores the val split, or every frame if there is none. It needs no scans.\n"
                  "KITTI's labels get KITTI's official metric. Other labels, or any with --iou,\n"
                  "are scored in the lidar frame.\n\n"
                  "  voxelnet eval data_object_label_2.zip --split val.txt --results results/\n",
    .usage.required = {OPTION_RESULTS},
    .usage.optional = {OPTION_SPLIT, OPTION_CLASSES, OPTION_IOU, OPTION_JSON, OPTION_THREADS, OPTION_CACHE},
    .run = run,
};
