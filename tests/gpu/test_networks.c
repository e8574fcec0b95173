/* Whole detectors on a GPU, against the same on the processor. tests/layers/test_operations.c has their layers. */
#include <pthread.h>
#include <string.h>

#include "core/gpu/gpu.h"
#include "tests/support/gpus.h"
#include "tests/support/learners.h"

#pragma weak vn_gpu_send /* a build for no GPU lacks it, and skips these tests */

static streets data;

TEST(adamw_trains_as_on_the_processor)
{
    vn_config config = small_config();
    assert_trains_alike(&config, &data.source, 4);
}

TEST(sgd_and_the_papers_loss_train_as_on_the_processor)
{
    vn_config config = small_config();
    config.optimiser.kind = VN_SGD;
    config.loss.kind = VN_PAPER_LOSS;
    assert_trains_alike(&config, &data.source, 4);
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
    assert_trains_alike(&config, &data.source, 4);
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
    assert_trains_alike(&config, &data.source, 4);
}

static vn_status take_sector(void *context, uint64_t draw, vn_frame *frame, vn_error *error)
{
    VN_TRY(data.source.take(context, draw, frame, error));
    frame->labelled = (vn_sector){0.96F, 0.28F, 0.9F};
    return VN_OK;
}

TEST(the_centre_head_trains_within_a_sector_as_on_the_processor)
{
    vn_config config = small_config();
    vn_frame_source source = data.source;
    source.take = take_sector;
    strcpy(config.head, "centre");
    config.optimiser.kind = VN_SGD;
    assert_trains_alike(&config, &source, 2);
}

TEST(training_holds_what_its_plan_says_of_the_device)
{
    vn_error error;
    vn_config config = small_config();
    learner l;
    start_learner(&l, gpu_kind(), &config, &data.source);
    assert_ok(vn_trainer_step(&l.trainer, 0, 1, &(vn_step_result){0}, &error));
    assert_in_range(vn_gpu_of(l.model->device.kernels)->peak_bytes, l.plan.peak / 10 * 9, l.plan.peak);
    stop_learner(&l);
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

static const vn_gpu_driver *sound;
static bool is_copying;

static vn_status note_upload(void *context, void *memory, size_t offset, size_t bytes, const void *from,
                             vn_error *error)
{
    is_copying = true;
    return sound->upload(context, memory, offset, bytes, from, error);
}

static vn_status note_wait(void *context, vn_error *error)
{
    is_copying = false;
    return sound->wait(context, error);
}

TEST(a_device_that_fails_while_it_copies_is_waited_for_before_the_memory_is_freed)
{
    vn_error error;
    vn_device device = {0};
    vn_view view;
    assert_ok(vn_kernels_open(gpu_kind(), &device.kernels, &error));
    assert_ok(vn_view_create(&device, 1024, VN_F32, &view, &error));
    vn_gpu *gpu = vn_gpu_of(device.kernels);
    vn_gpu_driver broken = *(sound = gpu->driver);
    broken.upload = note_upload;
    broken.launch = refuse_launch;
    broken.wait = note_wait;
    gpu->driver = &broken;

    vn_gpu_send(view, false);
    device.kernels->clear(&device, view);
    assert_true(is_copying);
    vn_view_destroy(&device, &view);
    assert_true(!is_copying);
    assert_fails(vn_device_check(&device, &error), VN_IO_FAILED, "fell off the bus");
    vn_kernels_close(device.kernels);
}

TEST(a_device_that_fails_ends_the_step_and_gives_no_weights_to_save)
{
    vn_error error;
    vn_config config = small_config();
    learner l;
    start_learner(&l, gpu_kind(), &config, &data.source);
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
    stop_learner(&l);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adamw_trains_as_on_the_processor),
        cmocka_unit_test(sgd_and_the_papers_loss_train_as_on_the_processor),
        cmocka_unit_test(muon_the_quality_loss_and_frozen_norms_train_as_on_the_processor),
        cmocka_unit_test(pillars_and_task_heads_train_as_on_the_processor),
        cmocka_unit_test(the_centre_head_trains_within_a_sector_as_on_the_processor),
        cmocka_unit_test(training_holds_what_its_plan_says_of_the_device),
        cmocka_unit_test(a_detector_finds_the_processors_boxes_and_the_same_bits_after_its_arena_has_grown),
        cmocka_unit_test(a_detector_gives_the_same_bits_on_a_thread_that_did_not_open_its_device),
        cmocka_unit_test(doubles_keep_twelve_digits_through_the_device),
        cmocka_unit_test(a_device_that_fails_while_it_copies_is_waited_for_before_the_memory_is_freed),
        cmocka_unit_test(a_device_that_fails_ends_the_step_and_gives_no_weights_to_save),
    };
    streets_make(&data, 16);
    int failed = run_on_gpu(tests, VN_COUNT(tests));
    streets_free(&data);
    return failed;
}
