#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "tests/support/datasets.h"

typedef struct {
    vn_frame_summary about;
    vn_point points[64];
    vn_label labels[4];
    vn_camera camera;
} whole_frame;

static whole_frame read_frame(const char *source, vn_split_request request, size_t index)
{
    vn_error error;
    vn_split *split;
    assert_ok(select_from(SOURCES(source), request, &split, &error));

    whole_frame frame = {.about = vn_split_frame(split, index)};
    assert_ok(vn_split_read_points(split, index, frame.points, &error));
    assert_ok(vn_split_read_labels(split, index, frame.labels, &error));
    if (frame.about.has_camera)
        assert_ok(vn_split_read_camera(split, index, &frame.camera, &error));
    else
        assert_fails(vn_split_read_camera(split, index, &frame.camera, &error), VN_BAD_INPUT, "has no calibration");

    vn_split_close(split);
    frame.about.id = NULL;
    return frame;
}

TEST(kitti_scans_are_cropped_and_their_labels_placed)
{
    const vn_path folder = put_kitti("kitti", 3);
    whole_frame frame = read_frame(folder.text, TRAINING, 1);
    assert_int_equal(frame.about.point_count, 3);
    assert_int_equal(frame.about.cropped_points, 1);
    assert_true(frame.about.has_intensity && frame.about.labelled);
    assert_memory_equal(&frame.points[0], (&(vn_point){11, 0.01f, -1, 0.5f}), sizeof(vn_point));

    assert_int_equal(frame.about.label_format, VN_LABELS_KITTI);
    assert_int_equal(frame.about.label_count, 2);
    assert_near(frame.labels[0].box.x, 11, 1e-6);
    assert_true(frame.labels[1].dont_care);
    assert_int_equal(frame.camera.width, 1242);

    vn_split_summary about = selected(SOURCES(folder.text), TRAINING).about;
    assert_int_equal(about.max_points, 4);
    assert_int_equal(about.max_labels, 2);
}

TEST(an_image_gives_the_size_of_the_view)
{
    static const char png[64] = "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x02\x80\0\0\x02\0";
    put_kitti("image", 1);
    scratch_file("image/training/image_2/000000.png", png, sizeof png);

    whole_frame frame = read_frame(put_archive("image.zip", "image", ".", NULL).text, TRAINING, 0);
    assert_int_equal(frame.camera.width, 640);
    assert_int_equal(frame.camera.height, 512);
    assert_int_equal(frame.about.point_count, 2);
}

TEST(the_other_layouts_are_known_under_any_wrapper_and_in_any_case)
{
    put_file("-5 1 0\n", "pcdet/My data/v2/Points/a.XYZ");
    put_file("-5 1 0 4 2 1.5 0.5 car\n", "pcdet/My data/v2/LABELS/a.Txt");
    put_file("not KITTI's", "pcdet/My data/v2/calib/a.txt");

    put_file("-5 1 0\n", "sustech/scene/lidar/a.xyz");
    put_file("{}", "sustech/scene/calib/camera/front.json");
    put_file("[{\"obj_type\":\"car\",\"psr\":{\"position\":{\"x\":-5,\"y\":1,\"z\":0},"
             "\"scale\":{\"x\":4,\"y\":2,\"z\":1.5},\"rotation\":{\"x\":0,\"y\":0,\"z\":0.5}}}]",
             "sustech/scene/label/a.json");

    static const char *const roots[] = {"pcdet", "sustech"};
    for (size_t i = 0; i < 2; i++) {
        whole_frame frame = read_frame(scratch_path("%s", roots[i]).text, TRAINING, 0);
        assert_int_equal(frame.about.point_count, 1);
        assert_false(frame.about.has_camera || frame.about.has_intensity);
        assert_string_equal(frame.labels[0].name, "car");
        assert_near(frame.labels[0].box.yaw, 0.5, 1e-6);
    }
}

