/* Starts the work that goes by row and by region: kernels/norm.cl and densify.cl, and the sums that they need. */
#include <math.h>

#include "core/gpu/gpu.h"

static vn_gpu_tensor tensor_of(vn_gpu_job *job, const vn_tensor *x)
{
    return (vn_gpu_tensor){
        .rows = vn_gpu_view_of(job, x->rows),
        .background = vn_gpu_view_of(job, x->background),
        .sites = vn_gpu_sites_of(job, x->sites),
        .regions = vn_gpu_regions_of(job, x->regions),
    };
}

static vn_gpu_grid rows_of(vn_view view)
{
    return vn_gpu_by_row(view.rows, view.columns);
}

/* Sums. Their parts depend on the shapes alone. */

/* Many regions get few parts each. */
static size_t most_region_parts(size_t background_values)
{
    return vn_min(vn_max(VN_MIB / vn_max(background_values, 1), 1), VN_GPU_MOST_PARTS);
}

size_t vn_gpu_rows_scratch(const vn_layer_shape *shape)
{
    size_t values = shape->training ? shape->background_rows * shape->output_channels : 0;
    return vn_max(most_region_parts(values) * values * sizeof(float),
                  2 * sizeof(vn_gpu_wide) * VN_GPU_MOST_PARTS * shape->output_channels);
}

/* Gives the call its parts and their room. The grid has a group for each part of each region. */
static vn_gpu_grid divide_regions(vn_gpu_job *job, const vn_tensor *x, vn_gpu_rows *call)
{
    const vn_view background = x->background;
    size_t turns = vn_divide_up(vn_dense_sites(x->sites->samples, x->sites->extent).rows, VN_GPU_GROUP);
    size_t parts = vn_min(most_region_parts(background.rows * background.columns), turns);
    if (background.rows * rows_of(background).y > VN_GPU_TALLIES)
        parts = 1;
    call->parts = (uint32_t)parts;
    call->partial_sums = vn_gpu_scratch(job, background.rows * parts, background.columns, VN_F32);
    return (vn_gpu_grid){background.rows * parts, rows_of(background).y};
}

/* `kernel` leaves two sums for each part of the rows, and its last group adds them up. */
static void take_sums(vn_gpu_job *job, vn_gpu_kernel kernel, vn_gpu_rows *call)
{
    vn_gpu_grid grid = vn_gpu_by_row(vn_max(call->x.rows.rows, call->x.background.rows), call->x.rows.columns);
    grid.x = vn_min(vn_max(grid.x, 1), VN_GPU_MOST_PARTS);
    call->partial_sums = vn_gpu_scratch(job, 2 * grid.x, call->x.rows.columns, VN_F64);

    vn_gpu_start(job, kernel, call, sizeof *call, grid);
}

/* It is the first of a norm's sums. */
static void bias_gradient(const vn_device *device, vn_view rows_gradient, vn_view gradient)
{
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_rows call = {.x.rows = vn_gpu_view_of(&job, rows_gradient), .result = vn_gpu_view_of(&job, gradient)};
    take_sums(&job, vn_gpu_norm_sums_kernel, &call);
}

/* Norms. `dy` and `result` may be NULL. */

static vn_gpu_rows norm_call(vn_gpu_job *job, const vn_norm *norm, const vn_tensor *dy, const vn_tensor *result)
{
    vn_gpu_rows call = {
        .x = tensor_of(job, &norm->x),
        .norm = vn_gpu_scaling_of(job, norm),
        .sums = vn_gpu_view_of(job, norm->sums),
        .inverse_count = vn_gpu_wide_of(1 / fmax(norm->count, 1)),
    };
    if (dy) {
        call.dy = vn_gpu_view_of(job, dy->rows);
        call.dy_background = vn_gpu_view_of(job, dy->background);
    }
    if (result) {
        call.result = vn_gpu_view_of(job, result->rows);
        call.result_background = vn_gpu_view_of(job, result->background);
    }
    return call;
}

