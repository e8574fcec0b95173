#include <math.h>
#include <string.h>

#include "core/box.h"
#include "tests/support/losses.h"
#include "tests/support/scenes.h"
#include "tests/support/testing.h"
#include "voxelnet/heads/anchor/assignment.h"

enum {
    MAX_OBJECTS = 6
};

static float targets[SCENE_CELLS][SCENE_CHANNELS];

TEST(anchors_sit_at_the_centres_of_the_padded_grids_cells)
{
    vn_config config;
    vn_anchors anchors = scene_anchors(&config);

    vn_box first = vn_anchor_at(&anchors, 0, 0);
    assert_memory_equal(&first, (&(vn_box){2.2F, -3.75F, -1, 3.9F, 1.6F, 1.56F, 0}), sizeof first);
    vn_box last = vn_anchor_at(&anchors, SCENE_CELLS - 1, 3);
    assert_memory_equal(&last, (&(vn_box){11.4F, 3.75F, -0.6F, 0.8F, 0.6F, 1.73F, (float)M_PI_2}), sizeof last);
    assert_near(vn_anchor_at(&anchors, 1, 0).x, 2.6, 1e-6);
}

TEST(residuals_are_the_papers)
{
    const vn_box anchor = {10, 20, -1, 4, 3, 2, 0.5F};
    const vn_box box = {11, 18, -0.5F, 8, 3, 1, 0.75F};
    const double expected[] = {0.2, -0.4, 0.25, M_LN2, 0, -M_LN2, 0.25};
    float residuals[VN_BOX_VALUES];
    vn_box_encode(&box, &anchor, residuals);
    for (size_t i = 0; i < VN_BOX_VALUES; i++)
        assert_near(residuals[i], expected[i], 1e-6);

    assert_int_equal(vn_direction_bin(&(vn_box){.yaw = 0.78F}), 1);
    assert_int_equal(vn_direction_bin(&(vn_box){.yaw = 0.79F}), 0);
    assert_int_equal(vn_direction_bin(&(vn_box){.yaw = 3.92F}), 0);
    assert_int_equal(vn_direction_bin(&(vn_box){.yaw = 3.93F}), 1);
}

TEST(decoding_undoes_encoding_at_every_yaw)
{
    vn_config config;
    vn_anchors anchors = scene_anchors(&config);
    vn_random random = vn_random_stream(1, "round trips", 0);

    for (int degrees = -720; degrees <= 720; degrees++) {
        for (size_t index = 0; index < SCENE_ANCHORS; index++) {
            vn_box anchor = vn_anchor_at(&anchors, vn_random_below(&random, SCENE_CELLS), index);
            vn_box box = random_object(&config, &random).box;
            box.yaw = (float)(degrees * M_PI / 180);

            float residuals[VN_BOX_VALUES];
            vn_box_encode(&box, &anchor, residuals);
            vn_box back = vn_box_decode(residuals, vn_direction_bin(&box), &anchor);
            assert_near(residuals[6], 0, M_PI_2 + 1e-6);
            assert_near(fabsf(back.x - box.x) + fabsf(back.y - box.y) + fabsf(back.z - box.z), 0, 1e-5);
            assert_near(fabsf(back.length - box.length) + fabsf(back.width - box.width), 0, 1e-5);
            assert_near(back.height, box.height, 1e-5);
            assert_near(remainder(back.yaw - box.yaw, 2 * M_PI), 0, 1e-5);
            assert_near(back.yaw, 0, M_PI + 1e-6);
        }
    }
}

static vn_box snapped(vn_box box)
{
    if (fabsf(sinf(box.yaw)) > fabsf(cosf(box.yaw)))
        return (vn_box){box.x, box.y, box.z, box.width, box.length, box.height, 0};
    box.yaw = 0;
    return box;
}

static double overlap_of(const vn_anchors *anchors, const vn_object *object, size_t cell, size_t anchor)
{
    vn_box a = snapped(object->box);
    vn_box b = snapped(vn_anchor_at(anchors, cell, anchor));
    return anchor / anchors->config->yaw_count == object->class_index ? vn_box_iou_bev(&a, &b) : 0;
}

TEST(no_anchor_overlaps_an_object_more_than_its_best)
{
    vn_config config;
    vn_anchors anchors = scene_anchors(&config);
    vn_random random = vn_random_stream(1, "best", 0);

    for (size_t round = 0; round < 200; round++) {
        vn_object object = random_object(&config, &random);
        double most = 0;
        for (size_t i = 0; i < SCENE_CELLS * SCENE_ANCHORS; i++)
            most = fmax(most, overlap_of(&anchors, &object, i / SCENE_ANCHORS, i % SCENE_ANCHORS));

        vn_anchor_match best = vn_best_anchor(&anchors, &object);
        assert_int_equal(best.anchor / config.yaw_count, object.class_index);
        assert_near(best.iou, most, 1e-6);
        assert_near(overlap_of(&anchors, &object, best.cell, best.anchor), most, 1e-6);
    }
}

