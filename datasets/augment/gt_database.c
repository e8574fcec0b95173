#include "datasets/augment/gt_database.h"

#include <stdlib.h>

#include "core/random.h"
#include "datasets/augment/placing.h"
#include "datasets/preflight.h"
#include "datasets/split.h"

static vn_status index_frame(vn_gt_database *database, size_t set, size_t frame, const vn_augmentation *augmentation,
                             size_t *capacity, vn_error *error)
{
    VN_TRY(vn_sample_read(&database->readers[set], frame, &database->frame, error));
    database->fingerprint = vn_hash(database->fingerprint, &(uint64_t){frame}, sizeof(uint64_t));

    const vn_cloud cloud = vn_sample_cloud(&database->frame);
    size_t points[VN_BOXES_AT_ONCE];
    for (size_t i = 0; i < database->frame.object_count; i++) {
        const vn_object *object = &database->frame.objects[i];
        if (i % VN_BOXES_AT_ONCE == 0)
            vn_count_in_boxes(object, database->frame.object_count - i, &cloud, points);
        if (object->class_index >= VN_MAX_CLASSES || augmentation->paste_up_to[object->class_index] == 0)
            continue;
        const size_t point_count = points[i % VN_BOXES_AT_ONCE];
        if (point_count < vn_max(augmentation->paste_min_points, 1))
            continue;

        vn_gt_entry *grown = vn_grow(database->entries, capacity, database->entry_count + 1, sizeof *grown, error);
        if (!grown)
            return VN_NO_MEMORY;
        database->entries = grown;
        grown[database->entry_count++] = (vn_gt_entry){object->box, (uint32_t)object->class_index, (uint32_t)set,
                                                       (uint32_t)frame, (uint32_t)point_count};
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

/* A frame in the set's val list gives no objects. Nor, of a set that only gives objects, does one in the first set's:
 * they may well be the same frames. */
static vn_status index_set(const vn_gt_options *options, size_t set, const vn_reporter *reporter,
                           vn_gt_database *database, size_t *capacity, vn_error *error)
{
    const vn_sample_set *own = &options->readers[set].set;
    const size_t frames = vn_split_count(own->split);
    bool *withheld = vn_allocate(frames, sizeof(bool), error);
    vn_status status = withheld ? VN_OK : VN_NO_MEMORY;
    const vn_dataset *guards[] = {own->data, own->weight == 0 ? options->readers[0].set.data : NULL};
    for (size_t i = 0; i < VN_COUNT(guards) && status == VN_OK; i++)
        if (guards[i])
            status = vn_dataset_mark_listed(guards[i], "val", own->split, withheld, error);
    if (status == VN_OK && own->withheld)
        vn_split_shared_ids(own->withheld, own->split, withheld);

    const size_t before = database->entry_count;
    database->fingerprint += vn_split_about(own->split)->fingerprint;
    if (own->own_sensor)
        database->fingerprint = vn_hash(database->fingerprint, &own->sensor, sizeof own->sensor);
    for (size_t frame = 0; frame < frames && status == VN_OK; frame++) {
        if (!withheld[frame])
            status = index_frame(database, set, frame, options->augmentation, capacity, error);
        vn_progress(reporter, "finding objects to paste", frame + 1, frames);
    }
    free(withheld);

    if (status == VN_OK && own->weight == 0 && database->entry_count == before)
        vn_notice(reporter,
                  "nothing will be pasted: outside val frames, --paste-from has no object of the classes %s "
                  "with %zu points or more",
                  vn_class_listing(options->readers[set].classes).text,
                  vn_max(options->augmentation->paste_min_points, 1));
    return status;
}

static vn_sample room_for_any_frame(const vn_gt_options *options, vn_pool *pool)
{
    vn_split_summary most = {0};
    for (size_t set = 0; set < options->set_count; set++) {
        const vn_split_summary *about = vn_split_about(options->readers[set].set.split);
        if (options->readers[set].set.gives_objects) {
            most.max_points = vn_max(most.max_points, about->max_points);
            most.max_labels = vn_max(most.max_labels, about->max_labels);
            most.extra_count = about->extra_count;
        }
    }
    return vn_sample_take(pool, most.max_points, most.extra_count, most.max_labels);
}

vn_status vn_gt_database_build(const vn_gt_options *options, const vn_reporter *reporter, vn_gt_database *database,
                               vn_error *error)
{
    database->readers = options->readers;
    database->frame = room_for_any_frame(options, &database->pool);
    vn_status status = vn_pool_status(&database->pool, error);

    size_t capacity = 0;
    for (size_t set = 0; set < options->set_count && status == VN_OK; set++)
        if (options->readers[set].set.gives_objects)
            status = index_set(options, set, reporter, database, &capacity, error);

    vn_gt_entry *found = database->entries;
    if (status == VN_OK)
        status = group_by_class(database, found, error);
    free(found);
    return status;
}