TEST(labelcloud_angles_have_the_unit_of_the_classes_file_beside_them)
{
    static const char labels[] = "{\"objects\":[{\"name\":\"cart\",\"centroid\":{\"x\":1,\"y\":2,\"z\":0},"
                                 "\"dimensions\":{\"length\":1,\"width\":1,\"height\":1},"
                                 "\"rotations\":{\"x\":0,\"y\":0,\"z\":2}}]}";
    static const char *const formats[] = {"{\"format\":\"centroid_abs\"}", "{\"format\":\"centroid_rel\"}"};
    for (int i = 0; i < 2; i++) {
        put_file("1 2 0\n", "cloud/day%d/pointclouds/%d.xyz", i, i);
        put_file(labels, "cloud/day%d/labels/%d.json", i, i);
        put_file(formats[i], "cloud/day%d/labels/_classes.json", i);
    }

    const vn_path folder = scratch_path("cloud");
    assert_near(read_frame(folder.text, TRAINING, 0).labels[0].box.yaw, 2 * M_PI / 180, 1e-6);
    assert_near(read_frame(folder.text, TRAINING, 1).labels[0].box.yaw, 2, 1e-6);
    assert_string_equal(heard_notices(), "");

    put_file(formats[1], "cloud/day0/labels/_classes.json");
    assert_near(read_frame(folder.text, TRAINING, 0).labels[0].box.yaw, 2, 1e-6);
}

TEST(an_unknown_layout_is_shown_the_known_ones)
{
    put_file("1 2 3\n", "unknown/clouds/a.xyz");
    const vn_path folder = scratch_path("unknown");
    assert_split_refused(SOURCES(folder.text), TRAINING, "unknown: no scans or labels were found");
    assert_split_refused(SOURCES(folder.text), TRAINING, "SUSTechPOINTS  lidar/ID.pcd");
}

TEST(scans_that_lie_too_deep_are_counted_and_other_tools_files_are_not)
{
    put_file("1 2 3\n", "deep/lidar/points/a.xyz");
    put_file("", "deep/lidar/labels/a.txt");
    put_file("step\n", "deep/lidar/points/notes/log.csv");
    put_file("", "deep/lidar/gt_database/a_Car_0.bin");
    const vn_path folder = scratch_path("deep");
    assert_string_equal(selected(SOURCES(folder.text), TRAINING).ids, "a");
    assert_string_equal(heard_notices(), "");

    put_file("1 2 3\n", "deep/lidar/points/monday/a.xyz");
    put_file("1 2 3\n", "deep/lidar/points/2026/monday/b.xyz");
    const vn_path sources[] = {folder, folder, scratch_path("deep/lidar/points"),
                               put_archive("deep.zip", "deep", ".", NULL)};
    for (size_t i = 0; i < VN_COUNT(sources); i++) {
        assert_string_equal(selected(SOURCES(sources[i].text), (vn_split_request){.scans = true}).ids, "a");
        assert_contains(heard_notices(), "too deep: 2 (one is ");
    }
}

TEST(kitti_labels_need_a_calibration_only_for_boxes)
{
    put_kitti("bare", 2);
    const vn_path scans = scratch_path("bare/training/velodyne");
    const vn_path labels = scratch_path("bare/training/label_2");
    vn_split_request request = TRAINING;
    request.skip_unreadable = true;
    assert_split_refused(SOURCES(scans.text, labels.text), request, "there is no calibration");

    assert_near(read_frame(labels.text, (vn_split_request){.labels = true}, 1).labels[0].kitti.z, 11, 0);
    assert_int_equal(read_frame(scans.text, (vn_split_request){.scans = true}, 0).about.point_count, 3);
}

TEST(a_kitti_scan_is_not_left_uncropped_among_cropped_ones)
{
    const vn_path folder = put_kitti("gap", 2);
    remove_file("gap/training/calib/000001.txt");
    assert_split_refused(SOURCES(folder.text), (vn_split_request){.scans = true}, "000001.bin: has no calibration");
}

