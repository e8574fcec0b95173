/* Schedules of the paper's network, which is the largest graph at hand, for random numbers of rows. */
#include <string.h>

#include "core/random.h"
#include "layers/schedule.h"
#include "layers/sites.h"
#include "tests/support/scenes.h"
#include "tests/support/testing.h"

typedef struct {
    vn_network network;
    vn_schedule schedule;
    size_t rows[VN_MAX_LAYOUTS];
    vn_random random;
    vn_pool pool;
} bench;

static int start(void **state)
{
    static bench b;
    vn_error error;
    vn_config config = config_from("{}");
    assert_ok(vn_network_build(&b.network, &config, &error));
    vn_schedule_reserve(&b.schedule, &b.network.graph, &(vn_device){.kernels = &vn_cpu_kernels, .threads = 2}, true,
                        &b.pool);
    assert_int_equal(b.pool.bytes, vn_schedule_bytes(&b.network.graph));
    *state = &b;
    return 0;
}

static int finish(void **state)
{
    bench *b = *state;
    vn_pool_free(&b->pool);
    vn_network_free(&b->network);
    return 0;
}

static void draw_rows(bench *b, size_t round)
{
    b->random = vn_random_stream(1, "rows", round);
    size_t voxels = 2000 + vn_random_below(&b->random, 20000);
    vn_sites_bound(&b->network.graph, 3 * voxels, voxels, b->rows);
    for (size_t i = VN_VOXELS_LAYOUT + 1; i < b->network.graph.layout_count; i++)
        b->rows[i] = vn_min(b->rows[i], voxels * (2 + vn_random_below(&b->random, 4)));
}

static size_t plan(bench *b, vn_block_set recomputed)
{
    return vn_schedule_plan(&b->schedule, b->rows, recomputed);
}

static double recomputed_flops(const bench *b)
{
    return vn_schedule_total_cost(&b->schedule, b->rows).recomputed_flops;
}

TEST(inference_stores_neither_the_rows_before_a_norm_nor_an_upsampled_map)
{
    bench *b = *state;
    const vn_graph *graph = &b->network.graph;
    vn_pool pool = {0};
    vn_schedule inference;
    draw_rows(b, 0);
    vn_schedule_reserve(&inference, graph, &(vn_device){.kernels = &vn_cpu_kernels, .threads = 2}, false, &pool);
    vn_schedule_plan(&inference, b->rows, 0);

    for (size_t i = 0; i < inference.buffer_count; i++) {
        size_t value = inference.value_of[i];
        const vn_node *writer = value == VN_NONE ? graph->nodes : &graph->nodes[graph->values[value].first_writer];
        const char *block = graph->blocks[writer->block].text;
        if (strncmp(block, "up", 2) == 0)
            assert_int_equal(graph->values[value].channels, 20);
        else if (strcmp(block, "encoder") != 0)
            assert_true(writer->operation->elementwise);
    }
    vn_pool_free(&pool);
}

TEST(recomputing_trades_work_for_memory)
{
    bench *b = *state;
    for (size_t round = 0; round < 10; round++) {
        draw_rows(b, round);
        size_t roomy = plan(b, 0);
        vn_block_cost plain = vn_schedule_total_cost(&b->schedule, b->rows);
        assert_in_range(plain.bytes, 1, roomy);

        assert_true(plan(b, VN_ALL_BLOCKS) < roomy);
        vn_block_cost thrifty = vn_schedule_total_cost(&b->schedule, b->rows);
        assert_near(plain.recomputed_flops, 0, 0);
        assert_true(thrifty.recomputed_flops > 0 && thrifty.recomputed_flops < plain.flops / 2);
        assert_near(thrifty.flops - thrifty.recomputed_flops, plain.flops, 1e-9 * plain.flops);
    }
}

static bool fit(bench *b, vn_checkpointing checkpointing, size_t limit)
{
    return vn_schedule_fit(&b->schedule, b->rows, checkpointing, limit);
}

static size_t least_for(bench *b, vn_checkpointing checkpointing)
{
    assert_false(fit(b, checkpointing, 0));
    return b->schedule.arena_bytes;
}

TEST(a_fixed_choice_of_checkpoints_fits_to_the_byte)
{
    bench *b = *state;
    draw_rows(b, 0);
    for (vn_checkpointing choice = VN_CHECKPOINT_NONE; choice <= VN_CHECKPOINT_BLOCK; choice++) {
        assert_true(fit(b, choice, SIZE_MAX));
        const double flops = recomputed_flops(b);
        assert_int_equal(flops > 0, choice == VN_CHECKPOINT_BLOCK);

        const size_t least = least_for(b, choice);
        assert_true(fit(b, choice, least));
        assert_false(fit(b, choice, least - 1));
        assert_int_equal(b->schedule.arena_bytes, least);
        assert_near(recomputed_flops(b), flops, 0);
    }
}

