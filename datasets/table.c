#include "datasets/table.h"

#include <stdint.h>

enum {
    FEWEST_COLUMNS = 3,
    TOO_MANY_FOR_A_TITLE = 6, /* figures */
};

static bool is_comment(const vn_text *line)
{
    vn_field start = vn_field_trim(line->line, " \t");
    return start.length &&
           (start.start[0] == '%' || (start.length >= 2 && !memcmp(start.start, "//", 2)) || vn_text_is_comment(line));
}

bool vn_table_next_row(vn_text *row)
{
    const char separator = row->separator;
    while (vn_text_next_line_or_comment(row) && is_comment(row))
        continue;
    *row = vn_text_split_at(*row, separator);
    return row->line.length;
}

vn_status vn_table_check_quotes(const vn_text *row, vn_error *error)
{
    const char *start = row->line.start;
    const char *end = start + row->line.length;
    const char *open = NULL;
    for (const char *quote = start; (quote = memchr(quote, '"', (size_t)(end - quote))); quote++)
        open = open ? NULL : quote;

    if (open && (open == start || open[-1] == row->separator))
        return VN_TEXT_FAIL(row, error, "a quotation does not end on its line; take the line breaks out of the cells");
    return VN_OK;
}

static void split(vn_table *table, vn_text line)
{
    table->count = vn_text_fields(&line, table->cells, VN_MAX_TABLE_COLUMNS);
}

vn_status vn_table_read_row(vn_table *table, size_t width, size_t fewest, vn_error *error)
{
    const vn_text *row = &table->row;
    VN_TRY(vn_table_check_quotes(row, error));
    split(table, *row);
    if (!width || table->count == width)
        return VN_OK;

    const char *end = row->line.start + row->line.length;
    bool may_stop = table->count >= fewest || memchr(end, row->separator, (size_t)(row->next - end));
    if (table->count > width || row->separator == ' ' || !may_stop)
        return VN_TEXT_FAIL(row, error, "has %zu fields, but %s has %zu; %s", table->count,
                            table->header.count ? "the header" : "the first row", width,
                            table->count > width && row->separator == ','
                                ? "commas cannot both separate values and mark decimals or thousands"
                                : "mend the line, or start a remark with #");
    while (table->count < vn_min(width, VN_MAX_TABLE_COLUMNS))
        table->cells[table->count++] = vn_field_of("");
    return VN_OK;
}

double vn_metres_in(vn_field unit)
{
    return vn_field_is_any(unit, "m metre metres meter meters")  ? 1
           : vn_field_is_any(unit, "cm centimetres centimeters") ? 0.01
           : vn_field_is_any(unit, "mm millimetres millimeters") ? 0.001
           : vn_field_is_any(unit, "ft feet")                    ? 0.3048
                                                                 : 0;
}

/* Cuts the unit off a name such as "X [m]", "x(mm)" or "yaw_rad", and returns it. */
static vn_field cut_unit(vn_field *name)
{
    for (size_t i = 0; i < name->length; i++) {
        char c = name->start[i];
        vn_field unit = vn_field_after(*name, i + 1);
        bool bracketed = (c == '[' || c == '(') && unit.length && strchr("])", unit.start[unit.length - 1]);
        unit.length -= bracketed;
        if (bracketed || (strchr("_/ ", c) && (vn_metres_in(unit) > 0 || vn_field_is(unit, "rad")))) {
            name->length = i;
            return unit;
        }
    }
    return vn_field_of("");
}

static void read_names(vn_text line, vn_table_header *header)
{
    header->line = line;
    header->count = 0;
    for (vn_field name; vn_text_next_field(&line, &name);) {
        vn_field unit = cut_unit(&name);
        bool belongs_to_last = line.separator == ' ' && header->count && !name.length && unit.length;
        header->count += !belongs_to_last;
        if (header->count <= VN_MAX_TABLE_COLUMNS) {
            header->names[header->count - 1] = belongs_to_last ? header->names[header->count - 1] : name;
            header->units[header->count - 1] = unit;
        }
    }
}

/* Between tabs a name may hold spaces, unless the tabs only line up the words. In a comment, the names may follow a
 * colon: "# columns: x y z". */
static bool find_names(vn_text line, bool (*is_header)(const vn_table_header *), vn_table_header *header)
{
    const char *colon = header->is_comment ? memchr(line.line.start, ':', line.line.length) : NULL;
    vn_text rest = line;
    if (colon)
        rest.line = vn_field_trim(vn_field_after(line.line, (size_t)(colon + 1 - line.line.start)), " \t");

    const vn_text readings[] = {vn_text_prefer_tabs(rest), rest, vn_text_prefer_tabs(line), line};
    for (size_t i = 0; i < (colon ? 4 : 2); i++) {
        read_names(readings[i], header);
        if (is_header(header))
            return true;
    }
    return false;
}

