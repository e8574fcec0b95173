#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/memory.h"
#include "tests/support/command.h"
#include "tests/support/datasets.h"
#include "tests/support/faults.h"
#include "tests/support/own_data.h"
#include "tools/commands.h"

/* The kinds of all findings but notes, with spaces between. */
static vn_error problems_in(const command_result *result)
{
    vn_error kinds = {""};
    const json_t *findings = json_at(command_json(result, 0), "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const vn_error before = kinds;
        if (strcmp(json_string_value(json_at(finding, "severity")), "note") != 0)
            vn_error_set(&kinds, "%s%s%s", before.message, before.message[0] ? " " : "",
                         json_string_value(json_at(finding, "kind")));
    }
    return kinds;
}

#define assert_problems(kinds, exit_status, ...)                           \
    do {                                                                   \
        command_result checked = voxelnet("check", "--json", __VA_ARGS__); \
        assert_exits(&checked, exit_status, "");                           \
        assert_string_equal(problems_in(&checked).message, kinds);         \
    } while (0)

static const char *last_line(const command_result *result)
{
    const char *line = result->out + strlen(result->out) - 1;
    while (line > result->out && line[-1] != '\n')
        line--;
    return line;
}

TEST(sound_data_raises_no_alarm)
{
    const vn_path streets = scratch_path("streets");
    voxelnet("simulate", "-o", streets.text, "--frames", "10", "--beams", "16");
    assert_problems("", 0, streets.text, "--classes", "Car,Pedestrian,Cyclist");

    const vn_path sound = put_own_data("sound", &(spoiling){.all_round = false});
    assert_problems("", 0, sound.text);
    command_result text = voxelnet("check", sound.text, "--preset", "paper");
    assert_exits(&text, 0, "");
    assert_contains(text.out, "note: labels that match no class train as background: Pedestrian (");
    assert_string_equal(last_line(&text), "Fit to train on.\n");
}

TEST(real_kitti_frames_raise_no_alarm)
{
    assert_problems("", 0, shared_path("kitti/scans").text);
}

TEST(points_and_boxes_are_counted)
{
    put_file("10 0 -1\n10.5 0 -1\n11 0.5 -1\n-5 0 -1\nnan 0 0\n", "counted/points/a.xyz");
    put_file("10 0 -1 3.9 1.6 1.5 0 car\n30 0 -1 3.9 1.6 1.5 0 CAR\n-20 0 -1 3.9 1.6 1.5 0 Car\n"
             "40 0 -1 1 1 1.5 0 Car\n20 9 -1 1 1 1 0 Dog\n",
             "counted/labels/a.txt");
    put_file("", "counted/points/b.xyz");
    put_file("", "counted/labels/b.txt");
    command_result result = voxelnet("check", scratch_path("counted").text, "--preset", "paper", "--json");

    static const struct {
        const char *path;
        double value;
    } expected[] = {{"train.frames", 2},        {"empty_scans", 1},      {"background_frames", 1},
                    {"points.read", 5},         {"points.in_range", 3},  {"points.not_finite", 1},
                    {"classes.0.objects", 4},   {"classes.0.empty", 3},  {"classes.0.out_of_range", 1},
                    {"classes.0.no_anchor", 1}, {"classes.1.objects", 1}};
    for (size_t i = 0; i < VN_COUNT(expected); i++)
        assert_near(json_number_at(command_json(&result, 0), expected[i].path), expected[i].value, 0);
    assert_true(json_is_false(json_at(command_json(&result, 0), "classes.1.known")));
    assert_contains(result.out, "\"frames\": [\"b\"]");
    assert_contains(problems_in(&result).message, "empty_boxes");
}

static void z_at_bottom(vn_box *box)
{
    box->z -= box->height / 2;
}

static void z_from_ground(vn_box *box)
{
    box->z += 1.73F;
}

static void width_first(vn_box *box)
{
    *box = (vn_box){box->x, box->y, box->z, box->width, box->length, box->height, box->yaw};
}

static void width_first_and_turned(vn_box *box)
{
    width_first(box);
    box->yaw -= (float)M_PI_2;
}

static void unrotated(vn_box *box)
{
    box->yaw = 0;
}

static void height_first(vn_box *box)
{
    *box = (vn_box){box->x, box->y, box->z, box->height, box->width, box->length, box->yaw};
}

static void in_degrees(vn_box *box)
{
    box->yaw *= 180 / (float)M_PI;
}

