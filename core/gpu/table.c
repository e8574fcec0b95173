/* A GPU, its buffers, and the start of a kernel. */
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/gpu/gpu.h"
#include "core/planner.h"

struct vn_buffer {
    vn_gpu *gpu;
    void *memory;
    size_t bytes;
    char *copy; /* on the host, at the same offsets. Only the parts that are mapped become resident */
    bool travels;
};

/* Whether the driver may be called. Either way, `leave` follows. */
static bool enter(vn_gpu *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    return gpu->status == VN_OK;
}

static vn_status leave(vn_gpu *gpu)
{
    vn_status status = gpu->status;
    pthread_mutex_unlock(&gpu->lock);
    return status;
}

bool vn_gpu_has_failed(const vn_kernels *kernels)
{
    enter(vn_gpu_of(kernels));
    return leave(vn_gpu_of(kernels)) != VN_OK;
}

static vn_status check(const vn_kernels *kernels, vn_error *error)
{
    vn_gpu *gpu = vn_gpu_of(kernels);
    if (!enter(gpu))
        vn_error_set(error, "%s has failed: %s", gpu->about.name, gpu->failure.message);
    VN_TRY(leave(gpu));
    return vn_team_status(error);
}

static vn_status open_device(vn_device *device, vn_error *error)
{
    return check(device->kernels, error);
}

/* With the lock held. After a failure, a copy that was started before it may still be using the host's memory. */
static void wait_for(vn_gpu *gpu)
{
    if (gpu->status == VN_OK)
        gpu->status = gpu->driver->wait(gpu->context, &gpu->failure);
    else
        gpu->driver->wait(gpu->context, &(vn_error){""});
    gpu->traffic.waits += gpu->is_busy;
    gpu->is_busy = false;
}

static size_t footprint(size_t in_host, size_t in_own)
{
    (void)in_host;
    return in_own;
}

static vn_status accept_workspace(vn_error *error)
{
    return VN_FAIL(error, VN_BAD_INPUT, "a detector on a GPU takes no workspace; give only a workspace_size");
}

static bool is_pinned(const vn_buffer *buffer)
{
    return buffer->travels && buffer->gpu->driver->pin;
}

static bool is_shared(const vn_buffer *buffer)
{
    return is_pinned(buffer) && buffer->gpu->about.shares_memory;
}

static void release(const vn_device *device, vn_buffer *buffer)
{
    vn_gpu *gpu = vn_gpu_of(device->kernels);
    enter(gpu);
    wait_for(gpu);
    if (buffer->memory && !is_shared(buffer))
        gpu->driver->release(gpu->context, buffer->memory);
    gpu->held_bytes -= buffer->memory ? buffer->bytes : 0;

    if (!is_pinned(buffer))
        free(buffer->copy);
    else if (buffer->copy)
        gpu->driver->unpin(gpu->context, buffer->copy);
    leave(gpu);
    free(buffer);
}

static vn_status take_memory(vn_buffer *buffer, vn_error *error)
{
    vn_gpu *gpu = buffer->gpu;
    void *copy = NULL;
    void *memory = NULL;
    vn_status status = VN_OK;
    enter(gpu);
    if (is_pinned(buffer)) {
        status = gpu->driver->pin(gpu->context, buffer->bytes, &copy, is_shared(buffer) ? &memory : NULL, error);
        buffer->copy = copy;
    }
    if (status == VN_OK && !is_shared(buffer))
        status = gpu->driver->allocate(gpu->context, buffer->bytes, &memory, error);

    if (status == VN_OK) {
        buffer->memory = memory;
        gpu->held_bytes += buffer->bytes;
        gpu->peak_bytes = vn_max(gpu->peak_bytes, gpu->held_bytes);
    } else {
        vn_error_prefix(error, "%s refused %.1f MiB", gpu->about.name, (double)buffer->bytes / VN_MIB);
    }
    leave(gpu);
    return status;
}

vn_buffer *vn_gpu_allocate(const vn_device *device, size_t bytes, bool travels, vn_error *error)
{
    vn_buffer *buffer = vn_allocate(1, sizeof *buffer, error);
    if (!buffer)
        return NULL;

    *buffer = (vn_buffer){vn_gpu_of(device->kernels), .bytes = vn_max(bytes, 1), .travels = travels};
    buffer->copy = is_pinned(buffer) ? NULL : vn_allocate(bytes, 1, error);
    if ((buffer->copy || is_pinned(buffer)) && take_memory(buffer, error) == VN_OK)
        return buffer;
    release(device, buffer);
    return NULL;
}

