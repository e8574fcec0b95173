/* What must hold of every point cloud parser, whatever its bytes. */
#ifndef VN_TESTS_FUZZ_SCAN_H
#define VN_TESTS_FUZZ_SCAN_H

#include <assert.h>
#include <stdint.h>
#include <string.h>

#include "core/frame.h"
#include "datasets/points/points.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void check_names_file(void *name, const char *message)
{
    assert(strncmp(message, name, strlen(name)) == 0);
}

/* Returns the number of points. The bytes have no NUL after them, so that a read past their end is caught. */
static inline size_t check_scan(char *name, const uint8_t *data, size_t size)
{
    const vn_bytes bytes = {(char *)data, size};
    const vn_reporter reporter = {.notice = check_names_file, .context = name};
    vn_error error = {""};
    vn_scan scan;
    vn_status status = vn_scan_parse(name, &bytes, &(vn_scan_options){.reporter = &reporter}, &scan, &error);
    if (status != VN_OK) {
        assert(status == VN_BAD_INPUT && size > 0);
        assert(!scan.points && !scan.count);
        check_names_file(name, error.message);
    }

    size_t count = scan.count;
    assert(count <= VN_MAX_POINTS);
    for (size_t i = 0; i < count; i++)
        assert(scan.has_intensity || scan.points[i].intensity == 0);
    vn_scan_free(&scan);
    return count;
}

#endif
