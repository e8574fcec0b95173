#include "datasets/store/catalog.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/random.h"
#include "datasets/labels/tables.h"
#include "datasets/store/ids.h"
#include "voxelnet/version.h"

enum {
    READING = 4, /* raised when a release comes to read the same files otherwise, which outdates its caches */
    USUAL_IMAGE_HEADER_BYTES = 4096,
};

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

    char *half = vn_is_kitti_half(source.text) ? source.text : dirname(source.text);
    if (!vn_is_kitti_half(half))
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
    char *buffer; /* of VN_MAX_IMAGE_HEADER_BYTES */
} catalog_pass;

/* A sum, since a folder's files come in any order. Other files, such as a run's, may change as they like. */
static vn_status stamp_member(void *context, const vn_member *member, vn_error *error)
{
    (void)error;
    catalog_pass *pass = context;
    if (vn_place_of(member, pass->catalog->holding).role != VN_ROLE_NONE)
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

static uint64_t size_limit(const vn_member *member, vn_role role)
{
    switch (role) {
    case VN_ROLE_CALIBRATION:
        return VN_MAX_CALIBRATION_BYTES;
    case VN_ROLE_LIST:
        return VN_MAX_LIST_BYTES;
    case VN_ROLE_TABLE:
        return vn_field_ends_with(vn_field_of(member->name), ".txt") ? VN_MAX_LIST_BYTES : VN_MAX_TABLE_BYTES;
    default:
        return VN_MAX_LABEL_BYTES;
    }
}

/* A file that cannot be read matters only to those who will ask for it. */
static vn_status put_problem(const catalog_pass *pass, vn_entry *entry, vn_error *error)
{
    return vn_cache_put_string(pass->writer, error->message, strlen(error->message), &entry->problem, error);
}

static vn_status put_piece(const catalog_pass *pass, const void *data, size_t size, vn_entry *entry, vn_error *error)
{
    uint64_t end;
    VN_TRY(vn_cache_put_data(pass->writer, data, size, entry->size ? &end : &entry->offset, error));
    entry->identity = vn_hash(entry->size ? entry->identity : 0, data, size);
    entry->size += size;
    return VN_OK;
}

static vn_status copy_member(const catalog_pass *pass, const vn_member *member, vn_entry *entry, vn_error *error)
{
    if (vn_member_check_size(member, size_limit(member, (vn_role)entry->role), error) != VN_OK)
        return put_problem(pass, entry, error);

    do {
        const size_t size = vn_min((size_t)(member->size - entry->size), VN_TABLE_CHUNK_BYTES);
        if (vn_member_read(member, entry->size, pass->buffer, size, error) != VN_OK)
            return put_problem(pass, entry, error);
        VN_TRY(put_piece(pass, pass->buffer, size, entry, error));
    } while (entry->size < member->size);
    return VN_OK;
}

/* Reads further only if the size does not come early. */
static vn_status measure_image(const catalog_pass *pass, const vn_member *member, vn_entry *entry, vn_error *error)
{
    static const size_t lengths[] = {USUAL_IMAGE_HEADER_BYTES, VN_MAX_IMAGE_HEADER_BYTES};
    vn_bytes start = {pass->buffer, 0};
    for (size_t i = 0; i < VN_COUNT(lengths); i++) {
        const size_t more = (member->size < lengths[i] ? (size_t)member->size : lengths[i]) - start.size;
        if (vn_member_read(member, start.size, start.data + start.size, more, error) != VN_OK)
            break;
        start.size += more;

        vn_camera camera;
        if (vn_camera_fit_image(member->name, &start, &camera, error) == VN_OK)
            return put_piece(pass, (uint32_t[]){camera.width, camera.height}, 2 * sizeof(uint32_t), entry, error);
    }
    return put_problem(pass, entry, error);
}

static vn_status enter_member(void *context, const vn_member *member, vn_error *error)
{
    const catalog_pass *pass = context;
    vn_place place = vn_place_of(member, pass->catalog->holding);
    if (place.role == VN_ROLE_NONE || place.role == VN_ROLE_SWEEP)
        return VN_OK;
    if (place.id.length >= VN_ID_SIZE)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: the name is longer than the limit of %d bytes", member->name,
                       VN_ID_SIZE - 1);

    vn_entry entry = {.identity = member->stamp,
                      .source = (uint32_t)pass->source,
                      .role = (uint8_t)place.role,
                      .part = (uint8_t)place.part,
                      .layout = (uint8_t)place.layout};
    VN_TRY(vn_cache_put_string(pass->writer, member->path, strlen(member->path), &entry.path, error));
    VN_TRY(vn_cache_put_string(pass->writer, place.id.start, place.id.length, &entry.id, error));
    if (place.role != VN_ROLE_SCAN && place.role != VN_ROLE_STRAY)
        VN_TRY((place.role == VN_ROLE_IMAGE ? measure_image : copy_member)(pass, member, &entry, error));
    return vn_cache_put_record(pass->writer, &entry, error);
}

