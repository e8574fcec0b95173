/* A NumPy array as points. */
#include "datasets/points/npy_header.h"

enum {
    MAX_VALUES = 64,  /* of a point; a wider array is an image or lies on its side */
    USUAL_VALUES = 8, /* with no more columns than this, rows are points however few they are */
};

static vn_status read_matrix(const vn_reading *reading, const vn_npy_header *header, vn_error *error)
{
    vn_npy_shape shape = header->shape;
    bool wide = shape.axes == 2 && shape.rows >= 3 && shape.rows < shape.columns;
    bool on_its_side = wide && shape.columns > (shape.rows <= VN_COLUMN_EXTRAS ? USUAL_VALUES : MAX_VALUES);
    size_t count = on_its_side ? shape.columns : shape.rows;
    size_t value_count = on_its_side ? shape.rows : shape.columns;
    if (!shape.rows || !shape.columns)
        return VN_OK;
    if (shape.axes < 2 || value_count < 3 || value_count > MAX_VALUES)
        return VN_FAIL(
            error, VN_BAD_INPUT,
            "%s: the array is %zu by %zu; reshape it to a row a point, of x, y, z and at most %d more values",
            reading->name, shape.rows, shape.columns, MAX_VALUES - 3);
    if (shape.axes > 2 && shape.sizes[0] <= USUAL_VALUES && shape.sizes[0] >= 3 && shape.columns > 2 * USUAL_VALUES)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: the array's first axis has %zu values and its last %zu, so it seems to be stored channels "
                       "first; move that axis to the end",
                       reading->name, shape.sizes[0], shape.columns);
    if (wide && !on_its_side)
        vn_notice(reading->reporter,
                  "%s: the array is %zu by %zu, and is read as %zu points; transpose it if it is %zu", reading->name,
                  shape.rows, shape.columns, shape.rows, shape.columns);

    vn_record layout = vn_record_unnamed(header->type, value_count, vn_extra_count(reading->extras));
    vn_order order = on_its_side == header->fortran_order ? VN_BY_POINT : VN_BY_FIELD;
    VN_TRY(vn_reading_decode(reading, &layout, count, header->data, order, error));
    return vn_reading_check_guess(reading, "put x, y and z first, or name the fields", error);
}

vn_status vn_parse_npy(const vn_reading *reading, vn_error *error)
{
    vn_npy_header header;
    VN_TRY(vn_npy_read_header(reading, &header, error));
    if (!header.structured)
        return read_matrix(reading, &header, error);

    VN_TRY(vn_record_check(&header.fields, reading->name, error));
    return vn_reading_decode(reading, &header.fields, vn_npy_elements(&header.shape), header.data, VN_BY_POINT, error);
}
