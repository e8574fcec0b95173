/* Supervisely, as CVAT's "Sly Point Cloud Format" has it: a figure holds the box, in radians and with dimensions.x
 * along the heading, and names the element of "objects" that holds its class. */
#include "datasets/labels/formats.h"

vn_status vn_supervisely_read_object(const json_t *figure, const vn_json_file *file, vn_label *label, vn_error *error)
{
    const char *type = json_string_value(json_object_get(figure, "geometryType"));
    if (type && !vn_field_is(vn_field_of(type), "cuboid_3d"))
        return VN_FAIL(error, VN_BAD_INPUT, "is not a cuboid_3d; export the boxes alone");

    const json_t *objects = json_object_get(file->root, "objects");
    const json_t *key = json_object_get(figure, "objectKey");
    if (json_array_size(objects) > VN_MAX_OBJECTS)
        return VN_FAIL(error, VN_BAD_INPUT, "a frame may have at most %d objects", VN_MAX_OBJECTS);

    size_t place = 0;
    while (place < json_array_size(objects) && !json_equal(json_object_get(json_array_get(objects, place), "key"), key))
        place++;
    if (place == json_array_size(objects))
        return VN_FAIL(error, VN_BAD_INPUT, "needs an \"objectKey\" that is the \"key\" of one of the \"objects\"");

    vn_stated_box box;
    const json_t *geometry = json_object_get(figure, "geometry");
    VN_TRY(vn_label_json_name(json_array_get(objects, place), "classTitle", label, error));
    VN_TRY(vn_label_json_triple(geometry, "position", NULL, box.centre, error));
    VN_TRY(vn_label_json_triple(geometry, "dimensions", NULL, box.size, error));
    VN_TRY(vn_label_json_triple(geometry, "rotation", NULL, box.angles, error));
    return vn_label_set_box(label, &box, error);
}
