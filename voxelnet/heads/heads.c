/* The table of heads. */
#include "voxelnet/heads/head.h"

extern const vn_head_kind vn_anchor_head;

static const vn_head_kind *const heads[] = {&vn_anchor_head};

const vn_head_kind *vn_head_kind_of(const vn_config *config)
{
    (void)config;
    return heads[0];
}

vn_head_outputs vn_head_outputs_of(const vn_config *config)
{
    return vn_head_kind_of(config)->outputs(config);
}

size_t vn_head_output_start(const vn_head_outputs *outputs, size_t output)
{
    size_t start = 0;
    for (size_t i = 0; i < output; i++)
        start += outputs->items[i].channels;
    return start;
}
