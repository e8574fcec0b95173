/* Batch normalisation, then ReLU. With a background it spans every site of the grid; without, the rows. */
#include "layers/operation.h"

static vn_norm norm_of(const vn_call *call)
{
    const vn_tensor *x = &call->x;
    size_t channels = x->rows.columns;
    size_t sites = x->background.rows ? vn_dense_sites(x->sites->samples, x->sites->extent).rows : x->rows.rows;

    return (vn_norm){
        .x = *x,
        .moments = vn_view_within(call->moments, call->node->statistics, 2, channels),
        .affine = vn_view_within(call->parameters, call->node->parameters, 2, channels),
        .sums = vn_view_within(call->sums, 0, 2, channels),
        .count = (double)sites,
        .epsilon = call->graph->norm_epsilon,
    };
}

static void gather(const vn_call *call)
{
    vn_norm norm = norm_of(call);
    call->device->kernels->norm_sums(call->device, &norm);
    call->device->kernels->norm_moments(call->device, &norm);
}

static void forward(const vn_call *call)
{
    vn_norm norm = norm_of(call);
    call->device->kernels->norm_activate(call->device, &norm, &call->y);
}

/* The input gradient is the very next step, and finds the sums where this one leaves them. */
static void parameter_gradient(const vn_call *call)
{
    vn_norm norm = norm_of(call);
    vn_view gradient = vn_view_within(call->gradients, call->node->parameters, 2, norm.affine.columns);
    call->device->kernels->norm_gradient_sums(call->device, &norm, &call->dy, gradient);
}

static void input_gradient(const vn_call *call)
{
    vn_norm norm = norm_of(call);
    call->device->kernels->norm_gradient(call->device, &norm, &call->dy, &call->dx);
}

static void track(const vn_call *call)
{
    vn_norm norm = norm_of(call);
    vn_view running = vn_view_within(call->statistics, call->node->statistics, 2, norm.moments.columns);
    if (norm.count > 1)
        call->device->kernels->norm_track(call->device, &norm, running, call->graph->norm_momentum);
}

static const vn_operation batch_norm = {
    .run = {[VN_GATHER] = gather,
            [VN_FORWARD] = forward,
            [VN_PARAMETER_GRADIENT] = parameter_gradient,
            [VN_INPUT_GRADIENT] = input_gradient,
            [VN_TRACK] = track},
    .gradient_reads_input = true,
    .elementwise = true,
};

vn_node vn_add_norm(vn_graph *graph, size_t input)
{
    if (!vn_graph_is_sound(graph))
        return (vn_node){0};

    vn_value output = graph->values[input];
    vn_node node = vn_graph_append(graph, (vn_node){.operation = &batch_norm, .input = input}, output, VN_NEW_VALUE);
    graph->parameter_count += 2 * output.channels;
    graph->statistic_count += 2 * output.channels;
    return node;
}
