/* The inputs that most often go wrong for users of lidar detectors, a test for each kind. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/box.h"
#include "tests/support/datasets.h"
#include "tests/support/runs.h"

static toy_scene street;
static vn_path scan, model; /* the street, and a model that has learnt it by heart */

static int set_up(void **state)
{
    (void)state;
    street = toy_street(0, 1200);
    scan = put_scan("street.bin", street);
    model = run_file("overfit", "model.safetensors");

    /* Anchors that are neither positive nor negative are never trained, and on one frame may come to score anything. */
    const char *json =
        "{\"classes\": [{\"name\": \"Car\", \"size\": [3.9, 1.6, 1.56], \"z\": -1, \"negative_iou\": 0.5}]}";
    const command_result result = toy_train(put_toy_frame("street", TOY_OPENPCDET, 0, street), json, "overfit",
                                            "--steps", "200", "--batch", "1", "--no-augment");
    assert_exits(&result, 0, "");
    return 0;
}

#define detect(...) voxelnet("detect", "--model", model.text, "--threads", "1", "--json", __VA_ARGS__)

static const json_t *boxes_of(const command_result *result, size_t line)
{
    assert_exits(result, 0, "");
    return json_at(command_json(result, line), "boxes");
}

static void assert_finds_the_cars(const command_result *result, size_t line, toy_scene scene)
{
    assert_int_equal(json_array_size(boxes_of(result, line)), scene.car_count);
    for (size_t i = 0; i < scene.car_count; i++) {
        const vn_box found = box_at(command_json(result, line), i);
        const vn_box *car = &scene.cars[found.y > 0].box;
        assert_near(vn_box_iou_3d(&found, car), 1, 0.1);
        assert_near(remainder(found.yaw - car->yaw, 2 * M_PI), 0, 0.05);
    }
}

TEST(a_zero_byte_scan_or_one_wholly_out_of_range_gives_no_boxes_and_a_note)
{
    const toy_scene behind = toy_street(0, 600);
    for (size_t i = 0; i < behind.count; i++)
        behind.points[i].x -= 20;

    const command_result result = detect(scratch_text("zero.bin", "").text, put_scan("behind.bin", behind).text);
    assert_int_equal(json_array_size(boxes_of(&result, 0)) + json_array_size(boxes_of(&result, 1)), 0);
    assert_contains(result.err, "zero.bin: has no points");
    assert_contains(result.err, "behind.bin: no point lies within the range");
}

TEST(empty_labels_only_dont_care_and_boxes_out_of_range_all_train_as_background)
{
    static const char *const cases[][2] = {
        {"empty", ""},
        {"dont-care", "DontCare -1 -1 -10 10 20 30 40 -1 -1 -1 -1000 -1000 -1000 -10\n"},
        {"far", "Car 0 0 -1.5 500 150 700 290 1.5 1.6 4 0 1.7 60 -1.5\n"},
    };
    command_result results[VN_COUNT(cases)];
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        const vn_path data = put_toy_frame(cases[i][0], TOY_KITTI, 0, street);
        put_file(cases[i][1], "%s/training/label_2/000000.txt", cases[i][0]);
        results[i] = toy_train(data, "{}", cases[i][0], "--steps", "3", "--no-augment");
        assert_same_losses(&results[0], &results[i]);
    }
}

TEST(a_scan_with_no_label_file_is_left_out_and_counted)
{
    const vn_path data = put_toy_set("unlabelled", TOY_OPENPCDET, 3, 0);
    remove_file("unlabelled/labels/000002.txt");
    const command_result result = toy_train(data, "{}", "unlabelled", "--steps", "3");
    const command_result without = toy_train(put_toy_set("two", TOY_OPENPCDET, 2, 0), "{}", "two", "--steps", "3");
    assert_exits(&result, 0, ": 1 (the first is 000002)");
    assert_same_losses(&result, &without);
}

TEST(rows_that_are_not_finite_are_counted_and_change_no_box)
{
    static const vn_point bad[] = {
        {NAN, NAN, NAN, NAN}, {10, INFINITY, -1, 0}, {10, 3, -INFINITY, 0}, {10, 3, -1, NAN}};
    const toy_scene mixed = toy_street(0, street.count + street.count / 10);
    for (size_t i = 0; i < mixed.count; i++)
        mixed.points[i] = i % 11 ? street.points[i - i / 11 - 1] : bad[i % 4];

    const command_result result = detect(scan.text, put_scan("mixed.bin", mixed).text);
    assert_finds_the_cars(&result, 1, street);
    assert_true(json_equal(boxes_of(&result, 0), boxes_of(&result, 1)));
    assert_near(json_number_at(command_json(&result, 1), "points.not_finite"), 120, 0);
}

