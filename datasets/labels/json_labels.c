/* Label files in JSON. Each format keeps its array of objects under another key. */
#include <math.h>

#include "core/json.h"
#include "core/memory.h"
#include "datasets/labels/formats.h"
#include "datasets/labels/rows.h"

vn_status vn_label_json_load(const vn_text *text, size_t memory, json_t **root, vn_error *error)
{
    const size_t size = (size_t)(text->end - text->start);
    VN_TRY(vn_json_check_room(text->name, text->start, size, memory, error));
    vn_status status = vn_json_load(text->start, size, JSON_DECODE_INT_AS_REAL, root, error);
    if (status != VN_OK)
        vn_error_prefix(error, "%s", text->name);
    return status;
}

vn_status vn_label_json_name(const json_t *object, const char *key, vn_label *label, vn_error *error)
{
    const char *name = json_string_value(json_object_get(object, key));
    if (!name)
        return VN_FAIL(error, VN_BAD_INPUT, "needs \"%s\", the class name in quotes", key);
    return vn_label_from_name(vn_field_trim(vn_field_of(name), " "), label, error);
}

vn_status vn_label_json_triple(const json_t *object, const char *key, const char *const *names, double triple[3],
                               vn_error *error)
{
    static const char *const axes[] = {"x", "y", "z"};
    for (size_t i = 0; i < 3; i++) {
        const char *name = (names ? names : axes)[i];
        const json_t *number = json_object_get(json_object_get(object, key), name);
        triple[i] = json_number_value(number);
        if (!json_is_number(number) || fabs(triple[i]) > VN_MAX_MAGNITUDE)
            return VN_FAIL(error, VN_BAD_INPUT, "needs \"%s\" in \"%s\": a number below %g, without quotes", name, key,
                           VN_MAX_MAGNITUDE);
    }
    return VN_OK;
}

vn_status vn_label_json_array(const json_t *array, const char *name, double triple[3], vn_error *error)
{
    for (size_t i = 0; i < 3; i++) {
        const json_t *number = json_array_get(array, i);
        triple[i] = json_number_value(number);
        if (json_array_size(array) != 3 || !json_is_number(number) || fabs(triple[i]) > VN_MAX_MAGNITUDE)
            return VN_FAIL(error, VN_BAD_INPUT, "needs \"%s\": an array of three numbers below %g, without quotes",
                           name, VN_MAX_MAGNITUDE);
    }
    return VN_OK;
}

typedef struct {
    const char *key; /* NULL if the file is the array */
    vn_label_format format;
    vn_status (*read_object)(const json_t *object, const vn_json_file *file, vn_label *label, vn_error *error);
} json_format;

static const json_format formats[] = {
    {"figures", VN_LABELS_SUPERVISELY, vn_supervisely_read_object}, /* which has "objects" too */
    {"objects", VN_LABELS_LABELCLOUD, vn_labelcloud_read_object},
    {"objs", VN_LABELS_SUSTECHPOINTS, vn_sustechpoints_read_object},
    {NULL, VN_LABELS_SUSTECHPOINTS, vn_sustechpoints_read_object},
};

static vn_status read_objects(const json_format *format, const json_t *objects, vn_json_file file, vn_labels *labels,
                              vn_error *error)
{
    labels->format = format->format;
    if (file.angles == VN_ANGLES_UNKNOWN)
        file.angles = vn_labelcloud_evident_unit(objects);
    for (size_t i = 0; i < json_array_size(objects); i++) {
        vn_label label;
        vn_status status = format->read_object(json_array_get(objects, i), &file, &label, error);
        if (status == VN_OK)
            status = vn_labels_add(labels, &label, error);
        if (status != VN_OK) {
            vn_error_prefix(error, "object %zu", i + 1);
            return status;
        }
    }
    return VN_OK;
}

static vn_status read_root(const json_t *root, vn_angle_unit angles, vn_labels *labels, vn_error *error)
{
    for (size_t i = 0; i < VN_COUNT(formats); i++) {
        const json_t *objects = formats[i].key ? json_object_get(root, formats[i].key) : root;
        if (json_is_array(objects))
            return read_objects(&formats[i], objects, (vn_json_file){root, angles}, labels, error);
    }
    return VN_FAIL(
        error, VN_BAD_INPUT,
        "is neither SUSTechPOINTS' array of objects nor labelCloud's \"objects\" nor Supervisely's \"figures\"");
}

vn_status vn_labels_parse_json(const vn_text *text, const vn_label_context *context, vn_labels *labels, vn_error *error)
{
    vn_text ahead = *text;
    if (!vn_text_next_line_or_comment(&ahead))
        return VN_OK;

    json_t *root;
    VN_TRY(vn_label_json_load(text, context->memory, &root, error));
    vn_status status = read_root(root, context->angles, labels, error);
    json_decref(root);
    if (status != VN_OK)
        vn_error_prefix(error, "%s", text->name);
    return status;
}
