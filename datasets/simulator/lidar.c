/* Casts a lidar's rays into a street. Distances along a ray are measured on the level, so that all the beams
 * of one firing share a direction, and with it a short list of the solids in their way. */
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "datasets/simulator/street.h"

enum {
    MAX_BEAMS = 128,
    GROUND_STRETCHES = 24, /* under a firing, each longer than the last, to 115 m */
};

static const vn_material asphalt = {.intensity = 0.24F};

/* From the origin: (x, y, rise) per metre on the level. */
typedef struct {
    float x, y, rise;
} ray;

/* A stretch of a ray. It is empty unless enter < leave. */
typedef struct {
    float enter, leave;
} span;

/* A solid in a firing's way, and the firing where that solid's box is the cube from -1 to 1. */
typedef struct {
    const vn_solid *solid;
    float origin[3], x, y;
    span above; /* where the firing crosses the footprint */
} obstacle;

typedef struct {
    float distance;
    const vn_material *material;
    size_t owner;
} echo;

typedef struct {
    vn_street street;
    vn_dice dice;
    float reach, blind, noise, dropout, road_fade, fade; /* as in vn_world */
    float slope_x, slope_y; /* of the ground. The street is built level and then sheared. */
    struct {
        float end, height, rise; /* up to `end`, it is at height + rise * distance */
    } ground[GROUND_STRETCHES];
    obstacle obstacles[VN_STREET_MAX_SOLIDS];
    size_t obstacle_count;
    struct {
        size_t aimed, stopped, returned;
    } rays[VN_CLUTTER + 1]; /* by owner */
} caster;

static span overlap(span a, span b)
{
    return (span){a.enter > b.enter ? a.enter : b.enter, a.leave < b.leave ? a.leave : b.leave};
}

/* Where one coordinate is between -1 and 1. */
static span slab(float origin, float direction)
{
    float first = (-1 - origin) / direction;
    float second = (1 - origin) / direction;
    return first < second ? (span){first, second} : (span){second, first};
}

static span ball(const float origin[3], const float direction[3], float radius)
{
    double square = 0;
    double along = 0;
    double outside = -radius * radius;
    for (size_t axis = 0; axis < 3; axis++) {
        square += (double)direction[axis] * direction[axis];
        along -= (double)direction[axis] * origin[axis];
        outside += (double)origin[axis] * origin[axis];
    }
    double half = sqrt(fmax(0, along * along - square * outside));
    return (span){(float)((along - half) / square), (float)((along + half) / square)};
}

static void list_obstacles(caster *lidar, float x, float y)
{
    lidar->obstacle_count = 0;
    for (size_t i = 0; i < lidar->street.solid_count; i++) {
        const vn_solid *solid = &lidar->street.solids[i];
        const vn_box *box = &solid->bounds.box;
        if (fabsf(box->x * y - box->y * x) > (box->length + box->width) / 2)
            continue;

        float c = solid->bounds.cos_yaw;
        float s = solid->bounds.sin_yaw;
        obstacle next = {
            .solid = solid,
            .origin = {-2 * (box->x * c + box->y * s) / box->length, -2 * (box->y * c - box->x * s) / box->width},
            .x = 2 * (x * c + y * s) / box->length,
            .y = 2 * (y * c - x * s) / box->width};
        next.above =
            overlap(overlap(slab(next.origin[0], next.x), slab(next.origin[1], next.y)), (span){0, lidar->reach});
        if (!(next.above.enter < next.above.leave))
            continue;

        float middle = (next.above.enter + next.above.leave) / 2;
        next.origin[2] = -2 * (box->z + vn_street_swell(&lidar->street, middle * x, middle * y)) / box->height;
        lidar->obstacles[lidar->obstacle_count++] = next;
    }
}

static void survey_ground(caster *lidar, float x, float y)
{
    float start = 0;
    float before = 0;
    for (size_t i = 0; i < GROUND_STRETCHES; i++) {
        float end = 0.2F * (float)((i + 1) * (i + 1));
        float after = vn_street_swell(&lidar->street, end * x, end * y);
        lidar->ground[i].end = end;
        lidar->ground[i].rise = (after - before) / (end - start);
        lidar->ground[i].height = before - lidar->ground[i].rise * start - (float)lidar->street.height;
        start = end;
        before = after;
    }
}

