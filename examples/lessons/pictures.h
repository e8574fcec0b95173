/* Each lesson's picture, from what it has computed. No lesson needs to be read with this. */
#ifndef VN_EXAMPLES_LESSONS_PICTURES_H
#define VN_EXAMPLES_LESSONS_PICTURES_H

#include "datasets/simulator/simulator.h"
#include "examples/lessons/diary.h"
#include "examples/lessons/lesson.h"
#include "voxelnet/detector.h"
#include "voxelnet/model/config.h"

void draw_voxels(const char *path, const vn_config *config, const vn_scene *street);

typedef struct {
    const float *values;
    int rows, columns;
} table;

typedef struct {
    size_t input, matrix, output; /* bytes */
} layer_sizes;

void draw_im2col(const char *path, const sketch *scan, table matrix, table weights, table product, layer_sizes sizes);

/* Both arrays of rows have an entry for each site, or -1. */
void print_rows(const sketch *scan, const int *input_row, const int *output_row);
void draw_pairs(const char *path, const sketch *scan, const int *input_row, const int *output_row, const pair *pairs,
                size_t pair_count, int tile_rows);

/* `grids` is [KINDS][the input, then each layer]. */
void draw_kinds(const char *path, const sketch *scan, const plane *grids, int layers);

/* One that keeps every tensor, and one with checkpoints. */
void draw_diaries(const char *path, const diary logs[2], int block);

void draw_training(const char *path, const double *losses, size_t steps, const double range[6], const vn_scene *street,
                   const vn_detections *found);

#endif
