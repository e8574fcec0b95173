#include "datasets/augment.h"

#include <math.h>
#include <string.h>

#include "core/box.h"

/* The system lends pages only when they are first written. */
static void *take_resident(vn_pool *pool, size_t count, size_t size)
{
    void *memory = vn_pool_take(pool, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

vn_sample vn_sample_take(vn_pool *pool, size_t max_points, size_t max_objects)
{
    return (vn_sample){.points = take_resident(pool, max_points, sizeof(vn_point)),
                       .max_points = max_points,
                       .objects = take_resident(pool, max_objects, sizeof(vn_object)),
                       .max_objects = max_objects};
}

vn_sample_reader vn_sample_reader_take(vn_pool *pool, const vn_split *split, const vn_class_list *classes,
                                       const vn_sensor *sensor)
{
    return (vn_sample_reader){split, *classes, vn_mounting_of(sensor),
                              take_resident(pool, vn_split_about(split)->max_labels, sizeof(vn_label))};
}

vn_status vn_sample_read(const vn_sample_reader *reader, size_t frame, vn_sample *sample, vn_error *error)
{
    vn_frame_summary about = vn_split_frame(reader->split, frame);
    VN_TRY(vn_split_read_points(reader->split, frame, sample->points, error));
    VN_TRY(vn_split_read_labels(reader->split, frame, reader->labels, error));

    sample->point_count = about.point_count;
    for (size_t i = 0; i < about.point_count; i++)
        sample->points[i] = vn_point_to_model(&reader->mounting, &sample->points[i]);

    sample->object_count = 0;
    for (size_t i = 0; i < about.label_count; i++) {
        const vn_label *label = &reader->labels[i];
        size_t class_index = vn_class_find(&reader->classes, label->name);
        if (!label->dont_care)
            sample->objects[sample->object_count++] =
                (vn_object){vn_box_to_model(&reader->mounting, &label->box),
                            class_index < reader->classes.count ? class_index : VN_NO_CLASS};
    }
    return VN_OK;
}

static void drop_unclassed(vn_sample *sample)
{
    size_t kept = 0;
    for (size_t i = 0; i < sample->object_count; i++)
        if (sample->objects[i].class_index != VN_NO_CLASS)
            sample->objects[kept++] = sample->objects[i];
    sample->object_count = kept;
}

vn_motion vn_motion_draw(const vn_augmentation *augmentation, vn_random *random)
{
    vn_motion motion = VN_NO_MOTION;
    motion.side = augmentation->mirror && vn_random_below(random, 2) ? -1 : 1;
    motion.turn = (float)vn_random_uniform(random, -augmentation->turn, augmentation->turn);
    motion.scale = (float)vn_random_uniform(random, 1 - augmentation->scale, 1 + augmentation->scale);
    if (augmentation->lift > 0)
        motion.lift = (float)vn_random_uniform(random, -augmentation->lift, augmentation->lift);
    if (augmentation->brighten > 0)
        motion.gain += (float)vn_random_uniform(random, -augmentation->brighten, augmentation->brighten);
    return motion;
}

void vn_move_points(const vn_motion *by, vn_point *points, size_t count)
{
    float cos_turn = cosf(by->turn);
    float sin_turn = sinf(by->turn);
    for (vn_point *point = points; point < points + count; point++) {
        float y = by->side * point->y;
        *point = (vn_point){by->scale * (point->x * cos_turn - y * sin_turn),
                            by->scale * (point->x * sin_turn + y * cos_turn), by->scale * point->z + by->lift,
                            by->gain * point->intensity};
    }
}

vn_box vn_moved_box(const vn_motion *by, const vn_box *box)
{
    vn_point centre = {box->x, box->y, box->z, 0};
    vn_move_points(by, &centre, 1);
    return (vn_box){.x = centre.x,
                    .y = centre.y,
                    .z = centre.z,
                    .length = by->scale * box->length,
                    .width = by->scale * box->width,
                    .height = by->scale * box->height,
                    .yaw = (float)vn_wrap_angle(by->side * box->yaw + by->turn, -M_PI, 2 * M_PI)};
}

static void shuffle(vn_random *random, vn_sample *sample)
{
    for (size_t left = sample->point_count; left > 1; left--) {
        vn_point *chosen = &sample->points[vn_random_below(random, left)];
        vn_point last = sample->points[left - 1];
        sample->points[left - 1] = *chosen;
        *chosen = last;
    }
}

void vn_augment(const vn_augmentation *augmentation, vn_random *random, vn_sample *sample)
{
    drop_unclassed(sample);

    vn_motion motion = vn_motion_draw(augmentation, random);
    if (motion.side != 1 || motion.turn != 0 || motion.scale != 1 || motion.lift != 0 || motion.gain != 1) {
        vn_move_points(&motion, sample->points, sample->point_count);
        for (size_t i = 0; i < sample->object_count; i++)
            sample->objects[i].box = vn_moved_box(&motion, &sample->objects[i].box);
    }

    if (augmentation->shuffle)
        shuffle(random, sample);
}