static void clockwise(vn_box *box)
{
    box->yaw = -box->yaw;
}

static void quarter_off(vn_box *box)
{
    box->yaw += (float)M_PI_2;
}

static void by_compass(vn_box *box)
{
    box->yaw = (float)M_PI_2 - box->yaw;
}

static void left_handed(vn_box *box)
{
    box->y = -box->y;
    box->yaw = -box->yaw;
}

static void y_forward(vn_box *box)
{
    *box = (vn_box){-box->y, box->x, box->z, box->length, box->width, box->height, box->yaw + (float)M_PI_2};
}

static void as_a_camera_sees(vn_box *box)
{
    *box = (vn_box){-box->y,     box->height / 2 - box->z, box->x, box->length, box->width,
                    box->height, -box->yaw - (float)M_PI_2};
}

/* The sensor is askew, as mirroring does little to cars that drive along x. */
TEST(labels_under_another_convention_have_it_named)
{
    static const struct {
        const char *kind;
        void (*spoil)(vn_box *box);
    } cases[] = {
        {"z_at_bottom", z_at_bottom},      {"z_offset", z_from_ground},        {"length_and_width", width_first},
        {"size_order", height_first},      {"yaw_degrees", in_degrees},        {"yaw_mirrored", clockwise},
        {"yaw_quarter_turn", quarter_off}, {"yaw_from_y", by_compass},         {"y_mirrored", left_handed},
        {"labels_turned", y_forward},      {"camera_frame", as_a_camera_sees}, {"yaw_zero", unrotated}};
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        const spoiling how = {.sensor = {1, VN_MODEL_HEIGHT, {0, 0, 20}}, .box = cases[i].spoil};
        command_result result = voxelnet("check", put_own_data(cases[i].kind, &how).text, "--json");
        assert_string_equal(problems_in(&result).message, cases[i].kind);
    }
}

static void in_centimetres(vn_box *box)
{
    *box = (vn_box){100 * box->x,     100 * box->y,      100 * box->z, 100 * box->length,
                    100 * box->width, 100 * box->height, box->yaw};
}

static void in_millimetres(vn_point *point)
{
    *point = (vn_point){1000 * point->x, 1000 * point->y, 1000 * point->z, point->intensity};
}

static void on_a_map(vn_point *point)
{
    point->x += 5000;
}

static void lost(vn_point *point)
{
    point->z = point->x = NAN;
}

static void far_overhead(vn_box *box)
{
    box->z += 100;
}

TEST(data_with_nothing_to_learn_is_status_1_and_gets_no_configuration)
{
    static const struct {
        const char *kind;
        spoiling how;
    } cases[] = {{"label_units", {.box = in_centimetres}},
                 {"scan_units", {.point = in_millimetres}},
                 {"origin", {.point = on_a_map}},
                 {"no_points", {.point = lost}},
                 {"no_points_in_boxes", {.box = far_overhead}}};
    const vn_path config = scratch_path("unwritten.json");
    for (size_t i = 0; i < VN_COUNT(cases); i++)
        assert_problems(cases[i].kind, 1, put_own_data(cases[i].kind, &cases[i].how).text, "-o", config.text);
    assert_int_not_equal(access(config.text, F_OK), 0);

    put_file("1 2 3\n", "blank/points/a.xyz");
    put_file("", "blank/labels/a.txt");
    assert_problems("no_objects", 1, scratch_path("blank").text);
    command_result text = voxelnet("check", scratch_path("blank").text);
    assert_string_equal(last_line(&text), "Cannot be trained on as it is.\n");
}

