/* What a schedule costs, and which values to drop so that it fits. */
#include "layers/schedule.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum {
    CANDIDATES = 12,      /* values that are tried for each drop */
    SMALLEST_SHARE = 128, /* a value under this part of a step's bytes is not worth trying */
    FLOPS_PER_BYTE = 16,  /* that take as long as writing it */
    ELBOW_ROOM = 16,      /* a step this part below the fullest seldom decides the arena's size */
    MAX_STAGES = 3 * VN_MAX_NODES + 1,
};

static bool is_alive(const vn_lifetime *buffer, size_t step)
{
    return buffer->first_use <= step && step <= buffer->last_use;
}

/* [step] the bytes that it needs, if the arena had no gaps. They last until the schedule is written or placed again. */
static const size_t *count_alive(const vn_schedule *schedule)
{
    size_t *alive = memset(schedule->scratch_indices, 0, (schedule->step_count + 1) * sizeof *alive);
    for (const vn_lifetime *buffer = schedule->buffers; buffer < schedule->buffers + schedule->buffer_count; buffer++) {
        alive[buffer->first_use] += buffer->bytes;
        alive[buffer->last_use + 1] -= buffer->bytes;
    }
    for (size_t step = 1; step < schedule->step_count; step++)
        alive[step] += alive[step - 1];
    for (size_t step = 0; step < schedule->step_count; step++)
        alive[step] += schedule->scratch_at + schedule->steps[step].scratch_bytes;
    return alive;
}

typedef struct {
    size_t step, bytes;
} peak;

/* The fullest step, but for the stages that are marked in `ignored`, unless that is NULL. */
static peak peak_of(const vn_schedule *schedule, const bool *ignored)
{
    const size_t *alive = count_alive(schedule);
    peak fullest = {0};
    for (size_t step = 0; step < schedule->step_count; step++)
        if (alive[step] > fullest.bytes && !(ignored && ignored[schedule->steps[step].stage]))
            fullest = (peak){step, alive[step]};
    return fullest;
}

static double flops_of(const vn_graph *graph, const vn_node *node, const size_t *rows)
{
    return node->operation->flops ? node->operation->flops(graph, node, rows) : 0;
}

