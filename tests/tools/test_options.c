#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/random.h"
#include "tests/support/testing.h"
#include "tools/options.h"

static vn_options options;
static vn_error error;

static vn_status parse_for(const vn_usage *usage, const char **arguments)
{
    vn_options_free(&options);
    return vn_options_parse(usage, arguments, &options, &error);
}

/* For a command that takes everything. */
static vn_status parse_all(const char **arguments)
{
    vn_usage usage = {.name = "all", .operands = "[FILE...]"};
    for (vn_option option = OPTION_NONE + 1; option < OPTION_HELP; option++)
        usage.optional[option - 1] = option;
    return parse_for(&usage, arguments);
}

#define ARGUMENTS(...) ((const char *[]){__VA_ARGS__, NULL})
#define PARSE(...) parse_all(ARGUMENTS(__VA_ARGS__))

TEST(options_may_stand_before_between_and_after_operands)
{
    assert_ok(PARSE("--json", "a", "-o", "out", "b", "--batch=3", "--", "--steps"));
    assert_int_equal(options.operand_count, 3);
    assert_string_equal(options.operands[1], "b");
    assert_string_equal(options.operands[2], "--steps");
    assert_string_equal(options.output, "out");
    assert_int_equal(options.batch, 3);
    assert_true(options.given[OPTION_JSON]);
    assert_false(options.given[OPTION_STEPS]);
}

TEST(a_default_does_not_count_as_given)
{
    assert_ok(PARSE("a"));
    assert_int_equal(options.beams, 64);
    assert_int_equal(options.checkpoint, VN_CHECKPOINT_AUTO);
    for (size_t option = 0; option < OPTION_COUNT; option++)
        assert_false(options.given[option]);
}

TEST(sizes_are_binary_however_they_are_spelled)
{
    const char *const spellings[] = {"1.5G", "1.5g", "1536M", "1536MiB", "1536 MB", "1572864k", "1610612736"};
    for (size_t i = 0; i < VN_COUNT(spellings); i++) {
        assert_ok(PARSE("--memory", spellings[i]));
        assert_int_equal(options.memory, 1536 * VN_MIB);
    }
}

TEST(lists_choices_and_the_largest_seed_are_read_whole)
{
    assert_ok(PARSE("--range", "-10,-20.5, -3,40,20.5,1", "--checkpoint", "Block", "--seed", "18446744073709551615",
                    "--classes", "Car, traffic cone", "--classes", "Bus", "--iou", "Car=0.7, Bus = 0.6,0.25",
                    "--paste-from", "a.zip", "--paste-from", "b.zip"));
    assert_memory_equal(options.range, ((double[]){-10, -20.5, -3, 40, 20.5, 1}), sizeof options.range);
    assert_int_equal(options.checkpoint, VN_CHECKPOINT_BLOCK);
    assert_true(options.seed == UINT64_MAX);
    assert_int_equal(options.classes.count, 3);
    assert_string_equal(options.classes.names[1], "traffic cone");
    assert_string_equal(options.class_names[2], "Bus");
    assert_int_equal(options.iou.count, 3);
    assert_string_equal(options.iou.items[1].name, "Bus");
    assert_near(options.iou.items[1].iou, 0.6, 0);
    assert_null(options.iou.items[2].name);
    assert_near(options.iou.items[2].iou, 0.25, 0);
    assert_int_equal(options.paste_from.count, 2);
    assert_string_equal(options.paste_from.paths[0], "a.zip");
}

