#include "datasets/metrics/scoring.h"

#include <stdlib.h>
#include <string.h>

#include "core/wording.h"
#include "datasets/labels/class_map.h"
#include "datasets/labels/kitti.h"
#include "datasets/metrics/nuscenes_metric.h"
#include "datasets/preflight.h"
#include "datasets/store/index.h"

/* KITTI's curve has 40 steps of recall, and an object fills one at most. */
enum {
    FEW_OBJECTS = 40
};

/* What the results were like, to explain a score of 0. */
typedef struct {
    vn_class_list names;
    size_t count;
    size_t with_height; /* in the image */
    bool unscored;
} result_survey;

struct vn_scoring {
    const vn_split *split;
    vn_class_list model_classes;
    vn_sector labelled;
    vn_class_list label_names;
    bool too_many_names;
    vn_metric_settings settings;
    vn_metric *metric;
    vn_nuscenes_metric *nuscenes; /* in its place */
    result_survey survey;

    /* The frame at hand. */
    vn_labels labels, results;
    vn_camera camera;
};

static vn_listing names_of(const vn_class_list *classes)
{
    return classes->count ? vn_class_listing(classes) : (vn_listing){"none"};
}

static bool has_class(const vn_class_list *classes, const char *name)
{
    return vn_class_find(classes, name) < classes->count;
}

/* False if there is no room for it. */
static bool note_name(vn_class_list *classes, const char name[VN_NAME_SIZE])
{
    if (has_class(classes, name))
        return true;
    if (classes->count == VN_MAX_CLASSES)
        return false;
    memcpy(classes->names[classes->count++], name, VN_NAME_SIZE);
    return true;
}

static vn_status read_labels(vn_scoring *scoring, size_t frame, vn_error *error)
{
    const vn_frame_summary about = vn_split_frame(scoring->split, frame);
    scoring->labels.count = about.label_count;
    scoring->labels.format = about.label_format;
    return vn_split_read_labels(scoring->split, frame, scoring->labels.items, error);
}

/* Finds the labels' names, and whether they are KITTI's rows. */
static vn_status survey_labels(vn_scoring *scoring, bool *kitti_rows, vn_error *error)
{
    const vn_split_summary *about = vn_split_about(scoring->split);
    scoring->labels.items = vn_allocate(about->max_labels, sizeof(vn_label), error);
    if (!scoring->labels.items)
        return VN_NO_MEMORY;

    *kitti_rows = true;
    for (size_t frame = 0; frame < about->frame_count; frame++) {
        VN_TRY(read_labels(scoring, frame, error));
        *kitti_rows &= scoring->labels.count == 0 || scoring->labels.format == VN_LABELS_KITTI;
        for (size_t i = 0; i < scoring->labels.count; i++) {
            const vn_label *label = &scoring->labels.items[i];
            scoring->too_many_names |= vn_label_is_object(label) && !note_name(&scoring->label_names, label->name);
        }
    }
    if (about->max_labels == 0)
        *kitti_rows = vn_split_frame(scoring->split, 0).has_camera;
    return VN_OK;
}

static void warn_of_classes_left_out(const vn_class_list *classes, const vn_reporter *reporter)
{
    vn_listing left_out = {0};
    for (size_t i = 0; i < classes->count; i++) {
        vn_class_list one = {0};
        note_name(&one, classes->names[i]);
        if (!vn_kitti_scores_any(&one))
            vn_listing_add(&left_out, "%s", classes->names[i]);
    }
    if (left_out.text[0])
        vn_notice(reporter, "KITTI's metric does not score %s; with --iou, every class is scored in the lidar frame",
                  left_out.text);
}

