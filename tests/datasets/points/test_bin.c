#include <math.h>

#include "tests/support/clouds.h"

static const vn_scalar float32 = {'f', 4, false};

/* Scattered points, with `width` values each. */
static cloud_file scattered(const char *name, size_t width, vn_scalar type, uint64_t seed)
{
    const double ranges[][2] = {{0, 70}, {-40, 40}, {-3, -1}, {0, 1}, {0, 32}, {1000, 9000}, {0, 0.01}};
    vn_random random = vn_random_stream(seed, "bin", 0);
    cloud_file file = {.name = name, .count = SAMPLE_POINTS, .has_intensity = width > 3};
    for (size_t point = 0; point < file.count; point++) {
        double values[VN_COUNT(ranges)] = {0};
        for (size_t i = 0; i < width; i++) {
            values[i] = (float)vn_random_uniform(&random, ranges[i][0], ranges[i][1]);
            put_number(&file, type, values[i]);
        }
        file.points[point] = point_of(values);
    }
    return file;
}

TEST(the_name_says_whether_a_point_has_four_floats_or_five)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        cloud_file file = seed % 2 ? scattered("a.bin", 4, float32, seed) : scattered("a.PCD.bin", 5, float32, seed);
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

TEST(another_width_is_read_as_it_is_with_a_notice)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        const size_t width = (size_t[]){3, 5, 6, 7}[seed % 4];
        cloud_file file = scattered("a.bin", width, float32, seed);
        assert_reads(&file, "implausible as 4 floats a point, and look like");
    }
    cloud_file file = scattered("a.pcd.bin", 4, float32, 0);
    assert_reads(&file, "look like 4 of float32");

    file = scattered("a.bin", 5, float32, 0);
    file.size -= 5 * sizeof(float);
    assert_refused(&file, "name it .pcd.bin");
}

TEST(doubles_and_big_endian_floats_are_read_as_they_are_with_a_notice)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        cloud_file file = scattered("a.bin", 3 + seed % 2, (vn_scalar){'f', 8, false}, seed);
        assert_reads(&file, "of float64");
        file = scattered("a.bin", 4, (vn_scalar){'f', 4, true}, seed);
        assert_reads(&file, "big-endian");
    }
}

/* Value `column` of a point on a sweep, whose beams look down and up in turn. */
static double swept(size_t point, size_t column)
{
    const double azimuth = 0.3 + 0.005 * (double)(point - point % 2);
    const double range = point % 2 ? 30 : 7;
    return (double[]){range * cos(azimuth), range * sin(azimuth), point % 2 ? 0.5 : -1.7, point % 2 ? 40 : 9}[column];
}

TEST(beams_that_fire_in_turn_are_no_wider_point)
{
    cloud_file file = {.name = "a.bin", .count = SAMPLE_POINTS, .has_intensity = true};
    for (size_t i = 0; i < file.count; i++) {
        file.points[i] = point_of((double[]){swept(i, 0), swept(i, 1), swept(i, 2), swept(i, 3)});
        put_bytes(&file, &file.points[i], sizeof(vn_point));
    }
    assert_reads(&file, NULL);
}

TEST(what_cannot_be_read_for_sure_is_refused_with_the_cause)
{
    enum {
        POINTS = 200
    };
    cloud_file columns = {.name = "a.bin"};
    cloud_file integers = columns;
    cloud_file padded = columns;
    for (size_t i = 0; i < (size_t)4 * POINTS; i++) {
        put_number(&columns, float32, swept(2 * (i % POINTS), i / POINTS));
        put_number(&integers, (vn_scalar){'i', 4, false}, round(1000 * swept(i / 4, i % 4)));
        put_number(&padded, float32, i % 8 < 3 ? swept(i / 8 * 2, i % 8) : (double[]){1, 0.2, 0, 0, 0}[i % 8 - 3]);
    }
    assert_refused(&columns, "channels first");
    assert_refused(&integers, "integers");
    assert_refused(&padded, "every 32 bytes");
    assert_text_refused("a.bin", "1.5 2.5 3.5 0.5\n1.5 2.5 3.5 0.5\n", "is text");
    assert_text_refused("a.bin", "PK\3\4 and so on. ", "numpy.savez");
}

