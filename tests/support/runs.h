/* For tests of training: a trainer with its plan, the `train` command on a toy network, and what they leave behind. */
#ifndef VN_TESTS_RUNS_H
#define VN_TESTS_RUNS_H

#include "tests/support/command.h"
#include "tests/support/toys.h"
#include "voxelnet/train/run.h"

/* It must stay where it was started. */
typedef struct {
    vn_model *model;
    vn_plan plan;
    vn_trainer trainer;
} toy_trainer;

/* One thread, and as much memory as it likes. */
vn_plan_request ample_request(size_t batch);

/* Plans for `expected`, and will train on `actual`. Its notices go to heard_notices(). Stop it even if this fails. */
vn_status toy_trainer_start(toy_trainer *toy, const vn_config *config, const vn_frame_source *expected,
                            const vn_frame_source *actual, vn_plan_request request, vn_error *error);
void toy_trainer_stop(toy_trainer *toy);

/* Opens the run, takes the steps that it has left, and closes it. */
vn_status train_to_the_end(vn_run *run, vn_trainer *trainer, const vn_run_hooks *hooks, vn_error *error);

/* `data` is a vn_path, `json` is as in toys.h, and `run` is a name in the scratch folder. */
#define toy_train_start(data, json, run, ...)                                                              \
    voxelnet_start("train", (data).text, "--config", toy_config_file(json).text, "-o", run_path(run).text, \
                   "--threads", "1", "--json", __VA_ARGS__)
#define toy_train(...) command_wait(toy_train_start(__VA_ARGS__))

vn_dataset *opened_dataset(vn_path path);

vn_path run_path(const char *run);
vn_path run_file(const char *run, const char *name);
vn_run_state saved_state(const char *run);

bool exists(vn_path path);
bool same_bytes(vn_path a, vn_path b);

/* Both ended well, and printed the same losses, all finite. */
void assert_same_losses(const command_result *a, const command_result *b);
void assert_finite_losses(const command_result *result, size_t steps);

/* The same checkpointed weights, best weights if any, and log but for its seconds. */
void assert_same_runs(const char *a, const char *b);

/* From a line of `detect --json`. */
vn_box box_at(const json_t *line, size_t index);

/* A sanitizer's own memory would swamp what is being measured. */
bool resident_size_counts(void);
void skip_unless_resident_size_counts(void);

/* A number of bytes, as an argument. */
typedef struct {
    char text[32];
} size_argument;

size_argument argument_of(size_t bytes);

/* The number that follows `words` in `text`. */
size_t number_after(const char *text, const char *words);

#endif
