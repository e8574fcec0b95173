/* Text with a point a row: .xyz, .txt and .csv. */
#include <math.h>

#include "core/frame.h"
#include "datasets/points/reading.h"

#define REMEDY "name the columns x, y, z and intensity in a header"

static const vn_scalar text_number = {'f', sizeof(double), false};

typedef struct {
    vn_record layout;
    double scales[VN_COLUMN_INTENSITY]; /* to metres */
    size_t fewest;                      /* cells in a row: under a header, it may leave out the last ones if unused */
} point_columns;

static vn_record layout_of(const vn_table_header *header, const char *extras)
{
    vn_record layout = {.extras = extras};
    for (size_t i = 0; i < vn_min(header->count, VN_MAX_TABLE_COLUMNS); i++)
        vn_record_add(&layout, header->names[i], text_number, 1);
    return layout;
}

/* A plain line with only x and y counts, so that it is refused. */
static bool is_header(const vn_table_header *header)
{
    const vn_record layout = layout_of(header, NULL);
    return layout.columns[VN_COLUMN_X].rank && layout.columns[VN_COLUMN_Y].rank &&
           (layout.columns[VN_COLUMN_Z].rank || !header->is_comment);
}

/* A header may have more words than there are columns: "X Y Z Scalar field", "# FIELDS x y z". If its known names
 * stand together, their order holds where they come first or the rows have nothing else. */
static bool fit_wordy_header(vn_record *layout, size_t width)
{
    size_t first = 0;
    while (vn_record_role_at(layout, first) == VN_COLUMN_ROLES)
        first++;

    size_t named = 0;
    while (vn_record_role_at(layout, first + named) != VN_COLUMN_ROLES)
        named++;

    bool together = named == (layout->columns[VN_COLUMN_INTENSITY].rank ? VN_COLUMN_EXTRAS : VN_COLUMN_INTENSITY);
    if (!together || !(width == named || (first == 0 && width > named)))
        return false;
    for (vn_column *column = layout->columns; column < layout->columns + VN_COLUMN_ROLES; column++)
        column->index -= column->rank ? first : 0;
    layout->value_count = width;
    return true;
}

static vn_status use_header(const vn_table_header *header, point_columns *columns, vn_error *error)
{
    const vn_record named = layout_of(header, NULL);
    for (size_t role = VN_COLUMN_X; role <= VN_COLUMN_Z; role++) {
        vn_field unit = header->units[named.columns[role].index];
        columns->scales[role] = unit.length ? vn_metres_in(unit) : 1;
        if (!(columns->scales[role] > 0))
            return VN_TEXT_FAIL(&header->line, error,
                                "the unit \"%.*s\" is not m, cm, mm or ft; save the points in metres",
                                VN_FIELD_QUOTE(unit));
    }
    for (size_t role = 0; role < VN_COLUMN_ROLES; role++)
        columns->fewest = vn_max(columns->fewest, columns->layout.columns[role].index + 1);
    return vn_record_check(&columns->layout, header->line.name, error);
}

/* A comment with a name for each column is a header in words that we do not know, if it starts with something that is
 * no coordinate, or if there are too many columns to guess. */
static bool is_foreign_header(const vn_table *table)
{
    const vn_text title = vn_text_prefer_tabs(vn_text_split_at(table->title.line, table->row.separator));
    vn_field words = title.line;
    return vn_text_width(title) == table->count &&
           ((table->count > VN_COLUMN_EXTRAS && title.separator != ' ') ||
            vn_field_is_any(vn_field_take_word(&words, " \t,;\"([_"),
                            "t time timestamp id index ring channel laser r range distance azimuth elevation lat "
                            "latitude lon longitude"));
}

static vn_status guess_columns(const vn_reading *reading, const vn_table *table, point_columns *columns,
                               vn_error *error)
{
    if (table->title.line.line.length && is_foreign_header(table))
        return VN_TEXT_FAIL(&table->title.line, error, "\"%.*s\" is a header with no x, y and z; " REMEDY,
                            VN_FIELD_QUOTE(table->title.line.line));
    if (table->column_numbers)
        vn_notice(reading->reporter,
                  "%s: line %zu is taken for the columns' numbers, not a point; if it is one, " REMEDY, reading->name,
                  table->column_numbers);
    if (table->count < 3 || !table->cells[VN_COLUMN_X].length)
        return VN_TEXT_FAIL(&table->row, error, "does not start with x, y and z; add what is missing, or " REMEDY);

    const vn_field *fourth = &table->cells[VN_COLUMN_INTENSITY];
    bool has_intensity = table->count > VN_COLUMN_INTENSITY && (!fourth->length || vn_field_is_number(*fourth));
    size_t used = has_intensity ? VN_COLUMN_EXTRAS : VN_COLUMN_INTENSITY;
    if (table->count > used || table->count == vn_text_width(table->title.line))
        vn_notice(reading->reporter,
                  "%s: the first of its %zu columns are taken as x, y, z%s; if that is wrong, " REMEDY, reading->name,
                  table->count, has_intensity ? " and intensity" : "");

    columns->layout = vn_record_unnamed(text_number, used, 0);
    columns->layout.value_count = columns->fewest = table->count;
    return VN_OK;
}

