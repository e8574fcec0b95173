/* Trainers and runs on several ranks, which are threads here. tests/tools/test_mpirun.c has processes. */
#include <math.h>
#include <string.h>

#include "tests/support/datasets.h"
#include "tests/support/faults.h"
#include "tests/support/ranks.h"
#include "tests/support/runs.h"

/* SGD moves by the gradient itself, so that a wrong scale would show. */
#define PLAIN "\"optimiser\": {\"kind\": \"sgd\", \"rate\": 0.01, \"clip\": 0}"

enum {
    STEPS = 4,
    NEVER = MOST_RANKS
};

typedef struct {
    size_t count;
    bool sync_norms;
    size_t steps;
    toy_trainer toys[MOST_RANKS];
    vn_step_result results[MOST_RANKS][STEPS];
    vn_status status[MOST_RANKS];
    vn_error errors[MOST_RANKS];
} group;

static vn_frame_source streets(void)
{
    static toy_scene scenes[7];
    for (size_t i = 0; i < VN_COUNT(scenes); i++)
        scenes[i] = toy_street(i, 300 + 100 * i);
    return toy_source(scenes, VN_COUNT(scenes));
}

static void start(group *g, const char *json, vn_frame_source expected, vn_frame_source actual, size_t batch)
{
    vn_error error;
    const vn_config config = toy_config(json);
    for (size_t i = 0; i < g->count; i++)
        assert_ok(toy_trainer_start(&g->toys[i], &config, &expected, &actual, ample_request(batch), &error));
}

static void stop(group *g)
{
    for (size_t i = 0; i < g->count; i++)
        toy_trainer_stop(&g->toys[i]);
}

static void take_steps(const vn_ranks *ranks, void *context)
{
    group *g = context;
    const size_t i = ranks->rank;
    vn_trainer_join(&g->toys[i].trainer, g->count > 1 ? ranks : NULL, g->sync_norms);
    for (size_t step = 0; step < g->steps && g->status[i] == VN_OK; step++)
        g->status[i] = vn_trainer_step(&g->toys[i].trainer, step, g->steps, &g->results[i][step], &g->errors[i]);
}

static bool same_weights(const vn_model *a, const vn_model *b)
{
    return same_values(a, a->weights.parameters, b->weights.parameters) &&
           same_values(a, a->weights.statistics, b->weights.statistics);
}

/* Whatever happens, the ranks end with the same bits. Returns the first step's result. */
static vn_step_result train(group *g)
{
    on_ranks(g->count, take_steps, g);
    for (size_t i = 0; i < g->count; i++) {
        assert_int_equal(g->status[i], VN_OK);
        assert_true(same_weights(g->toys[0].model, g->toys[i].model));
        assert_int_equal(g->results[i][0].scans, g->results[0][0].scans);
        assert_int_equal(g->results[i][0].diverged, g->results[0][0].diverged);
    }
    return g->results[0][0];
}

static void assert_close(const vn_model *model, vn_view a, vn_view b, double tolerance)
{
    const float *first = model->device.kernels->map(a);
    const float *second = model->device.kernels->map(b);
    for (size_t i = 0; i < a.columns; i++)
        assert_near(first[i], second[i], tolerance * (1 + fabsf(second[i])));
    model->device.kernels->unmap(a);
    model->device.kernels->unmap(b);
}

static void assert_alike(const group *g, const group *alone)
{
    for (size_t step = 0; step < g->steps; step++) {
        const vn_step_result *actual = &g->results[0][step];
        const vn_step_result *expected = &alone->results[0][step];
        assert_int_equal(actual->scans, expected->scans);
        assert_near(vn_loss_total(actual->loss), vn_loss_total(expected->loss), 1e-4 * vn_loss_total(expected->loss));
        assert_near(actual->gradient_norm, expected->gradient_norm, 1e-3 * expected->gradient_norm);
    }
    const vn_model *model = g->toys[0].model;
    assert_close(model, model->weights.parameters, alone->toys[0].model->weights.parameters, 2e-4);
    assert_close(model, model->weights.statistics, alone->toys[0].model->weights.statistics, 2e-4);
}

static void assert_match(const char *json, vn_frame_source source, size_t count, size_t batch, bool sync_norms)
{
    group g = {count, sync_norms, .steps = STEPS};
    group alone = {1, .steps = STEPS};
    start(&g, json, source, source, batch);
    start(&alone, json, source, source, count * batch);
    train(&g);
    train(&alone);
    assert_alike(&g, &alone);
    stop(&g);
    stop(&alone);
}

