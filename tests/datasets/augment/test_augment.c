#include <math.h>

#include "core/box.h"
#include "datasets/augment/augment.h"
#include "tests/support/testing.h"

enum {
    OBJECTS = 6,
    POINTS = 300,
};

/* Each point's intensity is its first index, and point i lies in the front half of object i % OBJECTS. */
typedef struct {
    vn_point points[POINTS];
    vn_object objects[OBJECTS];
} contents;

static vn_sample scatter(vn_random *random, contents *held)
{
    for (size_t i = 0; i < OBJECTS; i++) {
        float x = (float)vn_random_uniform(random, -60, 60);
        float y = (float)vn_random_uniform(random, -60, 60);
        held->objects[i] =
            (vn_object){{x, y, -1, 4, 1.5F, 2, (float)vn_random_uniform(random, -7, 7)}, .class_index = i % 3};
    }
    for (size_t i = 0; i < POINTS; i++) {
        const vn_box *box = &held->objects[i % OBJECTS].box;
        float ahead = (float)vn_random_uniform(random, 0.1, 1.99);
        float left = (float)vn_random_uniform(random, -0.74, 0.74);
        held->points[i] = (vn_point){box->x + ahead * cosf(box->yaw) - left * sinf(box->yaw),
                                     box->y + ahead * sinf(box->yaw) + left * cosf(box->yaw),
                                     box->z + (float)vn_random_uniform(random, -0.99, 0.99), (float)i};
    }
    return (vn_sample){held->points, NULL, POINTS, POINTS, .objects = held->objects, OBJECTS, OBJECTS};
}

TEST(every_point_is_kept_in_the_front_half_of_its_box)
{
    for (uint64_t trial = 0; trial < 320; trial++) {
        contents held;
        vn_random random = vn_random_stream(1, "augment", trial);
        vn_sample sample = scatter(&random, &held);
        vn_augmentation varied = {.mirror = trial & 1,
                                  .turn = trial & 2 ? M_PI : 0,
                                  .scale = trial & 4 ? 0.3 : 0,
                                  .lift = trial & 16 ? 3 : 0,
                                  .shuffle = trial & 8};
        vn_augment(&varied, &random, &sample);

        bool seen[POINTS] = {false};
        size_t in_place = 0;
        for (size_t i = 0; i < POINTS; i++) {
            const vn_point *point = &held.points[i];
            size_t origin = (size_t)point->intensity;
            vn_box_interior own = vn_box_interior_of(&held.objects[origin % OBJECTS].box);
            assert_true(vn_box_contains(&own, point));
            assert_true((point->x - own.box.x) * own.cos_yaw + (point->y - own.box.y) * own.sin_yaw > 0);
            assert_false(seen[origin]);
            seen[origin] = true;
            in_place += origin == i;
        }
        assert_true(varied.shuffle ? in_place < 10 : in_place == POINTS);
    }
}

TEST(mirrors_turns_and_scales_fill_their_stated_ranges)
{
    size_t mirrored = 0;
    double turns[2] = {0, 0};
    double scales[2] = {1, 1};
    vn_random random = {2};
    for (size_t trial = 0; trial < 2000; trial++) {
        vn_point axes[] = {{1, 0, 1, 0}, {0, 1, 0, 0}};
        vn_augment(&(vn_augmentation){.mirror = true, .turn = 0.7, .scale = 0.05}, &random,
                   &(vn_sample){.points = axes, .point_count = 2});
        mirrored += axes[1].y < 0;
        turns[0] = fmin(turns[0], atan2f(axes[0].y, axes[0].x));
        turns[1] = fmax(turns[1], atan2f(axes[0].y, axes[0].x));
        scales[0] = fmin(scales[0], axes[0].z);
        scales[1] = fmax(scales[1], axes[0].z);
    }
    assert_in_range(mirrored, 900, 1100);
    assert_near(turns[0], -0.7, 0.01);
    assert_near(turns[1], 0.7, 0.01);
    assert_near(scales[0], 0.95, 0.001);
    assert_near(scales[1], 1.05, 0.001);
}

TEST(all_zeros_changes_no_bit)
{
    contents held;
    vn_random random = {3};
    vn_sample sample = scatter(&random, &held);
    contents before = held;
    vn_augment(&(vn_augmentation){0}, &random, &sample);
    assert_memory_equal(held.points, before.points, sizeof held.points);
    for (size_t i = 0; i < OBJECTS; i++)
        assert_memory_equal(&held.objects[i].box, &before.objects[i].box, sizeof(vn_box));
}

TEST(lifts_and_gains_fill_their_stated_ranges)
{
    vn_point least = {.z = 9, .intensity = 9};
    vn_point most = {0};
    vn_random random = {4};
    for (size_t trial = 0; trial < 2000; trial++) {
        vn_point point = {1, 2, 3, 0.5F};
        vn_augment(&(vn_augmentation){.lift = 0.2, .brighten = 0.4}, &random,
                   &(vn_sample){.points = &point, .point_count = 1});
        assert_true(point.x == 1 && point.y == 2);
        least = (vn_point){.z = fminf(least.z, point.z), .intensity = fminf(least.intensity, point.intensity)};
        most = (vn_point){.z = fmaxf(most.z, point.z), .intensity = fmaxf(most.intensity, point.intensity)};
    }
    assert_near(least.z, 2.8, 0.002);
    assert_near(most.z, 3.2, 0.002);
    assert_near(least.intensity, 0.3, 0.002);
    assert_near(most.intensity, 0.7, 0.002);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_point_is_kept_in_the_front_half_of_its_box),
        cmocka_unit_test(mirrors_turns_and_scales_fill_their_stated_ranges),
        cmocka_unit_test(all_zeros_changes_no_bit),
        cmocka_unit_test(lifts_and_gains_fill_their_stated_ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
