/* A frame's camera and labels, parsed from the catalog's copies of their files. */
#ifndef VN_DATASETS_ANNOTATIONS_H
#define VN_DATASETS_ANNOTATIONS_H

#include "datasets/store/index.h"

/* The frame must have a calibration. */
vn_status vn_frame_parse_camera(const vn_catalog *catalog, const vn_frame_files *frame, vn_camera *camera,
                                vn_error *error);

/* The frame must have labels. `camera` may be NULL. */
vn_status vn_frame_parse_labels(const vn_catalog *catalog, const vn_frame_files *frame, const vn_camera *camera,
                                vn_labels *labels, vn_error *error);

#endif
