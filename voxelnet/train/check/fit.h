/* Classes, anchors and a range that suit a data set's labels. All is in the frame that config->sensor gives. */
#ifndef VN_VOXELNET_TRAIN_CHECK_FIT_H
#define VN_VOXELNET_TRAIN_CHECK_FIT_H

#include "datasets/checks/census.h"
#include "voxelnet/model/config.h"

/* Gives `config` exactly these classes, but one that it has already keeps its settings. */
void vn_config_take_classes(vn_config *config, const vn_class_config *classes, size_t count);

/* --classes: as above, with anchors from the split's objects. Refuses a name that has none. */
vn_status vn_fit_new_classes(const vn_split *split, const vn_class_list *names, vn_config *config, vn_error *error);

/* Likewise, but every anchor is fitted, and the range too. With no names, it takes the commonest that a model can. */
vn_status vn_fit_all(const vn_split *split, const vn_class_list *names, vn_config *config, vn_error *error);

#endif
