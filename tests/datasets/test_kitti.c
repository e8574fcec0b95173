#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/box.h"
#include "core/memory.h"
#include "core/random.h"
#include "core/sensor.h"
#include "datasets/labels/kitti.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"

static const vn_class_list classes = {{"Car", "#1 traffic cone, small"}, 2};

static vn_kitti_row row_of(vn_box box, bool visible)
{
    const vn_camera camera = vn_camera_ideal();
    vn_label label = vn_label_of("Car", &box, 1);
    assert_int_equal(vn_kitti_project(&label, &camera), visible);
    return label.kitti;
}

static void assert_image_box(const vn_kitti_row *row, double left, double top, double right, double bottom)
{
    assert_near(row->left, left, 1e-3);
    assert_near(row->top, top, 1e-3);
    assert_near(row->right, right, 1e-3);
    assert_near(row->bottom, bottom, 1e-3);
}

TEST(a_box_ahead_projects_to_its_corners)
{
    vn_kitti_row row = row_of((vn_box){10, 0, -0.5F, 4, 2, 2, 0}, true);
    assert_image_box(&row, 621 - 90, 175 - 45, 621 + 90, 175 + 135);
    assert_near(row.y, 1.5, 0);
    assert_near(row.z, 10, 0);
    assert_near(row.rotation, -M_PI_2, 1e-12);
    assert_near(row.truncation, 0, 0);
}

TEST(alpha_is_the_heading_as_the_camera_sees_it)
{
    assert_near(row_of((vn_box){20, -10, 0, 4, 2, 2, atan2f(-10, 20)}, true).alpha, -M_PI_2, 1e-6);
    assert_near(row_of((vn_box){20, 10, 0, 4, 2, 2, (float)M_PI_2 + 0.1F}, true).alpha, atan(0.5) - 0.1 - M_PI, 1e-6);
}

TEST(a_box_at_the_edge_is_clipped_and_truncated)
{
    vn_kitti_row row = row_of((vn_box){720, 621, 0, 1e-6F, 100, 20, 0}, true);
    assert_image_box(&row, 0, 165, 50, 185);
    assert_near(row.truncation, 0.5, 1e-5);
}

TEST(a_box_that_reaches_behind_the_camera_stays_on_its_side)
{
    vn_kitti_row beside = row_of((vn_box){1, -2, -1, 10, 2, 1, 0}, true);
    assert_image_box(&beside, 621 + 120, 175 + 60, 1241, 374);

    vn_kitti_row around = row_of((vn_box){0, 0, 0, 4, 2, 2, 0}, true);
    assert_image_box(&around, 0, 0, 1241, 374);
}

TEST(boxes_outside_the_image_are_left_out_if_there_is_a_camera)
{
    const vn_detection found[] = {
        {{-10, 0, 0, 4, 2, 2, 0}, 0.9F, 0}, {{10, 30, 0, 4, 2, 2, 0}, 0.8F, 0}, {{10, 0, 0, 4, 2, 2, 0}, 0.5F, 1},
        {{0, -5, 0, 4, 2, 2, 0}, 0.4F, 0},  {{10, 0, 9, 4, 2, 2, 0}, 0.3F, 0},
    };
    const vn_camera camera = vn_camera_ideal();
    vn_error error;
    vn_labels results = {0};
    assert_ok(vn_labels_from_detections(found, VN_COUNT(found), &classes, NULL, &results, &error));
    assert_int_equal(results.count, VN_COUNT(found));

    assert_ok(vn_labels_from_detections(found, VN_COUNT(found), &classes, &camera, &results, &error));
    assert_int_equal(results.count, 1);
    assert_string_equal(results.items[0].name, classes.names[1]);
    assert_near(results.items[0].score, 0.5, 0);
    vn_labels_free(&results);
}

static void load(const char *path, const vn_camera *camera, vn_labels *labels)
{
    vn_error error;
    vn_bytes bytes;
    assert_ok(vn_file_load(path, VN_MAX_LABEL_BYTES, &bytes, &error));
    assert_ok(vn_labels_parse(path, &bytes, &(vn_label_context){.camera = camera}, labels, &error));
    free(bytes.data);
}

/* It looks any way, leans, and every other one is upside down. */
static vn_camera random_camera(vn_random *random, bool upside_down)
{
    vn_sensor sensor = {.rotation = {vn_random_uniform(random, -20, 20) + 180 * upside_down,
                                     vn_random_uniform(random, -20, 20), vn_random_uniform(random, -180, 180)}};
    vn_mounting mounting = vn_mounting_of(&sensor);
    vn_camera camera = vn_camera_ideal();
    for (size_t i = 0; i < 3; i++) {
        camera.from_lidar[0][i] = -mounting.rotation[1][i];
        camera.from_lidar[1][i] = -mounting.rotation[2][i];
        camera.from_lidar[2][i] = mounting.rotation[0][i];
        camera.from_lidar[i][3] = vn_random_uniform(random, -1, 1);
    }
    return camera;
}

