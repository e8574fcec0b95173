/* The chosen frames in one cache file: parsed, cropped, and laid out as their readers want them. */
#ifndef VN_DATASETS_PACK_H
#define VN_DATASETS_PACK_H

#include "datasets/points/points.h"
#include "datasets/store/choice.h"

/* One frame, with no padding. */
typedef struct {
    uint64_t id, problem, warning;   /* places among the strings. A frame with a problem is unreadable */
    uint64_t camera, labels, points; /* offsets of a vn_camera, vn_labels, and vn_points followed by their extras */
    uint64_t sample;                 /* of a vn_nuscenes_sample and its boxes */
    uint64_t hash;                   /* of those four */
    uint32_t point_count, cropped_points, label_count;
    uint32_t sweep_count; /* if it has any, `points` is the offset of so many vn_packed_sweeps */
    uint32_t has_sample;
    uint8_t label_format, has_intensity, has_camera, labelled;
} vn_packed_frame;

typedef struct {
    uint64_t points; /* their offset */
    uint32_t point_count;
    float lag; /* seconds, which is their one extra feature */
} vn_packed_sweep;

/* Its records are vn_packed_frames, in the order of the shelf. */
vn_status vn_pack_open(const vn_choice *choice, vn_cache *cache, vn_error *error);

/* Between pack.c and sweeps.c. `records` has one for each frame on the shelf. */
vn_status vn_pack_sweeps(const vn_choice *choice, vn_cache_writer *writer, vn_packed_frame *records, vn_error *error);
vn_status vn_member_read_scan(const vn_member *member, vn_scan_options options, vn_error *warning, vn_scan *scan,
                              vn_error *error);

#endif
