#include "datasets/augment/gt_sampling.h"

#include <math.h>
#include <stdlib.h>

#include "core/ground.h"
#include "datasets/augment/placing.h"

/* An object that may go anywhere tries this many bearings. The last ones need not be in sight: a narrow street would
 * take few objects, and it is objects that a step learns from. */
enum {
    BEARINGS = 6,
    BEARINGS_IN_SIGHT = 4,
};

static size_t count_inside(const vn_sample *sample, const vn_box *box)
{
    vn_berth berth = vn_berth_of(box);
    size_t count = 0;
    for (size_t i = 0; i < sample->point_count; i++)
        count += vn_berth_holds(&berth, &sample->points[i]);
    return count;
}

static vn_status index_frame(vn_paster *paster, size_t frame, size_t min_points, size_t *capacity, vn_error *error)
{
    VN_TRY(vn_sample_read(&paster->reader, frame, &paster->donor, error));
    paster->fingerprint = vn_hash(paster->fingerprint, &(uint64_t){frame}, sizeof(uint64_t));

    for (size_t i = 0; i < paster->donor.object_count; i++) {
        const vn_object *object = &paster->donor.objects[i];
        if (object->class_index == VN_NO_CLASS || paster->augmentation.paste_up_to[object->class_index] == 0)
            continue;
        size_t point_count = count_inside(&paster->donor, &object->box);
        if (point_count < vn_max(min_points, 1))
            continue;

        vn_paste_entry *grown = vn_grow(paster->entries, capacity, paster->entry_count + 1, sizeof *grown, error);
        if (!grown)
            return VN_NO_MEMORY;
        paster->entries = grown;
        grown[paster->entry_count++] =
            (vn_paste_entry){object->box, (uint32_t)object->class_index, (uint32_t)frame, (uint32_t)point_count};
    }
    return VN_OK;
}

/* Moves the entries into the pool, class by class. */
static vn_status group_by_class(vn_paster *paster, const vn_paste_entry *found, vn_error *error)
{
    paster->entries = vn_pool_take(&paster->pool, paster->entry_count, sizeof *found);
    VN_TRY(vn_pool_status(&paster->pool, error));

    size_t placed = 0;
    for (size_t class_index = 0; class_index < VN_MAX_CLASSES; class_index++) {
        for (size_t i = 0; i < paster->entry_count; i++)
            if (found[i].class_index == class_index)
                paster->entries[placed++] = found[i];
        paster->first[class_index + 1] = placed;
    }
    return VN_OK;
}

/* The most that could be pasted is many times what ever is, and every slot and plan would pay for it. So the room is
 * twice what the tries bring on average, and one of the largest objects. */
static void set_allowance(vn_paster *paster)
{
    size_t largest = 0;
    for (size_t class_index = 0; class_index < VN_MAX_CLASSES; class_index++) {
        size_t count = paster->first[class_index + 1] - paster->first[class_index];
        if (count == 0)
            continue;

        uint64_t total = 0;
        for (size_t i = paster->first[class_index]; i < paster->first[class_index + 1]; i++) {
            total += paster->entries[i].point_count;
            largest = vn_max(largest, paster->entries[i].point_count);
        }
        paster->added_objects += paster->augmentation.paste_up_to[class_index];
        paster->added_points += 2 * paster->augmentation.paste_up_to[class_index] * (size_t)(total / count);
    }
    paster->added_points = vn_min(paster->added_points + largest, VN_MAX_POINTS);
}

vn_status vn_paster_index(const vn_paste_options *options, const vn_reporter *reporter, vn_paster *paster,
                          vn_error *error)
{
    const vn_split_summary *about = vn_split_about(options->split);
    *paster = (vn_paster){.augmentation = *options->augmentation, .fingerprint = about->fingerprint};
    for (size_t i = 0; i < options->classes->count; i++)
        paster->augmentation.paste_up_to[i] = vn_min(paster->augmentation.paste_up_to[i], VN_MAX_OBJECTS);
    paster->reader = vn_sample_reader_take(&paster->pool, options->split, options->classes, options->sensor);
    paster->donor = vn_sample_take(&paster->pool, about->max_points, about->max_labels);
    VN_TRY(vn_pool_status(&paster->pool, error));

    size_t capacity = 0;
    vn_status status = VN_OK;
    for (size_t frame = 0; frame < about->frame_count && status == VN_OK; frame++) {
        if (!options->withheld || !options->withheld[frame])
            status = index_frame(paster, frame, options->augmentation->paste_min_points, &capacity, error);
        vn_progress(reporter, "finding objects to paste", frame + 1, about->frame_count);
    }

    vn_paste_entry *found = paster->entries;
    if (status == VN_OK)
        status = group_by_class(paster, found, error);
    free(found);
    VN_TRY(status);

    set_allowance(paster);
    return VN_OK;
}

void vn_paster_free(vn_paster *paster)
{
    vn_pool_free(&paster->pool);
    *paster = (vn_paster){0};
}

static bool is_free(const vn_sample *sample, const vn_box *box)
{
    vn_footprint wanted = vn_footprint_of(box);
    for (size_t i = 0; i < sample->object_count; i++) {
        vn_footprint taken = vn_footprint_of(&sample->objects[i].box);
        if (vn_footprint_intersection(&wanted, &taken) > 0)
            return false;
    }
    return true;
}