static vn_status set_overlaps(vn_metric_settings *settings, const vn_scoring_request *request, vn_error *error)
{
    for (size_t place = 0; place < request->iou_count; place++) {
        const vn_class_iou *given = &request->ious[place];
        if (given->name && !has_class(&settings->classes, given->name))
            return VN_FAIL(error, VN_BAD_INPUT, "--iou names %s, but the classes to score are: %s", given->name,
                           names_of(&settings->classes).text);

        for (size_t i = 0; i < settings->classes.count; i++)
            if (given->name ? vn_same_class(given->name, settings->classes.names[i]) : settings->iou[i] == 0)
                settings->iou[i] = given->iou;
    }
    return VN_OK;
}

static vn_status choose_metric(vn_scoring *scoring, const vn_scoring_request *request, const vn_reporter *reporter,
                               vn_error *error)
{
    bool kitti_rows = false;
    VN_TRY(survey_labels(scoring, &kitti_rows, error));

    vn_metric_settings *settings = &scoring->settings;
    settings->classes = request->classes.count ? request->classes : request->model_classes;
    const vn_class_list *classes = settings->classes.count ? &settings->classes : &scoring->label_names;
    if (kitti_rows && request->iou_count == 0 && (classes->count == 0 || vn_kitti_scores_any(classes))) {
        settings->kind = VN_METRIC_KITTI;
        warn_of_classes_left_out(&settings->classes, reporter);
        return VN_OK;
    }

    if (settings->classes.count == 0 && scoring->too_many_names)
        return VN_FAIL(error, VN_BAD_INPUT, "the labels have more than %d classes; choose some with --classes",
                       VN_MAX_CLASSES);
    settings->kind = VN_METRIC_LIDAR;
    settings->classes = *classes;
    return set_overlaps(settings, request, error);
}

vn_status vn_scoring_create(const vn_split *split, const vn_scoring_request *request, const vn_reporter *reporter,
                            vn_scoring **scoring, vn_error *error)
{
    vn_scoring *made = *scoring = vn_allocate(1, sizeof *made, error);
    if (!made)
        return VN_NO_MEMORY;
    made->split = split;
    made->model_classes = request->model_classes;
    made->labelled = request->labelled;
    made->settings.kind = VN_METRIC_NUSCENES; /* unless another is chosen */

    vn_status status = request->nuscenes ? vn_nuscenes_metric_create(split, &request->classes, &made->nuscenes, error)
                                         : choose_metric(made, request, reporter, error);
    if (status == VN_OK && !request->nuscenes)
        status = vn_metric_create(&made->settings, &made->metric, error);
    if (status != VN_OK) {
        vn_scoring_free(made);
        *scoring = NULL;
    }
    return status;
}

void vn_scoring_free(vn_scoring *scoring)
{
    if (!scoring)
        return;
    vn_metric_free(scoring->metric);
    vn_nuscenes_metric_free(scoring->nuscenes);
    vn_labels_free(&scoring->labels);
    vn_labels_free(&scoring->results);
    free(scoring);
}

/* Reads the frame's labels, and its camera, which is NULL if it has none. */
static vn_status read_frame(vn_scoring *scoring, size_t frame, const vn_camera **camera, vn_error *error)
{
    if (scoring->nuscenes)
        return VN_OK; /* it reads its own */
    VN_TRY(read_labels(scoring, frame, error));
    *camera = vn_split_frame(scoring->split, frame).has_camera ? &scoring->camera : NULL;
    return *camera ? vn_split_read_camera(scoring->split, frame, &scoring->camera, error) : VN_OK;
}

/* KITTI's rows are in the camera's frame and all others in the lidar's. Only a camera leads from one to the other. */
static bool needs_camera(const vn_scoring *scoring, const vn_labels *labels)
{
    return labels->count > 0 && (labels->format == VN_LABELS_KITTI) != (scoring->settings.kind == VN_METRIC_KITTI);
}

/* Makes KITTI's rows of boxes in the lidar's frame, and drops those outside the image, where nothing is labelled. */
static void project(vn_labels *results, const vn_camera *camera)
{
    size_t kept = 0;
    for (size_t i = 0; i < results->count; i++) {
        if (vn_kitti_project(&results->items[i], camera))
            results->items[kept++] = results->items[i];
    }
    results->count = kept;
    results->format = VN_LABELS_KITTI;
}

