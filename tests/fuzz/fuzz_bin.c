#include "tests/fuzz/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    assert(check_scan("a.bin", data, size) == (size % 16 ? 0 : size / 16));
    assert(check_scan("a.pcd.bin", data, size) == (size % 20 ? 0 : size / 20));
    return 0;
}
