/* A labelled scan, and a source of them: all that the trainer and the data sets know of each other. */
#ifndef VN_CORE_FRAME_H
#define VN_CORE_FRAME_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "voxelnet/geometry.h"
#include "voxelnet/status.h"

enum {
    VN_MAX_POINTS = 1 << 24, /* in a scan */
    VN_MAX_OBJECTS = 4096,   /* in a frame's labels or results */
    VN_MAX_BATCH = 1024,     /* scans */
    VN_MAX_CLASSES = 32,     /* in a model */
    VN_MAX_EXTRAS = 8,       /* features of a point, beyond its intensity */
    VN_MAX_SWEEPS = 32,      /* that are joined into a frame */
    VN_NAME_SIZE = 64,       /* of a class name, with its NUL */
};

/* Points that belong to another. Each has x, y, z and 1 + extra_count features. Those after the intensity lie apart, so
 * that geometry need not step over them. */
typedef struct {
    const vn_point *points;
    size_t count;
    const float *extras; /* [count, extra_count] */
    size_t extra_count;
} vn_cloud;

/* The number of names in a list such as "time,elongation", which may be empty or NULL. */
static inline size_t vn_extra_count(const char *names)
{
    size_t count = names && *names;
    for (; names && *names; names++)
        count += *names == ',';
    return count;
}

/* A model of sweeps has a point's age as its one extra feature. A scan that lacks it is a single sweep, of age 0. */
static inline bool vn_extras_are_optional(const char *names, uint64_t sweeps)
{
    return sweeps > 0 && names && strcmp(names, "time") == 0;
}

/* As an object's class: nothing is learnt of what is in its box. */
enum {
    VN_IGNORED_CLASS = VN_MAX_CLASSES + 1
};

/* The bearings within some angle of a direction, seen from above. All zeros is every bearing. */
typedef struct {
    float x, y;   /* a unit vector */
    float cosine; /* of the angle */
} vn_sector;

static inline bool vn_sector_is_whole(const vn_sector *sector)
{
    return sector->x == 0 && sector->y == 0;
}

static inline bool vn_sector_holds(const vn_sector *sector, float x, float y)
{
    return x * sector->x + y * sector->y >= sector->cosine * sqrtf(x * x + y * y);
}

typedef struct {
    vn_box box;
    size_t class_index;
    bool has_velocity;
    float velocity[2]; /* over the ground, in m/s along x and y */
} vn_object;

/* In the model's frame (core/sensor.h), and augmented if it is to be. */
typedef struct {
    const char *name;
    vn_cloud cloud;
    const vn_object *objects;
    size_t object_count;
    vn_sector labelled; /* outside it, nothing is learnt */
} vn_frame;

/* An endless sequence of frames, epoch after epoch. The same draw always gives the same frame. */
typedef struct {
    /* The frame lasts until the next call. Draws mostly come in order, but may jump. */
    vn_status (*take)(void *context, uint64_t draw, vn_frame *frame, vn_error *error);
    void *context;
    size_t frame_count;             /* in an epoch */
    size_t max_points, max_objects; /* no frame has more */
    uint64_t fullest_draw;          /* of the frame with the most points, in the first epoch */
    size_t bytes;                   /* the memory that the source holds */
    bool augmented;                 /* a frame differs from epoch to epoch */
    uint64_t fingerprint;           /* of the frames' contents, to notice a resume on other data */
} vn_frame_source;

/* How training frames are varied. All zeros changes nothing. */
typedef struct {
    size_t paste_up_to[VN_MAX_CLASSES]; /* pasting tops each class up to this many objects */
    size_t paste_min_points;            /* an object with fewer is never pasted */
    bool paste_anywhere;                /* at any bearing where the scan has room, rather than where it was recorded */
    bool mirror;                        /* y, half the time */
    double turn;                        /* about z, uniform within this many radians either way */
    double scale;                       /* uniform in 1 - scale to 1 + scale */
    double lift;                        /* along z, uniform within this many metres either way */
    double brighten;                    /* intensities are scaled by 1 - brighten to 1 + brighten */
    bool shuffle;                       /* the points, which decides those that a full voxel keeps */

    /* For other sensors than those of the data. */
    double tilt;           /* the ground's slope along x and along y, uniform within this either way */
    double drop_beams;     /* the share of dense scans that are thinned to fewer beams */
    double drop_intensity; /* the share of scans that lose theirs */
    bool paste_thinned;    /* a pasted object keeps only the points that the scan's own beams would have hit */
    size_t min_points;     /* an object with fewer is ignored */
} vn_augmentation;

#endif
