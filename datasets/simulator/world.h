/* The ranges from which a frame draws its street and its lidar. */
#ifndef VN_DATASETS_SIMULATOR_WORLD_H
#define VN_DATASETS_SIMULATOR_WORLD_H

#include "core/random.h"
#include "datasets/simulator/things.h"

/* Where things stand, on either side of a road. Each try starts a row; what meets something else is left out. */
typedef struct {
    vn_thing first, last;
    double chance; /* that a road has any */
    size_t tries[2];
    double along;     /* metres from the road's middle point, either way */
    double across[2]; /* metres outwards from the kerb */
    double turn;      /* from the row's direction, in radians either way */
    struct {
        size_t followers; /* up to this many after the first. Those without a label are all alike. */
        double gap[2];    /* metres */
        double stray;     /* sideways, in metres either way */
        double facing[2]; /* radians from the traffic's direction on that side */
    } row;
} vn_habit;

/* What carries the lidar. */
typedef struct {
    vn_thing carrier;
    double height[2]; /* of the lidar above the road */
    double top[2];    /* of the carrier above the lidar */
    double ahead[2];  /* of the lidar from the carrier's middle, in the carrier's lengths */
    double room[2];   /* the length and the width kept free beyond the carrier's */
    double outermost; /* of the lidar, in metres outwards from the kerb */
} vn_mount;

typedef struct {
    size_t beams;
    size_t firings[2];
    double view;    /* the share of a turn that it sees */
    double scatter; /* degrees either way, for a pattern that does not repeat */
    struct {
        double beam, degrees;
    } knots[6]; /* from the top beam to the last, evenly spaced in between */
} vn_lidar;

typedef struct {
    const vn_habit *habits;
    const vn_mount *mounts;
    const vn_lidar *lidars;
    size_t habit_count, mount_count, lidar_count;
    const char *beam_counts; /* the lidars', for messages */

    double half_width[2], kerb[2]; /* metres */
    size_t pavement_slabs;
    double crossing; /* the chance of a second road */
    double swell;    /* the steepest that a wave in the ground gets */
    double room[2];  /* the least length and width kept free round a thing */
    double margin;   /* a label is up to this share larger than its object */
    double darkness; /* 0 to 1: how much of its materials' loss a thing may have */

    double spin;     /* of the lidar on its carrier, in radians either way */
    double tilt[2];  /* the ground's slope along x and y, either way */
    double reach;    /* metres */
    double blind[2]; /* nothing nearer returns */
    double noise[2]; /* the standard deviation of a range */
    double dropout[2];
    double road_fade[2], fade[2]; /* where the last echoes of the road, and of all else, are lost */
} vn_world;

extern const vn_world vn_plain_world, vn_varied_world;

static inline double vn_draw(vn_random *random, const double range[2])
{
    return vn_random_uniform(random, range[0], range[1]);
}

static inline double vn_draw_within(vn_random *random, double limit)
{
    return vn_random_uniform(random, -limit, limit);
}

/* Both ends may come up. */
static inline size_t vn_draw_count(vn_random *random, const size_t range[2])
{
    return range[0] + vn_random_below(random, range[1] - range[0] + 1);
}

#endif
