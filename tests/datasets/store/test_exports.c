/* One street as other tools save it: a car ahead in frame 0, and one behind in frame 1. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "datasets/labels/tables.h"
#include "tests/support/datasets.h"
#include "tests/support/faults.h"

static const vn_box cars[] = {{10, 2, -1, 4, 1.8F, 1.5F, 0.5F}, {-20, -6, -1, 4, 1.8F, 1.5F, 0.5F}};
static const vn_point points[] = {{10, 2, -1, 0.5F}, {-20, -6, -1, 0.25F}};

#define PCD                                                                                         \
    "FIELDS x y z intensity\nSIZE 4 4 4 4\nTYPE F F F F\nWIDTH 2\nHEIGHT 1\nPOINTS 2\nDATA ascii\n" \
    "10 2 -1 0.5\n-20 -6 -1 0.25\n"
#define KITTIS_P2 "P2: 700 0 600 0 0 700 180 0 0 0 1 0\n"
#define OTHER_P2 "P2: 1000 0 968 0 0 1000 608 0 0 0 1 0\n"
#define NO_TURN "R0_rect: 1 0 0 0 1 0 0 0 1\n"
#define TO_CAMERA " 0 -1 0 0 0 0 -1 0 1 0 0 -1\n"
#define MOUNTING NO_TURN "Tr_velo_to_cam:" TO_CAMERA
#define OUTLINE "500 150 700 290"
#define AHEAD(outline, ry) "Car 0 0 0 " outline " 1.5 1.8 4 -2 1.75 9 " ry
#define BEHIND(outline, ry) "Car 0 0 0 " outline " 1.5 1.8 4 6 1.75 -21 " ry
#define KITTIS_RY "-2.0707963"
#define LIDAR_ROWS "Car 0 0 0 0 0 0 0 1.5 1.8 4 10 2 -1 0.5", "Car 0 0 0 0 0 0 0 1.5 1.8 4 -20 -6 -1 0.5"

/* `pattern` has a %d for the frame's number. `second` may be NULL. */
static void put_frames(const char *root, const char *pattern, const char *first, const char *second)
{
    const int before = (int)(strchr(pattern, '%') - pattern);
    for (int frame = 0; frame < (second ? 2 : 1); frame++)
        put_file(frame ? second : first, "%s/%.*s%d%s", root, before, pattern, frame, pattern + before + 2);
}

static void put_as_kitti(const char *root, const char *calibration, const char *first, const char *second)
{
    put_frames(root, "velodyne/%d.pcd", PCD, second ? PCD : NULL);
    put_frames(root, "label_2/%d.txt", first, second);
    if (calibration)
        put_frames(root, "calib/%d.txt", calibration, second ? calibration : NULL);
}

/* The first frames have their car, heading and all, and so many of the points. Returns what the first is like. */
static vn_frame_summary assert_street(vn_path source, size_t frames, size_t point_count)
{
    vn_error error;
    vn_split *split;
    assert_ok(select_from(SOURCES(source.text), TRAINING, &split, &error));
    assert_true(vn_split_count(split) >= frames);
    for (size_t frame = 0; frame < frames; frame++) {
        vn_labelled_scan scan;
        assert_ok(vn_split_load(split, frame, &scan, &error));
        assert_int_equal(scan.points.count, point_count);
        assert_memory_equal(scan.points.data, points, point_count * sizeof *points);
        assert_int_equal(scan.box_count, 1);
        assert_string_equal(scan.boxes[0].name, "Car");

        float found[7];
        float expected[7];
        memcpy(found, &scan.boxes[0].box, sizeof found);
        memcpy(expected, &cars[frame], sizeof expected);
        for (size_t i = 0; i < VN_COUNT(found); i++)
            assert_near(found[i], expected[i], 1e-5);
        vn_labelled_scan_free(&scan);
    }

    vn_frame_summary first = vn_split_frame(split, 0);
    first.id = NULL;
    vn_split_close(split);
    return first;
}

/* Nothing is cropped, and KITTI's metric is not chosen. */
static void assert_whole_street(const char *root, size_t frames)
{
    assert_int_not_equal(assert_street(scratch_path("%s", root), frames, 2).label_format, VN_LABELS_KITTI);
}

