/* voxelnet trace: the network's raw outputs and gradients, to compare with another framework. */
#include <string.h>

#include "datasets/points/points.h"
#include "tools/budget.h"
#include "tools/commands.h"
#include "tools/models.h"
#include "tools/outputs.h"
#include "voxelnet/detect/runner.h"
#include "voxelnet/detect/sensor_check.h"

typedef struct {
    const vn_options *options;
    vn_model *model;
    vn_scan *scans;
    vn_runner runner;
    vn_arena arena;
    vn_view gradients;
    vn_head_outputs outputs;
    float *heads[VN_MAX_HEAD_OUTPUTS]; /* [batch, channels, y, x] */
    vn_pool pool;
} tracer;

static vn_tensor_info head_info(const tracer *t, size_t head)
{
    const vn_head_output part = t->outputs.items[head];
    const vn_network *network = &t->model->network;
    vn_tensor_info info = {
        .rank = 4, .shape = {t->options->operand_count, part.channels, network->map_height, network->map_width}};
    snprintf(info.name, sizeof info.name, "%s", part.name);
    return info;
}

/* Between one head as PyTorch lays it out and its channels in the map. */
static void copy_head(const tracer *t, size_t head, vn_view map, float *planes, bool into_map)
{
    const vn_head_output part = t->outputs.items[head];
    size_t cells = t->model->network.map_height * t->model->network.map_width;
    float *values = t->model->device.kernels->map(map);

    for (size_t row = 0; row < map.rows; row++) {
        for (size_t c = 0; c < part.channels; c++) {
            float *ours = &values[row * map.stride + vn_head_output_start(&t->outputs, head) + c];
            float *theirs = &planes[(row / cells * part.channels + c) * cells + row % cells];
            *(into_map ? ours : theirs) = *(into_map ? theirs : ours);
        }
    }
    t->model->device.kernels->unmap(map);
}

static vn_status voxelise(tracer *t, vn_console *console, vn_error *error)
{
    size_t batch = t->options->operand_count;
    t->scans = vn_pool_take(&t->pool, batch, sizeof *t->scans);
    VN_TRY(vn_pool_status(&t->pool, error));

    const vn_config *config = &t->model->config;
    const vn_scan_options reading = {&console->reporter, .extra_features = config->extra_features, config->sweeps};
    vn_runner_options options = {
        .limits = vn_voxeliser_limits_of(config, batch, 0),
        .sensor = config->sensor,
        .threads = t->options->threads,
        .training = t->options->backward != NULL,
    };
    for (size_t i = 0; i < batch; i++) {
        VN_TRY(vn_scan_load(t->options->operands[i], &reading, &t->scans[i], error));
        options.limits.scan_points = options.limits.scan_voxels = vn_max(options.limits.scan_points, t->scans[i].count);
        options.limits.batch_points += t->scans[i].count;
    }
    VN_TRY(vn_runner_create(&t->runner, t->model, &options, error));

    for (size_t i = 0; i < batch; i++) {
        vn_point_counts counts;
        const vn_cloud cloud = vn_scan_cloud(&t->scans[i]);
        const vn_points points = vn_points_of(cloud);
        vn_sensor sensor;
        vn_warn_of_mounting(t->options->operands[i], vn_config_mount(config, &points, &sensor), &sensor,
                            &console->reporter);
        t->runner.voxeliser.mounting = vn_mounting_of(&sensor);
        vn_voxeliser_add(&t->runner.voxeliser, &cloud, SIZE_MAX, &counts);
    }
    return VN_OK;
}

static vn_status run_forward(tracer *t, vn_error *error)
{
    vn_schedule *schedule = &t->runner.executor.schedule;
    const vn_budget budget = vn_budget_of(t->options);
    const size_t room = vn_budget_room(&budget, t->model->device.kernels);
    if (!vn_schedule_fit(schedule, vn_runner_survey(&t->runner), t->options->checkpoint, room))
        return VN_FAIL(error, VN_NO_MEMORY, "these scans need %s as one batch, which is more memory than there is",
                       vn_size_text(schedule->arena_bytes).text);

    for (size_t head = 0; head < t->outputs.count; head++) {
        vn_tensor_info info = head_info(t, head);
        t->heads[head] = vn_pool_take(&t->pool, vn_tensor_elements(&info), sizeof(float));
    }
    VN_TRY(vn_pool_status(&t->pool, error));
    VN_TRY(vn_arena_create(&t->model->device, schedule->arena_bytes, 0, &t->arena, error));

    vn_view map = vn_runner_forward(&t->runner, t->arena);
    for (size_t head = 0; head < t->outputs.count; head++)
        copy_head(t, head, map, t->heads[head], false);
    return VN_OK;
}

