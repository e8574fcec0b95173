/* Batch normalisation and activation. core/cpu/paths/norm_rows.h explains the sums.
 *
 * The grid is parts of the rows, by groups of channels. A thread keeps to one channel. */

/* Within a kernel: the rows that hold values, and the number of those that hold differences. */
#define BASES(active, by_region) MATRIX(call.x.background.rows ? (by_region) : (active))
#define DIFFERENCES (call.x.background.rows ? call.x.rows.rows : 0)

/* How many sites a row of values stands for. */
FUNCTION uint32_t weight_of(const vn_gpu_tensor tensor, const GLOBAL uint32_t *tables, uint32_t row)
{
    return tensor.background.rows ? sites_of_region(tensor, tables, row).count : 1;
}

FUNCTION void store_moments(const vn_gpu_rows call, matrix moments, matrix observed, uint32_t channel, wide sum,
                            wide squares)
{
    const wide mean = times(sum, call.inverse_count);
    const float variance = narrow(plus(times(squares, call.inverse_count), times(mean, times(mean, widen(-1)))));
    store(moments, 0, channel, narrow(mean));
    store(moments, 1, channel, variance < 0 ? 0 : variance);

    const float unbiased = (variance < 0 ? 0 : variance) * call.unbias;
    for (uint32_t row = 0; row < observed.rows; row++)
        store(observed, row, channel, isfinite(unbiased) ? (row ? unbiased : narrow(mean)) : NAN);
}

KERNEL(norm_sums, vn_gpu_rows)
{
    SHARED wide room[VN_GPU_GROUP];
    SHARED uint32_t verdict;
    const matrix bases = BASES(call.x.rows, call.x.background);
    wide sum = widen(0);
    wide squares = widen(0);

    if (CHANNEL < bases.columns) {
        FOR_ROWS (row, bases.rows) {
            wide base = widen(load(bases, row, CHANNEL));
            wide weighted = times(widen_count(weight_of(call.x, tables, row)), base);
            sum = plus(sum, weighted);
            squares = plus(squares, times(weighted, base));
        }
        FOR_ROWS (row, DIFFERENCES) {
            wide difference = widen(load(MATRIX(call.x.rows), row, CHANNEL));
            float base = load(bases, GRID(call.x.sites).places[row].region, CHANNEL);
            sum = plus(sum, difference);
            squares = plus(squares, times(difference, plus(difference, widen(2 * base))));
        }
    }

    wide sums[2] = {sum, squares};
    if (finish_two_sums(room, &verdict, tallies, MATRIX(call.partial_sums), sums)) {
        hand_over_sums(sums, MATRIX(call.sums), MATRIX(call.result));
        if (call.takes_moments)
            store_moments(call, MATRIX(call.norm.moments), MATRIX(call.observed), CHANNEL, sums[0], sums[1]);
    }
}

/* A lane beyond the last channel repeats it, as in scaling_of. */
FUNCTION wide mean_of(const vn_gpu_rows call, matrix sums, uint32_t row, uint32_t channel)
{
    return times(wides_of(sums)[index_in(sums, row, lesser(channel, sums.columns - 1))], call.inverse_count);
}

KERNEL(norm_moments, vn_gpu_rows)
{
    const matrix sums = MATRIX(call.sums);
    FOR_ITEMS (channel, sums.columns)
        store_moments(call, MATRIX(call.norm.moments), MATRIX(call.observed), channel, wides_of(sums)[channel],
                      wides_of(sums)[sums.stride + channel]);
}

KERNEL(norm_track, vn_gpu_rows)
{
    const matrix running = MATRIX(call.result);
    FOR_ITEMS (i, running.columns) {
        const float seen = load(MATRIX(call.observed), 0, i);
        if (seen == seen)
            put(running, 0, i, call.momentum * (seen - load(running, 0, i)), true);
    }
}

KERNEL(norm_activate, vn_gpu_rows)
{
    const scaling norm = SCALING(call.norm, CHANNEL);
    const matrix bases = BASES(call.x.rows, call.x.background);
    FOR_ROWS (row, CHANNEL < bases.columns && call.differences ? call.x.rows.rows : 0) {
        float base = load(bases, GRID(call.x.sites).places[row].region, CHANNEL);
        float difference = load(MATRIX(call.x.rows), row, CHANNEL);
        store(MATRIX(call.result), row, CHANNEL, activated_difference(norm, base, difference));
    }
    FOR_ROWS (row, CHANNEL < bases.columns && call.bases ? bases.rows : 0)
        store(BASES(call.result, call.result_background), row, CHANNEL, activated(norm, load(bases, row, CHANNEL)));
}

/* The norm's gradient. */

FUNCTION float gated(scaling norm, float x, float dy)
{
    return x * norm.scale + norm.shift > norm.least ? dy : 0;
}

FUNCTION float normalised(scaling norm, float x)
{
    return (x - norm.mean) * norm.inverse_deviation;
}

