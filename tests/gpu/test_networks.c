/* Whole detectors on a GPU, against the same on the processor. tests/layers/test_operations.c has their layers. */
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "core/gpu/gpu.h"
#include "tests/support/gpus.h"
#include "tests/support/streets.h"
#include "voxelnet/train/trainer.h"

static streets data;

static vn_config small_config(void)
{
    vn_config config = paper_config();
    memcpy(config.range, (double[]){0, -12.8, -3, 32, 12.8, 1}, sizeof config.range);
    config.voxels = (vn_voxel_config){.size = {0.8, 0.8, 1}, .max_points = 4, .max_count = 4000};
    config.encoder = (vn_encoder_config){VN_LEARNED_ENCODER, {4, 8}, 2, .intensity = true};
    config.middle[0].channels = 8;
    config.middle_count = 1;
    config.bev_blocks[0] = (vn_bev_block_config){12, 2, 2, {8, 3, .stride = 1}};
    config.bev_blocks[1] = (vn_bev_block_config){18, 1, 2, {8, 2, .stride = 2}};
    config.bev_block_count = 2;
    config.nms = (vn_nms_config){0, 20, 0.01, 5, .merge_iou = 1};
    return config;
}

typedef struct {
    vn_model *model;
    vn_plan plan;
    vn_trainer trainer;
} learner;

static void start(learner *l, vn_device_kind kind, const vn_config *config)
{
    vn_error error;
    l->model = model_on(kind, config);
    vn_plan_request request = {.batch = 2, .threads = 1, .budget = 256 * VN_MIB};
    assert_ok(vn_plan_make(l->model, &data.source, &request, &l->plan, &error));
    assert_ok(vn_trainer_create(&l->trainer, l->model, &data.source, &l->plan, NULL, &error));
}

static void stop(learner *l)
{
    vn_trainer_destroy(&l->trainer);
    vn_model_free(l->model);
}

static double distance(const vn_model *a, vn_view of_a, const vn_model *b, vn_view of_b)
{
    const float *first = a->device.kernels->read(of_a);
    const float *second = b->device.kernels->read(of_b);
    double squares = 0;
    for (size_t i = 0; i < of_a.columns; i++)
        squares += pow((double)first[i] - second[i], 2);
    return sqrt(squares);
}

/* Rounding flips a few ReLUs, so the two drift apart, but by little beside the way that they go. */
static void assert_trains_alike(const vn_config *config)
{
    enum {
        STEPS = 4
    };
    vn_error error;
    learner gpu;
    learner cpu;
    start(&gpu, gpu_kind(), config);
    start(&cpu, VN_DEVICE_CPU, config);
    for (size_t step = 0; step < STEPS; step++) {
        vn_step_result ours;
        vn_step_result theirs;
        assert_ok(vn_trainer_step(&gpu.trainer, step, STEPS, &ours, &error));
        assert_ok(vn_trainer_step(&cpu.trainer, step, STEPS, &theirs, &error));
        const double tolerance = step ? 1e-2 : 1e-4;
        assert_true(theirs.loss.box > 0);
        assert_near(ours.loss.score / theirs.loss.score, 1, tolerance);
        assert_near(ours.loss.box / theirs.loss.box, 1, tolerance);
        assert_near(ours.loss.direction / theirs.loss.direction, 1, tolerance);
        assert_near(ours.gradient_norm / theirs.gradient_norm, 1, 10 * tolerance);
    }

    vn_model *untrained = model_on(VN_DEVICE_CPU, config);
    const vn_weights *expected = &cpu.model->weights;
    assert_near(distance(gpu.model, gpu.model->weights.parameters, cpu.model, expected->parameters), 0,
                0.02 * distance(untrained, untrained->weights.parameters, cpu.model, expected->parameters));
    assert_near(distance(gpu.model, gpu.model->weights.statistics, cpu.model, expected->statistics), 0,
                0.01 * distance(untrained, untrained->weights.statistics, cpu.model, expected->statistics));
    vn_model_free(untrained);
    stop(&gpu);
    stop(&cpu);
}

