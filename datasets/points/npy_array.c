/* A .npy file as an array of floats of any shape, such as a volume. For points, see points/npy.c. */
#include "datasets/points/npy_array.h"

#include <stdlib.h>
#include <string.h>

#include "datasets/points/npy_header.h"

/* Where Fortran's order, in which the first axis runs fastest, puts an element. */
static size_t fortran_index(const vn_array *array, size_t index)
{
    size_t result = 0;
    for (size_t axis = array->rank; axis-- > 0;) {
        result = result * array->shape[axis] + index % array->shape[axis];
        index /= array->shape[axis];
    }
    return result;
}

vn_status vn_array_parse(const char *path, const vn_bytes *bytes, vn_array *array, vn_error *error)
{
    vn_reading reading = {.name = path, .bytes = bytes};
    vn_npy_header header;
    VN_TRY(vn_npy_read_header(&reading, &header, error));
    if (header.structured || header.shape.axes > VN_ARRAY_MAX_RANK)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: must be a plain array of numbers with at most %d axes", path,
                       VN_ARRAY_MAX_RANK);

    size_t count = vn_npy_elements(&header.shape);
    if (count > (size_t)(bytes->data + bytes->size - header.data) / header.type.size)
        return vn_reading_cut_short(&reading, error);
    float *values = vn_allocate(count, sizeof *values, error);
    if (!values)
        return VN_NO_MEMORY;

    *array = (vn_array){.rank = header.shape.axes, .values = values};
    memcpy(array->shape, header.shape.sizes, sizeof array->shape);
    for (size_t i = 0; i < count; i++) {
        size_t stored = header.fortran_order ? fortran_index(array, i) : i;
        values[i] = (float)vn_scalar_read(header.type, header.data + stored * header.type.size);
    }
    return VN_OK;
}

vn_status vn_array_load(const char *path, vn_array *array, vn_error *error)
{
    VN_ENTER(error, array);
    *array = (vn_array){0};
    VN_REQUIRE(error, path);

    vn_bytes bytes;
    VN_TRY(vn_file_load(path, VN_MAX_SCAN_BYTES, &bytes, error));
    vn_status status = vn_array_parse(path, &bytes, array, error);
    free(bytes.data);
    return status;
}

void vn_array_free(vn_array *array)
{
    if (!array)
        return;

    free(array->values);
    *array = (vn_array){0};
}
