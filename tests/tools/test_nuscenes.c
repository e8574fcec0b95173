/* nuScenes as it is downloaded. In each scene here the vehicle drives north from (100, 200), a metre a sweep, past a
 * pole. Every second sweep is a key frame. A car that faces east slides north at 8 m/s. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "datasets/augment/augment.h"
#include "datasets/labels/nuscenes.h"
#include "tests/support/command.h"
#include "tests/support/datasets.h"
#include "tests/support/faults.h"
#include "tests/support/toys.h"
#include "voxelnet/evaluation.h"

enum {
    SWEEPS = 5,
    MICROSECONDS_A_SWEEP = 250000,
};

static const int scenes[] = {61, 103, 553};

static json_t *token(const char *kind, int scene, int sweep)
{
    return sweep < 0 ? json_string("") : json_sprintf("%s-%d-%d", kind, scene, sweep);
}

static json_t *box_at(double x, double y, const char *rest)
{
    json_t *box =
        json_pack("{s[fff] s[fff] s[iiii]}", "translation", x, y, 1.0, "size", 2.0, 4.0, 1.5, "rotation", 1, 0, 0, 0);
    json_object_update_new(box, json_loads(rest, 0, NULL));
    return box;
}

static void annotate(json_t *table, int scene, int sweep, const char *instance, json_t *box)
{
    json_object_set_new(box, "sample_token", token("sample", scene, sweep));
    json_object_set_new(box, "instance_token", token(instance, scene, 0));
    json_array_append_new(table, box);
}

static void add_sweep(json_t *tables[VN_NUSCENES_TABLES], const char *root, int scene, int sweep)
{
    const bool is_key = sweep % 2 == 0;
    const json_int_t time = 1500000000000000 - scene * 100000000LL + (json_int_t)sweep * MICROSECONDS_A_SWEEP;
    const float points[2][5] = {{0.5f, 0.5f, -1, 9, 30}, {20 - (float)sweep, 3, 0, (float)sweep, 31}};
    char path[128];
    const int length = snprintf(path, sizeof path, "%s/", root);
    snprintf(path + length, sizeof path - (size_t)length, "%s/LIDAR_TOP/%d_%d.pcd.bin", is_key ? "samples" : "sweeps",
             scene, sweep);
    scratch_file(path, points, sizeof points);

    json_array_append_new(tables[VN_TABLE_EGO_POSE],
                          json_pack("{so s[iii] s[ffff]}", "token", token("pose", scene, sweep), "translation", 100,
                                    200 + sweep, 0, "rotation", M_SQRT1_2, 0.0, 0.0, M_SQRT1_2));
    json_array_append_new(tables[VN_TABLE_SAMPLE_DATA],
                          json_pack("{so so so so ss sI sb ss}", "token", token("sweep", scene, sweep), "prev",
                                    token("sweep", scene, sweep - 1), "sample_token",
                                    token("sample", scene, sweep + !is_key), "ego_pose_token",
                                    token("pose", scene, sweep), "calibrated_sensor_token", "roof", "timestamp", time,
                                    "is_key_frame", is_key, "filename", path + length));
    if (!is_key)
        return;

    json_t *boxes = tables[VN_TABLE_SAMPLE_ANNOTATION];
    json_array_append_new(tables[VN_TABLE_SAMPLE],
                          json_pack("{so so sI}", "token", token("sample", scene, sweep), "scene_token",
                                    token("scene", scene, 0), "timestamp", time));
    annotate(boxes, scene, sweep, "vehicle.car", box_at(95, 211 + 2 * sweep, "{\"attribute_tokens\": [\"a\"]}"));
    annotate(boxes, scene, sweep, "vehicle.bus.rigid", box_at(100, 260, "{}"));
    annotate(boxes, scene, sweep, "vehicle.truck", box_at(90, 200, "{\"num_lidar_pts\": 0, \"num_radar_pts\": 0}"));
    annotate(boxes, scene, sweep, "vehicle.bicycle", box_at(111.5, 200, "{}"));
    annotate(boxes, scene, sweep, "static_object.bicycle_rack", box_at(110, 200, "{}"));
}

static vn_path put_nuscenes(const char *root, const char *version)
{
    static const char *const categories[] = {"vehicle.car", "vehicle.bus.rigid", "vehicle.truck", "vehicle.bicycle",
                                             "static_object.bicycle_rack"};
    static const char *const starts[VN_NUSCENES_TABLES] = {
        [VN_TABLE_SENSOR] =
            "[{\"token\": \"l\", \"channel\": \"LIDAR_TOP\"}, {\"token\": \"c\", \"channel\": \"CAM\"}]",
        [VN_TABLE_CALIBRATED_SENSOR] =
            ("[{\"token\": \"front\", \"sensor_token\": \"c\"}, {\"token\": \"roof\", "
             "\"sensor_token\": \"l\", \"translation\": [1, 0, 2], \"rotation\": [1, 0, 0, 0]}]"),
        [VN_TABLE_SAMPLE_DATA] = "[{\"token\": \"image\", \"calibrated_sensor_token\": \"front\"}]",
        [VN_TABLE_ATTRIBUTE] = "[{\"token\": \"a\", \"name\": \"vehicle.moving\"}]"};
    json_t *tables[VN_NUSCENES_TABLES];
    for (size_t i = 0; i < VN_NUSCENES_TABLES; i++)
        tables[i] = json_loads(starts[i] ? starts[i] : "[]", 0, NULL);

    for (const char *const *name = categories; name < categories + VN_COUNT(categories); name++) {
        json_array_append_new(tables[VN_TABLE_CATEGORY], json_pack("{ss ss}", "token", *name, "name", *name));
        for (size_t i = 0; i < VN_COUNT(scenes); i++)
            json_array_append_new(tables[VN_TABLE_INSTANCE],
                                  json_pack("{so ss}", "token", token(*name, scenes[i], 0), "category_token", *name));
    }
    for (size_t i = 0; i < VN_COUNT(scenes); i++) {
        json_array_append_new(tables[VN_TABLE_SCENE], json_pack("{so so}", "token", token("scene", scenes[i], 0),
                                                                "name", json_sprintf("scene-%04d", scenes[i])));
        for (int sweep = SWEEPS - 1; sweep >= 0; sweep--)
            add_sweep(tables, root, scenes[i], sweep);
    }

    vn_field files = vn_field_of(VN_NUSCENES_FILES);
    for (size_t i = 0; i < VN_NUSCENES_TABLES; i++) {
        const vn_field file = vn_field_take_word(&files, " ");
        json_dump_file(tables[i], scratch_path("%s/%s/%.*s", root, version, VN_FIELD_QUOTE(file)).text, 0);
        json_decref(tables[i]);
    }
    return scratch_path("%s", root);
}

static vn_status load_last(const char *source, size_t sweeps, const char *extras, vn_labelled_scan *scan,
                           vn_error *error)
{
    *scan = (vn_labelled_scan){0};
    vn_dataset_options options = test_options();
    options.sweeps = sweeps;
    vn_dataset *dataset = NULL;
    vn_split *split = NULL;
    const vn_split_request request = {"scene-0103", .scans = true, .labels = true, .extra_features = extras};
    vn_status status = vn_dataset_open(&source, 1, &options, &dataset, error);
    if (status == VN_OK)
        status = vn_dataset_select(dataset, &request, &split, error);
    if (status == VN_OK)
        status = vn_split_load(split, 2, scan, error);
    vn_split_close(split);
    vn_dataset_close(dataset);
    return status;
}

TEST(boxes_are_in_the_lidars_frame_under_the_detection_classes)
{
    vn_error error;
    vn_labelled_scan scan;
    assert_ok(load_last(put_nuscenes("boxes", "v1.0-mini").text, 0, NULL, &scan, &error));
    assert_int_equal(scan.points.count, 2);
    assert_int_equal(scan.box_count, 5);

    vn_box car = {0};
    for (size_t i = 0; i < scan.box_count; i++)
        car = strcmp(scan.boxes[i].name, "car") == 0 ? scan.boxes[i].box : car;
    const double found[] = {car.x, car.y, car.z, car.length, car.width, car.height, car.yaw};
    const double expected[] = {14, 5, -1, 4, 2, 1.5, -M_PI / 2};
    for (size_t i = 0; i < VN_COUNT(found); i++)
        assert_near(found[i], expected[i], 1e-5);
    vn_labelled_scan_free(&scan);
}

TEST(splits_are_the_official_lists_of_the_version)
{
    const vn_path root = put_nuscenes("splits", "v1.0-mini");
    const vn_split_request val = {.usual = VN_SPLIT_VAL, .labels = true};
    assert_string_equal(selected(SOURCES(root.text), TRAINING).ids, "61_0 61_2 61_4 553_0 553_2 553_4");
    assert_string_equal(selected(SOURCES(root.text), val).ids, "103_0 103_2 103_4");

    put_nuscenes("splits", "v1.0-trainval");
    assert_string_equal(selected(SOURCES(root.text), TRAINING).ids, "61_0 61_2 61_4");
    assert_string_equal(selected(SOURCES(root.text), val).ids, "103_0 103_2 103_4 553_0 553_2 553_4");

    put_file("553_2\n", "splits/ImageSets/val.txt");
    assert_string_equal(selected(SOURCES(root.text), val).ids, "553_2");
}

TEST(sweeps_put_what_stands_still_in_one_place_with_its_age)
{
    const vn_path sources[] = {put_nuscenes("sweeps", "v1.0-mini"), put_archive("v1.0-mini.tgz", "sweeps", ".", NULL)};
    for (size_t i = 0; i < 4; i++) {
        vn_error error;
        vn_labelled_scan scan;
        assert_ok(load_last(sources[i % 2].text, i < 2 ? 3 : 10, "time", &scan, &error));
        assert_int_equal(scan.points.count, i < 2 ? 3 : SWEEPS);
        for (size_t age = 0; age < scan.points.count; age++) {
            const vn_point *point = (const vn_point *)scan.points.data + age;
            assert_near(point->x, 16, 1e-5);
            assert_near(point->y, 3, 1e-5);
            assert_near(point->intensity, (double)(4 - age), 0);
            assert_near(scan.points.extras[age], 0.25 * (double)age, 1e-5);
        }
        vn_labelled_scan_free(&scan);
    }
}

TEST(what_is_missing_is_named)
{
    vn_error error;
    vn_labelled_scan scan;
    const vn_path root = put_nuscenes("missing", "v1.0-mini");
    assert_fails(load_last(root.text, 0, "time", &scan, &error), VN_BAD_INPUT, "give --sweeps");
    assert_fails(load_last(root.text, 2, "ring", &scan, &error), VN_BAD_INPUT, "is time, and not ring");
    assert_fails(load_last(root.text, 33, NULL, &scan, &error), VN_BAD_INPUT, "at most 32 sweeps");
    assert_ok(load_last(root.text, 2, NULL, &scan, &error));
    vn_labelled_scan_free(&scan);

    remove_file("missing/sweeps/LIDAR_TOP/103_3.pcd.bin");
    assert_fails(load_last(root.text, 2, NULL, &scan, &error), VN_BAD_INPUT, "103_4: its sweep from 0.25 s before");
    put_file("[]", "missing/v1.0-mini/instance.json");
    assert_split_refused(SOURCES(root.text), TRAINING, "its \"instance_token\" is not in");
    put_file("[]", "missing/v1.0-mini/ego_pose.json");
    assert_split_refused(SOURCES(root.text), TRAINING, "ego_pose.json: lacks the pose");
    remove_file("missing/v1.0-mini/scene.json");
    assert_split_refused(SOURCES(root.text), TRAINING, "has no scene.json beside it");
}

TEST(tables_with_no_annotations_leave_their_frames_unlabelled)
{
    const vn_path root = put_nuscenes("bare", "v1.0-test");
    put_file("[]", "bare/v1.0-test/sample_annotation.json");
    assert_int_equal(selected(SOURCES(root.text), (vn_split_request){.scans = true}).about.frame_count, 9);
    assert_split_refused(SOURCES(root.text), TRAINING, "none of the split's frames has a label file");
}

/* 0.75 m aside, half as high, a quarter turn off, and 0.5 m/s too slow. */
#define CAR(y, score, velocity, attribute)                                                  \
    "[{\"translation\": [95.75, " y                                                         \
    ", 1], \"size\": [2, 4, 0.75], \"rotation\": [1, 0, 0, 1], \"velocity\": [0, " velocity \
    "], \"detection_name\": \"car\", \"detection_score\": " score ", \"attribute_name\": \"" attribute "\"}]"
