#include "layers/sparse/call.h"

enum {
    BAND_FLOATS = 64 * 1024 /* which stay in the second cache */
};

vn_status vn_check_tensor(const vn_sparse_tensor *tensor, const char *name, const vn_sparse_sites *sites,
                          unsigned needs, vn_error *error)
{
    if (!tensor->sites)
        return VN_FAIL(error, VN_BAD_INPUT, "%s->sites is NULL", name);
    VN_TRY(VN_CHECK_RESERVED(tensor, error));
    VN_TRY(vn_check_channels(tensor->channels, error));
    if (sites && tensor->sites != sites)
        return VN_FAIL(error, VN_BAD_INPUT, "%s has other sites than this layer is for", name);

    const bool empty = tensor->sites->sites.rows + vn_background_rows(tensor->sites) == 0;
    if (!empty && needs & VN_NEEDS_VALUES && !tensor->values)
        return VN_FAIL(error, VN_BAD_INPUT, "%s->values is NULL", name);
    if (!empty && needs & VN_NEEDS_GRADIENT && !tensor->gradient)
        return VN_FAIL(error, VN_BAD_INPUT, "%s->gradient is NULL", name);
    return VN_OK;
}

vn_view vn_view_over(const void *data, size_t rows, size_t columns)
{
    static const float nothing; /* C allows no arithmetic on NULL, not even of 0 */
    return (vn_view){(vn_buffer *)(data ? data : &nothing), 0, data ? rows : 0, columns, columns, VN_F32};
}

vn_tensor vn_tensor_over(const vn_sparse_tensor *tensor, const float *data)
{
    const size_t rows = data ? tensor->sites->sites.rows : 0;
    const vn_view all = vn_view_over(data, rows + vn_background_rows(tensor->sites), tensor->channels);
    return (vn_tensor){vn_view_rows(all, 0, rows), vn_view_rows(all, rows, all.rows - rows), &tensor->sites->sites,
                       &tensor->sites->layout.regions};
}

size_t vn_band_lines(const vn_sites *sites, size_t channels)
{
    return vn_min(vn_divide_up(BAND_FLOATS, sites->extent[VN_X] * channels), sites->extent[VN_Y]);
}

vn_status vn_open_context(const vn_sparse_context *context, vn_device *device, vn_error *error)
{
    if (context) {
        VN_TRY(VN_CHECK_RESERVED(context, error));
        VN_TRY(vn_check_threads(context->threads, error));
    }
    *device = (vn_device){.kernels = &vn_cpu_kernels, .threads = context ? vn_max(context->threads, 1) : 1};
    return device->kernels->open(device, error);
}

static void take_scratch(const vn_sparse_job *job, vn_sparse_call *call, vn_bump *bump)
{
    vn_layer_shape shape = {1, job->channels, .training = true};
    if (job->rulebook) {
        shape.input_channels = job->input_channels;
        shape.axes = job->rulebook->link->forward;
    } else {
        const vn_sites *sites = &job->sites->sites;
        shape.background_rows = vn_background_rows(job->sites);
        call->band = vn_bump_take(bump, vn_band_lines(sites, job->channels) * sites->extent[VN_X] * job->channels *
                                            sizeof(float));
    }
    call->device.scratch_bytes = call->device.kernels->scratch_bytes(&call->device, &shape);
    call->device.scratch = vn_bump_take(bump, call->device.scratch_bytes);
}

static size_t workspace_bytes(const vn_sparse_job *job, vn_sparse_call call)
{
    vn_bump counted = {0};
    take_scratch(job, &call, &counted);
    return counted.used + VN_BUMP_ALIGNMENT;
}

vn_status vn_sparse_workspace_size(const vn_sparse_context *context, const vn_rulebook *rulebook, size_t input_channels,
                                   size_t output_channels, size_t *bytes, vn_error *error)
{
    VN_ENTER(error, rulebook, bytes);
    VN_TRY(vn_check_channels(input_channels, error));
    VN_TRY(vn_check_channels(output_channels, error));
    vn_sparse_call call = {0};
    VN_TRY(vn_open_context(context, &call.device, error));

    const vn_sparse_job jobs[] = {{rulebook, .input_channels = input_channels, .channels = output_channels},
                                  {.sites = rulebook->input, .channels = input_channels},
                                  {.sites = rulebook->output, .channels = output_channels}};
    *bytes = 0;
    for (size_t i = 0; i < VN_COUNT(jobs); i++)
        *bytes = vn_max(*bytes, workspace_bytes(&jobs[i], call));
    return VN_OK;
}

vn_status vn_call_begin(const vn_sparse_context *context, const vn_sparse_job *job, vn_sparse_call *call,
                        vn_error *error)
{
    *call = (vn_sparse_call){0};
    VN_TRY(vn_open_context(context, &call->device, error));
    if (!job)
        return VN_OK;

    vn_bump bump = {context ? context->workspace : NULL, .size = workspace_bytes(job, *call)};
    if (bump.memory && context->workspace_size < bump.size)
        return VN_FAIL(error, VN_NO_MEMORY, "the workspace has %zu bytes, and this layer needs %zu",
                       context->workspace_size, bump.size);
    if (!bump.memory)
        bump.memory = call->allocated = call->device.kernels->allocate(&call->device, bump.size, error);
    if (!bump.memory)
        return VN_NO_MEMORY;

    take_scratch(job, call, &bump);
    return VN_OK;
}

vn_status vn_call_end(vn_sparse_call *call, vn_error *error)
{
    call->device.kernels->release(&call->device, call->allocated);
    return call->device.kernels->check(call->device.kernels, error);
}
