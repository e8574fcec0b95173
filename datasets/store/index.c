#include "datasets/store/index.h"

#include <stdlib.h>
#include <string.h>

#include "datasets/labels/nuscenes.h"
#include "datasets/store/tables.h"

typedef enum {
    GROUP_STRAYS,
    GROUP_CLASSES,
    GROUP_LISTS,
    GROUP_MAIN,
    GROUP_VAL,
    GROUP_TESTING,
    GROUP_TABLES,
} entry_group;

/* An entry with what it is sorted by. */
typedef struct {
    entry_group group;
    const char *id;
    const vn_entry *entry;
} keyed_entry;

static entry_group group_of(const vn_entry *entry)
{
    if (entry->role == VN_ROLE_STRAY)
        return GROUP_STRAYS;
    if (entry->role == VN_ROLE_CLASSES)
        return GROUP_CLASSES;
    if (entry->role == VN_ROLE_LIST)
        return GROUP_LISTS;
    if (entry->role == VN_ROLE_TABLE)
        return GROUP_TABLES;
    return entry->part == VN_PART_TESTING ? GROUP_TESTING : GROUP_MAIN;
}

static int compare_keys(const void *left, const void *right)
{
    const keyed_entry *a = left;
    const keyed_entry *b = right;
    return a->group != b->group ? (int)a->group - (int)b->group : vn_id_compare(a->id, b->id);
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
    while (queue->next + count < queue->end && queue->next[count].group == group)
        count++;
    return count;
}

/* Waymo's label_all/ has what its label_2/ has and more, CVAT's scans are copies of any others, and a user's
 * own list stands in for an official one. */
static int rank_of(const vn_entry *entry)
{
    if (entry->role == VN_ROLE_LIST)
        return !entry->derived;
    if (entry->role == VN_ROLE_SCAN)
        return entry->layout == VN_LAYOUT_PLAIN || entry->layout == VN_LAYOUT_KITTI;
    return entry->layout == VN_LAYOUT_WAYMO;
}

static vn_status refuse_rivals(const vn_catalog *catalog, const vn_entry *first, const vn_entry *second,
                               vn_error *error)
{
    const bool are_lists = first->role == VN_ROLE_LIST;
    return VN_FAIL(error, VN_BAD_INPUT, "%.350s and %.350s: two files for the same %s, %s; %s%s",
                   vn_catalog_name(catalog, first).text, vn_catalog_name(catalog, second).text,
                   are_lists ? "split" : "id", vn_catalog_id(catalog, first),
                   are_lists ? "join them into one" : "give only one of them, or rename one",
                   first->source != second->source ? ". To train on separate data sets, list them in a mix file" : "");
}

/* Takes the entries with the next id, and puts each in the slot of its role. */
static vn_status take_id(entry_queue *queue, const vn_entry *slots[VN_ROLE_NONE], vn_error *error)
{
    const keyed_entry *first = queue->next;
    for (; queue->next < queue->end && compare_keys(first, queue->next) == 0; queue->next++) {
        const vn_entry *entry = queue->next->entry;
        const vn_entry *rival = slots[entry->role];
        if (rival && rank_of(rival) > rank_of(entry))
            continue;
        if (rival && rank_of(rival) == rank_of(entry) && rival->identity != entry->identity)
            return refuse_rivals(queue->catalog, rival, entry, error);
        slots[entry->role] = entry;
    }
    return VN_OK;
}

static const vn_entry *classes_beside(const entry_queue *queue, const vn_entry *labels)
{
    for (size_t i = 0; i < queue->class_files; i++) {
        if (vn_catalog_same_folder(queue->catalog, labels, queue->classes[i].entry))
            return queue->classes[i].entry;
    }
    return NULL;
}

