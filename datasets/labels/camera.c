#include "datasets/labels/camera.h"

#include "core/sensor.h"
#include "datasets/labels/affine.h"

vn_camera vn_camera_ideal(void)
{
    return (vn_camera){
        .from_lidar = {{0, -1, 0, 0}, {0, 0, -1, 0}, {1, 0, 0, 0}},
        .projection = {{720, 0, 621, 0}, {0, 720, 175, 0}, {0, 0, 1, 0}},
        .width = 1242,
        .height = 375,
    };
}

static bool sees(const vn_camera *camera, const vn_point *point)
{
    vn_vector rectified = vn_affine_move(camera->from_lidar, (vn_vector){point->x, point->y, point->z});
    vn_vector pixel = vn_affine_move(camera->projection, rectified); /* times its depth, pixel.z */
    return rectified.z > 0 && pixel.x >= 0 && pixel.x < camera->width * pixel.z && pixel.y >= 0 &&
           pixel.y < camera->height * pixel.z;
}

size_t vn_camera_crop(const vn_camera *camera, vn_point *points, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!vn_camera_has_view(camera) || sees(camera, &points[i]) || !vn_point_is_finite(&points[i]))
            points[kept++] = points[i];
    }
    return kept;
}
