#include "datasets/metrics/nuscenes_metric.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/wording.h"

enum {
    STEPS = 100,     /* of recall */
    FIRST_STEP = 11, /* recalls up to a tenth do not count */
    ERROR_REACH = 2, /* the errors are those of the matches within reaches[2] */
    MAP_WEIGHT = 5,  /* in NDS, where each error has 1 */
};

#define LEAST_PRECISION 0.1

/* Metres: between centres that match, and from the vehicle to the boxes of each class that count. */
static const double reaches[VN_NUSCENES_REACHES] = {0.5, 1, 2, 4};
static const double ranges[VN_NUSCENES_CLASSES] = {50, 50, 50, 50, 50, 40, 40, 40, 30, 30};

typedef struct {
    double score;
    uint32_t order;             /* of arrival. Of equal scores, the later is taken first */
    uint32_t hits : 4;          /* a bit for each reach */
    uint32_t errors_place : 28; /* if it is a hit at ERROR_REACH */
} outcome;

typedef struct {
    float of[VN_NUSCENES_ERRORS]; /* NaN where the label does not say */
} match_errors;

typedef struct {
    bool is_scored;
    size_t objects;
    outcome *outcomes;
    size_t count, capacity;
} class_tally;

typedef struct {
    char token[VN_NAME_SIZE];
    size_t frame;
    bool is_scored;
} token_frame;

struct vn_nuscenes_metric {
    const vn_split *split;
    token_frame *tokens; /* in their order */
    class_tally tallies[VN_NUSCENES_CLASSES];
    match_errors *errors;
    size_t error_count, error_capacity;
    size_t frame_count, arrived;
    bool lacks_attributes, lacks_velocities;
    char stranger[VN_NAME_SIZE]; /* a result's name that is none of the ten */

    /* The frame at hand. */
    vn_nuscenes_sample sample;
    vn_nuscenes_box boxes[VN_MAX_OBJECTS];
    uint8_t closed[VN_MAX_OBJECTS]; /* a bit for each reach at which the box can no longer be matched */
    vn_nuscenes_result results[VN_MAX_OBJECTS];
};

static int compare_tokens(const void *left, const void *right)
{
    return strcmp(left, right);
}

vn_status vn_nuscenes_metric_create(const vn_split *split, const vn_class_list *classes, vn_nuscenes_metric **metric,
                                    vn_error *error)
{
    vn_nuscenes_metric *made = *metric = vn_allocate(1, sizeof *made, error);
    if (!made || !(made->tokens = vn_allocate(vn_split_count(split), sizeof *made->tokens, error)))
        return VN_NO_MEMORY;

    made->split = split;
    for (size_t frame = 0; frame < vn_split_count(split); frame++) {
        VN_TRY(vn_split_read_sample(split, frame, &made->sample, NULL, error));
        memcpy(made->tokens[frame].token, made->sample.token, VN_NAME_SIZE);
        made->tokens[frame].frame = frame;
    }
    qsort(made->tokens, vn_split_count(split), sizeof *made->tokens, compare_tokens);

    for (size_t kind = 0; kind < VN_NUSCENES_CLASSES; kind++)
        made->tallies[kind].is_scored = classes->count == 0;
    for (size_t i = 0; i < classes->count; i++) {
        const vn_nuscenes_class kind = vn_nuscenes_class_of(classes->names[i]);
        if (kind >= VN_NUSCENES_CLASSES)
            return VN_FAIL(error, VN_BAD_INPUT, "--classes: %s is none of the ten that nuScenes' metric scores",
                           classes->names[i]);
        made->tallies[kind].is_scored = true;
    }
    return VN_OK;
}

void vn_nuscenes_metric_free(vn_nuscenes_metric *metric)
{
    if (!metric)
        return;
    for (size_t kind = 0; kind < VN_NUSCENES_CLASSES; kind++)
        free(metric->tallies[kind].outcomes);
    free(metric->errors);
    free(metric->tokens);
    free(metric);
}

