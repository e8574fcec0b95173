/* `train` under Open MPI's mpirun, on this machine alone and over shared memory. Only `make MPI=1 test` runs it. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/datasets.h"
#include "tests/support/runs.h"

static vn_path data, config, program;

#define mpirun_start(...) \
    command_start_program("/usr/bin/env", (const char *const[]){"mpirun", "--timeout", "40", __VA_ARGS__, NULL}, NULL)
#define mpirun(...) command_wait(mpirun_start(__VA_ARGS__))

#define TRAIN_ON(set, run) "train", (set).text, "--config", config.text, "--json", "-o", run
#define TRAIN(run) TRAIN_ON(data, run_path(run).text)
#define RANKS(count, run) "-n", count, program.text, TRAIN(run)

static int set_up(void **state)
{
    (void)state;
    static const char *const settings[][2] = {
        {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
        {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
        {"OMPI_MCA_plm_rsh_agent", "false"}, /* in place of ssh */
        {"OMPI_MCA_pml", "ob1"},
        {"OMPI_MCA_btl", "self,vader"},
        {"OMPI_MCA_btl_vader_single_copy_mechanism", "none"},
        {"OMPI_MCA_oob_tcp_if_include", "lo"},
        {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
        {"OMPI_MCA_hwloc_base_binding_policy", "none"},
        {"OMPI_MCA_mpi_yield_when_idle", "1"},
        {"OMPI_MCA_odls_base_sigkill_timeout", "0"},
    };
    for (size_t i = 0; i < VN_COUNT(settings); i++)
        setenv(settings[i][0], settings[i][1], 1);

    data = put_toy_set("streets", TOY_KITTI, 9, 2);
    config = toy_config_file(LIKE_LITE);
    program = command_program_path("voxelnet");
    return 0;
}

static size_t times_in(const char *text, const char *words)
{
    const char *found = strstr(text, words);
    return found ? 1 + times_in(found + 1, words) : 0;
}

static void assert_close_losses(const command_result *part, const command_result *whole)
{
    assert_finite_losses(part, command_lines(part));
    assert_true(command_lines(part) > 0);
    for (size_t i = 0; i < command_lines(part); i++) {
        const json_t *line = command_json(part, i);
        const json_t *expected = command_json(whole, (size_t)json_number_at(line, "step") - 1);
        assert_near(json_number_at(line, "loss"), json_number_at(expected, "loss"),
                    1e-4 * json_number_at(line, "loss"));
        assert_near(json_number_at(line, "scans"), json_number_at(expected, "scans"), 0);
    }
}

TEST(two_ranks_at_batch_1_match_one_process_at_batch_2_and_only_one_speaks)
{
    const command_result two = mpirun(RANKS("2", "two"), "--batch", "1", "--epochs", "2", "--sync-norms");
    const command_result one = voxelnet(TRAIN("one"), "--batch", "2", "--epochs", "2");
    assert_finite_losses(&two, 7);
    assert_close_losses(&two, &one);
    assert_int_equal(times_in(two.err, "on 2 ranks, each with batch 1, and synchronised norms"), 1);
    assert_int_equal(times_in(two.err, "step 7: 3D AP"), 1);
    assert_in_range(2 * saved_state("two").budget, saved_state("one").budget / 4 * 3,
                    saved_state("one").budget / 4 * 5);
}

TEST(a_run_resumes_on_any_number_of_ranks_that_can_share_its_batch)
{
    const command_result first = voxelnet(TRAIN("grown"), "--batch", "4", "--steps", "2");
    const command_result twin = voxelnet(TRAIN("twin"), "--batch", "4", "--steps", "2");
    assert_same_losses(&first, &twin);

    command_result result = mpirun(RANKS("3", "grown"), "--resume", "--steps", "5");
    assert_exits(&result, 1, "takes 4 scans a step, which 3 ranks cannot share evenly");
    assert_int_equal(times_in(result.err, "cannot share evenly"), 1);
    result = mpirun(RANKS("2", "grown"), "--resume", "--steps", "5", "--batch", "4");
    assert_exits(&result, 1, "Give --batch 2");

    result = mpirun(RANKS("2", "grown"), "--resume", "--steps", "5", "--sync-norms");
    const command_result alone = voxelnet(TRAIN("twin"), "--resume", "--steps", "5");
    assert_finite_losses(&result, 3);
    for (size_t i = 0; i < 3; i++) {
        const double loss = json_number_at(command_json(&alone, i), "loss");
        assert_near(json_number_at(command_json(&result, i), "loss"), loss, 1e-4 * loss);
    }
}

