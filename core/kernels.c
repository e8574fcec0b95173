#include "core/kernels.h"

vn_status vn_check_threads(size_t threads, vn_error *error)
{
    if (threads > VN_MAX_THREADS)
        return VN_FAIL(error, VN_BAD_INPUT, "threads must be at most %d", VN_MAX_THREADS);
    return VN_OK;
}

static bool uses_region(const vn_device *device)
{
    return device->region && device->kernels->on_host;
}

static vn_buffer *take_buffer(const vn_device *device, size_t bytes, vn_error *error)
{
    if (!uses_region(device))
        return device->kernels->allocate(device->kernels, bytes, error);

    vn_buffer *buffer = vn_region_take(device->region, bytes);
    if (!buffer)
        vn_error_set(error, "out of memory: the workspace is full");
    return buffer;
}

vn_status vn_view_create(const vn_device *device, size_t count, vn_element element, vn_view *view, vn_error *error)
{
    *view = (vn_view){.rows = 1, .columns = count, .stride = count, .element = element};
    view->buffer = take_buffer(device, count * vn_element_size(element), error);
    if (!view->buffer)
        return VN_NO_MEMORY;

    device->kernels->clear(device, *view);
    return VN_OK;
}

void vn_view_destroy(const vn_device *device, vn_view *view)
{
    if (view->buffer && !uses_region(device))
        device->kernels->release(view->buffer);
    *view = (vn_view){0};
}
