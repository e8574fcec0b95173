#include <math.h>

#include "core/random.h"
#include "core/sensor.h"
#include "tests/support/testing.h"

static vn_point moved(vn_sensor sensor, vn_point point)
{
    const vn_mounting mounting = vn_mounting_of(&sensor);
    return vn_point_to_model(&mounting, &point);
}

static vn_sensor turned(double roll, double pitch, double yaw)
{
    return (vn_sensor){1, VN_MODEL_HEIGHT, {roll, pitch, yaw}};
}

static void assert_at(vn_point point, float x, float y, float z)
{
    assert_near(hypotf(hypotf(point.x - x, point.y - y), point.z - z), 0, 1e-4);
}

TEST(kittis_sensor_changes_nothing)
{
    const vn_point point = {12.345F, -39.999996F, -1.7F, 0.37F};
    const vn_point same = moved(VN_KITTI_SENSOR, point);
    assert_memory_equal(&same, &point, sizeof point);
}

TEST(the_ground_and_the_brightest_return_land_where_the_model_expects_them)
{
    vn_point ground = moved((vn_sensor){.intensity_scale = 255, .height = 0.4}, (vn_point){5, 1, -0.4F, 255});
    assert_at(ground, 5, 1, (float)-VN_MODEL_HEIGHT);
    assert_near(ground.intensity, 1, 0);
}

TEST(a_mounting_turns_about_x_then_y_then_z)
{
    const vn_point point = {1, 2, 3, 0};
    assert_at(moved(turned(90, 0, 0), point), 1, -3, 2);
    assert_at(moved(turned(0, 90, 0), point), 3, 2, -1);
    assert_at(moved(turned(0, 0, 90), point), -2, 1, 3);

    vn_point by_steps = moved(turned(0, 0, 50), moved(turned(0, -20, 0), moved(turned(35, 0, 0), point)));
    assert_at(moved(turned(35, -20, 50), point), by_steps.x, by_steps.y, by_steps.z);
}

TEST(a_box_follows_its_points_and_comes_back_from_any_mounting)
{
    vn_random random = vn_random_stream(1, "mountings", 0);
    for (size_t round = 0; round < 1000; round++) {
        vn_sensor sensor = {1, vn_random_uniform(&random, 0, 6), {round % 2 ? 180 : 0}};
        sensor.rotation[0] += vn_random_uniform(&random, -40, 40);
        sensor.rotation[1] = vn_random_uniform(&random, -40, 40);
        sensor.rotation[2] = vn_random_uniform(&random, -180, 180);
        const vn_mounting mounting = vn_mounting_of(&sensor);
        const vn_box box = {20, -7, 1, 4, 2, 1.5F, (float)vn_random_uniform(&random, -M_PI, M_PI)};

        vn_box inside = vn_box_to_model(&mounting, &box);
        vn_point centre = moved(sensor, (vn_point){box.x, box.y, box.z, 0});
        vn_point nose = moved(sensor, (vn_point){box.x + cosf(box.yaw), box.y + sinf(box.yaw), box.z, 0});
        assert_at(centre, inside.x, inside.y, inside.z);
        assert_true((nose.x - centre.x) * cosf(inside.yaw) + (nose.y - centre.y) * sinf(inside.yaw) > 0.5F);

        vn_box back = vn_box_to_sensor(&mounting, &inside);
        assert_at((vn_point){back.x, back.y, back.z, 0}, box.x, box.y, box.z);
        assert_at((vn_point){back.length, back.width, back.height, 0}, box.length, box.width, box.height);
        assert_near(remainder(back.yaw - box.yaw, 2 * M_PI), 0, 1e-5);
    }
}

TEST(a_point_is_finite_only_if_all_its_values_are)
{
    assert_true(vn_point_is_finite(&(vn_point){1, 2, 3, 4}));
    assert_false(vn_point_is_finite(&(vn_point){NAN, 2, 3, 4}));
    assert_false(vn_point_is_finite(&(vn_point){1, INFINITY, 3, 4}));
    assert_false(vn_point_is_finite(&(vn_point){1, 2, -INFINITY, 4}));
    assert_false(vn_point_is_finite(&(vn_point){1, 2, 3, NAN}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kittis_sensor_changes_nothing),
        cmocka_unit_test(the_ground_and_the_brightest_return_land_where_the_model_expects_them),
        cmocka_unit_test(a_mounting_turns_about_x_then_y_then_z),
        cmocka_unit_test(a_box_follows_its_points_and_comes_back_from_any_mounting),
        cmocka_unit_test(a_point_is_finite_only_if_all_its_values_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