/* A sample while objects are pasted into it. */
typedef struct {
    vn_sample *sample;
    vn_cloud background; /* its first points, which are of no object. None, if objects stay where they were recorded */
    vn_ground ground;
} scene;

static void set_background_apart(scene *into)
{
    vn_point *points = into->sample->points;
    size_t count = into->sample->point_count;
    for (size_t object = 0; object < into->sample->object_count; object++) {
        vn_berth berth = vn_berth_of(&into->sample->objects[object].box);
        for (size_t i = count; i-- > 0;) {
            vn_point point = points[i];
            if (vn_berth_holds(&berth, &point)) {
                points[i] = points[--count];
                points[count] = point;
            }
        }
    }
    into->background = (vn_cloud){points, count};
}

/* Puts the box where `motion` takes it, on the ground's plane, unless another object is there. */
static bool stand(const scene *into, const vn_box *recorded, const vn_motion *motion, vn_box *box)
{
    *box = motion ? vn_moved_box(motion, recorded) : *recorded;
    if (into->ground.found)
        box->z = (float)vn_ground_z(&into->ground, box->x, box->y) + box->height / 2;
    return is_free(into->sample, box);
}

/* Turning an object about the sensor keeps the side that it shows, and the spacing of its points. It is turned to the
 * bearing of one of the scan's points, and so stays within what the sensor covers. */
static bool find_place(const vn_paster *paster, const scene *into, const vn_box *recorded, vn_random *random,
                       vn_motion *motion, vn_box *box)
{
    const vn_cloud *background = &into->background;
    *motion = VN_NO_MOTION;
    if (background->count == 0)
        return stand(into, recorded, NULL, box);

    for (size_t tried = 0; tried < BEARINGS; tried++) {
        *motion = vn_motion_draw(&paster->augmentation, random);
        const vn_point *towards = &background->points[vn_random_below(random, background->count)];
        motion->turn = atan2f(towards->y, towards->x) - motion->side * atan2f(recorded->y, recorded->x);
        if (vn_point_is_finite(towards) && stand(into, recorded, motion, box) &&
            (tried >= BEARINGS_IN_SIGHT || vn_box_is_in_sight(box, background)) && vn_box_seat(box, background))
            return true;
    }
    return false;
}

/* Deletes the points in the box and those of the ground under it and, for a shadow, the background behind it. */
static void clear_place(scene *into, vn_box box, bool shadow)
{
    const float depth = 1;
    vn_berth body = vn_berth_of(&box);
    box.z -= depth / 2;
    box.height += depth;
    vn_berth column = vn_berth_of(&box);

    vn_sample *sample = into->sample;
    size_t background = into->background.count;
    size_t kept = 0;
    for (size_t i = 0; i < sample->point_count; i++) {
        const vn_point *point = &sample->points[i];
        if (vn_berth_holds(&column, point) || (shadow && i < background && vn_berth_hides(&body, point)))
            into->background.count -= i < background;
        else
            sample->points[kept++] = *point;
    }
    sample->point_count = kept;
}

static vn_status paste_entry(vn_paster *paster, const vn_paste_entry *entry, vn_random *random, scene *into,
                             vn_error *error)
{
    vn_motion motion;
    vn_box box;
    if (!find_place(paster, into, &entry->box, random, &motion, &box))
        return VN_OK;
    motion.lift = box.z - motion.scale * entry->box.z;

    /* If all cast shadows, little would be left of the clutter that the network must learn to pass over. */
    vn_sample *sample = into->sample;
    VN_TRY(vn_sample_read(&paster->reader, entry->frame, &paster->donor, error));
    clear_place(into, box, into->background.count > 0 && vn_random_below(random, 2));
    sample->objects[sample->object_count++] = (vn_object){box, entry->class_index};

    vn_berth berth = vn_berth_of(&entry->box);
    vn_point *added = sample->points + sample->point_count;
    size_t count = 0;
    for (size_t i = 0; i < paster->donor.point_count && count < entry->point_count; i++)
        if (vn_berth_holds(&berth, &paster->donor.points[i]))
            added[count++] = paster->donor.points[i];
    vn_move_points(&motion, added, count);
    sample->point_count += count;
    return VN_OK;
}

vn_status vn_paste(vn_paster *paster, vn_random *random, vn_sample *sample, vn_error *error)
{
    if (paster->entry_count == 0)
        return VN_OK;

    size_t present[VN_NO_CLASS + 1] = {0};
    for (size_t i = 0; i < sample->object_count; i++)
        present[sample->objects[i].class_index]++;

    /* The model's frame is the frame of KITTI's sensor. */
    scene into = {.sample = sample,
                  .ground = vn_ground_of(&(vn_cloud){sample->points, sample->point_count}, &VN_KITTI_SENSOR)};
    if (paster->augmentation.paste_anywhere)
        set_background_apart(&into);

    for (size_t class_index = 0; class_index < VN_MAX_CLASSES; class_index++) {
        size_t first = paster->first[class_index];
        size_t count = paster->first[class_index + 1] - first;
        for (size_t place = present[class_index]; count > 0 && place < paster->augmentation.paste_up_to[class_index];
             place++) {
            const vn_paste_entry *entry = &paster->entries[first + vn_random_below(random, count)];
            bool fits = sample->object_count < sample->max_objects &&
                        entry->point_count <= sample->max_points - sample->point_count;
            if (fits)
                VN_TRY(paste_entry(paster, entry, random, &into, error));
        }
    }
    return VN_OK;
}
