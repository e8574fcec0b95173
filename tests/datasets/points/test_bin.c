#include <math.h>

#include "tests/support/clouds.h"

static const vn_scalar float32 = {'f', 4, false};

/* 160 floats of scattered points with `width` each, which hold a whole number of points of four or five. */
static cloud_file scattered(const char *name, size_t width, size_t read_width, uint64_t seed)
{
    const double ranges[][2] = {{0, 70}, {-40, 40}, {-3, 1}, {0, 1}, {0, 32}};
    vn_random random = vn_random_stream(seed, "bin", 0);
    cloud_file file = {.name = name, .count = 160 / read_width, .has_intensity = true};
    double values[160];
    for (size_t i = 0; i < VN_COUNT(values); i++) {
        values[i] = vn_random_uniform(&random, ranges[i % width][0], ranges[i % width][1]);
        put_number(&file, float32, values[i]);
    }
    for (size_t i = 0; i < file.count; i++)
        file.points[i] = point_of(&values[i * read_width]);
    return file;
}

TEST(the_name_says_whether_a_point_has_four_floats_or_five)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        cloud_file file = seed % 2 ? scattered("a.bin", 4, 4, seed) : scattered("a.PCD.bin", 5, 5, seed);
        assert_reads(&file, NULL);
    }
}

TEST(rows_that_are_not_finite_are_kept)
{
    cloud_file file = {.name = "a.bin", .points = {{INFINITY, NAN, 1, 0}}, .count = 1, .has_intensity = true};
    for (size_t i = 0; i < 4; i++)
        put_number(&file, float32, (double[]){INFINITY, NAN, 1, 0}[i]);
    assert_reads(&file, NULL);
}

TEST(five_floats_read_as_four_are_a_size_error_or_a_notice_with_the_remedy)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        cloud_file file = scattered("a.bin", 5, 4, seed);
        assert_reads(&file, "implausible");
        assert_reads(&file, "name it .pcd.bin");

        file.size -= 5 * sizeof(float);
        assert_refused(&file, "name it .pcd.bin");
    }
}

TEST(four_floats_read_as_five_get_a_notice_with_the_remedy)
{
    cloud_file file = scattered("a.pcd.bin", 4, 5, 0);
    assert_reads(&file, "name it .bin alone");
}

TEST(the_true_width_shows_even_if_no_value_is_negative)
{
    cloud_file file = {.name = "a.bin", .count = 40, .has_intensity = true};
    double values[160];
    for (size_t i = 0; i < VN_COUNT(values); i++) {
        values[i] = (double[]){20, 5, 1, 100, 7}[i % 5] + (double)i / 100;
        put_number(&file, float32, values[i]);
    }
    for (size_t i = 0; i < file.count; i++)
        file.points[i] = point_of(&values[i * 4]);
    assert_reads(&file, "look like 5");
}

TEST(a_file_cut_within_a_point_says_so)
{
    cloud_file file = scattered("a.bin", 4, 4, 0);
    while (--file.size) {
        if (file.size % 16)
            assert_refused(&file, "cut short");
    }
}

TEST(a_failed_allocation_leaves_nothing_behind)
{
    cloud_file file = scattered("a.bin", 4, 4, 0);
    assert_int_equal(fail_each_allocation(&file), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_name_says_whether_a_point_has_four_floats_or_five),
        cmocka_unit_test(rows_that_are_not_finite_are_kept),
        cmocka_unit_test(five_floats_read_as_four_are_a_size_error_or_a_notice_with_the_remedy),
        cmocka_unit_test(four_floats_read_as_five_get_a_notice_with_the_remedy),
        cmocka_unit_test(the_true_width_shows_even_if_no_value_is_negative),
        cmocka_unit_test(a_file_cut_within_a_point_says_so),
        cmocka_unit_test(a_failed_allocation_leaves_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
