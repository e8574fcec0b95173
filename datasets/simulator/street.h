/* A made-up street on level ground, with the sensor above the origin and the road at z = -VN_MODEL_HEIGHT. */
#ifndef VN_DATASETS_SIMULATOR_STREET_H
#define VN_DATASETS_SIMULATOR_STREET_H

#include "core/box.h"
#include "core/random.h"
#include "datasets/simulator/simulator.h"

enum {
    VN_STREET_MAX_THINGS = 256,
    VN_THING_MAX_PARTS = 10,
    VN_CLUTTER = VN_SCENE_MAX_OBJECTS, /* the owner of what has no label */
};

typedef struct {
    float intensity; /* the mean of its returns */
    float openness;  /* the share of rays that pass through */
    float depth;     /* how far in the others may get, in metres */
} vn_material;

/* What a box shares with an ellipsoid of `bulge` times its size: 1 leaves the ellipsoid, and sqrt(3) the whole box. */
typedef struct {
    vn_box_interior bounds;
    float bulge;
    vn_material material;
    size_t owner; /* among the objects */
} vn_solid;

typedef struct {
    vn_solid solids[VN_STREET_MAX_THINGS * VN_THING_MAX_PARTS];
    size_t solid_count;
    vn_object objects[VN_SCENE_MAX_OBJECTS];
    size_t object_count;
} vn_street;

void vn_street_build(vn_random *random, vn_street *street);

#endif
