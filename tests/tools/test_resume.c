/* A run that is stopped, killed, started twice or resumed with other options. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/random.h"
#include "tests/support/datasets.h"
#include "tests/support/runs.h"

#define WHOLE_RUN "--steps", "150", "--val-every", "7"
#define ENDLESS "--steps", "1000000"

static vn_path data;

static int set_up(void **state)
{
    (void)state;
    data = put_toy_set("streets", TOY_OPENPCDET, 9, 2);
    const command_result result = toy_train(data, "{}", "unbroken", WHOLE_RUN);
    assert_finite_losses(&result, 150);
    assert_true(saved_state("unbroken").best_score > 0);
    return 0;
}

TEST(killed_at_20_random_moments_and_resumed_each_time_a_run_ends_with_the_same_bytes)
{
    static const char *const intervals[] = {"0", "0.01", "0", "300"};
    vn_random random = vn_random_stream(1, "kills", 0);
    size_t kills = 0;

    /* On a slow machine the run can get far between a look at its output and the kill. It then starts again. */
    for (size_t attempt = 0; kills < 20; attempt++) {
        const size_argument run = argument_of(1024 * attempt);
        for (command_result result = {.status = 1}; result.status != 0; kills += result.status != 0) {
            const command_process process =
                toy_train_start(data, "{}", run.text, WHOLE_RUN, "--resume", "--save-every", intervals[kills % 4]);
            const size_t done = exists(run_file(run.text, "checkpoint.safetensors")) ? saved_state(run.text).step : 0;
            if (kills < 20 && done < 130) {
                command_await_lines(&process, kills % 5 ? vn_random_below(&random, 9) : 0);
                usleep((useconds_t)vn_random_below(&random, 8000));
                command_signal(&process, SIGKILL);
            }
            result = command_wait(process);
            assert_exits(&result, result.status ? 128 + SIGKILL : 0, "");
        }
        assert_same_runs(run.text, "unbroken");
    }
}

TEST(an_interrupted_or_terminated_run_saves_its_last_step)
{
    static const int signals[] = {SIGINT, SIGTERM};
    size_t steps = 0;
    for (size_t i = 0; i < VN_COUNT(signals); i++) {
        const command_process process = toy_train_start(data, "{}", "stopped", ENDLESS, "--resume");
        command_await_lines(&process, 2);
        command_signal(&process, signals[i]);
        const command_result result = command_wait(process);
        assert_exits(&result, 128 + signals[i], "add --resume to go on");
        assert_near(json_number_at(command_json(&result, 0), "step"), (double)steps + 1, 0);
        steps += command_lines(&result);
        assert_int_equal(saved_state("stopped").step, steps);
    }
}

TEST(a_run_whose_output_is_lost_is_saved_and_resumes_with_no_options)
{
    const vn_path config = toy_config_file("{}");
    const vn_path run = run_path("unheard");
    const char *arguments[] = {"train",   data.text, "--config",  config.text, "-o", run.text,
                               WHOLE_RUN, "--json",  "--threads", "1",         NULL};
    command_result result = command_wait(command_start(arguments, "/dev/full"));
    assert_exits(&result, 1, "standard output: cannot write");

    result = voxelnet("train", data.text, "-o", run.text, "--resume", "--threads", "1");
    assert_exits(&result, 0, "resuming after step 1\n");
    assert_same_runs("unheard", "unbroken");
}

TEST(a_run_is_never_overwritten_nor_shared)
{
    command_result result = toy_train(data, "{}", "unbroken", "--steps", "1");
    assert_exits(&result, 1, "already holds a run; add --resume");
    assert_int_equal(saved_state("unbroken").step, 150);

    const command_process first = toy_train_start(data, "{}", "shared", ENDLESS, "--val-every", "0");
    command_await_lines(&first, 1);
    result = toy_train(data, "{}", "shared", "--resume");
    command_signal(&first, SIGTERM);
    assert_exits(&result, 1, "another process is training in this folder");
    assert_int_equal(command_lines(&result), 0);

    result = command_wait(first);
    assert_exits(&result, 128 + SIGTERM, "stopped and saved");
}

