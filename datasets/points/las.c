/* ASPRS LAS 1.0 to 1.4: a header, variable-length records, and points whose coordinates are scaled integers. */
#include <math.h>

#include "datasets/points/reading.h"

#define SPECIFIED "LASF_Spec" /* the user of the records that the standard defines */

/* Offsets in the header. */
enum {
    VERSION = 24,
    HEADER_SIZE = 94,
    POINTS_START = 96,
    VLR_COUNT = 100,
    POINT_FORMAT = 104,
    POINT_SIZE = 105,
    LEGACY_COUNT = 107,
    SCALES = 131,
    ORIGINS = 155,
    LEAST_HEADER = 227,
    FIRST_EXTENDED_VLR = 235, /* from here on, since 1.4 */
    COUNT = 247,
    LEAST_HEADER_1_4 = 375,
};

/* In a variable-length record, and in its description of a field of extra bytes. */
enum {
    VLR_USER = 2,
    VLR_ID = 18,
    VLR_LENGTH = 20,
    VLR_HEADER = 54,
    EXTRA_BYTES_ID = 4,

    EXTRA_TYPE = 2,
    EXTRA_OPTIONS = 3,
    EXTRA_NAME = 4,
    EXTRA_NAME_SIZE = 32,
    EXTRA_SCALE = 112,
    EXTRA_ORIGIN = 136,
    EXTRA_SIZE = 192,
    HAS_SCALE = 8,
    HAS_ORIGIN = 16,
};

/* The point formats that have a field, with a bit for each. */
enum {
    LAST_FORMAT = 10,
    LEGACY = 0x3F,
    EXTENDED = 0x7C0,
    ALL = LEGACY | EXTENDED,
    TIMED = ALL & ~(1 << 0 | 1 << 2),
    COLOURED = 1 << 2 | 1 << 3 | 1 << 5 | 1 << 7 | 1 << 8 | 1 << 10,
    INFRARED = 1 << 8 | 1 << 10,
    WAVEFORM = 1 << 4 | 1 << 5 | 1 << 9 | 1 << 10,
    COMPRESSED = 0xC0, /* LASzip sets these bits of the format's number */
};

/* In a point's order, by laspy's names. Flags and waveforms have none. */
static const struct {
    const char *name;
    char kind;
    unsigned size, formats;
} fields[] = {
    {"x", 'i', 4, ALL},
    {"y", 'i', 4, ALL},
    {"z", 'i', 4, ALL},
    {"intensity", 'u', 2, ALL},
    {"", 'u', 2, ALL},
    {"scan_angle_rank", 'i', 1, LEGACY},
    {"classification", 'u', 1, EXTENDED},
    {"user_data", 'u', 1, ALL},
    {"scan_angle", 'i', 2, EXTENDED},
    {"point_source_id", 'u', 2, ALL},
    {"gps_time", 'f', 8, TIMED},
    {"red", 'u', 2, COLOURED},
    {"green", 'u', 2, COLOURED},
    {"blue", 'u', 2, COLOURED},
    {"nir", 'u', 2, INFRARED},
    {"", 'u', 29, WAVEFORM},
};

static size_t whole(const char *at, size_t size)
{
    return (size_t)fmin(vn_scalar_read((vn_scalar){'u', size, false}, at), (double)UINT32_MAX);
}

static double real(const char *at)
{
    return vn_scalar_read((vn_scalar){'f', sizeof(double), false}, at);
}

static vn_status damaged(const vn_reading *reading, const char *part, vn_error *error)
{
    return VN_FAIL(error, VN_BAD_INPUT, "%s: the LAS header is damaged: %s; export the file again", reading->name,
                   part);
}

/* Type 0 is so many unnamed bytes. Types 1 to 10 are single numbers, and the next twenty are pairs and triples. */
static void add_extra_field(vn_record *layout, const char *about)
{
    const size_t code = whole(about + EXTRA_TYPE, 1);
    const size_t options = whole(about + EXTRA_OPTIONS, 1);
    if (code == 0) {
        vn_record_add(layout, vn_field_of(""), (vn_scalar){'u', 1, false}, options);
        return;
    }

    const size_t number = (code - 1) % 10;
    const size_t index = layout->value_count;
    const vn_scalar type = {"uiuiuiuiff"[number], (size_t)("1122448848"[number] - '0'), false};
    const vn_field name = {about + EXTRA_NAME, strnlen(about + EXTRA_NAME, EXTRA_NAME_SIZE)};
    vn_record_add(layout, name, type, (code + 9) / 10);

    for (vn_column *column = layout->columns; column < layout->columns + VN_COLUMN_ROLES; column++) {
        if (column->rank && column->index == index) {
            column->scale = options & HAS_SCALE ? real(about + EXTRA_SCALE) : 1;
            column->origin = options & HAS_ORIGIN ? real(about + EXTRA_ORIGIN) : 0;
        }
    }
}

