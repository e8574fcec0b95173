/* The whole way from simulated streets to a score: that training learns something that holds on new scenes. */
#include "tests/support/runs.h"

static double car_ap(vn_path streets, vn_path model)
{
    const command_result result = voxelnet("eval", streets.text, "--model", model.text, "--iou", "0.5", "--json");
    assert_exits(&result, 0, "");
    return json_number_at(command_json(&result, 0), "lidar_ap.Car.3d");
}

/* About half of the cars lie beyond this network's range, so an AP of 50 would be perfect. */
TEST(a_small_network_trained_on_some_streets_finds_the_cars_in_others)
{
    if (!resident_size_counts()) {
        print_message("skipped: under a sanitizer this would take minutes\n");
        skip();
    }

    const vn_path streets = scratch_path("streets");
    command_result result = voxelnet("simulate", "-o", streets.text, "--frames", "60");
    assert_exits(&result, 0, "");

    const vn_path untrained = scratch_path("untrained.safetensors");
    result = voxelnet("init", "--config", "examples/demo.json", "-o", untrained.text);
    assert_exits(&result, 0, "");
    result = voxelnet("train", streets.text, "--config", "examples/demo.json", "--steps", "300", "--val-every", "0",
                      "--threads", "1", "-o", run_path("small").text);
    assert_exits(&result, 0, "on 48 frames");

    const double ap = car_ap(streets, run_file("small", "model.safetensors"));
    print_message("3D AP at IoU 0.5 on the 12 val frames: %.2f\n", ap);
    assert_true(car_ap(streets, untrained) < 1);
    assert_true(ap > 28);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_network_trained_on_some_streets_finds_the_cars_in_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