static bool lies_in_range(const vn_box *box)
{
    return box->x >= 2 && box->x < 11 && box->y >= -4 && box->y < 3.5 && fabsf(box->z + 1) < 2 + box->height / 2;
}

/* Tries every object on one anchor, checks the anchor's targets, and returns its role. */
static vn_anchor_role check_anchor(const vn_anchors *anchors, const vn_object *objects, size_t count, size_t cell,
                                   size_t anchor)
{
    const vn_object *owner = objects;
    double strongest = 0;
    for (const vn_object *object = objects; object < objects + count; object++) {
        vn_anchor_match best = vn_best_anchor(anchors, object);
        double claim = overlap_of(anchors, object, cell, anchor) + (best.cell == cell && best.anchor == anchor);
        if (lies_in_range(&object->box) && claim > strongest) {
            strongest = claim;
            owner = object;
        }
    }

    const vn_class_config *class = &anchors->config->classes[anchor / anchors->config->yaw_count];
    const float *role = &targets[cell][vn_anchor_direction(anchors->layout, anchor)];
    bool positive = strongest >= class->positive_iou;
    for (size_t c = 0; c < SCENE_CLASSES; c++)
        assert_near(targets[cell][anchor * SCENE_CLASSES + c], positive && c == owner->class_index, 0);
    if (!positive) {
        assert_near(*role, strongest < class->negative_iou ? VN_ANCHOR_NEGATIVE : VN_ANCHOR_IGNORED, 0);
        return (vn_anchor_role)*role;
    }

    float residuals[VN_BOX_VALUES];
    vn_box anchor_box = vn_anchor_at(anchors, cell, anchor);
    vn_box_encode(&owner->box, &anchor_box, residuals);
    assert_memory_equal(&targets[cell][vn_anchor_box(anchors->layout, anchor)], residuals, sizeof residuals);
    assert_int_equal(*role, VN_ANCHOR_POSITIVE + vn_direction_bin(&owner->box));
    return VN_ANCHOR_POSITIVE;
}

TEST(assignment_equals_trying_every_object_on_every_anchor)
{
    vn_config config;
    vn_anchors anchors = scene_anchors(&config);
    vn_random random = vn_random_stream(1, "assignment", 0);
    size_t ignored = 0;

    for (size_t round = 0; round < 100; round++) {
        vn_object objects[MAX_OBJECTS];
        size_t count = round % (MAX_OBJECTS + 1);
        for (size_t i = 0; i < MAX_OBJECTS; i++)
            objects[i] = random_object(&config, &random);
        /* Two that compete for the same anchors. */
        objects[1].class_index = objects[0].class_index;
        objects[1].box.x = objects[0].box.x + 0.13F;
        objects[1].box.y = objects[0].box.y - 0.07F;

        anchor_counts counts = assign_anchors(&anchors, objects, count, &targets[0][0]);
        anchor_counts found = {0};
        for (size_t i = 0; i < SCENE_CELLS * SCENE_ANCHORS; i++) {
            vn_anchor_role role = check_anchor(&anchors, objects, count, i / SCENE_ANCHORS, i % SCENE_ANCHORS);
            found.positives += role == VN_ANCHOR_POSITIVE;
            found.negatives += role == VN_ANCHOR_NEGATIVE;
            ignored += role == VN_ANCHOR_IGNORED;
        }
        assert_int_equal(counts.positives, found.positives);
        assert_int_equal(counts.negatives, found.negatives);
    }
    assert_true(ignored > 0);
}

TEST(an_object_far_smaller_or_larger_than_its_anchors_still_gets_one)
{
    vn_config config;
    vn_anchors anchors = scene_anchors(&config);
    const vn_object odd[] = {{{5, 0, -1, 0.05F, 0.05F, 0.05F, 1}, .class_index = 0},
                             {{5, 0, -1, 500, 300, 4, 1}, .class_index = 1}};
    for (size_t i = 0; i < VN_COUNT(odd); i++) {
        anchor_counts counts = assign_anchors(&anchors, &odd[i], 1, &targets[0][0]);
        assert_int_equal(counts.positives, 1);
        assert_int_equal(counts.negatives, SCENE_CELLS * SCENE_ANCHORS - 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(anchors_sit_at_the_centres_of_the_padded_grids_cells),
        cmocka_unit_test(residuals_are_the_papers),
        cmocka_unit_test(decoding_undoes_encoding_at_every_yaw),
        cmocka_unit_test(no_anchor_overlaps_an_object_more_than_its_best),
        cmocka_unit_test(assignment_equals_trying_every_object_on_every_anchor),
        cmocka_unit_test(an_object_far_smaller_or_larger_than_its_anchors_still_gets_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
