/* Starts the work that goes by row and by region: kernels/norm.cl and densify.cl, and the sums that they need. */
#include <math.h>

#include "core/gpu/gpu.h"

static vn_gpu_region_axis region_axis_of(const vn_gpu_job *job, const vn_regions *regions, size_t axis)
{
    if (!regions || !regions->grid.rows)
        return (vn_gpu_region_axis){0};
    return (vn_gpu_region_axis){(uint32_t)regions->grid.extent[axis], vn_gpu_table(job, regions->region_of[axis]),
                                vn_gpu_table(job, regions->members[axis]),
                                vn_gpu_table(job, regions->first_member[axis])};
}

static vn_gpu_tensor tensor_of(vn_gpu_job *job, const vn_tensor *x)
{
    return (vn_gpu_tensor){
        .rows = vn_gpu_view_of(job, x->rows),
        .background = vn_gpu_view_of(job, x->background),
        .sites = vn_gpu_sites_of(job, x->sites),
        .z = region_axis_of(job, x->regions, VN_Z),
        .y = region_axis_of(job, x->regions, VN_Y),
        .x = region_axis_of(job, x->regions, VN_X),
    };
}

static vn_gpu_grid rows_of(vn_view view)
{
    return vn_gpu_by_row(view.rows, view.columns);
}

void vn_gpu_place_rows(const vn_device *device, const vn_sites *sites, const vn_regions *regions)
{
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_tensor call = tensor_of(&job, &(vn_tensor){.sites = sites, .regions = regions});
    VN_GPU_START(&job, place_rows, call, vn_gpu_by_item(vn_line_count(sites) * vn_words_per_line(sites)));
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
    call->parts = (uint32_t)parts;
    call->partial_sums = vn_gpu_scratch(job, background.rows * parts, background.columns, VN_F32);
    return (vn_gpu_grid){background.rows * parts, rows_of(background).y};
}

/* `kernel` leaves two sums for each part of the rows, and finish_sums adds them up. */
static void take_sums(vn_gpu_job *job, vn_gpu_kernel kernel, vn_gpu_rows *call)
{
    vn_gpu_grid grid = vn_gpu_by_row(vn_max(call->x.rows.rows, call->x.background.rows), call->x.rows.columns);
    grid.x = vn_min(grid.x, VN_GPU_MOST_PARTS);
    call->parts = (uint32_t)grid.x;
    call->partial_sums = vn_gpu_scratch(job, 2 * grid.x, call->x.rows.columns, VN_F64);

    vn_gpu_start(job, kernel, call, sizeof *call, grid);
    VN_GPU_START(job, finish_sums, *call, ((vn_gpu_grid){2, grid.y}));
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

static void norm_sums(const vn_device *device, const vn_norm *norm)
{
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_rows call = norm_call(&job, norm, NULL, NULL);
    take_sums(&job, vn_gpu_norm_sums_kernel, &call);
}

static void norm_moments(const vn_device *device, const vn_norm *norm)
{
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_rows call = norm_call(&job, norm, NULL, NULL);
    VN_GPU_START(&job, norm_moments, call, vn_gpu_by_item(norm->sums.columns));
}

static void norm_track(const vn_device *device, const vn_norm *norm, vn_view running, float momentum)
{
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_rows call = norm_call(&job, norm, NULL, &(vn_tensor){.rows = running});
    call.momentum = momentum;
    call.unbias = (float)(norm->count / (norm->count - 1));
    VN_GPU_START(&job, norm_track, call, vn_gpu_by_item(running.columns));
}

/* Differences go first: they read the background, which `y` may overwrite. */
static void norm_activate(const vn_device *device, const vn_norm *norm, const vn_tensor *y)
{
    vn_gpu_job job = vn_gpu_job_on(device);
    vn_gpu_rows call = norm_call(&job, norm, NULL, y);
    if (norm->x.background.rows)
        VN_GPU_START(&job, activate_differences, call, rows_of(norm->x.rows));
    if (y->background.rows == norm->x.background.rows)
        VN_GPU_START(&job, activate_bases, call, rows_of(vn_tensor_base(y)));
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
    VN_GPU_START(&job, norm_gradient_of_bases, call, rows_of(vn_tensor_base(dx)));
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
    VN_GPU_START(&job, finish_regions, call, rows_of(dx->background));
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
