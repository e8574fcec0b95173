/* Starts kernels/loss.cl and update.cl. Each group leaves a total, and the host adds them up. */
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

static double classification_loss(const vn_device *device, const vn_classification_loss *loss)
{
    vn_view totals = totals_for(device, loss->logits.rows * loss->logits.columns);
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_classification_loss call = {
        .logits = vn_gpu_view_of(&job, loss->logits),
        .targets = vn_gpu_view_of(&job, loss->targets),
        .totals = vn_gpu_view_of(&job, totals),
        .focal = loss->focal,
        .present_weight = loss->present_weight,
        .absent_weight = loss->absent_weight,
    };
    VN_GPU_START(&job, classification_loss, call, ((vn_gpu_grid){totals.rows, 1}));
    return add_up(device, totals);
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
    kernels->sum_of_squares = sum_of_squares;
    kernels->adamw = adamw;
    kernels->sgd = sgd;
    kernels->muon_direction = muon_direction;
    kernels->combine = combine;
}