static vn_status read_cotangent(tracer *t, const vn_safetensors *file, vn_error *error)
{
    for (size_t head = 0; head < t->outputs.count; head++) {
        vn_tensor_info info = head_info(t, head);
        float *planes = vn_pool_take(&t->pool, vn_tensor_elements(&info), sizeof *planes);
        VN_TRY(vn_pool_status(&t->pool, error));
        VN_TRY(vn_safetensors_read(file, &info, planes, error));
        copy_head(t, head, vn_executor_output_gradient(&t->runner.executor, 0).rows, planes, true);
    }
    return VN_OK;
}

static vn_status run_backward(tracer *t, vn_error *error)
{
    vn_safetensors file;
    vn_status status = vn_safetensors_open(t->options->backward, &file, error);
    if (status == VN_OK)
        status = read_cotangent(t, &file, error);
    vn_safetensors_close(&file);
    VN_TRY(status);

    VN_TRY(vn_view_create(&t->model->device, t->model->network.graph.parameter_count, VN_F32, &t->gradients, error));
    vn_executor_backward(&t->runner.executor, t->gradients);
    return VN_OK;
}

static vn_status fill_head(const vn_tensor_source *source, float *values, vn_error *error)
{
    const tracer *t = source->owner;
    memcpy(values, t->heads[source->index], vn_tensor_elements(&source->info) * sizeof *values);
    return vn_device_check(&t->model->device, error);
}

static vn_status trace(tracer *t, vn_console *console, vn_error *error)
{
    VN_TRY(vn_check_replaceable(t->options->output, "trace", error));
    VN_TRY(vn_model_open(t->options, console, &t->model, error));
    t->outputs = vn_head_outputs_of(&t->model->config);
    VN_TRY(voxelise(t, console, error));
    VN_TRY(run_forward(t, error));
    if (t->options->backward)
        VN_TRY(run_backward(t, error));

    vn_weight_set gradients = vn_model_companion(t->model, "grad.", t->gradients);
    vn_tensor_source *sources =
        vn_pool_take(&t->pool, t->outputs.count + gradients.catalogue->tensor_count, sizeof *sources);
    VN_TRY(vn_pool_status(&t->pool, error));
    for (size_t head = 0; head < t->outputs.count; head++)
        sources[head] = (vn_tensor_source){head_info(t, head), fill_head, t, head};
    size_t count = t->outputs.count + vn_weight_set_sources(&gradients, sources + t->outputs.count);
    return vn_safetensors_save(t->options->output, sources, count, (const char *[]){VN_MADE_BY_KEY, "trace", NULL},
                               error);
}

static vn_status run(const vn_options *options, vn_console *console, vn_error *error)
{
    tracer t = {.options = options};
    vn_status status = trace(&t, console, error);

    for (size_t i = 0; t.scans && i < options->operand_count; i++)
        vn_scan_free(&t.scans[i]);
    vn_arena_destroy(&t.runner.executor.device, &t.arena);
    vn_view_destroy(&t.runner.executor.device, &t.gradients);
    vn_runner_destroy(&t.runner);
    vn_model_free(t.model);
    vn_pool_free(&t.pool);
    return status;
}

const vn_command vn_trace_command = {
    .usage.name = "trace",
    .usage.operands = "SCAN...",
    .usage.summary = "write raw outputs and gradients, to compare with another framework",
    .usage.help = "The scans form one batch, uncropped and with no limit on voxels. OUT holds the\n"
                  "head's outputs by name, as [batch, channels, y, x]. With --backward, norms use\n"
                  "the batch's statistics, and OUT also holds grad.NAME for every parameter.\n\n"
                  "  voxelnet trace scan.bin --model m.safetensors -o out.safetensors\n",
    .usage.output = {"OUT", "the safetensors file to write"},
    .usage.required = {OPTION_MODEL, OPTION_OUTPUT},
    .usage.optional = {OPTION_PRESET, OPTION_CONFIG, OPTION_BACKWARD, OPTION_CHECKPOINT, VN_SPACE_OPTIONS,
                       VN_COMPUTING_OPTIONS},
    .run = run,
};
