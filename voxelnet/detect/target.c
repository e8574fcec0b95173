#include "voxelnet/detect/target.h"

#include <math.h>

#include "core/box.h"

/* Standard deviations of a detector's errors. */
static const double CENTRE_NOISE = 0.1;  /* metres, */
static const double CENTRE_SHARE = 0.03; /* and this share of the box's side */
static const double YAW_NOISE = 0.07;    /* radians */
static const double SIZE_NOISE = 0.15;   /* as a share */
static const double Z_NOISE = 0.4;

static const double TURNING = 0.08;     /* the variance that a heading gains in a second */
static const size_t HITS_TO_SETTLE = 3; /* a heading */

/* The tracker knows no class by name, so a new object's likely speed goes by its length. */
static const double SPEED_PER_METRE = 4, MIN_SPEED = 3, MAX_SPEED = 18;
static const double SIDEWAYS_SPEED = 3;
static const double BACKWARD_COST = 2.5; /* -log of the odds that it is seen to move tail first */

/* The least weight of a new box in each running mean. */
static const double SIZE_GAIN = 0.25, Z_GAIN = 0.8, SCORE_GAIN = 0.3;

static const double MAX_VOTES = 6;  /* in sums of scores */
static const double FLIP_VOTES = 2; /* the lead that the opposite heading needs */
static const double CLASS_COST = 3;

static const double EVIDENCE_KEPT = 0.9;  /* from box to box */
static const double LONE_BOX_DOUBT = 1.5; /* in a box that has none before it in the last scan: ghosts flicker */

static double square(double value)
{
    return value * value;
}

/* Given the standard deviations along a heading and across it. */
static vn_covariance ellipse(double yaw, double along, double across)
{
    double excess = square(along) - square(across);
    return (vn_covariance){square(across) + excess * square(cos(yaw)), excess * cos(yaw) * sin(yaw),
                           square(across) + excess * square(sin(yaw))};
}

vn_covariance vn_target_noise(const vn_target *target)
{
    const double longest = 30;
    return ellipse(target->yaw, CENTRE_NOISE + CENTRE_SHARE * fmin(target->length, longest),
                   CENTRE_NOISE + CENTRE_SHARE * fmin(target->width, longest));
}

/* Two boxes that cross at a shared corner have centres this far apart along each axis. */
vn_covariance vn_target_crosswise_noise(const vn_target *target)
{
    double variance = square((target->length - target->width) / 2);
    return vn_covariance_sum(vn_target_noise(target), (vn_covariance){variance, 0, variance});
}

vn_target vn_target_start(const vn_detection *seen, double margin)
{
    const vn_box *box = &seen->box;
    vn_target target = {
        .z = box->z,
        .length = box->length,
        .width = box->width,
        .height = box->height,
        .yaw = box->yaw,
        .yaw_variance = square(YAW_NOISE),
        .heading_votes = seen->score,
        .class_index = seen->class_index,
        .class_votes = seen->score,
        .score = seen->score,
        .hits = 1,
        .evidence = margin - LONE_BOX_DOUBT,
    };

    double speed = fmin(fmax(SPEED_PER_METRE * box->length, MIN_SPEED), MAX_SPEED);
    vn_gaussian position = {vn_centre_of(seen), vn_target_noise(&target)};
    target.filter = vn_kalman_start(position, ellipse(box->yaw, speed, SIDEWAYS_SPEED));
    return target;
}

void vn_target_predict(vn_target *target, double seconds)
{
    vn_kalman_predict(&target->filter, seconds);
    target->yaw_variance += TURNING * seconds;
    target->unseen += seconds;
    target->misses++;
}

void vn_target_transform(vn_target *target, const vn_rigid_motion *transform, vn_covariance doubt)
{
    const double(*rows)[4] = transform->rows;
    vn_vector centre = vn_kalman_position(&target->filter);
    vn_kalman_transform(&target->filter, transform, target->z, doubt);
    target->z = rows[2][0] * centre.x + rows[2][1] * centre.y + rows[2][2] * target->z + rows[2][3];
    target->yaw += atan2(rows[1][0] - rows[0][1], rows[0][0] + rows[1][1]);
}

/* To the box's axis, whichever way along it the box points. */
static double turn_to(const vn_target *target, const vn_box *box)
{
    return vn_wrap_angle(box->yaw - target->yaw, -M_PI / 2, M_PI);
}

