#include "datasets/simulator/street.h"

#include <math.h>

#include "core/memory.h"
#include "core/sensor.h"

const char *const vn_scene_class_names[VN_SCENE_CLASSES] = {"Car", "Pedestrian", "Cyclist"};

/* The classes come first, in the order of their names. */
typedef enum {
    CAR,
    PEDESTRIAN,
    CYCLIST,
    BUILDING,
    POLE,
    TREE,
    BUSH,
} kind;

typedef enum {
    PAINT,
    GLASS,
    RUBBER,
    REFLECTOR,
    CLOTH,
    SPOKES,
    STONE,
    LEAVES,
} substance;

static const vn_material materials[] = {
    [PAINT] = {0.15F, 0.03F, 0}, [GLASS] = {0.03F, 0.45F, 0.2F}, [RUBBER] = {0.04F, 0, 0},
    [REFLECTOR] = {0.85F, 0, 0}, [CLOTH] = {0.25F, 0, 0},        [SPOKES] = {0.15F, 0.55F, 0},
    [STONE] = {0.33F, 0, 0},     [LEAVES] = {0.3F, 0.3F, 0.7F},
};

/* In shares of the whole thing's size: x and y from its middle, z from its base. */
typedef struct {
    float x[2], y[2], z[2];
    float bulge;
    substance substance;
} part;

typedef struct {
    float least[3], most[3];        /* length, width, height */
    part parts[VN_THING_MAX_PARTS]; /* up to the first without a bulge */
} design;

static const design designs[] = {
    [CAR] = {{3.4F, 1.5F, 1.38F},
             {4.5F, 1.8F, 1.7F},
             {
                 {{-0.48F, 0.48F}, {-0.47F, 0.47F}, {0.13F, 0.56F}, 1.45F, PAINT},   /* body */
                 {{-0.47F, 0.28F}, {-0.46F, 0.46F}, {0.4F, 0.67F}, 1.5F, PAINT},     /* waist, behind the bonnet */
                 {{-0.44F, 0.24F}, {-0.43F, 0.43F}, {0.3F, 0.95F}, 1.27F, GLASS},    /* cabin */
                 {{-0.34F, 0.08F}, {-0.35F, 0.35F}, {0.89F, 0.97F}, 1.5F, PAINT},    /* roof */
                 {{-0.485F, -0.47F}, {-0.15F, 0.15F}, {0.38F, 0.46F}, 2, REFLECTOR}, /* number plate */
                 {{0.22F, 0.38F}, {0.35F, 0.475F}, {0, 0.4F}, 1.2F, RUBBER},
                 {{0.22F, 0.38F}, {-0.475F, -0.35F}, {0, 0.4F}, 1.2F, RUBBER},
                 {{-0.38F, -0.22F}, {0.35F, 0.475F}, {0, 0.4F}, 1.2F, RUBBER},
                 {{-0.38F, -0.22F}, {-0.475F, -0.35F}, {0, 0.4F}, 1.2F, RUBBER},
             }},
    [PEDESTRIAN] = {{0.6F, 0.55F, 1.55F},
                    {1, 0.75F, 1.92F},
                    {
                        {{-0.08F, 0.18F}, {-0.14F, 0.14F}, {0.85F, 0.99F}, 1.1F, CLOTH}, /* head */
                        {{-0.18F, 0.16F}, {-0.33F, 0.33F}, {0.44F, 0.86F}, 1.3F, CLOTH}, /* trunk */
                        {{0.02F, 0.4F}, {0.02F, 0.27F}, {0, 0.52F}, 1.15F, CLOTH},       /* legs, in mid stride */
                        {{-0.4F, -0.02F}, {-0.27F, -0.02F}, {0, 0.52F}, 1.15F, CLOTH},
                        {{-0.25F, 0}, {0.28F, 0.44F}, {0.44F, 0.8F}, 1.15F, CLOTH}, /* arms */
                        {{0, 0.25F}, {-0.44F, -0.28F}, {0.44F, 0.8F}, 1.15F, CLOTH},
                    }},
    [CYCLIST] = {{1.6F, 0.5F, 1.6F},
                 {1.9F, 0.7F, 1.85F},
                 {
                     {{0.1F, 0.48F}, {-0.05F, 0.05F}, {0, 0.39F}, 1.1F, SPOKES},
                     {{-0.48F, -0.1F}, {-0.05F, 0.05F}, {0, 0.39F}, 1.1F, SPOKES},
                     {{-0.2F, 0.27F}, {-0.05F, 0.05F}, {0.2F, 0.52F}, 1.4F, SPOKES},  /* frame */
                     {{-0.14F, 0.05F}, {-0.32F, 0.32F}, {0.12F, 0.58F}, 1.2F, CLOTH}, /* legs */
                     {{-0.2F, 0.04F}, {-0.38F, 0.38F}, {0.52F, 0.87F}, 1.25F, CLOTH}, /* trunk */
                     {{-0.02F, 0.26F}, {-0.44F, 0.44F}, {0.6F, 0.7F}, 1.4F, CLOTH},   /* arms */
                     {{-0.04F, 0.09F}, {-0.17F, 0.17F}, {0.85F, 0.99F}, 1.1F, CLOTH}, /* head */
                 }},
    [BUILDING] = {{8, 7, 3}, {26, 12, 12}, {{{-0.5F, 0.5F}, {-0.5F, 0.5F}, {0, 1}, 2, STONE}}},
    [POLE] = {{0.5F, 0.5F, 2.4F},
              {0.8F, 0.8F, 5},
              {
                  {{-0.08F, 0.08F}, {-0.08F, 0.08F}, {0, 1}, 2, STONE},
                  {{-0.11F, -0.08F}, {-0.5F, 0.5F}, {0.82F, 1}, 2, REFLECTOR}, /* sign */
              }},
    [TREE] = {{0.3F, 0.3F, 5},
              {0.6F, 0.6F, 9},
              {
                  {{-0.5F, 0.5F}, {-0.5F, 0.5F}, {-0.5F, 0.6F}, 1.2F, STONE},
                  {{-5, 5}, {-5, 5}, {0.38F, 1}, 1, LEAVES}, /* the crown overhangs its neighbours */
              }},
    [BUSH] = {{0.8F, 0.7F, 0.6F}, {5, 1.8F, 1.9F}, {{{-0.5F, 0.5F}, {-0.5F, 0.5F}, {-0.3F, 1}, 1.2F, LEAVES}}},
};