static void assert_refused(const char *root, const char *words)
{
    assert_split_refused(SOURCES(scratch_path("%s", root).text), TRAINING, words);
}

TEST(another_camera_crops_only_once_an_image_gives_its_size)
{
    put_as_kitti("delft", OTHER_P2 MOUNTING "Tr_imu_to_velo:\n", AHEAD(OUTLINE, KITTIS_RY), NULL);
    assert_whole_street("delft", 1);
    assert_contains(heard_notices(), "its view is not known");

    /* 10,000 bytes of metadata, which hold a thumbnail's size, come before 1936 by 1216. */
    static char jpeg[10100] = "\xFF\xD8\xFF\xE1\x27\x10\xFF\xC0\0\x0B\x08\0\x10\0\x10";
    memcpy(jpeg + 10004, "\xFF\xC2\0\x0B\x08\x04\xC0\x07\x90", 10);
    scratch_file("delft/image_2/0.JPG", jpeg, sizeof jpeg);
    assert_int_equal(assert_street(put_archive("delft.zip", "delft", ".", NULL), 1, 1).label_format, VN_LABELS_KITTI);
    assert_string_equal(heard_notices(), "");
}

TEST(a_view_that_labels_lie_outside_crops_nothing)
{
    put_as_kitti("copied", KITTIS_P2 MOUNTING, AHEAD(OUTLINE, KITTIS_RY), NULL);
    assert_street(scratch_path("copied"), 1, 1);

    put_as_kitti("copied", KITTIS_P2 MOUNTING, AHEAD(OUTLINE, KITTIS_RY), BEHIND(OUTLINE, KITTIS_RY));
    assert_whole_street("copied", 2);
    assert_contains(heard_notices(), "1 of 2 labels lie outside");
}

TEST(rows_in_the_lidars_frame_are_known_under_any_calibration)
{
    static const char *const calibrations[] = {
        NULL,
        KITTIS_P2 MOUNTING,
        "P2: 1 0 0 0 0 1 0 0 0 0 1 0\n" NO_TURN "Tr_velo_to_cam: 1 0 0 0 0 1 0 0 0 0 1 0\n",
        "P2: 0 0 0 0 0 0 0 0 0 0 0 0\nR0_rect: 0 0 0 0 0 0 0 0 0\nTr_velo_to_cam: 0 0 0 0 0 0 0 0 0 0 0 0\n",
    };
    for (size_t i = 0; i < VN_COUNT(calibrations); i++) {
        put_as_kitti("dummy", calibrations[i], LIDAR_ROWS);
        assert_whole_street("dummy", 2);
        assert_contains(heard_notices(), "do not lie in a camera's frame");
    }
    assert_contains(heard_notices(), "0.txt: is a dummy calibration");

    put_frames("dummy", "label_2/%d.txt", AHEAD(OUTLINE, KITTIS_RY), BEHIND(OUTLINE, KITTIS_RY));
    assert_refused("dummy", "the calibration is a dummy");
}

TEST(placeholders_for_2d_boxes_are_scored_in_the_lidars_frame)
{
    put_as_kitti("zeros", KITTIS_P2 MOUNTING, AHEAD("0 0 0 0", KITTIS_RY), NULL);
    assert_whole_street("zeros", 1);
    put_as_kitti("fifty", KITTIS_P2 MOUNTING, AHEAD("0 0 50 50", KITTIS_RY), NULL);
    assert_whole_street("fifty", 1);
    put_as_kitti("same", KITTIS_P2 MOUNTING, AHEAD("10 10 20 20", KITTIS_RY),
                 "Car 0 0 0 10 10 20 20 1.5 1.8 4 2 1.75 20 0\nCar 0 0 0 10 10 20 20 1.5 1.8 4 2 1.75 30 0");
    assert_whole_street("same", 1);
    assert_contains(heard_notices(), "no true 2D boxes");
}