bool vn_frame_is_kitti(const vn_frame_files *frame)
{
    const vn_entry *scan = frame->of[VN_ROLE_SCAN];
    const vn_entry *labels = frame->of[VN_ROLE_LABELS];
    const vn_entry *calibration = frame->of[VN_ROLE_CALIBRATION];
    return (scan && scan->layout == VN_LAYOUT_KITTI) ||
           (labels && (labels->layout == VN_LAYOUT_KITTI || labels->layout == VN_LAYOUT_WAYMO)) ||
           (calibration && calibration->layout == VN_LAYOUT_TRACKLETS);
}

static void shelve(const entry_queue *queue, const char *id, vn_frame_files frame, vn_shelf *shelf)
{
    if (!frame.of[VN_ROLE_SCAN] && !frame.of[VN_ROLE_LABELS])
        return;
    if (frame.of[VN_ROLE_LABELS])
        frame.of[VN_ROLE_CLASSES] = classes_beside(queue, frame.of[VN_ROLE_LABELS]);

    shelf->has_cameras |= frame.of[VN_ROLE_CALIBRATION] && vn_frame_is_kitti(&frame);
    shelf->has_samples |= frame.of[VN_ROLE_SAMPLE] != NULL;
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

static void pass_strays(entry_queue *queue)
{
    const size_t count = count_group(queue, GROUP_STRAYS);
    if (count > 0)
        vn_notice(&queue->catalog->reporter,
                  "scans left out for lying too deep: %zu (one is %.700s). Keep them directly in the folder of scans: "
                  "monday/points/ is read, but points/monday/ is not",
                  count, vn_catalog_name(queue->catalog, queue->next->entry).text);
    queue->next += count;
}

static vn_status take_lists(entry_queue *queue, vn_dataset *dataset, vn_error *error)
{
    size_t count = count_group(queue, GROUP_LISTS);
    dataset->lists = (const vn_entry **)vn_pool_take(&dataset->catalog.pool, count, sizeof(const vn_entry *));
    VN_TRY(vn_pool_status(&dataset->catalog.pool, error));

    for (const keyed_entry *end = queue->next + count; queue->next < end;) {
        const vn_entry *slots[VN_ROLE_NONE] = {0};
        VN_TRY(take_id(queue, slots, error));

        /* OpenPCDet needs a val.txt, even with nothing to list. */
        const vn_entry *list = slots[VN_ROLE_LIST];
        if (list->size > 0 || list->problem || strcmp(vn_catalog_id(&dataset->catalog, list), "val") != 0)
            dataset->lists[dataset->list_count++] = list;
    }
    return VN_OK;
}

/* A folder called val or test is only a wrapper unless there are other frames beside it. */
static void find_splits(vn_dataset *dataset)
{
    bool has[VN_PARTS] = {0};
    for (size_t i = 0; i < vn_catalog_count(&dataset->catalog); i++) {
        const vn_entry *entry = vn_catalog_entry(&dataset->catalog, i);
        has[entry->part] |= entry->role == VN_ROLE_SCAN || entry->role == VN_ROLE_LABELS;
        dataset->has_halves |=
            entry->layout == VN_LAYOUT_KITTI && (entry->part == VN_PART_TRAINING || entry->part == VN_PART_TESTING);
    }

    bool *is_split = dataset->is_split;
    is_split[VN_PART_VAL] = has[VN_PART_VAL] && (has[VN_PART_TRAIN] || has[VN_PART_TRAINING] || has[VN_PART_NONE]);
    is_split[VN_PART_TEST] = has[VN_PART_TEST] && (has[VN_PART_TRAIN] || is_split[VN_PART_VAL]);
    is_split[VN_PART_TRAIN] = has[VN_PART_TRAIN] && (is_split[VN_PART_VAL] || is_split[VN_PART_TEST]);
}

/* Whether some id has a file in that part, and one in the same role outside it. The keys are in order. */
static bool shares_ids(const keyed_entry *keys, size_t count, vn_part part)
{
    unsigned roles[2] = {0};
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && compare_keys(&keys[i - 1], &keys[i]) != 0)
            roles[0] = roles[1] = 0;
        roles[keys[i].entry->part == part] |= 1U << keys[i].entry->role;
        if (keys[i].group == GROUP_MAIN && (roles[0] & roles[1]))
            return true;
    }
    return false;
}

