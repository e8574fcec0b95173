#include "datasets/points/record.h"

#include <stdint.h>
#include <string.h>
#include <strings.h>

#include "core/half.h"
#include "core/memory.h"

enum {
    MAX_NAMES = 9
};

/* Best first, as vn_field_plain spells them. Points:0 is ParaView's, Points_m_XYZ:0 VeloView's, and X1 the
 * first return in Ouster's. */
static const char *const role_names[VN_COLUMN_EXTRAS][MAX_NAMES] = {
    {"x", "points0", "pointsmxyz0", "pointx", "posx", "positionx", "xcoordinate", "easting", "x1"},
    {"y", "points1", "pointsmxyz1", "pointy", "posy", "positiony", "ycoordinate", "northing", "y1"},
    {"z", "points2", "pointsmxyz2", "pointz", "posz", "positionz", "zcoordinate", "height", "z1"},
    {"intensity", "scalarintensity", "intensities", "reflectance", "reflectivity", "scalarreflectance", "remission",
     "i", "signal"},
};

bool vn_scalar_is_number(vn_scalar type)
{
    bool wide = type.size == 2 || type.size == 4 || type.size == 8;
    return type.kind == 'f' ? wide : (type.kind == 'i' || type.kind == 'u') && (wide || type.size == 1);
}

static double read_any(vn_scalar type, const char *data)
{
    const unsigned char *bytes = (const unsigned char *)data;
    bool negative = type.kind == 'i' && bytes[type.big_endian ? 0 : type.size - 1] >> 7;
    uint64_t bits = negative ? UINT64_MAX : 0;
    for (size_t i = 0; i < type.size; i++)
        bits = bits << 8 | bytes[type.big_endian ? i : type.size - 1 - i];

    if (type.kind != 'f')
        return negative ? -(double)(0 - bits) : (double)bits;
    if (type.size == sizeof(uint16_t))
        return vn_from_half((uint16_t)bits);

    const uint32_t low_bits = (uint32_t)bits;
    float narrow;
    double wide;
    memcpy(&narrow, &low_bits, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    return type.size == sizeof narrow ? narrow : wide;
}

/* Nearly every file holds the machine's own floats. */
double vn_scalar_read(vn_scalar type, const char *data)
{
    float value;
    if (type.kind != 'f' || type.size != sizeof value || type.big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
        return read_any(type, data);
    memcpy(&value, data, sizeof value);
    return value;
}

static void claim(vn_column *column, vn_column candidate)
{
    if (candidate.rank > column->rank)
        *column = candidate;
    else if (candidate.rank == column->rank)
        column->repeated = true;
}

static size_t grown(size_t total, size_t count, size_t size)
{
    const size_t too_much = VN_MAX_SCAN_BYTES + 1;
    return size && count > (too_much - total) / size ? too_much : total + count * size;
}

void vn_record_add(vn_record *layout, vn_field name, vn_scalar type, size_t count)
{
    vn_column column = {.type = type, .index = layout->value_count, .offset = layout->record_size};
    column.size = grown(0, count, type.size);
    layout->value_count = grown(layout->value_count, count, 1);
    layout->record_size = grown(layout->record_size, count, type.size);

    char buffer[32];
    vn_field plain = vn_field_plain(name, buffer, sizeof buffer);
    bool is_row_number = vn_field_is(plain, "i") && !layout->columns[VN_COLUMN_X].rank;
    for (size_t role = 0; role < VN_COLUMN_EXTRAS && count && !is_row_number; role++) {
        for (size_t i = 0; i < MAX_NAMES; i++) {
            column.rank = MAX_NAMES - i;
            if (vn_field_is(plain, role_names[role][i]))
                claim(&layout->columns[role], column);
        }
    }

    const char *extra = layout->extras;
    for (size_t i = 0; count && i < vn_extra_count(layout->extras); i++, extra += strcspn(extra, ",") + 1) {
        char wanted[sizeof buffer];
        const vn_field own = vn_field_plain((vn_field){extra, strcspn(extra, ",")}, wanted, sizeof wanted);
        column.rank = 1;
        if (own.length && own.length == plain.length && strncasecmp(own.start, plain.start, own.length) == 0)
            claim(&layout->columns[VN_COLUMN_EXTRAS + i], column);
    }
}

vn_record vn_record_unnamed(vn_scalar type, size_t value_count, size_t extra_count)
{
    vn_record layout = {0};
    for (size_t role = 0; role < vn_min(value_count, VN_COLUMN_EXTRAS + extra_count); role++) {
        layout.columns[role] = (vn_column){1, .type = type, role, role * type.size, .size = type.size};
        vn_record_add(&layout, (vn_field){0}, type, 1);
    }
    vn_record_add(&layout, (vn_field){0}, type, value_count - layout.value_count);
    return layout;
}

vn_status vn_record_check(const vn_record *layout, const char *name, vn_error *error)
{
    for (size_t role = 0; role < VN_COLUMN_ROLES; role++) {
        const vn_column *column = &layout->columns[role];
        const char *word = role < VN_COLUMN_EXTRAS ? role_names[role][0] : "an extra feature";
        if (!column->rank && role < VN_COLUMN_INTENSITY)
            return VN_FAIL(error, VN_BAD_INPUT, "%s: has no field named %s; points need x, y and z", name, word);
        if (column->repeated)
            return VN_FAIL(error, VN_BAD_INPUT, "%s: has two fields for %s; rename or remove one", name, word);
        if (column->rank && !vn_scalar_is_number(column->type))
            return VN_FAIL(error, VN_BAD_INPUT, "%s: %s is not stored as a float or an integer", name, word);
    }
    return VN_OK;
}

vn_column_role vn_record_role_at(const vn_record *layout, size_t index)
{
    vn_column_role role = VN_COLUMN_X;
    while (role < VN_COLUMN_ROLES && !(layout->columns[role].rank && layout->columns[role].index == index))
        role++;
    return role;
}

void vn_scan_store(vn_scan *scan, size_t index, const double values[VN_COLUMN_ROLES])
{
    scan->points[index] = (vn_point){(float)values[VN_COLUMN_X], (float)values[VN_COLUMN_Y], (float)values[VN_COLUMN_Z],
                                     (float)values[VN_COLUMN_INTENSITY]};
    for (size_t i = 0; i < scan->extra_count; i++)
        scan->extras[index * scan->extra_count + i] = (float)values[VN_COLUMN_EXTRAS + i];
}

static void decode_column(const vn_column column, const char *first, size_t step, vn_scan *scan, size_t role)
{
    const bool is_extra = role >= VN_COLUMN_EXTRAS;
    char *to = is_extra ? (char *)&scan->extras[role - VN_COLUMN_EXTRAS] : (char *)scan->points + role * sizeof(float);
    const size_t stride = is_extra ? scan->extra_count * sizeof(float) : sizeof(vn_point);
    for (size_t i = 0, count = scan->count; i < count; i++) {
        const double stored = column.rank ? vn_scalar_read(column.type, first + i * step) : 0;
        const float value = (float)(column.scale != 0 ? stored * column.scale + column.origin : stored);
        memcpy(to + i * stride, &value, sizeof value);
    }
}

void vn_record_decode(const vn_record *layout, const char *data, vn_order order, vn_scan *scan)
{
    for (size_t role = 0; scan->count && role < VN_COLUMN_EXTRAS + scan->extra_count; role++) {
        const vn_column *column = &layout->columns[role];
        if (order == VN_BY_POINT)
            decode_column(*column, data + column->offset, layout->record_size, scan, role);
        else
            decode_column(*column, data + column->offset * scan->count, column->size, scan, role);
    }
}
