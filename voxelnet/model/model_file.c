/* A model's file: safetensors with PyTorch's names, and the configuration and the format's version as metadata. */
#include "voxelnet/model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char format_key[] = "voxelnet.format";
static const char config_key[] = "voxelnet.config";
static const char format_version[] = "1";

static vn_status parse_config(const vn_safetensors *file, vn_config *config, bool *found, vn_error *error)
{
    const char *version = vn_safetensors_metadata(file, format_key);
    const char *text = vn_safetensors_metadata(file, config_key);
    *found = version || text;
    if (!*found)
        return VN_OK;

    if (!version || !text)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: is damaged: its metadata lacks %s", file->file.path,
                       text ? format_key : config_key);
    if (strcmp(version, format_version) != 0)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: is a model of format %.20s, and this voxelnet reads format %s; upgrade it", file->file.path,
                       version, format_version);

    VN_TRY(vn_config_preset(VN_BASE_PRESET, config, error));
    vn_status status = vn_config_parse(text, strlen(text), config, error);
    if (status != VN_OK)
        vn_error_prefix(error, "%s: in its configuration", file->file.path);
    return status;
}

vn_status vn_model_read_config(vn_origin origin, vn_config *config, bool *found, vn_error *error)
{
    vn_safetensors file;
    vn_status status = vn_safetensors_open_from(origin, &file, error);
    if (status == VN_OK)
        status = parse_config(&file, config, found, error);
    vn_safetensors_close(&file);
    return status;
}

vn_status vn_model_read(vn_model *model, vn_origin origin, vn_error *error)
{
    vn_config trained = model->config;
    bool found = false;
    VN_TRY(vn_model_read_config(origin, &trained, &found, error));
    model->config.in_halves = (trained.in_halves || trained.range[0] >= 0) && model->config.range[0] < 0;

    vn_weight_set weights = vn_model_weights(model);
    return vn_weight_set_load(&weights, origin, VN_OPTIMISER_PREFIX, error);
}

static vn_status apply(const vn_model_options *options, vn_config *config, vn_error *error)
{
    VN_TRY(VN_CHECK_RESERVED(options, error));
    const double *area = options->area;
    if (area[0] == 0 && area[1] == 0 && area[2] == 0 && area[3] == 0)
        return VN_OK;
    if (!(area[0] < area[2] && area[1] < area[3]) || !isfinite(area[0] + area[1] + area[2] + area[3]))
        return VN_FAIL(error, VN_BAD_INPUT, "the area must be the least x and y, then the greatest, all finite");

    memcpy(config->range, area, 2 * sizeof *area);
    memcpy(config->range + 3, area + 2, 2 * sizeof *area);
    return VN_OK;
}

static vn_status load(vn_origin origin, const vn_model_options *options, vn_model **model, vn_error *error)
{
    const char *path = origin.path;
    VN_ENTER(error, model);
    *model = NULL;
    VN_REQUIRE(error, path);

    vn_config config;
    bool found = false;
    VN_TRY(vn_model_read_config(origin, &config, &found, error));
    if (!found)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: has no configuration; add one with `voxelnet init --model FILE --preset NAME -o NEW`",
                       path);

    if (options)
        VN_TRY(apply(options, &config, error));
    VN_TRY(vn_model_create(&config, &vn_cpu_kernels, model, error));
    vn_status status = vn_model_read(*model, origin, error);
    if (status == VN_OK && options)
        status = vn_model_set_precision(*model, options->precision, error);
    if (status == VN_OK && options)
        status = vn_model_move(*model, options->device, error);
    if (status != VN_OK) {
        vn_model_free(*model);
        *model = NULL;
    }
    return status;
}

vn_status vn_model_load(const char *path, const vn_model_options *options, vn_model **model, vn_error *error)
{
    return load(vn_on_disk(path), options, model, error);
}

vn_status vn_model_load_memory(const void *data, size_t size, const vn_model_options *options, vn_model **model,
                               vn_error *error)
{
    return load((vn_origin){"the model in memory", data ? data : "", data ? size : 0}, options, model, error);
}

vn_status vn_model_save(const vn_model *model, const char *path, const vn_model_extras *extras, vn_error *error)
{
    char *config = vn_config_print(&model->config, false, error);
    if (!config)
        return VN_NO_MEMORY;

    const vn_model_extras more = extras ? *extras : (vn_model_extras){0};
    const vn_weight_set sets[] = {vn_model_weights(model), more.sets[0], more.sets[1]};
    const char *checksum = more.checksum ? VN_CHECKSUM_KEY : NULL;
    const char *metadata[] = {format_key, format_version, config_key, config, more.key, more.text, checksum, "", NULL};
    vn_status status = vn_weight_sets_save(path, sets, more.sets[0].catalogue ? VN_COUNT(sets) : 1, metadata, error);
    free(config);
    return status;
}