TEST(ranks_with_synchronised_norms_match_one_process_with_their_whole_batch)
{
    assert_match("{" PLAIN "}", streets(), 2, 1, true);
    assert_match("{" PLAIN "}", streets(), 3, 2, true);
}

TEST(they_match_with_the_recipe_of_lite_too)
{
    assert_match(LIKE_LITE, streets(), 2, 1, true);
}

TEST(frozen_norms_need_no_synchronising)
{
    assert_match("{" PLAIN ", \"norm\": {\"freeze\": 1}}", streets(), 3, 1, false);
}

TEST(a_rank_with_few_points_or_none_takes_part_in_the_norms)
{
    const toy_scene scenes[] = {toy_street(0, 600), toy_scatter(0, 5, 16),  toy_scatter(1, 0, 16),
                                toy_street(1, 600), toy_scatter(2, 20, 16), toy_scatter(3, 5, 16)};
    assert_match("{" PLAIN "}", toy_source(scenes, VN_COUNT(scenes)), 2, 1, true);
}

TEST(ranks_with_their_own_norms_average_their_gradients_and_statistics)
{
    const toy_scene scenes[] = {toy_street(0, 600), toy_street(1, 900)};
    group g = {2, .steps = 1};
    group apart[2] = {{1, .steps = 1}, {1, .steps = 1}};
    start(&g, "{" PLAIN "}", toy_source(scenes, 2), toy_source(scenes, 2), 1);
    double loss = 0;
    for (size_t i = 0; i < 2; i++) {
        start(&apart[i], "{" PLAIN "}", toy_source(&scenes[i], 1), toy_source(&scenes[i], 1), 1);
        loss += vn_loss_total(train(&apart[i]).loss) / 2;
    }
    assert_near(vn_loss_total(train(&g).loss), loss, 1e-6 * loss);

    const vn_model *model = g.toys[0].model;
    const vn_weights *first = &apart[0].toys[0].model->weights;
    const vn_weights *second = &apart[1].toys[0].model->weights;
    const vn_view views[][3] = {{model->weights.parameters, first->parameters, second->parameters},
                                {model->weights.statistics, first->statistics, second->statistics}};
    for (size_t kind = 0; kind < VN_COUNT(views); kind++) {
        const float *values[3];
        for (size_t i = 0; i < 3; i++)
            values[i] = model->device.kernels->map(views[kind][i]);
        for (size_t i = 0; i < views[kind][0].columns; i++)
            assert_near(values[0][i], (values[1][i] + values[2][i]) / 2, 1e-5);
        for (size_t i = 0; i < 3; i++)
            model->device.kernels->unmap(views[kind][i]);
    }
    stop(&g);
    stop(&apart[0]);
    stop(&apart[1]);
}

TEST(a_rank_may_recompute_by_itself_and_a_step_allocates_nothing)
{
    group g = {2, true, .steps = 2};
    group mixed = g;
    start(&g, "{}", streets(), streets(), 1);
    start(&mixed, "{}", streets(), streets(), 1);
    mixed.toys[1].plan.request.checkpointing = VN_CHECKPOINT_BLOCK;

    const size_t allocations = fault_calls(FAULT_ALLOCATION);
    train(&g);
    train(&mixed);
    assert_int_equal(fault_calls(FAULT_ALLOCATION), allocations);
    assert_true(mixed.results[0][0].flops > g.results[0][0].flops);
    assert_true(same_weights(g.toys[0].model, mixed.toys[0].model));
    stop(&g);
    stop(&mixed);
}

TEST(a_batch_that_one_rank_must_split_is_split_by_all_that_share_its_norms)
{
    const toy_scene usual = toy_street(0, 5500);
    const toy_scene scenes[] = {usual, toy_street(1, 9000), usual, toy_street(2, 9000)};
    for (size_t sync_norms = 0; sync_norms < 2; sync_norms++) {
        group g = {2, sync_norms, .steps = 1};
        start(&g, "{\"voxels\": {\"max_points\": 100}}", toy_source(&usual, 1), toy_source(scenes, 4), 2);
        const vn_step_result result = train(&g);
        assert_int_equal(result.parts, 2);
        assert_int_equal(result.scans, 4);
        assert_int_equal(g.toys[0].trainer.runner.executor.sites[VN_VOXELS_LAYOUT].samples, sync_norms ? 1 : 2);
        assert_contains(heard_notices(), "is split into 2");
        stop(&g);
    }
}

