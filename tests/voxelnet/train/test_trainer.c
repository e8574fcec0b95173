#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "datasets/loader.h"
#include "tests/support/datasets.h"
#include "tests/support/faults.h"
#include "tests/support/runs.h"

/* The weights stay as they are, so that gradients of different steps can be compared. */
#define FROZEN "\"optimiser\": {\"rate\": 0}"

static void start(toy_trainer *toy, const char *json, vn_frame_source expected, vn_frame_source actual, size_t batch)
{
    vn_error error;
    const vn_config config = toy_config(json);
    assert_ok(toy_trainer_start(toy, &config, &expected, &actual, ample_request(batch), &error));
}

static vn_step_result step_of(toy_trainer *toy, size_t step, size_t steps)
{
    vn_error error;
    vn_step_result result;
    assert_ok(vn_trainer_step(&toy->trainer, step, steps, &result, &error));
    return result;
}

static vn_frame_source streets(void)
{
    static toy_scene scenes[4];
    for (size_t i = 0; i < VN_COUNT(scenes); i++)
        scenes[i] = toy_street(i, 600);
    return toy_source(scenes, VN_COUNT(scenes));
}

static void assert_learns(const char *json)
{
    toy_trainer toy;
    start(&toy, json, streets(), streets(), 2);
    const double first = vn_loss_total(step_of(&toy, 0, 61).loss);
    for (size_t step = 1; step < 60; step++)
        assert_false(step_of(&toy, step, 61).diverged);
    assert_near(vn_loss_total(step_of(&toy, 60, 61).loss), 0, first / 4);
    toy_trainer_stop(&toy);
}

TEST(the_usual_recipe_lowers_the_loss)
{
    assert_learns("{}");
}

TEST(the_papers_loss_with_sgd_lowers_the_loss)
{
    assert_learns("{\"loss\": {\"kind\": \"paper\"},"
                  " \"optimiser\": {\"kind\": \"sgd\", \"schedule\": \"step_down\", \"rate\": 0.01}}");
}

TEST(the_mean_encoder_with_active_only_layers_lowers_the_loss)
{
    assert_learns("{\"encoder\": {\"kind\": \"mean\"}, \"anchor_spacing\": \"end_to_end\", \"middle\": ["
                  " {\"kind\": \"submanifold\", \"channels\": 8},"
                  " {\"kind\": \"regular\", \"channels\": 8, \"stride_zyx\": [2, 1, 1]}]}");
}

TEST(threads_and_recomputing_do_not_change_a_bit)
{
    const vn_frame_source source = streets();
    const vn_config config = toy_config("{}");
    const vn_plan_request request = {2, VN_CHECKPOINT_BLOCK, .threads = 3, .budget = 1024 * VN_MIB};
    vn_error error;
    toy_trainer plain;
    toy_trainer other;
    start(&plain, "{}", source, source, 2);
    assert_ok(toy_trainer_start(&other, &config, &source, &source, request, &error));

    for (size_t step = 0; step < 2; step++)
        assert_near(vn_loss_total(step_of(&other, step, 2).loss), vn_loss_total(step_of(&plain, step, 2).loss), 0);
    assert_true(same_values(plain.model, plain.model->weights.parameters, other.model->weights.parameters));
    assert_true(same_values(plain.model, plain.model->weights.statistics, other.model->weights.statistics));
    toy_trainer_stop(&plain);
    toy_trainer_stop(&other);
}

TEST(a_step_allocates_nothing_even_in_the_loader)
{
    vn_error error;
    vn_split *split = NULL;
    vn_dataset *data = NULL;
    const vn_path root = put_toy_set("streets", TOY_KITTI, 5, 0);
    const vn_dataset_options reading = test_options();
    assert_ok(vn_dataset_open(SOURCES(root.text), 1, &reading, &data, &error));
    assert_ok(vn_dataset_select(data, &TRAINING, &split, &error));

    const vn_config config = toy_config("{}");
    const vn_sample_set set = {split, data, VN_KITTI_SENSOR, .weight = 1, .gives_objects = true};
    const vn_loader_options options = {&set, 1, .classes = {.names = {"Car"}, .count = 1},
                                       .augmentation = vn_config_augmentation(&config)};
    vn_loader *loader = NULL;
    assert_ok(vn_loader_create(&options, NULL, &loader, &error));
    toy_trainer toy;
    start(&toy, "{}", vn_loader_source(loader), vn_loader_source(loader), 2);

    const size_t allocations = fault_calls(FAULT_ALLOCATION);
    for (size_t step = 0; step < 20; step++)
        assert_int_equal(step_of(&toy, step, 20).scans, 2);
    assert_int_equal(fault_calls(FAULT_ALLOCATION), allocations);

    toy_trainer_stop(&toy);
    vn_loader_free(loader);
    vn_split_close(split);
    vn_dataset_close(data);
}

