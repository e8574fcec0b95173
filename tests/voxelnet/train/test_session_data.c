/* Training on a data set, through the public calls alone. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/datasets.h"
#include "tests/support/faults.h"
#include "tests/support/runs.h"
#include "voxelnet/training.h"

enum {
    STEPS = 60,
    VAL_EVERY = 20,
};

#define RUN "--steps", "60", "--val-every", "20", "--iou", "0.1"

static vn_path streets, config;
static vn_training_data data;

static int set_up(void **state)
{
    static const vn_class_iou loose = {NULL, 0.1};
    streets = put_toy_set("streets", TOY_OPENPCDET, 9, 2);
    config = toy_config_file("{}");
    *state = opened_dataset(streets);
    data = (vn_training_data){*state, .val_every = VAL_EVERY, .ious = &loose, .iou_count = 1};

    const command_result result = toy_train(streets, "{}", "command", RUN);
    assert_finite_losses(&result, STEPS);
    assert_true(saved_state("command").best_score > 0);
    return 0;
}

static int tear_down(void **state)
{
    vn_dataset_close(*state);
    return 0;
}

static vn_training_options options_for(const vn_path *folder)
{
    return (vn_training_options){.data = &data, .config_file = config.text, .folder = folder->text, .steps = STEPS};
}

static vn_status train(const vn_training_options *options, vn_error *error)
{
    vn_training *training = NULL;
    vn_training_report report;
    vn_status status = vn_training_start(options, &training, error);
    while (status == VN_OK && vn_training_steps_left(training))
        status = vn_training_step(training, &report, error);
    vn_training_free(training);
    return status;
}

static double score_of(vn_path file)
{
    vn_error error;
    vn_model *model = NULL;
    vn_evaluation *evaluation = NULL;
    assert_ok(vn_model_load(file.text, NULL, &model, &error));
    assert_ok(vn_evaluate(&(vn_evaluation_options){data.dataset, .model = model, .ious = data.ious, .iou_count = 1},
                          &evaluation, &error));
    const double score = vn_evaluation_mean_ap(evaluation);
    vn_evaluation_free(evaluation);
    vn_model_free(model);
    return score;
}

TEST(it_gives_the_command_lines_run_to_the_bit_and_reports_the_scores_of_an_evaluation)
{
    vn_error error;
    const vn_path folder = run_path("library");
    vn_training_options options = options_for(&folder);
    vn_training_data closed = data;
    vn_dataset *own = opened_dataset(streets);
    closed.dataset = own;
    options.data = &closed;
    options.save_every = DBL_MIN;

    vn_training *training = NULL;
    vn_training_report report;
    assert_ok(vn_training_start(&options, &training, &error));
    vn_dataset_close(own);
    for (size_t step = 1; step <= STEPS; step++) {
        assert_ok(vn_training_step(training, &report, &error));
        assert_true(report.scans == 2 && report.parts == 1 && report.best_step == saved_state("library").best_step);
        assert_int_equal(saved_state("library").step, step);
        if (step % VAL_EVERY)
            assert_true(isnan(report.mean_ap));
        else
            assert_near(report.mean_ap, score_of(run_file("library", "model.safetensors")), 0);
    }
    vn_training_free(training);
    assert_same_runs("command", "library");
    assert_near(score_of(run_file("library", "best.safetensors")), saved_state("command").best_score, 0);
}

static void note_progress(void *is_time, const char *task, uint64_t done, uint64_t total)
{
    *(bool *)is_time = strcmp(task, "scoring") == 0 && done < total;
}

static bool says_once(void *is_time)
{
    const bool answer = *(bool *)is_time;
    *(bool *)is_time = false;
    return answer;
}

TEST(a_run_that_is_told_to_stop_while_it_is_scored_is_saved_and_scored_on_resuming)
{
    vn_error error;
    bool is_time = false;
    const vn_path folder = run_path("stopped");
    vn_training_options options = options_for(&folder);
    options.progress = note_progress;
    options.should_stop = says_once;
    options.context = &is_time;
    assert_ok(train(&options, &error));
    assert_true(saved_state("stopped").step == VAL_EVERY && saved_state("stopped").validated_step == 0);

    vn_training *training = NULL;
    options.should_stop = NULL;
    options.resume = true;
    assert_ok(vn_training_start(&options, &training, &error));
    vn_training_free(training);
    assert_int_equal(saved_state("stopped").best_step, VAL_EVERY);
    assert_ok(train(&options, &error));
    assert_same_runs("command", "stopped");
}

TEST(fine_tuning_from_memory_with_other_classes_splits_and_objects_is_the_command_lines)
{
    vn_error error;
    const vn_path parent = toy_model_file("{\"classes\": [{\"name\": \"Van\", \"size\": [5, 2, 2], \"z\": -1}]}");
    const vn_path other = put_toy_set("other", TOY_KITTI, 3, 0);
    const vn_path ids[] = {scratch_text("few.txt", "000001\n000002\n"), scratch_text("one.txt", "000003\n")};
    const command_result result =
        voxelnet("train", streets.text, "-o", run_path("tuned").text, "--model", parent.text, "--classes", "car",
                 "--split", ids[0].text, "--val-split", ids[1].text, "--paste-from", other.text, "--range",
                 "0,-8,-3,20,8,1", "--sensor-height", "1.7", "--checkpoint", "block", "--epochs", "3");
    assert_exits(&result, 0, "step 3: 3D AP");

    const vn_bytes weights = load_file(parent);
    const vn_path folder = run_path("tuned-here");
    vn_dataset *objects = opened_dataset(other);
    const vn_training_options options = {
        .data = &(vn_training_data){data.dataset, ids[0].text, objects, .val_split = ids[1].text},
        .folder = folder.text,
        .model_data = weights.data,
        .model_size = weights.size,
        .classes = (const char *[]){"car"},
        .class_count = 1,
        .config = "{\"range\": [0, -8, -3, 20, 8, 1], \"sensor\": {\"height\": 1.7}}",
        .recompute = VN_RECOMPUTE_BLOCKS,
        .epochs = 3,
    };
    assert_ok(train(&options, &error));
    vn_dataset_close(objects);
    free(weights.data);
    assert_same_runs("tuned", "tuned-here");
    assert_int_equal(saved_state("tuned-here").checkpointing, VN_CHECKPOINT_BLOCK);
    assert_true(saved_state("tuned-here").data == saved_state("tuned").data);
}

TEST(bad_options_are_refused_before_anything_is_written)
{
    vn_error error;
    const vn_path folder = run_path("refused");
    const vn_training_options usual = options_for(&folder);
    const struct {
        vn_training_data data;
        vn_training_options options;
        const char *words;
    } cases[] = {
        {{0}, {0}, "needs a data set"},
        {data, {.scan_count = 1}, "takes the place of scans"},
        {{data.dataset, .split = "absent"}, {0}, "absent"},
        {{data.dataset, .val_every = SIZE_MAX}, {0}, "val_every"},
        {{data.dataset, .iou_count = 1}, {0}, "ious[0]"},
        {{data.dataset, .ious = &(vn_class_iou){"Bus", 0.5}, .iou_count = 1}, {0}, "names Bus"},
        {{data.dataset, .reserved = {1}}, {0}, "data"},
        {data, {.save_every = NAN}, "save_every"},
        {data, {.recompute = VN_RECOMPUTE_BLOCKS + 1}, "recompute"},
        {data, {.class_count = 1}, "a class needs a name"},
        {data, {.classes = (const char *[]){"Car", "car"}, .class_count = 2}, "named twice"},
        {data, {.classes = (const char *[]){"Tram"}, .class_count = 1}, "Tram"},
        {data, {.preset = "absent"}, "no preset"},
        {data, {.model_data = "rubbish", .model_size = 7}, "the model in memory"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        vn_training_options options = cases[i].options;
        options.data = &cases[i].data;
        options.folder = usual.folder;
        options.config_file = usual.config_file;
        assert_fails(train(&options, &error), VN_BAD_INPUT, cases[i].words);
        assert_false(exists(folder));
    }
}

static vn_status train_anew(void *count, vn_error *error)
{
    const vn_path folder = scratch_path("failing/%zu", ++*(size_t *)count);
    vn_training_options options = options_for(&folder);
    options.batch = options.steps = 1;
    options.no_augment = true;
    return train(&options, error);
}

TEST(each_failed_allocation_is_a_clean_error)
{
    size_t count = 0;
    assert_true(fail_each(FAULT_ALLOCATION, train_anew, NULL, &count) > 20);
}

TEST(an_iou_that_moves_to_another_class_is_refused_on_resuming)
{
    vn_error error;
    vn_class_iou ious[] = {{"Car", 0.3}, {"Van", 0.6}};
    const vn_path folder = run_path("overlaps");
    vn_training_options options = options_for(&folder);
    options.data = &(vn_training_data){data.dataset, .ious = ious, .iou_count = 2};
    options.config = "{\"classes\": [{\"name\": \"Car\", \"size\": [4, 2, 2], \"z\": -1},"
                     " {\"name\": \"Van\", \"size\": [5, 2, 2], \"z\": -1}]}";
    options.steps = 1;
    options.resume = true;
    assert_ok(train(&options, &error));

    memcpy(ious, (vn_class_iou[]){{"van", 0.6}, {"CAR", 0.3}}, sizeof ious);
    assert_ok(train(&options, &error));
    memcpy(ious, (vn_class_iou[]){{"Van", 0.3}, {"Car", 0.6}}, sizeof ious);
    assert_fails(train(&options, &error), VN_BAD_INPUT, "another val split or IoU");
}

TEST(fine_tuning_that_only_does_harm_keeps_the_starting_model_as_the_best)
{
    const vn_path start = run_file("command", "best.safetensors");
    const command_result result = toy_train(streets, "{\"optimiser\": {\"rate\": 10}}", "harmed", "--model", start.text,
                                            "--steps", "3", "--iou", "0.1");
    assert_exits(&result, 0, "best.safetensors: still the starting model");
    assert_contains(result.err, "step 0: 3D AP");
    assert_near(score_of(run_file("harmed", "best.safetensors")), score_of(start), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_gives_the_command_lines_run_to_the_bit_and_reports_the_scores_of_an_evaluation),
        cmocka_unit_test(a_run_that_is_told_to_stop_while_it_is_scored_is_saved_and_scored_on_resuming),
        cmocka_unit_test(fine_tuning_from_memory_with_other_classes_splits_and_objects_is_the_command_lines),
        cmocka_unit_test(bad_options_are_refused_before_anything_is_written),
        cmocka_unit_test(each_failed_allocation_is_a_clean_error),
        cmocka_unit_test(an_iou_that_moves_to_another_class_is_refused_on_resuming),
        cmocka_unit_test(fine_tuning_that_only_does_harm_keeps_the_starting_model_as_the_best),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