#define FIRST_TWO                                          \
    "{\"meta\": {}, \"results\": {\"sample-103-0\": " CAR( \
        "211", "0.9", "7.5", "vehicle.parked") ", \"sample-103-2\": " CAR("215", "0.8", "NaN", "vehicle.parked")
#define RESULTS FIRST_TWO ", \"sample-103-4\": " CAR("219", "0.7", "7.5", "") ", \"other\": []}}"

TEST(the_metric_gives_the_figures_that_are_worked_out_by_hand)
{
    const vn_path root = put_nuscenes("metric", "v1.0-mini");
    const vn_path results = put_file(RESULTS, "metric.json");
    command_result result = voxelnet("eval", root.text, "--results", results.text, "--json");
    assert_exits(&result, 0, "gives 0 to the classes with no objects or no results: truck, bus");

    const json_t *scores = command_json(&result, 0);
    assert_near(json_number_at(scores, "classes.car.ap_within.0"), 0, 0);
    assert_near(json_number_at(scores, "classes.car.ap_within.1"), 100, 1e-9);
    assert_near(json_number_at(scores, "classes.car.errors.trans_err"), 0.75, 1e-6);
    assert_near(json_number_at(scores, "classes.car.errors.scale_err"), 0.5, 1e-6);
    assert_near(json_number_at(scores, "classes.car.errors.orient_err"), M_PI / 2, 1e-6);
    assert_near(json_number_at(scores, "classes.car.errors.vel_err"), 0.5, 1e-4);
    assert_near(json_number_at(scores, "classes.car.errors.attr_err"), 1, 0);
    assert_near(json_number_at(scores, "mean_ap"), 7.5, 1e-9);
    assert_near(json_number_at(scores, "nds"), (5 * 7.5 + 25.0 / 10 + 50.0 / 10 + 50.0 / 8) / 10, 1e-3);

    /* Too far, with no points, and in a rack. */
    assert_near(json_number_at(scores, "classes.bus.objects"), 0, 0);
    assert_near(json_number_at(scores, "classes.truck.objects"), 0, 0);
    assert_near(json_number_at(scores, "classes.bicycle.objects"), 0, 0);

    result = voxelnet("eval", root.text, "--results", results.text, "--classes", "Car");
    assert_exits(&result, 0, "");
    assert_contains(result.out, "mAP: 75.00\nNDS: 50.00");
}

