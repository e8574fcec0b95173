/* Casts a spinning lidar's rays into a street. Distances along a ray are measured on the level, so that all the beams
 * of one firing share a direction, and with it a short list of the solids in their way. */
#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/sensor.h"
#include "datasets/simulator/street.h"

enum {
    FIRINGS = 2048 /* in a turn */
};

static const float reach = 80;           /* metres */
static const float range_noise = 0.015F; /* its standard deviation */
static const vn_material asphalt = {.intensity = 0.24F};

/* Degrees above the level, evenly spaced within each half. After Velodyne's HDL-64E, HDL-32E and VLP-16. */
typedef struct {
    size_t beams;
    double top, middle, bottom;
} beam_fan;

static const beam_fan fans[] = {{64, 2, -8.6, -24.3}, {32, 10.67, -10, -30.67}, {16, 15, 0, -15}};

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
    vn_random random;
    float slope_x, slope_y; /* of the ground. The street is built level and then sheared. */
    obstacle obstacles[VN_STREET_MAX_THINGS * VN_THING_MAX_PARTS];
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
        obstacle next = {.solid = solid,
                         .origin = {-2 * (box->x * c + box->y * s) / box->length,
                                    -2 * (box->y * c - box->x * s) / box->width, -2 * box->z / box->height},
                         .x = 2 * (x * c + y * s) / box->length,
                         .y = 2 * (y * c - x * s) / box->width};
        next.above = overlap(overlap(slab(next.origin[0], next.x), slab(next.origin[1], next.y)), (span){0, reach});
        if (next.above.enter < next.above.leave)
            lidar->obstacles[lidar->obstacle_count++] = next;
    }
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
    echo nearest = {rise < 0 ? (float)-VN_MODEL_HEIGHT / rise : INFINITY, &asphalt, VN_CLUTTER};

    size_t counted = VN_CLUTTER; /* an object's solids come one after another */
    for (size_t i = 0; i < lidar->obstacle_count; i++) {
        const vn_solid *solid = lidar->obstacles[i].solid;
        float distance = distance_to(&lidar->obstacles[i], rise, &lidar->random);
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
static bool is_heard(const echo *heard, vn_random *random)
{
    float fading = heard->distance / (heard->material == &asphalt ? 60.0F : 130.0F);
    return heard->distance < reach && vn_random_uniform(random, 0, 1) > 0.02F + fading * fading * fading;
}

static void shoot(caster *lidar, const ray *beam, vn_scene *scene)
{
    echo heard = cast(lidar, beam);
    if (!is_heard(&heard, &lidar->random))
        return;

    float distance = heard.distance + range_noise * (float)vn_random_normal(&lidar->random);
    float intensity = heard.material->intensity + (float)vn_random_uniform(&lidar->random, -0.08, 0.08);
    lidar->rays[heard.owner].returned++;
    scene->points[scene->point_count++] =
        (vn_point){distance * beam->x, distance * beam->y, distance * beam->rise, intensity > 0 ? intensity : 0};
}

static void spin(caster *lidar, const beam_fan *fan, vn_scene *scene)
{
    float rises[64] = {0};
    for (size_t beam = 0; beam < fan->beams; beam++) {
        double place = 1 - 2 * (double)beam / (double)(fan->beams - 1);
        double degrees = fan->middle + fabs(place) * ((place > 0 ? fan->top : fan->bottom) - fan->middle);
        rises[beam] = (float)tan(degrees * M_PI / 180);
    }

    for (size_t firing = 0; firing < FIRINGS; firing++) {
        double azimuth = 2 * M_PI * ((double)firing + 0.5) / FIRINGS;
        float x = (float)cos(azimuth);
        float y = (float)sin(azimuth);
        list_obstacles(lidar, x, y);
        for (size_t beam = 0; beam < fan->beams; beam++)
            shoot(lidar, &(ray){x, y, rises[beam]}, scene);
    }
}

static void label(const caster *lidar, vn_scene *scene)
{
    for (size_t i = 0; i < lidar->street.object_count; i++) {
        if (lidar->rays[i].returned == 0)
            continue;

        vn_object object = lidar->street.objects[i];
        object.box.z += lidar->slope_x * object.box.x + lidar->slope_y * object.box.y;
        scene->visibility[scene->object_count] =
            (vn_visibility){lidar->rays[i].returned, 1 - (float)lidar->rays[i].stopped / (float)lidar->rays[i].aimed};
        scene->objects[scene->object_count++] = object;
    }
}

vn_status vn_scene_simulate(const vn_simulation *simulation, uint64_t index, vn_scene *scene, vn_error *error)
{
    *scene = (vn_scene){0};
    const beam_fan *fan = NULL;
    for (size_t i = 0; i < VN_COUNT(fans); i++)
        if (fans[i].beams == simulation->beams)
            fan = &fans[i];
    if (!fan)
        return VN_FAIL(error, VN_BAD_INPUT, "cannot simulate %zu beams; choose 64, 32 or 16", simulation->beams);

    caster *lidar = vn_allocate(1, sizeof *lidar, error);
    scene->points = lidar ? vn_allocate(fan->beams * FIRINGS, sizeof *scene->points, error) : NULL;
    if (!scene->points) {
        free(lidar);
        return VN_NO_MEMORY;
    }

    lidar->random = vn_random_stream(simulation->seed, "scene", index);
    lidar->slope_x = (float)vn_random_uniform(&lidar->random, -0.01, 0.01);
    lidar->slope_y = (float)vn_random_uniform(&lidar->random, -0.015, 0.015);
    vn_street_build(&lidar->random, &lidar->street);
    spin(lidar, fan, scene);
    label(lidar, scene);
    free(lidar);
    return VN_OK;
}

void vn_scene_free(vn_scene *scene)
{
    free(scene->points);
    *scene = (vn_scene){0};
}