TEST(waymo_has_six_floats_and_every_cameras_objects)
{
    static const char calibration[] =
        OTHER_P2 NO_TURN "Tr_velo_to_cam_0:" TO_CAMERA "Tr_velo_to_cam_2: 1 0 0 0 0 0 -1 0 0 1 0 0\n";
    static const float scan[2][6] = {{10, 2, -1, 0.5F, 0.1F, 7}, {-20, -6, -1, 0.25F, 0.2F, 8}};
    scratch_file("waymo/velodyne/0.bin", scan, sizeof scan);
    scratch_file("waymo/velodyne/1.bin", scan, sizeof scan);
    put_frames("waymo", "calib/%d.txt", calibration, calibration);
    put_frames("waymo", "label_2/%d.txt", AHEAD(OUTLINE, KITTIS_RY), NULL);
    assert_refused("waymo", "give label_all/ too");

    put_frames("waymo", "label_all/%d.txt", AHEAD(OUTLINE, KITTIS_RY " 2"),
               BEHIND("0 0 0 0", KITTIS_RY " 0 -U88NMYnocLWCh6iqZwj1g"));
    assert_whole_street("waymo", 2);
    assert_string_equal(heard_notices(), "");

    vn_error error;
    vn_split *split;
    float extras[2];
    const vn_split_request request = {.scans = true, .extra_features = "elongation"};
    assert_ok(select_from(SOURCES(scratch_path("waymo").text), request, &split, &error));
    assert_ok(vn_split_read_extras(split, 0, extras, &error));
    assert_memory_equal(extras, ((float[]){0.1F, 0.2F}), sizeof extras);
    vn_split_close(split);
}

TEST(labelclouds_rows_mean_what_its_classes_file_says)
{
    put_frames("cloud", "pointclouds/%d.pcd", PCD, PCD);
    put_frames("cloud", "labels/%d.txt", LIDAR_ROWS);
    put_file("{\"format\": \"kitti_untransformed\"}", "cloud/labels/_classes.json");
    assert_whole_street("cloud", 2);

    put_frames("cloud", "labels/%d.txt", AHEAD("0 0 0 0", "1.0707963"), BEHIND("0 0 0 0", "1.0707963"));
    put_file("{\"format\": \"kitti\"}", "cloud/labels/_classes.json");
    assert_refused("cloud", "there is no calibration");
    put_frames("cloud", "calib/%d.txt", MOUNTING, MOUNTING);
    assert_whole_street("cloud", 2);
    assert_string_equal(heard_notices(), "");
}

static void put_vertices(const int sides[4][2])
{
    char text[1024] = "{\"objects\": [{\"name\": \"Car\", \"vertices\": [";
    for (int i = 0; i < 8; i++) {
        const double along = 2.0 * sides[i % 4][0];
        const double across = 0.9 * sides[i % 4][1];
        snprintf(text + strlen(text), sizeof text - strlen(text), "[%.8f, %.8f, %.2f]%s",
                 10 + along * cos(0.5) - across * sin(0.5), 2 + along * sin(0.5) + across * cos(0.5),
                 i < 4 ? -1.75 : -0.25, i < 7 ? "," : "]}]}");
    }
    put_file(text, "corners/labels/0.json");
}

TEST(labelclouds_vertices_must_be_in_its_order)
{
    put_file(PCD, "corners/pointclouds/0.pcd");
    put_file("{\"format\": \"vertices\"}", "corners/labels/_classes.json");
    put_vertices((const int[4][2]){{-1, -1}, {-1, 1}, {1, 1}, {1, -1}});
    assert_whole_street("corners", 1);
    put_vertices((const int[4][2]){{-1, -1}, {-1, 1}, {1, -1}, {1, 1}});
    assert_refused("corners", "labelCloud's order");
}

#define POSE(x, y, z, truncation)                                                      \
    "<item><tx>" x "</tx><ty>" y "</ty><tz>" z "</tz><rx>0</rx><ry>0</ry><rz>0.5</rz>" \
    "<truncation>" truncation "</truncation><attributes><attribute><name>tx</name></attribute></attributes></item>\n"
