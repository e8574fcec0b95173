#include "datasets/labels/labels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/box.h"
#include "core/memory.h"
#include "datasets/labels/formats.h"
#include "datasets/labels/kitti.h"
#include "datasets/labels/rows.h"

_Static_assert(sizeof(vn_label) == VN_NAME_SIZE + sizeof(vn_box) + sizeof(uint32_t) + 15 * sizeof(double),
               "a label has no padding");

size_t vn_labels_extension_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && vn_field_is_any(vn_field_of(dot), ".txt .csv .json") ? strlen(dot) : 0;
}

vn_status vn_label_text_open(const char *name, const vn_bytes *bytes, vn_text *text, vn_error *error)
{
    if (bytes->size > VN_MAX_LABEL_BYTES)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is larger than the limit of %zu MiB for a label file", name,
                       VN_MAX_LABEL_BYTES / VN_MIB);
    return vn_text_open(name, bytes, text, error);
}

void vn_labels_clear(vn_labels *labels)
{
    *labels = (vn_labels){.items = labels->items, .capacity = labels->capacity};
}

vn_status vn_labels_parse(const char *name, const vn_bytes *bytes, const vn_label_context *context, vn_labels *labels,
                          vn_error *error)
{
    const vn_label_context known = context ? *context : (vn_label_context){0};
    vn_labels_clear(labels);
    if (!vn_labels_extension_length(name))
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: is not named as a label file is; give it the extension .txt, .csv or .json", name);

    vn_text text;
    VN_TRY(vn_label_text_open(name, bytes, &text, error));
    vn_status status = vn_field_ends_with(vn_field_of(name), ".json")
                           ? vn_labels_parse_json(&text, &known, labels, error)
                           : vn_labels_parse_text(&text, labels, error);
    if (status != VN_OK)
        vn_labels_clear(labels);
    vn_kitti_interpret(labels, &known);
    return status;
}

vn_status vn_labels_add(vn_labels *labels, const vn_label *label, vn_error *error)
{
    if (labels->count >= VN_MAX_OBJECTS)
        return VN_FAIL(error, VN_BAD_INPUT, "a frame may have at most %d objects", VN_MAX_OBJECTS);

    vn_label *items = vn_grow(labels->items, &labels->capacity, labels->count + 1, sizeof *items, error);
    if (!items)
        return VN_NO_MEMORY;

    labels->items = items;
    items[labels->count++] = *label;
    return VN_OK;
}

void vn_labels_free(vn_labels *labels)
{
    free(labels->items);
    *labels = (vn_labels){0};
}

vn_label vn_label_of(const char *name, const vn_box *box, double score)
{
    vn_label label = {.box = *box, .score = score};
    memcpy(label.name, name, strnlen(name, VN_NAME_SIZE - 1));
    return label;
}

/* Names end up in JSON and on terminals. */
static bool is_printable(vn_field name)
{
    bool ascii = true;
    for (size_t i = 0; i < name.length; i++) {
        unsigned char c = (unsigned char)name.start[i];
        if (c < ' ' || c == 0x7F)
            return false;
        ascii &= c < 0x80;
    }

    json_t *utf8 = ascii ? NULL : json_stringn(name.start, name.length);
    bool printable = ascii || utf8;
    json_decref(utf8);
    return printable;
}

vn_status vn_label_from_name(vn_field name, vn_label *label, vn_error *error)
{
    if (!name.length)
        return VN_FAIL(error, VN_BAD_INPUT, "the class name is empty; name the object, or remove it");
    if (!is_printable(name))
        return VN_FAIL(error, VN_BAD_INPUT,
                       "the class name has a control character or is not UTF-8; retype it, and save the file as UTF-8");
    if (name.length >= VN_NAME_SIZE)
        return VN_FAIL(error, VN_BAD_INPUT, "the class name \"%.*s...\" is longer than %d bytes; shorten it",
                       VN_FIELD_QUOTE(name), VN_NAME_SIZE - 1);

    *label = (vn_label){.dont_care = vn_field_is(name, "DontCare"), .score = 1};
    memcpy(label->name, name.start, name.length);
    return VN_OK;
}

vn_status vn_label_check_size(const double size[3], vn_error *error)
{
    if ((float)size[0] > 0 && (float)size[1] > 0 && (float)size[2] > 0)
        return VN_OK;
    return VN_FAIL(error, VN_BAD_INPUT,
                   "the length, width and height are %g, %g and %g, but must be positive; correct or remove the object",
                   size[0], size[1], size[2]);
}

vn_status vn_label_set_box(vn_label *label, const vn_stated_box *box, vn_error *error)
{
    if (label->dont_care)
        return VN_OK;

    VN_TRY(vn_label_check_size(box->size, error));
    if (cos(box->angles[0]) * cos(box->angles[1]) < M_SQRT1_2 || cos(box->angles[0]) < 0)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "the box leans by more than 45 degrees, but boxes are upright; turn it about z only");

    float yaw = (float)vn_wrap_angle(box->angles[2], -M_PI, 2 * M_PI);
    label->box = (vn_box){(float)box->centre[0],
                          (float)box->centre[1],
                          (float)box->centre[2],
                          (float)box->size[0],
                          (float)box->size[1],
                          (float)box->size[2],
                          yaw};
    return VN_OK;
}

static int folded(char c)
{
    return vn_lower(vn_row_letter(c));
}

bool vn_same_class(const char *a, const char *b)
{
    while (*a && *b && folded(*a) == folded(*b)) {
        a++;
        b++;
    }
    return !*a && !*b;
}

size_t vn_class_find(const vn_class_list *classes, const char *name)
{
    size_t index = 0;
    while (index < classes->count && !vn_same_class(classes->names[index], name))
        index++;
    return index;
}
