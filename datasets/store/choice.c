#include "datasets/store/choice.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "core/wording.h"

static const char *list_name(const vn_dataset *dataset, const vn_entry *list)
{
    return vn_catalog_id(&dataset->catalog, list);
}

/* As it is spelled, or else in any letter case. */
static const vn_entry *find_list(const vn_dataset *dataset, const char *name)
{
    const vn_entry *found = NULL;
    for (size_t i = 0; i < dataset->list_count; i++) {
        const char *candidate = list_name(dataset, dataset->lists[i]);
        if (strcmp(candidate, name) == 0 || (!found && strcasecmp(candidate, name) == 0))
            found = dataset->lists[i];
    }
    return found;
}

bool vn_dataset_has_list(const vn_dataset *dataset, const char *name)
{
    return find_list(dataset, name) || dataset->is_split[vn_part_named(vn_field_of(name))];
}

static bool means_testing(const char *name)
{
    return strcasecmp(name, "test") == 0 || strcasecmp(name, "testing") == 0;
}

/* KITTI's ImageSets/test.txt has the ids of testing/, which are those of other frames in training/. */
static const vn_shelf *shelf_of_list(const vn_dataset *dataset, const vn_entry *list)
{
    const bool for_val =
        vn_part_named(vn_field_of(list_name(dataset, list))) == VN_PART_VAL || list->part == VN_PART_VAL;
    if (for_val && dataset->val.ids.count > 0)
        return &dataset->val;

    bool for_testing =
        means_testing(list_name(dataset, list)) && (dataset->has_halves || dataset->testing.ids.count > 0);
    return for_testing || list->part == VN_PART_TESTING ? &dataset->testing : &dataset->main;
}

static vn_status start(vn_choice *choice, const vn_shelf *shelf, bool all, vn_error *error)
{
    choice->shelf = shelf;
    choice->chosen = vn_allocate(shelf->ids.count, sizeof(bool), error);
    if (!choice->chosen)
        return VN_NO_MEMORY;

    for (size_t i = 0; i < shelf->ids.count; i++)
        choice->chosen[i] = all;
    return VN_OK;
}

/* The frames in train/, val/ or test/. */
static vn_status choose_part(vn_choice *choice, vn_part part, vn_error *error)
{
    const vn_dataset *dataset = choice->dataset;
    const vn_shelf *own = part == VN_PART_VAL ? &dataset->val : &dataset->testing;
    const bool is_apart = own->ids.count > 0 && vn_frame_part(&own->frames[0]) == part;
    VN_TRY(start(choice, is_apart ? own : &dataset->main, false, error));

    choice->part = part;
    for (size_t i = 0; i < choice->shelf->ids.count; i++)
        choice->chosen[i] = vn_frame_part(&choice->shelf->frames[i]) == part;
    return VN_OK;
}

static const vn_reporter *reporter_of(const vn_choice *choice)
{
    return &choice->dataset->catalog.reporter;
}

/* The text is that of choice->origin. */
static vn_status choose_listed(vn_choice *choice, const vn_shelf *shelf, const vn_bytes *text, vn_error *error)
{
    vn_absent_ids absent;
    VN_TRY(start(choice, shelf, false, error));
    VN_TRY(vn_ids_parse(choice->origin.text, text, &shelf->ids, choice->chosen, &absent, error));

    choice->summary.absent = absent.count;
    if (absent.count > 0)
        vn_notice(reporter_of(choice), "%s: listed, but not in the data set: %zu (the first is \"%s\")",
                  choice->origin.text, absent.count, absent.first);
    return VN_OK;
}

static vn_status no_testing_frames(const vn_choice *choice, vn_error *error)
{
    return VN_FAIL(error, VN_BAD_INPUT,
                   "%s: the split is that of KITTI's testing/ folder, and the data set has no scans there; to take "
                   "listed ids from training/, give the list's path to --split",
                   choice->origin.text);
}

static vn_status choose_list(vn_choice *choice, const vn_entry *list, vn_error *error)
{
    const vn_dataset *dataset = choice->dataset;
    const vn_shelf *shelf = shelf_of_list(dataset, list);
    choice->origin = vn_catalog_name(&dataset->catalog, list);
    if (shelf == &dataset->testing && shelf->ids.count == 0)
        return no_testing_frames(choice, error);

    vn_bytes text;
    VN_TRY(vn_catalog_load(&dataset->catalog, list, &text, error));
    vn_status status = choose_listed(choice, shelf, &text, error);
    free(text.data);
    return status;
}

