#include "voxelnet/train/feeding.h"

#include <string.h>

vn_class_list vn_classes_of(const vn_config *config)
{
    vn_class_list classes = {.count = config->class_count};
    for (size_t i = 0; i < classes.count; i++)
        memcpy(classes.names[i], config->classes[i].name, VN_NAME_SIZE);
    return classes;
}

size_t vn_feeding_slots(const vn_run_state *state)
{
    return vn_min(state->batch, 4) + 1;
}

vn_loader_options vn_feeding_of(const vn_config *config, const vn_run_state *state, const vn_split *split)
{
    return (vn_loader_options){
        .split = split,
        .classes = vn_classes_of(config),
        .sensor = config->sensor,
        .augmentation = state->augment ? vn_config_augmentation(config) : (vn_augmentation){.mirror = false},
        .seed = state->seed,
        .slots = vn_feeding_slots(state),
    };
}