static double distance(const double a[2], const double b[2])
{
    return hypot(a[0] - b[0], a[1] - b[1]);
}

static bool counts(const vn_nuscenes_metric *metric, const vn_nuscenes_box *box)
{
    if (box->kind >= VN_NUSCENES_CLASSES || box->is_empty ||
        distance(box->centre, metric->sample.vehicle) >= ranges[box->kind])
        return false;

    const bool is_cycle = box->kind == VN_NUSCENES_BICYCLE || box->kind == VN_NUSCENES_MOTORCYCLE;
    for (size_t i = 0; is_cycle && i < metric->sample.box_count; i++) {
        if (metric->boxes[i].kind == VN_NUSCENES_BICYCLE_RACK && vn_nuscenes_box_holds(&metric->boxes[i], box->centre))
            return false;
    }
    return true;
}

static match_errors errors_of(const vn_nuscenes_box *truth, const vn_nuscenes_box *found)
{
    double shared = 1;
    double volumes[2] = {1, 1};
    for (size_t i = 0; i < 3; i++) {
        shared *= fminf(truth->size[i], found->size[i]);
        volumes[0] *= truth->size[i];
        volumes[1] *= found->size[i];
    }

    const double period = truth->kind == VN_NUSCENES_BARRIER ? M_PI : 2 * M_PI;
    const bool has_attribute = truth->attribute != VN_NO_ATTRIBUTE && truth->attribute != VN_UNKNOWN_ATTRIBUTE;
    return (match_errors){{
        [VN_ERROR_TRANSLATION] = (float)distance(truth->centre, found->centre),
        [VN_ERROR_SCALE] = (float)(1 - shared / (volumes[0] + volumes[1] - shared)),
        [VN_ERROR_ORIENTATION] = (float)fabs(remainder(vn_nuscenes_yaw(truth) - vn_nuscenes_yaw(found), period)),
        [VN_ERROR_VELOCITY] = hypotf(truth->velocity[0] - found->velocity[0], truth->velocity[1] - found->velocity[1]),
        [VN_ERROR_ATTRIBUTE] = has_attribute ? (float)(truth->attribute != found->attribute) : NAN,
    }};
}

/* Takes the nearest label of its class that is still open, if there is one within reach. */
static const vn_nuscenes_box *take_match(vn_nuscenes_metric *metric, const vn_nuscenes_box *found, size_t reach)
{
    size_t nearest = SIZE_MAX;
    double least = reaches[reach];
    for (size_t i = 0; i < metric->sample.box_count; i++) {
        const bool is_open = metric->boxes[i].kind == found->kind && !(metric->closed[i] & 1U << reach);
        const double apart = is_open ? distance(metric->boxes[i].centre, found->centre) : INFINITY;
        if (apart < least) {
            least = apart;
            nearest = i;
        }
    }
    if (nearest == SIZE_MAX)
        return NULL;
    metric->closed[nearest] |= (uint8_t)(1U << reach);
    return &metric->boxes[nearest];
}

static vn_status match(vn_nuscenes_metric *metric, const vn_nuscenes_box *found, outcome made, vn_error *error)
{
    class_tally *tally = &metric->tallies[found->kind];
    outcome *outcomes = vn_grow(tally->outcomes, &tally->capacity, tally->count + 1, sizeof *outcomes, error);
    if (!outcomes)
        return VN_NO_MEMORY;
    tally->outcomes = outcomes;

    match_errors *errors =
        vn_grow(metric->errors, &metric->error_capacity, metric->error_count + 1, sizeof *errors, error);
    if (!errors)
        return VN_NO_MEMORY;
    metric->errors = errors;

    for (size_t reach = 0; reach < VN_NUSCENES_REACHES; reach++) {
        const vn_nuscenes_box *truth = take_match(metric, found, reach);
        made.hits |= (truth ? 1U << reach : 0) & 0xF;
        if (truth && reach == ERROR_REACH) {
            made.errors_place = metric->error_count & 0xFFFFFFF; /* there are fewer labels than that */
            errors[metric->error_count++] = errors_of(truth, found);
        }
    }
    outcomes[tally->count++] = made;
    return VN_OK;
}

