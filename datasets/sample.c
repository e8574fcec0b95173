#include "datasets/sample.h"

#include <string.h>

/* The system lends pages only when they are first written. */
static void *take_resident(vn_pool *pool, size_t count, size_t size)
{
    void *memory = vn_pool_take(pool, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

vn_sample vn_sample_take(vn_pool *pool, size_t max_points, size_t extra_count, size_t max_objects)
{
    return (vn_sample){.points = take_resident(pool, max_points, sizeof(vn_point)),
                       .extras = take_resident(pool, max_points * extra_count, sizeof(float)),
                       .max_points = max_points,
                       .extra_count = extra_count,
                       .objects = take_resident(pool, max_objects, sizeof(vn_object)),
                       .max_objects = max_objects};
}

void vn_sample_swap_points(vn_sample *sample, size_t a, size_t b)
{
    vn_point point;
    float extras[VN_MAX_EXTRAS];
    vn_sample held = {.points = &point, .extras = extras, .extra_count = sample->extra_count};
    vn_sample_copy_point(&held, 0, sample, a);
    vn_sample_copy_point(sample, a, sample, b);
    vn_sample_copy_point(sample, b, &held, 0);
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
    VN_TRY(vn_split_read_extras(reader->split, frame, sample->extras, error));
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