static vn_gpu_rows moments_call(vn_gpu_job *job, const vn_norm *norm)
{
    vn_gpu_rows call = norm_call(job, norm, NULL, NULL);
    call.takes_moments = true;
    call.observed = vn_gpu_view_of(job, norm->observed);
    call.unbias = norm->count > 1 ? (float)(norm->count / (norm->count - 1)) : NAN;
    return call;
}

static void norm_sums(const vn_device *device, const vn_norm *norm)
{
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_rows call = moments_call(&job, norm);
    take_sums(&job, vn_gpu_norm_sums_kernel, &call);
}

static void norm_moments(const vn_device *device, const vn_norm *norm)
{
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_rows call = moments_call(&job, norm);
    VN_GPU_START(&job, norm_moments, call, vn_gpu_by_item(norm->sums.columns));
}

static void norm_track(const vn_device *device, vn_view observed, vn_view running, float momentum)
{
    vn_gpu_job job = vn_gpu_bare_job_on(device);
    vn_gpu_rows call = {
        .result = vn_gpu_view_of(&job, running), .observed = vn_gpu_view_of(&job, observed), .momentum = momentum};
    VN_GPU_START(&job, norm_track, call, vn_gpu_by_item(running.columns));
}

/* Differences read the background, so if `y` overwrites that, they have a launch of their own. */
static void norm_activate(const vn_device *device, const vn_norm *norm, const vn_tensor *y)
{
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_rows call = norm_call(&job, norm, NULL, y);
    const bool bases = y->background.rows == norm->x.background.rows;
    const bool apart = bases && y->background.rows && y->background.offset == norm->x.background.offset;
    call.differences = norm->x.background.rows > 0;
    if (apart)
        VN_GPU_START(&job, norm_activate, call, rows_of(norm->x.rows));

    call.differences &= !apart;
    call.bases = bases;
    const size_t rows = vn_max(call.differences ? norm->x.rows.rows : 0, vn_tensor_base(&norm->x).rows);
    VN_GPU_START(&job, norm_activate, call, vn_gpu_by_row(rows, norm->x.rows.columns));
}

static void norm_gradient_sums(const vn_device *device, const vn_norm *norm, const vn_tensor *dy,
                               vn_view affine_gradient)
{
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_rows call = norm_call(&job, norm, dy, &(vn_tensor){.rows = affine_gradient});
    take_sums(&job, vn_gpu_norm_gradient_sums_kernel, &call);
}

static void norm_gradient(const vn_device *device, const vn_norm *norm, const vn_tensor *dy, const vn_tensor *dx,
                          bool accumulate)
{
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_rows call = norm_call(&job, norm, dy, dx);
    call.accumulate = accumulate;
    vn_gpu_grid regions = divide_regions(&job, dx, &call);
    VN_GPU_START(&job, norm_gradient_by_region, call, regions);
    if (!dx->background.rows)
        VN_GPU_START(&job, norm_gradient_of_rows, call, rows_of(dx->rows));
}

/* Densifying. */

static void densify(const vn_device *device, const vn_tensor *x, vn_view dense, bool accumulate)
{
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_rows call = {.x = tensor_of(&job, x), .result = vn_gpu_view_of(&job, dense), .accumulate = accumulate};
    VN_GPU_START(&job, densify, call, rows_of(dense));
}

static void densify_gradient(const vn_device *device, vn_view dense_gradient, const vn_tensor *dx, bool accumulate)
{
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_rows call = {.x = tensor_of(&job, dx), .dy = vn_gpu_view_of(&job, dense_gradient), .accumulate = accumulate};
    vn_gpu_grid regions = divide_regions(&job, dx, &call);
    VN_GPU_START(&job, gather_active, call, rows_of(dx->rows));
    VN_GPU_START(&job, sum_by_region, call, regions);
}

void vn_gpu_fill_rows(vn_kernels *kernels)
{
    kernels->bias_gradient = bias_gradient;
    kernels->norm_sums = norm_sums;
    kernels->norm_moments = norm_moments;
    kernels->norm_track = norm_track;
    kernels->norm_activate = norm_activate;
    kernels->norm_gradient_sums = norm_gradient_sums;
    kernels->norm_gradient = norm_gradient;
    kernels->densify = densify;
    kernels->densify_gradient = densify_gradient;
}
