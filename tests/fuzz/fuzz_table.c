#include "tests/fuzz/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    assert(check_scan("a.csv", data, size) * 2 <= size); /* each row but the last has a line end */
    return 0;
}