/* Where things of one kind stand, on either side of the road. */
typedef struct {
    kind kind;
    size_t least, most; /* tries; one that meets something else is lost */
    double across[2];   /* metres outwards from the kerb */
    double turn;        /* from the traffic's direction on that side, in radians either way */
} habit;

static const double kerb_height = 0.12;
static const double pavement_width = 3;

static const habit habits[] = {
    {BUILDING, 6, 30, {11, 20}, 0.05},    {CAR, 4, 30, {-1.2, -1}, 0.05}, /* parked */
    {CAR, 3, 12, {-4.2, -3.2}, 0.08},                                     /* driving */
    {CAR, 0, 3, {-4, -3}, M_PI},                                          /* turning */
    {CAR, 2, 14, {5.6, 14}, M_PI},                                        /* in front of the houses */
    {CYCLIST, 2, 8, {-3, -0.6}, 0.3},     {PEDESTRIAN, 3, 14, {0.6, 2.4}, M_PI},
    {PEDESTRIAN, 0, 4, {-4, -0.6}, M_PI}, /* crossing */
    {POLE, 4, 20, {0.3, 0.7}, 0.2},       {TREE, 0, 30, {2, 12}, M_PI},
    {BUSH, 4, 40, {4, 9}, 0.3},
};

typedef struct {
    vn_random *random;
    vn_street *street;
    double heading, half_width, middle; /* of the road; its middle lies that far to the sensor's left */
    vn_footprint taken[VN_STREET_MAX_THINGS];
    size_t taken_count;
} builder;

/* A box without a size, at a place given in the road's frame. */
static vn_box on_road(const builder *road, double along, double left, double yaw)
{
    double offset = left + road->middle;
    return (vn_box){.x = (float)(along * cos(road->heading) - offset * sin(road->heading)),
                    .y = (float)(along * sin(road->heading) + offset * cos(road->heading)),
                    .yaw = (float)vn_wrap_angle(yaw + road->heading, -M_PI, 2 * M_PI)};
}

