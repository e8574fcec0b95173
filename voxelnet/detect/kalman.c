#include "voxelnet/detect/kalman.h"

#include <math.h>

static const double MOVING_SHARE = 0.4; /* of new objects */
static const double SWITCH_RATE = 0.05; /* how often a second an object starts or stops */
static const double ACCELERATION = 3;   /* of a moving one: the variance that its velocity gains in a second */
static const double WANDER = 0.03;      /* the same of any position, as the side that is seen changes */

static void add_block(vn_kalman_mode *mode, size_t at, vn_covariance block)
{
    mode->covariance[at][at] += block.xx;
    mode->covariance[at][at + 1] += block.xy;
    mode->covariance[at + 1][at] += block.xy;
    mode->covariance[at + 1][at + 1] += block.yy;
}

vn_kalman vn_kalman_start(vn_gaussian position, vn_covariance velocity)
{
    vn_kalman_mode still = {.mean = {position.mean.x, position.mean.y}, .probability = 1 - MOVING_SHARE};
    add_block(&still, 0, position.covariance);

    vn_kalman_mode moving = still;
    moving.probability = MOVING_SHARE;
    add_block(&moving, 2, velocity);
    return (vn_kalman){{[VN_STILL] = still, [VN_MOVING] = moving}};
}

/* What a mode becomes when it trades this share of objects with the other. */
static vn_kalman_mode mixed(const vn_kalman_mode *own, const vn_kalman_mode *other, double switched)
{
    vn_kalman_mode mix = {.probability = own->probability + switched * (other->probability - own->probability)};
    double share = switched * other->probability / mix.probability;

    double gap[4];
    for (size_t i = 0; i < 4; i++) {
        gap[i] = other->mean[i] - own->mean[i];
        mix.mean[i] = own->mean[i] + share * gap[i];
    }
    /* One triangle, mirrored, so that rounding cannot skew the matrix over a long life. */
    for (size_t i = 0; i < 4; i++)
        for (size_t j = 0; j <= i; j++)
            mix.covariance[i][j] = mix.covariance[j][i] =
                (1 - share) * (own->covariance[i][j] + share * gap[i] * gap[j]) + share * other->covariance[i][j];
    return mix;
}

static inline void multiply(const double f[2][2], double *first, double *second)
{
    double old = *first;
    *first = f[0][0] * old + f[0][1] * *second;
    *second = f[1][0] * old + f[1][1] * *second;
}

/* x = F x and P = F P F', where F acts on the states `a` and `b` alone. */
static inline void propagate(vn_kalman_mode *mode, size_t a, size_t b, const double f[2][2])
{
    multiply(f, &mode->mean[a], &mode->mean[b]);
    for (size_t i = 0; i < 4; i++)
        multiply(f, &mode->covariance[a][i], &mode->covariance[b][i]);
    for (size_t i = 0; i < 4; i++)
        multiply(f, &mode->covariance[i][a], &mode->covariance[i][b]);
}

void vn_kalman_predict(vn_kalman *filter, double seconds)
{
    const double t = seconds;
    double switched = fmax(-expm1(-2 * SWITCH_RATE * t) / 2, 1e-9);
    vn_kalman_mode still = mixed(&filter->modes[VN_STILL], &filter->modes[VN_MOVING], switched);
    vn_kalman_mode moving = mixed(&filter->modes[VN_MOVING], &filter->modes[VN_STILL], switched);

    for (size_t i = 0; i < 2; i++) {
        propagate(&still, i, i + 2, (const double[2][2]){{1, 0}, {0, 0}});
        still.covariance[i][i] += WANDER * t;

        propagate(&moving, i, i + 2, (const double[2][2]){{1, t}, {0, 1}});
        moving.covariance[i][i] += WANDER * t + ACCELERATION * t * t * t / 3;
        moving.covariance[i][i + 2] += ACCELERATION * t * t / 2;
        moving.covariance[i + 2][i] += ACCELERATION * t * t / 2;
        moving.covariance[i + 2][i + 2] += ACCELERATION * t;
    }
    *filter = (vn_kalman){{[VN_STILL] = still, [VN_MOVING] = moving}};
}

