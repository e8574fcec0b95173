#include "datasets/sample.h"

#include <stdlib.h>
#include <string.h>

#include "core/box.h"
#include "core/points.h"
#include "datasets/labels/class_map.h"
#include "datasets/labels/nuscenes.h"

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

vn_sample_reader vn_sample_reader_take(vn_pool *pool, const vn_sample_set *set, const vn_class_list *classes)
{
    const vn_split_summary *about = vn_split_about(set->split);
    const bool has_samples = about->frame_count > 0 && vn_split_frame(set->split, 0).has_sample;
    return (vn_sample_reader){
        *set, classes, take_resident(pool, about->max_labels, sizeof(vn_label)),
        take_resident(pool, vn_any_part(set->estimated) ? about->frame_count : 0, sizeof(vn_sensor)),
        has_samples ? take_resident(pool, about->max_labels, sizeof(vn_nuscenes_box)) : NULL};
}

static vn_sensor estimate_from(const vn_sample_set *set, vn_cloud cloud)
{
    const vn_points points = vn_points_of(cloud);
    return vn_sensor_estimate_of(&points, &set->sensor, set->estimated).sensor;
}

vn_status vn_set_sensor_at(const vn_sample_set *set, size_t frame, vn_sensor *sensor, vn_error *error)
{
    *sensor = set->sensor;
    if (!vn_any_part(set->estimated))
        return VN_OK;

    const size_t count = vn_split_frame(set->split, frame).point_count;
    vn_point *points = vn_allocate(count, sizeof *points, error);
    const vn_status status = points ? vn_split_read_points(set->split, frame, points, error) : VN_NO_MEMORY;
    if (status == VN_OK)
        *sensor = estimate_from(set, (vn_cloud){points, .count = count});
    free(points);
    return status;
}

/* `sample` has the frame's points as they were stored. */
static const vn_sensor *sensor_of(const vn_sample_reader *reader, size_t frame, const vn_sample *sample)
{
    if (!vn_any_part(reader->set.estimated))
        return &reader->set.sensor;

    vn_sensor *estimate = &reader->estimates[frame];
    if (estimate->intensity_scale == 0)
        *estimate = estimate_from(&reader->set, vn_sample_cloud(sample));
    return estimate;
}

vn_sector vn_set_sector(const vn_sample_set *set, const vn_sensor *sensor)
{
    const double *degrees = set->sector;
    const vn_mounting mounting = vn_mounting_of(sensor);
    const double width = vn_wrap_angle(degrees[1] - degrees[0], 0, 360) * M_PI / 180;
    const vn_box along = {.yaw = (float)(degrees[0] * M_PI / 180 + width / 2)};
    const float middle = vn_box_to_model(&mounting, &along).yaw;
    return width > 0 ? (vn_sector){cosf(middle), sinf(middle), (float)cos(width / 2)} : (vn_sector){0};
}

static size_t class_of(const vn_class_list *classes, const char *name)
{
    const size_t found = vn_class_find(classes, name);
    if (found < classes->count)
        return found;
    return vn_same_class(name, VN_IGNORED_NAME) ? VN_IGNORED_CLASS : VN_NO_CLASS;
}

/* nuScenes' tables have a box for each label, in the global frame. */
static vn_status read_velocities(const vn_sample_reader *reader, size_t frame, const vn_mounting *mounting,
                                 vn_sample *sample, vn_error *error)
{
    vn_nuscenes_sample about;
    VN_TRY(vn_split_read_sample(reader->set.split, frame, &about, NULL, error));
    if (about.box_count != sample->object_count)
        return VN_OK;

    VN_TRY(vn_split_read_sample(reader->set.split, frame, &about, reader->boxes, error));
    for (size_t i = 0; i < sample->object_count; i++) {
        const float *global = reader->boxes[i].velocity;
        float own[3];
        for (size_t xyz = 0; xyz < 3; xyz++)
            own[xyz] = (float)(about.pose[0][xyz] * global[0] + about.pose[1][xyz] * global[1]);

        const vn_point turned = vn_point_to_model(mounting, &(vn_point){own[0], own[1], own[2], 0});
        if (isfinite(turned.x + turned.y))
            sample->objects[i] =
                (vn_object){sample->objects[i].box, sample->objects[i].class_index, true, {turned.x, turned.y}};
    }
    return VN_OK;
}

vn_status vn_sample_read(const vn_sample_reader *reader, size_t frame, vn_sample *sample, vn_error *error)
{
    const vn_split *split = reader->set.split;
    const vn_frame_summary about = vn_split_frame(split, frame);
    VN_TRY(vn_split_read_points(split, frame, sample->points, error));
    VN_TRY(vn_split_read_extras(split, frame, sample->extras, error));
    VN_TRY(vn_split_read_labels(split, frame, reader->labels, error));
    sample->point_count = about.point_count;

    const vn_sensor *sensor = sensor_of(reader, frame, sample);
    const vn_mounting mounting = vn_mounting_of(sensor);
    sample->labelled = vn_set_sector(&reader->set, sensor);
    sample->sensor_z = mounting.lift;
    for (size_t i = 0; i < about.point_count; i++)
        sample->points[i] = vn_point_to_model(&mounting, &sample->points[i]);

    sample->object_count = 0;
    for (const vn_label *label = reader->labels; label < reader->labels + about.label_count; label++)
        if (!label->dont_care)
            sample->objects[sample->object_count++] = (vn_object){
                vn_box_to_model(&mounting, &label->box), .class_index = class_of(reader->classes, label->name)};
    return reader->boxes && about.has_sample ? read_velocities(reader, frame, &mounting, sample, error) : VN_OK;
}
