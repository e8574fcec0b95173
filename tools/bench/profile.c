/* Where the time of a detection or a training step goes, and how near the convolutions come to the processor's peak.
 *
 *     build/profile DATA --preset paper [--split S] [--batch N] [--threads N] [--precision bf16] [--json]
 *
 * It detects in each frame or, with --batch, takes augmented training steps over them. The weights are not kept. */
#include <stdio.h>
#include <stdlib.h>

#include "core/cpu/path.h"
#include "datasets/loader.h"
#include "tools/bench/peak.h"
#include "tools/bench/stopwatch.h"
#include "tools/data.h"
#include "tools/json.h"
#include "tools/models.h"
#include "voxelnet/detect/decoder.h"
#include "voxelnet/detect/runner.h"
#include "voxelnet/detect/sensor_check.h"
#include "voxelnet/heads/teacher.h"

typedef struct {
    const vn_options *options;
    bool training;
    size_t batch;
    vn_stopwatch watch;

    vn_dataset *data;
    vn_split *split;
    vn_loader *loader;
    vn_frame_source source;
    vn_model *model;
    vn_runner runner;
    vn_arena arena;
    vn_teacher teacher;
    vn_decoder decoder;
    vn_optimiser optimiser;
    vn_pool pool;
} profiler;

static vn_status open_frames(profiler *p, vn_console *console, vn_error *error)
{
    const vn_config *config = &p->model->config;
    vn_split_request request = {p->options->split, p->training ? VN_SPLIT_TRAIN : VN_SPLIT_VAL, .scans = true,
                                .labels = true,    .extra_features = config->extra_features,    config->sweeps};
    VN_TRY(vn_data_open(p->options, console, &p->data, error));
    VN_TRY(vn_dataset_select(p->data, &request, &p->split, error));

    const vn_sample_set set = {
        p->split, p->data, config->sensor, vn_config_estimated(config), .weight = 1, .gives_objects = true};
    vn_loader_options loader = {&set, 1, .classes = vn_classes_of(config), .slots = p->batch + 1,
                                .threads = p->options->threads};
    if (p->training)
        loader.augmentation = vn_config_augmentation(config);
    VN_TRY(vn_loader_create(&loader, NULL, &p->loader, error));
    p->source = vn_loader_source(p->loader);
    return VN_OK;
}

static vn_status set_up(profiler *p, vn_console *console, vn_error *error)
{
    vn_model_choice choice;
    VN_TRY(vn_model_choose(p->options, console, &choice, error));
    VN_TRY(vn_model_start(&choice, 0, console, &p->model, error));
    VN_TRY(vn_model_set_precision(p->model, p->options->precision, error));
    vn_stopwatch_start(&p->watch);
    p->model->device.kernels = &p->watch.kernels;
    VN_TRY(open_frames(p, console, error));

    vn_runner_options runner = {
        .limits = vn_voxeliser_limits_of(&p->model->config, p->batch, p->source.max_points),
        .sensor = VN_KITTI_SENSOR,
        .threads = p->options->threads,
        .training = p->training,
        .keeps_backgrounds = !p->training,
    };
    VN_TRY(vn_runner_create(&p->runner, p->model, &runner, error));
    const vn_head head = vn_network_head(&p->model->network, &p->model->config);
    VN_TRY(vn_teacher_create(&p->teacher, &head, &p->runner.executor.device, p->batch, error));
    vn_decoder_reserve(&p->decoder, &head, &p->pool);
    p->decoder.threads = p->options->threads;
    VN_TRY(vn_pool_status(&p->pool, error));

    vn_executor *executor = &p->runner.executor;
    vn_sites_bound(executor->graph, runner.limits.batch_points / p->batch, runner.limits.scan_voxels, executor->rows);
    size_t bytes = 2 * p->batch * vn_schedule_plan(&executor->schedule, executor->rows, 0);
    VN_TRY(vn_arena_create(&executor->device, bytes, 0, &p->arena, error));
    return vn_optimiser_create(&p->optimiser, &p->model->config.optimiser, &executor->device, executor->graph, error);
}

static void tear_down(profiler *p)
{
    vn_optimiser_destroy(&p->optimiser);
    vn_arena_destroy(&p->runner.executor.device, &p->arena);
    vn_teacher_destroy(&p->teacher, &p->runner.executor.device);
    vn_runner_destroy(&p->runner);
    vn_pool_free(&p->pool);
    vn_loader_free(p->loader);
    vn_split_close(p->split);
    vn_dataset_close(p->data);
    vn_model_free(p->model);
}

/* Every scan of the batch is scored against the last one's objects, which takes as long as against its own. */
static void learn(profiler *p, vn_view maps, const vn_frame *frame)
{
    vn_executor *executor = &p->runner.executor;
    vn_stopwatch_enter(&p->watch, "assignment");
    for (size_t i = 0; i < p->batch; i++)
        p->teacher.lessons[i].scan =
            (vn_scan_loss){frame->objects, frame->object_count, .weight = 1 / (double)p->batch};
    vn_teach(&p->teacher, &executor->device, p->batch, maps, vn_executor_output_gradient(executor, 0).rows);

    vn_stopwatch_enter(&p->watch, "other layers");
    vn_executor_backward(executor, p->optimiser.gradients);

    vn_stopwatch_enter(&p->watch, "optimiser");
    p->optimiser.device.kernels = &vn_cpu_kernels; /* its own products are not the network's */
    double norm;
    vn_optimiser_judge(&p->optimiser, 0, &norm);
    vn_optimiser_step(&p->optimiser, p->model->weights.parameters, (vn_lr_step){0, 0.9}, 1, norm);
    vn_optimiser_clear(&p->optimiser);
}

