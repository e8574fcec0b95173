/* The file is the data, the records, the strings and a trailer, all as this machine holds them in memory. */
#include "datasets/store/cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/lock.h"
#include "core/memory.h"
#include "core/random.h"

enum {
    VERSION = 2, /* of the file's layout */
    CHUNK_BYTES = 64 << 10,
};

typedef struct {
    uint64_t stamp;
    uint64_t record_count, string_bytes;
    uint64_t checksum; /* of all that comes before it, chunk by chunk */
} cache_trailer;

typedef struct {
    char *data;
    size_t size, capacity;
} byte_list;

struct vn_cache_writer {
    vn_writer file;
    const vn_cache_recipe *recipe;
    byte_list records, strings;
    uint64_t size, checksum;
    char chunk[CHUNK_BYTES]; /* the last size % CHUNK_BYTES, not yet written */
};

static uint64_t stamp_of(const vn_cache_recipe *recipe)
{
    const uint64_t format[] = {VERSION, recipe->record_size};
    return vn_hash(recipe->stamp, format, sizeof format);
}

static vn_status with_remedy(vn_status status, vn_error *error)
{
    if (status != VN_OK)
        vn_error_prefix(error, "the cache cannot be written, so make room or choose another folder with --cache");
    return status;
}

static vn_status write_chunk(vn_cache_writer *writer, size_t size, vn_error *error)
{
    if (size > 0)
        writer->checksum = vn_hash(writer->checksum, writer->chunk, size);
    return with_remedy(vn_writer_put(&writer->file, writer->chunk, size, error), error);
}

static vn_status put(vn_cache_writer *writer, const void *data, size_t size, vn_error *error)
{
    for (size_t done = 0; done < size;) {
        size_t filled = (size_t)(writer->size % CHUNK_BYTES);
        size_t count = vn_min(size - done, CHUNK_BYTES - filled);
        memcpy(writer->chunk + filled, (const char *)data + done, count);
        writer->size += count;
        done += count;
        if (filled + count == CHUNK_BYTES)
            VN_TRY(write_chunk(writer, CHUNK_BYTES, error));
    }
    return VN_OK;
}

static vn_status append(byte_list *list, const void *data, size_t size, vn_error *error)
{
    char *grown = vn_grow(list->data, &list->capacity, list->size + size, 1, error);
    if (!grown)
        return VN_NO_MEMORY;

    memcpy(grown + list->size, data, size);
    list->data = grown;
    list->size += size;
    return VN_OK;
}

vn_status vn_cache_check_room(const vn_cache_recipe *recipe, size_t records, size_t string_bytes, vn_error *error)
{
    if (recipe->memory && records * (recipe->record_size + recipe->beside_each) + string_bytes > recipe->memory)
        return VN_FAIL(error, VN_NO_MEMORY,
                       "%.800s: the list of its frames takes more memory than there is; raise --memory. Each frame "
                       "needs up to about 1 KiB",
                       recipe->source);
    return VN_OK;
}

static vn_status check_room(const vn_cache_writer *writer, vn_error *error)
{
    const vn_cache_recipe *recipe = writer->recipe;
    return vn_cache_check_room(recipe, writer->records.size / recipe->record_size, writer->strings.size, error);
}

vn_status vn_cache_put_data(vn_cache_writer *writer, const void *data, size_t size, uint64_t *offset, vn_error *error)
{
    *offset = writer->size;
    return put(writer, data, size, error);
}

vn_status vn_cache_put_string(vn_cache_writer *writer, const char *text, size_t length, uint64_t *place,
                              vn_error *error)
{
    *place = writer->strings.size;
    VN_TRY(check_room(writer, error));
    VN_TRY(append(&writer->strings, text, length, error));
    return append(&writer->strings, "", 1, error);
}

vn_status vn_cache_put_record(vn_cache_writer *writer, const void *record, vn_error *error)
{
    VN_TRY(check_room(writer, error));
    return append(&writer->records, record, writer->recipe->record_size, error);
}

static vn_status write_contents(const vn_cache_recipe *recipe, vn_cache_writer *writer, vn_error *error)
{
    VN_TRY(append(&writer->strings, "", 1, error));
    VN_TRY(recipe->fill(recipe->context, writer, error));

    const cache_trailer trailer = {.stamp = stamp_of(recipe),
                                   .record_count = writer->records.size / recipe->record_size,
                                   .string_bytes = writer->strings.size};
    VN_TRY(put(writer, writer->records.data, writer->records.size, error));
    VN_TRY(put(writer, writer->strings.data, writer->strings.size, error));
    VN_TRY(put(writer, &trailer, offsetof(cache_trailer, checksum), error));
    VN_TRY(write_chunk(writer, (size_t)(writer->size % CHUNK_BYTES), error));
    return vn_writer_put(&writer->file, &writer->checksum, sizeof writer->checksum, error);
}

