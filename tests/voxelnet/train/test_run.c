#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/random.h"
#include "tests/support/datasets.h"
#include "tests/support/faults.h"
#include "tests/support/runs.h"

#define PREVIOUS "checkpoint.previous.safetensors"

/* Few tensors, as each is a write to fail. */
#define SMALLEST                                                                                                       \
    "{\"voxels\": {\"size\": [2, 2, 4]}, \"encoder\": {\"widths\": [4]}, \"middle\": [], \"stages\": [{\"channels\": " \
    "4, \"layers\": 1, "                                                                                               \
    "\"stride\": 2, \"up\": {\"channels\": 4, \"kernel\": 1, \"stride\": 1}}]}"

typedef struct {
    const char *name;
    vn_config config;
    vn_frame_source source;
    size_t steps;
    size_t stop_after;    /* 0: never */
    const double *scores; /* after each step; NULL for no validation */
    double save_every;
    double start_score; /* unless it is 0, the run fine-tunes */
    const vn_run_state *state;
} job;

static job job_of(const char *name, size_t steps)
{
    static toy_scene scenes[3];
    for (size_t i = 0; i < VN_COUNT(scenes); i++)
        scenes[i] = toy_street(i, 60);
    return (job){name, toy_config(SMALLEST), toy_source(scenes, VN_COUNT(scenes)), steps, .save_every = INFINITY};
}

static bool is_time_to_stop(void *context)
{
    const job *j = context;
    return j->stop_after && j->state->step == j->stop_after;
}

/* A stop cuts the validation short, which is then left for the resumed run. */
static vn_status look_up_score(void *context, double *score, vn_error *error)
{
    (void)error;
    const job *j = context;
    *score = is_time_to_stop(context) ? NAN : j->state->step ? j->scores[j->state->step - 1] : j->start_score;
    return VN_OK;
}

static vn_status train_found(job *j, vn_run *run, vn_error *error)
{
    run->state.revision = VN_RUN_REVISION;
    run->state.fine_tunes = j->start_score > 0;
    run->state.batch = 1;
    run->state.steps = j->steps;
    run->state.validate_every = 1;
    j->state = &run->state;

    toy_trainer toy;
    const vn_run_hooks hooks = {j->scores ? look_up_score : NULL, is_time_to_stop, j, j->save_every};
    vn_status status = toy_trainer_start(&toy, &j->config, &j->source, &j->source, ample_request(1), error);
    if (status == VN_OK)
        status = train_to_the_end(run, &toy.trainer, &hooks, error);
    toy_trainer_stop(&toy);
    return status;
}

/* Starts the run, or resumes it. */
static vn_status train(job j, vn_error *error)
{
    vn_run run;
    VN_TRY(vn_run_find(run_path(j.name).text, true, &run, error));
    return train_found(&j, &run, error);
}

static job stopping(job j, size_t step)
{
    j.stop_after = step;
    return j;
}

static job renamed(job j, const char *name)
{
    j.name = name;
    return j;
}

TEST(a_run_stopped_after_every_step_ends_as_an_unbroken_one_with_either_optimiser)
{
    for (vn_optimiser_kind kind = VN_ADAMW; kind <= VN_SGD; kind++) {
        vn_error error;
        job whole = job_of(kind == VN_SGD ? "sgd" : "adamw", 5);
        whole.config.optimiser.kind = kind;
        whole.start_score = kind == VN_SGD ? 2 : 0;
        whole.scores = (double[]){1, 3, 2, 2.5, 0};
        assert_ok(train(whole, &error));

        const job broken = renamed(whole, kind == VN_SGD ? "broken-sgd" : "broken-adamw");
        for (size_t step = 1; step <= 6; step++) {
            assert_ok(train(stopping(broken, step), &error));
            assert_int_equal(saved_state(broken.name).step, vn_min(step, 5));
        }
        assert_same_runs(whole.name, broken.name);
    }
}

TEST(the_best_model_is_that_of_the_best_score)
{
    vn_error error;
    job scored = job_of("scored", 4);
    scored.scores = (double[]){1, 3, 2, 2.5};
    assert_ok(train(scored, &error));
    assert_ok(train(stopping(job_of("unscored", 4), 2), &error));

    assert_int_equal(saved_state("scored").best_step, 2);
    assert_true(same_bytes(run_file("scored", "best.safetensors"), run_file("unscored", "model.safetensors")));
    assert_false(exists(run_file("unscored", "best.safetensors")));
}

