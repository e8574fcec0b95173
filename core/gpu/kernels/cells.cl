/* The few cells of a map that travel: a detection's best, and those at which the host teaches. */

/* Of a task's logits in a cell. */
FUNCTION float best_logit(const vn_gpu_picking call, matrix map, uint32_t cell, uint32_t places)
{
    float best = -INFINITY;
    for (uint32_t run = 0; run < call.scores; run += call.classes) {
        uint32_t winner = 0;
        for (uint32_t place = 1; call.compete && place < call.classes; place++)
            winner = load(map, cell, run + place) > load(map, cell, run + winner) ? place : winner;
        for (uint32_t place = 0; place < call.classes; place++)
            if (places >> place & 1 && (!call.compete || place == winner))
                best = fmax(best, load(map, cell, run + place));
    }
    return best;
}

/* Lists a key for each cell that passes: the higher its logit, and then the lower its number, the less. Here and
 * below, the grid's second dimension is the tasks. */
KERNEL(rank_cells, vn_gpu_picking)
{
    FOR_ITEMS (cell, call.map.rows) {
        const float logit = best_logit(call, MATRIX(call.map), cell, call.places[GROUP_Y]);
        const uint32_t bits = bits_of_float(logit + 0.0f);
        if (logit >= call.least_logit) {
            const uint32_t listed = add_atomically(words_of(MATRIX(call.passed)) + GROUP_Y, 1);
            ((GLOBAL uint64_t *)words_of(MATRIX(call.keys)))[GROUP_Y * call.map.rows + listed] =
                (uint64_t)(bits >> 31 ? bits : 0x7fffffff - bits) << 32 | cell;
        }
    }
}

/* One group for each task lists the best cells, and copies their rows. */
KERNEL(pick_cells, vn_gpu_picking)
{
    SHARED uint32_t room[VN_GPU_GROUP];
    SHARED uint32_t chosen[2];
    const GLOBAL uint64_t *keys = (GLOBAL uint64_t *)words_of(MATRIX(call.keys)) + GROUP_Y * call.map.rows;
    const uint32_t count = words_of(MATRIX(call.passed))[GROUP_Y];
    const uint32_t picked = lesser(count, call.cells.columns);
    const uint64_t threshold = threshold_of(room, chosen, keys, count, picked);
    GLOBAL uint32_t *cells = words_of(MATRIX(call.cells)) + GROUP_Y * call.cells.columns;

    uint32_t own = 0;
    for (uint32_t i = THREAD; i < count; i += VN_GPU_GROUP)
        own += keys[i] <= threshold;
    uint32_t place = sum_before(room, own);
    for (uint32_t i = THREAD; i < count; i += VN_GPU_GROUP)
        if (keys[i] <= threshold)
            cells[place++] = (uint32_t)keys[i];
    BARRIER();

    for (uint32_t i = BAND; i < picked; i += VN_GPU_BANDS)
        for (uint32_t column = LANE; column < call.map.columns; column += VN_GPU_LANES)
            store(MATRIX(call.rows), GROUP_Y * call.cells.columns + i, column,
                  load(MATRIX(call.map), cells[i], column));
    if (THREAD == 0)
        words_of(MATRIX(call.counts))[GROUP_Y] = picked;
}

/* Between listed rows of a matrix and a parcel of them. */
KERNEL(move_rows, vn_gpu_parcel)
{
    FOR_ROWS (i, CHANNEL < call.parcel.columns ? call.parcel.rows : 0) {
        const uint32_t row = words_of(MATRIX(call.listed))[i];
        if (call.unpacks)
            store(MATRIX(call.whole), row, CHANNEL, load(MATRIX(call.parcel), i, CHANNEL));
        else
            store(MATRIX(call.parcel), i, CHANNEL, load(MATRIX(call.whole), row, CHANNEL));
    }
}
