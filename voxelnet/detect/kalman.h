/* An object's position and velocity on the ground. Most objects are parked and the rest move steadily, so there is a
 * Kalman filter for each case, and they are weighed as interacting multiple models (IMM). Metres and seconds. */
#ifndef VN_DETECT_KALMAN_H
#define VN_DETECT_KALMAN_H

#include <stddef.h>

typedef struct {
    double x, y;
} vn_vector;

typedef struct {
    double xx, xy, yy;
} vn_covariance;

/* A position that is known roughly. */
typedef struct {
    vn_vector mean;
    vn_covariance covariance;
} vn_gaussian;

/* A change of frame, as a 3x4 matrix. */
typedef struct {
    double rows[3][4];
} vn_rigid_motion;

enum {
    VN_STILL,
    VN_MOVING,
    VN_MODES
};

typedef struct {
    double mean[4]; /* x, y, and their rates */
    double covariance[4][4];
    double probability;
} vn_kalman_mode;

typedef struct {
    vn_kalman_mode modes[VN_MODES];
} vn_kalman;

static inline double vn_determinant(vn_covariance c)
{
    return c.xx * c.yy - c.xy * c.xy;
}

static inline vn_covariance vn_inverse(vn_covariance c)
{
    double scale = 1 / vn_determinant(c);
    return (vn_covariance){c.yy * scale, -c.xy * scale, c.xx * scale};
}

static inline vn_covariance vn_covariance_sum(vn_covariance a, vn_covariance b)
{
    return (vn_covariance){a.xx + b.xx, a.xy + b.xy, a.yy + b.yy};
}

/* The squared Mahalanobis distance, given the inverse of the covariance. */
static inline double vn_mahalanobis(vn_covariance inverse, vn_vector from, vn_vector to)
{
    double x = to.x - from.x;
    double y = to.y - from.y;
    return inverse.xx * x * x + 2 * inverse.xy * x * y + inverse.yy * y * y;
}

/* `velocity` is the spread about 0 of its velocity, if it moves. */
vn_kalman vn_kalman_start(vn_gaussian position, vn_covariance velocity);

void vn_kalman_predict(vn_kalman *filter, double seconds);

/* Into another frame, for an object at the height `z`. `doubt` is what the transform's error adds to the position's. */
void vn_kalman_transform(vn_kalman *filter, const vn_rigid_motion *transform, double z, vn_covariance doubt);

void vn_kalman_update(vn_kalman *filter, vn_gaussian measured);

/* Where one mode expects a measurement that has this noise. */
vn_gaussian vn_kalman_expected(const vn_kalman_mode *mode, vn_covariance noise);

vn_vector vn_kalman_position(const vn_kalman *filter);
vn_vector vn_kalman_velocity(const vn_kalman *filter);

/* The density of a measurement, for each square metre. It is Student's t: a box is now and then far out. */
typedef struct {
    vn_vector mean;
    vn_covariance inverse;
    double peak;
} vn_likelihood;

/* With the mode's probability as a factor. */
vn_likelihood vn_kalman_likelihood(const vn_kalman_mode *mode, vn_covariance noise);

static inline double vn_likelihood_at(const vn_likelihood *likelihood, vn_vector position)
{
    double base = 1 + vn_mahalanobis(likelihood->inverse, likelihood->mean, position) / 6;
    return likelihood->peak / (base * base * base * base);
}

/* A distance from `centre`, along x or y, beyond which the density is less than this. */
double vn_likelihood_reach(const vn_likelihood *likelihood, double density, vn_vector centre);

#endif
