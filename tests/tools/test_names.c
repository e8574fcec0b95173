/* Names are text, whatever they hold: they are taken as typed, shown harmlessly, and read back as they were written. */
#include <string.h>

#include "tests/support/datasets.h"
#include "tests/support/runs.h"

#define RED "\033[31m"
#define SHORT_RED "\302\23331m" /* with the one-character form of "\033[" */

TEST(no_argument_is_expanded)
{
    const vn_path scan = put_scan("!.!!#:+.bin", toy_street(0, 600));
    const vn_path model = scratch_path("a!#:+b!");
    command_result result = voxelnet("init", "--config", toy_config_file("{}").text, "-o", model.text);
    assert_exits(&result, 0, "");
    assert_true(exists(model));

    result = voxelnet("detect", "--model", model.text, scan.text, scan.text, "--json", "--threads", "1");
    assert_exits(&result, 0, "");
    assert_string_equal(json_string_value(json_at(command_json(&result, 1), "scan")), scan.text);

    result = voxelnet("detect", "--seed!=!#:+", scan.text);
    assert_exits(&result, 2, "no option --seed!=!#:+");
}

static void assert_harmless(command_result result)
{
    const char *const streams[] = {result.out, result.err};
    assert_true(strstr(result.out, "31m") || strstr(result.err, "31m"));
    for (size_t i = 0; i < VN_COUNT(streams); i++)
        if (strpbrk(streams[i], "\033\a\r") || strstr(streams[i], "\302\233"))
            fail_msg("a control character is printed");
}

TEST(no_escape_sequence_in_a_name_reaches_the_terminal)
{
    const char *json = "{\"name\": \"\\u001b[31m\", " EAGER ", \"classes\": [{\"name\": \"\\u009b31m\", "
                       "\"size\": [4, 2, 1.5], \"z\": -1}]}";
    const vn_path config = toy_config_file(json);
    const vn_path model = scratch_path(RED ".safetensors");
    const vn_path scan = put_scan(RED "/points/" RED "\a\r.bin", toy_street(0, 600));
    put_file("10 -3 -1 4 2 1.5 0 " SHORT_RED "\n12 6 9 4 2 1.5 0 " SHORT_RED "\n", RED "/labels/" RED "\a\r.txt");
    const vn_path data = scratch_path(RED);

    assert_harmless(voxelnet("init", "--config", config.text, "-o", model.text));
    assert_harmless(voxelnet("info", model.text));
    assert_harmless(voxelnet("info", scan.text));
    assert_harmless(voxelnet("detect", scan.text, "--model", model.text, "--threads", "1"));
    assert_harmless(voxelnet("detect", (RED ".bin"), "--model", model.text));
    assert_harmless(voxelnet("detect", scan.text, "--classes", (RED "," RED)));
    assert_harmless(voxelnet("explain", scan.text, "--model", model.text));
    assert_harmless(voxelnet("eval", data.text, "--model", model.text, "--threads", "1"));
    assert_harmless(voxelnet("check", data.text, "--model", model.text, "-o", scratch_path(RED ".json").text));
    assert_harmless(voxelnet("plan", data.text, "--model", model.text, "--memory", "1M"));
    assert_harmless(toy_train(data, json, RED, "--steps", "1"));
    assert_harmless(voxelnet(RED));

    assert_harmless(voxelnet("eval", data.text, "--model", model.text, "--threads", "1", "--json"));
    assert_harmless(voxelnet("check", data.text, "--model", model.text, "--json"));
    const command_result result = voxelnet("detect", scan.text, "--model", model.text, "--threads", "1", "--json");
    assert_harmless(result);
    assert_string_equal(json_string_value(json_at(command_json(&result, 0), "boxes.0.label")), SHORT_RED);
}

TEST(classes_that_labels_cannot_tell_apart_make_no_model_but_a_stored_one_loads)
{
    const char *json = "{\"classes\": [{\"name\": \"road sign\", \"size\": [1, 1, 1], \"z\": -1}, "
                       "{\"name\": \"road_sign\", \"size\": [1, 1, 1], \"z\": -1}]}";
    command_result result = voxelnet("init", "--config", toy_config_file(json).text, "-o", scratch_path("new").text);
    assert_exits(&result, 1, "\"road sign\" and \"road_sign\", which labels do not tell apart");

    const vn_path data = put_toy_frame("signs", TOY_OPENPCDET, 0, toy_street(0, 600));
    put_file("10 -3 -1 1 1 1 0 road_sign\n", "signs/labels/000000.txt");
    result = toy_train(data, json, "signs", "--steps", "1");
    assert_exits(&result, 1, "do not tell apart");

    result = voxelnet("detect", data.text, "--model", toy_model_file(json).text, "--threads", "1");
    assert_exits(&result, 0, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_argument_is_expanded),
        cmocka_unit_test(no_escape_sequence_in_a_name_reaches_the_terminal),
        cmocka_unit_test(classes_that_labels_cannot_tell_apart_make_no_model_but_a_stored_one_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
