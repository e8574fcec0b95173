#include "tools/tracking/sequence.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "datasets/table.h"

/* `row` is the one that should be scan `index`'s, or should be empty if that is past the last. */
static vn_status check_count(const vn_text *row, size_t index, size_t count, const char *noun, vn_error *error)
{
    if (index < count && !row->line.length)
        return VN_TEXT_FAIL(row, error, "the file ends after %zu %s%s, for %zu scan%s; it needs a line for each", index,
                            noun, vn_plural(index), count, vn_plural(count));
    if (index == count && row->line.length)
        return VN_TEXT_FAIL(row, error, "is one more than the %zu scan%s; the file needs a %s for each, and no others",
                            count, vn_plural(count), noun);
    return VN_OK;
}

static bool is_date_stamp(vn_field field, double *seconds)
{
    char text[64];
    snprintf(text, sizeof text, "%.*s", VN_FIELD_QUOTE(field));

    struct tm date = {0};
    const bool slashes = field.length > 4 && text[4] == '/';
    const char *rest = strptime(text, slashes ? "%Y/%m/%d" : "%Y-%m-%d", &date);
    rest = rest ? strptime(rest + (*rest == 'T'), " %H:%M:", &date) : NULL;
    if (!rest || !vn_field_number(vn_field_trim(vn_field_of(rest), "Z"), seconds))
        return false;
    *seconds += (double)timegm(&date);
    return true;
}

static vn_field time_field(const vn_text *row)
{
    return vn_field_trim(row->line, " \t\"");
}

/* A time with a slip in it must not pass for a title. */
static bool is_title(const vn_text *row)
{
    const vn_field start = vn_field_trim(time_field(row), "+-.");
    return !(start.length && vn_is_digit(start.start[0])) && !vn_field_is_number(time_field(row));
}

/* The whole line is one number, so a comma in it marks decimals. */
static vn_status read_time(vn_text *row, double *time, vn_error *error)
{
    const vn_field field = time_field(row);
    if (is_date_stamp(field, time) && isfinite(*time))
        return VN_OK;
    if (!vn_field_number(field, time) || !isfinite(*time))
        return VN_TEXT_FAIL(row, error,
                            "\"%.*s\" is no time; give only seconds, such as 12.5, or a date, such as 2011-09-26 "
                            "13:02:25.96",
                            VN_FIELD_QUOTE(field));
    return vn_text_number(row, field, time, error);
}

vn_status vn_times_parse(const char *name, const vn_bytes *bytes, double *times, size_t count, vn_error *error)
{
    vn_text row;
    VN_TRY(vn_text_open(name, bytes, &row, error));
    vn_text title = row;
    for (; vn_table_next_row(&row) && is_title(&row); title = row)
        VN_TRY(vn_header_check_size(&row, error));
    if (title.separator == ',' && row.separator == ',' && vn_text_width(title) == vn_text_width(row))
        return VN_TEXT_FAIL(&title, error, "names several columns; give only the times");

    for (size_t i = 0; i < count; i++, vn_table_next_row(&row)) {
        if (i + 1 == count && !row.line.length && title.line.length)
            return VN_TEXT_FAIL(&title, error, "\"%.*s\" is no time, and without it there is one too few for the scans",
                                VN_FIELD_QUOTE(title.line));
        VN_TRY(check_count(&row, i, count, "time", error));
        VN_TRY(read_time(&row, &times[i], error));
        if (i > 0 && times[i] <= times[i - 1])
            return VN_TEXT_FAIL(&row, error, "\"%.*s\" is not later than the time before it; give scans in order",
                                VN_FIELD_QUOTE(time_field(&row)));
    }
    return check_count(&row, count, count, "time", error);
}

enum {
    POSE_NUMBERS = 12,
    SQUARE_POSE_NUMBERS = 16,
};

static bool is_pose_width(size_t width)
{
    return width == POSE_NUMBERS || width == SQUARE_POSE_NUMBERS;
}

/* The names do not matter: columns in another order are no rotation. */
static bool is_pose_header(const vn_table_header *header)
{
    return is_pose_width(header->count);
}

static vn_status read_pose(vn_table *table, vn_rigid_motion *pose, vn_error *error)
{
    VN_TRY(vn_table_read_row(table, 0, 0, error));
    if (!is_pose_width(table->count))
        return VN_TEXT_FAIL(&table->row, error,
                            "has %zu field%s, and a pose is 12 numbers: the 3x4 sensor-to-world matrix by rows",
                            table->count, vn_plural(table->count));

    double numbers[SQUARE_POSE_NUMBERS] = {[SQUARE_POSE_NUMBERS - 1] = 1};
    for (size_t i = 0; i < table->count; i++)
        VN_TRY(vn_text_number(&table->row, table->cells[i], &numbers[i], error));

    const double *last = &numbers[POSE_NUMBERS];
    if (!(fabs(last[0]) + fabs(last[1]) + fabs(last[2]) + fabs(last[3] - 1) < 1e-6))
        return VN_TEXT_FAIL(&table->row, error, "a 4x4 pose must end in 0 0 0 1; give the matrix by rows");
    if (vn_pose_check(numbers, error) != VN_OK) {
        vn_error_prefix(error, "%s: line %zu", table->row.name, table->row.line_number);
        return VN_BAD_INPUT;
    }
    memcpy(pose->rows, numbers, sizeof pose->rows);
    return VN_OK;
}

static vn_status check_pose_units(const vn_table_header *header, vn_error *error)
{
    for (size_t i = 0; i < header->count; i++) {
        const double metres = vn_metres_in(header->units[i]);
        if (metres > 0 && metres < 1)
            return VN_TEXT_FAIL(&header->line, error, "positions are in %.*s, and must be in metres",
                                VN_FIELD_QUOTE(header->units[i]));
    }
    return VN_OK;
}

vn_status vn_poses_parse(const char *name, const vn_bytes *bytes, vn_rigid_motion *poses, size_t count, vn_error *error)
{
    vn_text text;
    vn_table table;
    VN_TRY(vn_text_open(name, bytes, &text, error));
    VN_TRY(vn_table_open(text, is_pose_header, &table, error));
    VN_TRY(check_pose_units(&table.header, error));

    for (size_t i = 0; i < count; i++, vn_table_next_row(&table.row)) {
        VN_TRY(check_count(&table.row, i, count, "pose", error));
        VN_TRY(read_pose(&table, &poses[i], error));
    }
    return check_count(&table.row, count, count, "pose", error);
}
