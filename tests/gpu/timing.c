/* Times `paper` and `lite` on the GPU, and leaves its scans and its figures in a folder for tools/bench/gpu.py.
 *
 *     VOXELNET_TEST_DEVICE=cuda timing FOLDER ROUNDS
 */
#include <stdio.h>
#include <stdlib.h>

#include "core/clock.h"
#include "core/gpu/gpu.h"
#include "tests/support/gpus.h"
#include "tests/support/streets.h"
#include "voxelnet/train/trainer.h"

typedef struct {
    streets data;
    size_t rounds;
    FILE *figures;
} timing;

static FILE *create(const char *folder, const char *name)
{
    vn_error error;
    vn_path path;
    assert_ok(vn_path_format(&path, &error, "%s/%s", folder, name));
    FILE *file = fopen(path.text, "wb");
    assert_non_null(file);
    return file;
}

static void report(const timing *run, const char *job, double start, size_t count, vn_model *model)
{
    double seconds = (vn_now() - start) / (double)count;
    size_t bytes = vn_gpu_of(model->device.kernels)->peak_bytes;
    printf("%-44s %8.2f ms %7.0f MiB on %s\n", job, 1000 * seconds, (double)bytes / VN_MIB,
           model->device.kernels->name);
    fflush(stdout);
    fprintf(run->figures, "{\"job\": \"%s\", \"seconds\": %g, \"device_bytes\": %zu}\n", job, seconds, bytes);
    vn_model_free(model);
}

static vn_model *model_in(const vn_config *config, vn_precision precision)
{
    vn_error error;
    vn_model *model = model_on(gpu_kind(), config);
    assert_ok(vn_model_set_precision(model, precision, &error));
    return model;
}

/* Here and in training, the first is a warm-up. */
static void detect(const timing *run, const char *job, const vn_config *config, vn_precision precision)
{
    vn_error error;
    vn_model *model = model_in(config, precision);
    vn_detector *detector = NULL;
    vn_detector_options options = {.max_points = run->data.source.max_points};
    assert_ok(vn_detector_create(model, &options, &detector, &error));

    double start = 0;
    for (size_t i = 0; i <= run->rounds * STREETS; i++) {
        const vn_scene *scene = &run->data.scenes[i % STREETS];
        start = i == 1 ? vn_now() : start;
        vn_points points = {scene->points, .count = scene->point_count};
        assert_ok(vn_detector_run(detector, &points, &(vn_detections){0}, &error));
    }
    vn_detector_free(detector);
    report(run, job, start, run->rounds * STREETS, model);
}

/* Returns the first gradient's norm. */
static double train(const timing *run, const char *job, const vn_config *config, vn_precision precision, size_t batch,
                    vn_checkpointing checkpointing)
{
    vn_error error;
    vn_model *model = model_in(config, precision);
    vn_frame_source source = run->data.source;
    vn_plan_request request = {batch, checkpointing, 1, .budget = vn_default_device_budget(model->device.kernels)};
    vn_plan plan;
    vn_trainer trainer;
    assert_ok(vn_plan_make(model, &source, &request, &plan, &error));
    assert_ok(vn_plan_check(&plan, NULL, &error));
    assert_ok(vn_trainer_create(&trainer, model, &source, &plan, NULL, &error));

    /* Each step is on the first scans, as the peer's are. Reading a weight waits for the update. */
    double start = 0;
    double norm = 0;
    vn_step_result result;
    for (size_t i = 0; i <= run->rounds; i++) {
        start = i == 1 ? vn_now() : start;
        assert_ok(vn_trainer_step(&trainer, 0, 1000, &result, &error));
        assert_true(result.scans == batch && result.parts == 1 && !result.diverged);
        norm = i == 0 ? result.gradient_norm : norm;
        model->device.kernels->read(vn_view_within(model->weights.parameters, 0, 1, 1));
    }
    vn_trainer_destroy(&trainer);
    report(run, job, start, run->rounds, model);
    return norm;
}

static bool has_tensor_cores(void)
{
    vn_error error;
    const vn_kernels *kernels = NULL;
    if (vn_kernels_open(VN_DEVICE_CUDA, &kernels, &error) != VN_OK) {
        puts(error.message);
        return false;
    }
    vn_kernels_close(kernels);
    return true;
}

int main(int count, char **arguments)
{
    static timing run;
    run.rounds = count == 3 ? strtoul(arguments[2], NULL, 10) : 0;
    if (run.rounds == 0) {
        fputs("Usage: timing FOLDER ROUNDS\n", stderr);
        return EXIT_FAILURE;
    }

    streets_make(&run.data, 64);
    for (size_t i = 0; i < STREETS; i++) {
        const vn_scene *scene = &run.data.scenes[i];
        char name[16];
        snprintf(name, sizeof name, "%zu.bin", i);
        FILE *file = create(arguments[1], name);
        assert_int_equal(fwrite(scene->points, sizeof(vn_point), scene->point_count, file), scene->point_count);
        assert_int_equal(fclose(file), 0);
    }

    run.figures = create(arguments[1], "figures.jsonl");
    const vn_config paper = paper_config();
    const vn_config lite = lite_config();
    detect(&run, "paper, detection", &paper, VN_PRECISION_F32);
    detect(&run, "paper, detection in bf16", &paper, VN_PRECISION_BF16);
    const double norm = train(&run, "paper, a step at batch 2", &paper, VN_PRECISION_F32, 2, VN_CHECKPOINT_NONE);
    assert_near(train(&run, "paper, a step with blocks recomputed", &paper, VN_PRECISION_F32, 2, VN_CHECKPOINT_BLOCK),
                norm, 0);
    train(&run, "paper, a step in bf16", &paper, VN_PRECISION_BF16, 2, VN_CHECKPOINT_NONE);
    detect(&run, "lite, detection", &lite, VN_PRECISION_F32);
    train(&run, "lite, a step at batch 16", &lite, VN_PRECISION_F32, 16, VN_CHECKPOINT_NONE);

    /* The model that is opened next reads this. */
    if (gpu_kind() == VN_DEVICE_CUDA && setenv("VOXELNET_TENSOR_CORES", "1", 1) == 0 && has_tensor_cores()) {
        detect(&run, "paper, detection on tensor cores", &paper, VN_PRECISION_F32);
        assert_near(train(&run, "paper, a step on tensor cores", &paper, VN_PRECISION_F32, 2, VN_CHECKPOINT_NONE) /
                        norm,
                    1, 0.1);
        train(&run, "paper, a step in bf16 on tensor cores", &paper, VN_PRECISION_BF16, 2, VN_CHECKPOINT_NONE);
    }
    streets_free(&run.data);
    return fclose(run.figures) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