TEST(adamw_trains_as_on_the_processor)
{
    vn_config config = small_config();
    assert_trains_alike(&config);
}

TEST(sgd_and_the_papers_loss_train_as_on_the_processor)
{
    vn_config config = small_config();
    config.optimiser.kind = VN_SGD;
    config.loss.kind = VN_PAPER_LOSS;
    assert_trains_alike(&config);
}

TEST(muon_the_quality_loss_and_frozen_norms_train_as_on_the_processor)
{
    vn_config config = small_config();
    config.encoder.kind = VN_LOCAL_ENCODER;
    config.middle[1] = config.middle[0];
    config.middle[1].kind = VN_ACTIVE_ONLY;
    config.middle[0] = (vn_middle_config){VN_GIVEN_SITES, 8, {3, 3, 3}, {1, 1, 1}, .padding_zyx = {1, 1, 1}};
    config.middle_count = 2;
    config.optimiser.kind = VN_MUON;
    config.loss.kind = VN_QUALITY_LOSS;
    config.norm.freeze = 0.5;
    assert_trains_alike(&config);
}

TEST(pillars_and_task_heads_train_as_on_the_processor)
{
    vn_config config = small_config();
    config.encoder.kind = VN_PILLAR_ENCODER;
    config.encoder.padded = true;
    config.middle[0] = (vn_middle_config){VN_GIVEN_SITES, 8, {3, 3, 3}, {1, 1, 1}, .padding_zyx = {1, 1, 1}};
    config.middle[1] = config.middle[0];
    config.middle[1].residual = true;
    config.middle_count = 2;
    strcpy(config.head, "centerpoint");
    config.tasks.channels = 6;
    config.tasks.velocity = true;
    config.optimiser.kind = VN_SGD;
    assert_trains_alike(&config);
}

TEST(training_holds_what_its_plan_says_of_the_device)
{
    vn_error error;
    vn_config config = small_config();
    learner l;
    start(&l, gpu_kind(), &config);
    assert_ok(vn_trainer_step(&l.trainer, 0, 1, &(vn_step_result){0}, &error));
    assert_in_range(vn_gpu_of(l.model->device.kernels)->peak_bytes, l.plan.peak / 10 * 9, l.plan.peak);
    stop(&l);
}

typedef struct {
    vn_detection boxes[5];
} boxes;

static boxes detect(vn_detector *detector, size_t street, size_t points)
{
    vn_error error;
    boxes result = {0};
    vn_detections found = {result.boxes, .capacity = VN_COUNT(result.boxes)};
    assert_ok(vn_detector_run(detector, &(vn_points){data.scenes[street].points, .count = points}, &found, &error));
    assert_true(found.count > 0);
    return result;
}

TEST(a_detector_finds_the_processors_boxes_and_the_same_bits_after_its_arena_has_grown)
{
    vn_error error;
    vn_config config = small_config();
    vn_model *models[] = {model_on(gpu_kind(), &config), model_on(VN_DEVICE_CPU, &config)};
    vn_detector *detectors[2];
    for (size_t i = 0; i < 2; i++)
        assert_ok(vn_detector_create(models[i], &(vn_detector_options){.max_points = data.source.max_points},
                                     &detectors[i], &error));

    const vn_gpu *gpu = vn_gpu_of(models[0]->device.kernels);
    boxes before = detect(detectors[0], 0, 200);
    size_t held = gpu->held_bytes;
    for (size_t street = 0; street < STREETS; street++) {
        boxes ours = detect(detectors[0], street, data.scenes[street].point_count);
        boxes theirs = detect(detectors[1], street, data.scenes[street].point_count);
        for (size_t i = 0; i < VN_COUNT(ours.boxes); i++)
            assert_near(ours.boxes[i].score, theirs.boxes[i].score, 1e-6);
        assert_near(ours.boxes[0].box.x, theirs.boxes[0].box.x, 1e-3);
        assert_near(ours.boxes[0].box.y, theirs.boxes[0].box.y, 1e-3);
    }

    assert_true(gpu->held_bytes > held);
    boxes after = detect(detectors[0], 0, 200);
    assert_memory_equal(&before.boxes[0].box, &after.boxes[0].box, sizeof(vn_box));
    for (size_t i = 0; i < 2; i++) {
        vn_detector_free(detectors[i]);
        vn_model_free(models[i]);
    }
}

