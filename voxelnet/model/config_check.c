/* What follows from a configuration, and whether it can be. This half needs no JSON. */
#include "voxelnet/model/config.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "voxelnet/heads/head.h"

/* By how much the network shrinks the grid along y or x, at its coarsest. */
static double total_stride(const vn_config *config, size_t axis)
{
    double stride = 1;
    for (size_t i = 0; i < config->middle_count; i++)
        stride *= (double)config->middle[i].stride_zyx[axis];
    for (size_t i = 0; i < config->bev_block_count; i++)
        stride *= (double)config->bev_blocks[i].stride;
    const vn_deconv_config *last = &config->bev_blocks[config->bev_block_count - 1].deconv;
    return last->shrinks ? stride * (double)last->stride : stride;
}

/* A range that is a whole number of cells but for rounding gets no extra cell. */
static double covering_cells(const vn_config *config, size_t axis)
{
    size_t xyz = VN_X - axis;
    return ceil((config->range[3 + xyz] - config->range[xyz]) / config->voxels.size[xyz] - 1e-3);
}

static double padded_cells(const vn_config *config, size_t axis)
{
    if (axis == VN_Z)
        return covering_cells(config, axis) + (double)config->voxels.extra_z_layers;
    return ceil(covering_cells(config, axis) / total_stride(config, axis)) * total_stride(config, axis);
}

vn_grid vn_config_grid(const vn_config *config)
{
    vn_grid grid;
    for (size_t axis = 0; axis < VN_AXES; axis++) {
        grid.covered[axis] = (size_t)covering_cells(config, axis);
        grid.padded[axis] = (size_t)padded_cells(config, axis);
    }
    return grid;
}

static vn_status check_grid(const vn_config *config, vn_error *error)
{
    double cells = 1;
    for (size_t axis = 0; axis < VN_AXES; axis++) {
        if (covering_cells(config, axis) < 1)
            return VN_FAIL(error, VN_BAD_INPUT, "range is empty along %c: it is lower x, y, z, then upper x, y, z",
                           "zyx"[axis]);
        if (padded_cells(config, axis) > VN_MAX_EXTENT)
            return VN_FAIL(error, VN_BAD_INPUT, "range and voxels.size give %.0f cells along %c; the limit is %d",
                           padded_cells(config, axis), "zyx"[axis], VN_MAX_EXTENT);
        cells *= padded_cells(config, axis);
    }
    if (cells > INT32_MAX)
        return VN_FAIL(error, VN_BAD_INPUT, "range and voxels.size give %.3g cells; the limit is 2^31", cells);
    return VN_OK;
}

static vn_status check_classes(const vn_config *config, vn_error *error)
{
    for (size_t i = 0; i < config->class_count; i++) {
        if (config->classes[i].negative_iou > config->classes[i].positive_iou)
            return VN_FAIL(error, VN_BAD_INPUT, "classes[%zu].negative_iou must not be above its positive_iou", i);
        for (const char *letter = config->classes[i].name; *letter; letter++)
            if ((unsigned char)*letter < ' ' || *letter == 127)
                return VN_FAIL(error, VN_BAD_INPUT, "classes[%zu].name has a tab, a line break or another control", i);
        if (vn_config_find_class(config, config->classes[i].name) < i)
            return VN_FAIL(error, VN_BAD_INPUT, "classes has \"%s\" twice", config->classes[i].name);
    }

    size_t channels = vn_head_channel_count(config);
    if (channels > VN_MAX_CHANNELS)
        return VN_FAIL(error, VN_BAD_INPUT, "classes and anchor_yaws need %zu output channels; the limit is %d",
                       channels, VN_MAX_CHANNELS);
    return VN_OK;
}

/* The map's cells lie evenly over the grid, so no layer may trim or widen it along y or x. */
static vn_status check_window(const vn_middle_config *layer, size_t index, vn_error *error)
{
    bool submanifold = layer->kind == VN_GIVEN_SITES;
    for (size_t axis = submanifold ? VN_Z : VN_Y; axis < VN_AXES; axis++) {
        size_t kernel = layer->kernel_zyx[axis];
        size_t span = 2 * layer->padding_zyx[axis];
        if (submanifold && layer->stride_zyx[axis] != 1)
            return VN_FAIL(error, VN_BAD_INPUT, "middle[%zu].stride_zyx must be [1, 1, 1] for a submanifold layer",
                           index);
        if (kernel % 2 == 0 && layer->stride_zyx[axis] == 1)
            return VN_FAIL(error, VN_BAD_INPUT, "middle[%zu].kernel_zyx must be odd along %c, where its stride is 1",
                           index, "zyx"[axis]);
        if (kernel <= span || kernel > span + layer->stride_zyx[axis])
            return VN_FAIL(error, VN_BAD_INPUT,
                           "middle[%zu].padding_zyx must keep the grid's size along %c, but for the stride: use %zu",
                           index, "zyx"[axis], (kernel - 1) / 2);
    }
    return VN_OK;
}