/* Rank 1 has a working folder of its own, where `-o` names nothing, and leaves its process id there. */
static command_process start_apart(const char *run, const char *steps)
{
    const vn_path elsewhere = put_toy_set("elsewhere", TOY_KITTI, 9, 2);
#define APART "--resume", "--batch", "1", "--steps", steps, "--save-every", "0", "--val-every", "0"
    return mpirun_start("-wdir", run_path("").text, "-n", "1", program.text, TRAIN_ON(data, run), APART, ":", "-wdir",
                        scratch_path("apart/").text, "-n", "1", "sh", "-c", "echo $$ >id && exec \"$@\"", "sh",
                        program.text, TRAIN_ON(elsewhere, run), APART);
#undef APART
}

static void signal_rank_1(int number)
{
    vn_error error;
    vn_bytes id;
    assert_ok(vn_file_load(scratch_path("apart/id").text, 64, &id, &error));
    const command_process rank = {.id = (pid_t)strtol(id.data, NULL, 10)};
    free(id.data);
    assert_true(rank.id > 1);
    command_signal(&rank, number);
}

TEST(a_job_that_is_stopped_or_loses_a_rank_resumes_to_the_same_bits_from_a_folder_that_only_rank_0_sees)
{
    command_process job = start_apart("broken", "150");
    command_await_lines(&job, 3);
    signal_rank_1(SIGKILL);
    command_result result = command_wait(job);
    assert_exits(&result, 128 + SIGKILL, "rank 1");
    assert_in_range(saved_state("broken").step, 2, 149);

    job = start_apart("broken", "150");
    command_await_lines(&job, 3);
    signal_rank_1(SIGTERM);
    result = command_wait(job);
    assert_exits(&result, 128 + SIGTERM, "stopped and saved");
    assert_int_equal(number_after(result.err, "saved after step "), saved_state("broken").step);

    result = command_wait(start_apart("broken", "150"));
    assert_exits(&result, 0, "resuming after step");
    assert_false(exists(scratch_path("apart/broken")));
    result = mpirun(RANKS("2", "whole"), "--batch", "1", "--steps", "150", "--val-every", "0");
    assert_exits(&result, 0, "its own norms");
    assert_same_runs("whole", "broken");
}

/* Its steps are slow, since mpirun reads no output while it waits. */
TEST(ending_mpirun_saves_the_run_if_it_gives_the_ranks_time)
{
    const command_process job = mpirun_start("--mca", "odls_base_sigkill_timeout", "2", RANKS("2", "asked"), "--steps",
                                             "100000", "--batch", "64", "--val-every", "0");
    command_await_lines(&job, 2);
    command_signal(&job, SIGTERM);
    const command_result result = command_wait(job);
    assert_int_not_equal(result.status, 0);
    assert_int_equal(number_after(result.err, "saved after step "), saved_state("asked").step);
}

static void assert_turned_away(command_result result, const char *words)
{
    assert_exits(&result, 1, words);
    assert_contains(result.err, "voxelnet: rank 1 on ");
    assert_false(exists(run_path("refused")));
}

TEST(ranks_that_were_given_something_else_are_refused_by_name)
{
#define SECOND RANKS("1", "refused"), ":", "-n", "1"
    const vn_path folder = run_path("refused");
    const vn_path other = put_toy_set("other", TOY_KITTI, 8, 2);
    assert_turned_away(mpirun(SECOND, program.text, TRAIN_ON(other, folder.text)), "differs from rank 0 in its frames");
    assert_turned_away(mpirun(SECOND, program.text, TRAIN_ON(scratch_path("absent"), folder.text)), "absent");
    assert_turned_away(mpirun(SECOND, program.text, TRAIN("refused"), "--sync-norms"), "in --sync-norms");

    const char *script = "cp \"$1\" \"$0\" && echo >>\"$0\" && shift && exec \"$0\" \"$@\"";
    assert_turned_away(mpirun(SECOND, "sh", "-c", script, scratch_path("rebuilt").text, program.text, TRAIN("refused")),
                       "differs from rank 0 in its program");
#undef SECOND
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_ranks_at_batch_1_match_one_process_at_batch_2_and_only_one_speaks),
        cmocka_unit_test(a_run_resumes_on_any_number_of_ranks_that_can_share_its_batch),
        cmocka_unit_test(
            a_job_that_is_stopped_or_loses_a_rank_resumes_to_the_same_bits_from_a_folder_that_only_rank_0_sees),
        cmocka_unit_test(ending_mpirun_saves_the_run_if_it_gives_the_ranks_time),
        cmocka_unit_test(ranks_that_were_given_something_else_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
