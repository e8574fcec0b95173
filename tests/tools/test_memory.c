/* `plan`, and the resident size of the commands that take --memory. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <archive.h>
#include <archive_entry.h>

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

TEST(the_measured_peak_is_the_planned_one_to_within_4_MiB)
{
    skip_unless_resident_size_counts();
    const command_result planned = plan("--json");
    assert_exits(&planned, 0, "");
    assert_true(json_number_at(command_json(&planned, 0), "seconds_per_step") > 0);

    const command_result result = toy_train(data, NETWORK, "planned", RUN);
    assert_finite_losses(&result, 2);
    const size_t peak = bytes_at(&planned, "peak_bytes");
    assert_in_range(result.peak_bytes, peak - 4 * VN_MIB, peak);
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

static void assert_refused_within(command_result result, size_t mebibytes, const char *words)
{
    assert_in_range(result.peak_bytes, 1, mebibytes * VN_MIB);
    assert_exits(&result, 3, words);
}

/* A list of many empty objects, between two texts. */
static vn_path put_bloated(const char *name, const char *before, const char *after)
{
    const vn_path path = scratch_path("%s", name);
    FILE *file = fopen(path.text, "w");
    assert_non_null(file);
    fprintf(file, "%s[{}", before);
    for (size_t i = 0; i < 300000; i++)
        fputs(",{}", file);
    fprintf(file, "]%s", after);
    assert_int_equal(fclose(file), 0);
    return path;
}

TEST(json_that_would_swell_past_the_budget_is_refused_unparsed)
{
    skip_unless_resident_size_counts();
    const vn_path set = put_toy_set("bloated", TOY_SUSTECHPOINTS, 2, 0);
    const vn_path labels = put_bloated("bloated/label/000001.json", "", "");
    assert_refused_within(toy_train(set, "{}", "bloated", "--memory", "48M"), 48, "000001.json: reading it takes");

    const vn_path scan = scratch_path("bloated/lidar/000000.pcd");
    assert_refused_within(voxelnet("detect", scan.text, "--labels", labels.text, "--plot", scratch_path("a.png").text,
                                   "--model", toy_model_file("{}").text, "--memory", "48M"),
                          48, "000001.json: reading it takes");

    const vn_path lines = put_bloated("lines.jsonl", "{\"scan\": \"000005\", \"boxes\": ", "}\n");
    assert_refused_within(voxelnet("eval", data.text, "--results", lines.text, "--memory", "48M"), 48, "lines.jsonl");

    put_scan("table/point_clouds/default/a.bin", toy_street(0, 60));
    put_bloated("table/annotations/default.json", "{\"items\": [{\"annotations\": ", "}]}");
    assert_refused_within(toy_train(scratch_path("table"), "{}", "table", "--memory", "48M"), 48, "default.json");

    const vn_path config = put_bloated("config.json", "{\"classes\": ", "}");
    const command_result result = voxelnet("detect", scan.text, "--config", config.text, "--memory", "48M");
    assert_in_range(result.peak_bytes, 1, 48 * VN_MIB);
    assert_exits(&result, 1, "config.json: the JSON has more values than the limit");
}

static vn_path put_mix_of(vn_path set)
{
    vn_path json;
    vn_error error;
    assert_ok(vn_path_format(&json, &error, "{\"sets\": [{\"data\": [\"%s\"]}]}", set.text));
    return scratch_text("mix.json", json.text);
}

TEST(the_sets_of_a_mix_file_are_read_within_the_budget)
{
    skip_unless_resident_size_counts();
    const vn_path set = put_toy_set("mixed", TOY_SUSTECHPOINTS, 2, 0);
    put_bloated("mixed/label/000001.json", "", "");
    assert_refused_within(toy_train(put_mix_of(set), "{}", "mixed", "--memory", "48M"), 48,
                          "000001.json: reading it takes");
}

TEST(times_or_poses_too_long_for_the_budget_are_refused_unread)
{
    skip_unless_resident_size_counts();
    const vn_path scan = put_scan("tracked.bin", toy_street(0, 600));
    const vn_path rows = scratch_text("rows.txt", "");
    assert_int_equal(truncate(rows.text, 40 * VN_MIB), 0);

    static const char *const options[] = {"--times", "--poses"};
    for (size_t i = 0; i < VN_COUNT(options); i++)
        assert_refused_within(voxelnet("detect", scan.text, "--model", toy_model_file("{}").text, "--track", options[i],
                                       rows.text, "--memory", "32M"),
                              32, "rows.txt: reading it takes");
}

TEST(a_file_of_ids_too_long_for_the_budget_is_refused_unread)
{
    skip_unless_resident_size_counts();
    const vn_path set = put_toy_frame("listed", TOY_OPENPCDET, 0, toy_street(0, 600));
    const vn_path ids = scratch_text("ids.txt", "");
    assert_int_equal(truncate(ids.text, 15 * VN_MIB), 0);
    assert_refused_within(
        voxelnet("eval", set.text, "--model", toy_model_file("{}").text, "--split", ids.text, "--memory", "20M"), 20,
        "ids.txt: reading it takes");
}

