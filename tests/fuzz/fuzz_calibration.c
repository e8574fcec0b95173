/* Any bytes as a calibration file and as an image's header. A camera that is accepted must be fit for use. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "datasets/labels/kitti.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void use(const vn_camera *camera)
{
    vn_point points[] = {{10, 0, 0, 0}, {-10, 0, 0, 0}, {NAN, 0, 0, 0}};
    if (vn_camera_crop(camera, points, VN_COUNT(points)) == 0 || !camera->width != !camera->height)
        abort();

    vn_label label = vn_label_of("Car", &(vn_box){1, 0, 0, 4, 2, 1.5F, 0.3F}, 1);
    if (vn_kitti_project(&label, camera) && vn_camera_has_view(camera) &&
        !(label.kitti.left >= 0 && label.kitti.right < camera->width))
        abort();

    vn_kitti_place(&(vn_labels){.items = &label, .count = 1, .format = VN_LABELS_KITTI}, camera);
    if (!isfinite(label.box.x + label.box.y + label.box.z + label.box.yaw))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    vn_error error;
    const vn_bytes bytes = {(char *)data, size}; /* the parsers do without the NUL */
    vn_camera camera = vn_camera_ideal();
    if (vn_camera_fit_image("image.png", &bytes, &camera, &error) == VN_OK)
        use(&camera);
    if (vn_camera_parse("calib.txt", &bytes, &camera, &error) == VN_OK)
        use(&camera);
    else if (strncmp(error.message, "calib.txt: ", strlen("calib.txt: ")) != 0)
        abort();
    return 0;
}
