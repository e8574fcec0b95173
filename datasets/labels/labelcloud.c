/* labelCloud: {"name": NAME, "centroid": XYZ, "dimensions": LWH, "rotations": XYZ}, or a name and "vertices". Only
 * _classes.json says whether the rotations are degrees or radians, and what its rows in KITTI's columns mean. */
#include <math.h>

#include "core/memory.h"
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

/* The corners go round the bottom from the right rear to the left rear, and then round the top. */
static vn_status read_vertices(const json_t *vertices, vn_label *label, vn_error *error)
{
    static const int sides[8][3] = {{-1, -1, -1}, {-1, 1, -1}, {1, 1, -1}, {1, -1, -1},
                                    {-1, -1, 1},  {-1, 1, 1},  {1, 1, 1},  {1, -1, 1}};
    if (json_array_size(vertices) != VN_COUNT(sides))
        return VN_FAIL(error, VN_BAD_INPUT, "needs eight \"vertices\"");

    vn_stated_box box = {0};
    double corners[8][3];
    double edges[3][3] = {0}; /* the mean of the four along each of the box's axes */
    for (size_t i = 0; i < 8; i++) {
        VN_TRY(vn_label_json_array(json_array_get(vertices, i), "vertices", corners[i], error));
        for (size_t j = 0; j < 3; j++) {
            box.centre[j] += corners[i][j] / 8;
            for (size_t axis = 0; axis < 3; axis++)
                edges[axis][j] += sides[i][axis] * corners[i][j] / 4;
        }
    }
    for (size_t axis = 0; axis < 3; axis++)
        box.size[axis] = hypot(hypot(edges[axis][0], edges[axis][1]), edges[axis][2]);

    const double tolerance = 0.02 + 0.01 * box.size[0]; /* for rounded numbers */
    for (size_t i = 0; i < 8; i++) {
        for (size_t j = 0; j < 3; j++) {
            const double reach = sides[i][0] * edges[0][j] + sides[i][1] * edges[1][j] + sides[i][2] * edges[2][j];
            if (fabs(box.centre[j] + reach / 2 - corners[i][j]) > tolerance)
                return VN_FAIL(error, VN_BAD_INPUT, "the \"vertices\" are not a box's corners in labelCloud's order");
        }
    }
    box.angles[0] = atan2(hypot(edges[2][0], edges[2][1]), edges[2][2]); /* how far it leans, either way */
    box.angles[2] = atan2(edges[0][1], edges[0][0]);
    return vn_label_set_box(label, &box, error);
}

vn_status vn_labelcloud_read_object(const json_t *object, const vn_json_file *file, vn_label *label, vn_error *error)
{
    static const char *const sizes[] = {"length", "width", "height"};
    const vn_angle_unit unit = file->angles;
    VN_TRY(vn_label_json_name(object, "name", label, error));
    if (json_object_get(object, "vertices"))
        return read_vertices(json_object_get(object, "vertices"), label, error);

    vn_stated_box box;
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

vn_status vn_labelcloud_parse_classes(const char *name, const vn_bytes *bytes, vn_label_context *context,
                                      vn_error *error)
{
    vn_text text;
    json_t *root;
    VN_TRY(vn_label_text_open(name, bytes, &text, error));
    VN_TRY(vn_label_json_load(&text, context->memory, &root, error));

    const json_t *value = json_object_get(root, "format");
    const vn_field format = {json_is_string(value) ? json_string_value(value) : "", json_string_length(value)};
    context->angles = vn_field_is(format, "centroid_abs")   ? VN_ANGLES_DEGREES
                      : vn_field_is(format, "centroid_rel") ? VN_ANGLES_RADIANS
                                                            : VN_ANGLES_UNKNOWN;
    context->rows = vn_field_is(format, "kitti")                 ? VN_ROWS_LABELCLOUD
                    : vn_field_is(format, "kitti_untransformed") ? VN_ROWS_LIDAR
                                                                 : VN_ROWS_KITTI;

    vn_status status = VN_OK;
    if (format.length && !vn_field_is_any(format, "centroid_abs centroid_rel vertices kitti kitti_untransformed"))
        status = VN_FAIL(error, VN_BAD_INPUT,
                         "%s: the format \"%.*s\" is none of labelCloud's centroid_abs, centroid_rel, vertices, kitti "
                         "and kitti_untransformed",
                         name, VN_FIELD_QUOTE(format));
    json_decref(root);
    return status;
}
