/* Tracking by detection: predict, match, update. Objects are kept in the frame of the latest scan, so that the world's
 * origin may be anywhere, and so that given poses and estimated ones are used alike. */
#include "voxelnet/tracker.h"

#include <math.h>
#include <string.h>

#include "core/frame.h"
#include "voxelnet/detect/ego_motion.h"
#include "voxelnet/detect/matching.h"
#include "voxelnet/detect/pose.h"

enum {
    DEFAULT_TRACKS = 512,
    DEFAULT_UNSEEN = 2, /* seconds */
    MAX_UNSEEN = 60,
    MAX_RANGE = 10000,  /* metres */
    FAR_RANGE = 50,     /* at which far_score holds */
    MISSES_PER_HIT = 3, /* what was seen only briefly is soon forgotten, */
    HITS_TO_COAST = 3,  /* and is not reported while hidden */
};

/* Negative log likelihoods. */
static const double NEW_OBJECT_COST = 11; /* that a box is of no known object, for each square metre */
static const double MISSED_COST = 1;      /* that an object which was hidden is seen again */
static const double YOUTH_COST = 1;       /* that an object which was seen once is real */
static const double WEAK_BOX_COST = 1;    /* that a box which scores 0 is */

struct vn_tracker {
    vn_tracker_options options;
    vn_pool pool; /* holds this struct too */

    vn_target *targets;
    size_t target_count;
    uint64_t last_id;

    bool started, has_poses;
    double time;
    vn_rigid_motion pose;
    vn_ego_motion ego; /* zeros, with poses */

    vn_detection *boxes; /* of this scan, best first */
    vn_choice *by_score; /* where the caller has each */
    vn_choice *by_x;     /* their indices and x, from the least x */
    size_t box_count;
    vn_matching matching; /* of targets, as rows, with boxes */
};

static vn_status check_options(const vn_tracker_options *options, vn_error *error)
{
    VN_TRY(VN_CHECK_RESERVED(options, error));
    if (options->max_tracks > VN_MAX_OBJECTS)
        return VN_FAIL(error, VN_BAD_INPUT, "max_tracks is %zu; the limit is %d", options->max_tracks, VN_MAX_OBJECTS);
    if (!(options->max_unseen >= 0 && options->max_unseen <= MAX_UNSEEN))
        return VN_FAIL(error, VN_BAD_INPUT, "max_unseen is %g, and must be from 0 to %d seconds", options->max_unseen,
                       MAX_UNSEEN);
    if (!(options->min_score >= 0 && options->min_score <= 1))
        return VN_FAIL(error, VN_BAD_INPUT, "min_score is %g, and must be from 0 to 1", options->min_score);
    if (!(options->far_score >= 0 && options->far_score <= options->min_score))
        return VN_FAIL(error, VN_BAD_INPUT, "far_score is %g, and must be from 0 to min_score", options->far_score);
    return VN_OK;
}

vn_status vn_tracker_create(const vn_tracker_options *options, vn_tracker **tracker, vn_error *error)
{
    VN_ENTER(error, tracker);
    *tracker = NULL;
    vn_tracker made = {.options = options ? *options : (vn_tracker_options){0}};
    VN_TRY(check_options(&made.options, error));
    if (made.options.max_tracks == 0)
        made.options.max_tracks = DEFAULT_TRACKS;
    if (made.options.max_unseen == 0)
        made.options.max_unseen = DEFAULT_UNSEEN;
    if (made.options.far_score == 0)
        made.options.far_score = made.options.min_score;

    const size_t most = made.options.max_tracks;
    vn_tracker *place = vn_pool_take(&made.pool, 1, sizeof *place);
    made.targets = vn_pool_take(&made.pool, most, sizeof *made.targets);
    made.boxes = vn_pool_take(&made.pool, most, sizeof *made.boxes);
    made.by_score = vn_pool_take(&made.pool, most, sizeof *made.by_score);
    made.by_x = vn_pool_take(&made.pool, most, sizeof *made.by_x);
    made.matching = vn_matching_take(&made.pool, most);

    vn_status status = vn_pool_status(&made.pool, error);
    if (status != VN_OK) {
        vn_pool_free(&made.pool);
        return status;
    }
    *place = made;
    *tracker = place;
    return VN_OK;
}

