/* The chosen frames in one cache file: parsed, cropped, and laid out as their readers want them. */
#ifndef VN_DATASETS_PACK_H
#define VN_DATASETS_PACK_H

#include "datasets/store/choice.h"

/* One frame, with no padding. */
typedef struct {
    uint64_t id, problem, warning;   /* places among the strings. A frame with a problem is unreadable */
    uint64_t camera, labels, points; /* offsets of a vn_camera, vn_labels, and vn_points followed by their extras */
    uint64_t hash;                   /* of those three */
    uint32_t point_count, cropped_points, label_count;
    uint8_t label_format, has_intensity, has_camera, labelled;
} vn_packed_frame;

/* Its records are vn_packed_frames, in the order of the shelf. */
vn_status vn_pack_open(const vn_choice *choice, vn_cache *cache, vn_error *error);

#endif
