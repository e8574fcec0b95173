/* What must hold of every head, through the interface that the trainer and the detector use. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/box.h"
#include "tests/support/losses.h"
#include "tests/support/scenes.h"
#include "tests/support/testing.h"
#include "voxelnet/detect/decoder.h"
#include "voxelnet/heads/learning.h"

enum {
    MOST_VALUES = SCENE_CELLS * SCENE_CHANNELS
};

static const char *const names[] = {"anchor", "centre", "centerpoint"};
static float map[MOST_VALUES];
static float gradient[MOST_VALUES];

/* It lasts until the next call. */
static vn_head head_named(const char *name)
{
    static vn_config config;
    scene_anchors(&config);
    snprintf(config.head, sizeof config.head, "%s", name);
    config.nms.min_score = 0.5;
    config.classes[0].task = strcmp(name, "centerpoint") == 0 ? 3 : 0;
    config.tasks.velocity = true;
    for (size_t i = 0; i < VN_COUNT(config.tasks.margins); i++)
        config.tasks.margins[i] = 1e4;
    return (vn_head){vn_head_kind_of(&config), &config, SCENE_WIDTH, SCENE_HEIGHT, vn_head_channel_count(&config)};
}

static void fill_map(vn_random *random, double spread)
{
    for (size_t i = 0; i < MOST_VALUES; i++)
        map[i] = (float)(spread * vn_random_normal(random));
}

/* Of `map`. Fills `gradient`. */
static vn_loss loss_of(const vn_head *head, vn_scan_loss scan)
{
    vn_error error;
    vn_device device = {.kernels = &vn_cpu_kernels, .threads = 1};
    assert_ok(vn_cpu_kernels.open(&device, &error));
    const size_t count = SCENE_CELLS * head->channels;
    vn_view both;
    assert_ok(vn_view_create(&device, 2 * count, VN_F32, &both, &error));
    float *values = device.kernels->map(both);
    memcpy(values, map, count * sizeof *map);
    memset(values + count, 0xff, count * sizeof *map);
    device.kernels->unmap(both);

    scan.weight = 0.5;
    const vn_loss loss = taught_loss(head, &device, scan, vn_view_within(both, 0, SCENE_CELLS, head->channels),
                                     vn_view_within(both, count, SCENE_CELLS, head->channels));

    memcpy(gradient, (const float *)device.kernels->read(both) + count, count * sizeof *gradient);
    vn_view_destroy(&device, &both);
    return loss;
}

static vn_decoder decoded(const vn_head *head, vn_pool *pool)
{
    vn_error error;
    vn_decoder decoder;
    vn_decoder_reserve(&decoder, head, pool);
    assert_ok(vn_pool_status(pool, &error));
    vn_decode(&decoder, map);
    return decoder;
}

/* Side by side in the range, at any yaw. */
static void place_two(const vn_head *head, vn_random *random, vn_object objects[2])
{
    for (size_t i = 0; i < 2; i++) {
        objects[i] = random_object(head->config, random);
        objects[i].box.x = (float)vn_random_uniform(random, 2.1, 3.5) + 7.4F * (float)i;
        objects[i].box.y = (float)vn_random_uniform(random, -3.9, 3.4);
        objects[i].box.z = (float)vn_random_uniform(random, -2, 0);
    }
}

static void descend(const vn_head *head, const vn_object objects[2])
{
    for (size_t step = 0; step < 300; step++) {
        const float length = 0.5F * powf(0.975F, (float)step);
        loss_of(head, (vn_scan_loss){objects, .object_count = 2});
        for (size_t i = 0; i < SCENE_CELLS * head->channels; i++)
            map[i] -= gradient[i] == 0 ? 0 : copysignf(length, gradient[i]);
    }
}

