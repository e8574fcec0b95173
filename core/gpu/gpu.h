/* The GPU backend: one host side, over a driver for CUDA or for OpenCL.
 *
 * A function of the table describes its work as a call of calls.h, and starts a kernel or two:
 *
 *     vn_gpu_job job = vn_gpu_job_on(device);
 *     vn_gpu_combination call = {vn_gpu_view_of(&job, sum), ...};
 *     VN_GPU_START(&job, combine, call, vn_gpu_by_item(count));
 */
#ifndef VN_CORE_GPU_H
#define VN_CORE_GPU_H

#include <pthread.h>

#include "core/gpu/driver.h"
#include "core/kernels.h"

enum {
    VN_GPU_MOST_PARTS = 256,   /* of a sum */
    VN_GPU_MOST_GROUPS = 4096, /* of other work, which then takes several turns */
};

/* What has been asked of a device. A wait counts if kernels were started since the last. */
typedef struct {
    size_t launches, waits;
    size_t bytes_in, bytes_out;
} vn_gpu_traffic;

typedef struct {
    vn_kernels kernels; /* first, so that the table leads to the rest */
    const vn_gpu_driver *driver;
    void *context;
    vn_gpu_about about;
    vn_view totals; /* [VN_GPU_MOST_PARTS] VN_F64, for sums that need no scratch */
    vn_view tallies;

    pthread_mutex_t lock; /* for the driver and what follows: detectors on several threads may share a model */
    size_t held_bytes, peak_bytes;
    vn_gpu_traffic traffic;
    bool is_busy;
    vn_status status; /* of the first call that failed */
    vn_error failure;
} vn_gpu;

/* A table that lasts until its `close`. */
vn_status vn_gpu_open(const vn_gpu_driver *driver, const vn_kernels **kernels, vn_error *error);

static inline vn_gpu *vn_gpu_of(const vn_kernels *kernels)
{
    return (vn_gpu *)kernels;
}

bool vn_gpu_has_failed(const vn_kernels *kernels);

/* A buffer that `travels` is in pinned memory on the host. Where the host and the device share their memory, it is
 * never copied. */
vn_buffer *vn_gpu_allocate(const vn_device *device, size_t bytes, bool travels, vn_error *error);

/* `unmap`. Unless it `waits`, the host's copy must be left alone until something has been read. */
void vn_gpu_send(vn_view view, bool waits);

/* The buffers of a call, as its views name them. */
typedef struct {
    const vn_device *device;
    vn_buffer *tables;
    vn_buffer *buffers[VN_GPU_BUFFERS]; /* the arena first */
    size_t buffer_count;
} vn_gpu_job;

vn_gpu_job vn_gpu_job_on(const vn_device *device);

/* One that names neither the arena nor the tables, for work that needs neither and may come when they are gone. */
vn_gpu_job vn_gpu_bare_job_on(const vn_device *device);

/* Adds the view's buffer to the job's, of which there may be VN_GPU_BUFFERS. */
vn_gpu_view vn_gpu_view_of(vn_gpu_job *job, vn_view view);
vn_gpu_view vn_gpu_scratch(vn_gpu_job *job, size_t rows, size_t columns, vn_element element);

/* Where the copy of one of the host's tables starts, in words. */
uint32_t vn_gpu_table(const vn_gpu_job *job, const void *original);
vn_gpu_sites vn_gpu_sites_of(const vn_gpu_job *job, const vn_sites *sites);
vn_gpu_regions vn_gpu_regions_of(const vn_gpu_job *job, const vn_regions *regions);
vn_gpu_axis_map vn_gpu_axis_of(const vn_gpu_job *job, const vn_axis_map *axes, size_t axis);
vn_gpu_scaling vn_gpu_scaling_of(vn_gpu_job *job, const vn_norm *norm);

static inline vn_gpu_wide vn_gpu_wide_of(double value)
{
    float high = (float)value;
    return (vn_gpu_wide){high, (float)(value - high)};
}

/* The groups of threads that a kernel starts with. */
typedef struct {
    size_t x, y;
} vn_gpu_grid;

static inline vn_gpu_grid vn_gpu_by_item(size_t count)
{
    return (vn_gpu_grid){vn_min(vn_divide_up(count, VN_GPU_GROUP), VN_GPU_MOST_GROUPS), 1};
}

/* A thread takes a few rows, over which it spreads the cost of starting. */
static inline vn_gpu_grid vn_gpu_by_row(size_t rows, size_t channels)
{
    return (vn_gpu_grid){vn_min(vn_divide_up(rows, 4 * (size_t)VN_GPU_BANDS), VN_GPU_MOST_GROUPS),
                         vn_divide_up(channels, VN_GPU_LANES)};
}

/* An empty grid starts nothing. */
#define VN_GPU_START(job, name, call, grid) vn_gpu_start(job, vn_gpu_##name##_kernel, &(call), sizeof(call), grid)
void vn_gpu_start(const vn_gpu_job *job, vn_gpu_kernel kernel, void *call, size_t call_bytes, vn_gpu_grid grid);

/* Each file fills in its own part of the table. */
extern const struct vn_courier_kernels vn_gpu_courier;
void vn_gpu_fill_tables(vn_kernels *kernels);
void vn_gpu_fill_convolution(vn_kernels *kernels);
void vn_gpu_fill_rows(vn_kernels *kernels);
void vn_gpu_fill_groups(vn_kernels *kernels);
void vn_gpu_fill_learning(vn_kernels *kernels);

void vn_gpu_clear_bitmaps(const vn_device *device);

size_t vn_gpu_convolution_scratch(const vn_layer_shape *shape);
size_t vn_gpu_rows_scratch(const vn_layer_shape *shape);

#endif