TEST(results_that_would_mislead_are_refused)
{
    static const char *const cases[][2] = {
        {FIRST_TWO "}}", "missing for 1 of the 3 samples, such as sample-103-4"},
        {FIRST_TWO ", \"sample-103-0\": []}}", "given twice"},
        {FIRST_TWO ", \"sample-103-4\": " CAR("219", "NaN", "0", "") "}}", "detection_score"},
        {FIRST_TWO ", \"sample-103-4\": " CAR("219", "1", "0", "flying") "}}", "attribute_name"},
        {FIRST_TWO, "cut short"},
    };
    const vn_path root = put_nuscenes("refused", "v1.0-mini");
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        const command_result result = voxelnet("eval", root.text, "--results", put_file(cases[i][0], "bad.json").text);
        assert_exits(&result, 1, cases[i][1]);
    }
}

TEST(a_result_goes_back_to_the_global_frame_with_its_velocity)
{
    const vn_nuscenes_sample sample = {"s", .pose = {{0, -1, 0, 100}, {1, 0, 0, 201}, {0, 0, 1, 2}}};
    const vn_label found = vn_label_of("Cyclist", &(vn_box){10, 5, -1, 4, 2, 1.5f, 0}, 0.5);
    vn_nuscenes_result result;
    assert_true(vn_nuscenes_result_of(&found, (float[]){8, 0}, &sample, &result));

    json_t *json = vn_nuscenes_result_json(&result, &sample);
    assert_near(json_number_at(json, "translation.0"), 95, 0);
    assert_near(json_number_at(json, "translation.1"), 211, 0);
    assert_near(json_number_at(json, "size.0"), 2, 0);
    assert_near(json_number_at(json, "rotation.3"), M_SQRT1_2, 1e-6);
    assert_near(json_number_at(json, "velocity.1"), 8, 0);
    assert_string_equal(json_string_value(json_at(json, "detection_name")), "bicycle");
    assert_string_equal(json_string_value(json_at(json, "attribute_name")), "cycle.with_rider");
    json_decref(json);
}

