/* Label files with a row per object. A header, or else a row's length, tells KITTI from OpenPCDet. */
#include "datasets/labels/formats.h"
#include "datasets/labels/rows.h"
#include "datasets/table.h"

#define KITTI_HEADER "name truncation occlusion alpha left top right bottom height width length x y z ry"
#define OPENPCDET_HEADER "x y z length width height yaw name"

enum {
    OPENPCDET_FIELDS = 8, /* either may have a score after these */
    KITTI_FIELDS = 15,
    TRACKING_FIELDS = 17,
    MAX_COLUMNS = 64,
    NAMES_OF_A_HEADER = 3, /* a line with fewer known names may be any title */
};

/* The names of each column, as vn_field_plain spells them. */
static const char *const synonyms[] = {
    "name type class label category classname categoryname objtype",
    "truncation truncated",
    "occlusion occluded",
    "alpha",
    "left bboxleft xmin x1",
    "top bboxtop ymin y1",
    "right bboxright xmax x2",
    "bottom bboxbottom ymax y2",
    "height h dz sizez",
    "width w dy sizey",
    "length l dx sizex",
    "x cx centerx centrex posx locx",
    "y cy centery centrey posy locy",
    "z cz centerz centrez posz locz",
    "ry rotationy roty",
    "yaw heading headingangle angle rotation rz rotationz rotz",
    "score confidence conf",
    "frame frameid",
};

typedef struct {
    size_t places[KITTI_FIELDS + 1]; /* the column of each field of KITTI's or OpenPCDet's row */
    size_t count;                    /* of those fields, with the score if there is one */
} label_columns;

/* The index of its synonyms, or their number if the name means nothing here. */
static size_t meaning_of(vn_field name)
{
    char buffer[VN_NAME_SIZE];
    name = vn_field_plain(name, buffer, sizeof buffer);
    size_t meaning = 0;
    while (meaning < VN_COUNT(synonyms) && !vn_field_is_any(name, synonyms[meaning]))
        meaning++;
    return meaning;
}

/* Fails unless the names state a box in just one way. `known` is set even then. */
static vn_status read_header(const vn_table_header *header, label_columns *columns, size_t *known, vn_error *error)
{
    size_t places[VN_COUNT(synonyms) + 1] = {0};
    size_t uses[VN_COUNT(synonyms) + 1] = {0};
    for (size_t i = 0; i < vn_min(header->count, MAX_COLUMNS); i++) {
        size_t meaning = meaning_of(header->names[i]);
        places[meaning] = i;
        uses[meaning]++;
        *known += meaning < VN_COUNT(synonyms);
    }
    if (header->count > MAX_COLUMNS)
        return VN_TEXT_FAIL(&header->line, error, "the header has more columns than the limit of %d; remove some",
                            MAX_COLUMNS);
    if (uses[meaning_of(vn_field_of("frame"))])
        return VN_TEXT_FAIL(&header->line, error,
                            "the header has a column of frames; give each frame a file, without it");

    bool kitti = uses[meaning_of(vn_field_of("ry"))] || uses[meaning_of(vn_field_of("alpha"))];
    vn_field names = vn_field_of(kitti ? KITTI_HEADER " score" : OPENPCDET_HEADER " score");
    columns->count = (size_t)(kitti ? KITTI_FIELDS : OPENPCDET_FIELDS) + (uses[meaning_of(vn_field_of("score"))] > 0);
    for (size_t i = 0; i < columns->count; i++) {
        vn_field name = vn_field_take_word(&names, " ");
        size_t meaning = meaning_of(name);
        if (uses[meaning] != 1)
            return VN_TEXT_FAIL(
                &header->line, error,
                "the header has %s column for \"%.*s\"; in metres and radians, name these once each: %s",
                uses[meaning] ? "more than one" : "no", VN_FIELD_QUOTE(name), kitti ? KITTI_HEADER : OPENPCDET_HEADER);
        columns->places[i] = places[meaning];
    }
    return VN_OK;
}

static bool is_header(const vn_table_header *header)
{
    vn_error error;
    size_t known = 0;
    if (header->count < (header->is_comment ? OPENPCDET_FIELDS : NAMES_OF_A_HEADER))
        return false;
    return read_header(header, &(label_columns){0}, &known, &error) == VN_OK ||
           (!header->is_comment && known >= NAMES_OF_A_HEADER);
}

/* Between a spreadsheet's tabs, a name may hold spaces. Other tabs only line up the columns. */
static vn_text with_tabs_if_they_fit(vn_text row)
{
    vn_text rest = vn_text_prefer_tabs(row);
    size_t count = 0;
    size_t words = 0;
    for (vn_field cell; rest.separator != row.separator && vn_text_next_field(&rest, &cell); count++)
        words += !vn_field_is_number(cell);
    return count >= OPENPCDET_FIELDS && words <= 1 ? vn_text_prefer_tabs(row) : row;
}

/* A comment that is not as wide as the rows is no header, if it only retells their format's own order. */
static vn_status find_columns(vn_table *table, label_columns *columns, vn_error *error)
{
    vn_table_header *header = &table->header;
    bool is_remark = header->is_comment && header->count != vn_text_width(with_tabs_if_they_fit(table->row));
    if (header->count)
        VN_TRY(read_header(header, columns, &(size_t){0}, error));
    for (size_t i = 0; i < columns->count; i++) {
        vn_field unit = header->units[columns->places[i]];
        if (unit.length && vn_metres_in(unit) != 1 && !vn_field_is_any(unit, "rad radians px pixels"))
            return VN_TEXT_FAIL(&header->line, error,
                                "the unit \"%.*s\" is not m, rad or px; save the boxes in metres and radians",
                                VN_FIELD_QUOTE(unit));
        is_remark &= columns->places[i] == i + (table->row.separator == ' ' ? columns->places[0] : 0);
    }

    if (is_remark)
        header->count = columns->count = 0;
    return header->count ? VN_OK : vn_table_check_title(table, OPENPCDET_HEADER, error);
}

