/* The Point Cloud Library's PCD: a header of keyword lines, then rows of text, records, or LZF-compressed columns. */
#include <stdint.h>
#include <stdlib.h>

#include "datasets/points/reading.h"

enum {
    MAX_LZF_RATIO = 88 /* its longest back reference makes 264 bytes from 3 */
};

typedef enum {
    FIELDS,
    SIZE,
    TYPE,
    COUNT,
    WIDTH,
    HEIGHT,
    POINTS,
    VERSION,
    VIEWPOINT,
    DATA,
    KEYWORDS,
} keyword;

static const char *const keywords[KEYWORDS] = {"FIELDS", "SIZE",   "TYPE",    "COUNT",     "WIDTH",
                                               "HEIGHT", "POINTS", "VERSION", "VIEWPOINT", "DATA"};

/* The place after each keyword. One that the file lacks has line number 0. */
typedef struct {
    vn_text lines[KEYWORDS];
} pcd_header;

static vn_status read_header(vn_text *text, pcd_header *header, vn_error *error)
{
    *header = (pcd_header){0};
    while (!header->lines[DATA].line_number) {
        vn_field word;
        VN_TRY(vn_header_next_line(text, &word, error));

        keyword key = FIELDS; /* which the first versions call COLUMNS */
        while (key < KEYWORDS && !vn_field_is(word, keywords[key]) && !vn_field_is(word, "COLUMNS"))
            key++;
        if (key == KEYWORDS)
            return VN_TEXT_FAIL(text, error, "\"%.*s\" is no keyword of a PCD header, which runs from VERSION to DATA",
                                VN_FIELD_QUOTE(word));
        header->lines[key] = *text;
    }
    return VN_OK;
}

/* Takes the next number from a keyword's line. If there is no such line, `count` keeps its default. */
static vn_status take_count(vn_text *line, size_t *count, vn_error *error)
{
    vn_field field;
    if (!line->line_number)
        return VN_OK;
    if (!vn_text_next_field(line, &field))
        return VN_TEXT_FAIL(line, error, "a value is missing");
    return vn_text_count(line, field, count, error);
}

static vn_status take_type(vn_text *types, vn_text *sizes, vn_scalar *type, vn_error *error)
{
    *type = (vn_scalar){.kind = 'f', .size = sizeof(float)};
    VN_TRY(take_count(sizes, &type->size, error));

    vn_field letter;
    if (!vn_text_next_field(types, &letter) || vn_field_is(letter, "F"))
        return VN_OK;
    if (!vn_field_is(letter, "I") && !vn_field_is(letter, "U"))
        return VN_TEXT_FAIL(types, error, "the type \"%.*s\" is not F, I or U", VN_FIELD_QUOTE(letter));
    type->kind = vn_field_is(letter, "I") ? 'i' : 'u';
    return VN_OK;
}

/* Fields named _ are padding. */
static vn_status layout_of(pcd_header header, bool with_padding, vn_record *layout, vn_error *error)
{
    vn_text *lines = header.lines;
    for (keyword key = SIZE; key <= COUNT; key++) {
        if (lines[key].line_number && vn_text_width(lines[key]) != vn_text_width(lines[FIELDS]))
            return VN_TEXT_FAIL(&lines[key], error, "%s has %zu values, but FIELDS has %zu", keywords[key],
                                vn_text_width(lines[key]), vn_text_width(lines[FIELDS]));
    }

    *layout = (vn_record){.extras = layout->extras};
    for (vn_field name; vn_text_next_field(&lines[FIELDS], &name);) {
        vn_scalar type;
        size_t count = 1;
        VN_TRY(take_type(&lines[TYPE], &lines[SIZE], &type, error));
        VN_TRY(take_count(&lines[COUNT], &count, error));
        if (with_padding || !vn_field_is(name, "_"))
            vn_record_add(layout, name, type, count);
    }
    return vn_record_check(layout, lines[DATA].name, error);
}

static vn_status count_points(const vn_reading *reading, pcd_header header, size_t *count, vn_error *error)
{
    vn_text *lines = header.lines;
    if (!lines[POINTS].line_number && !lines[WIDTH].line_number)
        return VN_TEXT_FAIL(&lines[DATA], error, "the header has neither POINTS nor WIDTH");

    size_t width = 0;
    size_t height = 1;
    size_t area;
    VN_TRY(take_count(&lines[WIDTH], &width, error));
    VN_TRY(take_count(&lines[HEIGHT], &height, error));
    if (__builtin_mul_overflow(width, height, &area))
        area = SIZE_MAX;

    *count = area;
    VN_TRY(take_count(&lines[POINTS], count, error));
    if (area && area != *count)
        vn_notice(reading->reporter, "%s: WIDTH %zu by HEIGHT %zu is not POINTS %zu, which is taken as right",
                  reading->name, width, height, *count);
    return VN_OK;
}