/* Adds `share` of the last step's gradient to `sum`, and returns the norm of that. */
static double add_gradient(const toy_trainer *toy, double share, double *sum)
{
    const vn_view view = toy->trainer.optimiser.gradients;
    const float *gradient = toy->model->device.kernels->map(view);
    double squares = 0;
    for (size_t i = 0; i < view.columns; i++) {
        sum[i] += share * gradient[i];
        squares += sum[i] * sum[i];
    }
    toy->model->device.kernels->unmap(view);
    return sqrt(squares);
}

TEST(an_unexpectedly_large_batch_is_split_and_its_gradient_is_the_mean_over_its_scans)
{
    const toy_scene usual = toy_street(0, 5500);
    const toy_scene large[] = {toy_street(1, 9000), toy_street(2, 9000)};
    const char *json = "{\"voxels\": {\"max_points\": 100}, " FROZEN "}";
    toy_trainer split;
    toy_trainer single;
    start(&single, json, toy_source(large, 2), toy_source(large, 2), 1);
    start(&split, json, toy_source(&usual, 1), toy_source(large, 2), 2);

    double *difference = test_calloc(single.model->network.graph.parameter_count, sizeof *difference);
    double loss = 0;
    double norm = 0;
    for (size_t scan = 0; scan < 2; scan++) {
        loss += vn_loss_total(step_of(&single, scan, 2).loss) / 2;
        norm = add_gradient(&single, 0.5, difference);
    }

    const vn_step_result result = step_of(&split, 0, 2);
    assert_int_equal(result.parts, 2);
    assert_int_equal(result.scans, 2);
    assert_near(vn_loss_total(result.loss), loss, 1e-6 * loss);
    assert_near(result.gradient_norm, norm, 1e-5 * norm);
    assert_near(add_gradient(&split, -1, difference), 0, 1e-5 * norm);
    assert_contains(heard_notices(), "step 1: the batch is larger than planned for, and is split into 2");
    assert_contains(heard_notices(), "norm statistics differ");

    fresh_reporter();
    assert_int_equal(step_of(&split, 1, 2).parts, 2);
    assert_string_equal(heard_notices(), "");
    test_free(difference);
    toy_trainer_stop(&split);
    toy_trainer_stop(&single);
}

TEST(a_scan_that_cannot_fit_alone_is_named_and_skipped_and_the_rest_count_in_full)
{
    const toy_scene huge = toy_scatter(0, 30000, 64);
    const toy_scene scenes[] = {toy_street(0, 600), huge, huge, huge};
    toy_trainer toy;
    toy_trainer single;
    start(&single, "{" WIDE "}", toy_source(scenes, 1), toy_source(scenes, 1), 1);
    start(&toy, "{" WIDE "}", toy_source(scenes, 1), toy_source(scenes, 4), 2);
    toy.trainer.arena.bytes = toy.plan.arena; /* as under a budget with nothing to spare */

    const vn_step_result alone = step_of(&single, 0, 2);
    vn_step_result result = step_of(&toy, 0, 2);
    assert_int_equal(result.scans, 1);
    assert_contains(heard_notices(), "step 1: scan scene 1 is skipped");
    vn_error error;
    vn_plan its_own;
    const vn_frame_source only_huge = toy_source(&huge, 1);
    const vn_plan_request request = {1, VN_CHECKPOINT_BLOCK, .threads = 1, .budget = 1024 * VN_MIB};
    assert_ok(vn_plan_make(toy.model, &only_huge, &request, &its_own, &error));
    assert_in_range(number_after(heard_notices(), "even alone it needs "), 1,
                    vn_divide_up(its_own.arena - toy.plan.arena, VN_MIB));
    assert_near(vn_loss_total(result.loss), vn_loss_total(alone.loss), 0);
    assert_near(result.gradient_norm, alone.gradient_norm, 0);

    result = step_of(&toy, 1, 2);
    assert_int_equal(result.scans, 0);
    assert_false(result.diverged);
    assert_true(same_values(toy.model, toy.model->weights.parameters, single.model->weights.parameters));
    toy_trainer_stop(&toy);
    toy_trainer_stop(&single);
}

