/* A detector with no arena of its own, so that scoring a model in training takes next to no more memory. */
#ifndef VN_VOXELNET_GUEST_H
#define VN_VOXELNET_GUEST_H

#include "voxelnet/runner.h"

/* The options' `memory` plays no part. */
vn_status vn_detector_create_guest(const vn_model *model, const vn_detector_options *options, vn_detector **detector,
                                   vn_error *error);

/* Runs any detector in `arena`, whose contents it spoils. */
vn_status vn_detector_run_in(vn_detector *detector, vn_arena arena, const vn_cloud *cloud, vn_detections *found,
                             vn_error *error);

/* What a detector holds beside its arena. */
size_t vn_detector_bytes(const vn_model *model, size_t max_points);

#endif
