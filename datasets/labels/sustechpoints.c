/* SUSTechPOINTS: {"obj_type": NAME, "psr": {"position": XYZ, "scale": XYZ, "rotation": XYZ}}, in radians. */
#include "datasets/labels/formats.h"

vn_status vn_sustechpoints_read_object(const json_t *object, const vn_json_file *file, vn_label *label, vn_error *error)
{
    (void)file;
    VN_TRY(vn_label_json_name(object, "obj_type", label, error));
    const json_t *pose = json_object_get(object, "psr");
    if (!pose)
        return VN_FAIL(error, VN_BAD_INPUT, "needs \"psr\", with the box's position, scale and rotation");

    vn_stated_box box;
    VN_TRY(vn_label_json_triple(pose, "position", NULL, box.centre, error));
    VN_TRY(vn_label_json_triple(pose, "scale", NULL, box.size, error));
    VN_TRY(vn_label_json_triple(pose, "rotation", NULL, box.angles, error));
    return vn_label_set_box(label, &box, error);
}
