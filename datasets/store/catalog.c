#include "datasets/store/catalog.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/random.h"
#include "datasets/store/ids.h"
#include "datasets/store/source.h"
#include "voxelnet/version.h"

/* The real path, but for a last name such as velodyne, which says what is inside even if it is a link's. */
static vn_status resolve(const char *source, vn_path *resolved, vn_error *error)
{
    if (!realpath(source, resolved->text))
        return vn_io_error(source, "open", error);

    vn_path typed;
    VN_TRY(vn_path_format(&typed, error, "%s", source));
    vn_path above = typed;
    const char *name = basename(typed.text);

    vn_path parent;
    if (!vn_is_layout_name(name) || !realpath(dirname(above.text), parent.text))
        return VN_OK;
    return vn_path_format(resolved, error, "%s/%s", parent.text, name);
}

static vn_status add_source(vn_catalog *catalog, const char *source, vn_error *error)
{
    size_t at = 0;
    while (at < catalog->source_count && strcmp(catalog->sources[at], source) < 0)
        at++;
    if (at < catalog->source_count && strcmp(catalog->sources[at], source) == 0)
        return VN_OK;

    char *copy = vn_pool_take(&catalog->pool, strlen(source) + 1, 1);
    VN_TRY(vn_pool_status(&catalog->pool, error));
    for (size_t i = catalog->source_count++; i > at; i--)
        catalog->sources[i] = catalog->sources[i - 1];
    catalog->sources[at] = memcpy(copy, source, strlen(source) + 1);
    return VN_OK;
}

/* KITTI's ImageSets/ lies beside training/, and so outside a source that is training/ or one of its folders. */
static vn_status add_lists_beside(vn_catalog *catalog, vn_path source, vn_error *error)
{
    if (catalog->holding != VN_HOLDS_DATA || !vn_is_layout_name(source.text))
        return VN_OK;

    char *half = vn_half_named(source.text) != VN_HALF_NONE ? source.text : dirname(source.text);
    if (vn_half_named(half) == VN_HALF_NONE)
        return VN_OK;

    static const char *const spellings[] = {"ImageSets", "imagesets", "Imagesets", "imageSets", "IMAGESETS"};
    const char *root = dirname(half);
    for (size_t i = 0; i < VN_COUNT(spellings); i++) {
        vn_path lists;
        VN_TRY(vn_path_format(&lists, error, "%s/%s", root, spellings[i]));
        if (vn_is_folder(lists.text))
            return add_source(catalog, lists.text, error);
    }
    return VN_OK;
}

static vn_status name_sources(vn_catalog *catalog, const char *const *sources, size_t count, vn_error *error)
{
    catalog->sources = (char **)vn_pool_take(&catalog->pool, 2 * count, sizeof(char *));
    VN_TRY(vn_pool_status(&catalog->pool, error));

    for (size_t i = 0; i < count; i++) {
        if (!sources[i])
            return VN_FAIL(error, VN_BAD_INPUT, "source %zu is NULL; name a folder or an archive", i);
        vn_path source;
        VN_TRY(resolve(sources[i], &source, error));
        VN_TRY(add_source(catalog, source.text, error));
        VN_TRY(add_lists_beside(catalog, source, error));
    }

    catalog->key = catalog->holding;
    for (size_t i = 0; i < catalog->source_count; i++)
        catalog->key = vn_hash(catalog->key, catalog->sources[i], strlen(catalog->sources[i]));
    return VN_OK;
}

/* The state of a visit to the sources, either to stamp them or to copy from them. */
typedef struct {
    const vn_catalog *catalog;
    uint64_t stamp;
    vn_cache_writer *writer;
    size_t source;
} catalog_pass;

/* A sum, since a folder's files come in any order. Other files, such as a run's, may change as they like. */
static vn_status stamp_member(void *context, const vn_member *member, vn_error *error)
{
    (void)error;
    catalog_pass *pass = context;
    if (vn_place_of(member->name, pass->catalog->holding).role != VN_ROLE_NONE)
        pass->stamp += vn_hash(member->stamp, member->name, strlen(member->name));
    return VN_OK;
}

static vn_status stamp_source(catalog_pass *pass, const char *source, vn_error *error)
{
    struct stat about;
    if (stat(source, &about) != 0)
        return vn_io_error(source, "open", error);
    if (S_ISDIR(about.st_mode))
        return vn_source_visit(source, &(vn_visitor){.visit = stamp_member, .context = pass}, error);

    pass->stamp += vn_stamp_of(&about);
    return VN_OK;
}

static vn_status load_member(const vn_member *member, vn_role role, vn_bytes *bytes, vn_error *error)
{
    switch (role) {
    case VN_ROLE_IMAGE:
        return vn_member_load_start(member, VN_PNG_HEADER_BYTES, bytes, error);
    case VN_ROLE_CALIBRATION:
        return vn_member_load(member, VN_MAX_CALIBRATION_BYTES, bytes, error);
    case VN_ROLE_LIST:
        return vn_member_load(member, VN_MAX_LIST_BYTES, bytes, error);
    default:
        return vn_member_load(member, VN_MAX_LABEL_BYTES, bytes, error);
    }
}

