#include "datasets/points/npy_header.h"

#include <stdint.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";

static size_t product(size_t a, size_t b)
{
    size_t result;
    return __builtin_mul_overflow(a, b, &result) ? SIZE_MAX : result;
}

size_t vn_npy_elements(const vn_npy_shape *shape)
{
    return product(shape->rows, shape->columns);
}

/* Takes spaces and commas, then `token` if it is next. */
static bool take(vn_field *rest, const char *token)
{
    while (rest->length && (*rest->start == ' ' || *rest->start == ','))
        *rest = vn_field_after(*rest, 1);

    size_t length = strlen(token);
    bool found = length <= rest->length && !memcmp(rest->start, token, length);
    if (found)
        *rest = vn_field_after(*rest, length);
    return found;
}

static bool take_string(vn_field *rest, vn_field *string)
{
    if (!take(rest, "'") && !take(rest, "\""))
        return false;
    const char *end = memchr(rest->start, rest->start[-1], rest->length);
    if (!end)
        return false;

    *string = (vn_field){rest->start, (size_t)(end - rest->start)};
    *rest = vn_field_after(*rest, string->length + 1);
    return true;
}

static bool take_integer(vn_field *rest, size_t *value)
{
    const char *start = rest->start;
    for (*value = 0; rest->length && vn_is_digit(*rest->start); *rest = vn_field_after(*rest, 1))
        *value = vn_min(product(*value, 10), SIZE_MAX - 9) + (size_t)(*rest->start - '0');
    return rest->start > start;
}

static bool take_shape(vn_field *rest, vn_npy_shape *shape)
{
    *shape = (vn_npy_shape){.rows = 1, .columns = 1};
    if (!take(rest, "("))
        return false;

    for (; !take(rest, ")"); shape->axes++) {
        shape->rows = product(shape->rows, shape->columns);
        if (!take_integer(rest, &shape->columns))
            return false;
        if (shape->axes < VN_ARRAY_MAX_RANK)
            shape->sizes[shape->axes] = shape->columns;
        take(rest, "L"); /* Python 2's */
    }
    return true;
}

/* Such as '<f4'. Objects, '|O', have no size: they are pickled. */
static bool take_type(vn_field *rest, vn_scalar *type)
{
    vn_field code;
    if (!take_string(rest, &code) || code.length < 3)
        return false;

    *type = (vn_scalar){.big_endian = code.start[0] == '>', .kind = code.start[1]};
    code = vn_field_after(code, 2);
    bool sized = take_integer(&code, &type->size);
    if (type->kind == 'b') /* a boolean is a byte */
        type->kind = 'u';
    if (type->kind == 'U')
        type->size = product(type->size, sizeof(uint32_t));
    return sized && type->kind != 'O';
}

/* Such as ('x', '<f4'), ('normal', '<f4', (3,))] */
static bool take_fields(vn_field *rest, vn_record *layout)
{
    while (!take(rest, "]")) {
        vn_field name;
        vn_scalar type;
        vn_npy_shape shape = {.rows = 1, .columns = 1};
        if (!take(rest, "(") || !take_string(rest, &name) || !take_type(rest, &type))
            return false;
        if (!take(rest, ")") && !(take_shape(rest, &shape) && take(rest, ")")))
            return false;
        vn_record_add(layout, name, type, vn_npy_elements(&shape));
    }
    return true;
}

static bool take_entry(vn_field *rest, vn_npy_header *header)
{
    vn_field key;
    if (!take_string(rest, &key) || !take(rest, ":"))
        return false;

    if (vn_field_is(key, "descr")) {
        header->structured = take(rest, "[");
        return header->structured ? take_fields(rest, &header->fields) : take_type(rest, &header->type);
    }
    if (vn_field_is(key, "fortran_order")) {
        header->fortran_order = take(rest, "True");
        return header->fortran_order || take(rest, "False");
    }
    return vn_field_is(key, "shape") && take_shape(rest, &header->shape);
}

static bool parse_header(vn_field rest, vn_npy_header *header)
{
    if (!take(&rest, "{"))
        return false;
    while (!take(&rest, "}")) {
        if (!take_entry(&rest, header))
            return false;
    }
    return header->shape.axes && (header->structured || vn_scalar_is_number(header->type));
}

/* The literal follows the magic string, two bytes of version, and its length: two bytes in version 1, then four. */
static vn_status find_header(const vn_reading *reading, vn_field *literal, vn_error *error)
{
    const vn_bytes *bytes = reading->bytes;
    const size_t version_at = sizeof magic - 1;
    const size_t length_at = version_at + 2;
    if (memcmp(bytes->data, magic, vn_min(version_at, bytes->size)) != 0)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is no NumPy array; write it with numpy.save, not savez or tofile",
                       reading->name);
    if (bytes->size < length_at + sizeof(uint32_t))
        return vn_reading_cut_short(reading, error);

    vn_scalar length_type = {'u', bytes->data[version_at] == 1 ? sizeof(uint16_t) : sizeof(uint32_t), false};
    size_t start = length_at + length_type.size;
    *literal = (vn_field){bytes->data + start, (size_t)vn_scalar_read(length_type, bytes->data + length_at)};
    if (literal->length > VN_MAX_HEADER_BYTES)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: the header is longer than the limit of %zu MiB", reading->name,
                       VN_MAX_HEADER_BYTES / VN_MIB);
    return literal->length > bytes->size - start ? vn_reading_cut_short(reading, error) : VN_OK;
}

vn_status vn_npy_read_header(const vn_reading *reading, vn_npy_header *header, vn_error *error)
{
    *header = (vn_npy_header){.fields.extras = reading->extras};
    vn_field literal = {0};
    VN_TRY(find_header(reading, &literal, error));
    if (!parse_header(literal, header))
        return VN_FAIL(
            error, VN_BAD_INPUT,
            "%s: is not an array of floats, of integers or of flat records (%.*s...); save an array of float32",
            reading->name, VN_FIELD_QUOTE(literal));

    header->data = literal.start + literal.length;
    return VN_OK;
}
