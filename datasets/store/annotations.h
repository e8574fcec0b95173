/* A frame's camera and labels, parsed from the catalog's copies of their files. */
#ifndef VN_DATASETS_ANNOTATIONS_H
#define VN_DATASETS_ANNOTATIONS_H

#include "datasets/store/index.h"

/* Start from {0}, and free the labels in the end. */
typedef struct {
    vn_calibration calibration; /* zeros if the frame has none, or no use for one */
    bool has_camera;            /* it has one, and that is no dummy */
    vn_label_context context;   /* with no camera */
    vn_labels labels;           /* KITTI's rows have no boxes yet */
} vn_annotations;

/* What the files state. Without `labels`, or a file of them, the labels are empty. */
vn_status vn_frame_parse(const vn_catalog *catalog, const vn_frame_files *frame, bool labels, vn_annotations *stated,
                         vn_error *error);

/* The frame must have labels. `camera` may be NULL. */
vn_status vn_frame_parse_labels(const vn_catalog *catalog, const vn_frame_files *frame, const vn_camera *camera,
                                vn_labels *labels, vn_error *error);

#endif
