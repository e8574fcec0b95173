/* Host memory: checked allocation, growing arrays, and pools that are freed at once. */
#ifndef VN_CORE_MEMORY_H
#define VN_CORE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/error.h"

#define VN_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define VN_MIB ((size_t)1 << 20)

static inline size_t vn_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t vn_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t vn_divide_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit;
}

static inline size_t vn_round_up(size_t value, size_t unit)
{
    return vn_divide_up(value, unit) * unit;
}

/* Zeroed memory for free(), also for a count of 0. NULL means VN_NO_MEMORY, and `error` says so. */
void *vn_allocate(size_t count, size_t size, vn_error *error);

/* Says in `error` that the system refused so much, and returns NULL. */
void *vn_allocation_refused(size_t count, size_t size, vn_error *error);

/* Fails with VN_NO_MEMORY if reading `name` takes more bytes than there is room for. A room of 0 is no limit. */
vn_status vn_check_room(const char *name, uint64_t bytes, size_t room, vn_error *error);

/* What is left of a room, which stays a limit. */
static inline size_t vn_room_after(size_t room, size_t bytes)
{
    return room > bytes ? room - bytes : room != 0;
}

/* `items` with room for at least `count`, moved if need be. On NULL, as above, `items` is still valid. */
void *vn_grow(void *items, size_t *capacity, size_t count, size_t size, vn_error *error);

enum {
    VN_BUMP_ALIGNMENT = 64
};

/* A bump allocator: it hands out another's memory from the front. With no memory it only counts, so one function can
 * both size some buffers and find them. */
typedef struct {
    char *memory;
    size_t size, used;
} vn_bump;

/* Aligned but not cleared; or NULL, if there is too little left. */
static inline void *vn_bump_take(vn_bump *bump, size_t bytes)
{
    size_t start = bump->used + -((uintptr_t)bump->memory + bump->used) % VN_BUMP_ALIGNMENT;
    if (bump->memory && (start > bump->size || bytes > bump->size - start))
        return NULL;

    bump->used = start + vn_round_up(bytes, VN_BUMP_ALIGNMENT);
    return bump->memory ? bump->memory + start : NULL;
}

/* The allocations of one owner. Start from {0}, take everything, then ask vn_pool_status once. */
typedef struct {
    vn_bump *workspace; /* to take from, in place of the heap; or NULL */
    struct vn_pool_block *blocks;
    size_t bytes; /* all that was asked for */
    bool failed;
} vn_pool;

/* Zeroed memory that lasts until vn_pool_free, or NULL. */
void *vn_pool_take(vn_pool *pool, size_t count, size_t size);

/* The same, but what it holds is undefined: pages that are never written need not become resident. */
void *vn_pool_take_raw(vn_pool *pool, size_t count, size_t size);
vn_status vn_pool_status(const vn_pool *pool, vn_error *error);

/* Makes all of it resident now, rather than on first use. */
void vn_touch(void *memory, size_t size);
void vn_pool_touch(const vn_pool *pool);
void vn_pool_free(vn_pool *pool);

#endif
