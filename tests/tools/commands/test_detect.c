#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/box.h"
#include "tests/support/datasets.h"
#include "tests/support/runs.h"

static vn_path kitti, model;

static int set_up(void **state)
{
    (void)state;
    kitti = put_toy_set("kitti", TOY_KITTI, 40, 24);
    model = run_file("trained", "model.safetensors");
    const command_result result =
        toy_train(kitti, "{}", "trained", "--steps", "150", "--no-augment", "--val-every", "0");
    assert_exits(&result, 0, "");
    return 0;
}

#define with_model(...) voxelnet(__VA_ARGS__, "--model", model.text, "--threads", "1")

TEST(each_scan_gets_a_json_line_or_a_table)
{
    const vn_path first = put_scan("first.bin", toy_street(0, 600));
    const vn_path second = put_scan("second \"scan\".bin", toy_street(1, 700));
    command_result result = with_model("detect", first.text, second.text, "--json");
    assert_exits(&result, 0, "");
    assert_string_equal(result.err, "");
    assert_int_equal(command_lines(&result), 2);

    const json_t *line = command_json(&result, 1);
    assert_string_equal(json_string_value(json_at(line, "scan")), second.text);
    assert_string_equal(json_string_value(json_at(line, "boxes.0.label")), "Car");
    assert_near(json_number_at(line, "points.read"), 700, 0);
    assert_true(json_number_at(line, "seconds") > 0);

    result = with_model("detect", first.text);
    assert_contains(result.out, "of 600 points\n  class");
    assert_contains(result.out, "\n  Car ");
    result = with_model("detect", first.text, "--min-score", "1");
    assert_contains(result.out, "first.bin: 0 objects");
}

TEST(a_runs_folder_in_place_of_its_model_gets_the_files_to_choose_from)
{
    const command_result result = voxelnet("detect", kitti.text, "--model", run_path("trained").text);
    assert_exits(&result, 1, "best.safetensors or model.safetensors");
}

TEST(a_camera_whose_images_size_is_unknown_says_that_it_crops_nothing)
{
#define OTHER_CAMERA "P2: 1000 0 968 0 0 1000 608 0 0 0 1 0\nTr: 0 -1 0 0 0 0 -1 0 1 0 0 0\n"
    const vn_path scan = put_scan("round.bin", toy_street(0, 600));
    command_result result = with_model("detect", scan.text, "--calib", scratch_text("c.txt", OTHER_CAMERA).text);
    assert_exits(&result, 0, "not cropped");
    result =
        with_model("detect", scan.text, "--calib", scratch_text("c.txt", OTHER_CAMERA "S_rect_02: 1936 1216").text);
    assert_exits(&result, 0, "");
    assert_null(strstr(result.err, "not cropped"));
}

TEST(a_calibration_crops_a_scan_to_the_result_of_its_frame)
{
    const vn_path scan = scratch_path("kitti/training/velodyne/000039.bin");
    const vn_path calibration = scratch_path("kitti/training/calib/000039.txt");
    command_result result = with_model("detect", scan.text, "--calib", calibration.text, "--format", "kitti", "-o",
                                       scratch_path("one").text, "--json");
    assert_exits(&result, 0, "1 result file");
    assert_true(json_number_at(command_json(&result, 0), "points.outside_camera") > 0);

    result = with_model("detect", kitti.text, "--format", "kitti", "-o", scratch_path("all").text);
    assert_exits(&result, 0, "24 result files");
    assert_true(same_bytes(scratch_path("one/000039.txt"), scratch_path("all/000039.txt")));
    assert_false(same_bytes(scratch_path("all/000038.txt"), scratch_path("all/000039.txt")));
    assert_false(exists(scratch_path("all/000000.txt")));
}

TEST(the_testing_split_gets_a_file_a_frame_even_if_empty)
{
    put_toy_frame("halves", TOY_KITTI, 0, toy_street(0, 600));
    put_toy_frame("halves", TOY_KITTI, 1, toy_street(0, 0));
    assert_int_equal(rename(scratch_path("halves/training").text, scratch_path("halves/testing").text), 0);
    remove_file("halves/testing/label_2/000000.txt");
    remove_file("halves/testing/label_2/000001.txt");
    const vn_path halves = put_toy_set("halves", TOY_KITTI, 3, 1);

    const command_result result =
        with_model("detect", halves.text, "--split", "testing", "--format", "kitti", "-o", scratch_path("test").text);
    assert_exits(&result, 0, "2 result files");
    assert_false(same_bytes(scratch_path("test/000000.txt"), scratch_text("empty", "")));
    assert_true(same_bytes(scratch_path("test/000001.txt"), scratch_text("empty", "")));
}

