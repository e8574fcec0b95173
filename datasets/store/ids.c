#include "datasets/store/ids.h"

#include <stdio.h>

#include "datasets/table.h"

#define DIGITS "0123456789"
#define WRAPPING " \t\"'[]=" /* of an entry in a program's list, or in a spreadsheet's text cell */

static vn_field without_leading_zeros(vn_field id)
{
    while (id.length > 1 && id.start[0] == '0')
        id = vn_field_after(id, 1);
    return id;
}

static int compare_loosely(const char *a, vn_field b)
{
    return vn_field_compare(without_leading_zeros(vn_field_of(a)), without_leading_zeros(b));
}

int vn_id_compare(const char *a, const char *b)
{
    int order = compare_loosely(a, vn_field_of(b));
    return order != 0 ? order : strcmp(a, b);
}

typedef struct {
    size_t first, count;
} id_range;

static bool is_exactly(const char *id, vn_field field)
{
    return strlen(id) == field.length && memcmp(id, field.start, field.length) == 0;
}

/* The id that is spelled so, or else all that differ from it only in leading zeros and letter case. */
static id_range look_up(const vn_ids *ids, vn_field id)
{
    size_t low = 0;
    for (size_t high = ids->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_loosely(ids->items[middle], id) < 0)
            low = middle + 1;
        else
            high = middle;
    }

    size_t end = low;
    for (; end < ids->count && compare_loosely(ids->items[end], id) == 0; end++) {
        if (is_exactly(ids->items[end], id))
            return (id_range){end, 1};
    }
    return (id_range){low, end - low};
}

size_t vn_ids_find(const vn_ids *ids, vn_field id)
{
    id_range range = look_up(ids, id);
    return range.count == 1 && is_exactly(ids->items[range.first], id) ? range.first : ids->count;
}

/* The last name of a path. What goes on after a file's extension may be several paths, and stays whole. */
static vn_field file_name(vn_field entry)
{
    size_t start = entry.length;
    while (start > 0 && entry.start[start - 1] != '/' && entry.start[start - 1] != '\\')
        start--;

    bool after_dot = false;
    for (size_t i = 0; i < start; i++) {
        char letter = entry.start[i];
        if (letter == ',' || letter == ';' || letter == '\t' || (letter == ' ' && after_dot))
            return entry;
        after_dot = letter == '.' || (after_dot && letter != '/' && letter != '\\');
    }
    return vn_field_after(entry, start);
}

/* An entry may be a path, and have extensions (.pcd.bin) or the ".0" of a number that was saved as a real one. */
static id_range frames_named(const vn_ids *ids, vn_field entry)
{
    entry = file_name(entry);
    id_range range = look_up(ids, entry);
    for (int suffixes = 0; suffixes < 2 && range.count == 0; suffixes++) {
        size_t dot = entry.length;
        while (dot > 0 && entry.start[dot - 1] != '.')
            dot--;
        if (dot < 2 || vn_field_holds(vn_field_after(entry, dot), "123456789 \t,;"))
            break;
        entry.length = dot - 1;
        range = look_up(ids, entry);
    }
    return range;
}

typedef struct {
    vn_text text;
    const vn_ids *ids;
    bool *listed;
    vn_absent_ids *absent;
    size_t lines;            /* that named frames */
    size_t wide_row;         /* the number of the first line with several ids, or 0 */
    size_t id_column, width; /* of a table whose header says where the ids are; else 0 */
    char separator;          /* of that header */
} list_reader;

static vn_status take_entry(list_reader *reader, vn_field entry, vn_error *error)
{
    id_range range = frames_named(reader->ids, entry);
    if (range.count > 1)
        return VN_TEXT_FAIL(&reader->text, error, "%.*s could be frame %s or %s; write the id in full",
                            VN_FIELD_QUOTE(entry), reader->ids->items[range.first],
                            reader->ids->items[range.first + 1]);

    if (range.count == 1)
        reader->listed[range.first] = true;
    else if (reader->absent->count++ == 0)
        snprintf(reader->absent->first, sizeof reader->absent->first, "%.*s", VN_FIELD_QUOTE(entry));
    return VN_OK;
}

static bool next_entry(vn_text *line, vn_field *entry)
{
    for (entry->length = 0; !entry->length && vn_text_next_field(line, entry);)
        *entry = vn_field_trim(*entry, WRAPPING);
    return entry->length;
}