TEST(a_scan_that_the_forecast_missed_is_trained_on_if_the_budget_has_room)
{
    const toy_scene scenes[] = {toy_street(0, 600), toy_scatter(0, 30000, 64)};
    toy_trainer toy;
    start(&toy, "{" WIDE "}", toy_source(scenes, 1), toy_source(scenes, 2), 2);

    assert_int_equal(step_of(&toy, 0, 1).scans, 2);
    assert_contains(heard_notices(), "scan scene 1 is larger than any planned for");
    toy_trainer_stop(&toy);
}

TEST(a_handful_of_points_gives_a_loss_and_changes_nothing)
{
    const toy_scene scenes[] = {toy_street(0, 600), toy_scatter(0, 5, 16)};
    toy_trainer toy;
    toy_trainer twin;
    start(&toy, "{}", toy_source(scenes, 2), toy_source(scenes, 2), 1);
    start(&twin, "{}", toy_source(scenes, 2), toy_source(scenes, 2), 1);
    step_of(&toy, 0, 2);
    step_of(&twin, 0, 2);

    assert_true(isfinite(vn_loss_total(step_of(&toy, 1, 2).loss)));
    assert_true(same_values(toy.model, toy.model->weights.parameters, twin.model->weights.parameters));
    assert_true(same_values(toy.model, toy.model->weights.statistics, twin.model->weights.statistics));
    toy_trainer_stop(&toy);
    toy_trainer_stop(&twin);
}

TEST(a_step_that_is_not_finite_leaves_no_trace)
{
    toy_scene scenes[] = {toy_street(0, 600), toy_street(1, 600)};
    for (size_t i = 0; i < scenes[0].count; i++)
        scenes[0].points[i].intensity = FLT_MAX;
    toy_trainer toy;
    toy_trainer clean;
    start(&toy, "{}", toy_source(scenes, 2), toy_source(scenes, 2), 1);
    start(&clean, "{}", toy_source(scenes, 2), toy_source(scenes, 2), 1);

    assert_true(step_of(&toy, 0, 2).diverged);
    assert_false(step_of(&toy, 1, 2).diverged);
    step_of(&clean, 1, 2);
    assert_true(same_values(toy.model, toy.model->weights.parameters, clean.model->weights.parameters));
    assert_true(same_values(toy.model, toy.model->weights.statistics, clean.model->weights.statistics));
    toy_trainer_stop(&toy);
    toy_trainer_stop(&clean);
}

TEST(training_thins_scans_to_its_own_limit_of_voxels)
{
    const char *const limits[] = {"{\"voxels\": {\"max_training_count\": 100}}",
                                  "{\"voxels\": {\"max_training_count\": 200, \"max_count\": 100}}",
                                  "{\"voxels\": {\"max_training_count\": 0, \"max_count\": 100}}"};
    for (size_t i = 0; i < VN_COUNT(limits); i++) {
        toy_trainer toy;
        start(&toy, limits[i], streets(), streets(), 2);
        assert_int_equal(step_of(&toy, 0, 1).parts, 1);
        assert_int_equal(toy.trainer.runner.executor.rows[VN_VOXELS_LAYOUT], 2 * 100);
        assert_contains(heard_notices(), "scan scene 0 has more than the 100 voxels");
        toy_trainer_stop(&toy);
    }
}

/* The first norm's first running mean after one step. It starts at 0, so it is the momentum times the batch's. */
static double first_running_mean(double momentum, size_t steps)
{
    char json[64];
    toy_trainer toy;
    snprintf(json, sizeof json, "{\"norm\": {\"momentum\": %g}}", momentum);
    start(&toy, json, streets(), streets(), 1);
    step_of(&toy, 0, steps);

    const vn_view statistics = toy.model->weights.statistics;
    const double mean = *(const float *)toy.model->device.kernels->map(statistics);
    toy.model->device.kernels->unmap(statistics);
    toy_trainer_stop(&toy);
    return mean;
}

