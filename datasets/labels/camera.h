/* KITTI's left colour camera, which bounds what is labelled and in whose frame the labels are stated. */
#ifndef VN_DATASETS_CAMERA_H
#define VN_DATASETS_CAMERA_H

#include <stdint.h>

#include "core/file.h"
#include "voxelnet/geometry.h"

enum {
    VN_MAX_CALIBRATION_BYTES = 1 << 20,
    VN_MAX_IMAGE_SIDE = 1 << 16, /* pixels */
    VN_PNG_HEADER_BYTES = 24,    /* all that vn_camera_fit_image reads */
};

/* The rectified camera frame is x right, y down, z forward, in metres. No pointers and no padding. */
typedef struct {
    double from_lidar[3][4]; /* lidar to rectified camera: R0_rect * Tr_velo_to_cam */
    double projection[3][4]; /* rectified camera to pixels: P2 */
    uint32_t width, height;  /* of the image: 1242 by 375 where nothing says otherwise */
} vn_camera;

/* A camera with about KITTI's view that sits in the lidar and looks along +x. */
vn_camera vn_camera_ideal(void);

/* Reads the object, tracking or odometry dialect, or the raw dialect's two files joined. `name` is for messages. */
vn_status vn_camera_parse(const char *name, const vn_bytes *bytes, vn_camera *camera, vn_error *error);

/* As above, from a file. For the raw dialect, name calib_velo_to_cam.txt, calib_cam_to_cam.txt or their folder. */
vn_status vn_camera_load(const char *path, vn_camera *camera, vn_error *error);

/* Writes the object dialect, which has no image size. */
vn_status vn_camera_save(const char *path, const vn_camera *camera, vn_error *error);

/* Takes the image size from a PNG file, or from its first VN_PNG_HEADER_BYTES. */
vn_status vn_camera_fit_image(const char *name, const vn_bytes *png, vn_camera *camera, vn_error *error);

/* Keeps, in order, the points in front of the camera and inside its image, and returns their number. Points that are
 * not finite stay too, for the detector to count. */
size_t vn_camera_crop(const vn_camera *camera, vn_point *points, size_t count);

#endif
