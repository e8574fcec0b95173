/* The table of heads. */
#include <strings.h>

#include "core/wording.h"
#include "voxelnet/heads/head.h"

static const vn_head_kind *const heads[] = {&vn_anchor_head, &vn_centre_head, &vn_centerpoint_head};

const vn_head_kind *vn_head_kind_of(const vn_config *config)
{
    for (size_t i = 0; i < VN_COUNT(heads); i++)
        if (!config->head[0] || strcasecmp(config->head, heads[i]->name) == 0)
            return heads[i];
    return NULL;
}

vn_status vn_head_check(const vn_config *config, vn_error *error)
{
    vn_listing names = {0};
    for (size_t i = 0; i < VN_COUNT(heads); i++)
        vn_listing_add(&names, "%s", heads[i]->name);
    return vn_head_kind_of(config) ? VN_OK : VN_FAIL(error, VN_BAD_INPUT, "head must be one of: %s", names.text);
}

vn_head_outputs vn_head_outputs_of(const vn_config *config)
{
    return vn_head_kind_of(config)->outputs(config);
}

size_t vn_head_channel_count(const vn_config *config)
{
    const vn_head_outputs outputs = vn_head_outputs_of(config);
    return vn_head_output_start(&outputs, outputs.count);
}

size_t vn_head_score_count(const vn_config *config)
{
    const vn_head_outputs outputs = vn_head_outputs_of(config);
    return vn_head_output_start(&outputs, 1 + outputs.more_scores);
}

bool vn_head_has_velocity(const vn_config *config)
{
    return config->tasks.velocity && vn_head_kind_of(config)->velocity;
}

size_t vn_head_output_start(const vn_head_outputs *outputs, size_t output)
{
    size_t start = 0;
    for (size_t i = 0; i < output; i++)
        start += outputs->items[i].channels;
    return start;
}

vn_cell_grid vn_cell_grid_of(const vn_head *head)
{
    const vn_config *config = head->config;
    const vn_grid voxels = vn_config_grid(config);
    vn_cell_grid grid = {.corner = {config->range[0], config->range[1]}, .count = {head->width, head->height}};
    for (size_t xy = 0; xy < 2; xy++)
        grid.size[xy] = config->voxels.size[xy] * (double)voxels.padded[VN_X - xy] / (double)grid.count[xy];
    return grid;
}

bool vn_values_are_tame(const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(values[i]) < 1e30F))
            return false;
    return true;
}
