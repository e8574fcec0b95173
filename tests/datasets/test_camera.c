#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/random.h"
#include "datasets/labels/camera.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"

#define P2 "700 0 600 40 0 700 180 0.5 0 0 1 0.25"
#define ROLL "0.96 -0.28 0 0.28 0.96 0 0 0 1"
#define TO_CAMERA "0 -1 0 1 0 0 -1 2 1 0 0 3"
#define OBJECT "P2: " P2 "\nR0_rect: " ROLL "\nTr_velo_to_cam: " TO_CAMERA "\n"
#define RAW_LIDAR "calib_time: 01-Jan-2020 10:00:00\nR: 0 -1 0 0 0 -1 1 0 0\nT: 1 2 3\n"
#define RAW_CAMERA "S_rect_02: 1.2e+03 3.6e+02\nR_rect_00: " ROLL "\nR_rect_02: 1 0 0 0 1 0 0 0 1\nP_rect_02: " P2 "\n"

/* What all of the above state. */
static const vn_camera stated = {
    .from_lidar = {{0, -0.96, 0.28, 0.4}, {0, -0.28, -0.96, 2.2}, {1, 0, 0, 3}},
    .projection = {{700, 0, 600, 40}, {0, 700, 180, 0.5}, {0, 0, 1, 0.25}},
};

static vn_status parse(const char *text, vn_camera *camera, vn_error *error)
{
    return vn_camera_parse("calib.txt", &(vn_bytes){(char *)text, strlen(text)}, camera, error);
}

static void assert_same_matrices(const vn_camera *a, const vn_camera *b, double tolerance)
{
    for (size_t i = 0; i < 12; i++) {
        assert_near(a->from_lidar[i / 4][i % 4], b->from_lidar[i / 4][i % 4], tolerance);
        assert_near(a->projection[i / 4][i % 4], b->projection[i / 4][i % 4], tolerance);
    }
}

TEST(every_dialect_and_spelling_gives_the_same_camera)
{
    const char *texts[] = {
        "P0: 0 0 0 0 0 0 0 0 0 0 0 0\n" OBJECT "Tr_imu_to_velo: 0\n",
        "P2: " P2 "  \nR_rect " ROLL "  \nTr_velo_cam " TO_CAMERA,
        "P2: " P2 "\nTr: 0 -0.96 0.28 0.4 0 -0.28 -0.96 2.2 1 0 0 3\n",
        "\xEF\xBB\xBFOur rig\r\n\r\np2:\t" P2 "\r\nR0_RECT:" ROLL "\r\n# lidar\r\ntr_velo_to_cam: " TO_CAMERA "\r\n",
        "P2: 700, 0, 600, 40, 0, 700, 180, 0.5, 0, 0, 1, 0.25\nR0_rect:;0,96;-0,28;0;0,28;0,96;0;0;0;1\n"
        "Tr_velo_to_cam,0,-1,0,1,0,0,-1,2,1,0,0,3\n",
        "P2 = " P2 "\nR0_rect = " ROLL "\nTr_velo_to_cam = " TO_CAMERA "\n",
        "P2 : " P2 "\nR0_rect : " ROLL "\nTr_velo_to_cam : " TO_CAMERA "\n",
    };
    for (size_t i = 0; i < VN_COUNT(texts); i++) {
        vn_error error;
        vn_camera camera;
        assert_ok(parse(texts[i], &camera, &error));
        assert_same_matrices(&camera, &stated, 1e-12);
        assert_int_equal(camera.width, 1242);
        assert_int_equal(camera.height, 375);
    }
}