#define TRACKLET(sizes, first, count, version, poses)                                                     \
    "<item><objectType>Car</objectType>" sizes "<first_frame>" first "</first_frame><poses><count>" count \
    "</count><item_version>" version "</item_version>\n" poses "</poses></item>\n"
#define TRACKLETS(items)                                                            \
    "<?xml version=\"1.0\" standalone=\"true\"?>\n<!DOCTYPE boost_serialization>\n" \
    "<boost_serialization><tracklets><item_version>1</item_version>\n" items "</tracklets></boost_serialization>"
#define CVATS "<h>1.8</h><w>4</w><l>1.5</l>"

static void put_cvat_tracklets(const char *root)
{
    put_frames(root, "velodyne_points/data/day/scan %d.pcd", PCD, PCD);
    put_file(PCD, "%s/velodyne_points/data/day/scan 2.pcd", root);
    put_file("0 day/scan 0\r\n5 day/scan 1\r\n6 day/scan 2\r\n", "%s/frame_list.txt", root);
    put_file(TRACKLETS(TRACKLET(CVATS, "5", "2", "0", POSE("-20", "-6", "-1", "0") POSE("0", "0", "0", "3"))
                           TRACKLET(CVATS, "0", "1", "0", POSE("10", "2", "-1", "0"))),
             "%s/tracklet_labels.xml", root);
}

TEST(cvats_tracklets_are_named_by_its_list)
{
    put_cvat_tracklets("raw");
    assert_whole_street("raw", 2);
    const vn_path zip = put_archive("raw.zip", "raw", ".", NULL);
    assert_street(zip, 2, 2);
    assert_string_equal(selected(SOURCES(zip.text), TRAINING).ids, "scan 0 scan 1 scan 2");

    put_file("0 day/scan 0\n", "raw/frame_list.txt");
    assert_refused("raw", "frame_list.txt: lacks frames");
    remove_file("raw/frame_list.txt");
    assert_refused("raw", "frame_list.txt that names its frames");
}

TEST(tracklets_with_the_length_in_h_get_a_warning)
{
    put_cvat_tracklets("pypi");
    assert_whole_street("pypi", 2);
    assert_string_equal(heard_notices(), "");

    put_file(TRACKLETS(TRACKLET("<h>4</h><w>1.8</w><l>1.5</l>", "0", "1", "0", POSE("10", "2", "-1", "0"))),
             "pypi/tracklet_labels.xml");
    for (int cached = 0; cached < 2; cached++) {
        selected(SOURCES(scratch_path("pypi").text), TRAINING);
        assert_contains(heard_notices(), "tracklet_labels.xml: 1 of 1 boxes of a vehicle's size are wider than long");
        assert_contains(heard_notices(), "export as `datumaro`");
    }

    /* A barrier. */
    put_file(TRACKLETS(TRACKLET("<h>3</h><w>0.6</w><l>1</l>", "0", "1", "0", POSE("10", "2", "-1", "0"))),
             "pypi/tracklet_labels.xml");
    selected(SOURCES(scratch_path("pypi").text), TRAINING);
    assert_string_equal(heard_notices(), "");
}

TEST(kittis_own_tracklets_stand_on_their_bottom_and_share_the_days_camera)
{
    put_frames("day/drive", "velodyne_points/data/000000000%d.pcd", PCD, PCD);
    put_file("2011-09-26 13:02:25.951199337\n", "day/drive/velodyne_points/timestamps.txt");
    put_file(TRACKLETS(TRACKLET("<h>1.5</h><w>1.8</w><l>4</l>", "0", "1", "2", POSE("10", "2", "-1.75", "2"))),
             "day/drive/tracklet_labels.xml");
    assert_whole_street("day", 1);
    assert_string_equal(selected(SOURCES(scratch_path("day").text), TRAINING).ids, "0000000000 0000000001");

    put_file("R: 0 -1 0 0 0 -1 1 0 0\nT: 0 0 0", "day/calib_velo_to_cam.txt");
    put_file(KITTIS_P2 NO_TURN "S_rect_02: 1242 375\n", "day/calib_cam_to_cam.txt");
    assert_true(assert_street(scratch_path("day"), 1, 1).has_camera);
}

