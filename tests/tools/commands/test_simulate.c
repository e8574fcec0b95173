#include "tests/support/command.h"

/* Of the last of two frames. */
static const json_t *simulate(const char *name, const char *seed, const char *beams)
{
    command_result result =
        voxelnet("simulate", "-o", scratch_path("%s", name).text, "--frames", "2", "--seed", seed, "--beams", beams);
    assert_exits(&result, 0, "");

    result = voxelnet("info", "--json", scratch_path("%s/training/velodyne/000001.bin", name).text);
    assert_exits(&result, 0, "");
    return command_json(&result, 0);
}

TEST(the_seed_and_the_beams_decide_the_scans)
{
    const json_t *first = simulate("first", "1", "16");
    assert_true(json_equal(json_at(first, "mean"), json_at(simulate("same", "1", "16"), "mean")));
    assert_false(json_equal(json_at(first, "mean"), json_at(simulate("other", "2", "16"), "mean")));
    assert_true(json_number_at(simulate("denser", "1", "64"), "points") > 2 * json_number_at(first, "points"));
}

static double varied_points(const char *name, const char *option, const char *value)
{
    command_result result =
        voxelnet("simulate", "--varied", "-o", scratch_path("%s", name).text, "--frames", "1", option, value);
    assert_exits(&result, 0, "");

    result = voxelnet("info", "--json", scratch_path("%s/points/000000.bin", name).text);
    assert_exits(&result, 0, "");
    return json_number_at(command_json(&result, 0), "points");
}

TEST(varied_scans_take_any_lidar_unless_the_beams_are_given)
{
    assert_true(varied_points("many", "--beams", "128") > varied_points("few", "--beams", "16"));
    assert_true(varied_points("any", "--seed", "0") != varied_points("usual", "--beams", "64"));

    command_result beams = voxelnet("simulate", "--varied", "-o", scratch_path("none").text, "--beams", "17");
    assert_exits(&beams, 2, "125 or 128");
}

TEST(a_folder_in_use_and_an_unknown_lidar_are_refused)
{
    scratch_text("used/notes.txt", "mine");
    command_result used = voxelnet("simulate", "-o", scratch_path("used").text);
    assert_exits(&used, 1, "used");

    command_result beams = voxelnet("simulate", "-o", scratch_path("new").text, "--beams", "40");
    assert_exits(&beams, 2, "64, 32 or 16");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_seed_and_the_beams_decide_the_scans),
        cmocka_unit_test(varied_scans_take_any_lidar_unless_the_beams_are_given),
        cmocka_unit_test(a_folder_in_use_and_an_unknown_lidar_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
