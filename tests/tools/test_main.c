#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "tests/support/command.h"

TEST(help_goes_to_standard_output_unless_the_command_is_missing)
{
    command_result asked = voxelnet("--help");
    assert_exits(&asked, 0, "");
    assert_contains(asked.out, "simulate");

    command_result bare = voxelnet(NULL);
    assert_exits(&bare, 2, "Usage: voxelnet COMMAND");
    assert_string_equal(bare.out, "");
}

static size_t widest_line(const char *text)
{
    size_t widest = 0;
    for (; *text; text += strcspn(text, "\n") + 1)
        widest = vn_max(widest, strcspn(text, "\n"));
    return widest;
}

TEST(every_listed_command_has_help_with_an_example_in_80_columns)
{
    size_t commands = 0;
    for (const char *line = strstr(voxelnet("--help").out, "\n  "); line; line = strstr(line + 1, "\n  ")) {
        char name[32];
        assert_int_equal(sscanf(line, "%31s", name), 1);
        char example[64];
        snprintf(example, sizeof example, "\n  voxelnet %s ", name);

        command_result result = voxelnet(name, "--help");
        assert_exits(&result, 0, "");
        assert_contains(result.out, example);
        assert_in_range(widest_line(result.out), 1, 80);
        assert_string_equal(voxelnet("help", name).out, result.out);
        commands++;
    }
    assert_true(commands >= 2);
}

TEST(a_command_lists_and_takes_only_its_own_options)
{
    command_result help = voxelnet("simulate", "-h");
    assert_contains(help.out, "--frames=N");
    assert_null(strstr(help.out, "--batch"));

    command_result result = voxelnet("simulate", "--batch", "2");
    assert_exits(&result, 2, "simulate has no option --batch\n");
}

TEST(a_mistyped_command_gets_a_suggestion_if_one_is_near)
{
    const char *const cases[][2] = {
        {"simualte", "did you mean 'simulate'?"}, {"INFO", "did you mean 'info'?"},
        {"sim", "did you mean 'simulate'?"},      {"frobnicate", "no command 'frobnicate'\n"},
        {"--json", "the command comes first"},    {"", "no command ''\n"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        command_result result = voxelnet(cases[i][0]);
        assert_exits(&result, 2, cases[i][1]);
    }
}

TEST(a_failed_write_to_standard_output_is_status_1)
{
    const vn_path cloud = scratch_text("cloud.xyz", "1 2 3\n");
    const char *const cases[][4] = {
        {"--help"}, {"info", "--help"}, {"info", cloud.text}, {"info", cloud.text, "--json"}};
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        command_result result = command_wait(command_start(cases[i], "/dev/full"));
        assert_exits(&result, 1, "standard output: cannot write: No space left");
    }
}

TEST(a_signal_reaches_a_running_program)
{
    command_process process = voxelnet_start("simulate", "-o", scratch_path("endless").text, "--frames", "100000");
    command_signal(&process, SIGTERM);
    assert_int_equal(command_wait(process).status, 128 + SIGTERM);
}

TEST(the_peak_size_is_the_programs_alone)
{
    const size_t size = 160 * VN_MIB;
    volatile char *ballast = malloc(size);
    assert_non_null(ballast);
    for (size_t i = 0; i < size; i += 4096)
        ballast[i] = 1;

    const size_t peak = voxelnet("--help").peak_bytes;
    free((void *)ballast);
    assert_in_range(peak, VN_MIB, size / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(help_goes_to_standard_output_unless_the_command_is_missing),
        cmocka_unit_test(every_listed_command_has_help_with_an_example_in_80_columns),
        cmocka_unit_test(a_command_lists_and_takes_only_its_own_options),
        cmocka_unit_test(a_mistyped_command_gets_a_suggestion_if_one_is_near),
        cmocka_unit_test(a_failed_write_to_standard_output_is_status_1),
        cmocka_unit_test(a_signal_reaches_a_running_program),
        cmocka_unit_test(the_peak_size_is_the_programs_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
