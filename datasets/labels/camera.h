/* KITTI's left colour camera, which bounds what is labelled and in whose frame the labels are stated. */
#ifndef VN_DATASETS_CAMERA_H
#define VN_DATASETS_CAMERA_H

#include <stdint.h>

#include "core/file.h"
#include "voxelnet/geometry.h"

enum {
    VN_MAX_CALIBRATION_BYTES = 1 << 20,
    VN_MAX_IMAGE_SIDE = 1 << 16, /* pixels */
    VN_PNG_HEADER_BYTES = 24,
    VN_MAX_IMAGE_HEADER_BYTES = 1 << 20, /* a JPEG's metadata comes before its size */
};

/* The rectified camera frame is x right, y down, z forward, in metres. No pointers and no padding. */
typedef struct {
    double from_lidar[3][4]; /* lidar to rectified camera: R0_rect * Tr_velo_to_cam */
    double projection[3][4]; /* rectified camera to pixels: P2 */
    uint32_t width, height;  /* of the image; zeros if the view is not known */
} vn_camera;

/* A camera without one still places KITTI's rows, but nothing lies outside its view. */
static inline bool vn_camera_has_view(const vn_camera *camera)
{
    return camera->width > 0;
}

/* What a calibration file says, however little. The image is 1242 by 375 if it has no size but KITTI's optics. */
typedef struct {
    vn_camera camera;
    bool is_dummy;   /* the transform is an identity or zeros, and so leads to no camera */
    bool projects;   /* P2 is there, and is no placeholder */
    bool per_camera; /* there is a transform for each camera, as in Waymo's, and this is the first one's */
} vn_calibration;

/* Reads the object, tracking, odometry or Waymo dialect, or the raw dialect's two files joined. */
vn_status vn_calibration_parse(const char *name, const vn_bytes *bytes, vn_calibration *made, vn_error *error);

/* A camera with about KITTI's view that sits in the lidar and looks along +x. */
vn_camera vn_camera_ideal(void);

/* The same, for a file that must describe a real camera. */
vn_status vn_camera_parse(const char *name, const vn_bytes *bytes, vn_camera *camera, vn_error *error);

/* As above, from a file. For the raw dialect, name calib_velo_to_cam.txt, calib_cam_to_cam.txt or their folder. */
vn_status vn_camera_load(const char *path, vn_camera *camera, vn_error *error);

/* Writes the object dialect, which has no image size. */
vn_status vn_camera_save(const char *path, const vn_camera *camera, vn_error *error);

/* Takes the image size from a PNG or JPEG file, or from its start. */
vn_status vn_camera_fit_image(const char *name, const vn_bytes *image, vn_camera *camera, vn_error *error);

/* Keeps, in order, the points in front of the camera and inside its image, and returns their number. Points that are
 * not finite stay too, for the detector to count. */
size_t vn_camera_crop(const vn_camera *camera, vn_point *points, size_t count);

#endif