/* A label just outside the sector may well be found just inside it, so it is ignored rather than dropped. */
static void keep_to_sector(const vn_sector *sector, vn_labels *labels, vn_labels *results)
{
    for (vn_label *label = labels->items; label < labels->items + labels->count; label++)
        if (!label->dont_care && !vn_sector_holds(sector, label->box.x, label->box.y))
            memcpy(label->name, VN_IGNORED_NAME, sizeof VN_IGNORED_NAME);

    size_t kept = 0;
    for (size_t i = 0; i < results->count; i++)
        if (vn_sector_holds(sector, results->items[i].box.x, results->items[i].box.y))
            results->items[kept++] = results->items[i];
    results->count = kept;
}

static vn_status score_frame(vn_scoring *scoring, size_t frame, const vn_camera *camera, vn_error *error)
{
    vn_labels *results = &scoring->results;
    if (scoring->nuscenes && results->format != VN_LABELS_KITTI)
        return vn_nuscenes_metric_add(scoring->nuscenes, frame, results, NULL, error);
    if (!camera && (needs_camera(scoring, &scoring->labels) || needs_camera(scoring, results)))
        return VN_FAIL(error, VN_BAD_INPUT,
                       "frame %s: KITTI's rows, which are in a camera's frame, cannot meet boxes in the lidar's frame "
                       "without calibration; add the calib/ folder or its archive to the data",
                       vn_split_frame(scoring->split, frame).id);
    keep_to_sector(&scoring->labelled, &scoring->labels, results);
    if (camera && results->format != VN_LABELS_KITTI && scoring->settings.kind == VN_METRIC_KITTI)
        project(results, camera);

    result_survey *survey = &scoring->survey;
    for (size_t i = 0; i < results->count; i++) {
        const vn_label *result = &results->items[i];
        if (vn_same_class(result->name, "DontCare"))
            continue;
        note_name(&survey->names, result->name);
        survey->count++;
        survey->with_height += result->kitti.top != result->kitti.bottom;
        survey->unscored |= !results->scored;
    }
    return vn_metric_add(scoring->metric, &scoring->labels, results, error);
}

vn_status vn_scoring_add_detections(vn_scoring *scoring, size_t frame, const vn_detections *found, vn_error *error)
{
    const vn_camera *camera = NULL;
    VN_TRY(read_frame(scoring, frame, &camera, error));
    VN_TRY(vn_labels_from_detections(found->boxes, found->count, &scoring->model_classes, camera, &scoring->results,
                                     error));
    if (scoring->nuscenes)
        return vn_nuscenes_metric_add(scoring->nuscenes, frame, &scoring->results, found->velocities, error);
    return score_frame(scoring, frame, camera, error);
}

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
        return VN_FAIL(
            error, VN_BAD_INPUT,
            "%s: results are missing for %zu of the %zu frame%s, starting with %s. A frame without "
            "detections needs an empty file, or a line with no boxes; to score other frames, name them with --split",
            source, missing, frame_count, vn_plural(frame_count), first);
    return VN_OK;
}

static vn_status add_result(vn_scoring *scoring, size_t frame, const vn_results *results, vn_error *error)
{
    const vn_camera *camera = NULL;
    VN_TRY(read_frame(scoring, frame, &camera, error));
    VN_TRY(vn_results_read(results, vn_split_frame(scoring->split, frame).id, camera, &scoring->results, error));
    if (!camera && scoring->settings.kind != VN_METRIC_KITTI)
        vn_results_place_rows(results, &scoring->results);
    return score_frame(scoring, frame, camera, error);
}

