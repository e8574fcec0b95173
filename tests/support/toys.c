#include "tests/support/toys.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/random.h"
#include "datasets/labels/kitti.h"
#include "tests/support/datasets.h"

static const char toy_json[] =
    "{\"preset\": \"paper\", \"name\": \"toy\", \"range\": [0, -8, -3, 16, 8, 1],"
    " \"voxels\": {\"size\": [0.5, 0.5, 1], \"max_points\": 8},"
    " \"classes\": [{\"name\": \"Car\", \"size\": [3.9, 1.6, 1.56], \"z\": -1, \"paste_up_to\": 3}],"
    " \"encoder\": {\"widths\": [4, 8]}, \"middle\": [{\"channels\": 8, \"stride_zyx\": [2, 1, 1]}],"
    " \"stages\": ["
    "  {\"channels\": 16, \"layers\": 1, \"stride\": 2, \"up\": {\"channels\": 16, \"kernel\": 1, \"stride\": 1}},"
    "  {\"channels\": 16, \"layers\": 1, \"stride\": 2, \"up\": {\"channels\": 16, \"kernel\": 2, \"stride\": 2}}],"
    " \"optimiser\": {\"rate\": 0.02}}";

static void *lasting(size_t count, size_t size)
{
    static vn_pool pool;
    void *memory = vn_pool_take(&pool, count, size);
    assert_non_null(memory);
    return memory;
}

vn_config toy_config(const char *json)
{
    vn_error error;
    vn_config config;
    assert_ok(vn_config_parse(toy_json, strlen(toy_json), &config, &error));
    assert_ok(vn_config_parse(json, strlen(json), &config, &error));
    return config;
}

vn_path toy_config_file(const char *json)
{
    vn_error error;
    const vn_config config = toy_config(json);
    char *text = vn_config_print(&config, false, &error);
    assert_non_null(text);
    const vn_path path = put_file(text, "toys/%llx.json", (unsigned long long)vn_hash(0, json, strlen(json)));
    free(text);
    return path;
}

vn_model *toy_model(const char *json)
{
    vn_error error;
    vn_model *model = NULL;
    const vn_config config = toy_config(json);
    assert_ok(vn_model_create(&config, &vn_cpu_kernels, &model, &error));
    assert_ok(vn_model_initialise(model, 0, &error));
    return model;
}

vn_path toy_model_file(const char *json)
{
    vn_error error;
    vn_model *model = toy_model(json);
    const vn_path path = scratch_path("toys/%llx.safetensors", (unsigned long long)vn_hash(0, json, strlen(json)));
    assert_ok(vn_model_save(model, path.text, NULL, &error));
    vn_model_free(model);
    return path;
}

bool same_values(const vn_model *model, vn_view a, vn_view b)
{
    const vn_kernels *kernels = model->device.kernels;
    const bool same =
        a.columns == b.columns && memcmp(kernels->map(a), kernels->map(b), a.columns * sizeof(float)) == 0;
    kernels->unmap(a);
    kernels->unmap(b);
    return same;
}

static float between(vn_random *random, double low, double high)
{
    return (float)vn_random_uniform(random, low, high);
}

static vn_point point_in(const vn_box *box, vn_random *random)
{
    const float ahead = box->length * between(random, -0.49, 0.49);
    const float left = box->width * between(random, -0.49, 0.49);
    const float up = box->height * between(random, -0.4, 0.49);
    return (vn_point){box->x + ahead * cosf(box->yaw) - left * sinf(box->yaw),
                      box->y + ahead * sinf(box->yaw) + left * cosf(box->yaw), box->z + up, between(random, 0.5, 1)};
}

toy_scene toy_street(uint64_t seed, size_t points)
{
    vn_random random = vn_random_stream(seed, "street", 0);
    toy_scene scene = {lasting(points, sizeof(vn_point)), points, .car_count = 2};
    for (size_t i = 0; i < scene.car_count; i++) {
        vn_box *box = &scene.cars[i].box;
        *box = (vn_box){.z = -0.95f, .length = 4, .width = 1.7f, .height = 1.5f};
        box->x = between(&random, 9, 13);
        box->y = between(&random, 2, 3.5) * (i ? 1.0f : -1.0f);
        box->yaw = between(&random, -0.3, 0.3);
    }

    for (size_t i = 0; i < points; i++) {
        vn_point *point = &scene.points[i];
        *point = (vn_point){.z = (float)-VN_MODEL_HEIGHT, .intensity = 0.2f};
        point->x = between(&random, 0.1, 15.9);
        point->y = between(&random, -7.9, 7.9);
        if (i % 6 < scene.car_count)
            *point = point_in(&scene.cars[i % 6].box, &random);
    }
    return scene;
}

