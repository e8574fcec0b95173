#include <float.h>
#include <math.h>
#include <string.h>

#include "core/box.h"
#include "tests/support/losses.h"
#include "tests/support/scenes.h"
#include "tests/support/testing.h"
#include "voxelnet/detect/halves.h"
#include "voxelnet/heads/anchor/assignment.h"

enum {
    PLACES = SCENE_CELLS * SCENE_ANCHORS
};

static float map[SCENE_CELLS][SCENE_CHANNELS];
static vn_detection found[PLACES];

static size_t decode(const vn_anchors *anchors)
{
    vn_pool pool = {0};
    vn_decoder decoder;
    const vn_head head = head_with(anchors);
    vn_decoder_reserve(&decoder, &head, &pool);
    assert_false(pool.failed);
    assert_int_equal(pool.bytes, vn_decoder_bytes(anchors->config));

    size_t count = vn_decode(&decoder, &map[0][0]);
    assert_in_range(count, 0, anchors->config->nms.max_boxes);
    for (size_t i = 0; i < count; i++)
        found[i] = decoder.nms.kept[i].detection;
    vn_pool_free(&pool);
    return count;
}

/* Logits are multiples of 1/8, so that many tie. */
static void draw_map(vn_random *random)
{
    for (size_t cell = 0; cell < SCENE_CELLS; cell++) {
        for (size_t c = 0; c < SCENE_CHANNELS; c++) {
            double value = vn_random_normal(random);
            map[cell][c] = (float)(c < SCENE_ANCHORS * SCENE_CLASSES ? round(16 * value) / 8 - 3 : 0.3 * value);
        }
    }
}

static vn_detection detection_at(const vn_anchors *anchors, size_t place)
{
    size_t anchor = place % SCENE_ANCHORS;
    const float *cell = map[place / SCENE_ANCHORS];
    const float *logits = cell + anchor * SCENE_CLASSES;
    const float *direction = cell + vn_anchor_direction(anchors->layout, anchor);
    vn_box anchor_box = vn_anchor_at(anchors, place / SCENE_ANCHORS, anchor);

    return (vn_detection){
        .box = vn_box_decode(cell + vn_anchor_box(anchors->layout, anchor), direction[1] > direction[0], &anchor_box),
        .score = 1 / (1 + expf(-fmaxf(logits[0], logits[1]))),
        .class_index = logits[1] > logits[0],
    };
}

/* Takes the best that is left, the earliest of equals, and strikes out all that it overlaps. */
static size_t plain_decode(const vn_anchors *anchors, vn_detection *kept)
{
    const vn_nms_config *config = &anchors->config->nms;
    static vn_detection all[PLACES];
    bool taken[PLACES] = {false};
    bool struck[PLACES] = {false};
    for (size_t i = 0; i < PLACES; i++)
        all[i] = detection_at(anchors, i);

    size_t count = 0;
    for (size_t rank = 0; rank < config->candidates && count < config->max_boxes; rank++) {
        size_t best = PLACES;
        for (size_t i = 0; i < PLACES; i++)
            if (!taken[i] && (best == PLACES || all[i].score > all[best].score))
                best = i;
        if (best == PLACES || all[best].score < config->min_score)
            break;

        taken[best] = true;
        if (struck[best])
            continue;
        kept[count++] = all[best];
        for (size_t i = 0; i < PLACES; i++)
            struck[i] |= vn_box_iou_bev(&all[i].box, &all[best].box) > config->iou;
    }
    return count;
}

TEST(decoding_equals_brute_force)
{
    static const vn_nms_config settings[] = {
        {0.1, 4096, 0.01, 500, .merge_iou = 1}, {0.1, 50, 0.3, 500, .merge_iou = 1},
        {0, 4096, 0.1, 500, .merge_iou = 1},    {0.5, 4096, 0.5, 7, .merge_iou = 1},
        {0.1, 1, 0.01, 500, .merge_iou = 1},    {0.3, 100, 1, 500, .merge_iou = 1},
        {0.1, 200, 0, 500, .merge_iou = 1},     {1, 4096, 0.01, 500, .merge_iou = 1},
    };
    static vn_detection expected[PLACES];
    vn_config config;
    vn_anchors anchors = scene_anchors(&config);
    vn_random random = vn_random_stream(1, "maps", 0);

    for (size_t round = 0; round < 3 * VN_COUNT(settings); round++) {
        config.nms = settings[round % VN_COUNT(settings)];
        draw_map(&random);
        size_t count = plain_decode(&anchors, expected);
        assert_true(count > 0 || config.nms.min_score == 1);

        assert_int_equal(decode(&anchors), count);
        for (size_t i = 0; i < count; i++) {
            assert_memory_equal(&found[i].box, &expected[i].box, sizeof(vn_box));
            assert_near(found[i].score, expected[i].score, 1e-6);
            assert_int_equal(found[i].class_index, expected[i].class_index);
        }
    }
}

