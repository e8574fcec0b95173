/* Reading and writing a view's rows. A path includes this within its target, so that the loops get its instructions. */
#ifndef VN_CORE_CPU_ROWS_H
#define VN_CORE_CPU_ROWS_H

#include "core/cpu/cpu.h"

/* Kernels compute in float32 whatever a view holds. A float32 row is used where it lies, and another through `room`:
 *
 *     const float *x = vn_cpu_read(input, row, x_room);
 *     float *y = vn_cpu_draft(output, row, y_room);
 *     ...
 *     vn_cpu_write(output, row, y);
 */

/* NOLINTBEGIN(clang-analyzer-core.*): it cannot know that a row is written to a view as wide as it was read from. */
VN_SHARED void vn_cpu_widen(float *values, const uint16_t *halves, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = vn_from_bf16(halves[i]);
}

VN_SHARED void vn_cpu_narrow(uint16_t *halves, const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        halves[i] = vn_to_bf16(values[i]);
}

VN_INLINE float *vn_cpu_draft(vn_view view, size_t row, float *room)
{
    return view.element == VN_BF16 ? room : vn_cpu_row(view, row);
}

VN_INLINE float *vn_cpu_read(vn_view view, size_t row, float *room)
{
    if (view.element != VN_BF16)
        return vn_cpu_row(view, row);

    vn_cpu_widen(room, vn_cpu_bf16_row(view, row), view.columns);
    return room;
}

/* Asks for a row that will soon be needed, and that may lie past the view's end. */
VN_INLINE void vn_cpu_prefetch(vn_view view, size_t row)
{
    const size_t size = vn_element_size(view.element);
    const uintptr_t start = (uintptr_t)vn_cpu_data(view) + row * view.stride * size;
    for (size_t byte = 0; byte < view.columns * size; byte += 64)
        __builtin_prefetch((const void *)(start + byte), 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

VN_INLINE void vn_cpu_write(vn_view view, size_t row, const float *values)
{
    if (view.element == VN_BF16)
        vn_cpu_narrow(vn_cpu_bf16_row(view, row), values, view.columns);
    else if (values != vn_cpu_row(view, row))
        memcpy(vn_cpu_row(view, row), values, view.columns * sizeof *values);
}

VN_SHARED void vn_cpu_add(float *restrict sum, const float *restrict term, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sum[i] += term[i];
}

VN_INLINE void vn_cpu_put(vn_view view, size_t row, const float *values, bool accumulate)
{
    vn_row_room room;
    if (accumulate) {
        float *sum = vn_cpu_read(view, row, room);
        vn_cpu_add(sum, values, view.columns);
        values = sum;
    }
    vn_cpu_write(view, row, values);
}
/* NOLINTEND(clang-analyzer-core.*) */

#endif
