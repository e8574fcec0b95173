/* --precision bf16, in the commands that take it. */
#include <math.h>

#include "tests/support/runs.h"

static double number_in(command_result result, size_t line, const char *key)
{
    assert_exits(&result, 0, "");
    return json_number_at(command_json(&result, line), key);
}

static void assert_slightly_different(double half, double whole)
{
    assert_true(half != whole);
    assert_near(half, whole, 0.03 * fabs(whole));
}

TEST(detection_and_training_differ_slightly_from_float32)
{
    const vn_path data = put_toy_set("streets", TOY_OPENPCDET, 4, 0);
    assert_slightly_different(
        number_in(toy_train(data, "{" EAGER "}", "half", "--steps", "1", "--precision", "bf16"), 0, "loss"),
        number_in(toy_train(data, "{" EAGER "}", "whole", "--steps", "40"), 0, "loss"));

    const vn_path model = run_file("whole", "model.safetensors");
    assert_slightly_different(
        number_in(voxelnet("detect", data.text, "--model", model.text, "--json", "--precision", "bf16"), 0,
                  "boxes.0.score"),
        number_in(voxelnet("detect", data.text, "--model", model.text, "--json"), 0, "boxes.0.score"));
}

TEST(a_plan_counts_the_smaller_values)
{
    const vn_path data = put_toy_frame("wide", TOY_OPENPCDET, 0, toy_street(0, 6000));
    const vn_path config = toy_config_file("{" WIDE "}");
    assert_true(number_in(voxelnet("plan", data.text, "--config", config.text, "--json", "--precision", "bf16"), 0,
                          "bytes.activations") <
                number_in(voxelnet("plan", data.text, "--config", config.text, "--json"), 0, "bytes.activations"));
}

TEST(a_resumed_run_keeps_its_precision_and_refuses_another)
{
    const vn_path data = put_toy_set("resumed", TOY_OPENPCDET, 4, 0);
    number_in(toy_train(data, "{}", "said", "--steps", "2", "--precision", "bf16"), 1, "loss");
    number_in(toy_train(data, "{}", "unsaid", "--steps", "2", "--precision", "bf16"), 1, "loss");

    const command_result said = toy_train(data, "{}", "said", "--steps", "4", "--resume", "--precision", "bf16");
    const command_result unsaid = toy_train(data, "{}", "unsaid", "--steps", "4", "--resume");
    assert_same_losses(&said, &unsaid);

    const command_result other = toy_train(data, "{}", "said", "--steps", "6", "--resume", "--precision", "f32");
    assert_exits(&other, 1, "another precision");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(detection_and_training_differ_slightly_from_float32),
        cmocka_unit_test(a_plan_counts_the_smaller_values),
        cmocka_unit_test(a_resumed_run_keeps_its_precision_and_refuses_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