typedef struct {
    vn_field fields[KITTI_FIELDS + 1]; /* in their format's order */
    size_t count;
    vn_label_format format;
    bool scored;
} label_row;

/* mmdetection3d's Waymo may have a track's id after the camera's number. */
static bool ends_with_track(const vn_table *table)
{
    const vn_field *cells = table->cells;
    return table->count == KITTI_FIELDS + 2 && !vn_field_is_number(cells[0]) && vn_field_is_number(cells[1]) &&
           vn_field_is_any(cells[KITTI_FIELDS], "0 1 2 3 4") && !vn_field_is_number(cells[KITTI_FIELDS + 1]);
}

static vn_status take_row(vn_table *table, const label_columns *columns, label_row *row, vn_error *error)
{
    VN_TRY(vn_table_read_row(table, table->header.count, 0, error));
    *row = (label_row){.count = columns->count ? columns->count : table->count - ends_with_track(table)};
    for (size_t i = 0; i < vn_min(row->count, VN_COUNT(row->fields)); i++)
        row->fields[i] = table->cells[columns->count ? columns->places[i] : i];

    /* A KITTI row that is cut short starts with a word and goes on with numbers. */
    row->scored = row->count == KITTI_FIELDS + 1 || row->count == OPENPCDET_FIELDS + 1;
    if (row->count - row->scored == KITTI_FIELDS)
        row->format = VN_LABELS_KITTI;
    else if (row->count - row->scored == OPENPCDET_FIELDS &&
             (vn_field_is_number(row->fields[0]) || !vn_field_is_number(row->fields[OPENPCDET_FIELDS - 1])))
        row->format = VN_LABELS_OPENPCDET;
    else if (row->count >= TRACKING_FIELDS && vn_field_is_number(row->fields[0]) && !vn_field_is_number(row->fields[2]))
        return VN_TEXT_FAIL(&table->row, error,
                            "looks like KITTI's tracking labels; split them into a file for each frame, "
                            "without the first two columns");
    else
        return VN_TEXT_FAIL(
            &table->row, error,
            "has %zu fields, and is neither KITTI's row (15, name first) nor OpenPCDet's (" OPENPCDET_HEADER
            "), with or without a score; name other columns in a header, and give a remark its own line, starting with "
            "#",
            row->count);

    vn_field after_name = row->fields[row->format == VN_LABELS_KITTI ? 1 : OPENPCDET_FIELDS];
    if (row->scored && table->row.separator == ' ' && !vn_field_is_number(after_name))
        return VN_TEXT_FAIL(&table->row, error, "\"%.*s\" is not a number; join a class name's words with underscores",
                            VN_FIELD_QUOTE(after_name));
    return VN_OK;
}

/* The name, and the numbers on both sides of it. */
static vn_status add_label(vn_text *text, const label_row *row, vn_labels *labels, vn_error *error)
{
    bool kitti = row->format == VN_LABELS_KITTI;
    size_t name = kitti ? 0 : OPENPCDET_FIELDS - 1;
    double numbers[VN_MAX_ROW_NUMBERS] = {0};
    VN_TRY(vn_row_numbers(text, row->fields, name, numbers, error));
    VN_TRY(vn_row_numbers(text, row->fields + name + 1, row->count - name - 1, numbers + name, error));

    const vn_stated_box box = {
        {numbers[0], numbers[1], numbers[2]}, {numbers[3], numbers[4], numbers[5]}, {0, 0, numbers[6]}};
    vn_label label;
    vn_status status = vn_label_from_name(row->fields[name], &label, error);
    if (status == VN_OK && row->scored)
        label.score = numbers[row->count - 2];
    if (status == VN_OK)
        status = kitti ? vn_kitti_read_row(numbers, row->scored, &label, error) : vn_label_set_box(&label, &box, error);
    if (status == VN_OK)
        status = vn_labels_add(labels, &label, error);
    if (status != VN_OK)
        vn_error_prefix(error, "%s: line %zu", text->name, text->line_number);
    return status;
}

vn_status vn_labels_parse_text(vn_text *text, vn_labels *labels, vn_error *error)
{
    vn_table table;
    label_columns columns = {0};
    VN_TRY(vn_table_open(*text, is_header, &table, error));
    VN_TRY(find_columns(&table, &columns, error));

    size_t first_count = 0;
    for (*text = table.row; text->line.length; vn_table_next_row(text)) {
        label_row row;
        table.row = with_tabs_if_they_fit(*text);
        VN_TRY(take_row(&table, &columns, &row, error));

        /* Tools that add a column to objects' rows leave DontCare's as they were. */
        bool is_counted = !vn_field_is(row.fields[0], "DontCare");
        if ((labels->count && row.format != labels->format) || (is_counted && first_count && row.count != first_count))
            return VN_TEXT_FAIL(text, error,
                                "has %zu fields, unlike the rows above it; give every row the same columns", row.count);
        if (is_counted) {
            first_count = row.count;
            labels->scored = row.scored;
        }

        labels->format = row.format;
        VN_TRY(add_label(text, &row, labels, error));
    }
    return VN_OK;
}
