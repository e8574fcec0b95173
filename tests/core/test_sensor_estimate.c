#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/points.h"
#include "core/random.h"
#include "core/sensor_estimate.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"

enum {
    RAYS = 8192,
    MAX_BLOCKS = 48,
    TRIALS = 120
};

static const double degree = M_PI / 180;
static const vn_sensor_parts everything = {true, true, true};

/* Scenes are made of upright blocks, with the ground at z = 0 and the sensor over the origin. */
typedef struct {
    double low[3], high[3];
} block;

typedef struct {
    block blocks[MAX_BLOCKS];
    size_t count;
} scene;

typedef struct {
    size_t beams;
    double lowest, highest, half_view; /* degrees */
} lidar;

static const lidar lidars[] = {{16, -15, 15, 180},  {32, -30, 10, 180}, {64, -25, 2, 40},
                               {128, -22, 22, 180}, {64, -13, 13, 60},  {96, -19, 19, 19}};
static const block ground = {{-200, -200, -1}, {200, 200, 0}};

static vn_point points[RAYS];

static void put(scene *world, double x, double y, double length, double width, double height)
{
    world->blocks[world->count++] =
        (block){{x - length / 2, y - width / 2, -50}, {x + length / 2, y + width / 2, height}};
}

/* Two walls, four lanes of traffic, and the roof of the sensor's own vehicle. */
static scene street(double sensor_height, vn_random *random)
{
    scene world = {{ground}, 1};
    put(&world, 0, vn_random_uniform(random, 10, 20), 200, 1, 12);
    put(&world, 0, vn_random_uniform(random, -20, -10), 200, 1, 12);
    if (sensor_height > 1.5)
        put(&world, 0.7 - sensor_height, 0, 2 * sensor_height, 2.2, sensor_height - 0.4);
    for (size_t car = 0; car < 24; car++) {
        const double lanes[] = {-7, -3.5, 3.5, 7};
        put(&world, vn_random_uniform(random, -50, 50), lanes[car % 4], 4.4, 1.8, car % 8 ? 1.5 : 3.2);
    }
    return world;
}

static scene walls(vn_random *random)
{
    scene world = {0};
    put(&world, vn_random_uniform(random, 4, 12), 0, 1, 40, 50);
    put(&world, vn_random_uniform(random, -12, -4), 0, 1, 40, 50);
    put(&world, 0, vn_random_uniform(random, 4, 12), 40, 1, 50);
    put(&world, 0, vn_random_uniform(random, -12, -4), 40, 1, 50);
    return world;
}

static double distance_along(const scene *world, const double origin[3], const double ray[3])
{
    double nearest = INFINITY;
    for (size_t i = 0; i < world->count; i++) {
        double enter = 0;
        double leave = nearest;
        for (size_t axis = 0; axis < 3 && enter < leave; axis++) {
            const block *b = &world->blocks[i];
            double in = ((ray[axis] < 0 ? b->high : b->low)[axis] - origin[axis]) / ray[axis];
            double out = ((ray[axis] < 0 ? b->low : b->high)[axis] - origin[axis]) / ray[axis];
            enter = in > enter ? in : enter;
            leave = out < leave ? out : leave;
        }
        nearest = enter < leave ? enter : nearest;
    }
    return nearest;
}

/* Rays that hit nothing give points that are not finite, as in an organised cloud. */
static vn_points scan(const scene *world, const lidar *model, const vn_sensor *sensor, vn_random *random)
{
    const vn_mounting mounting = vn_mounting_of(sensor);
    for (size_t i = 0; i < RAYS; i++) {
        double beam = (double)(i % model->beams) / (double)(model->beams - 1);
        double elevation = (model->lowest + beam * (model->highest - model->lowest)) * degree;
        double azimuth = (2.0 * (double)i / RAYS - 1) * model->half_view * degree;
        double own[3] = {cos(elevation) * cos(azimuth), cos(elevation) * sin(azimuth), sin(elevation)};
        double ray[3] = {0};
        for (size_t entry = 0; entry < 9; entry++)
            ray[entry / 3] += mounting.rotation[entry / 3][entry % 3] * own[entry % 3];

        double range = distance_along(world, (double[]){0, 0, sensor->height}, ray) + 0.02 * vn_random_normal(random);
        points[i] = (vn_point){(float)(range * own[0]), (float)(range * own[1]), (float)(range * own[2]),
                               (float)(sensor->intensity_scale * vn_random_uniform(random, 0, 0.7))};
    }
    return vn_points_of((vn_cloud){points, .count = RAYS});
}

