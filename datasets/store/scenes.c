/* nuScenes in the store. A frame is a sample, under the name of its scan, and its splits are lists of scenes. */
#include <stdio.h>
#include <stdlib.h>

#include "datasets/labels/nuscenes.h"
#include "datasets/store/tables.h"

/* The official splits, by the numbers of their scenes. All others are for training. */
#define VAL_SCENES                                                                                                \
    "3 12-18 35-36 38-39 92-110 221 268-278 329-332 344-346 519-524 552-565 625-627 629-630 632-638 770-771 775 " \
    "777-778 780-784 794-800 802 904-917 919-931 962-963 966-969 971-972 1059-1073"
#define TEST_SCENES                                                                                              \
    "77-91 111-119 140 142-148 265-266 279-282 307-314 333-343 481-498 547-551 601-604 606-624 827-831 833-842 " \
    "844-846 932-933 935-943 1026-1043"
#define MINI_TRAIN_SCENES "61 553 655 757 796 1077 1094 1100"
#define MINI_VAL_SCENES "103 916"

typedef struct {
    const char *name, *scenes;
    bool all_but;
} official_split;

typedef struct {
    char scene[VN_NAME_SIZE], id[VN_ID_SIZE];
} scene_frame;

typedef struct {
    vn_derivation *from;
    scene_frame *frames;
    size_t count, capacity;
    vn_bytes list; /* with room for every frame */
    vn_path names[VN_NUSCENES_TABLES];
} scene_reader;

static vn_status take_frame(void *context, const vn_nuscenes_frame *frame, vn_error *error)
{
    scene_reader *reader = context;
    const vn_field scan = vn_field_of(frame->scan);
    const vn_field id = vn_scan_id(scan);
    const vn_frame_sink sink = vn_derive_labels(reader->from);
    VN_TRY(vn_derive_file(reader->from, id, VN_ROLE_SAMPLE, &frame->record, error));
    if (frame->labels)
        VN_TRY(sink.take(sink.context, scan, frame->labels, NULL, error));

    scene_frame *frames = vn_grow(reader->frames, &reader->capacity, reader->count + 1, sizeof *frames, error);
    if (!frames)
        return VN_NO_MEMORY;
    reader->frames = frames;
    snprintf(frames[reader->count].scene, VN_NAME_SIZE, "%s", frame->scene);
    snprintf(frames[reader->count++].id, VN_ID_SIZE, "%.*s", (int)id.length, id.start);
    return VN_OK;
}

/* A scene that is not named as nuScenes' own are is in none. */
static bool is_in_split(const char *scene, const official_split *split)
{
    const size_t prefix = strlen("scene-");
    if (strncmp(scene, "scene-", prefix) != 0 || strspn(scene + prefix, "0123456789") != 4 || scene[prefix + 4])
        return false;

    const long number = strtol(scene + prefix, NULL, 10);
    for (char *rest = (char *)split->scenes; *rest;) {
        const long first = strtol(rest, &rest, 10);
        const long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : first;
        if (first <= number && number <= last)
            return !split->all_but;
    }
    return split->all_but;
}

static void list_frame(scene_reader *reader, const scene_frame *frame)
{
    reader->list.size += (size_t)snprintf(reader->list.data + reader->list.size, VN_ID_SIZE + 1, "%s\n", frame->id);
}

static vn_status end_list(scene_reader *reader, const char *name, vn_error *error)
{
    if (reader->list.size > 0)
        VN_TRY(vn_derive_file(reader->from, vn_field_of(name), VN_ROLE_LIST, &reader->list, error));
    reader->list.size = 0;
    return VN_OK;
}

static int compare_frames(const void *left, const void *right)
{
    const scene_frame *a = left;
    const scene_frame *b = right;
    return strcmp(a->scene, b->scene) != 0 ? strcmp(a->scene, b->scene) : strcmp(a->id, b->id);
}

static vn_status derive_lists(scene_reader *reader, bool mini, vn_error *error)
{
    const official_split splits[] = {
        {"train", mini ? MINI_TRAIN_SCENES : VAL_SCENES " " TEST_SCENES, !mini},
        {"val", mini ? MINI_VAL_SCENES : VAL_SCENES, false},
        {"test", TEST_SCENES, false},
        {"mini_train", MINI_TRAIN_SCENES, false},
        {"mini_val", MINI_VAL_SCENES, false},
    };
    reader->list.data = vn_allocate(reader->count, VN_ID_SIZE + 1, error);
    if (!reader->list.data)
        return VN_NO_MEMORY;

    const scene_frame *end = reader->frames + reader->count;
    qsort(reader->frames, reader->count, sizeof *reader->frames, compare_frames);
    for (const scene_frame *frame = reader->frames; frame < end; frame++) {
        list_frame(reader, frame);
        if (frame + 1 == end || strcmp(frame[1].scene, frame->scene) != 0)
            VN_TRY(end_list(reader, frame->scene, error));
    }

    for (size_t i = 0; i < VN_COUNT(splits); i++) {
        for (const scene_frame *frame = reader->frames; frame < end; frame++) {
            if (is_in_split(frame->scene, &splits[i]))
                list_frame(reader, frame);
        }
        VN_TRY(end_list(reader, splits[i].name, error));
    }
    return VN_OK;
}

static vn_status read_tables(scene_reader *reader, vn_error *error)
{
    const vn_catalog *catalog = reader->from->catalog;
    vn_excerpt texts[VN_NUSCENES_TABLES] = {0};
    vn_field files = vn_field_of(VN_NUSCENES_FILES);
    for (size_t i = 0; i < VN_NUSCENES_TABLES; i++) {
        const vn_field file = vn_field_take_word(&files, " ");
        vn_path *name = &reader->names[i];
        VN_TRY(vn_path_format(name, error, "%.*s", VN_FIELD_QUOTE(file)));

        const vn_entry *table = vn_catalog_beside(catalog, reader->from->table, name->text);
        if (table)
            VN_TRY(vn_table_excerpt(catalog, table, name, &texts[i], error));
        else if (i != VN_TABLE_ATTRIBUTE)
            return VN_FAIL(error, VN_BAD_INPUT, "%.700s: has no %.60s beside it; give all of nuScenes' tables",
                           vn_catalog_name(catalog, reader->from->table).text, name->text);
    }
    return vn_nuscenes_read(texts, take_frame, reader, error);
}

static bool is_of_version(const vn_catalog *catalog, const vn_entry *table, const char *ending)
{
    return table->role == VN_ROLE_TABLE &&
           vn_field_ends_with(vn_field_of(vn_catalog_name(catalog, table).text), ending);
}

vn_status vn_derive_nuscenes(vn_derivation *from, vn_error *error)
{
    /* The full set has all of the mini one, and people unpack both in one place. */
    const vn_catalog *catalog = from->catalog;
    const bool mini = is_of_version(catalog, from->table, "-mini/sample_data.json");
    for (size_t i = 0; mini && i < catalog->files.record_count; i++) {
        if (is_of_version(catalog, vn_catalog_entry(catalog, i), "-trainval/sample_data.json"))
            return VN_OK;
    }

    scene_reader *reader = vn_allocate(1, sizeof *reader, error);
    if (!reader)
        return VN_NO_MEMORY;
    reader->from = from;

    vn_status status = read_tables(reader, error);
    if (status == VN_OK && reader->count > 0)
        status = derive_lists(reader, mini, error);
    free(reader->list.data);
    free(reader->frames);
    free(reader);
    return status;
}
