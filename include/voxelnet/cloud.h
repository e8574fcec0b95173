/* Reads point clouds: KITTI's .bin, nuScenes' .pcd.bin, .pcd, .ply, .npy, .las, and tables in .xyz, .txt and .csv.
 *
 *     vn_points points;
 *     if (vn_points_load("scan.pcd", NULL, &points, &error) == VN_OK)
 *         vn_detector_run(detector, &points, &found, &error);
 *     vn_points_free(&points);
 */
#ifndef VOXELNET_CLOUD_H
#define VOXELNET_CLOUD_H

#include "voxelnet/geometry.h"
#include "voxelnet/status.h"

VN_BEGIN_PUBLIC

typedef struct {
    const vn_reporter *reporter; /* hears of what looks wrong in the file; or NULL */
    size_t memory;               /* the most that reading may take, the file's bytes included. 0: no limit */
    const char *extra_features;  /* fields to read as `extras`: vn_model_extra_features. NULL: none */
    uint64_t sweeps;             /* vn_model_sweeps. Unless it is 0, a file without the feature "time" has 0 for it */
    uint64_t reserved[7];
} vn_scan_options;

/* The name chooses the format. The points are strided, and as the file has them: in its order and frame, with its
 * intensities or none, finite or not. On failure there are none. `options` may be NULL. */
vn_status vn_points_load(const char *path, const vn_scan_options *options, vn_points *points, vn_error *error);
void vn_points_free(vn_points *points);

VN_END_PUBLIC

#endif
