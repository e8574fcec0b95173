/* voxelnet plan: the memory and the time that `train` would take. */
#include <math.h>

#include "core/cpu/path.h"
#include "tools/commands.h"
#include "tools/training/request.h"

static double epoch_steps(const vn_training *training)
{
    return (double)training->source.frame_count / (double)training->plan.request.batch;
}

static json_t *blocks_json(const vn_training *training)
{
    const vn_graph *graph = &training->model->network.graph;
    json_t *blocks = json_array();
    for (size_t i = 0; blocks && i < graph->block_count; i++) {
        const vn_block_cost *cost = &training->plan.blocks[i];
        blocks = vn_json_append(blocks, json_pack("{ss sI sb}", "name", graph->blocks[i].text, "bytes",
                                                  (json_int_t)cost->bytes, "recomputed", cost->recomputed_flops > 0));
    }
    return blocks;
}

static json_t *shares_json(const vn_plan *plan)
{
    json_t *json = vn_json_set(json_object(), "weights", vn_json_count(plan->weights));
    json = vn_json_set(json, "optimiser", vn_json_count(plan->optimiser));
    json = vn_json_set(json, "activations", vn_json_count(plan->activations));
    json = vn_json_set(json, "scratch", vn_json_count(plan->arena - plan->activations));
    json = vn_json_set(json, "voxels", vn_json_count(plan->tables));
    json = vn_json_set(json, "loader", vn_json_count(plan->loader));
    return vn_json_set(json, "program", vn_json_count(plan->request.program));
}

static json_t *plan_json(const vn_training *training, double seconds)
{
    const vn_plan *plan = &training->plan;
    json_t *json = vn_json_set(json_object(), "peak_bytes", vn_json_count(plan->peak));
    json = vn_json_set(json, "minimum_bytes", vn_json_count(plan->minimum));
    json = vn_json_set(json, "budget_bytes", vn_json_count(plan->request.budget));
    json = vn_json_set(json, "dense_bytes", vn_json_count(plan->dense));
    json = vn_json_set(json, "seconds_per_step", vn_json_float((float)seconds));
    json = vn_json_set(json, "seconds_per_epoch", vn_json_float((float)(seconds * epoch_steps(training))));
    json = vn_json_set(json, "batch", vn_json_count(plan->request.batch));
    json = vn_json_set(json, "largest_batch", vn_json_count(plan->largest_batch));
    json = vn_json_set(json, "steps", vn_json_count(training->run.state.steps));
    json = vn_json_set(json, "frames", vn_json_count(training->source.frame_count));
    json = vn_json_set(json, "bytes", shares_json(plan));
    return vn_json_set(json, "blocks", blocks_json(training));
}

static void print_share(const char *name, size_t bytes, const char *remark)
{
    printf("  %-14s %9.1f MiB%s%s\n", name, (double)bytes / VN_MIB, remark[0] ? "  " : "", remark);
}

static void print_memory(const vn_training *training, bool on_gpu)
{
    const vn_plan *plan = &training->plan;
    const vn_graph *graph = &training->model->network.graph;
    double flops = 0;
    for (size_t i = 0; i < graph->block_count; i++)
        flops += plan->blocks[i].flops - plan->blocks[i].recomputed_flops;

    printf("Peak memory%s%s: %s, of a budget of %s\n", on_gpu ? " on " : "",
           on_gpu ? training->model->device.kernels->name : "", vn_size_text(plan->peak).text,
           vn_size_text(plan->request.budget).text);
    print_share("weights", plan->weights, on_gpu ? "" : "with room to save them");
    print_share("optimiser", plan->optimiser, "with the gradients");
    print_share("activations", plan->activations, "of the largest batch expected, at their fullest:");
    for (size_t i = 0; i < graph->block_count; i++) {
        char name[32];
        char remark[64] = "";
        snprintf(name, sizeof name, "  %s", graph->blocks[i].text);
        if (plan->blocks[i].recomputed_flops > 0)
            snprintf(remark, sizeof remark, "recomputed, for %.1f%% more arithmetic",
                     100 * plan->blocks[i].recomputed_flops / flops);
        print_share(name, plan->blocks[i].bytes, remark);
    }
    print_share("scratch", plan->arena - plan->activations, "the kernels' panels, and slack");
    if (on_gpu) {
        print_share("voxels", plan->tables, "the batch's sites and neighbours, and those of a scan to score");
        return;
    }
    print_share("voxels", plan->tables, "the batch's points and sites");
    print_share("loader", plan->loader, "frames read ahead, and the data's index");
    print_share("program", plan->request.program,
                training->val ? "code, threads, the loss curve, scoring" : "code, threads, the loss curve");
}

