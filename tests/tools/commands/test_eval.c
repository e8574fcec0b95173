#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "datasets/labels/camera.h"
#include "tests/support/command.h"

/* A car 20 m ahead of the ideal camera, as KITTI's fields and in the lidar's frame. */
#define CAR_2D " 0 0 0 580 180 660 240 "
#define CAR_3D "1.5 1.6 4 0 1.7 20 0"
#define CAR_IN_LIDAR "20 0 -0.95 4 1.6 1.5 -1.5708 Car"

static vn_path write_frames(const char *folder, size_t count, const char *text)
{
    for (size_t frame = 0; frame < count; frame++) {
        char name[128];
        snprintf(name, sizeof name, "%s/%06zu.txt", folder, frame);
        scratch_text(name, text);
    }
    return scratch_path("%s", folder);
}

/* Enough cars for a perfect detector to score 100. */
enum {
    FRAMES = 45
};

static vn_path kitti_labels(void)
{
    write_frames("kitti/training/label_2", FRAMES, "Car" CAR_2D CAR_3D "\n");
    return scratch_path("kitti");
}

static vn_path kitti_with_cameras(void)
{
    vn_error error;
    vn_bytes calibration;
    const vn_camera camera = vn_camera_ideal();
    assert_ok(vn_camera_save(scratch_path("calib.txt").text, &camera, &error));
    assert_ok(vn_file_load(scratch_path("calib.txt").text, VN_MIB, &calibration, &error));
    write_frames("seen/training/calib", FRAMES, calibration.data);
    free(calibration.data);

    write_frames("seen/training/label_2", FRAMES, "Car" CAR_2D CAR_3D "\n");
    return scratch_path("seen");
}

static vn_path lidar_labels(void)
{
    write_frames("lidar/labels", 2, "10 0 0 4 2 1 0 cart\n5 5 0 1 1 2 0 post\n");
    return scratch_path("lidar");
}

#define eval(data, results, ...) voxelnet("eval", (data).text, "--results", (results).text, __VA_ARGS__)

TEST(perfect_kitti_results_score_100_without_scans_or_warnings)
{
    const vn_path results = write_frames("perfect", FRAMES, "car" CAR_2D CAR_3D " 0.9\n");
    command_result json = eval(kitti_labels(), results, "--json");
    assert_exits(&json, 0, "");
    assert_null(strstr(json.err, "AP"));
    assert_near(json_number_at(command_json(&json, 0), "ap.Car.3d.R40.1"), 100, 1e-9);
    assert_near(json_number_at(command_json(&json, 0), "ap.Car.aos.R11.2"), 100, 1e-9);
    assert_null(json_at(command_json(&json, 0), "ap.Cyclist"));

    command_result table = eval(kitti_labels(), results, NULL);
    assert_contains(table.out, "  3D                  100.00    100.00  100.00       100.00    100.00  100.00\n");
}

TEST(a_class_without_objects_gets_no_figures_and_a_models_options_a_warning)
{
    const vn_path results = write_frames("more", FRAMES, "Car" CAR_2D CAR_3D " 0.9\nCyclist" CAR_2D CAR_3D " 0.9\n");
    command_result result = eval(kitti_labels(), results, "--min-score", "0.95");
    assert_exits(&result, 0, "result files are scored as they are");
    assert_contains(result.out, "  no objects to find\n");
    assert_null(strstr(result.err, "too few"));
}

TEST(missing_result_files_are_counted_and_refused)
{
    command_result result = eval(kitti_labels(), write_frames("some", FRAMES - 3, ""), NULL);
    assert_exits(&result, 1, "missing for 3 of the 45 frames, starting with 000042");
    assert_string_equal(result.out, "");
}