/* A lidar that looks one way looks along the street, and not at the sky. */
static vn_sensor any_mounting(const lidar *model, vn_random *random)
{
    bool spins = model->half_view == 180;
    return (vn_sensor){255,
                       vn_random_uniform(random, 0.3, 5),
                       {vn_random_uniform(random, -18, 18), vn_random_uniform(random, spins ? -18 : 0, 18),
                        vn_random_uniform(random, -1, 1) * (spins ? 180 : 10)}};
}

static void assert_mounted_within(const vn_sensor_estimate *estimate, const vn_sensor *truth, double metres,
                                  double degrees)
{
    assert_int_equal(estimate->ground, VN_GROUND_FOUND);
    assert_near(estimate->sensor.height, truth->height, metres);
    for (size_t axis = 0; axis < 3; axis++)
        assert_near(remainder(estimate->sensor.rotation[axis] - truth->rotation[axis], 360), 0, degrees);
}

static void assert_mounted(const vn_sensor_estimate *estimate, const vn_sensor *truth)
{
    assert_mounted_within(estimate, truth, 0.1, 0.5);
}

static size_t points_on_the_ground(const vn_sensor *sensor)
{
    const vn_mounting mounting = vn_mounting_of(sensor);
    size_t count = 0;
    for (size_t i = 0; i < RAYS; i++)
        count += fabs(vn_point_to_model(&mounting, &points[i]).z + VN_MODEL_HEIGHT) < 0.05;
    return count;
}

/* A truck's roof and the walls can hide nearly all of the ground. Only then may it be missed, or found roughly. */
TEST(any_lidar_at_any_height_and_tilt_is_found_in_traffic)
{
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        vn_random random = vn_random_stream(1, "street", trial);
        const lidar *model = &lidars[trial % VN_COUNT(lidars)];
        const vn_sensor truth = any_mounting(model, &random);
        const scene world = street(truth.height, &random);
        const vn_points seen = scan(&world, model, &truth, &random);

        const vn_sensor stated = {1, VN_MODEL_HEIGHT, {0, 0, truth.rotation[2]}};
        const vn_sensor_estimate estimate = vn_sensor_estimate_of(&seen, &stated, everything);
        if (points_on_the_ground(&truth) > RAYS / 20)
            assert_mounted(&estimate, &truth);
        else if (estimate.ground == VN_GROUND_FOUND)
            assert_mounted_within(&estimate, &truth, 0.5, 2);
        assert_near(estimate.sensor.intensity_scale, 255, 0);
        assert_false(estimate.indoors);
    }
}

static vn_points street_from(const vn_sensor *sensor)
{
    vn_random random = {2};
    const scene world = street(sensor->height, &random);
    return scan(&world, &lidars[3], sensor, &random);
}

TEST(a_scan_whose_origin_is_on_the_ground_has_no_height)
{
    const vn_points seen = street_from(&(vn_sensor){1, 2.1, {0}});
    for (size_t i = 0; i < RAYS; i++)
        points[i].z += 2.1F;

    const vn_sensor_estimate estimate = vn_sensor_estimate_of(&seen, &VN_KITTI_SENSOR, everything);
    assert_mounted(&estimate, &(vn_sensor){.height = 0});
}

TEST(an_upside_down_sensor_is_found_only_if_stated_and_keeps_its_heading)
{
    const vn_sensor stated[] = {{1, 1, {180, 0, 30}}, {1, 1, {0, 180, 30}}};
    for (size_t i = 0; i < VN_COUNT(stated); i++) {
        const vn_sensor truth = {1, 1.2, {stated[i].rotation[0] + 7, stated[i].rotation[1] - 9, 30}};
        const vn_points seen = street_from(&truth);
        const vn_sensor_estimate estimate = vn_sensor_estimate_of(&seen, &stated[i], everything);
        assert_mounted(&estimate, &truth);
        assert_int_equal(vn_sensor_estimate_of(&seen, &VN_KITTI_SENSOR, everything).ground, VN_GROUND_NO_LEVEL_SURFACE);
    }
}

