/* Varying a training frame as a whole. */
#ifndef VN_DATASETS_AUGMENT_AUGMENT_H
#define VN_DATASETS_AUGMENT_AUGMENT_H

#include "core/random.h"
#include "datasets/sample.h"

/* About the sensor, in this order: y is multiplied by `side`, 1 or -1; a turn; a scale; a lift along z. Intensities are
 * multiplied by `gain`. */
typedef struct {
    float side, turn, scale, lift, gain;
} vn_motion;

#define VN_NO_MOTION ((vn_motion){.side = 1, .scale = 1, .gain = 1})

vn_motion vn_motion_draw(const vn_augmentation *augmentation, vn_random *random);
void vn_move_points(const vn_motion *by, vn_point *points, size_t count);
vn_box vn_moved_box(const vn_motion *by, const vn_box *box);

/* True that share of the time. For 0 it draws no number. */
bool vn_happens(double share, vn_random *random);

/* Drops the objects of no class, then moves and shuffles the sample. Ground-truth sampling comes before. */
void vn_augment(const vn_augmentation *augmentation, vn_random *random, vn_sample *sample);

#endif