/* A comment that does not fit the first row is prose, and no header: "# x forward y left z up". */
static vn_status find_columns(const vn_reading *reading, vn_table *table, point_columns *columns, vn_error *error)
{
    vn_table_header *header = &table->header;
    *columns = (point_columns){.layout = layout_of(header, reading->extras), .scales = {1, 1, 1}};
    bool wordy = table->count && table->count < header->count && (header->is_comment || header->line.separator == ' ');
    if (wordy && !fit_wordy_header(&columns->layout, table->count) && header->is_comment) {
        vn_notice(reading->reporter,
                  "%s: line %zu is not taken as the header, as it does not have a name for each of %zu columns",
                  reading->name, header->line.line_number, table->count);
        header->count = 0;
    }

    bool is_count_of_none = vn_field_is(table->title.line.line, "0");
    if ((!header->count || !table->count) && !is_count_of_none)
        VN_TRY(vn_table_check_title(table, "x y z intensity", error));
    if (header->count)
        return use_header(header, columns, error);
    return table->count ? vn_row_status(&table->row, guess_columns(reading, table, columns, error), error) : VN_OK;
}

/* Livox Viewer 2 puts a row with the lidar's serial number under its header. */
static bool is_device_row(const vn_table *table)
{
    return table->header.count && table->count && vn_field_is(table->header.names[0], "version") &&
           !vn_field_is_number(table->cells[0]);
}

/* Many unnamed columns may start with the row's number. */
static vn_status check_guess(const vn_reading *reading, size_t width, vn_error *error)
{
    const size_t enough = 10;
    const vn_scan *scan = reading->scan;
    size_t run = 1;
    while (run < scan->count && scan->points[run].x == scan->points[run - 1].x + 1)
        run++;
    if (width > VN_COLUMN_EXTRAS && run == scan->count && run >= enough)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: the first column counts the rows, and is no x; " REMEDY,
                       reading->name);
    return vn_reading_check_guess(reading, REMEDY, error);
}

/* An empty cell is NaN, as pandas writes it. */
static vn_status read_row(vn_table *table, const point_columns *columns, vn_scan *scan, size_t index, bool *has_gap,
                          vn_error *error)
{
    const size_t width = columns->layout.value_count;
    VN_TRY(vn_table_read_row(table, width, vn_text_ends_in_line(&table->row) ? width : columns->fewest, error));

    double values[VN_COLUMN_ROLES] = {0};
    for (size_t role = 0; role < VN_COLUMN_ROLES; role++) {
        const vn_column *column = &columns->layout.columns[role];
        if (column->rank && table->cells[column->index].length) {
            VN_TRY(vn_text_number(&table->row, table->cells[column->index], &values[role], error));
            values[role] *= role < VN_COLUMN_INTENSITY ? columns->scales[role] : 1;
        } else if (column->rank) {
            values[role] = NAN;
            *has_gap = true;
        }
    }
    vn_scan_store(scan, index, values);
    return VN_OK;
}

vn_status vn_parse_table(const vn_reading *reading, vn_error *error)
{
    vn_text text;
    vn_table table;
    point_columns columns;
    VN_TRY(vn_text_open(reading->name, reading->bytes, &text, error));
    VN_TRY(vn_table_open(text, is_header, &table, error));
    VN_TRY(find_columns(reading, &table, &columns, error));

    if (is_device_row(&table))
        vn_table_next_row(&table.row);

    size_t count = 0;
    for (text = table.row; text.line.length && count <= VN_MAX_POINTS; vn_table_next_row(&text))
        count++;
    VN_TRY(vn_reading_allocate(reading, &columns.layout, count, count, error));

    size_t gaps = 0;
    size_t first_gap = 0;
    for (size_t i = 0; i < count; i++, vn_table_next_row(&table.row)) {
        bool has_gap = false;
        VN_TRY(vn_row_status(&table.row, read_row(&table, &columns, reading->scan, i, &has_gap, error), error));
        if (has_gap && !gaps++)
            first_gap = table.row.line_number;
    }
    if (gaps)
        vn_notice(reading->reporter, "%s: line %zu: an empty cell is read as NaN (rows with one: %zu)", reading->name,
                  first_gap, gaps);
    return table.header.count ? VN_OK : check_guess(reading, columns.layout.value_count, error);
}
