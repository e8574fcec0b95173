/* The inside of a vn_training, for the command line: it has ranks and a process to itself, and prints the plan.
 *
 * vn_training_plan is the first call below, and vn_training_start is the first two. */
#ifndef VN_VOXELNET_TRAIN_SESSION_H
#define VN_VOXELNET_TRAIN_SESSION_H

#include <sys/types.h>

#include "voxelnet/train/evaluation.h"
#include "voxelnet/train/run.h"
#include "voxelnet/train/sets.h"

/* What the public options cannot say. */
typedef struct {
    vn_budget budget;      /* in place of the options' memory and threads */
    size_t held;           /* of it, by the caller */
    size_t fleeting;       /* of that, only between steps, when the room for saving is free */
    bool trains;           /* rather than only plans */
    const vn_ranks *ranks; /* or NULL. The options' batch is each rank's */
    bool sync_norms;
    bool seed_given, precision_given; /* even if they are 0, so that a resumed run is held to them */
    void (*model_made)(void);         /* the options' model_data need no longer be resident; or NULL */
} vn_training_host;

struct vn_training {
    pid_t process; /* that made it, and has its threads */
    vn_training_host host;
    vn_reporter reporter;
    vn_reporter val_reporter;
    bool (*should_stop)(void *context);
    bool told_to_stop;

    vn_run run; /* its state has the settings */
    vn_model *model;
    vn_training_sets sets;
    vn_split *val; /* NULL if there is nothing to score on */
    vn_loader *loader;
    vn_frame_source source;
    vn_plan plan;

    vn_trainer trainer;
    vn_detection_job detection;
    vn_scoring *scoring;
};

/* The settings, the model, the frames and the plan, which may be one that vn_plan_check refuses. Writes nothing to the
 * folder, and is done with the data sets. Free the training even if this fails. */
vn_status vn_training_prepare(const vn_training_options *options, const vn_training_host *host, vn_training **training,
                              vn_error *error);

/* Takes the memory, and opens the run. */
vn_status vn_training_open(vn_training *training, const vn_training_options *options, vn_training_report *report,
                           vn_error *error);

/* In place of opening: times real steps at a small batch, and scales by the arithmetic. It spoils the weights. */
vn_status vn_training_time_step(vn_training *training, double *seconds, vn_error *error);

#endif
