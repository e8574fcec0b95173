/* From the options that `train` and `plan` share to a training that is prepared. */
#ifndef VN_TOOLS_TRAINING_REQUEST_H
#define VN_TOOLS_TRAINING_REQUEST_H

#include "tools/models.h"
#include "voxelnet/train/session.h"

/* For a vn_usage. */
#define VN_TRAINING_OPTIONS                                                                                           \
    OPTION_PRESET, OPTION_CONFIG, OPTION_MODEL, OPTION_CLASSES, OPTION_CLASS_MAP, OPTION_SWEEPS, OPTION_SPLIT,        \
        OPTION_VAL_SPLIT, OPTION_VAL_EVERY, OPTION_IOU, OPTION_BATCH, OPTION_STEPS, OPTION_EPOCHS, OPTION_NO_AUGMENT, \
        OPTION_PASTE_FROM, OPTION_CHECKPOINT, OPTION_MEMORY, OPTION_RESUME, OPTION_SAVE_EVERY, VN_SPACE_OPTIONS,      \
        OPTION_SEED, OPTION_JSON, VN_COMPUTING_OPTIONS, OPTION_CACHE, OPTION_SYNC_NORMS

/* The caller sets `trains` and the folder and should_stop of `options`, and zeros the rest. */
typedef struct {
    vn_training_options options;
    bool trains; /* rather than only plans */
    vn_training_data data;
    vn_listing changes;
    vn_training *training; /* to be freed, even after a failure */
} vn_training_request;

vn_status vn_training_request_prepare(vn_training_request *request, const vn_options *options, const vn_ranks *ranks,
                                      vn_console *console, vn_error *error);

#endif
