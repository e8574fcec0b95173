/* Lesson 6's simulated streets: as scans to train on, and as the truth that found boxes are held to. */
#ifndef VN_EXAMPLES_LESSONS_STREETS_H
#define VN_EXAMPLES_LESSONS_STREETS_H

#include <voxelnet/training.h>

#include "datasets/simulator/simulator.h"

/* It borrows the street's points, and lasts until the lesson ends. */
vn_labelled_scan labelled(const vn_scene *street);

/* `range` is as in a configuration. */
bool is_car_within(const vn_object *object, const double range[6]);

typedef struct {
    size_t cars, found_cars;
    size_t boxes, right_boxes;
} tally;

/* Adds a street to `sum`. Its cars count if they are in range and hit by 20 points. A box is right if it overlaps any
 * car by half, seen from above, and each car makes only one box right. */
void score(const vn_scene *street, const double range[6], const vn_detections *found, tally *sum);

#endif
