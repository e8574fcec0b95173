#include "tests/fuzz/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 4 || memcmp(data, "LASF", 4) != 0)
        return -1;
    assert(check_scan("a.las", data, size) * 20 <= size);

    /* Only then are the extra bytes looked at. */
    vn_error error;
    vn_scan scan;
    vn_scan_parse("a.las", &(vn_bytes){(char *)data, size}, &(vn_scan_options){.extra_features = "ring"}, &scan,
                  &error);
    vn_scan_free(&scan);
    return 0;
}
