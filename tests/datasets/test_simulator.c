#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/box.h"
#include "core/memory.h"
#include "core/sensor.h"
#include "datasets/dataset.h"
#include "datasets/simulator/street.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"

static const vn_simulation quick = {.seed = 7, .beams = 16};

static vn_scene scene_of(uint64_t seed, size_t beams, uint64_t index)
{
    vn_error error;
    vn_scene scene;
    assert_ok(vn_scene_simulate(&(vn_simulation){.seed = seed, .beams = beams}, index, &scene, &error));
    return scene;
}

static vn_scene varied_scene(size_t beams, uint64_t index)
{
    vn_error error;
    vn_scene scene;
    assert_ok(vn_scene_simulate(&(vn_simulation){.seed = 5, .beams = beams, .varied = true}, index, &scene, &error));
    return scene;
}

static bool same_points(vn_scene a, vn_scene b)
{
    bool same = a.point_count == b.point_count &&
                memcmp((const char *)a.points, (const char *)b.points, a.point_count * sizeof *a.points) == 0;
    vn_scene_free(&a);
    vn_scene_free(&b);
    return same;
}

TEST(a_scene_depends_on_its_seed_and_index_alone)
{
    assert_true(same_points(scene_of(1, 16, 5), scene_of(1, 16, 5)));
    assert_false(same_points(scene_of(1, 16, 5), scene_of(2, 16, 5)));
    assert_false(same_points(scene_of(1, 16, 5), scene_of(1, 16, 6)));
    assert_true(same_points(varied_scene(0, 5), varied_scene(0, 5)));
    assert_false(same_points(varied_scene(0, 5), varied_scene(0, 6)));
}

TEST(plain_scenes_have_as_many_points_as_in_the_first_release)
{
    const size_t counts[] = {22318, 53181, 116295};
    for (size_t i = 0; i < VN_COUNT(counts); i++) {
        vn_scene scene = scene_of(16U << i, 16U << i, 3);
        assert_int_equal(scene.point_count, counts[i]);
        vn_scene_free(&scene);
    }
}

static size_t count_cones(const vn_scene *scene)
{
    float cones[128];
    size_t cone_count = 0;
    for (size_t i = 0; i < scene->point_count; i++) {
        const vn_point *point = &scene->points[i];
        assert_true(vn_point_is_finite(point) && point->intensity >= 0 && point->intensity <= 1);

        float rise = point->z / hypotf(point->x, point->y);
        size_t cone = 0;
        while (cone < cone_count && fabsf(cones[cone] - rise) > 1e-3F)
            cone++;
        if (cone == cone_count && cone_count < 128)
            cones[cone_count++] = rise;
    }
    return cone_count;
}

TEST(points_lie_on_as_many_cones_as_there_are_beams)
{
    for (size_t beams = 16; beams <= 64; beams *= 2) {
        vn_scene scene = scene_of(1, beams, 0);
        assert_int_equal(count_cones(&scene), beams);
        vn_scene_free(&scene);
    }
}

static size_t count_near(const vn_scene *scene, vn_box box)
{
    box.length += 0.1F; /* for the noise */
    box.width += 0.1F;
    box.height += 0.1F;
    vn_box_interior interior = vn_box_interior_of(&box);
    size_t count = 0;
    for (size_t i = 0; i < scene->point_count; i++)
        count += vn_box_contains(&interior, &scene->points[i]);
    return count;
}