/* The number of ids on the line. It is 0 if a word is among them: "Fold 1" does not name frame 000001. */
static size_t count_ids(const vn_ids *ids, vn_text line)
{
    size_t count = 0;
    bool any_frame = false;
    for (vn_field entry; next_entry(&line, &entry); count++) {
        bool is_frame = frames_named(ids, entry).count > 0;
        if (!is_frame && !vn_field_holds(entry, DIGITS))
            return 0;
        any_frame |= is_frame;
    }
    return any_frame ? count : 0;
}

static void read_header(list_reader *reader)
{
    vn_text line = vn_text_prefer_tabs(reader->text);
    size_t width = 0;
    size_t matches = 0;
    for (vn_field name; vn_text_next_field(&line, &name); width++) {
        char plain[16];
        if (vn_field_is_any(vn_field_plain(name, plain, sizeof plain), "id frame frameid") && matches++ == 0)
            reader->id_column = width;
    }
    reader->width = matches == 1 && width > 1 ? width : 0;
    reader->separator = reader->width ? line.separator : ' ';
}

/* Between blanks a cell may be missing or be two words, so there only a row of the header's width will do. */
static bool find_id_cell(const list_reader *reader, vn_field *cell)
{
    vn_text row = reader->text;
    size_t width = vn_text_width(row);
    if (!reader->width || width <= reader->id_column ||
        (row.separator == ' ' && reader->id_column && width != reader->width))
        return false;

    for (size_t i = 0; i <= reader->id_column; i++)
        vn_text_next_field(&row, cell);
    return true;
}

static vn_status take_line(list_reader *reader, vn_error *error)
{
    vn_text *text = &reader->text;
    *text = vn_text_split_at(*text, reader->separator);
    if (reader->width)
        VN_TRY(vn_table_check_quotes(text, error));

    vn_field entry = vn_field_trim(text->line, WRAPPING);
    if (frames_named(reader->ids, entry).count > 0 || find_id_cell(reader, &entry)) {
        reader->lines++;
        return take_entry(reader, vn_field_trim(entry, WRAPPING), error);
    }
    if (vn_field_may_be_thousands(entry))
        return VN_TEXT_FAIL(text, error,
                            "%.*s could be one id or two; write one id a line, with no thousands separator",
                            VN_FIELD_QUOTE(entry));

    size_t count = count_ids(reader->ids, *text);
    if (count == 0 && (reader->lines || vn_field_holds(entry, DIGITS)))
        return entry.length ? take_entry(reader, entry, error) : VN_OK;
    if (count == 0) {
        read_header(reader);
        return VN_OK;
    }

    reader->lines++;
    if (count > 1 && reader->wide_row == 0)
        reader->wide_row = text->line_number;
    while (next_entry(text, &entry))
        VN_TRY(take_entry(reader, entry, error));
    return VN_OK;
}

/* pandas heads a column that has no name with 0, which stands out only above ids that kept their zeros. */
static vn_status refuse_zero_header(vn_text text, const vn_ids *ids, vn_error *error)
{
    bool is_zero = vn_text_next_line(&text) && vn_field_is(text.line, "0") && vn_ids_find(ids, text.line) == ids->count;
    vn_text next = text;
    if (is_zero && vn_text_next_line(&next) && next.line.length > 1 && next.line.start[0] == '0')
        return VN_TEXT_FAIL(&text, error,
                            "0 could be a frame or a column's heading; remove it, or write the id in full");
    return VN_OK;
}

vn_status vn_ids_parse(const char *name, const vn_bytes *bytes, const vn_ids *ids, bool *listed, vn_absent_ids *absent,
                       vn_error *error)
{
    *absent = (vn_absent_ids){0};
    list_reader reader = {.ids = ids, .absent = absent, .separator = ' '};
    reader.listed = listed;

    VN_TRY(vn_text_open(name, bytes, &reader.text, error));
    VN_TRY(refuse_zero_header(reader.text, ids, error));
    while (vn_text_next_line(&reader.text)) {
        VN_TRY(take_line(&reader, error));

        /* A column of row numbers would pass for ids that have lost their zeros. */
        if (reader.wide_row > 0 && reader.lines > 1)
            return VN_FAIL(error, VN_BAD_INPUT,
                           "%s: line %zu: has several columns, and it is not clear which hold ids; keep one, or head "
                           "it with \"id\"",
                           name, reader.wide_row);
    }
    return VN_OK;
}
