#include "tests/fuzz/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    assert(check_scan("a.bin", data, size) * 3 <= size * 88); /* it may be a compressed PCD under that name */
    check_scan("a.pcd.bin", data, size);
    return 0;
}
