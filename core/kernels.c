#include "core/kernels.h"

vn_status vn_view_create(const vn_device *device, size_t count, vn_element element, vn_view *view, vn_error *error)
{
    *view = (vn_view){.rows = 1, .columns = count, .stride = count, .element = element};
    view->buffer = device->kernels->allocate(device, count * vn_element_size(element), error);
    if (!view->buffer)
        return VN_NO_MEMORY;

    device->kernels->clear(device, *view);
    return VN_OK;
}

void vn_view_destroy(const vn_device *device, vn_view *view)
{
    if (view->buffer)
        device->kernels->release(device, view->buffer);
    *view = (vn_view){0};
}

vn_status vn_arena_create(const vn_device *device, size_t bytes, size_t touched, vn_arena *arena, vn_error *error)
{
    *arena = (vn_arena){device->kernels->allocate(device, bytes, error), .bytes = bytes};
    if (!arena->buffer)
        return VN_NO_MEMORY;

    device->kernels->clear(device, vn_view_within((vn_view){.buffer = arena->buffer}, 0, 1, touched / sizeof(float)));
    return VN_OK;
}

void vn_arena_destroy(const vn_device *device, vn_arena *arena)
{
    vn_view_destroy(device, &(vn_view){.buffer = arena->buffer});
    arena->buffer = NULL;
}

vn_status vn_arena_grow(const vn_kernels *kernels, vn_arena *arena, size_t needed, vn_error *error)
{
    const vn_device device = {.kernels = kernels};
    size_t bytes = vn_min(vn_max(needed / 8 * 9, kernels->headroom), arena->bytes);
    vn_arena_destroy(&device, arena);
    arena->buffer = kernels->allocate(&device, bytes, error);
    arena->missing_bytes = arena->bytes - (arena->buffer ? bytes : 0);
    return arena->buffer ? VN_OK : VN_NO_MEMORY;
}
