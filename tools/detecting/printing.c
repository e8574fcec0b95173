#include "tools/detecting/printing.h"

#include <inttypes.h>

static json_t *box_json(const vn_detections *all, size_t i, const vn_track *tracks, const vn_class_list *classes)
{
    const vn_detection *found = &all->boxes[i];
    const vn_box *box = &found->box;
    json_t *json = json_pack("{so so so so so}", "label", vn_json_text(classes->names[found->class_index]), "score",
                             vn_json_float(found->score), "center", vn_json_triple(box->x, box->y, box->z), "size",
                             vn_json_triple(box->length, box->width, box->height), "yaw", vn_json_float(box->yaw));
    if (tracks)
        json = vn_json_set(json, "id", vn_json_count(tracks[i].id));
    if (!all->velocities)
        return json;

    const float *velocity = all->velocities[i];
    return vn_json_set(json, "velocity", json_pack("[oo]", vn_json_float(velocity[0]), vn_json_float(velocity[1])));
}

static json_t *points_json(const vn_point_counts *points, size_t outside_camera)
{
    json_t *json = vn_json_set(json_object(), "read", vn_json_count(points->read + outside_camera));
    json = vn_json_set(json, "used", vn_json_count(points->used));
    json = vn_json_set(json, "not_finite", vn_json_count(points->not_finite));
    json = vn_json_set(json, "outside_camera", vn_json_count(outside_camera));
    json = vn_json_set(json, "out_of_range", vn_json_count(points->out_of_range));
    json = vn_json_set(json, "voxel_full", vn_json_count(points->voxel_full));
    return vn_json_set(json, "thinned", vn_json_count(points->thinned));
}

static json_t *sensor_json(const vn_sensor *sensor)
{
    const double *rotation = sensor->rotation;
    return json_pack("{so so}", "height", vn_json_float((float)sensor->height), "rotation",
                     vn_json_triple((float)rotation[0], (float)rotation[1], (float)rotation[2]));
}

json_t *vn_result_json(const vn_detection_result *result, const vn_track *tracks, const vn_class_list *classes)
{
    const vn_named_cloud *scan = &result->scan;
    json_t *boxes = json_array();
    for (size_t i = 0; boxes && i < result->detections.count; i++)
        boxes = vn_json_append(boxes, box_json(&result->detections, i, tracks, classes));

    return json_pack("{so so so so so}", "scan", vn_json_text(scan->name), "seconds",
                     vn_json_float((float)result->seconds), "boxes", boxes, "points",
                     points_json(&result->detections.points, scan->outside_camera), "sensor",
                     sensor_json(&result->detections.sensor));
}

static void print_heading(bool has_ids, bool has_velocities)
{
    printf("  %-12s %5s %7s %7s %6s %7s %6s %6s %6s", "class", "score", "x", "y", "z", "length", "width", "height",
           "yaw");
    if (has_ids)
        printf(" %5s", "id");
    if (has_velocities)
        printf(" %6s %6s", "vx", "vy");
    printf("\n");
}

static void print_row(const vn_detections *all, size_t i, const vn_track *tracks, const vn_class_list *classes)
{
    const vn_detection *found = &all->boxes[i];
    const vn_box *box = &found->box;
    vn_print("  %-12s %5.2f %7.2f %7.2f %6.2f %7.2f %6.2f %6.2f %6.2f", classes->names[found->class_index],
             found->score, box->x, box->y, box->z, box->length, box->width, box->height, box->yaw);
    if (tracks)
        printf(" %5" PRIu64, tracks[i].id);
    if (all->velocities)
        printf(" %6.1f %6.1f", all->velocities[i][0], all->velocities[i][1]);
    printf("\n");
}

void vn_result_print(const vn_detection_result *result, const vn_track *tracks, const vn_class_list *classes)
{
    const vn_named_cloud *scan = &result->scan;
    const vn_detections *found = &result->detections;
    vn_print("%s: %zu object%s in %s, from %zu of %zu points", scan->name, found->count, vn_plural(found->count),
             vn_duration_text(result->seconds).text, found->points.used, found->points.read + scan->outside_camera);
    if (found->points.not_finite)
        printf(" (%zu are not finite)", found->points.not_finite);
    printf("\n");

    if (found->count)
        print_heading(tracks != NULL, found->velocities != NULL);
    for (size_t i = 0; i < found->count; i++)
        print_row(found, i, tracks, classes);
}
