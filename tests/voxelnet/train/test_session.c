#include <math.h>
#include <stdlib.h>

#include "tests/support/datasets.h"
#include "tests/support/faults.h"
#include "tests/support/runs.h"
#include "voxelnet/training.h"

enum {
    SCANS = 4,
    POINTS = 600,
    STEPS = 6,
};

static vn_path data;
static vn_point points[SCANS][POINTS];
static vn_labelled_box boxes[SCANS][2];
static vn_labelled_scan scans[SCANS];
static char *config;

/* The scans are read back from a data set, so that they are the command line's to the bit. */
static int set_up(void **state)
{
    vn_error error;
    vn_split *split = NULL;
    data = put_toy_set("streets", TOY_OPENPCDET, SCANS, 0);
    assert_ok(select_from(SOURCES(data.text), TRAINING, &split, &error));

    for (size_t i = 0; i < SCANS; i++) {
        vn_label labels[2];
        assert_ok(vn_split_read_points(split, i, points[i], &error));
        assert_ok(vn_split_read_labels(split, i, labels, &error));
        boxes[i][0] = (vn_labelled_box){labels[0].box, "car"};
        boxes[i][1] = (vn_labelled_box){labels[1].box, "CAR"};
        scans[i] = (vn_labelled_scan){{points[i], .count = POINTS}, boxes[i], .box_count = 2};
    }
    vn_split_close(split);

    const vn_config toy = toy_config("{}");
    *state = config = vn_config_print(&toy, false, &error);
    return 0;
}

static int tear_down(void **state)
{
    free(*state);
    return 0;
}

static vn_training_options options_for(const vn_path *folder)
{
    const vn_reporter *reporter = fresh_reporter();
    return (vn_training_options){.scans = scans,
                                 .scan_count = SCANS,
                                 .config = config,
                                 .folder = folder ? folder->text : NULL,
                                 .seed = 7,
                                 .steps = STEPS,
                                 .notice = reporter->notice,
                                 .context = reporter->context};
}

/* Takes up to `steps`, and saves. */
static vn_status train(const vn_training_options *options, size_t steps, vn_error *error)
{
    vn_training *training = NULL;
    vn_training_report report;
    vn_status status = vn_training_start(options, &training, error);
    for (size_t i = 0; status == VN_OK && i < steps && vn_training_steps_left(training); i++)
        status = vn_training_step(training, &report, error);
    if (status == VN_OK && vn_training_steps_left(training))
        status = vn_training_save(training, error);
    vn_training_free(training);
    return status;
}

TEST(it_gives_the_command_lines_run_to_the_bit_even_if_stopped_and_resumed)
{
    vn_error error;
    const command_result result = toy_train(data, "{}", "command", "--seed", "7", "--steps", "6");
    assert_exits(&result, 0, "");

    const vn_path folder = run_path("library");
    vn_training_options options = options_for(&folder);
    assert_ok(train(&options, 2, &error));
    assert_fails(train(&options, STEPS, &error), VN_BAD_INPUT, "already holds a run");

    options = (vn_training_options){scans, SCANS, .folder = folder.text, .resume = true, .threads = 2};
    assert_ok(train(&options, STEPS, &error));
    assert_same_runs("command", "library");
}

TEST(steps_are_reported_and_allocate_nothing_and_the_folder_is_locked)
{
    vn_error error;
    const vn_path folder = run_path("stepped");
    vn_training_options options = options_for(&folder);
    vn_training *training = NULL;
    vn_training_report report;
    assert_ok(vn_training_start(&options, &training, &error));
    options.resume = true;
    assert_fails(train(&options, 1, &error), VN_IO_FAILED, "is training in this folder");

    const size_t allocations = fault_calls(FAULT_ALLOCATION);
    for (size_t step = 1; step <= STEPS; step++) {
        assert_int_equal(fault_calls(FAULT_ALLOCATION), allocations);
        assert_ok(vn_training_step(training, &report, &error));
        assert_true(report.step == step && report.loss > 0 && report.rate > 0 && !report.skipped);
    }
    assert_int_equal(saved_state("stepped").step, STEPS);
    assert_fails(vn_training_step(training, &report, &error), VN_BAD_INPUT, "has had its 6 steps");
    vn_training_free(training);
}

TEST(a_resumed_run_refuses_what_would_change_its_bits)
{
    vn_error error;
    const vn_path folder = run_path("changed");
    vn_training_options same = options_for(&folder);
    same.resume = true;
    assert_ok(train(&same, 2, &error));

    vn_training_options changed[] = {same, same, same, same, same, same, same};
    const char *words[] = {"seed",     "batch", "augmentation", "configuration", "set of scans", "at step 2 already",
                           "precision"};
    changed[0].seed++;
    changed[1].batch = 3;
    changed[2].no_augment = true;
    changed[3].config = "{\"optimiser\": {\"rate\": 0.5}}";
    changed[4].scan_count--;
    changed[5].steps = 1;
    changed[6].precision = VN_PRECISION_BF16;
    for (size_t i = 0; i < VN_COUNT(changed); i++)
        assert_fails(train(&changed[i], 1, &error), VN_BAD_INPUT, words[i]);
}

