/* KITTI's object metric, as its devkit has had it since October 2019. docs/training.md lists the rules. */
#include <math.h>

#include "core/box.h"
#include "core/memory.h"
#include "datasets/metrics/tally.h"

enum {
    SLOTS = VN_RECALL_STEPS + 1 /* recall 0, 1/40, ... 1 */
};

static const struct {
    double height, occlusion, truncation;
} limits[VN_DIFFICULTIES] = {{40, 0, 0.15}, {25, 1, 0.3}, {25, 2, 0.5}};

/* One class and one measure of a frame. */
typedef struct {
    vn_matching *frame;
    const vn_class_score *score;
    size_t measure;
    size_t seat_count;
} contest;

static double image_area(const vn_kitti_row *row)
{
    return (row->right - row->left) * (row->bottom - row->top);
}

static double image_intersection(const vn_kitti_row *a, const vn_kitti_row *b)
{
    double width = fmin(a->right, b->right) - fmax(a->left, b->left);
    double height = fmin(a->bottom, b->bottom) - fmax(a->top, b->top);
    return width > 0 && height > 0 ? width * height : 0;
}

static double ground_intersection(const vn_kitti_row *a, const vn_kitti_row *b)
{
    return vn_footprint_intersection(&(vn_footprint){a->x, a->z, a->length, a->width, -a->rotation},
                                     &(vn_footprint){b->x, b->z, b->length, b->width, -b->rotation});
}

static double overlap_of(size_t measure, const vn_kitti_row *a, const vn_kitti_row *b)
{
    if (measure == VN_MEASURE_IMAGE) {
        double shared = image_intersection(a, b);
        return shared > 0 ? shared / (image_area(a) + image_area(b) - shared) : 0;
    }

    bool solid = measure == VN_MEASURE_3D;
    double shared = ground_intersection(a, b);
    if (solid)
        shared *= fmin(a->y, b->y) - fmax(a->y - a->height, b->y - b->height);
    double both = a->length * a->width * (solid ? a->height : 1) + b->length * b->width * (solid ? b->height : 1);
    return shared > 0 ? shared / (both - shared) : 0;
}

static bool is_twin(const char *scored, const char *name)
{
    return (vn_same_class(scored, "Car") && vn_same_class(name, "Van")) ||
           (vn_same_class(scored, "Pedestrian") && vn_same_class(name, "Person_sitting"));
}

/* Seats the class's labels and its twin's, in file order. Those that are not counted are neutral. */
static size_t seat_labels(vn_matching *frame, const char *scored)
{
    size_t count = 0;
    for (size_t i = 0; i < frame->labels->count; i++) {
        const vn_label *label = &frame->labels->items[i];
        bool has_class = vn_same_class(scored, label->name);
        if (!has_class && !is_twin(scored, label->name))
            continue;

        const vn_kitti_row *row = &label->kitti;
        vn_seat *seat = &frame->seats[count++];
        *seat = (vn_seat){.label = label};
        for (size_t level = 0; level < VN_DIFFICULTIES; level++)
            seat->at[level].counted = has_class && row->bottom - row->top > limits[level].height &&
                                      row->occlusion <= limits[level].occlusion &&
                                      row->truncation <= limits[level].truncation;
    }
    return count;
}

static bool is_small(const vn_label *detection, size_t level)
{
    return fabs(detection->kitti.bottom - detection->kitti.top) < limits[level].height;
}

/* Labels in file order each take their best-scoring candidate. That is the same as detections, the best first, each
 * going to the first free label. Returns whether that label is counted. */
static bool join_by_score(const contest *match, size_t level)
{
    for (size_t i = 0; i < match->seat_count; i++) {
        vn_seat *seat = &match->frame->seats[i];
        if (!seat->at[level].taken && seat->overlap > match->score->iou) {
            seat->at[level].taken = true;
            return seat->at[level].counted;
        }
    }
    return false;
}

