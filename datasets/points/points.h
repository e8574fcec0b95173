/* Point cloud files: KITTI and nuScenes .bin, PCD, PLY, .npy, LAS and text tables. See docs/data.md. */
#ifndef VN_DATASETS_POINTS_H
#define VN_DATASETS_POINTS_H

#include <stdbool.h>

#include "core/file.h"
#include "core/frame.h"
#include "datasets/labels/camera.h"
#include "voxelnet/cloud.h"

/* Of a scan's file or archive member, and of its contents once decompressed. */
#define VN_MAX_SCAN_BYTES ((size_t)1 << 30)

/* The points in the file's order and frame, at most VN_MAX_POINTS. Rows that are not finite are kept. */
typedef struct {
    vn_point *points;
    size_t count;
    bool has_intensity; /* if so it is as stored, else 0 */
    float *extras;      /* as in a vn_cloud. They follow the points in one block of memory */
    size_t extra_count;
} vn_scan;

/* Gives the scan so many points, all zeros. */
vn_status vn_scan_allocate(vn_scan *scan, size_t count, size_t extra_count, vn_error *error);

static inline vn_cloud vn_scan_cloud(const vn_scan *scan)
{
    return (vn_cloud){scan->points, scan->count, scan->extras, scan->extra_count};
}

/* Keeps the points that the camera sees, and those that are not finite. Returns the number that it dropped. */
size_t vn_scan_crop(vn_scan *scan, const vn_camera *camera);

/* The length of a cloud's extension, in any letter case, or 0 if `name` has none. ".pcd.bin" counts whole. */
size_t vn_scan_extension_length(const char *name);

/* `name` chooses the format and stands in messages. No bytes make no points. On failure the scan is empty. */
vn_status vn_scan_parse(const char *name, const vn_bytes *bytes, const vn_scan_options *options, vn_scan *scan,
                        vn_error *error);

vn_status vn_scan_load(const char *path, const vn_scan_options *options, vn_scan *scan, vn_error *error);
void vn_scan_free(vn_scan *scan);

/* As the public calls hand a scan out. */
vn_points vn_scan_points(const vn_scan *scan);

#endif
