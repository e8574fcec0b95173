/* The driver for OpenCL 1.2. The kernels' source is part of the program, and is compiled when a device is opened. */
#define CL_TARGET_OPENCL_VERSION 120

#include <stdio.h>
#include <stdlib.h>

#include <CL/cl.h>

#include "core/gpu/driver.h"
#include "core/memory.h"

#define PART(file) ".incbin \"core/gpu/" file "\"\n"
/* clang-format off */
__asm__(".pushsection .rodata\nvn_opencl_source:\n"
        PART("kernels/opencl.cl") PART("calls.h") PART("kernels/common.cl") PART("kernels/sums.cl")
        PART("kernels/counting.cl") PART("kernels/sites.cl") PART("kernels/voxels.cl") PART("kernels/cells.cl")
        PART("kernels/convolution.cl") PART("kernels/densify.cl") PART("kernels/groups.cl") PART("kernels/loss.cl")
        PART("kernels/norm.cl") PART("kernels/update.cl")
        ".byte 0\n.popsection\n");
/* clang-format on */
extern const char vn_opencl_source[] __attribute__((visibility("hidden")));

enum {
    MOST_DEVICES = 64
};

typedef struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_kernel kernels[VN_GPU_KERNEL_COUNT];
} opencl;

static vn_status status_of(cl_int code, const char *task, vn_error *error)
{
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY || code == CL_INVALID_BUFFER_SIZE)
        return VN_FAIL(error, VN_NO_MEMORY, "OpenCL could not %s: out of memory", task);
    return code == CL_SUCCESS ? VN_OK : VN_FAIL(error, VN_IO_FAILED, "OpenCL could not %s: error %d", task, code);
}

/* Of every platform, with the GPUs first. */
static size_t list_devices(cl_device_id devices[MOST_DEVICES])
{
    const cl_device_type kinds[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU};
    cl_platform_id platforms[MOST_DEVICES];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(MOST_DEVICES, platforms, &platform_count) != CL_SUCCESS)
        return 0;

    size_t count = 0;
    for (size_t kind = 0; kind < VN_COUNT(kinds); kind++) {
        for (size_t i = 0; i < vn_min(platform_count, MOST_DEVICES) && count < MOST_DEVICES; i++) {
            cl_uint found = 0;
            if (clGetDeviceIDs(platforms[i], kinds[kind], (cl_uint)(MOST_DEVICES - count), devices + count, &found) ==
                CL_SUCCESS)
                count = vn_min(count + found, MOST_DEVICES);
        }
    }
    return count;
}

static vn_status choose_device(cl_device_id *device, vn_error *error)
{
    cl_device_id devices[MOST_DEVICES];
    size_t count = list_devices(devices);
    if (count == 0)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "there is no OpenCL device. Install your GPU's OpenCL driver, and see that clinfo lists it");

    const char *wanted = getenv("VOXELNET_OPENCL_DEVICE");
    char *end = "";
    size_t index = wanted ? strtoul(wanted, &end, 10) : 0;
    if (*end || index >= count)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "there is no OpenCL device \"%.40s\"; here VOXELNET_OPENCL_DEVICE may be from 0 to %zu", wanted,
                       count - 1);
    *device = devices[index];
    return VN_OK;
}

/* OpenCL does not tell what is free. The arena is one buffer, so the largest of those is the bound. */
static vn_status describe(cl_device_id device, vn_gpu_about *about, vn_error *error)
{
    cl_ulong bytes = 0;
    size_t threads = 0;
    cl_int code = clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof about->name, about->name, NULL);
    code = code ? code : clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof bytes, &bytes, NULL);
    code = code ? code : clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof threads, &threads, NULL);
    VN_TRY(status_of(code, "describe its device", error));

    about->free_bytes = bytes < SIZE_MAX ? (size_t)bytes : SIZE_MAX;
    if (threads < VN_GPU_GROUP)
        return VN_FAIL(error, VN_BAD_INPUT, "%s runs groups of %zu threads, and the kernels need %d", about->name,
                       threads, VN_GPU_GROUP);
    return VN_OK;
}

