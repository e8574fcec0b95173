/* Where the view from above puts things. */
#include <math.h>

#include "core/random.h"
#include "tests/support/pictures.h"
#include "tests/support/runs.h"
#include "tools/pictures/birds_eye.h"

#define LABELS(rows) (&(vn_labels){.items = (rows), .count = VN_COUNT(rows)})

static const vn_area plot = {76, 52, 864, 502};

static vn_path drawn(const char *name, vn_sensor sensor, vn_sight sight)
{
    vn_error error;
    const vn_path png = scratch_path("%s", name);
    vn_canvas canvas = vn_canvas_open(960, 640, VN_SYSTEM_FONT);
    sight.name = "scan";
    vn_birds_eye_draw(&canvas, canvas.area, &(vn_setting){sensor, NULL, {{"Car", "Bus"}, 2}}, &sight);
    assert_ok(vn_canvas_save(&canvas, png.text, &error));
    vn_canvas_close(&canvas);
    return png;
}

static vn_spot middle_of(vn_area area)
{
    return (vn_spot){area.left + area.width / 2, area.top + area.height / 2};
}

TEST(forward_is_right_left_is_up_a_metre_is_square_and_the_arrowhead_is_in_front)
{
    vn_label labels[] = {vn_label_of("car", &(vn_box){30, 0, -1, 8, 4, 1, 0}, 1),
                         vn_label_of("BUS", &(vn_box){0, 15, -1, 8, 4, 1, (float)M_PI / 2}, 1)};
    const vn_path png = drawn("a.png", VN_KITTI_SENSOR, (vn_sight){.labels = LABELS(labels)});
    const vn_spot sensor = patch_in(png, plot, VN_INK).mean;
    const vn_area car = patch_in(png, plot, vn_series_colour(0)).bounds;
    const vn_area bus = patch_in(png, plot, vn_series_colour(1)).bounds;

    const double metre = (car.left - sensor.x) / 26;
    assert_true(metre > 10);
    assert_near(middle_of(car).y, sensor.y, 2);
    assert_near(middle_of(bus).x, sensor.x, 2);
    assert_near(bus.top + bus.height, sensor.y - 11 * metre, 3);
    assert_near(car.height, 4 * metre, 3);
    assert_near(bus.width, 4 * metre, 3);
    assert_near(car.width, 8 * metre + 9, 3);
    assert_near(bus.height, 8 * metre + 9, 3);
}

TEST(points_fall_in_their_box_and_those_that_are_not_finite_nowhere)
{
    const vn_point points[] = {{20, 5, 1, 0}, {NAN, 0, 1, 0}, {10, INFINITY, 1, 0}, {10, 0, NAN, 0}};
    vn_label labels[] = {vn_label_of("Car", &(vn_box){20, 5, 0, 6, 6, 3, 0}, 1)};
    const vn_path png =
        drawn("a.png", VN_KITTI_SENSOR, (vn_sight){.cloud = {points, .count = 4}, .labels = LABELS(labels)});
    const vn_area car = patch_in(png, plot, vn_series_colour(0)).bounds;

    const patch dot = marks_in(png, (vn_area){car.left + 10, car.top + 10, car.height - 20, car.height - 20});
    assert_in_range(dot.count, 1, 9);
    assert_near(dot.mean.x, car.left + car.height / 2, 2);
    assert_near(dot.mean.y, car.top + car.height / 2, 2);

    const double behind = patch_in(png, plot, VN_INK).mean.x + 20;
    assert_int_equal(marks_in(png, (vn_area){behind, plot.top, car.left - 5 - behind, plot.height}).count, 0);
}

TEST(a_turned_sensor_is_drawn_as_the_model_sees_it)
{
    vn_label ahead[] = {vn_label_of("Car", &(vn_box){0, -30, 0, 8, 4, 1, (float)-M_PI / 2}, 1)};
    const vn_path png = drawn("a.png", (vn_sensor){1, 0.4, {0, 0, 90}}, (vn_sight){.labels = LABELS(ahead)});
    const vn_area car = patch_in(png, plot, vn_series_colour(0)).bounds;
    assert_near(middle_of(car).y, patch_in(png, plot, VN_INK).mean.y, 2);
    assert_true(car.left > 600 && car.width > 2 * car.height);
}