TEST(five_steps_in_a_row_that_are_not_finite_stop_the_run_and_four_do_not)
{
    const toy_scene good = toy_street(0, 60);
    const toy_scene bad = toy_street(1, 60);
    for (size_t i = 0; i < bad.count; i++)
        bad.points[i].intensity = FLT_MAX;
    const toy_scene scenes[] = {bad, bad, bad, bad, good, bad, bad, bad, bad, bad, good};

    vn_error error;
    job j = job_of("diverging", VN_COUNT(scenes));
    j.source = toy_source(scenes, VN_COUNT(scenes));
    j.save_every = DBL_MIN;
    assert_fails(train(j, &error), VN_BAD_INPUT, "5 steps in a row were not finite");
    assert_contains(heard_notices(), "step 4 is skipped");
    assert_contains(heard_notices(), "step 10 is skipped");
    assert_int_equal(saved_state(j.name).updates, 1);

    vn_model *model = NULL;
    assert_ok(vn_model_load(run_file(j.name, "checkpoint.safetensors").text, NULL, &model, &error));
    vn_model_free(model);
}

TEST(a_folder_with_a_model_or_a_log_but_no_checkpoint_is_left_alone)
{
    static const char *const names[] = {"model.safetensors", "best.safetensors", "log.csv"};
    for (size_t i = 0; i < VN_COUNT(names); i++) {
        vn_error error;
        const vn_path path = put_file("precious", "runs/%s/%s", names[i], names[i]);
        assert_fails(train(job_of(names[i], 1), &error), VN_BAD_INPUT, "no checkpoint to resume");
        assert_true(same_bytes(path, scratch_text("precious", "precious")));
    }
}

TEST(a_run_that_went_on_after_it_was_found_is_not_set_back)
{
    vn_error error;
    vn_run fresh;
    vn_run early;
    job j = job_of("overtaken", 4);
    assert_ok(vn_run_find(run_path(j.name).text, true, &fresh, &error));
    assert_ok(train(stopping(j, 1), &error));
    assert_ok(vn_run_find(run_path(j.name).text, true, &early, &error));
    assert_ok(train(stopping(j, 3), &error));

    assert_fails(train_found(&j, &fresh, &error), VN_BAD_INPUT, "already holds a run");
    assert_fails(train_found(&j, &early, &error), VN_IO_FAILED, "another process");
    assert_int_equal(saved_state(j.name).step, 3);
}

TEST(a_damaged_checkpoint_is_named_and_a_lost_log_starts_again)
{
    vn_error error;
    const job j = job_of("damaged", 3);
    const vn_path checkpoint = run_file(j.name, "checkpoint.safetensors");
    assert_ok(train(stopping(j, 1), &error));
    remove_file("runs/damaged/log.csv");
    assert_ok(train(stopping(j, 2), &error));
    assert_true(exists(run_file(j.name, "log.csv")));

    assert_int_equal(truncate(checkpoint.text, 100), 0);
    assert_int_equal(truncate(run_file(j.name, PREVIOUS).text, 200), 0);
    assert_fails(train(j, &error), VN_BAD_INPUT, "checkpoint.safetensors: the file is cut short");
    assert_int_equal(rename(run_file(j.name, "model.safetensors").text, checkpoint.text), 0);
    assert_fails(train(j, &error), VN_BAD_INPUT, "checkpoint.safetensors: is no checkpoint");
}

static vn_status start_stop_and_resume(void *context, vn_error *error)
{
    const job *j = context;
    VN_TRY(train(stopping(*j, 1), error));
    return train(*j, error);
}

/* Whatever failed, the folder holds whole files from which the run can be finished. It is then emptied. */
static void finish_and_compare(void *context)
{
    static const char *const models[] = {"checkpoint.safetensors", "model.safetensors", "best.safetensors"};
    const job *j = context;
    vn_error error;
    for (size_t i = 0; i < VN_COUNT(models); i++) {
        vn_model *model = NULL;
        if (exists(run_file(j->name, models[i])))
            assert_ok(vn_model_load(run_file(j->name, models[i]).text, NULL, &model, &error));
        vn_model_free(model);
    }

    assert_ok(train(*j, &error));
    assert_same_runs(j->name, "faultless");
    for (size_t i = 0; i < VN_COUNT(models); i++)
        assert_int_equal(unlink(run_file(j->name, models[i]).text), 0);
    assert_int_equal(unlink(run_file(j->name, PREVIOUS).text), 0);
    assert_int_equal(unlink(run_file(j->name, "log.csv").text), 0);
    assert_int_equal(rmdir(run_path(j->name).text), 0);
}