TEST(scans_without_intensity_bring_one_warning_unless_the_model_does_without)
{
    const toy_scene dark = toy_street(0, street.count);
    for (size_t point = 0; point < dark.count; point++)
        dark.points[point].intensity = 0;
    const vn_path zeros = put_scan("dark.bin", dark);
    const vn_path absent = scratch_text("absent.xyz", "10 0 -1\n");

    command_result result = detect(absent.text, zeros.text);
    assert_exits(&result, 0, "absent.xyz: has no intensity");
    assert_null(strstr(result.err, "dark.bin"));
    result = detect(zeros.text);
    assert_exits(&result, 0, "--intensity-scale none");

    result = detect(zeros.text, scan.text, "--intensity-scale", "none");
    assert_string_equal(result.err, "");
    const vn_box without = box_at(command_json(&result, 0), 0);
    const vn_box ignored = box_at(command_json(&result, 1), 0);
    assert_near(vn_box_iou_3d(&without, &ignored), 1, 1e-4);
}

TEST(another_intensity_scale_brings_a_warning_and_with_its_option_the_original_boxes)
{
    static const char *const scales[] = {"255", "3300"};
    const command_result original = detect(scan.text);
    for (size_t i = 0; i < VN_COUNT(scales); i++) {
        const toy_scene bright = toy_street(0, street.count);
        for (size_t point = 0; point < bright.count; point++)
            bright.points[point].intensity *= strtof(scales[i], NULL);

        command_result result = detect(put_scan("bright.bin", bright).text);
        assert_exits(&result, 0, "give --intensity-scale");
        result = detect(scratch_path("bright.bin").text, "--intensity-scale", scales[i]);
        assert_string_equal(result.err, "");
        assert_finds_the_cars(&result, 0, street);

        const vn_box expected = box_at(command_json(&original, 0), 0);
        const vn_box found = box_at(command_json(&result, 0), 0);
        assert_near(vn_box_iou_3d(&found, &expected), 1, 1e-4);
    }
}

TEST(a_range_that_does_not_fit_the_strides_is_padded)
{
    const char *json = "{\"range\": [-10, -8, -3, 40, 8, 1], \"voxels\": {\"size\": [0.16, 0.16, 1]}}";
    const vn_config config = toy_config(json);
    assert_int_equal(vn_config_grid(&config).covered[VN_X], 313);
    assert_int_equal(vn_config_grid(&config).padded[VN_X], 316);

    command_result result = toy_train(scratch_path("street"), json, "padded", "--steps", "1", "--no-augment");
    assert_finite_losses(&result, 1);
    result = detect(scan.text, "--range", "-10,-8,-3,40.5,8.5,1");
    assert_finds_the_cars(&result, 0, street);
}

TEST(a_point_that_float32_puts_in_cell_400_of_400_is_dropped)
{
    vn_point points[] = {{1, 39.999996f, 0, 0}, {1, 39.9999f, 0, 0}};
    const vn_path fine = toy_model_file("{\"range\": [0, -40, -3, 4, 40, 1], \"voxels\": {\"size\": [0.2, 0.2, 1]}}");
    const vn_path edge = put_scan("edge.bin", (toy_scene){.points = points, .count = 2});
    const command_result result = voxelnet("detect", edge.text, "--model", fine.text, "--json", "--threads", "1");
    assert_near(json_number_at(command_json(&result, 0), "points.out_of_range"), 1, 0);
    assert_near(json_number_at(command_json(&result, 0), "points.used"), 1, 0);
}

static command_result train_on_labels(const char *name, const char *labels)
{
    const vn_path data = put_toy_frame(name, TOY_OPENPCDET, 0, street);
    put_file(labels, "%s/labels/000000.txt", name);
    return toy_train(data, "{}", name, "--steps", "2");
}

#define ROWS(a, b, c) "10 -3 -1 4 2 1.5 0 " a "\n10 3 -1 4 2 1.5 0 " b "\n5 0 -1 4 2 1.5 0 " c "\n"

