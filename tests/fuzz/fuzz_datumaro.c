#include "tests/fuzz/tables.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    vn_error error;
    const vn_file file = {.path = "table", .data = size ? (const char *)data : "", .size = size};
    if (vn_datumaro_read((vn_excerpt){"table", &file, 0, .size = size}, &(vn_frame_sink){.take = check_frame},
                         &error) != VN_OK)
        check_refusal(&error);
    return 0;
}
