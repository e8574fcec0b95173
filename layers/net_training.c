/* Plans, trains and runs a net. Where no norm spans the batch, its samples always go one at a time: that takes the
 * least memory, and the result never depends on the budget. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/budget.h"
#include "layers/net.h"

static vn_device device_of(const vn_net *net)
{
    return (vn_device){.kernels = &vn_cpu_kernels, .threads = vn_max(net->options.threads, 1)};
}

static vn_optimiser_options optimiser_of(const vn_net *net)
{
    return (vn_optimiser_options){
        .kind = VN_ADAMW, .momentum = 0.9, .beta2 = 0.999, .weight_decay = net->options.weight_decay};
}

static void release_memory(vn_net *net)
{
    vn_device device = device_of(net);
    vn_arena_destroy(&device, &net->arena);
    vn_weights_destroy(&device, &net->weights);
    vn_optimiser_destroy(&net->optimiser);
}

void vn_net_free(vn_net *net)
{
    if (!net)
        return;

    release_memory(net);
    vn_executor_destroy(&net->training);
    vn_executor_destroy(&net->inference);
    vn_catalogue_free(&net->catalogue);
    vn_graph_free(&net->graph);
    free(net);
}

static void survey(vn_executor *executor, size_t samples, const size_t size[VN_AXES])
{
    vn_executor_survey(executor, &(vn_voxels){.samples = samples, .extent = {size[VN_Z], size[VN_Y], size[VN_X]}});
}

/* The executor is left with the rows of the largest input. */
static vn_status create_executor(vn_net *net, vn_executor *executor, size_t samples, bool training, vn_error *error)
{
    vn_executor_destroy(executor);
    vn_executor_options options = {
        .graph = &net->graph, .device = device_of(net), .limits.samples = samples, .training = training};
    VN_TRY(vn_executor_create(executor, &options, error));
    survey(executor, samples, net->input.max_size);
    return VN_OK;
}

static void describe_blocks(vn_net *net, vn_net_memory_plan *plan)
{
    vn_block_cost costs[VN_MAX_BLOCKS];
    vn_schedule_costs(&net->training.schedule, net->training.rows, costs);

    double passes = (double)net->options.batch / (double)net->samples_at_once;
    for (size_t i = 0; i < plan->block_count; i++) {
        net->blocks[i] = (vn_net_block_plan){net->graph.blocks[i].text, costs[i].bytes, costs[i].recomputed_flops > 0};
        plan->flops += passes * costs[i].flops;
        plan->recomputed_flops += passes * costs[i].recomputed_flops;
    }
}

static void plan_memory(vn_net *net, vn_net_memory_plan *plan)
{
    const vn_graph *graph = &net->graph;
    const vn_device device = device_of(net);
    vn_optimiser_options optimiser = optimiser_of(net);
    *plan = (vn_net_memory_plan){
        .weight_bytes = (graph->parameter_count + graph->statistic_count) * sizeof(float) +
                        vn_optimiser_bytes(&optimiser, &device, graph),
        .samples_at_once = net->samples_at_once,
        .blocks = net->blocks,
        .block_count = graph->block_count,
    };
    size_t fixed = sizeof *net + plan->weight_bytes + graph->pool.bytes + vn_catalogue_file_overhead(&net->catalogue) +
                   2 * vn_executor_bytes(graph, (vn_batch_limits){.samples = net->samples_at_once}) +
                   vn_budget_threads(device.threads);

    vn_schedule *schedule = &net->training.schedule;
    size_t to_predict = vn_schedule_plan(&net->inference.schedule, net->inference.rows, 0);
    vn_schedule_fit(schedule, net->training.rows, VN_CHECKPOINT_AUTO, 0);
    plan->minimum_bytes = fixed + vn_max(to_predict, schedule->arena_bytes);

    size_t budget = net->options.memory ? vn_max(net->options.memory, plan->minimum_bytes) : SIZE_MAX;
    vn_schedule_fit(schedule, net->training.rows, VN_CHECKPOINT_AUTO, budget - fixed);
    net->arena.bytes = vn_max(to_predict, schedule->arena_bytes);
    plan->peak_bytes = fixed + net->arena.bytes;
    describe_blocks(net, plan);
}

static bool is_amount(double value)
{
    return value >= 0 && isfinite(value);
}

static vn_status check_options(const vn_net_options *options, vn_error *error)
{
    if (options->batch < 1 || options->batch > UINT16_MAX)
        return VN_FAIL(error, VN_BAD_INPUT, "the batch must be 1 to %d", UINT16_MAX);
    VN_TRY(vn_check_threads(options->threads, error));
    VN_TRY(VN_CHECK_RESERVED(options, error));
    if (!is_amount(options->entropy_weight) || !is_amount(options->dice_weight) || !is_amount(options->weight_decay))
        return VN_FAIL(error, VN_BAD_INPUT, "entropy_weight, dice_weight and weight_decay must be numbers from 0 up");
    if (options->entropy_weight + options->dice_weight == 0)
        return VN_FAIL(error, VN_BAD_INPUT, "there is no loss: give entropy_weight or dice_weight a value above 0");
    return VN_OK;
}