TEST(a_scan_that_is_skipped_takes_with_it_those_that_would_share_its_norms)
{
    const toy_scene scenes[] = {toy_street(0, 600), toy_scatter(0, 30000, 64), toy_street(0, 600), toy_street(0, 600)};
    for (size_t sync_norms = 0; sync_norms < 2; sync_norms++) {
        group g = {2, sync_norms, .steps = 1};
        start(&g, "{" WIDE "}", toy_source(scenes, 1), toy_source(scenes, 4), 2);
        g.toys[1].trainer.arena.bytes = g.toys[1].plan.arena;
        assert_int_equal(train(&g).scans, sync_norms ? 2 : 3);
        assert_contains(heard_notices(), "is skipped: even alone");
        stop(&g);
    }
}

TEST(a_step_that_is_not_finite_on_one_rank_changes_the_weights_on_none)
{
    toy_scene scenes[] = {toy_street(0, 600), toy_street(1, 600)};
    scenes[1].cars[0].box.height = 0; /* whose logarithm is a target */
    vn_model *untrained = toy_model("{}");

    for (size_t sync_norms = 0; sync_norms < 2; sync_norms++) {
        group g = {2, sync_norms, .steps = 1};
        start(&g, "{}", toy_source(scenes, 2), toy_source(scenes, 2), 1);
        assert_true(train(&g).diverged);
        assert_true(same_values(untrained, untrained->weights.parameters, g.toys[0].model->weights.parameters));
        assert_true(!sync_norms || same_weights(untrained, g.toys[0].model));
        stop(&g);
    }
    vn_model_free(untrained);
}

static vn_status take_none(void *context, uint64_t draw, vn_frame *frame, vn_error *error)
{
    (void)context, (void)frame;
    return VN_FAIL(error, VN_IO_FAILED, "draw %d is lost", (int)draw);
}

TEST(a_rank_that_cannot_read_fails_them_all_by_its_name)
{
    for (size_t sync_norms = 0; sync_norms < 2; sync_norms++) {
        group g = {3, sync_norms, .steps = 1};
        start(&g, "{}", streets(), streets(), 1);
        g.toys[2].trainer.source.take = take_none;
        on_ranks(g.count, take_steps, &g);
        for (size_t i = 0; i < g.count; i++) {
            assert_int_equal(g.status[i], VN_IO_FAILED);
            assert_string_equal(g.errors[i].message, "rank 2: draw 2 is lost");
        }
        stop(&g);
    }
}

static bool device_is_lost;

static void *map_and_fail(vn_view view)
{
    device_is_lost = true;
    return memset(vn_cpu_kernels.map(view), 0xff, view.columns * sizeof(float));
}

static vn_status report_loss(const vn_kernels *kernels, vn_error *error)
{
    (void)kernels;
    return device_is_lost ? VN_FAIL(error, VN_IO_FAILED, "the device is lost") : VN_OK;
}

/* The optimiser's device maps nothing in a step until the gradients are exchanged. */
static void step_on_failing_device(const vn_ranks *ranks, void *context)
{
    group *g = context;
    const size_t i = ranks->rank;
    vn_trainer *trainer = &g->toys[i].trainer;
    vn_trainer_join(trainer, ranks, false);

    vn_kernels failing = vn_cpu_kernels;
    failing.map = map_and_fail;
    failing.check = report_loss;
    trainer->optimiser.device.kernels = i == 1 ? &failing : &vn_cpu_kernels;
    g->status[i] = vn_trainer_step(trainer, 0, 1, &g->results[i][0], &g->errors[i]);
    trainer->optimiser.device.kernels = &vn_cpu_kernels;
}

TEST(a_device_that_fails_while_the_ranks_combine_fails_that_step_on_all)
{
    group g = {.count = 2};
    start(&g, "{}", streets(), streets(), 1);
    on_ranks(g.count, step_on_failing_device, &g);
    for (size_t i = 0; i < g.count; i++) {
        assert_int_equal(g.status[i], VN_IO_FAILED);
        assert_string_equal(g.errors[i].message, "rank 1: the device is lost");
    }
    assert_true(g.results[0][0].diverged);
    stop(&g);
}

/* A run of STEPS steps, with a validation after each. */
typedef struct {
    group ranks;
    vn_path folder;
    size_t stopper;  /* the rank that asks to stop after step 2 */
    size_t bad_step; /* whose validation fails */
    size_t validations;
} job;

