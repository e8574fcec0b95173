/* Datumaro, and CVAT's "Datumaro 3D": {"categories": {"label": {"labels": [...]}}, "items": [...]}. An item is a frame,
 * and its cuboids have a centre, radians about x, y and z, and a size along those axes. */
#include "datasets/labels/formats.h"
#include "datasets/labels/tables.h"

typedef struct {
    const char *name;
    const vn_frame_sink *sink;
    json_t *classes;
    vn_labels labels;
} datumaro_reader;

static vn_status keep_classes(void *context, const json_t *categories, vn_error *error)
{
    (void)error;
    datumaro_reader *reader = context;
    if (!reader->classes)
        reader->classes = json_incref(json_object_get(json_object_get(categories, "label"), "labels"));
    return VN_OK;
}

static vn_status add_cuboid(datumaro_reader *reader, const json_t *cuboid, vn_error *error)
{
    const json_t *id = json_object_get(cuboid, "label_id");
    const double index = json_is_number(id) ? json_number_value(id) : -1;
    if (index < 0 || index >= (double)json_array_size(reader->classes) || index != (double)(size_t)index)
        return VN_FAIL(error, VN_BAD_INPUT, "needs a \"label_id\" that is one of the %zu labels in \"categories\"",
                       json_array_size(reader->classes));

    vn_label label;
    vn_stated_box box;
    VN_TRY(vn_label_json_name(json_array_get(reader->classes, (size_t)index), "name", &label, error));
    VN_TRY(vn_label_json_array(json_object_get(cuboid, "position"), "position", box.centre, error));
    VN_TRY(vn_label_json_array(json_object_get(cuboid, "scale"), "scale", box.size, error));
    VN_TRY(vn_label_json_array(json_object_get(cuboid, "rotation"), "rotation", box.angles, error));
    VN_TRY(vn_label_set_box(&label, &box, error));
    return vn_labels_add(&reader->labels, &label, error);
}

/* CVAT marks the frame in which a track has ended with one more cuboid, that is `outside`. */
static bool is_object(const json_t *annotation)
{
    const char *type = json_string_value(json_object_get(annotation, "type"));
    return (!type || vn_field_is(vn_field_of(type), "cuboid_3d")) &&
           !json_is_true(json_object_get(json_object_get(annotation, "attributes"), "outside"));
}

static vn_status read_cuboids(datumaro_reader *reader, const json_t *annotations, vn_error *error)
{
    vn_labels_clear(&reader->labels);
    if (!json_is_array(annotations))
        return VN_FAIL(error, VN_BAD_INPUT, "needs \"annotations\", an array that may be empty");

    for (size_t i = 0; i < json_array_size(annotations); i++) {
        const json_t *annotation = json_array_get(annotations, i);
        vn_status status = is_object(annotation) ? add_cuboid(reader, annotation, error) : VN_OK;
        if (status != VN_OK) {
            vn_error_prefix(error, "annotation %zu", i + 1);
            return status;
        }
    }
    return VN_OK;
}

static vn_status read_item(void *context, const json_t *item, vn_error *error)
{
    datumaro_reader *reader = context;
    const char *id = json_string_value(json_object_get(item, "id"));
    const char *path = json_string_value(json_object_get(json_object_get(item, "point_cloud"), "path"));
    if (!id)
        return VN_FAIL(error, VN_BAD_INPUT, "an item needs \"id\", the frame's name in quotes");

    vn_error problem;
    const vn_status status = read_cuboids(reader, json_object_get(item, "annotations"), &problem);
    if (status == VN_NO_MEMORY)
        return VN_FAIL(error, status, "%s", problem.message);
    if (status != VN_OK)
        vn_error_prefix(&problem, "%s: item %.100s", reader->name, id);
    return reader->sink->take(reader->sink->context, vn_field_of(path && *path ? path : id), &reader->labels,
                              status == VN_OK ? NULL : &problem, error);
}

vn_status vn_datumaro_read(vn_excerpt text, const vn_frame_sink *sink, vn_error *error)
{
    datumaro_reader reader = {.name = text.name, .sink = sink};
    vn_status status = vn_json_walk(text, "categories", keep_classes, &reader, error);
    if (status == VN_OK)
        status = vn_json_walk(text, "items", read_item, &reader, error);
    json_decref(reader.classes);
    vn_labels_free(&reader.labels);
    return status;
}
