#include "datasets/augment/augment.h"

#include <math.h>

#include "core/box.h"
#include "datasets/augment/placing.h"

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
    for (size_t left = sample->point_count; left > 1; left--)
        vn_sample_swap_points(sample, left - 1, vn_random_below(random, left));
}

static void ignore_faint_objects(size_t min_points, vn_sample *sample)
{
    const vn_cloud cloud = vn_sample_cloud(sample);
    size_t points[VN_BOXES_AT_ONCE];
    for (size_t i = 0; min_points && i < sample->object_count; i++) {
        if (i % VN_BOXES_AT_ONCE == 0)
            vn_count_in_boxes(sample->objects + i, sample->object_count - i, &cloud, points);
        if (points[i % VN_BOXES_AT_ONCE] < min_points)
            sample->objects[i].class_index = VN_IGNORED_CLASS;
    }
}

static void move_sample(const vn_motion *by, vn_sample *sample)
{
    vn_move_points(by, sample->points, sample->point_count);
    for (vn_object *object = sample->objects; object < sample->objects + sample->object_count; object++) {
        vn_point velocity = {.x = object->velocity[0], .y = object->velocity[1]};
        vn_move_points(by, &velocity, 1);
        *object = (vn_object){
            vn_moved_box(by, &object->box), object->class_index, object->has_velocity, {velocity.x, velocity.y}};
    }

    vn_point middle = {.x = sample->labelled.x, .y = sample->labelled.y};
    vn_move_points(&(vn_motion){.side = by->side, .turn = by->turn, .scale = 1}, &middle, 1);
    sample->labelled = (vn_sector){middle.x, middle.y, sample->labelled.cosine};
}

/* A shear, which for a few degrees is as good as a turn, and leaves boxes upright. */
static void tilt(double most, vn_random *random, vn_sample *sample)
{
    const float slope_x = (float)vn_random_uniform(random, -most, most);
    const float slope_y = (float)vn_random_uniform(random, -most, most);
    for (vn_point *point = sample->points; point < sample->points + sample->point_count; point++)
        point->z += slope_x * point->x + slope_y * point->y;
    for (vn_object *object = sample->objects; object < sample->objects + sample->object_count; object++)
        object->box.z += slope_x * object->box.x + slope_y * object->box.y;
}

bool vn_happens(double share, vn_random *random)
{
    return share > 0 && vn_random_uniform(random, 0, 1) < share;
}

void vn_augment(const vn_augmentation *augmentation, vn_random *random, vn_sample *sample)
{
    drop_unclassed(sample);
    ignore_faint_objects(augmentation->min_points, sample);

    vn_motion motion = vn_motion_draw(augmentation, random);
    if (vn_happens(augmentation->drop_intensity, random))
        motion.gain = 0;
    if (motion.side != 1 || motion.turn != 0 || motion.scale != 1 || motion.lift != 0 || motion.gain != 1)
        move_sample(&motion, sample);
    if (augmentation->tilt > 0)
        tilt(augmentation->tilt, random, sample);
    if (augmentation->shuffle)
        shuffle(random, sample);
}