TEST(bad_tracklets_are_named_with_their_cause)
{
    static const char *const cases[][2] = {
        {"<boost_serialization><tracklets>", "tracklet_labels.xml: line 1: the XML is cut short"},
        {"<annotations/>", "has no <tracklets>"},
        {"<!DOCTYPE a [<!ENTITY b \"c\">]><a/>", "DOCTYPE"},
        {TRACKLETS(TRACKLET(CVATS, "0", "2", "0", POSE("1", "2", "3", "0"))), "its <count> is 2"},
        {TRACKLETS(TRACKLET(CVATS, "0", "1", "0", POSE("1 m", "2", "3", "0"))), "line 5: <tx> holds \"1 m\""},
        {TRACKLETS(TRACKLET("<h>1</h><w>1</w>", "0", "1", "0", POSE("1", "2", "3", "0"))), "has no <l>"},
        {TRACKLETS(TRACKLET("<h>0</h><w>1</w><l>1</l>", "0", "1", "0", POSE("1", "2", "3", "0"))),
         "tracklet 1 in frame 0"},
    };
    put_cvat_tracklets("bad");
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        put_file(cases[i][0], "bad/tracklet_labels.xml");
        assert_refused("bad", cases[i][1]);
    }

    static char text[2 << 20];
    for (size_t i = 0; i <= VN_MAX_NESTING; i++)
        memcpy(text + 3 * i, "<a>", 4);
    put_file(text, "bad/tracklet_labels.xml");
    assert_refused("bad", "nested deeper");
    memset(text + 2, 'a', sizeof text - 3);
    put_file(text, "bad/tracklet_labels.xml");
    assert_refused("bad", "limit of 1 MiB");
}

#define ITEM(id, label, centre)                                                              \
    "{\"id\": \"a/" id "\", \"point_cloud\": {\"path\": \"a_" id                             \
    ".pcd\"}, \"note\": \"\\\"]\\\\\", \"annotations\": ["                                   \
    "{\"type\": \"label\", \"label_id\": 0}, {\"type\": \"cuboid_3d\", \"label_id\": " label \
    ", \"position\": [" centre "], \"rotation\": [0, 0, 0.5], \"scale\": [4, 1.8, 1.5]}]}"
#define DATUMARO(items) \
    "{\"items\": [" items "],\n\"categories\": {\"label\": {\"labels\": [{\"name\": \"Bus\"}, {\"name\": \"Car\"}]}}}"
#define TWO_ITEMS DATUMARO(ITEM("1", "1", "-20, -6, -1") ",\n" ITEM("0", "1", "10, 2, -1"))

static void put_datumaro(const char *root)
{
    put_frames(root, "point_clouds/Train/a_%d.pcd", PCD, PCD);
    put_file("\xEF\xBB\xBF" TWO_ITEMS, "%s/annotations/Train.json", root);
}

TEST(datumaros_subsets_are_splits)
{
    put_datumaro("datumaro");
    put_file(PCD, "datumaro/point_clouds/Validation/a_0.pcd");
    put_file(DATUMARO(ITEM("0", "0", "1, 1, 1")), "datumaro/annotations/Validation.json");
    const vn_path zip = put_archive("datumaro.zip", "datumaro", ".", NULL);
    assert_street(zip, 2, 2);
    assert_string_equal(selected(SOURCES(zip.text), (vn_split_request){.usual = VN_SPLIT_VAL, .scans = true}).ids,
                        "a_0");
}