static float distance_to_ground(const caster *lidar, float rise)
{
    for (size_t i = 0; i < GROUND_STRETCHES; i++) {
        float closing = rise - lidar->ground[i].rise;
        if (closing * lidar->ground[i].end < lidar->ground[i].height)
            return lidar->ground[i].height / closing;
    }
    return INFINITY;
}

/* How far a ray gets before this obstacle stops it; infinite if it does not. */
static float distance_to(const obstacle *next, float rise, vn_random *random)
{
    const vn_solid *solid = next->solid;
    float direction[3] = {next->x, next->y, 2 * rise / solid->bounds.box.height};
    span inside = overlap(next->above, slab(next->origin[2], direction[2]));
    if (inside.enter < inside.leave)
        inside = overlap(inside, ball(next->origin, direction, solid->bulge));
    if (!(inside.enter < inside.leave) || vn_random_uniform(random, 0, 1) < solid->material.openness)
        return INFINITY;
    return inside.enter +
           (float)vn_random_uniform(random, 0, fminf(solid->material.depth, inside.leave - inside.enter));
}

static echo cast(caster *lidar, const ray *beam)
{
    float rise = beam->rise - lidar->slope_x * beam->x - lidar->slope_y * beam->y;
    echo nearest = {distance_to_ground(lidar, rise), &asphalt, VN_CLUTTER};

    size_t counted = VN_CLUTTER; /* an object's solids come one after another */
    for (size_t i = 0; i < lidar->obstacle_count; i++) {
        const vn_solid *solid = lidar->obstacles[i].solid;
        float distance = distance_to(&lidar->obstacles[i], rise, &lidar->dice.plain);
        if (isinf(distance))
            continue;

        lidar->rays[solid->owner].aimed += solid->owner != counted;
        counted = solid->owner;
        if (distance < nearest.distance)
            nearest = (echo){distance, &solid->material, solid->owner};
    }
    lidar->rays[nearest.owner].stopped++;
    return nearest;
}

/* Faint echoes are lost: those from far away, and sooner those that graze the road. */
static bool is_heard(caster *lidar, const echo *heard)
{
    float fading = heard->distance / (heard->material == &asphalt ? lidar->road_fade : lidar->fade);
    float lost = lidar->dropout + fading * fading * fading + heard->material->loss * (0.7F + 0.015F * heard->distance);
    return heard->distance >= lidar->blind && heard->distance < lidar->reach &&
           vn_random_uniform(&lidar->dice.plain, 0, 1) > lost;
}

static void shoot(caster *lidar, const ray *beam, vn_scene *scene)
{
    echo heard = cast(lidar, beam);
    if (!is_heard(lidar, &heard))
        return;

    float distance = heard.distance + lidar->noise * (float)vn_random_normal(&lidar->dice.plain);
    float intensity = heard.material->intensity + (float)vn_random_uniform(&lidar->dice.plain, -0.08, 0.08);
    lidar->rays[heard.owner].returned++;
    scene->points[scene->point_count++] =
        (vn_point){distance * beam->x, distance * beam->y, distance * beam->rise, intensity > 0 ? intensity : 0};
}

static double degrees_of(const vn_lidar *model, double beam)
{
    size_t i = 1;
    while (model->knots[i].beam < beam)
        i++;
    double share = (beam - model->knots[i - 1].beam) / (model->knots[i].beam - model->knots[i - 1].beam);
    return model->knots[i - 1].degrees + share * (model->knots[i].degrees - model->knots[i - 1].degrees);
}

static void sweep(caster *lidar, const vn_lidar *model, size_t firings, vn_scene *scene)
{
    float rises[MAX_BEAMS] = {0};
    for (size_t beam = 0; beam < model->beams; beam++)
        rises[beam] = (float)tan(degrees_of(model, (double)beam) * M_PI / 180);

    double start = model->view < 1 ? lidar->street.forward - M_PI * model->view : 0;
    for (size_t firing = 0; firing < firings; firing++) {
        double azimuth = start + 2 * M_PI * model->view * ((double)firing + 0.5) / (double)firings;
        float x = (float)cos(azimuth);
        float y = (float)sin(azimuth);
        list_obstacles(lidar, x, y);
        survey_ground(lidar, x, y);
        for (size_t beam = 0; beam < model->beams; beam++) {
            float scatter = (float)vn_draw_within(&lidar->dice.extra, model->scatter * M_PI / 180);
            shoot(lidar, &(ray){x, y, rises[beam] + scatter}, scene);
        }
    }
}

