/* Checking and fitting, through the public calls alone. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/command.h"
#include "tests/support/datasets.h"
#include "tests/support/own_data.h"
#include "voxelnet/check.h"
#include "voxelnet/training.h"

static vn_status check(vn_path folder, const vn_check_options *options, vn_check_report **report, vn_error *error)
{
    const vn_dataset_options reading = test_options();
    vn_dataset *dataset;
    check_status(vn_dataset_open(SOURCES(folder.text), 1, &reading, &dataset, error), VN_OK, "", error, __FILE__,
                 __LINE__);
    vn_status status = vn_dataset_check(dataset, options, report, error);
    vn_dataset_close(dataset);
    return status;
}

static const vn_finding *finding_of(const vn_check_report *report, const char *kind)
{
    for (size_t i = 0; i < report->finding_count; i++)
        if (strcmp(report->findings[i].kind, kind) == 0)
            return &report->findings[i];
    return NULL;
}

static vn_path trucks(void)
{
    return put_own_data("trucks", &(spoiling){.sensor = {255, 2.6, {0}}, .car = "Truck"});
}

TEST(the_json_is_what_the_command_prints)
{
    vn_error error;
    vn_check_report *report;
    const vn_path data = trucks();
    assert_ok(check(data, NULL, &report, &error));
    assert_contains(report->verdict, "Can be trained on, but mend");
    assert_null(report->config);
    assert_int_equal(finding_of(report, "sensor_height")->severity, VN_PROBLEM);
    assert_contains(finding_of(report, "intensity_scale")->message, "255");

    command_result printed = voxelnet("check", data.text, "--json");
    assert_int_equal(strlen(printed.out), strlen(report->json) + 1);
    assert_memory_equal(printed.out, report->json, strlen(report->json));
    vn_check_free(report);
}

TEST(a_fitted_configuration_mends_the_findings_and_trains)
{
    vn_error error;
    vn_check_report *report;
    const vn_path data = trucks();
    const vn_bytes network = load_file(small_network());
    char name[] = "Truck";
    assert_ok(check(data, &(vn_check_options){.config = network.data, .classes = SOURCES(name), .class_count = 1},
                    &report, &error));
    name[0] = '\0';
    free(network.data);
    assert_false(finding_of(report, "sensor_height")->mended);
    assert_ok(vn_check_fit(report, NULL, &error));
    assert_true(finding_of(report, "sensor_height")->mended);
    assert_true(report->trainable);
    assert_contains(report->json, report->verdict);
    assert_contains(report->config, "\"Truck\"");
    assert_null(strstr(report->config, "Pedestrian"));

    vn_check_report *again;
    assert_ok(check(data, &(vn_check_options){.config = report->config}, &again, &error));
    assert_null(finding_of(again, "sensor_height"));
    vn_check_free(again);

    vn_split *split;
    vn_labelled_scan scan;
    vn_training_forecast forecast;
    assert_ok(select_from(SOURCES(data.text), TRAINING, &split, &error));
    assert_ok(vn_split_load(split, 0, &scan, &error));
    assert_ok(vn_training_plan(&(vn_training_options){.scans = &scan, .scan_count = 1, .config = report->config},
                               &forecast, &error));
    vn_labelled_scan_free(&scan);
    vn_split_close(split);
    vn_check_free(report);
}

TEST(what_is_to_be_kept_is_not_fitted)
{
    vn_error error;
    vn_check_report *report;
    const vn_check_options options = {
        .config = "{\"range\": [0, -32, -3, 64, 32, 1]}", .keep_range = true, .keep_height = true};
    const vn_path path = scratch_path("kept.json");
    assert_ok(check(trucks(), &options, &report, &error));
    assert_ok(vn_check_fit(report, path.text, &error));
    assert_contains(report->config, "64.0, 32.0");
    assert_false(finding_of(report, "sensor_height")->mended);
    assert_true(finding_of(report, "intensity_scale")->mended);

    const vn_bytes saved = load_file(path);
    assert_string_equal(saved.data, report->config);
    free(saved.data);
    vn_check_free(report);
}

TEST(a_model_in_memory_is_as_its_file)
{
    const vn_path data = trucks();
    const vn_path model = scratch_path("small.safetensors");
    voxelnet("init", "--config", small_network().text, "-o", model.text);
    const vn_bytes bytes = load_file(model);

    vn_error error;
    vn_check_report *of_file;
    vn_check_report *of_bytes;
    assert_ok(check(data, &(vn_check_options){.model = model.text}, &of_file, &error));
    assert_ok(check(data, &(vn_check_options){.model_data = bytes.data, .model_size = bytes.size}, &of_bytes, &error));
    assert_string_equal(of_file->json, of_bytes->json);
    assert_int_equal(finding_of(of_bytes, "no_class_matches")->severity, VN_FATAL);
    vn_check_free(of_file);
    vn_check_free(of_bytes);

    assert_fails(check(data, &(vn_check_options){.model_data = bytes.data, .model_size = 20}, &of_bytes, &error),
                 VN_BAD_INPUT, "the model");
    free(bytes.data);
}

TEST(data_with_nothing_to_learn_names_its_frames_and_gets_no_configuration)
{
    put_file("10 0 -1\n", "bare/points/a.xyz");
    put_file("", "bare/labels/a.txt");
    vn_error error;
    vn_check_report *report;
    assert_ok(check(scratch_path("bare"), NULL, &report, &error));
    assert_string_equal(finding_of(report, "no_objects")->frames[0], "a");
    assert_null(finding_of(report, "no_objects")->frames[1]);

    assert_ok(vn_check_fit(report, NULL, &error));
    assert_false(report->trainable);
    assert_null(report->config);
    vn_check_free(report);
}

TEST(wrong_options_are_refused)
{
    const vn_path list = scratch_text("list.json", "[]");
    const struct {
        vn_check_options options;
        const char *words;
    } cases[] = {
        {{.reserved = {1}}, "reserved"},
        {{.config = "{\"preset\": \"heavy\"}"}, "in the configuration"},
        {{.preset = "heavy"}, "heavy"},
        {{.config_file = list.text}, "list.json: the JSON is a list"},
        {{.split = "tomorrow"}, "tomorrow: is neither a split"},
        {{.val_split = "tomorrow"}, "tomorrow: is neither a split"},
        {{.class_count = 1}, "a class needs a name"},
        {{.classes = SOURCES("Truck", "truck"), .class_count = 2}, "named twice"},
        {{.classes = SOURCES("Tram"), .class_count = 1}, "no \"Tram\""},
    };
    const vn_path data = trucks();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        vn_error error;
        vn_check_report *report = &(vn_check_report){0};
        assert_fails(check(data, &cases[i].options, &report, &error), VN_BAD_INPUT, cases[i].words);
        assert_null(report);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_json_is_what_the_command_prints),
        cmocka_unit_test(a_fitted_configuration_mends_the_findings_and_trains),
        cmocka_unit_test(what_is_to_be_kept_is_not_fitted),
        cmocka_unit_test(a_model_in_memory_is_as_its_file),
        cmocka_unit_test(data_with_nothing_to_learn_names_its_frames_and_gets_no_configuration),
        cmocka_unit_test(wrong_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
