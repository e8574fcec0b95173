/* The presets against the figures of the VoxelNet paper, and of OpenPCDet's configurations. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/scenes.h"
#include "tests/support/streets.h"
#include "tests/support/testing.h"
#include "voxelnet/model/presets.h"

typedef struct {
    const char *name;
    size_t grid[VN_AXES], map[2], max_points, parameters;
    double first[2], last[2]; /* anchors' x and y */
    vn_box anchors[3];        /* each class's z and size */
} recipe;

/* A bias-free layer with its norm, and a biased pointwise one. */
#define UNIT(taps, inputs, outputs) (((taps) * (inputs) + 2) * (outputs))
#define HEADS(inputs, outputs) (((inputs) + 1) * (outputs))

enum {
    PAPER_PARAMETERS = UNIT(1, 7, 16) + UNIT(1, 32, 64) + UNIT(1, 128, 128) + UNIT(27, 128, 64) + 2 * UNIT(27, 64, 64) +
                       10 * UNIT(9, 128, 128) + UNIT(9, 128, 256) + 5 * UNIT(9, 256, 256) + UNIT(9, 128, 256) +
                       UNIT(4, 128, 256) + UNIT(16, 256, 256) + HEADS(768, 2 + 14 + 4),
    SECOND_PARAMETERS = UNIT(27, 4, 16) + UNIT(27, 16, 16) + UNIT(27, 16, 32) + 2 * UNIT(27, 32, 32) +
                        UNIT(27, 32, 64) + 5 * UNIT(27, 64, 64) + UNIT(3, 64, 128) + UNIT(9, 256, 128) +
                        5 * UNIT(9, 128, 128) + UNIT(9, 128, 256) + 5 * UNIT(9, 256, 256) + UNIT(1, 128, 256) +
                        UNIT(4, 256, 256) + HEADS(512, 18 + 42 + 12),
    PILLAR_PARAMETERS = UNIT(1, 10, 64) + 4 * UNIT(9, 64, 64) + UNIT(9, 64, 128) + 5 * UNIT(9, 128, 128) +
                        UNIT(9, 128, 256) + 5 * UNIT(9, 256, 256) + UNIT(1, 64, 128) + UNIT(4, 128, 128) +
                        UNIT(16, 256, 128) + HEADS(384, 18 + 42 + 12),
};

#define CAR(centre)                                                   \
    {                                                                 \
        .z = (centre), .length = 3.9F, .width = 1.6F, .height = 1.56F \
    }
#define PERSON(long_side, centre)                                            \
    {                                                                        \
        .z = (centre), .length = (long_side), .width = 0.6F, .height = 1.73F \
    }

static const recipe recipes[] = {
    {"paper", {10, 400, 352}, {200, 176}, 35, PAPER_PARAMETERS, {0.2, -39.8}, {70.2, 39.8}, {CAR(-1)}},
    {"paper-pedestrian",
     {10, 200, 240},
     {200, 240},
     45,
     PAPER_PARAMETERS,
     {0.1, -19.9},
     {47.9, 19.9},
     {PERSON(0.8F, -0.6F)}},
    {"paper-cyclist",
     {10, 200, 240},
     {200, 240},
     45,
     PAPER_PARAMETERS,
     {0.1, -19.9},
     {47.9, 19.9},
     {PERSON(1.76F, -0.6F)}},
    /* SECOND gives its anchors' bottoms. */
    {"second",
     {41, 1600, 1408},
     {200, 176},
     5,
     SECOND_PARAMETERS,
     {0, -40},
     {70.4, 40},
     {CAR(-1.78F + 1.56F / 2), PERSON(0.8F, -0.6F + 1.73F / 2), PERSON(1.76F, -0.6F + 1.73F / 2)}},
    {"pointpillars",
     {1, 496, 432},
     {248, 216},
     32,
     PILLAR_PARAMETERS,
     {0, -39.68},
     {69.12, 39.68},
     {CAR(-1.78F + 1.56F / 2), PERSON(0.8F, -0.6F + 1.73F / 2), PERSON(1.76F, -0.6F + 1.73F / 2)}},
};

static void build(const char *name, vn_config *config, vn_network *network)
{
    vn_error error;
    assert_ok(vn_config_preset(name, config, &error));
    assert_ok(vn_network_build(network, config, &error));
}

TEST(every_preset_builds)
{
    for (const vn_preset *preset = vn_presets; preset->name; preset++) {
        vn_config config;
        vn_network network;
        build(preset->name, &config, &network);
        vn_network_free(&network);
    }
}

static void check_anchor(const vn_anchors *anchors, size_t cell, const double *place, const recipe *expected)
{
    for (size_t i = 0; i < anchors->layout.anchors; i++) {
        const vn_box anchor = vn_anchor_at(anchors, cell, i);
        assert_near(anchor.x, place[0], 1e-5);
        assert_near(anchor.y, place[1], 1e-5);
        assert_near(anchor.z, expected->anchors[i / 2].z, 1e-6);
        assert_near(anchor.length, expected->anchors[i / 2].length, 0);
        assert_near(anchor.width, expected->anchors[i / 2].width, 0);
        assert_near(anchor.height, expected->anchors[i / 2].height, 0);
        assert_near(anchor.yaw, i % 2 ? M_PI_2 : 0, 1e-3);
    }
}