TEST(labels_hold_their_objects_points_and_never_overlap)
{
    size_t by_class[VN_SCENE_CLASSES] = {0};
    size_t hidden = 0;
    size_t clear = 0;
    for (uint64_t index = 0; index < 8; index++) {
        vn_scene scene = scene_of(3, 32, index);
        for (size_t i = 0; i < scene.object_count; i++) {
            const vn_visibility *seen = &scene.visibility[i];
            assert_true(seen->points > 0 && seen->hidden_share >= 0 && seen->hidden_share < 1);
            assert_true(count_near(&scene, scene.objects[i].box) >= seen->points - seen->points / 100);
            for (size_t other = 0; other < i; other++)
                assert_near(vn_box_iou_bev(&scene.objects[i].box, &scene.objects[other].box), 0, 0);

            by_class[scene.objects[i].class_index]++;
            hidden += seen->hidden_share > 0.5;
            clear += seen->hidden_share == 0;
        }
        vn_scene_free(&scene);
    }
    assert_true(by_class[0] > 40 && by_class[1] > 10 && by_class[2] > 10 && hidden > 10 && clear > 10);
}

TEST(a_cars_cabin_is_nearer_its_tail_so_that_the_heading_shows)
{
    vn_scene scene = scene_of(3, 64, 0);
    size_t over_bonnet = 0;
    size_t over_boot = 0;
    for (size_t i = 0; i < scene.object_count; i++) {
        vn_box_interior car = vn_box_interior_of(&scene.objects[i].box);
        for (size_t p = 0; p < scene.point_count && scene.objects[i].class_index == 0; p++) {
            const vn_point *point = &scene.points[p];
            if (!vn_box_contains(&car, point) || point->z < car.box.z + 0.2 * car.box.height)
                continue;
            float ahead = (point->x - car.box.x) * car.cos_yaw + (point->y - car.box.y) * car.sin_yaw;
            over_bonnet += ahead > car.box.length / 4;
            over_boot += ahead < -car.box.length / 4;
        }
    }
    assert_true(over_boot > 10 * over_bonnet + 50);
    vn_scene_free(&scene);
}

TEST(varied_scenes_keep_to_the_beams_asked_for)
{
    for (uint64_t index = 0; index < 8; index++) {
        size_t beams = index % 2 ? 16 : 40;
        vn_scene scene = varied_scene(beams, index);
        assert_in_range(count_cones(&scene), beams * 3 / 4, beams); /* the top ones may see only sky */
        vn_scene_free(&scene);
    }
}

TEST(every_lidars_beams_run_downwards_to_its_last)
{
    for (size_t i = 0; i < vn_varied_world.lidar_count; i++) {
        const vn_lidar *model = &vn_varied_world.lidars[i];
        size_t last = 0;
        for (; last + 1 < VN_COUNT(model->knots) && model->knots[last + 1].beam > 0; last++)
            assert_true(model->knots[last + 1].degrees < model->knots[last].degrees);
        assert_in_range(model->beams, 16, 128);
        assert_near(model->knots[last].beam + 1, (double)model->beams, 0);
    }
}

TEST(varied_labels_hold_their_points_all_round_and_spare_the_ego_vehicle)
{
    size_t seen[VN_SCENE_CLASSES][4] = {0}; /* by quadrant */
    size_t with_ego = 0;
    for (uint64_t index = 0; index < 24; index++) {
        vn_scene scene = varied_scene(32, index);
        for (size_t i = 0; i < scene.object_count; i++) {
            vn_box box = scene.objects[i].box;
            assert_near(vn_box_iou_bev(&box, &(vn_box){.length = 0.5F, .width = 0.5F, .height = 1}), 0, 0);
            for (size_t other = 0; other < i; other++)
                assert_near(vn_box_iou_bev(&box, &scene.objects[other].box), 0, 0);

            box.height += 0.1F * box.length; /* it stands on a slope, and its label is level */
            assert_true(count_near(&scene, box) + 1 >= scene.visibility[i].points * 9 / 10);
            seen[scene.objects[i].class_index][2 * (box.x > 0) + (box.y > 0)]++;
        }
        with_ego += count_near(&scene, (vn_box){.length = 3, .width = 3, .height = 1}) > 100;
        vn_scene_free(&scene);
    }
    for (size_t class = 0; class < VN_SCENE_CLASSES; class ++)
        for (size_t quadrant = 0; quadrant < 4; quadrant++)
            assert_true(seen[class][quadrant] >= 3);
    assert_true(with_ego >= 8);
}