toy_scene toy_scatter(uint64_t seed, size_t points, double reach)
{
    vn_random random = vn_random_stream(seed, "scatter", 0);
    toy_scene scene = {lasting(points, sizeof(vn_point)), points, .car_count = 0};
    for (vn_point *point = scene.points; point < scene.points + points; point++) {
        point->x = between(&random, 0.01, reach - 0.01);
        point->y = between(&random, 0.01 - reach / 2, reach / 2 - 0.01);
        point->z = between(&random, -2.99, 0.99);
        point->intensity = between(&random, 0, 1);
    }
    return scene;
}

void remount(toy_scene *scene)
{
    const float lower = (float)(VN_MODEL_HEIGHT - 0.4);
    for (vn_point *p = scene->points; p < scene->points + scene->count; p++)
        *p = (vn_point){p->y, -p->x, p->z + lower, 255 * p->intensity};
    for (size_t i = 0; i < scene->car_count; i++) {
        const vn_box b = scene->cars[i].box;
        scene->cars[i].box = (vn_box){b.y, -b.x, b.z + lower, b.length, b.width, b.height, b.yaw - (float)M_PI_2};
    }
}

typedef struct {
    const toy_scene *scenes;
    size_t count;
    char name[32];
} scene_list;

static vn_status take_scene(void *context, uint64_t draw, vn_frame *frame, vn_error *error)
{
    (void)error;
    scene_list *list = context;
    const toy_scene *scene = &list->scenes[draw % list->count];
    snprintf(list->name, sizeof list->name, "scene %td", scene - list->scenes);
    *frame = (vn_frame){list->name, cloud_of(*scene), scene->cars, .object_count = scene->car_count};
    return VN_OK;
}

vn_frame_source toy_source(const toy_scene *scenes, size_t count)
{
    scene_list *list = lasting(1, sizeof *list);
    *list = (scene_list){.scenes = scenes, .count = count};

    vn_frame_source source = {take_scene, list, .frame_count = count, .max_objects = VN_COUNT(scenes->cars)};
    for (size_t i = 0; i < count; i++)
        source.max_points = vn_max(source.max_points, scenes[i].count);
    return source;
}

vn_path put_scan(const char *name, toy_scene scene)
{
    return scratch_file(name, scene.points, scene.count * sizeof(vn_point));
}

static void put_points(const char *root, toy_layout layout, size_t number, toy_scene scene)
{
    static const char *const folders[] = {"training/velodyne", "points", "lidar", "pointclouds"};
    static const char *const extensions[] = {"bin", "npy", "pcd", "ply"};
    FILE *file = fopen(scratch_path("%s/%s/%06zu.%s", root, folders[layout], number, extensions[layout]).text, "wb");
    assert_non_null(file);

    if (layout == TOY_OPENPCDET) {
        char header[128];
        snprintf(header, sizeof header, "{'descr': '<f4', 'fortran_order': False, 'shape': (%zu, 4), }", scene.count);
        fprintf(file, "\x93NUMPY%c%c%c%c%-117s\n", 1, 0, 118, 0, header);
    }
    if (layout == TOY_SUSTECHPOINTS)
        fprintf(file,
                "VERSION 0.7\nFIELDS x y z intensity\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 1\nWIDTH %zu\nHEIGHT 1\n"
                "POINTS %zu\nDATA binary\n",
                scene.count, scene.count);
    if (layout == TOY_LABELCLOUD)
        fprintf(file,
                "ply\nformat binary_little_endian 1.0\nelement vertex %zu\nproperty float x\nproperty float y\n"
                "property float z\nproperty float intensity\nend_header\n",
                scene.count);
    assert_int_equal(fwrite(scene.points, sizeof(vn_point), scene.count, file), scene.count);
    assert_int_equal(fclose(file), 0);
}

