#include <string.h>

#include "tests/support/datasets.h"
#include "tests/support/runs.h"

enum {
    SCENES = 12
};

static vn_model *model;
static toy_scene scenes[SCENES];
static vn_frame_source source;

static int set_up(void **state)
{
    (void)state;
    model = toy_model("{" WIDE "}");
    for (size_t i = 0; i < SCENES; i++)
        scenes[i] = toy_scatter(i, 2000 + 100 * i, 64);
    source = toy_source(scenes, SCENES);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    vn_model_free(model);
    return 0;
}

static vn_plan plan_of(const vn_frame_source *frames, size_t batch, vn_checkpointing checkpointing, size_t budget)
{
    vn_error error;
    vn_plan plan;
    const vn_plan_request request = {batch, checkpointing, .threads = 1, .budget = budget, .program = 3 * VN_MIB};
    assert_ok(vn_plan_make(model, frames, &request, &plan, &error));
    return plan;
}

/* What the dense network needs beside all that a plan holds outside its arena. */
static size_t dense_activations_with(const char *middle)
{
    vn_error error;
    vn_plan plan;
    vn_model *other = toy_model(middle);
    assert_ok(
        vn_plan_make(other, &source, &(vn_plan_request){1, .threads = 1, .budget = 1024 * VN_MIB}, &plan, &error));
    vn_model_free(other);
    return plan.dense - (plan.peak - plan.arena);
}

TEST(the_dense_network_needs_the_same_whatever_the_kind_of_a_layer)
{
    const size_t exact = dense_activations_with("{\"middle\": [{\"channels\": 8}]}");
    assert_int_equal(dense_activations_with("{\"middle\": [{\"kind\": \"submanifold\", \"channels\": 8}]}"), exact);
    assert_true(dense_activations_with("{\"middle\": [{\"channels\": 9}]}") > exact);
}

TEST(the_peak_is_the_sum_of_its_parts_and_within_any_budget_that_is_accepted)
{
    const vn_plan ample = plan_of(&source, 4, VN_CHECKPOINT_AUTO, 1024 * VN_MIB);
    assert_int_equal(ample.peak, ample.unconstrained);
    assert_near(ample.recomputed_flops, 0, 0);
    assert_true(ample.minimum < ample.peak && ample.peak < ample.dense);

    for (size_t budget = ample.minimum; budget < ample.peak + VN_MIB; budget += VN_MIB) {
        vn_error error;
        const vn_plan plan = plan_of(&source, 4, VN_CHECKPOINT_AUTO, budget);
        assert_ok(vn_plan_check(&plan, fresh_reporter(), &error));
        assert_string_equal(heard_notices(), "");
        assert_int_equal(plan.minimum, ample.minimum);
        assert_in_range(plan.peak, 1, budget);
        assert_int_equal(plan.peak,
                         3 * VN_MIB + plan.weights + plan.optimiser + plan.loader + plan.tables + plan.arena);
    }
}

TEST(auto_recomputes_only_what_the_budget_requires)
{
    const vn_plan none = plan_of(&source, 8, VN_CHECKPOINT_NONE, 1024 * VN_MIB);
    const vn_plan all = plan_of(&source, 8, VN_CHECKPOINT_BLOCK, 1024 * VN_MIB);
    const vn_plan some = plan_of(&source, 8, VN_CHECKPOINT_AUTO, none.peak - 2 * VN_MIB);
    assert_true(all.peak < some.peak && some.peak < none.peak);
    assert_true(0 < some.recomputed_flops && some.recomputed_flops < all.recomputed_flops);
    assert_true(some.minimum <= all.minimum && all.minimum < none.minimum);
}

TEST(a_budget_that_cannot_work_is_refused_with_the_minimum_and_a_batch_that_fits)
{
    vn_error error;
    const size_t minimum = plan_of(&source, 8, VN_CHECKPOINT_NONE, 1).minimum;
    vn_plan plan = plan_of(&source, 8, VN_CHECKPOINT_NONE, minimum / 2);
    assert_fails(vn_plan_check(&plan, NULL, &error), VN_NO_MEMORY, "--checkpoint auto");
    assert_int_equal(number_after(error.message, "--memory ") * VN_MIB, minimum);

    const size_t batch = number_after(error.message, "--batch ");
    plan = plan_of(&source, batch, VN_CHECKPOINT_NONE, minimum / 2);
    assert_ok(vn_plan_check(&plan, NULL, &error));
    plan = plan_of(&source, batch + 1, VN_CHECKPOINT_NONE, minimum / 2);
    assert_fails(vn_plan_check(&plan, NULL, &error), VN_NO_MEMORY, "does not fit");

    plan = plan_of(&source, 1, VN_CHECKPOINT_AUTO, 1);
    assert_fails(vn_plan_check(&plan, NULL, &error), VN_NO_MEMORY, "a smaller --range");
}

TEST(one_huge_scan_brings_a_warning_and_no_refusal)
{
    toy_scene uneven[SCENES];
    for (size_t i = 0; i < SCENES; i++)
        uneven[i] = i ? toy_street(i, 600) : toy_scatter(0, 40000, 64);
    const vn_frame_source frames = toy_source(uneven, SCENES);

    vn_error error;
    const vn_plan plan = plan_of(&frames, 2, VN_CHECKPOINT_AUTO, plan_of(&frames, 2, VN_CHECKPOINT_AUTO, 1).least);
    assert_true(plan.peak <= plan.least && plan.least < plan.minimum);
    assert_ok(vn_plan_check(&plan, fresh_reporter(), &error));
    assert_int_equal(number_after(heard_notices(), "--memory ") * VN_MIB, plan.minimum);
}

TEST(a_large_or_augmented_set_is_sampled_and_gets_a_margin)
{
    const vn_plan exact = plan_of(&source, 1, VN_CHECKPOINT_NONE, 1024 * VN_MIB);
    assert_int_equal(exact.sampled_frames, SCENES);

    vn_frame_source augmented = source;
    augmented.augmented = true;
    const vn_plan estimated = plan_of(&augmented, 1, VN_CHECKPOINT_NONE, 1024 * VN_MIB);
    assert_int_equal(estimated.sampled_frames, VN_FORECAST_FRAMES);
    assert_true(estimated.arena > exact.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_dense_network_needs_the_same_whatever_the_kind_of_a_layer),
        cmocka_unit_test(the_peak_is_the_sum_of_its_parts_and_within_any_budget_that_is_accepted),
        cmocka_unit_test(auto_recomputes_only_what_the_budget_requires),
        cmocka_unit_test(a_budget_that_cannot_work_is_refused_with_the_minimum_and_a_batch_that_fits),
        cmocka_unit_test(one_huge_scan_brings_a_warning_and_no_refusal),
        cmocka_unit_test(a_large_or_augmented_set_is_sampled_and_gets_a_margin),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
