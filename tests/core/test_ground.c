#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/ground.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/sensor_fit.h"
#include "datasets/simulator/simulator.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"

enum {
    POINTS = 20000
};

static vn_point points[POINTS];
static const vn_cloud cloud = {points, .count = POINTS};

typedef struct {
    double height, slope_x, slope_y;
    double half_view, reach; /* radians, metres */
    double brightest;
} terrain;

static const terrain kitti_like = {.height = VN_MODEL_HEIGHT, .half_view = 0.7, .reach = 60, .brightest = 1};

/* A third of the points are ground, a third a flat roof above it, and a third anywhere in the 3 m above it. */
static void scatter(const terrain *land, vn_random *random)
{
    for (size_t i = 0; i < POINTS; i++) {
        double range = 1.5 * pow(land->reach / 1.5, vn_random_uniform(random, 0, 1));
        double azimuth = vn_random_uniform(random, -land->half_view, land->half_view);
        double above = i % 3 == 0   ? 0.02 * vn_random_normal(random)
                       : i % 3 == 1 ? 1.5
                                    : vn_random_uniform(random, 0, 3);
        if (fmod(range, 4) < 1 && above < 1)
            above = 1.5; /* the roof hides the ground */

        double x = range * cos(azimuth);
        double y = range * sin(azimuth);
        points[i] =
            (vn_point){(float)x, (float)y, (float)(above - land->height + land->slope_x * x + land->slope_y * y),
                       (float)vn_random_uniform(random, 0, land->brightest)};
    }
}

static char heard[4096];

static void hear(void *context __attribute__((unused)), const char *message)
{
    snprintf(heard + strlen(heard), sizeof heard - strlen(heard), "%s\n", message);
}

static const char *notices_for(const vn_sensor *sensor, const vn_cloud *scan, bool has_intensity,
                               vn_sensor_warnings *sent)
{
    heard[0] = '\0';
    vn_sensor_check(sensor, "scan.bin", scan, has_intensity, sent, &(vn_reporter){.notice = hear});
    return heard;
}

TEST(ground_is_found_at_any_height_slope_and_view)
{
    for (uint64_t trial = 0; trial < 200; trial++) {
        vn_random random = vn_random_stream(1, "terrain", trial);
        terrain land = {.half_view = trial % 2 ? M_PI : 0.7, .reach = trial % 3 ? 70 : 8};
        land.height = vn_random_uniform(&random, 0, 4.2);
        land.slope_x = vn_random_uniform(&random, -0.12, 0.12);
        land.slope_y = vn_random_uniform(&random, -0.12, 0.12);
        scatter(&land, &random);

        vn_ground ground = vn_ground_of(&cloud, &VN_KITTI_SENSOR);
        assert_true(ground.found);
        assert_near(ground.sensor_height, land.height, 0.06);
        assert_near(vn_ground_z(&ground, 6, 2), 6 * land.slope_x + 2 * land.slope_y - land.height, 0.06);
    }
}

TEST(ground_is_found_in_streets_with_any_number_of_beams)
{
    vn_error error;
    for (size_t index = 0; index < 12; index++) {
        vn_scene scene;
        assert_ok(vn_scene_simulate(&(vn_simulation){.beams = (size_t)16 << index % 3}, index, &scene, &error));
        vn_ground ground = vn_ground_of(&(vn_cloud){scene.points, .count = scene.point_count}, &VN_KITTI_SENSOR);
        assert_true(ground.found);
        assert_near(ground.sensor_height, VN_MODEL_HEIGHT, 0.1);
        vn_scene_free(&scene);
    }
}

TEST(the_plane_is_in_the_models_frame_for_an_upside_down_sensor)
{
    vn_random random = {2};
    scatter(&(terrain){.height = 0.4, .slope_y = 0.05, .half_view = M_PI, .reach = 30}, &random);
    for (size_t i = 0; i < POINTS; i++)
        points[i] = (vn_point){points[i].x, -points[i].y, -points[i].z, 0};

    vn_ground ground = vn_ground_of(&cloud, &(vn_sensor){.intensity_scale = 1, .height = 0.4, .rotation = {180}});
    assert_near(ground.level, -VN_MODEL_HEIGHT, 0.04);
    assert_near(ground.slope_y, 0.05, 0.005);
}

TEST(no_ground_is_found_in_nothing_a_wall_or_a_fog)
{
    assert_false(vn_ground_of(&(vn_cloud){NULL, .count = 0}, &VN_KITTI_SENSOR).found);

    vn_random random = {3};
    for (size_t i = 0; i < POINTS; i++)
        points[i] = (vn_point){5, (float)vn_random_uniform(&random, -20, 20), (float)(i % 7) - 3, 0};
    assert_false(vn_ground_of(&cloud, &VN_KITTI_SENSOR).found);

    for (size_t i = 0; i < POINTS; i++) {
        points[i].x = (float)vn_random_uniform(&random, -40, 40);
        points[i].z = (float)vn_random_uniform(&random, -5, 15);
    }
    assert_false(vn_ground_of(&cloud, &VN_KITTI_SENSOR).found);
    assert_string_equal(notices_for(&VN_KITTI_SENSOR, &cloud, true, &(vn_sensor_warnings){0}), "");
}

TEST(wild_points_raise_no_alarm_and_nothing_is_allocated)
{
    const float wild[] = {NAN, INFINITY, -INFINITY, 3e38F, -3e38F};
    vn_random random = {4};
    scatter(&kitti_like, &random);
    for (size_t i = 0; i < 600; i++) {
        vn_point *point = &points[vn_random_below(&random, POINTS)];
        float *fields[] = {&point->x, &point->y, &point->z, &point->intensity};
        *fields[i % 4] = wild[i % 5];
    }

    size_t allocations = fault_calls(FAULT_ALLOCATION);
    assert_true(vn_ground_of(&cloud, &VN_KITTI_SENSOR).found);
    assert_string_equal(notices_for(&VN_KITTI_SENSOR, &cloud, true, &(vn_sensor_warnings){0}), "");
    assert_int_equal(fault_calls(FAULT_ALLOCATION), allocations);
}