TEST(boxes_that_the_lidar_did_not_see_are_no_problem)
{
    static const float in_car[5] = {10, 5, -1};
    const vn_path root = put_nuscenes("hidden", "v1.0-mini");
    scratch_file("hidden/samples/LIDAR_TOP/61_0.pcd.bin", in_car, sizeof in_car);
    const command_result result =
        voxelnet("check", root.text, "--classes", "car,truck", "--split", scratch_text("one.txt", "61_0").text);
    assert_contains(result.out, "note: truck: 1 of 1 boxes hold no point");
}

TEST(a_training_object_has_its_velocity_in_the_frame_of_its_box)
{
    vn_error error;
    const vn_path root = put_nuscenes("moving", "v1.0-trainval");
    const vn_dataset_options options = test_options();
    vn_dataset *dataset = NULL;
    vn_split *split = NULL;
    assert_ok(vn_dataset_open((const char *[]){root.text}, 1, &options, &dataset, &error));
    assert_ok(
        vn_dataset_select(dataset, &(vn_split_request){"scene-0103", .scans = true, .labels = true}, &split, &error));

    vn_pool pool = {0};
    const vn_class_list classes = {{"car"}, 1};
    const vn_sample_set set = {split, .sensor = {1, 2, {0, 0, 30}}};
    const vn_sample_reader reader = vn_sample_reader_take(&pool, &set, &classes);
    vn_sample sample = vn_sample_take(&pool, 2, 0, 5);
    vn_random random = vn_random_stream(1, "velocities", 0);
    for (size_t round = 0; round < 8; round++) {
        assert_ok(vn_sample_read(&reader, 1, &sample, &error));
        const vn_box before = sample.objects[0].box;
        vn_augment(&(vn_augmentation){.mirror = true, .turn = 3, .scale = 0.2}, &random, &sample);
        assert_int_equal(sample.object_count, 1);

        /* It slides sideways, and away from the sensor. */
        const vn_object *car = sample.objects;
        assert_true(car->has_velocity && car->velocity[0] * car->box.x + car->velocity[1] * car->box.y > 0);
        assert_near(car->velocity[0] * cosf(car->box.yaw) + car->velocity[1] * sinf(car->box.yaw), 0, 1e-4);
        assert_near(hypotf(car->velocity[0], car->velocity[1]), 8 * car->box.height / before.height, 1e-4);
    }
    vn_pool_free(&pool);
    vn_split_close(split);
    vn_dataset_close(dataset);
}

