/* From one scan's map to its boxes: the best-scoring anchors, less those that overlap a better one of any class.
 * One that nearly coincides with a better one of its class is merged into it, weighted by the square of its score. */
#ifndef VN_VOXELNET_DETECT_DECODER_H
#define VN_VOXELNET_DETECT_DECODER_H

#include "voxelnet/heads/anchor/anchors.h"

typedef struct {
    vn_anchors anchors;
    size_t threads; /* at first 1 */
    struct vn_candidate *candidates;
    vn_detection *boxes; /* with room for as many again, where a rear half's are held */
    float *weights;      /* of all that each box is the mean of */
    size_t count, rear_count;
} vn_decoder;

size_t vn_decoder_bytes(const vn_config *config);
void vn_decoder_reserve(vn_decoder *decoder, const vn_anchors *anchors, vn_pool *pool);

/* Fills `boxes`, best first and in the model's frame, and returns their number. All of them are finite. */
size_t vn_decode(vn_decoder *decoder, const float *map);

/* For a scan in halves. Decode the rear half, turned to the front, and hold its boxes; decode the front half, and join.
 * `boxes` and `count` are then the whole scan's. */
void vn_decoder_hold_rear(vn_decoder *decoder);
void vn_decoder_join(vn_decoder *decoder);

#endif