/* A file that cannot be read matters only to those who will ask for it. */
static vn_status copy_member(vn_cache_writer *writer, const vn_member *member, vn_entry *entry, vn_error *error)
{
    vn_bytes bytes;
    vn_status status = load_member(member, (vn_role)entry->role, &bytes, error);
    if (status == VN_NO_MEMORY)
        return status;
    if (status != VN_OK)
        return vn_cache_put_string(writer, error->message, strlen(error->message), &entry->problem, error);

    entry->size = (uint32_t)bytes.size;
    entry->identity = vn_hash(0, bytes.data, bytes.size);
    status = vn_cache_put_data(writer, bytes.data, bytes.size, &entry->offset, error);
    free(bytes.data);
    return status;
}

static vn_status enter_member(void *context, const vn_member *member, vn_error *error)
{
    const catalog_pass *pass = context;
    vn_place place = vn_place_of(member->name, pass->catalog->holding);
    if (place.role == VN_ROLE_NONE)
        return VN_OK;
    if (place.id.length >= VN_ID_SIZE)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: the name is longer than the limit of %d bytes", member->name,
                       VN_ID_SIZE - 1);

    vn_entry entry = {.identity = member->stamp,
                      .source = (uint32_t)pass->source,
                      .role = (uint16_t)place.role,
                      .half = (uint16_t)place.half,
                      .kitti = place.kitti};
    VN_TRY(vn_cache_put_string(pass->writer, member->path, strlen(member->path), &entry.path, error));
    VN_TRY(vn_cache_put_string(pass->writer, place.id.start, place.id.length, &entry.id, error));
    if (place.role != VN_ROLE_SCAN)
        VN_TRY(copy_member(pass->writer, member, &entry, error));
    return vn_cache_put_record(pass->writer, &entry, error);
}

static vn_status fill_catalog(void *context, vn_cache_writer *writer, vn_error *error)
{
    catalog_pass *pass = context;
    const vn_catalog *catalog = pass->catalog;
    const vn_visitor visitor = {.visit = enter_member, .context = pass, .reporter = &catalog->reporter};

    pass->writer = writer;
    for (pass->source = 0; pass->source < catalog->source_count; pass->source++)
        VN_TRY(vn_source_visit(catalog->sources[pass->source], &visitor, error));
    return VN_OK;
}

uint64_t vn_catalog_first_stamp(const vn_catalog *catalog)
{
    return vn_hash(catalog->key, VN_VERSION, sizeof VN_VERSION);
}

static vn_status name_cache(const char *given, vn_path *folder, vn_error *error)
{
    const char *caches = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (given && *given)
        return vn_path_format(folder, error, "%s", given);
    if (caches && *caches)
        return vn_path_format(folder, error, "%s/voxelnet", caches);
    if (home && *home)
        return vn_path_format(folder, error, "%s/.cache/voxelnet", home);
    return VN_FAIL(error, VN_BAD_INPUT, "neither HOME nor XDG_CACHE_HOME is set; name a folder with --cache");
}

vn_status vn_catalog_open(vn_catalog *catalog, const char *const *sources, size_t source_count,
                          const vn_dataset_options *options, vn_error *error)
{
    VN_TRY(VN_CHECK_RESERVED(options, error));
    if (options->reporter)
        catalog->reporter = *options->reporter;
    VN_TRY(name_cache(options->cache, &catalog->folder, error));
    VN_TRY(name_sources(catalog, sources, source_count, error));

    catalog_pass pass = {.catalog = catalog, .stamp = vn_catalog_first_stamp(catalog)};
    for (size_t i = 0; i < catalog->source_count; i++)
        VN_TRY(stamp_source(&pass, catalog->sources[i], error));

    const vn_cache_recipe recipe = {.folder = catalog->folder.text,
                                    .extension = "catalog",
                                    .key = catalog->key,
                                    .stamp = pass.stamp,
                                    .record_size = sizeof(vn_entry),
                                    .fill = fill_catalog,
                                    .context = &pass,
                                    .reporter = &catalog->reporter};
    return vn_cache_open(&recipe, &catalog->cache, error);
}

void vn_catalog_close(vn_catalog *catalog)
{
    vn_cache_close(&catalog->cache);
    vn_pool_free(&catalog->pool);
}

vn_path vn_catalog_name(const vn_catalog *catalog, const vn_entry *entry)
{
    vn_path name;
    snprintf(name.text, sizeof name.text, "%s/%s", catalog->sources[entry->source],
             vn_cache_string(&catalog->cache, entry->path));
    return name;
}

vn_status vn_catalog_load(const vn_catalog *catalog, const vn_entry *entry, vn_bytes *bytes, vn_error *error)
{
    *bytes = (vn_bytes){0};
    if (entry->problem)
        return VN_FAIL(error, VN_BAD_INPUT, "%s", vn_cache_string(&catalog->cache, entry->problem));
    return vn_file_load_part(&catalog->cache.file, entry->offset, entry->size, bytes, error);
}