static void add_part(vn_street *street, const vn_box *whole, const part *shape, float shade, size_t owner)
{
    float ahead = (shape->x[0] + shape->x[1]) / 2 * whole->length;
    float left = (shape->y[0] + shape->y[1]) / 2 * whole->width;
    vn_box bounds = {.x = whole->x + ahead * cosf(whole->yaw) - left * sinf(whole->yaw),
                     .y = whole->y + ahead * sinf(whole->yaw) + left * cosf(whole->yaw),
                     .z = whole->z + (shape->z[0] + shape->z[1] - 1) / 2 * whole->height,
                     .length = (shape->x[1] - shape->x[0]) * whole->length,
                     .width = (shape->y[1] - shape->y[0]) * whole->width,
                     .height = (shape->z[1] - shape->z[0]) * whole->height,
                     .yaw = whole->yaw};

    vn_solid *solid = &street->solids[street->solid_count++];
    *solid = (vn_solid){vn_box_interior_of(&bounds), shape->bulge, materials[shape->substance], owner};
    if (shape->substance != REFLECTOR)
        solid->material.intensity *= shade;
}

static void add_pavement(builder *road, double side)
{
    vn_box box = on_road(road, 0, side * (road->half_width + pavement_width / 2), 0);
    box.length = 200;
    box.width = (float)pavement_width;
    box.height = (float)kerb_height;
    box.z = (float)(kerb_height / 2 - VN_MODEL_HEIGHT);
    add_part(road->street, &box, &designs[BUILDING].parts[0], 1, VN_CLUTTER);
}

/* Takes the ground under `box`, if it is free with some room around. */
static bool claim(builder *road, const vn_box *box)
{
    vn_footprint wanted = vn_footprint_of(box);
    wanted.length += 0.8;
    wanted.width += 0.4;
    for (size_t i = 0; i < road->taken_count; i++)
        if (vn_footprint_intersection(&wanted, &road->taken[i]) > 0)
            return false;

    road->taken[road->taken_count++] = vn_footprint_of(box);
    return true;
}

static vn_box choose_box(builder *road, const habit *where)
{
    vn_random *random = road->random;
    bool on_left = vn_random_below(random, 2);
    double along = vn_random_uniform(random, -65, 65);
    double across = vn_random_uniform(random, where->across[0], where->across[1]);
    double yaw = (on_left ? M_PI : 0) + vn_random_uniform(random, -where->turn, where->turn);
    vn_box box = on_road(road, along, (on_left ? 1 : -1) * (road->half_width + across), yaw);

    const design *look = &designs[where->kind];
    box.length = (float)vn_random_uniform(random, look->least[0], look->most[0]);
    box.width = (float)vn_random_uniform(random, look->least[1], look->most[1]);
    box.height = (float)vn_random_uniform(random, look->least[2], look->most[2]);
    box.z = (float)((across > 0 && across < pavement_width ? kerb_height : 0) + box.height / 2 - VN_MODEL_HEIGHT);
    return box;
}

static void add_thing(builder *road, const habit *where)
{
    vn_street *street = road->street;
    bool labelled = where->kind <= CYCLIST;
    if (road->taken_count == VN_STREET_MAX_THINGS || (labelled && street->object_count == VN_SCENE_MAX_OBJECTS))
        return;

    vn_box box = choose_box(road, where);
    if (!claim(road, &box))
        return;

    size_t owner = labelled ? street->object_count++ : VN_CLUTTER;
    if (labelled)
        street->objects[owner] = (vn_object){box, where->kind};

    const part *parts = designs[where->kind].parts;
    float shade = (float)vn_random_uniform(road->random, 0.3, 1.6);
    for (size_t i = 0; i < VN_THING_MAX_PARTS && parts[i].bulge > 0; i++)
        add_part(street, &box, &parts[i], shade, owner);
}

void vn_street_build(vn_random *random, vn_street *street)
{
    builder road = {.random = random, .street = street};
    road.heading = vn_random_uniform(random, -0.2, 0.2);
    road.half_width = vn_random_uniform(random, 5, 9);
    road.middle = vn_random_uniform(random, 0, road.half_width - 3.5);
    road.taken[road.taken_count++] = (vn_footprint){.length = 6, .width = 2.4}; /* the sensor's own car */

    street->solid_count = 0;
    street->object_count = 0;
    add_pavement(&road, 1);
    add_pavement(&road, -1);
    for (size_t i = 0; i < VN_COUNT(habits); i++) {
        size_t tries = habits[i].least + vn_random_below(random, habits[i].most - habits[i].least + 1);
        while (tries-- > 0)
            add_thing(&road, &habits[i]);
    }
}
