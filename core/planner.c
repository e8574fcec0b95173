/* Greedy by size: the largest buffer goes first, each into the lowest gap that holds it. */
#include "core/planner.h"

#include "core/memory.h"

static size_t end_of(const vn_lifetime *buffer)
{
    return vn_round_up(buffer->offset + buffer->bytes, VN_ARENA_ALIGNMENT);
}

/* `placed` is in order of offset. */
static size_t lowest_gap(const vn_lifetime *buffers, const size_t *placed, size_t count, const vn_lifetime *buffer,
                         size_t base)
{
    size_t offset = base;
    for (size_t i = 0; i < count; i++) {
        const vn_lifetime *other = &buffers[placed[i]];
        if (other->last_use < buffer->first_use || buffer->last_use < other->first_use)
            continue;
        if (offset + buffer->bytes <= other->offset)
            break;
        offset = vn_max(offset, end_of(other));
    }
    return offset;
}

size_t vn_place_buffers(vn_lifetime *buffers, size_t count, size_t base, size_t *order)
{
    base = vn_round_up(base, VN_ARENA_ALIGNMENT);
    for (size_t i = 0; i < count; i++) {
        size_t at = i;
        for (; at > 0 && buffers[order[at - 1]].bytes < buffers[i].bytes; at--)
            order[at] = order[at - 1];
        order[at] = i;
    }

    /* The front of `order` becomes the placed buffers, by offset; the rest wait, by size. */
    size_t arena = base;
    for (size_t placed = 0; placed < count; placed++) {
        size_t index = order[placed];
        vn_lifetime *buffer = &buffers[index];
        buffer->offset = lowest_gap(buffers, order, placed, buffer, base);
        arena = vn_max(arena, end_of(buffer));

        size_t at = placed;
        for (; at > 0 && buffers[order[at - 1]].offset > buffer->offset; at--)
            order[at] = order[at - 1];
        order[at] = index;
    }
    return arena;
}