void vn_kalman_transform(vn_kalman *filter, const vn_rigid_motion *transform, double z, vn_covariance doubt)
{
    const double *x = transform->rows[0];
    const double *y = transform->rows[1];
    const double turn[2][2] = {{x[0], x[1]}, {y[0], y[1]}};

    for (vn_kalman_mode *mode = filter->modes; mode < filter->modes + VN_MODES; mode++) {
        propagate(mode, 0, 1, turn);
        propagate(mode, 2, 3, turn);
        mode->mean[0] += x[2] * z + x[3];
        mode->mean[1] += y[2] * z + y[3];
        add_block(mode, 0, doubt);
    }
}

vn_gaussian vn_kalman_expected(const vn_kalman_mode *mode, vn_covariance noise)
{
    vn_covariance own = {mode->covariance[0][0], mode->covariance[0][1], mode->covariance[1][1]};
    return (vn_gaussian){{mode->mean[0], mode->mean[1]}, vn_covariance_sum(own, noise)};
}

vn_likelihood vn_kalman_likelihood(const vn_kalman_mode *mode, vn_covariance noise)
{
    vn_gaussian expected = vn_kalman_expected(mode, noise);
    double area = 2 * M_PI * sqrt(vn_determinant(expected.covariance));
    return (vn_likelihood){expected.mean, vn_inverse(expected.covariance), mode->probability / area};
}

double vn_likelihood_reach(const vn_likelihood *likelihood, double density, vn_vector centre)
{
    if (likelihood->peak <= density)
        return 0;

    vn_covariance spread = vn_inverse(likelihood->inverse);
    double distance = 6 * (sqrt(sqrt(likelihood->peak / density)) - 1);
    double offset = fmax(fabs(likelihood->mean.x - centre.x), fabs(likelihood->mean.y - centre.y));
    return offset + sqrt(distance * fmax(spread.xx, spread.yy));
}

static void update_mode(vn_kalman_mode *mode, vn_gaussian measured)
{
    const vn_kalman_mode old = *mode;
    vn_likelihood expected = vn_kalman_likelihood(mode, measured.covariance);
    mode->probability = vn_likelihood_at(&expected, measured.mean);

    const double *with_x = old.covariance[0];
    const double *with_y = old.covariance[1];
    for (size_t i = 0; i < 4; i++) {
        vn_vector gain = {with_x[i] * expected.inverse.xx + with_y[i] * expected.inverse.xy,
                          with_x[i] * expected.inverse.xy + with_y[i] * expected.inverse.yy};
        mode->mean[i] += gain.x * (measured.mean.x - old.mean[0]) + gain.y * (measured.mean.y - old.mean[1]);
        for (size_t j = 0; j < 4; j++)
            mode->covariance[i][j] -= gain.x * with_x[j] + gain.y * with_y[j];
    }
}

void vn_kalman_update(vn_kalman *filter, vn_gaussian measured)
{
    vn_kalman_mode *still = &filter->modes[VN_STILL];
    vn_kalman_mode *moving = &filter->modes[VN_MOVING];
    update_mode(still, measured);
    update_mode(moving, measured);

    double sum = still->probability + moving->probability;
    still->probability /= sum;
    moving->probability /= sum;
}

static vn_vector weighted_mean(const vn_kalman *filter, size_t at)
{
    vn_vector mean = {0, 0};
    for (const vn_kalman_mode *mode = filter->modes; mode < filter->modes + VN_MODES; mode++) {
        mean.x += mode->probability * mode->mean[at];
        mean.y += mode->probability * mode->mean[at + 1];
    }
    return mean;
}

vn_vector vn_kalman_position(const vn_kalman *filter)
{
    return weighted_mean(filter, 0);
}

vn_vector vn_kalman_velocity(const vn_kalman *filter)
{
    return weighted_mean(filter, 2);
}