/* A file of ids means testing/ if it has paths that say so, or if it has the name of KITTI's list and can be that. */
static const vn_shelf *shelf_of_file(const vn_choice *choice, const vn_bytes *text)
{
    const vn_dataset *dataset = choice->dataset;
    bool named_so = strcasecmp(strrchr(choice->origin.text, '/'), "/test.txt") == 0 && !choice->request->labels;
    if (dataset->testing.ids.count == 0 || !(named_so || strstr(text->data, "testing/velodyne/")))
        return vn_usual_shelf(dataset);

    vn_notice(reporter_of(choice), "%s: these ids are taken from testing/, not training/", choice->origin.text);
    return &dataset->testing;
}

static vn_status choose_file(vn_choice *choice, const char *path, vn_error *error)
{
    if (!realpath(path, choice->origin.text))
        return vn_io_error(path, "open", error);

    vn_bytes text;
    VN_TRY(vn_file_load_within(path, VN_MAX_LIST_BYTES, choice->request->memory, &text, error));
    vn_status status = choose_listed(choice, shelf_of_file(choice, &text), &text, error);
    free(text.data);
    return status;
}

static vn_status no_such_split(const vn_dataset *dataset, const char *name, vn_error *error)
{
    vn_listing known = {0};
    for (size_t i = 0; i < dataset->list_count; i++)
        vn_listing_add(&known, "%s", list_name(dataset, dataset->lists[i]));
    static const char *const parts[] = {"train", "val", "test"};
    for (size_t i = 0; i < VN_COUNT(parts); i++) {
        if (!find_list(dataset, parts[i]) && vn_dataset_has_list(dataset, parts[i]))
            vn_listing_add(&known, "%s", parts[i]);
    }
    if (dataset->testing.ids.count > 0)
        vn_listing_add(&known, "%stesting", dataset->has_halves && dataset->main.ids.count > 0 ? "training, " : "");

    return VN_FAIL(error, VN_BAD_INPUT,
                   "%s: is neither a split of the data set nor a file; %s%s. For a file of ids, give its path with its "
                   "extension, such as lists/train.txt",
                   name, known.text[0] ? "its splits are " : "it has no lists in ImageSets/", known.text);
}

static vn_status choose_named(vn_choice *choice, const char *name, vn_error *error)
{
    const vn_dataset *dataset = choice->dataset;
    const vn_entry *list = find_list(dataset, name);
    if (list)
        return choose_list(choice, list, error);

    const vn_part part = vn_part_named(vn_field_of(name));
    if (dataset->is_split[part])
        return choose_part(choice, part, error);
    if (means_testing(name) && dataset->testing.ids.count > 0)
        return start(choice, &dataset->testing, true, error);
    if (strcasecmp(name, "training") == 0 && dataset->has_halves)
        return start(choice, &dataset->main, true, error);

    struct stat about;
    if (stat(name, &about) != 0 || S_ISDIR(about.st_mode))
        return no_such_split(dataset, name, error);
    return choose_file(choice, name, error);
}

static vn_status mark_list(const vn_catalog *catalog, const vn_entry *list, const vn_ids *ids, bool *listed,
                           vn_error *error)
{
    vn_bytes text;
    VN_TRY(vn_catalog_load(catalog, list, &text, error));

    vn_absent_ids absent;
    const vn_path name = vn_catalog_name(catalog, list);
    vn_status status = vn_ids_parse(name.text, &text, ids, listed, &absent, error);
    free(text.data);
    return status;
}

/* The ids of a val/ folder that numbers its frames as train/ does say nothing of any other frames. */
vn_status vn_dataset_mark_listed(const vn_dataset *dataset, const char *name, const vn_split *split, bool *listed,
                                 vn_error *error)
{
    vn_ids ids = {.count = vn_split_about(split)->frame_count};
    ids.items = vn_allocate(ids.count, sizeof *ids.items, error);
    if (!ids.items)
        return VN_NO_MEMORY;
    for (size_t frame = 0; frame < ids.count; frame++)
        ids.items[frame] = vn_split_frame(split, frame).id;

    vn_status status = VN_OK;
    for (size_t i = 0; i < dataset->list_count && status == VN_OK; i++)
        if (strcasecmp(list_name(dataset, dataset->lists[i]), name) == 0 &&
            shelf_of_list(dataset, dataset->lists[i]) != &dataset->val)
            status = mark_list(&dataset->catalog, dataset->lists[i], &ids, listed, error);
    free(ids.items);
    return status;
}