/* Empty frames with long names. */
static vn_path put_long_list(size_t frames)
{
    const vn_path path = scratch_path("long.tar");
    struct archive *archive = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, 0);
    assert_int_equal(archive_write_set_format_ustar(archive), ARCHIVE_OK);
    assert_int_equal(archive_write_open_filename(archive, path.text), ARCHIVE_OK);
    for (size_t i = 0; i < 2 * frames; i++) {
        char name[256];
        snprintf(name, sizeof name, "%0140d/%s/%090zu.%s", 0, i % 2 ? "points" : "labels", i / 2,
                 i % 2 ? "bin" : "txt");
        archive_entry_copy_pathname(entry, name);
        assert_int_equal(archive_write_header(archive, entry), ARCHIVE_OK);
    }
    archive_entry_free(entry);
    assert_int_equal(archive_write_free(archive), ARCHIVE_OK);
    return path;
}

TEST(a_list_of_frames_that_is_too_long_for_the_budget_is_refused_within_it_cached_or_not)
{
    skip_unless_resident_size_counts();
    const vn_path list = put_long_list(20000);
    assert_refused_within(toy_train(list, "{}", "long-list", "--memory", "24M"), 24, "the list of its frames");

    const command_result cached = voxelnet("check", list.text, "--split", "none");
    assert_exits(&cached, 1, "is neither a split");
    assert_refused_within(toy_train(list, "{}", "long-list", "--memory", "24M"), 24, "the list of its frames");
}

TEST(a_scan_that_can_be_read_but_not_worked_on_within_the_budget_is_refused_within_it)
{
    skip_unless_resident_size_counts();
    toy_scene scene = toy_scatter(0, 1000000, 16);
    scene.cars[scene.car_count++] = toy_street(0, 0).cars[0];
    const vn_path set = put_toy_frame("oversized", TOY_OPENPCDET, 0, scene);
    assert_refused_within(toy_train(set, "{}", "oversized", "--no-augment", "--memory", "56M"), 56,
                          "of 1000000 points");

    const vn_path model = toy_model_file("{}");
    const command_result cached = voxelnet("eval", set.text, "--model", model.text, "--threads", "1");
    assert_exits(&cached, 0, "");
    assert_refused_within(voxelnet("eval", set.text, "--model", model.text, "--threads", "1", "--memory", "28M"), 28,
                          "scan 000000");
}

/* The limit on processor time is only to end a program that spins. */
TEST(under_a_limit_on_its_address_space_detect_works)
{
    skip_unless_resident_size_counts();
    const vn_path scan = put_scan("limited.bin", toy_street(0, 600));
    const command_result result = voxelnet_after("ulimit -v 150000 && ulimit -t 5", "detect", scan.text, "--model",
                                                 toy_model_file("{}").text, "--threads", "16");
    assert_exits(&result, 0, "");
}

/* It takes a quarter of the processor time that it is allowed. With a pass for each box it takes thrice the limit. */
TEST(a_frame_with_the_most_boxes_is_planned_for_without_a_pass_for_each)
{
    skip_unless_resident_size_counts();
    const vn_path set = put_toy_frame("crowded", TOY_OPENPCDET, 0, toy_street(0, 12000));
    FILE *labels = fopen(scratch_path("crowded/labels/000000.txt").text, "a");
    assert_non_null(labels);
    for (int i = 2; i < VN_MAX_OBJECTS; i++)
        fprintf(labels, "%d %d -1 1 1 1 0 Car\n", 20 + i / 64, i % 64 - 32);
    assert_int_equal(fclose(labels), 0);

    const vn_path config = toy_config_file("{\"augmentation\": {\"paste_anywhere\": true}}");
    const command_result result =
        voxelnet_after("ulimit -t 8", "plan", set.text, "--config", config.text, "--threads", "1", "--memory", "1M");
    assert_exits(&result, 3, "the minimum is");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_plan_says_in_words_what_takes_the_memory_and_the_time),
        cmocka_unit_test(the_measured_peak_is_the_planned_one_to_within_4_MiB),
        cmocka_unit_test(the_minimum_runs_unsplit_with_the_same_losses_and_less_is_refused_before_anything_is_written),
        cmocka_unit_test(from_step_200_to_2000_on_scans_that_vary_tenfold_the_peak_grows_by_under_1_percent),
        cmocka_unit_test(a_scan_too_large_to_read_within_the_budget_is_refused_unread),
        cmocka_unit_test(a_scan_whose_points_alone_break_the_budget_is_named_and_the_run_goes_on),
        cmocka_unit_test(detect_keeps_to_its_budget_or_refuses_it),
        cmocka_unit_test(eval_keeps_to_its_budget_or_refuses_it),
        cmocka_unit_test(json_that_would_swell_past_the_budget_is_refused_unparsed),
        cmocka_unit_test(the_sets_of_a_mix_file_are_read_within_the_budget),
        cmocka_unit_test(times_or_poses_too_long_for_the_budget_are_refused_unread),
        cmocka_unit_test(a_file_of_ids_too_long_for_the_budget_is_refused_unread),
        cmocka_unit_test(a_list_of_frames_that_is_too_long_for_the_budget_is_refused_within_it_cached_or_not),
        cmocka_unit_test(a_scan_that_can_be_read_but_not_worked_on_within_the_budget_is_refused_within_it),
        cmocka_unit_test(under_a_limit_on_its_address_space_detect_works),
        cmocka_unit_test(a_frame_with_the_most_boxes_is_planned_for_without_a_pass_for_each),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