TEST(parts_that_are_not_wanted_stay_as_stated)
{
    const vn_points seen = street_from(&(vn_sensor){255, 3, {5, -12, 40}});
    const vn_sensor stated = {7, 1, {1, 2, 3}};
    const vn_sensor whole = vn_sensor_estimate_of(&seen, &stated, everything).sensor;
    for (unsigned bits = 0; bits < 8; bits++) {
        const vn_sensor_parts wanted = {bits & 1, bits & 2, bits & 4};
        const vn_sensor got = vn_sensor_estimate_of(&seen, &stated, wanted).sensor;
        assert_near(got.height, wanted.height ? whole.height : 1, 0);
        assert_memory_equal(got.rotation, wanted.tilt ? whole.rotation : stated.rotation, sizeof got.rotation);
        assert_near(got.intensity_scale, wanted.intensity_scale ? 255 : 7, 0);
    }
}

static void assert_no_ground(const vn_points *seen, vn_ground_outcome cause)
{
    const vn_sensor stated = {1, 0.9, {1, 2, 3}};
    const vn_sensor_estimate estimate = vn_sensor_estimate_of(seen, &stated, (vn_sensor_parts){true, true, false});
    assert_int_equal(estimate.ground, cause);
    assert_memory_equal(&estimate.sensor, &stated, sizeof stated);
}

TEST(walls_are_no_ground_until_they_have_a_floor_and_a_ceiling_makes_it_indoors)
{
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        vn_random random = vn_random_stream(3, "room", trial);
        const lidar *model = &lidars[trial % VN_COUNT(lidars)];
        scene world = walls(&random);
        vn_sensor truth = any_mounting(model, &random);
        vn_points seen = scan(&world, model, &truth, &random);
        assert_no_ground(&seen, VN_GROUND_NO_LEVEL_SURFACE);

        truth.height = vn_random_uniform(&random, 0.3, 1.2);
        const vn_sensor stated = {1, VN_MODEL_HEIGHT, {0, 0, truth.rotation[2]}};
        world.blocks[0] = ground; /* in place of a wall */
        for (size_t ceilings = 0; ceilings < 2 && model == &lidars[3]; ceilings++) {
            seen = scan(&world, model, &truth, &random);
            const vn_sensor_estimate estimate = vn_sensor_estimate_of(&seen, &stated, everything);
            assert_mounted(&estimate, &truth);
            assert_int_equal(estimate.indoors, ceilings);
            world.blocks[world.count++] = (block){{-20, -20, vn_random_uniform(&random, 2.3, 2.8)}, {20, 20, 3}};
        }
    }
}

TEST(walls_all_round_make_it_indoors_for_a_lidar_that_sees_no_ceiling)
{
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        vn_random random = vn_random_stream(5, "walled", trial);
        scene world = walls(&random);
        world.blocks[world.count++] = ground;
        const vn_sensor truth = {1, vn_random_uniform(&random, 0.3, 0.6), {0, 0, vn_random_uniform(&random, 0, 90)}};
        const vn_points seen = scan(&world, &lidars[trial % 2], &truth, &random);
        assert_true(vn_sensor_estimate_of(&seen, &VN_KITTI_SENSOR, everything).indoors);
    }
}

TEST(empty_zero_filled_and_wild_scans_have_too_few_points)
{
    assert_no_ground(&(vn_points){0}, VN_GROUND_TOO_FEW_POINTS);

    const float fillings[] = {0, NAN, INFINITY, -INFINITY, 3e38F};
    for (size_t kind = 0; kind < VN_COUNT(fillings); kind++) {
        const vn_points seen = street_from(&VN_KITTI_SENSOR);
        for (size_t i = 40; i < RAYS; i++)
            points[i] = (vn_point){fillings[kind], fillings[kind], fillings[kind], fillings[kind]};
        assert_no_ground(&seen, VN_GROUND_TOO_FEW_POINTS);
    }
}

