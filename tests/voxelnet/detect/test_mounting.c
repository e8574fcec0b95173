/* What a robot sets: its sensor, and the area in which to look. */
#include <math.h>

#include "tests/support/toys.h"

enum {
    POINTS = 5000
};

static vn_status check_with(const vn_sensor *sensor, toy_scene scene, vn_error *error)
{
    vn_model *model = toy_model("{}");
    vn_detector *detector = NULL;
    const vn_points points = points_of(scene);
    vn_status status = vn_detector_create(model, &(vn_detector_options){.sensor = sensor}, &detector, error);
    if (status == VN_OK)
        status = vn_detector_check_sensor(detector, &points, error);
    vn_detector_free(detector);
    vn_model_free(model);
    return status;
}

TEST(a_scan_from_another_sensor_is_told_with_the_values_to_give)
{
    vn_error error;
    toy_scene scene = toy_street(1, POINTS);
    assert_ok(check_with(NULL, scene, &error));

    remount(&scene);
    assert_fails(check_with(NULL, scene, &error), VN_BAD_INPUT, "seems to be 0.40 m above the ground");
    assert_contains(error.message, "intensities reach");
    assert_ok(check_with(&(vn_sensor){255, 0.4, {0, 0, 90}}, scene, &error));
}

TEST(a_scan_with_no_point_in_range_does_not_pass)
{
    vn_error error;
    toy_scene scene = toy_street(1, POINTS);
    for (size_t i = 0; i < scene.count; i++)
        scene.points[i].x += 500;
    assert_fails(check_with(NULL, scene, &error), VN_BAD_INPUT, "no point lies in the model's area");
}

static size_t out_of_range(const vn_model_options *options)
{
    vn_error error;
    vn_model *model = NULL;
    vn_detector *detector = NULL;
    vn_detections found = {0};
    const vn_point points[] = {{1, 0, 0, 0}, {20, 0, 0, 0}, {20, 11, 0, 0}, {20, -5, 0, 0}};
    assert_ok(vn_model_load(toy_model_file("{}").text, options, &model, &error));
    assert_ok(vn_detector_create(model, &(vn_detector_options){.max_points = 4}, &detector, &error));
    assert_ok(vn_detector_run(detector, &(vn_points){points, .count = 4}, &found, &error));
    vn_detector_free(detector);
    vn_model_free(model);
    return found.points.out_of_range;
}

TEST(a_model_looks_in_the_area_that_it_is_loaded_for)
{
    assert_int_equal(out_of_range(&(vn_model_options){.area = {0}}), 3);
    assert_int_equal(out_of_range(&(vn_model_options){.area = {0, -4, 24, 12}}), 1);

    vn_error error;
    vn_model *model = NULL;
    const vn_model_options wrong[] = {{.area = {0, 24, -4, 12}},
                                      {.area = {0, 0, INFINITY, 1}},
                                      {.area = {0, 0, 1e30, 1}},
                                      {.reserved[7] = 1},
                                      {.precision = (vn_precision)2}};
    for (size_t i = 0; i < VN_COUNT(wrong); i++)
        assert_fails(vn_model_load(toy_model_file("{}").text, &wrong[i], &model, &error), VN_BAD_INPUT, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scan_from_another_sensor_is_told_with_the_values_to_give),
        cmocka_unit_test(a_scan_with_no_point_in_range_does_not_pass),
        cmocka_unit_test(a_model_looks_in_the_area_that_it_is_loaded_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
