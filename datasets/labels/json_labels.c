/* Label files in JSON. An array, or "objs", is SUSTechPOINTS; "objects" is labelCloud. */
#include <math.h>
#include <string.h>

#include "datasets/labels/formats.h"
#include "datasets/labels/rows.h"

vn_status vn_label_json_load(const vn_text *text, json_t **root, vn_error *error)
{
    json_error_t fault;
    *root = json_loadb(text->start, (size_t)(text->end - text->start), JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL,
                       &fault);
    if (*root)
        return VN_OK;
    if (json_error_code(&fault) == json_error_out_of_memory)
        return VN_FAIL(error, VN_NO_MEMORY, "%s: out of memory", text->name);

    bool cut_short = json_error_code(&fault) == json_error_premature_end_of_input;
    return VN_FAIL(error, VN_BAD_INPUT, "%s: line %d: %s: %s", text->name, fault.line,
                   cut_short ? "the file is cut short" : "is not valid JSON", fault.text);
}

vn_status vn_label_json_name(const json_t *object, const char *key, vn_label *label, vn_error *error)
{
    const char *name = json_string_value(json_object_get(object, key));
    if (!name)
        return VN_FAIL(error, VN_BAD_INPUT, "needs \"%s\", the class name in quotes", key);

    name += strspn(name, " ");
    size_t length = strlen(name);
    while (length && name[length - 1] == ' ')
        length--;
    return vn_label_from_name((vn_field){name, length}, label, error);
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

static vn_status read_objects(const json_t *root, vn_angle_unit angles, vn_labels *labels, vn_error *error)
{
    const json_t *objects = json_object_get(root, "objects");
    labels->format = objects ? VN_LABELS_LABELCLOUD : VN_LABELS_SUSTECHPOINTS;
    if (!objects)
        objects = json_is_array(root) ? root : json_object_get(root, "objs");
    if (!json_is_array(objects))
        return VN_FAIL(error, VN_BAD_INPUT, "is neither SUSTechPOINTS' array of objects nor labelCloud's \"objects\"");

    if (angles == VN_ANGLES_UNKNOWN)
        angles = vn_labelcloud_evident_unit(objects);
    for (size_t i = 0; i < json_array_size(objects); i++) {
        const json_t *object = json_array_get(objects, i);
        vn_label label;
        vn_status status = labels->format == VN_LABELS_LABELCLOUD
                               ? vn_labelcloud_read_object(object, angles, &label, error)
                               : vn_sustechpoints_read_object(object, &label, error);
        if (status == VN_OK)
            status = vn_labels_add(labels, &label, error);
        if (status != VN_OK) {
            vn_error_prefix(error, "object %zu", i + 1);
            return status;
        }
    }
    return VN_OK;
}

vn_status vn_labels_parse_json(const vn_text *text, vn_angle_unit angles, vn_labels *labels, vn_error *error)
{
    vn_text ahead = *text;
    ahead.keep_comments = true;
    if (!vn_text_next_line(&ahead))
        return VN_OK;

    json_t *root;
    VN_TRY(vn_label_json_load(text, &root, error));
    vn_status status = read_objects(root, angles, labels, error);
    json_decref(root);
    if (status != VN_OK)
        vn_error_prefix(error, "%s", text->name);
    return status;
}
