/* Normalisation, then an activation. With a background it spans every site of the grid; without, the rows. Batch norm
 * takes the samples together, and instance norm each by itself. An activation alone is a norm with no moments. */
#include "layers/norm.h"

#include <math.h>

static size_t groups_of(const vn_call *call)
{
    return call->node->operation->always_gathers ? call->x.sites->samples : 1;
}

/* Samples have the same number of rows wherever they are taken apart. */
static vn_tensor group_of(const vn_call *call, const vn_tensor *all, size_t group)
{
    vn_tensor part = *all;
    size_t rows = all->rows.rows / groups_of(call);
    part.rows = vn_view_rows(all->rows, group * rows, rows);
    return part;
}

/* Those whose sums are added to this rank's; NULL if there are none. */
static const vn_ranks *sharers_of(const vn_call *call)
{
    return call->shared && !call->norm_frozen && !call->node->operation->always_gathers ? call->shared->ranks : NULL;
}

static double sites_spanned(const vn_call *call, const vn_tensor *x)
{
    const vn_shared_batch *shared = sharers_of(call) ? call->shared : NULL;
    if (x->background.rows)
        return (shared ? shared->samples : (double)x->sites->samples) *
               (double)vn_dense_sites(1, x->sites->extent).rows;
    return shared ? shared->rows[call->graph->values[call->node->input].layout] : (double)x->rows.rows;
}

vn_norm vn_norm_of(const vn_call *call, size_t group)
{
    vn_tensor x = group_of(call, &call->x, group);
    size_t channels = x.rows.columns;
    if (!call->node->operation->run[VN_GATHER])
        return (vn_norm){.x = x, .activation = call->node->activation};

    return (vn_norm){
        .x = x,
        .activation = call->node->activation,
        .moments =
            vn_view_within(call->moments, group * call->graph->statistic_count + call->node->statistics, 2, channels),
        .affine = vn_view_within(call->parameters, call->node->parameters, 2, channels),
        .sums = vn_view_within(call->sums, 2 * group * channels, 2, channels),
        .observed =
            vn_view_within(call->observed, call->node->statistics, vn_is_batch_norm(call->node) ? 2 : 0, channels),
        .count = call->norm_frozen ? INFINITY : sites_spanned(call, &x), /* no site has a share in frozen moments */
        .epsilon = call->graph->norm_epsilon,
    };
}

static void gather(const vn_call *call)
{
    for (size_t group = 0; !call->norm_frozen && group < groups_of(call); group++) {
        vn_norm norm = vn_norm_of(call, group);
        call->device->kernels->norm_sums(call->device, &norm);
        if (sharers_of(call)) {
            vn_ranks_sum_view(sharers_of(call), call->device, norm.sums);
            call->device->kernels->norm_moments(call->device, &norm);
        }
    }
}

static void forward(const vn_call *call)
{
    for (size_t group = 0; group < groups_of(call); group++) {
        vn_norm norm = vn_norm_of(call, group);
        vn_tensor y = group_of(call, &call->y, group);
        if (call->backgrounds_known)
            y.background.rows = 0;
        call->device->kernels->norm_activate(call->device, &norm, &y);
    }
}

/* The input gradient is the very next step, and finds the sums where this one leaves them. The parameters' gradient
 * gets this rank's share alone, as the trainer adds up the ranks' gradients. */
static void parameter_gradient(const vn_call *call)
{
    vn_view gradient = vn_view_within(call->gradients, call->node->parameters, 2, call->x.rows.columns);
    for (size_t group = 0; group < groups_of(call); group++) {
        vn_norm norm = vn_norm_of(call, group);
        vn_tensor dy = group_of(call, &call->dy, group);
        call->device->kernels->norm_gradient_sums(call->device, &norm, &dy, gradient);
        vn_ranks_sum_view(sharers_of(call), call->device, norm.sums);
    }
}

static void input_gradient(const vn_call *call)
{
    for (size_t group = 0; group < groups_of(call); group++) {
        vn_norm norm = vn_norm_of(call, group);
        vn_tensor dy = group_of(call, &call->dy, group);
        vn_tensor dx = group_of(call, &call->dx, group);
        call->device->kernels->norm_gradient(call->device, &norm, &dy, &dx, call->accumulate);
    }
}

static const vn_operation batch_norm = {
    .run = {gather, forward, parameter_gradient, input_gradient},
    .gradient_reads_input = true,
    .in_place = true,
    .elementwise = true,
};

static const vn_operation instance_norm = {
    .run = {gather, forward, parameter_gradient, input_gradient},
    .gradient_reads_input = true,
    .in_place = true,
    .elementwise = true,
    .always_gathers = true,
};

static const vn_operation activation_alone = {
    .run = {[VN_FORWARD] = forward, [VN_INPUT_GRADIENT] = input_gradient},
    .gradient_reads_input = true,
    .in_place = true,
    .elementwise = true,
};

bool vn_is_batch_norm(const vn_node *node)
{
    return node->operation == &batch_norm;
}

static size_t add(vn_graph *graph, const vn_operation *operation, size_t input, vn_activation activation)
{
    if (!vn_graph_is_sound(graph) ||
        !vn_graph_require(graph, !operation->always_gathers || vn_layout_is_volume(vn_layout_of(graph, input)),
                          "has an instance norm of a tensor that is not dense"))
        return VN_INPUT_VALUE;

    const vn_value *x = &graph->values[input];
    vn_node node = {.operation = operation, .input = input, .activation = activation};
    node.parameter_count = operation->run[VN_GATHER] ? 2 * x->channels : 0;
    size_t output = vn_graph_append(graph, node, x->layout, x->channels);
    graph->statistic_count += node.parameter_count;
    return output;
}

size_t vn_add_norm(vn_graph *graph, size_t input, vn_activation activation)
{
    return add(graph, &batch_norm, input, activation);
}

size_t vn_add_instance_norm(vn_graph *graph, size_t volume, vn_activation activation)
{
    return add(graph, &instance_norm, volume, activation);
}

size_t vn_add_activation(vn_graph *graph, size_t input, vn_activation activation)
{
    return activation == VN_NO_ACTIVATION ? input : add(graph, &activation_alone, input, activation);
}
