/* The lowest point of each cell of a polar grid is a candidate, so walls and cars weigh no more than the ground at
 * their feet. Planes through random triples compete for the candidates (RANSAC), and the best is refitted. */
#include "datasets/augment/road.h"

#include <math.h>

#include "core/memory.h"
#include "core/random.h"

enum {
    SAMPLE_SIZE = 4096,
    SECTORS = 64,
    RINGS = 20, /* each a quarter wider than the last, from 0.5 m to 43 m: near ground counts most */
    TRIALS = 160,
    REFITS = 3,
    MIN_SUPPORT = 16,
};

static const float nearest_ring = 0.5F;
static const float ring_ratio = 1.25F;
static const float thickness = 0.08F; /* either side of the plane, in metres */
static const float ditch = 0.6F;      /* how far under a road its verges may lie */
static const float steepest = 0.25F;  /* rise over run */
static const float lowest_level = -5;
static const float highest_level = 0.5F; /* above the sensor, for scans whose origin is on the ground */

typedef struct {
    vn_point points[SECTORS * RINGS];
    size_t count;
} candidates;

typedef struct {
    float level, slope_x, slope_y;
} plane;

/* One point from each of SAMPLE_SIZE stretches, not at a fixed stride, which could fall in step with the beams. */
static const vn_point *sample(const vn_cloud *cloud, size_t i)
{
    if (cloud->count <= SAMPLE_SIZE)
        return &cloud->points[i];
    return &cloud->points[((uint64_t)i * cloud->count + vn_mix(i) % cloud->count) / SAMPLE_SIZE];
}

static void gather(const vn_cloud *cloud, candidates *lowest)
{
    for (size_t cell = 0; cell < VN_COUNT(lowest->points); cell++)
        lowest->points[cell].z = INFINITY;

    for (size_t i = 0; i < vn_min(cloud->count, SAMPLE_SIZE); i++) {
        vn_point point = *sample(cloud, i);
        float ring = logf(sqrtf(point.x * point.x + point.y * point.y) / nearest_ring) / logf(ring_ratio);
        if (!(ring >= 0 && ring < RINGS && isfinite(point.z)))
            continue;

        size_t sector = (size_t)((atan2f(point.y, point.x) / (2 * M_PI) + 1) * SECTORS) % SECTORS;
        vn_point *cell = &lowest->points[(size_t)ring * SECTORS + sector];
        if (point.z < cell->z)
            *cell = point;
    }

    lowest->count = 0;
    for (size_t cell = 0; cell < VN_COUNT(lowest->points); cell++)
        if (isfinite(lowest->points[cell].z))
            lowest->points[lowest->count++] = lowest->points[cell];
}

static float height_above(const plane *ground, const vn_point *point)
{
    return point->z - (ground->level + ground->slope_x * point->x + ground->slope_y * point->y);
}

/* Least squares. False if the points lie along a line, or the plane is no ground. */
static bool fit(const vn_point *points, size_t count, plane *ground)
{
    double x = 0;
    double y = 0;
    double z = 0;
    for (size_t i = 0; i < count; i++) {
        x += points[i].x / (double)count;
        y += points[i].y / (double)count;
        z += points[i].z / (double)count;
    }

    struct {
        double xx, xy, yy, xz, yz;
    } sum = {0};
    for (size_t i = 0; i < count; i++) {
        sum.xx += (points[i].x - x) * (points[i].x - x);
        sum.xy += (points[i].x - x) * (points[i].y - y);
        sum.yy += (points[i].y - y) * (points[i].y - y);
        sum.xz += (points[i].x - x) * (points[i].z - z);
        sum.yz += (points[i].y - y) * (points[i].z - z);
    }

    double determinant = sum.xx * sum.yy - sum.xy * sum.xy;
    if (determinant <= 1e-3 * (sum.xx + sum.yy) * (sum.xx + sum.yy))
        return false;

    double slope_x = (sum.xz * sum.yy - sum.yz * sum.xy) / determinant;
    double slope_y = (sum.yz * sum.xx - sum.xz * sum.xy) / determinant;
    double level = z - slope_x * x - slope_y * y;
    if (!(hypot(slope_x, slope_y) <= steepest && level >= lowest_level && level <= highest_level))
        return false;

    *ground = (plane){(float)level, (float)slope_x, (float)slope_y};
    return true;
}

/* Candidates on the plane speak for it, and those well under it against it: a car's roof is flat too. */
static int votes_for(const plane *ground, const candidates *lowest)
{
    int votes = 0;
    for (size_t i = 0; i < lowest->count; i++) {
        float height = height_above(ground, &lowest->points[i]);
        votes += (fabsf(height) <= thickness) - (height < -ditch);
    }
    return votes;
}

static bool search(const candidates *lowest, plane *best)
{
    vn_random random = vn_random_stream(0, "ground", 0);
    int most = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        vn_point triple[3];
        for (size_t i = 0; i < 3; i++)
            triple[i] = lowest->points[vn_random_below(&random, lowest->count)];

        plane ground;
        int votes = fit(triple, 3, &ground) ? votes_for(&ground, lowest) : 0;
        if (votes > most) {
            most = votes;
            *best = ground;
        }
    }
    return most > 0;
}

/* Moves the candidates that lie on the plane to the front, and counts them. */
static size_t support_of(const plane *ground, candidates *lowest)
{
    size_t support = 0;
    for (size_t i = 0; i < lowest->count; i++) {
        vn_point point = lowest->points[i];
        if (fabsf(height_above(ground, &point)) <= thickness) {
            lowest->points[i] = lowest->points[support];
            lowest->points[support++] = point;
        }
    }
    return support;
}

vn_ground vn_road_of(const vn_cloud *cloud)
{
    candidates lowest;
    plane ground = {0};
    gather(cloud, &lowest);
    if (lowest.count < MIN_SUPPORT || !search(&lowest, &ground))
        return (vn_ground){0};

    for (size_t round = 0; round < REFITS; round++) {
        size_t support = support_of(&ground, &lowest);
        if (support < vn_max(MIN_SUPPORT, lowest.count / 5) || !fit(lowest.points, support, &ground))
            return (vn_ground){0};
    }
    return (vn_ground){.level = ground.level, .slope_x = ground.slope_x, .slope_y = ground.slope_y, .found = true};
}
