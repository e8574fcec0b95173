/* The example, as a user runs it. Its network is too wide for any but tiny shapes here. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/clouds.h"
#include "tests/support/runs.h"
#include "voxelnet/array.h"

#define unet(...)                                              \
    command_wait(command_start_program("examples/volume_unet", \
                                       (const char *const[]){"--threads", "1", __VA_ARGS__, NULL}, NULL))

static double dice_of(const command_result *result)
{
    assert_exits(result, 0, "");
    assert_contains(result->out, "Dice ");
    return strtod(strstr(result->out, "Dice ") + strlen("Dice "), NULL);
}

static size_t planned_bytes(const command_result *result)
{
    assert_exits(result, 0, "");
    return number_after(result->out, "peak memory ") * VN_MIB;
}

TEST(it_learns_generated_images_and_its_saved_weights_score_the_same)
{
    const vn_path weights = scratch_path("unet.safetensors");
    const command_result untrained = unet("--shape", "16x16", "--steps", "0");
    const command_result trained = unet("--shape", "16x16", "--steps", "40", "--rate", "0.01", "--save", weights.text);
    const command_result loaded = unet("--shape", "16x16", "--steps", "0", "--load", weights.text);
    assert_true(dice_of(&untrained) < 0.4);
    assert_true(dice_of(&trained) > 0.6);
    assert_near(dice_of(&loaded), dice_of(&trained), 0);
}

#define VARYING "--shape", "40x33", "--vary", "--batch", "1", "--test", "1"

TEST(its_memory_is_within_its_plan_and_flat_over_changing_sizes)
{
    skip_unless_resident_size_counts();
    const command_result brief = unet(VARYING, "--steps", "2");
    const command_result longer = unet(VARYING, "--steps", "20");
    assert_in_range(longer.peak_bytes, planned_bytes(&longer) - 4 * VN_MIB, planned_bytes(&longer));
    assert_in_range(longer.peak_bytes, 0, brief.peak_bytes + VN_MIB);
}

#define LARGER "--shape", "128x96", "--batch", "1", "--steps", "1", "--test", "0"

TEST(too_small_a_budget_is_refused_with_the_minimum_which_then_holds)
{
    const command_result refused = unet(LARGER, "--memory", "1M");
    assert_exits(&refused, 3, "the minimum is --memory ");
    assert_string_equal(refused.out, "");

    const size_t minimum = number_after(refused.err, "--memory ") * VN_MIB;
    const command_result less = unet(LARGER, "--memory", argument_of(minimum - VN_MIB).text);
    const command_result result = unet(LARGER, "--memory", argument_of(minimum).text);
    assert_exits(&less, 3, "does not fit");
    assert_in_range(planned_bytes(&result), 0, minimum);
    assert_contains(result.out, ", recomputed");

    skip_unless_resident_size_counts();
    assert_in_range(result.peak_bytes, 0, minimum);
}

TEST(mistaken_options_are_refused)
{
    static const char *const cases[][3] = {
        {"--shape", "64", "--shape must be like"},           {"--shape", "8x8x8x8", "--shape must be like"},
        {"--memory", "lots", "--memory must be like"},       {"--batch", "0", "at least 1"},
        {"--images", "scans", "give --images and --labels"}, {"--epochs", "3", "--epochs: unknown option"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        const command_result result = unet(cases[i][0], cases[i][1]);
        assert_exits(&result, 2, cases[i][2]);
    }
}

/* An image of two channels, whose first is bright where the label is `top`: in one half, which `number` chooses. */
static void put_pair(const char *set, size_t number, size_t height, size_t width, double top)
{
    vn_error text;
    cloud_file image = {0};
    cloud_file labels = {0};
    vn_error_set(&text, "(%zu, %zu, 2)", height, width);
    put_npy_header(&image, 1, "'<f8'", false, text.message);
    vn_error_set(&text, "(%zu, %zu)", height, width);
    put_npy_header(&labels, 1, "'<i2'", false, text.message);

    vn_random random = vn_random_stream(number, "pair", 0);
    for (size_t site = 0; site < height * width; site++) {
        const bool bright = (site % width < width / 2) == number % 2;
        put_number(&labels, (vn_scalar){'i', 2, false}, bright ? top : 0);
        put_number(&image, (vn_scalar){'f', 8, false}, bright);
        put_number(&image, (vn_scalar){'f', 8, false}, vn_random_uniform(&random, 0, 1));
    }
    vn_error_set(&text, "%s/images/%zu.npy", set, number);
    scratch_file(text.message, image.data, image.size);
    vn_error_set(&text, "%s/labels/%zu.npy", set, number);
    scratch_file(text.message, labels.data, labels.size);
}