KERNEL(norm_gradient_sums, vn_gpu_rows)
{
    SHARED wide room[VN_GPU_GROUP];
    SHARED uint32_t verdict;
    const scaling norm = SCALING(call.norm, CHANNEL);
    const matrix bases = BASES(call.x.rows, call.x.background);
    wide projection = widen(0);
    wide sum = widen(0);

    if (CHANNEL < bases.columns) {
        FOR_ROWS (row, bases.rows) {
            float base = load(bases, row, CHANNEL);
            float passed = gated(norm, base, load(BASES(call.dy, call.dy_background), row, CHANNEL));
            projection = plus(projection, widen(passed * normalised(norm, base)));
            sum = plus(sum, widen(passed));
        }
        FOR_ROWS (row, DIFFERENCES) {
            float base = load(bases, GRID(call.x.sites).places[row].region, CHANNEL);
            float value = base + load(MATRIX(call.x.rows), row, CHANNEL);
            float gradient = load(MATRIX(call.dy), row, CHANNEL);
            float passed = gated(norm, value, gradient);
            float counted = gated(norm, base, gradient);
            projection = plus(projection, widen(passed * normalised(norm, value) - counted * normalised(norm, base)));
            sum = plus(sum, widen(passed - counted));
        }
    }

    wide sums[2] = {projection, sum};
    if (finish_two_sums(room, &verdict, tallies, MATRIX(call.partial_sums), sums))
        hand_over_sums(sums, MATRIX(call.sums), MATRIX(call.result));
}

typedef struct {
    scaling norm;
    float mean_projection, mean_gradient;
} slopes;

#define SLOPES slopes_of(call, SCALING(call.norm, CHANNEL), MATRIX(call.sums))

FUNCTION slopes slopes_of(const vn_gpu_rows call, scaling norm, matrix sums)
{
    slopes slope = {norm, sums.rows ? narrow(mean_of(call, sums, 0, CHANNEL)) : 0,
                    sums.rows ? narrow(mean_of(call, sums, 1, CHANNEL)) : 0};
    return slope;
}

/* At `weight` sites of value x, whose output gradients add up to dy. */
FUNCTION float input_gradient(slopes slope, float x, float dy, float weight)
{
    return slope.norm.scale * (gated(slope.norm, x, dy) -
                               weight * (slope.mean_gradient + normalised(slope.norm, x) * slope.mean_projection));
}

/* The active rows' gradients, and their region's, which has the sum of what they change. */
KERNEL(norm_gradient_by_region, vn_gpu_rows)
{
    SHARED wide room[VN_GPU_GROUP];
    SHARED uint32_t rows[VN_GPU_GROUP];
    SHARED uint32_t verdict;
    const region_sites sites = sites_of_region(call.x, tables, GROUP_X / call.parts);
    const bool works = CHANNEL < call.x.rows.columns;
    const slopes slope = SLOPES;
    const float base = works ? load(MATRIX(call.x.background), GROUP_X / call.parts, CHANNEL) : 0;
    wide change = widen(0);
    for (uint32_t turn = GROUP_X % call.parts; turn < divide_up(sites.count, VN_GPU_GROUP); turn += call.parts) {
        uint32_t index = turn * VN_GPU_GROUP + THREAD;
        rows[THREAD] = index < sites.count ? row_at(GRID(call.x.sites), member_of(call.x, tables, sites, index)) : NONE;
        BARRIER();

        for (uint32_t i = BAND; works && i < VN_GPU_GROUP; i += VN_GPU_BANDS) {
            if (rows[i] == NONE)
                continue;
            float gradient = load(MATRIX(call.dy), rows[i], CHANNEL);
            float result = input_gradient(slope, base + load(MATRIX(call.x.rows), rows[i], CHANNEL), gradient, 1);
            put(MATRIX(call.result), rows[i], CHANNEL, result, call.accumulate);
            change = plus(change, widen(result - input_gradient(slope, base, gradient, 1)));
        }
        BARRIER();
    }

    if (finish_region_sum(call, room, &verdict, tallies, MATRIX(call.partial_sums), sites, &change)) {
        const float gradient = load(MATRIX(call.dy_background), GROUP_X / call.parts, CHANNEL);
        put(MATRIX(call.result_background), GROUP_X / call.parts, CHANNEL,
            input_gradient(slope, base, gradient, (float)sites.count) + narrow(change), call.accumulate);
    }
}

/* With no background. */
KERNEL(norm_gradient_of_rows, vn_gpu_rows)
{
    const slopes slope = SLOPES;
    FOR_ROWS (row, CHANNEL < call.x.rows.columns ? call.x.rows.rows : 0)
        put(MATRIX(call.result), row, CHANNEL,
            input_gradient(slope, load(MATRIX(call.x.rows), row, CHANNEL), load(MATRIX(call.dy), row, CHANNEL), 1),
            call.accumulate);
}
