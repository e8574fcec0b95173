/* A sample of a scan's points, for estimates that take a bounded time. It depends on their order alone, so a scan that
 * is moved gives the same sample. */
#ifndef VN_CORE_SCAN_SAMPLE_H
#define VN_CORE_SCAN_SAMPLE_H

#include <stdint.h>

#include "core/memory.h"
#include "core/points.h"

enum {
    VN_SCAN_SAMPLE_SIZE = 4096
};

static inline size_t vn_scan_sample_count(const vn_points *points)
{
    return vn_min(points->count, VN_SCAN_SAMPLE_SIZE);
}

/* One point from each stretch of the scan, not at a fixed stride, which could fall in step with the beams. */
static inline vn_point vn_scan_sample_at(const vn_points *points, size_t i)
{
    const uint64_t count = points->count;
    if (count <= VN_SCAN_SAMPLE_SIZE)
        return vn_points_at(points, i);

    uint64_t within = (uint32_t)(i * i * 2654435769U) * count >> 32; /* Knuth's multiplicative hash */
    return vn_points_at(points, (size_t)((i * count + within) / VN_SCAN_SAMPLE_SIZE));
}

#endif
