/* The backends of this build. */
#ifndef VN_CORE_BACKENDS_H
#define VN_CORE_BACKENDS_H

#include "core/kernels.h"
#include "voxelnet/detector.h"

vn_status vn_kernels_open(vn_device_kind kind, const vn_kernels **kernels, vn_error *error);
void vn_kernels_close(const vn_kernels *kernels);

/* Refuses a kind that is not in this build, without looking for a device. */
vn_status vn_check_device_kind(vn_device_kind kind, vn_error *error);

/* Most of what a GPU had free. The rest is for the driver, which rounds allocations up and has needs of its own. */
static inline size_t vn_default_device_budget(const vn_kernels *kernels)
{
    return kernels->free_bytes / 10 * 9;
}

#endif
