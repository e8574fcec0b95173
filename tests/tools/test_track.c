/* detect --track and --classes, and the files of times and poses. */
#include <math.h>
#include <string.h>

#include "core/random.h"
#include "tests/support/runs.h"
#include "tools/tracking/sequence.h"

#define STILL "1 0 0 0 0 1 0 0 0 0 1 0\n"
#define FEW_BOXES "{\"suppression\": {\"min_score\": 0, \"max_boxes\": 4}}"
#define with_model(json, ...) voxelnet("detect", __VA_ARGS__, "--model", toy_model_file(json).text, "--threads", "1")

static vn_status parse_times(const char *text, double *times, size_t count, vn_error *error)
{
    return vn_times_parse("times.txt", &(vn_bytes){(char *)text, strlen(text)}, times, count, error);
}

static vn_status parse_poses(const char *text, vn_rigid_motion *poses, size_t count, vn_error *error)
{
    return vn_poses_parse("poses.txt", &(vn_bytes){(char *)text, strlen(text)}, poses, count, error);
}

TEST(times_are_seconds_or_date_stamps_however_they_are_saved)
{
    static const char *const texts[] = {
        "0\n0.25\n1.5\n",
        "\xEF\xBB\xBFtime\r\n\"7\"\r\n\r\n7,25\r\n8,5;;",
        "# seconds\n1.0e+00\n1.25e+00\n2.5e+00\n",
        "2011-09-26 23:59:59.000000000\n2011/09/26 23:59:59.25\n2011-09-27T00:00:00.5Z\n",
    };
    for (size_t i = 0; i < VN_COUNT(texts); i++) {
        vn_error error;
        double times[3];
        assert_ok(parse_times(texts[i], times, 3, &error));
        assert_near(times[1] - times[0], 0.25, 0);
        assert_near(times[2] - times[0], 1.5, 0);
    }
}