TEST(no_label_file_is_unlabelled_and_an_empty_one_is_background)
{
    const vn_path folder = put_kitti("holes", 4);
    put_file("", "holes/training/label_2/000000.txt");
    put_file("", "holes/training/velodyne/000001.bin");
    remove_file("holes/training/label_2/000002.txt");
    remove_file("holes/training/velodyne/000003.bin");

    selection found = selected(SOURCES(folder.text), TRAINING);
    assert_string_equal(found.ids, "000000 000001");
    assert_int_equal(found.about.unlabelled, 1);
    assert_int_equal(found.about.scanless, 1);
    assert_contains(heard_notices(), "no label file: 1 (the first is 000002)");
    assert_int_equal(read_frame(folder.text, TRAINING, 0).about.label_count, 0);
    assert_int_equal(read_frame(folder.text, TRAINING, 1).about.point_count, 0);

    const vn_split_request detecting = {.scans = true};
    assert_string_equal(selected(SOURCES(folder.text), detecting).ids, "000000 000001 000002");
    assert_false(read_frame(folder.text, detecting, 2).about.labelled);
}

TEST(a_missing_archive_is_asked_for)
{
    put_kitti("partial", 1);
    const vn_path scans = scratch_path("partial/training/velodyne");
    const vn_path labels = scratch_path("partial/training/label_2");
    assert_split_refused(SOURCES(scans.text), TRAINING, "with the labels too");
    assert_split_refused(SOURCES(labels.text), TRAINING, "with the scans too");
}

TEST(unreadable_frames_are_an_error_or_all_named_as_the_caller_chooses)
{
    const vn_path folder = put_kitti("odd", 5);
    put_file("seven b", "odd/training/velodyne/000001.bin");
    put_file("Car 1 2\n", "odd/training/label_2/000002.txt");
    put_file("P2: 1\n", "odd/training/calib/000003.txt");

    vn_split_request lenient = TRAINING;
    lenient.skip_unreadable = true;
    assert_split_refused(SOURCES(folder.text), TRAINING, "label_2/000002.txt: line 1");
    for (int cached = 0; cached < 2; cached++) {
        selection found = selected(SOURCES(folder.text), lenient);
        assert_string_equal(found.ids, "000000 000004");
        assert_int_equal(found.about.unreadable, 3);
        assert_contains(heard_notices(), "velodyne/000001.bin");
        assert_contains(heard_notices(), "label_2/000002.txt");
        assert_contains(heard_notices(), "calib/000003.txt");
    }
    assert_split_refused(SOURCES(folder.text), TRAINING, "velodyne/000001.bin");
}

TEST(a_fault_in_every_frame_is_not_told_for_each)
{
    const vn_path folder = put_kitti("faulty", 14);
    for (int frame = 1; frame < 14; frame++)
        put_file("Car 1 2\n", "faulty/training/label_2/%06d.txt", frame);

    vn_split_request lenient = TRAINING;
    lenient.skip_unreadable = true;
    assert_int_equal(selected(SOURCES(folder.text), lenient).about.unreadable, 13);
    assert_contains(heard_notices(), "further frames left out as unreadable: 3");
    assert_null(strstr(heard_notices(), "000011"));
}

TEST(labels_may_be_a_spreadsheets_csv)
{
    put_file("", "sheet/points/a.bin");
    put_file("name,x,y,z,l,w,h,yaw\nCar,1,2,3,4,5,6,0\n", "sheet/labels/a.CSV");
    assert_int_equal(selected(SOURCES(scratch_path("sheet").text), TRAINING).about.max_labels, 1);
}

TEST(labels_alone_are_read_without_the_scans)
{
    const vn_path folder = put_kitti("scoring", 2);
    put_file("seven b", "scoring/training/velodyne/000001.bin");
    whole_frame frame = read_frame(folder.text, (vn_split_request){.labels = true}, 1);
    assert_int_equal(frame.about.point_count, 0);
    assert_near(frame.labels[0].box.x, 11, 1e-6);
}

TEST(warnings_about_scans_are_few_and_outlast_the_first_run)
{
    float five_a_point[400][5];
    for (int i = 0; i < 400; i++)
        memcpy(five_a_point[i], (float[]){-30 + 0.1f * (float)i, -12, -1.5f, 40, (float)(i % 32)},
               sizeof *five_a_point);
    for (char name[] = "wide/points/0.bin"; name[12] < '5'; name[12]++)
        scratch_file(name, five_a_point, sizeof five_a_point);

    const vn_path folder = scratch_path("wide");
    for (int cached = 0; cached < 2; cached++) {
        selected(SOURCES(folder.text), (vn_split_request){.scans = true});
        assert_contains(heard_notices(), "0.bin: the values are implausible");
        assert_contains(heard_notices(), "further scans with a warning: 2");
    }
}

