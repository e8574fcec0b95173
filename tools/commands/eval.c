/* voxelnet eval: how good a detector's results are. */
#include "datasets/labels/nuscenes.h"
#include "tools/budget.h"
#include "tools/commands.h"
#include "tools/data.h"
#include "tools/models.h"
#include "tools/pictures/precision_recall.h"
#include "tools/scoring/scoring.h"

/* `model` is NULL for result files. */
static vn_status score(const vn_model *model, const vn_options *options, vn_console *console,
                       vn_evaluation **evaluation, vn_error *error)
{
    vn_dataset *dataset = NULL;
    VN_TRY(vn_data_open(options, console, &dataset, error));

    const vn_evaluation_options request = {
        .dataset = dataset,
        .split = options->split,
        .model = model,
        .results = options->results,
        .classes = options->class_names,
        .class_count = options->classes.count,
        .ious = options->iou.items,
        .iou_count = options->iou.count,
        .reporter = &console->reporter,
        .metric = options->metric,
    };
    const vn_budget budget = vn_budget_of(options);
    const size_t classes = vn_max(model ? model->config.class_count : 0, options->classes.count);
    vn_status status = vn_evaluate_within(&request, &budget, options->plot ? vn_precision_recall_bytes(classes) : 0,
                                          evaluation, error);
    vn_dataset_close(dataset);
    return status;
}

static vn_status report(const vn_evaluation *evaluation, const vn_model *model, const vn_options *options,
                        vn_console *console, vn_error *error)
{
    vn_console_clear(console);
    if (options->given[OPTION_JSON])
        vn_print_json_text(vn_evaluation_json(evaluation));
    else
        vn_scores_print(&evaluation->scores);

    VN_TRY(vn_flush_output(error));
    return options->plot ? vn_eval_plots_draw(evaluation, model, options, console, error) : VN_OK;
}

static vn_status run(const vn_options *options, vn_console *console, vn_error *error)
{
    vn_model *model = NULL;
    if (options->plot && !vn_plot_is_folder(options->plot))
        VN_TRY(vn_picture_check_replaceable(options->plot, error));
    if (options->results &&
        (options->preset || options->config || options->given[OPTION_MIN_SCORE] || options->given[OPTION_RANGE]))
        vn_notice(&console->reporter,
                  "--preset, --config, --min-score and --range are for a model; result files are scored as they are");
    if (!options->results)
        VN_TRY(vn_model_open(options, console, &model, error));

    vn_evaluation *evaluation = NULL;
    vn_status status = score(model, options, console, &evaluation, error);
    if (status == VN_OK)
        status = report(evaluation, model, options, console, error);
    vn_evaluation_free(evaluation);
    vn_model_free(model);
    return status;
}

static vn_status check(const vn_options *options, vn_error *error)
{
    if (options->plot &&
        (options->metric == VN_SCORE_AS_NUSCENES || (options->results && vn_is_nuscenes_results(options->results))))
        return VN_FAIL(error, VN_BAD_INPUT, "--plot draws matches by overlap, so it does not go with nuScenes' metric");
    return VN_OK;
}

const vn_command vn_eval_command = {
    .usage.name = "eval",
    .usage.operands = "DATA...",
    .usage.summary = "score a model, or result files, against labels",
    .usage.help = "Scores the val split, or every frame if there is none. KITTI's labels get the\n"
                  "official metric. Other labels, or any with --iou, are scored in the lidar frame.\n"
                  "Scoring result files needs no scans. By default it scores the shipped model.\n"
                  "--plot draws precision against recall and, if it is a folder, each frame too.\n\n"
                  "  voxelnet eval kitti/ --model run/best.safetensors --plot curves.png\n"
                  "  voxelnet eval site/ --results detections.jsonl\n"
                  "  voxelnet eval nuscenes/ --model M --sweeps 10 --metric nuscenes\n"
                  "  voxelnet eval data_object_label_2.zip --split val.txt --results results/\n",
    .usage.optional = {OPTION_MODEL, OPTION_RESULTS, OPTION_SPLIT, OPTION_CLASSES, OPTION_CLASS_MAP, OPTION_SWEEPS,
                       OPTION_METRIC, OPTION_IOU, OPTION_PLOT, OPTION_PRESET, OPTION_CONFIG, OPTION_MIN_SCORE,
                       VN_SPACE_OPTIONS, OPTION_MEMORY, OPTION_JSON, VN_COMPUTING_OPTIONS, OPTION_CACHE},
    .check = check,
    .run = run,
};
