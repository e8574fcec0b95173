/* A network so small that a step takes milliseconds, and scenes and data sets to match it.
 *
 * Wherever there is a `json`, it is laid over the toy configuration: "{}" changes nothing. Scenes last until the test
 * program ends. */
#ifndef VN_TESTS_TOYS_H
#define VN_TESTS_TOYS_H

#include "tests/support/testing.h"
#include "voxelnet/model/model.h"

/* The toy's range is x 0 to 16, y -8 to 8 and z -3 to 1, in voxels of 0.5 by 0.5 by 1 m. With this it is 64 m square,
 * and its activations outweigh the program. */
#define WIDE "\"range\": [0, -32, -3, 64, 32, 1]"

/* With this an untrained model finds boxes too. */
#define EAGER "\"suppression\": {\"min_score\": 0}"

/* A whole `json`: the kinds of layer, loss and optimiser that lite has, and norms that freeze half way. */
#define LIKE_LITE                                                                                         \
    "{\"encoder\": {\"kind\": \"local\"}, \"middle\": [{\"kind\": \"submanifold\", \"channels\": 8},"     \
    " {\"kind\": \"regular\", \"channels\": 8, \"stride_zyx\": [2, 1, 1]}], \"norm\": {\"freeze\": 0.5}," \
    " \"loss\": {\"kind\": \"quality\"}, \"optimiser\": {\"kind\": \"muon\", \"rate\": 0.006}}"

vn_config toy_config(const char *json);
vn_path toy_config_file(const char *json);

/* Untrained. */
vn_model *toy_model(const char *json);
vn_path toy_model_file(const char *json);

/* Whether two flat views, on the model's device, hold the same bits. */
bool same_values(const vn_model *model, vn_view a, vn_view b);

typedef struct {
    vn_point *points;
    size_t count;
    vn_object cars[2];
    size_t car_count;
} toy_scene;

static inline vn_cloud cloud_of(toy_scene scene)
{
    return (vn_cloud){scene.points, .count = scene.count};
}

static inline vn_points points_of(toy_scene scene)
{
    return (vn_points){.data = scene.points, .count = scene.count};
}

/* Level ground, and two cars in the view of vn_camera_ideal(). */
toy_scene toy_street(uint64_t seed, size_t points);

/* No cars, and points all over the toy's range made `reach` metres square. */
toy_scene toy_scatter(uint64_t seed, size_t points, double reach);

/* Makes it what a sensor sees that these options describe. */
void remount(toy_scene *scene);
#define REMOUNTED_OPTIONS "--sensor-height", "0.4", "--sensor-rotation", "0,0,90", "--intensity-scale", "255"

/* Gives the scenes in turn, as they are, and calls them "scene N". It borrows `scenes`. */
vn_frame_source toy_source(const toy_scene *scenes, size_t count);

/* Writes KITTI's .bin. */
vn_path put_scan(const char *name, toy_scene scene);

typedef enum {
    TOY_KITTI,
    TOY_OPENPCDET,
    TOY_SUSTECHPOINTS,
    TOY_LABELCLOUD,
} toy_layout;

/* Writes a scan and its labels, with an id of six digits, and returns the path of ROOT. */
vn_path put_toy_frame(const char *root, toy_layout layout, size_t number, toy_scene scene);

/* Frames 0 to `count` - 1, each the street of that seed with 600 points. The last `val_count` are in a val list. */
vn_path put_toy_set(const char *root, toy_layout layout, size_t count, size_t val_count);

#endif