#define unet_on(set, ...)                                                                                  \
    unet("--images", scratch_path("%s/images", set).text, "--labels", scratch_path("%s/labels", set).text, \
         "--classes", "2", "--test", "1", __VA_ARGS__)

TEST(it_learns_from_npy_pairs_of_mixed_sizes_and_writes_its_predictions)
{
    for (size_t i = 0; i < 3; i++)
        put_pair("scans [2]", i, 9 + i, 14 - i, 1);
    const vn_path written = scratch_path("predictions/0.npy");
    const command_result result =
        unet_on("scans [2]", "--steps", "12", "--predictions", scratch_path("predictions").text);
    assert_true(dice_of(&result) > 0.9);

    vn_error error;
    vn_array logits;
    assert_ok(vn_array_load(written.text, &logits, &error));
    assert_int_equal(logits.rank, 3);
    assert_memory_equal(logits.shape, ((size_t[]){9, 14, 2}), 3 * sizeof(size_t));
    vn_array_free(&logits);
}

static void assert_set_refused(const char *set, const char *words)
{
    const command_result result = unet_on(set, "--steps", "1");
    assert_exits(&result, 1, words);
    assert_string_equal(result.out, "");
}

TEST(a_fault_in_any_pair_is_named_before_training)
{
    put_pair("set", 0, 4, 4, 1);
    assert_set_refused("set", "needs more .npy files than the 1 that --test holds back");

    put_pair("set", 1, 4, 4, 255);
    assert_set_refused("set", "labels/1.npy: has the label 255, and the classes are 0 to 1");

    put_pair("wider", 1, 4, 5, 1);
    assert_int_equal(rename(scratch_path("wider/labels/1.npy").text, scratch_path("set/labels/1.npy").text), 0);
    assert_set_refused("set", "labels/1.npy: must have 2 or 3 axes, and the shape of its image");

    assert_int_equal(remove(scratch_path("set/labels/1.npy").text), 0);
    assert_set_refused("set", "labels/1.npy");
}

TEST(results_that_could_not_be_written_are_refused_before_training)
{
    vn_error error;
    vn_path lost;
    assert_ok(vn_path_format(&lost, &error, "%s/unet", scratch_path("absent").text));
    for (int i = 0; i < 2; i++) {
        const command_result result = unet("--shape", "8x8", "--steps", "1", i ? "--save" : "--predictions", lost.text);
        assert_exits(&result, 1, "absent");
        assert_null(strstr(result.out, "step 1:"));
    }

    const command_result result = unet("--shape", "8x8", "--steps", "1", "--save", scratch_text("precious", "1").text);
    assert_exits(&result, 1, "is there already");
    assert_null(strstr(result.out, "step 1:"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_learns_generated_images_and_its_saved_weights_score_the_same),
        cmocka_unit_test(its_memory_is_within_its_plan_and_flat_over_changing_sizes),
        cmocka_unit_test(too_small_a_budget_is_refused_with_the_minimum_which_then_holds),
        cmocka_unit_test(mistaken_options_are_refused),
        cmocka_unit_test(it_learns_from_npy_pairs_of_mixed_sizes_and_writes_its_predictions),
        cmocka_unit_test(a_fault_in_any_pair_is_named_before_training),
        cmocka_unit_test(results_that_could_not_be_written_are_refused_before_training),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
