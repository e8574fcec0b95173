#include "datasets/store/index.h"

#include <stdlib.h>
#include <string.h>

/* An entry with what it is sorted by. */
typedef struct {
    const char *id;
    const vn_entry *entry;
} keyed_entry;

typedef enum {
    GROUP_CLASSES,
    GROUP_LISTS,
    GROUP_MAIN,
    GROUP_TESTING,
} entry_group;

static entry_group group_of(const vn_entry *entry)
{
    if (entry->role == VN_ROLE_CLASSES)
        return GROUP_CLASSES;
    if (entry->role == VN_ROLE_LIST)
        return GROUP_LISTS;
    return entry->half == VN_HALF_TESTING ? GROUP_TESTING : GROUP_MAIN;
}

static int compare_keys(const void *left, const void *right)
{
    const keyed_entry *a = left;
    const keyed_entry *b = right;
    int order = (int)group_of(a->entry) - (int)group_of(b->entry);
    return order != 0 ? order : vn_id_compare(a->id, b->id);
}

/* The entries in order, taken from the front. */
typedef struct {
    const vn_catalog *catalog;
    const keyed_entry *next, *end;
    const keyed_entry *classes; /* the first few are every _classes.json */
    size_t class_files;
} entry_queue;

static size_t count_group(const entry_queue *queue, entry_group group)
{
    size_t count = 0;
    while (queue->next + count < queue->end && group_of(queue->next[count].entry) == group)
        count++;
    return count;
}

/* Takes the entries with the next id, and puts each in the slot of its role. */
static vn_status take_id(entry_queue *queue, const vn_entry *slots[VN_ROLE_NONE], vn_error *error)
{
    const keyed_entry *first = queue->next;
    for (; queue->next < queue->end && compare_keys(first, queue->next) == 0; queue->next++) {
        const vn_entry *entry = queue->next->entry;
        const vn_entry *rival = slots[entry->role];
        if (rival && rival->identity != entry->identity)
            return VN_FAIL(error, VN_BAD_INPUT,
                           "%.400s and %.400s: two files for the same id, %s; give only one of them, or rename one",
                           vn_catalog_name(queue->catalog, rival).text, vn_catalog_name(queue->catalog, entry).text,
                           first->id);
        slots[entry->role] = entry;
    }
    return VN_OK;
}

static const vn_entry *classes_beside(const entry_queue *queue, const vn_entry *labels)
{
    const vn_cache *cache = &queue->catalog->cache;
    const char *path = vn_cache_string(cache, labels->path);
    const char *slash = strrchr(path, '/');
    size_t folder_length = slash ? (size_t)(slash + 1 - path) : 0;

    for (size_t i = 0; i < queue->class_files; i++) {
        const vn_entry *classes = queue->classes[i].entry;
        const char *other = vn_cache_string(cache, classes->path);
        if (strncmp(path, other, folder_length) == 0 && !strchr(other + folder_length, '/') &&
            classes->source == labels->source)
            return classes;
    }
    return NULL;
}

bool vn_frame_is_kitti(const vn_frame_files *frame)
{
    const vn_entry *scan = frame->of[VN_ROLE_SCAN];
    const vn_entry *labels = frame->of[VN_ROLE_LABELS];
    return (scan && scan->kitti) || (labels && labels->kitti);
}

static void shelve(const entry_queue *queue, const char *id, vn_frame_files frame, vn_shelf *shelf)
{
    if (!frame.of[VN_ROLE_SCAN] && !frame.of[VN_ROLE_LABELS])
        return;

    /* In the other layouts labels go all around, so a calibration that lies by must not crop the scan. */
    if (!vn_frame_is_kitti(&frame))
        frame.of[VN_ROLE_CALIBRATION] = NULL;
    if (frame.of[VN_ROLE_LABELS])
        frame.of[VN_ROLE_CLASSES] = classes_beside(queue, frame.of[VN_ROLE_LABELS]);

    shelf->has_cameras |= frame.of[VN_ROLE_CALIBRATION] != NULL;
    shelf->frames[shelf->ids.count] = frame;
    shelf->ids.items[shelf->ids.count++] = id;
}

