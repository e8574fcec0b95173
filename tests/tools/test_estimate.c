/* The commands, with a model that finds its sensor's mounting itself. */
#include <math.h>
#include <string.h>

#include "core/random.h"
#include "tests/support/runs.h"

#define KEYS EAGER ", \"head\": \"centre\", \"encoder\": {\"intensity\": false}"
#define ESTIMATING "{" KEYS ", \"estimate\": {\"height\": true, \"tilt\": true}}"
#define with_model(json, ...) voxelnet(__VA_ARGS__, "--model", toy_model_file(json).text)

/* From 0.4 m up, looking 0.2 radians down, with intensities up to 255. */
static vn_path low_scan(void)
{
    const toy_scene scene = toy_street(1, 5000);
    for (vn_point *p = scene.points; p < scene.points + scene.count; p++) {
        const float z = p->z + 1.33F;
        *p = (vn_point){p->x * cosf(0.2F) - z * sinf(0.2F), p->y, p->x * sinf(0.2F) + z * cosf(0.2F),
                        255 * p->intensity};
    }
    return put_scan("low.bin", scene);
}

static void assert_sensor(command_result result, double height, double pitch, double yaw)
{
    assert_exits(&result, 0, "");
    assert_near(json_number_at(command_json(&result, 0), "sensor.height"), height, 0.03);
    assert_near(json_number_at(command_json(&result, 0), "sensor.rotation.1"), pitch, 0.2);
    assert_near(json_number_at(command_json(&result, 0), "sensor.rotation.2"), yaw, 0);
}

TEST(each_option_overrides_its_own_part_and_the_json_has_the_sensor_as_used)
{
    const vn_path scan = low_scan();
    const double pitch = 0.2 * 180 / M_PI;
    const command_result plain = with_model(ESTIMATING, "detect", scan.text, "--json");
    assert_sensor(plain, 0.4, pitch, 0);
    assert_string_equal(plain.err, "");

    assert_sensor(with_model(ESTIMATING, "detect", scan.text, "--json", "--sensor-height", "0.6"), 0.6, pitch, 0);
    assert_sensor(with_model(ESTIMATING, "detect", scan.text, "--json", "--sensor-rotation", "0,9,5"), 0.4, 9, 5);
    assert_sensor(with_model(ESTIMATING, "detect", scan.text, "--json", "--intensity-scale", "9"), 0.4, pitch, 0);
    assert_sensor(with_model(ESTIMATING, "detect", scan.text, "--json", "--sensor", "fixed"), 1.73, 0, 0);
    assert_sensor(with_model("{}", "detect", scan.text, "--json"), 1.73, 0, 0);

    const command_result any_model = with_model("{}", "detect", scan.text, "--json", "--sensor", "auto");
    assert_sensor(any_model, 0.4, pitch, 0);
    assert_string_equal(any_model.err, "");
}

/* 14 m by 10 m, and 3 m high. With four faces it has only its walls. */
static vn_path room(const char *name, size_t faces)
{
    static vn_point points[12000];
    static const size_t axes[] = {0, 0, 1, 1, 2, 2};
    static const float planes[] = {-6, 8, -5, 5, -1.2F, 1.8F};
    vn_random random = vn_random_stream(1, "room", faces);
    for (size_t i = 0; i < VN_COUNT(points); i++) {
        float at[3];
        for (size_t axis = 0; axis < 3; axis++)
            at[axis] = (float)vn_random_uniform(&random, planes[2 * axis], planes[2 * axis + 1]);
        at[axes[i % faces]] = planes[i % faces];
        points[i] = (vn_point){at[0], at[1], at[2], 0.5F};
    }
    return scratch_file(name, points, sizeof points);
}

TEST(a_scan_that_is_empty_indoors_or_all_wall_gets_finite_output_and_a_note_of_the_cause)
{
    const struct {
        vn_path scan;
        const char *cause;
        double height;
    } cases[] = {{scratch_text("empty.bin", ""), "empty.bin: has no points", 1.73},
                 {room("room.bin", 6), "room.bin: seems to be indoors", 1.2},
                 {room("walls.bin", 4), "walls.bin: no ground was found, as nothing in it is level", 1.73}};
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        const command_result result = with_model(ESTIMATING, "detect", cases[i].scan.text, "--json");
        assert_exits(&result, 0, cases[i].cause);
        assert_sensor(result, cases[i].height, 0, 0);
        assert_null(strstr(result.out, "null"));
    }
}

TEST(scan_a_then_b_then_a_gives_the_same_for_a)
{
    const vn_path a = low_scan();
    const command_result result = with_model(ESTIMATING, "detect", a.text, room("b.bin", 6).text, a.text, "--json");
    const char *const keys[] = {"boxes", "sensor", "points"};
    for (size_t i = 0; i < VN_COUNT(keys); i++) {
        const json_t *first = json_at(command_json(&result, 0), keys[i]);
        assert_false(json_equal(first, json_at(command_json(&result, 1), keys[i])));
        assert_true(json_equal(first, json_at(command_json(&result, 2), keys[i])));
    }
}

TEST(explain_and_trace_see_a_scan_as_detect_does)
{
    const vn_path scan = low_scan();
    const command_result detected = with_model(ESTIMATING, "detect", scan.text, "--json");
    const command_result explained = with_model(ESTIMATING, "explain", scan.text);
    assert_string_equal(explained.err, "");
    assert_near((double)number_after(explained.out, "low.bin: "),
                json_number_at(command_json(&detected, 0), "points.used"), 0);

    const vn_path estimated = scratch_path("estimated.safetensors");
    const vn_path fixed = scratch_path("fixed.safetensors");
    command_result result = with_model(ESTIMATING, "trace", scan.text, "-o", estimated.text);
    assert_exits(&result, 0, "");
    result = with_model("{" KEYS "}", "trace", scan.text, "-o", fixed.text);
    assert_exits(&result, 0, "");
    assert_false(same_bytes(estimated, fixed));
}

TEST(info_tells_of_the_estimate_and_not_of_anchors)
{
    const command_result result = voxelnet("info", toy_model_file(ESTIMATING).text);
    assert_contains(result.out, "height, tilt from each scan");
    assert_contains(result.out, "no intensity");
    assert_contains(result.out, "centre");
    assert_null(strstr(result.out, "anchor"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_option_overrides_its_own_part_and_the_json_has_the_sensor_as_used),
        cmocka_unit_test(a_scan_that_is_empty_indoors_or_all_wall_gets_finite_output_and_a_note_of_the_cause),
        cmocka_unit_test(scan_a_then_b_then_a_gives_the_same_for_a),
        cmocka_unit_test(explain_and_trace_see_a_scan_as_detect_does),
        cmocka_unit_test(info_tells_of_the_estimate_and_not_of_anchors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
