/* Places buffers in one arena, knowing only each one's size, first use and last use. */
#ifndef VN_CORE_PLANNER_H
#define VN_CORE_PLANNER_H

#include <stddef.h>

enum {
    VN_ARENA_ALIGNMENT = 256
};

typedef struct {
    size_t bytes;
    size_t first_use, last_use; /* steps, both included */
    size_t floor;               /* the least offset that it may have, aligned */
    size_t offset;              /* the result */
    size_t urgency;             /* the planner's own */
} vn_lifetime;

/* Sets every offset, so that no two buffers that are alive together overlap, and returns the arena's size. While that
 * is over `goal` it tries other orders, always the same few, and keeps the best. `order` is scratch for `count`
 * indices. */
size_t vn_place_buffers(vn_lifetime *buffers, size_t count, size_t goal, size_t *order);

#endif
