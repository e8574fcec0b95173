#include <math.h>

#include "datasets/checks/spread.h"
#include "tests/support/command.h"
#include "tests/support/datasets.h"
#include "tests/support/own_data.h"
#include "voxelnet/model/config.h"

#define train(data, run, ...) voxelnet("train", (data).text, "-o", (run).text, "--batch", "1", __VA_ARGS__)

static const json_t *classes_of(const vn_path *run)
{
    command_result result = voxelnet("info", run->text, "--json");
    return json_at(command_json(&result, 0), "config.classes");
}

TEST(quantiles_are_exact_for_few_values_and_near_for_many_in_order)
{
    vn_spread spread = {0};
    assert_true(isnan(vn_median(&spread)));
    for (int i = 0; i <= 100000; i++) {
        vn_spread_add(&spread, i);
        vn_spread_add(&spread, NAN);
        if (i == 100)
            assert_near(vn_quantile(&spread, 0.25), 25, 0);
    }
    assert_near(vn_median(&spread), 50000, 4000);
    assert_near(vn_quantile(&spread, 0.9), 90000, 3000);
}

TEST(new_classes_get_the_training_frames_medians_and_known_ones_keep_their_settings)
{
    put_file("10 0 0\n", "cones/points/a.xyz");
    put_file("10 0 0 0.4 0.3 0.7 0 cone\n12 0 -0.1 0.5 0.4 0.8 0 Cone\n14 0 5 9 9 9 0 cone\n20 0 0 5 2 2 0 car\n",
             "cones/labels/a.txt");
    put_file("10 0 0\n", "cones/points/b.xyz");
    put_file("10 0 9 9 9 9 0 cone\n30 0 9 9 9 9 0 cone\n", "cones/labels/b.txt");
    put_file("b\n", "cones/ImageSets/val.txt");
    const vn_path run = scratch_path("cones-run");
    command_result result = train(scratch_path("cones"), run, "--config", small_network().text, "--steps", "1",
                                  "--classes", "cone,CAR", "--sensor-height", "0.4");
    assert_exits(&result, 0, "");

    const json_t *classes = classes_of(&run);
    assert_int_equal(json_array_size(classes), 2);
    assert_near(json_number_at(classes, "0.size.0"), 0.5, 0);
    assert_near(json_number_at(classes, "0.size.2"), 0.8, 0);
    assert_near(json_number_at(classes, "0.z"), 0.4 - VN_MODEL_HEIGHT, 1e-9);
    assert_string_equal(json_string_value(json_at(classes, "1.name")), "Car");
    assert_near(json_number_at(classes, "1.size.0"), 3.9, 0);
}

TEST(under_lite_a_new_class_has_the_thresholds_of_the_one_nearest_in_size)
{
    put_file("10 0 -1\n20 0 -1\n", "yard/points/a.xyz");
    put_file("10 0 -1 0.4 0.4 0.7 0 cone\n20 0 -1 8 2.5 3 0 truck\n", "yard/labels/a.txt");
    const vn_path config = scratch_path("yard.json");
    const vn_path model = scratch_path("yard.safetensors");
    command_result result = voxelnet("check", scratch_path("yard").text, "--classes", "cone,truck", "-o", config.text);
    assert_exits(&result, 0, "");
    result = voxelnet("init", "--config", config.text, "-o", model.text);
    assert_contains(result.out, ": lite, ");

    vn_error error;
    vn_config lite;
    assert_ok(vn_config_preset("lite", &lite, &error));
    assert_near(json_number_at(classes_of(&model), "0.negative_iou"), lite.classes[1].negative_iou, 0);
    assert_near(json_number_at(classes_of(&model), "1.positive_iou"), lite.classes[0].positive_iou, 0);
}

TEST(a_class_without_objects_is_refused_with_the_names_that_there_are)
{
    const vn_path data = put_own_data("vehicles", &(spoiling){.car = "vehicle"});
    command_result absent = voxelnet("plan", data.text, "--config", small_network().text, "--classes", "vehicle,Bus");
    assert_exits(&absent, 1, "have no \"Bus\"; their labels are vehicle (");

    command_result unnamed = voxelnet("plan", data.text, "--config", small_network().text);
    assert_exits(&unnamed, 1, "--classes A,B,C");
}

TEST(anchors_that_no_model_file_could_hold_are_refused)
{
    put_file("10 0 0\n", "huge/points/a.xyz");
    put_file("9000 0 0 4000 1600 1500 0 van\n", "huge/labels/a.txt");
    command_result result =
        voxelnet("plan", scratch_path("huge").text, "--config", small_network().text, "--classes", "van");
    assert_exits(&result, 1, "must be in metres");
}

