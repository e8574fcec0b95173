#include "core/memory.h"
#include "core/planner.h"
#include "core/random.h"
#include "tests/support/testing.h"

enum {
    MAX_BUFFERS = 60
};

static void assert_apart(const vn_lifetime *a, const vn_lifetime *b)
{
    bool together = vn_max(a->first_use, b->first_use) <= vn_min(a->last_use, b->last_use);
    bool overlap = vn_max(a->offset, b->offset) < vn_min(a->offset + a->bytes, b->offset + b->bytes);
    assert_false(together && overlap);
}

TEST(buffers_that_are_alive_together_never_overlap)
{
    vn_random random = vn_random_stream(1, "lifetimes", 0);
    for (size_t round = 0; round < 1000; round++) {
        vn_lifetime buffers[MAX_BUFFERS];
        size_t order[MAX_BUFFERS];
        size_t count = vn_random_below(&random, MAX_BUFFERS + 1);
        size_t side_by_side = (size_t)4 * VN_ARENA_ALIGNMENT;
        for (size_t i = 0; i < count; i++) {
            buffers[i].bytes = vn_random_below(&random, 12) * (round % 2 ? VN_ARENA_ALIGNMENT : 171);
            buffers[i].first_use = vn_random_below(&random, 30);
            buffers[i].last_use = buffers[i].first_use + vn_random_below(&random, 10);
            buffers[i].floor = vn_random_below(&random, 5) * VN_ARENA_ALIGNMENT;
            side_by_side += vn_round_up(buffers[i].bytes, VN_ARENA_ALIGNMENT);
        }

        size_t at_first = vn_place_buffers(buffers, count, SIZE_MAX, order);
        size_t arena = round % 4 < 2 ? at_first : vn_place_buffers(buffers, count, 0, order);
        assert_in_range(at_first, arena, side_by_side);
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(buffers[i].offset % VN_ARENA_ALIGNMENT, 0);
            assert_in_range(buffers[i].offset, buffers[i].floor, arena - buffers[i].bytes);
            for (size_t j = 0; j < i; j++)
                assert_apart(&buffers[i], &buffers[j]);
        }
    }
}

TEST(a_chain_needs_only_two_links_at_a_time)
{
    vn_lifetime chain[MAX_BUFFERS];
    size_t order[MAX_BUFFERS];
    for (size_t i = 0; i < MAX_BUFFERS; i++)
        chain[i] = (vn_lifetime){.bytes = VN_MIB, .first_use = i, .last_use = i + 1};
    assert_int_equal(vn_place_buffers(chain, MAX_BUFFERS, SIZE_MAX, order), 2 * VN_MIB);
}

TEST(a_gap_of_just_the_right_size_is_filled)
{
    vn_lifetime buffers[] = {
        {1024, 1, .last_use = 1}, {2048, 0, .last_use = 0}, {1536, 0, .last_use = 1}, {1024, 1, .last_use = 1}};
    size_t order[VN_COUNT(buffers)];
    assert_int_equal(vn_place_buffers(buffers, VN_COUNT(buffers), SIZE_MAX, order), 2048 + 1536);
}

TEST(a_goal_closes_the_gap_that_going_by_size_leaves)
{
    vn_lifetime buffers[] = {
        {1024, 0, .last_use = 1}, {768, 1, .last_use = 2}, {768, 2, .last_use = 3}, {1024, 3, .last_use = 4}};
    size_t order[VN_COUNT(buffers)];
    assert_int_equal(vn_place_buffers(buffers, VN_COUNT(buffers), SIZE_MAX, order), 1024 + 2 * 768);
    assert_int_equal(vn_place_buffers(buffers, VN_COUNT(buffers), 0, order), 1024 + 768);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_that_are_alive_together_never_overlap),
        cmocka_unit_test(a_chain_needs_only_two_links_at_a_time),
        cmocka_unit_test(a_gap_of_just_the_right_size_is_filled),
        cmocka_unit_test(a_goal_closes_the_gap_that_going_by_size_leaves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