static void set_apart(keyed_entry *keys, size_t count, vn_part part, entry_group group)
{
    for (size_t i = 0; i < count; i++) {
        if (keys[i].group == GROUP_MAIN && keys[i].entry->part == part)
            keys[i].group = group;
    }
    qsort(keys, count, sizeof *keys, compare_keys);
}

static vn_status gather(vn_dataset *dataset, keyed_entry *keys, vn_error *error)
{
    vn_catalog *catalog = &dataset->catalog;
    size_t count = vn_catalog_count(catalog);
    for (size_t i = 0; i < count; i++) {
        const vn_entry *entry = vn_catalog_entry(catalog, i);
        keys[i] = (keyed_entry){group_of(entry), vn_catalog_id(catalog, entry), entry};
    }
    qsort(keys, count, sizeof *keys, compare_keys);

    find_splits(dataset);
    if (dataset->is_split[VN_PART_TEST] && shares_ids(keys, count, VN_PART_TEST))
        set_apart(keys, count, VN_PART_TEST, GROUP_TESTING);
    if (dataset->is_split[VN_PART_VAL] && shares_ids(keys, count, VN_PART_VAL))
        set_apart(keys, count, VN_PART_VAL, GROUP_VAL);

    entry_queue queue = {.catalog = catalog, .next = keys, .end = keys + count};
    pass_strays(&queue);
    queue.classes = queue.next;
    queue.class_files = count_group(&queue, GROUP_CLASSES);
    queue.next += queue.class_files;

    VN_TRY(take_lists(&queue, dataset, error));
    VN_TRY(take_frames(&queue, GROUP_MAIN, &catalog->pool, &dataset->main, error));
    VN_TRY(take_frames(&queue, GROUP_VAL, &catalog->pool, &dataset->val, error));
    return take_frames(&queue, GROUP_TESTING, &catalog->pool, &dataset->testing, error);
}

static vn_status index_sources(vn_dataset *dataset, const char *const *sources, size_t source_count,
                               const vn_dataset_options *options, vn_error *error)
{
    if (options->sweeps > VN_MAX_SWEEPS)
        return VN_FAIL(error, VN_BAD_INPUT, "a frame may have at most %d sweeps", VN_MAX_SWEEPS);
    dataset->sweeps = (size_t)options->sweeps;

    VN_TRY(vn_catalog_open(&dataset->catalog, sources, source_count, options, error));
    VN_TRY(vn_tables_open(&dataset->catalog, error));

    keyed_entry *keys = vn_allocate(vn_catalog_count(&dataset->catalog), sizeof *keys, error);
    vn_status status = keys ? gather(dataset, keys, error) : VN_NO_MEMORY;
    free(keys);
    if (status != VN_OK || dataset->main.ids.count + dataset->testing.ids.count > 0)
        return status;

    if (dataset->catalog.holding == VN_HOLDS_RESULTS)
        return VN_FAIL(error, VN_BAD_INPUT, "%s: has no results, which are an ID.txt or ID.json for each frame",
                       sources[0]);
    return VN_FAIL(error, VN_BAD_INPUT,
                   "%s%s: no scans or labels were found in one of these layouts:\n%s\n"
                   "To detect in loose scans, name the files, as in scans/*.pcd",
                   sources[0], source_count > 1 ? " and the rest" : "", vn_known_layouts());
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
    VN_ENTER(error, dataset);
    *dataset = NULL;
    if (!sources || source_count == 0)
        return VN_FAIL(error, VN_BAD_INPUT, "no data set is given; name a folder or an archive");
    return vn_index_open(sources, source_count, VN_HOLDS_DATA, options, dataset, error);
}

size_t vn_dataset_sweeps(const vn_dataset *dataset)
{
    return dataset->sweeps;
}

void vn_dataset_close(vn_dataset *dataset)
{
    if (dataset)
        vn_catalog_close(&dataset->catalog);
    free(dataset);
}