TEST(another_sensor_is_measured_and_its_fitted_configuration_is_quiet)
{
    static const struct {
        const char *kinds;
        vn_sensor sensor;
    } cases[] = {{"sensor_height", {1, 0.4, {0, 0, 0}}},    {"intensity_scale", {255, 1.73, {0, 0, 0}}},
                 {"sensor_facing", {1, 1.73, {0, 0, -90}}}, {"sensor_facing", {1, 1.73, {0, 0, 180}}},
                 {"sensor_tilt", {1, 1.73, {4, -7, 0}}},    {"sensor_tilt sensor_height", {1, 4, {0, 25, 0}}}};
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        char name[32];
        snprintf(name, sizeof name, "sensor%zu", i);
        const vn_sensor *sensor = &cases[i].sensor;
        const vn_path data = put_own_data(name, &(spoiling){.sensor = *sensor});
        const vn_path config = scratch_path("%s.json", name);
        assert_problems(cases[i].kinds, 0, data.text, "-o", config.text);
        assert_problems("", 0, data.text, "--config", config.text);

        json_t *fitted = json_load_file(config.text, 0, NULL);
        assert_int_equal(json_object_size(fitted), 4);
        assert_near(json_number_at(fitted, "sensor.intensity_scale"), sensor->intensity_scale, 0);
        assert_near(json_number_at(fitted, "sensor.height"), sensor->height, 0.05);
        assert_near(json_number_at(fitted, "sensor.rotation.0"), sensor->rotation[0], 1);
        assert_near(json_number_at(fitted, "sensor.rotation.1"), sensor->rotation[1], 1);
        assert_near(json_number_at(fitted, "sensor.rotation.2"), sensor->rotation[2], 0);
        json_decref(fitted);
    }
}

TEST(a_model_of_scans_without_intensity_is_made_to_say_so)
{
    put_file("10 0 -1\n10.5 0 -1\n11 0.5 -1\n", "bare/points/a.xyz");
    put_file("10 0 -1 3.9 1.6 1.5 0 Car\n", "bare/labels/a.txt");
    const vn_path data = scratch_path("bare");
    const vn_path config = scratch_path("bare.json");
    const vn_path run = scratch_path("bare-run");
    command_result result = voxelnet("plan", data.text, "--config", small_network().text, "--memory", "1M");
    assert_exits(&result, 3, "the scans have no intensity; give --intensity-scale none");

    result = voxelnet("check", data.text, "--config", small_network().text, "-o", config.text);
    assert_contains(result.out, "bare.json: the scans have no intensity");
    result = voxelnet("train", data.text, "--config", config.text, "--steps", "1", "-o", run.text);
    assert_exits(&result, 0, "");
    assert_null(strstr(result.err, "intensity"));
    assert_contains(voxelnet("info", run.text).out, "no intensity");
}

TEST(what_the_written_file_mends_is_no_longer_called_a_problem)
{
    const vn_path data = put_own_data("low", &(spoiling){.sensor = {255, 0.4, {0, 0, 0}}});
    const vn_path model = scratch_path("start.safetensors");
    voxelnet("init", "-o", model.text);
    command_result result = voxelnet("check", data.text, "--model", model.text, "--intensity-scale", "2", "-o",
                                     scratch_path("low.json").text);
    assert_contains(result.out, "low.json: the sensor is 0.4");
    assert_contains(result.out, "problem: intensities reach");
    assert_null(strstr(result.out, "start from a trained model"));
}

TEST(objects_behind_the_sensor_get_a_range_that_holds_them)
{
    const vn_path data = put_own_data("round", &(spoiling){.all_round = true});
    const vn_path config = scratch_path("round.json");
    assert_problems("out_of_range out_of_range out_of_range", 0, data.text, "-o", config.text);
    assert_problems("", 0, data.text, "--config", config.text);

    command_result kept = voxelnet("check", data.text, "--classes", "Car", "--range", "0,-40,-3,70,40,1", "-o",
                                   scratch_path("front.json").text);
    assert_contains(last_line(&kept), "leaves 1 problem");
}

TEST(anchors_of_another_size_are_fitted)
{
    const vn_path data = put_own_data("anchors", &(spoiling){.all_round = false});
    const vn_path given =
        scratch_text("bus.json", "{\"classes\": [{\"name\": \"Car\", \"size\": [12, 2.5, 3], \"z\": 0},"
                                 "{\"name\": \"Bus\", \"size\": [12, 2.5, 3], \"z\": 0}]}");
    const vn_path config = scratch_path("anchors.json");
    assert_problems("class_without_objects anchors", 0, data.text, "--config", given.text, "-o", config.text);
    assert_problems("", 0, data.text, "--config", config.text);
}

TEST(names_that_match_no_class_are_fitted_over_the_given_network_and_then_train)
{
    const vn_path data = put_own_data("named", &(spoiling){.car = "vehicle"});
    const vn_path config = scratch_path("named.json");
    assert_problems("class_without_objects", 0, data.text);
    assert_problems("no_class_matches", 1, data.text, "--preset", "paper");
    assert_problems("no_class_matches", 0, data.text, "--config", small_network().text, "-o", config.text);

    const vn_path run = scratch_path("run");
    command_result trained = voxelnet("train", data.text, "--config", config.text, "--steps", "1", "-o", run.text);
    assert_exits(&trained, 0, "small on 6 frames");
    command_result info = voxelnet("info", run.text, "--json");
    assert_contains(info.out, "\"classes\": [\"vehicle\", \"Pedestrian\", \"Cyclist\"]");
}