TEST(times_that_do_not_fit_the_scans_are_refused_with_the_line)
{
    static const char *const cases[][2] = {
        {"", "ends after 0 times, for 2 scans"},    {"0\n", "ends after 1 time, for 2 scans"},
        {"0\n1\n2\n", "line 3: is one more"},       {"1\n1\n", "line 2: \"1\" is not later"},
        {"0\nnan\n", "line 2: \"nan\" is no time"}, {"0.1x\n0.2\n0.3\n", "line 1: \"0.1x\" is no time"},
        {"0 0.1\n1 0.2\n", "is no time"},           {"1,000\n2,000\n", "decimals or thousands"},
        {"n/a\n1\n", "line 1: \"n/a\" is no time"}, {"frame,ms\n0,10\n1,11\n", "several columns"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        vn_error error;
        double times[2];
        assert_fails(parse_times(cases[i][0], times, 2, &error), VN_BAD_INPUT, cases[i][1]);
    }
}

TEST(a_pose_is_three_rows_or_four_with_any_separator)
{
    vn_random random = vn_random_stream(0, "poses", 0);
    for (size_t round = 0; round < 60; round++) {
        const double yaw = vn_random_uniform(&random, -3, 3);
        const double north = vn_random_uniform(&random, -6e6, 6e6);
        const double matrix[] = {cos(yaw), -sin(yaw), 0, 5, sin(yaw), cos(yaw), 0, north, 0, 0, 1, 2, 0, 0, 0, 1};
        char text[1024];
        size_t length = 0;
        for (size_t i = 0; i < (round % 2 ? 12U : 16U); i++)
            length += (size_t)snprintf(text + length, sizeof text - length, "%.17g%c", matrix[i], " ,;"[round % 3]);

        vn_error error;
        vn_rigid_motion pose;
        assert_ok(parse_poses(text, &pose, 1, &error));
        assert_memory_equal(pose.rows, matrix, sizeof pose.rows);
    }
}

TEST(what_is_no_pose_is_refused_with_the_line)
{
    static const char *const cases[][2] = {
        {STILL, "ends after 1 pose, for 2 scans"},
        {STILL STILL STILL, "line 3: is one more"},
        {STILL "0.1 0 0 0 0 0 0 1\n", "line 2: has 8 fields"},
        {STILL "2 0 0 0 0 1 0 0 0 0 1 0\n", "line 2: "},
        {STILL "1 0 0 nan 0 1 0 0 0 0 1 0\n", "line 2: "},
        {STILL "1 0 0 0 0 1 0 0 0 0 1 0 5 6 7 1\n", "must end in 0 0 0 1"},
        {"a,b,c,x [mm],d,e,f,y [mm],g,h,i,z [mm]\n" STILL STILL, "must be in metres"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        vn_error error;
        vn_rigid_motion poses[2];
        assert_fails(parse_poses(cases[i][0], poses, 2, &error), VN_BAD_INPUT, cases[i][1]);
    }
}

/* The same scan each time, so that whatever is found keeps pace with the sensor. */
#define SIX(scan) (scan).text, (scan).text, (scan).text, (scan).text, (scan).text, (scan).text

static void assert_speed(command_result result, double speed)
{
    assert_exits(&result, 0, "");
    assert_int_equal(command_lines(&result), 6);
    const json_t *first = json_at(command_json(&result, 0), "boxes");
    const json_t *last = json_at(command_json(&result, 5), "boxes");
    assert_true(json_array_size(first) > 1 && json_array_size(last) == json_array_size(first));

    for (size_t i = 0; i < json_array_size(last); i++) {
        const json_t *box = json_array_get(last, i);
        assert_true(json_is_integer(json_at(box, "id")));
        assert_true(json_equal(json_at(box, "id"), json_at(json_array_get(first, i), "id")));
        assert_int_equal(json_equal(json_at(box, "id"), json_at(last, "0.id")), i == 0);
        assert_near(json_number_at(box, "velocity.0"), speed, 0.15 * speed + 0.01);
        assert_near(json_number_at(box, "velocity.1"), 0, 0.3);
    }
}

TEST(objects_keep_their_ids_and_move_over_the_ground_only_with_poses)
{
#define AT(x) "1 0 0 " #x " 0 1 0 0 0 0 1 0\n"
    const vn_path scan = put_scan("street.bin", toy_street(0, 600));
    const vn_path poses = scratch_text("poses.txt", AT(0) AT(0.5) AT(1) AT(1.5) AT(2) AT(2.5));
    const vn_path times = scratch_text("times.txt", "7\n7.25\n7.5\n7.75\n8\n8.25\n");
    assert_speed(with_model(FEW_BOXES, SIX(scan), "--json", "--track"), 0);
    assert_speed(with_model(FEW_BOXES, SIX(scan), "--json", "--track", "--poses", poses.text), 5);
    assert_speed(with_model(FEW_BOXES, SIX(scan), "--json", "--track", "--poses", poses.text, "--rate", "8"), 4);
    assert_speed(with_model(FEW_BOXES, SIX(scan), "--json", "--track", "--poses", poses.text, "--times", times.text),
                 2);

    command_result result = with_model(FEW_BOXES, SIX(scan), "--track", "--plot", scratch_path("trails.png").text);
    assert_exits(&result, 0, "10 Hz");
    assert_contains(result.out, "yaw    id     vx     vy\n");
    result = with_model(FEW_BOXES, scan.text, "--json");
    assert_null(json_at(command_json(&result, 0), "boxes.0.id"));
}

TEST(scans_that_are_sorted_as_text_and_not_as_numbers_get_a_warning)
{
    const vn_path nine = put_scan("9.bin", toy_street(0, 600));
    const vn_path ten = put_scan("10.bin", toy_street(0, 600));
    command_result result = with_model(FEW_BOXES, ten.text, nine.text, "--track");
    assert_exits(&result, 0, "10.bin, so the scans seem to be out of order");
    result = with_model(FEW_BOXES, nine.text, ten.text, "--track");
    assert_null(strstr(result.err, "out of order"));
}

TEST(a_data_set_is_tracked_whole_and_its_files_are_checked_before_any_scan)
{
    const vn_path data = put_toy_set("drive", TOY_OPENPCDET, 3, 1);
    command_result result = with_model(FEW_BOXES, data.text, "--track", "--json");
    assert_exits(&result, 0, "taking every frame: 3");
    assert_int_equal(command_lines(&result), 3);

    result = with_model(FEW_BOXES, data.text, "--track", "--times", scratch_text("two.txt", "0\n1\n").text);
    assert_exits(&result, 1, "for 3 scans");
    assert_string_equal(result.out, "");
    result = with_model(FEW_BOXES, data.text, "--track", "--times", scratch_text("ms.txt", "0\n100\n200\n").text);
    assert_exits(&result, 0, "times are in seconds");
    const vn_path camera = scratch_text("camera.txt", STILL "1 0 0 0 0 1 0 0 0 0 1 1\n1 0 0 0 0 1 0 0 0 0 1 2\n");
    result = with_model(FEW_BOXES, data.text, "--track", "--poses", camera.text);
    assert_exits(&result, 0, "as a camera does");
    result = with_model(FEW_BOXES, data.text, "--rate", "5");
    assert_exits(&result, 2, "are for --track");
}

TEST(only_the_classes_that_are_asked_for_are_given)
{
    const char *json = "{" EAGER ", \"classes\": [{\"name\": \"Car\", \"size\": [4, 2, 2], \"z\": -1},"
                       " {\"name\": \"Post\", \"size\": [1, 1, 2], \"z\": -1}]}";
    const vn_path scan = put_scan("street.bin", toy_street(0, 600));
    const command_result both = with_model(json, scan.text);
    assert_true(strstr(both.out, "  Car ") && strstr(both.out, "  Post "));

    command_result result = with_model(json, scan.text, "--classes", "post");
    assert_true(!strstr(result.out, "  Car ") && strstr(result.out, "  Post "));
    result = with_model(json, scan.text, "--classes", "Bus");
    assert_exits(&result, 1, "no class Bus; it has Car, Post");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_seconds_or_date_stamps_however_they_are_saved),
        cmocka_unit_test(times_that_do_not_fit_the_scans_are_refused_with_the_line),
        cmocka_unit_test(a_pose_is_three_rows_or_four_with_any_separator),
        cmocka_unit_test(what_is_no_pose_is_refused_with_the_line),
        cmocka_unit_test(objects_keep_their_ids_and_move_over_the_ground_only_with_poses),
        cmocka_unit_test(scans_that_are_sorted_as_text_and_not_as_numbers_get_a_warning),
        cmocka_unit_test(a_data_set_is_tracked_whole_and_its_files_are_checked_before_any_scan),
        cmocka_unit_test(only_the_classes_that_are_asked_for_are_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