TEST(a_robots_low_mount_is_warned_of_once_with_a_value_that_ends_the_warning)
{
    vn_random random = {5};
    scatter(&(terrain){.height = 0.4, .half_view = M_PI, .reach = 20, .brightest = 1}, &random);

    vn_sensor_warnings sent = {0};
    vn_sensor sensor = VN_KITTI_SENSOR;
    assert_contains(notices_for(&sensor, &cloud, true, &sent), "--sensor-height ");
    sensor.height = strtod(strstr(heard, "--sensor-height ") + strlen("--sensor-height "), NULL);
    assert_near(sensor.height, 0.4, 0.04);
    assert_true(sent.height && !sent.intensity);

    assert_string_equal(notices_for(&VN_KITTI_SENSOR, &cloud, true, &sent), "");
    assert_string_equal(notices_for(&sensor, &cloud, true, &(vn_sensor_warnings){0}), "");
}

TEST(a_tilted_mount_is_warned_of_once_with_a_rotation_that_ends_the_warning)
{
    vn_random random = {7};
    scatter(&(terrain){.height = 1.73, .slope_x = 0.2, .slope_y = -0.1, .half_view = M_PI, .reach = 20}, &random);

    vn_sensor_warnings sent = {0};
    vn_sensor sensor = {1, VN_MODEL_HEIGHT, {0, 0, 90}};
    assert_contains(notices_for(&sensor, &cloud, false, &sent), "tilted by 13 degrees");
    char *at = strstr(heard, "--sensor-rotation") + strlen("--sensor-rotation");
    vn_sensor advised = sensor;
    for (size_t axis = 0; axis < 3; axis++)
        advised.rotation[axis] = strtod(at + 1, &at);
    assert_near(advised.rotation[2], 90, 0);

    assert_string_equal(notices_for(&sensor, &cloud, false, &sent), "");
    assert_string_equal(notices_for(&advised, &cloud, false, &(vn_sensor_warnings){0}), "");
}

TEST(intensities_on_another_scale_are_warned_of_with_the_scale_to_give)
{
    const struct {
        double stated, brightest, advised;
    } cases[] = {{1, 255, 255}, {1, 120, 255}, {1, 3300, 3300}, {1, 60000, 65535}, {255, 1, 1}, {65535, 255, 255}};

    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        vn_random random = {6};
        terrain land = kitti_like;
        land.brightest = cases[i].brightest;
        scatter(&land, &random);

        char advice[64];
        snprintf(advice, sizeof advice, "--intensity-scale %g,", cases[i].advised);
        vn_sensor sensor = {.intensity_scale = cases[i].stated, .height = VN_MODEL_HEIGHT};
        vn_sensor_warnings sent = {0};
        assert_string_equal(notices_for(&sensor, &cloud, false, &sent), "");
        assert_contains(notices_for(&sensor, &cloud, true, &sent), advice);
        assert_string_equal(notices_for(&sensor, &cloud, true, &sent), "");

        sensor.intensity_scale = cases[i].advised;
        assert_string_equal(notices_for(&sensor, &cloud, true, &(vn_sensor_warnings){0}), "");
    }
}

static size_t check_real_scans(const char *name)
{
    vn_error error;
    vn_path folder = shared_path(name);
    DIR *listing = opendir(folder.text);
    size_t checked = 0;
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!strstr(entry->d_name, ".bin"))
            continue;

        vn_path path;
        vn_bytes bytes;
        assert_ok(vn_path_format(&path, &error, "%s/%s", folder.text, entry->d_name));
        assert_ok(vn_file_load(path.text, 8 * VN_MIB, &bytes, &error));
        vn_cloud scan = {(const void *)bytes.data, .count = bytes.size / sizeof(vn_point)};
        assert_string_equal(notices_for(&VN_KITTI_SENSOR, &scan, true, &(vn_sensor_warnings){0}), "");

        vn_sensor robot = {.intensity_scale = 1, .height = 0.4};
        assert_contains(notices_for(&robot, &scan, true, &(vn_sensor_warnings){0}), "--sensor-height 1.");
        free(bytes.data);
        checked++;
    }
    if (listing)
        closedir(listing);
    return checked;
}

TEST(real_scans_raise_an_alarm_only_for_a_wrong_height)
{
    assert_true(check_real_scans("kitti/scans/training/velodyne") > 0);
    assert_true(check_real_scans("kitti/full") > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ground_is_found_at_any_height_slope_and_view),
        cmocka_unit_test(ground_is_found_in_streets_with_any_number_of_beams),
        cmocka_unit_test(the_plane_is_in_the_models_frame_for_an_upside_down_sensor),
        cmocka_unit_test(no_ground_is_found_in_nothing_a_wall_or_a_fog),
        cmocka_unit_test(wild_points_raise_no_alarm_and_nothing_is_allocated),
        cmocka_unit_test(a_robots_low_mount_is_warned_of_once_with_a_value_that_ends_the_warning),
        cmocka_unit_test(a_tilted_mount_is_warned_of_once_with_a_rotation_that_ends_the_warning),
        cmocka_unit_test(intensities_on_another_scale_are_warned_of_with_the_scale_to_give),
        cmocka_unit_test(real_scans_raise_an_alarm_only_for_a_wrong_height),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
