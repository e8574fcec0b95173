#include "tests/support/clouds.h"
#include "tests/support/faults.h"
#include "voxelnet/array.h"

static vn_path path_of(const cloud_file *file)
{
    return scratch_file("array.npy", file->data, file->size);
}

/* A header, and so many bytes of zeros. */
static cloud_file zeros(const char *type, const char *shape, size_t bytes)
{
    cloud_file file = {0};
    put_npy_header(&file, 1, type, false, shape);
    file.size += bytes;
    return file;
}

static void assert_not_loaded(const cloud_file *file, const char *words)
{
    vn_error error;
    vn_array array = {.rank = 1};
    assert_fails(vn_array_load(path_of(file).text, &array, &error), VN_BAD_INPUT, words);
    assert_contains(error.message, "array.npy");
    assert_true(!array.rank && !array.values);
    vn_array_free(&array);
}

TEST(every_type_rank_and_order_gives_floats_whose_last_axis_runs_fastest)
{
    for (uint64_t seed = 0; seed < 128; seed++) {
        vn_random random = vn_random_stream(seed, "array", 0);
        const vn_scalar type = random_type(&random, seed & 1);
        const bool fortran_order = seed & 2;
        const size_t rank = 1 + seed / 4 % VN_ARRAY_MAX_RANK;
        size_t n[] = {1, 1, 1, 1};
        cloud_file shape = {0};
        for (size_t axis = 0; axis < rank; axis++) {
            n[axis] = 1 + vn_random_below(&random, 4);
            put_text(&shape, "%s%zu,%s", axis ? " " : "(", n[axis], axis + 1 == rank ? ")" : "");
        }

        vn_error code;
        cloud_file file = {0};
        float expected[4 * 4 * 4 * 4];
        const size_t count = n[0] * n[1] * n[2] * n[3];
        vn_error_set(&code, "'%c%c%zu'", type.big_endian ? '>' : '<', type.kind, type.size);
        put_npy_header(&file, seed & 16 ? 1 : 2, code.message, fortran_order, shape.data);
        for (size_t i = 0; i < count; i++) {
            const size_t at[] = {i % n[0], i / n[0] % n[1], i / n[0] / n[1] % n[2], i / n[0] / n[1] / n[2]};
            const double value = random_value(&random, type);
            expected[fortran_order ? ((at[0] * n[1] + at[1]) * n[2] + at[2]) * n[3] + at[3] : i] = (float)value;
            put_number(&file, type, value);
        }

        vn_error error;
        vn_array array;
        assert_ok(vn_array_load(path_of(&file).text, &array, &error));
        assert_int_equal(array.rank, rank);
        assert_memory_equal(array.shape, n, rank * sizeof *n);
        assert_memory_equal(array.values, expected, count * sizeof *expected);
        vn_array_free(&array);
    }
}

static void assert_pair(const char *type, const char *data, size_t size, float first, float second)
{
    vn_error error;
    vn_array array;
    cloud_file file = zeros(type, "(2,)", 0);
    put_bytes(&file, data, size);
    assert_ok(vn_array_load(path_of(&file).text, &array, &error));
    assert_near(array.values[0], first, 0);
    assert_near(array.values[1], second, 0);
    vn_array_free(&array);
}

TEST(booleans_and_half_floats_are_numbers_too)
{
    assert_pair("'|b1'", "\1\0", 2, 1, 0);
    assert_pair("'<f2'", "\x00\x3e\x00\xc0", 4, 1.5F, -2);
}

TEST(an_empty_array_keeps_its_shape)
{
    vn_error error;
    vn_array array;
    const cloud_file file = zeros("'<f4'", "(3, 0)", 0);
    assert_ok(vn_array_load(path_of(&file).text, &array, &error));
    assert_true(array.rank == 2 && array.shape[0] == 3 && array.shape[1] == 0);
    vn_array_free(&array);
}

TEST(a_file_that_is_cut_anywhere_is_refused)
{
    for (cloud_file file = zeros("'<i2'", "(2, 3)", 12); file.size-- > 0;)
        assert_not_loaded(&file, "cut short");
}

TEST(what_is_no_plain_array_of_numbers_is_refused)
{
    static const char *const cases[][3] = {
        {"'<f4'", "(1, 1, 1, 1, 1)", "at most 4 axes"}, {"[('x', '<f4')]", "(2,)", "must be a plain array"},
        {"'|O'", "(2,)", "is not an array of floats"},  {"'<c8'", "(2,)", "is not an array of floats"},
        {"'<U2'", "(2,)", "is not an array of floats"}, {"'<f4'", "(4294967296, 4294967296)", "cut short"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        const cloud_file file = zeros(cases[i][0], cases[i][1], 64);
        assert_not_loaded(&file, cases[i][2]);
    }
    assert_not_loaded(&(cloud_file){.data = "PK\3\4", .size = 64}, "write it with numpy.save, not savez");
}

static vn_status load(void *path, vn_error *error)
{
    vn_array array;
    vn_status status = vn_array_load(path, &array, error);
    vn_array_free(&array);
    return status;
}

TEST(any_allocation_may_fail)
{
    const cloud_file file = zeros("'<f4'", "(2, 3)", 24);
    vn_path path = path_of(&file);
    assert_true(fail_each(FAULT_ALLOCATION, load, NULL, path.text) >= 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_rank_and_order_gives_floats_whose_last_axis_runs_fastest),
        cmocka_unit_test(booleans_and_half_floats_are_numbers_too),
        cmocka_unit_test(an_empty_array_keeps_its_shape),
        cmocka_unit_test(a_file_that_is_cut_anywhere_is_refused),
        cmocka_unit_test(what_is_no_plain_array_of_numbers_is_refused),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
