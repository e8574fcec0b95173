#include "datasets/augment/gt_database.h"

#include <stdlib.h>

#include "core/random.h"
#include "datasets/augment/placing.h"
#include "datasets/preflight.h"

static size_t count_inside(const vn_sample *sample, const vn_box *box)
{
    vn_berth berth = vn_berth_of(box);
    size_t count = 0;
    for (size_t i = 0; i < sample->point_count; i++)
        count += vn_berth_holds(&berth, &sample->points[i]);
    return count;
}

static vn_status index_frame(vn_gt_database *database, size_t frame, const vn_augmentation *augmentation,
                             size_t *capacity, vn_error *error)
{
    VN_TRY(vn_sample_read(&database->reader, frame, &database->frame, error));
    database->fingerprint = vn_hash(database->fingerprint, &(uint64_t){frame}, sizeof(uint64_t));

    for (size_t i = 0; i < database->frame.object_count; i++) {
        const vn_object *object = &database->frame.objects[i];
        if (object->class_index == VN_NO_CLASS || augmentation->paste_up_to[object->class_index] == 0)
            continue;
        size_t point_count = count_inside(&database->frame, &object->box);
        if (point_count < vn_max(augmentation->paste_min_points, 1))
            continue;

        vn_gt_entry *grown = vn_grow(database->entries, capacity, database->entry_count + 1, sizeof *grown, error);
        if (!grown)
            return VN_NO_MEMORY;
        database->entries = grown;
        grown[database->entry_count++] =
            (vn_gt_entry){object->box, (uint32_t)object->class_index, (uint32_t)frame, (uint32_t)point_count};
    }
    return VN_OK;
}

/* Moves the entries into the pool, class by class. */
static vn_status group_by_class(vn_gt_database *database, const vn_gt_entry *found, vn_error *error)
{
    database->entries = vn_pool_take(&database->pool, database->entry_count, sizeof *found);
    VN_TRY(vn_pool_status(&database->pool, error));

    size_t placed = 0;
    for (size_t class_index = 0; class_index < VN_MAX_CLASSES; class_index++) {
        for (size_t i = 0; i < database->entry_count; i++)
            if (found[i].class_index == class_index)
                database->entries[placed++] = found[i];
        database->first[class_index + 1] = placed;
    }
    return VN_OK;
}

/* A frame whose id is in the val list of either data set gives no objects. */
static vn_status index_split(const vn_gt_options *options, const vn_reporter *reporter, vn_gt_database *database,
                             vn_error *error)
{
    const vn_split *split = database->reader.split;
    bool *withheld = vn_allocate(vn_split_count(split), sizeof(bool), error);
    vn_status status = withheld ? VN_OK : VN_NO_MEMORY;
    const vn_dataset *guards[] = {options->data, options->other_data};
    for (size_t i = 0; i < VN_COUNT(guards) && status == VN_OK; i++)
        if (guards[i])
            status = vn_dataset_mark_listed(guards[i], "val", split, withheld, error);

    size_t capacity = 0;
    for (size_t frame = 0; frame < vn_split_count(split) && status == VN_OK; frame++) {
        if (!withheld[frame])
            status = index_frame(database, frame, options->augmentation, &capacity, error);
        vn_progress(reporter, "finding objects to paste", frame + 1, vn_split_count(split));
    }
    free(withheld);

    vn_gt_entry *found = database->entries;
    if (status == VN_OK)
        status = group_by_class(database, found, error);
    free(found);
    return status;
}

vn_status vn_gt_database_build(const vn_gt_options *options, const vn_reporter *reporter, vn_gt_database *database,
                               vn_error *error)
{
    const vn_split_request request = {.usual = VN_SPLIT_TRAIN,
                                      .scans = true,
                                      .labels = true,
                                      .skip_unreadable = true,
                                      .extra_features = vn_split_about(options->split)->extra_features};
    if (options->other_data)
        VN_TRY(vn_dataset_select(options->other_data, &request, &database->own_split, error));

    const vn_split *split = database->own_split ? database->own_split : options->split;
    const vn_split_summary *about = vn_split_about(split);
    database->fingerprint = about->fingerprint;
    database->reader = vn_sample_reader_take(&database->pool, split, options->classes, options->sensor);
    database->frame = vn_sample_take(&database->pool, about->max_points, about->extra_count, about->max_labels);
    VN_TRY(vn_pool_status(&database->pool, error));
    VN_TRY(index_split(options, reporter, database, error));

    if (database->own_split && database->entry_count == 0)
        vn_notice(reporter,
                  "nothing will be pasted: outside val frames, --paste-from has no object of the classes %s "
                  "with %zu points or more",
                  vn_class_listing(options->classes).text, vn_max(options->augmentation->paste_min_points, 1));
    return VN_OK;
}

size_t vn_gt_database_bytes(const vn_gt_database *database)
{
    return database->pool.bytes + (database->own_split ? vn_split_about(database->own_split)->bytes : 0);
}

void vn_gt_database_free(vn_gt_database *database)
{
    vn_pool_free(&database->pool);
    vn_split_close(database->own_split);
}
