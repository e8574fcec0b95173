#include "layers/layout.h"

#include <string.h>

size_t vn_window_taps(const vn_window *window)
{
    return window->kernel[VN_Z] * window->kernel[VN_Y] * window->kernel[VN_X];
}

bool vn_window_equals(const vn_window *a, const vn_window *b)
{
    for (size_t axis = 0; axis < VN_AXES; axis++)
        if (a->kernel[axis] != b->kernel[axis] || a->stride[axis] != b->stride[axis] ||
            a->padding[axis] != b->padding[axis] || a->holes[axis] != b->holes[axis] ||
            a->end_padding[axis] != b->end_padding[axis])
            return false;
    return a->transposed == b->transposed;
}

size_t vn_window_extent(const vn_window *window, size_t axis, size_t input_extent)
{
    size_t span = window->kernel[axis] + (window->kernel[axis] - 1) * window->holes[axis];
    size_t padding = 2 * window->padding[axis];
    if (window->transposed) {
        size_t reach = (input_extent - 1) * window->stride[axis] + span + window->end_padding[axis];
        return reach > padding ? reach - padding : 0;
    }
    size_t padded = input_extent + padding + window->end_padding[axis];
    return padded >= span ? (padded - span) / window->stride[axis] + 1 : 0;
}

static vn_axis_map empty_map(size_t outputs, size_t taps, size_t fan, vn_pool *pool)
{
    vn_axis_map map = {outputs, taps, fan, .sources = vn_pool_take(pool, outputs * taps * fan, sizeof(uint32_t))};
    for (size_t i = 0; map.sources && i < outputs * taps * fan; i++)
        map.sources[i] = VN_NONE;
    return map;
}

static uint32_t source_of(const vn_window *window, size_t axis, size_t output, size_t tap, size_t input_extent)
{
    ptrdiff_t stride = (ptrdiff_t)window->stride[axis];
    ptrdiff_t offset = (ptrdiff_t)(tap * (window->holes[axis] + 1)) - (ptrdiff_t)window->padding[axis];
    ptrdiff_t source = (ptrdiff_t)output * stride + offset;
    if (window->transposed) {
        ptrdiff_t spread = (ptrdiff_t)output - offset;
        source = spread % stride == 0 ? spread / stride : -1;
    }
    return source >= 0 && (size_t)source < input_extent ? (uint32_t)source : VN_NONE;
}

static vn_axis_map site_map(const vn_window *window, size_t axis, size_t input_extent, size_t output_extent,
                            vn_pool *pool)
{
    vn_axis_map map = empty_map(output_extent, window->kernel[axis], 1, pool);
    for (size_t output = 0; map.sources && output < map.outputs; output++)
        for (size_t tap = 0; tap < map.taps; tap++)
            *vn_axis_sources(&map, output, tap) = source_of(window, axis, output, tap, input_extent);

    if (window->kernel[axis] == 3 && window->stride[axis] == 1 && window->padding[axis] == 1 && !window->holes[axis])
        map.slide = window->transposed ? -1 : 1;
    return map;
}

/* Output coordinates whose taps read the same input regions form one region. A parent with no background is zero
 * there, as padding is. */
static vn_axis_map region_map(vn_regions *regions, size_t axis, const vn_axis_map *sites, const vn_regions *parent,
                              vn_pool *pool)
{
    vn_axis_map map = empty_map(sites->outputs, sites->taps, 1, pool);
    regions->region_of[axis] = vn_pool_take(pool, sites->outputs, sizeof(uint32_t));
    map.outputs = 0;

    for (size_t output = 0; !pool->failed && output < sites->outputs; output++) {
        uint32_t *reads = vn_axis_sources(&map, map.outputs, 0);
        for (size_t tap = 0; tap < map.taps; tap++) {
            uint32_t source = *vn_axis_sources(sites, output, tap);
            reads[tap] = source != VN_NONE && parent->grid.rows ? parent->region_of[axis][source] : VN_NONE;
        }

        uint32_t region = 0;
        while (memcmp(vn_axis_sources(&map, region, 0), reads, map.taps * sizeof *reads) != 0)
            region++;
        map.outputs = vn_max(map.outputs, (size_t)region + 1);
        regions->region_of[axis][output] = region;
    }
    return map;
}

