/* tests/tools/explaining/test_counts.c holds the layers' counts to a brute-force count. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/datasets.h"
#include "tests/support/faults.h"
#include "tests/support/pictures.h"
#include "tests/support/runs.h"
#include "tools/commands.h"
#include "tools/pictures/active_sites.h"
#include "voxelnet/detect/guest.h"

#define explain(...) voxelnet("explain", "--threads", "1", __VA_ARGS__)
#define explained(...) only_line(explain("--json", __VA_ARGS__))

static const json_t *only_line(command_result result)
{
    assert_exits(&result, 0, "");
    assert_int_equal(command_lines(&result), 1);
    return command_json(&result, 0);
}

static size_t count_at(const json_t *line, const char *path)
{
    return (size_t)json_number_at(line, path);
}

/* With no points, the encoder adds nothing to the convolutions' 567 GFLOP. */
TEST(the_papers_dense_network_has_its_known_flops_and_padded_input)
{
    const vn_path empty = scratch_text("empty.bin", "");
    const json_t *line = explained(empty.text, "--preset", "paper");
    assert_near(json_number_at(line, "total.dense_flops"), 567e9, 0.5e9);
    assert_int_equal(count_at(line, "total.flops"), 0);

    const command_result text = explain(empty.text, "--preset", "paper");
    assert_exits(&text, 0, "empty.bin: has no point within the range");
    assert_contains(text.out, "[1,128,12,402,354]:\n218585088 values of 4 bytes, or 834 MiB");
}

TEST(each_presets_table_fits_a_terminal_and_has_the_layers_that_json_has)
{
    static const char *const presets[] = {"lite", "paper", "paper-pedestrian", "paper-cyclist", "second"};
    for (size_t i = 0; i < VN_COUNT(presets); i++) {
        const command_result text = explain("--preset", presets[i], "--beams", "16");
        assert_exits(&text, 0, "");
        for (const char *line = text.out; *line; line = strchr(line, '\n') + 1)
            assert_in_range(strcspn(line, "\n"), 0, 80);

        const json_t *layers = json_at(explained("--preset", presets[i], "--beams", "16"), "layers");
        const char *row = strstr(text.out, "\nlayer ");
        for (size_t j = 0; j < json_array_size(layers); j++) {
            const json_t *layer = json_array_get(layers, j);
            row = strchr(row + 1, '\n');
            const char *name = json_string_value(json_at(layer, "name"));
            assert_memory_equal(row + 1, name, strlen(name));
        }
        assert_memory_equal(strchr(row + 1, '\n'), "\ntotal ", 7);
    }
}

TEST(long_names_and_shapes_widen_their_columns)
{
    const command_result text = explain(scratch_text("one.xyz", "8 0 -1.5\n").text, "--preset", "centerpoint");
    assert_exits(&text, 0, "");
    const char *row = strstr(text.out, "\nlayer ") + 1;
    const size_t width = strcspn(row, "\n");
    assert_true(width > 80);
    for (; *row != '\n'; row = strchr(row, '\n') + 1)
        assert_int_equal(strcspn(row, "*\n"), width);
}

/* One point in the open meets 27 taps of a regular layer, and only the centre of a submanifold one. */
TEST(a_row_of_the_table_shows_its_layers_counts)
{
    const vn_path config = toy_config_file("{\"encoder\": {\"kind\": \"mean\"}, \"middle\": ["
                                           "{\"kind\": \"submanifold\", \"channels\": 256},"
                                           "{\"kind\": \"regular\", \"channels\": 1024}]}");
    const command_result text = explain(scratch_text("one.xyz", "8 0 -1.5\n").text, "--config", config.text);
    assert_exits(&text, 0, "");
    assert_contains(text.out, "middle.0  submanifold     256x4x32x32  4.00 0.226     1    0     1 0.001 0.000\n"
                              "middle.1  regular        1024x4x32x32  16.0  58.0    27    0    27 0.105 0.014\n");
    assert_contains(text.out, "middle.1 (3x3x3, stride 1x1x1): from 0.024% of the grid to 0.659%\n");
}

/* It needs a stride of 1, which the stage's first layer lacks, and the BLAS path never takes it. */
TEST(winograd_is_marked_only_where_the_kernels_take_it)
{
    const vn_path scan = put_scan("full.bin", toy_scatter(1, 4000, 64));
    const vn_path config = toy_config_file("{" WIDE ", \"stages\": [{\"channels\": 64, \"layers\": 2, \"stride\": 2,"
                                           " \"up\": {\"channels\": 16, \"kernel\": 1, \"stride\": 1}}]}");
    for (size_t i = 0; i < 2; i++) {
        setenv("VOXELNET_KERNELS", i ? "blas" : "plain", 1);
        const json_t *line = explained(scan.text, "--config", config.text);
        unsetenv("VOXELNET_KERNELS");
        assert_string_equal(json_string_value(json_at(line, "layers.5.name")), "down.0.1");
        assert_true(json_is_false(json_at(line, "layers.4.winograd")));
        assert_int_equal(json_is_true(json_at(line, "layers.5.winograd")), i == 0);
    }
}