TEST(scores_and_the_labels_beside_detections_show)
{
    vn_label found[] = {vn_label_of("Car", &(vn_box){20, 0, 0, 4, 2, 1, 0}, 1)};
    vn_label labels[] = {vn_label_of("Bus", &(vn_box){10, 0, 0, 4, 2, 1, 0}, 1)};
    const vn_path bare = drawn("bare.png", VN_KITTI_SENSOR, (vn_sight){.labels = LABELS(found)});
    const vn_path scored = drawn("scored.png", VN_KITTI_SENSOR, (vn_sight){.found = LABELS(found)});
    const vn_path both = drawn("both.png", VN_KITTI_SENSOR, (vn_sight){.labels = LABELS(labels), LABELS(found)});
    assert_true(marks_in(scored, plot).count > marks_in(bare, plot).count + 40);
    assert_true(marks_in(both, plot).count > marks_in(scored, plot).count + 200);
    assert_int_equal(patch_of(both, vn_series_colour(1)).count, 0);
}

TEST(a_weak_detection_is_fainter_but_still_there)
{
    vn_label found[] = {vn_label_of("Car", &(vn_box){20, 0, 0, 4, 2, 1, 0}, 0)};
    const vn_path png = drawn("weak.png", VN_KITTI_SENSOR, (vn_sight){.found = LABELS(found)});
    assert_int_equal(patch_in(png, plot, vn_series_colour(0)).count, 0);
    assert_true(patch_in(png, plot, vn_faded(vn_series_colour(0), 0.3)).count > 20);
}

TEST(absurd_boxes_and_a_stray_point_leave_the_rest_as_it_was)
{
    toy_scene scene = toy_street(0, 600);
    vn_label labels[] = {vn_label_of("Car", &scene.cars[0].box, 1),
                         vn_label_of("Bus", &(vn_box){3e38f, 0, 0, 4, 2, 1, 0}, 1),
                         vn_label_of("Bus", &(vn_box){0, 0, 0, 3e38f, 3e38f, 1, 0}, 1),
                         vn_label_of("Bus", &(vn_box){NAN, 0, 0, 4, 2, 1, 0}, 1)};
    const vn_path sane =
        drawn("sane.png", VN_KITTI_SENSOR, (vn_sight){.cloud = cloud_of(scene), &(vn_labels){labels, .count = 1}});
    scene.points[5].x = 3e38f;
    const vn_path absurd = drawn("absurd.png", VN_KITTI_SENSOR, (vn_sight){.cloud = cloud_of(scene), LABELS(labels)});

    assert_near(patch_in(absurd, plot, vn_series_colour(0)).bounds.width,
                patch_in(sane, plot, vn_series_colour(0)).bounds.width, 2);
    assert_int_equal(patch_in(absurd, plot, vn_series_colour(1)).count, 0);
}

TEST(a_scene_of_any_size_stays_within_its_plot)
{
    static vn_label crowd[300];
    for (size_t round = 0; round < 8; round++) {
        vn_random random = vn_random_stream(1, "crowd", round);
        const float size = powf(10, 5 * (float)round - 3);
        vn_point points[VN_COUNT(crowd)];
        for (size_t i = 0; i < VN_COUNT(crowd); i++) {
            const float x = size * (float)vn_random_uniform(&random, 0, 1);
            const float y = size * (float)vn_random_uniform(&random, 0, 1);
            points[i] = (vn_point){x, y, 0, 0};
            crowd[i] = vn_label_of(i % 2 ? "Car" : "a \xff name", &(vn_box){x, y, 0, size / 9, size / 20, 1, x}, 1);
        }

        const vn_sight sight = {.cloud = {points, .count = VN_COUNT(points)}, .found = LABELS(crowd)};
        const vn_path png = drawn("a.png", VN_KITTI_SENSOR, sight);
        assert_true(marks_in(png, plot).count > 100);
        assert_int_equal(patch_in(png, (vn_area){0, 0, 960, plot.top - 2}, vn_series_colour(0)).count, 0);
        assert_int_equal(patch_in(png, (vn_area){942, 0, 18, 640}, vn_series_colour(0)).count, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forward_is_right_left_is_up_a_metre_is_square_and_the_arrowhead_is_in_front),
        cmocka_unit_test(points_fall_in_their_box_and_those_that_are_not_finite_nowhere),
        cmocka_unit_test(a_turned_sensor_is_drawn_as_the_model_sees_it),
        cmocka_unit_test(scores_and_the_labels_beside_detections_show),
        cmocka_unit_test(a_weak_detection_is_fainter_but_still_there),
        cmocka_unit_test(absurd_boxes_and_a_stray_point_leave_the_rest_as_it_was),
        cmocka_unit_test(a_scene_of_any_size_stays_within_its_plot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
