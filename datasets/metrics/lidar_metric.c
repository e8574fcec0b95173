/* Average precision of boxes in the lidar's frame, for any class. Every object counts, however hard it is. */
#include <math.h>

#include "core/box.h"
#include "datasets/metrics/tally.h"

static size_t seat_labels(vn_matching *frame, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < frame->labels->count; i++) {
        const vn_label *label = &frame->labels->items[i];
        if (!label->dont_care && vn_same_class(name, label->name))
            frame->seats[count++] = (vn_seat){.label = label};
    }
    return count;
}

/* The detection takes the free label that it overlaps most, if that is enough. */
static bool join(vn_seat *seats, size_t count, const vn_box *detection, size_t measure, double iou)
{
    vn_seat *best = NULL;
    for (vn_seat *seat = seats; seat < seats + count; seat++) {
        if (seat->at[0].taken)
            continue;
        seat->overlap = (measure == VN_MEASURE_BEV ? vn_box_iou_bev : vn_box_iou_3d)(detection, &seat->label->box);
        if (seat->overlap >= iou && (!best || seat->overlap > best->overlap))
            best = seat;
    }

    if (best)
        best->at[0].taken = true;
    return best != NULL;
}

static bool is_excused(const vn_labels *labels, const vn_box *detection)
{
    const vn_footprint found = vn_footprint_of(detection);
    for (const vn_label *label = labels->items; label < labels->items + labels->count; label++) {
        const vn_footprint own = vn_footprint_of(&label->box);
        if (vn_label_is_ignored(label) &&
            vn_lies_on(vn_footprint_intersection(&found, &own), found.length * found.width, own.length * own.width))
            return true;
    }
    return false;
}

void vn_lidar_match(vn_matching *frame, vn_class_score *score, vn_outcome *outcomes)
{
    size_t objects = 0;
    for (size_t measure = VN_MEASURE_BEV; measure <= VN_MEASURE_3D; measure++) {
        objects = seat_labels(frame, score->name);
        vn_outcome *next = outcomes;
        for (size_t i = 0; i < frame->detection_count; i++) {
            const vn_label *detection = frame->ranked[i];
            if (!vn_same_class(score->name, detection->name))
                continue;
            if (join(frame->seats, objects, &detection->box, measure, score->iou))
                next->marks[measure][0] = VN_TRUE_POSITIVE;
            else if (!is_excused(frame->labels, &detection->box))
                next->marks[measure][0] = VN_FALSE_POSITIVE;
            next++;
        }
    }
    score->lidar.objects += objects;
}

/* Walks the curve back from the lowest threshold. No threshold parts equal scores, so they are one step. */
static vn_lidar_ap average_of(const vn_class_score *score, const vn_outcome *outcomes, size_t measure)
{
    size_t found = 0;
    size_t counted = 0; /* for or against */
    for (size_t i = 0; i < score->detections; i++) {
        found += outcomes[i].marks[measure][0] == VN_TRUE_POSITIVE;
        counted += outcomes[i].marks[measure][0] != 0;
    }

    vn_lidar_ap result = {0};
    double objects = (double)score->lidar.objects;
    double best_precision = 0;
    double best_f1 = 0;
    double sum = 0;
    for (size_t kept = score->detections; found > 0; kept--) {
        const vn_outcome *last = &outcomes[kept - 1];
        if (kept == score->detections || last->score > last[1].score) {
            double precision = (double)found / (double)counted;
            double f1 = 2 * (double)found / ((double)counted + objects);
            if (f1 >= best_f1) {
                result.threshold = last->score;
                result.precision = 100 * precision;
                result.recall = 100 * (double)found / objects;
            }
            best_f1 = fmax(best_f1, f1);
            best_precision = fmax(best_precision, precision);
        }
        if (last->marks[measure][0] == VN_TRUE_POSITIVE) {
            sum += best_precision;
            for (size_t step = 0; step <= found * VN_RECALL_STEPS / score->lidar.objects; step++)
                result.curve.precision[step] = (float)(100 * best_precision);
            found--;
        }
        counted -= last->marks[measure][0] != 0;
    }
    result.ap = sum > 0 ? 100 * sum / objects : 0;
    return result;
}

void vn_lidar_average(vn_class_score *score, const vn_outcome *outcomes)
{
    score->lidar.bev = average_of(score, outcomes, VN_MEASURE_BEV);
    score->lidar.volume = average_of(score, outcomes, VN_MEASURE_3D);
}