TEST(letter_case_makes_no_class_unknown_names_are_listed_and_no_match_refuses_to_train)
{
    const command_result plain = train_on_labels("plain", ROWS("Car", "Car", "Car"));
    const command_result cased = train_on_labels("cased", ROWS("car", "Car", "CAR"));
    assert_same_losses(&plain, &cased);

    const command_result some = train_on_labels("some", ROWS("Car", "Tram", "Kiosk"));
    const command_result none = train_on_labels("none", ROWS("Auto", "Tram", "Kiosk"));
    assert_exits(&some, 0, "Tram");
    assert_exits(&some, 0, "Kiosk");
    assert_exits(&none, 1, "no label matches a class");
    assert_exits(&none, 1, "Auto");
    assert_false(exists(run_path("none")));
}

TEST(an_awkward_box_overlaps_itself_wholly_even_turned_by_pi)
{
    const vn_box box = {-49.3915f, 17.5002f, 0, 6.41644f, 2.78625f, 2, 3.13511f};
    vn_box turned = box;
    turned.yaw -= (float)M_PI;
    assert_near(vn_box_iou_bev(&box, &box), 1, 1e-9);
    assert_near(vn_box_iou_3d(&box, &turned), 1, 1e-6);
}

TEST(labels_with_no_camera_score_100_against_themselves)
{
    const vn_path data = put_toy_set("cameraless", TOY_SUSTECHPOINTS, 3, 0);
    const command_result result =
        voxelnet("eval", data.text, "--results", scratch_path("cameraless/label").text, "--json");
    assert_near(json_number_at(command_json(&result, 0), "lidar_ap.Car.bev"), 100, 1e-9);
    assert_near(json_number_at(command_json(&result, 0), "lidar_ap.Car.3d"), 100, 1e-9);
}

TEST(five_floats_a_point_read_as_four_give_a_size_error_or_a_warning)
{
    float rows[400][5];
    for (size_t i = 0; i < VN_COUNT(rows); i++) {
        memcpy(rows[i], &street.points[i], sizeof(vn_point));
        rows[i][4] = (float)(i % 32);
    }

    command_result result = detect(scratch_file("odd.bin", rows, sizeof rows - sizeof rows[0]).text);
    assert_exits(&result, 1, "odd.bin: its size, 7980 bytes, is not a whole number of points");
    result = detect(scratch_file("even.bin", rows, sizeof rows).text);
    assert_exits(&result, 0, "even.bin: the values are implausible");
}

TEST(training_on_one_point_or_none_has_a_finite_loss_and_spares_the_running_statistics)
{
    vn_error error;
    vn_model *before = NULL;
    assert_ok(vn_model_load(model.text, NULL, &before, &error));

    for (size_t points = 0; points < 2; points++) {
        const char *name = points ? "one-point" : "no-point";
        const vn_path data = put_toy_frame(name, TOY_OPENPCDET, 0, toy_street(0, points));
        const command_result result =
            toy_train(data, "{}", name, "--model", model.text, "--batch", "1", "--steps", "3");
        assert_finite_losses(&result, 3);

        vn_model *after = NULL;
        assert_ok(vn_model_load(run_file(name, "model.safetensors").text, NULL, &after, &error));
        assert_true(same_values(before, before->weights.statistics, after->weights.statistics));
        vn_model_free(after);
    }
    vn_model_free(before);
}

TEST(a_model_overfitted_saved_and_loaded_finds_its_frames_boxes)
{
    const command_result result = detect(scan.text);
    assert_finds_the_cars(&result, 0, street);
    assert_true(json_number_at(command_json(&result, 0), "boxes.1.score") > 0.5);
}

TEST(a_larger_scan_in_between_changes_no_byte_of_a_scans_result)
{
    const toy_scene larger = toy_scatter(1, 9000, 16);
    const vn_points clouds[] = {points_of(street), points_of(larger), points_of(street)};
    vn_error error;
    vn_model *loaded = NULL;
    vn_detector *detector = NULL;
    assert_ok(vn_model_load(model.text, NULL, &loaded, &error));
    assert_ok(vn_detector_create(loaded, &(vn_detector_options){.max_points = larger.count}, &detector, &error));

    vn_detection first[2];
    vn_detection boxes[3];
    vn_detections found = {.boxes = boxes, .capacity = VN_COUNT(boxes)};
    for (size_t i = 0; i < VN_COUNT(clouds); i++) {
        assert_ok(vn_detector_run(detector, &clouds[i], &found, &error));
        assert_true(i == 1 || found.count == VN_COUNT(first));
        if (i == 0)
            memcpy(first, found.boxes, sizeof first);
    }
    assert_memory_equal(found.boxes, first, sizeof first);
    vn_detector_free(detector);
    vn_model_free(loaded);

    const command_result result = detect(scan.text, put_scan("larger.bin", larger).text, scan.text);
    assert_true(json_equal(boxes_of(&result, 0), boxes_of(&result, 2)));
}

