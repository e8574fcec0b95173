#include "datasets/points/points.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/frame.h"
#include "tests/support/clouds.h"

static const char *const names[] = {"a.bin", "a.pcd.bin", "a.pcd", "a.ply", "a.npy",
                                    "a.las", "a.xyz",     "a.txt", "a.CSV"};

TEST(a_cloud_is_known_by_its_extension_in_any_case)
{
    for (size_t i = 0; i < VN_COUNT(names); i++)
        assert_int_equal(vn_scan_extension_length(names[i]), strlen(names[i]) - 1);
    assert_int_equal(vn_scan_extension_length("a.bin/b.obj"), 0);
    assert_int_equal(vn_scan_extension_length("bin"), 0);
    assert_text_refused("a.obj", "v 1 2 3", "convert or rename it to one of: .pcd.bin .bin .pcd");
    assert_text_refused("drive.MCAP", "", "give it to `voxelnet-ros detect`");
}

TEST(a_file_of_no_bytes_has_no_points)
{
    for (size_t i = 0; i < VN_COUNT(names); i++)
        assert_reads(&(cloud_file){.name = names[i]}, NULL);
}

TEST(a_missing_or_oversized_file_is_refused)
{
    vn_error error;
    vn_scan scan;
    vn_path path = scratch_path("huge.bin");
    assert_fails(vn_scan_load(path.text, NULL, &scan, &error), VN_IO_FAILED, "huge.bin: cannot open");

    path = scratch_text("huge.bin", "");
    assert_int_equal(truncate(path.text, (off_t)VN_MAX_SCAN_BYTES + 16), 0);
    assert_fails(vn_scan_load(path.text, NULL, &scan, &error), VN_BAD_INPUT, "limit of 1024 MiB");
}

static void assert_repeats_refused(const char *name, const char *line, size_t count, const char *words)
{
    vn_error error;
    size_t length = strlen(line);
    vn_bytes bytes = {vn_allocate(count, length, &error), count * length};
    for (size_t i = 0; i < count; i++)
        memcpy(bytes.data + i * length, line, length);

    vn_scan scan;
    assert_fails(vn_scan_parse(name, &bytes, NULL, &scan, &error), VN_BAD_INPUT, words);
    free(bytes.data);
}

TEST(endless_headers_and_rows_meet_their_limits)
{
    assert_repeats_refused("a.pcd", "VERSION 0.7\n", VN_MIB / 8, "limit of 1 MiB");
    assert_repeats_refused("a.txt", "Some title\n", VN_MIB / 8, "limit of 1 MiB");
    assert_repeats_refused("a.txt", "1 2 3\n", VN_MAX_POINTS + 1, "limit of 16777216");
}

static void fail_on_doubt(void *context, const char *message)
{
    (void)context;
    if (!strstr(message, "georeferenced"))
        fail_msg("%s", message);
}

/* `expected` is the count and mean of the finite points, and their largest intensity or NaN. */
static void assert_summary(const char *path, const double expected[5])
{
    vn_error error;
    vn_scan scan;
    assert_ok(
        vn_scan_load(path, &(vn_scan_options){.reporter = &(vn_reporter){.notice = fail_on_doubt}}, &scan, &error));

    double count = 0;
    double sums[3] = {0};
    double brightest = -INFINITY;
    for (const vn_point *point = scan.points; point < scan.points + scan.count; point++) {
        if (isfinite(point->x) && isfinite(point->y) && isfinite(point->z)) {
            count++;
            sums[0] += point->x;
            sums[1] += point->y;
            sums[2] += point->z;
            brightest = fmax(brightest, point->intensity);
        }
    }
    assert_near(count, expected[0], 0);
    for (size_t axis = 0; axis < 3; axis++)
        assert_near(sums[axis] / count, expected[1 + axis], 1e-6 + fabs(expected[1 + axis]) * FLT_EPSILON);
    assert_int_equal(scan.has_intensity, !isnan(expected[4]));
    assert_near(brightest, scan.has_intensity ? expected[4] : 0, 0);
    vn_scan_free(&scan);
}

TEST(files_from_real_tools_give_their_known_summaries)
{
    vn_error error;
    vn_path list = shared_path("formats/expected.tsv");
    vn_bytes bytes;
    vn_text text;
    assert_ok(vn_file_load(list.text, VN_MIB, &bytes, &error));
    assert_ok(vn_text_open(list.text, &bytes, &text, &error));

    size_t clouds = 0;
    while (vn_text_next_line(&text)) {
        vn_field fields[8];
        text.separator = '\t';
        assert_int_equal(vn_text_fields(&text, fields, 8), 8);
        if (!vn_field_is_number(fields[3]))
            continue;

        double expected[5] = {[4] = NAN};
        for (size_t i = 0; i < 5 && vn_field_is_number(fields[3 + i]); i++)
            assert_ok(vn_text_number(&text, fields[3 + i], &expected[i], &error));
        vn_path name;
        assert_ok(vn_path_format(&name, &error, "formats/%.*s", VN_FIELD_QUOTE(fields[0])));
        vn_path path = shared_path(name.text);
        assert_summary(path.text, expected);
        clouds++;
    }
    assert_true(clouds >= 23);
    free(bytes.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cloud_is_known_by_its_extension_in_any_case),
        cmocka_unit_test(a_file_of_no_bytes_has_no_points),
        cmocka_unit_test(a_missing_or_oversized_file_is_refused),
        cmocka_unit_test(endless_headers_and_rows_meet_their_limits),
        cmocka_unit_test(files_from_real_tools_give_their_known_summaries),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