static vn_buffer *allocate(const vn_device *device, size_t bytes, vn_error *error)
{
    return vn_gpu_allocate(device, bytes, false, error);
}

/* Mapping. */

/* In bytes, from its first element to its last. */
static size_t span_of(vn_view view)
{
    size_t bytes = view.rows ? ((view.rows - 1) * view.stride + view.columns) * vn_element_size(view.element) : 0;
    assert(view.offset + bytes <= view.buffer->bytes);
    return bytes;
}

/* The host sees doubles where the device has wide numbers. */
static void convert(char *data, size_t bytes, bool to_double)
{
    for (char *number = data; number < data + bytes; number += sizeof(double)) {
        double value = 0;
        vn_gpu_wide wide;
        if (to_double) {
            memcpy(&wide, number, sizeof wide);
            value = (double)wide.high + wide.low;
            memcpy(number, &value, sizeof value);
        } else {
            memcpy(&value, number, sizeof value);
            wide = vn_gpu_wide_of(value);
            memcpy(number, &wide, sizeof wide);
        }
    }
}

static void *draft(vn_view view)
{
    return view.buffer->copy + view.offset;
}

/* A device that has failed gives NaN. */
static void *map(vn_view view)
{
    vn_gpu *gpu = view.buffer->gpu;
    size_t bytes = span_of(view);
    if (enter(gpu) && bytes && !is_shared(view.buffer)) {
        gpu->status =
            gpu->driver->download(gpu->context, view.buffer->memory, view.offset, bytes, draft(view), &gpu->failure);
        gpu->traffic.bytes_out += bytes;
    }
    wait_for(gpu);
    if (leave(gpu) != VN_OK)
        memset(draft(view), 0xff, bytes);

    convert(draft(view), view.element == VN_F64 ? bytes : 0, true);
    return draft(view);
}

static const void *read_view(vn_view view)
{
    return map(view);
}

void vn_gpu_send(vn_view view, bool waits)
{
    vn_gpu *gpu = view.buffer->gpu;
    size_t bytes = span_of(view);
    convert(draft(view), view.element == VN_F64 ? bytes : 0, false);
    if (enter(gpu) && bytes && !is_shared(view.buffer)) {
        gpu->status =
            gpu->driver->upload(gpu->context, view.buffer->memory, view.offset, bytes, draft(view), &gpu->failure);
        gpu->traffic.bytes_in += bytes;
    }
    if (bytes && waits)
        wait_for(gpu);
    leave(gpu);
}

static void unmap(vn_view view)
{
    vn_gpu_send(view, true);
}

/* Calls. */

vn_gpu_job vn_gpu_job_on(const vn_device *device)
{
    return (vn_gpu_job){device, device->table_copies, {device->scratch}, 1};
}

vn_gpu_job vn_gpu_bare_job_on(const vn_device *device)
{
    return (vn_gpu_job){device, .buffer_count = 1};
}

vn_gpu_view vn_gpu_view_of(vn_gpu_job *job, vn_view view)
{
    uint32_t index = 0;
    while (view.buffer && index < job->buffer_count && job->buffers[index] != view.buffer)
        index++;
    assert(index < VN_GPU_BUFFERS);
    if (index == job->buffer_count)
        job->buffers[job->buffer_count++] = view.buffer;

    size_t first = view.offset / vn_element_size(view.element);
    return (vn_gpu_view){
        .offset = view.offset,
        .buffer = index,
        .rows = (uint32_t)view.rows,
        .columns = (uint32_t)view.columns,
        .stride = (uint32_t)view.stride,
        .bf16 = view.element == VN_BF16,
        .in_fours = (first | view.columns | view.stride) % 4 == 0,
    };
}

vn_gpu_view vn_gpu_scratch(vn_gpu_job *job, size_t rows, size_t columns, vn_element element)
{
    const vn_device *device = job->device;
    assert(rows * columns * vn_element_size(element) <= device->scratch_bytes);
    return vn_gpu_view_of(job, (vn_view){device->scratch, device->scratch_offset, rows, columns, columns, element});
}

vn_gpu_scaling vn_gpu_scaling_of(vn_gpu_job *job, const vn_norm *norm)
{
    vn_gpu_scaling scaling = {.moments = vn_gpu_view_of(job, norm->moments), .epsilon = norm->epsilon};
    scaling.affine = vn_gpu_view_of(job, norm->affine);
    scaling.least = norm->activation == VN_RELU ? 0 : -INFINITY;
    return scaling;
}

