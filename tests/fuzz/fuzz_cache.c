/* Any bytes as a cache file. It must be taken for stale or damaged, or else (the fuzzer learns checksums) have
 * records and strings that lie within it. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "datasets/store/cache.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char folder[] = "/tmp/voxelnet-fuzz-XXXXXX";
static vn_path path, lock;

static void clean_up(void)
{
    unlink(path.text);
    unlink(lock.text);
    rmdir(folder);
}

static void set_up(void)
{
    vn_error error;
    if (!mkdtemp(folder) || vn_path_format(&path, &error, "%s/0000000000000001.fuzz", folder) != VN_OK ||
        vn_path_format(&lock, &error, "%s.lock", path.text) != VN_OK || atexit(clean_up) != 0)
        abort();
}

static vn_status decline(void *context, vn_cache_writer *writer, vn_error *error)
{
    (void)context;
    (void)writer;
    return VN_FAIL(error, VN_BAD_INPUT, "to be rebuilt");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!path.text[0])
        set_up();

    vn_error error;
    int descriptor = open(path.text, O_WRONLY | O_CREAT, 0600); /* not vn_file_save, which waits for the disk */
    if (vn_write_all(descriptor, path.text, data, size, &error) != VN_OK || ftruncate(descriptor, (off_t)size) != 0)
        abort();
    close(descriptor);

    const vn_cache_recipe recipe = {
        .folder = folder, .extension = "fuzz", .key = 1, .stamp = 2, .record_size = sizeof(uint64_t), .fill = decline};
    vn_cache cache;
    if (vn_cache_open(&recipe, &cache, &error) != VN_OK && strcmp(error.message, "to be rebuilt") != 0)
        abort();

    const uint64_t *places = cache.records;
    for (size_t i = 0; i < cache.record_count; i++) {
        if (cache.record_count * sizeof *places + strlen(vn_cache_string(&cache, places[i])) > size)
            abort();
    }
    vn_cache_close(&cache);
    return 0;
}