static int compare_outcomes(const void *left, const void *right)
{
    const outcome *a = left;
    const outcome *b = right;
    return a->score != b->score ? (a->score < b->score ? 1 : -1) : (a->order < b->order) - (a->order > b->order);
}

/* Against the sample and the boxes at hand. */
static vn_status add_results(vn_nuscenes_metric *metric, const vn_nuscenes_result *results, size_t count,
                             vn_error *error)
{
    for (size_t i = 0; i < metric->sample.box_count; i++) {
        const vn_nuscenes_box *box = &metric->boxes[i];
        metric->closed[i] = counts(metric, box) ? 0 : UINT8_MAX;
        if (!metric->closed[i]) {
            metric->tallies[box->kind].objects++;
            metric->lacks_attributes |= box->attribute == VN_UNKNOWN_ATTRIBUTE;
        }
    }

    outcome ranked[VN_MAX_NUSCENES_RESULTS];
    const uint32_t first = (uint32_t)metric->arrived;
    for (size_t i = 0; i < count; i++)
        ranked[i] = (outcome){results[i].score, .order = (uint32_t)metric->arrived++};
    qsort(ranked, count, sizeof *ranked, compare_outcomes);

    for (size_t i = 0; i < count; i++) {
        const vn_nuscenes_box *found = &results[ranked[i].order - first].box;
        if (counts(metric, found))
            VN_TRY(match(metric, found, ranked[i], error));
    }
    metric->frame_count++;
    return VN_OK;
}

static int compare_scores(const void *left, const void *right)
{
    const vn_nuscenes_result *a = left;
    const vn_nuscenes_result *b = right;
    return (a->score < b->score) - (a->score > b->score);
}

vn_status vn_nuscenes_metric_add(vn_nuscenes_metric *metric, size_t frame, const vn_labels *results,
                                 float (*velocities)[2], vn_error *error)
{
    VN_TRY(vn_split_read_sample(metric->split, frame, &metric->sample, metric->boxes, error));
    size_t count = 0;
    for (size_t i = 0; i < results->count; i++) {
        if (vn_nuscenes_result_of(&results->items[i], velocities ? velocities[i] : NULL, &metric->sample,
                                  &metric->results[count]))
            count++;
        else
            memcpy(metric->stranger, results->items[i].name, VN_NAME_SIZE);
    }

    if (count > VN_MAX_NUSCENES_RESULTS)
        qsort(metric->results, count, sizeof *metric->results, compare_scores);
    metric->lacks_velocities |= !velocities;
    return add_results(metric, metric->results, vn_min(count, VN_MAX_NUSCENES_RESULTS), error);
}

static vn_status take_sample(void *context, const char *token, const vn_nuscenes_result *results, size_t count,
                             vn_error *error)
{
    vn_nuscenes_metric *metric = context;
    token_frame *own = bsearch(token, metric->tokens, vn_split_count(metric->split), sizeof *own, compare_tokens);
    if (!own)
        return VN_OK;
    if (own->is_scored)
        return VN_FAIL(error, VN_BAD_INPUT, "the sample %s is given twice; keep one", own->token);

    own->is_scored = true;
    VN_TRY(vn_split_read_sample(metric->split, own->frame, &metric->sample, metric->boxes, error));
    return add_results(metric, results, count, error);
}

