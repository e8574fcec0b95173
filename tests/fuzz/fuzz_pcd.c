#include "tests/fuzz/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    assert(check_scan("a.pcd", data, size) * 3 <= size * 88); /* a byte a coordinate, at the best ratio of LZF */
    return 0;
}
