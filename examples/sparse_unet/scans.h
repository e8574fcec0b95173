/* A small lidar among boxes. Nothing but their shapes tells the classes apart. */
#ifndef SPARSE_UNET_SCANS_H
#define SPARSE_UNET_SCANS_H

#include <stddef.h>
#include <stdint.h>

enum {
    GROUND,
    CAR,
    PERSON,
    WALL,
    CLASSES
};

enum {
    BEAMS = 16,
    BEARINGS = 360,
    MAX_POINTS = BEAMS * BEARINGS
};

typedef struct {
    size_t count;
    float points[MAX_POINTS][3]; /* metres from the sensor */
    int labels[MAX_POINTS];
} scan;

/* From -1 to 1. */
float random_number(uint64_t *state);

void simulate(uint64_t seed, scan *result);

#endif
