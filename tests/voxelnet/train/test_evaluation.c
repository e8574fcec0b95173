/* Scoring, through the public calls alone. */
#include <math.h>
#include <string.h>

#include "tests/support/datasets.h"
#include "tests/support/faults.h"
#include "tests/support/runs.h"
#include "voxelnet/evaluation.h"

static vn_path streets, weights;
static vn_dataset *dataset;
static vn_model *model;

static int set_up(void **state)
{
    (void)state;
    vn_error error;
    streets = put_toy_set("streets", TOY_KITTI, 9, 2);
    const command_result result = toy_train(streets, "{}", "run", "--steps", "150", "--val-every", "0");
    assert_exits(&result, 0, "");

    weights = run_file("run", "model.safetensors");
    dataset = opened_dataset(streets);
    assert_ok(vn_model_load(weights.text, NULL, &model, &error));
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    vn_dataset_close(dataset);
    vn_model_free(model);
    return 0;
}

/* Returns the mean AP. */
static double assert_same_scores(vn_evaluation_options options, command_result result)
{
    vn_error error;
    vn_evaluation *evaluation = NULL;
    options.dataset = dataset;
    options.reporter = fresh_reporter();
    assert_ok(vn_evaluate(&options, &evaluation, &error));
    assert_exits(&result, 0, "");

    const double mean_ap = vn_evaluation_mean_ap(evaluation);
    assert_int_equal(strlen(vn_evaluation_json(evaluation)) + 1, strlen(result.out));
    assert_contains(result.out, vn_evaluation_json(evaluation));
    assert_near(mean_ap, json_number_at(command_json(&result, 0), "mean_ap"), 1e-9);
    vn_evaluation_free(evaluation);
    return mean_ap;
}

#define eval(...) voxelnet("eval", streets.text, "--json", __VA_ARGS__)
#define LOOSE .ious = (vn_class_iou[]){{"car", 0.1}, {NULL, 0.9}}, .iou_count = 2

TEST(a_model_gets_the_command_lines_scores_in_either_metric_and_with_another_sensor_or_threshold)
{
    assert_same_scores((vn_evaluation_options){.model = model}, eval("--model", weights.text));
    const double usual = assert_same_scores((vn_evaluation_options){.model = model, LOOSE, .threads = 2},
                                            eval("--model", weights.text, "--iou", "0.1"));
    assert_true(usual > 0);
    assert_contains(heard_notices(), "too few objects");

    vn_sensor sensor = vn_model_sensor(model);
    sensor.rotation[2] = 180;
    assert_true(usual >
                assert_same_scores((vn_evaluation_options){.model = model, LOOSE, .sensor = &sensor},
                                   eval("--model", weights.text, "--iou", "0.1", "--sensor-rotation", "0,0,180")));
    assert_true(usual > assert_same_scores((vn_evaluation_options){.model = model, LOOSE, .min_score = &(double){1}},
                                           eval("--model", weights.text, "--iou", "0.1", "--min-score", "1")));
}

TEST(result_files_get_the_command_lines_scores)
{
    const vn_path labels = scratch_path("streets/training/label_2");
    const vn_path ids = scratch_text("ids.txt", "000001\n000002\n000003\n");
    const vn_evaluation_options options = {
        .split = ids.text, .results = labels.text, .classes = (const char *[]){"Car"}, .class_count = 1, LOOSE};
    const command_result result =
        eval("--results", labels.text, "--split", ids.text, "--classes", "Car", "--iou", "0.1");
    assert_near(assert_same_scores(options, result), 100, 1e-9);
}

static vn_status evaluate(void *options, vn_error *error)
{
    vn_evaluation *evaluation = NULL;
    const vn_status status = vn_evaluate(options, &evaluation, error);
    assert_int_equal(evaluation != NULL, status == VN_OK);
    vn_evaluation_free(evaluation);
    return status;
}

TEST(bad_options_and_too_little_memory_are_refused)
{
    vn_error error;
    struct {
        vn_evaluation_options options;
        const char *words;
    } cases[] = {
        {{.model = model}, "needs a data set"},
        {{.dataset = dataset}, "either a model or results"},
        {{dataset, .model = model, .results = "results"}, "either a model or results"},
        {{dataset, .model = model, .split = "absent"}, "absent"},
        {{dataset, .model = model, .class_count = 1}, "a class needs a name"},
        {{dataset, .model = model, .ious = &(vn_class_iou){NULL, NAN}, .iou_count = 1}, "ious[0]"},
        {{dataset, .model = model, .iou_count = SIZE_MAX}, "iou_count"},
        {{dataset, .model = model, .ious = &(vn_class_iou){"Bus", 0.5}, .iou_count = 1}, "names Bus"},
        {{dataset, .model = model, .min_score = &(double){2}}, "min_score"},
        {{dataset, .model = model, .threads = SIZE_MAX}, "threads"},
        {{dataset, .model = model, .reserved = {1}}, "options"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++)
        assert_fails(evaluate(&cases[i].options, &error), VN_BAD_INPUT, cases[i].words);
    assert_fails(evaluate(&(vn_evaluation_options){dataset, .model = model, .memory = 1}, &error), VN_NO_MEMORY,
                 "The minimum");
}

TEST(each_failed_allocation_is_a_clean_error)
{
    assert_true(fail_each(FAULT_ALLOCATION, evaluate, NULL, &(vn_evaluation_options){dataset, .model = model}) > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_gets_the_command_lines_scores_in_either_metric_and_with_another_sensor_or_threshold),
        cmocka_unit_test(result_files_get_the_command_lines_scores),
        cmocka_unit_test(bad_options_and_too_little_memory_are_refused),
        cmocka_unit_test(each_failed_allocation_is_a_clean_error),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
