#include "layers/schedule.h"

#include <assert.h>
#include <string.h>

/* A node gathers, runs and has two gradients, and its input may be redone for each. The rest is for recomputing. */
static size_t capacity_for(const vn_graph *graph)
{
    return 12 * graph->node_count + 1 + graph->output_count;
}

size_t vn_schedule_bytes(const vn_graph *graph)
{
    const size_t each = sizeof(vn_step) + sizeof(vn_lifetime) + sizeof(uint32_t) + sizeof(vn_drop) + sizeof(size_t);
    return capacity_for(graph) * each + (graph->value_count + 2 * graph->node_count) * sizeof(size_t);
}

vn_element vn_schedule_element(const vn_schedule *schedule, size_t value)
{
    return value == VN_INPUT_VALUE || schedule->graph->values[value].is_output ? VN_F32 : schedule->precision;
}

size_t vn_schedule_row_bytes(const vn_schedule *schedule, size_t value, size_t rows)
{
    size_t elements = rows * schedule->graph->values[value].channels;
    return vn_round_up(elements * vn_element_size(vn_schedule_element(schedule, value)), VN_ARENA_ALIGNMENT);
}

size_t vn_background_bytes(const vn_graph *graph, size_t value)
{
    return vn_layout_of(graph, value)->regions.grid.rows * graph->values[value].channels * sizeof(float);
}

static uint16_t fused_to(const vn_schedule *schedule, const vn_node *node)
{
    return schedule->training ? 0 : (uint16_t)vn_min(node->fused, schedule->kernels->most_fused);
}

static size_t scratch_for(const vn_schedule *schedule, const vn_device *device, const vn_node *node, bool gradients)
{
    const vn_graph *graph = schedule->graph;
    vn_layer_shape shape = {
        .input_channels = graph->values[node->input].channels,
        .output_channels = graph->values[node->output].channels,
        .axes = node->link ? node->link->forward : NULL,
        .next_channels =
            fused_to(schedule, node) == 2 ? graph->values[graph->nodes[node->fusion[2]].output].channels : 0,
        .background_rows =
            vn_layout_of(graph, node->operation->repeats ? node->input : node->output)->regions.grid.rows,
        .training = gradients,
    };
    return vn_round_up(device->kernels->scratch_bytes(device, &shape), VN_ARENA_ALIGNMENT);
}

/* They are found node by node. One that only linear layers read is of no use after that, and gives up its place. */
static void place_backgrounds(vn_schedule *schedule)
{
    const vn_graph *graph = schedule->graph;
    vn_lifetime *lifetimes = schedule->buffers;
    for (size_t value = 0; value < graph->value_count; value++) {
        const vn_value *own = &graph->values[value];
        lifetimes[value] = (vn_lifetime){.bytes = own->writers ? vn_background_bytes(graph, value) : 0,
                                         .first_use = own->first_writer,
                                         .last_use = own->is_output ? graph->node_count : own->first_writer};
    }
    for (size_t index = 0; index < graph->node_count; index++) {
        const vn_node *node = &graph->nodes[index];
        size_t needed_to = node->operation->linear ? index : graph->node_count;
        for (size_t i = 0; i < node->input_count; i++)
            lifetimes[node->inputs[i]].last_use = vn_max(lifetimes[node->inputs[i]].last_use, needed_to);
    }

    schedule->places_at = vn_place_buffers(lifetimes, graph->value_count, SIZE_MAX, schedule->scratch_indices);
    for (size_t value = 0; value < graph->value_count; value++)
        schedule->background_at[value] = lifetimes[value].offset;
}

void vn_schedule_size_scratch(vn_schedule *schedule, const vn_device *device)
{
    const vn_graph *graph = schedule->graph;
    schedule->scratch_bytes = 0;
    for (size_t node = 0; node < graph->node_count; node++) {
        for (size_t gradients = 0; gradients <= schedule->training; gradients++) {
            schedule->scratch_of[node][gradients] = scratch_for(schedule, device, &graph->nodes[node], gradients);
            schedule->scratch_bytes = vn_max(schedule->scratch_bytes, schedule->scratch_of[node][gradients]);
        }
    }
}

