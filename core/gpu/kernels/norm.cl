/* Norms, and densifying: the work that goes by row and by class. core/cpu/paths/norm_rows.h explains the sums.
 *
 * The grid is parts of the rows, by groups of channels. A thread keeps to one channel. */

/* Within a kernel: the rows that hold values, and the number of those that hold differences. */
#define BASES(active, by_class) MATRIX(call.x.background.rows ? (by_class) : (active))
#define DIFFERENCES (call.x.background.rows ? call.x.rows.rows : 0)

/* The sites of one class, in the whole batch. Along each axis, they have so many coordinates from `first` on. */
typedef struct {
    site first, size;
    uint32_t count;
} class_sites;

FUNCTION class_sites sites_of_class(const vn_gpu_tensor t, const GLOBAL uint32_t *tables, uint32_t class_index)
{
    const GLOBAL uint32_t *z = tables + t.z.first_member + class_index / t.x.count / t.y.count;
    const GLOBAL uint32_t *y = tables + t.y.first_member + class_index / t.x.count % t.y.count;
    const GLOBAL uint32_t *x = tables + t.x.first_member + class_index % t.x.count;
    class_sites c = {{0, z[0], y[0], x[0]}, {t.sites.samples, z[1] - z[0], y[1] - y[0], x[1] - x[0]}, 0};
    c.count = c.size.sample * c.size.z * c.size.y * c.size.x;
    return c;
}

FUNCTION site member_of(const vn_gpu_tensor t, const GLOBAL uint32_t *tables, class_sites c, uint32_t index)
{
    uint32_t line = index / c.size.x;
    uint32_t plane = line / c.size.y;
    site at = {plane / c.size.z, tables[t.z.members + c.first.z + plane % c.size.z],
               tables[t.y.members + c.first.y + line % c.size.y], tables[t.x.members + c.first.x + index % c.size.x]};
    return at;
}

/* How many sites a row of values stands for. */
FUNCTION uint32_t weight_of(const vn_gpu_tensor t, const GLOBAL uint32_t *tables, uint32_t row)
{
    return t.background.rows ? sites_of_class(t, tables, row).count : 1;
}

/* Sums over all sites: each part's, and then theirs. */

FUNCTION void store_two_sums(IN_SHARED wide *room, matrix partial_sums, wide first, wide second)
{
    first = sum_over_group(room, first, VN_GPU_LANES);
    second = sum_over_group(room, second, VN_GPU_LANES);
    if (BAND == 0 && CHANNEL < partial_sums.columns) {
        wides_of(partial_sums)[index_in(partial_sums, 2 * GROUP_X, CHANNEL)] = first;
        wides_of(partial_sums)[index_in(partial_sums, 2 * GROUP_X + 1, CHANNEL)] = second;
    }
}

/* A group takes one of the two sums. It goes to `sums`, and is added to `result`, if they have a row for it. */
KERNEL(finish_sums, vn_gpu_rows)
{
    SHARED wide room[VN_GPU_GROUP];
    const matrix partial_sums = MATRIX(call.partial_sums);
    const bool works = CHANNEL < partial_sums.columns;
    wide sum = widen(0);
    for (uint32_t part = BAND; works && part < call.parts; part += VN_GPU_BANDS)
        sum = plus(sum, wides_of(partial_sums)[index_in(partial_sums, 2 * part + GROUP_X, CHANNEL)]);
    sum = sum_over_group(room, sum, VN_GPU_LANES);

    if (works && BAND == 0 && GROUP_X < call.sums.rows)
        wides_of(MATRIX(call.sums))[GROUP_X * call.sums.stride + CHANNEL] = sum;
    if (works && BAND == 0 && GROUP_X < call.result.rows)
        put(MATRIX(call.result), GROUP_X, CHANNEL, narrow(sum), true);
}

KERNEL(norm_sums, vn_gpu_rows)
{
    SHARED wide room[VN_GPU_GROUP];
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
            float base = load(bases, GRID(call.x.sites).places[row].class_index, CHANNEL);
            sum = plus(sum, difference);
            squares = plus(squares, times(difference, plus(difference, widen(2 * base))));
        }
    }
    store_two_sums(room, MATRIX(call.partial_sums), sum, squares);
}

FUNCTION wide mean_of(const vn_gpu_rows call, matrix sums, uint32_t row, uint32_t channel)
{
    return times(wides_of(sums)[index_in(sums, row, lesser(channel, sums.columns - 1))], call.inverse_count);
}

KERNEL(norm_moments, vn_gpu_rows)
{
    FOR_ITEMS (channel, call.sums.columns) {
        wide mean = mean_of(call, MATRIX(call.sums), 0, channel);
        wide square = mean_of(call, MATRIX(call.sums), 1, channel);
        float variance = narrow(plus(square, times(mean, times(mean, widen(-1)))));
        store(MATRIX(call.norm.moments), 0, channel, narrow(mean));
        store(MATRIX(call.norm.moments), 1, channel, variance < 0 ? 0 : variance);
    }
}

