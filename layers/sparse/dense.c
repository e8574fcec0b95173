/* To and from the caller's dense tensors. Kernels know only channels last, so the other order goes through a band of a
 * few lines at a time, and is transposed while that is in the cache. */
#include "layers/sparse/call.h"

enum {
    BLOCK = 16 /* channels that are transposed together: a cache line of the band */
};

typedef struct {
    vn_sparse_call call;
    vn_tensor sparse;
    bool to_dense;
} transfer;

/* Reading the dense tensor at the active sites is the gradient of writing it there. */
static void move(const transfer *job, const vn_tensor *sparse, const float *dense, bool accumulate)
{
    const vn_device *device = &job->call.device;
    const vn_view view =
        vn_view_over(dense, vn_line_count(sparse->sites) * sparse->sites->extent[VN_X], sparse->rows.columns);
    if (job->to_dense)
        device->kernels->densify(device, sparse, view, false);
    else
        device->kernels->densify_gradient(device, view, sparse, accumulate);
}

/* Between the band, [sites, channels], and `planes`, where a channel starts every `step`. */
typedef struct {
    const transfer *job;
    size_t sites;
    float *planes;
    size_t step;
} transposition;

static void transpose_block(const void *context, vn_task task)
{
    const transposition t = *(const transposition *)context;
    const size_t channels = t.job->sparse.rows.columns;
    const size_t first = task.index * BLOCK;
    float *band = t.job->call.band;

    for (size_t start = 0; start < t.sites; start += BLOCK) {
        const size_t end = vn_min(start + BLOCK, t.sites);
        for (size_t c = first; c < vn_min(first + BLOCK, channels); c++) {
            for (size_t site = start; t.job->to_dense && site < end; site++)
                t.planes[c * t.step + site] = band[site * channels + c];
            for (size_t site = start; !t.job->to_dense && site < end; site++)
                band[site * channels + c] = t.planes[c * t.step + site];
        }
    }
}

static void transpose(const transfer *job, size_t sites, float *planes, size_t step)
{
    vn_parallel(job->call.device.threads, vn_divide_up(job->sparse.rows.columns, BLOCK), transpose_block,
                &(transposition){job, sites, planes, step});
}

/* The lines from `line` on, at one z, are a tensor of their own with the same rows. */
static void move_band(const transfer *job, size_t line, size_t lines, float *dense)
{
    vn_sites sites = *job->sparse.sites;
    vn_regions regions = *job->sparse.regions;
    const size_t sample_lines = sites.extent[VN_Z] * sites.extent[VN_Y];
    const size_t step = sample_lines * sites.extent[VN_X];
    float *planes =
        dense + line / sample_lines * job->sparse.rows.columns * step + line % sample_lines * sites.extent[VN_X];

    if (regions.grid.rows) {
        regions.region_of[VN_Z] += line % sample_lines / sites.extent[VN_Y];
        regions.region_of[VN_Y] += line % sites.extent[VN_Y];
    }
    sites.line_row += line;
    sites.line_word += line;
    sites.samples = sites.extent[VN_Z] = 1;
    sites.extent[VN_Y] = lines;

    if (!job->to_dense)
        transpose(job, lines * sites.extent[VN_X], planes, step);
    move(job, &(vn_tensor){job->sparse.rows, job->sparse.background, &sites, &regions}, job->call.band, true);
    if (job->to_dense)
        transpose(job, lines * sites.extent[VN_X], planes, step);
}

static void move_in_bands(const transfer *job, float *dense, bool accumulate)
{
    const vn_device *device = &job->call.device;
    if (!job->to_dense && !accumulate) {
        device->kernels->clear(device, job->sparse.rows);
        device->kernels->clear(device, job->sparse.background);
    }

    const vn_sites *sites = job->sparse.sites;
    const size_t height = sites->extent[VN_Y];
    for (size_t line = 0, lines = 0; line < vn_line_count(sites); line += lines) {
        lines = vn_min(vn_band_lines(sites, job->sparse.rows.columns), height - line % height);
        move_band(job, line, lines, dense);
    }
}

static vn_status run(const vn_sparse_context *context, const vn_sparse_tensor *tensor, transfer job,
                     vn_dense_order order, const float *dense, bool accumulate, vn_error *error)
{
    VN_TRY(vn_check_order(order, error));
    VN_TRY(vn_check_rows(vn_dense_sites(job.sparse.sites->samples, job.sparse.sites->extent).rows, error));
    VN_TRY(vn_call_begin(context, &(vn_sparse_job){.sites = tensor->sites, .channels = tensor->channels}, &job.call,
                         error));

    const bool wanted = job.to_dense || job.sparse.rows.rows || job.sparse.background.rows;
    if (wanted && order == VN_CHANNELS_LAST)
        move(&job, &job.sparse, dense, accumulate);
    else if (wanted)
        move_in_bands(&job, (float *)dense, accumulate);
    return vn_call_end(&job.call, error);
}

vn_status vn_sparse_to_dense(const vn_sparse_context *context, const vn_sparse_tensor *x, vn_dense_order order,
                             float *dense, vn_error *error)
{
    VN_ENTER(error, x, dense);
    VN_TRY(vn_check_tensor(x, "x", NULL, VN_NEEDS_VALUES, error));
    return run(context, x, (transfer){.sparse = vn_tensor_over(x, x->values), .to_dense = true}, order, dense, false,
               error);
}

vn_status vn_sparse_to_dense_backward(const vn_sparse_context *context, const vn_sparse_tensor *x, vn_dense_order order,
                                      const float *dense_gradient, vn_error *error)
{
    VN_ENTER(error, x, dense_gradient);
    VN_TRY(vn_check_tensor(x, "x", NULL, 0, error));
    return run(context, x, (transfer){.sparse = vn_tensor_over(x, x->gradient)}, order, dense_gradient, x->accumulate,
               error);
}

vn_status vn_sparse_from_dense(const vn_sparse_context *context, const vn_sparse_tensor *y, vn_dense_order order,
                               const float *dense, vn_error *error)
{
    VN_ENTER(error, y, dense);
    VN_TRY(vn_check_tensor(y, "y", NULL, VN_NEEDS_VALUES, error));
    if (vn_background_rows(y->sites))
        return VN_FAIL(error, VN_BAD_INPUT, "y has a background, which cannot be read from a dense tensor");
    return run(context, y, (transfer){.sparse = vn_tensor_over(y, y->values)}, order, dense, false, error);
}
