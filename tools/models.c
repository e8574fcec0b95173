#include "tools/models.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/json.h"
#include "datasets/dataset.h"
#include "tools/shipped.h"
#include "voxelnet/heads/learning.h"

/* A part that an option states is not estimated. */
static vn_listing estimate_changes(const vn_options *options)
{
    static const struct {
        const char *key;
        vn_option stated_by;
    } parts[] = {{"height", OPTION_SENSOR_HEIGHT},
                 {"tilt", OPTION_SENSOR_ROTATION},
                 {"intensity_scale", OPTION_INTENSITY_SCALE}};

    vn_listing keys = {0};
    for (size_t i = 0; i < VN_COUNT(parts); i++) {
        const bool stated = options->given[parts[i].stated_by];
        if (stated || options->given[OPTION_SENSOR])
            vn_listing_add(&keys, "\"%s\": %s", parts[i].key,
                           stated || options->sensor_source == SENSOR_FIXED ? "false" : "true");
    }
    return keys;
}

vn_listing vn_config_changes(const vn_options *options)
{
#define EXACT "%.16e"
#define TRIPLE EXACT ", " EXACT ", " EXACT
    const double *range = options->range;
    const double *rotation = options->sensor.rotation;
    vn_listing sensor = {0};
    vn_listing keys = {0};
    vn_listing json = {0};
    if (options->given[OPTION_INTENSITY_SCALE])
        vn_listing_add(&sensor, "\"intensity_scale\": " EXACT, options->sensor.intensity_scale);
    if (options->given[OPTION_SENSOR_HEIGHT])
        vn_listing_add(&sensor, "\"height\": " EXACT, options->sensor.height);
    if (options->given[OPTION_SENSOR_ROTATION])
        vn_listing_add(&sensor, "\"rotation\": [" TRIPLE "]", rotation[0], rotation[1], rotation[2]);
    if (options->given[OPTION_MIN_SCORE])
        vn_listing_add(&keys, "\"suppression\": {\"min_score\": " EXACT "}", options->min_score);
    if (options->given[OPTION_RANGE])
        vn_listing_add(&keys, "\"range\": [" TRIPLE ", " TRIPLE "]", range[0], range[1], range[2], range[3], range[4],
                       range[5]);
    if (options->sweeps > 1 && !options->model)
        vn_listing_add(&keys, "\"extra_features\": \"time\"");
    vn_listing_add(&keys, "\"sensor\": {%s}, \"estimate\": {%s}", sensor.text, estimate_changes(options).text);
    vn_listing_add(&json, "{%s}", keys.text);
    return json;
}

vn_status vn_model_choose(const vn_options *options, vn_console *console, vn_model_choice *choice, vn_error *error)
{
    if (options->model && !vn_is_shipped(options->model) && vn_is_dataset(options->model))
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: is a folder or an archive, and --model takes a file, such as a run's best.safetensors or "
                       "model.safetensors",
                       options->model);

    const vn_listing changes = vn_config_changes(options);
    vn_config_request request = {.preset = options->preset, options->config, changes.text};
    if (options->model)
        VN_TRY(vn_model_origin(options->model, &request.weights, error));
    VN_TRY(vn_config_choose(&request, &console->reporter, choice, error));
    if (choice->bare && !options->preset && !options->config)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: has no configuration; say which network it is with --preset or --config", options->model);
    return VN_OK;
}

static vn_status finish_loading(vn_status status, vn_model **model)
{
    vn_shipped_release();
    if (status != VN_OK) {
        vn_model_free(*model);
        *model = NULL;
    }
    return status;
}

/* Such changes leave the tensors' shapes as they are, so that reading the weights would not notice them. */
static void warn_of_geometry(const vn_model_choice *choice, const char *path, const vn_reporter *reporter)
{
    const vn_config *now = &choice->config;
    const vn_config *then = &choice->stored;
    bool same_voxels = true;
    for (size_t xyz = 0; xyz < 3; xyz++)
        same_voxels &= now->voxels.size[xyz] == then->voxels.size[xyz];

    bool same_anchors = now->anchor_spacing == then->anchor_spacing;
    for (size_t i = 0; i < now->yaw_count; i++)
        same_anchors &= now->anchor_yaws[i] == then->anchor_yaws[i];
    for (size_t i = 0; i < now->class_count; i++)
        for (size_t xyz = 0; xyz < 3; xyz++)
            same_anchors &=
                now->classes[i].size[xyz] == then->classes[i].size[xyz] && now->classes[i].z == then->classes[i].z;

    bool same_extent = true;
    for (size_t i = 0; i < VN_COUNT(now->range); i++)
        same_extent &= now->range[i] == then->range[i] || i % 3 == 2;

    const bool has_anchors = vn_head_has_anchors(now);
    if (has_anchors && !same_anchors)
        vn_notice(reporter, "%s: was made for other anchors, and its boxes will be off by the difference", path);
    else if (has_anchors && !same_extent && now->anchor_spacing == VN_ANCHORS_END_TO_END)
        vn_notice(reporter,
                  "%s: its anchors run from end to end of the range, so in another range its boxes shift, by up "
                  "to a cell of the map",
                  path);
    if (!same_voxels)
        vn_notice(reporter, "%s: was made for voxels of %g by %g by %g m, and will find little with others", path,
                  then->voxels.size[0], then->voxels.size[1], then->voxels.size[2]);
    if (fabs(now->range[2] - then->range[2]) > now->voxels.size[2] / 2)
        vn_notice(reporter,
                  "%s: was made for a range that starts at z = %g, and will find little from %g. For another "
                  "mounting, keep that and give --sensor-height",
                  path, then->range[2], now->range[2]);
}

