/* A training run and its folder. However it is stopped, resuming it gives the bits of an unbroken run.
 *
 *     checkpoint.safetensors            all that resuming needs
 *     checkpoint.previous.safetensors   the one before, in case that is damaged
 *     model.safetensors                 the weights at the last checkpoint
 *     best.safetensors                  those with the best validation score, which may be the ones that it began with
 *     log.csv                           a row for each step, and one for step 0 if that is scored
 *
 * Of several ranks, only rank 0 looks at the folder. All of them open and step, and fail together.
 */
#ifndef VN_VOXELNET_TRAIN_RUN_H
#define VN_VOXELNET_TRAIN_RUN_H

#include "core/lock.h"
#include "voxelnet/train/checkpoint.h"
#include "voxelnet/training.h"

#define VN_CHECKPOINT_FILE "checkpoint.safetensors"

enum {
    VN_MAX_STEPS = 1000000000,
    VN_MAX_EPOCHS = 1000000,
    VN_MAX_DIVERGED_STEPS = 5, /* so many in a row that are not finite end a run */
};

/* Either function may be NULL. Only rank 0 validates; any rank may say to stop. */
typedef struct {
    /* Scores the model; higher is better, and NAN means that it was told to stop. It may use the trainer's arena. */
    vn_status (*validate)(void *context, double *score, vn_error *error);
    bool (*should_stop)(void *context);
    void *context;
    double save_every; /* seconds; 0 is never */
} vn_run_hooks;

typedef struct {
    vn_path folder, checkpoint, previous, model, best, log;
    bool has_checkpoint;
    vn_error damage;       /* why the previous checkpoint stands in for the last; or empty */
    vn_run_state state;    /* the checkpoint's, or else zeros. The caller fills in what is asked for */
    vn_config config;      /* the checkpoint's */
    const vn_ranks *ranks; /* NULL unless it is shared */

    /* While it is open. */
    vn_trainer *trainer;
    vn_run_hooks hooks;
    vn_lock lock; /* on the log */
    int log_descriptor;
    bool row_is_open; /* the log's last row still lacks its score */
    double saved_at;
    bool unsaved, stopped;
} vn_run;

/* Looks at the folder, and writes nothing. Refuses one that holds a run, unless it is to be resumed and can be. */
vn_status vn_run_find(const char *folder, bool resume, vn_run *run, vn_error *error);

/* Gives every rank the run that rank 0 found. */
void vn_run_share(vn_run *run, const vn_ranks *ranks);

/* Locks the folder, restores the trainer from its checkpoint or saves the first, and reports a validation that was
 * left undone. Close the run even if this fails. */
vn_status vn_run_open(vn_run *run, vn_trainer *trainer, const vn_run_hooks *hooks, vn_training_report *report,
                      vn_error *error);
void vn_run_close(vn_run *run);

/* Each is what vn_training_NAME says. A step that was taken is reported, even if what follows it fails. */
size_t vn_run_steps_left(const vn_run *run);
vn_status vn_run_step(vn_run *run, vn_training_report *report, vn_error *error);
vn_status vn_run_save(vn_run *run, vn_error *error);

#endif
