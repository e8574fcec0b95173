/* `plan`, and the resident size of the commands that take --memory. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/datasets.h"
#include "tests/support/runs.h"

#define NETWORK "{" WIDE ", " EAGER "}"
#define RUN "--batch", "6", "--steps", "2"

static vn_path data;

static int set_up(void **state)
{
    (void)state;
    for (size_t i = 0; i < 6; i++) {
        toy_scene scene = toy_scatter(i, 3000 + 1000 * i, 64);
        scene.cars[scene.car_count++] = toy_street(i, 0).cars[0];
        data = put_toy_frame("wide", TOY_OPENPCDET, i, scene);
    }
    put_file("000005\n", "wide/ImageSets/val.txt");
    return 0;
}

#define plan(...) \
    voxelnet("plan", data.text, "--config", toy_config_file(NETWORK).text, "--threads", "1", RUN, __VA_ARGS__)

static size_t bytes_at(const command_result *result, const char *key)
{
    return (size_t)json_number_at(command_json(result, 0), key);
}

TEST(the_plan_says_in_words_what_takes_the_memory_and_the_time)
{
    static const char *const words[] = {
        "256 augmented draws",     "Peak memory", "weights", "optimiser", "middle.0",
        "recomputed, for",         "scratch",     "loader",  "program",   "dense tensors",
        "largest batch that fits", "a step,",     "an epoch"};
    const command_result result = plan("--checkpoint", "block");
    assert_exits(&result, 0, "");
    for (size_t i = 0; i < VN_COUNT(words); i++)
        assert_contains(result.out, words[i]);
}

TEST(the_measured_peak_is_the_planned_one_but_for_slack_in_the_programs_share)
{
    skip_unless_resident_size_counts();
    const command_result planned = plan("--json");
    assert_exits(&planned, 0, "");
    assert_true(json_number_at(command_json(&planned, 0), "seconds_per_step") > 0);

    const command_result result = toy_train(data, NETWORK, "planned", RUN);
    assert_finite_losses(&result, 2);
    const size_t peak = bytes_at(&planned, "peak_bytes");
    assert_in_range(result.peak_bytes, peak - bytes_at(&planned, "bytes.program"), peak);
}

TEST(the_minimum_runs_unsplit_with_the_same_losses_and_less_is_refused_before_anything_is_written)
{
    skip_unless_resident_size_counts();
    const command_result planned = plan("--json", "--memory", "1M");
    assert_exits(&planned, 3, "the minimum is");
    const size_t minimum = bytes_at(&planned, "minimum_bytes");

    const command_result ample = toy_train(data, NETWORK, "ample", RUN);
    const command_result tight = toy_train(data, NETWORK, "tight", RUN, "--memory", argument_of(minimum).text);
    assert_same_losses(&ample, &tight);
    assert_same_runs("ample", "tight");
    assert_null(strstr(tight.err, "split"));
    assert_in_range(tight.peak_bytes, 1, minimum);
    assert_in_range(tight.peak_bytes, 1, ample.peak_bytes - VN_MIB);

    const command_result refused = toy_train(data, NETWORK, "less", RUN, "--memory", argument_of(minimum - 1).text);
    assert_exits(&refused, 3, "--batch 5");
    assert_int_equal(number_after(refused.err, "Use --memory ") * VN_MIB, minimum);
    assert_false(exists(run_path("less")));
}

static size_t peak_so_far(const command_process *process)
{
    char text[4096] = "";
    snprintf(text, sizeof text, "/proc/%d/status", (int)process->id);
    FILE *file = fopen(text, "r");
    assert_non_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return 1024 * number_after(text, "VmHWM:");
}

TEST(from_step_200_to_2000_on_scans_that_vary_tenfold_the_peak_grows_by_under_1_percent)
{
    skip_unless_resident_size_counts();
    vn_path varied;
    for (size_t i = 0; i < 30; i++)
        varied = put_toy_frame("varied", TOY_OPENPCDET, i, toy_street(i, 150 + 150 * (i % 10)));
    put_file("000028\n000029\n", "varied/ImageSets/val.txt");

    const command_process process =
        toy_train_start(varied, "{}", "long", "--steps", "100000", "--batch", "1", "--val-every", "100");
    command_await_lines(&process, 200);
    const size_t early = peak_so_far(&process);
    command_await_lines(&process, 2001);
    const size_t late = peak_so_far(&process);
    command_signal(&process, SIGTERM);
    command_wait(process);

    print_message("peak after step 200: %zu bytes; after step 2,000: %zu\n", early, late);
    assert_in_range(late, early, early + early / 100 - 1);
}

/* Lowers the budget from what a refusal names, through thinning, to a refusal again. */
static void assert_keeps_to_its_budget(const char *command, vn_path input)
{
    const vn_path model = toy_model_file(NETWORK);
    command_result result = voxelnet(command, input.text, "--model", model.text, "--threads", "1", "--memory", "1M");
    assert_exits(&result, 3, "does not fit");
    skip_unless_resident_size_counts();

    const size_t whole = number_after(result.err, "whole is --memory ") * VN_MIB;
    size_t budget = whole;
    for (;; budget -= VN_MIB) {
        result = voxelnet(command, input.text, "--model", model.text, "--threads", "1", "--memory",
                          argument_of(budget).text);
        assert_in_range(result.peak_bytes, 1, budget);
        if (result.status != 0)
            break;
        assert_int_equal(strstr(result.err, "thinned") != NULL, budget < whole);
    }
    assert_exits(&result, 3, "does not fit");
    assert_true(budget < whole - VN_MIB);
}