TEST(a_bad_value_is_refused_with_its_option_and_what_was_expected)
{
    const char *const cases[][3] = {
        {"--batch", "0", "whole number from 1 to 1024"},
        {"--batch", "1025", "whole number"},
        {"--batch", "2x", "whole number"},
        {"--batch", "2.5", "whole number"},
        {"--seed", "-1", "whole number"},
        {"--seed", "18446744073709551616", "whole number"},
        {"--memory", "0", "such as 512M"},
        {"--memory", "G", "such as 512M"},
        {"--memory", "1,5G", "such as 512M"},
        {"--memory", "2Gigs", "such as 512M"},
        {"--memory", "1e30T", "such as 512M"},
        {"--min-score", "50", "number from 0 to 1"},
        {"--min-score", "nan", "number from 0 to 1"},
        {"--min-score", "0,5", "number from 0 to 1"},
        {"--min-score", "", "number from 0 to 1"},
        {"--sensor-height", "0x10", "number from"},
        {"--intensity-scale", "0", "number from"},
        {"--range", "0,1,2,3,4", "6 numbers"},
        {"--range", "0,1,2,3,4,5,6", "6 numbers"},
        {"--range", "0,70,-40,40,-3,1", "y would run from 70 to -3"},
        {"--sensor-rotation", "0,,5", "ROLL,PITCH,YAW"},
        {"--checkpoint", "b", "auto|none|block"},
        {"--classes", "Car,,Bus", "needs a name"},
        {"--classes", "Car,CAR", "named twice"},
        {"--iou", "Car=70", "Car=0.7"},
        {"--iou", "Car", "Car=0.7"},
        {"--iou", "0.7,0.5", "only one number"},
        {"--model", "", "expected FILE"},
        {"--model", "--json", "needs a value before --json"},
        {"--model", NULL, "missing argument"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        assert_fails(PARSE(cases[i][0], cases[i][1]), VN_BAD_INPUT, cases[i][2]);
        assert_contains(error.message, cases[i][0]);
    }
}

TEST(random_text_gives_a_value_within_bounds_or_an_error)
{
    static const char letters[] = "0011259.,,-e= GiBa";
    vn_random random = vn_random_stream(1, "options", 0);
    size_t accepted = 0;
    for (size_t trial = 0; trial < 2000; trial++) {
        char text[8] = "";
        for (size_t i = vn_random_below(&random, sizeof text); i-- > 0;)
            text[i] = letters[vn_random_below(&random, sizeof letters - 1)];

        const char *const names[] = {"--batch", "--min-score", "--iou", "--memory", "--sensor-rotation"};
        if (PARSE(names[trial % VN_COUNT(names)], text) != VN_OK)
            continue;
        accepted++;
        assert_true(options.batch <= 1024 && options.min_score >= 0 && options.min_score <= 1);
        assert_true(options.iou.items[0].iou < 1 && (options.memory > 0) == options.given[OPTION_MEMORY]);
    }
    assert_in_range(accepted, 50, 1000);
}

TEST(what_is_missing_left_over_or_in_conflict_is_named)
{
    const vn_usage usage = {
        .name = "draw", .operands = "SCAN", .output = {"PNG", "the picture"}, .required = {OPTION_OUTPUT}};
    assert_fails(parse_for(&usage, ARGUMENTS("-o", "x")), VN_BAD_INPUT, "draw needs SCAN");
    assert_fails(parse_for(&usage, ARGUMENTS("a")), VN_BAD_INPUT, "draw needs --output PNG: the picture");
    assert_fails(parse_for(&usage, ARGUMENTS("a", "b", "-o", "x")), VN_BAD_INPUT, "no use for 'b'");
    assert_ok(parse_for(&usage, ARGUMENTS("--help")));

    assert_fails(PARSE("--steps", "1", "--epochs", "1"), VN_BAD_INPUT, "--steps or --epochs, not both");
    assert_fails(PARSE("--batch-size=2"), VN_BAD_INPUT, "did you mean --batch?");
    assert_fails(PARSE("--min_score", "1"), VN_BAD_INPUT, "did you mean --min-score?");
}

TEST(the_environment_gives_the_threads_and_the_cache_unless_options_do)
{
    setenv("OMP_NUM_THREADS", "7,2", 1);
    assert_ok(PARSE("a"));
    assert_int_equal(options.threads, 7);
    assert_null(options.cache); /* the library finds the usual folder */

    setenv("OMP_NUM_THREADS", "many", 1);
    assert_ok(PARSE("a"));
    assert_in_range(options.threads, 1, 1024);

    assert_ok(PARSE("--threads", "3", "--cache", "here"));
    assert_int_equal(options.threads, 3);
    assert_string_equal(options.cache, "here");
}

TEST(sensor_options_replace_only_what_they_name)
{
    assert_ok(PARSE("--sensor-height", "0", "--sensor-rotation", "0,5,-90"));
    const vn_sensor sensor = vn_options_sensor(&options, (vn_sensor){.intensity_scale = 255, .height = 2});
    assert_near(sensor.intensity_scale, 255, 0);
    assert_near(sensor.height, 0, 0);
    assert_near(sensor.rotation[2], -90, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_may_stand_before_between_and_after_operands),
        cmocka_unit_test(a_default_does_not_count_as_given),
        cmocka_unit_test(sizes_are_binary_however_they_are_spelled),
        cmocka_unit_test(lists_choices_and_the_largest_seed_are_read_whole),
        cmocka_unit_test(a_bad_value_is_refused_with_its_option_and_what_was_expected),
        cmocka_unit_test(random_text_gives_a_value_within_bounds_or_an_error),
        cmocka_unit_test(what_is_missing_left_over_or_in_conflict_is_named),
        cmocka_unit_test(the_environment_gives_the_threads_and_the_cache_unless_options_do),
        cmocka_unit_test(sensor_options_replace_only_what_they_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
