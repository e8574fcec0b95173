/* OpenPCDet's custom data set: "x y z length width height yaw name", in our frame. */
#include "datasets/labels/formats.h"

vn_status vn_openpcdet_read_row(const double *numbers, vn_label *label, vn_error *error)
{
    const vn_stated_box box = {
        .centre = {numbers[0], numbers[1], numbers[2]},
        .size = {numbers[3], numbers[4], numbers[5]},
        .angles = {0, 0, numbers[6]},
    };
    return vn_label_set_box(label, &box, error);
}
