#include "datasets/simulator/world.h"

#include <math.h>

#include "core/memory.h"
#include "core/sensor.h"

#define ONLY(thing) thing, thing
#define CARS THING_CAR, THING_PICKUP
#define TRUCKS THING_BUS, THING_TRAILER
#define PEOPLE THING_PEDESTRIAN, THING_PORTER
#define RIDERS THING_CYCLIST, THING_MOTORCYCLIST

static const vn_habit plain_habits[] = {
    {ONLY(THING_BUILDING), 1, {6, 30}, 65, {11, 20}, 0.05, {0}},
    {ONLY(THING_CAR), 1, {4, 30}, 65, {-1.2, -1}, 0.05, {0}},   /* parked */
    {ONLY(THING_CAR), 1, {3, 12}, 65, {-4.2, -3.2}, 0.08, {0}}, /* driving */
    {ONLY(THING_CAR), 1, {0, 3}, 65, {-4, -3}, M_PI, {0}},      /* turning */
    {ONLY(THING_CAR), 1, {2, 14}, 65, {5.6, 14}, M_PI, {0}},    /* in front of the houses */
    {ONLY(THING_CYCLIST), 1, {2, 8}, 65, {-3, -0.6}, 0.3, {0}},
    {ONLY(THING_PEDESTRIAN), 1, {3, 14}, 65, {0.6, 2.4}, M_PI, {0}},
    {ONLY(THING_PEDESTRIAN), 1, {0, 4}, 65, {-4, -0.6}, M_PI, {0}}, /* crossing */
    {ONLY(THING_POLE), 1, {4, 20}, 65, {0.3, 0.7}, 0.2, {0}},
    {ONLY(THING_TREE), 1, {0, 30}, 65, {2, 12}, M_PI, {0}},
    {ONLY(THING_BUSH), 1, {4, 40}, 65, {4, 9}, 0.3, {0}},
};

static const vn_mount plain_mount = {.height = {VN_MODEL_HEIGHT, VN_MODEL_HEIGHT}, .room = {6, 2.4}, .outermost = -3.5};

/* Velodyne's HDL-64E, HDL-32E and VLP-16. */
static const vn_lidar plain_lidars[] = {
    {64, {2048, 2048}, 1, 0, {{0, 2}, {31.5, -8.6}, {63, -24.3}}},
    {32, {2048, 2048}, 1, 0, {{0, 10.67}, {31, -30.67}}},
    {16, {2048, 2048}, 1, 0, {{0, 15}, {15, -15}}},
};

const vn_world vn_plain_world = {
    .habits = plain_habits,
    .habit_count = VN_COUNT(plain_habits),
    .mounts = &plain_mount,
    .mount_count = 1,
    .lidars = plain_lidars,
    .lidar_count = VN_COUNT(plain_lidars),
    .beam_counts = "64, 32 or 16",
    .half_width = {5, 9},
    .kerb = {0.12, 0.12},
    .pavement_slabs = 1,
    .room = {0.8, 0.4},
    .tilt = {0.01, 0.015},
    .reach = 80,
    .noise = {0.015, 0.015},
    .dropout = {0.02, 0.02},
    .road_fade = {60, 60},
    .fade = {130, 130},
};