static vn_status run_pass(profiler *p, size_t pass, vn_error *error)
{
    vn_frame frame = {0};
    vn_voxeliser_clear(&p->runner.voxeliser);
    for (size_t i = 0; i < p->batch; i++) {
        vn_point_counts counts;
        vn_stopwatch_enter(&p->watch, p->training ? "waiting for augmentation" : NULL);
        VN_TRY(p->source.take(p->source.context, pass * p->batch + i, &frame, error));
        if (!p->training && vn_any_part(p->model->config.estimate)) {
            const vn_points points = vn_points_of(frame.cloud);
            vn_stopwatch_enter(&p->watch, "finding the mounting");
            vn_config_mount(&p->model->config, &points, &(vn_sensor){0});
        }
        vn_stopwatch_enter(&p->watch, "voxelising");
        vn_voxeliser_add(&p->runner.voxeliser, &frame.cloud,
                         p->training ? vn_config_training_voxels(&p->model->config) : SIZE_MAX, &counts);
    }

    vn_executor *executor = &p->runner.executor;
    vn_stopwatch_enter(&p->watch, "sites and schedule");
    vn_schedule_plan(&executor->schedule, vn_runner_survey(&p->runner), 0);
    vn_stopwatch_enter(&p->watch, "voxelising");
    vn_voxeliser_features(&p->runner.voxeliser, &vn_cpu_kernels, vn_executor_begin(executor, p->arena));
    vn_stopwatch_enter(&p->watch, "other layers");
    vn_executor_forward(executor);
    vn_view maps = vn_executor_output(executor, 0).rows;

    if (p->training) {
        learn(p, maps, &frame);
    } else {
        vn_stopwatch_enter(&p->watch, "decoding and NMS");
        vn_decode(&p->decoder, vn_cpu_data(maps));
    }
    vn_stopwatch_enter(&p->watch, NULL);
    return VN_OK;
}

static vn_status report(const profiler *p, size_t passes, double peak, vn_console *console, vn_error *error)
{
    const char *path = vn_cpu_path_of(&p->runner.executor.device)->name;
    for (const vn_lap *lap = p->watch.laps; lap < p->watch.laps + p->watch.lap_count; lap++) {
        double seconds = lap->seconds / (double)passes;
        double serial = lap->serial_seconds / (double)passes;
        double flops = lap->flops / (double)passes;
        if (p->options->given[OPTION_JSON])
            VN_TRY(vn_print_json(console,
                                 json_pack("{s:s, s:s, s:f, s:f, s:f, s:s, s:f}", "stage", lap->stage, "layer",
                                           lap->layer, "seconds", seconds, "serial_seconds", serial, "flops", flops,
                                           "path", path, "peak_flops", peak > 0 ? peak : 0),
                                 error));
        else if (flops > 0)
            printf("%-26s %8.2f ms  %-38s %6.2f GFLOP %4.0f%% of peak, %.0f%% serial\n", lap->stage, 1e3 * seconds,
                   lap->layer, flops / 1e9, 100 * flops / seconds / peak, 100 * serial / seconds);
        else if (!*lap->layer)
            printf("%-26s %8.2f ms, %.0f%% serial\n", lap->stage, 1e3 * seconds, 100 * serial / seconds);
    }
    return VN_OK;
}

/* The first round makes the arena resident. */
static vn_status profile(profiler *p, vn_console *console, vn_error *error)
{
    VN_TRY(set_up(p, console, error));
    size_t passes = vn_divide_up(vn_split_about(p->split)->frame_count, p->batch);
    for (size_t round = 0; round < 2; round++) {
        vn_stopwatch_reset(&p->watch);
        for (size_t pass = 0; pass < passes; pass++)
            VN_TRY(run_pass(p, round * passes + pass, error));
    }
    return report(p, passes, vn_peak_flops(p->options->threads), console, error);
}

int main(int count, const char **arguments)
{
    static const vn_usage usage = {
        .name = "profile",
        .operands = "DATA...",
        .optional = {OPTION_PRESET, OPTION_CONFIG, OPTION_MODEL, OPTION_SPLIT, OPTION_BATCH, OPTION_THREADS,
                     OPTION_PRECISION, OPTION_CACHE, OPTION_JSON},
    };
    static profiler p;
    vn_options options;
    vn_console console;
    vn_console_open(&console, stderr);
    vn_error error;
    (void)count;

    vn_status status = vn_options_parse(&usage, arguments + 1, &options, &error);
    if (status == VN_OK) {
        p.options = &options;
        p.training = options.given[OPTION_BATCH];
        p.batch = p.training ? options.batch : 1;
        status = profile(&p, &console, &error);
        tear_down(&p);
    }
    if (status != VN_OK)
        fprintf(stderr, "profile: %s\n", error.message);
    vn_options_free(&options);
    return status == VN_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
