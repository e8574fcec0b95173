#include "core/pairs.h"

size_t vn_pairing_taps(const vn_pairing *pairing)
{
    const vn_axis_map *axes = pairing->axes;
    return axes ? axes[VN_Z].taps * axes[VN_Y].taps * axes[VN_X].taps : 1;
}

size_t vn_pairing_fan(const vn_pairing *pairing)
{
    const vn_axis_map *axes = pairing->axes;
    return axes ? axes[VN_Z].fan * axes[VN_Y].fan * axes[VN_X].fan : 1;
}

/* One column of each axis's table: the source of coordinate i is sources[axis][i * stride[axis]]. */
typedef struct {
    const uint32_t *sources[VN_AXES];
    size_t stride[VN_AXES];
} columns;

static columns columns_of(const vn_axis_map *axes, size_t tap, size_t branch)
{
    columns result;
    for (size_t axis = VN_AXES; axis-- > 0;) {
        result.sources[axis] = vn_axis_sources(&axes[axis], 0, tap % axes[axis].taps) + branch % axes[axis].fan;
        result.stride[axis] = axes[axis].taps * axes[axis].fan;
        tap /= axes[axis].taps;
        branch /= axes[axis].fan;
    }
    return result;
}

static uint32_t source_of(const columns *table, size_t axis, const vn_walk *walk)
{
    return table->sources[axis][walk->at[axis] * table->stride[axis]];
}

static void add_pairs(const vn_sites *input, const columns *table, vn_walk walk, vn_pairs *pairs)
{
    while (vn_walk_next(&walk)) {
        uint32_t z = source_of(table, VN_Z, &walk);
        uint32_t y = source_of(table, VN_Y, &walk);
        size_t line = vn_line_at(input, walk.sample, z, y);
        if (z >= input->extent[VN_Z] || y >= input->extent[VN_Y] || vn_line_is_empty(input, line)) {
            vn_walk_skip_line(&walk);
            continue;
        }

        uint32_t x = source_of(table, VN_X, &walk);
        uint32_t row = x >= input->extent[VN_X] ? VN_NONE : vn_row_at(input, line, x);
        if (row != VN_NONE) {
            pairs->inputs[pairs->count] = row;
            pairs->outputs[pairs->count++] = (uint32_t)walk.row;
        }
    }
}

void vn_pairs_find(const vn_pairing *pairing, size_t tap, size_t begin, size_t end, vn_pairs *pairs)
{
    pairs->count = 0;
    if (!pairing->axes) {
        for (size_t row = begin; row < end; row++, pairs->count++)
            pairs->inputs[pairs->count] = pairs->outputs[pairs->count] = (uint32_t)row;
        return;
    }

    for (size_t branch = 0; branch < vn_pairing_fan(pairing); branch++) {
        columns table = columns_of(pairing->axes, tap, branch);
        add_pairs(pairing->input, &table, vn_walk_over(pairing->output, begin, end), pairs);
    }
}