static vn_status fill_catalog(void *context, vn_cache_writer *writer, vn_error *error)
{
    catalog_pass *pass = context;
    const vn_catalog *catalog = pass->catalog;
    const vn_visitor visitor = {.visit = enter_member, .context = pass, .reporter = &catalog->reporter};

    pass->writer = writer;
    pass->buffer = malloc(VN_MAX_IMAGE_HEADER_BYTES);
    if (!pass->buffer)
        return VN_FAIL(error, VN_NO_MEMORY, "out of memory while listing the data set");

    vn_status status = VN_OK;
    for (pass->source = 0; pass->source < catalog->source_count && status == VN_OK; pass->source++)
        status = vn_source_visit(catalog->sources[pass->source], &visitor, error);
    free(pass->buffer);
    return status;
}

uint64_t vn_catalog_first_stamp(const vn_catalog *catalog)
{
    return vn_hash(catalog->key + READING, VN_VERSION, sizeof VN_VERSION);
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
    catalog->memory = options->memory < SIZE_MAX ? (size_t)options->memory : 0;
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
                                    .reporter = &catalog->reporter,
                                    .memory = catalog->memory,
                                    .beside_each = VN_INDEX_BYTES,
                                    .source = catalog->sources[0]};
    catalog->stamp = pass.stamp;
    return vn_cache_open(&recipe, &catalog->files, error);
}

void vn_catalog_close(vn_catalog *catalog)
{
    vn_cache_close(&catalog->files);
    vn_cache_close(&catalog->derived);
    vn_pool_free(&catalog->pool);
}

size_t vn_catalog_room(const vn_catalog *catalog)
{
    return vn_room_after(catalog->memory,
                         vn_cache_bytes(&catalog->files) + vn_cache_bytes(&catalog->derived) + catalog->pool.bytes);
}

const vn_entry *vn_catalog_entry(const vn_catalog *catalog, size_t index)
{
    const size_t files = catalog->files.record_count;
    return index < files ? (const vn_entry *)catalog->files.records + index
                         : (const vn_entry *)catalog->derived.records + (index - files);
}

static const vn_cache *cache_of(const vn_catalog *catalog, const vn_entry *entry)
{
    return entry->derived ? &catalog->derived : &catalog->files;
}

const char *vn_catalog_id(const vn_catalog *catalog, const vn_entry *entry)
{
    return vn_cache_string(cache_of(catalog, entry), entry->id);
}

const char *vn_catalog_path(const vn_catalog *catalog, const vn_entry *entry)
{
    return vn_cache_string(&catalog->files, entry->path);
}

vn_path vn_catalog_name(const vn_catalog *catalog, const vn_entry *entry)
{
    vn_path name;
    snprintf(name.text, sizeof name.text, "%s/%s", catalog->sources[entry->source], vn_catalog_path(catalog, entry));
    return name;
}

bool vn_catalog_same_folder(const vn_catalog *catalog, const vn_entry *a, const vn_entry *b)
{
    const char *path = vn_catalog_path(catalog, a);
    const char *other = vn_catalog_path(catalog, b);
    const char *slash = strrchr(path, '/');
    const size_t length = slash ? (size_t)(slash + 1 - path) : 0;
    return a->source == b->source && strncmp(path, other, length) == 0 && !strchr(other + length, '/');
}

const vn_entry *vn_catalog_beside(const vn_catalog *catalog, const vn_entry *entry, const char *name)
{
    for (size_t i = 0; i < catalog->files.record_count; i++) {
        const vn_entry *other = vn_catalog_entry(catalog, i);
        if (other->role == VN_ROLE_TABLE && vn_field_is(vn_field_of(vn_catalog_id(catalog, other)), name) &&
            vn_catalog_same_folder(catalog, entry, other))
            return other;
    }
    return NULL;
}

vn_status vn_catalog_check(const vn_catalog *catalog, const vn_entry *entry, vn_error *error)
{
    if (entry->problem)
        return VN_FAIL(error, VN_BAD_INPUT, "%s", vn_cache_string(cache_of(catalog, entry), entry->problem));
    return VN_OK;
}

vn_status vn_catalog_load(const vn_catalog *catalog, const vn_entry *entry, vn_bytes *bytes, vn_error *error)
{
    *bytes = (vn_bytes){0};
    VN_TRY(vn_catalog_check(catalog, entry, error));
    VN_TRY(vn_check_room(vn_catalog_name(catalog, entry).text, entry->size, vn_catalog_room(catalog), error));
    return vn_file_load_part(&cache_of(catalog, entry)->file, entry->offset, (size_t)entry->size, bytes, error);
}