TEST(results_are_found_by_id_under_any_wrapper)
{
    put_file("Car 0 0 -1.5 500 150 700 290 1.5 1.6 4 0 1.7 12 -1.5 0.75\n", "results/epoch_9/data/000001.txt");
    put_file("", "results/epoch_9/data/000002.txt");
    put_file("About these", "results/README.txt");

    vn_error error;
    const vn_dataset_options options = test_options();
    const vn_camera camera = vn_camera_ideal();
    const vn_path sources[] = {scratch_path("results"), put_archive("results.tar.gz", "results", ".", NULL)};
    for (size_t i = 0; i < 2; i++) {
        vn_results *results;
        assert_ok(vn_results_open(sources[i].text, &options, &results, &error));
        assert_true(vn_results_has(results, "000001"));
        assert_false(vn_results_has(results, "README"));
        assert_true(vn_results_has(results, "000002"));
        assert_false(vn_results_has(results, "2"));

        vn_labels labels = {0};
        assert_ok(vn_results_read(results, "000001", &camera, &labels, &error));
        assert_near(labels.items[0].score, 0.75, 0);
        assert_near(labels.items[0].box.x, 12, 1e-6);
        assert_ok(vn_results_read(results, "000003", &camera, &labels, &error));
        assert_int_equal(labels.count, 0);
        vn_labels_free(&labels);
        vn_results_close(results);
    }

    vn_results *results;
    put_file("", "results/epoch_8/data/000001.txt");
    assert_fails(vn_results_open(sources[0].text, &options, &results, &error), VN_BAD_INPUT, "two files for the same");
    put_file("", "no-results/log");
    assert_fails(vn_results_open(scratch_path("no-results").text, &options, &results, &error), VN_BAD_INPUT,
                 "has no results");
}

TEST(real_kitti_data_has_its_published_frames)
{
    const vn_path scans = shared_path("kitti/scans");
    const vn_path labels = shared_path("kitti/eval/val_labels.zip");
    vn_split_request request = {.usual = VN_SPLIT_VAL, .scans = true, .labels = true};
    assert_int_equal(selected(SOURCES(scans.text), request).about.frame_count, 69);

    request.scans = false;
    assert_int_equal(selected(SOURCES(labels.text), request).about.frame_count, 3769);
    assert_string_equal(heard_notices(), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kitti_scans_are_cropped_and_their_labels_placed),
        cmocka_unit_test(an_image_gives_the_size_of_the_view),
        cmocka_unit_test(the_other_layouts_are_known_under_any_wrapper_and_in_any_case),
        cmocka_unit_test(labelcloud_angles_have_the_unit_of_the_classes_file_beside_them),
        cmocka_unit_test(an_unknown_layout_is_shown_the_known_ones),
        cmocka_unit_test(scans_that_lie_too_deep_are_counted_and_other_tools_files_are_not),
        cmocka_unit_test(kitti_labels_need_a_calibration_only_for_boxes),
        cmocka_unit_test(a_kitti_scan_is_not_left_uncropped_among_cropped_ones),
        cmocka_unit_test(no_label_file_is_unlabelled_and_an_empty_one_is_background),
        cmocka_unit_test(a_missing_archive_is_asked_for),
        cmocka_unit_test(unreadable_frames_are_an_error_or_all_named_as_the_caller_chooses),
        cmocka_unit_test(a_fault_in_every_frame_is_not_told_for_each),
        cmocka_unit_test(labels_may_be_a_spreadsheets_csv),
        cmocka_unit_test(labels_alone_are_read_without_the_scans),
        cmocka_unit_test(warnings_about_scans_are_few_and_outlast_the_first_run),
        cmocka_unit_test(results_are_found_by_id_under_any_wrapper),
        cmocka_unit_test(real_kitti_data_has_its_published_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