/* Those that need much room come first. */
static const vn_habit varied_habits[] = {
    /* Car parks and yards */
    {CARS, 0.2, {2, 4}, 25, {2.6, 3}, 0.05, {16, {0.4, 1.3}, 0.35, {1.5, 1.64}}},
    {CARS, 0.1, {1, 3}, 30, {2.6, 5}, 0.05, {12, {0.6, 1.5}, 0.2, {0.8, 2.3}}},
    {CARS, 0.25, {1, 5}, 40, {6, 32}, 0.05, {14, {0.4, 1.8}, 0.35, {-1.64, -1.5}}},
    {TRUCKS, 0.15, {1, 2}, 45, {10, 28}, 0.03, {6, {0.5, 2}, 0.8, {1.2, 1.9}}},
    {TRUCKS, 0.3, {1, 3}, 55, {8, 30}, M_PI, {0}},
    /* Road works and central barriers */
    {THING_CONCRETE_BARRIER, THING_WATER_BARRIER, 0.35, {1, 4}, 30, {-5, 1}, 0.03, {14, {0.06, 0.4}, 0.04, {0, 0}}},
    {THING_CONCRETE_BARRIER, THING_WATER_BARRIER, 0.3, {1, 6}, 35, {-3, 8}, M_PI, {2, {0.1, 2}, 1, {0, 0}}},
    {ONLY(THING_CONE), 0.35, {1, 4}, 35, {-5, 1}, 0.5, {8, {0.5, 5}, 0.3, {0, 0}}},
    /* Traffic: beside the lidar, parked, queueing, flowing and turning */
    {TRUCKS, 0.55, {1, 4}, 55, {-9, -1.3}, 0.04, {1, {1, 12}, 0.2, {0, 0}}},
    {CARS, 0.5, {1, 4}, 7, {-10, -1}, 0.06, {0}},
    {CARS, 0.6, {1, 5}, 55, {-1.3, 0.4}, 0.04, {7, {0.4, 3}, 0.15, {0, 0}}},
    {CARS, 0.3, {1, 4}, 35, {-10, -1.8}, 0.03, {7, {0.7, 3}, 0.3, {0, 0}}},
    {CARS, 0.9, {1, 9}, 75, {-10, -1.8}, 0.08, {0}},
    {CARS, 0.5, {1, 3}, 40, {-8, -1}, M_PI, {0}},
    {RIDERS, 0.7, {1, 4}, 40, {-5, 1.5}, 0.25, {1, {0.5, 6}, 0.7, {0, 0}}},
    {RIDERS, 0.4, {1, 2}, 30, {-6, 5}, M_PI, {0}},
    /* What lines the road */
    {THING_BUILDING, THING_FLATS, 0.45, {3, 9}, 60, {8, 11}, 0.01, {4, {0.3, 4}, 0.5, {0, 0}}},
    {THING_BUILDING, THING_FLATS, 0.8, {4, 24}, 80, {13, 50}, 0.25, {0}},
    {CARS, 0.6, {1, 10}, 75, {4.5, 30}, M_PI, {0}},
    {THING_GUARD_RAIL, THING_HEDGE, 0.7, {1, 6}, 55, {3, 9}, 0.005, {10, {0.06, 0.15}, 0.01, {0, 0}}},
    {THING_CONCRETE_BARRIER, THING_FENCE, 0.25, {1, 3}, 40, {0.2, 0.8}, 0.005, {20, {0.06, 0.12}, 0.01, {0, 0}}},
    {THING_FENCE, THING_HEDGE, 0.6, {2, 10}, 50, {5, 18}, 0.03, {1, {2, 14}, 0, {M_PI_2, M_PI_2}}},
    {THING_SHED, THING_HOARDING, 0.8, {1, 9}, 50, {1.5, 14}, 0.2, {0}},
    /* People: alone, in groups and crossing */
    {PEOPLE, 0.9, {2, 12}, 40, {0.2, 3.6}, M_PI, {0}},
    {PEOPLE, 0.55, {1, 4}, 30, {0.5, 6}, M_PI, {5, {0, 0.7}, 0.9, {0, 0}}},
    {PEOPLE, 0.5, {1, 4}, 25, {-9, -0.3}, M_PI, {2, {0, 1}, 1.5, {0, 0}}},
    {PEOPLE, 0.5, {1, 8}, 50, {3, 20}, M_PI, {0}},
    /* Street furniture and plants */
    {THING_BOLLARD, THING_BIN, 0.4, {1, 4}, 35, {0.2, 3}, 0.1, {7, {0.2, 2.5}, 0.05, {0, 0}}},
    {THING_CONE, THING_SAPLING, 1, {8, 45}, 50, {0.2, 6}, M_PI, {0}},
    {THING_SIGN, THING_LAMP, 0.9, {4, 20}, 65, {0.2, 1}, 0.3, {0}},
    {THING_SAPLING, THING_BROAD_TREE, 0.5, {1, 4}, 50, {0.6, 5}, M_PI, {8, {4, 12}, 0.2, {0, 0}}},
    {THING_TREE, THING_MOUND, 0.85, {8, 70}, 70, {5, 35}, 0.6, {0}},
    {THING_THICKET, THING_GRASS, 0.6, {6, 45}, 50, {3, 9}, 0.3, {0}},
};

static const vn_mount varied_mounts[] = {
    {THING_HATCHBACK, {1.55, 1.9}, {-0.4, -0.15}, {-0.15, 0.05}, {1, 0.8}, -1.5},
    {THING_SALOON, {1.45, 1.9}, {-0.45, -0.15}, {-0.15, 0.05}, {1, 0.8}, -1.5},
    {THING_ESTATE, {1.65, 2}, {-0.45, -0.2}, {-0.15, 0.1}, {1, 0.8}, -1.5},
    {THING_CAR, {1.6, 2}, {-0.45, -0.2}, {-0.15, 0.1}, {1, 0.8}, -1.5},
    {THING_SUV, {1.8, 2.3}, {-0.5, -0.2}, {-0.15, 0.1}, {1, 0.8}, -1.5},
    {THING_ESTATE, {1.4, 2.2}, {-0.3, -0.1}, {0, 0.15}, {1, 0.8}, -1.5},
    {THING_VAN, {2, 2.8}, {-0.4, -0.15}, {0, 0.3}, {1, 0.8}, -1.5},
    {THING_BOX_TRUCK, {2.8, 4}, {-0.4, -0.1}, {0.25, 0.48}, {1, 0.8}, -1.8},
    {THING_HATCHBACK, {0.4, 1}, {0.6, 1}, {0.52, 0.54}, {1.5, 0.8}, -1.5}, /* on the bumper */
    {THING_BIN, {0.3, 1.4}, {-0.2, -0.08}, {-0.2, 0.4}, {0.8, 0.8}, 2.5},  /* a small robot */
    {THING_BOLLARD, {1.2, 4}, {-0.2, -0.1}, {0, 0}, {1, 1}, 2.5},          /* a pole */
};

