#include "datasets/metrics/metric.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "datasets/metrics/tally.h"

#define DEFAULT_IOU 0.5
#define NO_ALPHA (-10) /* a result's way to say that it has no heading */

static const vn_class_list kitti_classes = {{"Car", "Pedestrian", "Cyclist"}, 3};
static const double kitti_iou[] = {0.7, 0.5, 0.5};

struct vn_metric {
    vn_metric_settings settings;
    size_t frame_count;
    bool lacks_alpha;
    vn_class_list classes;
    vn_tally tallies[VN_MAX_CLASSES];
    vn_matching frame;
};

bool vn_kitti_scores_any(const vn_class_list *classes)
{
    bool any = false;
    for (size_t i = 0; i < classes->count; i++)
        any |= vn_class_find(&kitti_classes, classes->names[i]) < kitti_classes.count;
    return any;
}

static void add_class(vn_metric *metric, const char name[VN_NAME_SIZE], double iou)
{
    vn_class_score *score = &metric->tallies[metric->classes.count].score;
    memset(score, 0, sizeof *score);
    score->iou = iou;
    memcpy(score->name, name, VN_NAME_SIZE);
    memcpy(metric->classes.names[metric->classes.count++], name, VN_NAME_SIZE);
}

void vn_metric_reset(vn_metric *metric)
{
    const vn_metric_settings *settings = &metric->settings;
    const vn_class_list *wanted = &settings->classes;
    metric->frame_count = 0;
    metric->lacks_alpha = false;
    metric->classes.count = 0;

    if (settings->kind == VN_METRIC_LIDAR) {
        for (size_t i = 0; i < wanted->count; i++)
            add_class(metric, wanted->names[i], settings->iou[i] > 0 ? settings->iou[i] : DEFAULT_IOU);
        return;
    }
    for (size_t i = 0; i < VN_COUNT(kitti_iou); i++) {
        if (!wanted->count || vn_class_find(wanted, kitti_classes.names[i]) < wanted->count)
            add_class(metric, kitti_classes.names[i], kitti_iou[i]);
    }
}

/* Sorting may copy the outcomes. */
size_t vn_metric_bytes(size_t detections)
{
    return sizeof(vn_metric) + 2 * detections * sizeof(vn_outcome);
}

vn_status vn_metric_create(const vn_metric_settings *settings, vn_metric **metric, vn_error *error)
{
    *metric = NULL;
    for (size_t i = 0; i < VN_MAX_CLASSES; i++) {
        if (!(settings->iou[i] >= 0 && settings->iou[i] < 1))
            return VN_FAIL(error, VN_BAD_INPUT, "an IoU of %g cannot be asked of a match; choose one between 0 and 1",
                           settings->iou[i]);
    }

    *metric = vn_allocate(1, sizeof **metric, error);
    if (!*metric)
        return VN_NO_MEMORY;
    (*metric)->settings = *settings;
    vn_metric_reset(*metric);
    return VN_OK;
}

void vn_metric_free(vn_metric *metric)
{
    for (size_t i = 0; metric && i < VN_MAX_CLASSES; i++)
        free(metric->tallies[i].outcomes);
    free(metric);
}

/* Checks that the metric can read these, and takes on their classes if none were listed. */
static vn_status admit(vn_metric *metric, const vn_labels *labels, vn_error *error)
{
    bool lidar = metric->settings.kind == VN_METRIC_LIDAR;
    if (labels->count > VN_MAX_OBJECTS)
        return VN_FAIL(error, VN_BAD_INPUT, "a frame may have at most %d objects", VN_MAX_OBJECTS);

    for (size_t i = 0; i < labels->count; i++) {
        const vn_label *label = &labels->items[i];
        if (!isfinite(label->score))
            return VN_FAIL(error, VN_BAD_INPUT, "a score is not finite");
        if (label->dont_care)
            continue;
        if (!lidar && label->box.length > 0 && label->kitti.length == 0)
            return VN_FAIL(error, VN_BAD_INPUT, "KITTI's metric needs both labels and results in KITTI's format");
        if (lidar && label->kitti.length > 0 && label->box.length == 0)
            return VN_FAIL(error, VN_BAD_INPUT, "KITTI's rows need their calibration to be scored in the lidar frame");

        if (!lidar || metric->settings.classes.count || vn_label_is_ignored(label) ||
            vn_class_find(&metric->classes, label->name) < metric->classes.count)
            continue;
        if (metric->classes.count == VN_MAX_CLASSES)
            return VN_FAIL(error, VN_BAD_INPUT, "\"%s\" is one class more than the %d that can be scored", label->name,
                           VN_MAX_CLASSES);
        add_class(metric, label->name, DEFAULT_IOU);
    }
    return VN_OK;
}

