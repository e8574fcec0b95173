#include "tests/support/streets.h"

#include <math.h>

#include "tests/support/testing.h"

vn_config paper_config(void)
{
    return (vn_config){
        .name = "paper",
        .range = {0, -40, -3, 70.4, 40, 1},
        .sensor = {.intensity_scale = 1, .height = 1.73},
        .voxels = {.size = {0.2, 0.2, 0.4}, .max_points = 35, .max_count = 40000},
        .classes = {{"Car", {3.9, 1.6, 1.56}, -1, 0.6, 0.45, .paste_up_to = 20}},
        .anchor_yaws = {0, 1.5707963267949},
        .class_count = 1,
        .yaw_count = 2,
        .encoder = {VN_LEARNED_ENCODER, {16, 64, 128}, 3, .intensity = true},
        .middle = {{VN_EXACT, 64, {3, 3, 3}, {2, 1, 1}, .padding_zyx = {1, 1, 1}},
                   {VN_EXACT, 64, {3, 3, 3}, {1, 1, 1}, .padding_zyx = {0, 1, 1}},
                   {VN_EXACT, 64, {3, 3, 3}, {2, 1, 1}, .padding_zyx = {1, 1, 1}}},
        .bev_blocks = {{128, 4, 2, {256, 3, .stride = 1}},
                       {128, 6, 2, {256, 2, .stride = 2}},
                       {256, 6, 2, {256, 4, .stride = 4}}},
        .middle_count = 3,
        .bev_block_count = 3,
        .norm = {.epsilon = 0.001, .momentum = 0.1},
        .head = "anchor",
        .tasks = {64, 2, 2, false, 0.25, 0.1, 2, {10, 10, 10, 10, 10, 10}},
        .loss = {VN_SECOND_LOSS, 2, 0.2},
        .optimiser = {VN_ADAMW, VN_ONE_CYCLE, 0.003, 0.9, 0.99, 0.01, 10},
        .augmentation =
            {.paste_min_points = 5, .mirror = true, .turn = 0.785398163397448, .scale = 0.05, .shuffle = true},
        .training = {2, 80},
        .nms = {0.1, 4096, 0.01, 500, .merge_iou = 1},
    };
}

vn_config lite_config(void)
{
    const vn_middle_config same = {VN_GIVEN_SITES, 0, {3, 3, 3}, {1, 1, 1}, .padding_zyx = {1, 1, 1}};
    const size_t channels[] = {32, 32, 48, 48, 64, 64, 64};
    vn_config config = paper_config();
    config.voxels.size[2] = 0.2;
    config.voxels.max_points = 16;
    config.classes[0] = (vn_class_config){"Car", {3.9, 1.6, 1.56}, -0.9, 0.5, 0.45, .paste_up_to = 30};
    config.classes[1] = (vn_class_config){"Pedestrian", {0.8, 0.6, 1.73}, -0.8, 0.2, 0.15, .paste_up_to = 10};
    config.classes[2] = (vn_class_config){"Cyclist", {1.76, 0.6, 1.73}, -0.8, 0.25, 0.2, .paste_up_to = 6};
    config.class_count = 3;
    config.encoder.kind = VN_LOCAL_ENCODER;

    config.middle[0] = config.middle[1] = config.middle[3] = config.middle[5] = same;
    config.middle[2] = (vn_middle_config){VN_ACTIVE_ONLY, 0, {3, 3, 3}, {2, 2, 2}, .padding_zyx = {1, 1, 1}};
    config.middle[4] = (vn_middle_config){VN_ACTIVE_ONLY, 0, {2, 1, 1}, .stride_zyx = {2, 1, 1}};
    config.middle[6] = (vn_middle_config){VN_ACTIVE_ONLY, 0, {5, 1, 1}, .stride_zyx = {1, 1, 1}};
    config.middle_count = VN_COUNT(channels);
    for (size_t i = 0; i < config.middle_count; i++)
        config.middle[i].channels = channels[i];
    config.bev_blocks[0] = (vn_bev_block_config){48, 1, 1, {32, 1, .stride = 1}};
    config.bev_blocks[1] = (vn_bev_block_config){96, 4, 2, {48, 2, .stride = 2}};
    config.bev_block_count = 2;

    config.loss.kind = VN_QUALITY_LOSS;
    config.optimiser.kind = VN_MUON;
    return config;
}

static bool is_ahead(float x, float y)
{
    return fabsf(y) < 0.85F * x;
}

static void crop(vn_scene *scene)
{
    size_t points = 0;
    for (size_t i = 0; i < scene->point_count; i++)
        if (is_ahead(scene->points[i].x, scene->points[i].y))
            scene->points[points++] = scene->points[i];
    scene->point_count = points;

    size_t cars = 0;
    for (size_t i = 0; i < scene->object_count; i++)
        if (scene->objects[i].class_index == 0 && is_ahead(scene->objects[i].box.x, scene->objects[i].box.y))
            scene->objects[cars++] = scene->objects[i];
    scene->object_count = cars;
}

static vn_status take(void *context, uint64_t draw, vn_frame *frame, vn_error *error)
{
    (void)error;
    const vn_scene *scene = &((const streets *)context)->scenes[draw % STREETS];
    *frame = (vn_frame){
        "a street", {scene->points, .count = scene->point_count}, scene->objects, .object_count = scene->object_count};
    return VN_OK;
}

void streets_make(streets *s, size_t beams)
{
    vn_error error;
    s->source = (vn_frame_source){take, s, STREETS, .max_objects = VN_SCENE_MAX_OBJECTS};
    for (size_t i = 0; i < STREETS; i++) {
        assert_ok(vn_scene_simulate(&(vn_simulation){.beams = beams}, i, &s->scenes[i], &error));
        crop(&s->scenes[i]);
        s->source.max_points = vn_max(s->source.max_points, s->scenes[i].point_count);
    }
}

void streets_free(streets *s)
{
    for (size_t i = 0; i < STREETS; i++)
        vn_scene_free(&s->scenes[i]);
}
