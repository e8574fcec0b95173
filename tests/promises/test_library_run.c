/* What must never change: the meaning of a model and a run folder that the library stored in format 1. */
#include <stdlib.h>

#include "core/memory.h"
#include "tests/support/testing.h"
#include "voxelnet/detector.h"
#include "voxelnet/training.h"

#define STORED "tests/promises/0.1.0/library-run"

enum {
    POINTS = 400,
    STEPS_LEFT = 2,
};

/* Ground and a car. Every value is exact in binary, so the scan is the same everywhere. */
static vn_labelled_scan the_scan(void)
{
    static const vn_labelled_box car = {{8.5F, 1.5F, -1, 4, 1.75F, 1.5F, 0.125F}, "Car"};
    static vn_point points[POINTS];
    for (size_t i = 0; i < POINTS; i++) {
        const float u = (float)(i * 37 % 128) / 128;
        const float v = (float)(i * 59 % 251) / 256;
        points[i] = i % 4 ? (vn_point){16 * u, 16 * v - 8, -1.75F, 0.25F}
                          : (vn_point){6.5F + 4 * u, 0.625F + 1.75F * v, (float)(i % 7) / 4 - 1.75F, 0.75F};
    }
    return (vn_labelled_scan){{points, .count = POINTS}, &car, .box_count = 1};
}

/* Returns the last step's loss. */
static float resume(const char *folder)
{
    vn_error error;
    const vn_labelled_scan scan = the_scan();
    vn_training *training = NULL;
    assert_ok(vn_training_start(&(vn_training_options){&scan, 1, .folder = folder, .resume = true}, &training, &error));
    assert_int_equal(vn_training_steps_left(training), STEPS_LEFT);

    vn_training_report report = {0};
    while (vn_training_steps_left(training) > 0)
        assert_ok(vn_training_step(training, &report, &error));
    vn_training_free(training);
    return (float)report.loss;
}

static float resumed_loss(void)
{
    const char *names[] = {"checkpoint.safetensors", "model.safetensors", "log.csv"};
    for (size_t i = 0; i < VN_COUNT(names); i++) {
        vn_error error;
        vn_path path;
        vn_bytes bytes;
        assert_ok(vn_path_format(&path, &error, STORED "/%s", names[i]));
        assert_ok(vn_file_load(path.text, VN_MIB, &bytes, &error));
        scratch_file(names[i], bytes.data, bytes.size);
        free(bytes.data);
    }
    return resume(scratch_path(".").text);
}

static vn_detection best_box(void)
{
    vn_error error;
    vn_model *model = NULL;
    vn_detector *detector = NULL;
    vn_detection best;
    vn_detections found = {&best, .capacity = 1};
    const vn_labelled_scan scan = the_scan();
    assert_ok(vn_model_load(STORED "/model.safetensors", NULL, &model, &error));
    assert_ok(vn_detector_create(model, &(vn_detector_options){.max_points = POINTS}, &detector, &error));
    assert_ok(vn_detector_run(detector, &scan.points, &found, &error));

    assert_int_equal(found.count, 1);
    assert_string_equal(vn_model_class_name(model, best.class_index), "Car");
    vn_detector_free(detector);
    vn_model_free(model);
    return best;
}

TEST(the_stored_model_finds_the_same_box_and_the_stored_run_resumes_to_the_same_loss)
{
    const vn_detection best = best_box();
    const vn_box *box = &best.box;
    const float now[] = {box->x,      box->y,   box->z,     box->length,   box->width,
                         box->height, box->yaw, best.score, resumed_loss()};

    vn_error error;
    vn_bytes stored;
    assert_ok(vn_file_load(STORED "/results.txt", VN_MIB, &stored, &error));
    char *expected = stored.data;
    for (size_t i = 0; i < VN_COUNT(now); i++)
        assert_near(now[i], strtod(expected, &expected), 1e-4);
    assert_string_equal(expected, "\n");
    free(stored.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stored_model_finds_the_same_box_and_the_stored_run_resumes_to_the_same_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
