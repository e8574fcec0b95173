/* What each block of a schedule costs, and which to recompute. */
#include "layers/schedule.h"

#include <string.h>

static bool is_alive(const vn_lifetime *buffer, size_t step)
{
    return buffer->first_use <= step && step <= buffer->last_use;
}

static size_t fullest_step(const vn_schedule *schedule)
{
    size_t fullest = 0;
    size_t most = 0;
    for (size_t step = 0; step < schedule->step_count; step++) {
        size_t bytes = 0;
        for (size_t i = 0; i < schedule->buffer_count; i++)
            bytes += is_alive(&schedule->buffers[i], step) ? schedule->buffers[i].bytes : 0;
        if (bytes > most) {
            most = bytes;
            fullest = step;
        }
    }
    return fullest;
}

void vn_schedule_costs(const vn_schedule *schedule, const size_t *rows, vn_block_cost *costs)
{
    const vn_graph *graph = schedule->graph;
    memset(costs, 0, graph->block_count * sizeof *costs);

    for (size_t at = 0; at < schedule->step_count; at++) {
        const vn_step *step = &schedule->steps[at];
        for (size_t i = 0; step->phase != VN_PHASES && i <= step->fused; i++) {
            const vn_node *node = &graph->nodes[graph->nodes[step->node].fusion[i]];
            double flops = node->operation->flops ? node->operation->flops(graph, node, rows) : 0;
            costs[node->block].flops += flops;
            if (at > schedule->turn && step->phase == VN_FORWARD)
                costs[node->block].recomputed_flops += flops;
        }
    }

    size_t fullest = fullest_step(schedule);
    for (size_t i = 0; i < schedule->buffer_count; i++)
        if (schedule->value_of[i] != VN_NONE && is_alive(&schedule->buffers[i], fullest))
            costs[vn_first_writer_of(graph, schedule->value_of[i])->block].bytes += schedule->buffers[i].bytes;
}

vn_block_cost vn_schedule_total_cost(const vn_schedule *schedule, const size_t *rows)
{
    vn_block_cost costs[VN_MAX_BLOCKS];
    vn_schedule_costs(schedule, rows, costs);

    vn_block_cost total = {0};
    for (size_t block = 0; block < schedule->graph->block_count; block++) {
        total.bytes += costs[block].bytes;
        total.flops += costs[block].flops;
        total.recomputed_flops += costs[block].recomputed_flops;
    }
    return total;
}

/* From a plan that recomputes everything and fits, spares every block that it can, the costliest first. */
static vn_block_set spare_blocks(vn_schedule *schedule, const size_t *rows, size_t limit)
{
    vn_block_cost costs[VN_MAX_BLOCKS];
    vn_schedule_costs(schedule, rows, costs);

    vn_block_set recomputed = VN_ALL_BLOCKS;
    for (size_t round = 0; round < schedule->graph->block_count; round++) {
        size_t costliest = 0;
        for (size_t block = 1; block < schedule->graph->block_count; block++)
            if (costs[block].recomputed_flops > costs[costliest].recomputed_flops)
                costliest = block;
        costs[costliest].recomputed_flops = -1;

        vn_block_set fewer = recomputed & ~((vn_block_set)1 << costliest);
        if (vn_schedule_plan(schedule, rows, fewer) <= limit)
            recomputed = fewer;
    }
    return recomputed;
}

bool vn_schedule_fit(vn_schedule *schedule, const size_t *rows, vn_checkpointing checkpointing, size_t limit)
{
    bool fits = vn_schedule_plan(schedule, rows, checkpointing == VN_CHECKPOINT_BLOCK ? VN_ALL_BLOCKS : 0) <= limit;
    if (fits || checkpointing != VN_CHECKPOINT_AUTO)
        return fits;
    if (vn_schedule_plan(schedule, rows, VN_ALL_BLOCKS) > limit)
        return false;

    vn_schedule_plan(schedule, rows, spare_blocks(schedule, rows, limit));
    return true;
}
