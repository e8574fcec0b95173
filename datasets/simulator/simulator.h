/* A lidar in made-up streets. The same seed and index always give the same scene. Plain scenes have a spinning lidar at
 * KITTI's height on a straight road. Each varied one draws its own lidar, mounting, ego vehicle and surroundings.
 *
 *     vn_scene scene;
 *     VN_TRY(vn_scene_simulate(&(vn_simulation){.seed = 1, .beams = 64}, 0, &scene, error));
 *     ... (vn_cloud){scene.points, .count = scene.point_count} ...
 *     vn_scene_free(&scene);
 */
#ifndef VN_DATASETS_SIMULATOR_SIMULATOR_H
#define VN_DATASETS_SIMULATOR_SIMULATOR_H

#include "core/error.h"
#include "core/frame.h"

enum {
    VN_SCENE_CLASSES = 4,
    VN_SCENE_MAX_OBJECTS = 256,
    VN_SIMULATION_MAX_FRAMES = 1000000, /* KITTI's ids have six digits */
};

/* Car, Pedestrian, Cyclist, Truck: what a scene's class indices mean. Plain scenes have no trucks. */
extern const char *const vn_scene_class_names[VN_SCENE_CLASSES];

typedef struct {
    uint64_t seed;
    size_t beams; /* 64, 32 or 16; if varied, also others, or 0 for any. The street does not depend on it. */
    bool varied;
} vn_simulation;

/* How well the sensor saw an object. */
typedef struct {
    size_t points;      /* that it returned */
    float hidden_share; /* of the rays that would have hit it, those that something nearer stopped */
} vn_visibility;

/* One whole turn of the sensor, and the objects all round it that returned a point. */
typedef struct {
    vn_point *points;
    size_t point_count;
    vn_object objects[VN_SCENE_MAX_OBJECTS];
    vn_visibility visibility[VN_SCENE_MAX_OBJECTS];
    size_t object_count;
} vn_scene;

/* Refuses a number of beams that no lidar has. */
vn_status vn_simulation_check(const vn_simulation *simulation, vn_error *error);

vn_status vn_scene_simulate(const vn_simulation *simulation, uint64_t index, vn_scene *scene, vn_error *error);
void vn_scene_free(vn_scene *scene);

/* Writes scenes 0 to frame_count - 1 as FOLDER/training/{velodyne,calib,label_2}, with labels for the camera's view
 * only, as KITTI has them; or, if varied, as FOLDER/{points,labels}, labelled all round in the lidar's frame.
 * FOLDER/ImageSets/val.txt lists the last fifth and train.txt the rest. Refuses a folder that
 * holds anything. */
vn_status vn_simulation_write(const vn_simulation *simulation, size_t frame_count, const char *folder,
                              const vn_reporter *reporter, vn_error *error);

#endif