KERNEL(norm_track, vn_gpu_rows)
{
    const matrix running = MATRIX(call.result);
    FOR_ITEMS (channel, running.columns) {
        float mean = load(MATRIX(call.norm.moments), 0, channel);
        float variance = load(MATRIX(call.norm.moments), 1, channel) * call.unbias;
        if (isfinite(variance)) {
            put(running, 0, channel, call.momentum * (mean - load(running, 0, channel)), true);
            put(running, 1, channel, call.momentum * (variance - load(running, 1, channel)), true);
        }
    }
}

KERNEL(activate_differences, vn_gpu_rows)
{
    const scaling k = SCALING(call.norm, CHANNEL);
    FOR_ROWS (row, CHANNEL < call.x.rows.columns ? call.x.rows.rows : 0) {
        float base = load(MATRIX(call.x.background), GRID(call.x.sites).places[row].class_index, CHANNEL);
        float difference = load(MATRIX(call.x.rows), row, CHANNEL);
        store(MATRIX(call.result), row, CHANNEL, activated_difference(k, base, difference));
    }
}

KERNEL(activate_bases, vn_gpu_rows)
{
    const scaling k = SCALING(call.norm, CHANNEL);
    const matrix bases = BASES(call.x.rows, call.x.background);
    FOR_ROWS (row, CHANNEL < bases.columns ? bases.rows : 0)
        store(BASES(call.result, call.result_background), row, CHANNEL, activated(k, load(bases, row, CHANNEL)));
}

/* The norm's gradient. */

FUNCTION float gated(scaling k, float x, float dy)
{
    return x * k.scale + k.shift > 0 ? dy : 0;
}

FUNCTION float normalised(scaling k, float x)
{
    return (x - k.mean) * k.inverse_deviation;
}

KERNEL(norm_gradient_sums, vn_gpu_rows)
{
    SHARED wide room[VN_GPU_GROUP];
    const scaling k = SCALING(call.norm, CHANNEL);
    const matrix bases = BASES(call.x.rows, call.x.background);
    wide projection = widen(0);
    wide sum = widen(0);

    if (CHANNEL < bases.columns) {
        FOR_ROWS (row, bases.rows) {
            float base = load(bases, row, CHANNEL);
            float passed = gated(k, base, load(BASES(call.dy, call.dy_background), row, CHANNEL));
            projection = plus(projection, widen(passed * normalised(k, base)));
            sum = plus(sum, widen(passed));
        }
        FOR_ROWS (row, DIFFERENCES) {
            float base = load(bases, GRID(call.x.sites).places[row].class_index, CHANNEL);
            float value = base + load(MATRIX(call.x.rows), row, CHANNEL);
            float gradient = load(MATRIX(call.dy), row, CHANNEL);
            float passed = gated(k, value, gradient);
            float counted = gated(k, base, gradient);
            projection = plus(projection, widen(passed * normalised(k, value) - counted * normalised(k, base)));
            sum = plus(sum, widen(passed - counted));
        }
    }
    store_two_sums(room, MATRIX(call.partial_sums), projection, sum);
}

typedef struct {
    scaling k;
    float mean_projection, mean_gradient;
} slopes;

#define SLOPES slopes_of(call, SCALING(call.norm, CHANNEL), MATRIX(call.sums))

FUNCTION slopes slopes_of(const vn_gpu_rows call, scaling k, matrix sums)
{
    slopes s = {k, narrow(mean_of(call, sums, 0, CHANNEL)), narrow(mean_of(call, sums, 1, CHANNEL))};
    return s;
}

/* At `weight` sites of value x, whose output gradients add up to dy. */
FUNCTION float input_gradient(slopes s, float x, float dy, float weight)
{
    return s.k.scale * (gated(s.k, x, dy) - weight * (s.mean_gradient + normalised(s.k, x) * s.mean_projection));
}

/* Sums by class. Rows cannot add to their class without atomics, so a group goes through a part of one class's sites,
 * a turn of its own size at a time. A small class has fewer parts than the grid has room for. Its spare groups do not
 * return early: on PoCL 3.1, a return before a barrier makes the sums depend on the order of the groups. */

FUNCTION uint32_t parts_of(const vn_gpu_rows call, class_sites c)
{
    return lesser(call.parts, divide_up(c.count, VN_GPU_GROUP));
}

FUNCTION float sum_of_class(const vn_gpu_rows call, matrix partial_sums, class_sites c, uint32_t class_index)
{
    wide sum = widen(0);
    for (uint32_t part = 0; part < parts_of(call, c); part++)
        sum = plus(sum, widen(load(partial_sums, class_index * call.parts + part, CHANNEL)));
    return narrow(sum);
}