/* How many of the voxels that survive thinning lie in each quarter of the range's length. */
static void count_quarters(const vn_config *config, toy_scene scene, size_t *quarters)
{
    vn_pool pool = {0};
    vn_voxeliser voxeliser;
    vn_point_counts counts;
    const vn_voxeliser_limits limits = vn_voxeliser_limits_of(config, 1, scene.count);
    vn_voxeliser_reserve(&voxeliser, config, &config->sensor, &limits, &pool);
    assert_true(vn_voxeliser_add(&voxeliser, &(vn_cloud){scene.points, .count = scene.count}, 8000, &counts));

    const size_t length = voxeliser.grid.padded[VN_X];
    for (size_t voxel = 0; voxel < voxeliser.voxels.first_voxel[1]; voxel++)
        quarters[voxeliser.voxels.cells[voxel] % length * 4 / length]++;
    vn_pool_free(&pool);
}

TEST(a_million_scattered_points_sorted_by_x_stay_within_the_budget_and_are_thinned_evenly)
{
    const toy_scene scattered = toy_scatter(0, 1000000, 64);
    for (size_t i = 0; i < scattered.count; i++)
        scattered.points[i].x = 63.99f * (float)i / (float)scattered.count;

    const size_t budget = (resident_size_counts() ? 100 : 400) * VN_MIB;
    const command_result result = detect(put_scan("million.bin", scattered).text, "--range", "0,-32,-3,64,32,1",
                                         "--memory", argument_of(budget).text);
    assert_exits(&result, 0, "thinned evenly");
    assert_true(json_number_at(command_json(&result, 0), "points.thinned") > 0);
    assert_in_range(result.peak_bytes, 1, budget);

    size_t quarters[4] = {0};
    const vn_config config = toy_config("{" WIDE "}");
    count_quarters(&config, scattered, quarters);
    for (size_t i = 0; i < VN_COUNT(quarters); i++)
        assert_in_range(quarters[i], 1800, 2200);
}

static void fill_tensor(vn_model *toy, const char *name, float value)
{
    const vn_weight_set weights = vn_model_weights(toy);
    float values[16];
    for (size_t i = 0; i < VN_COUNT(values); i++)
        values[i] = value;
    vn_weight_set_put(&weights, vn_catalogue_find(weights.catalogue, name), values);
}

TEST(huge_sizes_and_high_scores_everywhere_give_a_bounded_number_of_finite_boxes)
{
    static const float biases[] = {100, -100, 1e29f};
    vn_model *toy = toy_model("{" WIDE "}");
    fill_tensor(toy, "score.bias", 50);

    for (size_t i = 0; i < VN_COUNT(biases); i++) {
        vn_error error;
        const vn_path wild = scratch_path("wild.safetensors");
        fill_tensor(toy, "box.bias", biases[i]);
        assert_ok(vn_model_save(toy, wild.text, NULL, &error));

        const command_result result = voxelnet("detect", scan.text, "--model", wild.text, "--json", "--threads", "1");
        assert_in_range(json_array_size(boxes_of(&result, 0)), 1, toy->config.nms.max_boxes);
        assert_null(strstr(result.out, "null")); /* which is how a number that is not finite is printed */
    }
    vn_model_free(toy);
}

static vn_path cut_short(vn_path path)
{
    struct stat about;
    assert_int_equal(stat(path.text, &about), 0);
    assert_int_equal(truncate(path.text, about.st_size / 2 + 1), 0);
    return path;
}