static void label(const caster *lidar, vn_scene *scene)
{
    for (size_t i = 0; i < lidar->street.object_count; i++) {
        if (lidar->rays[i].returned == 0)
            continue;

        vn_object object = lidar->street.objects[i];
        object.box.z += lidar->slope_x * object.box.x + lidar->slope_y * object.box.y;
        object.box.z += vn_street_swell(&lidar->street, object.box.x, object.box.y);
        scene->visibility[scene->object_count] =
            (vn_visibility){lidar->rays[i].returned, 1 - (float)lidar->rays[i].stopped / (float)lidar->rays[i].aimed};
        scene->objects[scene->object_count++] = object;
    }
}

static const vn_world *world_of(const vn_simulation *simulation)
{
    return simulation->varied ? &vn_varied_world : &vn_plain_world;
}

/* Any of those with the beams asked for. */
static vn_status draw_lidar(const vn_simulation *simulation, vn_random *random, const vn_lidar **chosen,
                            vn_error *error)
{
    const vn_world *world = world_of(simulation);
    bool any = simulation->varied && simulation->beams == 0;
    size_t seen = 0;
    *chosen = NULL;
    for (size_t i = 0; i < world->lidar_count; i++)
        if ((any || world->lidars[i].beams == simulation->beams) && vn_random_below(random, ++seen) == 0)
            *chosen = &world->lidars[i];
    if (!*chosen)
        return VN_FAIL(error, VN_BAD_INPUT, "cannot simulate %zu beams; choose %s", simulation->beams,
                       world->beam_counts);
    return VN_OK;
}

static void draw_conditions(caster *lidar, const vn_world *world)
{
    vn_random *extra = &lidar->dice.extra;
    lidar->slope_x = (float)vn_draw_within(&lidar->dice.plain, world->tilt[0]);
    lidar->slope_y = (float)vn_draw_within(&lidar->dice.plain, world->tilt[1]);
    lidar->reach = (float)world->reach;
    lidar->blind = (float)vn_draw(extra, world->blind);
    lidar->noise = (float)vn_draw(extra, world->noise);
    lidar->dropout = (float)vn_draw(extra, world->dropout);
    lidar->road_fade = (float)vn_draw(extra, world->road_fade);
    lidar->fade = (float)vn_draw(extra, world->fade);
}

vn_status vn_simulation_check(const vn_simulation *simulation, vn_error *error)
{
    const vn_lidar *model;
    return draw_lidar(simulation, &(vn_random){0}, &model, error);
}

vn_status vn_scene_simulate(const vn_simulation *simulation, uint64_t index, vn_scene *scene, vn_error *error)
{
    *scene = (vn_scene){0};
    const vn_world *world = world_of(simulation);
    vn_random choice = vn_random_stream(simulation->seed, "lidar", index);
    const vn_lidar *model;
    VN_TRY(draw_lidar(simulation, &choice, &model, error));
    size_t firings = vn_draw_count(&choice, model->firings);

    caster *lidar = vn_allocate(1, sizeof *lidar, error);
    scene->points = lidar ? vn_allocate(model->beams * firings, sizeof *scene->points, error) : NULL;
    if (!scene->points) {
        free(lidar);
        return VN_NO_MEMORY;
    }

    lidar->dice.plain = vn_random_stream(simulation->seed, "scene", index);
    lidar->dice.extra = vn_random_stream(simulation->seed, "variety", index);
    draw_conditions(lidar, world);
    vn_street_build(world, &lidar->dice, &lidar->street);
    sweep(lidar, model, firings, scene);
    label(lidar, scene);
    free(lidar);
    return VN_OK;
}

void vn_scene_free(vn_scene *scene)
{
    free(scene->points);
    *scene = (vn_scene){0};
}
