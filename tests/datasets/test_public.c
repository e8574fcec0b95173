/* Clouds, data sets and splits, through the public calls alone. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/datasets.h"
#include "tests/support/faults.h"
#include "voxelnet/cloud.h"
#include "voxelnet/dataset.h"

static float value_at(const vn_points *points, size_t index, vn_point_field field)
{
    float value;
    assert_int_equal(field.type, VN_FLOAT32);
    memcpy(&value, (const char *)points->data + index * points->stride + field.offset, sizeof value);
    return value;
}

TEST(a_cloud_is_as_its_file_has_it)
{
    vn_error error;
    vn_points points;
    assert_ok(vn_points_load(put_file("1 2 3 40\n5 6 7 80\n", "bright.xyz").text, NULL, &points, &error));
    assert_int_equal(points.count, 2);
    assert_near(value_at(&points, 1, points.x), 5, 0);
    assert_near(value_at(&points, 1, points.y), 6, 0);
    assert_near(value_at(&points, 1, points.z), 7, 0);
    assert_near(value_at(&points, 1, points.intensity), 80, 0);
    vn_points_free(&points);
    assert_int_equal(points.count, 0);

    assert_ok(vn_points_load(put_file("1 2 3\n", "dark.xyz").text, NULL, &points, &error));
    assert_int_equal(points.intensity.type, VN_ABSENT);
    vn_points_free(&points);
}

TEST(a_cloud_that_is_refused_has_no_points)
{
    vn_error error;
    vn_points points;
    const vn_path sound = put_file("1 2 3\n", "sound.xyz");
    assert_fails(vn_points_load(scratch_path("none.pcd").text, NULL, &points, &error), VN_IO_FAILED, "none.pcd");
    assert_fails(vn_points_load(sound.text, &(vn_scan_options){.memory = 1}, &points, &error), VN_NO_MEMORY, "sound");
    assert_fails(vn_points_load(sound.text, &(vn_scan_options){.reserved = {1}}, &points, &error), VN_BAD_INPUT,
                 "reserved");
    assert_fails(vn_points_load(put_file("12345", "odd.bin").text, NULL, &points, &error), VN_BAD_INPUT, "odd.bin");
    assert_null(points.data);
    assert_int_equal(points.count, 0);
}

static vn_dataset *opened(vn_path folder)
{
    vn_error error;
    vn_dataset *dataset;
    const vn_dataset_options options = test_options();
    assert_ok(vn_dataset_open(SOURCES(folder.text), 1, &options, &dataset, &error));
    return dataset;
}

TEST(a_frame_outlasts_its_split_and_has_no_dont_care_row)
{
    put_file("000002\n000001\n", "kitti/ImageSets/val.txt");
    vn_dataset *dataset = opened(put_kitti("kitti", 3));
    vn_error error;
    vn_split *split;
    assert_ok(
        vn_dataset_select(dataset, &(vn_split_request){.name = "val", .scans = true, .labels = true}, &split, &error));
    vn_dataset_close(dataset);
    assert_int_equal(vn_split_count(split), 2);
    assert_string_equal(vn_split_id(split, 1), "000002");
    assert_null(vn_split_id(split, 2));

    vn_labelled_scan scan;
    assert_fails(vn_split_load(split, 2, &scan, &error), VN_BAD_INPUT, "no frame 2 in a split of 2");
    assert_ok(vn_split_load(split, 1, &scan, &error));
    vn_split_close(split);
    assert_int_equal(scan.points.count, 4);
    assert_true(value_at(&scan.points, 3, scan.points.x) > 0);
    assert_int_equal(scan.box_count, 1);
    assert_string_equal(scan.boxes[0].name, "Car");
    assert_near(scan.boxes[0].box.x, 12, 0.5);
    vn_labelled_scan_free(&scan);
}

TEST(kitti_rows_without_a_calibration_are_not_given_as_boxes)
{
    const vn_path folder = put_kitti("bare", 1);
    remove_file("bare/training/calib/000000.txt");
    vn_dataset *dataset = opened(folder);
    vn_error error;
    vn_split *split;
    vn_labelled_scan scan;
    assert_ok(vn_dataset_select(dataset, &(vn_split_request){.labels = true}, &split, &error));
    assert_fails(vn_split_load(split, 0, &scan, &error), VN_BAD_INPUT, "frame 000000: KITTI's labels give no boxes");
    vn_split_close(split);
    vn_dataset_close(dataset);
}

static void count_notice(void *count, const char *message)
{
    *(int *)count += strstr(message, "not in the data set") != NULL;
}

TEST(a_data_set_keeps_its_own_names_and_reporter)
{
    put_file("000000\nmissing\n", "kept/ImageSets/val.txt");
    vn_path folder = put_kitti("kept", 1);
    vn_path cache = scratch_path("kept-cache");
    int notices = 0;
    vn_reporter reporter = {.notice = count_notice, .context = &notices};

    vn_error error;
    vn_dataset *dataset;
    vn_split *split;
    assert_ok(vn_dataset_open(SOURCES(folder.text), 1,
                              &(vn_dataset_options){.cache = cache.text, .reporter = &reporter}, &dataset, &error));
    snprintf(cache.text, sizeof cache.text, "%s", put_file("", "no-folder").text);
    memset(&folder, 0, sizeof folder);
    reporter = (vn_reporter){0};
    assert_ok(vn_dataset_select(dataset, &(vn_split_request){.name = "val", .scans = true}, &split, &error));
    assert_int_equal(notices, 1);
    vn_split_close(split);
    vn_dataset_close(dataset);
}

TEST(the_usual_cache_is_that_of_the_environment)
{
    const vn_path folder = put_kitti("usual", 1);
    const char *const places[][3] = {{"HOME", "home", "home/.cache/voxelnet"},
                                     {"XDG_CACHE_HOME", "xdg", "xdg/voxelnet"}};
    vn_error error;
    vn_dataset *dataset;
    unsetenv("HOME");
    unsetenv("XDG_CACHE_HOME");
    assert_fails(vn_dataset_open(SOURCES(folder.text), 1, NULL, &dataset, &error), VN_BAD_INPUT, "neither HOME nor");
    for (size_t i = 0; i < 2; i++) {
        setenv(places[i][0], scratch_path("%s", places[i][1]).text, 1);
        assert_ok(vn_dataset_open(SOURCES(folder.text), 1, NULL, &dataset, &error));
        assert_int_equal(access(scratch_path("%s", places[i][2]).text, F_OK), 0);
        vn_dataset_close(dataset);
    }
}

TEST(wrong_arguments_are_refused)
{
    const vn_path folder = put_kitti("wrong", 1);
    vn_dataset_options options = test_options();
    vn_error error;
    vn_dataset *dataset;
    assert_fails(vn_dataset_open(NULL, 1, &options, &dataset, &error), VN_BAD_INPUT, "no data set is given");
    assert_fails(vn_dataset_open(SOURCES(folder.text), 2, &options, &dataset, &error), VN_BAD_INPUT,
                 "source 1 is NULL");
    options.reserved[5] = 1;
    assert_fails(vn_dataset_open(SOURCES(folder.text), 1, &options, &dataset, &error), VN_BAD_INPUT, "reserved");
    assert_null(dataset);

    assert_split_refused(SOURCES(folder.text), (vn_split_request){.usual = VN_SPLIT_VAL + 1}, "no vn_usual_split");
    assert_split_refused(SOURCES(folder.text), (vn_split_request){.reserved = {1}}, "reserved");
}

static vn_status load_first(void *split, vn_error *error)
{
    vn_labelled_scan scan;
    VN_TRY(vn_split_load(split, 0, &scan, error));
    vn_labelled_scan_free(&scan);
    return VN_OK;
}

TEST(any_allocation_may_fail)
{
    vn_error error;
    vn_split *split;
    assert_ok(select_from(SOURCES(put_kitti("faults", 1).text), TRAINING, &split, &error));
    assert_true(fail_each(FAULT_ALLOCATION, load_first, NULL, split) > 1);
    vn_split_close(split);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cloud_is_as_its_file_has_it),
        cmocka_unit_test(a_cloud_that_is_refused_has_no_points),
        cmocka_unit_test(a_frame_outlasts_its_split_and_has_no_dont_care_row),
        cmocka_unit_test(kitti_rows_without_a_calibration_are_not_given_as_boxes),
        cmocka_unit_test(a_data_set_keeps_its_own_names_and_reporter),
        cmocka_unit_test(the_usual_cache_is_that_of_the_environment),
        cmocka_unit_test(wrong_arguments_are_refused),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
