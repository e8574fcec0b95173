/* All that a run needs to go on, in one file: a model file that also has the optimiser's tensors and the run's state.
 * Data order and augmentation follow from the seed and the step, so they have no state to store. */
#ifndef VN_VOXELNET_TRAIN_CHECKPOINT_H
#define VN_VOXELNET_TRAIN_CHECKPOINT_H

#include "voxelnet/train/trainer.h"

/* Of the metadata that holds the state. */
#define VN_RUN_STATE_KEY "voxelnet.run"

/* A run goes on by the rules that it began under. Those of revision 0, which is release 0.1.0, have no val AP in the
 * log, leave the classes out of `val_data`, and keep only the val list out of ground-truth sampling. */
enum {
    VN_RUN_REVISION = 1
};

typedef struct {
    size_t revision;

    /* What was asked for. */
    uint64_t seed;
    size_t batch; /* of all ranks together, so that their number may change */
    size_t steps;
    bool augment, sync_norms, fine_tunes;
    vn_precision precision;
    vn_checkpointing checkpointing;
    size_t budget;
    bool budget_stated;    /* by the user, rather than taken from the machine */
    size_t validate_every; /* steps; 0 is never */
    uint64_t data;         /* the frame source's fingerprint */
    uint64_t val_data;     /* that of the frames that best_score is for; 0 if there are none */

    /* How far it has come. */
    size_t step, updates;
    size_t diverged_steps; /* in a row */
    size_t validated_step, best_step;
    bool start_scored; /* the model that is being fine-tuned, at step 0 */
    double best_score;
    size_t log_bytes;
} vn_run_state;

static inline bool vn_run_has_best(const vn_run_state *state)
{
    return state->best_step > 0 || state->start_scored;
}

vn_status vn_checkpoint_save(const char *path, const vn_trainer *trainer, const vn_run_state *state, vn_error *error);

/* Verifies the whole file too, if it has a checksum. */
vn_status vn_checkpoint_read_state(const char *path, vn_run_state *state, vn_error *error);

/* Reads the weights and the optimiser's tensors. */
vn_status vn_checkpoint_restore(const char *path, vn_trainer *trainer, vn_error *error);

#endif