static void list_members(vn_regions *regions, size_t axis, size_t region_count, size_t extent, vn_pool *pool)
{
    uint32_t *members = regions->members[axis] = vn_pool_take(pool, extent, sizeof *members);
    uint32_t *first = regions->first_member[axis] = vn_pool_take(pool, region_count + 1, sizeof *first);

    uint32_t count = 0;
    for (size_t region = 0; !pool->failed && region < region_count; first[++region] = count)
        for (uint32_t coordinate = 0; coordinate < extent; coordinate++)
            if (regions->region_of[axis][coordinate] == region)
                members[count++] = coordinate;
}

/* The most outputs that read one input at one tap. `readers` is [inputs, taps] zeros. */
static size_t widest_fan(const vn_axis_map *map, uint32_t *readers)
{
    size_t fan = 1;
    for (size_t i = 0; i < map->outputs * map->taps; i++)
        if (map->sources[i] != VN_NONE)
            fan = vn_max(fan, ++readers[map->sources[i] * map->taps + i % map->taps]);
    return fan;
}

static vn_axis_map reversed(const vn_axis_map *map, size_t inputs, vn_pool *pool)
{
    uint32_t *readers = vn_pool_take(pool, inputs * map->taps, sizeof *readers);
    vn_axis_map result = empty_map(inputs, map->taps, pool->failed ? 1 : widest_fan(map, readers), pool);

    for (size_t i = 0; !pool->failed && i < map->outputs * map->taps; i++) {
        size_t input = map->sources[i];
        size_t tap = i % map->taps;
        if (input != VN_NONE)
            vn_axis_sources(&result, input, tap)[--readers[input * map->taps + tap]] = (uint32_t)(i / map->taps);
    }
    result.slide = -map->slide;
    return result;
}

/* Completes a link from its forward tables. */
static const vn_link *link_from(const vn_axis_map forward[VN_AXES], const size_t input[VN_AXES], vn_pool *pool)
{
    vn_link *link = vn_pool_take(pool, 1, sizeof *link);
    for (size_t axis = 0; link && axis < VN_AXES; axis++) {
        link->forward[axis] = forward[axis];
        link->backward[axis] = reversed(&forward[axis], input[axis], pool);
    }
    return link;
}

const vn_link *vn_link_of(const vn_window *window, const size_t input[VN_AXES], const size_t output[VN_AXES],
                          vn_pool *pool)
{
    vn_axis_map maps[VN_AXES];
    for (size_t axis = 0; axis < VN_AXES; axis++)
        maps[axis] = site_map(window, axis, input[axis], output[axis], pool);
    return link_from(maps, input, pool);
}

const vn_link *vn_link_within(const vn_regions *coarse, const vn_regions *fine, vn_pool *pool)
{
    vn_axis_map maps[VN_AXES];
    for (size_t axis = 0; axis < VN_AXES; axis++) {
        maps[axis] = empty_map(fine->grid.extent[axis], 1, 1, pool);
        for (size_t region = 0; !pool->failed && coarse->grid.rows && region < maps[axis].outputs; region++)
            maps[axis].sources[region] = coarse->region_of[axis][fine->members[axis][fine->first_member[axis][region]]];
    }
    return link_from(maps, coarse->grid.extent, pool);
}

void vn_layout_link(vn_layout *layout, const vn_layout *parent, vn_pool *pool)
{
    layout->site_link = vn_link_of(&layout->window, parent->extent, layout->extent, pool);
    if (!layout->exact || pool->failed)
        return;

    vn_axis_map maps[VN_AXES];
    for (size_t axis = 0; axis < VN_AXES; axis++) {
        maps[axis] = region_map(&layout->regions, axis, &layout->site_link->forward[axis], &parent->regions, pool);
        list_members(&layout->regions, axis, maps[axis].outputs, layout->extent[axis], pool);
    }
    layout->region_link = link_from(maps, parent->regions.grid.extent, pool);
    layout->regions.grid = vn_dense_sites(1, (size_t[]){maps[VN_Z].outputs, maps[VN_Y].outputs, maps[VN_X].outputs});
}
