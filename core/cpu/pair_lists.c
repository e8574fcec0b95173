#include "core/cpu/pair_lists.h"

#include "core/cpu/path.h"
#include "core/cpu/rows.h"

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

void vn_cpu_add_pairs(const vn_device *device, const vn_convolution *convolution)
{
    static const vn_row_room zeros;
    const vn_view output = convolution->output;

#pragma omp parallel for num_threads(device->threads) schedule(dynamic)
    for (size_t begin = 0; begin < output.rows; begin += VN_TILE_ROWS) {
        vn_pairs pairs;
        vn_pairs_start(&pairs, &convolution->pairing, begin, vn_min(begin + VN_TILE_ROWS, output.rows));
        for (size_t place = 0; !convolution->accumulate && place < pairs.rows; place++)
            vn_cpu_write(output, begin + place, zeros);

        for (size_t branch = 0; branch < vn_pairing_fan(pairs.pairing); branch++) {
            vn_row_room room;
            vn_cpu_path_of(device)->loops->find_pairs(&pairs, 0, branch);
            for (size_t i = 0; i < pairs.count; i++)
                vn_cpu_put(output, begin + pairs.outputs[i], vn_cpu_read(convolution->input, pairs.inputs[i], room),
                           true);
        }
    }
}
