/* The CPU backend. Its buffers are host memory. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/cpu/path.h"

const vn_row_room vn_cpu_zeros = {0};

static vn_status check(const vn_kernels *kernels, vn_error *error)
{
    (void)kernels;
    return vn_team_status(error);
}

static size_t footprint(size_t in_host, size_t in_own)
{
    (void)in_own;
    return in_host;
}

static vn_buffer *allocate(const vn_device *device, size_t bytes, vn_error *error)
{
    vn_buffer *buffer = device->workspace
                            ? vn_bump_take(device->workspace, bytes)
                            : aligned_alloc(VN_BUMP_ALIGNMENT, vn_round_up(vn_max(bytes, 1), VN_BUMP_ALIGNMENT));
    return buffer ? buffer : vn_allocation_refused(bytes, 1, error);
}

static void release(const vn_device *device, vn_buffer *buffer)
{
    if (!device->workspace)
        free(buffer);
}

static vn_status accept_workspace(vn_error *error)
{
    (void)error;
    return VN_OK;
}

static void *map(vn_view view)
{
    return vn_cpu_data(view);
}

static const void *read_view(vn_view view)
{
    return vn_cpu_data(view);
}

static void unmap(vn_view view)
{
    (void)view;
}

static const void *read_rows(const vn_device *device, vn_view view, const uint8_t *marks)
{
    (void)device;
    (void)marks;
    return vn_cpu_data(view);
}

static void write_rows(const vn_device *device, vn_view view, const uint8_t *marks)
{
    (void)device;
    (void)view;
    (void)marks;
}

/* The kernels read the host's tables where they lie. */

static size_t bitmap_bytes(const vn_sites *sites)
{
    (void)sites;
    return 0;
}

static void place_rows(const vn_device *device)
{
    (void)device;
}

static void send_tables(const vn_device *device, size_t first)
{
    (void)device;
    (void)first;
}

static size_t scratch_bytes(const vn_device *device, const vn_layer_shape *shape)
{
    return vn_max(vn_max(vn_cpu_convolution_scratch(device, shape), vn_cpu_sums_scratch(shape->output_channels)),
                  vn_max(vn_cpu_norm_scratch(shape), vn_cpu_densify_scratch(shape)));
}

static void clear_part(const void *job, vn_task task)
{
    const vn_view *view = job;
    const vn_span bytes = vn_share_of(view->rows * view->columns * vn_element_size(view->element), task);
    memset((char *)vn_cpu_data(*view) + bytes.begin, 0, bytes.end - bytes.begin);
}

/* What is cleared is resident anyway, and a training step is faster where that is in huge pages. */
static void ask_for_huge_pages(char *memory, size_t bytes)
{
    const size_t page = 2 * VN_MIB;
    const size_t before = -(uintptr_t)memory % page;
    if (bytes >= before + page)
        madvise(memory + before, (bytes - before) / page * page, MADV_HUGEPAGE);
}

static void clear(const vn_device *device, vn_view view)
{
    assert(view.stride == view.columns);
    if (!device->workspace)
        ask_for_huge_pages(vn_cpu_data(view), view.rows * view.columns * vn_element_size(view.element));
    vn_parallel(device->threads, vn_cpu_tasks(view), clear_part, &view);
}

const vn_kernels vn_cpu_kernels = {
    .name = "the processor",
    .headroom = SIZE_MAX, /* a page costs nothing until it is written */
    .most_callers = VN_MAX_THREADS,
    .most_fused = 2,
    .footprint = footprint,
    .open = vn_cpu_open,
    .check = check,
    .allocate = allocate,
    .release = release,
    .accept_workspace = accept_workspace,
    .map = map,
    .draft = map,
    .read = read_view,
    .unmap = unmap,
    .read_rows = read_rows,
    .write_rows = write_rows,
    .bitmap_bytes = bitmap_bytes,
    .send_tables = send_tables,
    .place_rows = place_rows,
    .scratch_bytes = scratch_bytes,
    .clear = clear,
    .convolve = vn_cpu_convolve,
    .weight_gradient = vn_cpu_weight_gradient,
    .add_pairs = vn_cpu_add_pairs,
    .bias_gradient = vn_cpu_bias_gradient,
    .pair_maximum = vn_cpu_pair_maximum,
    .pair_maximum_gradient = vn_cpu_pair_maximum_gradient,
    .norm_sums = vn_cpu_norm_sums,
    .norm_moments = vn_cpu_norm_moments,
    .norm_track = vn_cpu_norm_track,
    .norm_activate = vn_cpu_norm_activate,
    .norm_gradient_sums = vn_cpu_norm_gradient_sums,
    .norm_gradient = vn_cpu_norm_gradient,
    .group_maximum = vn_cpu_group_maximum,
    .group_maximum_gradient = vn_cpu_group_maximum_gradient,
    .group_broadcast = vn_cpu_group_broadcast,
    .group_sum = vn_cpu_group_sum,
    .densify = vn_cpu_densify,
    .densify_gradient = vn_cpu_densify_gradient,
    .classification_loss = vn_cpu_classification_loss,
    .segmentation_loss = vn_cpu_segmentation_loss,
    .sum_of_squares = vn_cpu_sum_of_squares,
    .adamw = vn_cpu_adamw,
    .sgd = vn_cpu_sgd,
    .muon_direction = vn_cpu_muon_direction,
    .combine = vn_cpu_combine,
};
