/* KITTI's layout is borrowed by people who have another camera, or none. One frame cannot show what they meant by it,
 * but the labels of many can. */
#ifndef VN_DATASETS_CONVENTIONS_H
#define VN_DATASETS_CONVENTIONS_H

#include "datasets/store/annotations.h"

/* It has no padding. */
typedef struct {
    bool lidar_rows;  /* KITTI's columns hold centres and yaws in the lidar's frame */
    bool no_outlines; /* their 2D boxes are placeholders */
    bool wrong_view;  /* labels lie outside the camera's supposed view */
} vn_conventions;

/* Judges by frames from all over the data set, so that each split is read alike, and tells what is not as in KITTI.
 * It also warns of exports whose length and width seem to be exchanged. */
vn_status vn_conventions_find(const vn_dataset *dataset, vn_conventions *conventions, vn_error *error);

/* Gives the labels their boxes, and leaves the camera a view only if it is safe to crop to that. */
vn_status vn_frame_settle(const vn_catalog *catalog, const vn_frame_files *frame, const vn_conventions *conventions,
                          bool with_scan, vn_annotations *annotations, vn_error *error);

#endif
