#include "tests/support/own_data.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "datasets/simulator/simulator.h"
#include "tests/support/datasets.h"

static const vn_scene *street(size_t frame)
{
    static vn_scene scenes[OWN_FRAMES];
    vn_error error;
    if (!scenes[frame].points)
        assert_ok(vn_scene_simulate(&(vn_simulation){.seed = 1, .beams = 32}, frame, &scenes[frame], &error));
    return &scenes[frame];
}

static void put_points(const char *name, size_t frame, const spoiling *how, const vn_mounting *mounting)
{
    const vn_scene *scene = street(frame);
    vn_point *points = test_calloc(scene->point_count, sizeof *points);
    for (size_t i = 0; i < scene->point_count; i++) {
        const vn_point *point = &scene->points[i];
        const vn_box place = vn_box_to_sensor(mounting, &(vn_box){.x = point->x, .y = point->y, .z = point->z});
        points[i] = (vn_point){place.x, place.y, place.z, point->intensity * mounting->intensity_scale};
        if (how->point)
            how->point(&points[i]);
    }

    char file[256];
    snprintf(file, sizeof file, "%s/points/%zu.bin", name, frame);
    scratch_file(file, points, scene->point_count * sizeof *points);
    test_free(points);
}

static void put_labels(const char *name, size_t frame, const spoiling *how, const vn_mounting *mounting)
{
    const vn_scene *scene = street(frame);
    char text[VN_SCENE_MAX_OBJECTS * 200] = "";
    for (const vn_object *object = scene->objects; object < scene->objects + scene->object_count; object++) {
        if (fabsf(object->box.x) > 50 || (!how->all_round && object->box.x < fabsf(object->box.y)))
            continue;

        vn_box box = vn_box_to_sensor(mounting, &object->box);
        if (how->box)
            how->box(&box);
        const char *class = how->car && object->class_index == 0 ? how->car : vn_scene_class_names[object->class_index];
        snprintf(text + strlen(text), sizeof text - strlen(text), "%.3f %.3f %.3f %.3f %.3f %.3f %.3f %s\n", box.x,
                 box.y, box.z, box.length, box.width, box.height, box.yaw, class);
    }
    put_file(text, "%s/labels/%zu.txt", name, frame);
}

vn_path put_own_data(const char *name, const spoiling *how)
{
    const vn_mounting mounting = vn_mounting_of(how->sensor.intensity_scale > 0 ? &how->sensor : &VN_KITTI_SENSOR);
    for (size_t frame = 0; frame < OWN_FRAMES; frame++) {
        put_points(name, frame, how, &mounting);
        put_labels(name, frame, how, &mounting);
    }
    return scratch_path("%s", name);
}

vn_path small_network(void)
{
    return scratch_text("small.json",
                        "{\"preset\": \"paper\", \"name\": \"small\", \"voxels\": {\"size\": [0.8, 0.8, 4]},"
                        " \"encoder\": {\"widths\": [4]},"
                        " \"middle\": [], \"stages\": [{\"channels\": 4, \"layers\": 1, \"stride\": 1,"
                        " \"up\": {\"channels\": 4, \"kernel\": 1, \"stride\": 1}}]}");
}