void vn_tracker_free(vn_tracker *tracker)
{
    if (!tracker)
        return;

    vn_pool pool = tracker->pool;
    vn_pool_free(&pool);
}

void vn_tracker_reset(vn_tracker *tracker)
{
    if (!tracker)
        return;

    tracker->target_count = 0;
    tracker->started = false;
}

static vn_status check_box(const vn_detection *detection, size_t index, vn_error *error)
{
    const vn_box *box = &detection->box;
    if (!isfinite((double)box->x + box->y + box->z + box->length + box->width + box->height + box->yaw))
        return VN_FAIL(error, VN_BAD_INPUT, "box %zu has a value that is not finite", index);
    if (box->length < 0 || box->width < 0 || box->height < 0)
        return VN_FAIL(error, VN_BAD_INPUT, "box %zu has a negative size", index);
    if (fabsf(box->x) > MAX_RANGE || fabsf(box->y) > MAX_RANGE || fabsf(box->z) > MAX_RANGE)
        return VN_FAIL(error, VN_BAD_INPUT, "box %zu is over %d m away; give boxes in the sensor's frame", index,
                       MAX_RANGE);
    if (!(detection->score >= 0 && detection->score <= 1))
        return VN_FAIL(error, VN_BAD_INPUT, "box %zu scores %g; scores must be from 0 to 1, so give a logit's sigmoid",
                       index, detection->score);
    return VN_OK;
}

static vn_status check_scan(const vn_tracker *tracker, const vn_tracker_scan *scan, vn_error *error)
{
    VN_TRY(VN_CHECK_RESERVED(scan, error));
    if (!isfinite(scan->time))
        return VN_FAIL(error, VN_BAD_INPUT, "the scan's time is not finite");
    if (tracker->started && scan->time <= tracker->time)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "the scan's time, %.6f s, is not after the last one's, %.6f s; give scans in order, or reset "
                       "the tracker to start another sequence",
                       scan->time, tracker->time);
    if (tracker->started && tracker->has_poses != (scan->pose != NULL))
        return VN_FAIL(error, VN_BAD_INPUT, "this scan has %s; give a pose with every scan or with none",
                       scan->pose ? "a pose, and those before had none" : "no pose, and those before had one");
    if (scan->pose)
        VN_TRY(vn_pose_check(scan->pose, error));

    if (scan->count > VN_MAX_OBJECTS)
        return VN_FAIL(error, VN_BAD_INPUT, "the scan has %zu boxes; the limit is %d", scan->count, VN_MAX_OBJECTS);
    if (scan->count && !scan->boxes)
        return VN_FAIL(error, VN_BAD_INPUT, "the scan's count is %zu, but its boxes are NULL", scan->count);
    for (size_t i = 0; i < scan->count; i++)
        VN_TRY(check_box(&scan->boxes[i], i, error));
    return VN_OK;
}

static void take_best_boxes(vn_tracker *tracker, const vn_tracker_scan *scan)
{
    const size_t most = tracker->options.max_tracks;
    tracker->box_count = 0;
    for (size_t i = 0; i < scan->count; i++)
        tracker->box_count =
            vn_rank(tracker->by_score, tracker->box_count, most, (vn_choice){i, -scan->boxes[i].score});

    for (size_t i = 0; i < tracker->box_count; i++) {
        tracker->boxes[i] = scan->boxes[tracker->by_score[i].index];
        vn_rank(tracker->by_x, i, most, (vn_choice){i, tracker->boxes[i].box.x});
    }
}

static void predict(vn_tracker *tracker, double seconds)
{
    for (size_t i = tracker->target_count; i-- > 0;) {
        vn_target *target = &tracker->targets[i];
        if (target->unseen + seconds > tracker->options.max_unseen || target->misses > MISSES_PER_HIT * target->hits)
            *target = tracker->targets[--tracker->target_count];
        else
            vn_target_predict(target, seconds);
    }
}