TEST(any_bits_give_a_finite_sensor)
{
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        vn_random random = vn_random_stream(4, "bits", trial);
        const vn_points seen = street_from(&VN_KITTI_SENSOR);
        for (size_t i = 0; i < trial * trial * 8; i++)
            ((unsigned char *)points)[vn_random_below(&random, sizeof points)] = (unsigned char)vn_random_bits(&random);

        const vn_sensor got = vn_sensor_estimate_of(&seen, &VN_KITTI_SENSOR, everything).sensor;
        assert_true(got.intensity_scale >= 1 && got.intensity_scale <= VN_NO_INTENSITY);
        assert_true(fabs(got.height) <= 10 && fabs(got.rotation[0]) <= 40 && fabs(got.rotation[1]) <= 40);
    }
}

TEST(the_scale_is_that_of_most_returns)
{
    const double cases[][2] = {{1, 1}, {30, 255}, {255, 255}, {3000, 2100}, {65535, 65535}, {0, VN_NO_INTENSITY}};
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        const vn_points seen = street_from(&(vn_sensor){cases[i][0], 2, {0}});
        for (size_t reflector = 0; reflector < RAYS; reflector += 301)
            points[reflector].intensity *= 1000;
        assert_near(vn_sensor_estimate_of(&seen, &VN_KITTI_SENSOR, everything).sensor.intensity_scale, cases[i][1], 0);
    }

    const vn_points seen = street_from(&VN_KITTI_SENSOR);
    for (size_t i = 0; i < RAYS; i++)
        points[i].intensity = 100;
    assert_near(vn_sensor_estimate_of(&seen, &VN_KITTI_SENSOR, everything).sensor.intensity_scale, VN_NO_INTENSITY, 0);
}

TEST(strided_points_give_the_same_bits_and_nothing_is_allocated)
{
    static double wide[RAYS][5];
    const vn_points seen = street_from(&(vn_sensor){255, 0.5, {-8, 3, 0}});
    for (size_t i = 0; i < RAYS; i++)
        memcpy(wide[i], (double[]){points[i].intensity, points[i].z, points[i].y, points[i].x}, 4 * sizeof(double));
    const vn_points strided = {.data = wide,
                               .count = RAYS,
                               .stride = sizeof wide[0],
                               .x = {.offset = 24, .type = VN_FLOAT64},
                               .y = {.offset = 16, .type = VN_FLOAT64},
                               .z = {.offset = 8, .type = VN_FLOAT64},
                               .intensity = {.type = VN_FLOAT64}};

    size_t allocations = fault_calls(FAULT_ALLOCATION);
    const vn_sensor first = vn_sensor_estimate_of(&seen, &VN_KITTI_SENSOR, everything).sensor;
    const vn_sensor second = vn_sensor_estimate_of(&strided, &VN_KITTI_SENSOR, everything).sensor;
    assert_memory_equal(&first, &second, sizeof first);
    assert_int_equal(fault_calls(FAULT_ALLOCATION), allocations);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_lidar_at_any_height_and_tilt_is_found_in_traffic),
        cmocka_unit_test(a_scan_whose_origin_is_on_the_ground_has_no_height),
        cmocka_unit_test(an_upside_down_sensor_is_found_only_if_stated_and_keeps_its_heading),
        cmocka_unit_test(parts_that_are_not_wanted_stay_as_stated),
        cmocka_unit_test(walls_are_no_ground_until_they_have_a_floor_and_a_ceiling_makes_it_indoors),
        cmocka_unit_test(walls_all_round_make_it_indoors_for_a_lidar_that_sees_no_ceiling),
        cmocka_unit_test(empty_zero_filled_and_wild_scans_have_too_few_points),
        cmocka_unit_test(any_bits_give_a_finite_sensor),
        cmocka_unit_test(the_scale_is_that_of_most_returns),
        cmocka_unit_test(strided_points_give_the_same_bits_and_nothing_is_allocated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
