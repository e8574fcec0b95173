/* Each preset's whole network and head, over a small range, against the processor. */
#include "core/random.h"
#include "tests/support/gpus.h"
#include "tests/support/learners.h"
#include "voxelnet/model/presets.h"

enum {
    MOST_POINTS = 400,
    MOST_BOXES = 3,
};

/* One car, with a few points on and about it. */
static vn_object car = {{3.1F, 0.2F, -1, 3.9F, 1.6F, 1.5F, 0.4F}, .class_index = 0};
static vn_point points[MOST_POINTS];
static float times[MOST_POINTS];

static vn_status take(void *context, uint64_t draw, vn_frame *frame, vn_error *error)
{
    const vn_config *config = context;
    const size_t extras = vn_extra_count(config->extra_features);
    (void)error;
    *frame = (vn_frame){
        "a car", {points, MOST_POINTS / (1 + draw % 2), extras ? times : NULL, extras}, &car, .object_count = 1};
    return VN_OK;
}

static vn_config in_little(const char *preset)
{
    vn_error error;
    vn_config config;
    assert_ok(vn_config_preset(preset, &config, &error));
    for (size_t xy = 0; xy < 2; xy++) {
        const double half = 16 * config.voxels.size[xy];
        config.range[xy] = (xy ? car.box.y : car.box.x) - half;
        config.range[3 + xy] = config.range[xy] + 2 * half;
    }
    config.estimate = (vn_sensor_parts){0};
    config.optimiser.kind = VN_SGD; /* whose step is the gradient */
    config.nms.min_score = 0;
    config.nms.drop_ego = false;
    return config;
}

static void detect(vn_device_kind kind, vn_config *config, vn_detection boxes[MOST_BOXES])
{
    vn_error error;
    vn_frame frame;
    vn_detector *detector = NULL;
    vn_detections found = {boxes, .capacity = MOST_BOXES};
    vn_model *model = model_on(kind, config);
    assert_ok(take(config, 0, &frame, &error));
    const vn_points scan = vn_points_of(frame.cloud);
    assert_ok(vn_detector_create(model, &(vn_detector_options){.max_points = MOST_POINTS}, &detector, &error));
    assert_ok(vn_detector_run(detector, &scan, &found, &error));
    assert_true(found.count > 0);
    vn_detector_free(detector);
    vn_model_free(model);
}

TEST(each_preset_detects_and_takes_a_step_as_on_the_processor)
{
    vn_random random = vn_random_stream(1, "presets", 0);
    for (size_t i = 0; i < MOST_POINTS; i++) {
        const double reach = i % 2 ? 0.7 : 2;
        points[i] = (vn_point){(float)(car.box.x + vn_random_uniform(&random, -reach, reach)),
                               (float)(car.box.y + vn_random_uniform(&random, -reach, reach)),
                               (float)vn_random_uniform(&random, -1.7, -0.3), (float)vn_random_uniform(&random, 0, 1)};
        times[i] = (float)vn_random_uniform(&random, 0, 0.5);
    }

    for (const vn_preset *preset = vn_presets; preset->name; preset++) {
        print_message("%s\n", preset->name);
        vn_config config = in_little(preset->name);
        vn_detection ours[MOST_BOXES] = {0};
        vn_detection theirs[MOST_BOXES] = {0};
        detect(gpu_kind(), &config, ours);
        detect(VN_DEVICE_CPU, &config, theirs);
        assert_near(ours->score / theirs->score, 1, 1e-4);
        assert_trains_alike(&config, &(vn_frame_source){take, &config, 2, MOST_POINTS, .max_objects = 1}, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_preset_detects_and_takes_a_step_as_on_the_processor)};
    return run_on_gpu(tests, VN_COUNT(tests));
}
