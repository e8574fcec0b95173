/* Stanford's PLY: elements one after another, each a table whose properties may be lists. The points are the element
 * "vertex". The others are walked too, to get past them and to notice a file that is cut short. */
#include "datasets/points/reading.h"

enum {
    MAX_ELEMENTS = 32,
    MAX_PROPERTIES = 512, /* in all */
};

typedef struct {
    vn_scalar type;
    vn_scalar length_type; /* of size 0 unless it is a list */
} ply_property;

typedef struct {
    size_t row_count;
    const ply_property *properties;
    size_t property_count;
} ply_element;

typedef struct {
    const vn_reading *reading;
    vn_text text; /* in a binary body, `next` is the next byte */
    bool has_format, binary, big_endian;
    ply_element elements[MAX_ELEMENTS];
    ply_property properties[MAX_PROPERTIES];
    size_t element_count, property_count;
    const ply_element *vertices;
    vn_record layout; /* of a vertex; a list counts as one value */
} ply_file;

static vn_field next_word(vn_text *text)
{
    vn_field word = {"", 0};
    vn_text_next_field(text, &word);
    return word;
}

static vn_status type_of(const ply_file *ply, vn_field word, vn_scalar *type, vn_error *error)
{
    static const struct {
        const char *name, *sized_name;
        char kind;
        unsigned char size;
    } types[] = {
        {"char", "int8", 'i', 1},      {"uchar", "uint8", 'u', 1},  {"short", "int16", 'i', 2},
        {"ushort", "uint16", 'u', 2},  {"int", "int32", 'i', 4},    {"uint", "uint32", 'u', 4},
        {"long", "int64", 'i', 8},     {"ulong", "uint64", 'u', 8}, {"float", "float32", 'f', 4},
        {"double", "float64", 'f', 8},
    };
    for (size_t i = 0; i < VN_COUNT(types); i++) {
        *type = (vn_scalar){types[i].kind, types[i].size, ply->big_endian};
        if (vn_field_is(word, types[i].name) || vn_field_is(word, types[i].sized_name))
            return VN_OK;
    }
    return VN_TEXT_FAIL(&ply->text, error, "\"%.*s\" is no PLY type, such as float or uchar", VN_FIELD_QUOTE(word));
}

static vn_status read_format(ply_file *ply, vn_error *error)
{
    vn_field word = next_word(&ply->text);
    ply->has_format = true;
    ply->big_endian = vn_field_is(word, "binary_big_endian");
    ply->binary = ply->big_endian || vn_field_is(word, "binary_little_endian");
    if (!ply->binary && !vn_field_is(word, "ascii"))
        return VN_TEXT_FAIL(&ply->text, error,
                            "the format is \"%.*s\", not ascii, binary_little_endian or binary_big_endian",
                            VN_FIELD_QUOTE(word));
    return VN_OK;
}

static vn_status read_element(ply_file *ply, vn_error *error)
{
    if (ply->element_count == MAX_ELEMENTS)
        return VN_TEXT_FAIL(&ply->text, error, "more elements than the limit of %d", MAX_ELEMENTS);

    ply_element *element = &ply->elements[ply->element_count++];
    element->properties = ply->properties + ply->property_count;
    if (vn_field_is(next_word(&ply->text), "vertex") && !ply->vertices)
        ply->vertices = element;
    return vn_text_count(&ply->text, next_word(&ply->text), &element->row_count, error);
}

static vn_status read_property(ply_file *ply, vn_error *error)
{
    if (ply->property_count == MAX_PROPERTIES)
        return VN_TEXT_FAIL(&ply->text, error, "more properties than the limit of %d", MAX_PROPERTIES);

    ply_element *element = &ply->elements[ply->element_count - 1];
    ply_property *property = &ply->properties[ply->property_count++];
    element->property_count++;

    vn_field word = next_word(&ply->text);
    if (vn_field_is(word, "list")) {
        VN_TRY(type_of(ply, next_word(&ply->text), &property->length_type, error));
        word = next_word(&ply->text);
    }
    VN_TRY(type_of(ply, word, &property->type, error));

    if (element == ply->vertices)
        vn_record_add(&ply->layout, property->length_type.size ? (vn_field){0} : next_word(&ply->text), property->type,
                      1);
    return VN_OK;
}