TEST(the_map_with_the_least_loss_decodes_to_the_objects)
{
    for (size_t round = 0; round < 12; round++) {
        vn_random random = vn_random_stream(1, "descent", round);
        const vn_head head = head_named(names[round % VN_COUNT(names)]);
        vn_object objects[2];
        place_two(&head, &random, objects);

        const size_t scores = vn_head_score_count(head.config);
        for (size_t i = 0; i < MOST_VALUES; i++)
            map[i] = i % head.channels < scores ? VN_UNTRAINED_LOGIT : 0;
        descend(&head, objects);

        vn_pool pool = {0};
        const vn_nms found = decoded(&head, &pool).nms;
        assert_int_equal(found.count, 2);
        for (size_t i = 0; i < 2; i++) {
            const vn_detection *it = &found.kept[i].detection;
            const vn_object *object = &objects[it->box.x > 6.5];
            assert_int_equal(it->class_index, object->class_index);
            assert_true(vn_box_iou_3d(&it->box, &object->box) > 0.99 && it->score > 0.8);
            assert_near(cosf(it->box.yaw - object->box.yaw), 1, 1e-4);
        }
        vn_pool_free(&pool);
    }
}

/* A score's target is its box's overlap, which is held fixed: a box's values answer only for the other two terms. */
static double own_terms(vn_loss loss, bool of_score)
{
    return of_score ? loss.score : loss.box + loss.direction;
}

static void check_gradients(vn_head head)
{
    static float expected[MOST_VALUES];
    size_t steep = 0;
    for (size_t round = 0; round < 6; round++) {
        vn_random random = vn_random_stream(1, "slopes", round);
        vn_object objects[5];
        for (size_t i = 0; i < round; i++) {
            objects[i] = random_object(head.config, &random);
            objects[i].has_velocity = i % 2;
        }
        const vn_scan_loss scan = {objects, .object_count = round};
        fill_map(&random, 0.7);
        loss_of(&head, scan);
        memcpy(expected, gradient, sizeof expected);

        for (size_t i = round; i < SCENE_CELLS * head.channels; i += 5) {
            const float step = 1.0F / 1024;
            const bool of_score = i % head.channels < SCENE_CLASSES;
            const float value = map[i];
            map[i] = value + step;
            const double above = own_terms(loss_of(&head, scan), of_score);
            map[i] = value - step;
            const double slope = (above - own_terms(loss_of(&head, scan), of_score)) / (2 * step);
            map[i] = value;
            assert_near(expected[i], slope, 0.01 * fabs(slope) + 5e-5);
            steep += !of_score && fabs(slope) > 0.002;
        }
    }
    assert_true(steep > (head.kind == &vn_centre_head ? 100 : 10));
}

TEST(the_centre_heads_gradients_are_their_finite_differences)
{
    check_gradients(head_named("centre"));
    check_gradients(head_named("centerpoint"));
}

/* Two objects on one spot, as a rider is on a bicycle. */
TEST(tasks_learn_and_suppress_apart_and_only_known_velocities_are_learnt)
{
    const vn_head head = head_named("centerpoint");
    const vn_object objects[] = {{{5, 0, -1, 2, 1, 1, 0.5F}, 0, true, {3, -1}},
                                 {{5, 0, -1, 2, 1, 2, 0.5F}, 1, .velocity = {9, 9}}};
    memset(map, 0, sizeof map);
    descend(&head, objects);

    vn_pool pool = {0};
    const vn_nms found = decoded(&head, &pool).nms;
    assert_int_equal(found.count, 2);
    for (const vn_prediction *it = found.kept; it < found.kept + 2; it++) {
        const vn_object *object = &objects[it->detection.class_index];
        assert_true(vn_box_iou_3d(&it->detection.box, &object->box) > 0.99);
        for (size_t xy = 0; xy < 2; xy++)
            assert_near(it->velocity[xy], object->has_velocity ? object->velocity[xy] : 0, 1e-3);
    }
    vn_pool_free(&pool);
}

/* OpenPCDet's radius for 10 by 6 cells is 3, so the Gaussian's deviation is 7 / 6. */
TEST(the_background_about_a_peak_is_excused_as_in_cornernet)
{
    const vn_head head = head_named("centerpoint");
    const vn_cell_grid grid = vn_cell_grid_of(&head);
    const vn_object object = {{6.1F, 0.1F, -1, 10 * (float)grid.size[0], 6 * (float)grid.size[1], 1, 0},
                              .class_index = 1};
    memset(map, 0, sizeof map);
    loss_of(&head, (vn_scan_loss){&object, .object_count = 1});

    const float *heatmap = gradient + vn_cell_at(&grid, 6.1, 0.1) * head.channels; /* its task is the first */
    const double far = gradient[0];
    assert_near(heatmap[0], -far, 1e-6);
    for (size_t away = 1; away < 6; away++)
        assert_near(heatmap[away * head.channels] / far,
                    away > 3 ? 1 : pow(1 - exp(-pow(6 * (double)away / 7, 2) / 2), 4), 1e-5);
}