TEST(a_bad_item_costs_its_frame_and_a_cut_file_is_refused)
{
    put_datumaro("odd");
    put_file(DATUMARO(ITEM("1", "2", "-20, -6, -1") "," ITEM("0", "1", "10, 2, -1")), "odd/annotations/Train.json");
    const vn_split_request lenient = {.scans = true, .labels = true, .skip_unreadable = true};
    assert_string_equal(selected(SOURCES(scratch_path("odd").text), lenient).ids, "a_0");
    assert_contains(heard_notices(), "Train.json: item a/1: annotation 2: needs a \"label_id\"");

    vn_error error;
    for (size_t size = 0; size < strlen(TWO_ITEMS); size++) {
        const vn_file file = {.path = "a.json", .data = TWO_ITEMS, .size = size};
        assert_fails(vn_datumaro_read((vn_excerpt){"a.json", &file, 0, .size = size}, NULL, &error), VN_BAD_INPUT,
                     "cut short");
    }

    static char text[VN_MAX_LABEL_BYTES + 100] = "{\"items\": [";
    memset(text + 11, '[', VN_MAX_NESTING + 1);
    put_file(text, "odd/annotations/Train.json");
    assert_refused("odd", "nested deeper");
    memset(text + 11, '1', sizeof text - 12);
    memcpy(text + sizeof text - 3, "]}", 3);
    put_file(text, "odd/annotations/Train.json");
    assert_refused("odd", "limit of 4 MiB");
}

TEST(tables_that_lie_among_other_labels_are_left_alone)
{
    put_as_kitti("littered", NULL, LIDAR_ROWS);
    put_file("{not JSON", "littered/annotations/instances.json");
    put_file("", "littered/tracklet_labels.xml");
    assert_whole_street("littered", 2);
}

#define FIGURE(centre, sizes)                                                                                     \
    "{\"objects\": [{\"key\": \"a\", \"classTitle\": \"Bus\"}, {\"key\": \"b\", \"classTitle\": \"Car\"}], "      \
    "\"figures\": [{\"objectKey\": \"b\", \"geometryType\": \"cuboid_3d\", \"geometry\": {\"position\": {" centre \
    ", \"z\": -1}, \"rotation\": {\"x\": 0, \"y\": 0, \"z\": 0.5}, \"dimensions\": {" sizes ", \"z\": 1.5}}}]}"
#define ALONG_X "\"x\": 4, \"y\": 1.8"

TEST(superviselys_figures_take_their_objects_class)
{
    put_frames("sly", "ds0/pointcloud/%d.pcd", PCD, PCD);
    put_frames("sly", "ds0/ann/%d.pcd.json", FIGURE("\"x\": 10, \"y\": 2", ALONG_X),
               FIGURE("\"x\": -20, \"y\": -6", ALONG_X));
    assert_street(put_archive("sly.zip", "sly", ".", NULL), 2, 2);
    assert_string_equal(heard_notices(), "");
}

TEST(superviselys_figures_along_y_get_a_warning)
{
    put_frames("editor", "ds0/pointcloud/%d.pcd", PCD, PCD);
    put_frames("editor", "ds0/ann/%d.pcd.json", FIGURE("\"x\": 10, \"y\": 2", "\"x\": 1.8, \"y\": 4"), NULL);
    selected(SOURCES(scratch_path("editor").text), TRAINING);
    assert_contains(heard_notices(), "0.pcd.json: 1 of 1 boxes of a vehicle's size are wider than long");
    assert_contains(heard_notices(), "points a box along y");
}

TEST(a_splits_folder_may_lie_further_out_or_inside)
{
    static const char *const frames[][2] = {
        {"out/train/monday/points/0.pcd", "out/val/tuesday/points/1.pcd"},
        {"out/train/training/velodyne/0.pcd", "out/valid/training/velodyne/1.pcd"},
        {"out/points/train/0.pcd", "out/points/val/1.pcd"},
    };
    for (size_t i = 0; i < VN_COUNT(frames); i++) {
        put_file(PCD, "val/%zu/%s", i, frames[i][0]);
        put_file(PCD, "val/%zu/%s", i, frames[i][1]);
        const vn_path root = scratch_path("val/%zu", i);
        vn_split_request request = {.usual = VN_SPLIT_TRAIN, .scans = true};
        assert_string_equal(selected(SOURCES(root.text), request).ids, "0");
        request.usual = VN_SPLIT_VAL;
        assert_string_equal(selected(SOURCES(root.text), request).ids, "1");
    }
}

