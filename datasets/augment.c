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

/* y is multiplied by `side`, 1 or -1; then comes the turn, and then the scale. */
typedef struct {
    float side, turn, scale;
    float cos_turn, sin_turn;
} motion;

static vn_point moved(const motion *by, vn_point point)
{
    float y = by->side * point.y;
    return (vn_point){by->scale * (point.x * by->cos_turn - y * by->sin_turn),
                      by->scale * (point.x * by->sin_turn + y * by->cos_turn), by->scale * point.z, point.intensity};
}

static void move(const motion *by, vn_sample *sample)
{
    for (size_t i = 0; i < sample->point_count; i++)
        sample->points[i] = moved(by, sample->points[i]);

    for (size_t i = 0; i < sample->object_count; i++) {
        vn_box *box = &sample->objects[i].box;
        vn_point centre = moved(by, (vn_point){box->x, box->y, box->z, 0});
        *box = (vn_box){.x = centre.x,
                        .y = centre.y,
                        .z = centre.z,
                        .length = by->scale * box->length,
                        .width = by->scale * box->width,
                        .height = by->scale * box->height,
                        .yaw = (float)vn_wrap_angle(by->side * box->yaw + by->turn, -M_PI, 2 * M_PI)};
    }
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

    float side = augmentation->mirror && vn_random_below(random, 2) ? -1 : 1;
    float turn = (float)vn_random_uniform(random, -augmentation->turn, augmentation->turn);
    float scale = (float)vn_random_uniform(random, 1 - augmentation->scale, 1 + augmentation->scale);
    if (side != 1 || turn != 0 || scale != 1)
        move(&(motion){side, turn, scale, cosf(turn), sinf(turn)}, sample);

    if (augmentation->shuffle)
        shuffle(random, sample);
}
