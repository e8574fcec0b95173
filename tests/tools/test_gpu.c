/* The command line with --device. Most need a GPU: see tests/support/gpus.h. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/gpus.h"
#include "tests/support/runs.h"

static vn_path data(void)
{
    static vn_path path;
    if (!path.text[0])
        path = put_toy_set("set", TOY_KITTI, 4, 1);
    return path;
}

/* The variables hide whatever devices this machine has. */
TEST(a_device_that_is_missing_or_not_built_for_is_named)
{
    const vn_path scan = put_scan("street.bin", toy_street(1, 600));
    const vn_path model = toy_model_file("{}");
    const char *const names[] = {[VN_DEVICE_CUDA] = "cuda", [VN_DEVICE_OPENCL] = "opencl"};
    const char *const absences[] = {
        [VN_DEVICE_CUDA] = "there is no CUDA device", [VN_DEVICE_OPENCL] = "there is no OpenCL device"};
    const char *const hiding[] = {
        [VN_DEVICE_CUDA] = "CUDA_VISIBLE_DEVICES=-1", [VN_DEVICE_OPENCL] = "VOXELNET_OPENCL_DEVICE=99"};

    for (vn_device_kind kind = VN_DEVICE_CUDA; kind <= VN_DEVICE_OPENCL; kind++) {
        vn_error error;
        const vn_path program = command_program_path("voxelnet");
        const char *const arguments[] = {hiding[kind], program.text, "detect",    scan.text, "--model",
                                         model.text,   "--device",   names[kind], NULL};
        command_result result = command_wait(command_start_program("/usr/bin/env", arguments, NULL));
        assert_exits(&result, 1, vn_check_device_kind(kind, &error) == VN_OK ? absences[kind] : "not in this build");
    }
}

TEST(a_run_moves_between_devices_and_goes_on_as_it_would_have)
{
    const char *gpu = gpu_name();

    /* The step-down schedule does not depend on the run's length until its end. */
    const char *json = "{\"optimiser\": {\"schedule\": \"step_down\"}}";
    command_result straight = toy_train(data(), json, "straight", "--steps", "3", "--val-every", "0");
    const char *const steps[] = {"1", "2", "3"};
    for (size_t i = 0; i < VN_COUNT(steps); i++) {
        command_result part = toy_train(data(), json, "moved", "--steps", steps[i], "--val-every", "0", "--resume",
                                        "--device", i == 1 ? "cpu" : gpu);
        assert_exits(&part, 0, "");
        double expected = json_number_at(command_json(&straight, i), "loss");
        assert_near(json_number_at(command_json(&part, 0), "loss"), expected, 0.01 * expected);
    }
}

TEST(training_with_scoring_gives_the_same_bits_each_time_whatever_is_recomputed)
{
    const char *gpu = gpu_name();
    command_result kept = toy_train(data(), LIKE_LITE, "kept", "--steps", "4", "--val-every", "2", "--device", gpu);
    command_result redone = toy_train(data(), LIKE_LITE, "redone", "--steps", "4", "--val-every", "2", "--device", gpu,
                                      "--checkpoint", "block");
    assert_same_losses(&kept, &redone);
    assert_same_runs("kept", "redone");
}

TEST(memory_bounds_the_device_and_the_plans_minimum_is_enough)
{
    const char *gpu = gpu_name();
    const char *json = "{" WIDE "}";
    command_result plan = voxelnet("plan", data().text, "--config", toy_config_file(json).text, "--device", gpu,
                                   "--memory", "64K", "--json");
    assert_exits(&plan, 3, "the minimum is");
    assert_near(json_number_at(command_json(&plan, 0), "bytes.program"), 0, 0);

    size_argument minimum = argument_of((size_t)json_number_at(command_json(&plan, 0), "minimum_bytes"));
    command_result run = toy_train(data(), json, "least", "--steps", "2", "--device", gpu, "--memory", minimum.text);
    assert_finite_losses(&run, 2);
    assert_null(strstr(run.err, "peak memory")); /* which is the host's */

    const vn_path scan = put_scan("street.bin", toy_street(1, 600));
    command_result refused =
        voxelnet("detect", scan.text, "--model", toy_model_file("{}").text, "--device", gpu, "--memory", "64K");
    assert_exits(&refused, 3, "The minimum to take it whole is --memory 1M");
    command_result found =
        voxelnet("detect", scan.text, "--model", toy_model_file("{}").text, "--device", gpu, "--memory", "1M");
    assert_exits(&found, 0, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_device_that_is_missing_or_not_built_for_is_named),
        cmocka_unit_test(a_run_moves_between_devices_and_goes_on_as_it_would_have),
        cmocka_unit_test(training_with_scoring_gives_the_same_bits_each_time_whatever_is_recomputed),
        cmocka_unit_test(memory_bounds_the_device_and_the_plans_minimum_is_enough),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
