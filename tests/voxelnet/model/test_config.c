#include <stdlib.h>
#include <string.h>

#include "tests/support/toys.h"
#include "voxelnet/model/presets.h"

static vn_status parse_over_paper(const char *json, vn_config *config, vn_error *error)
{
    VN_TRY(vn_config_preset("paper", config, error));
    return vn_config_parse(json, strlen(json), config, error);
}

TEST(every_preset_is_valid_and_printing_it_loses_nothing)
{
    for (const vn_preset *preset = vn_presets; preset->name; preset++) {
        vn_error error;
        vn_config config;
        assert_ok(vn_config_preset(preset->name, &config, &error));
        assert_string_equal(config.name, preset->name);

        vn_config read;
        memset(&read, 0, sizeof read);
        char *text = vn_config_print(&config, false, &error);
        assert_ok(vn_config_parse(text, strlen(text), &read, &error));
        assert_memory_equal(&read, &config, sizeof config);
        free(text);
    }
}

TEST(the_papers_grid_is_10_by_400_by_352)
{
    vn_error error;
    vn_config config;
    assert_ok(vn_config_preset("PAPER", &config, &error));
    const vn_grid grid = vn_config_grid(&config);
    assert_memory_equal(grid.covered, ((size_t[]){10, 400, 352}), sizeof grid.covered);
    assert_memory_equal(grid.padded, grid.covered, sizeof grid.covered);
}

TEST(a_file_changes_only_the_keys_that_it_has)
{
    vn_error error;
    vn_config config = toy_config("{}");
    assert_ok(vn_config_load(scratch_text("rate.json", "{\"optimiser\": {\"rate\": 0.5}}").text, &config, &error));
    assert_near(config.optimiser.rate, 0.5, 0);
    assert_near(config.optimiser.clip, 10, 0);
    assert_string_equal(config.name, "toy");

    assert_ok(vn_config_load(scratch_text("anew.json", "{\"Preset\": \"PAPER\"}").text, &config, &error));
    assert_near(config.optimiser.rate, 0.003, 0);
    assert_fails(vn_config_load(scratch_text("typo.json", "{\"rnage\": 1}").text, &config, &error), VN_BAD_INPUT,
                 "typo.json: there is no key rnage; the keys there are: name, range,");
}

#define CLASS(name, more) "{\"name\": \"" name "\", \"size\": [1, 1, 1], \"z\": 0" more "}"
#define MIDDLE(kind, more) "{\"middle\": [{\"kind\": \"" kind "\", \"channels\": 8" more "}]}"
#define STAGE(kernel, stride)                                                                        \
    "{\"channels\": 8, \"layers\": 1, \"stride\": 2, \"up\": {\"channels\": 8, \"kernel\": " #kernel \
    ", \"stride\": " #stride "}}"

TEST(a_mistake_is_reported_by_its_key)
{
    static const char *const cases[][2] = {
        {"{\"preset\": \"third\"}", "there is no preset \"third\"; the presets are: "},
        {"{\"range\": [0, -8, -1, 16, 8, 0]}", "middle[1].kernel_zyx is deeper than the 2 cells"},
        {"{\"range\": [0, 70, -40, 40, -3, 1]}", "range is empty along y: it is lower x, y, z, then upper"},
        {"{\"range\": [0, 0, 0, 9000, 9000, 4]}", "range and voxels.size give"},
        {"{\"voxels\": {\"size\": [0.001, 0.2, 0.4]}}", "range and voxels.size give 70400 cells along x"},
        {"{\"voxels\": {\"size\": [0.2, 0, 0.4]}}", "voxels.size[1] must be a number from 0.001"},
        {"{\"classes\": [\"Car\"]}", "classes[0] must be an object, with the keys: name, size, z"},
        {"{\"classes\": [{\"name\": \"Car\"}]}", "classes[0].size is missing"},
        {"{\"classes\": [" CLASS("Car", "") ", " CLASS("CAR", "") "]}", "classes has \"CAR\" twice"},
        {"{\"classes\": [" CLASS("Car", ", \"negative_iou\": 0.9") "]}", "classes[0].negative_iou must not be above"},
        {"{\"classes\": [" CLASS("a\\nb", "") "]}", "classes[0].name has a tab, a line break"},
        {"{\"middle\": [{\"channels\": 8, \"padding_zyx\": [1, 0, 1]}]}", "middle[0].padding_zyx must keep"},
        {"{\"encoder\": {\"kind\": \"max\"}}", "encoder.kind must be one of: learned, mean"},
        {"{\"preset\": \"lite\", \"encoder\": {\"widths\": [8]}}", "encoder.widths is for the learned encoder"},
        {"{\"anchor_spacing\": \"corners\"}", "anchor_spacing must be one of: centres, end_to_end"},
        {"{\"voxels\": {\"extra_z_layers\": 65}}", "voxels.extra_z_layers must be a whole number from 0 to 64"},
        {"{\"voxels\": {\"max_training_count\": -1}}", "voxels.max_training_count must be a whole number from 0"},
        {MIDDLE("submanifold", ", \"residual\": true"), "middle[0] is residual, so it must"},
        {"{\"preset\": \"centerpoint\", \"suppression\": {\"max_boxes\": 5}}", "must give each task a box"},
        {MIDDLE("sparse", ""), "middle[0].kind must be one of: exact, regular, submanifold"},
        {MIDDLE("submanifold", ", \"stride_zyx\": [2, 1, 1]"), "middle[0].stride_zyx must be [1, 1, 1]"},
        {MIDDLE("submanifold", ", \"kernel_zyx\": [2, 3, 3]"), "middle[0].kernel_zyx must be odd along z"},
        {MIDDLE("submanifold", ", \"padding_zyx\": [0, 1, 1]"),
         "middle[0].padding_zyx must keep the grid's size along z"},
        {MIDDLE("exact", "}, {\"kind\": \"regular\", \"channels\": 8"), "middle[1].kind must be exact"},
        {"{\"stages\": [" STAGE(1, 1) ", " STAGE(1, 1) "]}", "stages[1].up.stride must be 2"},
        {"{\"stages\": [" STAGE(2, 1) "]}", "stages[0].up.kernel must be its stride"},
        {"{\"optimiser\": {\"kind\": \"adam\"}}", "optimiser.kind must be one of: adamw, sgd"},
        {"{\"optimiser\": {\"momentum\": 0.97}}", "optimiser.momentum must be below 0.95"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        vn_error error;
        vn_config config;
        assert_fails(parse_over_paper(cases[i][0], &config, &error), VN_BAD_INPUT, cases[i][1]);
    }
}

TEST(the_example_configuration_loads)
{
    vn_error error;
    vn_config config = {0};
    assert_ok(vn_config_load("examples/demo.json", &config, &error));
    assert_string_equal(config.name, "demo");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_preset_is_valid_and_printing_it_loses_nothing),
        cmocka_unit_test(the_papers_grid_is_10_by_400_by_352),
        cmocka_unit_test(a_file_changes_only_the_keys_that_it_has),
        cmocka_unit_test(a_mistake_is_reported_by_its_key),
        cmocka_unit_test(the_example_configuration_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
