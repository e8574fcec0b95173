/* Fewer beams, for a scan and for the objects that are sampled into one. */
#include <math.h>
#include <stdlib.h>

#include "datasets/augment/beams.h"
#include "datasets/augment/placing.h"
#include "datasets/loader.h"
#include "datasets/simulator/simulator.h"
#include "tests/support/datasets.h"

/* Each point has its x as an extra feature. */
static vn_sample street(vn_pool *pool, size_t beams)
{
    vn_error error;
    vn_scene scene;
    assert_ok(vn_scene_simulate(&(vn_simulation){.beams = beams}, 0, &scene, &error));
    vn_sample sample = vn_sample_take(pool, scene.point_count, 1, 0);
    assert_ok(vn_pool_status(pool, &error));
    for (; sample.point_count < scene.point_count; sample.point_count++) {
        sample.points[sample.point_count] = scene.points[sample.point_count];
        sample.extras[sample.point_count] = scene.points[sample.point_count].x;
    }
    vn_scene_free(&scene);
    return sample;
}

/* In degrees, between the elevations of points in the 8 degrees under the level. */
static double widest_gap(const vn_sample *sample)
{
    bool seen[80] = {false};
    for (const vn_point *point = sample->points; point < sample->points + sample->point_count; point++) {
        const double tenths = -atan2f(point->z, hypotf(point->x, point->y)) * 1800 / M_PI;
        if (tenths >= 0 && tenths < 80)
            seen[(size_t)tenths] = true;
    }

    size_t widest = 0;
    for (size_t i = 0, gap = 0; i < VN_COUNT(seen); i++) {
        gap = seen[i] ? 0 : gap + 1;
        widest = vn_max(widest, gap);
    }
    return (double)widest / 10;
}

TEST(a_dense_scan_loses_whole_beams_and_its_points_keep_their_features)
{
    for (uint64_t round = 0; round < 4; round++) {
        vn_pool pool = {0};
        vn_random random = vn_random_stream(1, "beams", round);
        vn_sample sample = street(&pool, 64);
        assert_true(widest_gap(&sample) < 0.45);

        vn_drop_beams(&random, &sample);
        assert_in_range(sample.point_count, sample.max_points / 8, sample.max_points * 2 / 3);
        assert_true(widest_gap(&sample) >= 0.6 && widest_gap(&sample) < 2.5);
        for (size_t i = 0; i < sample.point_count; i++)
            assert_true(sample.extras[i] == sample.points[i].x);
        vn_pool_free(&pool);
    }
}

TEST(a_sparse_or_empty_scan_stays_as_it_is)
{
    vn_pool pool = {0};
    vn_random random = {1};
    for (size_t beams = 16; beams <= 32; beams *= 2) {
        vn_sample sample = street(&pool, beams);
        sample.points[0] = (vn_point){NAN, 0, 0, 0};
        sample.points[1] = (vn_point){0, 0, 0, 0};
        vn_drop_beams(&random, &sample);
        assert_int_equal(sample.point_count, sample.max_points);
    }
    vn_drop_beams(&random, &(vn_sample){0});
    vn_pool_free(&pool);
}

static vn_split *recorded(size_t beams)
{
    vn_error error;
    vn_split *split = NULL;
    const vn_path folder = scratch_path("beams%zu", beams);
    assert_ok(vn_simulation_write(&(vn_simulation){beams, .beams = beams}, 4, folder.text, NULL, &error));
    assert_ok(select_from(SOURCES(folder.text), TRAINING, &split, &error));
    return split;
}

static vn_frame first_frame(const vn_sample_set sets[2], vn_augmentation augmentation, vn_loader **loader)
{
    vn_error error;
    vn_frame frame;
    assert_ok(vn_loader_create(&(vn_loader_options){sets, 2, {{"Car"}, 1}, .augmentation = augmentation}, NULL, loader,
                               &error));
    const vn_frame_source source = vn_loader_source(*loader);
    assert_ok(source.take(source.context, 0, &frame, &error));
    return frame;
}

TEST(objects_of_64_beams_are_thinned_to_the_16_of_the_scan_that_they_go_into)
{
    vn_split *splits[] = {recorded(16), recorded(64)};
    const vn_sample_set sets[] = {{splits[0], .sensor = VN_KITTI_SENSOR, .weight = 1},
                                  {splits[1], .sensor = VN_KITTI_SENSOR, .gives_objects = true}};
    vn_loader *loaders[3];
    const vn_frame bare = first_frame(sets, (vn_augmentation){.mirror = false}, &loaders[0]);
    const vn_frame whole = first_frame(sets, (vn_augmentation){.paste_up_to = {60}}, &loaders[1]);
    const vn_frame thin = first_frame(sets, (vn_augmentation){.paste_up_to = {60}, .paste_thinned = true}, &loaders[2]);
    assert_true(whole.object_count >= bare.object_count + 5);
    assert_int_equal(thin.object_count, whole.object_count);

    size_t all = 0;
    size_t kept = 0;
    for (size_t i = bare.object_count; i < thin.object_count; i++) {
        size_t points[VN_BOXES_AT_ONCE];
        vn_count_in_boxes(&whole.objects[i], 1, &whole.cloud, points);
        all += points[0];
        vn_count_in_boxes(&thin.objects[i], 1, &thin.cloud, points);
        kept += points[0];
    }
    assert_in_range(kept, all / 10, all / 3);

    /* A VLP-16's beams are at the odd degrees. */
    for (const vn_point *point = thin.cloud.points; point < thin.cloud.points + thin.cloud.count; point++)
        assert_near(remainder(atan2f(point->z, hypotf(point->x, point->y)) * 180 / M_PI - 1, 2), 0, 0.5);

    for (size_t i = 0; i < VN_COUNT(loaders); i++)
        vn_loader_free(loaders[i]);
    vn_split_close(splits[0]);
    vn_split_close(splits[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dense_scan_loses_whole_beams_and_its_points_keep_their_features),
        cmocka_unit_test(a_sparse_or_empty_scan_stays_as_it_is),
        cmocka_unit_test(objects_of_64_beams_are_thinned_to_the_16_of_the_scan_that_they_go_into),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