static vn_detection random_detection(vn_random *random)
{
    float values[8];
    for (size_t i = 0; i < VN_COUNT(values); i++)
        values[i] = (float)vn_random_uniform(random, 0, 1);
    vn_box box = {80 * values[0] - 40, 80 * values[1] - 40, 4 * values[2] - 2, 0.1F + 9 * values[3],
                  0.1F + values[4],    0.1F + values[5],    7 * values[6]};
    return (vn_detection){box, values[7], vn_random_below(random, classes.count)};
}

TEST(saved_results_give_back_their_boxes_with_any_camera)
{
    vn_random random = vn_random_stream(1, "results", 0);
    vn_path path = scratch_path("results.txt");
    vn_labels saved = {0};
    vn_labels loaded = {0};
    for (size_t round = 0; round < 10; round++) {
        const vn_camera camera = random_camera(&random, round % 2);
        vn_detection found[200];
        for (size_t i = 0; i < VN_COUNT(found); i++)
            found[i] = random_detection(&random);

        vn_error error;
        assert_ok(vn_labels_from_detections(found, VN_COUNT(found), &classes, &camera, &saved, &error));
        assert_ok(vn_kitti_save(path.text, &saved, &error));
        load(path.text, &camera, &loaded);
        assert_true(loaded.scored && loaded.count == saved.count);

        for (size_t i = 0; i < saved.count; i++) {
            const vn_label *before = &saved.items[i];
            const vn_label *after = &loaded.items[i];
            assert_true(vn_same_class(before->name, after->name));
            assert_near((float)after->score, before->score, 0);
            assert_near(vn_box_iou_3d(&before->box, &after->box), 1, 1e-3);
            assert_near(remainder(after->box.yaw - before->box.yaw, 2 * M_PI), 0, 1e-5);
        }
    }
    vn_labels_free(&saved);
    vn_labels_free(&loaded);
}

static void assert_saved_as(const vn_labels *labels, const char *text)
{
    vn_error error;
    vn_bytes bytes;
    vn_path path = scratch_path("plain.txt");
    assert_ok(vn_kitti_save(path.text, labels, &error));
    assert_ok(vn_file_load(path.text, VN_MIB, &bytes, &error));
    assert_string_equal(bytes.data, text);
    free(bytes.data);
}

TEST(a_label_file_has_fifteen_fields_a_row_or_nothing)
{
    vn_label label = {"big van", .kitti = {0.25, 2, -1.5, 1, 2, 3, 4, 1.5, 2, 4.125, -2, 1.75, 10, 0.1}};
    assert_saved_as(&(vn_labels){.items = &label, .count = 1},
                    "big_van 0.25 2 -1.5 1 2 3 4 1.5 2 4.125 -2 1.75 10 0.1\n");
    assert_saved_as(&(vn_labels){.scored = true}, "");
}

static vn_status convert_and_save(void *path, vn_error *error)
{
    const vn_camera camera = vn_camera_ideal();
    const vn_detection found = {{10, 0, 0, 4, 2, 2, 0}, 0.5F, 0};
    vn_labels results = {0};
    vn_status status = vn_labels_from_detections(&found, 1, &classes, &camera, &results, error);
    if (status == VN_OK)
        status = vn_kitti_save(path, &results, error);
    vn_labels_free(&results);
    return status;
}

TEST(failed_writes_and_allocations_are_reported)
{
    vn_path path = scratch_path("faults.txt");
    assert_true(fail_each(FAULT_WRITE, convert_and_save, NULL, path.text) > 0);
    assert_true(fail_each(FAULT_ALLOCATION, convert_and_save, NULL, path.text) > 0);
}

TEST(real_boxes_project_onto_their_labels_2d_boxes)
{
    vn_error error;
    vn_camera camera;
    vn_labels labels = {0};
    assert_ok(vn_camera_load(shared_path("kitti/scans/training/calib/000001.txt").text, &camera, &error));
    load(shared_path("kitti/scans/training/label_2/000001.txt").text, &camera, &labels);
    assert_false(labels.items[0].dont_care);

    for (size_t i = 0; i < labels.count && !labels.items[i].dont_care; i++) {
        const vn_kitti_row *given = &labels.items[i].kitti;
        vn_label label = labels.items[i];
        assert_true(vn_kitti_project(&label, &camera));
        assert_near(hypot(label.kitti.left - given->left, label.kitti.top - given->top), 0, 2);
        assert_near(hypot(label.kitti.right - given->right, label.kitti.bottom - given->bottom), 0, 2);
        assert_near(label.kitti.alpha, given->alpha, 0.02);
    }
    vn_labels_free(&labels);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_box_ahead_projects_to_its_corners),
        cmocka_unit_test(alpha_is_the_heading_as_the_camera_sees_it),
        cmocka_unit_test(a_box_at_the_edge_is_clipped_and_truncated),
        cmocka_unit_test(a_box_that_reaches_behind_the_camera_stays_on_its_side),
        cmocka_unit_test(boxes_outside_the_image_are_left_out_if_there_is_a_camera),
        cmocka_unit_test(saved_results_give_back_their_boxes_with_any_camera),
        cmocka_unit_test(a_label_file_has_fifteen_fields_a_row_or_nothing),
        cmocka_unit_test(failed_writes_and_allocations_are_reported),
        cmocka_unit_test(real_boxes_project_onto_their_labels_2d_boxes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
