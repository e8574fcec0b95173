#include <math.h>

#include "tests/support/losses.h"
#include "tests/support/scenes.h"
#include "tests/support/testing.h"

enum {
    MAP_VALUES = SCENE_CELLS * SCENE_CHANNELS,
    MAX_OBJECTS = 5,
};

static double map[MAP_VALUES];
static double gradient[MAP_VALUES];

/* Rounds take each loss through 0 to MAX_OBJECTS objects. Fills `map`. */
static const labelled_scan *scan_for(size_t round, double spread)
{
    static const vn_loss_kind kinds[] = {VN_SECOND_LOSS, VN_PAPER_LOSS, VN_QUALITY_LOSS};
    static vn_config config;
    static vn_anchors anchors;
    static vn_object objects[MAX_OBJECTS];
    static labelled_scan scan = {&anchors, objects, .weight = 0.25};

    vn_random random = vn_random_stream(1, "loss", round);
    anchors = scene_anchors(&config);
    config.loss = (vn_loss_config){kinds[round % VN_COUNT(kinds)], 1.75, 0.3};
    scan.object_count = round / VN_COUNT(kinds) % (MAX_OBJECTS + 1);
    for (size_t i = 0; i < scan.object_count; i++)
        objects[i] = random_object(&config, &random);
    assign_scan(&scan);

    /* Half of the values are near their targets, where smooth L1 is a square. */
    for (size_t i = 0; i < MAP_VALUES; i++) {
        double deviation = vn_random_below(&random, 2) ? spread : 0.1;
        map[i] = (float)(scan.targets[i] + deviation * vn_random_normal(&random));
    }
    if (config.loss.kind == VN_QUALITY_LOSS)
        grade_scan(&scan, map);
    return &scan;
}

TEST(each_loss_equals_its_formula)
{
    for (size_t round = 0; round < 36; round++) {
        const labelled_scan *scan = scan_for(round, 2);
        vn_loss expected = plain_loss(scan, map);
        vn_loss loss = engine_loss(scan, map, gradient, 1);
        assert_near(loss.score, expected.score, 2e-6 * expected.score);
        assert_near(loss.box, expected.box, 2e-6 * expected.box);
        assert_near(loss.direction, expected.direction, 2e-6 * expected.direction);
    }
}

TEST(every_gradient_is_its_finite_difference)
{
    const double step = 1e-6;
    for (size_t round = 0; round < 18; round++) {
        const labelled_scan *scan = scan_for(round, 2);
        engine_loss(scan, map, gradient, 1);
        for (size_t i = 0; i < MAP_VALUES; i++) {
            double value = map[i];
            map[i] = value + step;
            double above = vn_loss_total(plain_cell_loss(scan, map, i / SCENE_CHANNELS));
            map[i] = value - step;
            double slope = (above - vn_loss_total(plain_cell_loss(scan, map, i / SCENE_CHANNELS))) / (2 * step);
            map[i] = value;
            assert_near(gradient[i], slope, 1e-4 * fabs(slope) + 1e-7);
        }
    }
}

TEST(huge_logits_give_a_finite_loss_and_gradient)
{
    for (size_t round = 12; round < 18; round++) {
        assert_true(isfinite(vn_loss_total(engine_loss(scan_for(round, 1e4), map, gradient, 1))));
        for (size_t i = 0; i < MAP_VALUES; i++)
            assert_true(isfinite(gradient[i]));
    }
}

TEST(the_loss_is_the_same_bits_on_any_number_of_threads)
{
    static double alone[MAP_VALUES];
    const labelled_scan *scan = scan_for(17, 2);
    vn_loss expected = engine_loss(scan, map, alone, 1);
    for (size_t threads = 2; threads <= 5; threads += 3) {
        vn_loss loss = engine_loss(scan, map, gradient, threads);
        assert_memory_equal(&loss, &expected, sizeof loss);
        assert_memory_equal(gradient, alone, sizeof alone);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_loss_equals_its_formula),
        cmocka_unit_test(every_gradient_is_its_finite_difference),
        cmocka_unit_test(huge_logits_give_a_finite_loss_and_gradient),
        cmocka_unit_test(the_loss_is_the_same_bits_on_any_number_of_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
