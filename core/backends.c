/* The only file that depends on which GPUs a build is for. */
#include "core/backends.h"

#include "core/gpu/gpu.h"

static const vn_gpu_driver *driver_of(vn_device_kind kind)
{
#ifdef VN_CUDA
    if (kind == VN_DEVICE_CUDA)
        return &vn_cuda_driver;
#endif
#ifdef VN_OPENCL
    if (kind == VN_DEVICE_OPENCL)
        return &vn_opencl_driver;
#endif
    (void)kind;
    return NULL;
}

vn_status vn_check_device_kind(vn_device_kind kind, vn_error *error)
{
    if (kind == VN_DEVICE_CPU || driver_of(kind))
        return VN_OK;
    if (kind != VN_DEVICE_CUDA && kind != VN_DEVICE_OPENCL)
        return VN_FAIL(error, VN_BAD_INPUT, "device %d is unknown to voxelnet " VN_VERSION, (int)kind);
    return VN_FAIL(error, VN_BAD_INPUT, "the device %s is not in this build; use cpu, or build with %s",
                   kind == VN_DEVICE_CUDA ? "cuda" : "opencl",
                   kind == VN_DEVICE_CUDA ? "`make CUDA=1` or `VOXELNET_CUDA=1 pip install .`" : "`make OPENCL=1`");
}

vn_status vn_kernels_open(vn_device_kind kind, const vn_kernels **kernels, vn_error *error)
{
    *kernels = &vn_cpu_kernels;
#if defined(VN_CUDA) || defined(VN_OPENCL)
    if (driver_of(kind))
        return vn_gpu_open(driver_of(kind), kernels, error);
#endif
    return vn_check_device_kind(kind, error);
}

void vn_kernels_close(const vn_kernels *kernels)
{
    if (kernels->close)
        kernels->close(kernels);
}
