#include <string.h>

#include "tests/support/clouds.h"

static const size_t point_sizes[] = {20, 28, 26, 34, 57, 63, 30, 36, 38, 59, 67};

/* Writes a little-endian number over what is there. */
static void set(cloud_file *file, size_t at, char kind, size_t size, double value)
{
    const size_t end = file->size;
    file->size = at;
    put_number(file, (vn_scalar){kind, size, false}, value);
    file->size = end;
}

/* Each point ends in a field of extra bytes, "ring", which is twice its number and one. */
static cloud_file las(size_t minor, size_t format, double east)
{
    cloud_file file = {.name = "a.las", .data = "LASF", .count = 5, .has_intensity = true};
    const size_t header = minor == 4 ? 375 : minor == 3 ? 235 : 227;
    const size_t about = header + 54;
    const size_t start = about + 192;
    const size_t size = point_sizes[format] + 2;
    set(&file, 24, 'u', 2, (double)(1 + 256 * minor));
    set(&file, 94, 'u', 2, (double)header);
    set(&file, 96, 'u', 4, (double)start);
    set(&file, 100, 'u', 4, 1);
    set(&file, 104, 'u', 1, (double)format);
    set(&file, 105, 'u', 2, (double)size);
    set(&file, minor == 4 ? 247 : 107, 'u', 4, (double)file.count);

    memcpy(file.data + header + 2, "LASF_Spec", sizeof "LASF_Spec");
    set(&file, header + 18, 'u', 4, 4 + 192 * 65536);
    memcpy(file.data + about + 2, "\3\30ring", sizeof "\3\30ring");
    set(&file, about + 112, 'f', 8, 2);
    set(&file, about + 136, 'f', 8, 1);

    vn_random random = vn_random_stream(minor, "las", format);
    for (size_t i = 0; i < file.count; i++) {
        double values[] = {east, -20, 3, (double)vn_random_below(&random, 65536)};
        for (size_t axis = 0; axis < 3; axis++) {
            const double scale = 0.001 * (double)(axis + 1);
            const double stored = (double)vn_random_below(&random, 80000) - 40000;
            set(&file, 131 + 8 * axis, 'f', 8, scale);
            set(&file, 155 + 8 * axis, 'f', 8, values[axis]);
            set(&file, start + i * size + 4 * axis, 'i', 4, stored);
            values[axis] += stored * scale;
        }
        set(&file, start + i * size + 12, 'u', 2, values[3]);
        set(&file, start + (i + 1) * size - 2, 'u', 2, (double)i);
        file.points[i] = point_of(values);
    }
    file.size = start + file.count * size;
    return file;
}

TEST(every_version_and_point_format_is_read_with_its_extra_bytes)
{
    for (size_t minor = 1; minor <= 4; minor++) {
        for (size_t format = 0; format <= (size_t[]){0, 1, 3, 5, 10}[minor]; format++) {
            cloud_file file = las(minor, format, 10);
            assert_reads(&file, NULL);

            vn_error error;
            vn_scan scan;
            const vn_scan_options options = {.extra_features = "ring"};
            assert_ok(vn_scan_parse(file.name, &(vn_bytes){file.data, file.size}, &options, &scan, &error));
            assert_near(scan.extras[4], 9, 0);
            vn_scan_free(&scan);
        }
    }
}

TEST(a_georeferenced_cloud_keeps_its_frame_and_is_told_what_that_costs)
{
    const cloud_file file = las(2, 0, 5.4e6);
    assert_reads(&file, "5400 km from its origin, as a georeferenced cloud does, where float32 rounds to 0.5 m");
}

TEST(laz_and_a_damaged_header_are_refused_with_the_cause)
{
    static const struct {
        size_t at, size;
        double value;
        const char *words;
    } cases[] = {
        {104, 1, 128 + 6, "laszip -i"},  {104, 1, 11, "point format"}, {105, 2, 29, "too short"},
        {25, 1, 5, "LAS 1.5"},           {96, 4, 300, "start within"}, {139, 8, 0, "a scale is 0"},
        {247, 8, 0, "counts no points"}, {247, 8, 1e15, "the limit"},  {0, 1, 'X', "is not LAS"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        cloud_file file = las(4, 6, 0);
        file.name = i ? "a.las" : "a.LAZ";
        set(&file, cases[i].at, 'u', cases[i].size, cases[i].value);
        assert_refused(&file, cases[i].words);
    }
}

TEST(a_cut_or_a_failed_allocation_is_noticed)
{
    const cloud_file file = las(4, 6, 0);
    assert_cuts_are_noticed(&file, file.size);
    assert_int_equal(fail_each_allocation(&file), 2);
}

TEST(laspys_own_files_are_read_as_it_reads_them)
{
    static const struct {
        const char *name;
        size_t count;
        double mean[3];
    } cases[] = {
        {"formats/las/laspy_simple1_1.las", 1065, {637296.735183, 851249.538488, 434.097840}},
        {"formats/las/laspy_extrabytes.las", 1065, {637296.735183, 851249.538488, 434.097840}},
        {"formats/las/laspy_test1_4.las", 1000, {1694379.477654, 1816495.465573, 5597.520533}},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        vn_error error;
        vn_scan scan;
        double sum[3] = {0};
        assert_ok(vn_scan_load(shared_path(cases[i].name).text, NULL, &scan, &error));
        assert_int_equal(scan.count, cases[i].count);
        for (const vn_point *point = scan.points; point < scan.points + scan.count; point++) {
            sum[0] += point->x;
            sum[1] += point->y;
            sum[2] += point->z;
        }
        for (size_t axis = 0; axis < 3; axis++)
            assert_near(sum[axis] / (double)scan.count, cases[i].mean[axis], 0.005);
        vn_scan_free(&scan);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_version_and_point_format_is_read_with_its_extra_bytes),
        cmocka_unit_test(a_georeferenced_cloud_keeps_its_frame_and_is_told_what_that_costs),
        cmocka_unit_test(laz_and_a_damaged_header_are_refused_with_the_cause),
        cmocka_unit_test(a_cut_or_a_failed_allocation_is_noticed),
        cmocka_unit_test(laspys_own_files_are_read_as_it_reads_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