/* A line under the header gives units, unless it is a count of rows, or a comment without three lengths. */
static void take_units(vn_table *table, vn_text line, bool comment)
{
    split(table, vn_text_split_at(line, table->header.line.separator));
    const size_t count = vn_min(vn_min(table->count, table->header.count), VN_MAX_TABLE_COLUMNS);
    size_t lengths = 0;
    for (size_t i = 0; i < count; i++) {
        table->cells[i] = vn_field_trim(table->cells[i], "[]()-=_ ");
        lengths += vn_metres_in(table->cells[i]) > 0;
    }

    bool has_units = comment ? lengths >= FEWEST_COLUMNS : table->count > 1 || !vn_field_is_number(line.line);
    for (size_t i = 0; i < count && has_units; i++)
        table->header.units[i] = table->cells[i].length ? table->cells[i] : table->header.units[i];
}

/* The figures among the first words of a line, however they are separated: 1.5, (2), 3m, but no date or time. */
static size_t figures_in(vn_field line, size_t words)
{
    size_t count = 0;
    for (; words && line.length; words--) {
        vn_field word = vn_field_trim(vn_field_take_word(&line, " \t,;|\"'()[]{}"), "+-.");
        count += word.length && vn_is_digit(word.start[0]) && !vn_field_holds(word, "-/:");
    }
    return count;
}

/* A row with a slip in it must count too, or it would pass for a title and be lost. A number alone is a count. */
static bool is_row(const vn_table *table, vn_text line)
{
    size_t count = 0;
    size_t numbers = 0;
    vn_text rest = vn_text_split_at(line, table->header.line.separator);
    for (vn_field field; vn_text_next_field(&rest, &field); count++)
        numbers += vn_field_is_number(field);
    return (count > 1 && numbers > (table->header.count && count >= FEWEST_COLUMNS ? 0 : count / 2)) ||
           figures_in(line.line, FEWEST_COLUMNS) == FEWEST_COLUMNS ||
           figures_in(line.line, SIZE_MAX) >= TOO_MANY_FOR_A_TITLE;
}

/* 0,1,2 is how pandas heads a bare array. It could be a point, but hardly above one with decimals. */
static bool is_column_numbers(vn_text line)
{
    bool counts_up = line.separator != ' ' && !vn_field_holds(line.line, ".");
    size_t count = 0;
    double number;
    for (vn_field field; counts_up && vn_text_next_field(&line, &field); count++)
        counts_up = vn_field_number(field, &number) && number == (double)count;
    return counts_up && count >= FEWEST_COLUMNS &&
           (count >= TOO_MANY_FOR_A_TITLE || (vn_table_next_row(&line) && vn_field_holds(line.line, ".")));
}

vn_status vn_header_check_size(const vn_text *text, vn_error *error)
{
    if ((size_t)(text->next - text->start) > VN_MAX_HEADER_BYTES)
        return VN_TEXT_FAIL(text, error, "the header is longer than the limit of %zu MiB, or this is another format",
                            VN_MAX_HEADER_BYTES / VN_MIB);
    return VN_OK;
}

vn_status vn_table_open(vn_text text, bool (*is_header)(const vn_table_header *), vn_table *table, vn_error *error)
{
    *table = (vn_table){.header.line = text};
    while (vn_text_next_line_or_comment(&text) && (is_comment(&text) || !is_row(table, text))) {
        VN_TRY(vn_header_check_size(&text, error));
        vn_table_header candidate;
        vn_text line = text;
        candidate.is_comment = is_comment(&text);
        line.line = candidate.is_comment ? vn_field_trim(line.line, "#%/ \t") : line.line;

        bool may_displace = !candidate.is_comment || !table->header.count || table->header.is_comment;
        if (may_displace && find_names(line, is_header, &candidate)) {
            table->header = candidate;
            table->title = (vn_table_title){0};
            continue;
        }

        if (table->header.count && !candidate.is_comment)
            VN_TRY(vn_table_check_quotes(&line, error));
        take_units(table, line, candidate.is_comment);
        if (!candidate.is_comment || !table->title.is_plain)
            table->title = (vn_table_title){line, !candidate.is_comment};
    }
    if (table->header.count > VN_MAX_TABLE_COLUMNS)
        return VN_TEXT_FAIL(&table->header.line, error, "the header has more columns than the limit of %d; remove some",
                            VN_MAX_TABLE_COLUMNS);

    if (!table->header.count && is_column_numbers(text)) {
        table->column_numbers = text.line_number;
        table->title = (vn_table_title){0};
        vn_table_next_row(&text);
    }
    table->row = vn_text_split_at(text, table->header.line.separator);
    split(table, table->row);
    return VN_OK;
}

vn_status vn_table_check_title(const vn_table *table, const char *example, vn_error *error)
{
    if (!table->title.is_plain)
        return VN_OK;

    /* Between spaces, any title might happen to have a word for each column. */
    const vn_text title = vn_text_prefer_tabs(vn_text_split_at(table->title.line, table->row.separator));
    bool could_be_more = vn_text_width(title) == table->count &&
                         (title.separator != ' ' || figures_in(title.line, SIZE_MAX) >= FEWEST_COLUMNS);
    if (table->count && !could_be_more)
        return VN_OK;
    return VN_TEXT_FAIL(&title, error,
                        "\"%.*s\" is no row of numbers, nor a header such as %s; mend it, or start it with #",
                        VN_FIELD_QUOTE(title.line), example);
}