/* The GPU, or the processor's path. */
static const char *kernels_name(const vn_training *training, bool on_gpu)
{
    vn_error error;
    vn_device device = training->model->device;
    if (!on_gpu && device.kernels->open(&device, &error) == VN_OK)
        return vn_cpu_path_of(&device)->name;
    return device.kernels->name;
}

static void print_plan(const vn_training *training, bool on_gpu, double seconds)
{
    const vn_plan *plan = &training->plan;
    vn_print("%s at batch %zu on %zu frame%s, planned from %zu %s\n\n", training->model->config.name,
             plan->request.batch, training->source.frame_count, vn_plural(training->source.frame_count),
             plan->sampled_frames, training->source.augmented ? "augmented draws of them" : "of them");
    print_memory(training, on_gpu);

    printf("\nThe least budget for this batch: --memory %zuM\n", plan->minimum / VN_MIB);
    printf("With nothing recomputed: %s\n", vn_size_text(plan->unconstrained).text);
    printf("The same network with dense tensors: over %s\n", vn_size_text(plan->dense).text);
    if (plan->largest_batch)
        printf("The largest batch that fits the budget: %zu\n", plan->largest_batch);
    printf("Recomputing adds %.0f%% to an average step's arithmetic\n",
           100 * plan->recomputed_flops / (plan->flops - plan->recomputed_flops));

    if (isfinite(seconds))
        printf("\nTime with %zu thread%s (%s): %s a step, %s an epoch, %s for %zu step%s\n", plan->request.threads,
               vn_plural(plan->request.threads), kernels_name(training, on_gpu), vn_duration_text(seconds).text,
               vn_duration_text(seconds * epoch_steps(training)).text,
               vn_duration_text(seconds * (double)training->run.state.steps).text, training->run.state.steps,
               vn_plural(training->run.state.steps));
}

/* A budget that cannot work still gets its plan, which shows what takes the room. */
static vn_status plan(vn_training *training, const vn_options *options, vn_console *console, vn_error *error)
{
    double seconds = NAN;
    if (training->plan.request.budget >= training->plan.least)
        VN_TRY(vn_training_time_step(training, &seconds, error));

    vn_console_clear(console);
    if (options->given[OPTION_JSON])
        VN_TRY(vn_print_json(console, plan_json(training, seconds), error));
    else
        print_plan(training, options->device != VN_DEVICE_CPU, seconds);
    VN_TRY(vn_flush_output(error));
    return vn_plan_check(&training->plan, &console->reporter, error);
}

static vn_status run(const vn_options *options, vn_console *console, vn_error *error)
{
    vn_training_request request = {.options.folder = options->given[OPTION_RESUME] ? options->output : NULL};
    vn_status status = vn_training_request_prepare(&request, options, NULL, console, error);
    if (status == VN_OK)
        status = plan(request.training, options, console, error);
    vn_training_free(request.training);
    return status;
}

static vn_status check(const vn_options *options, vn_error *error)
{
    if (options->given[OPTION_RESUME] && !options->output)
        return VN_FAIL(error, VN_BAD_INPUT, "--resume needs -o RUN");
    return VN_OK;
}

const vn_command vn_plan_command = {
    .usage.name = "plan",
    .usage.operands = "DATA...",
    .usage.summary = "predict the memory and time of a training run",
    .usage.help = "Takes train's options and writes no run. It works out the sizes as train does,\n"
                  "and times a step on this machine.\n\n"
                  "  voxelnet plan kitti/ --batch 16 --memory 2G\n",
    .usage.output = {"RUN", "with --resume, the run to plan for"},
    .usage.optional = {OPTION_OUTPUT, VN_TRAINING_OPTIONS},
    .check = check,
    .run = run,
};
