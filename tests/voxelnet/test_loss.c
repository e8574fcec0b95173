#include <math.h>

#include "tests/support/scenes.h"
#include "tests/support/testing.h"
#include "voxelnet/assignment.h"
#include "voxelnet/loss.h"

enum {
    MAP_VALUES = SCENE_CELLS * SCENE_CHANNELS,
    MAX_OBJECTS = 5,
};

static const double scan_weight = 0.25;

typedef struct {
    vn_config config;
    vn_anchors anchors;
    vn_object objects[MAX_OBJECTS];
    size_t object_count;
    vn_anchor_counts counts;
    float targets[MAP_VALUES], gradient[MAP_VALUES];
    double map[MAP_VALUES];
} example;

static example *example_for(size_t round, double spread)
{
    static example e;
    vn_random random = vn_random_stream(1, "loss", round);
    e.anchors = scene_anchors(&e.config);
    e.config.loss = (vn_loss_config){round % 2 ? VN_PAPER_LOSS : VN_SECOND_LOSS, 1.75, 0.3};
    e.object_count = round / 2 % (MAX_OBJECTS + 1);
    for (size_t i = 0; i < e.object_count; i++)
        e.objects[i] = random_object(&e.config, &random);
    e.counts = vn_assign(&e.anchors, e.objects, e.object_count, e.targets);

    /* Half of the values are near their targets, where smooth L1 is a square. */
    for (size_t i = 0; i < MAP_VALUES; i++)
        e.map[i] = (float)(e.targets[i] + vn_random_normal(&random) * (vn_random_below(&random, 2) ? spread : 0.1));
    return &e;
}

static vn_loss engine_loss(example *e, size_t threads)
{
    vn_error error;
    const vn_device device = {.kernels = &vn_cpu_kernels, .threads = threads};
    vn_view both;
    assert_ok(vn_view_create(&device, 2 * MAP_VALUES, VN_F32, &both, &error));
    float *values = device.kernels->map(both);
    for (size_t i = 0; i < MAP_VALUES; i++) {
        values[i] = (float)e->map[i];
        values[MAP_VALUES + i] = NAN;
    }
    device.kernels->unmap(both);

    vn_scan_loss scan = {e->objects, e->object_count, vn_view_within(both, 0, SCENE_CELLS, SCENE_CHANNELS),
                         vn_view_within(both, MAP_VALUES, SCENE_CELLS, SCENE_CHANNELS), scan_weight};
    vn_loss loss = vn_loss_of(&device, &e->anchors, &scan);

    values = device.kernels->map(both);
    for (size_t i = 0; i < MAP_VALUES; i++)
        e->gradient[i] = values[MAP_VALUES + i];
    device.kernels->unmap(both);
    vn_view_destroy(&device, &both);
    return loss;
}

static double plain_score(const example *e, double logit, bool present)
{
    double positives = fmax((double)e->counts.positives, 1);
    double p = 1 / (1 + exp(-logit));
    if (e->config.loss.kind == VN_PAPER_LOSS)
        return present ? -1.5 * log(p) / positives : -log(1 - p) / (double)e->counts.negatives;
    return (present ? -0.25 * (1 - p) * (1 - p) * log(p) : -0.75 * p * p * log(1 - p)) / positives;
}

static double plain_box(const example *e, const double *box, const float *targets)
{
    bool second = e->config.loss.kind == VN_SECOND_LOSS;
    double knee = second ? 1.0 / 9 : 1;
    double sum = 0;
    for (size_t i = 0; i < 7; i++) {
        double miss = fabs(second && i == 6 ? sin(box[i] - targets[i]) : box[i] - targets[i]);
        sum += miss < knee ? 0.5 * miss * miss / knee : miss - 0.5 * knee;
    }
    return e->config.loss.box_weight * sum / (double)e->counts.positives;
}

static vn_loss plain_cell(const example *e, size_t cell)
{
    const double *map = e->map + cell * SCENE_CHANNELS;
    const float *targets = e->targets + cell * SCENE_CHANNELS;
    vn_loss sum = {0};

    for (size_t anchor = 0; anchor < SCENE_ANCHORS; anchor++) {
        size_t box = SCENE_ANCHORS * SCENE_CLASSES + 7 * anchor;
        size_t direction = SCENE_ANCHORS * (SCENE_CLASSES + 7) + 2 * anchor;
        int role = (int)targets[direction];
        for (size_t i = anchor * SCENE_CLASSES; role != VN_ROLE_IGNORED && i < (anchor + 1) * SCENE_CLASSES; i++)
            sum.score += scan_weight * plain_score(e, map[i], targets[i] == 1);
        if (role < VN_ROLE_POSITIVE)
            continue;

        double right = map[direction + (size_t)(role - VN_ROLE_POSITIVE)];
        double entropy = log(exp(map[direction]) + exp(map[direction + 1])) - right;
        sum.box += scan_weight * plain_box(e, map + box, targets + box);
        sum.direction += scan_weight * e->config.loss.direction_weight * entropy / (double)e->counts.positives;
    }
    return sum;
}

TEST(both_losses_equal_their_formulas)
{
    for (size_t round = 0; round < 24; round++) {
        example *e = example_for(round, 2);
        vn_loss expected = {0};
        for (size_t cell = 0; cell < SCENE_CELLS; cell++)
            expected = vn_loss_sum(expected, plain_cell(e, cell));

        vn_loss loss = engine_loss(e, 1);
        assert_near(loss.score, expected.score, 2e-6 * expected.score);
        assert_near(loss.box, expected.box, 2e-6 * expected.box);
        assert_near(loss.direction, expected.direction, 2e-6 * expected.direction);
    }
}

TEST(every_gradient_is_its_finite_difference)
{
    const double step = 1e-6;
    for (size_t round = 0; round < 12; round++) {
        example *e = example_for(round, 2);
        engine_loss(e, 1);
        for (size_t i = 0; i < MAP_VALUES; i++) {
            double value = e->map[i];
            e->map[i] = value + step;
            double above = vn_loss_total(plain_cell(e, i / SCENE_CHANNELS));
            e->map[i] = value - step;
            double slope = (above - vn_loss_total(plain_cell(e, i / SCENE_CHANNELS))) / (2 * step);
            e->map[i] = value;
            assert_near(e->gradient[i], slope, 1e-4 * fabs(slope) + 1e-7);
        }
    }
}

TEST(huge_logits_give_a_finite_loss_and_gradient)
{
    for (size_t round = 8; round < 12; round++) {
        example *e = example_for(round, 1e4);
        assert_true(isfinite(vn_loss_total(engine_loss(e, 1))));
        for (size_t i = 0; i < MAP_VALUES; i++)
            assert_true(isfinite(e->gradient[i]));
    }
}

TEST(the_loss_is_the_same_bits_on_any_number_of_threads)
{
    static example alone;
    example *e = example_for(10, 2);
    vn_loss expected = engine_loss(e, 1);
    alone = *e;
    for (size_t threads = 2; threads <= 5; threads += 3) {
        vn_loss loss = engine_loss(e, threads);
        assert_memory_equal(&loss, &expected, sizeof loss);
        assert_memory_equal(e->gradient, alone.gradient, sizeof alone.gradient);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_losses_equal_their_formulas),
        cmocka_unit_test(every_gradient_is_its_finite_difference),
        cmocka_unit_test(huge_logits_give_a_finite_loss_and_gradient),
        cmocka_unit_test(the_loss_is_the_same_bits_on_any_number_of_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