TEST(an_ap_of_zero_is_explained)
{
    const char *const cases[][3] = {
        {"flat", "Car 0 0 0 0 0 0 0 " CAR_3D " 0.9\n", "every result's 2D box is empty"},
        {"renamed", "Vehicle" CAR_2D CAR_3D " 0.9\n", "AP is 0 for Car, as no result has such a name"},
        {"blank", "", "nothing was detected"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        command_result result = eval(kitti_labels(), write_frames(cases[i][0], FRAMES, cases[i][1]), "--json");
        assert_exits(&result, 0, cases[i][2]);
        assert_near(json_number_at(command_json(&result, 0), "ap.Car.3d.R40.1"), 0, 0);
    }
}

TEST(a_small_split_is_scored_with_a_warning)
{
    const vn_path results = write_frames("two", 2, "Car" CAR_2D CAR_3D " 0.9\n");
    command_result result = eval(kitti_labels(), results, "--split", scratch_text("ids.txt", "000000\n000001\n").text);
    assert_exits(&result, 0, "too few objects for AP to mean much: 2 Car");
    assert_contains(result.out, "over 2 frames");
}

TEST(labels_with_no_camera_score_100_against_themselves_in_the_lidar_frame)
{
    const vn_path data = lidar_labels();
    command_result result = eval(data, scratch_path("lidar/labels"), "--json");
    assert_exits(&result, 0, "without a score");
    const json_t *scores = command_json(&result, 0);
    assert_null(json_at(scores, "ap"));
    assert_near(json_number_at(scores, "lidar_ap.cart.bev"), 100, 1e-9);
    assert_near(json_number_at(scores, "lidar_ap.post.3d"), 100, 1e-9);
    assert_near(json_number_at(scores, "classes.post.recall"), 100, 1e-9);
}

TEST(iou_and_classes_decide_what_counts_in_the_lidar_frame)
{
    /* Each overlaps its label by 0.6. */
    const vn_path results = write_frames("shifted", 2, "11 0 0 4 2 1 0 cart\n5.25 5 0 1 1 2 0 post\n");
    command_result result = eval(lidar_labels(), results, "--json", "--iou", "POST=0.55,0.7");
    assert_near(json_number_at(command_json(&result, 0), "lidar_ap.cart.3d"), 0, 0);
    assert_near(json_number_at(command_json(&result, 0), "lidar_ap.post.3d"), 100, 1e-9);

    result = eval(lidar_labels(), results, "--classes", "cart");
    assert_contains(result.out, "cart     0.5        2      100.00  100.00");
    assert_null(strstr(result.out, "post"));

    result = eval(lidar_labels(), results, "--classes", "bus");
    assert_exits(&result, 0, "the labels' classes are: cart, post");
    result = eval(lidar_labels(), results, "--iou", "bus=0.5");
    assert_exits(&result, 1, "--iou names bus");
}

TEST(the_two_frames_meet_only_through_calibration)
{
    const vn_path in_lidar = write_frames("in_lidar", FRAMES, CAR_IN_LIDAR "\n");
    command_result result = eval(kitti_with_cameras(), in_lidar, "--json");
    assert_near(json_number_at(command_json(&result, 0), "ap.Car.3d.R40.1"), 100, 1e-9);
    result = eval(kitti_with_cameras(), in_lidar, "--json", "--iou", "0.9");
    assert_near(json_number_at(command_json(&result, 0), "lidar_ap.Car.3d"), 100, 1e-9);

    result = eval(kitti_labels(), in_lidar, NULL);
    assert_exits(&result, 1, "without calibration");
    result = eval(lidar_labels(), write_frames("in_camera", 2, "cart" CAR_2D CAR_3D " 0.9\n"), NULL);
    assert_exits(&result, 1, "without calibration");
}

/* Holds every figure of `official`, an `ap` object, against `ours`. Returns their number. */
static size_t compare_figures(json_t *official, const json_t *ours)
{
    const char *const measures[] = {"image", "aos", "bev", "3d"};
    size_t count = 0;
    const char *name = NULL;
    json_t *figures = NULL;
    json_object_foreach (official, name, figures) {
        for (size_t i = 0; i < 6 * VN_COUNT(measures); i++) {
            char path[32];
            snprintf(path, sizeof path, "%s.%s.%zu", measures[i / 6], i % 6 < 3 ? "R11" : "R40", i % 3);
            if (json_is_number(json_at(figures, path))) {
                assert_near(json_number_at(json_at(ours, name), path), json_number_at(figures, path), 0.001);
                count++;
            }
        }
    }
    return count;
}

TEST(results_in_kittis_columns_are_read_in_the_lidars_frame_only_if_z_is_up)
{
    static const char rows[] = "Car 0 0 0 0 0 0 0 1.5 1.8 4 10 2 -1 0.5\nCar 0 0 0 0 0 0 0 1.5 1.8 4 20 -6 -1 0.5\n";
    scratch_text("tao/label/0.txt", rows);
    scratch_text("lidar-rows/0.txt", rows);
    scratch_text("camera-rows/0.txt",
                 "Car 0 0 0 0 0 0 0 1.5 1.8 4 -2 1.7 10 0.5\nCar 0 0 0 0 0 0 0 1.5 1.8 4 6 1.7 20 0.5\n");

    const vn_path data = scratch_path("tao");
    command_result result = voxelnet("eval", data.text, "--results", scratch_path("lidar-rows").text, "--json");
    assert_exits(&result, 0, "");
    assert_near(json_number_at(command_json(&result, 0), "lidar_ap.Car.3d"), 100, 1e-9);
    result = voxelnet("eval", data.text, "--results", scratch_path("camera-rows").text);
    assert_exits(&result, 1, "cannot meet");
}

TEST(real_results_get_the_official_figures)
{
    const char *const cases[][2] = {{"kitti/eval/pointpillars.zip", "kitti/eval/pointpillars.json"},
                                    {"kitti/eval/voxelnet_pytorch.zip", "kitti/eval/voxelnet_pytorch.json"}};
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        command_result result = eval(shared_path("kitti/eval/val_labels.zip"), shared_path(cases[i][0]), "--json");
        assert_exits(&result, 0, "");

        json_t *official = json_load_file(shared_path(cases[i][1]).text, 0, NULL);
        assert_true(compare_figures(json_object_get(official, "ap"), json_at(command_json(&result, 0), "ap")) >= 18);
        json_decref(official);
    }
}