void vn_schedule_reserve(vn_schedule *schedule, const vn_graph *graph, const vn_device *device, bool training,
                         vn_pool *pool)
{
    assert(graph->output_count > 0);
    size_t capacity = capacity_for(graph);
    *schedule = (vn_schedule){
        .graph = graph,
        .training = training,
        .precision = device->precision,
        .kernels = device->kernels,
        .background_at = vn_pool_take(pool, graph->value_count, sizeof(size_t)),
        .scratch_of = vn_pool_take(pool, graph->node_count, sizeof(size_t[2])),
        .steps = vn_pool_take(pool, capacity, sizeof(vn_step)),
        .buffers = vn_pool_take(pool, capacity, sizeof(vn_lifetime)),
        .value_of = vn_pool_take(pool, capacity, sizeof(uint32_t)),
        .drops = vn_pool_take(pool, capacity, sizeof(vn_drop)),
        .scratch_indices = vn_pool_take(pool, capacity, sizeof(size_t)),
        .capacity = capacity,
    };

    if (pool->failed)
        return;

    vn_schedule_size_scratch(schedule, device);
    if (!training)
        place_backgrounds(schedule);
}

/* Writing steps. A value is forgotten simply by not using its buffer again: lifetimes follow from the uses. */

typedef struct {
    vn_schedule *schedule;
    const vn_graph *graph;
    uint32_t rows_in[VN_MAX_NODES + 1];     /* [value] the buffer that holds it now, or VN_NONE */
    uint32_t gradient_in[VN_MAX_NODES + 1]; /* likewise */
    uint32_t stage;
} writer;

/* A step opens at most one buffer, and the input has one more. */
static bool is_full(const vn_schedule *schedule)
{
    return schedule->step_count + 1 >= schedule->capacity;
}

/* Gives a value's rows or gradient a buffer unless it has one, and says whether it had. */
static bool open_buffer(vn_schedule *schedule, uint32_t *holders, size_t value)
{
    if (holders[value] != VN_NONE)
        return true;

    assert(schedule->buffer_count < schedule->capacity);
    schedule->buffers[schedule->buffer_count] = (vn_lifetime){.first_use = schedule->step_count};
    schedule->value_of[schedule->buffer_count] = (uint32_t)value;
    holders[value] = (uint32_t)schedule->buffer_count++;
    return false;
}

/* Backgrounds are found just before the first step, and the caller takes its loss at the turn. */
static void add_step(vn_schedule *schedule, vn_step step)
{
    assert(schedule->step_count < schedule->capacity);
    const bool for_any_node = schedule->training ? step.phase == VN_PHASES : schedule->step_count == 0;
    step.scratch_bytes = for_any_node ? schedule->scratch_bytes
                                      : schedule->scratch_of[step.node][step.stage > 0 && step.phase != VN_FORWARD];
    for (size_t i = 0; i < VN_STEP_BUFFERS; i++)
        if (step.buffers[i] != VN_NONE)
            schedule->buffers[step.buffers[i]].last_use = schedule->step_count;
    schedule->steps[schedule->step_count++] = step;
}