FUNCTION void store_class_sum(IN_SHARED wide *room, matrix partial_sums, wide sum)
{
    sum = sum_over_group(room, sum, VN_GPU_LANES);
    if (BAND == 0 && CHANNEL < partial_sums.columns)
        store(partial_sums, GROUP_X, CHANNEL, narrow(sum));
}

/* The active rows' gradients, and the sums of what they change. */
KERNEL(norm_gradient_by_class, vn_gpu_rows)
{
    SHARED wide room[VN_GPU_GROUP];
    SHARED uint32_t rows[VN_GPU_GROUP];
    const class_sites c = sites_of_class(call.x, tables, GROUP_X / call.parts);
    const bool works = CHANNEL < call.x.rows.columns;
    const slopes s = SLOPES;
    const float base = works ? load(MATRIX(call.x.background), GROUP_X / call.parts, CHANNEL) : 0;
    wide change = widen(0);
    for (uint32_t turn = GROUP_X % call.parts; turn < divide_up(c.count, VN_GPU_GROUP); turn += call.parts) {
        uint32_t index = turn * VN_GPU_GROUP + THREAD;
        rows[THREAD] = index < c.count ? row_at(GRID(call.x.sites), member_of(call.x, tables, c, index)) : NONE;
        BARRIER();

        for (uint32_t i = BAND; works && i < VN_GPU_GROUP; i += VN_GPU_BANDS) {
            if (rows[i] == NONE)
                continue;
            float gradient = load(MATRIX(call.dy), rows[i], CHANNEL);
            float result = input_gradient(s, base + load(MATRIX(call.x.rows), rows[i], CHANNEL), gradient, 1);
            store(MATRIX(call.result), rows[i], CHANNEL, result);
            change = plus(change, widen(result - input_gradient(s, base, gradient, 1)));
        }
        BARRIER();
    }
    store_class_sum(room, MATRIX(call.partial_sums), change);
}

KERNEL(norm_gradient_of_bases, vn_gpu_rows)
{
    const slopes s = SLOPES;
    const matrix bases = BASES(call.x.rows, call.x.background);
    FOR_ROWS (row, CHANNEL < bases.columns ? bases.rows : 0) {
        float gradient = load(BASES(call.dy, call.dy_background), row, CHANNEL);
        float result = input_gradient(s, load(bases, row, CHANNEL), gradient, (float)weight_of(call.x, tables, row));
        if (call.x.background.rows)
            result += sum_of_class(call, MATRIX(call.partial_sums), sites_of_class(call.x, tables, row), row);
        store(BASES(call.result, call.result_background), row, CHANNEL, result);
    }
}

/* Densifying. In the gradient's three kernels, `dy` is dense and `x` is written. */

KERNEL(densify, vn_gpu_rows)
{
    const matrix dense = MATRIX(call.result);
    FOR_ROWS (cell, CHANNEL < dense.columns ? dense.rows : 0) {
        site at = site_at(call.x.sites, cell);
        uint32_t row = row_at(GRID(call.x.sites), at);
        float value = call.accumulate ? load(dense, cell, CHANNEL) : 0;
        if (call.x.background.rows)
            value += load(MATRIX(call.x.background), class_at(call.x, tables, at), CHANNEL);
        store(dense, cell, CHANNEL, row == NONE ? value : value + load(MATRIX(call.x.rows), row, CHANNEL));
    }
}

KERNEL(gather_active, vn_gpu_rows)
{
    FOR_ROWS (row, CHANNEL < call.dy.columns ? call.x.rows.rows : 0)
        store(MATRIX(call.x.rows), row, CHANNEL, load(MATRIX(call.dy), cell_of_row(GRID(call.x.sites), row), CHANNEL));
}

KERNEL(sum_by_class, vn_gpu_rows)
{
    SHARED wide room[VN_GPU_GROUP];
    const class_sites c = sites_of_class(call.x, tables, GROUP_X / call.parts);
    wide sum = widen(0);
    const uint64_t count = CHANNEL < call.dy.columns && GROUP_X % call.parts < parts_of(call, c) ? c.count : 0;
    for (uint64_t i = GROUP_X % call.parts * VN_GPU_BANDS + BAND; i < count; i += parts_of(call, c) * VN_GPU_BANDS)
        sum = plus(sum, widen(load(MATRIX(call.dy), cell_at(call.x.sites, member_of(call.x, tables, c, i)), CHANNEL)));
    store_class_sum(room, MATRIX(call.partial_sums), sum);
}

KERNEL(finish_classes, vn_gpu_rows)
{
    FOR_ROWS (row, CHANNEL < call.dy.columns ? call.x.background.rows : 0)
        store(MATRIX(call.x.background), row, CHANNEL,
              sum_of_class(call, MATRIX(call.partial_sums), sites_of_class(call.x, tables, row), row));
}