TEST(the_simulated_scan_follows_its_seed)
{
    const vn_path config = toy_config_file("{}");
    const json_t *first = explained("--config", config.text, "--beams", "16");
    assert_true(json_is_null(json_at(first, "scan")));
    assert_true(count_at(first, "points.used") > 1000);
    assert_true(json_equal(first, explained("--config", config.text, "--beams", "16", "--seed", "0")));
    assert_false(json_equal(first, explained("--config", config.text, "--beams", "16", "--seed", "1")));
}

TEST(a_thinned_scan_says_so_and_has_the_points_that_detect_uses)
{
    const vn_path scan = put_scan("crowded.bin", toy_scatter(1, 4000, 64));
    const vn_path model = toy_model_file("{\"voxels\": {\"max_count\": 100}}");
    const command_result result = explain(scan.text, "--model", model.text, "--json");
    assert_exits(&result, 0, "so it is thinned");
    const json_t *line = command_json(&result, 0);
    assert_string_equal(json_string_value(json_at(line, "scan")), scan.text);
    assert_true(count_at(line, "points.thinned") > 0);

    const json_t *detected = only_line(voxelnet("detect", scan.text, "--model", model.text, "--json"));
    assert_int_equal(count_at(line, "points.used"), count_at(detected, "points.used"));
    assert_int_equal(count_at(line, "points.thinned"), count_at(detected, "points.thinned"));
}

static size_t thinned_in(const vn_model *model, toy_scene scene, size_t arena_bytes)
{
    vn_error error;
    vn_detector *detector = NULL;
    vn_detector_options options = {.max_points = scene.count, .threads = 1};
    options.workspace_size = vn_detector_bytes(model, &options) + arena_bytes;
    assert_ok(vn_detector_create(model, &options, &detector, &error));

    vn_detections found = {0};
    const vn_points points = points_of(scene);
    assert_ok(vn_detector_run(detector, &points, &found, &error));
    vn_detector_free(detector);
    return found.points.thinned;
}

TEST(a_detector_needs_exactly_the_arena_that_is_shown)
{
    const toy_scene scene = toy_scatter(1, 4000, 64);
    const json_t *line = explained(put_scan("wide.bin", scene).text, "--model", toy_model_file("{" WIDE "}").text);

    vn_model *model = toy_model("{" WIDE "}");
    assert_int_equal(thinned_in(model, scene, count_at(line, "arena_bytes.detect")), 0);
    assert_true(thinned_in(model, scene, count_at(line, "arena_bytes.detect") - 1) > 0);
    assert_int_equal(count_at(line, "weight_bytes"), vn_model_bytes(model));
    vn_model_free(model);
}

static size_t arena_of_a_step(const char *json, toy_scene scene, size_t batch, vn_checkpointing checkpointing)
{
    const vn_config config = toy_config(json);
    const vn_frame_source source = toy_source(&scene, 1);
    vn_plan_request request = ample_request(batch);
    request.checkpointing = checkpointing;

    vn_error error;
    toy_trainer toy;
    vn_step_result result;
    assert_ok(toy_trainer_start(&toy, &config, &source, &source, request, &error));
    assert_ok(vn_trainer_step(&toy.trainer, 0, 10, &result, &error));
    assert_int_equal(result.parts, 1);

    const size_t bytes = toy.trainer.runner.executor.schedule.arena_bytes;
    assert_int_equal(toy.plan.arena, bytes);
    toy_trainer_stop(&toy);
    return bytes;
}

TEST(a_training_step_takes_the_arenas_that_are_shown)
{
    static const char *const networks[] = {"{}", LIKE_LITE, "{\"voxels\": {\"max_training_count\": 100}}"};
    const toy_scene scene = toy_street(1, 600);
    for (size_t i = 0; i < VN_COUNT(networks); i++) {
        const json_t *line = explained(put_scan("street.bin", scene).text, "--config",
                                       toy_config_file(networks[i]).text, "--batch", "3");
        assert_int_equal(count_at(line, "batch"), 3);
        assert_int_equal(count_at(line, "arena_bytes.train"),
                         arena_of_a_step(networks[i], scene, 3, VN_CHECKPOINT_NONE));
        assert_int_equal(count_at(line, "arena_bytes.train_checkpointed"),
                         arena_of_a_step(networks[i], scene, 3, VN_CHECKPOINT_BLOCK));
    }
}

TEST(a_model_that_looks_behind_in_halves_has_a_pass_for_each)
{
    const vn_path scan = scratch_text("round.xyz", "12 0 -1\n13 3 -1\n-12 0 -1\n");
    const vn_path model = toy_model_file("{}");
    const command_result result = explain(scan.text, "--model", model.text, "--range=-16,-8,-3,16,8,1", "--json");
    assert_int_equal(command_lines(&result), 2);
    for (size_t i = 0; i < 2; i++) {
        const json_t *line = command_json(&result, i);
        assert_string_equal(json_string_value(json_at(line, "part")), i ? "rear" : "front");
        assert_int_equal(count_at(line, "layers.2.active_rows"), i ? 1 : 2);
    }

    const command_result text = explain(scan.text, "--model", model.text, "--range=-16,-8,-3,16,8,1");
    assert_contains(text.out, "front half: 2 of 2 points");
    assert_contains(text.out, "rear half: 1 of 1 point");

    const json_t *whole = explained(scan.text, "--config", toy_config_file("{}").text, "--range=-16,-8,-3,16,8,1");
    assert_int_equal(count_at(whole, "layers.2.active_rows"), 3);
}