TEST(results_replace_results_but_never_labels)
{
    const vn_path data = put_toy_set("precious", TOY_KITTI, 1, 0);
    command_result result;
    for (size_t i = 0; i < 2; i++) {
        result = with_model("detect", data.text, "--format", "kitti", "-o", scratch_path("twice").text);
        assert_exits(&result, 0, "");
    }

    result = with_model("detect", data.text, "--format", "kitti", "-o", scratch_path("precious/training/label_2").text);
    assert_exits(&result, 1, "holds labels");
    assert_true(same_bytes(scratch_path("precious/training/label_2/000000.txt"),
                           scratch_path("kitti/training/label_2/000000.txt")));
}

#define CLASS(name, length) "{\"name\": \"" name "\", \"size\": [" #length ", 2, 2], \"z\": -1}"
#define CLASSES(first, second) "{\"classes\": [" first ", " second "]}"

TEST(a_configuration_that_changes_what_the_weights_mean_is_never_taken_silently)
{
    static const struct {
        const char *json, *words;
        int status;
    } cases[] = {
        {CLASSES(CLASS("Bus", 9), CLASS("Car", 4)), "has Bus as classes[1]", 1},
        {CLASSES(CLASS("Car", 5), CLASS("Bus", 9)), "was made for other anchors", 0},
        {"{\"voxels\": {\"size\": [1, 1, 1]}}", "was made for voxels of 0.5 by 0.5 by 1 m", 0},
        {"{\"range\": [0, -8, -1, 16, 8, 3]}", "a range that starts at z = -3", 0},
    };
    const vn_path weights = toy_model_file(CLASSES(CLASS("Car", 4), CLASS("Bus", 9)));
    const vn_path scan = put_scan("street.bin", toy_street(0, 600));
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        const vn_path config = scratch_text("changed.json", cases[i].json);
        const command_result result = voxelnet("detect", scan.text, "--model", weights.text, "--config", config.text);
        assert_exits(&result, cases[i].status, cases[i].words);
    }
}

TEST(options_that_do_not_go_together_are_wrong_usage)
{
    const vn_path scan = put_scan("a/scan.bin", toy_street(0, 60));
    const vn_path twin = put_scan("b/scan.bin", toy_street(0, 60));
    const vn_path out = scratch_path("unwritten");
    const vn_path calibration = scratch_path("kitti/training/calib/000000.txt");

    command_result result = with_model("detect", scan.text, "--format", "kitti", "-o", out.text);
    assert_exits(&result, 2, "needs --calib");
    result = with_model("detect", scan.text, "-o", out.text);
    assert_exits(&result, 2, "go together");
    result = with_model("detect", scan.text, kitti.text);
    assert_exits(&result, 2, "not both");
    result =
        with_model("detect", scan.text, twin.text, "--calib", calibration.text, "--format", "kitti", "-o", out.text);
    assert_exits(&result, 2, "the same result file");
    assert_false(exists(out));
}

TEST(a_mistyped_folder_is_said_not_to_be_there)
{
    const command_result result = with_model("detect", scratch_path("kiti").text, "--split", "val");
    assert_exits(&result, 1, "kiti: cannot open: No such file");
}

TEST(eval_of_a_model_agrees_with_eval_of_its_results)
{
    const vn_path results = scratch_path("results");
    const command_result detected = with_model("detect", kitti.text, "--format", "kitti", "-o", results.text);
    assert_exits(&detected, 0, "");

    const command_result direct = with_model("eval", kitti.text, "--json");
    const command_result written = voxelnet("eval", kitti.text, "--results", results.text, "--json");
    assert_true(json_number_at(command_json(&direct, 0), "ap.Car.3d.R40.1") > 5);
    static const char *const figures[] = {"image.R40.1", "aos.R11.0", "bev.R11.2", "3d.R40.1"};
    for (size_t i = 0; i < VN_COUNT(figures); i++)
        assert_near(json_number_at(json_at(command_json(&direct, 0), "ap.Car"), figures[i]),
                    json_number_at(json_at(command_json(&written, 0), "ap.Car"), figures[i]), 1e-3);
}

