#include "tools/scoring/scoring.h"

#include <string.h>

#include "datasets/labels/kitti.h"
#include "tools/budget.h"
#include "tools/data.h"
#include "tools/models.h"
#include "tools/pictures/gallery.h"
#include "tools/pictures/precision_recall.h"

typedef struct {
    const vn_split *split; /* with scans */
    vn_gallery gallery;
    vn_detection_job job;
    vn_results *results; /* or else the job detects */
    vn_labels found;
} drawing;

static vn_status detect_again(drawing *d, size_t frame, vn_error *error)
{
    vn_detection_result result;
    VN_TRY(vn_detection_run_frame(&d->job, d->split, frame, &result, error));
    d->gallery.setting.sensor = result.detections.sensor;
    return vn_labels_from_detections(result.detections.boxes, result.detections.count, &d->gallery.setting.classes,
                                     NULL, &d->found, error);
}

static vn_status read_again(drawing *d, size_t frame, vn_error *error)
{
    vn_camera camera;
    const vn_frame_summary about = vn_split_frame(d->split, frame);
    if (about.has_camera)
        VN_TRY(vn_split_read_camera(d->split, frame, &camera, error));
    VN_TRY(vn_results_read(d->results, about.id, about.has_camera ? &camera : NULL, &d->found, error));
    if (!about.has_camera)
        vn_results_place_rows(d->results, &d->found);
    return VN_OK;
}

static vn_status draw_frames(drawing *d, vn_console *console, vn_error *error)
{
    for (size_t frame = 0; frame < d->gallery.total; frame++) {
        VN_TRY(d->results ? read_again(d, frame, error) : detect_again(d, frame, error));
        VN_TRY(vn_gallery_add_frame(&d->gallery, d->split, frame, NULL, &d->found, error));
        vn_progress(&console->reporter, "drawing", frame + 1, d->gallery.total);
    }
    vn_gallery_report(&d->gallery, console);
    return VN_OK;
}

static vn_status prepare_model(drawing *d, const vn_model *model, const vn_options *options, vn_error *error)
{
    const vn_split_summary *about = vn_split_about(d->split);
    const vn_setting setting = vn_setting_of(&model->config);
    VN_TRY(vn_gallery_open(&d->gallery, options->plot, &setting, about->frame_count, error));

    /* With no reporter: its warnings were given while scoring. */
    d->job = (vn_detection_job){model, .budget = vn_budget_of(options)};
    const size_t to_draw = vn_gallery_bytes(&d->gallery) + about->max_points * sizeof(vn_point);
    return vn_detection_prepare_split(&d->job, d->split, vn_scoring_bytes(model, d->split) + to_draw, error);
}

static vn_status prepare_results(drawing *d, const vn_scores *scores, const vn_options *options, vn_console *console,
                                 vn_error *error)
{
    vn_setting setting = {vn_options_sensor(options, VN_KITTI_SENSOR), .classes.count = scores->class_count};
    for (size_t i = 0; i < scores->class_count; i++)
        memcpy(setting.classes.names[i], scores->classes[i].name, VN_NAME_SIZE);

    const size_t frame_count = vn_split_about(d->split)->frame_count;
    if (frame_count == 0)
        vn_notice(&console->reporter, "the data has no scans, so no frame is drawn");
    VN_TRY(vn_gallery_open(&d->gallery, options->plot, &setting, frame_count, error));
    return vn_results_open(options->results, &(vn_dataset_options){options->cache, .reporter = &console->reporter},
                           &d->results, error);
}

static vn_status draw_folder(const vn_scores *scores, const vn_split *split, const vn_model *model,
                             const vn_options *options, vn_console *console, vn_error *error)
{
    /* Result files are scored without their scans, and whether or not those are there. */
    vn_split *with_scans = NULL;
    const vn_split_request request = {.usual = VN_SPLIT_VAL,
                                      .scans = true,
                                      .labels = true,
                                      .may_be_empty = true,
                                      .extra_features = model ? model->config.extra_features : NULL};
    if (!model)
        VN_TRY(vn_data_select(options, request, console, &with_scans, error));

    drawing d = {.split = model ? split : with_scans};
    vn_status status =
        model ? prepare_model(&d, model, options, error) : prepare_results(&d, scores, options, console, error);
    if (status == VN_OK)
        status = draw_frames(&d, console, error);

    vn_labels_free(&d.found);
    vn_results_close(d.results);
    vn_detection_release(&d.job);
    vn_gallery_close(&d.gallery);
    vn_split_close(with_scans);
    return status;
}

vn_status vn_eval_plots_draw(const vn_evaluation *evaluation, const vn_model *model, const vn_options *options,
                             vn_console *console, vn_error *error)
{
    const bool folder = vn_plot_is_folder(options->plot);
    vn_path curves;
    VN_TRY(vn_path_format(&curves, error, "%s%s", options->plot, folder ? "/precision-recall.png" : ""));
    VN_TRY(vn_precision_recall_save(&evaluation->scores, curves.text, error));
    vn_console_note(console, "%s: precision against recall", curves.text);
    return folder ? draw_folder(&evaluation->scores, evaluation->split, model, options, console, error) : VN_OK;
}
