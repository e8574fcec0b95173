/* Tables as lidars' own viewers save them. */
#include "tests/support/clouds.h"

TEST(each_vendors_header_gives_the_same_point)
{
    static const char *const texts[] = {
        /* Ouster: with two returns, with no reflectivity, and in millimetres */
        "# frame num: 0\n# TIMESTAMP (ns), ROW, DESTAGGERED IMAGE COLUMN, RANGE (mm), SIGNAL (photons), "
        "REFLECTIVITY (%), REFLECTIVITY2 (%), X1 (m), Y1 (m), Z1 (m), X2 (m), Y2 (m), Z2 (m)\n"
        "900000000000,0,0,2700,800,40,3,1.5,-2,0.25,9,9,9\n",
        "# TIMESTAMP (ns), SIGNAL (photons), X1 (m), Y1 (m), Z1 (m)\n900000000000,40,1.5,-2,0.25\n",
        "# frame num: 3\n# TIMESTAMP (ns), RANGE (mm), SIGNAL, NEAR_IR, REFLECTIVITY, X (mm), Y (mm), Z (mm)\n"
        "900000000000,2700,800,5,40,1500,-2000,250\n",
        /* Livox Viewer, and its second version */
        "Version,Slot ID,Error Code,Timestamp,X,Y,Z,Reflectivity,Tag,Ori_x,Ori_y,Ori_z\n"
        "5,1,0x00000000,2444124311890,1.5,-2,0.25,40,0,1500,-2000,250\n",
        "Version,LiDAR "
        "Index,Timestamp,X,Y,Z,Reflectivity,Tag\n47MDN000000001,0.0,0.0,2,9,1297\n0,0,1,1.5,-2,0.25,40,0\n",
        /* VeloView, LidarView and the viewers that descend from them */
        "\"intensity\",\"laser_id\",\"distance_m\",\"Points_m_XYZ:0\",\"Points_m_XYZ:1\",\"Points_m_XYZ:2\"\n"
        "40,3,2.7,1.5,-2,0.25\n",
        "Point ID,Point_X,Point_Y,Point_Z,intensity,laser_id\n0,1.5,-2,0.25,40,3\n",
        "id,channel,x(m),y(m),z(m),azimuth(\xC2\xB0),distance(m),reflectivity\n0,3,1.5,-2,0.25,12,2.7,40\n",
    };
    for (size_t i = 0; i < VN_COUNT(texts); i++) {
        cloud_file file = {.name = "a.csv", .points = {{1.5F, -2, 0.25F, 40}}, .count = 1, .has_intensity = true};
        put_text(&file, "%s", texts[i]);
        assert_reads(&file, NULL);
    }
}

TEST(columns_that_are_not_coordinates_are_never_taken_for_them)
{
    assert_text_refused("a.csv", "# stamp, beam, Xs, Ys, Zs\n7,0,1.5,2,3\n", "a header with no x, y and z");
    assert_text_refused("a.csv", "# range azimuth elevation\n7.5 10 2\n", "a header with no x, y and z");
    assert_text_refused("a.csv", "1700000000.1,1.5,2,3\n1700000000.2,1.5,2,3\n", "time stamps");

    cloud_file file = {.name = "a.csv"};
    for (int row = 0; row < 12; row++)
        put_text(&file, "%d,1.5,2,3,40\n", row);
    assert_refused(&file, "counts the rows");
}

TEST(one_field_may_be_both_the_intensity_and_an_extra_feature)
{
    static const char *const files[][2] = {
        {"a.csv", "# FIELDS x y z reflectivity\n1 2 3 40\n"},
        {"a.pcd", "FIELDS x y z reflectivity\nSIZE 4 4 4 4\nTYPE F F F F\nPOINTS 1\nDATA ascii\n1 2 3 40\n"},
        {"a.ply", "ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nproperty float y\nproperty float z\n"
                  "property uchar reflectivity\nend_header\n1 2 3 40\n"},
    };
    for (size_t i = 0; i < VN_COUNT(files); i++) {
        vn_error error;
        vn_scan scan;
        const vn_scan_options options = {.extra_features = "reflectivity"};
        assert_ok(vn_scan_load(scratch_text(files[i][0], files[i][1]).text, &options, &scan, &error));
        assert_near(scan.points[0].intensity, 40, 0);
        assert_near(scan.extras[0], 40, 0);
        vn_scan_free(&scan);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_vendors_header_gives_the_same_point),
        cmocka_unit_test(columns_that_are_not_coordinates_are_never_taken_for_them),
        cmocka_unit_test(one_field_may_be_both_the_intensity_and_an_extra_feature),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