/* A class may be renamed, but not moved: its place says which outputs are its own. */
static vn_status check_class_order(const vn_model_choice *choice, const char *path, vn_error *error)
{
    vn_class_list stored = vn_classes_of(&choice->stored);
    for (size_t i = 0; i < choice->config.class_count; i++) {
        size_t place = vn_class_find(&stored, choice->config.classes[i].name);
        if (place < stored.count && !vn_same_class(stored.names[i], choice->config.classes[i].name))
            return VN_FAIL(error, VN_BAD_INPUT, "%s: has %s as classes[%zu], and --config must keep it there", path,
                           stored.names[place], place);
    }
    return VN_OK;
}

/* The file's keys, less those that would change the network or its outputs; or NULL, unless it is like those that
 * `check -o` writes, with a preset and classes. */
static vn_status fitted_keys(const char *path, char **keys, vn_error *error)
{
    vn_bytes bytes;
    json_t *json = NULL;
    VN_TRY(vn_file_load(path, VN_MIB, &bytes, error));
    const vn_status status = vn_json_parse(bytes.data, bytes.size, &json, error);
    free(bytes.data);
    VN_TRY(status);

    if (json_object_del(json, "preset") != 0 || json_object_del(json, "classes") != 0) {
        json_decref(json);
        return VN_OK;
    }
    json_object_del(json, "extra_features");
    *keys = vn_json_print(json, 0, error);
    return *keys ? VN_OK : VN_NO_MEMORY;
}

/* A fitted configuration describes the data, and a network to train on it. Until that is done, the weights keep their
 * own network, classes, anchors and heights, and take the rest: the sensor, and the range as seen from above. */
static vn_status keep_to_weights(const vn_options *options, vn_model_choice *choice, const vn_reporter *reporter,
                                 vn_error *error)
{
    char *keys = NULL;
    VN_TRY(fitted_keys(options->config, &keys, error));
    if (!keys)
        return VN_OK;

    vn_config *config = &choice->config;
    vn_listing unknown = {0};
    for (size_t i = 0; i < config->class_count; i++)
        if (vn_config_find_class(&choice->stored, config->classes[i].name) == choice->stored.class_count)
            vn_listing_add(&unknown, "%s", config->classes[i].name);
    if (unknown.text[0])
        vn_notice(reporter, "%s: has no class %s, which it will find only once it is trained with %s", options->model,
                  unknown.text, options->config);

    *config = choice->stored;
    const vn_status status = vn_config_change(NULL, keys, config, error);
    free(keys);
    VN_TRY(status);
    config->range[2] = choice->stored.range[2];
    config->range[5] = choice->stored.range[5];
    return vn_config_change(NULL, vn_config_changes(options).text, config, error);
}

vn_status vn_model_open(const vn_options *options, vn_console *console, vn_model **model, vn_error *error)
{
    vn_options named = *options;
    named.model = options->model ? options->model : VN_SHIPPED;

    vn_model_choice choice;
    VN_TRY(vn_model_choose(&named, console, &choice, error));
    if (named.config && !choice.bare)
        VN_TRY(keep_to_weights(&named, &choice, &console->reporter, error));
    VN_TRY(check_class_order(&choice, named.model, error));
    VN_TRY(vn_model_create(&choice.config, &vn_cpu_kernels, model, error));

    vn_status status = vn_model_read(*model, choice.weights, error);
    if (status == VN_BAD_INPUT &&
        vn_config_grid(&choice.config).covered[VN_Z] != vn_config_grid(&choice.stored).covered[VN_Z])
        vn_error_prefix(error, "the weights are for a range that is %g m high, so keep Z1 - Z0 at that",
                        choice.stored.range[5] - choice.stored.range[2]);
    if (status == VN_OK)
        status = vn_model_set_precision(*model, options->precision, error);
    if (status == VN_OK)
        status = vn_model_move(*model, options->device, error);
    if (status == VN_OK)
        warn_of_geometry(&choice, named.model, &console->reporter);
    return finish_loading(status, model);
}

vn_status vn_model_start(const vn_model_choice *choice, uint64_t seed, vn_console *console, vn_model **model,
                         vn_error *error)
{
    return finish_loading(vn_model_begin(choice, seed, &console->reporter, model, error), model);
}

vn_setting vn_setting_of(const vn_config *config)
{
    return (vn_setting){config->sensor, config->range, vn_classes_of(config)};
}