static void put_kitti_labels(const char *root, size_t number, toy_scene scene)
{
    vn_detection cars[VN_COUNT(scene.cars)];
    for (size_t i = 0; i < scene.car_count; i++)
        cars[i] = (vn_detection){.box = scene.cars[i].box};

    vn_error error;
    vn_labels labels = {0};
    const vn_camera camera = vn_camera_ideal();
    const vn_class_list classes = {.names = {"Car"}, .count = 1};
    assert_ok(vn_labels_from_detections(cars, scene.car_count, &classes, &camera, &labels, &error));
    labels.scored = false;
    assert_ok(vn_kitti_save(scratch_path("%s/training/label_2/%06zu.txt", root, number).text, &labels, &error));
    assert_ok(vn_camera_save(scratch_path("%s/training/calib/%06zu.txt", root, number).text, &camera, &error));
    vn_labels_free(&labels);
}

static void print_car(FILE *file, toy_layout layout, const vn_box *b)
{
    if (layout == TOY_OPENPCDET)
        fprintf(file, "%.9g %.9g %.9g %.9g %.9g %.9g %.9g Car\n", b->x, b->y, b->z, b->length, b->width, b->height,
                b->yaw);
    else if (layout == TOY_SUSTECHPOINTS)
        fprintf(file,
                "{\"obj_type\": \"Car\", \"psr\": {\"position\": {\"x\": %.9g, \"y\": %.9g, \"z\": %.9g}, \"scale\": "
                "{\"x\": %.9g, \"y\": %.9g, \"z\": %.9g}, \"rotation\": {\"x\": 0, \"y\": 0, \"z\": %.9g}}}",
                b->x, b->y, b->z, b->length, b->width, b->height, b->yaw);
    else
        fprintf(
            file,
            "{\"name\": \"Car\", \"centroid\": {\"x\": %.9g, \"y\": %.9g, \"z\": %.9g}, \"dimensions\": {\"length\": "
            "%.9g, \"width\": %.9g, \"height\": %.9g}, \"rotations\": {\"x\": 0, \"y\": 0, \"z\": %.17g}}",
            b->x, b->y, b->z, b->length, b->width, b->height, b->yaw * 180.0 / M_PI);
}

static void put_lidar_labels(const char *root, toy_layout layout, size_t number, toy_scene scene)
{
    static const struct {
        const char *folder, *extension, *start, *between, *end;
    } forms[] = {
        [TOY_OPENPCDET] = {"labels", "txt", "", "", ""},
        [TOY_SUSTECHPOINTS] = {"label", "json", "[", ", ", "]"},
        [TOY_LABELCLOUD] = {"labels", "json", "{\"objects\": [", ", ", "]}"},
    };
    const vn_path path = scratch_path("%s/%s/%06zu.%s", root, forms[layout].folder, number, forms[layout].extension);
    FILE *file = fopen(path.text, "w");
    assert_non_null(file);

    fputs(forms[layout].start, file);
    for (size_t i = 0; i < scene.car_count; i++) {
        fputs(i ? forms[layout].between : "", file);
        print_car(file, layout, &scene.cars[i].box);
    }
    fputs(forms[layout].end, file);
    assert_int_equal(fclose(file), 0);

    if (layout == TOY_LABELCLOUD)
        put_file("{\"classes\": [{\"name\": \"Car\"}], \"format\": \"centroid_abs\"}", "%s/labels/_classes.json", root);
}

vn_path put_toy_frame(const char *root, toy_layout layout, size_t number, toy_scene scene)
{
    put_points(root, layout, number, scene);
    if (layout == TOY_KITTI)
        put_kitti_labels(root, number, scene);
    else
        put_lidar_labels(root, layout, number, scene);
    return scratch_path("%s", root);
}

vn_path put_toy_set(const char *root, toy_layout layout, size_t count, size_t val_count)
{
    char val[512] = "";
    for (size_t number = 0; number < count; number++) {
        put_toy_frame(root, layout, number, toy_street(number, 600));
        if (number + val_count >= count)
            snprintf(val + strlen(val), sizeof val - strlen(val), "%06zu\n", number);
    }
    if (val_count)
        put_file(val, "%s/ImageSets/val.txt", root);
    return scratch_path("%s", root);
}
