/* How a run's frames are loaded. The command line and the library's calls must agree on it, to the bit. */
#ifndef VN_VOXELNET_TRAIN_FEEDING_H
#define VN_VOXELNET_TRAIN_FEEDING_H

#include "datasets/loader.h"
#include "voxelnet/train/checkpoint.h"

vn_class_list vn_classes_of(const vn_config *config);

size_t vn_feeding_slots(const vn_run_state *state);

/* It names no data set. */
vn_loader_options vn_feeding_of(const vn_config *config, const vn_run_state *state, const vn_split *split);

#endif
