#include "core/cpu/pair_lists.h"

#include "core/cpu/path.h"

static vn_pair_reach reach_of(const vn_pairing *pairing, size_t x)
{
    const vn_axis_map *map = &pairing->axes[VN_X];
    const uint32_t *sources = vn_axis_sources(map, x, 0);
    uint32_t first = VN_NONE;
    uint32_t end = 0; /* VN_NONE + 1 is 0 too */
    for (size_t i = 0; i < map->taps * map->fan; i++) {
        first = sources[i] < first ? sources[i] : first;
        end = sources[i] + 1 > end ? sources[i] + 1 : end;
    }
    first = first < pairing->input->extent[VN_X] ? first : 0;
    return (vn_pair_reach){UINT64_MAX << first % VN_WORD_SITES & UINT64_MAX >> -end % VN_WORD_SITES,
                           (uint16_t)(first / VN_WORD_SITES), (uint16_t)x,
                           first / VN_WORD_SITES != (end - 1) / VN_WORD_SITES};
}

void vn_pairs_start(vn_pairs *pairs, const vn_pairing *pairing, size_t begin, size_t end)
{
    assert(end - begin <= VN_TILE_ROWS);
    pairs->pairing = pairing;
    pairs->begin = begin;
    pairs->rows = end - begin;
    pairs->lines_of = SIZE_MAX;
    pairs->lines = 0;
    if (!pairing->axes || pairing->listed.first)
        return;

    size_t line = SIZE_MAX;
    for (vn_walk walk = vn_walk_over(pairing->output, begin, end); vn_walk_next(&walk);) {
        pairs->lines += walk.line != line;
        assert(pairs->lines > 0);
        line = walk.line;
        pairs->line[pairs->lines - 1] = (vn_pair_line){(uint32_t)walk.sample, (uint16_t)walk.at[VN_Z],
                                                       (uint16_t)walk.at[VN_Y], (uint16_t)(walk.next_row - begin)};
        pairs->reach[walk.row - begin] = reach_of(pairing, walk.at[VN_X]);
    }
}

/* The first of some ascending rows that is not below `row`. */
static size_t first_from(const uint32_t *rows, size_t low, size_t high, size_t row)
{
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (rows[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void vn_pairs_look_up(vn_pairs *pairs, size_t tap)
{
    const vn_pair_list list = pairs->pairing->listed;
    const size_t first = first_from(list.outputs, list.first[tap], list.first[tap + 1], pairs->begin);
    const size_t last = vn_min(first + pairs->rows, list.first[tap + 1]);
    pairs->count = first_from(list.outputs, first, last, pairs->begin + pairs->rows) - first;

    memcpy(pairs->inputs, list.inputs + first, pairs->count * sizeof *list.inputs);
    for (size_t i = 0; i < pairs->count; i++)
        pairs->outputs[i] = list.outputs[first + i] - (uint32_t)pairs->begin;
}

size_t vn_pairs_count(const vn_pairing *pairing)
{
    size_t fan = vn_pairing_fan(pairing);
    size_t count = 0;
    vn_pairs pairs;
    for (size_t begin = 0; begin < pairing->output->rows; begin += VN_TILE_ROWS) {
        vn_pairs_start(&pairs, pairing, begin, vn_min(begin + VN_TILE_ROWS, pairing->output->rows));
        for (size_t list = 0; list < vn_pairing_taps(pairing) * fan; list++) {
            vn_plain_loops.find_pairs(&pairs, list / fan, list % fan);
            count += pairs.count;
        }
    }
    return count;
}

typedef struct {
    const vn_loops *loops;
    const vn_pairing *pairing;
    uint32_t *found;
    size_t part; /* of that, for each tile */
} listing;

/* Notes a tile's pairs in its own part of `found`, tap after tap: a count, the input rows, and then the output rows. */
static void note_tile(const void *context, vn_task task)
{
    const listing *job = context;
    const vn_pairing *pairing = job->pairing;
    const size_t begin = task.index * VN_TILE_ROWS;
    uint32_t *found = job->found + task.index * job->part;
    vn_pairs pairs;
    vn_pairs_start(&pairs, pairing, begin, vn_min(begin + VN_TILE_ROWS, pairing->output->rows));
    for (size_t tap = 0; tap < vn_pairing_taps(pairing); tap++, found += 2 * pairs.count) {
        job->loops->find_pairs(&pairs, tap, 0);
        *found++ = (uint32_t)pairs.count;
        for (size_t i = 0; i < pairs.count; i++) {
            found[i] = pairs.inputs[i];
            found[pairs.count + i] = (uint32_t)begin + pairs.outputs[i];
        }
    }
}

/* Moves each tap's entry of `ends` past the tile's pairs, which it copies there once the list has room. */
static void file_tile(const uint32_t *found, size_t taps, size_t *ends, const vn_pair_list *list)
{
    for (size_t tap = 0; tap < taps; tap++) {
        const size_t count = *found++;
        if (list->inputs) {
            memcpy(list->inputs + ends[tap], found, count * sizeof *found);
            memcpy(list->outputs + ends[tap], found + count, count * sizeof *found);
        }
        ends[tap] += count;
        found += 2 * count;
    }
}

vn_status vn_pairs_list(const vn_device *device, vn_pairing pairing, vn_pool *pool, vn_pair_list *list, vn_error *error)
{
    vn_sites in_raster_order = *pairing.input;
    in_raster_order.stored_at = NULL;
    pairing.input = &in_raster_order;

    const size_t taps = vn_pairing_taps(&pairing);
    const size_t tiles = vn_divide_up(pairing.output->rows, VN_TILE_ROWS);
    const size_t part = taps * (1 + 2 * VN_TILE_ROWS); /* most of which is never touched */
    *list = (vn_pair_list){.first = vn_pool_take(pool, taps + 2, sizeof(size_t))};
    VN_TRY(vn_pool_status(pool, error));
    uint32_t *found = (uint32_t *)device->kernels->allocate(device, tiles * part * sizeof *found, error);
    if (!found)
        return VN_NO_MEMORY;

    vn_parallel(device->threads, tiles, note_tile, &(listing){vn_cpu_path_of(device)->loops, &pairing, found, part});

    /* A counting sort by tap. */
    for (size_t tile = 0; tile < tiles; tile++)
        file_tile(found + tile * part, taps, list->first + 2, list);
    for (size_t tap = 0; tap < taps; tap++)
        list->first[tap + 2] += list->first[tap + 1];
    list->inputs = vn_pool_take_raw(pool, list->first[taps + 1], sizeof(uint32_t));
    list->outputs = vn_pool_take_raw(pool, list->first[taps + 1], sizeof(uint32_t));
    for (size_t tile = 0; !pool->failed && tile < tiles; tile++)
        file_tile(found + tile * part, taps, list->first + 1, list);

    device->kernels->release(device, (vn_buffer *)found);
    return vn_pool_status(pool, error);
}
