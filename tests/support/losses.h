/* One scan's loss twice over: as the engine takes it, and as plain formulas in double precision. */
#ifndef VN_TESTS_LOSSES_H
#define VN_TESTS_LOSSES_H

#include "voxelnet/heads/anchor/assignment.h"
#include "voxelnet/heads/teacher.h"

enum {
    MAX_MAP_VALUES = 1 << 15
};

typedef struct {
    size_t positives, negatives;
} anchor_counts;

/* Writes all of a map of targets. */
anchor_counts assign_anchors(const vn_anchors *anchors, const vn_object *objects, size_t count, float *targets);

/* Of one scan, by any head. */
vn_loss taught_loss(const vn_head *head, const vn_device *device, vn_scan_loss scan, vn_view map, vn_view gradient);

typedef struct {
    const vn_anchors *anchors;
    const vn_object *objects;
    size_t object_count;
    double weight;

    float targets[MAX_MAP_VALUES]; /* these two are set by assign_scan */
    anchor_counts counts;
} labelled_scan;

/* Returns the number of values in the scan's map. */
size_t assign_scan(labelled_scan *scan);

/* Lowers the target scores to the quality loss's, for this map. */
void grade_scan(labelled_scan *scan, const double *map);

vn_loss engine_loss(const labelled_scan *scan, const double *map, double *gradient, size_t threads);

vn_loss plain_cell_loss(const labelled_scan *scan, const double *map, size_t cell);
vn_loss plain_loss(const labelled_scan *scan, const double *map);

#endif
