/* Builds the graph that a configuration describes: the voxel feature encoder (VFE), the middle layers
 * (3D backbone), the 2D backbone (VoxelNet's RPN) with its deconvolutions, and the head's outputs. */
#ifndef VN_VOXELNET_MODEL_NETWORK_H
#define VN_VOXELNET_MODEL_NETWORK_H

#include "layers/catalogue.h"
#include "voxelnet/heads/head.h"

enum {
    VN_MEAN_FEATURES = 4,    /* of a voxel: its points' mean x, y, z and intensity */
    VN_POINT_FEATURES = 7,   /* of a point: x, y, z, intensity, and the offset from its voxel's centroid */
    VN_PILLAR_FEATURES = 10, /* those, and the offset from its voxel's middle */
    VN_LOCAL_FEATURES = 8,   /* of a voxel, with no absolute x or y: see describe_voxel in voxeliser.c */
};

/* The graph's output is a dense map, [samples * height * width, the head's channels]. */
typedef struct {
    vn_graph graph;
    vn_catalogue catalogue;
    size_t map_height, map_width;
} vn_network;

/* Free the network even if this fails. */
vn_status vn_network_build(vn_network *network, const vn_config *config, vn_error *error);
void vn_network_free(vn_network *network);

/* The configuration must outlast the head. */
vn_head vn_network_head(const vn_network *network, const vn_config *config);

#endif