static vn_status read_header(ply_file *ply, vn_error *error)
{
    vn_text *text = &ply->text;
    vn_field word;
    VN_TRY(vn_header_next_line(text, &word, error));
    if (!vn_field_is(word, "ply"))
        return VN_TEXT_FAIL(text, error, "is not \"ply\", so this is no PLY file; give it its own format's extension");

    for (;;) {
        VN_TRY(vn_header_next_line(text, &word, error));
        if (vn_field_is(word, "end_header"))
            return vn_record_check(&ply->layout, text->name, error);

        if (vn_field_is(word, "format") && !ply->has_format)
            VN_TRY(read_format(ply, error));
        else if (vn_field_is(word, "element") && ply->has_format)
            VN_TRY(read_element(ply, error));
        else if (vn_field_is(word, "property") && ply->element_count)
            VN_TRY(read_property(ply, error));
        else if (!vn_field_is(word, "comment") && !vn_field_is(word, "obj_info"))
            return VN_TEXT_FAIL(text, error,
                                "\"%.*s\" is out of place; a PLY header has a format, elements with their properties, "
                                "then end_header",
                                VN_FIELD_QUOTE(word));
    }
}

/* Takes `count` values, and stores the last one unless `value` is NULL. */
static vn_status take_values(ply_file *ply, vn_scalar type, double count, double *value, vn_error *error)
{
    vn_text *text = &ply->text;
    if (!(count >= 0))
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is damaged: a list has the length %g", text->name, count);

    if (ply->binary) {
        if (count * (double)type.size > (double)(text->end - text->next))
            return vn_reading_cut_short(ply->reading, error);
        text->next += (size_t)count * type.size;
        if (value)
            *value = vn_scalar_read(type, text->next - type.size);
        return VN_OK;
    }

    vn_field field = {"", 0};
    for (size_t i = 0; (double)i < count; i++) {
        if (!vn_text_next_field(text, &field))
            return VN_TEXT_FAIL(text, error, "has fewer values than the header's properties");
    }
    return value ? vn_text_number(text, field, value, error) : VN_OK;
}

static vn_status read_row(ply_file *ply, const ply_element *element, double values[VN_COLUMN_ROLES], vn_error *error)
{
    for (size_t i = 0; i < element->property_count; i++) {
        const ply_property *property = &element->properties[i];
        vn_column_role role = element == ply->vertices ? vn_record_role_at(&ply->layout, i) : VN_COLUMN_ROLES;
        double count = 1;
        if (property->length_type.size)
            VN_TRY(take_values(ply, property->length_type, 1, &count, error));
        VN_TRY(take_values(ply, property->type, count, role == VN_COLUMN_ROLES ? NULL : &values[role], error));
        for (size_t also = role + 1; also < VN_COLUMN_ROLES; also++)
            if (ply->layout.columns[also].rank && ply->layout.columns[also].index == i)
                values[also] = values[role];
    }
    if (!ply->binary && element == ply->vertices && ply->text.line.length)
        return VN_TEXT_FAIL(&ply->text, error, "has more values than the header's properties");
    return VN_OK;
}

static vn_status read_rows(ply_file *ply, const ply_element *element, vn_error *error)
{
    for (size_t i = 0; element->property_count && i < element->row_count; i++) {
        if (!ply->binary && !vn_text_next_line(&ply->text))
            return vn_reading_cut_short(ply->reading, error);

        double values[VN_COLUMN_ROLES] = {0};
        vn_status status = read_row(ply, element, values, error);
        VN_TRY(ply->binary ? status : vn_row_status(&ply->text, status, error));
        if (element == ply->vertices)
            vn_scan_store(ply->reading->scan, i, values);
    }
    return VN_OK;
}

vn_status vn_parse_ply(const vn_reading *reading, vn_error *error)
{
    ply_file ply = {.reading = reading, .layout.extras = reading->extras};
    VN_TRY(vn_text_open(reading->name, reading->bytes, &ply.text, error));
    VN_TRY(read_header(&ply, error));

    for (const ply_element *element = ply.elements; element < ply.elements + ply.element_count; element++) {
        size_t room = (size_t)(ply.text.end - ply.text.next) / ply.layout.value_count;
        if (element == ply.vertices)
            VN_TRY(vn_reading_allocate(reading, &ply.layout, element->row_count, room, error));
        VN_TRY(read_rows(&ply, element, error));
    }
    if (!ply.binary)
        vn_reading_note_surplus(reading, &ply.text);
    return VN_OK;
}
