#define _GNU_SOURCE /* for memrchr */
#include "datasets/augment/gt_sampling.h"

#include <math.h>
#include <string.h>

#include "datasets/augment/beams.h"
#include "datasets/augment/placing.h"
#include "datasets/augment/road.h"

/* An object that may go anywhere tries this many bearings. The last ones need not be in sight: a narrow street would
 * take few objects, and it is objects that a step learns from. */
enum {
    BEARINGS = 6,
    BEARINGS_IN_SIGHT = 4,
};

/* The most that could be sampled is many times what ever is, and every slot and plan would pay for it. So the room is
 * twice what the tries bring on average, and one of the largest objects. */
static void set_allowance(vn_gt_sampler *sampler)
{
    const vn_gt_database *database = &sampler->database;
    size_t largest = 0;
    for (size_t class_index = 0; class_index < VN_MAX_CLASSES; class_index++) {
        size_t count = database->first[class_index + 1] - database->first[class_index];
        if (count == 0)
            continue;

        uint64_t total = 0;
        for (size_t i = database->first[class_index]; i < database->first[class_index + 1]; i++) {
            total += database->entries[i].point_count;
            largest = vn_max(largest, database->entries[i].point_count);
        }
        sampler->added_objects += sampler->augmentation.paste_up_to[class_index];
        sampler->added_points += 2 * sampler->augmentation.paste_up_to[class_index] * (size_t)(total / count);
    }
    sampler->added_points = vn_min(sampler->added_points + largest, VN_MAX_POINTS);
}

vn_status vn_gt_sampler_start(const vn_gt_options *options, const vn_reporter *reporter, vn_gt_sampler *sampler,
                              vn_error *error)
{
    sampler->augmentation = *options->augmentation;
    for (size_t i = 0; i < VN_MAX_CLASSES; i++)
        sampler->augmentation.paste_up_to[i] = vn_min(sampler->augmentation.paste_up_to[i], VN_MAX_OBJECTS);
    VN_TRY(vn_gt_database_build(options, reporter, &sampler->database, error));
    set_allowance(sampler);

    for (size_t set = 0; set < options->set_count; set++)
        sampler->frame_points =
            vn_max(sampler->frame_points, vn_split_about(options->readers[set].set.split)->max_points);
    sampler->holders = vn_pool_take(&sampler->database.pool, sampler->frame_points, 1);
    return vn_pool_status(&sampler->database.pool, error);
}

vn_gt_sampler vn_gt_sampler_beside(const vn_gt_sampler *first, const vn_sample_reader *readers, vn_pool *pool)
{
    const vn_sample *frame = &first->database.frame;
    vn_gt_sampler other = *first;
    other.database.pool = (vn_pool){0};
    other.database.readers = readers;
    other.database.frame = vn_sample_take(pool, frame->max_points, frame->extra_count, frame->max_objects);
    other.holders = vn_pool_take(pool, first->frame_points, 1);
    return other;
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

/* A sample while ground truth is put into it. */
typedef struct {
    vn_sample *sample;
    vn_cloud background; /* its first points, which are of no object. None, if objects stay where they were recorded */
    vn_ground ground;
    vn_beams beams; /* if objects are thinned */
} scene;

/* Object by object and from the last point down: later draws depend on the order, and stored runs on those. */
static vn_cloud set_background_apart(vn_sample *sample, uint8_t *holders)
{
    vn_cloud rest = {sample->points, .count = sample->point_count};
    for (size_t object = 0; object < sample->object_count; object++) {
        const int own = (int)(object % VN_BOXES_AT_ONCE);
        if (own == 0)
            vn_find_holders(sample->objects + object, sample->object_count - object, &rest, holders);
        for (uint8_t *held = holders + rest.count; (held = memrchr(holders, own, (size_t)(held - holders)));) {
            vn_sample_swap_points(sample, (size_t)(held - holders), --rest.count);
            *held = holders[rest.count];
        }
    }
    return rest;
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
static bool find_place(const vn_gt_sampler *sampler, const scene *into, const vn_box *recorded, vn_random *random,
                       vn_motion *motion, vn_box *box)
{
    const vn_cloud *background = &into->background;
    *motion = VN_NO_MOTION;
    if (background->count == 0)
        return stand(into, recorded, NULL, box);

    for (size_t tried = 0; tried < BEARINGS; tried++) {
        *motion = vn_motion_draw(&sampler->augmentation, random);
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
            vn_sample_copy_point(sample, kept++, sample, i);
    }
    sample->point_count = kept;
}

static vn_status insert_entry(vn_gt_sampler *sampler, const vn_gt_entry *entry, vn_random *random, scene *into,
                              vn_error *error)
{
    vn_motion motion;
    vn_box box;
    if (!find_place(sampler, into, &entry->box, random, &motion, &box))
        return VN_OK;
    motion.lift = box.z - motion.scale * entry->box.z;

    /* If all cast shadows, little would be left of the clutter that the network must learn to pass over. */
    vn_sample *sample = into->sample;
    vn_gt_database *database = &sampler->database;
    VN_TRY(vn_sample_read(&database->readers[entry->set], entry->frame, &database->frame, error));
    clear_place(into, box, into->background.count > 0 && vn_random_below(random, 2));
    sample->objects[sample->object_count++] = (vn_object){box, .class_index = entry->class_index};

    vn_berth berth = vn_berth_of(&entry->box);
    vn_point *added = sample->points + sample->point_count;
    size_t count = 0;
    for (size_t i = 0; i < database->frame.point_count && count < entry->point_count; i++)
        if (vn_berth_holds(&berth, &database->frame.points[i]))
            vn_sample_copy_point(sample, sample->point_count + count++, &database->frame, i);
    vn_move_points(&motion, added, count);
    for (size_t i = sample->point_count, end = i + count; i < end; i++)
        if (!sampler->augmentation.paste_thinned || vn_beams_reach(&into->beams, &sample->points[i]))
            vn_sample_copy_point(sample, sample->point_count++, sample, i);
    return VN_OK;
}

vn_status vn_gt_sample(vn_gt_sampler *sampler, vn_random *random, vn_sample *sample, vn_error *error)
{
    const vn_gt_database *database = &sampler->database;
    if (database->entry_count == 0)
        return VN_OK;

    size_t present[VN_IGNORED_CLASS + 1] = {0};
    for (size_t i = 0; i < sample->object_count; i++)
        present[sample->objects[i].class_index]++;

    const vn_cloud cloud = vn_sample_cloud(sample);
    scene into = {.sample = sample, .ground = vn_road_of(&cloud)};
    if (sampler->augmentation.paste_thinned)
        vn_beams_find(sample, &into.beams);
    if (sampler->augmentation.paste_anywhere)
        into.background = set_background_apart(sample, sampler->holders);

    for (size_t class_index = 0; class_index < VN_MAX_CLASSES; class_index++) {
        size_t first = database->first[class_index];
        size_t count = database->first[class_index + 1] - first;
        for (size_t place = present[class_index]; count > 0 && place < sampler->augmentation.paste_up_to[class_index];
             place++) {
            const vn_gt_entry *entry = &database->entries[first + vn_random_below(random, count)];
            bool fits = sample->object_count < sample->max_objects &&
                        entry->point_count <= sample->max_points - sample->point_count;
            if (fits)
                VN_TRY(insert_entry(sampler, entry, random, &into, error));
        }
    }
    return VN_OK;
}