TEST(a_file_that_is_there_is_never_overwritten)
{
    const vn_path config = scratch_text("mine.json", "mine");
    command_result result =
        voxelnet("check", put_own_data("kept", &(spoiling){.all_round = false}).text, "-o", config.text);
    assert_exits(&result, 1, "mine.json: is there already");

    vn_error error;
    vn_bytes bytes;
    assert_ok(vn_file_load(config.text, 100, &bytes, &error));
    assert_string_equal(bytes.data, "mine");
    free(bytes.data);
}

TEST(frames_that_are_left_out_or_in_both_splits_are_counted)
{
    const vn_path data = put_own_data("lists", &(spoiling){.all_round = false});
    remove_file("lists/labels/0.txt");
    put_file("1 2 three", "lists/labels/1.txt");
    put_file("0\n1\n2\n3\n4\n77\n", "lists/ImageSets/train.txt");
    put_file("4\n5\n", "lists/ImageSets/val.txt");
    assert_problems("unreadable absent split_overlap", 0, data.text, "--split", "train");
    assert_problems("", 0, data.text, "--split", "val");

    command_result result = voxelnet("check", data.text);
    assert_exits(&result, 0, "labels/1.txt: line 1");
    assert_contains(result.out, "train      2 frames; left out: 1 unlabelled, 1 unreadable, 1 with no scan");
    assert_contains(result.out, "val list: 1, so training leaves them out");
    assert_string_equal(last_line(&result), "Can be trained on, but mend 3 problems first.\n");
}

static void hollow(vn_box *box)
{
    box->z += 0.25F;
    box->height -= 0.5F;
}

TEST(boxes_that_float_or_repeat_and_scans_that_are_thinned_are_problems)
{
    const vn_path data = put_own_data("floating", &(spoiling){.box = hollow});
    command_result floating = voxelnet("check", data.text, "--config",
                                       scratch_text("few.json", "{\"voxels\": {\"max_count\": 500}}").text, "--json");
    assert_contains(problems_in(&floating).message, "thinned off_ground");

    put_file("10 0 -1\n", "twice/points/a.xyz");
    put_file("10 0 -1 4 2 1.5 0 Car\n10 0 -1 4 2 1.5 0 Car\n10 0 -1 4 2 1.5 0 Car\n10 0 -1 4 2 1.5 0 Car\n",
             "twice/labels/a.txt");
    assert_problems("doubled", 0, scratch_path("twice").text, "--classes", "Car");
}

static vn_status check_and_fit(void *context, vn_error *error)
{
    const vn_options *options = context;
    vn_console console;
    vn_console_open(&console, stderr);
    console.reporter = (vn_reporter){0};
    unlink(options->output);
    return vn_check_command.run(options, &console, error);
}

TEST(any_allocation_or_write_may_fail)
{
    put_file("10 0 -1\n", "faults/points/a.xyz");
    put_file("10 0 -1 4 2 1.5 0 Box\n", "faults/labels/a.txt");
    const vn_path data = scratch_path("faults");
    const vn_path config = scratch_path("faults.json");
    const vn_path network = small_network();
    vn_options options = {.operands = (const char *[]){data.text},
                          .operand_count = 1,
                          .output = config.text,
                          .cache = test_options().cache,
                          .config = network.text};

    vn_error error;
    assert_ok(check_and_fit(&options, &error));
    assert_true(fail_each(FAULT_ALLOCATION, check_and_fit, NULL, &options) > 10);
    assert_true(fail_each(FAULT_WRITE, check_and_fit, NULL, &options) >= 3); /* a write, a sync and a rename */
}

