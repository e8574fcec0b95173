/* The data sets that a run trains on, or takes objects from. */
#ifndef VN_VOXELNET_TRAIN_SETS_H
#define VN_VOXELNET_TRAIN_SETS_H

#include "datasets/loader.h"
#include "voxelnet/model/config.h"
#include "voxelnet/training.h"

/* The first is the one that is validated on, and that new classes' anchors are fitted to. */
typedef struct {
    vn_sample_set items[VN_MAX_SETS];
    vn_split *splits[VN_MAX_SETS]; /* those of the items, which it owns */
    size_t count;
    vn_split *withheld; /* the ids of a named val split, if a set only gives objects */
} vn_training_sets;

vn_status vn_sets_check(const vn_training_data *data, vn_error *error);

/* The options' scans, or the splits of their data. `request` says how to read them. Start from zeros, and close the
 * sets even if this fails. */
vn_status vn_sets_open(const vn_training_options *options, const vn_config *config, vn_split_request request,
                       bool samples_objects, vn_training_sets *sets, vn_error *error);
void vn_sets_close(vn_training_sets *sets);

/* Keeps the frames of the first set's split `name` out of the sets that only give objects. */
vn_status vn_sets_withhold(vn_training_sets *sets, const char *name, vn_error *error);

/* How many of the first set's `val` frames are trained on, in the first set that has any. */
vn_status vn_sets_overlap(const vn_training_sets *sets, const vn_split *val, size_t *count, vn_error *error);

size_t vn_sets_epoch_frames(const vn_training_sets *sets);

#endif