static vn_status refuse_build(const opencl *cl, cl_int code, vn_error *error)
{
    size_t size = 0;
    clGetProgramBuildInfo(cl->program, cl->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = vn_allocate(size + 1, 1, error);
    if (!log)
        return VN_NO_MEMORY;

    clGetProgramBuildInfo(cl->program, cl->device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    vn_error_set(error, "OpenCL could not compile the kernels: error %d\n%s", code, log);
    free(log);
    return VN_IO_FAILED;
}

#define NAME(name) #name,

static vn_status build(opencl *cl, vn_error *error)
{
    static const char *const names[] = {VN_GPU_KERNELS(NAME)};
    cl_int code = CL_SUCCESS;
    cl->program = clCreateProgramWithSource(cl->context, 1, (const char *[]){vn_opencl_source}, NULL, &code);
    VN_TRY(status_of(code, "take the kernels", error));

    /* With exact division, a point on a voxel's face falls as it does on the host. */
    cl_device_fp_config floats = 0;
    clGetDeviceInfo(cl->device, CL_DEVICE_SINGLE_FP_CONFIG, sizeof floats, &floats, NULL);
    const char *options = floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
                              ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
                              : "-cl-std=CL1.2 -w";
    code = clBuildProgram(cl->program, 1, &cl->device, options, NULL, NULL);
    if (code != CL_SUCCESS)
        return refuse_build(cl, code, error);
    for (size_t i = 0; code == CL_SUCCESS && i < VN_COUNT(names); i++)
        cl->kernels[i] = clCreateKernel(cl->program, names[i], &code);
    return status_of(code, "load the kernels", error);
}

static vn_status open_device(void **context, vn_gpu_about *about, vn_error *error)
{
    opencl *cl = *context = vn_allocate(1, sizeof *cl, error);
    if (!cl)
        return VN_NO_MEMORY;
    VN_TRY(choose_device(&cl->device, error));
    VN_TRY(describe(cl->device, about, error));

    cl_int code = CL_SUCCESS;
    cl->context = clCreateContext(NULL, 1, &cl->device, NULL, NULL, &code);
    if (code == CL_SUCCESS)
        cl->queue = clCreateCommandQueue(cl->context, cl->device, 0, &code);
    VN_TRY(status_of(code, "open its device", error));
    return build(cl, error);
}

static void close_device(void *context)
{
    opencl *cl = context;
    if (!cl)
        return;

    if (cl->queue) {
        clFinish(cl->queue);
        clReleaseCommandQueue(cl->queue);
    }
    for (size_t i = 0; i < VN_GPU_KERNEL_COUNT && cl->kernels[i]; i++)
        clReleaseKernel(cl->kernels[i]);
    if (cl->program)
        clReleaseProgram(cl->program);
    if (cl->context)
        clReleaseContext(cl->context);
    free(cl);
}

static vn_status allocate(void *context, size_t bytes, void **memory, vn_error *error)
{
    const opencl *cl = context;
    cl_int code = CL_SUCCESS;
    *memory = clCreateBuffer(cl->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    return status_of(code, "allocate", error);
}

static void release(void *context, void *memory)
{
    (void)context;
    clReleaseMemObject(memory);
}

static vn_status upload(void *context, void *memory, size_t offset, size_t bytes, const void *from, vn_error *error)
{
    const opencl *cl = context;
    return status_of(clEnqueueWriteBuffer(cl->queue, memory, CL_FALSE, offset, bytes, from, 0, NULL, NULL), "take data",
                     error);
}

static vn_status download(void *context, void *memory, size_t offset, size_t bytes, void *to, vn_error *error)
{
    const opencl *cl = context;
    return status_of(clEnqueueReadBuffer(cl->queue, memory, CL_FALSE, offset, bytes, to, 0, NULL, NULL), "give results",
                     error);
}

static vn_status launch_kernel(void *context, vn_gpu_launch *launch, vn_error *error)
{
    const opencl *cl = context;
    cl_kernel kernel = cl->kernels[launch->kernel];
    cl_int code = clSetKernelArg(kernel, 0, launch->call_bytes, launch->call);
    for (cl_uint i = 0; code == CL_SUCCESS && i < VN_COUNT(launch->memory); i++)
        code = clSetKernelArg(kernel, 1 + i, sizeof(cl_mem), &launch->memory[i]);

    const size_t threads[] = {launch->groups[0] * VN_GPU_GROUP, launch->groups[1]};
    const size_t group[] = {VN_GPU_GROUP, 1};
    if (code == CL_SUCCESS)
        code = clEnqueueNDRangeKernel(cl->queue, kernel, 2, NULL, threads, group, 0, NULL, NULL);
    return status_of(code, "start a kernel", error);
}

static vn_status wait_for_queue(void *context, vn_error *error)
{
    const opencl *cl = context;
    return status_of(clFinish(cl->queue), "finish its work", error);
}

const vn_gpu_driver vn_opencl_driver = {
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .launch = launch_kernel,
    .wait = wait_for_queue,
};