TEST(a_map_that_meets_its_targets_gives_back_the_objects)
{
    const vn_object objects[] = {{{4.3F, -2.2F, -0.8F, 4.1F, 1.7F, 1.5F, 3}, .class_index = 0},
                                 {{9.1F, 1.9F, -0.7F, 0.7F, 0.5F, 1.8F, -1.2F}, .class_index = 1}};
    vn_config config;
    vn_anchors anchors = scene_anchors(&config);
    assign_anchors(&anchors, objects, VN_COUNT(objects), &map[0][0]);

    for (size_t place = 0; place < PLACES; place++) {
        float *logits = &map[place / SCENE_ANCHORS][place % SCENE_ANCHORS * SCENE_CLASSES];
        float *direction = &map[place / SCENE_ANCHORS][vn_anchor_direction(anchors.layout, place % SCENE_ANCHORS)];
        logits[0] = 15 * logits[0] - 10;
        logits[1] = 14 * logits[1] - 10;
        direction[1] = 2 * direction[0] - VN_ANCHOR_POSITIVE - 0.5F;
    }

    assert_int_equal(decode(&anchors), VN_COUNT(objects));
    for (size_t i = 0; i < VN_COUNT(objects); i++) {
        assert_int_equal(found[i].class_index, objects[i].class_index);
        assert_near(vn_box_iou_3d(&found[i].box, &objects[i].box), 1, 1e-5);
        assert_near(found[i].box.yaw, objects[i].box.yaw, 1e-5);
    }
}

static void assert_sound(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const vn_box *box = &found[i].box;
        assert_true(isfinite(box->x) && isfinite(box->y) && isfinite(box->z));
        assert_true(isnormal(box->length) && isnormal(box->width) && isnormal(box->height));
        assert_near(box->yaw, 0, M_PI + 1e-6);
        assert_true(found[i].score >= 0.1 && found[i].score <= (i ? found[i - 1].score : 1));
        assert_in_range(found[i].class_index, 0, SCENE_CLASSES - 1);
    }
}

TEST(huge_and_non_finite_maps_give_finite_boxes_best_first)
{
    static const float wild[] = {NAN, INFINITY, -INFINITY, FLT_MAX, -FLT_MAX, 9e29F, -9e29F, 1e18F, -1e9F, 200};
    vn_config config;
    vn_anchors anchors = scene_anchors(&config);
    vn_random random = vn_random_stream(1, "wild", 0);

    for (size_t one_in = 1; one_in <= 32; one_in *= 2) {
        draw_map(&random);
        for (size_t cell = 0; cell < SCENE_CELLS; cell++)
            for (size_t c = 0; c < SCENE_CHANNELS; c++)
                if (vn_random_below(&random, one_in) == 0)
                    map[cell][c] = wild[vn_random_below(&random, VN_COUNT(wild))];
        size_t count = decode(&anchors);
        assert_true(count > 0);
        assert_sound(count);
    }

    for (size_t i = 0; i < VN_COUNT(wild); i++) {
        for (size_t cell = 0; cell < SCENE_CELLS; cell++)
            for (size_t c = 0; c < SCENE_CHANNELS; c++)
                map[cell][c] = wild[i];
        size_t count = decode(&anchors);
        assert_true(count == 0 || isfinite(wild[i]));
        assert_sound(count);
    }
}

static void clear_map(void)
{
    for (size_t cell = 0; cell < SCENE_CELLS; cell++)
        for (size_t c = 0; c < SCENE_CHANNELS; c++)
            map[cell][c] = -20;
}

/* As the output of the first anchor in that cell. */
static void put(const vn_anchors *anchors, size_t cell, vn_detection detection)
{
    vn_box anchor = vn_anchor_at(anchors, cell, 0);
    map[cell][detection.class_index] = logf(detection.score / (1 - detection.score));
    vn_box_encode(&detection.box, &anchor, &map[cell][vn_anchor_box(anchors->layout, 0)]);
    map[cell][vn_anchor_direction(anchors->layout, 0) + vn_direction_bin(&detection.box)] = 0;
}