vn_status vn_net_plan(vn_net *net, const vn_net_options *options, vn_net_memory_plan *plan, vn_error *error)
{
    VN_ENTER(error, plan);
    *plan = (vn_net_memory_plan){0};
    VN_REQUIRE(error, net, options);
    if (net->stage == VN_NET_STARTED)
        return VN_FAIL(error, VN_BAD_INPUT, "the net has started, and cannot be planned again");
    VN_TRY(check_options(options, error));
    VN_TRY(vn_net_finish(net, error));

    net->stage = VN_NET_BUILDING;
    net->options = *options;
    net->samples_at_once = net->spans_batch ? options->batch : 1;
    VN_TRY(create_executor(net, &net->training, net->samples_at_once, true, error));
    VN_TRY(create_executor(net, &net->inference, 1, false, error));

    plan_memory(net, plan);
    if (options->memory && options->memory < plan->minimum_bytes)
        return VN_FAIL(
            error, VN_NO_MEMORY,
            "the net does not fit in %zu MiB of memory: the minimum is %zu MiB. Use smaller inputs, %sfewer channels",
            options->memory / VN_MIB, vn_divide_up(plan->minimum_bytes, VN_MIB),
            net->samples_at_once > 1 ? "a smaller batch, instance norm, or " : "or ");
    net->stage = VN_NET_PLANNED;
    return VN_OK;
}

static vn_weight_set weights_of(const vn_net *net)
{
    return (vn_weight_set){&net->catalogue, &vn_cpu_kernels, "", net->weights};
}

static vn_status take_memory(vn_net *net, vn_error *error)
{
    vn_device device = device_of(net);
    vn_optimiser_options optimiser = optimiser_of(net);
    VN_TRY(vn_weights_create(&device, &net->graph, &net->weights, error));
    VN_TRY(vn_optimiser_create(&net->optimiser, &optimiser, &device, &net->graph, error));
    VN_TRY(vn_arena_create(&device, net->arena.bytes, net->arena.bytes, &net->arena, error));

    vn_weight_set weights = weights_of(net);
    VN_TRY(vn_weight_set_initialise(&weights, net->options.seed, error));
    return vn_device_check(&device, error);
}

vn_status vn_net_start(vn_net *net, vn_error *error)
{
    VN_ENTER(error, net);
    if (net->stage != VN_NET_PLANNED)
        return VN_FAIL(error, VN_BAD_INPUT, "a net starts once, after vn_net_plan has succeeded");

    vn_status status = take_memory(net, error);
    if (status != VN_OK) {
        release_memory(net);
        return status;
    }
    net->training.weights = net->inference.weights = net->weights;
    net->stage = VN_NET_STARTED;
    return VN_OK;
}

static vn_status check_started(const vn_net *net, vn_error *error)
{
    return net->stage == VN_NET_STARTED ? VN_OK : VN_FAIL(error, VN_BAD_INPUT, "vn_net_start must come first");
}

static size_t sites_of(const vn_net_sample *sample)
{
    return vn_dense_sites(1, sample->size).rows;
}

static vn_status check_values(const vn_net *net, const vn_net_sample *sample, size_t index, vn_error *error)
{
    VN_TRY(VN_CHECK_RESERVED(sample, error));
    const size_t *size = sample->size;
    const size_t *most = net->input.max_size;
    for (size_t axis = 0; axis < VN_AXES; axis++)
        if (size[axis] < 1 || size[axis] > most[axis])
            return VN_FAIL(error, VN_BAD_INPUT,
                           "sample %zu is %zux%zux%zu, and the net was planned for 1x1x1 to %zux%zux%zu", index,
                           size[0], size[1], size[2], most[0], most[1], most[2]);

    if (!sample->values)
        return VN_FAIL(error, VN_BAD_INPUT, "sample %zu has no values", index);
    size_t count = sites_of(sample) * net->input.channels;
    for (size_t i = 0; i < count; i++)
        if (!isfinite(sample->values[i]))
            return VN_FAIL(error, VN_BAD_INPUT, "sample %zu has values that are not finite", index);
    return VN_OK;
}

static vn_status check_batch(const vn_net *net, const vn_net_sample *samples, size_t count, vn_error *error)
{
    VN_TRY(check_started(net, error));
    if (count < 1 || count > net->options.batch)
        return VN_FAIL(error, VN_BAD_INPUT, "the step has %zu samples, and the net was planned for 1 to %zu", count,
                       net->options.batch);

    size_t classes = net->graph.values[vn_graph_output(&net->graph)].channels;
    for (size_t i = 0; i < count; i++) {
        VN_TRY(check_values(net, &samples[i], i, error));
        if (net->spans_batch && memcmp(samples[i].size, samples[0].size, sizeof samples[0].size) != 0)
            return VN_FAIL(error, VN_BAD_INPUT,
                           "sample %zu has another size than the first, which batch norm does not allow", i);
        if (!samples[i].labels)
            return VN_FAIL(error, VN_BAD_INPUT, "sample %zu has no labels", i);
        for (size_t site = 0; site < sites_of(&samples[i]); site++)
            if (samples[i].labels[site] >= classes)
                return VN_FAIL(error, VN_BAD_INPUT, "sample %zu has the label %d, and the net's classes are 0 to %zu",
                               i, samples[i].labels[site], classes - 1);
    }
    return VN_OK;
}

