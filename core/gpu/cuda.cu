/* The driver for CUDA, on its runtime library, and what the kernels need to be CUDA C++. All work goes to one stream of
 * its own, on the device that was current when it was opened. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <mma.h>

extern "C" {
#include "core/gpu/driver.h"
}

namespace
{

#define ENTRY __global__ __launch_bounds__(VN_GPU_GROUP, 2)
#define FUNCTION __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__
#define IN_SHARED

#define THREAD threadIdx.x
#define GROUP_X blockIdx.x
#define GROUP_Y blockIdx.y
#define GROUPS_X gridDim.x
#define GROUPS_Y gridDim.y
#define BARRIER() __syncthreads()
#define FENCE() __threadfence()

#define add_atomically(word, value) atomicAdd(word, (uint32_t)(value))
#define or_atomically(word, bits) atomicOr(word, bits)
#define fresh_four(values) __ldcg(values)
#define float_of_bits(bits) __uint_as_float(bits)
#define bits_of_float(value) __float_as_uint(value)
#define count_bits(bits) ((uint32_t)__popcll(bits))

FUNCTION float4 add_multiple(float4 sum, float factor, float4 term)
{
    return make_float4(fmaf(factor, term.x, sum.x), fmaf(factor, term.y, sum.y), fmaf(factor, term.z, sum.z),
                       fmaf(factor, term.w, sum.w));
}

#include "core/gpu/kernels/common.cl"
#include "core/gpu/kernels/sums.cl"

#include "core/gpu/kernels/counting.cl"
#include "core/gpu/kernels/sites.cl"

#include "core/gpu/kernels/cells.cl"
#include "core/gpu/kernels/densify.cl"
#include "core/gpu/kernels/groups.cl"
#include "core/gpu/kernels/loss.cl"
#include "core/gpu/kernels/norm.cl"
#include "core/gpu/kernels/update.cl"
#include "core/gpu/kernels/voxels.cl"

namespace exactly
{
#include "core/gpu/kernels/convolution.cl"
}
using exactly::add_pairs;
using exactly::convolve;
using exactly::weight_gradient;

/* The products again. Before Ampere there is no TF32, and these are the same as the first. */
namespace tensor_cores
{
#if __CUDA_ARCH__ >= 800
#define ON_TENSOR_CORES
#endif
#include "core/gpu/kernels/convolution.cl"
} // namespace tensor_cores

#define ADDRESS(name) (const void *)name,
const void *const usual_kernels[] = {VN_GPU_KERNELS(ADDRESS)};

struct cuda {
    int device;
    cudaStream_t stream;
    const void *kernels[VN_GPU_KERNEL_COUNT];
};

vn_status status_of(cudaError_t code, const char *task, vn_error *error)
{
    if (code == cudaSuccess)
        return VN_OK;
    cudaGetLastError(); /* so that the program that embeds us does not find it */
    return VN_FAIL(error, code == cudaErrorMemoryAllocation ? VN_NO_MEMORY : VN_IO_FAILED, "CUDA could not %s: %s",
                   task, cudaGetErrorString(code));
}

/* Each thread has a current device of its own, so every call first sets it. The
 * former one is not put back: on a new thread that is device 0, and setting it would take memory on that card. */
vn_status use_device(void *context, vn_error *error)
{
    return status_of(cudaSetDevice(((cuda *)context)->device), "select its device", error);
}

vn_status choose_kernels(cuda *own, const cudaDeviceProp *properties, vn_error *error)
{
    memcpy(own->kernels, usual_kernels, sizeof usual_kernels);
    const char *wanted = getenv("VOXELNET_TENSOR_CORES");
    if (!wanted || !*wanted || strcmp(wanted, "0") == 0)
        return VN_OK;
    if (strcmp(wanted, "1") != 0)
        return VN_FAIL(error, VN_BAD_INPUT, "VOXELNET_TENSOR_CORES is \"%.40s\", and may be 0 or 1", wanted);

    cudaFuncAttributes attributes;
    own->kernels[vn_gpu_convolve_kernel] = (const void *)tensor_cores::convolve;
    own->kernels[vn_gpu_weight_gradient_kernel] = (const void *)tensor_cores::weight_gradient;
    VN_TRY(status_of(cudaFuncGetAttributes(&attributes, own->kernels[vn_gpu_convolve_kernel]),
                     "load the kernels (see CUDA_ARCH)", error));
    if (attributes.ptxVersion < 80)
        return VN_FAIL(error, VN_BAD_INPUT, "VOXELNET_TENSOR_CORES needs sm_80 or later, and %s runs code for sm_%d",
                       properties->name, attributes.ptxVersion);
    return VN_OK;
}

