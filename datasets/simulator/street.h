/* A made-up street, with the sensor at the origin. It is built on level ground, and then follows vn_street_swell. */
#ifndef VN_DATASETS_SIMULATOR_STREET_H
#define VN_DATASETS_SIMULATOR_STREET_H

#include "core/box.h"
#include "datasets/simulator/simulator.h"
#include "datasets/simulator/world.h"

enum {
    VN_STREET_MAX_THINGS = 768,
    VN_STREET_MAX_SOLIDS = 4096,
    VN_STREET_WAVES = 4,
    VN_CLUTTER = VN_SCENE_MAX_OBJECTS, /* the owner of what has no label */
};

/* What a box shares with an ellipsoid of `bulge` times its size: 1 leaves the ellipsoid, and sqrt(3) the whole box. */
typedef struct {
    vn_box_interior bounds;
    float bulge;
    vn_material material;
    size_t owner; /* among the objects */
} vn_solid;

typedef struct {
    vn_solid solids[VN_STREET_MAX_SOLIDS];
    size_t solid_count;
    vn_object objects[VN_SCENE_MAX_OBJECTS];
    size_t object_count;
    double height;  /* of the sensor above the road */
    double forward; /* the yaw of its carrier */
    struct {
        float x, y, phase, height; /* radians per metre, radians, metres */
    } waves[VN_STREET_WAVES];
} vn_street;

/* A plain scene depends on `plain` alone. What only other worlds vary comes from `extra`, so that adding to them leaves
 * every plain scene as it is. */
typedef struct {
    vn_random plain, extra;
} vn_dice;

void vn_street_build(const vn_world *world, vn_dice *dice, vn_street *street);

/* How much higher the ground is there than under the sensor. */
float vn_street_swell(const vn_street *street, float x, float y);

#endif
