/* The model that is built into the program. */
#include <string.h>

#include "core/box.h"
#include "datasets/simulator/simulator.h"
#include "tests/support/runs.h"

#ifdef VN_SHIPPED_MODEL

static vn_path streets;

/* The streets of make/demo.mk. */
static int set_up(void **state)
{
    (void)state;
    streets = scratch_path("streets");
    return voxelnet("simulate", "-o", streets.text, "--frames", "10", "--seed", "2026").status;
}

static bool matches(const json_t *found, size_t index, const vn_object *object)
{
    const vn_box box = box_at(found, index);
    const char *name = json_string_value(json_at(json_array_get(json_at(found, "boxes"), index), "label"));
    return strcmp(name, vn_scene_class_names[object->class_index]) == 0 &&
           vn_box_iou_3d(&box, &object->box) > (object->class_index == 0 ? 0.5 : 0.25);
}

TEST(it_finds_the_cars_in_the_demos_street_and_little_else_in_under_48_mib)
{
    const vn_path scan = scratch_path("streets/training/velodyne/000004.bin");
    const command_result result = voxelnet("detect", scan.text, "--min-score", "0.5", "--threads", "2", "--json");
    assert_exits(&result, 0, "");
    assert_true(!resident_size_counts() || result.peak_bytes < 48 * VN_MIB);
    const json_t *found = command_json(&result, 0);
    const size_t box_count = json_array_size(json_at(found, "boxes"));

    vn_error error;
    vn_scene scene;
    assert_ok(vn_scene_simulate(&(vn_simulation){.seed = 2026, .beams = 64}, 4, &scene, &error));
    size_t plain_cars = 0;
    size_t right = 0;
    for (size_t i = 0; i < scene.object_count; i++) {
        const vn_object *object = &scene.objects[i];
        bool matched = false;
        for (size_t box = 0; box < box_count; box++)
            matched |= matches(found, box, object);

        const bool plain_car = object->class_index == 0 && object->box.x > 2 && scene.visibility[i].points >= 50 &&
                               scene.visibility[i].hidden_share < 0.5;
        assert_true(matched || !plain_car);
        plain_cars += plain_car;
        right += matched;
    }
    vn_scene_free(&scene);

    print_message("%zu cars are in plain view, and %zu of %zu boxes are right\n", plain_cars, right, box_count);
    assert_true(plain_cars >= 5);
    assert_true(3 * right >= 2 * box_count);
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
    assert_string_equal(json_string_value(json_at(command_json(&twice, 1), "config.name")), "lite-360");
}

static double first_loss(command_result result, const char *announced)
{
    assert_exits(&result, 0, announced);
    return json_number_at(command_json(&result, 0), "loss");
}

#define ONE_STEP "train", streets.text, "--steps", "1", "--batch", "1", "--val-every", "0", "--json", "-o"

TEST(fine_tuning_starts_from_it_and_training_by_default_from_lite)
{
    first_loss(voxelnet(ONE_STEP, run_path("usual").text), "lite on 8 frames: 1 step of");

    const char *announced = "lite-360 on 8 frames: 1 step of";
    const double untrained = first_loss(voxelnet(ONE_STEP, run_path("fresh").text, "--preset", "lite-360"), announced);
    const double tuned = first_loss(voxelnet(ONE_STEP, run_path("tuned").text, "--model", "shipped"), announced);
    const double fewer_classes = first_loss(
        voxelnet(ONE_STEP, run_path("fewer").text, "--model", "shipped", "--classes", "Pedestrian,Car"), announced);
    assert_true(tuned < 0.75 * untrained && fewer_classes < 0.75 * untrained);
}

TEST(the_options_that_a_front_view_model_needs_still_work_with_it)
{
    const vn_path scan = scratch_path("streets/training/velodyne/000004.bin");
    const vn_path calibration = scratch_path("streets/training/calib/000004.txt");
    const char *const options[][2] = {{"--range", "-70,-40,-3,70,40,1"}, {"--sensor-height", "1.73"},
                                      {"--sensor-rotation", "0,0,90"},   {"--intensity-scale", "255"},
                                      {"--intensity-scale", "none"},     {"--calib", calibration.text}};
    for (size_t i = 0; i < VN_COUNT(options); i++) {
        const command_result result = voxelnet("detect", scan.text, options[i][0], options[i][1], "--json");
        assert_exits(&result, 0, "");
        assert_string_equal(result.err, "");
        assert_contains(result.out, "\"Car\"");
    }

    const vn_path results = scratch_path("results");
    command_result result = voxelnet("detect", streets.text, "--split", "val", "--format", "kitti", "-o", results.text);
    assert_exits(&result, 0, "");
    result = voxelnet("eval", streets.text, "--results", results.text, "--json");
    assert_exits(&result, 0, "");
    assert_true(json_number_at(command_json(&result, 0), "ap.Car.bev.R11.2") > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_finds_the_cars_in_the_demos_street_and_little_else_in_under_48_mib),
        cmocka_unit_test(it_is_the_file_in_models_and_evals_default),
        cmocka_unit_test(fine_tuning_starts_from_it_and_training_by_default_from_lite),
        cmocka_unit_test(the_options_that_a_front_view_model_needs_still_work_with_it),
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