/* Unchooses the list's frames, and counts those that were chosen. */
static vn_status hold_out(vn_choice *choice, const vn_entry *list, size_t *count, vn_error *error)
{
    bool *listed = vn_allocate(choice->shelf->ids.count, sizeof(bool), error);
    vn_status status =
        listed ? mark_list(&choice->dataset->catalog, list, &choice->shelf->ids, listed, error) : VN_NO_MEMORY;

    for (size_t i = 0; status == VN_OK && i < choice->shelf->ids.count; i++) {
        *count += choice->chosen[i] && listed[i];
        choice->chosen[i] &= !listed[i];
    }
    free(listed);
    return status;
}

static const vn_entry *usual_list(const vn_dataset *dataset, const char *name)
{
    const vn_entry *list = find_list(dataset, name);
    const vn_shelf *shelf = list ? shelf_of_list(dataset, list) : NULL;
    return shelf == vn_usual_shelf(dataset) || shelf == &dataset->val ? list : NULL;
}

static bool is_kept_back(const vn_dataset *dataset, const vn_frame_files *frame)
{
    const vn_part part = vn_frame_part(frame);
    return part != VN_PART_TRAIN && dataset->is_split[part];
}

/* Every frame that val/ and test/ do not keep back. */
static vn_status choose_for_training(vn_choice *choice, vn_error *error)
{
    const vn_dataset *dataset = choice->dataset;
    VN_TRY(start(choice, vn_usual_shelf(dataset), true, error));
    for (size_t i = 0; i < choice->shelf->ids.count; i++) {
        choice->chosen[i] = !is_kept_back(dataset, &choice->shelf->frames[i]);
        choice->holds_out |= !choice->chosen[i];
    }
    choice->summary.fell_back &= !dataset->is_split[VN_PART_VAL] && !dataset->is_split[VN_PART_TEST];
    return VN_OK;
}

/* For a warning only, so a list that cannot be read has no frames, or just those above its fault. */
static vn_status mark_leniently(const vn_choice *choice, const vn_entry *list, bool *listed, vn_error *error)
{
    vn_error problem;
    if (shelf_of_list(choice->dataset, list) != choice->shelf ||
        mark_list(&choice->dataset->catalog, list, &choice->shelf->ids, listed, &problem) != VN_NO_MEMORY)
        return VN_OK;
    return VN_FAIL(error, VN_NO_MEMORY, "%s", problem.message);
}

/* Frames that were added after the train list was written. `listed` is all false. */
static vn_status warn_of_unlisted(const vn_choice *choice, bool *listed, vn_error *error)
{
    const vn_dataset *dataset = choice->dataset;
    for (size_t i = 0; i < dataset->list_count; i++)
        VN_TRY(mark_leniently(choice, dataset->lists[i], listed, error));

    size_t count = 0;
    const char *first = NULL;
    for (size_t i = 0; i < choice->shelf->ids.count; i++) {
        const vn_frame_files *frame = &choice->shelf->frames[i];
        if (!listed[i] && frame->of[VN_ROLE_SCAN] && frame->of[VN_ROLE_LABELS] && !is_kept_back(dataset, frame))
            first = count++ == 0 ? choice->shelf->ids.items[i] : first;
    }
    if (count > 0)
        vn_notice(reporter_of(choice),
                  "%s: labelled frames left out for being in no list: %zu (the first is %s). To train on them, add "
                  "them to this list",
                  choice->origin.text, count, first);
    return VN_OK;
}

