#include "datasets/simulator/street.h"

#include <math.h>

const char *const vn_scene_class_names[VN_SCENE_CLASSES] = {"Car", "Pedestrian", "Cyclist", "Truck"};

static const double road_length = 200;
static const double pavement_width = 3;
static const double parking_width = 1.5; /* what stands this near the kerb keeps out of a crossing */

typedef struct {
    const vn_world *world;
    vn_random *random, *extra;
    vn_street *street;
    double kerb;
    vn_footprint road, other_road; /* between the kerbs. Without a crossing the other has no size. */
    vn_footprint taken[VN_STREET_MAX_THINGS];
    size_t taken_count;
} builder;

/* A box without a size, at a place given in the road's frame. */
static vn_box on_road(const vn_footprint *road, double along, double left, double yaw)
{
    return (vn_box){.x = (float)(road->x + along * cos(road->yaw) - left * sin(road->yaw)),
                    .y = (float)(road->y + along * sin(road->yaw) + left * cos(road->yaw)),
                    .yaw = (float)vn_wrap_angle(yaw + road->yaw, -M_PI, 2 * M_PI)};
}

static void add_part(vn_street *street, const vn_box *whole, const vn_part *shape, vn_material material, size_t owner)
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

    street->solids[street->solid_count++] = (vn_solid){vn_box_interior_of(&bounds), shape->bulge, material, owner};
}

/* Moves a part's two faces, but not further out of the thing, which runs from `low` to low + 1. */
static void loosen(vn_random *random, float faces[2], float play, float low)
{
    float limit = play * (faces[1] - faces[0]);
    faces[0] = fmaxf(faces[0] + (float)vn_draw_within(random, limit), fminf(faces[0], low));
    faces[1] = fminf(faces[1] + (float)vn_draw_within(random, limit), fmaxf(faces[1], low + 1));
}

static void add_parts(builder *site, const vn_design *design, const vn_box *body, float shade, size_t owner)
{
    float darkness = (float)pow(vn_random_uniform(site->extra, 0, site->world->darkness), 3); /* few are very dark */
    for (size_t i = 0; i < VN_THING_MAX_PARTS && design->parts[i].bulge > 0; i++) {
        vn_part part = design->parts[i];
        loosen(site->extra, part.x, design->play, -0.5F);
        loosen(site->extra, part.y, design->play, -0.5F);
        loosen(site->extra, part.z, design->play, 0);

        vn_material material = *part.material;
        material.intensity *= part.material == &vn_reflector ? 1 : shade;
        material.loss *= darkness;
        add_part(site->street, body, &part, material, owner);
    }
}

static bool blocks_crossing(const builder *site, const vn_box *box)
{
    vn_footprint footprint = vn_footprint_of(box);
    return site->other_road.width > 0 && vn_footprint_intersection(&footprint, &site->other_road) > 0;
}

static bool is_full(const builder *site)
{
    return site->taken_count == VN_STREET_MAX_THINGS ||
           site->street->solid_count + VN_THING_MAX_PARTS > VN_STREET_MAX_SOLIDS;
}

static void add_pavement(builder *site, double side)
{
    const vn_part *slab = &vn_designs[THING_BUILDING].parts[0];
    double length = road_length / (double)site->world->pavement_slabs;
    for (size_t i = 0; i < site->world->pavement_slabs && !is_full(site); i++) {
        vn_box box = on_road(&site->road, ((double)i + 0.5) * length - road_length / 2,
                             side * (site->road.width + pavement_width) / 2, 0);
        box.length = (float)length;
        box.width = (float)pavement_width;
        box.height = (float)site->kerb;
        box.z = (float)(site->kerb / 2 - site->street->height);
        if (!blocks_crossing(site, &box))
            add_part(site->street, &box, slab, *slab->material, VN_CLUTTER);
    }
}

/* Takes the ground under `box`, if it is free with some room around. */
static bool claim(builder *site, const vn_box *box)
{
    vn_footprint wanted = vn_footprint_of(box);
    wanted.length += site->world->room[0];
    wanted.width += site->world->room[1];
    for (size_t i = 0; i < site->taken_count; i++)
        if (vn_footprint_intersection(&wanted, &site->taken[i]) > 0)
            return false;

    site->taken[site->taken_count++] = vn_footprint_of(box);
    return true;
}

static void add_thing(builder *site, const vn_design *design, const vn_box *box)
{
    vn_street *street = site->street;
    bool labelled = design->label != AS_CLUTTER;
    if (is_full(site) || (labelled && street->object_count == VN_SCENE_MAX_OBJECTS) || !claim(site, box))
        return;

    size_t owner = VN_CLUTTER;
    vn_box body = *box;
    if (labelled) {
        owner = street->object_count++;
        street->objects[owner] = (vn_object){*box, .class_index = (size_t)design->label - AS_CAR};
        body.length /= 1 + (float)vn_random_uniform(site->extra, 0, site->world->margin);
        body.width /= 1 + (float)vn_random_uniform(site->extra, 0, site->world->margin);
        body.height /= 1 + (float)vn_random_uniform(site->extra, 0, site->world->margin);
        body.z -= (box->height - body.height) / 2;
    }
    add_parts(site, design, &body, (float)vn_random_uniform(site->random, 0.3, 1.6), owner);
}

static void draw_size(vn_random *random, const vn_design *design, float size[3])
{
    for (size_t axis = 0; axis < 3; axis++)
        size[axis] = (float)vn_random_uniform(random, design->least[axis], design->most[axis]);
}

