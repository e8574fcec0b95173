/* All that comes before step 1, which `train` and `plan` share: the settings, the model, the data and the plan. */
#ifndef VN_TOOLS_TRAINING_JOB_H
#define VN_TOOLS_TRAINING_JOB_H

#include "datasets/loader.h"
#include "tools/models.h"
#include "voxelnet/train/run.h"

/* For a vn_usage. */
#define VN_TRAINING_OPTIONS                                                                                       \
    OPTION_PRESET, OPTION_CONFIG, OPTION_MODEL, OPTION_CLASSES, OPTION_SPLIT, OPTION_VAL_SPLIT, OPTION_VAL_EVERY, \
        OPTION_IOU, OPTION_BATCH, OPTION_STEPS, OPTION_EPOCHS, OPTION_NO_AUGMENT, OPTION_PASTE_FROM,              \
        OPTION_CHECKPOINT, OPTION_MEMORY, OPTION_RESUME, OPTION_SAVE_EVERY, VN_SPACE_OPTIONS, OPTION_SEED,        \
        OPTION_JSON, VN_COMPUTING_OPTIONS, OPTION_CACHE, OPTION_SYNC_NORMS

typedef struct {
    vn_run run; /* its state has the settings */
    vn_model *model;
    vn_split *split;
    vn_split *val; /* NULL if there is nothing to score on */
    vn_loader *loader;
    vn_frame_source source;
    vn_plan plan;
} vn_training_job;

/* `training->run` is what vn_run_find found, or zeros. Free the rest even if this fails. A rank does this by itself,
 * waiting for no other. */
vn_status vn_training_job_prepare(vn_training_job *training, const vn_options *options, vn_console *console,
                                  vn_error *error);
void vn_training_job_free(vn_training_job *training);

#endif