static void add_phase(writer *w, uint32_t index, uint16_t input, vn_phase phase)
{
    const vn_node *node = &w->graph->nodes[index];
    const size_t x = node->inputs[input];
    vn_step step = {index, phase, input, .buffers = {w->rows_in[x], VN_NONE, VN_NONE, VN_NONE}, .stage = w->stage};
    if (is_full(w->schedule))
        return;

    if (phase == VN_FORWARD) {
        step.fused = fused_to(w->schedule, node);
        size_t y = w->graph->nodes[node->fusion[step.fused]].output;
        step.accumulate = open_buffer(w->schedule, w->rows_in, y);
        step.buffers[VN_Y_BUFFER] = w->rows_in[y];
    }
    if (phase == VN_PARAMETER_GRADIENT || phase == VN_INPUT_GRADIENT)
        step.buffers[VN_DY_BUFFER] = w->gradient_in[node->output];
    if (phase == VN_INPUT_GRADIENT) {
        step.accumulate = open_buffer(w->schedule, w->gradient_in, x);
        step.buffers[VN_DX_BUFFER] = w->gradient_in[x];
        if (!node->operation->gradient_reads_input)
            step.buffers[VN_X_BUFFER] = VN_NONE;
    }
    add_step(w->schedule, step);
}

/* A phase in the backward pass: the node's input may have to be computed again first. */
static void add_phase_with_input(writer *w, uint32_t index, uint16_t input, vn_phase phase)
{
    const vn_node *nodes = w->graph->nodes;
    const size_t x = nodes[index].inputs[input];
    if (w->rows_in[x] == VN_NONE && !is_full(w->schedule))
        for (uint32_t earlier = w->graph->values[x].first_writer; earlier < index; earlier++)
            for (uint16_t i = 0; nodes[earlier].output == x && i < nodes[earlier].input_count; i++)
                add_phase_with_input(w, earlier, i, VN_FORWARD);

    add_phase(w, index, input, phase);
    if (w->graph->values[x].redone)
        w->rows_in[x] = VN_NONE;
}

static void begin_stage(writer *w)
{
    const vn_schedule *schedule = w->schedule;
    for (const vn_drop *drop = schedule->drops; drop < schedule->drops + schedule->drop_count; drop++)
        if (drop->stage == w->stage)
            w->rows_in[drop->value] = VN_NONE;
    w->stage++;
}

static void write_forward(writer *w)
{
    bool done[VN_MAX_NODES] = {false};
    open_buffer(w->schedule, w->rows_in, VN_INPUT_VALUE);
    for (uint32_t index = 0; index < w->graph->node_count; index++) {
        const vn_node *node = &w->graph->nodes[index];
        if (done[index])
            continue;

        if (node->operation->run[VN_GATHER] && (w->schedule->training || node->operation->always_gathers))
            add_phase(w, index, 0, VN_GATHER);
        for (uint16_t i = 0; i < node->input_count; i++)
            add_phase(w, index, i, VN_FORWARD);
        for (size_t i = 1; i <= fused_to(w->schedule, node); i++)
            done[node->fusion[i]] = true;
    }
}

/* The caller has all of the outputs and their gradients at once, so each lasts to the last of these steps. */
static void write_turn(writer *w)
{
    vn_schedule *schedule = w->schedule;
    const vn_graph *graph = w->graph;
    schedule->turn = schedule->step_count;
    for (const size_t *y = graph->outputs; y < graph->outputs + graph->output_count; y++) {
        if (schedule->training)
            open_buffer(schedule, w->gradient_in, *y);
        add_step(schedule, (vn_step){graph->values[*y].first_writer, VN_PHASES,
                                     .buffers = {VN_NONE, w->rows_in[*y], VN_NONE, w->gradient_in[*y]}});
        schedule->buffers[w->rows_in[*y]].last_use = schedule->turn + graph->output_count - 1;
    }
}

static void write_backward(writer *w)
{
    for (size_t value = 0; value < w->graph->value_count; value++)
        if (w->graph->values[value].redone)
            w->rows_in[value] = VN_NONE;

    for (uint32_t index = (uint32_t)w->graph->node_count; index-- > 0;) {
        const vn_node *node = &w->graph->nodes[index];
        if (node->operation->run[VN_PARAMETER_GRADIENT]) {
            begin_stage(w);
            add_phase_with_input(w, index, 0, VN_PARAMETER_GRADIENT);
        }
        for (uint16_t i = (uint16_t)node->input_count; i-- > 0;) {
            if (node->inputs[i] == VN_INPUT_VALUE)
                continue;
            begin_stage(w);
            (node->operation->gradient_reads_input ? add_phase_with_input : add_phase)(w, index, i, VN_INPUT_GRADIENT);
        }
    }
}