bool vn_target_is_crossed(const vn_target *target, const vn_detection *seen)
{
    return target->hits >= HITS_TO_SETTLE && fabs(turn_to(target, &seen->box)) > M_PI / 4;
}

static void update_heading(vn_target *target, const vn_detection *seen)
{
    /* A box that lies far askew is more likely wrong than the object is to have turned, and counts for less. */
    double turn = turn_to(target, &seen->box);
    double noise = square(YAW_NOISE) + square(turn) / 9;
    double gain = target->yaw_variance / (target->yaw_variance + noise);
    target->yaw += gain * turn;
    target->yaw_variance *= 1 - gain;

    target->heading_votes = fmin(target->heading_votes + seen->score * cos(seen->box.yaw - target->yaw), MAX_VOTES);
    if (target->heading_votes < -FLIP_VOTES) {
        target->heading_votes = -target->heading_votes;
        target->yaw += M_PI;
    }
}

/* Boyer and Moore's majority vote, which needs no table of classes. */
static void update_class(vn_target *target, const vn_detection *seen)
{
    double vote = seen->class_index == target->class_index ? seen->score : -seen->score;
    target->class_votes = fmin(target->class_votes + vote, MAX_VOTES);
    if (target->class_votes < 0) {
        target->class_votes = -target->class_votes;
        target->class_index = seen->class_index;
    }
}

/* The plain mean at first, and later one that forgets. */
static void follow(double *mean, double value, size_t count, double least_gain)
{
    *mean += fmax(1 / (double)count, least_gain) * (value - *mean);
}

void vn_target_update(vn_target *target, const vn_detection *seen, double margin)
{
    const vn_covariance noise =
        vn_target_is_crossed(target, seen) ? vn_target_crosswise_noise(target) : vn_target_noise(target);

    target->evidence = EVIDENCE_KEPT * target->evidence + margin - (target->misses > 1 ? LONE_BOX_DOUBT : 0);
    target->hits++;
    target->misses = 0;
    target->unseen = 0;

    vn_kalman_update(&target->filter, (vn_gaussian){vn_centre_of(seen), noise});
    update_heading(target, seen);
    update_class(target, seen);
    follow(&target->z, seen->box.z, target->hits, Z_GAIN);
    follow(&target->length, seen->box.length, target->hits, SIZE_GAIN);
    follow(&target->width, seen->box.width, target->hits, SIZE_GAIN);
    follow(&target->height, seen->box.height, target->hits, SIZE_GAIN);
    follow(&target->score, seen->score, target->hits, SCORE_GAIN);
}

/* In standard deviations, squared. */
static double size_error(double believed, double seen)
{
    return square((seen - believed) / (SIZE_NOISE * (believed + seen) / 2 + CENTRE_NOISE));
}

double vn_target_mismatch(const vn_target *target, const vn_detection *seen)
{
    const vn_box *box = &seen->box;
    double shape = size_error(target->length, box->length) + size_error(target->width, box->width) +
                   size_error(target->height, box->height) + square((box->z - target->z) / Z_NOISE);

    /* The nearer to square it is, the less its axis says. */
    double elongation = fmax(1 - target->width / (target->length + CENTRE_NOISE), 0);
    double askew = square(elongation * turn_to(target, box)) / (target->yaw_variance + square(YAW_NOISE));

    return 2 * log1p(shape / 4) + log1p(askew) + (seen->class_index == target->class_index ? 0 : CLASS_COST);
}

double vn_target_reversal(const vn_target *target, const vn_detection *seen)
{
    if (target->hits > 1)
        return 0;

    /* The mean of the two headings, which is nothing if they disagree. */
    vn_vector ahead = {(cos(target->yaw) + cosf(seen->box.yaw)) / 2, (sin(target->yaw) + sinf(seen->box.yaw)) / 2};
    vn_vector from = vn_kalman_position(&target->filter);
    double moved = ahead.x * (seen->box.x - from.x) + ahead.y * (seen->box.y - from.y);
    return moved < -target->length / 2 ? BACKWARD_COST : 0;
}

vn_detection vn_target_detection(const vn_target *target)
{
    vn_vector centre = vn_kalman_position(&target->filter);
    vn_box box = {(float)centre.x,
                  (float)centre.y,
                  (float)target->z,
                  (float)target->length,
                  (float)target->width,
                  (float)target->height,
                  (float)vn_wrap_angle(target->yaw, -M_PI, 2 * M_PI)};
    return (vn_detection){box, (float)target->score, target->class_index};
}
