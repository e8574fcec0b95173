/* An extended Kalman filter with one-point RANSAC. Each pairing of a landmark with a box is tried as the truth, the
 * other landmarks then take the boxes that agree, and the likeliest such consensus wins. */
#include "voxelnet/detect/ego_motion.h"

#include <math.h>

#include "voxelnet/detect/matching.h"

enum {
    SEEDS = 8 /* the landmarks whose pairings are tried */
};

static const double EGO_SPEED = 15, EGO_TURN = 0.2;          /* standard deviations, when nothing is known */
static const double EGO_ACCELERATION = 2, EGO_SWERVE = 0.01; /* the variances that they gain in a second */
static const double CLUTTER_COST = 9;                        /* -log of the density of boxes that fit by chance */
static const double LOST_COST = 6;                           /* -log of the chance that the motion so far is wrong */

typedef struct {
    vn_gaussian expected; /* in the last scan's frame */
    const vn_target *target;
    vn_shortlist boxes;
} landmark;

typedef struct {
    const vn_scan_pair *scans;
    landmark landmarks[VN_SHORTLIST_SIZE];
    double mismatches[VN_SHORTLIST_SIZE][VN_SHORTLIST_SIZE]; /* of each landmark's boxes */
    size_t count;
} survey;

typedef struct {
    vn_ego_motion ego;
    double cost; /* against that of explaining no box */
    size_t inliers;
} consensus;

/* Where a motion puts a landmark. */
typedef struct {
    vn_vector mean;
    vn_covariance inverse;
    vn_vector with_rates[3]; /* the covariance of its position with each */
    double least_cost;       /* of a box just there */
} projection;

vn_ego_motion vn_ego_motion_unknown(void)
{
    return (vn_ego_motion){
        .covariance = {{EGO_SPEED * EGO_SPEED}, {0, EGO_SPEED * EGO_SPEED}, {0, 0, EGO_TURN * EGO_TURN}}};
}

vn_rigid_motion vn_ego_motion_transform(const vn_ego_motion *ego, double seconds)
{
    /* The chord of an arc is turned half as far as its end. */
    double c = cos(ego->rates[2] * seconds / 2);
    double s = sin(ego->rates[2] * seconds / 2);
    double x = ego->rates[0] * seconds;
    double y = ego->rates[1] * seconds;
    return (vn_rigid_motion){
        {{c * c - s * s, 2 * c * s, 0, -c * x - s * y}, {-2 * c * s, c * c - s * s, 0, s * x - c * y}, {0, 0, 1, 0}}};
}

/* It is linear in the rates, so it also serves as their Jacobian. */
static vn_vector flow(const double rates[3], double seconds, vn_vector point)
{
    return (vn_vector){seconds * (rates[2] * point.y - rates[0]), seconds * (-rates[2] * point.x - rates[1])};
}

vn_vector vn_ego_motion_flow(const vn_ego_motion *ego, vn_vector point)
{
    return flow(ego->rates, 1, point);
}

/* Gives H P H', and P H' in `with_rates`. */
static vn_covariance doubt_at(const vn_ego_motion *ego, double seconds, vn_vector point, vn_vector with_rates[3])
{
    for (size_t i = 0; i < 3; i++)
        with_rates[i] = flow(ego->covariance[i], seconds, point);
    vn_vector with_x = flow((double[]){with_rates[0].x, with_rates[1].x, with_rates[2].x}, seconds, point);
    vn_vector with_y = flow((double[]){with_rates[0].y, with_rates[1].y, with_rates[2].y}, seconds, point);
    return (vn_covariance){with_x.x, with_x.y, with_y.y};
}

vn_covariance vn_ego_motion_doubt(const vn_ego_motion *ego, double seconds, vn_vector point)
{
    vn_vector with_rates[3];
    return doubt_at(ego, seconds, point, with_rates);
}

static projection project(const vn_ego_motion *ego, double seconds, const landmark *mark)
{
    vn_rigid_motion moved = vn_ego_motion_transform(ego, seconds);
    vn_vector from = mark->expected.mean;
    projection to = {.mean = {moved.rows[0][0] * from.x + moved.rows[0][1] * from.y + moved.rows[0][3],
                              moved.rows[1][0] * from.x + moved.rows[1][1] * from.y + moved.rows[1][3]}};

    vn_covariance sum = vn_covariance_sum(mark->expected.covariance, doubt_at(ego, seconds, to.mean, to.with_rates));
    to.inverse = vn_inverse(sum);
    to.least_cost = log(2 * M_PI * sqrt(vn_determinant(sum))) - CLUTTER_COST;
    return to;
}

static double cost_at(const projection *expected, const vn_detection *box)
{
    return expected->least_cost + vn_mahalanobis(expected->inverse, expected->mean, vn_centre_of(box)) / 2;
}

