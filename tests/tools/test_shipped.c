/* The model that is built into the program. */
#include <stdlib.h>
#include <string.h>

#include "core/box.h"
#include "datasets/labels/kitti.h"
#include "tests/support/runs.h"

#ifdef VN_SHIPPED_MODEL

/* As in make/demo.mk. */
#define DEMO_SEED "2026"
#define DEMO_FRAME "000000"

static vn_path streets, scan, calib;

static int set_up(void **state)
{
    (void)state;
    streets = scratch_path("streets");
    const command_result result = voxelnet("simulate", "-o", streets.text, "--frames", "5", "--seed", DEMO_SEED);
    scan = scratch_path("streets/training/velodyne/" DEMO_FRAME ".bin");
    calib = scratch_path("streets/training/calib/" DEMO_FRAME ".txt");
    return result.status;
}

static vn_labels demo_labels(void)
{
    vn_error error;
    vn_camera camera;
    vn_bytes bytes;
    vn_labels labels = {0};
    const vn_path path = scratch_path("streets/training/label_2/" DEMO_FRAME ".txt");
    assert_ok(vn_camera_load(calib.text, &camera, &error));
    assert_ok(vn_file_load(path.text, VN_MAX_LABEL_BYTES, &bytes, &error));
    assert_ok(vn_labels_parse(path.text, &bytes, &(vn_label_context){.camera = &camera}, &labels, &error));
    free(bytes.data);
    return labels;
}

static bool matches(const json_t *found, size_t index, const vn_label *label)
{
    const vn_box box = box_at(found, index);
    const char *name = json_string_value(json_at(json_array_get(json_at(found, "boxes"), index), "label"));
    return strcmp(name, label->name) == 0 && vn_box_iou_3d(&box, &label->box) > 0.5;
}

/* By KITTI's rule for moderate difficulty. */
static bool is_plain_car(const vn_label *label)
{
    const vn_kitti_row *row = &label->kitti;
    return strcmp(label->name, "Car") == 0 && row->bottom - row->top > 25 && row->occlusion <= 1 &&
           row->truncation <= 0.3;
}

TEST(it_finds_the_cars_in_the_demos_street_and_little_else_in_under_48_mib)
{
    const command_result result =
        voxelnet("detect", scan.text, "--calib", calib.text, "--min-score", "0.3", "--threads", "2", "--json");
    assert_exits(&result, 0, "");
    assert_true(!resident_size_counts() || result.peak_bytes < 48 * VN_MIB);

    const json_t *found = command_json(&result, 0);
    const size_t box_count = json_array_size(json_at(found, "boxes"));
    vn_labels labels = demo_labels();
    size_t cars = 0;
    size_t right = 0;
    for (const vn_label *label = labels.items; label < labels.items + labels.count; label++) {
        bool matched = false;
        for (size_t i = 0; i < box_count; i++)
            matched |= matches(found, i, label);
        assert_true(matched || !is_plain_car(label));
        cars += is_plain_car(label);
        right += matched;
    }
    assert_true(cars >= 5);
    assert_true(3 * right >= 2 * box_count);
    vn_labels_free(&labels);
}

TEST(it_is_the_file_in_models_and_evals_default)
{
    const command_result built_in = voxelnet("eval", streets.text, "--json");
    const command_result file = voxelnet("eval", streets.text, "--model", "models/lite.safetensors", "--json");
    assert_exits(&built_in, 0, "");
    assert_string_equal(built_in.out, file.out);
    assert_true(json_number_at(command_json(&built_in, 0), "classes.Car.detections") > 0);

    const command_result twice = voxelnet("info", "shipped", "shipped", "--json");
    assert_exits(&twice, 0, "");
    assert_string_equal(json_string_value(json_at(command_json(&twice, 1), "name")), "lite");
}

static double first_loss(command_result result)
{
    assert_exits(&result, 0, "lite on 4 frames: 1 step of");
    return json_number_at(command_json(&result, 0), "loss");
}

#define ONE_STEP "train", streets.text, "--steps", "1", "--batch", "1", "--val-every", "0", "--json", "-o"

TEST(fine_tuning_starts_from_it_and_training_by_default_from_its_preset)
{
    const double untrained = first_loss(voxelnet(ONE_STEP, run_path("fresh").text));
    const double tuned = first_loss(voxelnet(ONE_STEP, run_path("tuned").text, "--model", "shipped"));
    assert_true(tuned < 0.75 * untrained);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_finds_the_cars_in_the_demos_street_and_little_else_in_under_48_mib),
        cmocka_unit_test(it_is_the_file_in_models_and_evals_default),
        cmocka_unit_test(fine_tuning_starts_from_it_and_training_by_default_from_its_preset),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}

#else

TEST(a_program_without_it_says_so)
{
    const vn_path scan = put_scan("scan.bin", toy_street(0, 600));
    command_result result = voxelnet("detect", scan.text);
    assert_exits(&result, 1, "built without the shipped model");
    result = voxelnet("info", "shipped");
    assert_exits(&result, 1, "--model");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_program_without_it_says_so)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#endif
