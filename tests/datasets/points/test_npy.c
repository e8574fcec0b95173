#include <math.h>
#include <string.h>

#include "tests/support/clouds.h"

static cloud_file random_matrix(uint64_t seed)
{
    vn_random random = vn_random_stream(seed, "npy", 0);
    vn_scalar type = random_type(&random, seed & 1);
    bool fortran_order = seed & 2;
    bool on_its_side = seed & 4;
    size_t width = 3 + vn_random_below(&random, on_its_side ? 2 : 5);
    cloud_file file = {.name = "a.npy", .count = 9 + vn_random_below(&random, 30), .has_intensity = width > 3};
    size_t rows = on_its_side ? width : file.count;
    size_t columns = on_its_side ? file.count : width;

    vn_error code;
    vn_error shape;
    vn_error_set(&code, "'%c%c%zu'", type.big_endian ? '>' : '<', type.kind, type.size);
    vn_error_set(&shape, "(%zu, %zu)", rows, columns);
    put_npy_header(&file, seed & 8 ? 1 : 2, code.message, fortran_order, shape.message);

    double values[SAMPLE_POINTS][8] = {0};
    for (size_t i = 0; i < rows * columns; i++) {
        size_t row = fortran_order ? i % rows : i / columns;
        size_t column = fortran_order ? i / rows : i % columns;
        double *value = on_its_side ? &values[column][row] : &values[row][column];
        *value = random_value(&random, type);
        put_number(&file, type, *value);
    }
    for (size_t i = 0; i < file.count; i++)
        file.points[i] = point_of(values[i]);
    return file;
}

static cloud_file random_records(uint64_t seed)
{
    cloud_file file;
    vn_random random = vn_random_stream(seed, "records", 0);
    random_table table = random_table_for(&file, "a.npy", &random, seed % 2);

    cloud_file fields = {.data = "[", .size = 1};
    for (size_t i = 0; i < table.width; i++)
        put_text(&fields, "('%s', '%c%c%zu')%s", table.names[i], seed % 2 ? '>' : '<', table.types[i].kind,
                 table.types[i].size, i + 1 < table.width ? ", " : "]");
    cloud_file shape = {0};
    put_text(&shape, "(%zu,)", file.count);
    put_npy_header(&file, 1, fields.data, false, shape.data);
    put_records(&file, &table);
    return file;
}

/* An array of the bytes 1, 2, 3 and so on. */
static cloud_file counting(const char *type, const char *shape)
{
    cloud_file file = {.name = "a.npy"};
    put_npy_header(&file, 1, type, false, shape);
    for (char byte = 1; byte < 100; byte++)
        put_bytes(&file, &byte, 1);
    return file;
}

TEST(matrices_come_back_in_any_type_order_and_orientation)
{
    for (uint64_t seed = 0; seed < 600; seed++) {
        cloud_file file = random_matrix(seed);
        assert_reads(&file, NULL);
    }
}

TEST(records_come_back_by_their_names)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        cloud_file file = random_records(seed);
        assert_reads(&file, NULL);
    }

    cloud_file file = counting("[('x', '|u1'), ('', '|V2'), ('y', '|u1'), ('n', '<U1', (2, 1)), ('z', '|u1')]", "(1,)");
    file.points[file.count++] = (vn_point){1, 4, 13, 0};
    assert_reads(&file, NULL);
}

TEST(half_floats_are_read)
{
    cloud_file file = {
        .name = "a.npy", .points = {{-1.5F, 0x1p-24F, INFINITY, NAN}}, .count = 1, .has_intensity = true};
    put_npy_header(&file, 1, "'>f2'", false, "(1, 4)");
    put_bytes(&file, "\xBE\x00\x00\x01\x7C\x00\x7E\x00", 8);
    assert_reads(&file, NULL);
}

TEST(leading_axes_are_flattened_and_an_empty_array_has_no_points)
{
    cloud_file file = counting("'|u1'", "(1L, 2L, 3L)");
    file.points[file.count++] = (vn_point){1, 2, 3, 0};
    file.points[file.count++] = (vn_point){4, 5, 6, 0};
    assert_reads(&file, NULL);

    const char *empty[] = {"(0,)", "(0, 4)", "(3, 0)"};
    for (size_t i = 0; i < VN_COUNT(empty); i++) {
        file = counting("'<f4'", empty[i]);
        assert_reads(&file, NULL);
    }
}

TEST(a_shape_that_could_lie_either_way_gets_a_notice)
{
    cloud_file file = counting("'|u1'", "(3, 4)");
    memcpy(file.points, (vn_point[]){{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}}, 3 * sizeof(vn_point));
    file.count = 3;
    file.has_intensity = true;
    assert_reads(&file, "is read as 3 points");
}

TEST(other_arrays_are_refused_with_the_remedy)
{
    const char *cases[][3] = {
        {"'<f4'", "(12,)", "reshape"},
        {"'<f4'", "(5, 2)", "5 by 2"},
        {"'<f4'", "(480, 640)", "reshape"},
        {"'|O'", "(2, 4)", "save an array of float32"},
        {"'<c8'", "(2, 4)", "save an array of float32"},
        {"'<f4'", "(2, -4)", "save an array of float32"},
        {"[('a', '<f4')]", "(2,)", "no field named x"},
        {"[('x', '<f4'), ('y', '<f4'), ('z', '|S4')]", "(2,)", "z is not stored as a float"},
        {"'<f4'", "(16777217, 4)", "limit of 16777216"},
        {"'<f4'", "(4294967296, 99999999999999999999999, 4)", "limit of 16777216"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        cloud_file file = counting(cases[i][0], cases[i][1]);
        assert_refused(&file, cases[i][2]);
    }
    assert_text_refused("a.npy", "PK\3\4", "numpy.save");
    assert_text_refused("a.npy", "\x93NUMPY\2\1\1\1\x11\1", "limit of 1 MiB");
}

TEST(a_file_cut_at_any_byte_says_so)
{
    for (uint64_t seed = 0; seed < 16; seed++) {
        cloud_file file = seed % 3 ? random_matrix(seed) : random_records(seed);
        assert_cuts_are_noticed(&file, file.size);
    }
}

TEST(a_failed_allocation_leaves_nothing_behind)
{
    cloud_file file = random_matrix(1);
    assert_int_equal(fail_each_allocation(&file), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matrices_come_back_in_any_type_order_and_orientation),
        cmocka_unit_test(records_come_back_by_their_names),
        cmocka_unit_test(half_floats_are_read),
        cmocka_unit_test(leading_axes_are_flattened_and_an_empty_array_has_no_points),
        cmocka_unit_test(a_shape_that_could_lie_either_way_gets_a_notice),
        cmocka_unit_test(other_arrays_are_refused_with_the_remedy),
        cmocka_unit_test(a_file_cut_at_any_byte_says_so),
        cmocka_unit_test(a_failed_allocation_leaves_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