TEST(ignored_boxes_are_passed_over)
{
    put_file("10 0 -1\n10.5 0 -1\n11 0.5 -1\n", "ignoring/points/a.xyz");
    put_file("10 0 -1 3.9 1.6 1.5 0 Zone\n10 0 -1 3.9 1.6 1.5 0 Car\n30 0 9 50 50 50 0 Zone\n40 0 9 50 50 50 0 Zone\n",
             "ignoring/labels/a.txt");
    const vn_path data = scratch_path("ignoring");
    assert_problems("label_units", 1, data.text, "--preset", "paper");

    const command_result result =
        voxelnet("check", data.text, "--preset", "paper", "--class-map", "Zone=ignore", "--json");
    assert_string_equal(problems_in(&result).message, "");
    assert_int_equal(json_array_size(json_at(command_json(&result, 0), "classes")), 1);
    assert_null(strstr(result.out, "doubled"));

    const command_result mistyped = voxelnet("check", data.text, "--class-map", "Zone=ignore,Zoen=ignore");
    assert_contains(mistyped.err, "rename no label in these frames: Zoen=ignore");
}

#define ALL_ROUND_CARS "--preset", "lite-360", "--classes", "Car"
#define ALL_ROUND "--preset", "lite-360", "--classes", "Car,Pedestrian"

TEST(what_a_model_estimates_or_does_without_is_no_finding)
{
    const vn_path data = put_own_data("askew", &(spoiling){.sensor = {255, 3, {4, -12, 0}}, .all_round = true});
    assert_problems("", 0, data.text, ALL_ROUND);
    assert_problems("sensor_tilt sensor_height", 0, data.text, ALL_ROUND, "--sensor", "fixed", "--intensity-scale",
                    "1");

    const command_result text = voxelnet("check", data.text, ALL_ROUND);
    assert_true(!strstr(text.out, "anchor") && !strstr(text.out, "--sensor"));
    assert_contains(text.out, "estimated from each scan");

    const vn_path hung = put_own_data("hung", &(spoiling){.sensor = {1, 3, {180, 0, 0}}, .all_round = true});
    assert_problems("sensor_tilt", 0, hung.text, ALL_ROUND);
}

TEST(boxes_are_judged_by_each_frames_own_estimate)
{
    const vn_path data = scratch_path("varied");
    voxelnet("simulate", "-o", data.text, "--frames", "10", "--varied", "--beams", "32");
    const command_result result = voxelnet("check", data.text, ALL_ROUND, "--json");
    assert_string_equal(problems_in(&result).message, "");
    assert_near(json_number_at(command_json(&result, 0), "ground.box_gap"), 0, 0.1);
}

TEST(cars_that_are_wider_than_long_are_a_problem_that_no_configuration_hides)
{
    const vn_path data = put_own_data("sideways", &(spoiling){.box = width_first_and_turned});
    const command_result result = voxelnet("check", data.text, "-o", scratch_path("sideways.json").text);
    assert_contains(result.out, "problem: length and width seem to be swapped");
    assert_contains(last_line(&result), "leaves 1 problem");
}

/* Each frame has a car and two barriers, which are rightly wider than long, all filled with points. */
static vn_path put_roadworks(const char *name, void (*spoil)(vn_box *box))
{
    for (size_t frame = 0; frame < 8; frame++) {
        const float yaw = 0.1F + 0.02F * (float)frame;
        vn_box boxes[] = {
            {10, 0, 0, 4.4F, 1.8F, 1.6F, yaw}, {20, 5, 0, 0.6F, 2.6F, 1, yaw}, {20, -5, 0, 0.6F, 2.6F, 1, 0}};
        vn_point points[VN_COUNT(boxes) + 20][64];
        for (size_t ring = VN_COUNT(boxes); ring < VN_COUNT(points); ring++)
            for (size_t j = 0; j < VN_COUNT(points[ring]); j++)
                points[ring][j] = (vn_point){(float)ring * cosf((float)j), (float)ring * sinf((float)j), -1.73F, 0};

        char labels[256] = "";
        for (size_t i = 0; i < VN_COUNT(boxes); i++) {
            vn_box *b = &boxes[i];
            for (size_t j = 0; j < VN_COUNT(points[i]); j++) {
                const float along = b->length * ((float)(j % 8) - 3.5F) / 7.2F;
                const float across = b->width * (floorf((float)j / 8) - 3.5F) / 7.2F;
                points[i][j] = (vn_point){b->x + along * cosf(b->yaw) - across * sinf(b->yaw),
                                          b->y + along * sinf(b->yaw) + across * cosf(b->yaw), -1, 0};
            }
            if (spoil)
                spoil(b);
            snprintf(labels + strlen(labels), sizeof labels - strlen(labels), "%g %g -1 %g %g %g %g %s\n", b->x, b->y,
                     b->length, b->width, b->height, b->yaw, i ? "barrier" : "Car");
        }

        char file[64];
        snprintf(file, sizeof file, "%s/points/%zu.bin", name, frame);
        scratch_file(file, points, sizeof points);
        put_file(labels, "%s/labels/%zu.txt", name, frame);
    }
    return scratch_path("%s", name);
}

