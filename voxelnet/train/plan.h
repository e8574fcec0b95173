/* What a training run will hold in memory. The trainer allocates what the plan says, and nothing else.
 * For a model on a GPU, it is a plan of the device's memory alone. */
#ifndef VN_VOXELNET_TRAIN_PLAN_H
#define VN_VOXELNET_TRAIN_PLAN_H

#include "voxelnet/train/forecast.h"

typedef struct {
    size_t batch;
    vn_checkpointing checkpointing;
    size_t threads;
    size_t budget;    /* for the whole process */
    size_t program;   /* the part of it that the caller holds, the frame source aside */
    bool only_to_run; /* the largest batch, which takes many plans to find, is then sought only for a refusal */
} vn_plan_request;

/* Sizes are in bytes. */
typedef struct {
    vn_plan_request request;
    size_t sampled_frames;

    size_t peak;    /* the sum of the five below and the request's `program` */
    size_t weights; /* with room to save them */
    size_t optimiser, loader, tables, arena;

    size_t minimum; /* the least budget under which no batch is expected to be split */
    size_t least;   /* the same, were there no outliers. A smaller budget is refused */

    /* On the host, the arena is allocated this large, within the budget, but not touched. A lone scan that the forecast
     * missed may use the rest rather than be lost. */
    size_t reserve;

    vn_voxeliser_limits limits;
    vn_rows largest; /* a batch with no more rows than these is sure to fit */

    /* For people. */
    vn_block_cost blocks[VN_MAX_BLOCKS]; /* for the largest batch */
    size_t activations;                  /* the sum of their bytes */
    double flops, recomputed_flops;      /* in a step with an average batch */
    size_t unconstrained;                /* the peak with nothing recomputed */
    size_t dense;                        /* the least that the same network needs with dense tensors */
    size_t largest_batch;                /* that fits the budget; 0 if none does */
} vn_plan;

/* If the budget is under `least`, the plan is for a budget of `minimum`, and vn_plan_check refuses it. */
vn_status vn_plan_make(const vn_model *model, const vn_frame_source *source, const vn_plan_request *request,
                       vn_plan *plan, vn_error *error);

/* Refuses a budget that cannot work, saying what would; warns of one that only outliers will exceed. */
vn_status vn_plan_check(const vn_plan *plan, const vn_reporter *reporter, vn_error *error);

#endif