TEST(a_scan_from_another_mounting_gives_the_same_boxes_moved_likewise)
{
    toy_scene scene = toy_street(0, 600);
    const command_result level = with_model("detect", put_scan("level.bin", scene).text, "--json");
    scene.cars[0].box = box_at(command_json(&level, 0), 0);
    scene.cars[1].box = box_at(command_json(&level, 0), 1);
    remount(&scene);
    const vn_path scan = put_scan("robot.bin", scene);

    const vn_path stored = scratch_path("robot.safetensors");
    const command_result made = with_model("init", "-o", stored.text, REMOUNTED_OPTIONS);
    assert_exits(&made, 0, "");
    const command_result results[] = {
        with_model("detect", scan.text, "--json", REMOUNTED_OPTIONS),
        voxelnet("detect", scan.text, "--json", "--model", stored.text, "--threads", "1")};
    for (size_t i = 0; i < 2 * VN_COUNT(results); i++) {
        assert_string_equal(results[i / 2].err, "");
        const vn_box found = box_at(command_json(&results[i / 2], 0), i % 2);
        assert_near(vn_box_iou_3d(&found, &scene.cars[i % 2].box), 1, 1e-3);
        assert_near(remainder(found.yaw - scene.cars[i % 2].box.yaw, 2 * M_PI), 0, 1e-3);
    }
}

TEST(fine_tuning_with_another_class_keeps_the_boxes_of_the_shared_one)
{
    const char *json = "{\"classes\": [{\"name\": \"Post\", \"size\": [1, 1, 2], \"z\": -1},"
                       " {\"name\": \"car\", \"size\": [3.9, 1.6, 1.56], \"z\": -1}],"
                       " \"optimiser\": {\"rate\": 0}, \"norm\": {\"momentum\": 0}}";
    const command_result tuning = toy_train(kitti, json, "tuned", "--model", model.text, "--steps", "1");
    assert_exits(&tuning, 0, "has no class Post");

    const vn_path scan = put_scan("street.bin", toy_street(0, 600));
    const command_result before = with_model("detect", scan.text, "--json");
    const command_result after = voxelnet("detect", scan.text, "--json", "--model",
                                          run_file("tuned", "model.safetensors").text, "--threads", "1");
    for (size_t i = 0; i < 2; i++) {
        const vn_box old_box = box_at(command_json(&before, 0), i);
        const vn_box new_box = box_at(command_json(&after, 0), i);
        assert_near(vn_box_iou_3d(&old_box, &new_box), 1, 1e-4);
    }
    assert_string_equal(json_string_value(json_at(command_json(&after, 0), "boxes.0.label")), "car");
    assert_near(json_number_at(command_json(&after, 0), "boxes.0.score"),
                json_number_at(command_json(&before, 0), "boxes.0.score"), 1e-5);
}

TEST(a_range_of_another_height_is_refused_with_the_height_to_keep)
{
    const command_result result = with_model("detect", kitti.text, "--range", "0,-8,-3,16,8,5");
    assert_exits(&result, 1, "the weights are for a range that is 4 m high");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_scan_gets_a_json_line_or_a_table),
        cmocka_unit_test(a_runs_folder_in_place_of_its_model_gets_the_files_to_choose_from),
        cmocka_unit_test(a_camera_whose_images_size_is_unknown_says_that_it_crops_nothing),
        cmocka_unit_test(a_calibration_crops_a_scan_to_the_result_of_its_frame),
        cmocka_unit_test(the_testing_split_gets_a_file_a_frame_even_if_empty),
        cmocka_unit_test(results_replace_results_but_never_labels),
        cmocka_unit_test(a_configuration_that_changes_what_the_weights_mean_is_never_taken_silently),
        cmocka_unit_test(options_that_do_not_go_together_are_wrong_usage),
        cmocka_unit_test(a_mistyped_folder_is_said_not_to_be_there),
        cmocka_unit_test(eval_of_a_model_agrees_with_eval_of_its_results),
        cmocka_unit_test(a_scan_from_another_mounting_gives_the_same_boxes_moved_likewise),
        cmocka_unit_test(fine_tuning_with_another_class_keeps_the_boxes_of_the_shared_one),
        cmocka_unit_test(a_range_of_another_height_is_refused_with_the_height_to_keep),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
