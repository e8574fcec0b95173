/* What may stand in a street, as tables of rounded boxes. */
#ifndef VN_DATASETS_SIMULATOR_THINGS_H
#define VN_DATASETS_SIMULATOR_THINGS_H

enum {
    VN_THING_MAX_PARTS = 12,
};

/* A habit picks from a run of these, so neighbours are alike. */
typedef enum {
    THING_NONE,
    THING_CAR,
    THING_HATCHBACK,
    THING_SALOON,
    THING_SUV,
    THING_ESTATE,
    THING_VAN,
    THING_PICKUP,
    THING_BUS,
    THING_BOX_TRUCK,
    THING_FLATBED,
    THING_ARTICULATED,
    THING_TRAILER,
    THING_PEDESTRIAN,
    THING_WALKER,
    THING_STANDER,
    THING_PORTER,
    THING_CYCLIST,
    THING_TOURER,
    THING_MOTORCYCLIST,
    THING_BUILDING,
    THING_SHOP,
    THING_FLATS,
    THING_SHED,
    THING_SHELTER,
    THING_SKIP,
    THING_HOARDING,
    THING_CONCRETE_BARRIER,
    THING_WATER_BARRIER,
    THING_GUARD_RAIL,
    THING_FENCE,
    THING_WALL,
    THING_HEDGE,
    THING_CONE,
    THING_BOLLARD,
    THING_BIN,
    THING_CABINET,
    THING_BENCH,
    THING_BICYCLE,
    THING_SIGN,
    THING_POLE,
    THING_LAMP,
    THING_SAPLING,
    THING_TREE,
    THING_BROAD_TREE,
    THING_THICKET,
    THING_SHRUB,
    THING_BUSH,
    THING_GRASS,
    THING_MOUND,
} vn_thing;

/* After the first, in the order of vn_scene_class_names. */
typedef enum {
    AS_CLUTTER,
    AS_CAR,
    AS_PEDESTRIAN,
    AS_CYCLIST,
    AS_TRUCK,
} vn_labelling;

typedef struct {
    float intensity; /* the mean of its returns */
    float openness;  /* the share of rays that pass through */
    float depth;     /* how far in the others may get, in metres */
    float loss;      /* the share of their echoes that the darkest of its sort swallows, at 20 m */
} vn_material;

/* In shares of the whole thing's size: x and y from its middle, z from its base. */
typedef struct {
    float x[2], y[2], z[2];
    float bulge;
    const vn_material *material;
} vn_part;

typedef struct {
    float least[3], most[3]; /* length, width, height */
    vn_labelling label;
    float play;                        /* each face of a part moves by up to this share of the part's size */
    vn_part parts[VN_THING_MAX_PARTS]; /* up to the first without a bulge */
} vn_design;

extern const vn_design vn_designs[];
extern const vn_material vn_reflector; /* the one whose brightness never varies */

#endif