TEST(a_scan_too_large_to_read_within_the_budget_is_refused_unread)
{
    skip_unless_resident_size_counts();
    const toy_scene huge = toy_scatter(0, 1000000, 64);
    const vn_path inputs[] = {put_scan("huge.bin", huge), put_toy_frame("huge", TOY_OPENPCDET, 0, huge)};
    for (size_t i = 0; i < VN_COUNT(inputs); i++) {
        const command_result result = voxelnet("detect", inputs[i].text, "--model", toy_model_file("{}").text,
                                               "--threads", "1", "--memory", "30M");
        assert_exits(&result, 3, "reading it takes");
        assert_in_range(result.peak_bytes, 1, 30 * VN_MIB);
    }
}

TEST(a_scan_whose_points_alone_break_the_budget_is_named_and_the_run_goes_on)
{
    skip_unless_resident_size_counts();
    put_toy_set("one_huge", TOY_OPENPCDET, 6, 0);
    const vn_path set = put_toy_frame("one_huge", TOY_OPENPCDET, 6, toy_scatter(0, 500000, 16));

    const command_result tight = toy_train(set, "{}", "without", "--steps", "8", "--memory", "48M");
    assert_finite_losses(&tight, 8);
    assert_contains(tight.err, "scan 000006 is skipped");
    assert_in_range(tight.peak_bytes, 1, 48 * VN_MIB);

    const command_result ample = toy_train(set, "{}", "with", "--steps", "8");
    assert_finite_losses(&ample, 8);
    assert_null(strstr(ample.err, "skipped"));
}

TEST(detect_keeps_to_its_budget_or_refuses_it)
{
    assert_keeps_to_its_budget("detect", put_scan("full.bin", toy_scatter(0, 40000, 64)));
}

TEST(eval_keeps_to_its_budget_or_refuses_it)
{
    toy_scene scene = toy_scatter(0, 40000, 64);
    scene.cars[scene.car_count++] = toy_street(0, 0).cars[0];
    assert_keeps_to_its_budget("eval", put_toy_frame("full", TOY_OPENPCDET, 0, scene));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_plan_says_in_words_what_takes_the_memory_and_the_time),
        cmocka_unit_test(the_measured_peak_is_the_planned_one_but_for_slack_in_the_programs_share),
        cmocka_unit_test(the_minimum_runs_unsplit_with_the_same_losses_and_less_is_refused_before_anything_is_written),
        cmocka_unit_test(from_step_200_to_2000_on_scans_that_vary_tenfold_the_peak_grows_by_under_1_percent),
        cmocka_unit_test(a_scan_too_large_to_read_within_the_budget_is_refused_unread),
        cmocka_unit_test(a_scan_whose_points_alone_break_the_budget_is_named_and_the_run_goes_on),
        cmocka_unit_test(detect_keeps_to_its_budget_or_refuses_it),
        cmocka_unit_test(eval_keeps_to_its_budget_or_refuses_it),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