static vn_status read_row(vn_text *text, const vn_record *layout, vn_scan *scan, size_t index, vn_error *error)
{
    vn_field fields[VN_COLUMN_ROLES + 1] = {0}; /* the last takes those with no role */
    size_t count = 0;
    for (vn_field field; vn_text_next_field(text, &field); count++)
        fields[vn_record_role_at(layout, count)] = field;
    if (count != layout->value_count)
        return VN_TEXT_FAIL(text, error, "has %zu values, but the header's FIELDS and COUNT make %zu", count,
                            layout->value_count);

    double values[VN_COLUMN_ROLES] = {0};
    for (size_t role = 0; role < VN_COLUMN_ROLES; role++) {
        const vn_column *column = &layout->columns[role];
        if (column->rank)
            VN_TRY(vn_text_number(text, fields[vn_record_role_at(layout, column->index)], &values[role], error));
    }
    vn_scan_store(scan, index, values);
    return VN_OK;
}

static vn_status read_rows(const vn_reading *reading, const vn_record *layout, size_t count, vn_text *text,
                           vn_error *error)
{
    VN_TRY(vn_reading_allocate(reading, layout, count, (size_t)(text->end - text->next), error));
    for (size_t i = 0; i < count; i++) {
        if (!vn_text_next_line(text))
            return vn_reading_cut_short(reading, error);
        VN_TRY(vn_row_status(text, read_row(text, layout, reading->scan, i, error), error));
    }
    vn_reading_note_surplus(reading, text);
    return VN_OK;
}

#ifdef VN_COMPRESSION
#include <lzf.h>

/* LZF data, after its size and the size of what it holds. */
typedef struct {
    const char *data;
    size_t size, full_size;
} lzf_block;

static vn_status find_block(const vn_reading *reading, const vn_text *text, lzf_block *block, vn_error *error)
{
    const vn_scalar size_type = {'u', sizeof(uint32_t), false};
    if ((size_t)(text->end - text->next) < 2 * size_type.size)
        return vn_reading_cut_short(reading, error);

    *block = (lzf_block){
        .size = (size_t)vn_scalar_read(size_type, text->next),
        .full_size = (size_t)vn_scalar_read(size_type, text->next + size_type.size),
        .data = text->next + 2 * size_type.size,
    };
    if (block->size > (size_t)(text->end - block->data))
        return vn_reading_cut_short(reading, error);
    if (block->full_size > VN_MAX_SCAN_BYTES)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: decompresses to more than the limit of %zu MiB; thin or split it",
                       reading->name, VN_MAX_SCAN_BYTES / VN_MIB);
    return VN_OK;
}

static vn_status damaged(const vn_reading *reading, vn_error *error)
{
    return VN_FAIL(error, VN_BAD_INPUT,
                   "%s: the compressed data is damaged, or does not match the header; save it again", reading->name);
}

static vn_status read_compressed(const vn_reading *reading, const pcd_header *header, vn_record layout, size_t count,
                                 vn_error *error)
{
    lzf_block block = {0};
    VN_TRY(find_block(reading, &header->lines[DATA], &block, error));

    /* Some writers compress the padding that their header lists, and some leave it out. */
    if (block.full_size / count != layout.record_size)
        VN_TRY(layout_of(*header, false, &layout, error));
    if (block.full_size / count != layout.record_size || block.full_size % count ||
        vn_divide_up(block.full_size, MAX_LZF_RATIO) > block.size)
        return damaged(reading, error);

    VN_TRY(vn_reading_allocate(reading, &layout, count, count, error));
    VN_TRY(vn_reading_afford(reading, count, block.full_size, error));
    char *columns = vn_allocate(block.full_size, 1, error);
    if (!columns)
        return VN_NO_MEMORY;

    bool whole =
        lzf_decompress(block.data, (unsigned)block.size, columns, (unsigned)block.full_size) == block.full_size;
    if (whole)
        vn_record_decode(&layout, columns, VN_BY_FIELD, reading->scan);
    free(columns);
    return whole ? VN_OK : damaged(reading, error);
}
#else
static vn_status read_compressed(const vn_reading *reading, const pcd_header *header, vn_record layout, size_t count,
                                 vn_error *error)
{
    (void)header;
    (void)layout;
    (void)count;
    return VN_FAIL(error, VN_BAD_INPUT,
                   "%s: is compressed, and this build has no liblzf; save it as binary PCD, "
                   "or install pkg-config, libarchive-dev and liblzf-dev and then build or `pip install "
                   "--force-reinstall --no-cache-dir` voxelnet again",
                   reading->name);
}
#endif

vn_status vn_parse_pcd(const vn_reading *reading, vn_error *error)
{
    vn_text text;
    pcd_header header;
    vn_record layout = {.extras = reading->extras};
    size_t count;
    VN_TRY(vn_text_open(reading->name, reading->bytes, &text, error));
    VN_TRY(read_header(&text, &header, error));
    VN_TRY(layout_of(header, true, &layout, error));
    VN_TRY(count_points(reading, header, &count, error));

    vn_field encoding = {"", 0};
    vn_text_next_field(&text, &encoding);
    bool compressed = vn_field_is(encoding, "binary_compressed");
    if (vn_field_is(encoding, "ascii"))
        return read_rows(reading, &layout, count, &text, error);
    if (compressed && count)
        return read_compressed(reading, &header, layout, count, error);
    if (compressed || vn_field_is(encoding, "binary"))
        return vn_reading_decode(reading, &layout, count, text.next, VN_BY_POINT, error);
    return VN_TEXT_FAIL(&text, error, "DATA is \"%.*s\", not ascii, binary or binary_compressed",
                        VN_FIELD_QUOTE(encoding));
}
