#include <math.h>

#include "tests/support/command.h"

TEST(a_cloud_is_described_by_its_finite_points)
{
    const float rows[][4] = {{1, 2, -3, 0.1f}, {NAN, 0, 0, 9}, {3, 4, -1, NAN}, {0, 0, INFINITY, 9}};
    const vn_path path = scratch_file("scan.bin", rows, sizeof rows);

    command_result json = voxelnet("info", "--json", path.text);
    assert_exits(&json, 0, "");
    assert_contains(json.out, "\"points\": 2, \"not_finite\": 2, \"mean\": [2.0, 3.0, -2.0]");
    assert_contains(json.out, "\"max_intensity\": 0.1}\n");

    command_result text = voxelnet("info", path.text);
    assert_contains(text.out, "2, and 2 that are not finite");
    assert_contains(text.out, "-3.00 to -1.00, mean -2.00");
}

TEST(each_file_gets_a_line_with_null_for_what_it_lacks)
{
    command_result result =
        voxelnet("info", scratch_text("bare.xyz", "1 2 3\n").text, scratch_text("empty.bin", "").text, "--json");
    assert_exits(&result, 0, "");
    assert_int_equal(command_lines(&result), 2);
    assert_true(json_is_null(json_at(command_json(&result, 0), "max_intensity")));
    assert_near(json_number_at(command_json(&result, 1), "points"), 0, 0);
    assert_true(json_is_null(json_at(command_json(&result, 1), "mean.0")));
}

TEST(no_file_name_loses_or_breaks_its_line)
{
    command_result result = voxelnet("info", "--json", scratch_text("caf\xe9.xyz", "1 2 3\n").text,
                                     scratch_text("\"caf\xc3\xa9\"\n.xyz", "1 2 3\n").text);
    assert_exits(&result, 0, "");
    assert_contains(json_string_value(json_at(command_json(&result, 0), "file")), "caf\\xe9.xyz");
    assert_contains(json_string_value(json_at(command_json(&result, 1), "file")), "\"caf\xc3\xa9\"\n.xyz");
}

TEST(a_missing_file_is_status_1_and_no_file_is_status_2)
{
    command_result missing = voxelnet("info", scratch_path("absent.bin").text);
    assert_exits(&missing, 1, "absent.bin: cannot open");

    command_result none = voxelnet("info");
    assert_exits(&none, 2, "info needs FILE");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cloud_is_described_by_its_finite_points),
        cmocka_unit_test(each_file_gets_a_line_with_null_for_what_it_lacks),
        cmocka_unit_test(no_file_name_loses_or_breaks_its_line),
        cmocka_unit_test(a_missing_file_is_status_1_and_no_file_is_status_2),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