TEST(boxes_of_one_class_that_nearly_coincide_are_merged_by_their_squared_scores)
{
    vn_config config;
    vn_anchors anchors = scene_anchors(&config);
    config.nms.merge_iou = 0.5;
    clear_map();
    put(&anchors, 0, (vn_detection){{5, 0, -1, 4, 2, 1.5F, 3.13F}, 0.8F, 0});
    put(&anchors, 1, (vn_detection){{5.5F, 0.1F, -0.5F, 4.5F, 2.1F, 2, 3.23F - (float)M_PI}, 0.4F, 0});
    put(&anchors, 2, (vn_detection){{5.1F, 0, -1, 4, 2, 1.5F, 3.13F}, 0.7F, 1});
    put(&anchors, 3, (vn_detection){{7.5F, 0, -1, 4, 2, 1.5F, 3.13F}, 0.7F, 0});

    assert_int_equal(decode(&anchors), 1);
    const vn_box *box = &found[0].box;
    const float values[] = {box->x, box->y, box->z, box->length, box->width, box->height, box->yaw, found[0].score};
    const double expected[] = {5.1, 0.02, -0.9, 4.1, 2.02, 1.6, 3.15 - 2 * M_PI, 0.8};
    for (size_t i = 0; i < VN_COUNT(expected); i++)
        assert_near(values[i], expected[i], 1e-5);
}

TEST(joined_halves_have_each_object_once_and_best_first)
{
    vn_config config;
    vn_anchors anchors = scene_anchors(&config);
    vn_pool pool = {0};
    vn_decoder decoder;
    config.nms.max_boxes = 5;
    const vn_head head = head_with(&anchors);
    vn_decoder_reserve(&decoder, &head, &pool);
    vn_prediction held[10];
    size_t count = 0;

    /* Each half has its own object, one on the divide, one that is the other half's, a weak one, and the sensor's car.
     */
    for (size_t front = 0; front < 2; front++) {
        const float side = front ? 1 : -1;
        clear_map();
        put(&anchors, 0, (vn_detection){{9, 5, -1, 4, 2, 1.5F, 1}, front ? 0.5F : 0.9F, 0});
        put(&anchors, 1, (vn_detection){{-0.1F, side * 3, -1, 4, 2, 1.5F, 0}, front ? 0.7F : 0.6F, 0});
        put(&anchors, 2, (vn_detection){{-5, 20, -1, 4, 2, 1.5F, 0}, 0.95F, 0});
        put(&anchors, 3, (vn_detection){{30, 0, -1, 4, 2, 1.5F, 1}, front ? 0.3F : 0.2F, 0});
        put(&anchors, 4, (vn_detection){{0.5F, 0, -1, 4, 2, 1.5F, 0}, 0.8F, 0});
        assert_int_equal(vn_decode(&decoder, &map[0][0]), 5);
        count = vn_halves_hold(&decoder.nms, front ? VN_FRONT_HALF : VN_REAR_HALF, held, count);
    }
    vn_halves_join(held, count, &decoder.nms);

    const double expected[][4] = {
        {0.9, -9, -5, 1 - M_PI}, {0.7, -0.1, 3, 0}, {0.5, 9, 5, 1}, {0.3, 30, 0, 1}, {0.2, -30, 0, 1 - M_PI}};
    assert_int_equal(decoder.nms.count, VN_COUNT(expected));
    for (size_t i = 0; i < VN_COUNT(expected); i++) {
        const vn_detection *joined = &decoder.nms.kept[i].detection;
        const float values[] = {joined->score, joined->box.x, joined->box.y, joined->box.yaw};
        for (size_t value = 0; value < VN_COUNT(values); value++)
            assert_near(values[value], expected[i][value], 1e-4);
    }
    vn_pool_free(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decoding_equals_brute_force),
        cmocka_unit_test(a_map_that_meets_its_targets_gives_back_the_objects),
        cmocka_unit_test(huge_and_non_finite_maps_give_finite_boxes_best_first),
        cmocka_unit_test(boxes_of_one_class_that_nearly_coincide_are_merged_by_their_squared_scores),
        cmocka_unit_test(joined_halves_have_each_object_once_and_best_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
