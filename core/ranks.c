#include "core/ranks.h"

#include <string.h>

double vn_ranks_maximum(const vn_ranks *ranks, double value)
{
    return ranks ? ranks->maximum(ranks->context, value) : value;
}

bool vn_ranks_any(const vn_ranks *ranks, bool holds)
{
    return vn_ranks_maximum(ranks, holds) > 0;
}

void vn_ranks_sum(const vn_ranks *ranks, double *values, size_t count)
{
    if (ranks)
        ranks->sum(ranks->context, values, count, VN_F64);
}

void vn_ranks_copy(const vn_ranks *ranks, void *data, size_t bytes)
{
    if (ranks)
        ranks->broadcast(ranks->context, 0, data, bytes);
}

void vn_ranks_sum_view(const vn_ranks *ranks, const vn_device *device, vn_view view)
{
    if (!ranks || view.rows * view.columns == 0)
        return;

    ranks->sum(ranks->context, device->kernels->map(view), view.rows * view.columns, view.element);
    device->kernels->unmap(view);
}

void vn_ranks_copy_view(const vn_ranks *ranks, const vn_device *device, vn_view view)
{
    if (!ranks || view.rows * view.columns == 0)
        return;

    vn_ranks_copy(ranks, device->kernels->map(view), view.rows * view.columns * vn_element_size(view.element));
    device->kernels->unmap(view);
}

vn_status vn_ranks_agree(const vn_ranks *ranks, vn_status status, vn_error *error)
{
    if (!ranks)
        return status;

    size_t from_the_end = (size_t)vn_ranks_maximum(ranks, status == VN_OK ? 0 : (double)(ranks->count - ranks->rank));
    if (from_the_end == 0)
        return VN_OK;

    struct {
        vn_status status;
        vn_error error;
        char name[sizeof ranks->name];
    } first = {.status = status};
    if (status != VN_OK)
        first.error = *error;
    memcpy(first.name, ranks->name, sizeof first.name);
    ranks->broadcast(ranks->context, ranks->count - from_the_end, &first, sizeof first);

    bool had_it = status == first.status && strcmp(error->message, first.error.message) == 0;
    *error = first.error;
    if (vn_ranks_any(ranks, !had_it))
        vn_error_prefix(error, "%s", first.name);
    return first.status;
}

vn_status vn_ranks_require_same(const vn_ranks *ranks, uint64_t own, const char *what, vn_error *error)
{
    uint64_t leaders = own;
    vn_ranks_copy(ranks, &leaders, sizeof leaders);
    vn_status status = own == leaders ? VN_OK : VN_FAIL(error, VN_BAD_INPUT, "differs from rank 0 in %s", what);
    return vn_ranks_agree(ranks, status, error);
}