/* The transform from the last scan's frame to this one's. */
static vn_rigid_motion follow_sensor(vn_tracker *tracker, const double *pose, double seconds)
{
    if (pose) {
        const vn_rigid_motion last = tracker->pose;
        memcpy(tracker->pose.rows, pose, sizeof tracker->pose.rows);
        tracker->ego = (vn_ego_motion){0};
        return vn_pose_change(&last, &tracker->pose);
    }

    const vn_scan_pair scans = {tracker->targets, tracker->target_count, tracker->boxes, tracker->box_count, seconds};
    if (tracker->target_count)
        vn_ego_motion_update(&tracker->ego, &scans);
    else
        tracker->ego = vn_ego_motion_unknown();
    return vn_ego_motion_transform(&tracker->ego, seconds);
}

static void move_targets(vn_tracker *tracker, const vn_rigid_motion *transform, double seconds)
{
    for (vn_target *target = tracker->targets; target < tracker->targets + tracker->target_count; target++) {
        vn_covariance doubt = vn_ego_motion_doubt(&tracker->ego, seconds, vn_kalman_position(&target->filter));
        vn_target_transform(target, transform, doubt);
    }
}

/* The first of `by_x` that lies at `x` or beyond. */
static const vn_choice *first_from(const vn_tracker *tracker, double x)
{
    size_t low = 0;
    for (size_t high = tracker->box_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (tracker->by_x[middle].cost < x)
            low = middle + 1;
        else
            high = middle;
    }
    return &tracker->by_x[low];
}

/* Where a target's box may be, in each of its modes. */
typedef struct {
    vn_likelihood still, moving;
} forecast;

static forecast forecast_of(const vn_target *target, vn_covariance noise)
{
    return (forecast){vn_kalman_likelihood(&target->filter.modes[VN_STILL], noise),
                      vn_kalman_likelihood(&target->filter.modes[VN_MOVING], noise)};
}

static double density_at(forecast expected, const vn_detection *box)
{
    return vn_likelihood_at(&expected.still, vn_centre_of(box)) + vn_likelihood_at(&expected.moving, vn_centre_of(box));
}

/* The boxes that are likelier to be this target's than a new object's. */
static void gate(const vn_tracker *tracker, const vn_target *target, vn_shortlist *list)
{
    const forecast usual = forecast_of(target, vn_target_noise(target));
    const vn_vector centre = usual.moving.mean;
    const double least_density =
        exp(MISSED_COST * log((double)target->misses) + YOUTH_COST / (double)target->hits - NEW_OBJECT_COST);
    const double usual_reach = fmax(vn_likelihood_reach(&usual.still, least_density / 2, centre),
                                    vn_likelihood_reach(&usual.moving, least_density / 2, centre));
    const double reach = fmax(usual_reach, target->length / 2); /* a crosswise box may be at either end */

    list->count = 0;
    const vn_choice *end = first_from(tracker, centre.x + reach);
    for (const vn_choice *near = first_from(tracker, centre.x - reach); near < end; near++) {
        const vn_detection *box = &tracker->boxes[near->index];
        if (fabs(box->box.y - centre.y) > reach)
            continue;

        bool crosswise = vn_target_is_crossed(target, box);
        double density = density_at(crosswise ? forecast_of(target, vn_target_crosswise_noise(target)) : usual, box);
        if (density <= least_density)
            continue;

        double cost = log(least_density / density) + vn_target_mismatch(target, box) + vn_target_reversal(target, box) +
                      WEAK_BOX_COST * (1 - box->score);
        if (cost < 0)
            vn_shortlist_offer(list, near->index, cost);
    }
}

static double log_odds(double score)
{
    const double least = 1e-7;
    return log(fmax(score, least) / fmax(1 - score, least));
}