void vn_gpu_start(const vn_gpu_job *job, vn_gpu_kernel kernel, void *call, size_t call_bytes, vn_gpu_grid grid)
{
    vn_gpu *gpu = vn_gpu_of(job->device->kernels);
    vn_gpu_launch launch = {kernel, {grid.x, grid.y}, call, call_bytes, {NULL}};
    launch.memory[0] = job->tables ? job->tables->memory : NULL;
    launch.memory[1] = gpu->tallies.buffer->memory;
    for (size_t i = 0; i < job->buffer_count; i++)
        launch.memory[2 + i] = job->buffers[i] ? job->buffers[i]->memory : NULL;

    if (enter(gpu) && grid.x && grid.y) {
        gpu->status = gpu->driver->launch(gpu->context, &launch, &gpu->failure);
        gpu->traffic.launches++;
        gpu->is_busy = true;
    }
    leave(gpu);
}

/* The rest of the table. */

static size_t scratch_bytes(const vn_device *device, const vn_layer_shape *shape)
{
    (void)device;
    return vn_round_up(vn_max(vn_gpu_convolution_scratch(shape), vn_gpu_rows_scratch(shape)), VN_ARENA_ALIGNMENT);
}

static void clear(const vn_device *device, vn_view view)
{
    assert(view.stride == view.columns && view.element != VN_BF16);
    vn_gpu_job job = vn_gpu_bare_job_on(device);
    vn_gpu_clearing call = {vn_gpu_view_of(&job, view), span_of(view) / sizeof(float)};
    VN_GPU_START(&job, clear, call, vn_gpu_by_item((size_t)call.words));
}

static void close_gpu(const vn_kernels *kernels)
{
    vn_gpu *gpu = vn_gpu_of(kernels);
    vn_view_destroy(&(vn_device){.kernels = kernels}, &gpu->totals);
    vn_view_destroy(&(vn_device){.kernels = kernels}, &gpu->tallies);
    gpu->driver->close(gpu->context);
    pthread_mutex_destroy(&gpu->lock);
    free(gpu);
}

static vn_kernels table_of(const vn_gpu_about *about)
{
    vn_kernels kernels = {
        .name = about->name,
        .free_bytes = about->free_bytes,
        .own_bytes = VN_GPU_TALLIES * sizeof(uint32_t) + VN_GPU_MOST_PARTS * sizeof(double),
        .most_callers = 1,
        .place_bytes = sizeof(vn_gpu_row_place),
        .most_fused = 1, /* a tile does not hold all of a row's channels, which `next` needs */
        .courier = &vn_gpu_courier,
        .footprint = footprint,
        .close = close_gpu,
        .open = open_device,
        .check = check,
        .allocate = allocate,
        .release = release,
        .accept_workspace = accept_workspace,
        .map = map,
        .draft = draft,
        .read = read_view,
        .unmap = unmap,
        .scratch_bytes = scratch_bytes,
        .clear = clear,
    };
    vn_gpu_fill_tables(&kernels);
    vn_gpu_fill_convolution(&kernels);
    vn_gpu_fill_rows(&kernels);
    vn_gpu_fill_groups(&kernels);
    vn_gpu_fill_learning(&kernels);
    return kernels;
}

vn_status vn_gpu_open(const vn_gpu_driver *driver, const vn_kernels **kernels, vn_error *error)
{
    vn_gpu *gpu = vn_allocate(1, sizeof *gpu, error);
    if (!gpu)
        return VN_NO_MEMORY;

    gpu->driver = driver;
    pthread_mutex_init(&gpu->lock, NULL);
    vn_status status = driver->open(&gpu->context, &gpu->about, error);
    gpu->kernels = table_of(&gpu->about);
    if (status == VN_OK)
        status = vn_view_create(&(vn_device){.kernels = &gpu->kernels}, VN_GPU_TALLIES, VN_F32, &gpu->tallies, error);
    if (status == VN_OK)
        status = vn_view_create(&(vn_device){.kernels = &gpu->kernels}, VN_GPU_MOST_PARTS, VN_F64, &gpu->totals, error);

    if (status == VN_OK)
        *kernels = &gpu->kernels;
    else
        close_gpu(&gpu->kernels);
    return status;
}
