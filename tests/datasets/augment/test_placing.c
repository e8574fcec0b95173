#include <math.h>

#include "core/memory.h"
#include "core/random.h"
#include "datasets/augment/placing.h"
#include "tests/support/testing.h"

static const vn_box car = {10, 0, -1, 4, 2, 1.5F, 0};

/* Whether the ray to the point passes through the box, grown by `margin`, by walking along it. */
static bool plainly_hides(vn_box box, float margin, vn_point point)
{
    box.length += margin;
    box.width += margin;
    box.height += margin;
    vn_box_interior interior = vn_box_interior_of(&box);
    for (size_t step = 1; step <= 1000; step++) {
        float share = (float)step / 1000;
        if (vn_box_contains(&interior, &(vn_point){share * point.x, share * point.y, share * point.z, 0}))
            return true;
    }
    return false;
}

static float within(vn_random *random, double reach)
{
    return (float)vn_random_uniform(random, -reach, reach);
}

TEST(a_box_hides_the_points_whose_rays_pass_through_it)
{
    vn_random random = {1};
    size_t hidden = 0;
    for (size_t trial = 0; trial < 5000; trial++) {
        vn_box box = {within(&random, 8), within(&random, 8), -1, 4, 2, 1.5F, within(&random, 4)};
        vn_point point = {within(&random, 20), trial % 9 ? within(&random, 20) : 0, within(&random, 2) - 1, 0};
        vn_berth berth = vn_berth_of(&box);
        bool hides = vn_berth_hides(&berth, &point);
        if (hypotf(box.x, box.y) > 2.5F)
            assert_int_equal(hides, plainly_hides(box, hides ? 0.05F : -0.001F, point));
        hidden += hides;
    }
    assert_true(hidden > 100);

    vn_berth berth = vn_berth_of(&car);
    assert_false(vn_berth_hides(&berth, &(vn_point){NAN, 0, -1, 0}));
    assert_false(vn_berth_hides(&berth, &(vn_point){0}));
}

enum {
    RAYS = 90
};

/* Rays towards the car, of which the first `stopped` end on a wall before it, and the rest beyond it. */
static bool is_in_sight_past(size_t stopped)
{
    vn_point points[RAYS];
    for (size_t i = 0; i < RAYS; i++) {
        float x = i < stopped ? 5 : 15;
        points[i] = (vn_point){x, x * ((float)i / RAYS - 0.5F) / 5, -x / 10, 0};
    }
    return vn_box_is_in_sight(&car, &(vn_cloud){points, .count = RAYS});
}

TEST(a_box_is_in_sight_unless_most_rays_are_stopped_before_it)
{
    assert_true(vn_box_is_in_sight(&car, &(vn_cloud){0}));
    assert_true(is_in_sight_past(0));
    assert_true(is_in_sight_past(RAYS * 2 / 5));
    assert_false(is_in_sight_past(RAYS * 3 / 5));
}

/* The car's bottom, once it is seated over points at these two heights; NAN if it is refused. */
static double bottom_over(float low, float high)
{
    const vn_point points[] = {{9, 0.5F, low, 0}, {11, -0.5F, high, 0}, {10, 1.1F, -1, 0}, {10, 0, NAN, 0}};
    vn_box box = car;
    return vn_box_seat(&box, &(vn_cloud){points, .count = 4}) ? box.z - box.height / 2 : NAN;
}

TEST(a_box_is_seated_on_flat_ground_and_refused_where_something_stands)
{
    assert_near(bottom_over(-2.1F, -2), -2.05, 1e-5);
    assert_near(bottom_over(-1.5F, 0.5F), -1.5, 1e-5); /* a pavement under a tree */
    assert_near(bottom_over(-5, 2), -1.75, 1e-5);      /* no ground was seen there */
    assert_true(isnan(bottom_over(-1.75F, -1.4F)));
    assert_true(isnan(bottom_over(-1, -1)));
}

TEST(many_boxes_at_once_hold_the_points_that_each_holds_alone)
{
    vn_random random = {2};
    for (size_t trial = 0; trial < 40; trial++) {
        const double reach = trial % 2 ? 10 : 200;
        const size_t count = 1 + vn_random_below(&random, VN_BOXES_AT_ONCE + 9);
        vn_object objects[VN_BOXES_AT_ONCE + 9];
        for (size_t i = 0; i < count; i++)
            objects[i] =
                (vn_object){.box = {within(&random, reach), within(&random, reach), 0, 6 + within(&random, 5.9),
                                    2 + within(&random, 1.9), 2, within(&random, 4)}};

        vn_point points[1000] = {{NAN, 0, 0, 0}, {INFINITY, -INFINITY, 0, 0}, {0, 1e30F, 0, 0}};
        for (size_t i = 3; i < VN_COUNT(points); i++) {
            const vn_box *near = &objects[vn_random_below(&random, count)].box;
            points[i] = (vn_point){near->x + within(&random, 5), near->y + within(&random, 5), within(&random, 1.2), 0};
        }

        const vn_cloud cloud = {points, .count = VN_COUNT(points)};
        size_t counted[VN_BOXES_AT_ONCE];
        uint8_t holders[VN_COUNT(points)];
        vn_count_in_boxes(objects, count, &cloud, counted);
        vn_find_holders(objects, count, &cloud, holders);

        size_t expected[VN_BOXES_AT_ONCE] = {0};
        for (size_t i = 0; i < VN_COUNT(points); i++) {
            size_t first = VN_BOXES_AT_ONCE;
            for (size_t object = vn_min(count, VN_BOXES_AT_ONCE); object-- > 0;) {
                const vn_box_interior interior = vn_box_interior_of(&objects[object].box);
                first = vn_box_contains(&interior, &points[i]) ? object : first;
                expected[object] += first == object;
            }
            assert_int_equal(holders[i], first);
        }
        assert_memory_equal(counted, expected, sizeof expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_box_hides_the_points_whose_rays_pass_through_it),
        cmocka_unit_test(a_box_is_in_sight_unless_most_rays_are_stopped_before_it),
        cmocka_unit_test(a_box_is_seated_on_flat_ground_and_refused_where_something_stands),
        cmocka_unit_test(many_boxes_at_once_hold_the_points_that_each_holds_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