static vn_status build(const vn_cache_recipe *recipe, const char *path, vn_error *error)
{
    vn_cache_writer *writer = vn_allocate(1, sizeof *writer, error);
    if (!writer)
        return VN_NO_MEMORY;
    writer->recipe = recipe;

    vn_status status = with_remedy(vn_writer_open(path, &writer->file, error), error);
    if (status == VN_OK)
        status = vn_writer_close(&writer->file, write_contents(recipe, writer, error), error);

    free(writer->records.data);
    free(writer->strings.data);
    free(writer);
    return status;
}

static vn_status damaged(const vn_cache *cache, vn_error *error)
{
    return VN_FAIL(error, VN_IO_FAILED, "%s: does not read back as it was written; choose another --cache folder",
                   cache->path.text);
}

static vn_status verify(const vn_cache *cache, uint64_t expected, vn_error *error)
{
    char *chunk = vn_allocate(CHUNK_BYTES, 1, error);
    vn_status status = chunk ? VN_OK : VN_NO_MEMORY;

    uint64_t checksum = 0;
    uint64_t end = cache->file.size - sizeof expected;
    for (uint64_t offset = 0; offset < end && status == VN_OK; offset += CHUNK_BYTES) {
        size_t size = end - offset < CHUNK_BYTES ? (size_t)(end - offset) : CHUNK_BYTES;
        status = vn_file_read(&cache->file, offset, chunk, size, error);
        checksum = vn_hash(checksum, chunk, size);
    }
    free(chunk);
    return status == VN_OK && checksum != expected ? damaged(cache, error) : status;
}

static vn_status read_tables(const vn_cache_recipe *recipe, vn_cache *cache, vn_error *error)
{
    cache_trailer trailer;
    if (cache->file.size < sizeof trailer)
        return damaged(cache, error);

    uint64_t end = cache->file.size - sizeof trailer;
    VN_TRY(vn_file_read(&cache->file, end, &trailer, sizeof trailer, error));
    if (trailer.stamp != stamp_of(recipe) || trailer.string_bytes > end ||
        trailer.record_count > (end - trailer.string_bytes) / recipe->record_size)
        return damaged(cache, error);
    VN_TRY(verify(cache, trailer.checksum, error));
    VN_TRY(vn_cache_check_room(recipe, (size_t)trailer.record_count, (size_t)trailer.string_bytes, error));

    cache->record_count = (size_t)trailer.record_count;
    cache->string_bytes = (size_t)trailer.string_bytes;
    size_t record_bytes = cache->record_count * recipe->record_size;
    size_t size = record_bytes + cache->string_bytes;
    cache->records = vn_allocate(size + 1, 1, error);
    if (!cache->records)
        return VN_NO_MEMORY;

    cache->strings = (char *)cache->records + record_bytes;
    return vn_file_read(&cache->file, end - size, cache->records, size, error);
}

static vn_status load(const vn_cache_recipe *recipe, vn_cache *cache, vn_error *error)
{
    vn_status status = vn_file_open(cache->path.text, &cache->file, error);
    if (status == VN_OK)
        status = read_tables(recipe, cache, error);
    if (status != VN_OK)
        vn_cache_close(cache);
    return status;
}

static bool needs_building(vn_status loaded)
{
    return loaded != VN_OK && loaded != VN_NO_MEMORY;
}

static vn_status take_lock(const vn_cache_recipe *recipe, const char *path, vn_lock *lock, vn_error *error)
{
    vn_path name;
    VN_TRY(vn_path_format(&name, error, "%s.lock", path));
    VN_TRY(vn_folder_make(recipe->folder, error));
    VN_TRY(vn_lock_take(name.text, false, lock, error));
    if (lock->held)
        return VN_OK;

    vn_notice(recipe->reporter, "waiting for another process that is reading the same data into the cache");
    return vn_lock_take(name.text, true, lock, error);
}

vn_status vn_cache_open(const vn_cache_recipe *recipe, vn_cache *cache, vn_error *error)
{
    *cache = (vn_cache){.record_size = recipe->record_size};
    VN_TRY(vn_path_format(&cache->path, error, "%s/%016" PRIx64 ".%s", recipe->folder, recipe->key, recipe->extension));

    vn_status status = load(recipe, cache, error);
    if (!needs_building(status))
        return status;

    vn_lock lock = {0};
    VN_TRY(with_remedy(take_lock(recipe, cache->path.text, &lock, error), error));

    status = load(recipe, cache, error);
    if (needs_building(status)) {
        status = build(recipe, cache->path.text, error);
        if (status == VN_OK)
            status = load(recipe, cache, error);
    }
    vn_lock_release(&lock);
    return status;
}

size_t vn_cache_bytes(const vn_cache *cache)
{
    return cache->record_count * cache->record_size + cache->string_bytes;
}

void vn_cache_close(vn_cache *cache)
{
    if (cache->file.path)
        vn_file_close(&cache->file);
    free(cache->records);
    cache->records = cache->strings = NULL;
    cache->record_count = cache->string_bytes = 0;
}

const char *vn_cache_string(const vn_cache *cache, uint64_t place)
{
    return place < cache->string_bytes ? cache->strings + place : "";
}
