#include <math.h>

#include "core/memory.h"
#include "core/random.h"
#include "tests/support/testing.h"

enum {
    DRAWS = 100000
};

TEST(the_bits_are_splitmix64s)
{
    vn_random random = {0};
    assert_int_equal(vn_random_bits(&random), 0xe220a8397b1dcdafU);
    assert_int_equal(vn_random_bits(&random), 0x6e789e6aa1b965f4U);
    assert_int_equal(vn_random_bits(&random), 0x06c45d188009454fU);
}

static void assert_distinct(const uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(values[i], values[j]);
}

TEST(streams_that_differ_in_seed_purpose_or_index_share_no_numbers)
{
    const char *const purposes[] = {"", "paste", "pastf", "a purpose of some length", "a purpose of some lengti"};
    uint64_t drawn[4 * 4 * VN_COUNT(purposes) * 8];
    for (size_t stream = 0; stream < VN_COUNT(drawn) / 8; stream++) {
        vn_random random = vn_random_stream(stream % 4, purposes[stream / 16], stream / 4 % 4);
        vn_random again = vn_random_stream(stream % 4, purposes[stream / 16], stream / 4 % 4);
        for (size_t i = 8 * stream; i < 8 * (stream + 1); i++) {
            drawn[i] = vn_random_bits(&random);
            assert_int_equal(vn_random_bits(&again), drawn[i]);
        }
    }
    assert_distinct(drawn, VN_COUNT(drawn));
}

TEST(uniform_draws_fill_their_range_evenly)
{
    vn_random random = vn_random_stream(1, "uniform", 0);
    double whole[7] = {0};
    double real[7] = {0};
    for (size_t i = 0; i < DRAWS; i++) {
        size_t index = vn_random_below(&random, 7);
        double value = vn_random_uniform(&random, -2, 5);
        assert_true(index < 7 && value >= -2 && value < 5);
        whole[index]++;
        real[(size_t)(value + 2)]++;
    }
    for (size_t i = 0; i < 7; i++) {
        assert_near(whole[i] / DRAWS, 1.0 / 7, 0.005);
        assert_near(real[i] / DRAWS, 1.0 / 7, 0.005);
    }
}

TEST(normal_draws_have_the_normal_moments)
{
    vn_random random = vn_random_stream(1, "normal", 0);
    double moments[4] = {0};
    for (size_t i = 0; i < DRAWS; i++) {
        double value = vn_random_normal(&random);
        for (size_t power = 1; power <= 4; power++)
            moments[power - 1] += pow(value, (double)power) / DRAWS;
    }
    assert_near(moments[0], 0, 0.015);
    assert_near(moments[1], 1, 0.02);
    assert_near(moments[2], 0, 0.05);
    assert_near(moments[3], 3, 0.15);
}

TEST(a_hash_notices_any_flipped_bit_and_any_change_of_length)
{
    unsigned char bytes[21] = {0};
    uint64_t hashes[8 * sizeof bytes + 2];
    for (size_t size = 0; size <= sizeof bytes; size++)
        hashes[size] = vn_hash(1, bytes, size);
    assert_distinct(hashes, sizeof bytes + 1);

    size_t count = 0;
    hashes[count++] = vn_hash(1, bytes, sizeof bytes);
    for (size_t bit = 0; bit < 8 * sizeof bytes; bit++) {
        bytes[bit / 8] = (unsigned char)(1U << bit % 8);
        hashes[count++] = vn_hash(1, bytes, sizeof bytes);
        bytes[bit / 8] = 0;
    }
    hashes[count++] = vn_hash(2, bytes, sizeof bytes);
    assert_distinct(hashes, count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_bits_are_splitmix64s),
        cmocka_unit_test(streams_that_differ_in_seed_purpose_or_index_share_no_numbers),
        cmocka_unit_test(uniform_draws_fill_their_range_evenly),
        cmocka_unit_test(normal_draws_have_the_normal_moments),
        cmocka_unit_test(a_hash_notices_any_flipped_bit_and_any_change_of_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
