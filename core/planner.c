/* Greedy by size: the largest buffer goes first, each into the lowest gap that holds it. If that leaves too many gaps,
 * the buffers that ended up on top go earlier in the next attempt, by uneven amounts so that no order comes back. */
#include "core/planner.h"

#include "core/memory.h"
#include "core/random.h"

enum {
    ATTEMPTS = 48,
    TOP = 20, /* the part of the arena that counts as its top */
};

static size_t end_of(const vn_lifetime *buffer)
{
    return vn_round_up(buffer->offset + buffer->bytes, VN_ARENA_ALIGNMENT);
}

/* `placed` is in order of offset. */
static size_t lowest_gap(const vn_lifetime *buffers, const size_t *placed, size_t count, const vn_lifetime *buffer)
{
    size_t offset = buffer->floor;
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

static size_t place_by_urgency(vn_lifetime *buffers, size_t count, size_t *order)
{
    for (size_t i = 0; i < count; i++) {
        size_t at = i;
        for (; at > 0 && buffers[order[at - 1]].urgency < buffers[i].urgency; at--)
            order[at] = order[at - 1];
        order[at] = i;
    }

    /* The front of `order` becomes the placed buffers, by offset; the rest wait, by urgency. */
    size_t arena = 0;
    for (size_t placed = 0; placed < count; placed++) {
        size_t index = order[placed];
        vn_lifetime *buffer = &buffers[index];
        buffer->offset = lowest_gap(buffers, order, placed, buffer);
        arena = vn_max(arena, end_of(buffer));

        size_t at = placed;
        for (; at > 0 && buffers[order[at - 1]].offset > buffer->offset; at--)
            order[at] = order[at - 1];
        order[at] = index;
    }
    return arena;
}

size_t vn_place_buffers(vn_lifetime *buffers, size_t count, size_t goal, size_t *order)
{
    for (size_t i = 0; i < count; i++)
        buffers[i].urgency = buffers[i].bytes;

    size_t least = SIZE_MAX;
    for (size_t attempt = 0; attempt < ATTEMPTS; attempt++) {
        const size_t arena = place_by_urgency(buffers, count, order);
        if (arena <= goal)
            return arena;

        least = vn_min(least, arena);
        for (size_t i = 0; i < count; i++)
            if (end_of(&buffers[i]) > least - least / TOP)
                buffers[i].urgency += buffers[i].bytes / 8 * (vn_mix(attempt * count + i) % 16);
    }
    return vn_place_buffers(buffers, count, least, order);
}
