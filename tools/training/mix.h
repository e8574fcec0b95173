/* A JSON file that lists several data sets to train on at once. docs/training.md describes it. */
#ifndef VN_TOOLS_TRAINING_MIX_H
#define VN_TOOLS_TRAINING_MIX_H

#include "datasets/loader.h"
#include "tools/console.h"
#include "tools/options.h"
#include "voxelnet/training.h"

/* Start from zeros. */
typedef struct {
    vn_training_set sets[VN_MAX_SETS];
    size_t count;
    struct vn_mix_file *file; /* which the sets point into */
} vn_mix_of_sets;

bool vn_is_mix_file(const vn_options *options);

/* Opens the data sets of the one operand. Close the mix even if this fails. */
vn_status vn_mix_open(const vn_options *options, vn_console *console, vn_mix_of_sets *mix, vn_error *error);
void vn_mix_close(vn_mix_of_sets *mix);

#endif