typedef struct {
    vn_detector *detector;
    boxes found;
    vn_status status;
    vn_error error;
} errand;

static void *run_errand(void *context)
{
    errand *e = context;
    const vn_points points = {data.scenes[0].points, .count = data.scenes[0].point_count};
    vn_detections found = {e->found.boxes, .capacity = VN_COUNT(e->found.boxes)};
    e->status = vn_detector_run(e->detector, &points, &found, &e->error);
    return NULL;
}

/* Under CUDA, a new thread starts on the first card, whichever one has the model. */
TEST(a_detector_gives_the_same_bits_on_a_thread_that_did_not_open_its_device)
{
    vn_error error;
    vn_config config = small_config();
    vn_model *model = model_on(gpu_kind(), &config);
    errand e = {0};
    assert_ok(
        vn_detector_create(model, &(vn_detector_options){.max_points = data.source.max_points}, &e.detector, &error));

    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run_errand, &e), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    error = e.error;
    assert_ok(e.status);

    boxes here = detect(e.detector, 0, data.scenes[0].point_count);
    assert_memory_equal(&e.found.boxes[0].box, &here.boxes[0].box, sizeof(vn_box));
    vn_detector_free(e.detector);
    vn_model_free(model);
}

TEST(doubles_keep_twelve_digits_through_the_device)
{
    vn_error error;
    const vn_device device = {.kernels = *state};
    const double third = 1e9 / 3;
    vn_view view;
    assert_ok(vn_view_create(&device, 1, VN_F64, &view, &error));
    *(double *)device.kernels->draft(view) = third;
    device.kernels->unmap(view);
    assert_near(*(const double *)device.kernels->read(view), third, 1e-4);
    vn_view_destroy(&device, &view);
}

static vn_status refuse_launch(void *context, vn_gpu_launch *launch, vn_error *error)
{
    (void)context;
    (void)launch;
    return VN_FAIL(error, VN_IO_FAILED, "it fell off the bus");
}

TEST(a_device_that_fails_ends_the_step_and_gives_no_weights_to_save)
{
    vn_error error;
    vn_config config = small_config();
    learner l;
    start(&l, gpu_kind(), &config);
    vn_gpu *gpu = vn_gpu_of(l.model->device.kernels);
    vn_gpu_driver broken = *gpu->driver;
    broken.launch = refuse_launch;
    gpu->driver = &broken;
    assert_fails(vn_trainer_step(&l.trainer, 0, 1, &(vn_step_result){0}, &error), VN_IO_FAILED, "fell off the bus");

    static vn_tensor_source sources[128];
    static float values[4096];
    vn_weight_set weights = vn_model_weights(l.model);
    assert_in_range(weights.catalogue->tensor_count, 1, VN_COUNT(sources));
    vn_weight_set_sources(&weights, sources);
    assert_fails(sources[0].fill(sources, values, &error), VN_IO_FAILED, "fell off the bus");
    stop(&l);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adamw_trains_as_on_the_processor),
        cmocka_unit_test(sgd_and_the_papers_loss_train_as_on_the_processor),
        cmocka_unit_test(muon_the_quality_loss_and_frozen_norms_train_as_on_the_processor),
        cmocka_unit_test(pillars_and_task_heads_train_as_on_the_processor),
        cmocka_unit_test(training_holds_what_its_plan_says_of_the_device),
        cmocka_unit_test(a_detector_finds_the_processors_boxes_and_the_same_bits_after_its_arena_has_grown),
        cmocka_unit_test(a_detector_gives_the_same_bits_on_a_thread_that_did_not_open_its_device),
        cmocka_unit_test(doubles_keep_twelve_digits_through_the_device),
        cmocka_unit_test(a_device_that_fails_ends_the_step_and_gives_no_weights_to_save),
    };
    streets_make(&data, 16);
    int failed = run_on_gpu(tests, VN_COUNT(tests));
    streets_free(&data);
    return failed;
}
