#include "voxelnet/model/model.h"

#include <stdlib.h>
#include <string.h>

vn_status vn_model_create(const vn_config *config, const vn_kernels *kernels, vn_model **model, vn_error *error)
{
    *model = NULL;
    VN_TRY(vn_config_check(config, error));
    vn_model *made = vn_allocate(1, sizeof *made, error);
    if (!made)
        return VN_NO_MEMORY;

    made->config = *config;
    made->device = (vn_device){.kernels = kernels, .threads = 1};
    vn_status status = vn_network_build(&made->network, config, error);
    if (status == VN_OK)
        status = vn_weights_create(&made->device, &made->network.graph, &made->weights, error);

    if (status == VN_OK)
        *model = made;
    else
        vn_model_free(made);
    return status;
}

static void destroy_weights(const vn_device *device, vn_weights *weights)
{
    vn_weights_destroy(device, weights);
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
    return model ? model->config.class_count : 0;
}

const char *vn_model_class_name(const vn_model *model, size_t class_index)
{
    return class_index < vn_model_class_count(model) ? model->config.classes[class_index].name : NULL;
}

vn_sensor vn_model_sensor(const vn_model *model)
{
    return model ? model->config.sensor : VN_KITTI_SENSOR;
}

const char *vn_model_extra_features(const vn_model *model)
{
    return model ? model->config.extra_features : "";
}

size_t vn_model_sweeps(const vn_model *model)
{
    return model ? model->config.sweeps : 0;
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
    size_t tables = model->device.kernels->footprint(graph->pool.bytes, model->device.kernels->own_bytes);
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