typedef struct {
    job *all;
    vn_run run;
} share;

static vn_status validate(void *context, double *score, vn_error *error)
{
    const vn_run_state *state = &((share *)context)->run.state;
    job *j = ((share *)context)->all;
    j->validations++;
    *score = (double)state->step;
    return state->step == j->bad_step ? VN_FAIL(error, VN_IO_FAILED, "no score") : VN_OK;
}

static bool should_stop(void *context)
{
    const share *own = context;
    return own->run.ranks->rank == own->all->stopper && own->run.state.step == 2;
}

static void take_share(const vn_ranks *ranks, void *context)
{
    share own = {.all = context};
    group *g = &own.all->ranks;
    vn_error *error = &g->errors[ranks->rank];
    vn_status status = vn_leads(ranks) ? vn_run_find(own.all->folder.text, true, &own.run, error) : VN_OK;
    vn_run_share(&own.run, ranks);
    own.run.state.batch = g->count;
    own.run.state.steps = STEPS;
    own.run.state.validate_every = 1;
    own.run.state.sync_norms = g->sync_norms;

    const vn_run_hooks hooks = {validate, should_stop, &own, INFINITY};
    status = vn_ranks_agree(ranks, status, error);
    g->status[ranks->rank] = status ? status : train_to_the_end(&own.run, &g->toys[ranks->rank].trainer, &hooks, error);
}

static void run_job(job *j, vn_status expected, const char *words)
{
    start(&j->ranks, "{}", streets(), streets(), 1);
    on_ranks(j->ranks.count, take_share, j);
    for (size_t i = 0; i < j->ranks.count; i++)
        check_status(j->ranks.status[i], expected, words, &j->ranks.errors[i], __FILE__, __LINE__);
    stop(&j->ranks);
}

TEST(any_rank_can_stop_a_run_which_resumes_to_the_same_bits)
{
    const char *const names[][2] = {{"own-whole", "own-broken"}, {"shared-whole", "shared-broken"}};
    for (size_t sync_norms = 0; sync_norms < 2; sync_norms++) {
        job whole = {{3, sync_norms, .steps = 0}, run_path(names[sync_norms][0]), .stopper = NEVER};
        run_job(&whole, VN_OK, "");
        assert_int_equal(whole.validations, STEPS);

        job broken = {{3, sync_norms, .steps = 0}, run_path(names[sync_norms][1]), .stopper = 2};
        run_job(&broken, VN_OK, "");
        assert_int_equal(saved_state(names[sync_norms][1]).step, 2);
        broken.stopper = NEVER;
        run_job(&broken, VN_OK, "");
        assert_same_runs(names[sync_norms][0], names[sync_norms][1]);
    }
}

TEST(what_fails_on_rank_0_alone_ends_the_run_on_all)
{
    job j = {{.count = 2}, run_path("unscored"), .stopper = NEVER, .bad_step = 3};
    run_job(&j, VN_IO_FAILED, "rank 0: no score");
    assert_int_equal(saved_state("unscored").step, 3);

    scratch_text("runs/file", "");
    j.folder = run_file("file", "folder");
    run_job(&j, VN_IO_FAILED, "rank 0: ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_with_synchronised_norms_match_one_process_with_their_whole_batch),
        cmocka_unit_test(they_match_with_the_recipe_of_lite_too),
        cmocka_unit_test(frozen_norms_need_no_synchronising),
        cmocka_unit_test(a_rank_with_few_points_or_none_takes_part_in_the_norms),
        cmocka_unit_test(ranks_with_their_own_norms_average_their_gradients_and_statistics),
        cmocka_unit_test(a_rank_may_recompute_by_itself_and_a_step_allocates_nothing),
        cmocka_unit_test(a_batch_that_one_rank_must_split_is_split_by_all_that_share_its_norms),
        cmocka_unit_test(a_scan_that_is_skipped_takes_with_it_those_that_would_share_its_norms),
        cmocka_unit_test(a_step_that_is_not_finite_on_one_rank_changes_the_weights_on_none),
        cmocka_unit_test(a_rank_that_cannot_read_fails_them_all_by_its_name),
        cmocka_unit_test(a_device_that_fails_while_the_ranks_combine_fails_that_step_on_all),
        cmocka_unit_test(any_rank_can_stop_a_run_which_resumes_to_the_same_bits),
        cmocka_unit_test(what_fails_on_rank_0_alone_ends_the_run_on_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