/* The bits of a float16 near `value`, which is neither tiny nor huge. */
static double half_of(double value)
{
    int exponent = 0;
    const double fraction = frexp(fabs(value), &exponent);
    return (value < 0 ? 0x8000 : 0) + (exponent + 13) * 1024 + floor(fraction * 2048);
}

TEST(float16_is_refused_at_any_width_but_float32_of_few_digits_is_read)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        vn_random random = vn_random_stream(seed, "halves", 0);
        cloud_file halves = {.name = "a.bin"};
        for (size_t i = 0; i < (3 + seed % 3) * 240; i++)
            put_number(&halves, (vn_scalar){'u', 2, false},
                       half_of(vn_random_uniform(&random, 1, 60) * (i % (3 + seed % 3) == 1 ? -1 : 1)));
        assert_refused(&halves, "look like float16");

        const cloud_file exact = scattered("a.bin", 4, float32, seed);
        const double step = seed % 2 ? ldexp(1, -(int)(2 + seed % 12)) : pow(10, -(double)(1 + seed % 3));
        cloud_file rounded = {.name = "a.bin", .count = exact.count, .has_intensity = true};
        for (size_t i = 0; i < exact.count; i++) {
            double values[] = {exact.points[i].x, exact.points[i].y, exact.points[i].z, exact.points[i].intensity};
            for (size_t axis = 0; axis < VN_COUNT(values); axis++)
                values[axis] = round(values[axis] / step) * step;
            rounded.points[i] = point_of(values);
            put_bytes(&rounded, &rounded.points[i], sizeof(vn_point));
        }
        assert_reads(&rounded, NULL);
    }
}

TEST(a_file_that_says_what_it_is_overrules_its_name)
{
    cloud_file file = {.name = "a.bin", .points = {{1, 2, 3, 4}}, .count = 1, .has_intensity = true};
    cloud_file text = file;
    put_npy_header(&file, 1, "'<f4'", false, "(1, 4)");
    put_bytes(&file, file.points, sizeof(vn_point));
    assert_reads(&file, NULL);

    put_text(&text, "VERSION 0.7\nFIELDS x y z intensity\nSIZE 4 4 4 4\nTYPE F F F F\nPOINTS 1\nDATA ascii\n1 2 3 4\n");
    assert_reads(&text, NULL);
}

TEST(a_file_cut_within_a_point_says_so)
{
    cloud_file file = scattered("a.bin", 4, float32, 0);
    while (--file.size) {
        if (file.size % 16)
            assert_refused(&file, "cut short");
    }
}

TEST(a_failed_allocation_leaves_nothing_behind)
{
    cloud_file file = scattered("a.bin", 4, float32, 0);
    assert_int_equal(fail_each_allocation(&file), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_name_says_whether_a_point_has_four_floats_or_five),
        cmocka_unit_test(rows_that_are_not_finite_are_kept),
        cmocka_unit_test(another_width_is_read_as_it_is_with_a_notice),
        cmocka_unit_test(doubles_and_big_endian_floats_are_read_as_they_are_with_a_notice),
        cmocka_unit_test(beams_that_fire_in_turn_are_no_wider_point),
        cmocka_unit_test(what_cannot_be_read_for_sure_is_refused_with_the_cause),
        cmocka_unit_test(float16_is_refused_at_any_width_but_float32_of_few_digits_is_read),
        cmocka_unit_test(a_file_that_says_what_it_is_overrules_its_name),
        cmocka_unit_test(a_file_cut_within_a_point_says_so),
        cmocka_unit_test(a_failed_allocation_leaves_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