vn_status vn_nuscenes_metric_add_file(vn_nuscenes_metric *metric, const char *path, size_t memory, vn_error *error)
{
    const size_t total = vn_split_count(metric->split);
    for (size_t i = 0; i < total; i++)
        metric->tokens[i].is_scored = false;

    vn_file file;
    VN_TRY(vn_file_open(path, &file, error));
    const vn_status status =
        vn_nuscenes_read_results((vn_excerpt){path, &file, 0, file.size, memory}, take_sample, metric, error);
    vn_file_close(&file);
    VN_TRY(status);

    for (size_t i = 0; i < total; i++) {
        if (!metric->tokens[i].is_scored)
            return VN_FAIL(error, VN_BAD_INPUT,
                           "%.600s: results are missing for %zu of the %zu sample%s, such as %s. A sample without "
                           "detections needs an empty array; to score other frames, name them with --split",
                           path, total - metric->frame_count, total, vn_plural(total), metric->tokens[i].token);
    }
    return VN_OK;
}

/* At each step of recall, and 0 past the last that is reached. */
typedef struct {
    double precision[STEPS + 1], score[STEPS + 1];
} recall_curve;

static double between(double x, double x0, double x1, double y0, double y1)
{
    return x == x0 ? y0 : y0 + (x - x0) * ((y1 - y0) / (x1 - x0));
}

/* A step lies between the last outcome whose recall is no more than its own, and the next. */
static recall_curve curve_of(const class_tally *tally, size_t reach)
{
    recall_curve curve = {0};
    const double objects = (double)tally->objects;
    size_t taken = 0;
    double hits = 0;
    for (size_t step = 0; step <= STEPS && tally->objects > 0 && tally->count > 0; step++) {
        const double recall = (double)step * (1.0 / STEPS);
        for (; taken < tally->count; taken++) {
            const double more = hits + (tally->outcomes[taken].hits >> reach & 1);
            if (more / objects > recall)
                break;
            hits = more;
        }
        if (taken == tally->count && hits / objects < recall)
            break;

        const double next_precision = (hits + 1) / (double)(taken + 1);
        const double precision = taken > 0 ? hits / (double)taken : next_precision;
        const double score = tally->outcomes[taken > 0 ? taken - 1 : 0].score;
        const double next_score = tally->outcomes[vn_min(taken, tally->count - 1)].score;
        curve.precision[step] = between(recall, hits / objects, (hits + 1) / objects, precision, next_precision);
        curve.score[step] = between(recall, hits / objects, (hits + 1) / objects, score, next_score);
    }
    return curve;
}

static double average_precision(const recall_curve *curve)
{
    double sum = 0;
    for (size_t step = FIRST_STEP; step <= STEPS; step++)
        sum += fmax(curve->precision[step] - LEAST_PRECISION, 0);
    return 100 * sum / (STEPS + 1 - FIRST_STEP) / (1 - LEAST_PRECISION);
}

/* The mean error of the matches down to each step's score, averaged over the steps that are reached; or else 1. */
static double average_error(const vn_nuscenes_metric *metric, const class_tally *tally, const recall_curve *curve,
                            size_t which)
{
    size_t end = STEPS + 1;
    while (end > FIRST_STEP && curve->score[end - 1] == 0)
        end--;

    double sum = 0;
    double total = 0;
    size_t known = 0;
    size_t step = FIRST_STEP;
    struct {
        double score, mean;
    } last = {NAN, 0};
    for (const outcome *at = tally->outcomes; at && at < tally->outcomes + tally->count; at++) {
        if (!(at->hits >> ERROR_REACH & 1))
            continue;
        const double value = metric->errors[at->errors_place].of[which];
        known += isnan(value) ? 0 : 1;
        total += isnan(value) ? 0 : value;

        const double mean = known ? total / (double)known : 0;
        for (; step < end && curve->score[step] >= at->score; step++)
            sum += isnan(last.score) ? mean : between(curve->score[step], at->score, last.score, mean, last.mean);
        last.score = at->score;
        last.mean = mean;
    }
    sum += (double)(end - step) * last.mean;
    return known > 0 && end > FIRST_STEP ? sum / (double)(end - FIRST_STEP) : 1;
}