TEST(a_short_run_raises_a_slow_norm_momentum_but_not_past_a_tenth)
{
    const double mean = first_running_mean(1, 10);
    assert_true(fabs(mean) > 0.01);
    assert_near(first_running_mean(0.01, 100000) / mean, 0.01, 1e-6);
    assert_near(first_running_mean(0.01, 400) / mean, 0.05, 1e-6);
    assert_near(first_running_mean(0.01, 10) / mean, 0.1, 1e-6);
    assert_near(first_running_mean(0.5, 10) / mean, 0.5, 1e-6);
    assert_near(first_running_mean(0, 10), 0, 0);
}

TEST(lites_encoder_loss_optimiser_and_frozen_norms_lower_the_loss)
{
    assert_learns("{\"encoder\": {\"kind\": \"local\"}, \"loss\": {\"kind\": \"quality\"}, \"norm\": {\"freeze\": 0.2},"
                  " \"optimiser\": {\"kind\": \"muon\", \"rate\": 0.02}}");
}

static void move_along_gradient(const toy_trainer *toy, const double *gradient, double distance)
{
    const vn_view view = toy->model->weights.parameters;
    float *parameters = toy->model->device.kernels->map(view);
    for (size_t i = 0; i < view.columns; i++)
        parameters[i] += (float)(distance * gradient[i]);
    toy->model->device.kernels->unmap(view);
}

TEST(frozen_norms_keep_their_statistics_and_the_gradient_is_the_slope_of_the_loss)
{
    const toy_scene scene = toy_street(0, 600);
    const char *json = "{\"norm\": {\"freeze\": 0.25}, " FROZEN "}";
    toy_trainer toy;
    toy_trainer stopped;
    start(&toy, json, toy_source(&scene, 1), toy_source(&scene, 1), 1);
    start(&stopped, json, toy_source(&scene, 1), toy_source(&scene, 1), 1);
    for (size_t step = 0; step < 31; step++) {
        step_of(&toy, step, 40);
        assert_int_equal(same_values(toy.model, toy.model->weights.statistics, stopped.model->weights.statistics),
                         step == 30);
        step_of(&stopped, step, 40);
    }

    double *gradient = test_calloc(toy.model->network.graph.parameter_count, sizeof *gradient);
    const double norm = add_gradient(&toy, 1, gradient);
    const double distance = 1e-4;
    move_along_gradient(&toy, gradient, distance / norm);
    const double above = vn_loss_total(step_of(&toy, 31, 40).loss);
    move_along_gradient(&toy, gradient, -2 * distance / norm);
    assert_near((above - vn_loss_total(step_of(&toy, 32, 40).loss)) / (2 * distance), norm, 0.01 * norm);
    test_free(gradient);
    toy_trainer_stop(&toy);
    toy_trainer_stop(&stopped);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_usual_recipe_lowers_the_loss),
        cmocka_unit_test(the_papers_loss_with_sgd_lowers_the_loss),
        cmocka_unit_test(the_mean_encoder_with_active_only_layers_lowers_the_loss),
        cmocka_unit_test(threads_and_recomputing_do_not_change_a_bit),
        cmocka_unit_test(a_step_allocates_nothing_even_in_the_loader),
        cmocka_unit_test(an_unexpectedly_large_batch_is_split_and_its_gradient_is_the_mean_over_its_scans),
        cmocka_unit_test(a_scan_that_cannot_fit_alone_is_named_and_skipped_and_the_rest_count_in_full),
        cmocka_unit_test(a_scan_that_the_forecast_missed_is_trained_on_if_the_budget_has_room),
        cmocka_unit_test(a_handful_of_points_gives_a_loss_and_changes_nothing),
        cmocka_unit_test(a_step_that_is_not_finite_leaves_no_trace),
        cmocka_unit_test(training_thins_scans_to_its_own_limit_of_voxels),
        cmocka_unit_test(a_short_run_raises_a_slow_norm_momentum_but_not_past_a_tenth),
        cmocka_unit_test(lites_encoder_loss_optimiser_and_frozen_norms_lower_the_loss),
        cmocka_unit_test(frozen_norms_keep_their_statistics_and_the_gradient_is_the_slope_of_the_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
