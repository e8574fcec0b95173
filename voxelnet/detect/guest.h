/* The detector's inner face. A guest is one that runs in another's arena, so that scoring a model in training takes
 * next to no more memory. */
#ifndef VN_VOXELNET_DETECT_GUEST_H
#define VN_VOXELNET_DETECT_GUEST_H

#include "voxelnet/detect/halves.h"

/* Its runs spoil the arena's contents. The options' workspace plays no part. */
vn_status vn_detector_create_guest(const vn_model *model, const vn_detector_options *options, vn_arena arena,
                                   vn_detector **detector, vn_error *error);

/* What a detector holds beside its arena. */
size_t vn_detector_bytes(const vn_model *model, const vn_detector_options *options);

/* Makes that resident now, so that a command's memory does not creep up as fuller scans come. */
void vn_detector_touch(const vn_detector *detector);

/* Its model's, with the options' sensor and score. */
const vn_config *vn_detector_config(const vn_detector *detector);

/* Finds the sites and the schedule that a run with room to spare has for a part of a scan, and runs nothing. They last
 * until the detector's next call. */
const vn_executor *vn_detector_plan(vn_detector *detector, vn_scan_part part, const vn_points *points,
                                    vn_point_counts *counts);

#endif