TEST(the_lidar_is_mounted_from_knee_to_roof_height_on_gentle_ground)
{
    static vn_street street;
    size_t by_metre[4] = {0};
    for (uint64_t index = 0; index < 60; index++) {
        vn_dice dice = {vn_random_stream(1, "plain", index), vn_random_stream(1, "extra", index)};
        vn_street_build(&vn_varied_world, &dice, &street);
        assert_true(street.height >= 0.3 && street.height < 4);
        by_metre[(size_t)street.height]++;

        assert_near(vn_street_swell(&street, 0, 0), 0, 0);
        float step = fabsf(vn_street_swell(&street, 21, 5) - vn_street_swell(&street, 20, 5));
        assert_true(step > 0 && step < 0.08F);
    }
    assert_true(by_metre[0] > 0 && by_metre[1] > 20 && by_metre[2] > 0 && by_metre[3] > 0);
}

static vn_split *split_of(const char *folder, vn_usual_split usual)
{
    vn_error error;
    vn_path cache = scratch_path("cache");
    vn_dataset *dataset;
    vn_split *split;
    assert_ok(vn_dataset_open(&folder, 1, &(vn_dataset_options){.cache = cache.text}, &dataset, &error));
    assert_ok(
        vn_dataset_select(dataset, &(vn_split_request){.usual = usual, .scans = true, .labels = true}, &split, &error));
    vn_dataset_close(dataset);
    return split;
}

static void assert_labels_scene(const vn_label *label, const vn_scene *scene)
{
    size_t matches = 0;
    for (size_t i = 0; i < scene->object_count; i++) {
        const vn_object *object = &scene->objects[i];
        if (vn_box_iou_3d(&object->box, &label->box) < 0.9)
            continue;
        assert_string_equal(label->name, vn_scene_class_names[object->class_index]);
        assert_near(cosf(label->box.yaw - object->box.yaw), 1, 1e-3);
        assert_true((label->kitti.occlusion == 0) == (scene->visibility[i].hidden_share <= 0.1));
        matches++;
    }
    assert_int_equal(matches, 1);
    assert_true(label->kitti.left >= 0 && label->kitti.left < label->kitti.right && label->kitti.right <= 1242);
}

TEST(a_written_data_set_reads_back_as_its_scenes)
{
    vn_error error;
    vn_path folder = scratch_path("written/new");
    assert_ok(vn_simulation_write(&quick, 5, folder.text, NULL, &error));

    vn_split *train = split_of(folder.text, VN_SPLIT_TRAIN);
    vn_split *val = split_of(folder.text, VN_SPLIT_VAL);
    assert_int_equal(vn_split_about(train)->frame_count, 4);
    assert_int_equal(vn_split_about(val)->frame_count, 1);
    assert_string_equal(vn_split_frame(val, 0).id, "000004");

    for (size_t frame = 0; frame < 4; frame++) {
        vn_label labels[VN_SCENE_MAX_OBJECTS];
        vn_frame_summary about = vn_split_frame(train, frame);
        vn_scene scene = scene_of(quick.seed, quick.beams, frame);
        assert_int_equal(about.point_count + about.cropped_points, scene.point_count);
        assert_in_range(about.label_count, 1, scene.object_count - 1);

        assert_ok(vn_split_read_labels(train, frame, labels, &error));
        for (size_t i = 0; i < about.label_count; i++)
            assert_labels_scene(&labels[i], &scene);
        vn_scene_free(&scene);
    }
    vn_split_close(train);
    vn_split_close(val);
}