static int by_falling_score_then_row(const void *first, const void *second)
{
    const vn_label *a = *(const vn_label *const *)first;
    const vn_label *b = *(const vn_label *const *)second;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score) : (a > b) - (a < b);
}

static vn_status tally_frame(vn_metric *metric, vn_tally *tally, vn_error *error)
{
    vn_matching *frame = &metric->frame;
    size_t before = tally->score.detections;
    vn_outcome *outcomes =
        vn_grow(tally->outcomes, &tally->capacity, before + frame->detection_count, sizeof *outcomes, error);
    if (!outcomes)
        return VN_NO_MEMORY;
    tally->outcomes = outcomes;

    for (size_t i = 0; i < frame->detection_count; i++) {
        if (vn_same_class(tally->score.name, frame->ranked[i]->name))
            outcomes[tally->score.detections++] = (vn_outcome){.score = frame->ranked[i]->score};
    }
    (metric->settings.kind == VN_METRIC_KITTI ? vn_kitti_match : vn_lidar_match)(frame, &tally->score,
                                                                                 outcomes + before);
    return VN_OK;
}

vn_status vn_metric_add(vn_metric *metric, const vn_labels *labels, const vn_labels *results, vn_error *error)
{
    VN_TRY(admit(metric, labels, error));
    VN_TRY(admit(metric, results, error));

    vn_matching *frame = &metric->frame;
    frame->labels = labels;
    frame->detection_count = 0;
    for (size_t i = 0; i < results->count; i++) {
        const vn_label *result = &results->items[i];
        metric->lacks_alpha |= result->kitti.alpha == NO_ALPHA && !vn_same_class(result->name, "DontCare");
        if (!result->dont_care || metric->settings.kind == VN_METRIC_KITTI)
            frame->ranked[frame->detection_count++] = result;
    }
    qsort((void *)frame->ranked, frame->detection_count, sizeof(const vn_label *), by_falling_score_then_row);

    for (size_t i = 0; i < metric->classes.count; i++)
        VN_TRY(tally_frame(metric, &metric->tallies[i], error));
    metric->frame_count++;
    return VN_OK;
}

static int by_falling_score(const void *first, const void *second)
{
    double a = ((const vn_outcome *)first)->score;
    double b = ((const vn_outcome *)second)->score;
    return (a < b) - (a > b);
}

void vn_metric_finish(vn_metric *metric, vn_scores *scores)
{
    *scores = (vn_scores){metric->settings.kind, metric->frame_count, .class_count = metric->classes.count};
    size_t with_objects = 0;
    for (size_t i = 0; i < scores->class_count; i++) {
        const vn_tally *tally = &metric->tallies[i];
        vn_class_score *score = &scores->classes[i];
        *score = tally->score;
        if (score->detections)
            qsort(tally->outcomes, score->detections, sizeof *tally->outcomes, by_falling_score);

        if (scores->kind == VN_METRIC_KITTI) {
            score->kitti.ap[VN_MEASURE_AOS].scored = score->kitti.ap[VN_MEASURE_IMAGE].scored && !metric->lacks_alpha;
            vn_kitti_average(score, tally->outcomes);
            scores->mean_ap += score->kitti.ap[VN_MEASURE_3D].r40[VN_MODERATE];
            with_objects += score->kitti.objects[VN_MODERATE] > 0;
        } else {
            vn_lidar_average(score, tally->outcomes);
            scores->mean_ap += score->lidar.volume.ap;
            with_objects += score->lidar.objects > 0;
        }
    }
    scores->mean_ap /= (double)vn_max(with_objects, 1);
}
