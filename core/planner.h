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
    size_t offset;              /* the result */
} vn_lifetime;

/* Sets every offset, at `base` or above, so that no two buffers that are alive together overlap, and returns the
 * arena's size. `order` is scratch for `count` indices. */
size_t vn_place_buffers(vn_lifetime *buffers, size_t count, size_t base, size_t *order);

#endif
