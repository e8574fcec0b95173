/* A file that can be made again at any time: data to read at an offset, and records and strings to keep in memory. */
#ifndef VN_DATASETS_CACHE_H
#define VN_DATASETS_CACHE_H

#include "core/file.h"

/* A cache file in the making. */
typedef struct vn_cache_writer vn_cache_writer;

typedef struct {
    const char *folder;
    const char *extension;
    uint64_t key;   /* names the file */
    uint64_t stamp; /* of all that the contents depend on */
    size_t record_size;
    vn_status (*fill)(void *context, vn_cache_writer *writer, vn_error *error);
    void *context;
    const vn_reporter *reporter;

    /* The room for the strings and the records, with so much for the caller beside each record. 0: no limit. */
    size_t memory, beside_each;
    const char *source; /* to name if they do not fit */
} vn_cache_recipe;

/* It must not be moved while it is open. */
typedef struct {
    vn_path path;
    vn_file file;
    void *records;
    size_t record_count, record_size;
    char *strings;
    size_t string_bytes;
} vn_cache;

/* Fills the file first if it is absent, stale or damaged, or waits for the process that is doing so. */
vn_status vn_cache_open(const vn_cache_recipe *recipe, vn_cache *cache, vn_error *error);

/* The memory that it holds. */
size_t vn_cache_bytes(const vn_cache *cache);

/* Fails if so many records and bytes of strings would not fit. */
vn_status vn_cache_check_room(const vn_cache_recipe *recipe, size_t records, size_t string_bytes, vn_error *error);

/* Also for a cache that is all zeros, or that failed to open. */
void vn_cache_close(vn_cache *cache);

/* Place 0 holds the empty string. */
const char *vn_cache_string(const vn_cache *cache, uint64_t place);

/* For `fill`. The data can be read back from cache->file at `offset`. */
vn_status vn_cache_put_data(vn_cache_writer *writer, const void *data, size_t size, uint64_t *offset, vn_error *error);
vn_status vn_cache_put_string(vn_cache_writer *writer, const char *text, size_t length, uint64_t *place,
                              vn_error *error);
vn_status vn_cache_put_record(vn_cache_writer *writer, const void *record, vn_error *error);

#endif