static bool excuses(const contest *match, const vn_label *label, const vn_kitti_row *found)
{
    const vn_kitti_row *row = &label->kitti;
    const bool in_image = match->measure == VN_MEASURE_IMAGE;
    if (label->dont_care) {
        double shared = in_image ? image_intersection(row, found) : 0;
        return shared > 0 && shared / image_area(found) > match->score->iou;
    }
    if (!vn_label_is_ignored(label))
        return false;
    return in_image
               ? vn_lies_on(image_intersection(row, found), image_area(row), image_area(found))
               : vn_lies_on(ground_intersection(row, found), row->length * row->width, found->length * found->width);
}

static bool is_excused(const contest *match, const vn_label *detection)
{
    const vn_labels *labels = match->frame->labels;
    for (size_t i = 0; i < labels->count; i++)
        if (excuses(match, &labels->items[i], &detection->kitti))
            return true;
    return false;
}

static double similarity_of(const vn_label *label, const vn_label *detection)
{
    return detection ? (1 + cos(label->kitti.alpha - detection->kitti.alpha)) / 2 : 0;
}

/* The difficulties mostly pass on the same detection, so a seat remembers the last. */
static double passed_on_overlap(const contest *match, vn_seat *seat, const vn_label *detection)
{
    if (seat->passed_on != detection)
        seat->passed_on_overlap = overlap_of(match->measure, &detection->kitti, &seat->label->kitti);
    seat->passed_on = detection;
    return seat->passed_on_overlap;
}

/* Labels in file order each take the candidate that overlaps them most. With one detection more, the first label to
 * prefer it passes its former choice on to the later ones, and so on, until a label had none or one is left over.
 * Small detections play no part: a label takes one only for want of others, and the pair counts for nothing. */
static void join_by_overlap(const contest *match, size_t level, const vn_label *joining, vn_outcome *outcome)
{
    uint8_t *marks = &outcome->marks[match->measure][level];
    const vn_label *offered = joining;
    for (size_t i = 0; i < match->seat_count && offered; i++) {
        vn_seat *seat = &match->frame->seats[i];
        const vn_label *held = seat->at[level].held;
        double overlap = offered == joining ? seat->overlap : passed_on_overlap(match, seat, offered);
        double to_beat = held ? seat->at[level].held_overlap : match->score->iou;
        if (!(overlap > to_beat || (held && overlap == to_beat && offered < held)))
            continue;

        if (seat->at[level].counted && !held)
            *marks |= VN_TRUE_POSITIVE;
        if (seat->at[level].counted && match->measure == VN_MEASURE_IMAGE)
            outcome->similarity[level] +=
                (float)(similarity_of(seat->label, offered) - similarity_of(seat->label, held));
        seat->at[level].held = offered;
        seat->at[level].held_overlap = overlap;
        offered = held;
    }

    if (offered && !is_excused(match, offered))
        *marks |= VN_FALSE_POSITIVE;
}

/* `outcome` is NULL for another class's detection, which can still take up a label where it is small. */
static void join(const contest *match, const vn_label *detection, vn_outcome *outcome)
{
    for (size_t i = 0; i < match->seat_count; i++) {
        vn_seat *seat = &match->frame->seats[i];
        seat->overlap = overlap_of(match->measure, &detection->kitti, &seat->label->kitti);
    }

    for (size_t level = 0; level < VN_DIFFICULTIES; level++) {
        if (is_small(detection, level)) {
            join_by_score(match, level);
        } else if (outcome) {
            if (join_by_score(match, level))
                outcome->marks[match->measure][level] |= VN_CUT_OFF;
            join_by_overlap(match, level, detection, outcome);
        }
    }
}

/* Image detectors write placeholders in the 3D fields, and others in the 2D box. */
static bool has_fields_for(size_t measure, const vn_kitti_row *row)
{
    bool has_footprint = row->x != -1000 && row->z != -1000 && row->width > 0 && row->length > 0;
    if (measure == VN_MEASURE_IMAGE)
        return row->left >= 0;
    return has_footprint && (measure == VN_MEASURE_BEV || (row->y != -1000 && row->height > 0));
}

