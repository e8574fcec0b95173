#include "tests/fuzz/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    assert(check_scan("a.npy", data, size) * 3 <= size);
    return 0;
}
