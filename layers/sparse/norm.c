/* Batch norm and ReLU on the caller's tensors. */
#include <math.h>

#include "layers/sparse/call.h"

typedef struct {
    vn_sparse_call call;
    vn_norm norm;
    double sums[2 * VN_MAX_CHANNELS];
} norm_call;

static vn_status check_layer(const vn_sparse_norm *layer, vn_error *error)
{
    VN_TRY(VN_CHECK_RESERVED(layer, error));
    if (!layer->affine != !(layer->moments || layer->running))
        return VN_FAIL(error, VN_BAD_INPUT, "a norm needs its affine parameters, and moments or running statistics");
    if (!(layer->epsilon >= 0 && isfinite(layer->epsilon) && layer->momentum >= 0 && layer->momentum <= 1))
        return VN_FAIL(error, VN_BAD_INPUT, "a norm's epsilon must be 0 or more, and its momentum from 0 to 1");
    return VN_OK;
}

/* No site has a share in running statistics. */
static double sites_spanned(const vn_sparse_norm *layer, const vn_tensor *x)
{
    if (!layer->moments)
        return INFINITY;
    return (double)(x->background.rows ? vn_dense_sites(x->sites->samples, x->sites->extent).rows : x->rows.rows);
}

static vn_status begin(const vn_sparse_context *context, const vn_sparse_norm *layer, const vn_sparse_tensor *x,
                       const vn_sparse_tensor *y, unsigned y_needs, norm_call *job, vn_error *error)
{
    VN_TRY(check_layer(layer, error));
    VN_TRY(vn_check_tensor(x, "x", NULL, VN_NEEDS_VALUES, error));
    VN_TRY(vn_check_tensor(y, "y", x->sites, y_needs, error));
    if (x->channels != y->channels)
        return VN_FAIL(error, VN_BAD_INPUT, "x has %zu channels, and y has %zu", x->channels, y->channels);

    job->norm = (vn_norm){
        .x = vn_tensor_over(x, x->values),
        .moments = vn_view_over(layer->moments ? layer->moments : layer->running, 2, x->channels),
        .affine = vn_view_over(layer->affine, 2, x->channels),
        .sums = vn_view_over(layer->affine ? job->sums : NULL, 2, x->channels),
        .epsilon = layer->epsilon,
        .activation = layer->relu ? VN_RELU : VN_NO_ACTIVATION,
    };
    job->norm.sums.element = VN_F64;
    job->norm.count = sites_spanned(layer, &job->norm.x);
    return vn_call_begin(context, &(vn_sparse_job){.sites = x->sites, .channels = x->channels}, &job->call, error);
}

vn_status vn_sparse_normalise(const vn_sparse_context *context, const vn_sparse_norm *layer, const vn_sparse_tensor *x,
                              const vn_sparse_tensor *y, vn_error *error)
{
    VN_ENTER(error, layer, x, y);
    norm_call job;
    VN_TRY(begin(context, layer, x, y, VN_NEEDS_VALUES, &job, error));
    const vn_device *device = &job.call.device;

    float observed[2 * VN_MAX_CHANNELS];
    job.norm.observed = vn_view_over(observed, 2, x->channels);
    if (layer->moments)
        device->kernels->norm_sums(device, &job.norm);
    if (layer->moments && layer->running)
        device->kernels->norm_track(device, vn_view_over(observed, 1, 2 * x->channels),
                                    vn_view_over(layer->running, 1, 2 * x->channels), layer->momentum);

    const vn_tensor result = vn_tensor_over(y, y->values);
    device->kernels->norm_activate(device, &job.norm, &result);
    return vn_call_end(&job.call, error);
}

vn_status vn_sparse_normalise_backward(const vn_sparse_context *context, const vn_sparse_norm *layer,
                                       const vn_sparse_tensor *x, const vn_sparse_tensor *y, vn_error *error)
{
    VN_ENTER(error, layer, x, y);
    if (x->gradient && x->gradient == y->gradient && x->accumulate)
        return VN_FAIL(error, VN_BAD_INPUT, "x cannot add to a gradient that it shares with y");
    if (layer->affine && x->values && x->values == y->values)
        return VN_FAIL(error, VN_BAD_INPUT, "y has overwritten x's values, which a norm's backward call needs");

    norm_call job;
    VN_TRY(begin(context, layer, x, y, VN_NEEDS_GRADIENT, &job, error));
    const vn_device *device = &job.call.device;
    const vn_tensor dy = vn_tensor_over(y, y->gradient);
    const vn_tensor dx = vn_tensor_over(x, x->gradient);

    float unwanted[2 * VN_MAX_CHANNELS] = {0};
    float *affine_gradient = layer->affine_gradient ? layer->affine_gradient : unwanted;
    if (layer->affine)
        device->kernels->norm_gradient_sums(device, &job.norm, &dy, vn_view_over(affine_gradient, 2, x->channels));
    if (x->gradient)
        device->kernels->norm_gradient(device, &job.norm, &dy, &dx, x->accumulate);
    return vn_call_end(&job.call, error);
}
