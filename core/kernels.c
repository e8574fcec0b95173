#include "core/kernels.h"

vn_status vn_view_create(const vn_device *device, size_t count, vn_element element, vn_view *view, vn_error *error)
{
    *view = (vn_view){.rows = 1, .columns = count, .stride = count, .element = element};
    view->buffer = device->kernels->allocate(count * vn_element_size(element), error);
    if (!view->buffer)
        return VN_NO_MEMORY;

    device->kernels->clear(device, *view);
    return VN_OK;
}

void vn_view_destroy(const vn_device *device, vn_view *view)
{
    if (view->buffer)
        device->kernels->release(view->buffer);
    *view = (vn_view){0};
}
