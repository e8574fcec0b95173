#include "datasets/checks/leaks.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/random.h"

/* The key is something that equal scans have in common, or 0 for an empty scan. */
typedef struct {
    uint64_t key;
    size_t frame;
} scan_key;

typedef struct {
    const vn_split *split;
    scan_key *keys;
    size_t count;
} scan_keys;

static int by_key(const void *first, const void *second)
{
    const uint64_t a = ((const scan_key *)first)->key;
    const uint64_t b = ((const scan_key *)second)->key;
    return (a > b) - (a < b);
}

static void keep_those_in(scan_keys *scans, scan_keys *known)
{
    qsort(known->keys, known->count, sizeof *known->keys, by_key);
    size_t kept = 0;
    for (const scan_key *scan = scans->keys; scan < scans->keys + scans->count; scan++)
        if (scan->key && bsearch(scan, known->keys, known->count, sizeof *scan, by_key))
            scans->keys[kept++] = *scan;
    scans->count = kept;
}

static scan_keys key_by_size(const vn_split *split, vn_pool *pool)
{
    const scan_keys scans = {split, vn_pool_take(pool, vn_split_count(split), sizeof(scan_key)), vn_split_count(split)};
    for (size_t frame = 0; scans.keys && frame < scans.count; frame++)
        scans.keys[frame] = (scan_key){vn_split_frame(split, frame).point_count, frame};
    return scans;
}

static vn_status key_by_points(scan_keys *scans, vn_error *error)
{
    for (scan_key *scan = scans->keys; scan < scans->keys + scans->count; scan++) {
        const size_t count = vn_split_frame(scans->split, scan->frame).point_count;
        vn_point *points = vn_allocate(count, sizeof *points, error);
        const vn_status status = points ? vn_split_read_points(scans->split, scan->frame, points, error) : VN_NO_MEMORY;
        if (status == VN_OK)
            scan->key = vn_hash(0, points, count * sizeof *points);
        free(points);
        VN_TRY(status);
    }
    return VN_OK;
}

/* Only scans whose sizes are in both splits need be read. */
static vn_status keep_shared(scan_keys *val, scan_keys *other, vn_error *error)
{
    keep_those_in(val, other);
    keep_those_in(other, val);
    VN_TRY(key_by_points(val, error));
    VN_TRY(key_by_points(other, error));
    keep_those_in(val, other);
    return VN_OK;
}

vn_status vn_count_shared_scans(const vn_split *val, const vn_split *other, size_t *count, vn_error *error)
{
    vn_pool pool = {0};
    scan_keys ours = key_by_size(val, &pool);
    scan_keys theirs = key_by_size(other, &pool);
    vn_status status = vn_pool_status(&pool, error);
    if (status == VN_OK)
        status = keep_shared(&ours, &theirs, error);
    *count = ours.count;
    vn_pool_free(&pool);
    return status;
}
