/* labelCloud: {"name": NAME, "centroid": XYZ, "dimensions": LWH, "rotations": XYZ}. Its two centroid formats have the
 * same keys; only _classes.json says whether the rotations are degrees or radians. */
#include <math.h>

#include "datasets/labels/formats.h"

#define MOST_RADIANS 6.3 /* a whole turn, rounded up */

static double largest_angle(const json_t *object)
{
    const json_t *angles = json_object_get(object, "rotations");
    double x = json_number_value(json_object_get(angles, "x"));
    double y = json_number_value(json_object_get(angles, "y"));
    double z = json_number_value(json_object_get(angles, "z"));
    return fmax(fmax(fabs(x), fabs(y)), fabs(z));
}

vn_angle_unit vn_labelcloud_evident_unit(const json_t *objects)
{
    for (size_t i = 0; i < json_array_size(objects); i++) {
        if (largest_angle(json_array_get(objects, i)) > MOST_RADIANS)
            return VN_ANGLES_DEGREES;
    }
    return VN_ANGLES_UNKNOWN;
}

vn_status vn_labelcloud_read_object(const json_t *object, vn_angle_unit unit, vn_label *label, vn_error *error)
{
    static const char *const sizes[] = {"length", "width", "height"};
    if (json_object_get(object, "vertices"))
        return VN_FAIL(error, VN_BAD_INPUT, "is in labelCloud's vertices format; export centroid_abs or centroid_rel");

    vn_stated_box box;
    VN_TRY(vn_label_json_name(object, "name", label, error));
    VN_TRY(vn_label_json_triple(object, "centroid", NULL, box.centre, error));
    VN_TRY(vn_label_json_triple(object, "dimensions", sizes, box.size, error));
    VN_TRY(vn_label_json_triple(object, "rotations", NULL, box.angles, error));

    double angle = largest_angle(object);
    if (unit == VN_ANGLES_UNKNOWN && angle > 0)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "the rotation %g may be degrees or radians; put a _classes.json beside the labels that holds "
                       "{\"format\": \"centroid_abs\"} for degrees, or \"centroid_rel\" for radians",
                       angle);
    if (unit == VN_ANGLES_RADIANS && angle > MOST_RADIANS)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "the rotation %g cannot be the radians that _classes.json promises; for degrees, set its "
                       "\"format\" to \"centroid_abs\"",
                       angle);

    for (size_t axis = 0; axis < 3 && unit == VN_ANGLES_DEGREES; axis++)
        box.angles[axis] *= M_PI / 180;
    return vn_label_set_box(label, &box, error);
}

vn_status vn_labelcloud_parse_classes(const char *name, const vn_bytes *bytes, vn_angle_unit *angles, vn_error *error)
{
    vn_text text;
    json_t *root;
    VN_TRY(vn_label_text_open(name, bytes, &text, error));
    VN_TRY(vn_label_json_load(&text, &root, error));

    const json_t *value = json_object_get(root, "format");
    const vn_field format = {json_is_string(value) ? json_string_value(value) : "", json_string_length(value)};
    *angles = vn_field_is(format, "centroid_abs")   ? VN_ANGLES_DEGREES
              : vn_field_is(format, "centroid_rel") ? VN_ANGLES_RADIANS
                                                    : VN_ANGLES_UNKNOWN;

    /* "kitti" is KITTI's own rows; "kitti_untransformed" looks the same, but is in another frame. */
    vn_status status = VN_OK;
    if (*angles == VN_ANGLES_UNKNOWN && format.length && !vn_field_is(format, "kitti"))
        status = VN_FAIL(error, VN_BAD_INPUT,
                         "%s: labelCloud's format \"%.*s\" is not supported; export centroid_abs or centroid_rel", name,
                         VN_FIELD_QUOTE(format));
    json_decref(root);
    return status;
}
