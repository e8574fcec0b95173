/* A training run and its folder. However it is stopped, resuming it gives the bits of an unbroken run.
 *
 *     checkpoint.safetensors   all that resuming needs
 *     model.safetensors        the weights at the last checkpoint
 *     best.safetensors         those with the best validation score
 *     log.csv                  a row for each step
 *
 * Of several ranks, only rank 0 looks at the folder. All of them open, step and train, and fail together.
 */
#ifndef VN_VOXELNET_TRAIN_RUN_H
#define VN_VOXELNET_TRAIN_RUN_H

#include "voxelnet/train/checkpoint.h"

#define VN_CHECKPOINT_FILE "checkpoint.safetensors"

#define VN_LARGEST_BUDGET ((size_t)(sizeof(size_t) > 4 ? 0x1p50 : 0x1p31))

enum {
    VN_MAX_STEPS = 1000000000,
    VN_MAX_EPOCHS = 1000000,
    VN_MAX_DIVERGED_STEPS = 5, /* so many in a row that are not finite end a run */
};

typedef struct {
    vn_path folder, checkpoint, model, best, log;
    bool has_checkpoint;
    vn_run_state state;    /* the checkpoint's, or else zeros. The caller fills in what is asked for */
    vn_config config;      /* the checkpoint's */
    const vn_ranks *ranks; /* NULL unless it is shared */

    /* While it is open. */
    vn_trainer *trainer;
    int log_descriptor; /* locked */
    double saved_at;
    bool unsaved;
} vn_run;

/* Looks at the folder, and writes nothing. Refuses one that holds a run, unless it is to be resumed and can be. */
vn_status vn_run_find(const char *folder, bool resume, vn_run *run, vn_error *error);

/* Gives every rank the run that rank 0 found. */
void vn_run_share(vn_run *run, const vn_ranks *ranks);

/* What decides a run's bits is fixed at its start. These two refuse to resume with anything else. */
vn_status vn_run_refuse_change(const vn_run *run, const char *what, vn_error *error);
vn_status vn_run_check_config(const vn_run *run, const vn_config *asked, vn_error *error);

/* Sets its whole length, which must not be less than what it has done. */
vn_status vn_run_set_steps(vn_run *run, size_t steps, vn_error *error);

/* Locks the folder, and restores the trainer from its checkpoint or saves the first. Close the run even if this fails.
 */
vn_status vn_run_open(vn_run *run, vn_trainer *trainer, vn_error *error);
void vn_run_close(vn_run *run);

/* Takes the next step, and logs it. */
vn_status vn_run_step(vn_run *run, vn_step_result *result, double *seconds, vn_error *error);
vn_status vn_run_check_divergence(const vn_run *run, vn_error *error);
vn_status vn_run_save(vn_run *run, vn_error *error);

/* Any function may be NULL. One that fails ends the run, which is saved first. Only rank 0 reports and validates;
 * any rank may say to stop. */
typedef struct {
    vn_status (*report)(void *context, const vn_run_state *state, const vn_step_result *result, double seconds,
                        vn_error *error);
    /* Scores the model; higher is better, and NAN means that it was told to stop. It may use the trainer's arena. */
    vn_status (*validate)(void *context, const vn_run_state *state, double *score, vn_error *error);
    bool (*should_stop)(void *context);
    void *context;
    double save_every; /* seconds */
} vn_run_hooks;

/* Opens the run, trains until the last step or until it should stop, saves and closes. */
vn_status vn_run_train(vn_run *run, vn_trainer *trainer, const vn_run_hooks *hooks, vn_error *error);

#endif
