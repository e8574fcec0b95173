/* Sums across threads. Nothing relies on doubles or the size of a warp, and every sum has a fixed order, so a
 * device gives the same bits each time.
 *
 * A sum across groups is finished in the same launch, by whichever of them is the last to store its part. No group
 * returns early, or skips a barrier: on PoCL 3.1 that makes the sums depend on the order of the groups. */

/* Whether this group is the last of `count` to get here, and so sees what all have stored, through `fresh`. */
FUNCTION bool arrives_last(IN_SHARED uint32_t *verdict, GLOBAL uint32_t *tally, uint32_t count)
{
    FENCE();
    BARRIER();
    if (THREAD == 0) {
        *verdict = count == 1 || (count > 1 && add_atomically(tally, 1) == count - 1);
        if (*verdict && count > 1)
            *tally = 0;
        FENCE();
    }
    BARRIER();
    return *verdict;
}

FUNCTION float fresh(const GLOBAL float *value)
{
    return *(const volatile GLOBAL float *)value;
}

/* Wide numbers: each operation also finds its own rounding error (Dekker, 1971). The compiler must not fuse them. */

typedef vn_gpu_wide wide;

FUNCTION GLOBAL wide *wides_of(matrix m)
{
    return (GLOBAL wide *)m.data;
}

FUNCTION wide fresh_wide(const GLOBAL wide *value)
{
    wide result = {fresh(&value->high), fresh(&value->low)};
    return result;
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

/* Sums over all sites, for the thread's channel. Each group has one part of each of two sums. In the last to arrive,
 * the first band gets the whole sums, and true. */
FUNCTION bool finish_two_sums(IN_SHARED wide *room, IN_SHARED uint32_t *verdict, GLOBAL uint32_t *tallies,
                              matrix partial_sums, wide sums[2])
{
    const bool works = CHANNEL < partial_sums.columns;
    for (uint32_t i = 0; i < 2; i++) {
        sums[i] = sum_over_group(room, sums[i], VN_GPU_LANES);
        if (works && BAND == 0)
            wides_of(partial_sums)[index_in(partial_sums, 2 * GROUP_X + i, CHANNEL)] = sums[i];
    }

    const bool last = arrives_last(verdict, tallies + GROUP_Y, GROUPS_X);
    for (uint32_t i = 0; i < 2; i++) {
        sums[i] = widen(0);
        for (uint32_t part = BAND; works && last && part < GROUPS_X; part += VN_GPU_BANDS)
            sums[i] = plus(sums[i], fresh_wide(wides_of(partial_sums) + index_in(partial_sums, 2 * part + i, CHANNEL)));
        sums[i] = sum_over_group(room, sums[i], VN_GPU_LANES);
    }
    return works && last && BAND == 0;
}

/* They go to `kept`, and are added to `result`, if those have a row for them. */
FUNCTION void hand_over_sums(const wide sums[2], matrix kept, matrix result)
{
    for (uint32_t i = 0; i < 2; i++) {
        if (i < kept.rows)
            wides_of(kept)[index_in(kept, i, CHANNEL)] = sums[i];
        if (i < result.rows)
            put(result, i, CHANNEL, narrow(sums[i]), true);
    }
}

/* Sums by region. Rows cannot add to their region without atomics, so a group goes through a part of one region's
 * sites, a turn of its own size at a time. A small region has fewer parts than the grid has room for. */

/* The sites of one region, in the whole batch. Along each axis, they have `size` of its members from `first` on. */
typedef struct {
    site first, size;
    uint32_t count;
} region_sites;

FUNCTION region_sites sites_of_region(const vn_gpu_tensor tensor, const GLOBAL uint32_t *tables, uint32_t region)
{
    const GLOBAL uint32_t *z =
        tables + tensor.regions.z.first_member + region / tensor.regions.x.count / tensor.regions.y.count;
    const GLOBAL uint32_t *y =
        tables + tensor.regions.y.first_member + region / tensor.regions.x.count % tensor.regions.y.count;
    const GLOBAL uint32_t *x = tables + tensor.regions.x.first_member + region % tensor.regions.x.count;
    region_sites sites = {{0, z[0], y[0], x[0]}, {tensor.sites.samples, z[1] - z[0], y[1] - y[0], x[1] - x[0]}, 0};
    sites.count = sites.size.sample * sites.size.z * sites.size.y * sites.size.x;
    return sites;
}

FUNCTION site member_of(const vn_gpu_tensor tensor, const GLOBAL uint32_t *tables, region_sites sites, uint32_t index)
{
    uint32_t line = index / sites.size.x;
    uint32_t plane = line / sites.size.y;
    site at = {plane / sites.size.z, tables[tensor.regions.z.members + sites.first.z + plane % sites.size.z],
               tables[tensor.regions.y.members + sites.first.y + line % sites.size.y],
               tables[tensor.regions.x.members + sites.first.x + index % sites.size.x]};
    return at;
}

FUNCTION uint32_t parts_of(const vn_gpu_rows call, region_sites sites)
{
    return lesser(call.parts, divide_up(sites.count, VN_GPU_GROUP));
}

/* As finish_two_sums, for the group's region. */
FUNCTION bool finish_region_sum(const vn_gpu_rows call, IN_SHARED wide *room, IN_SHARED uint32_t *verdict,
                                GLOBAL uint32_t *tallies, matrix partial_sums, region_sites sites, wide *sum)
{
    const uint32_t region = GROUP_X / call.parts;
    const uint32_t parts = parts_of(call, sites);
    const bool works = CHANNEL < partial_sums.columns;
    *sum = sum_over_group(room, *sum, VN_GPU_LANES);
    if (works && BAND == 0)
        store(partial_sums, GROUP_X, CHANNEL, narrow(*sum));

    const bool last = arrives_last(verdict, tallies + GROUP_Y * (GROUPS_X / call.parts) + region,
                                   GROUP_X % call.parts < parts ? parts : 0);
    *sum = widen(0);
    for (uint32_t part = BAND; works && last && part < parts; part += VN_GPU_BANDS)
        *sum = plus(
            *sum, widen(fresh(floats_of(partial_sums) + index_in(partial_sums, region * call.parts + part, CHANNEL))));
    *sum = sum_over_group(room, *sum, VN_GPU_LANES);
    return works && last && BAND == 0;
}