TEST(each_failed_allocation_or_write_is_a_clean_error_from_which_the_run_resumes)
{
    vn_error error;
    job j = job_of("faulty", 2);
    j.scores = (double[]){2, 1};
    assert_ok(train(renamed(j, "faultless"), &error));

    for (fault_kind kind = 0; kind <= FAULT_WRITE; kind++) {
        assert_true(fail_each(kind, start_stop_and_resume, finish_and_compare, &j) > 100);
        finish_and_compare(&j);
    }
}

TEST(a_model_that_is_worse_than_the_starting_one_is_never_the_best)
{
    vn_error error;
    job j = job_of("worsened", 2);
    j.start_score = 5;
    j.scores = (double[]){1, 4.5, 6};
    assert_ok(train(j, &error));
    assert_true(saved_state(j.name).best_step == 0 && saved_state(j.name).best_score == 5);
    assert_false(same_bytes(run_file(j.name, "best.safetensors"), run_file(j.name, "model.safetensors")));

    j.steps = 3;
    assert_ok(train(j, &error));
    assert_true(same_bytes(run_file(j.name, "best.safetensors"), run_file(j.name, "model.safetensors")));

    const vn_bytes log = load_file(run_file(j.name, "log.csv"));
    assert_contains(log.data, ",seconds,val_ap\n0,nan,nan,nan,nan,nan,0,0,0,0,5\n1,");
    assert_contains(log.data, ",4.5\n3,");
    free(log.data);
}

TEST(whichever_bit_of_a_checkpoint_flips_the_run_ends_as_an_unbroken_one)
{
    vn_error error;
    const job j = job_of("flipped", 3);
    assert_ok(train(renamed(j, "unflipped"), &error));
    assert_ok(train(stopping(j, 2), &error));
    const vn_bytes last = load_file(run_file(j.name, "checkpoint.safetensors"));
    const vn_bytes previous = load_file(run_file(j.name, PREVIOUS));

    vn_random random = vn_random_stream(0, "flips", 0);
    for (size_t trial = 0; trial < 60; trial++) {
        unsigned char *byte = (unsigned char *)last.data + vn_random_below(&random, last.size);
        const unsigned char bit = (unsigned char)(1 << trial % 8);
        *byte ^= bit;
        scratch_file("runs/flipped/checkpoint.safetensors", last.data, last.size);
        scratch_file("runs/flipped/" PREVIOUS, previous.data, previous.size);
        *byte ^= bit;

        assert_ok(train(j, &error));
        assert_same_runs(j.name, "unflipped");
    }
    free(last.data);
    free(previous.data);
}

TEST(a_lost_checkpoint_is_made_good_from_the_previous_one_which_stays)
{
    vn_error error;
    job j = job_of("lost", 3);
    j.save_every = DBL_MIN;
    assert_ok(train(stopping(j, 2), &error));
    remove_file("runs/lost/checkpoint.safetensors");

    j.steps = 1;
    assert_ok(train(j, &error));
    assert_contains(heard_notices(), "from the previous checkpoint, after step 1");
    assert_int_equal(saved_state(j.name).step, 1);
    assert_true(exists(run_file(j.name, PREVIOUS)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_stopped_after_every_step_ends_as_an_unbroken_one_with_either_optimiser),
        cmocka_unit_test(the_best_model_is_that_of_the_best_score),
        cmocka_unit_test(five_steps_in_a_row_that_are_not_finite_stop_the_run_and_four_do_not),
        cmocka_unit_test(a_folder_with_a_model_or_a_log_but_no_checkpoint_is_left_alone),
        cmocka_unit_test(a_run_that_went_on_after_it_was_found_is_not_set_back),
        cmocka_unit_test(a_damaged_checkpoint_is_named_and_a_lost_log_starts_again),
        cmocka_unit_test(each_failed_allocation_or_write_is_a_clean_error_from_which_the_run_resumes),
        cmocka_unit_test(a_model_that_is_worse_than_the_starting_one_is_never_the_best),
        cmocka_unit_test(whichever_bit_of_a_checkpoint_flips_the_run_ends_as_an_unbroken_one),
        cmocka_unit_test(a_lost_checkpoint_is_made_good_from_the_previous_one_which_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