/* Samples of one size. Smaller ones than the plan's simply leave the ends of its buffers unused. */
static vn_view run_forward(vn_net *net, vn_executor *executor, const vn_net_sample *samples, size_t count)
{
    survey(executor, count, samples[0].size);
    vn_view input = vn_executor_begin(executor, net->arena);
    size_t values = sites_of(samples) * input.columns;

    float *rows = executor->device.kernels->map(input);
    for (size_t i = 0; i < count; i++)
        memcpy(rows + i * values, samples[i].values, values * sizeof *rows);
    executor->device.kernels->unmap(input);
    vn_executor_forward(executor);
    return vn_executor_output(executor, 0).rows;
}

/* Returns the samples' losses, each times `share`, and adds their gradient. */
static double accumulate_gradients(vn_net *net, const vn_net_sample *samples, size_t count, double share)
{
    vn_executor *executor = &net->training;
    const vn_kernels *kernels = executor->device.kernels;
    vn_view logits = run_forward(net, executor, samples, count);
    size_t sites = sites_of(samples);

    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        vn_segmentation_loss loss = {
            .logits = vn_view_rows(logits, i * sites, sites),
            .targets = vn_view_rows(vn_executor_output_gradient(executor, 0).rows, i * sites, sites),
            .entropy_weight = (float)(share * net->options.entropy_weight),
            .dice_weight = (float)(share * net->options.dice_weight),
        };
        float *targets = kernels->map(loss.targets);
        for (size_t site = 0; site < sites; site++)
            targets[site * loss.targets.stride] = samples[i].labels[site];
        kernels->unmap(loss.targets);
        sum += kernels->segmentation_loss(&executor->device, &loss);
    }

    vn_executor_backward(executor, net->optimiser.gradients);
    return sum;
}

vn_status vn_net_step(vn_net *net, const vn_net_sample *samples, size_t count, double rate, double *loss,
                      vn_error *error)
{
    VN_ENTER(error, net, samples, loss);
    VN_TRY(check_batch(net, samples, count, error));
    if (!is_amount(rate))
        return VN_FAIL(error, VN_BAD_INPUT, "the rate must be a number from 0 up");

    vn_optimiser *optimiser = &net->optimiser;
    vn_optimiser_clear(optimiser);
    *loss = 0;
    for (size_t first = 0; first < count; first += net->samples_at_once)
        *loss += accumulate_gradients(net, samples + first, vn_min(net->samples_at_once, count), 1 / (double)count);

    double norm;
    const bool is_finite = vn_optimiser_judge(optimiser, *loss, &norm);
    VN_TRY(vn_device_check(&optimiser->device, error));
    if (!is_finite)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "the loss or its gradient is not finite; scale the input, or lower the rate");

    vn_executor_track(&net->training);
    vn_optimiser_step(optimiser, net->weights.parameters, (vn_lr_step){rate, optimiser->options.momentum}, 1, norm);
    return vn_device_check(&optimiser->device, error);
}

vn_status vn_net_predict(vn_net *net, const vn_net_sample *sample, float *logits, vn_error *error)
{
    VN_ENTER(error, net, sample, logits);
    VN_TRY(check_started(net, error));
    VN_TRY(check_values(net, sample, 0, error));

    const vn_kernels *kernels = net->inference.device.kernels;
    vn_view output = run_forward(net, &net->inference, sample, 1);
    memcpy(logits, kernels->map(output), output.rows * output.columns * sizeof *logits);
    kernels->unmap(output);
    return kernels->check(kernels, error);
}

vn_status vn_net_save(const vn_net *net, const char *path, bool gradients, vn_error *error)
{
    VN_ENTER(error, net, path);
    VN_TRY(check_started(net, error));
    vn_weight_set sets[] = {
        weights_of(net),
        {&net->catalogue, &vn_cpu_kernels, VN_NET_GRADIENT_PREFIX, {.parameters = net->optimiser.gradients}}};
    return vn_weight_sets_save(path, sets, gradients ? 2 : 1, (const char *[]){NULL}, error);
}

vn_status vn_net_load(vn_net *net, const char *path, vn_error *error)
{
    VN_ENTER(error, net, path);
    VN_TRY(check_started(net, error));
    vn_weight_set weights = weights_of(net);
    vn_weight_set trial = {.catalogue = weights.catalogue, .prefix = "", .views = weights.views};
    VN_TRY(vn_weight_set_load(&trial, vn_on_disk(path), VN_NET_GRADIENT_PREFIX, error));
    return vn_weight_set_load(&weights, vn_on_disk(path), VN_NET_GRADIENT_PREFIX, error);
}