TEST(train_beside_val_are_splits_even_with_the_same_ids)
{
    static const vn_split_request scoring = {.usual = VN_SPLIT_VAL, .scans = true, .labels = true};
    put_frames("tao/train", "lidar/%d.pcd", PCD, PCD);
    put_frames("tao/train", "label/%d.txt", LIDAR_ROWS);
    put_file(PCD, "tao/val/lidar/7.pcd");
    put_file("", "tao/val/label/7.txt");
    put_file(PCD, "tao/test/lidar/8.pcd");

    const vn_path root = scratch_path("tao");
    assert_whole_street("tao", 2);
    assert_string_equal(selected(SOURCES(root.text), TRAINING).ids, "0 1");
    assert_string_equal(selected(SOURCES(root.text), scoring).ids, "7");
    assert_string_equal(selected(SOURCES(root.text), (vn_split_request){.scans = true}).ids, "0 1 7 8");
    assert_string_equal(selected(SOURCES(scratch_path("tao/val").text), TRAINING).ids, "7");

    put_file(PCD, "tao/val/lidar/0.pcd");
    put_file("", "tao/val/label/0.txt");
    put_file(PCD, "tao/test/lidar/0.pcd");
    assert_whole_street("tao", 2);
    assert_string_equal(selected(SOURCES(root.text), (vn_split_request){.name = "test", .scans = true}).ids, "0 8");

    vn_error error;
    vn_split *train;
    vn_split *val;
    assert_ok(select_from(SOURCES(root.text), TRAINING, &train, &error));
    assert_ok(select_from(SOURCES(root.text), scoring, &val, &error));
    assert_int_equal(vn_split_count(val), 2);
    assert_int_equal(vn_split_about(val)->max_labels, 0);
    assert_int_equal(vn_split_overlap(train, val), 0);
    vn_split_close(train);
    vn_split_close(val);

    put_file("0\n", "tao/ImageSets/val.txt");
    assert_string_equal(selected(SOURCES(root.text), TRAINING).ids, "0 1");
    assert_int_equal(selected(SOURCES(root.text), scoring).about.max_labels, 0);
}

static vn_status open_afresh(void *context, vn_error *error)
{
    static int runs;
    const char *source = context;
    const vn_path cache = scratch_path("caches/%d", runs++);
    vn_dataset *dataset;
    const vn_status status = vn_dataset_open(&source, 1, &(vn_dataset_options){.cache = cache.text}, &dataset, error);
    vn_dataset_close(dataset);
    return status;
}

TEST(reading_tracklets_survives_each_failed_allocation)
{
    put_cvat_tracklets("scarce");
    vn_path root = scratch_path("scarce");
    assert_true(fail_each(FAULT_ALLOCATION, open_afresh, NULL, root.text) > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_camera_crops_only_once_an_image_gives_its_size),
        cmocka_unit_test(a_view_that_labels_lie_outside_crops_nothing),
        cmocka_unit_test(rows_in_the_lidars_frame_are_known_under_any_calibration),
        cmocka_unit_test(placeholders_for_2d_boxes_are_scored_in_the_lidars_frame),
        cmocka_unit_test(waymo_has_six_floats_and_every_cameras_objects),
        cmocka_unit_test(labelclouds_rows_mean_what_its_classes_file_says),
        cmocka_unit_test(labelclouds_vertices_must_be_in_its_order),
        cmocka_unit_test(cvats_tracklets_are_named_by_its_list),
        cmocka_unit_test(tracklets_with_the_length_in_h_get_a_warning),
        cmocka_unit_test(kittis_own_tracklets_stand_on_their_bottom_and_share_the_days_camera),
        cmocka_unit_test(bad_tracklets_are_named_with_their_cause),
        cmocka_unit_test(datumaros_subsets_are_splits),
        cmocka_unit_test(a_bad_item_costs_its_frame_and_a_cut_file_is_refused),
        cmocka_unit_test(tables_that_lie_among_other_labels_are_left_alone),
        cmocka_unit_test(superviselys_figures_take_their_objects_class),
        cmocka_unit_test(superviselys_figures_along_y_get_a_warning),
        cmocka_unit_test(a_splits_folder_may_lie_further_out_or_inside),
        cmocka_unit_test(train_beside_val_are_splits_even_with_the_same_ids),
        cmocka_unit_test(reading_tracklets_survives_each_failed_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