static vn_status take_frames(entry_queue *queue, entry_group group, vn_pool *pool, vn_shelf *shelf, vn_error *error)
{
    const keyed_entry *end = queue->next + count_group(queue, group);
    size_t id_count = 0;
    for (const keyed_entry *key = queue->next; key < end; key++)
        id_count += key == queue->next || strcmp(key[-1].id, key->id) != 0;

    shelf->ids.items = (const char **)vn_pool_take(pool, id_count, sizeof(const char *));
    shelf->frames = vn_pool_take(pool, id_count, sizeof *shelf->frames);
    VN_TRY(vn_pool_status(pool, error));

    while (queue->next < end) {
        const char *id = queue->next->id;
        const vn_entry *slots[VN_ROLE_NONE] = {0};
        VN_TRY(take_id(queue, slots, error));

        vn_frame_files frame;
        memcpy((void *)frame.of, (const void *)slots, sizeof frame.of);
        shelve(queue, id, frame, shelf);
    }
    return VN_OK;
}

static vn_status take_lists(entry_queue *queue, vn_dataset *dataset, vn_error *error)
{
    size_t count = count_group(queue, GROUP_LISTS);
    dataset->lists = (const vn_entry **)vn_pool_take(&dataset->catalog.pool, count, sizeof(const vn_entry *));
    VN_TRY(vn_pool_status(&dataset->catalog.pool, error));

    for (const keyed_entry *end = queue->next + count; queue->next < end;) {
        const vn_entry *slots[VN_ROLE_NONE] = {0};
        VN_TRY(take_id(queue, slots, error));
        dataset->lists[dataset->list_count++] = slots[VN_ROLE_LIST];
    }
    return VN_OK;
}

static vn_status gather(vn_dataset *dataset, keyed_entry *keys, vn_error *error)
{
    vn_catalog *catalog = &dataset->catalog;
    const vn_entry *entries = catalog->cache.records;
    size_t count = catalog->cache.record_count;
    for (size_t i = 0; i < count; i++) {
        keys[i] = (keyed_entry){vn_cache_string(&catalog->cache, entries[i].id), &entries[i]};
        dataset->has_halves |= entries[i].kitti && entries[i].half != VN_HALF_NONE;
    }
    qsort(keys, count, sizeof *keys, compare_keys);

    entry_queue queue = {.catalog = catalog, .next = keys, .end = keys + count, .classes = keys};
    queue.class_files = count_group(&queue, GROUP_CLASSES);
    queue.next += queue.class_files;

    VN_TRY(take_lists(&queue, dataset, error));
    VN_TRY(take_frames(&queue, GROUP_MAIN, &catalog->pool, &dataset->main, error));
    return take_frames(&queue, GROUP_TESTING, &catalog->pool, &dataset->testing, error);
}

static vn_status index_sources(vn_dataset *dataset, const char *const *sources, size_t source_count,
                               const vn_dataset_options *options, vn_error *error)
{
    VN_TRY(vn_catalog_open(&dataset->catalog, sources, source_count, options, error));

    keyed_entry *keys = vn_allocate(dataset->catalog.cache.record_count, sizeof *keys, error);
    vn_status status = keys ? gather(dataset, keys, error) : VN_NO_MEMORY;
    free(keys);
    if (status != VN_OK || dataset->main.ids.count + dataset->testing.ids.count > 0)
        return status;

    if (dataset->catalog.holding == VN_HOLDS_RESULTS)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: has no results, which are an ID.txt or ID.json for each frame",
                       sources[0]);
    return VN_FAIL(error, VN_BAD_INPUT, "%s%s: no scans or labels were found in one of these layouts:\n%s", sources[0],
                   source_count > 1 ? " and the rest" : "", vn_known_layouts());
}

vn_status vn_index_open(const char *const *sources, size_t source_count, vn_holding holding,
                        const vn_dataset_options *options, vn_dataset **dataset, vn_error *error)
{
    *dataset = vn_allocate(1, sizeof **dataset, error);
    if (!*dataset)
        return VN_NO_MEMORY;

    (*dataset)->catalog.holding = holding;
    options = options ? options : &(vn_dataset_options){0};
    vn_status status = vn_class_map_parse(options->class_map, &(*dataset)->class_map, error);
    if (status == VN_OK)
        status = index_sources(*dataset, sources, source_count, options, error);
    if (status != VN_OK) {
        vn_dataset_close(*dataset);
        *dataset = NULL;
    }
    return status;
}

vn_status vn_dataset_open(const char *const *sources, size_t source_count, const vn_dataset_options *options,
                          vn_dataset **dataset, vn_error *error)
{
    *dataset = NULL;
    if (!sources || source_count == 0)
        return VN_FAIL(error, VN_BAD_INPUT, "no data set is given; name a folder or an archive");
    return vn_index_open(sources, source_count, VN_HOLDS_DATA, options, dataset, error);
}

void vn_dataset_close(vn_dataset *dataset)
{
    if (dataset)
        vn_catalog_close(&dataset->catalog);
    free(dataset);
}