TEST(auto_recomputes_nothing_with_room_and_without_needs_far_less_than_whole_blocks)
{
    bench *b = *state;
    for (size_t round = 0; round < 10; round++) {
        draw_rows(b, round);
        assert_true(fit(b, VN_CHECKPOINT_AUTO, plan(b, 0)));
        assert_near(recomputed_flops(b), 0, 0);

        const size_t by_blocks = least_for(b, VN_CHECKPOINT_BLOCK);
        assert_in_range(least_for(b, VN_CHECKPOINT_AUTO), 1, by_blocks / 5 * 4);
    }
}

/* The rows are those that the plan forecasts on KITTI. The rest of 256 MiB and of 1 GiB is spoken for. */
TEST(the_fullest_real_batches_of_2_and_16_fit_their_arenas)
{
    static const size_t of_2[] = {49108, 18467, 84907, 195149, 175140, 26097, 32211, 36758, 40354,
                                  43257, 70400, 10795, 11906,  12755,  13447, 14039, 14560, 58237,
                                  3738,  3949,  4139,  4311,   4400,   4400,  70400};
    static const size_t of_16[] = {348275, 118040, 502004, 1121717, 989505, 147243, 182315, 209026, 230548,
                                   248462, 563200, 62031,  69260,   75109,  80049,  84377,  88252,  353008,
                                   22895,  24503,  25962,  27298,   28522,  29644,  474297};
    bench *b = *state;
    assert_int_equal(b->network.graph.layout_count, VN_COUNT(of_2));
    memcpy(b->rows, of_2, sizeof of_2);
    assert_in_range(least_for(b, VN_CHECKPOINT_AUTO), 1, 126 * VN_MIB);
    memcpy(b->rows, of_16, sizeof of_16);
    assert_in_range(least_for(b, VN_CHECKPOINT_AUTO), 1, 860 * VN_MIB);
}

static void assert_buffers_are_apart(const vn_schedule *schedule)
{
    for (const vn_lifetime *a = schedule->buffers; a < schedule->buffers + schedule->buffer_count; a++) {
        assert_in_range(a->offset + a->bytes, 0, schedule->arena_bytes);
        for (size_t at = a->first_use; at <= a->last_use; at++)
            assert_true(a->offset >= schedule->scratch_at + schedule->steps[at].scratch_bytes);
        for (const vn_lifetime *other = schedule->buffers; other < a; other++)
            assert_false(vn_max(a->first_use, other->first_use) <= vn_min(a->last_use, other->last_use) &&
                         vn_max(a->offset, other->offset) < vn_min(a->offset + a->bytes, other->offset + other->bytes));
    }
}

TEST(auto_meets_every_limit_from_its_least_up_and_more_room_never_costs_more_drops)
{
    bench *b = *state;
    for (size_t round = 0; round < 12; round++) {
        draw_rows(b, round);
        const size_t roomy = plan(b, 0);
        size_t drops = SIZE_MAX;
        for (size_t limit = least_for(b, VN_CHECKPOINT_AUTO); limit < roomy;
             limit += vn_random_below(&b->random, limit)) {
            assert_true(fit(b, VN_CHECKPOINT_AUTO, limit));
            assert_in_range(b->schedule.arena_bytes, 0, limit);
            assert_in_range(b->schedule.drop_count, 0, drops);
            drops = b->schedule.drop_count;
            assert_buffers_are_apart(&b->schedule);
        }
    }
}

TEST(drops_that_take_too_many_steps_are_refused)
{
    bench *b = *state;
    const vn_graph *graph = &b->network.graph;
    vn_schedule *schedule = &b->schedule;
    draw_rows(b, 0);
    plan(b, 0);
    for (uint32_t stage = 0; schedule->drop_count + graph->node_count <= schedule->capacity; stage += 2)
        for (size_t node = 0; node < graph->node_count; node++)
            schedule->drops[schedule->drop_count++] = (vn_drop){(uint32_t)graph->nodes[node].output, stage};
    const size_t capacity = schedule->capacity;
    schedule->capacity /= 2;
    assert_false(vn_schedule_write(schedule, b->rows));
    assert_in_range(vn_max(schedule->step_count, schedule->buffer_count), 0, schedule->capacity);
    schedule->capacity = capacity;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inference_stores_neither_the_rows_before_a_norm_nor_an_upsampled_map),
        cmocka_unit_test(recomputing_trades_work_for_memory),
        cmocka_unit_test(a_fixed_choice_of_checkpoints_fits_to_the_byte),
        cmocka_unit_test(auto_recomputes_nothing_with_room_and_without_needs_far_less_than_whole_blocks),
        cmocka_unit_test(the_fullest_real_batches_of_2_and_16_fit_their_arenas),
        cmocka_unit_test(auto_meets_every_limit_from_its_least_up_and_more_room_never_costs_more_drops),
        cmocka_unit_test(drops_that_take_too_many_steps_are_refused),
    };
    return cmocka_run_group_tests(tests, start, finish);
}
