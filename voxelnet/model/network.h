/* Builds the graph that a configuration describes: voxel encoder, middle layers, proposal stages and heads. */
#ifndef VN_VOXELNET_MODEL_NETWORK_H
#define VN_VOXELNET_MODEL_NETWORK_H

#include "layers/catalogue.h"
#include "voxelnet/model/config.h"

enum {
    VN_MEAN_FEATURES = 4,  /* of a voxel: its points' mean x, y, z and intensity */
    VN_POINT_FEATURES = 7, /* of a point: x, y, z, intensity, and the offset from its voxel's centroid */
    VN_LOCAL_FEATURES = 8, /* of a voxel, with no absolute x or y: see describe_voxel in voxeliser.c */
};

/* The graph's output is a dense map, [samples * height * width, vn_head_channels]. */
typedef struct {
    vn_graph graph;
    vn_catalogue catalogue;
    size_t map_height, map_width;
} vn_network;

/* The map's channels, as PyTorch's three heads share them out. */
enum {
    VN_SCORE_HEAD,
    VN_BOX_HEAD,
    VN_DIRECTION_HEAD,
    VN_HEADS
};

typedef struct {
    const char *name;
    size_t first_channel, channels;
} vn_head_part;

vn_head_part vn_head_part_of(vn_head head, size_t part);

/* Free the network even if this fails. */
vn_status vn_network_build(vn_network *network, const vn_config *config, vn_error *error);
void vn_network_free(vn_network *network);

#endif
