/* The example, as a user runs it. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/command.h"

static command_result run(const char *steps)
{
    return command_wait(command_start_program("examples/sparse_unet", (const char *const[]){steps, NULL}, NULL));
}

static double mean_iou_after(const char *steps)
{
    const command_result result = run(steps);
    assert_exits(&result, 0, "");
    assert_contains(result.out, "mean IoU ");
    return strtod(strstr(result.out, "mean IoU ") + strlen("mean IoU "), NULL);
}

TEST(it_learns_to_label_scans_that_it_has_not_seen)
{
    assert_true(mean_iou_after("0") < 0.3);
    assert_true(mean_iou_after("30") > 0.4);
}

TEST(it_refuses_what_is_no_number_of_steps)
{
    const command_result result = run("--help");
    assert_exits(&result, 2, "usage");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_learns_to_label_scans_that_it_has_not_seen),
        cmocka_unit_test(it_refuses_what_is_no_number_of_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
