/* What a robot sets: its sensor, and the area in which to look. */
#include <math.h>
#include <string.h>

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

static const vn_sensor askew = {255, 0.6, {5, -12, 0}};

static toy_scene seen_askew(uint64_t seed)
{
    const toy_scene scene = toy_street(seed, POINTS);
    const vn_mounting mounting = vn_mounting_of(&askew);
    for (vn_point *point = scene.points; point < scene.points + scene.count; point++) {
        const vn_box place = vn_box_to_sensor(&mounting, &(vn_box){.x = point->x, .y = point->y, .z = point->z});
        *point = (vn_point){place.x, place.y, place.z, 255 * point->intensity};
    }
    return scene;
}

#define ESTIMATING "{" EAGER ", \"estimate\": {\"height\": true, \"tilt\": true, \"intensity_scale\": true}}"

typedef struct {
    vn_detection boxes[8];
    vn_detections found;
    vn_status checked;
    vn_error doubts;
} outcome;

/* Of the last scene. */
static outcome detect(const char *json, vn_detector_options options, const toy_scene *scenes, size_t count)
{
    vn_error error;
    vn_model *model = toy_model(json);
    vn_detector *detector = NULL;
    outcome last = {0};
    last.found = (vn_detections){last.boxes, .capacity = VN_COUNT(last.boxes)};
    options.max_points = POINTS;
    assert_ok(vn_detector_create(model, &options, &detector, &error));
    for (size_t i = 0; i < count; i++) {
        const vn_points points = points_of(scenes[i]);
        assert_ok(vn_detector_run(detector, &points, &last.found, &error));
        last.checked = vn_detector_check_sensor(detector, &points, &last.doubts);
    }
    vn_detector_free(detector);
    vn_model_free(model);
    return last;
}

TEST(each_part_is_estimated_or_kept_by_itself_and_the_boxes_are_those_of_the_sensor_as_used)
{
    const toy_scene scene = seen_askew(1);
    const vn_sensor stated = {200, 0.8, {3, -10, 7}};
    for (uint64_t parts = 0; parts < 2 * (uint64_t)VN_ESTIMATE_INTENSITY_SCALE; parts += VN_ESTIMATE_HEIGHT) {
        const outcome run = detect(ESTIMATING, (vn_detector_options){.sensor = &stated, .estimate = parts}, &scene, 1);
        const vn_sensor *used = &run.found.sensor;
        const bool height = parts & VN_ESTIMATE_HEIGHT;
        const bool tilt = parts & VN_ESTIMATE_TILT;
        assert_near(used->height, (height ? askew : stated).height, height ? 0.03 : 0);
        for (size_t axis = 0; axis < 2; axis++)
            assert_near(used->rotation[axis], (tilt ? askew : stated).rotation[axis], tilt ? 0.2 : 0);
        assert_near(used->rotation[2], 7, 0);
        assert_near(used->intensity_scale, parts & VN_ESTIMATE_INTENSITY_SCALE ? 255 : 200, 0);
        assert_int_equal(run.found.mounting, height || tilt ? VN_MOUNTING_FOUND : VN_MOUNTING_STATED);

        const outcome told = detect(ESTIMATING, (vn_detector_options){.sensor = used}, &scene, 1);
        assert_true(run.found.count > 0);
        assert_memory_equal(run.boxes, told.boxes, sizeof run.boxes);
    }
}

TEST(a_model_estimates_only_if_it_says_so_and_then_its_check_has_no_advice)
{
    const toy_scene scene = seen_askew(1);
    const outcome usual = detect(ESTIMATING, (vn_detector_options){0}, &scene, 1);
    assert_near(usual.found.sensor.height, askew.height, 0.03);
    assert_int_equal(usual.checked, VN_OK);

    const outcome fixed[] = {detect(ESTIMATING, (vn_detector_options){.estimate = VN_ESTIMATE_NOTHING}, &scene, 1),
                             detect("{}", (vn_detector_options){0}, &scene, 1)};
    for (size_t i = 0; i < VN_COUNT(fixed); i++) {
        assert_memory_equal(&fixed[i].found.sensor, &VN_KITTI_SENSOR, sizeof(vn_sensor));
        assert_contains(fixed[i].doubts.message, "--sensor-height");
        assert_contains(fixed[i].doubts.message, "--intensity-scale");
    }

    const outcome blind = detect("{\"encoder\": {\"intensity\": false}}", (vn_detector_options){0}, &scene, 1);
    assert_null(strstr(blind.doubts.message, "intensit"));

    const toy_scene few = {scene.points, .count = 5};
    const outcome lost = detect(ESTIMATING, (vn_detector_options){0}, &few, 1);
    assert_int_equal(lost.found.mounting, VN_MOUNTING_TOO_FEW_POINTS);
    assert_contains(lost.doubts.message, "no ground was found");
}

TEST(what_came_before_a_scan_changes_no_byte_of_its_result)
{
    const toy_scene a = seen_askew(1);
    const toy_scene groundless = {a.points, .count = 5};
    const toy_scene sequences[][3] = {{a, toy_street(2, POINTS), a}, {toy_street(2, POINTS), a, groundless}};
    for (size_t i = 0; i < VN_COUNT(sequences); i++) {
        const outcome alone = detect(ESTIMATING, (vn_detector_options){0}, &sequences[i][2], 1);
        const outcome last = detect(ESTIMATING, (vn_detector_options){0}, sequences[i], 3);
        assert_int_equal(last.found.count, alone.found.count);
        assert_memory_equal(last.boxes, alone.boxes, alone.found.count * sizeof *alone.boxes);
        assert_memory_equal(&last.found.sensor, &alone.found.sensor, sizeof(vn_sensor));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scan_from_another_sensor_is_told_with_the_values_to_give),
        cmocka_unit_test(a_scan_with_no_point_in_range_does_not_pass),
        cmocka_unit_test(a_model_looks_in_the_area_that_it_is_loaded_for),
        cmocka_unit_test(each_part_is_estimated_or_kept_by_itself_and_the_boxes_are_those_of_the_sensor_as_used),
        cmocka_unit_test(a_model_estimates_only_if_it_says_so_and_then_its_check_has_no_advice),
        cmocka_unit_test(what_came_before_a_scan_changes_no_byte_of_its_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