TEST(barriers_and_traffic_along_x_do_not_hide_the_cause)
{
    const struct {
        const char *name, *kind;
        void (*spoil)(vn_box *box);
    } cases[] = {{"works", "", NULL},
                 {"works-swapped", "length_and_width", width_first},
                 {"works-turned", "yaw_quarter_turn", quarter_off},
                 {"works-mirrored", "yaw_mirrored", clockwise}};
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        const vn_path data = put_roadworks(cases[i].name, cases[i].spoil);
        assert_problems(cases[i].kind, 0, data.text, ALL_ROUND_CARS);
    }
}

static void evenly_bright(vn_point *point)
{
    point->intensity = 100;
}

TEST(a_constant_intensity_is_none_at_all)
{
    const vn_path data = put_own_data("constant", &(spoiling){.point = evenly_bright});
    const vn_path config = scratch_path("constant.json");
    assert_problems("no_intensity", 0, data.text, "-o", config.text);
    assert_problems("", 0, data.text, ALL_ROUND);

    json_t *fitted = json_load_file(config.text, 0, NULL);
    assert_near(json_number_at(fitted, "sensor.intensity_scale"), VN_NO_INTENSITY, 0);
    json_decref(fitted);
}

TEST(a_set_of_only_val_frames_is_checked_all_the_same)
{
    const vn_path data = put_own_data("held", &(spoiling){.box = z_at_bottom});
    put_file("0\n1\n2\n3\n4\n5\n", "held/ImageSets/val.txt");
    assert_problems("no_train z_at_bottom", 0, data.text);
}

TEST(labels_on_one_side_of_scans_that_go_all_round_get_a_sector)
{
    char labels[4096] = "";
    for (int i = 0; i < 100; i++)
        snprintf(labels + strlen(labels), sizeof labels - strlen(labels), "%d %d -1 1 1 1.5 0 Car\n", i % 10 - 4,
                 20 + i / 10);
    put_file(labels, "side/labels/a.txt");
    put_file("0 -20 -1\n0 20 -1\n", "side/points/a.xyz");
    assert_contains(voxelnet("check", scratch_path("side").text, ALL_ROUND_CARS).out, "\"sector\": [70, 110]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sound_data_raises_no_alarm),
        cmocka_unit_test(real_kitti_frames_raise_no_alarm),
        cmocka_unit_test(points_and_boxes_are_counted),
        cmocka_unit_test(labels_under_another_convention_have_it_named),
        cmocka_unit_test(data_with_nothing_to_learn_is_status_1_and_gets_no_configuration),
        cmocka_unit_test(another_sensor_is_measured_and_its_fitted_configuration_is_quiet),
        cmocka_unit_test(a_model_of_scans_without_intensity_is_made_to_say_so),
        cmocka_unit_test(what_the_written_file_mends_is_no_longer_called_a_problem),
        cmocka_unit_test(objects_behind_the_sensor_get_a_range_that_holds_them),
        cmocka_unit_test(anchors_of_another_size_are_fitted),
        cmocka_unit_test(names_that_match_no_class_are_fitted_over_the_given_network_and_then_train),
        cmocka_unit_test(a_file_that_is_there_is_never_overwritten),
        cmocka_unit_test(frames_that_are_left_out_or_in_both_splits_are_counted),
        cmocka_unit_test(boxes_that_float_or_repeat_and_scans_that_are_thinned_are_problems),
        cmocka_unit_test(any_allocation_or_write_may_fail),
        cmocka_unit_test(ignored_boxes_are_passed_over),
        cmocka_unit_test(what_a_model_estimates_or_does_without_is_no_finding),
        cmocka_unit_test(boxes_are_judged_by_each_frames_own_estimate),
        cmocka_unit_test(cars_that_are_wider_than_long_are_a_problem_that_no_configuration_hides),
        cmocka_unit_test(barriers_and_traffic_along_x_do_not_hide_the_cause),
        cmocka_unit_test(a_constant_intensity_is_none_at_all),
        cmocka_unit_test(a_set_of_only_val_frames_is_checked_all_the_same),
        cmocka_unit_test(labels_on_one_side_of_scans_that_go_all_round_get_a_sector),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
