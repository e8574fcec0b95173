/* Both ends of a pass, for a backend with memory of its own: it takes points, finds their voxels and sites where the
 * layers will run, and gives back only the map's best cells. The host does the same in voxelnet/detect/voxeliser.c,
 * layers/sites.c and voxelnet/detect/decoder.c. Only `count` and `pick` wait for the device. */
#ifndef VN_CORE_COURIER_H
#define VN_CORE_COURIER_H

#include "core/kernels.h"
#include "core/sensor.h"
#include "voxelnet/detector.h"

typedef struct {
    size_t samples, scan_points, extra_count;
    size_t layouts;
    size_t cells, channels, tasks, candidates; /* of the map, for `pick`. With no tasks it is not to be called */
} vn_courier_limits;

typedef enum {
    VN_ROWS_OF_POINTS,
    VN_ROWS_OF_MEANS,
    VN_ROWS_OF_PLACES, /* within their voxels */
    VN_ROWS_OF_PILLAR_POINTS,
} vn_input_rows;

/* As a voxeliser has it. Triples are x, y and z. */
typedef struct {
    vn_mounting mounting;
    float taken, counted;
    double lower[3], size[3];
    size_t covered[3];
    size_t max_voxels, max_points, padding;
    vn_input_rows rows;
    bool intensity;
    double lift;
} vn_voxel_recipe;

/* The cells that hold each task's best logits. A cell's scores are runs of `classes` logits. */
typedef struct {
    size_t scores, classes;
    bool compete;                    /* only the best of a run counts */
    uint8_t task_of[VN_MAX_CLASSES]; /* [place in a run] */
    float least_logit;
} vn_cell_choice;

typedef struct {
    const float *map;               /* in which only those cells are valid */
    const uint32_t *cells, *counts; /* [tasks, candidates] and [tasks] */
} vn_picked_cells;

typedef struct vn_courier vn_courier;

/* In the order of a pass. The device's tables must have room for the sites, and for `first_row` under that name. */
typedef struct vn_courier_kernels {
    size_t (*bytes)(const vn_courier_limits *limits);

    /* Destroy it even if this fails. The device must outlast it. */
    vn_status (*create)(const vn_device *device, const vn_courier_limits *limits, vn_courier **courier,
                        vn_error *error);
    void (*destroy)(vn_courier *courier);

    /* Sample 0 starts a batch. */
    void (*take)(vn_courier *courier, size_t sample, const vn_points *points);
    void (*voxelise)(vn_courier *courier, const vn_voxel_recipe *recipe, const vn_sites *voxels,
                     const uint32_t *first_row);
    void (*dilate)(vn_courier *courier, const vn_sites *parent, const vn_axis_map *readers, const vn_sites *sites,
                   size_t layout);

    /* Fills the rows of the points' and the voxels' layouts, which are the first two, and of those that were dilated;
     * and what became of each sample's points. */
    void (*count)(vn_courier *courier, size_t *rows, vn_point_counts *counts);
    void (*describe)(vn_courier *courier, vn_view features);
    vn_picked_cells (*pick)(vn_courier *courier, vn_view map, const vn_cell_choice *choice);
} vn_courier_kernels;

#endif
