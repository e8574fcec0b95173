/* How many rows each layer will have in training, from the run's own first frames, augmented as they will be. */
#ifndef VN_VOXELNET_TRAIN_FORECAST_H
#define VN_VOXELNET_TRAIN_FORECAST_H

#include "voxelnet/detect/runner.h"

enum {
    VN_FORECAST_FRAMES = 256
};

typedef struct {
    size_t of[VN_MAX_LAYOUTS]; /* [layout] */
} vn_rows;

typedef struct {
    const vn_model *model;
    vn_runner runner; /* for one scan; its schedule serves to plan for any number */

    size_t frames;
    bool complete;   /* the run will see no frame but these */
    size_t *rows;    /* [frames, layouts] */
    size_t *bytes;   /* [frames] the arena that each needs alone */
    size_t ordinary; /* a frame that needs more than this is an outlier */
    vn_pool pool;
} vn_forecast;

/* Destroy the forecast even if this fails. */
vn_status vn_forecast_create(vn_forecast *forecast, const vn_model *model, const vn_frame_source *source,
                             size_t threads, vn_error *error);
void vn_forecast_destroy(vn_forecast *forecast);

typedef enum {
    VN_MEAN_BATCH,
    VN_LARGEST_BATCH,          /* that is to be expected: four standard deviations above the mean */
    VN_LARGEST_ORDINARY_BATCH, /* the same, were there no outliers */
} vn_batch_kind;

vn_rows vn_forecast_rows(const vn_forecast *forecast, size_t batch, vn_batch_kind kind);

#endif
