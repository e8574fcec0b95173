#include "core/memory.h"

#include <stdlib.h>
#include <string.h>

struct vn_pool_block {
    struct vn_pool_block *next;
    size_t bytes;
    max_align_t data[];
};

void *vn_allocation_refused(size_t count, size_t size, vn_error *error)
{
    vn_error_set(error, "out of memory: the system refused %.1f MiB", (double)count * (double)size / VN_MIB);
    return NULL;
}

void *vn_allocate(size_t count, size_t size, vn_error *error)
{
    void *memory = calloc(vn_max(count, 1), size);
    return memory ? memory : vn_allocation_refused(count, size, error);
}

vn_status vn_check_room(const char *name, uint64_t bytes, size_t room, vn_error *error)
{
    if (!room || bytes <= room)
        return VN_OK;
    return VN_FAIL(error, VN_NO_MEMORY,
                   "%.900s: reading it takes at least %zu MiB more memory than there is; raise --memory", name,
                   vn_divide_up((size_t)bytes - room, VN_MIB));
}

void *vn_grow(void *items, size_t *capacity, size_t count, size_t size, vn_error *error)
{
    if (items && count <= *capacity)
        return items;

    size_t wanted = vn_max(vn_max(count, 16), *capacity + *capacity / 2);
    size_t bytes;
    void *grown = __builtin_mul_overflow(wanted, size, &bytes) ? NULL : realloc(items, bytes);
    if (!grown)
        return vn_allocation_refused(wanted, size, error);

    *capacity = wanted;
    return grown;
}

static void *take(vn_pool *pool, size_t bytes)
{
    if (pool->workspace)
        return vn_bump_take(pool->workspace, bytes);

    struct vn_pool_block *block = calloc(1, sizeof *block + bytes);
    if (!block)
        return NULL;
    block->bytes = bytes;
    block->next = pool->blocks;
    pool->blocks = block;
    return block->data;
}

void *vn_pool_take_raw(vn_pool *pool, size_t count, size_t size)
{
    size_t bytes;
    bool too_large = __builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2;
    void *taken = too_large ? NULL : take(pool, bytes);
    if (taken)
        pool->bytes += bytes;
    else
        pool->failed = true;
    return taken;
}

void *vn_pool_take(vn_pool *pool, size_t count, size_t size)
{
    void *taken = vn_pool_take_raw(pool, count, size);
    return taken && pool->workspace ? memset(taken, 0, count * size) : taken;
}

vn_status vn_pool_status(const vn_pool *pool, vn_error *error)
{
    return pool->failed ? VN_FAIL(error, VN_NO_MEMORY, "out of memory: the system refused an allocation") : VN_OK;
}

void vn_touch(void *memory, size_t size)
{
    const size_t smallest_page = 4096;
    volatile char *bytes = memory;
    for (size_t at = 0; at < size; at += smallest_page)
        bytes[at] = bytes[at];
}

void vn_pool_touch(const vn_pool *pool)
{
    for (struct vn_pool_block *block = pool->blocks; block; block = block->next)
        vn_touch(block->data, block->bytes);
}

void vn_pool_free(vn_pool *pool)
{
    for (struct vn_pool_block *block = pool->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *pool = (vn_pool){0};
}