static void score_class(vn_nuscenes_metric *metric, vn_nuscenes_class kind, vn_class_score *score)
{
    class_tally *tally = &metric->tallies[kind];
    if (tally->count > 0)
        qsort(tally->outcomes, tally->count, sizeof *tally->outcomes, compare_outcomes);

    vn_nuscenes_score *own = &score->nuscenes;
    memcpy(score->name, vn_nuscenes_class_name(kind), strlen(vn_nuscenes_class_name(kind)));
    score->detections = tally->count;
    own->objects = tally->objects;
    for (size_t reach = 0; reach < VN_NUSCENES_REACHES; reach++) {
        const recall_curve curve = curve_of(tally, reach);
        own->ap_within[reach] = average_precision(&curve);
        own->ap += own->ap_within[reach] / VN_NUSCENES_REACHES;
        for (size_t which = 0; reach == ERROR_REACH && which < VN_NUSCENES_ERRORS; which++)
            own->errors[which] = average_error(metric, tally, &curve, which);
    }

    if (kind == VN_NUSCENES_TRAFFIC_CONE)
        own->errors[VN_ERROR_ORIENTATION] = NAN;
    if (kind == VN_NUSCENES_TRAFFIC_CONE || kind == VN_NUSCENES_BARRIER)
        own->errors[VN_ERROR_VELOCITY] = own->errors[VN_ERROR_ATTRIBUTE] = NAN;
}

static void summarise(vn_scores *scores)
{
    for (size_t i = 0; i < scores->class_count; i++)
        scores->mean_ap += scores->classes[i].nuscenes.ap / (double)scores->class_count;

    scores->nds = MAP_WEIGHT * scores->mean_ap;
    for (size_t which = 0; which < VN_NUSCENES_ERRORS; which++) {
        double sum = 0;
        size_t known = 0;
        for (size_t i = 0; i < scores->class_count; i++) {
            const double value = scores->classes[i].nuscenes.errors[which];
            known += isnan(value) ? 0 : 1;
            sum += isnan(value) ? 0 : value;
        }
        scores->errors[which] = known ? sum / (double)known : NAN;
        scores->nds += 100 * fmax(1 - scores->errors[which], 0);
    }
    scores->nds /= MAP_WEIGHT + VN_NUSCENES_ERRORS;
}

static void warn(const vn_nuscenes_metric *metric, const vn_scores *scores, const vn_reporter *reporter)
{
    vn_listing absent = {0};
    for (const vn_class_score *score = scores->classes; score < scores->classes + scores->class_count; score++) {
        if (score->nuscenes.objects == 0 || score->detections == 0)
            vn_listing_add(&absent, "%s", score->name);
    }

    if (absent.text[0])
        vn_notice(reporter,
                  "nuScenes' metric gives 0 to the classes with no objects or no results: %s. --classes chooses those "
                  "to average over",
                  absent.text);
    if (metric->stranger[0])
        vn_notice(reporter, "results that are of none of nuScenes' ten classes, such as %s, are not scored",
                  metric->stranger);
    if (metric->lacks_attributes)
        vn_notice(reporter,
                  "some labels' attributes are not in attribute.json, so the attribute error leaves them out, "
                  "and NDS is not the official one");
    if (metric->lacks_velocities)
        vn_notice(reporter, "every box is taken to stand still, which lowers NDS; for velocities, score the file that "
                            "`detect --track --format nuscenes` writes");
}

void vn_nuscenes_metric_finish(vn_nuscenes_metric *metric, const vn_reporter *reporter, vn_scores *scores)
{
    memset(scores, 0, sizeof *scores);
    scores->kind = VN_METRIC_NUSCENES;
    scores->frame_count = metric->frame_count;
    for (vn_nuscenes_class kind = 0; kind < VN_NUSCENES_CLASSES; kind++) {
        class_tally *tally = &metric->tallies[kind];
        if (tally->is_scored)
            score_class(metric, kind, &scores->classes[scores->class_count++]);
        tally->objects = tally->count = 0;
    }
    summarise(scores);
    warn(metric, scores, reporter);
    metric->frame_count = metric->arrived = metric->error_count = 0;
}
