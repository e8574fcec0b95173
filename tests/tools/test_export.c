/* Pre-labelling: `detect --format`, and scoring what `detect` wrote. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "datasets/dataset.h"
#include "tests/support/runs.h"

#define TWO_CLASSES                                                                                                   \
    "{\"suppression\": {\"min_score\": 0, \"max_boxes\": 12}, \"anchor_yaws\": [-2.5, 0.7], \"classes\": ["           \
    "{\"name\": \"Car\", \"size\": [4, 2, 1.5], \"z\": -1}, {\"name\": \"Lamp post\", \"size\": [1, 0.5, 2], \"z\": " \
    "-1}]}"
#define with_model(...) voxelnet(__VA_ARGS__, "--model", toy_model_file(TWO_CLASSES).text, "--threads", "1")

static const char *const formats[] = {"openpcdet", "labelcloud", "sustechpoints", "datumaro"};

static void assert_perfect(command_result result, double frames)
{
    assert_exits(&result, 0, "");
    assert_near(json_number_at(command_json(&result, 0), "frames"), frames, 0);
    assert_near(json_number_at(command_json(&result, 0), "mean_ap"), 100, 1e-9);
}

static void assert_same_boxes(vn_path folder, const command_result *found)
{
    vn_error error;
    vn_split *split;
    vn_dataset *dataset = opened_dataset(folder);
    assert_ok(vn_dataset_select(dataset, &(vn_split_request){.scans = true, .labels = true}, &split, &error));
    for (size_t frame = 0; frame < vn_split_count(split); frame++) {
        vn_label labels[12];
        const json_t *line = command_json(found, frame);
        assert_int_equal(vn_split_frame(split, frame).label_count, json_array_size(json_at(line, "boxes")));
        assert_ok(vn_split_read_labels(split, frame, labels, &error));
        for (size_t i = 0; i < vn_split_frame(split, frame).label_count; i++) {
            const vn_box box = box_at(line, i);
            assert_memory_equal(&labels[i].box, &box, offsetof(vn_box, yaw));
            assert_near(remainder(labels[i].box.yaw - box.yaw, 2 * M_PI), 0, 1e-5);
        }
    }
    vn_split_close(split);
    vn_dataset_close(dataset);
}

TEST(each_format_reads_back_with_the_same_scans_boxes_and_headings)
{
    const toy_scene holed = toy_street(0, 2000);
    holed.points[7].x = NAN;
    const vn_path scans[] = {put_scan("a.1.bin", holed), put_scan("b \"&\" \xC3\xA9.bin", toy_street(1, 600)),
                             scratch_text("c-has-no-points.xyz", "")};
    for (size_t i = 0; i < VN_COUNT(formats); i++) {
        const vn_path out = scratch_path("%s", formats[i]);
        const command_result found = with_model("detect", scans[0].text, scans[1].text, scans[2].text, "--format",
                                                formats[i], "-o", out.text, "--json");
        assert_exits(&found, 0, "3 model-labelled frames");
        assert_same_boxes(out, &found);
        assert_perfect(voxelnet("eval", out.text, "--results", scratch_text("found.jsonl", found.out).text, "--iou",
                                "0.99", "--json"),
                       3);
        assert_perfect(with_model("eval", out.text, "--iou", "0.99", "--json"), 3);
    }
    assert_true(same_bytes(scratch_path("openpcdet/ImageSets/val.txt"), scratch_text("empty", "")));
}

TEST(corrected_labels_are_never_overwritten)
{
    const vn_path data = put_toy_set("precious", TOY_OPENPCDET, 2, 0);
    const vn_path labels = scratch_text("precious/labels/000000.txt", "");
    for (size_t i = 0; i < VN_COUNT(formats); i++) {
        const command_result result = with_model("detect", data.text, "--format", formats[i], "-o", data.text);
        assert_exits(&result, 1, "never overwritten");
        assert_true(same_bytes(labels, scratch_text("empty", "")));
    }
}

static json_t *loaded_json(const char *name)
{
    json_t *json = json_load_file(scratch_path("%s", name).text, 0, NULL);
    assert_non_null(json);
    return json;
}

TEST(only_tracked_boxes_share_their_ids_and_a_failure_leaves_a_whole_data_set)
{
    const vn_path a = put_scan("t0.bin", toy_street(0, 600));
    const vn_path b = put_scan("t1.bin", toy_street(0, 600));
    with_model("detect", a.text, b.text, "--format", "sustechpoints", "-o", scratch_path("loose").text);
    with_model("detect", a.text, b.text, "--format", "sustechpoints", "-o", scratch_path("joined").text, "--track");
    const command_result result = with_model("detect", a.text, b.text, scratch_text("t2.bin", "cut").text, "--format",
                                             "datumaro", "-o", scratch_path("cvat").text, "--track");
    assert_exits(&result, 1, "2 model-labelled frames");

    json_t *files[] = {loaded_json("loose/label/t1.json"), loaded_json("joined/label/t1.json"),
                       loaded_json("cvat/annotations/default.json")};
    assert_string_equal(json_string_value(json_at(files[0], "0.obj_id")), "13");
    assert_string_equal(json_string_value(json_at(files[1], "0.obj_id")), "1");
    assert_near(json_number_at(files[2], "items.1.annotations.0.attributes.track_id"), 1, 0);
    for (size_t i = 0; i < VN_COUNT(files); i++)
        json_decref(files[i]);
}

TEST(lines_of_results_that_cannot_be_scored_are_refused_with_the_cause)
{
#define LINE(id) "{\"scan\": \"" id "\", \"boxes\": []}\r\n"
    static const char *const cases[][2] = {
        {"", "is empty"},
        {LINE("000000"), "missing for 1 of the 2 frames, starting with 000001"},
        {LINE("000000") "\n" LINE("x/000000.pcd"), "lines 1 and 3 are both for the frame 000000"},
        {LINE("000000") "{\"scan\": \"0000", "line 2: is not a whole JSON object"},
        {"{\"step\": 1}", "line 1: needs a \"scan\""},
        {"{\"scan\": \"a\", \"boxes\": [{\"label\": \"Car\", \"center\": [1, 2]}]}", "line 1: box 1: needs \"center\""},
    };
    const vn_path data = put_toy_set("two", TOY_OPENPCDET, 2, 0);
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        const command_result result =
            voxelnet("eval", data.text, "--results", scratch_text("r.json", cases[i][0]).text);
        assert_exits(&result, 1, cases[i][1]);
    }
}

TEST(a_fitted_configuration_gives_a_model_its_sensor_and_range_and_spares_its_outputs)
{
    const vn_path data = put_toy_set("site", TOY_OPENPCDET, 3, 0);
    const vn_path fitted = scratch_path("fitted.json");
    command_result result = voxelnet("check", data.text, "-o", fitted.text);
    assert_exits(&result, 0, "");
    result = with_model("eval", data.text, "--config", fitted.text);
    assert_exits(&result, 0, "");

    const vn_path scan = put_scan("street.bin", toy_street(0, 600));
    const vn_path config =
        scratch_text("other.json", "{\"preset\": \"lite\", \"range\": [0, -8, -1, 16, 8, 7], "
                                   "\"sensor\": {\"height\": 1.2}, \"classes\": [{\"name\": \"Bus\", "
                                   "\"size\": [9, 3, 3], \"z\": 0}]}");
    const command_result plain = with_model("detect", scan.text, "--json", "--sensor-height", "1.2");
    result = with_model("detect", scan.text, "--json", "--config", config.text);
    assert_exits(&result, 0, "has no class Bus");
    assert_true(json_equal(json_at(command_json(&result, 0), "boxes"), json_at(command_json(&plain, 0), "boxes")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_reads_back_with_the_same_scans_boxes_and_headings),
        cmocka_unit_test(corrected_labels_are_never_overwritten),
        cmocka_unit_test(only_tracked_boxes_share_their_ids_and_a_failure_leaves_a_whole_data_set),
        cmocka_unit_test(lines_of_results_that_cannot_be_scored_are_refused_with_the_cause),
        cmocka_unit_test(a_fitted_configuration_gives_a_model_its_sensor_and_range_and_spares_its_outputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
