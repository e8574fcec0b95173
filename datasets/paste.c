#include "datasets/paste.h"

#include <math.h>
#include <stdlib.h>

#include "core/box.h"
#include "datasets/ground.h"

/* A box that turns most points away with one comparison. */
typedef struct {
    vn_box_interior interior;
    float reach; /* no point inside has a larger |x| + |y| from the centre */
} region;

static region region_of(const vn_box *box)
{
    return (region){vn_box_interior_of(box), 0.75F * (box->length + box->width)};
}

static bool holds(const region *place, const vn_point *point)
{
    const vn_box *box = &place->interior.box;
    return fabsf(point->x - box->x) + fabsf(point->y - box->y) <= place->reach &&
           vn_box_contains(&place->interior, point) && vn_point_is_finite(point);
}

static size_t count_inside(const vn_sample *sample, const vn_box *box)
{
    region place = region_of(box);
    size_t count = 0;
    for (size_t i = 0; i < sample->point_count; i++)
        count += holds(&place, &sample->points[i]);
    return count;
}

static vn_status index_frame(vn_paster *paster, size_t frame, size_t min_points, size_t *capacity, vn_error *error)
{
    VN_TRY(vn_sample_read(&paster->reader, frame, &paster->donor, error));
    paster->fingerprint = vn_hash(paster->fingerprint, &(uint64_t){frame}, sizeof(uint64_t));

    for (size_t i = 0; i < paster->donor.object_count; i++) {
        const vn_object *object = &paster->donor.objects[i];
        if (object->class_index == VN_NO_CLASS || paster->up_to[object->class_index] == 0)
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
        paster->added_objects += paster->up_to[class_index];
        paster->added_points += 2 * paster->up_to[class_index] * (size_t)(total / count);
    }
    paster->added_points = vn_min(paster->added_points + largest, VN_MAX_POINTS);
}

vn_status vn_paster_index(const vn_paste_options *options, const vn_reporter *reporter, vn_paster *paster,
                          vn_error *error)
{
    const vn_split_summary *about = vn_split_about(options->split);
    *paster = (vn_paster){.fingerprint = about->fingerprint};
    for (size_t i = 0; i < options->classes->count; i++)
        paster->up_to[i] = vn_min(options->augmentation->paste_up_to[i], VN_MAX_OBJECTS);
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

/* Deletes the points in the box, and those of the ground under it. */
static void clear_place(vn_sample *sample, vn_box box)
{
    const float depth = 1;
    box.z -= depth / 2;
    box.height += depth;

    region place = region_of(&box);
    size_t kept = 0;
    for (size_t i = 0; i < sample->point_count; i++)
        if (!holds(&place, &sample->points[i]))
            sample->points[kept++] = sample->points[i];
    sample->point_count = kept;
}

static vn_status paste_entry(vn_paster *paster, const vn_paste_entry *entry, const vn_ground *ground, vn_sample *sample,
                             vn_error *error)
{
    VN_TRY(vn_sample_read(&paster->reader, entry->frame, &paster->donor, error));

    vn_box seated = entry->box;
    if (ground->found)
        seated.z = (float)vn_ground_z(ground, seated.x, seated.y) + seated.height / 2;
    clear_place(sample, seated);
    sample->objects[sample->object_count++] = (vn_object){seated, entry->class_index};

    region place = region_of(&entry->box);
    size_t end = sample->point_count + entry->point_count;
    for (size_t i = 0; i < paster->donor.point_count && sample->point_count < end; i++) {
        vn_point point = paster->donor.points[i];
        if (holds(&place, &point)) {
            point.z += seated.z - entry->box.z;
            sample->points[sample->point_count++] = point;
        }
    }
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
    vn_ground ground = vn_ground_of(&(vn_cloud){sample->points, sample->point_count}, &VN_KITTI_SENSOR);
    for (size_t class_index = 0; class_index < VN_MAX_CLASSES; class_index++) {
        size_t first = paster->first[class_index];
        size_t count = paster->first[class_index + 1] - first;
        for (size_t place = present[class_index]; count > 0 && place < paster->up_to[class_index]; place++) {
            const vn_paste_entry *entry = &paster->entries[first + vn_random_below(random, count)];
            bool fits = sample->object_count < sample->max_objects &&
                        entry->point_count <= sample->max_points - sample->point_count;
            if (fits && is_free(sample, &entry->box))
                VN_TRY(paste_entry(paster, entry, &ground, sample, error));
        }
    }
    return VN_OK;
}
