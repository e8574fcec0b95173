#include "voxelnet/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char format_key[] = "voxelnet.format";
static const char config_key[] = "voxelnet.config";
static const char format_version[] = "1";

vn_status vn_model_create(const vn_config *config, const vn_kernels *kernels, vn_model **model, vn_error *error)
{
    *model = NULL;
    VN_TRY(vn_config_check(config, error));
    vn_model *made = vn_allocate(1, sizeof *made, error);
    if (!made)
        return VN_NO_MEMORY;

    made->config = *config;
    made->device = (vn_device){.kernels = kernels, .threads = 1};
    const vn_graph *graph = &made->network.graph;
    vn_status status = vn_network_build(&made->network, config, error);
    if (status == VN_OK)
        status = vn_view_create(&made->device, graph->parameter_count, VN_F32, &made->weights.parameters, error);
    if (status == VN_OK)
        status = vn_view_create(&made->device, graph->statistic_count, VN_F32, &made->weights.statistics, error);

    if (status == VN_OK)
        *model = made;
    else
        vn_model_free(made);
    return status;
}

static void destroy_weights(const vn_device *device, vn_weights *weights)
{
    vn_view_destroy(device, &weights->parameters);
    vn_view_destroy(device, &weights->statistics);
    vn_kernels_close(device->kernels);
}

void vn_model_free(vn_model *model)
{
    if (!model)
        return;

    destroy_weights(&model->device, &model->weights);
    vn_network_free(&model->network);
    free(model);
}

size_t vn_model_class_count(const vn_model *model)
{
    return model->config.class_count;
}

const char *vn_model_class_name(const vn_model *model, size_t class_index)
{
    return class_index < model->config.class_count ? model->config.classes[class_index].name : NULL;
}

vn_sensor vn_model_sensor(const vn_model *model)
{
    return model->config.sensor;
}

vn_weight_set vn_model_weights(const vn_model *model)
{
    return (vn_weight_set){&model->network.catalogue, model->device.kernels, "", model->weights};
}

vn_weight_set vn_model_companion(const vn_model *model, const char *prefix, vn_view values)
{
    return (vn_weight_set){&model->network.catalogue, model->device.kernels, prefix, {.parameters = values}};
}

size_t vn_model_bytes(const vn_model *model)
{
    const vn_graph *graph = &model->network.graph;
    size_t tables = model->device.kernels->on_host ? graph->pool.bytes : 0;
    return (graph->parameter_count + graph->statistic_count) * sizeof(float) + tables;
}

vn_status vn_model_set_precision(vn_model *model, vn_precision precision, vn_error *error)
{
    if (precision != VN_PRECISION_F32 && precision != VN_PRECISION_BF16)
        return VN_FAIL(error, VN_BAD_INPUT, "precision %d is unknown to voxelnet " VN_VERSION, (int)precision);
    model->device.precision = precision == VN_PRECISION_BF16 ? VN_BF16 : VN_F32;
    return VN_OK;
}

static vn_status copy_flat(const vn_device *from, vn_view original, const vn_device *to, vn_view *copy, vn_error *error)
{
    VN_TRY(vn_view_create(to, original.columns, VN_F32, copy, error));
    memcpy(to->kernels->draft(*copy), from->kernels->read(original), original.columns * sizeof(float));
    to->kernels->unmap(*copy);
    return vn_device_check(to, error);
}

vn_status vn_model_move(vn_model *model, vn_device_kind kind, vn_error *error)
{
    if (kind == VN_DEVICE_CPU)
        return VN_OK;

    vn_device device = model->device;
    vn_weights moved = {0};
    VN_TRY(vn_kernels_open(kind, &device.kernels, error));
    vn_status status = copy_flat(&model->device, model->weights.parameters, &device, &moved.parameters, error);
    if (status == VN_OK)
        status = copy_flat(&model->device, model->weights.statistics, &device, &moved.statistics, error);
    if (status != VN_OK) {
        destroy_weights(&device, &moved);
        return status;
    }

    destroy_weights(&model->device, &model->weights);
    model->device = device;
    model->weights = moved;
    return VN_OK;
}

vn_status vn_model_initialise(vn_model *model, uint64_t seed, vn_error *error)
{
    vn_weight_set weights = vn_model_weights(model);
    return vn_weight_set_initialise(&weights, seed, error);
}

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
    *model = NULL;
    vn_config config;
    bool found = false;
    VN_TRY(vn_model_read_config(origin, &config, &found, error));
    if (!found)
        return VN_FAIL(error, VN_BAD_INPUT,
                       "%s: has no configuration; add one with `voxelnet init --model FILE --preset NAME -o NEW`",
                       origin.path);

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
    const char *metadata[] = {format_key, format_version, config_key, config, more.key, more.text, NULL};
    vn_status status = vn_weight_sets_save(path, sets, more.sets[0].catalogue ? VN_COUNT(sets) : 1, metadata, error);
    free(config);
    return status;
}
