#include <math.h>

#include "core/box.h"
#include "core/random.h"
#include "tests/support/testing.h"

static float uniform(vn_random *random, double low, double high)
{
    return (float)vn_random_uniform(random, low, high);
}

static vn_box random_box(vn_random *random)
{
    vn_box box;
    box.x = uniform(random, 38, 42);
    box.y = uniform(random, -22, -18);
    box.z = uniform(random, -1, 1);
    box.length = uniform(random, 1, 6);
    box.width = uniform(random, 1, 4);
    box.height = uniform(random, 1, 3);
    box.yaw = uniform(random, -7, 7);
    return box;
}

static void assert_iou(vn_box a, vn_box b, double bev, double volume)
{
    assert_near(vn_box_iou_bev(&a, &b), bev, 1e-5);
    assert_near(vn_box_iou_bev(&b, &a), bev, 1e-5);
    assert_near(vn_box_iou_3d(&a, &b), volume, 1e-5);
    assert_near(vn_box_iou_3d(&b, &a), volume, 1e-5);
}

TEST(a_box_overlaps_itself_wholly_also_when_turned_by_pi)
{
    vn_random random = vn_random_stream(1, "selves", 0);
    vn_box box = {-49.3915F, 17.5002F, 0, 6.41644F, 2.78625F, 2, 3.13511F};
    for (size_t round = 0; round < 2000; round++) {
        vn_box turned = box;
        turned.yaw += (float)M_PI;
        vn_box crosswise = {box.x, box.y, box.z, box.width, box.length, box.height, box.yaw + (float)M_PI_2};
        assert_iou(box, box, 1, 1);
        assert_iou(box, turned, 1, 1);
        assert_iou(box, crosswise, 1, 1);
        box = random_box(&random);
    }
}

TEST(plain_cases_have_their_known_overlaps)
{
    const vn_box cube = {0, 0, 0, 2, 2, 2, 0};
    assert_iou(cube, (vn_box){1, 0, 0, 2, 2, 2, 0}, 1.0 / 3, 1.0 / 3);
    assert_iou(cube, (vn_box){0, 0, 1, 2, 2, 2, 0}, 1, 1.0 / 3);
    assert_iou(cube, (vn_box){0, 0, 3, 2, 2, 2, 0}, 1, 0);
    assert_iou(cube, (vn_box){0, 0, 0, 1, 1, 1, 0.3F}, 0.25, 0.125);
    assert_iou(cube, (vn_box){0, 0, 0, 2, 2, 2, (float)M_PI_4}, M_SQRT1_2, M_SQRT1_2);
    assert_iou(cube, (vn_box){2, 0, 0, 2, 2, 2, 0}, 0, 0);
    assert_iou(cube, (vn_box){2, 2, 0, 2, 2, 2, 0}, 0, 0);
    assert_iou((vn_box){0}, (vn_box){0}, 0, 0);
}

TEST(yaw_turns_from_x_towards_y)
{
    const vn_box_interior rod = vn_box_interior_of(&(vn_box){0, 0, 0, 10, 1, 1, (float)M_PI_4});
    assert_true(vn_box_contains(&rod, &(vn_point){3, 3, 0.5F, 0}));
    assert_false(vn_box_contains(&rod, &(vn_point){3, -3, 0, 0}));
    assert_false(vn_box_contains(&rod, &(vn_point){4, 4, 0, 0}));
    assert_false(vn_box_contains(&rod, &(vn_point){3, 3, 0.6F, 0}));
    assert_false(vn_box_contains(&rod, &(vn_point){NAN, 0, 0, 0}));
}

/* The share of random points in `a` that lie in `b`. */
static double sampled_share(vn_random *random, const vn_box *a, const vn_box *b)
{
    const vn_box_interior interior = vn_box_interior_of(b);
    const size_t samples = 20000;
    size_t inside = 0;
    for (size_t i = 0; i < samples; i++) {
        float along = a->length * uniform(random, -0.5, 0.5);
        float across = a->width * uniform(random, -0.5, 0.5);
        vn_point point = {a->x + along * cosf(a->yaw) - across * sinf(a->yaw),
                          a->y + along * sinf(a->yaw) + across * cosf(a->yaw),
                          a->z + a->height * uniform(random, -0.5, 0.5), 0};
        inside += vn_box_contains(&interior, &point);
    }
    return (double)inside / (double)samples;
}

TEST(overlaps_agree_with_counting_points)
{
    vn_random random = vn_random_stream(1, "pairs", 0);
    size_t overlapping = 0;
    for (size_t round = 0; round < 100; round++) {
        vn_box a = random_box(&random);
        vn_box b = random_box(&random);
        double a_volume = a.length * a.width * a.height;
        double iou = vn_box_iou_3d(&a, &b);
        double shared = iou / (1 + iou) * (a_volume + b.length * b.width * b.height);
        assert_near(shared / a_volume, sampled_share(&random, &a, &b), 0.015);
        overlapping += iou > 0.05;

        vn_footprint first = vn_footprint_of(&a);
        vn_footprint second = vn_footprint_of(&b);
        double area = vn_footprint_intersection(&first, &second);
        b.height = 100;
        assert_near(area / (a.length * a.width), sampled_share(&random, &a, &b), 0.015);
        assert_near(vn_footprint_intersection(&second, &first), area, 1e-12);
    }
    assert_true(overlapping > 20);
}

TEST(wrapped_angles_lie_in_their_half_open_range)
{
    assert_near(vn_wrap_angle(M_PI, -M_PI, 2 * M_PI), -M_PI, 0);
    assert_near(vn_wrap_angle(-1e-20, 0, M_PI), 0, 0);

    vn_random random = vn_random_stream(1, "angles", 0);
    for (size_t round = 0; round < 1000; round++) {
        double angle = vn_random_uniform(&random, -100, 100);
        double wrapped = vn_wrap_angle(angle, -1, M_PI);
        assert_true(wrapped >= -1 && wrapped < M_PI - 1);
        assert_near(remainder(wrapped - angle, M_PI), 0, 1e-12);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_box_overlaps_itself_wholly_also_when_turned_by_pi),
        cmocka_unit_test(plain_cases_have_their_known_overlaps),
        cmocka_unit_test(yaw_turns_from_x_towards_y),
        cmocka_unit_test(overlaps_agree_with_counting_points),
        cmocka_unit_test(wrapped_angles_lie_in_their_half_open_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