static void add_row(builder *site, const vn_habit *habit)
{
    bool on_left = vn_random_below(site->random, 2);
    double along = vn_draw_within(site->random, habit->along);
    double across = vn_draw(site->random, habit->across);
    if (across < 0)
        across = fmod(across, site->road.width / 2); /* a narrow road has fewer lanes */
    double base = across > 0 && across < pavement_width ? site->kerb : 0;
    double facing = vn_draw(site->extra, habit->row.facing);
    double onwards = along > 0 ? -1 : 1;

    const vn_design *design = NULL;
    float size[3];
    for (size_t left = 1 + vn_random_below(site->extra, habit->row.followers + 1); left > 0; left--) {
        bool follows = design;
        double yaw = (on_left ? M_PI : 0) + facing + vn_draw_within(site->random, habit->turn);
        if (!follows || design->label != AS_CLUTTER) {
            design = &vn_designs[vn_draw_count(site->extra, (size_t[]){habit->first, habit->last})];
            draw_size(site->random, design, size);
        }

        double half = fmin(size[0] / fabs(cos(facing)), size[1] / fabs(sin(facing))) / 2; /* along the road */
        along += follows ? onwards * half : 0;
        double out = site->road.width / 2 + across + vn_draw_within(site->extra, habit->row.stray);
        vn_box box = on_road(&site->road, along, on_left ? out : -out, yaw);
        box.length = size[0];
        box.width = size[1];
        box.height = size[2];
        box.z = (float)(base + box.height / 2 - site->street->height);
        if (across < -parking_width || !blocks_crossing(site, &box))
            add_thing(site, design, &box);
        along += onwards * (half + vn_draw(site->extra, habit->row.gap));
    }
}

static void fill_road(builder *site)
{
    add_pavement(site, 1);
    add_pavement(site, -1);
    for (size_t i = 0; i < site->world->habit_count; i++) {
        const vn_habit *habit = &site->world->habits[i];
        if (vn_random_uniform(site->extra, 0, 1) < habit->chance)
            for (size_t tries = vn_draw_count(site->random, habit->tries); tries > 0; tries--)
                add_row(site, habit);
    }
}

/* The ego vehicle, which has no label. */
static void add_carrier(builder *site, const vn_mount *mount)
{
    vn_street *street = site->street;
    street->height = vn_draw(site->extra, mount->height);
    street->forward = vn_draw_within(site->extra, site->world->spin);

    float size[3];
    draw_size(site->extra, &vn_designs[mount->carrier], size);
    vn_box body = on_road(&(vn_footprint){.yaw = street->forward}, -size[0] * vn_draw(site->extra, mount->ahead), 0, 0);
    body.length = size[0];
    body.width = size[1];
    body.height = (float)(street->height + vn_draw(site->extra, mount->top));
    body.z = (float)(body.height / 2 - street->height);
    add_parts(site, &vn_designs[mount->carrier], &body, 1, VN_CLUTTER);
    site->taken[site->taken_count++] =
        (vn_footprint){body.x, body.y, size[0] + mount->room[0], size[1] + mount->room[1], body.yaw};
}

/* Each wave is about a third as long as the one before. */
static void add_waves(builder *site)
{
    for (size_t i = 0; i < VN_STREET_WAVES; i++) {
        double pace = 2 * M_PI * pow(3, (double)i) / vn_random_uniform(site->extra, 120, 300);
        double bearing = vn_draw_within(site->extra, M_PI);
        site->street->waves[i].x = (float)(pace * cos(bearing));
        site->street->waves[i].y = (float)(pace * sin(bearing));
        site->street->waves[i].phase = (float)vn_draw_within(site->extra, M_PI);
        site->street->waves[i].height = (float)(vn_draw_within(site->extra, site->world->swell) / pace);
    }
}

float vn_street_swell(const vn_street *street, float x, float y)
{
    float swell = 0;
    for (size_t i = 0; i < VN_STREET_WAVES && street->waves[i].height != 0; i++) {
        float phase = street->waves[i].phase;
        swell +=
            street->waves[i].height * (sinf(street->waves[i].x * x + street->waves[i].y * y + phase) - sinf(phase));
    }
    return swell;
}

void vn_street_build(const vn_world *world, vn_dice *dice, vn_street *street)
{
    builder site = {.world = world, .random = &dice->plain, .extra = &dice->extra, .street = street};
    const vn_mount *mount = &world->mounts[vn_random_below(site.extra, world->mount_count)];
    street->solid_count = 0;
    street->object_count = 0;
    add_carrier(&site, mount);
    add_waves(&site);
    site.kerb = vn_draw(site.extra, world->kerb);

    double yaw = street->forward + vn_draw_within(site.random, 0.2);
    double half_width = vn_draw(site.random, world->half_width);
    double middle = vn_random_uniform(site.random, 0, half_width + mount->outermost); /* to the sensor's left */
    vn_footprint road = {-middle * sin(yaw), middle * cos(yaw), road_length, 2 * half_width, yaw};
    if (vn_random_uniform(site.extra, 0, 1) < world->crossing) {
        vn_box at = on_road(&road, vn_draw_within(site.extra, 35), 0, M_PI_2);
        site.other_road = (vn_footprint){at.x, at.y, road_length, 2 * vn_draw(site.extra, world->half_width), at.yaw};
        site.other_road.yaw += vn_draw_within(site.extra, 0.4);
    }

    site.road = road;
    fill_road(&site);
    if (site.other_road.width > 0) {
        site.road = site.other_road;
        site.other_road = road;
        fill_road(&site);
    }
}