TEST(grids_maps_parameters_and_anchors_are_the_published_ones)
{
    for (const recipe *expected = recipes; expected < recipes + VN_COUNT(recipes); expected++) {
        vn_config config;
        vn_network network;
        build(expected->name, &config, &network);
        const vn_grid grid = vn_config_grid(&config);
        assert_memory_equal(grid.padded, expected->grid, sizeof grid.padded);
        assert_int_equal(config.voxels.max_points, expected->max_points);
        assert_int_equal(network.map_height, expected->map[0]);
        assert_int_equal(network.map_width, expected->map[1]);
        assert_int_equal(network.graph.parameter_count, expected->parameters);

        const vn_anchors anchors = anchors_of(&config, &network);
        check_anchor(&anchors, 0, expected->first, expected);
        check_anchor(&anchors, anchors.width * anchors.height - 1, expected->last, expected);
        vn_network_free(&network);
    }
}

TEST(second_has_the_published_backbone_and_limits)
{
    static const size_t grids[][VN_AXES] = {
        {41, 1600, 1408}, {21, 800, 704}, {11, 400, 352}, {5, 200, 176}, {2, 200, 176}};
    vn_config config;
    vn_network network;
    build("second", &config, &network);
    assert_near((double)network.graph.parameter_count, 5.33e6, 0.005e6);
    assert_int_equal(config.voxels.max_count, 40000);
    assert_int_equal(vn_config_training_voxels(&config), 16000);

    for (size_t i = 0; i < VN_COUNT(grids); i++) {
        const vn_layout *layout = &network.graph.layouts[VN_VOXELS_LAYOUT + i];
        assert_memory_equal(layout->extent, grids[i], sizeof grids[i]);
        assert_false(layout->exact);
    }
    assert_true(network.graph.layouts[VN_VOXELS_LAYOUT + VN_COUNT(grids)].exact);
    vn_network_free(&network);
}

TEST(centerpoint_has_the_published_parameters_but_for_the_biases_that_a_norm_follows)
{
    const size_t published = 8941590;
    const size_t biases = 4 * (16 + 32 + 64 + 128) + 37 * 64;
    vn_config config;
    vn_network network;
    build("centerpoint", &config, &network);
    assert_int_equal(network.graph.parameter_count, published - biases);
    assert_true(network.map_height == 128 && network.map_width == 128);
    assert_int_equal(vn_head_channel_count(&config), 10 + 6 * 10);
    vn_network_free(&network);
}

TEST(lite_has_under_4_mb_of_weights_and_a_map_fine_enough_for_pedestrians)
{
    vn_config config;
    vn_network network;
    build("lite", &config, &network);
    assert_true((network.graph.parameter_count + network.graph.statistic_count) * sizeof(float) < 4000000);
    assert_near(anchors_of(&config, &network).spacing[0], 0.4, 1e-9);
    vn_network_free(&network);
}

TEST(the_gpus_benchmark_times_the_paper_preset)
{
    vn_error error;
    vn_config configs[2] = {paper_config()};
    assert_ok(vn_config_preset("paper", &configs[1], &error));
    char *texts[] = {vn_config_print(&configs[0], false, &error), vn_config_print(&configs[1], false, &error)};
    assert_string_equal(texts[0], texts[1]);
    free(texts[0]);
    free(texts[1]);
}

TEST(the_gpus_benchmark_times_the_network_of_lite)
{
    vn_error error;
    vn_config configs[2] = {lite_config()};
    assert_ok(vn_config_preset("lite", &configs[1], &error));
    memcpy(configs[0].name, configs[1].name, sizeof configs->name);
    configs[0].norm = configs[1].norm;
    configs[0].loss.box_weight = configs[1].loss.box_weight;
    configs[0].optimiser.rate = configs[1].optimiser.rate;
    configs[0].optimiser.weight_decay = configs[1].optimiser.weight_decay;
    configs[0].augmentation = configs[1].augmentation;
    configs[0].training = configs[1].training;
    configs[0].nms.merge_iou = configs[1].nms.merge_iou;
    char *texts[] = {vn_config_print(&configs[0], false, &error), vn_config_print(&configs[1], false, &error)};
    assert_string_equal(texts[0], texts[1]);
    free(texts[0]);
    free(texts[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_preset_builds),
        cmocka_unit_test(the_gpus_benchmark_times_the_network_of_lite),
        cmocka_unit_test(grids_maps_parameters_and_anchors_are_the_published_ones),
        cmocka_unit_test(second_has_the_published_backbone_and_limits),
        cmocka_unit_test(centerpoint_has_the_published_parameters_but_for_the_biases_that_a_norm_follows),
        cmocka_unit_test(lite_has_under_4_mb_of_weights_and_a_map_fine_enough_for_pedestrians),
        cmocka_unit_test(the_gpus_benchmark_times_the_paper_preset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