void vn_kitti_match(vn_matching *frame, vn_class_score *score, vn_outcome *outcomes)
{
    static const size_t measures[] = {VN_MEASURE_IMAGE, VN_MEASURE_BEV, VN_MEASURE_3D};
    contest match = {.frame = frame, .score = score};
    for (size_t m = 0; m < VN_COUNT(measures); m++) {
        match.measure = measures[m];
        match.seat_count = seat_labels(frame, score->name);

        vn_outcome *next = outcomes;
        for (size_t i = 0; i < frame->detection_count; i++) {
            const vn_label *detection = frame->ranked[i];
            bool has_class = vn_same_class(score->name, detection->name);
            if (has_class || is_small(detection, VN_EASY))
                join(&match, detection, has_class ? next++ : NULL);
            score->kitti.ap[match.measure].scored |= has_class && has_fields_for(match.measure, &detection->kitti);
        }
    }

    for (size_t i = 0; i < match.seat_count; i++) {
        for (size_t level = 0; level < VN_DIFFICULTIES; level++)
            score->kitti.objects[level] += frame->seats[i].at[level].counted;
    }
}

/* The scores at which recall comes nearest to each slot's. Returns how many there are. */
static size_t choose_cut_offs(const vn_class_score *score, const vn_outcome *outcomes, size_t measure, size_t level,
                              double cut_offs[SLOTS])
{
    size_t candidates = 0;
    for (size_t i = 0; i < score->detections; i++)
        candidates += (outcomes[i].marks[measure][level] & VN_CUT_OFF) != 0;

    double objects = (double)score->kitti.objects[level];
    double target = 0; /* built by addition, for near-ties to fall as they do in the devkit */
    size_t count = 0;
    for (size_t i = 0, found = 0; i < score->detections && count < SLOTS; i++) {
        if (!(outcomes[i].marks[measure][level] & VN_CUT_OFF))
            continue;
        found++;
        if (found < candidates && (double)(found + 1) / objects - target < target - (double)found / objects)
            continue;
        cut_offs[count++] = outcomes[i].score;
        target += 1.0 / (SLOTS - 1);
    }
    return count;
}

/* Precision at each cut-off; for AOS, with each true positive weighed by its similarity. */
static void sample_curve(const vn_class_score *score, const vn_outcome *outcomes, size_t measure, size_t level,
                         double curve[SLOTS])
{
    bool weighed = measure == VN_MEASURE_AOS;
    size_t matched_by = weighed ? VN_MEASURE_IMAGE : measure;
    double cut_offs[SLOTS];
    size_t count = choose_cut_offs(score, outcomes, matched_by, level, cut_offs);

    double right = 0;
    double reported = 0;
    for (size_t slot = 0, i = 0; slot < count; slot++) {
        for (; i < score->detections && outcomes[i].score >= cut_offs[slot]; i++) {
            uint8_t marks = outcomes[i].marks[matched_by][level];
            right += weighed ? (double)outcomes[i].similarity[level] : (marks & VN_TRUE_POSITIVE) != 0;
            reported += (marks & (VN_TRUE_POSITIVE | VN_FALSE_POSITIVE)) != 0;
        }
        curve[slot] = reported > 0 ? right / reported : 0;
    }
}

void vn_kitti_average(vn_class_score *score, const vn_outcome *outcomes)
{
    for (size_t measure = 0; measure < VN_MEASURES; measure++) {
        vn_kitti_ap *ap = &score->kitti.ap[measure];
        for (size_t level = 0; level < VN_DIFFICULTIES && ap->scored; level++) {
            double curve[SLOTS] = {0};
            sample_curve(score, outcomes, measure, level, curve);

            double best = 0;
            double sum11 = 0;
            double sum40 = 0;
            for (size_t slot = SLOTS; slot-- > 0;) {
                best = fmax(best, curve[slot]);
                ap->curves[level].precision[slot] = (float)(100 * best);
                sum11 += slot % 4 == 0 ? best : 0;
                sum40 += slot > 0 ? best : 0;
            }
            ap->r11[level] = 100 * sum11 / 11;
            ap->r40[level] = 100 * sum40 / 40;
        }
    }
}
