/* From one scan's map to its boxes: each task's best candidates, decoded and put through NMS. */
#ifndef VN_VOXELNET_DETECT_DECODER_H
#define VN_VOXELNET_DETECT_DECODER_H

#include "core/courier.h"
#include "voxelnet/detect/nms.h"
#include "voxelnet/heads/head.h"

typedef struct {
    vn_head head;
    size_t scores;  /* the channels that a cell starts with */
    size_t threads; /* at first 1 */
    vn_candidate *candidates;
    vn_nms nms;
} vn_decoder;

size_t vn_decoder_bytes(const vn_config *config);
void vn_decoder_reserve(vn_decoder *decoder, const vn_head *head, vn_pool *pool);

/* Leaves the boxes in `nms`, finite and in the model's frame, and returns their number. */
size_t vn_decode(vn_decoder *decoder, const float *map);

/* For a map on a device: the cells to ask its courier for, and the same from those alone. */
vn_cell_choice vn_decoder_choice(const vn_decoder *decoder);
size_t vn_decode_picked(vn_decoder *decoder, vn_picked_cells picked);

#endif
