/* Label files with a row per object. A row's length tells KITTI from OpenPCDet. */
#include "core/memory.h"
#include "datasets/labels/formats.h"
#include "datasets/labels/rows.h"

enum {
    OPENPCDET_FIELDS = 8, /* either may have a score after these */
    KITTI_FIELDS = 15,
    TRACKING_FIELDS = 17,
};

typedef struct {
    vn_field fields[KITTI_FIELDS + 1];
    size_t count;
    vn_label_format format; /* blank if the row fits neither */
    bool scored;
} label_row;

static label_row take_row(vn_text *text)
{
    label_row row = {0};
    row.count = vn_text_fields(text, row.fields, VN_COUNT(row.fields));
    row.scored = row.count == KITTI_FIELDS + 1 || row.count == OPENPCDET_FIELDS + 1;
    if (row.count - row.scored == KITTI_FIELDS)
        row.format = VN_LABELS_KITTI;

    /* A KITTI row that is cut short starts with a word and goes on with numbers. */
    if (row.count - row.scored == OPENPCDET_FIELDS &&
        (vn_field_is_number(row.fields[0]) || !vn_field_is_number(row.fields[OPENPCDET_FIELDS - 1])))
        row.format = VN_LABELS_OPENPCDET;
    return row;
}

static vn_status check_shape(const vn_text *text, const label_row *row, vn_error *error)
{
    bool has_numbers = false;
    for (size_t i = 0; i < vn_min(row->count, VN_COUNT(row->fields)); i++)
        has_numbers |= vn_field_is_number(row->fields[i]);
    if (!has_numbers)
        return VN_TEXT_FAIL(text, error, "has no numbers; if it is a title or a header, remove it or start it with #");

    if (row->count >= TRACKING_FIELDS && vn_field_is_number(row->fields[0]) && !vn_field_is_number(row->fields[2]))
        return VN_TEXT_FAIL(text, error,
                            "looks like KITTI's tracking labels; split them into a file for each frame, "
                            "without the first two columns");
    if (row->format == VN_LABELS_BLANK)
        return VN_TEXT_FAIL(text, error,
                            "has %zu fields, but needs KITTI's 15 (name first) or OpenPCDet's 8 (x y z length width "
                            "height yaw name), and perhaps a score; start a remark with #",
                            row->count);

    size_t after_name = row->format == VN_LABELS_KITTI ? 1 : OPENPCDET_FIELDS;
    if (row->scored && !vn_field_is_number(row->fields[after_name]))
        return VN_TEXT_FAIL(text, error, "\"%.*s\" is not a number; join a class name's words with underscores",
                            VN_FIELD_QUOTE(row->fields[after_name]));
    return VN_OK;
}

/* The name, and the numbers on both sides of it. */
static vn_status read_row(vn_text *text, const label_row *row, vn_labels *labels, vn_error *error)
{
    bool kitti = row->format == VN_LABELS_KITTI;
    size_t name = kitti ? 0 : OPENPCDET_FIELDS - 1;
    double numbers[VN_MAX_ROW_NUMBERS];
    VN_TRY(vn_row_numbers(text, row->fields, name, numbers, error));
    VN_TRY(vn_row_numbers(text, row->fields + name + 1, row->count - name - 1, numbers + name, error));

    vn_label label;
    vn_status status = vn_label_from_name(row->fields[name], &label, error);
    if (status == VN_OK && row->scored)
        label.score = numbers[row->count - 2];
    if (status == VN_OK)
        status = kitti ? vn_kitti_read_row(numbers, row->scored, &label, error)
                       : vn_openpcdet_read_row(numbers, &label, error);
    if (status == VN_OK)
        status = vn_labels_add(labels, &label, error);

    if (status != VN_OK)
        vn_error_prefix(error, "%s: line %zu", text->name, text->line_number);
    return status;
}

vn_status vn_labels_parse_text(vn_text *text, vn_labels *labels, vn_error *error)
{
    size_t first_count = 0;
    while (vn_text_next_line(text)) {
        label_row row = take_row(text);
        VN_TRY(check_shape(text, &row, error));

        /* Tools that add a column to objects' rows leave DontCare's as they were. */
        bool is_object = !vn_field_is(row.fields[0], "DontCare");
        if ((labels->count && row.format != labels->format) || (is_object && first_count && row.count != first_count))
            return VN_TEXT_FAIL(text, error,
                                "has %zu fields, unlike the rows above it; give every row the same columns", row.count);
        if (is_object) {
            first_count = row.count;
            labels->scored = row.scored;
        }

        labels->format = row.format;
        VN_TRY(read_row(text, &row, labels, error));
    }
    return VN_OK;
}