TEST(a_class_map_renames_labels_and_ignores_others)
{
    const vn_path results = write_frames("mapped", 2, "10 0 0 4 2 1 0 wagon 0.5\n5 5 0 1 1 2 0 wagon 0.9\n");
    command_result result = eval(lidar_labels(), results, "--class-map", "cart=wagon", "--json");
    assert_near(json_number_at(command_json(&result, 0), "lidar_ap.wagon.3d"), 50, 1e-6);

    result = eval(lidar_labels(), results, "--class-map", "cart=wagon,post=ignore", "--json");
    assert_near(json_number_at(command_json(&result, 0), "mean_ap"), 100, 1e-6);
    assert_int_equal(json_object_size(json_at(command_json(&result, 0), "classes")), 1);
    assert_null(strstr(result.err, "rename no label"));

    result = eval(lidar_labels(), results, "--class-map", "cart=wagon,psot=ignore", "--json");
    assert_exits(&result, 0, "rename no label in these frames: psot=ignore");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(perfect_kitti_results_score_100_without_scans_or_warnings),
        cmocka_unit_test(a_class_without_objects_gets_no_figures_and_a_models_options_a_warning),
        cmocka_unit_test(missing_result_files_are_counted_and_refused),
        cmocka_unit_test(an_ap_of_zero_is_explained),
        cmocka_unit_test(a_small_split_is_scored_with_a_warning),
        cmocka_unit_test(labels_with_no_camera_score_100_against_themselves_in_the_lidar_frame),
        cmocka_unit_test(iou_and_classes_decide_what_counts_in_the_lidar_frame),
        cmocka_unit_test(the_two_frames_meet_only_through_calibration),
        cmocka_unit_test(results_in_kittis_columns_are_read_in_the_lidars_frame_only_if_z_is_up),
        cmocka_unit_test(real_results_get_the_official_figures),
        cmocka_unit_test(a_class_map_renames_labels_and_ignores_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