TEST(resuming_refuses_whatever_would_change_the_bits)
{
    const vn_path ids = scratch_text("ids.txt", "000001\n");
    const vn_path one_val = scratch_text("val.txt", "000008\n");
    const vn_path other = put_toy_set("other", TOY_OPENPCDET, 9, 2);
    put_toy_frame("other", TOY_OPENPCDET, 3, toy_street(30, 600));
    const char *const cases[][3] = {
        {"--seed", "1", "another seed"},
        {"--iou", "0.3", "another val split or IoU"},
        {"--batch", "3", "another --batch"},
        {"--no-augment", NULL, "another augmentation"},
        {"--sensor-height", "1", "another configuration"},
        {"--split", ids.text, "another set of frames"},
        {"--paste-from", other.text, "another set of frames"},
        {"--val-split", one_val.text, "another val split"},
        {"--steps", "10", "is at step 150 already"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        const command_result result = toy_train(data, "{}", "unbroken", "--resume", cases[i][0], cases[i][1]);
        assert_exits(&result, 1, cases[i][2]);
    }

    command_result result = toy_train(data, "{\"optimiser\": {\"clip\": 1}}", "unbroken", "--resume");
    assert_exits(&result, 1, "another configuration");
    result = toy_train(other, "{}", "unbroken", "--resume");
    assert_exits(&result, 1, "another set of frames");

    result = toy_train(put_archive("moved.zip", "streets", ".", NULL), "{}", "unbroken", "--resume");
    assert_exits(&result, 0, "the model after step 150");
    assert_int_equal(command_lines(&result), 0);
}

TEST(a_resumed_run_keeps_its_budget_until_it_is_given_another)
{
    command_result result =
        toy_train(data, "{}", "budget", "--steps", "1", "--memory", "700M", "--checkpoint", "block");
    assert_finite_losses(&result, 1);
    result = toy_train(data, "{}", "budget", "--steps", "3", "--resume");
    assert_finite_losses(&result, 2);
    assert_int_equal(saved_state("budget").budget, 700 * VN_MIB);
    assert_int_equal(saved_state("budget").checkpointing, VN_CHECKPOINT_BLOCK);

    result = toy_train(data, "{}", "budget", "--steps", "4", "--resume", "--memory", "1M");
    assert_exits(&result, 3, "does not fit in 1 MiB");
    result = toy_train(data, "{}", "budget", "--steps", "4", "--resume", "--memory", "600M");
    assert_finite_losses(&result, 1);
    assert_int_equal(saved_state("budget").budget, 600 * VN_MIB);
}

static bool log_holds(const char *run, const char *words)
{
    const vn_bytes log = exists(run_file(run, "log.csv")) ? load_file(run_file(run, "log.csv")) : (vn_bytes){0};
    const bool holds = log.data && strstr(log.data, words);
    free(log.data);
    return holds;
}

TEST(nothing_that_is_printed_to_a_closed_stream_goes_into_the_log)
{
#define ONE_STEP "train", data.text, "--config", toy_config_file("{}").text, "--steps", "1", "--threads", "1", "--json"
    command_result result = voxelnet_after("exec >&-", ONE_STEP, "-o", run_path("mute").text);
    assert_false(log_holds("mute", "{"));
    assert_exits(&result, 1, "standard output: cannot write");

    result = voxelnet_after("exec <&- >&- 2>&-", ONE_STEP, "-o", run_path("deaf").text);
    assert_false(log_holds("deaf", " "));
    assert_int_equal(saved_state("deaf").step, 1);
}

/* Its output is a full pipe, so it cannot end before all the signals have come. */
TEST(a_run_that_is_hung_up_on_or_terminated_again_and_again_still_saves)
{
    static const int signals[] = {SIGHUP, SIGTERM};
    for (size_t i = 0; i < VN_COUNT(signals); i++) {
        const char *run = i ? "terminated" : "hung-up";
        const vn_path output = scratch_path("%s.pipe", run);
        assert_int_equal(mkfifo(output.text, 0600), 0);
        const int pipe = open(output.text, O_RDWR | O_NONBLOCK | O_CLOEXEC);
        char page[4096] = "";
        while (write(pipe, page, sizeof page) > 0)
            continue;

        const command_process process =
            command_start((const char *[]){"train", data.text, "--config", toy_config_file("{}").text, "-o",
                                           run_path(run).text, ENDLESS, "--json", "--threads", "1", NULL},
                          output.text);
        for (size_t waits = 0; waits < 30000 && !log_holds(run, "\n1,"); waits++)
            usleep(2000);
        for (size_t sent = 0; sent < 5; sent++) {
            command_signal(&process, signals[i]);
            usleep(20000);
        }

        assert_int_equal(read(pipe, page, sizeof page), sizeof page);
        const command_result result = command_wait(process);
        close(pipe);
        assert_exits(&result, 128 + signals[i], "stopped and saved");
        assert_true(saved_state(run).step > 0);
    }
}

static void put_zeros_in(const char *name)
{
    const vn_bytes bytes = load_file(scratch_path("%s", name));
    memset(bytes.data + bytes.size * 3 / 4, 0, 2000);
    scratch_file(name, bytes.data, bytes.size);
    free(bytes.data);
}

TEST(a_checkpoint_with_zeros_in_it_is_named_and_the_previous_one_stands_in)
{
    command_result result = toy_train(data, "{}", "sound", "--steps", "6", "--val-every", "0");
    result = toy_train(data, "{}", "holed", "--steps", "6", "--val-every", "0", "--save-every", "0");
    put_zeros_in("runs/holed/checkpoint.safetensors");
    result = toy_train(data, "{}", "holed", "--resume");
    assert_exits(&result, 0,
                 "does not match its checksum. So the run goes on from the previous checkpoint, after step 5");
    assert_same_runs("holed", "sound");

    put_zeros_in("runs/holed/checkpoint.safetensors");
    put_zeros_in("runs/holed/checkpoint.previous.safetensors");
    result = toy_train(data, "{}", "holed", "--resume");
    assert_exits(&result, 1, "checkpoint.safetensors: is damaged");
    result = voxelnet("detect", data.text, "--model", run_file("holed", "checkpoint.safetensors").text);
    assert_exits(&result, 1, "checkpoint.safetensors: is damaged");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(killed_at_20_random_moments_and_resumed_each_time_a_run_ends_with_the_same_bytes),
        cmocka_unit_test(an_interrupted_or_terminated_run_saves_its_last_step),
        cmocka_unit_test(a_run_whose_output_is_lost_is_saved_and_resumes_with_no_options),
        cmocka_unit_test(a_run_is_never_overwritten_nor_shared),
        cmocka_unit_test(resuming_refuses_whatever_would_change_the_bits),
        cmocka_unit_test(a_resumed_run_keeps_its_budget_until_it_is_given_another),
        cmocka_unit_test(nothing_that_is_printed_to_a_closed_stream_goes_into_the_log),
        cmocka_unit_test(a_run_that_is_hung_up_on_or_terminated_again_and_again_still_saves),
        cmocka_unit_test(a_checkpoint_with_zeros_in_it_is_named_and_the_previous_one_stands_in),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