static double margin_of(const vn_tracker_options *options, const vn_detection *box)
{
    if (options->min_score == 0)
        return INFINITY;

    double farness = hypotf(box->box.x, box->box.y) / FAR_RANGE;
    return log_odds(box->score) - (1 - farness) * log_odds(options->min_score) - farness * log_odds(options->far_score);
}

static void match(vn_tracker *tracker)
{
    vn_matching *matching = &tracker->matching;
    for (size_t i = 0; i < tracker->target_count; i++)
        gate(tracker, &tracker->targets[i], &matching->rows[i]);
    vn_matching_solve(matching, tracker->target_count, tracker->box_count);

    for (size_t i = 0; i < tracker->target_count; i++) {
        if (matching->column_of[i] != VN_UNMATCHED) {
            const vn_detection *box = &tracker->boxes[matching->column_of[i]];
            vn_target_update(&tracker->targets[i], box, margin_of(&tracker->options, box));
        }
    }
}

/* A free place, or else that of the target unseen for longest. There are no more boxes than places, so it is hidden. */
static size_t make_room(vn_tracker *tracker)
{
    if (tracker->target_count < tracker->options.max_tracks)
        return tracker->target_count++;

    size_t stalest = 0;
    for (size_t i = 1; i < tracker->target_count; i++)
        if (tracker->targets[i].misses > tracker->targets[stalest].misses)
            stalest = i;
    return stalest;
}

static void start_targets(vn_tracker *tracker)
{
    size_t *target_of = tracker->matching.row_of;
    for (size_t i = 0; i < tracker->box_count; i++) {
        if (target_of[i] == VN_UNMATCHED) {
            const vn_detection *box = &tracker->boxes[i];
            target_of[i] = make_room(tracker);
            tracker->targets[target_of[i]] = vn_target_start(box, margin_of(&tracker->options, box));
        }
    }
}

static void report(vn_tracker *tracker, vn_target *target, int32_t box_index, vn_tracks *followed)
{
    if (target->evidence <= 0)
        return;
    if (followed->count == followed->capacity) {
        followed->dropped++;
        return;
    }
    if (!target->id)
        target->id = ++tracker->last_id;

    vn_vector own = vn_kalman_velocity(&target->filter);
    vn_vector flow = vn_ego_motion_flow(&tracker->ego, vn_kalman_position(&target->filter));
    followed->tracks[followed->count++] = (vn_track){.detection = vn_target_detection(target),
                                                     .id = target->id,
                                                     .velocity = {(float)(own.x + flow.x), (float)(own.y + flow.y)},
                                                     .unseen = (float)target->unseen,
                                                     .box_index = box_index};
}

vn_status vn_tracker_step(vn_tracker *tracker, const vn_tracker_scan *scan, vn_tracks *followed, vn_error *error)
{
    VN_ENTER(error, tracker, scan, followed);
    VN_TRY(VN_CHECK_RESERVED(followed, error));
    followed->count = followed->dropped = 0;
    if (followed->capacity && !followed->tracks)
        return VN_FAIL(error, VN_BAD_INPUT, "the capacity is %zu, but the tracks are NULL", followed->capacity);
    VN_TRY(check_scan(tracker, scan, error));

    const double seconds = scan->time - tracker->time;
    tracker->time = scan->time;
    tracker->has_poses = scan->pose != NULL;
    tracker->started = true;

    take_best_boxes(tracker, scan);
    predict(tracker, seconds);
    vn_rigid_motion moved = follow_sensor(tracker, scan->pose, seconds);
    move_targets(tracker, &moved, seconds);
    match(tracker);
    start_targets(tracker);

    followed->dropped = scan->count - tracker->box_count;
    for (size_t i = 0; i < tracker->box_count; i++)
        report(tracker, &tracker->targets[tracker->matching.row_of[i]], (int32_t)tracker->by_score[i].index, followed);
    for (vn_target *target = tracker->targets; target < tracker->targets + tracker->target_count; target++)
        if (target->misses && target->hits >= HITS_TO_COAST)
            report(tracker, target, -1, followed);
    return VN_OK;
}
