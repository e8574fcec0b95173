/* voxelnet explain: what each layer does with a scan. It finds the sites and the schedules as `detect` and `train` do,
 * and multiplies nothing. */
#include <stdlib.h>

#include "datasets/points/points.h"
#include "datasets/simulator/simulator.h"
#include "tools/commands.h"
#include "tools/explaining/explanation.h"
#include "tools/models.h"
#include "tools/shipped.h"
#include "voxelnet/detect/guest.h"
#include "voxelnet/detect/sensor_check.h"

typedef struct {
    const vn_options *options;
    vn_console *console;
    vn_model *model;
    vn_scan scan;
    vn_scene scene; /* in its place */
    vn_cloud cloud;
    size_t cropped;
    vn_sensor sensor; /* as it is used */
    vn_detector *detector;
    vn_runner trainer;
    vn_pool pool;
    vn_explanation found;
} explainer;

/* Weights change no count. But a model is opened as `detect` opens it, which decides how it looks behind. */
static vn_status open_model(explainer *e, vn_error *error)
{
    const vn_options *options = e->options;
    vn_model_choice choice;
    if (options->model ||
        (!options->preset && !options->config && vn_model_origin(VN_SHIPPED, &choice.weights, error) == VN_OK))
        return vn_model_open(options, e->console, &e->model, error);

    VN_TRY(vn_model_choose(options, e->console, &choice, error));
    choice.config.in_halves &= choice.config.range[0] < 0;
    VN_TRY(vn_model_create(&choice.config, &vn_cpu_kernels, &e->model, error));
    return vn_model_set_precision(e->model, options->precision, error);
}

static vn_mounting_outcome mount(explainer *e, const vn_config *config)
{
    const vn_points points = vn_points_of(e->cloud);
    return vn_config_mount(config, &points, &e->sensor);
}

static vn_status simulate_scan(explainer *e, vn_error *error)
{
    VN_TRY(vn_scene_simulate(&(vn_simulation){e->options->seed, .beams = e->options->beams}, 0, &e->scene, error));
    e->found.scan = "a simulated scan";
    e->found.simulated = true;
    e->cloud = (vn_cloud){e->scene.points, .count = e->scene.point_count};

    vn_config config = e->model->config;
    config.sensor = VN_KITTI_SENSOR;
    mount(e, &config);
    return VN_OK;
}

static vn_status read_scan(explainer *e, vn_error *error)
{
    const vn_reporter *reporter = &e->console->reporter;
    const vn_config *config = &e->model->config;
    e->found.scan = e->options->operands[0];
    VN_TRY(vn_scan_load(e->found.scan,
                        &(vn_scan_options){reporter, .extra_features = config->extra_features, config->sweeps},
                        &e->scan, error));
    if (e->options->calib) {
        vn_camera camera;
        VN_TRY(vn_camera_load(e->options->calib, &camera, error));
        e->cropped = vn_scan_crop(&e->scan, &camera);
    }
    e->cloud = vn_scan_cloud(&e->scan);

    const bool intensity_matters = false;
    vn_config_check_scan(config, e->found.scan, &e->cloud, intensity_matters, &(vn_sensor_warnings){0}, reporter);
    vn_warn_of_mounting(e->found.scan, mount(e, config), &e->sensor, reporter);
    return VN_OK;
}

static void count_pass(explainer *e, vn_scan_part part, vn_explained_pass *pass)
{
    const vn_points points = vn_points_of(e->cloud);
    pass->part = part;
    e->found.detection = vn_detector_plan(e->detector, part, &points, &pass->points);
    pass->arena_bytes = e->found.detection->schedule.arena_bytes;
    vn_count_network(e->found.detection, &e->model->network.catalogue, &pass->count);
}

static vn_status plan_detection(explainer *e, vn_error *error)
{
    vn_detector_options options = {.max_points = e->cloud.count, .threads = e->options->threads, .sensor = &e->sensor};
    VN_TRY(vn_detector_create_guest(e->model, &options, (vn_arena){0}, &e->detector, error));

    vn_explained_pass *passes = e->found.passes;
    const bool in_halves = e->model->config.in_halves;
    e->found.pass_count = in_halves ? 2 : 1;
    if (in_halves)
        count_pass(e, VN_REAR_HALF, &passes[1]);
    count_pass(e, in_halves ? VN_FRONT_HALF : VN_WHOLE_SCAN, &passes[0]);
    passes[0].points.read += e->cropped;

    if (passes[0].points.used + passes[1].points.used == 0)
        vn_notice(&e->console->reporter, "%s: has no point within the range, so no site is active", e->found.scan);
    if (passes[0].points.thinned + passes[1].points.thinned > 0)
        vn_notice(&e->console->reporter, "%s: has more voxels than voxels.max_count, so it is thinned evenly",
                  e->found.scan);
    return VN_OK;
}