TEST(a_varied_data_set_reads_back_whole)
{
    vn_error error;
    vn_path folder = scratch_path("varied");
    assert_ok(vn_simulation_write(&(vn_simulation){.seed = 5, .varied = true}, 2, folder.text, NULL, &error));

    vn_split *train = split_of(folder.text, VN_SPLIT_TRAIN);
    vn_scene scene = varied_scene(0, 1);
    assert_int_equal(vn_split_frame(train, 1).point_count, scene.point_count);
    assert_int_equal(vn_split_frame(train, 1).label_count, scene.object_count);

    vn_label labels[VN_SCENE_MAX_OBJECTS];
    assert_ok(vn_split_read_labels(train, 1, labels, &error));
    for (size_t i = 0; i < scene.object_count; i++) {
        assert_string_equal(labels[i].name, vn_scene_class_names[scene.objects[i].class_index]);
        assert_true(vn_box_iou_3d(&labels[i].box, &scene.objects[i].box) > 0.99);
    }
    vn_scene_free(&scene);
    vn_split_close(train);
}

TEST(bad_requests_are_refused_and_nothing_is_overwritten)
{
    vn_error error;
    vn_path kept = scratch_text("used/training/label_2/000000.txt", "mine");
    assert_fails(vn_simulation_write(&quick, 1, scratch_path("used").text, NULL, &error), VN_BAD_INPUT, "not empty");

    vn_bytes bytes;
    assert_ok(vn_file_load(kept.text, 100, &bytes, &error));
    assert_string_equal(bytes.data, "mine");
    free(bytes.data);

    vn_path fresh = scratch_path("fresh");
    assert_fails(vn_simulation_write(&quick, 0, fresh.text, NULL, &error), VN_BAD_INPUT, "0 frames");
    assert_fails(vn_simulation_write(&(vn_simulation){.beams = 48}, 1, fresh.text, NULL, &error), VN_BAD_INPUT,
                 "64, 32 or 16");
    assert_fails(vn_simulation_check(&(vn_simulation){0}, &error), VN_BAD_INPUT, "0 beams");
    assert_fails(vn_simulation_check(&(vn_simulation){.beams = 17, .varied = true}, &error), VN_BAD_INPUT, "or 128");
    assert_ok(vn_simulation_write(&quick, 1, fresh.text, NULL, &error));
}

static vn_status write_anew(void *context, vn_error *error)
{
    size_t *attempts = context;
    VN_TRY(vn_simulation_write(&quick, 1, scratch_path("attempt%zu", ++*attempts).text, NULL, error));
    return vn_simulation_write(&(vn_simulation){.beams = 16, .varied = true}, 1,
                               scratch_path("attempt%zu", ++*attempts).text, NULL, error);
}

TEST(any_allocation_or_write_may_fail)
{
    size_t attempts = 0;
    assert_true(fail_each(FAULT_ALLOCATION, write_anew, NULL, &attempts) >= 3);
    assert_true(fail_each(FAULT_WRITE, write_anew, NULL, &attempts) >= 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scene_depends_on_its_seed_and_index_alone),
        cmocka_unit_test(plain_scenes_have_as_many_points_as_in_the_first_release),
        cmocka_unit_test(points_lie_on_as_many_cones_as_there_are_beams),
        cmocka_unit_test(labels_hold_their_objects_points_and_never_overlap),
        cmocka_unit_test(a_cars_cabin_is_nearer_its_tail_so_that_the_heading_shows),
        cmocka_unit_test(varied_scenes_keep_to_the_beams_asked_for),
        cmocka_unit_test(every_lidars_beams_run_downwards_to_its_last),
        cmocka_unit_test(varied_labels_hold_their_points_all_round_and_spare_the_ego_vehicle),
        cmocka_unit_test(the_lidar_is_mounted_from_knee_to_roof_height_on_gentle_ground),
        cmocka_unit_test(a_written_data_set_reads_back_as_its_scenes),
        cmocka_unit_test(a_varied_data_set_reads_back_whole),
        cmocka_unit_test(bad_requests_are_refused_and_nothing_is_overwritten),
        cmocka_unit_test(any_allocation_or_write_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
