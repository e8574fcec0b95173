/* Classes, anchors and a range that suit a data set's labels, in the model's frame. */
#ifndef VN_VOXELNET_TRAIN_CHECK_FIT_H
#define VN_VOXELNET_TRAIN_CHECK_FIT_H

#include "datasets/checks/census.h"
#include "voxelnet/model/config.h"

/* A split from the configuration's own sensor. */
static inline vn_sample_set vn_set_for(const vn_split *split, const vn_config *config)
{
    return (vn_sample_set){split, .sensor = config->sensor, .estimated = vn_config_estimated(config)};
}

/* An anchor is far off if a side is this many times the median box's, or the other way round. */
#define VN_ANCHOR_RATIO 1.5

/* Whether its sides are within `ratio` of the median box's, and it is at about that one's height. */
bool vn_anchor_suits(const vn_class_config *class, const vn_census_row *row, double ratio);

/* Gives `config` exactly these classes, but one that it has already keeps its settings. */
void vn_config_take_classes(vn_config *config, const vn_class_config *classes, size_t count);

/* --classes: as above, with anchors from the set's objects. Refuses a name that has none. */
vn_status vn_fit_new_classes(const vn_sample_set *set, const vn_class_list *names, vn_config *config, vn_error *error);

typedef struct {
    const vn_class_list *names; /* with none, the commonest that a model can take */
    bool fine_tuning;           /* what the weights depend on is kept, unless it is far off */
    bool keep_range;
} vn_fit_request;

/* Likewise, but known classes' anchors are fitted too, and the range. */
vn_status vn_fit_all(const vn_split *split, const vn_fit_request *request, vn_config *config, vn_error *error);

#endif