static void accept(consensus *agreed, const projection *expected, const vn_detection *box, double cost)
{
    const vn_covariance inverse = expected->inverse;
    const vn_vector *with = expected->with_rates;
    for (size_t i = 0; i < 3; i++) {
        vn_vector gain = {with[i].x * inverse.xx + with[i].y * inverse.xy,
                          with[i].x * inverse.xy + with[i].y * inverse.yy};
        agreed->ego.rates[i] += gain.x * (box->box.x - expected->mean.x) + gain.y * (box->box.y - expected->mean.y);
        for (size_t j = 0; j <= i; j++) {
            agreed->ego.covariance[i][j] -= gain.x * with[j].x + gain.y * with[j].y;
            agreed->ego.covariance[j][i] = agreed->ego.covariance[i][j];
        }
    }
    agreed->cost += cost;
    agreed->inliers++;
}

/* Adds the landmark's best box among its choices from `first` up to `end`, if that costs less than `limit`. */
static void pair_up(consensus *agreed, const survey *all, size_t index, size_t first, size_t end, double limit)
{
    const landmark *mark = &all->landmarks[index];
    projection expected = project(&agreed->ego, all->scans->seconds, mark);

    const vn_detection *best = NULL;
    for (size_t i = first; i < end; i++) {
        const vn_detection *box = &all->scans->boxes[mark->boxes.choices[i].index];
        double cost = cost_at(&expected, box) + all->mismatches[index][i];
        if (cost < limit) {
            limit = cost;
            best = box;
        }
    }
    if (best)
        accept(agreed, &expected, best, limit);
}

static void list_boxes(survey *all, size_t index, const vn_ego_motion *prior)
{
    const double gate = 16 / 2.0; /* four standard deviations */
    const vn_scan_pair *scans = all->scans;
    landmark *mark = &all->landmarks[index];
    projection expected = project(prior, scans->seconds, mark);

    mark->boxes.count = 0;
    for (size_t i = 0; i < scans->box_count; i++) {
        double cost = cost_at(&expected, &scans->boxes[i]);
        if (cost < expected.least_cost + gate)
            vn_shortlist_offer(&mark->boxes, i, cost + vn_target_mismatch(mark->target, &scans->boxes[i]));
    }
    for (size_t i = 0; i < mark->boxes.count; i++) {
        const vn_choice *choice = &mark->boxes.choices[i];
        all->mismatches[index][i] = choice->cost - cost_at(&expected, &scans->boxes[choice->index]);
    }
}

static consensus best_consensus(survey *all, const vn_ego_motion *prior)
{
    for (size_t i = 0; i < all->count; i++)
        list_boxes(all, i, prior);

    consensus best = {.ego = *prior};
    for (size_t seed = 0; seed < vn_min(all->count, SEEDS); seed++) {
        for (size_t choice = 0; choice < all->landmarks[seed].boxes.count; choice++) {
            consensus tried = {.ego = *prior};
            pair_up(&tried, all, seed, choice, choice + 1, INFINITY);
            for (size_t i = 1; i < all->count; i++) {
                size_t other = (seed + i) % all->count;
                pair_up(&tried, all, other, 0, all->landmarks[other].boxes.count, 0);
            }
            if (tried.cost < best.cost)
                best = tried;
        }
    }
    return best;
}

/* The surest of the objects in the last scan, each in its likelier mode. */
static void choose_landmarks(survey *all)
{
    vn_shortlist surest = {0};
    for (size_t i = 0; i < all->scans->target_count; i++) {
        const vn_target *target = &all->scans->targets[i];
        if (target->misses == 1)
            vn_shortlist_offer(&surest, i, 1 / (double)target->hits - target->score);
    }

    all->count = surest.count;
    for (size_t i = 0; i < surest.count; i++) {
        const vn_target *target = &all->scans->targets[surest.choices[i].index];
        const vn_kalman_mode *modes = target->filter.modes;
        const vn_kalman_mode *likelier = &modes[modes[VN_MOVING].probability > 0.5 ? VN_MOVING : VN_STILL];
        all->landmarks[i].target = target;
        all->landmarks[i].expected = vn_kalman_expected(likelier, vn_target_noise(target));
    }
}

void vn_ego_motion_update(vn_ego_motion *ego, const vn_scan_pair *scans)
{
    ego->covariance[0][0] += EGO_ACCELERATION * scans->seconds;
    ego->covariance[1][1] += EGO_ACCELERATION * scans->seconds;
    ego->covariance[2][2] += EGO_SWERVE * scans->seconds;

    survey all = {.scans = scans};
    choose_landmarks(&all);
    consensus best = best_consensus(&all, ego);

    /* A row of evenly parked cars fits a wrong speed too, for a while. */
    if (2 * best.inliers < all.count) {
        vn_ego_motion unknown = vn_ego_motion_unknown();
        consensus afresh = best_consensus(&all, &unknown);
        if (afresh.cost + LOST_COST < best.cost)
            best = afresh;
    }
    *ego = best.ego;
}