/* A step that can writes over what it reads, if nothing later needs that. */
static void overwrite_in_place(vn_schedule *schedule)
{
    size_t *replacement = schedule->scratch_indices;
    for (size_t i = 0; i < schedule->buffer_count; i++)
        replacement[i] = i;

    for (size_t at = 0; at < schedule->step_count; at++) {
        vn_step *step = &schedule->steps[at];
        for (size_t i = 0; i < VN_STEP_BUFFERS; i++)
            if (step->buffers[i] != VN_NONE)
                step->buffers[i] = (uint32_t)replacement[step->buffers[i]];

        bool forward = step->phase == VN_FORWARD;
        uint32_t read = step->buffers[forward ? VN_X_BUFFER : VN_DY_BUFFER];
        uint32_t *written = &step->buffers[forward ? VN_Y_BUFFER : VN_DX_BUFFER];
        const vn_node *node = &schedule->graph->nodes[step->node];
        if (*written != VN_NONE && node->operation->in_place && step->input == 0 && !step->accumulate &&
            schedule->buffers[read].last_use == at &&
            vn_schedule_element(schedule, node->input) == vn_schedule_element(schedule, node->output)) {
            schedule->buffers[read].last_use = schedule->buffers[*written].last_use;
            schedule->value_of[*written] = VN_NONE;
            replacement[*written] = read;
            *written = read;
        }
    }
}

static size_t value_bytes(const vn_schedule *schedule, size_t value, const size_t *rows)
{
    return vn_schedule_row_bytes(schedule, value, rows[schedule->graph->values[value].layout]) +
           (schedule->training ? vn_background_bytes(schedule->graph, value) : 0);
}

static size_t place_bytes(const vn_schedule *schedule, const size_t *rows)
{
    size_t count = 0;
    for (size_t layout = 0; layout < schedule->graph->layout_count; layout++)
        count += vn_layout_is_sparse(&schedule->graph->layouts[layout]) ? rows[layout] : 0;
    return vn_round_up(count * schedule->kernels->place_bytes, VN_ARENA_ALIGNMENT);
}

bool vn_schedule_write(vn_schedule *schedule, const size_t *rows)
{
    writer w = {.schedule = schedule, .graph = schedule->graph};
    memset(w.rows_in, 0xff, sizeof w.rows_in);
    memset(w.gradient_in, 0xff, sizeof w.gradient_in);
    schedule->step_count = schedule->buffer_count = 0;

    write_forward(&w);
    write_turn(&w);
    if (schedule->training)
        write_backward(&w);
    if (is_full(schedule))
        return false;

    overwrite_in_place(schedule);
    schedule->scratch_at = schedule->places_at + place_bytes(schedule, rows);
    for (size_t i = 0; i < schedule->buffer_count; i++)
        if (schedule->value_of[i] != VN_NONE)
            schedule->buffers[i].bytes = value_bytes(schedule, schedule->value_of[i], rows);
    return true;
}

size_t vn_schedule_place(vn_schedule *schedule, size_t goal)
{
    for (vn_lifetime *buffer = schedule->buffers; buffer < schedule->buffers + schedule->buffer_count; buffer++)
        for (size_t at = buffer->first_use; at <= buffer->last_use; at++)
            buffer->floor = vn_max(buffer->floor, schedule->scratch_at + schedule->steps[at].scratch_bytes);

    schedule->arena_bytes =
        vn_place_buffers(schedule->buffers, schedule->buffer_count, goal, schedule->scratch_indices);
    return schedule->arena_bytes;
}