static bool has_gradient(const vn_head *head, size_t cell)
{
    bool any = false;
    for (size_t i = 0; i < head->channels; i++)
        any |= gradient[cell * head->channels + i] != 0;
    return any;
}

TEST(there_is_no_loss_outside_the_labelled_sector_or_in_an_ignored_box)
{
    const vn_object objects[] = {{{10, 0, -1, 0.8F, 0.6F, 1.7F, 0}, .class_index = 1},
                                 {{6, 0, -1, 1, 1, 1, 0}, .class_index = VN_IGNORED_CLASS},
                                 {{4, 3, -1, 4, 1.6F, 1.5F, 0}, .class_index = 0}};
    const vn_scan_loss scan = {objects, VN_COUNT(objects), .labelled = {1, 0, cosf(15 * (float)M_PI / 180)}};
    for (size_t kind = 0; kind < VN_COUNT(names); kind++) {
        vn_random random = vn_random_stream(1, "sector", kind);
        const vn_head head = head_named(names[kind]);
        const vn_cell_grid grid = vn_cell_grid_of(&head);
        fill_map(&random, 1);
        const vn_loss before = loss_of(&head, scan);

        for (size_t cell = 0; cell < SCENE_CELLS; cell++) {
            const vn_point at = vn_cell_middle(&grid, cell);
            const float from_ignored = fmaxf(fabsf(at.x - 6), fabsf(at.y));
            const bool unlabelled = fabsf(atan2f(at.y, at.x)) > 15 * M_PI / 180 || from_ignored < 0.5;
            if (unlabelled || (from_ignored > 1 && at.y < 1.5))
                assert_int_equal(has_gradient(&head, cell), !unlabelled);
            for (size_t i = 0; unlabelled && i < head.channels; i++)
                map[cell * head.channels + i] += 3;
        }

        const vn_loss after = loss_of(&head, scan);
        assert_memory_equal(&after, &before, sizeof before);
        assert_true(before.box > 0);
    }
}

TEST(wild_maps_give_finite_boxes_and_huge_ones_a_finite_loss)
{
    const float wild[] = {NAN, INFINITY, -INFINITY, 3e38F, -3e38F, 9e29F, -9e29F, 1e-42F};
    for (size_t round = 0; round < 12; round++) {
        vn_random random = vn_random_stream(1, "wild", round);
        const vn_head head = head_named(names[round % VN_COUNT(names)]);
        vn_object objects[2];
        place_two(&head, &random, objects);
        fill_map(&random, round < 6 ? 3 : 1e4);
        assert_true(isfinite(vn_loss_total(loss_of(&head, (vn_scan_loss){objects, .object_count = 2}))));
        for (size_t i = 0; i < SCENE_CELLS * head.channels; i++) {
            assert_true(isfinite(gradient[i]));
            if (vn_random_below(&random, 12) == 0)
                map[i] = wild[vn_random_below(&random, VN_COUNT(wild))];
        }

        vn_pool pool = {0};
        const vn_nms found = decoded(&head, &pool).nms;
        assert_true(found.count > 0);
        for (size_t i = 0; i < found.count; i++) {
            const vn_detection *it = &found.kept[i].detection;
            const vn_box *box = &it->box;
            assert_true(isfinite((double)box->x + box->y + box->z + box->length + box->width + box->height));
            assert_true(box->length > 0 && box->width > 0 && box->height > 0 && fabsf(box->yaw) <= (float)M_PI);
            assert_true(it->score >= 0.5 && it->score <= 1);
        }
        vn_pool_free(&pool);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_map_with_the_least_loss_decodes_to_the_objects),
        cmocka_unit_test(the_centre_heads_gradients_are_their_finite_differences),
        cmocka_unit_test(tasks_learn_and_suppress_apart_and_only_known_velocities_are_learnt),
        cmocka_unit_test(the_background_about_a_peak_is_excused_as_in_cornernet),
        cmocka_unit_test(there_is_no_loss_outside_the_labelled_sector_or_in_an_ignored_box),
        cmocka_unit_test(wild_maps_give_finite_boxes_and_huge_ones_a_finite_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
