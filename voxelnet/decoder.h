/* From one scan's map to its boxes: the best-scoring anchors, less those that overlap a better one of any class. */
#ifndef VN_VOXELNET_DECODER_H
#define VN_VOXELNET_DECODER_H

#include "voxelnet/anchors.h"

typedef struct {
    vn_anchors anchors;
    struct vn_candidate *candidates;
    vn_detection *boxes;
} vn_decoder;

size_t vn_decoder_bytes(const vn_config *config);
void vn_decoder_reserve(vn_decoder *decoder, const vn_anchors *anchors, vn_pool *pool);

/* Fills `boxes`, best first and in the model's frame, and returns their number. All of them are finite. */
size_t vn_decode(vn_decoder *decoder, const float *map);

#endif