TEST(faulty_calibration_is_refused_with_its_line_and_cause)
{
    const char *cases[][2] = {
        {"", "calib.txt: has no P2"},
        {"P2: " P2 "\nR0_rect: " ROLL, "has no Tr_velo_to_cam"},
        {"P2: " P2 "\nTr_velo_to_cam: " TO_CAMERA, "has no R0_rect"},
        {OBJECT "Tr: " TO_CAMERA, "more than one"},
        {OBJECT "R_rect " ROLL, "line 4: R_rect is given twice"},
        {"\nP2: 700 0 600", "line 2: P2 has 3 numbers, but needs 12"},
        {"Tr: " TO_CAMERA " 0 0 0 1", "Tr has 16 numbers"},
        {"P2: 1 2 3 0 2 4 6 0 0 0 1 0", "P2 is singular"},
        {"R0_rect: 1 0 0 0 0 0 0 0 0", "R0_rect is singular"},
        {"Tr: 0 0 1 -1 0 0 0 -1 0 0 0 0", "row by row"},
        {"T: 1 nan 3", "\"nan\" is not a finite number"},
        {"T: 1 2m 3", "\"2m\" is not a number"},
        {"S_rect_02: 0 375", "width and height"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        vn_error error;
        vn_camera camera;
        assert_fails(parse(cases[i][0], &camera, &error), VN_BAD_INPUT, cases[i][1]);
    }
}

TEST(either_raw_file_or_their_folder_finds_the_rest)
{
    vn_error error;
    vn_camera camera;
    vn_path lidar = scratch_text("raw/calib_velo_to_cam.txt", RAW_LIDAR);
    assert_fails(vn_camera_load(lidar.text, &camera, &error), VN_BAD_INPUT, "raw/calib_cam_to_cam.txt: is missing");

    vn_path paths[] = {lidar, scratch_text("raw/calib_cam_to_cam.txt", RAW_CAMERA), scratch_path("raw")};
    for (size_t i = 0; i < VN_COUNT(paths); i++) {
        camera = (vn_camera){0};
        assert_ok(vn_camera_load(paths[i].text, &camera, &error));
        assert_same_matrices(&camera, &stated, 1e-12);
        assert_int_equal(camera.width, 1200);
        assert_int_equal(camera.height, 360);
    }

    vn_path imu = scratch_text("raw/calib_imu_to_velo.txt", RAW_LIDAR);
    assert_fails(vn_camera_load(imu.text, &camera, &error), VN_BAD_INPUT, "has no P2");
}

TEST(a_png_header_gives_the_image_size)
{
    char png[] = "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x04\xc8\0\0\x01\x72";
    vn_error error;
    vn_camera camera = vn_camera_ideal();
    assert_ok(vn_camera_fit_image("a.png", &(vn_bytes){png, VN_PNG_HEADER_BYTES}, &camera, &error));
    assert_int_equal(camera.width, 1224);
    assert_int_equal(camera.height, 370);

    assert_fails(vn_camera_fit_image("a.png", &(vn_bytes){png, 23}, &camera, &error), VN_BAD_INPUT, "cut short");
    png[16] = 1;
    assert_fails(vn_camera_fit_image("a.png", &(vn_bytes){png, 24}, &camera, &error), VN_BAD_INPUT, "1 to 65536");
    png[1] = 'J';
    assert_fails(vn_camera_fit_image("a.png", &(vn_bytes){png, 24}, &camera, &error), VN_BAD_INPUT, "not a PNG");
}

TEST(the_crop_keeps_what_is_in_the_image_and_what_is_not_finite)
{
    /* At x = 720 a metre is a pixel. The first six stay. */
    const vn_point cases[] = {
        {10, 0, 0, 1},       {720, 621, 175, 2},   {720, -620.5F, -199.5F, 3},
        {NAN, 0, 0, 4},      {-INFINITY, 0, 0, 5}, {-10, 0, 0, NAN},
        {-10, 0, 0, 0},      {0, 0, 0, 0},         {720, -621, 0, 0},
        {720, 621.5F, 0, 0}, {720, 0, -200, 0},    {720, 0, 175.5F, 0},
    };
    vn_point points[12];
    for (size_t i = 0; i < 6; i++) {
        points[2 * i] = cases[6 + i];
        points[2 * i + 1] = cases[i];
    }

    const vn_camera camera = vn_camera_ideal();
    assert_int_equal(vn_camera_crop(&camera, points, VN_COUNT(points)), 6);
    assert_memory_equal(points, cases, 6 * sizeof *points);
}

TEST(a_saved_camera_loads_exactly)
{
    vn_random random = vn_random_stream(1, "cameras", 0);
    vn_path path = scratch_path("saved.txt");
    for (size_t round = 0; round < 10; round++) {
        vn_camera camera = stated;
        for (size_t i = 0; i < 12; i++) {
            camera.from_lidar[i / 4][i % 4] += vn_random_uniform(&random, -0.005, 0.005);
            camera.projection[i / 4][i % 4] *= vn_random_uniform(&random, 0.5, 2);
        }

        vn_error error;
        vn_camera loaded;
        assert_ok(vn_camera_save(path.text, &camera, &error));
        assert_ok(vn_camera_load(path.text, &loaded, &error));
        assert_same_matrices(&loaded, &camera, 0);
    }
}

static vn_status save_and_load(void *path, vn_error *error)
{
    vn_camera camera;
    VN_TRY(vn_camera_save(path, &stated, error));
    return vn_camera_load(path, &camera, error);
}

TEST(failed_writes_and_allocations_are_reported)
{
    vn_path path = scratch_path("faults.txt");
    assert_true(fail_each(FAULT_WRITE, save_and_load, NULL, path.text) > 0);
    assert_true(fail_each(FAULT_ALLOCATION, save_and_load, NULL, path.text) > 0);
}

static vn_camera real_camera(const char *name)
{
    vn_error error;
    vn_camera camera;
    assert_ok(vn_camera_load(shared_path(name).text, &camera, &error));
    return camera;
}

TEST(real_files_of_every_dialect_see_ahead)
{
    const vn_camera cameras[] = {
        real_camera("formats/calib_object.txt"),
        real_camera("formats/calib_velo_to_cam.txt"),
        real_camera("formats/calib_tracking.txt"),
        real_camera("formats/calib_odometry_p2_tr.txt"),
    };
    assert_same_matrices(&cameras[0], &cameras[1], 1e-12);
    for (size_t i = 0; i < VN_COUNT(cameras); i++) {
        vn_point points[] = {{-20, 0, 0, 0}, {20, 20, 0, 0}, {20, 0, 8, 0}, {20, 15, -1.7F, 1}};
        assert_int_equal(vn_camera_crop(&cameras[i], points, VN_COUNT(points)), 1);
        assert_near(points[0].intensity, 1, 0);
    }
}

static size_t points_in_view(const char *name, const vn_camera *camera, size_t *all)
{
    vn_error error;
    vn_bytes scan;
    assert_ok(vn_file_load(shared_path(name).text, 16 * VN_MIB, &scan, &error));
    *all = scan.size / sizeof(vn_point);
    size_t kept = vn_camera_crop(camera, (vn_point *)(void *)scan.data, *all);
    free(scan.data);
    return kept;
}

TEST(a_real_scan_crops_to_its_published_view)
{
    const vn_camera camera = real_camera("kitti/scans/training/calib/000001.txt");
    size_t whole;
    size_t published;
    size_t kept = points_in_view("kitti/full/000001.bin", &camera, &whole);
    size_t kept_again = points_in_view("kitti/scans/training/velodyne/000001.bin", &camera, &published);
    assert_true(kept < whole / 4);
    assert_near((double)kept, (double)published, 5);
    assert_near((double)kept_again, (double)published, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_dialect_and_spelling_gives_the_same_camera),
        cmocka_unit_test(faulty_calibration_is_refused_with_its_line_and_cause),
        cmocka_unit_test(either_raw_file_or_their_folder_finds_the_rest),
        cmocka_unit_test(a_png_header_gives_the_image_size),
        cmocka_unit_test(the_crop_keeps_what_is_in_the_image_and_what_is_not_finite),
        cmocka_unit_test(a_saved_camera_loads_exactly),
        cmocka_unit_test(failed_writes_and_allocations_are_reported),
        cmocka_unit_test(real_files_of_every_dialect_see_ahead),
        cmocka_unit_test(a_real_scan_crops_to_its_published_view),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