static vn_status check_middle(const vn_config *config, vn_error *error)
{
    size_t depth = vn_config_grid(config).padded[VN_Z];
    for (size_t i = 0; i < config->middle_count; i++) {
        const vn_middle_config *layer = &config->middle[i];
        VN_TRY(check_window(layer, i, error));
        if (i > 0 && layer->kind != VN_EXACT && layer[-1].kind == VN_EXACT)
            return VN_FAIL(error, VN_BAD_INPUT, "middle[%zu].kind must be exact, as the layer before it is", i);
        if (layer->residual && (i == 0 || layer->kind != VN_GIVEN_SITES || layer[-1].channels != layer->channels))
            return VN_FAIL(error, VN_BAD_INPUT,
                           "middle[%zu] is residual, so it must be submanifold, and follow a layer of its channels", i);

        size_t padded = depth + 2 * layer->padding_zyx[VN_Z];
        if (padded < layer->kernel_zyx[VN_Z])
            return VN_FAIL(error, VN_BAD_INPUT,
                           "middle[%zu].kernel_zyx is deeper than the %zu cells that are left along z; use a taller "
                           "range, smaller voxels.size or more padding",
                           i, depth);
        depth = (padded - layer->kernel_zyx[VN_Z]) / layer->stride_zyx[VN_Z] + 1;
    }
    return VN_OK;
}

static vn_status check_bev_backbone(const vn_config *config, vn_error *error)
{
    const vn_deconv_config *first = &config->bev_blocks[0].deconv;
    const size_t coarsest = first->shrinks ? first->stride : 1;
    size_t growth = first->shrinks ? 1 : first->stride; /* that a stage needs, times `coarsest` */
    for (size_t i = 0; i < config->bev_block_count; i++) {
        const vn_deconv_config *up = &config->bev_blocks[i].deconv;
        growth *= i ? config->bev_blocks[i].stride : 1;
        if (up->shrinks ? up->stride * growth != coarsest : up->stride * coarsest != growth)
            return VN_FAIL(error, VN_BAD_INPUT, "stages[%zu].up.stride must be %g, to give the first stage's map size",
                           i, up->shrinks ? (double)coarsest / (double)growth : (double)growth / (double)coarsest);
        if (up->kernel < up->stride || (up->kernel - up->stride) % 2)
            return VN_FAIL(error, VN_BAD_INPUT, "stages[%zu].up.kernel must be its stride, or an even number more", i);
    }
    return VN_OK;
}

vn_status vn_config_check(const vn_config *config, vn_error *error)
{
    if (config->optimiser.schedule == VN_ONE_CYCLE && config->optimiser.momentum >= 0.95)
        return VN_FAIL(error, VN_BAD_INPUT, "optimiser.momentum must be below 0.95, as one_cycle adds up to 0.05");

    if (vn_extra_count(config->extra_features) > VN_MAX_EXTRAS)
        return VN_FAIL(error, VN_BAD_INPUT, "extra_features has more names than the limit of %d", VN_MAX_EXTRAS);
    if (config->nms.max_boxes < vn_count_bits(vn_config_tasks(config)))
        return VN_FAIL(error, VN_BAD_INPUT, "suppression.max_boxes must give each task a box");

    VN_TRY(vn_head_check(config, error));
    VN_TRY(check_grid(config, error));
    VN_TRY(check_middle(config, error));
    VN_TRY(check_classes(config, error));
    return check_bev_backbone(config, error);
}

bool vn_box_is_in_range(const vn_config *config, const vn_box *box)
{
    const double *lower = config->range;
    const double *upper = config->range + 3;
    return box->x >= lower[0] && box->x < upper[0] && box->y >= lower[1] && box->y < upper[1] &&
           box->z + box->height / 2 > lower[2] && box->z - box->height / 2 < upper[2];
}

bool vn_config_uses_intensity(const vn_config *config)
{
    return config->encoder.intensity && config->sensor.intensity_scale != VN_NO_INTENSITY;
}

void vn_config_settle_intensity(vn_config *config)
{
    config->encoder.intensity = vn_config_uses_intensity(config);
}

uint32_t vn_config_tasks(const vn_config *config)
{
    uint32_t tasks = 0;
    for (size_t i = 0; i < config->class_count; i++)
        tasks |= 1U << config->classes[i].task;
    return tasks;
}

vn_sensor_parts vn_config_estimated(const vn_config *config)
{
    vn_sensor_parts parts = config->estimate;
    parts.intensity_scale &= vn_config_uses_intensity(config);
    return parts;
}

size_t vn_config_find_class(const vn_config *config, const char *name)
{
    size_t found = 0;
    while (found < config->class_count && strcasecmp(config->classes[found].name, name) != 0)
        found++;
    return found;
}

size_t vn_config_training_voxels(const vn_config *config)
{
    const vn_voxel_config *voxels = &config->voxels;
    return voxels->max_training_count ? vn_min(voxels->max_training_count, voxels->max_count) : voxels->max_count;
}

vn_augmentation vn_config_augmentation(const vn_config *config)
{
    vn_augmentation augmentation = config->augmentation;
    for (size_t i = 0; i < config->class_count; i++)
        augmentation.paste_up_to[i] = config->classes[i].paste_up_to;
    return augmentation;
}