/* Scans do not meet in a batch, so its rows are the sum of theirs. */
static vn_status plan_training(explainer *e, vn_error *error)
{
    const vn_config *config = &e->model->config;
    const vn_graph *graph = &e->model->network.graph;
    vn_explanation *found = &e->found;
    found->batch =
        e->options->batch ? e->options->batch : vn_min(config->training.batch, vn_executor_max_samples(graph));
    VN_TRY(vn_executor_check_samples(graph, found->batch, error));

    vn_runner_options options = {vn_voxeliser_limits_of(config, 1, e->cloud.count), e->sensor, e->options->threads,
                                 .training = true};
    VN_TRY(vn_runner_create(&e->trainer, e->model, &options, error));
    vn_voxeliser_add(&e->trainer.voxeliser, &e->cloud, vn_config_training_voxels(config), &(vn_point_counts){0});

    size_t rows[VN_MAX_LAYOUTS];
    const size_t *scan_rows = vn_runner_survey(&e->trainer);
    for (size_t layout = 0; layout < graph->layout_count; layout++)
        rows[layout] = found->batch * scan_rows[layout];

    vn_schedule_reserve(&found->keeping, graph, &e->trainer.executor.device, true, &e->pool);
    vn_schedule_reserve(&found->recomputing, graph, &e->trainer.executor.device, true, &e->pool);
    VN_TRY(vn_pool_status(&e->pool, error));
    vn_schedule_fit(&found->keeping, rows, VN_CHECKPOINT_NONE, SIZE_MAX);
    vn_schedule_fit(&found->recomputing, rows, VN_CHECKPOINT_BLOCK, SIZE_MAX);
    return VN_OK;
}

static vn_status explain(explainer *e, vn_error *error)
{
    VN_TRY(open_model(e, error));
    e->found.model = e->model;
    VN_TRY(e->options->operand_count ? read_scan(e, error) : simulate_scan(e, error));
    VN_TRY(plan_detection(e, error));
    VN_TRY(plan_training(e, error));

    if (e->options->given[OPTION_JSON])
        VN_TRY(vn_explanation_print_json(&e->found, e->console, error));
    else
        vn_explanation_print(&e->found);
    VN_TRY(vn_flush_output(error));
    return e->options->plot ? vn_explanation_draw(&e->found, e->options->plot, e->console, error) : VN_OK;
}

static vn_status run(const vn_options *options, vn_console *console, vn_error *error)
{
    explainer *e = vn_allocate(1, sizeof *e, error);
    if (!e)
        return VN_NO_MEMORY;

    e->options = options;
    e->console = console;
    vn_status status = explain(e, error);

    vn_pool_free(&e->pool);
    vn_runner_destroy(&e->trainer);
    vn_detector_free(e->detector);
    vn_scene_free(&e->scene);
    vn_scan_free(&e->scan);
    vn_model_free(e->model);
    free(e);
    return status;
}

static vn_status check(const vn_options *options, vn_error *error)
{
    const bool *given = options->given;
    if (options->operand_count && (given[OPTION_SEED] || given[OPTION_BEAMS]))
        return VN_FAIL(error, VN_BAD_INPUT, "--seed and --beams make a simulated scan; give them or SCAN, not both");
    if (!options->operand_count && (given[OPTION_CALIB] || given[OPTION_INTENSITY_SCALE] ||
                                    given[OPTION_SENSOR_HEIGHT] || given[OPTION_SENSOR_ROTATION]))
        return VN_FAIL(error, VN_BAD_INPUT, "--calib and the sensor's options describe a SCAN, and none is given");
    return VN_OK;
}

const vn_command vn_explain_command = {
    .usage.name = "explain",
    .usage.operands = "[SCAN]",
    .usage.summary = "show what each layer does with a scan, and where memory goes",
    .usage.help = "Sets each layer's rows, pairs, bytes and FLOPs beside the dense network's, and\n"
                  "gives the arena for detecting and for training on --batch such scans. With no\n"
                  "SCAN it simulates one. --plot draws the active sites and the arena, in one PNG\n"
                  "or as DIR/sites.png and DIR/arena.png.\n\n"
                  "  voxelnet explain --preset paper --plot paper.png\n"
                  "  voxelnet explain scan.bin --model run/best.safetensors --json\n",
    .usage.optional = {OPTION_PRESET, OPTION_CONFIG, OPTION_MODEL, OPTION_PLOT, OPTION_JSON, OPTION_BATCH, OPTION_SEED,
                       OPTION_BEAMS, OPTION_CALIB, VN_SPACE_OPTIONS, OPTION_THREADS, OPTION_PRECISION},
    .check = check,
    .run = run,
};