TEST(a_download_cut_short_is_named_and_said_to_be)
{
    put_toy_set("download", TOY_SUSTECHPOINTS, 2, 0);
    const vn_path archives[] = {put_archive("cut.zip", "download", ".", NULL),
                                put_archive("cut.tar.gz", "download", ".", NULL)};
    const vn_path files[] = {cut_short(archives[0]), cut_short(archives[1]), cut_short(put_scan("cut.bin", street)),
                             cut_short(scratch_path("download/lidar/000000.pcd")), cut_short(toy_model_file("{}"))};
    const command_result results[] = {toy_train(files[0], "{}", "cut", NULL), toy_train(files[1], "{}", "cut", NULL),
                                      detect(files[2].text), detect(files[3].text),
                                      voxelnet("detect", scan.text, "--model", files[4].text)};
    for (size_t i = 0; i < VN_COUNT(files); i++) {
        assert_exits(&results[i], 1, files[i].text);
        assert_exits(&results[i], 1, "cut short");
    }
}

TEST(a_low_mounting_brings_a_warning_and_with_its_option_the_boxes)
{
    toy_scene low = toy_street(0, street.count);
    for (size_t i = 0; i < low.count; i++)
        low.points[i].z += 1.33f;
    low.cars[0].box.z += 1.33f;
    low.cars[1].box.z += 1.33f;

    command_result result = detect(put_scan("low.bin", low).text);
    assert_exits(&result, 0, "give --sensor-height 0.40");
    result = detect(scratch_path("low.bin").text, "--sensor-height", "0.40");
    assert_string_equal(result.err, "");
    assert_finds_the_cars(&result, 0, low);
}

/* No library here writes these methods, so the headers of a stored zip are made to say so. */
TEST(a_zip_in_deflate64_or_another_unknown_method_is_named_as_such)
{
    static const struct {
        char number;
        const char *name;
    } methods[] = {{9, "Deflate64"}, {6, "imploded"}};
    put_toy_set("windows", TOY_OPENPCDET, 2, 0);
    const vn_bytes zip = load_file(put_archive("stored.zip", "windows", ".", "zip:compression=store"));
    for (size_t i = 0; i < VN_COUNT(methods); i++) {
        for (char *at = zip.data; at + 12 < zip.data + zip.size; at++)
            if (memcmp(at, "PK\3\4", 4) == 0 || memcmp(at, "PK\1\2", 4) == 0)
                at[at[2] == 3 ? 8 : 10] = methods[i].number;

        const command_result result = detect(scratch_file(i ? "old.zip" : "large.zip", zip.data, zip.size).text);
        assert_exits(&result, 1, methods[i].name);
        assert_exits(&result, 1, "Unpack the archive");
    }
    free(zip.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_zero_byte_scan_or_one_wholly_out_of_range_gives_no_boxes_and_a_note),
        cmocka_unit_test(empty_labels_only_dont_care_and_boxes_out_of_range_all_train_as_background),
        cmocka_unit_test(a_scan_with_no_label_file_is_left_out_and_counted),
        cmocka_unit_test(rows_that_are_not_finite_are_counted_and_change_no_box),
        cmocka_unit_test(scans_without_intensity_bring_one_warning_unless_the_model_does_without),
        cmocka_unit_test(another_intensity_scale_brings_a_warning_and_with_its_option_the_original_boxes),
        cmocka_unit_test(a_range_that_does_not_fit_the_strides_is_padded),
        cmocka_unit_test(a_point_that_float32_puts_in_cell_400_of_400_is_dropped),
        cmocka_unit_test(letter_case_makes_no_class_unknown_names_are_listed_and_no_match_refuses_to_train),
        cmocka_unit_test(an_awkward_box_overlaps_itself_wholly_even_turned_by_pi),
        cmocka_unit_test(labels_with_no_camera_score_100_against_themselves),
        cmocka_unit_test(five_floats_a_point_read_as_four_give_a_size_error_or_a_warning),
        cmocka_unit_test(training_on_one_point_or_none_has_a_finite_loss_and_spares_the_running_statistics),
        cmocka_unit_test(a_model_overfitted_saved_and_loaded_finds_its_frames_boxes),
        cmocka_unit_test(a_larger_scan_in_between_changes_no_byte_of_a_scans_result),
        cmocka_unit_test(a_million_scattered_points_sorted_by_x_stay_within_the_budget_and_are_thinned_evenly),
        cmocka_unit_test(huge_sizes_and_high_scores_everywhere_give_a_bounded_number_of_finite_boxes),
        cmocka_unit_test(a_download_cut_short_is_named_and_said_to_be),
        cmocka_unit_test(a_low_mounting_brings_a_warning_and_with_its_option_the_boxes),
        cmocka_unit_test(a_zip_in_deflate64_or_another_unknown_method_is_named_as_such),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