/* With no train list, one such as validation.txt or test.txt looks as if it held frames back. `listed` is all false. */
static vn_status warn_of_idle_lists(const vn_choice *choice, bool *listed, vn_error *error)
{
    const vn_dataset *dataset = choice->dataset;
    for (size_t i = 0; i < dataset->list_count; i++) {
        const vn_entry *list = dataset->lists[i];
        const vn_part part = vn_part_named(vn_field_of(list_name(dataset, list)));
        if (list->derived || (part != VN_PART_VAL && part != VN_PART_TEST))
            continue;

        size_t count = 0;
        VN_TRY(mark_leniently(choice, list, listed, error));
        for (size_t frame = 0; frame < choice->shelf->ids.count; frame++) {
            count += listed[frame] && choice->chosen[frame];
            listed[frame] = false;
        }
        if (count > 0)
            vn_notice(reporter_of(choice),
                      "%.800s: frames of this list that are trained on: %zu. Only val.txt holds frames back, unless "
                      "train.txt lists those to train on",
                      vn_catalog_name(&dataset->catalog, list).text, count);
    }
    return VN_OK;
}

static vn_status review_lists(const vn_choice *choice, const vn_entry *train, vn_error *error)
{
    if (train && train->derived)
        return VN_OK;
    bool *listed = vn_allocate(choice->shelf->ids.count, sizeof(bool), error);
    if (!listed)
        return VN_NO_MEMORY;

    const vn_status status =
        train ? warn_of_unlisted(choice, listed, error) : warn_of_idle_lists(choice, listed, error);
    free(listed);
    return status;
}

static vn_status choose_usual(vn_choice *choice, vn_usual_split usual, vn_error *error)
{
    const vn_dataset *dataset = choice->dataset;
    const vn_entry *list = usual == VN_SPLIT_ALL ? NULL : usual_list(dataset, usual == VN_SPLIT_VAL ? "val" : "train");
    const vn_entry *held_out = usual == VN_SPLIT_TRAIN && !dataset->val.ids.count ? usual_list(dataset, "val") : NULL;
    if (usual == VN_SPLIT_VAL && !list && dataset->is_split[VN_PART_VAL])
        return choose_part(choice, VN_PART_VAL, error);

    choice->summary.fell_back = usual != VN_SPLIT_ALL && !list && !held_out;
    if (list)
        VN_TRY(choose_list(choice, list, error));
    else if (usual == VN_SPLIT_TRAIN)
        VN_TRY(choose_for_training(choice, error));
    else
        VN_TRY(start(choice, vn_usual_shelf(dataset), true, error));
    if (usual != VN_SPLIT_TRAIN)
        return VN_OK;

    size_t count = 0;
    if (held_out)
        VN_TRY(hold_out(choice, held_out, &count, error));
    choice->holds_out |= count > 0;
    choice->summary.held_out = list ? count : 0;
    if (list && count > 0)
        vn_notice(reporter_of(choice), "%s: frames left out for being in the val list too: %zu", choice->origin.text,
                  count);
    return review_lists(choice, list, error);
}

/* Unchooses the frames that have no file in that role, and counts them. */
static size_t require(vn_choice *choice, vn_role role, const char *lack)
{
    size_t count = 0;
    const char *first = NULL;
    for (size_t i = 0; i < choice->shelf->ids.count; i++) {
        if (choice->chosen[i] && !choice->shelf->frames[i].of[role]) {
            choice->chosen[i] = false;
            first = count++ == 0 ? choice->shelf->ids.items[i] : first;
        }
    }
    if (count > 0)
        vn_notice(reporter_of(choice), "frames left out %s: %zu (the first is %s)", lack, count, first);
    return count;
}

vn_status vn_choose(vn_choice *choice, vn_error *error)
{
    const vn_split_request *request = choice->request;
    const vn_catalog *catalog = &choice->dataset->catalog;
    VN_TRY(VN_CHECK_RESERVED(request, error));
    if (request->usual > VN_SPLIT_VAL)
        return VN_FAIL(error, VN_BAD_INPUT, "request: `usual` is %u, which is no vn_usual_split", request->usual);
    VN_TRY(vn_path_format(&choice->origin, error, "%s%s", catalog->sources[0],
                          catalog->source_count > 1 ? " and the rest" : ""));
    VN_TRY(request->name ? choose_named(choice, request->name, error) : choose_usual(choice, request->usual, error));

    vn_split_summary *summary = &choice->summary;
    if (request->scans)
        summary->scanless = require(choice, VN_ROLE_SCAN, "for having no scan");
    if (request->labels)
        summary->unlabelled = require(choice, VN_ROLE_LABELS, "as unlabelled, for having no label file");

    for (size_t i = 0; i < choice->shelf->ids.count; i++)
        summary->frame_count += choice->chosen[i];
    return VN_OK;
}