/* After the products named. */
static const vn_lidar varied_lidars[] = {
    {16, {900, 2048}, 1, 0, {{0, 15}, {15, -15}}},        /* VLP-16 */
    {16, {1800, 1800}, 1, 0, {{0, 15}, {15, -15}}},       /* the same at 10 Hz, as most are */
    {16, {900, 2048}, 1, 0, {{0, 10}, {15, -10}}},        /* Puck Hi-Res */
    {32, {1024, 2048}, 1, 0, {{0, 10.67}, {31, -30.67}}}, /* HDL-32E */
    {32, {1084, 1084}, 1, 0, {{0, 10.67}, {31, -30.67}}}, /* the same at 20 Hz */
    {32, {900, 1800}, 1, 0, {{0, 15}, {3, 4.67}, {6, 1.67}, {23, -4}, {28, -8.84}, {31, -25}}}, /* VLP-32C */
    {32, {1024, 2048}, 1, 0, {{0, 15}, {31, -16}}},                                             /* XT32 */
    {32, {512, 2048}, 1, 0, {{0, 22.5}, {31, -22.5}}},                                          /* OS1-32 */
    {40, {900, 1800}, 1, 0, {{0, 15}, {3, 5}, {5, 2}, {29, -6}, {37, -14}, {39, -25}}},         /* Pandar40P */
    {40, {1800, 1800}, 1, 0, {{0, 7}, {5, 2}, {29, -6}, {39, -16}}},                            /* Pandar40 */
    {48, {512, 900}, 1, 0.6, {{0, 52}, {47, -7}}},                                              /* Mid-360 */
    {64, {1200, 1800}, 1, 0, {{0, 15}, {3, 5}, {5, 2}, {53, -6}, {61, -14}, {63, -25}}},        /* Pandar64 */
    {64, {1024, 2048}, 1, 0, {{0, 2}, {31.5, -8.6}, {63, -24.3}}},                              /* HDL-64E */
    {64, {2048, 2048}, 1, 0, {{0, 2}, {31.5, -8.6}, {63, -24.3}}},                              /* the same at 10 Hz */
    {64, {1024, 2048}, 1, 0, {{0, 22.5}, {63, -22.5}}},                                         /* OS1-64 */
    {64, {512, 1024}, 1, 0, {{0, 45}, {63, -45}}},                                              /* OS0-64 */
    {96, {512, 512}, 0.23, 0.13, {{0, 12.5}, {95, -12.5}}},                                     /* Horizon */
    {125, {600, 600}, 0.33, 0, {{0, 12.5}, {124, -12.5}}},                            /* RS-LiDAR-M1, a raster */
    {128, {512, 1024}, 1, 0, {{0, 22.5}, {127, -22.5}}},                              /* OS1-128 */
    {128, {512, 1024}, 1, 0, {{0, 45}, {127, -45}}},                                  /* OS0-128 */
    {128, {900, 1200}, 1, 0, {{0, 15}, {4, 5}, {109, -6.5}, {123, -12}, {127, -25}}}, /* VLS-128 */
};

const vn_world vn_varied_world = {
    .habits = varied_habits,
    .habit_count = VN_COUNT(varied_habits),
    .mounts = varied_mounts,
    .mount_count = VN_COUNT(varied_mounts),
    .lidars = varied_lidars,
    .lidar_count = VN_COUNT(varied_lidars),
    .beam_counts = "16, 32, 40, 48, 64, 96, 125 or 128",
    .half_width = {3, 11},
    .kerb = {0.01, 0.18},
    .pavement_slabs = 40,
    .crossing = 0.4,
    .swell = 0.018,
    .room = {0.1, 0.1},
    .margin = 0.08,
    .darkness = 1,
    .spin = M_PI,
    .tilt = {0.025, 0.025},
    .reach = 100,
    .blind = {0.15, 1.5},
    .noise = {0.005, 0.03},
    .dropout = {0, 0.1},
    .road_fade = {35, 110},
    .fade = {85, 180},
};
