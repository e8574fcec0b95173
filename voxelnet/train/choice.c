#include "voxelnet/train/choice.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

vn_status vn_config_change(const char *file, const char *json, vn_config *config, vn_error *error)
{
    if (file)
        VN_TRY(vn_config_load(file, config, error));

    vn_status status = json ? vn_config_parse(json, strlen(json), config, error) : VN_OK;
    if (status != VN_OK)
        vn_error_prefix(error, "in the configuration");
    return status;
}

/* Weights may be taken from a checkpoint. */
static vn_status verify(vn_origin weights, vn_error *error)
{
    vn_safetensors file;
    vn_status status = vn_safetensors_open_from(weights, &file, error);
    if (status == VN_OK)
        status = vn_safetensors_verify(&file, error);
    vn_safetensors_close(&file);
    return status;
}

vn_status vn_config_choose(const vn_config_request *request, const vn_reporter *reporter, vn_model_choice *choice,
                           vn_error *error)
{
    vn_config *config = &choice->config;
    bool found = false;
    VN_TRY(vn_config_preset(request->preset ? request->preset : VN_USUAL_PRESET, config, error));
    if (request->weights.path) {
        VN_TRY(verify(request->weights, error));
        VN_TRY(vn_model_read_config(request->weights, config, &found, error));
    }
    if (found && request->preset && strcasecmp(request->preset, config->name) != 0)
        vn_notice(reporter, "%s brings its own configuration, \"%s\", so the preset has no effect",
                  request->weights.path, config->name);

    choice->weights = request->weights;
    choice->bare = request->weights.path && !found;
    choice->stored = *config;
    if (found)
        vn_config_settle_intensity(config);

    /* Bare weights are of the preset or the file. Only without those does the JSON say which network they are. */
    VN_TRY(vn_config_change(request->file, request->preset || request->file ? NULL : request->json, config, error));
    if (!found)
        choice->stored = *config;
    return vn_config_change(NULL, request->preset || request->file ? request->json : NULL, config, error);
}

/* The second of two such classes would never be given a label. */
static vn_status check_classes_differ(const vn_config *config, vn_error *error)
{
    const vn_class_list classes = vn_classes_of(config);
    for (size_t i = 0; i < classes.count; i++) {
        const size_t first = vn_class_find(&classes, classes.names[i]);
        if (first < i)
            return VN_FAIL(error, VN_BAD_INPUT,
                           "classes has \"%s\" and \"%s\", which labels do not tell apart; keep one, or rename it",
                           classes.names[first], classes.names[i]);
    }
    return VN_OK;
}

vn_status vn_model_begin(const vn_model_choice *choice, uint64_t seed, const vn_reporter *reporter, vn_model **model,
                         vn_error *error)
{
    vn_config config = choice->config;
    vn_config_settle_intensity(&config);
    VN_TRY(check_classes_differ(&config, error));
    VN_TRY(vn_model_create(&config, &vn_cpu_kernels, model, error));
    VN_TRY(vn_model_initialise(*model, seed, error));
    return choice->weights.path ? vn_model_inherit(*model, choice->weights, &choice->stored, reporter, error) : VN_OK;
}

vn_class_list vn_classes_of(const vn_config *config)
{
    vn_class_list classes = {.count = config->class_count};
    for (size_t i = 0; i < classes.count; i++)
        memcpy(classes.names[i], config->classes[i].name, VN_NAME_SIZE);
    return classes;
}

vn_status vn_class_list_add(vn_class_list *classes, const char *name, size_t length, vn_error *error)
{
    if (length == 0 || length >= VN_NAME_SIZE)
        return VN_FAIL(error, VN_BAD_INPUT, "a class needs a name of 1 to %d bytes", VN_NAME_SIZE - 1);
    if (classes->count == VN_MAX_CLASSES)
        return VN_FAIL(error, VN_BAD_INPUT, "there can be %d classes at most", VN_MAX_CLASSES);

    char *copy = classes->names[classes->count];
    snprintf(copy, VN_NAME_SIZE, "%.*s", (int)length, name);
    if (vn_class_find(classes, copy) < classes->count)
        return VN_FAIL(error, VN_BAD_INPUT, "%s is named twice", copy);
    classes->count++;
    return VN_OK;
}

vn_status vn_class_list_of(const char *const *names, size_t count, vn_class_list *classes, vn_error *error)
{
    *classes = (vn_class_list){0};
    for (size_t i = 0; i < count; i++) {
        const char *name = names && names[i] ? names[i] : "";
        VN_TRY(vn_class_list_add(classes, name, strlen(name), error));
    }
    return VN_OK;
}
