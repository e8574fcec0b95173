#include "datasets/points/reading.h"

#include <math.h>

#include "core/frame.h"

vn_status vn_reading_cut_short(const vn_reading *reading, vn_error *error)
{
    return VN_FAIL(
        error, VN_BAD_INPUT,
        "%s: the file is cut short: its %zu bytes hold less than its header promises; copy or download it again",
        reading->name, reading->bytes->size);
}

vn_status vn_reading_afford(const vn_reading *reading, size_t count, size_t more, vn_error *error)
{
    const size_t point_bytes = sizeof(vn_point) + vn_extra_count(reading->extras) * sizeof(float);
    uint64_t bytes = (uint64_t)reading->bytes->size + (uint64_t)count * point_bytes + more;
    return vn_check_room(reading->name, bytes, reading->options ? reading->options->memory : 0, error);
}

vn_status vn_reading_allocate(const vn_reading *reading, const vn_record *layout, size_t count, size_t room,
                              vn_error *error)
{
    if (count > VN_MAX_POINTS)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: has more points than the limit of %d in a scan; thin or split it",
                       reading->name, VN_MAX_POINTS);
    if (count > room)
        return vn_reading_cut_short(reading, error);
    VN_TRY(vn_reading_afford(reading, count, 0, error));

    const size_t extra_count = vn_extra_count(reading->extras);
    const bool optional = reading->options && vn_extras_are_optional(reading->extras, reading->options->sweeps);
    for (size_t i = 0; i < extra_count; i++)
        if (!layout->columns[VN_COLUMN_EXTRAS + i].rank && !optional)
            return VN_FAIL(error, VN_BAD_INPUT, "%s: lacks a field for each of the model's extra features: %s",
                           reading->name, reading->extras);

    reading->scan->has_intensity = layout->columns[VN_COLUMN_INTENSITY].rank > 0;
    return vn_scan_allocate(reading->scan, count, extra_count, error);
}

vn_status vn_reading_decode(const vn_reading *reading, const vn_record *layout, size_t count, const char *data,
                            vn_order order, vn_error *error)
{
    size_t size = reading->bytes->size - (size_t)(data - reading->bytes->data);
    VN_TRY(vn_reading_allocate(reading, layout, count, size / layout->record_size, error));
    vn_record_decode(layout, data, order, reading->scan);
    return VN_OK;
}

bool vn_is_wild(double coordinate)
{
    return isfinite(coordinate) && coordinate != 0 && (fabs(coordinate) > 1e8 || fabs(coordinate) < 1e-30);
}

vn_status vn_reading_check_guess(const vn_reading *reading, const char *remedy, vn_error *error)
{
    const vn_scan *scan = reading->scan;
    size_t wild = 0;
    for (const vn_point *point = scan->points; point < scan->points + scan->count; point++)
        wild += vn_is_wild(point->x) || vn_is_wild(point->y) || vn_is_wild(point->z);
    if (wild > 1 && wild > scan->count / 2)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: the first three values of a point are implausible as x, y and z, and may be time stamps "
                       "or numbers of another type, such as integers; %s",
                       reading->name, remedy);
    return VN_OK;
}

void vn_reading_note_surplus(const vn_reading *reading, vn_text *text)
{
    if (vn_text_next_line(text))
        vn_notice(reading->reporter, "%s: line %zu and any after it are left out: the header's count ends before them",
                  reading->name, text->line_number);
}

vn_status vn_header_next_line(vn_text *text, vn_field *keyword, vn_error *error)
{
    vn_text_next_line(text);
    text->separator = ' '; /* whatever a comment may hold */
    bool found = vn_text_next_field(text, keyword);
    VN_TRY(vn_header_check_size(text, error));
    if (!found || vn_text_ends_in_line(text))
        return VN_TEXT_FAIL(text, error, "the file is cut short within its header; copy or download it again");
    return VN_OK;
}

vn_status vn_row_status(const vn_text *text, vn_status status, vn_error *error)
{
    if (status == VN_BAD_INPUT && vn_text_ends_in_line(text)) {
        const vn_error cause = *error;
        vn_error_set(error, "%s (the file ends within this line: it may be cut short)", cause.message);
    }
    return status;
}
