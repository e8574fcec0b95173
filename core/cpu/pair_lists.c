#include "core/cpu/pair_lists.h"

#include "core/cpu/path.h"

void vn_pairs_start(vn_pairs *pairs, const vn_pairing *pairing, size_t begin, size_t end)
{
    assert(end - begin <= VN_TILE_ROWS);
    pairs->pairing = pairing;
    pairs->begin = begin;
    pairs->rows = end - begin;
    pairs->lines_of = SIZE_MAX;

    for (vn_walk walk = vn_walk_over(pairing->output, begin, pairing->axes ? end : begin); vn_walk_next(&walk);) {
        pairs->sample[walk.row - begin] = (uint32_t)walk.sample;
        for (size_t axis = 0; axis < VN_AXES; axis++)
            pairs->at[axis][walk.row - begin] = (uint16_t)walk.at[axis];
    }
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
