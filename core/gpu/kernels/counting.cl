/* Whole numbers across threads. Their sums do not depend on the order, so here atomics are welcome. Every thread of the
 * group must call these functions, and `room` has a place for each. */

/* The sum over the threads before this one. */
FUNCTION uint32_t sum_before(IN_SHARED uint32_t *room, uint32_t own)
{
    BARRIER();
    room[THREAD] = own;
    for (uint32_t apart = 1; apart < VN_GPU_GROUP; apart *= 2) {
        BARRIER();
        const uint32_t earlier = THREAD >= apart ? room[THREAD - apart] : 0;
        BARRIER();
        room[THREAD] += earlier;
    }
    BARRIER();
    return room[THREAD] - own;
}

FUNCTION uint32_t sum_of_all(IN_SHARED uint32_t *room, uint32_t own)
{
    BARRIER();
    room[0] = 0;
    BARRIER();
    if (own)
        add_atomically(room, own);
    BARRIER();
    return room[0];
}

FUNCTION void add_for_group(IN_SHARED uint32_t *room, GLOBAL uint32_t *counter, uint32_t own)
{
    const uint32_t sum = sum_of_all(room, own);
    if (THREAD == 0 && sum)
        add_atomically(counter, sum);
}

/* A running sum over a long list takes two kernels. The first adds each item to the total of its chunk. In the second,
 * a group takes a chunk, and each of its threads a stretch of that. */

typedef struct {
    uint32_t begin, end;
} stretch;

FUNCTION uint32_t chunk_of(uint32_t item, uint32_t items)
{
    return item / divide_up(items, VN_GPU_CHUNKS);
}

FUNCTION stretch stretch_of(uint32_t items)
{
    const uint32_t chunk = divide_up(items, VN_GPU_CHUNKS);
    const uint32_t each = divide_up(chunk, VN_GPU_GROUP);
    stretch own = {lesser(GROUP_X * chunk + lesser(THREAD * each, chunk), items),
                   lesser(GROUP_X * chunk + lesser((THREAD + 1) * each, chunk), items)};
    return own;
}

FUNCTION uint32_t sum_before_stretch(IN_SHARED uint32_t *room, const GLOBAL uint32_t *totals, uint32_t own)
{
    const uint32_t before_chunk = sum_of_all(room, THREAD < GROUP_X ? totals[THREAD] : 0);
    return before_chunk + sum_before(room, own);
}

/* Of so many different keys, the largest of the `wanted` least. It is found a byte at a time, from the top. */
FUNCTION uint64_t threshold_of(IN_SHARED uint32_t *room, IN_SHARED uint32_t *chosen, const GLOBAL uint64_t *keys,
                               uint32_t count, uint32_t wanted)
{
    const uint32_t rounds = count > wanted ? 8 : 0;
    uint64_t prefix = 0;
    for (uint32_t round = 0; round < rounds; round++) {
        const uint32_t shift = 56 - 8 * round;
        BARRIER();
        room[THREAD] = 0;
        BARRIER();
        for (uint32_t i = THREAD; i < count; i += VN_GPU_GROUP)
            if (keys[i] >> shift >> 8 == prefix)
                add_atomically(room + (keys[i] >> shift & 255), 1);
        BARRIER();

        const uint32_t own = room[THREAD];
        const uint32_t before = sum_before(room, own);
        if (before < wanted && wanted <= before + own) {
            chosen[0] = THREAD;
            chosen[1] = before;
        }
        BARRIER();
        prefix = prefix << 8 | chosen[0];
        wanted -= chosen[1];
    }
    return rounds ? prefix : ~(uint64_t)0;
}
