/* Ways in which labels get written under another convention than ours, and whether the points bear one out: boxes that
 * are read the right way hold more of them. */
#ifndef VN_DATASETS_CHECKS_MISREADINGS_H
#define VN_DATASETS_CHECKS_MISREADINGS_H

#include <stdbool.h>

#include "voxelnet/geometry.h"

enum {
    VN_SIDEWAYS, /* the misreading whose boxes lie across their objects. Their sizes tell which of its two causes it has
                  */
    VN_MISREADINGS = 10
};

/* Each is from the boxes that the misreading would move, and that hold enough points either way to judge by. */
typedef struct {
    size_t tried;
    size_t better, worse; /* they hold clearly more points once corrected, or clearly fewer */
    double gain;          /* in the square roots of their points, so that a few near boxes do not decide */
} vn_evidence;

/* The points of objects, so not the ground's, in a box that is in the sensor's frame. */
typedef struct {
    size_t (*count)(const void *scan, const vn_box *box);
    const void *scan;
} vn_point_counter;

/* Adds what one box says. Returns whether it is better for misreading `index`. */
bool vn_misreading_weigh(size_t index, const vn_box *box, const vn_point_counter *counter, vn_evidence *evidence);

/* The one that is borne out best, or VN_MISREADINGS if none is. */
size_t vn_misreading_found(const vn_evidence evidence[VN_MISREADINGS]);

typedef struct {
    const char *kind, *cause, *remedy;
} vn_misreading_words;

/* `wider_than_long` is whether the objects that have a heading are labelled so. */
vn_misreading_words vn_misreading_words_of(size_t index, bool wider_than_long);

#endif