TEST(a_models_own_velocities_are_scored_and_written)
{
    const vn_path root = put_nuscenes("own", "v1.0-trainval");
    const vn_path model = scratch_path("own.safetensors");
    vn_error error;
    vn_model *made = toy_model(
        "{\"head\": \"centerpoint\", \"tasks\": {\"channels\": 4, \"velocity\": true}, \"sweeps\": 3, " WIDE "}");
    const vn_weight_set weights = vn_model_weights(made);
    vn_weight_set_put(&weights, vn_catalogue_find(weights.catalogue, "task.0.velocity.bias"), (float[]){5, 0});
    assert_ok(vn_model_save(made, model.text, NULL, &error));
    vn_model_free(made);

    command_result result = voxelnet("eval", root.text, "--model", model.text, "--metric", "nuscenes");
    assert_exits(&result, 0, "");
    assert_null(strstr(result.err, "stand still"));

    result = voxelnet("detect", root.text, "--model", model.text, "--json", "--format", "nuscenes", "-o",
                      scratch_path("fast").text);
    assert_exits(&result, 0, "");
    json_t *written = json_load_file(scratch_path("fast/results.json").text, 0, NULL);
    assert_near(json_number_at(command_json(&result, 1), "boxes.0.velocity.0"), 5, 0.5);
    assert_near(json_number_at(written, "results.sample-103-2.0.velocity.1"), 5, 0.5);
    json_decref(written);
}

