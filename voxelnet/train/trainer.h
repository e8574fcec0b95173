/* Training steps. A trainer takes and touches all of its memory when it is made, and a step allocates nothing. */
#ifndef VN_VOXELNET_TRAIN_TRAINER_H
#define VN_VOXELNET_TRAIN_TRAINER_H

#include "voxelnet/heads/teacher.h"
#include "voxelnet/train/plan.h"

/* For notices, and so perhaps cut short. */
typedef char vn_scan_name[256];

typedef struct {
    vn_model *model;
    vn_frame_source source;
    const vn_plan *plan;
    const vn_reporter *reporter;

    const vn_ranks *ranks;  /* NULL until it joins some */
    vn_shared_batch shared; /* its ranks are those too, if norms are synchronised */

    vn_runner runner;
    vn_arena arena; /* the plan's reserve */
    size_t arena_used;
    vn_optimiser optimiser;
    vn_teacher teacher;
    vn_object *objects;  /* [batch, the source's max_objects] of the scans in hand */
    vn_scan_name *names; /* [batch] */
    bool told_of_splitting, told_of_thinning;
    vn_pool pool;
} vn_trainer;

/* What a trainer holds beside the arena and the optimiser. */
size_t vn_trainer_bytes(const vn_model *model, const vn_frame_source *source, const vn_voxeliser_limits *limits);

/* The model, the plan and the reporter must outlast the trainer. Destroy it even if this fails. */
vn_status vn_trainer_create(vn_trainer *trainer, vn_model *model, const vn_frame_source *source, const vn_plan *plan,
                            const vn_reporter *reporter, vn_error *error);
void vn_trainer_destroy(vn_trainer *trainer);

/* From now on the ranks take each step together, starting from rank 0's weights and optimiser. The plan's batch is each
 * rank's, and must be the same on all. */
void vn_trainer_join(vn_trainer *trainer, const vn_ranks *ranks, bool sync_norms);

/* Of all ranks together, and the same on each. */
typedef struct {
    vn_loss loss;         /* the mean over `scans`; NAN if there were none */
    double gradient_norm; /* before clipping */
    double rate;
    size_t scans;  /* fewer than the batch if some could not fit even alone */
    size_t parts;  /* more than 1 if the batch was split */
    bool diverged; /* the loss or the gradient was not finite, and the weights are as they were */
    double flops;
} vn_step_result;

/* Step `step`, from 0, of `steps`. It takes the source's draws from step * batch * ranks on, which are dealt to the
 * ranks in turn. If it fails, it does so on every rank. */
vn_status vn_trainer_step(vn_trainer *trainer, size_t step, size_t steps, vn_step_result *result, vn_error *error);

#endif
