#include "datasets/points/npy_array.h"
#include "tests/fuzz/scan.h"

static void check_array(char *name, const uint8_t *data, size_t size)
{
    const vn_bytes bytes = {(char *)data, size};
    vn_error error = {""};
    vn_array array = {0};
    vn_status status = vn_array_parse(name, &bytes, &array, &error);
    if (status != VN_OK) {
        assert(status == VN_BAD_INPUT && !array.values);
        check_names_file(name, error.message);
        return;
    }

    double count = 1;
    assert(array.rank >= 1 && array.rank <= VN_ARRAY_MAX_RANK);
    for (size_t axis = 0; axis < array.rank; axis++)
        count *= (double)array.shape[axis];
    assert(count < (double)size);
    vn_array_free(&array);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    assert(check_scan("a.npy", data, size) * 3 <= size);
    check_array("a.npy", data, size);
    return 0;
}