vn_status open_device(void **context, vn_gpu_about *about, vn_error *error)
{
    int count = 0;
    cudaError_t code = cudaGetDeviceCount(&count);
    if (code != cudaSuccess || count == 0)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "there is no CUDA device to use (%s). It takes an NVIDIA GPU, and a driver for CUDA %d.%d; see "
                       "what nvidia-smi says",
                       cudaGetErrorString(code), CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);

    cuda *own = (cuda *)(*context = calloc(1, sizeof *own));
    if (!own)
        return VN_FAIL(error, VN_NO_MEMORY, "out of memory: the system refused an allocation");

    cudaDeviceProp properties;
    VN_TRY(status_of(cudaGetDevice(&own->device), "find its device", error));
    VN_TRY(status_of(cudaGetDeviceProperties(&properties, own->device), "describe its device", error));
    VN_TRY(status_of(cudaStreamCreateWithFlags(&own->stream, cudaStreamNonBlocking), "make a stream", error));
    VN_TRY(choose_kernels(own, &properties, error));
    about->shares_memory = properties.integrated && properties.canMapHostMemory;
    snprintf(about->name, sizeof about->name, "%s", properties.name);

    /* This loads each kernel, which takes memory, and fails if the build has no code for the device. */
    for (const void *kernel : own->kernels) {
        cudaFuncAttributes attributes;
        VN_TRY(status_of(cudaFuncGetAttributes(&attributes, kernel), "load the kernels (see CUDA_ARCH)", error));
    }
    size_t total = 0;
    return status_of(cudaMemGetInfo(&about->free_bytes, &total), "find its free memory", error);
}

void close_device(void *context)
{
    vn_error ignored;
    cuda *own = (cuda *)context;
    if (own && own->stream && use_device(own, &ignored) == VN_OK)
        status_of(cudaStreamDestroy(own->stream), "end its stream", &ignored);
    free(own);
}

vn_status allocate(void *context, size_t bytes, void **memory, vn_error *error)
{
    VN_TRY(use_device(context, error));
    return status_of(cudaMalloc(memory, bytes), "allocate", error);
}

void release(void *context, void *memory)
{
    vn_error ignored;
    if (use_device(context, &ignored) == VN_OK)
        status_of(cudaFree(memory), "release memory", &ignored);
}

vn_status pin(void *context, size_t bytes, void **host, void **memory, vn_error *error)
{
    VN_TRY(use_device(context, error));
    VN_TRY(status_of(cudaHostAlloc(host, bytes, memory ? cudaHostAllocMapped : cudaHostAllocDefault), "pin memory",
                     error));
    return memory ? status_of(cudaHostGetDevicePointer(memory, *host, 0), "map memory", error) : VN_OK;
}

void unpin(void *context, void *host)
{
    vn_error ignored;
    if (use_device(context, &ignored) == VN_OK)
        status_of(cudaFreeHost(host), "release memory", &ignored);
}

cudaStream_t stream_of(void *context)
{
    return ((cuda *)context)->stream;
}

vn_status upload(void *context, void *memory, size_t offset, size_t bytes, const void *from, vn_error *error)
{
    VN_TRY(use_device(context, error));
    return status_of(cudaMemcpyAsync((char *)memory + offset, from, bytes, cudaMemcpyHostToDevice, stream_of(context)),
                     "take data", error);
}

vn_status download(void *context, void *memory, size_t offset, size_t bytes, void *to, vn_error *error)
{
    VN_TRY(use_device(context, error));
    return status_of(cudaMemcpyAsync(to, (char *)memory + offset, bytes, cudaMemcpyDeviceToHost, stream_of(context)),
                     "give results", error);
}

vn_status launch_kernel(void *context, vn_gpu_launch *launch, vn_error *error)
{
    void *arguments[3 + VN_GPU_BUFFERS] = {launch->call};
    for (size_t i = 0; i < 2 + VN_GPU_BUFFERS; i++)
        arguments[1 + i] = &launch->memory[i];

    VN_TRY(use_device(context, error));
    dim3 groups((unsigned)launch->groups[0], (unsigned)launch->groups[1]);
    return status_of(cudaLaunchKernel(((cuda *)context)->kernels[launch->kernel], groups, dim3(VN_GPU_GROUP), arguments,
                                      0, stream_of(context)),
                     "start a kernel", error);
}

vn_status wait_for_stream(void *context, vn_error *error)
{
    VN_TRY(use_device(context, error));
    return status_of(cudaStreamSynchronize(stream_of(context)), "finish its work", error);
}

} // namespace

const vn_gpu_driver vn_cuda_driver = {open_device, close_device, allocate, release,       pin,
                                      unpin,       upload,       download, launch_kernel, wait_for_stream};