TEST(a_remounted_sensors_scan_has_the_same_counts)
{
    const vn_path config = toy_config_file("{}");
    toy_scene scene = toy_street(2, 600);
    const json_t *level = explained(put_scan("mounted.bin", scene).text, "--config", config.text);
    remount(&scene);
    const vn_path scan = put_scan("mounted.bin", scene);
    assert_true(json_equal(level, explained(scan.text, "--config", config.text, REMOUNTED_OPTIONS)));
    assert_false(json_equal(level, explained(scan.text, "--config", config.text)));
}

TEST(a_calibration_crops_the_scan_to_the_cameras_view)
{
    put_kitti("kitti", 1);
    const vn_path scan = scratch_text("two.xyz", "10 0 -1\n1 7 -1\n");
    const json_t *line = explained(scan.text, "--config", toy_config_file("{}").text, "--calib",
                                   scratch_path("kitti/training/calib/000000.txt").text);
    assert_int_equal(count_at(line, "points.read"), 2);
    assert_int_equal(count_at(line, "points.used"), 1);
}

TEST(options_that_would_have_no_effect_are_wrong_usage)
{
    const command_result no_scan = explain("--sensor-height", "1");
    assert_exits(&no_scan, 2, "describe a SCAN");
    const command_result both = explain("scan.bin", "--seed", "1");
    assert_exits(&both, 2, "not both");
}

TEST(plot_draws_both_pictures_in_one_file_or_each_in_its_own)
{
    const vn_path one = scratch_path("both.png");
    const vn_path folder = scratch_path("each");
    explained("--config", toy_config_file("{}").text, "--beams", "16", "--plot", one.text);
    explained("--config", toy_config_file("{}").text, "--beams", "16", "--plot", folder.text);

    const vn_path sites = scratch_path("each/sites.png");
    const vn_path arena = scratch_path("each/arena.png");
    assert_near(picture_area(one).height, picture_area(sites).height + picture_area(arena).height, 0);
    assert_true(patch_of(sites, VN_REACHED_INK).count > 5000);
    assert_int_equal(patch_of(one, VN_REACHED_INK).count, patch_of(sites, VN_REACHED_INK).count);
    assert_int_equal(patch_of(arena, VN_REACHED_INK).count, 0);
    assert_int_equal(patch_of(one, vn_series_colour(1)).count, patch_of(arena, vn_series_colour(1)).count);
}

static vn_status run_explain(void *context, vn_error *error)
{
    vn_console console;
    vn_console_open(&console, stderr);
    console.reporter = (vn_reporter){0};
    return vn_explain_command.run(context, &console, error);
}

TEST(any_allocation_may_fail_and_so_may_saving_a_picture)
{
    const vn_path scan = put_scan("faults.bin", toy_street(1, 50));
    const vn_path config = toy_config_file("{}");
    vn_options options = {.operands = (const char *[]){scan.text},
                          .operand_count = 1,
                          .given[OPTION_JSON] = true,
                          .config = config.text,
                          .threads = 1};
    assert_true(fail_each(FAULT_ALLOCATION, run_explain, NULL, &options) > 10);

    const vn_path photo = scratch_text("photo.png", "not ours");
    const command_result result = explain(scan.text, "--config", config.text, "--plot", photo.text);
    assert_exits(&result, 1, "photo.png: is there already");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_papers_dense_network_has_its_known_flops_and_padded_input),
        cmocka_unit_test(each_presets_table_fits_a_terminal_and_has_the_layers_that_json_has),
        cmocka_unit_test(long_names_and_shapes_widen_their_columns),
        cmocka_unit_test(a_row_of_the_table_shows_its_layers_counts),
        cmocka_unit_test(winograd_is_marked_only_where_the_kernels_take_it),
        cmocka_unit_test(the_simulated_scan_follows_its_seed),
        cmocka_unit_test(a_thinned_scan_says_so_and_has_the_points_that_detect_uses),
        cmocka_unit_test(a_detector_needs_exactly_the_arena_that_is_shown),
        cmocka_unit_test(a_training_step_takes_the_arenas_that_are_shown),
        cmocka_unit_test(a_model_that_looks_behind_in_halves_has_a_pass_for_each),
        cmocka_unit_test(a_remounted_sensors_scan_has_the_same_counts),
        cmocka_unit_test(a_calibration_crops_the_scan_to_the_cameras_view),
        cmocka_unit_test(options_that_would_have_no_effect_are_wrong_usage),
        cmocka_unit_test(plot_draws_both_pictures_in_one_file_or_each_in_its_own),
        cmocka_unit_test(any_allocation_may_fail_and_so_may_saving_a_picture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
