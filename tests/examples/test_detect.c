/* The example, with the shipped model, on a whole turn of a simulated 64-beam lidar. */
#include "datasets/simulator/simulator.h"
#include "tests/support/runs.h"

static command_result detect(const char *model, vn_path scan)
{
    return command_wait(command_start_program("examples/detect", (const char *const[]){model, scan.text, NULL}, NULL));
}

TEST(it_finds_cars_with_no_thinning_and_in_the_minimal_build_within_32_mib)
{
    vn_error error;
    assert_ok(vn_simulation_write(&(vn_simulation){.beams = 64}, 1, scratch_path("street").text, NULL, &error));
    const command_result result =
        detect("models/lite.safetensors", scratch_path("street/training/velodyne/000000.bin"));
    assert_exits(&result, 0, "");
    assert_string_equal(result.err, "");
    assert_contains(result.out, "Car ");
#ifdef VN_MINIMAL
    assert_in_range(result.peak_bytes, 1, resident_size_counts() ? 32 * VN_MIB : SIZE_MAX);
#endif
}

TEST(it_refuses_a_scan_that_is_cut_short_and_names_a_missing_model)
{
    const command_result cut = detect("models/lite.safetensors", scratch_text("cut.bin", "12345"));
    const command_result missing = detect("absent", scratch_text("empty.bin", ""));
    assert_exits(&cut, 2, "four floats each");
    assert_exits(&missing, 1, "absent: cannot open");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_finds_cars_with_no_thinning_and_in_the_minimal_build_within_32_mib),
        cmocka_unit_test(it_refuses_a_scan_that_is_cut_short_and_names_a_missing_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
