/* Starts kernels/loss.cl and update.cl, and the moving of rows in cells.cl. Each group leaves a total. */
#include <string.h>

#include "core/gpu/gpu.h"

/* A row for each group that shares so many items. */
static vn_view totals_for(const vn_device *device, size_t items)
{
    size_t groups = vn_min(vn_gpu_by_item(items).x, VN_GPU_MOST_PARTS);
    return vn_view_within(vn_gpu_of(device->kernels)->totals, 0, groups, 1);
}

static double add_up(const vn_device *device, vn_view totals)
{
    const double *parts = device->kernels->read(totals);
    double sum = 0;
    for (size_t i = 0; i < totals.rows; i++)
        sum += parts[i];
    return sum;
}

static void classification_loss(const vn_device *device, const vn_classification_loss *loss)
{
    vn_view totals = totals_for(device, loss->logits.rows * loss->logits.columns);
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_classification_loss call = {
        .logits = vn_gpu_view_of(&job, loss->logits),
        .targets = vn_gpu_view_of(&job, loss->targets),
        .totals = vn_gpu_view_of(&job, totals),
        .total = vn_gpu_view_of(&job, loss->total),
        .focal = loss->focal,
        .present_weight = loss->present_weight,
        .absent_weight = loss->absent_weight,
        .sector = {loss->labelled.x, loss->labelled.y, loss->labelled.cosine},
        .corner = {vn_gpu_wide_of(loss->cells.corner[0]), vn_gpu_wide_of(loss->cells.corner[1])},
        .size = {vn_gpu_wide_of(loss->cells.size[0]), vn_gpu_wide_of(loss->cells.size[1])},
        .width = (uint32_t)loss->cells.count[0],
    };
    VN_GPU_START(&job, classification_loss, call, ((vn_gpu_grid){totals.rows, 1}));
}

/* Marked rows travel in parcels, which lie in the scratch after a list of their numbers. */
static void move_rows(const vn_device *device, vn_view whole, const uint8_t *marks, bool to_device)
{
    const vn_kernels *kernels = device->kernels;
    const vn_view scratch = {.buffer = device->scratch, .offset = device->scratch_offset};
    const size_t most = device->scratch_bytes / sizeof(float) / (1 + whole.columns);
    const size_t row_bytes = whole.columns * sizeof(float);
    uint32_t *listed = kernels->draft(scratch);

    for (const uint8_t *mark = memchr(marks, 1, whole.rows); mark;) {
        size_t count = 0;
        for (; mark && count < most; mark = memchr(mark + 1, 1, whole.rows - listed[count++] - 1))
            listed[count] = (uint32_t)(mark - marks);

        const vn_view parcel = vn_view_within(scratch, count, count, whole.columns);
        for (size_t i = 0; to_device && i < count; i++)
            memcpy(kernels->draft(vn_view_rows(parcel, i, 1)), kernels->draft(vn_view_rows(whole, listed[i], 1)),
                   row_bytes);
        vn_gpu_send(vn_view_within(scratch, 0, 1, to_device ? count * (1 + whole.columns) : count), to_device);

        vn_gpu_job job = vn_gpu_job_on(device);
        vn_gpu_parcel call = {vn_gpu_view_of(&job, whole), vn_gpu_view_of(&job, scratch), vn_gpu_view_of(&job, parcel),
                              to_device};
        VN_GPU_START(&job, move_rows, call, vn_gpu_by_row(count, whole.columns));

        const char *came = to_device ? NULL : kernels->read(parcel);
        for (size_t i = 0; came && i < count; i++)
            memcpy(kernels->draft(vn_view_rows(whole, listed[i], 1)), came + i * row_bytes, row_bytes);
    }
}

static const void *read_rows(const vn_device *device, vn_view view, const uint8_t *marks)
{
    move_rows(device, view, marks, false);
    return device->kernels->draft(view);
}

static void write_rows(const vn_device *device, vn_view view, const uint8_t *marks)
{
    move_rows(device, view, marks, true);
}

/* Returns the totals, which have a row for each group if the kernel `sums`. Such a kernel gets them in place of
 * Adam's squares, as a job has no room for both buffers. */
static vn_view start_update(const vn_device *device, vn_gpu_kernel kernel, const vn_update *update, bool sums)
{
    vn_view totals = totals_for(device, update->gradients.columns);
    vn_gpu_job job = vn_gpu_bare_job_on(device);
    vn_gpu_update call = {
        .parameters = vn_gpu_view_of(&job, update->parameters),
        .gradients = vn_gpu_view_of(&job, update->gradients),
        .velocity = vn_gpu_view_of(&job, update->velocity),
        .squares = vn_gpu_view_of(&job, sums ? (vn_view){0} : update->squares),
        .totals = vn_gpu_view_of(&job, sums ? totals : (vn_view){0}),
        .gradient_scale = update->gradient_scale,
        .rate = update->rate,
        .decay = update->decay,
        .beta1 = update->beta1,
        .beta2 = update->beta2,
        .correction1 = update->correction1,
        .correction2 = update->correction2,
    };
    vn_gpu_grid grid = sums ? (vn_gpu_grid){totals.rows, 1} : vn_gpu_by_item(update->gradients.columns);
    vn_gpu_start(&job, kernel, &call, sizeof call, grid);
    return totals;
}

static double sum_of_squares(const vn_device *device, vn_view flat)
{
    return add_up(device, start_update(device, vn_gpu_sum_of_squares_kernel, &(vn_update){.gradients = flat}, true));
}

static void adamw(const vn_device *device, const vn_update *update)
{
    start_update(device, vn_gpu_adamw_kernel, update, false);
}

static void sgd(const vn_device *device, const vn_update *update)
{
    start_update(device, vn_gpu_sgd_kernel, update, false);
}

static void muon_direction(const vn_device *device, const vn_update *update)
{
    start_update(device, vn_gpu_muon_direction_kernel, update, true);
    start_update(device, vn_gpu_scale_to_unit_kernel, update, true);
}

static void combine(const vn_device *device, const vn_combination *combination)
{
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_combination call = {vn_gpu_view_of(&job, combination->sum), vn_gpu_view_of(&job, combination->term),
                               combination->own, combination->weight, combination->diagonal};
    VN_GPU_START(&job, combine, call, vn_gpu_by_item(combination->sum.rows * combination->sum.columns));
}

void vn_gpu_fill_learning(vn_kernels *kernels)
{
    kernels->classification_loss = classification_loss;
    kernels->read_rows = read_rows;
    kernels->write_rows = write_rows;
    kernels->sum_of_squares = sum_of_squares;
    kernels->adamw = adamw;
    kernels->sgd = sgd;
    kernels->muon_direction = muon_direction;
    kernels->combine = combine;
}
