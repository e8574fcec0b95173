#include "tests/support/runs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/datasets.h"

vn_plan_request ample_request(size_t batch)
{
    return (vn_plan_request){.batch = batch, .threads = 1, .budget = 1024 * VN_MIB};
}

vn_status toy_trainer_start(toy_trainer *toy, const vn_config *config, const vn_frame_source *expected,
                            const vn_frame_source *actual, vn_plan_request request, vn_error *error)
{
    *toy = (toy_trainer){0};
    VN_TRY(vn_model_create(config, &vn_cpu_kernels, &toy->model, error));
    VN_TRY(vn_model_initialise(toy->model, 0, error));

    vn_frame_source planned = *expected;
    planned.max_points = vn_max(expected->max_points, actual->max_points);
    VN_TRY(vn_plan_make(toy->model, &planned, &request, &toy->plan, error));
    return vn_trainer_create(&toy->trainer, toy->model, actual, &toy->plan, fresh_reporter(), error);
}

void toy_trainer_stop(toy_trainer *toy)
{
    vn_trainer_destroy(&toy->trainer);
    vn_model_free(toy->model);
}

vn_status train_to_the_end(vn_run *run, vn_trainer *trainer, const vn_run_hooks *hooks, vn_error *error)
{
    vn_training_report report;
    vn_status status = vn_run_open(run, trainer, hooks, &report, error);
    while (status == VN_OK && vn_run_steps_left(run) > 0)
        status = vn_run_step(run, &report, error);
    vn_run_close(run);
    return status;
}

vn_dataset *opened_dataset(vn_path path)
{
    vn_error error;
    vn_dataset *dataset = NULL;
    const vn_dataset_options options = test_options();
    assert_ok(vn_dataset_open((const char *[]){path.text}, 1, &options, &dataset, &error));
    return dataset;
}

vn_path run_path(const char *run)
{
    return scratch_path("runs/%s", run);
}

vn_path run_file(const char *run, const char *name)
{
    vn_error error;
    vn_path path;
    assert_ok(vn_path_format(&path, &error, "%s/%s", run_path(run).text, name));
    return path;
}

vn_run_state saved_state(const char *run)
{
    vn_error error;
    vn_run_state state;
    assert_ok(vn_checkpoint_read_state(run_file(run, "checkpoint.safetensors").text, &state, &error));
    return state;
}

bool exists(vn_path path)
{
    return access(path.text, F_OK) == 0;
}

bool same_bytes(vn_path a, vn_path b)
{
    const vn_bytes first = load_file(a);
    const vn_bytes second = load_file(b);
    const bool same = first.size == second.size && memcmp(first.data, second.data, first.size) == 0;
    free(first.data);
    free(second.data);
    return same;
}

void assert_finite_losses(const command_result *result, size_t steps)
{
    assert_exits(result, 0, "");
    assert_int_equal(command_lines(result), steps);
    for (size_t step = 0; step < steps; step++) {
        const json_t *line = command_json(result, step);
        assert_true(json_number_at(line, "loss") >= 0);
        assert_true(json_is_false(json_at(line, "skipped")));
    }
}

void assert_same_losses(const command_result *a, const command_result *b)
{
    const size_t steps = command_lines(a);
    assert_finite_losses(a, steps);
    assert_finite_losses(b, steps);
    assert_true(steps > 0);
    for (size_t step = 0; step < steps; step++)
        assert_near(json_number_at(command_json(b, step), "loss"), json_number_at(command_json(a, step), "loss"), 0);
}

static vn_bytes log_without_seconds(const char *run)
{
    vn_bytes log = load_file(run_file(run, "log.csv"));
    char *kept = log.data;
    const size_t seconds = 9;
    for (size_t i = 0, column = 0; i < log.size; i++) {
        column = log.data[i] == '\n' ? 0 : column + (log.data[i] == ',');
        if (column != seconds)
            *kept++ = log.data[i];
    }
    *kept = '\0';
    return log;
}

void assert_same_runs(const char *a, const char *b)
{
    assert_true(same_bytes(run_file(a, "model.safetensors"), run_file(b, "model.safetensors")));
    if (exists(run_file(a, "best.safetensors")) || exists(run_file(b, "best.safetensors")))
        assert_true(same_bytes(run_file(a, "best.safetensors"), run_file(b, "best.safetensors")));

    const vn_bytes first = log_without_seconds(a);
    const vn_bytes second = log_without_seconds(b);
    assert_string_equal(first.data, second.data);
    free(first.data);
    free(second.data);
}

vn_box box_at(const json_t *line, size_t index)
{
    static const char *const paths[] = {"center.0", "center.1", "center.2", "size.0", "size.1", "size.2", "yaw"};
    float v[VN_COUNT(paths)];
    for (size_t i = 0; i < VN_COUNT(paths); i++)
        v[i] = (float)json_number_at(json_array_get(json_at(line, "boxes"), index), paths[i]);
    return (vn_box){v[0], v[1], v[2], v[3], v[4], v[5], v[6]};
}

bool resident_size_counts(void)
{
    /* NOLINTNEXTLINE(bugprone-reserved-identifier): every sanitizer's library has it. */
    extern void __sanitizer_get_heap_size(void) __attribute__((weak));
    return !__sanitizer_get_heap_size;
}

void skip_unless_resident_size_counts(void)
{
    if (!resident_size_counts()) {
        print_message("skipped: under a sanitizer, the resident size is not the program's\n");
        skip();
    }
}

size_argument argument_of(size_t bytes)
{
    size_argument argument;
    snprintf(argument.text, sizeof argument.text, "%zuK", bytes / 1024);
    return argument;
}

size_t number_after(const char *text, const char *words)
{
    assert_contains(text, words);
    return strtoul(strstr(text, words) + strlen(words), NULL, 10);
}
