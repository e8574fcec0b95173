/* A small detector's anchors, and random objects among them. */
#ifndef VN_TESTS_SCENES_H
#define VN_TESTS_SCENES_H

#include "core/random.h"
#include "voxelnet/heads/anchor/anchors.h"
#include "voxelnet/model/network.h"

/* Cars and pedestrians at two yaws, on a map of cells 0.4 m long and 0.5 m wide, from x = 2 and y = -4. */
enum {
    SCENE_WIDTH = 24,
    SCENE_HEIGHT = 16,
    SCENE_CELLS = SCENE_WIDTH * SCENE_HEIGHT,
    SCENE_CLASSES = 2,
    SCENE_ANCHORS = 4,
    SCENE_CHANNELS = SCENE_ANCHORS * (SCENE_CLASSES + VN_BOX_VALUES + VN_DIRECTIONS),
};

/* Lays JSON, written with ' for ", over the base preset. */
vn_config config_from(const char *json);

/* Fills `config`, which must outlast the anchors. */
vn_anchors scene_anchors(vn_config *config);

vn_anchors anchors_of(const vn_config *config, const vn_network *network);

/* The head that some anchors are of. */
vn_head head_with(const vn_anchors *anchors);

/* Of about its class's size. A few lie just outside the range. */
vn_object random_object(const vn_config *config, vn_random *random);

#endif