TEST(a_resumed_run_keeps_its_precision)
{
    vn_error error;
    const vn_path folders[] = {run_path("fine"), run_path("coarse"), run_path("resumed")};
    for (size_t i = 0; i < VN_COUNT(folders); i++) {
        vn_training_options options = options_for(&folders[i]);
        options.precision = i ? VN_PRECISION_BF16 : VN_PRECISION_F32;
        assert_ok(train(&options, i == 2 ? 2 : STEPS, &error));
    }

    assert_ok(train(&(vn_training_options){scans, SCANS, .folder = folders[2].text, .resume = true}, STEPS, &error));
    assert_same_runs("coarse", "resumed");
    assert_false(same_bytes(run_file("fine", "model.safetensors"), run_file("coarse", "model.safetensors")));
}

TEST(a_plan_gives_the_minimum_even_when_it_refuses_the_memory)
{
    vn_error error;
    vn_training_forecast forecast;
    vn_training_options options = options_for(NULL);
    options.steps = 0;
    options.epochs = 3;
    options.memory = 1;
    assert_fails(vn_training_plan(&options, &forecast, &error), VN_NO_MEMORY, "the minimum is");

    options.memory = forecast.minimum_bytes;
    assert_ok(vn_training_plan(&options, &forecast, &error));
    assert_in_range(forecast.peak_bytes, 1, options.memory);
    assert_true(forecast.steps * forecast.batch == 3 * SCANS && forecast.largest_batch >= forecast.batch);
    assert_fails(train(&options, 1, &error), VN_BAD_INPUT, "needs a folder");
}

TEST(fine_tuning_starts_from_the_models_weights_and_configuration)
{
    vn_error error;
    const vn_path parent = toy_model_file("{\"name\": \"parent\"}");
    const vn_path folder = run_path("tuned");
    vn_training_options options = options_for(&folder);
    options.config = NULL;
    options.model = parent.text;
    assert_ok(train(&options, 0, &error));
    assert_true(same_bytes(parent, run_file("tuned", "model.safetensors")));
}

TEST(a_faulty_scan_or_box_is_named_and_an_unknown_class_is_told_of)
{
    const vn_box car = boxes[0][0].box;
    const struct {
        vn_labelled_box box;
        const char *words;
    } cases[] = {
        {{car, NULL}, "scan 1: box 0: the class name is empty"},
        {{{.x = NAN}, "Car"}, "scan 1: box 0: a value is not finite"},
        {{{.length = 4, .width = 2}, "Car"}, "must be positive"},
    };

    vn_error error;
    vn_training_forecast forecast;
    vn_labelled_scan two[] = {scans[0], {scans[1].points, .box_count = 1}};
    vn_training_options options = options_for(NULL);
    options.scans = two;
    options.scan_count = 2;
    assert_fails(vn_training_plan(&options, &forecast, &error), VN_BAD_INPUT, "scan 1: it has 1 boxes, but no array");
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        two[1].boxes = &cases[i].box;
        assert_fails(vn_training_plan(&options, &forecast, &error), VN_BAD_INPUT, cases[i].words);
    }

    two[1].boxes = &(vn_labelled_box){car, "Tram"};
    assert_ok(vn_training_plan(&options, &forecast, &error));
    assert_contains(heard_notices(), "background: Tram (1)");
    options.scan_count = 0;
    assert_fails(vn_training_plan(&options, &forecast, &error), VN_BAD_INPUT, "no scans");
}

static vn_status train_anew(void *count, vn_error *error)
{
    const vn_path folder = scratch_path("failing/%zu", ++*(size_t *)count);
    vn_training_options options = options_for(&folder);
    options.scan_count = options.batch = options.steps = 1;
    options.no_augment = true;
    return train(&options, 1, error);
}

TEST(each_failed_allocation_or_write_is_a_clean_error)
{
    size_t count = 0;
    assert_true(fail_each(FAULT_ALLOCATION, train_anew, NULL, &count) > 20);
    assert_true(fail_each(FAULT_WRITE, train_anew, NULL, &count) > 20);
}

TEST(whole_intensities_need_a_scale_only_if_it_is_used)
{
    vn_labelled_scan bytes = scans[0];
    bytes.points = (vn_points){.data = points[0],
                               .count = POINTS,
                               .stride = sizeof(vn_point),
                               .x = {0, VN_FLOAT32},
                               .y = {4, VN_FLOAT32},
                               .z = {8, VN_FLOAT32},
                               .intensity = {12, VN_UINT8}};
    const char *const changes[] = {"{}", "{\"encoder\": {\"intensity\": false}}",
                                   "{\"estimate\": {\"intensity_scale\": true}}"};
    const vn_path file = toy_config_file("{}");
    for (size_t i = 0; i < VN_COUNT(changes); i++) {
        vn_error error;
        vn_training_forecast forecast;
        const vn_training_options options = {&bytes, 1, .config = changes[i], .config_file = file.text};
        assert_int_equal(vn_training_plan(&options, &forecast, &error), i ? VN_OK : VN_BAD_INPUT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_gives_the_command_lines_run_to_the_bit_even_if_stopped_and_resumed),
        cmocka_unit_test(steps_are_reported_and_allocate_nothing_and_the_folder_is_locked),
        cmocka_unit_test(a_resumed_run_refuses_what_would_change_its_bits),
        cmocka_unit_test(a_resumed_run_keeps_its_precision),
        cmocka_unit_test(a_plan_gives_the_minimum_even_when_it_refuses_the_memory),
        cmocka_unit_test(fine_tuning_starts_from_the_models_weights_and_configuration),
        cmocka_unit_test(a_faulty_scan_or_box_is_named_and_an_unknown_class_is_told_of),
        cmocka_unit_test(each_failed_allocation_or_write_is_a_clean_error),
        cmocka_unit_test(whole_intensities_need_a_scale_only_if_it_is_used),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