TEST(a_run_resumes_with_its_own_classes_and_is_fine_tuned_with_others)
{
    const vn_path data = put_own_data("streets", &(spoiling){.all_round = false});
    const vn_path run = scratch_path("run");
    const vn_path config =
        scratch_text("cars.json", "{\"classes\": [{\"name\": \"Car\", \"size\": [3.9, 1.6, 1.56], \"z\": -1,"
                                  " \"positive_iou\": 0.6, \"negative_iou\": 0.45, \"paste_up_to\": 20}]}");
    command_result first =
        train(data, run, "--config", small_network().text, "--classes", "Cyclist,Car", "--steps", "1");
    assert_exits(&first, 0, "");
    command_result again =
        train(data, run, "--config", config.text, "--classes", "cyclist,car", "--steps", "2", "--resume");
    assert_exits(&again, 0, "resuming after step 1");
    command_result other = train(data, run, "--classes", "Car", "--steps", "3", "--resume");
    assert_exits(&other, 1, "another list of classes");

    const vn_path tuned = scratch_path("tuned");
    command_result tuning = train(data, tuned, "--model", scratch_path("run/model.safetensors").text, "--classes",
                                  "Pedestrian,Cyclist", "--steps", "1");
    assert_exits(&tuning, 0, "has no class Pedestrian");
    assert_true(json_equal(json_at(classes_of(&tuned), "1"), json_at(classes_of(&run), "0")));
    assert_near(json_number_at(classes_of(&tuned), "0.size.2"), 1.75, 0.1);
}

static vn_config fitted_to(const char *name, const char *labels, const char *option, const char *value)
{
    put_file("10 0 -1\n", "%s/points/a.xyz", name);
    put_file(labels, "%s/labels/a.txt", name);
    const vn_path path = scratch_path("%s.json", name);
    const command_result result = voxelnet("check", scratch_path("%s", name).text, option, value, "-o", path.text);
    assert_exits(&result, 0, "");

    vn_error error;
    vn_config config;
    assert_ok(vn_config_preset("lite", &config, &error));
    assert_ok(vn_config_load(path.text, &config, &error));
    return config;
}

TEST(the_range_is_a_square_for_objects_all_round_and_is_not_turned_out_of_if_they_lie_ahead)
{
    const vn_config round =
        fitted_to("round", "10 0 -1 4 2 1.5 0 Car\n-50 9 -1 4 2 1.5 0 Car\n", "--preset", "lite-360");
    for (size_t axis = 0; axis < 2; axis++)
        assert_true(round.range[axis] == -55 && round.range[3 + axis] == 55);
    assert_true(round.augmentation.turn > 3);

    const vn_config ahead =
        fitted_to("ahead", "10 0 -1 4 2 1.5 0 Car\n50 9 -1 4 2 1.5 0 Car\n", "--preset", "lite-360");
    assert_true(ahead.range[0] == 0 && ahead.range[1] == -ahead.range[4] && ahead.augmentation.turn < 1);
}

TEST(what_a_models_weights_depend_on_is_kept_for_fine_tuning)
{
    const char *labels = "10 0 -1 4.4 1.8 1.5 0 Car\n20 0 -1 4.4 1.8 1.5 0 Car\n60 0 3 4.4 1.8 1.5 0 Car\n";
    const vn_path model = scratch_path("start.safetensors");
    voxelnet("init", "--config", small_network().text, "-o", model.text);
    const vn_config tuned = fitted_to("hill", labels, "--model", model.text);
    assert_true(tuned.classes[0].size[0] == 3.9 && tuned.range[2] == -3 && tuned.range[5] == 1);

    const vn_config fresh = fitted_to("fresh", labels, "--config", small_network().text);
    assert_true(fresh.classes[0].size[0] == 4.4 && fresh.range[5] >= 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_are_exact_for_few_values_and_near_for_many_in_order),
        cmocka_unit_test(new_classes_get_the_training_frames_medians_and_known_ones_keep_their_settings),
        cmocka_unit_test(under_lite_a_new_class_has_the_thresholds_of_the_one_nearest_in_size),
        cmocka_unit_test(a_class_without_objects_is_refused_with_the_names_that_there_are),
        cmocka_unit_test(anchors_that_no_model_file_could_hold_are_refused),
        cmocka_unit_test(a_run_resumes_with_its_own_classes_and_is_fine_tuned_with_others),
        cmocka_unit_test(the_range_is_a_square_for_objects_all_round_and_is_not_turned_out_of_if_they_lie_ahead),
        cmocka_unit_test(what_a_models_weights_depend_on_is_kept_for_fine_tuning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