vn_status vn_scoring_add_results(vn_scoring *scoring, const char *source, const vn_dataset *dataset,
                                 const vn_reporter *reporter, vn_error *error)
{
    const size_t room = vn_room_after(vn_catalog_room(&dataset->catalog), vn_split_about(scoring->split)->bytes);
    if (scoring->nuscenes && vn_is_nuscenes_results(source))
        return vn_nuscenes_metric_add_file(scoring->nuscenes, source, room, error);

    vn_results *results = NULL;
    const vn_dataset_options options = {dataset->catalog.folder.text, .reporter = reporter, .memory = room};
    VN_TRY(vn_results_open(source, &options, &results, error));

    const size_t frame_count = vn_split_count(scoring->split);
    vn_status status = check_complete(results, scoring->split, source, error);
    for (size_t frame = 0; status == VN_OK && frame < frame_count; frame++) {
        status = add_result(scoring, frame, results, error);
        vn_progress(reporter, "scoring", frame + 1, frame_count);
    }
    vn_results_close(results);
    return status;
}

static void warn_of_results(const vn_scoring *scoring, const vn_scores *scores, const vn_reporter *reporter)
{
    const result_survey *survey = &scoring->survey;
    if (survey->count == 0) {
        vn_notice(reporter, "nothing was detected in any frame, so AP is 0");
        return;
    }

    /* A class that nobody looked for is no surprise, unless there are results under a name that no label has. */
    bool strangers = false;
    for (size_t i = 0; i < survey->names.count; i++)
        strangers |= !has_class(&scoring->label_names, survey->names.names[i]);
    size_t detections = 0;
    vn_listing missed = {0};
    for (const vn_class_score *score = scores->classes; score < scores->classes + scores->class_count; score++) {
        detections += score->detections;
        if (score->detections == 0 && has_class(&scoring->label_names, score->name))
            vn_listing_add(&missed, "%s", score->name);
    }
    if (missed.text[0] && (strangers || detections == 0))
        vn_notice(reporter, "AP is 0 for %s, as no result has such a name; the results' classes are: %s", missed.text,
                  names_of(&survey->names).text);

    if (scores->kind == VN_METRIC_KITTI && survey->with_height == 0)
        vn_notice(reporter,
                  "every result's 2D box is empty, so AP is 0: KITTI's metric ignores a detection under 25 "
                  "pixels high, even in 3D. Write the projected boxes, or score in the lidar frame with --iou");
    if (survey->unscored)
        vn_notice(reporter, "results without a score count as certain, so AP cannot tell how well they are ranked");
}

static void warn_of_few_objects(const vn_scoring *scoring, const vn_scores *scores, const vn_reporter *reporter)
{
    const bool kitti = scores->kind == VN_METRIC_KITTI;
    size_t all_objects = 0;
    vn_listing few = {0};
    for (const vn_class_score *score = scores->classes; score < scores->classes + scores->class_count; score++) {
        const size_t objects = kitti ? score->kitti.objects[VN_MODERATE] : score->lidar.objects;
        all_objects += objects;
        if (objects > 0 && objects <= FEW_OBJECTS && score->detections > 0)
            vn_listing_add(&few, "%zu %s", objects, score->name);
    }

    if (all_objects == 0)
        vn_notice(reporter, "no label counts for the classes that are scored, so AP is 0; the labels' classes are: %s",
                  names_of(&scoring->label_names).text);
    else if (few.text[0] && kitti)
        vn_notice(reporter,
                  "too few objects for AP to mean much: %s at moderate difficulty. With %d or fewer, even a perfect "
                  "detector scores under 100 in KITTI's metric",
                  few.text, FEW_OBJECTS);
    else if (few.text[0])
        vn_notice(reporter, "too few objects for AP to mean much: %s", few.text);
}

void vn_scoring_finish(vn_scoring *scoring, const vn_reporter *reporter, vn_scores *scores)
{
    if (scoring->nuscenes) {
        vn_nuscenes_metric_finish(scoring->nuscenes, reporter, scores);
        return;
    }

    vn_metric_finish(scoring->metric, scores);
    warn_of_results(scoring, scores, reporter);
    warn_of_few_objects(scoring, scores, reporter);

    vn_metric_reset(scoring->metric);
    scoring->survey = (result_survey){0};
}
