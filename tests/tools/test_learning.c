/* The whole way from simulated streets to a score: what is learnt from two lidars holds on a third, in new scenes. */
#include "tests/support/datasets.h"
#include "tests/support/runs.h"

#define TINY                                                                                                           \
    "\"preset\": \"lite-360\", \"range\": [-25.6, -25.6, -3, 25.6, 25.6, 1], \"voxels\": {\"size\": [0.4, 0.4, 0.5]}," \
    "\"classes\": [{\"name\": \"Car\", \"size\": [4.3, 1.8, 1.6], \"z\": -0.9, \"positive_iou\": 0.4}],"               \
    "\"middle\": [{\"kind\": \"submanifold\", \"channels\": 16},"                                                      \
    " {\"kind\": \"regular\", \"channels\": 32, \"kernel_zyx\": [2, 3, 3], \"stride_zyx\": [2, 2, 2],"                 \
    "  \"padding_zyx\": [0, 1, 1]},"                                                                                   \
    " {\"kind\": \"regular\", \"channels\": 32, \"kernel_zyx\": [4, 1, 1], \"padding_zyx\": [0, 0, 0]}],"              \
    "\"stages\": [{\"channels\": 32, \"layers\": 3, \"stride\": 1,"                                                    \
    " \"up\": {\"channels\": 32, \"kernel\": 1, \"stride\": 1}}],"                                                     \
    "\"augmentation\": {\"turn\": 0.2}, \"optimiser\": {\"rate\": 0.015}, \"training\": {\"batch\": 2}"

static vn_path mix, unseen;

/* Under a sanitizer, learning would take minutes. So there the same commands run, but for two steps. */
static bool learns(void)
{
    return resident_size_counts();
}

static vn_path simulated(const char *beams, const char *frames)
{
    const vn_path folder = scratch_path("beams%s", beams);
    const command_result result = voxelnet("simulate", "-o", folder.text, "--varied", "--beams", beams, "--seed", beams,
                                           "--frames", learns() ? frames : "3");
    assert_exits(&result, 0, "");
    return folder;
}

static int set_up(void **state)
{
    (void)state;
    vn_path text;
    vn_error error;
    assert_ok(vn_path_format(&text, &error, "{\"sets\": [{\"data\": [\"%s\"]}, {\"data\": [\"%s\"]}]}",
                             simulated("16", "30").text, simulated("40", "30").text));
    mix = scratch_text("mix.json", text.text);
    unseen = simulated("32", "12");
    return 0;
}

static double car_ap(vn_path model)
{
    const command_result result = voxelnet("eval", unseen.text, "--split", "train", "--model", model.text, "--json");
    assert_exits(&result, 0, "");
    return json_number_at(command_json(&result, 0), "lidar_ap.Car.3d");
}

static void assert_generalises(const char *head, double least_ap)
{
    vn_path text;
    vn_error error;
    assert_ok(vn_path_format(&text, &error, "{" TINY ", \"head\": \"%s\"}", head));
    const vn_path config = put_file(text.text, "%s.json", head);

    const vn_path untrained = scratch_path("%s.safetensors", head);
    command_result result = voxelnet("init", "--config", config.text, "-o", untrained.text);
    assert_exits(&result, 0, "");
    result = voxelnet("train", mix.text, "--config", config.text, "--steps", learns() ? "300" : "2", "--val-every", "0",
                      "--threads", "1", "--json", "-o", run_path(head).text);
    assert_finite_losses(&result, learns() ? 300 : 2);

    const double ap = car_ap(run_file(head, "model.safetensors"));
    print_message("3D AP at IoU 0.5 with the %s head: %.2f\n", head, ap);
    assert_true(car_ap(untrained) < 1);
    assert_true(!learns() || ap > least_ap);
}

/* The cars beyond the network's range count as missed, and they are nearly half. */
TEST(a_tiny_network_with_anchors_finds_cars_with_a_lidar_that_it_has_not_seen)
{
    assert_generalises("anchor", 12);
}

TEST(so_does_one_with_the_centre_head)
{
    assert_generalises("centre", 18);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tiny_network_with_anchors_finds_cars_with_a_lidar_that_it_has_not_seen),
        cmocka_unit_test(so_does_one_with_the_centre_head),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