/* They may be extra features, but never displace the coordinates or the intensity. */
static void add_extra_fields(const char *file, vn_record *layout)
{
    const vn_record standard = *layout;
    const size_t end = whole(file + POINTS_START, 4);
    size_t at = whole(file + HEADER_SIZE, 2);
    for (size_t left = whole(file + VLR_COUNT, 4); left && at + VLR_HEADER <= end; left--) {
        const char *record = file + at;
        const size_t length = whole(record + VLR_LENGTH, 2);
        at += VLR_HEADER + length;
        if (at > end || memcmp(record + VLR_USER, SPECIFIED, sizeof SPECIFIED) != 0 ||
            whole(record + VLR_ID, 2) != EXTRA_BYTES_ID)
            continue;
        for (size_t i = 0; i < length / EXTRA_SIZE; i++)
            add_extra_field(layout, record + VLR_HEADER + i * EXTRA_SIZE);
    }
    memcpy(layout->columns, standard.columns, VN_COLUMN_EXTRAS * sizeof *layout->columns);
}

static vn_status read_layout(const vn_reading *reading, vn_record *layout, vn_error *error)
{
    const char *file = reading->bytes->data;
    const size_t format = whole(file + POINT_FORMAT, 1);
    if (format & COMPRESSED)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: is LAZ, which is compressed LAS; convert it with `laszip -i scan.laz -o scan.las` or "
                       "`pdal translate scan.laz scan.las`",
                       reading->name);
    if (format > LAST_FORMAT)
        return damaged(reading, "its point format is none of 0 to 10", error);

    *layout = (vn_record){.extras = reading->extras};
    for (size_t i = 0; i < VN_COUNT(fields); i++)
        if (fields[i].formats >> format & 1)
            vn_record_add(layout, vn_field_of(fields[i].name), (vn_scalar){fields[i].kind, fields[i].size, false}, 1);
    if (vn_extra_count(reading->extras))
        add_extra_fields(file, layout);
    if (layout->record_size > whole(file + POINT_SIZE, 2))
        return damaged(reading, "its points are too short for their fields", error);
    layout->record_size = whole(file + POINT_SIZE, 2);

    for (size_t axis = VN_COLUMN_X; axis <= VN_COLUMN_Z; axis++) {
        vn_column *column = &layout->columns[axis];
        column->scale = real(file + SCALES + axis * sizeof(double));
        column->origin = real(file + ORIGINS + axis * sizeof(double));
        if (!isnormal(column->scale) || !isfinite(column->origin))
            return damaged(reading, "a scale is 0, or a scale or an offset is not finite", error);
    }
    return vn_record_check(layout, reading->name, error);
}

vn_status vn_parse_las(const vn_reading *reading, vn_error *error)
{
    const char *file = reading->bytes->data;
    const size_t size = reading->bytes->size;
    if (memcmp(file, "LASF", vn_min(size, 4)) != 0)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is not LAS, which starts with LASF; name it as what it is",
                       reading->name);
    if (size < LEAST_HEADER || size < whole(file + POINTS_START, 4))
        return vn_reading_cut_short(reading, error);

    const size_t major = whole(file + VERSION, 1);
    const size_t minor = whole(file + VERSION + 1, 1);
    const size_t start = whole(file + POINTS_START, 4);
    if (major != 1 || minor > 4)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is LAS %zu.%zu; save it as LAS 1.4 or earlier", reading->name, major,
                       minor);
    if (start < (minor == 4 ? LEAST_HEADER_1_4 : LEAST_HEADER))
        return damaged(reading, "its points start within it", error);

    vn_record layout;
    VN_TRY(read_layout(reading, &layout, error));

    /* A writer puts the count in last. */
    const size_t count = vn_max(whole(file + LEGACY_COUNT, 4), minor == 4 ? whole(file + COUNT, 8) : 0);
    if (count == 0 && size - start >= layout.record_size && !(minor == 4 && whole(file + FIRST_EXTENDED_VLR, 8)))
        return damaged(reading, "it counts no points, though some follow, as if the writer was stopped", error);
    return vn_reading_decode(reading, &layout, count, file + start, VN_BY_POINT, error);
}