TEST(a_model_learns_the_time_and_its_results_are_scored)
{
    const vn_path root = put_nuscenes("loop", "v1.0-trainval");
    const vn_path run = scratch_path("run");
    command_result result = voxelnet("train", root.text, "--sweeps", "3", "--range", "12.8,0,-3,19.2,6.4,1", "--steps",
                                     "1", "--batch", "1", "--val-every", "0", "--no-augment", "-o", run.text);
    assert_exits(&result, 0, "");

    const vn_path weights = scratch_path("run/model.safetensors");
    result = voxelnet("eval", root.text, "--model", weights.text, "--metric", "nuscenes");
    assert_exits(&result, 0, "stand still");

    result = voxelnet("detect", root.text, "--model", weights.text, "--track", "--min-score", "0", "--format",
                      "nuscenes", "-o", scratch_path("found").text);
    assert_exits(&result, 0, "6 samples");
    result = voxelnet("eval", root.text, "--results", scratch_path("found/results.json").text, "--json");
    assert_exits(&result, 0, "");
    assert_true(json_number_at(command_json(&result, 0), "classes.car.detections") > 0);
}

static vn_status sweep_and_score(void *context, vn_error *error)
{
    const char *root = context;
    vn_labelled_scan scan;
    VN_TRY(load_last(root, 2, "time", &scan, error));
    vn_labelled_scan_free(&scan);

    vn_dataset *dataset;
    vn_evaluation *evaluation;
    const vn_dataset_options options = test_options();
    const vn_path results = scratch_path("faults.json");
    VN_TRY(vn_dataset_open(&root, 1, &options, &dataset, error));
    const vn_status status =
        vn_evaluate(&(vn_evaluation_options){dataset, .results = results.text}, &evaluation, error);
    vn_evaluation_free(evaluation);
    vn_dataset_close(dataset);
    return status;
}

TEST(running_out_of_memory_is_an_error_and_leaks_nothing)
{
    vn_path root = put_nuscenes("faults", "v1.0-mini");
    put_file(RESULTS, "faults.json");
    assert_true(fail_each(FAULT_ALLOCATION, sweep_and_score, NULL, root.text) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(boxes_are_in_the_lidars_frame_under_the_detection_classes),
        cmocka_unit_test(splits_are_the_official_lists_of_the_version),
        cmocka_unit_test(sweeps_put_what_stands_still_in_one_place_with_its_age),
        cmocka_unit_test(what_is_missing_is_named),
        cmocka_unit_test(tables_with_no_annotations_leave_their_frames_unlabelled),
        cmocka_unit_test(the_metric_gives_the_figures_that_are_worked_out_by_hand),
        cmocka_unit_test(results_that_would_mislead_are_refused),
        cmocka_unit_test(a_result_goes_back_to_the_global_frame_with_its_velocity),
        cmocka_unit_test(boxes_that_the_lidar_did_not_see_are_no_problem),
        cmocka_unit_test(a_training_object_has_its_velocity_in_the_frame_of_its_box),
        cmocka_unit_test(a_models_own_velocities_are_scored_and_written),
        cmocka_unit_test(a_model_learns_the_time_and_its_results_are_scored),
        cmocka_unit_test(running_out_of_memory_is_an_error_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
