/* Sums across threads. Nothing relies on doubles, atomics or the size of a warp, and every sum has a fixed order, so a
 * device gives the same bits each time. */

/* Wide numbers: each operation also finds its own rounding error (Dekker, 1971). The compiler must not fuse them. */

typedef vn_gpu_wide wide;

FUNCTION GLOBAL wide *wides_of(matrix m)
{
    return (GLOBAL wide *)m.data;
}

FUNCTION wide widen(float value)
{
    wide result = {value, 0};
    return result;
}

/* Exactly: each part has at most 24 bits. */
FUNCTION wide widen_count(uint32_t count)
{
    wide result = {(float)(count & ~0xffu), (float)(count & 0xff)};
    float high = result.high + result.low;
    result.low -= high - result.high;
    result.high = high;
    return result;
}

FUNCTION float narrow(wide a)
{
    return a.high + a.low;
}

FUNCTION wide plus(wide a, wide b)
{
    float sum = a.high + b.high;
    float share = sum - a.high;
    float rest = (a.high - (sum - share)) + (b.high - share) + (a.low + b.low);
    wide result = {sum + rest, rest - ((sum + rest) - sum)};
    return result;
}

FUNCTION wide times(wide a, wide b)
{
    float product = a.high * b.high;
    wide result = {product, fma(a.high, b.high, -product) + (a.high * b.low + a.low * b.high)};
    return result;
}

/* The sum over the threads whose numbers are equal modulo `width`, a power of 2. `room` has a place for each.
 * Every thread of the group must call it. */
FUNCTION wide sum_over_group(IN_SHARED wide *room, wide own, uint32_t width)
{
    BARRIER();
    room[THREAD] = own;
    for (uint32_t apart = VN_GPU_GROUP / 2; apart >= width; apart /= 2) {
        BARRIER();
        if (THREAD < apart)
            room[THREAD] = plus(room[THREAD], room[THREAD + apart]);
    }
    BARRIER();
    return room[THREAD % width];
}

/* The group's sum goes to its row of `totals`, for the host or a later kernel to add up. */
FUNCTION void store_total(IN_SHARED wide *room, matrix totals, wide own)
{
    wide total = sum_over_group(room, own, 1);
    if (THREAD == 0)
        wides_of(totals)[index_in(totals, GROUP_X, 0)] = total;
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

/* Sums by region. Rows cannot add to their region without atomics, so a group goes through a part of one region's
 * sites, a turn of its own size at a time. A small region has fewer parts than the grid has room for. Its spare groups
 * do not return early: on PoCL 3.1, a return before a barrier makes the sums depend on the order of the groups. */

/* The sites of one region, in the whole batch. Along each axis, they have `size` of its members from `first` on. */
typedef struct {
    site first, size;
    uint32_t count;
} region_sites;

FUNCTION region_sites sites_of_region(const vn_gpu_tensor tensor, const GLOBAL uint32_t *tables, uint32_t region)
{
    const GLOBAL uint32_t *z = tables + tensor.z.first_member + region / tensor.x.count / tensor.y.count;
    const GLOBAL uint32_t *y = tables + tensor.y.first_member + region / tensor.x.count % tensor.y.count;
    const GLOBAL uint32_t *x = tables + tensor.x.first_member + region % tensor.x.count;
    region_sites sites = {{0, z[0], y[0], x[0]}, {tensor.sites.samples, z[1] - z[0], y[1] - y[0], x[1] - x[0]}, 0};
    sites.count = sites.size.sample * sites.size.z * sites.size.y * sites.size.x;
    return sites;
}

FUNCTION site member_of(const vn_gpu_tensor tensor, const GLOBAL uint32_t *tables, region_sites sites, uint32_t index)
{
    uint32_t line = index / sites.size.x;
    uint32_t plane = line / sites.size.y;
    site at = {plane / sites.size.z, tables[tensor.z.members + sites.first.z + plane % sites.size.z],
               tables[tensor.y.members + sites.first.y + line % sites.size.y],
               tables[tensor.x.members + sites.first.x + index % sites.size.x]};
    return at;
}

FUNCTION uint32_t parts_of(const vn_gpu_rows call, region_sites sites)
{
    return lesser(call.parts, divide_up(sites.count, VN_GPU_GROUP));
}

FUNCTION float sum_of_region(const vn_gpu_rows call, matrix partial_sums, region_sites sites, uint32_t region)
{
    wide sum = widen(0);
    for (uint32_t part = 0; part < parts_of(call, sites); part++)
        sum = plus(sum, widen(load(partial_sums, region * call.parts + part, CHANNEL)));
    return narrow(sum);
}

FUNCTION void store_region_sum(IN_SHARED wide *room, matrix partial_sums, wide sum)
{
    sum = sum_over_group(room, sum, VN_GPU_LANES);
    if (BAND == 0 && CHANNEL < partial_sums.columns)
        store(partial_sums, GROUP_X, CHANNEL, narrow(sum));
}
