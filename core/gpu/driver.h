/* All that the GPU's backend asks of CUDA or OpenCL. Calls come one at a time, from any thread, and take effect in
 * order. */
#ifndef VN_CORE_GPU_DRIVER_H
#define VN_CORE_GPU_DRIVER_H

#include <stdbool.h>

#include "core/error.h"
#include "core/gpu/calls.h"

#define VN_GPU_ENUMERATOR(name) vn_gpu_##name##_kernel,

typedef enum {
    VN_GPU_KERNELS(VN_GPU_ENUMERATOR) VN_GPU_KERNEL_COUNT
} vn_gpu_kernel;

typedef struct {
    char name[256];
    size_t free_bytes;
    bool shares_memory; /* with the host, as on a Jetson */
} vn_gpu_about;

typedef struct {
    vn_gpu_kernel kernel;
    size_t groups[2];
    void *call;
    size_t call_bytes;
    void *memory[2 + VN_GPU_BUFFERS]; /* the tables, the tallies, then the buffers. Any may be NULL */
} vn_gpu_launch;

typedef struct {
    /* Close the context even if this fails. */
    vn_status (*open)(void **context, vn_gpu_about *about, vn_error *error);
    void (*close)(void *context);

    vn_status (*allocate)(void *context, size_t bytes, void **memory, vn_error *error);
    void (*release)(void *context, void *memory);

    /* Host memory that is copied fastest. Unless `memory` is NULL, it gets the same memory as the device sees it. A
     * driver with nothing better than malloc has neither function. */
    vn_status (*pin)(void *context, size_t bytes, void **host, void **memory, vn_error *error);
    void (*unpin)(void *context, void *host);

    /* These three may return at once. The host's memory is theirs until the next `wait`. */
    vn_status (*upload)(void *context, void *memory, size_t offset, size_t bytes, const void *from, vn_error *error);
    vn_status (*download)(void *context, void *memory, size_t offset, size_t bytes, void *to, vn_error *error);
    vn_status (*launch)(void *context, vn_gpu_launch *launch, vn_error *error);
    vn_status (*wait)(void *context, vn_error *error);
} vn_gpu_driver;

extern const vn_gpu_driver vn_cuda_driver, vn_opencl_driver;

#endif
