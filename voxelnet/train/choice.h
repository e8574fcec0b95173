/* From what a caller names to a configuration, and to a model that is ready to be trained. */
#ifndef VN_VOXELNET_TRAIN_CHOICE_H
#define VN_VOXELNET_TRAIN_CHOICE_H

#include "datasets/labels/labels.h"
#include "voxelnet/model/model.h"

/* Each may be NULL, as may the path of `weights`. */
typedef struct {
    vn_origin weights;
    const char *preset;      /* unless the weights bring a configuration. NULL is VN_USUAL_PRESET */
    const char *file, *json; /* laid over either, in this order */
} vn_config_request;

typedef struct {
    vn_origin weights;
    bool bare;        /* they bring no configuration */
    vn_config config; /* to work with */
    vn_config stored; /* that the weights were made for */
} vn_model_choice;

vn_status vn_config_choose(const vn_config_request *request, const vn_reporter *reporter, vn_model_choice *choice,
                           vn_error *error);

/* Lays just the file and the JSON over `config`. */
vn_status vn_config_change(const char *file, const char *json, vn_config *config, vn_error *error);

/* Untrained, but for what it can take from the weights. Free it even if this fails. */
vn_status vn_model_begin(const vn_model_choice *choice, uint64_t seed, const vn_reporter *reporter, vn_model **model,
                         vn_error *error);

vn_class_list vn_classes_of(const vn_config *config);

/* Both refuse a name that is empty, too long or there already, and one too many. */
vn_status vn_class_list_add(vn_class_list *classes, const char *name, size_t length, vn_error *error);
vn_status vn_class_list_of(const char *const *names, size_t count, vn_class_list *classes, vn_error *error);

#endif