void vn_schedule_costs(const vn_schedule *schedule, const size_t *rows, vn_block_cost *costs)
{
    const vn_graph *graph = schedule->graph;
    memset(costs, 0, graph->block_count * sizeof *costs);

    for (size_t at = 0; at < schedule->step_count; at++) {
        const vn_step *step = &schedule->steps[at];
        for (size_t i = 0; step->phase != VN_PHASES && i <= step->fused; i++) {
            const vn_node *node = &graph->nodes[graph->nodes[step->node].fusion[i]];
            double flops = flops_of(graph, node, rows);
            costs[node->block].flops += flops;
            if (at > schedule->turn && step->phase == VN_FORWARD)
                costs[node->block].recomputed_flops += flops;
        }
    }

    size_t fullest = peak_of(schedule, NULL).step;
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

/* For drops that are known to leave room for their steps. */
static void rewrite(vn_schedule *schedule, const size_t *rows)
{
    const bool written = vn_schedule_write(schedule, rows);
    assert(written);
    (void)written;
}

size_t vn_schedule_plan(vn_schedule *schedule, const size_t *rows, vn_block_set recomputed)
{
    const vn_graph *graph = schedule->graph;
    bool kept[VN_MAX_NODES + 1] = {[VN_INPUT_VALUE] = true};
    for (const vn_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        for (const size_t *input = node->inputs; input < node->inputs + node->input_count; input++) {
            size_t value = graph->values[*input].redone ? vn_first_writer_of(graph, *input)->input : *input;
            size_t block = vn_first_writer_of(graph, value)->block;
            kept[value] |= block != node->block || !(recomputed >> block & 1);
        }
    }

    schedule->drop_count = 0;
    for (uint32_t value = 0; recomputed && value < graph->value_count; value++)
        if (!kept[value])
            schedule->drops[schedule->drop_count++] = (vn_drop){value, 0};
    rewrite(schedule, rows);
    return vn_schedule_place(schedule, SIZE_MAX);
}

/* The search. Each drop is the one that relieves the fullest step at the best price. They do not depend on the limit,
 * which only says when to stop, so every limit from the least one up is met. */

typedef struct {
    double pressure; /* the sum of each stage's most bytes to the 8th power: a smooth maximum */
    double work;     /* of recomputing, in FLOPs */
} strain;

static strain strain_of(const vn_schedule *schedule, const size_t *rows)
{
    const size_t *alive = count_alive(schedule);
    strain total = {0};
    size_t most = 0;
    for (size_t at = 0; at < schedule->step_count; at++) {
        const vn_step *step = &schedule->steps[at];
        if (step->stage > 0 && step->phase == VN_FORWARD)
            total.work += flops_of(schedule->graph, &schedule->graph->nodes[step->node], rows) +
                          FLOPS_PER_BYTE * (double)schedule->buffers[step->buffers[VN_Y_BUFFER]].bytes;

        most = vn_max(most, alive[at]);
        if (at + 1 == schedule->step_count || step[1].stage != step->stage) {
            const double square = (double)most * (double)most;
            total.pressure += square * square * square * square;
            most = 0;
        }
    }
    return total;
}

/* The largest values that wait through the fullest step for a later stage. */
static size_t list_candidates(const vn_schedule *schedule, peak fullest, vn_drop candidates[CANDIDATES + 1])
{
    const uint32_t stage = schedule->steps[fullest.step].stage;
    bool seen[VN_MAX_NODES + 1] = {[VN_INPUT_VALUE] = true};
    size_t sizes[CANDIDATES + 1];
    size_t count = 0;

    for (const vn_step *step = schedule->steps; step < schedule->steps + schedule->step_count; step++) {
        const size_t value = schedule->graph->nodes[step->node].inputs[step->input];
        if (step->stage <= stage || step->buffers[VN_X_BUFFER] == VN_NONE || seen[value])
            continue;
        seen[value] = true;
        const vn_lifetime *buffer = &schedule->buffers[step->buffers[VN_X_BUFFER]];
        if (!is_alive(buffer, fullest.step) || buffer->bytes < fullest.bytes / SMALLEST_SHARE)
            continue;

        size_t at = count;
        for (; at > 0 && sizes[at - 1] < buffer->bytes; at--) {
            sizes[at] = sizes[at - 1];
            candidates[at] = candidates[at - 1];
        }
        sizes[at] = buffer->bytes;
        candidates[at] = (vn_drop){(uint32_t)value, stage};
        count = vn_min(count + 1, CANDIDATES);
    }
    return count;
}

/* A drop that only moves the trouble to where the value is recomputed has some merit, for the next may help there. */
static double merit_of(vn_schedule *schedule, const size_t *rows, peak fullest, strain before)
{
    if (!vn_schedule_write(schedule, rows) || count_alive(schedule)[fullest.step] >= fullest.bytes)
        return -INFINITY;

    const strain after = strain_of(schedule, rows);
    const double relief = before.pressure - after.pressure;
    return relief > 0 ? relief / fmax(after.work - before.work, 1) : relief;
}

/* Says whether there was any that helps. */
static bool add_best_drop(vn_schedule *schedule, const size_t *rows, peak fullest)
{
    const strain before = strain_of(schedule, rows);
    vn_drop candidates[CANDIDATES + 1];
    const size_t count = schedule->drop_count < schedule->capacity ? list_candidates(schedule, fullest, candidates) : 0;
    const vn_drop *best = NULL;
    double best_merit = -INFINITY;

    for (const vn_drop *candidate = candidates; candidate < candidates + count; candidate++) {
        schedule->drops[schedule->drop_count++] = *candidate;
        const double merit = merit_of(schedule, rows, fullest, before);
        schedule->drop_count--;
        if (merit > best_merit) {
            best = candidate;
            best_merit = merit;
        }
    }
    if (best)
        schedule->drops[schedule->drop_count++] = *best;
    rewrite(schedule, rows);
    return best;
}

/* Adds drops until the limit is met, or none is left to add. A stage that no drop relieves is settled. The others are
 * then brought a little below it, so that their buffers are easier to place. `lowest` is the least that any prefix of
 * the drops needs with no gaps. */
static bool drop_until_it_fits(vn_schedule *schedule, const size_t *rows, size_t limit, size_t *lowest)
{
    bool settled[MAX_STAGES] = {false};
    size_t settled_bytes = 0;
    for (bool changed = true;;) {
        const size_t bytes = peak_of(schedule, NULL).bytes;
        *lowest = vn_min(*lowest, bytes);
        if (changed && bytes <= limit && vn_schedule_place(schedule, limit) <= limit)
            return true;

        const peak fullest = peak_of(schedule, settled);
        if (fullest.bytes <= settled_bytes - settled_bytes / ELBOW_ROOM)
            return false;
        changed = add_best_drop(schedule, rows, fullest);
        if (!changed) {
            settled[schedule->steps[fullest.step].stage] = true;
            settled_bytes = vn_max(settled_bytes, fullest.bytes);
        }
    }
}

/* Keeps as many of the drops as give the smallest arena, trying those that come near `lowest`. */
static void keep_best_drops(vn_schedule *schedule, const size_t *rows, size_t lowest)
{
    const size_t all = schedule->drop_count;
    size_t least = SIZE_MAX;
    size_t best = 0;
    for (schedule->drop_count = 0; schedule->drop_count <= all; schedule->drop_count++) {
        rewrite(schedule, rows);
        const size_t bytes = peak_of(schedule, NULL).bytes;
        if (bytes < least && bytes <= lowest + lowest / ELBOW_ROOM && vn_schedule_place(schedule, bytes) < least) {
            least = schedule->arena_bytes;
            best = schedule->drop_count;
        }
    }

    schedule->drop_count = best;
    rewrite(schedule, rows);
    vn_schedule_place(schedule, least);
}

bool vn_schedule_fit(vn_schedule *schedule, const size_t *rows, vn_checkpointing checkpointing, size_t limit)
{
    if (vn_schedule_plan(schedule, rows, checkpointing == VN_CHECKPOINT_BLOCK ? VN_ALL_BLOCKS : 0) <= limit)
        return true;
    if (checkpointing != VN_CHECKPOINT_AUTO)
        return vn_schedule_place(schedule, limit) <= limit;

    size_t lowest = SIZE_MAX;
    if (drop_until_it_fits(schedule, rows, limit, &lowest))
        return true;
    keep_best_drops(schedule, rows, lowest);
    return false;
}
