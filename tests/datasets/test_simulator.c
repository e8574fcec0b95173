#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/box.h"
#include "core/sensor.h"
#include "datasets/dataset.h"
#include "datasets/simulator/simulator.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"

static const vn_simulation quick = {.seed = 7, .beams = 16};

static vn_scene scene_of(uint64_t seed, size_t beams, uint64_t index)
{
    vn_error error;
    vn_scene scene;
    assert_ok(vn_scene_simulate(&(vn_simulation){seed, beams}, index, &scene, &error));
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
}

TEST(points_lie_on_as_many_cones_as_there_are_beams)
{
    for (size_t beams = 16; beams <= 64; beams *= 2) {
        vn_scene scene = scene_of(1, beams, 0);
        float cones[128];
        size_t cone_count = 0;
        for (size_t i = 0; i < scene.point_count; i++) {
            const vn_point *point = &scene.points[i];
            assert_true(vn_point_is_finite(point) && point->intensity >= 0 && point->intensity <= 1);

            float rise = point->z / hypotf(point->x, point->y);
            size_t cone = 0;
            while (cone < cone_count && fabsf(cones[cone] - rise) > 1e-3F)
                cone++;
            if (cone == cone_count && cone_count < 128)
                cones[cone_count++] = rise;
        }
        assert_int_equal(cone_count, beams);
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
    assert_ok(vn_simulation_write(&quick, 1, fresh.text, NULL, &error));
}

static vn_status write_anew(void *context, vn_error *error)
{
    size_t *attempts = context;
    return vn_simulation_write(&quick, 1, scratch_path("attempt%zu", ++*attempts).text, NULL, error);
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
        cmocka_unit_test(points_lie_on_as_many_cones_as_there_are_beams),
        cmocka_unit_test(labels_hold_their_objects_points_and_never_overlap),
        cmocka_unit_test(a_cars_cabin_is_nearer_its_tail_so_that_the_heading_shows),
        cmocka_unit_test(a_written_data_set_reads_back_as_its_scenes),
        cmocka_unit_test(bad_requests_are_refused_and_nothing_is_overwritten),
        cmocka_unit_test(any_allocation_or_write_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
