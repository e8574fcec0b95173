/* Winograd's F(4x4, 3x3) on the tiles that hold active sites: 36 products for a tile's 16 sites, not 144.
 *
 * A thread takes a group of tiles. It transforms the 6x6 input patch under each, multiplies at each of the 36
 * positions, and transforms the sums back. Taps along z are further terms of the same sums.
 *
 * The weights are transformed at every call. That costs no more than fetching a stored copy, four times their size,
 * from memory. */
#include "core/cpu/convolution.h"

enum {
    PATCH = VN_WINOGRAD_SIDE + 2,
    POSITIONS = PATCH * PATCH,
    TILE_SITES = VN_WINOGRAD_SIDE * VN_WINOGRAD_SIDE,
    PLANE_TAPS = 9,

    GROUP = 24,          /* tiles */
    GRADIENT_GROUP = 32, /* likewise; there they are the products' depth */
    WIDEST = 256,        /* channels; the scratch grows with their square */
    INPUT_SLICE = 128,   /* channels of one task of the weight gradient */
    OUTPUT_SLICE = 96,
    WEIGHT_TILES = 12, /* that cost as much as transforming the weights */
    FULL_TILE_ROWS = 12,
};

static bool fits(const vn_layer_shape *shape)
{
    const vn_axis_map *axes = shape->axes;
    return axes && axes[VN_Y].slide && axes[VN_X].slide == axes[VN_Y].slide && shape->input_channels % VN_STRIP == 0 &&
           shape->output_channels % VN_STRIP == 0 && shape->input_channels <= WIDEST &&
           shape->output_channels <= WIDEST && axes[VN_Z].taps <= 3;
}

/* Whether it is faster than the direct method. If so, it has indexed its tiles.
 *
 * Costs are in products of a row by a tap's weights. A transform costs a position about as much as ten more channels
 * on the other side would, and the weights' as much as some more tiles. Where the sites do not spread, as in a
 * submanifold layer, a row meets only about 6 of its 9 taps. */
static bool pays(const vn_convolution *convolution, vn_winograd_index *index)
{
    const vn_sites *input = convolution->pairing.input;
    const vn_sites *output = convolution->pairing.output;
    size_t rows = vn_min(output->rows, input->rows * output->extent[VN_Z] / input->extent[VN_Z]);
    double directly = (double)rows * (input == output && input->words ? 6 : PLANE_TAPS);

    double transforms = 10.0 / (double)convolution->input.columns + 10.0 / (double)convolution->output.columns;
    size_t break_even = vn_max((size_t)(directly / (POSITIONS * (1 + transforms))), WEIGHT_TILES) - WEIGHT_TILES;

    /* Pairs that are listed cost nothing to find, so against them only tiles that are nearly full pay. */
    if (convolution->pairing.listed.first)
        break_even = vn_min(break_even, output->rows / FULL_TILE_ROWS + 1);
    return vn_winograd_count(output, break_even, index);
}

/* BLAS packs its operands at every call, which costs these small products more than they save. */
static bool takes(vn_job *job)
{
    const bool on_matrix_unit = job->path->has_matrix_unit && job->convolution->input.element == VN_BF16;
    return !job->path->multiply_blas && !on_matrix_unit && pays(job->convolution, &job->winograd);
}

/* A matrix for each position. */
typedef struct {
    float *data;
    size_t stride, step; /* from row to row, and from position to position */
} stack;

static stack take_stack(vn_bump *bump, size_t rows, size_t stride)
{
    size_t step = vn_spread_stride(rows * stride);
    return (stack){vn_bump_floats(bump, POSITIONS * step), stride, step};
}

static void stack_rows(stack matrices, size_t row, float *rows[POSITIONS])
{
    for (size_t position = 0; position < POSITIONS; position++)
        rows[position] = matrices.data + position * matrices.step + row * matrices.stride;
}

/* The tap that reads the patch's site (i / 3, i % 3) for the tile's corner. */
static size_t tap_at(const vn_job *job, size_t z_tap, size_t i)
{
    return z_tap * PLANE_TAPS + (job->shape.axes[VN_X].slide > 0 ? i : PLANE_TAPS - 1 - i);
}

/* The input rows under a tile, with a rim of one site. Says whether there is any. */
static bool find_patch(const vn_job *job, vn_winograd_tile tile, size_t z_tap, uint32_t rows[POSITIONS])
{
    tile.at[VN_Z] = *vn_axis_sources(&job->shape.axes[VN_Z], tile.at[VN_Z], z_tap);
    tile.at[VN_Y]--;
    tile.at[VN_X]--;
    return vn_winograd_rows(job->convolution->pairing.input, tile, PATCH, rows);
}

/* Where rows come from. `room` is [POSITIONS, view.columns], for those that are not float32. */
typedef struct {
    const vn_loops *loops;
    vn_view view;
    float *room;
} source;

/* Transforms `count` listed rows into one row of a stack. */
static void transform_rows(const source *from, vn_transform *transform, const uint32_t *rows, size_t count, stack to,
                           size_t to_row)
{
    const float *inputs[POSITIONS];
    for (size_t i = 0; i < count; i++) {
        if (rows[i] == VN_NONE) {
            inputs[i] = vn_cpu_zeros;
        } else if (from->view.element == VN_F32) {
            inputs[i] = vn_cpu_row(from->view, rows[i]);
        } else {
            vn_listed_rows widened = {.data = from->room + i * from->view.columns};
            from->loops->gather(from->view, &rows[i], 1, widened);
            inputs[i] = widened.data;
        }
    }

    float *outputs[POSITIONS];
    stack_rows(to, to_row, outputs);
    transform(inputs, outputs, from->view.columns);
}

typedef struct {
    float *weights; /* [z taps] stacks of strips, shared by the threads */
    stack inputs, sums;
    float *room; /* for a source, and then for a tile's results */
    vn_finishing_room finishing;
} workbench;

static size_t weight_step(const vn_layer_shape *shape)
{
    return vn_spread_stride(vn_tap_floats(shape));
}

static stack weights_of(const vn_layer_shape *shape, float *weights, size_t z_tap)
{
    return (stack){weights + z_tap * POSITIONS * weight_step(shape), VN_STRIP, weight_step(shape)};
}

/* Returns the last thread's. */
static workbench take_workbenches(vn_bump *bump, const vn_layer_shape *shape, size_t threads)
{
    workbench bench = {.weights = vn_bump_floats(bump, shape->axes[VN_Z].taps * POSITIONS * weight_step(shape))};
    for (size_t thread = 0; thread < threads; thread++) {
        bench.inputs = take_stack(bump, GROUP, shape->input_channels);
        bench.sums = take_stack(bump, GROUP, shape->output_channels);
        bench.room = vn_bump_floats(bump, POSITIONS * vn_max(shape->input_channels, shape->output_channels));
        bench.finishing = vn_take_finishing_room(bump, shape);
    }
    return bench;
}

static void count_scratch(const vn_layer_shape *shape, size_t threads, vn_bump *bump)
{
    take_workbenches(bump, shape, threads);
}

/* A block of weights: one strip, and as many rows of it. */
static void transform_weights(const vn_job *job, const workbench *bench, size_t z_tap, size_t strip, size_t depth)
{
    float block[PLANE_TAPS][VN_STRIP * VN_STRIP];
    const float *taps[PLANE_TAPS];
    for (size_t i = 0; i < PLANE_TAPS; i++) {
        vn_pack_strip(job->convolution, tap_at(job, z_tap, i), strip, (vn_span){depth, depth + VN_STRIP}, block[i],
                      VN_STRIP);
        taps[i] = block[i];
    }

    float *transformed[POSITIONS];
    stack_rows(weights_of(&job->shape, bench->weights, z_tap), strip * job->shape.input_channels + depth, transformed);
    job->path->loops->transform_weights(taps, transformed, VN_COUNT(block[0]));
}

/* The first tap starts every tile's sums. The others skip those whose patch is empty. */
static void add_z_tap(const vn_job *job, const workbench *bench, const vn_winograd_tile *tiles, size_t count,
                      size_t z_tap)
{
    const vn_loops *loops = job->path->loops;
    const source input = {loops, job->convolution->input, bench->room};
    uint32_t listed[GROUP];
    size_t listed_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t rows[POSITIONS];
        if (find_patch(job, tiles[i], z_tap, rows) || z_tap == 0) {
            transform_rows(&input, loops->transform_input, rows, POSITIONS, bench->inputs, listed_count);
            listed[listed_count++] = i;
        }
    }

    const size_t depth = job->shape.input_channels;
    const stack weights = weights_of(&job->shape, bench->weights, z_tap);
    for (size_t position = 0; position < POSITIONS; position++)
        loops->multiply(&(vn_product){
            .count = listed_count,
            .depth = depth,
            .width = job->shape.output_channels,
            .a = {bench->inputs.data + position * bench->inputs.step, .stride = bench->inputs.stride},
            .a_step = 1,
            .b = {weights.data + position * weights.step, depth * VN_STRIP, VN_STRIP},
            .c = {bench->sums.data + position * bench->sums.step, bench->sums.stride, listed},
            .accumulate = z_tap > 0,
        });
}

static void finish_tile(const vn_job *job, const workbench *bench, vn_winograd_tile tile, size_t index)
{
    const size_t channels = job->shape.output_channels;
    const vn_norm *norm = job->convolution->norm;
    uint32_t rows[TILE_SITES];
    uint32_t regions[TILE_SITES];
    float *values[TILE_SITES];
    vn_winograd_rows(job->convolution->pairing.output, tile, VN_WINOGRAD_SIDE, rows);

    /* Active sites go to the front of the room, and the others to one row behind them. */
    size_t active = 0;
    for (size_t site = 0; site < TILE_SITES; site++) {
        values[site] = bench->room + (rows[site] == VN_NONE ? TILE_SITES : active) * channels;
        if (rows[site] == VN_NONE)
            continue;
        size_t at[VN_AXES] = {tile.at[VN_Z], tile.at[VN_Y] + site / VN_WINOGRAD_SIDE,
                              tile.at[VN_X] + site % VN_WINOGRAD_SIDE};
        regions[active] = norm && norm->x.background.rows ? (uint32_t)vn_region_at(norm->x.regions, at) : 0;
        rows[active++] = rows[site];
    }

    float *sums[POSITIONS];
    stack_rows(bench->sums, index, sums);
    job->path->loops->transform_output((const float *const *)sums, values, channels);
    vn_finish_tile(job, &bench->finishing, (vn_tile){bench->room, channels, active, rows, regions});
}

static void convolve_group(const vn_job *job, const workbench *bench, vn_winograd_walk *walk, size_t most)
{
    vn_winograd_tile tiles[GROUP];
    size_t count = 0;
    while (count < most && vn_winograd_next(walk))
        tiles[count++] = walk->tile;

    for (size_t z_tap = 0; z_tap < job->shape.axes[VN_Z].taps; z_tap++)
        add_z_tap(job, bench, tiles, count, z_tap);
    for (size_t i = 0; i < count; i++)
        finish_tile(job, bench, tiles[i], i);
}

static workbench workbench_of(const vn_job *job, vn_task task)
{
    return take_workbenches((vn_bump[]){job->scratch}, &job->shape, task.thread + 1);
}

static void weights_task(const void *context, vn_task task)
{
    const vn_job *job = context;
    const workbench bench = workbench_of(job, task);
    const size_t strips = vn_strip_count(job->shape.output_channels);
    const size_t blocks = vn_strip_count(job->shape.input_channels);
    transform_weights(job, &bench, task.index / blocks / strips, task.index % strips,
                      task.index / strips % blocks * VN_STRIP);
}

/* Groups are cut between pairs of tiles, which the product takes without waste. */
static void group_task(const void *context, vn_task task)
{
    const vn_job *job = context;
    const workbench bench = workbench_of(job, task);
    const vn_span twos = vn_share_of(vn_divide_up(job->winograd.tiles, 2), task);
    vn_winograd_walk walk = vn_winograd_seek(&job->winograd, 2 * twos.begin);
    convolve_group(job, &bench, &walk, 2 * (twos.end - twos.begin));
}

static void convolve(const vn_job *job)
{
    const vn_layer_shape *shape = &job->shape;
    const size_t blocks = vn_strip_count(shape->output_channels) * vn_strip_count(shape->input_channels);
    const size_t tiles = job->winograd.tiles;

    /* Each group reads all of the weights, so there are as few as the threads can share. Groups change no bit. */
    const size_t groups = vn_min(vn_round_up(vn_divide_up(tiles, GROUP), job->threads), vn_divide_up(tiles, 2));
    vn_parallel(job->threads, shape->axes[VN_Z].taps * blocks, weights_task, job);
    vn_parallel(job->threads, groups, group_task, job);
}

const vn_method vn_winograd_convolution = {fits, takes, count_scratch, convolve};

/* The weight gradient. A task is a part of the tiles, a tap along z, and a slice of the channels on each side. */

typedef struct {
    stack inputs, gradients, sums;
    float *room;
} gradient_bench;

static gradient_bench take_gradient_benches(vn_bump *bump, const vn_layer_shape *shape, size_t threads)
{
    size_t inputs = vn_min(shape->input_channels, INPUT_SLICE);
    size_t outputs = vn_min(shape->output_channels, OUTPUT_SLICE);
    gradient_bench bench = {0};
    for (size_t thread = 0; thread < threads; thread++) {
        bench.inputs = take_stack(bump, GRADIENT_GROUP, vn_spread_stride(inputs));
        bench.gradients = take_stack(bump, GRADIENT_GROUP, vn_spread_stride(outputs));
        bench.sums = take_stack(bump, inputs, outputs);
        bench.room = vn_bump_floats(bump, POSITIONS * vn_max(inputs, outputs));
    }
    return bench;
}

static void count_gradient_scratch(const vn_layer_shape *shape, size_t threads, vn_bump *bump)
{
    take_gradient_benches(bump, shape, threads);
}

typedef struct {
    size_t part, z_tap;
    vn_span tiles, inputs, outputs;
} gradient_task;

static vn_span slice_of(size_t channels, size_t slice, size_t slices)
{
    vn_span strips = vn_part_of(vn_strip_count(channels), slice, slices);
    return (vn_span){strips.begin * VN_STRIP, strips.end * VN_STRIP};
}

static vn_view columns_of(vn_view view, vn_span columns)
{
    return vn_view_columns(view, columns.begin, columns.end - columns.begin);
}

/* Transforms the task's next tiles whose patch is not empty, and says how many. */
static size_t transform_group(const vn_job *job, const gradient_bench *bench, const gradient_task *task,
                              vn_winograd_walk *walk)
{
    const vn_loops *loops = job->path->loops;
    const source input = {loops, columns_of(job->convolution->input, task->inputs), bench->room};
    const source gradient = {loops, columns_of(job->convolution->output, task->outputs), bench->room};

    size_t count = 0;
    while (count < GRADIENT_GROUP && walk->passed < task->tiles.end && vn_winograd_next(walk)) {
        uint32_t rows[POSITIONS];
        if (!find_patch(job, walk->tile, task->z_tap, rows))
            continue;
        transform_rows(&input, loops->transform_input, rows, POSITIONS, bench->inputs, count);
        vn_winograd_rows(walk->sites, walk->tile, VN_WINOGRAD_SIDE, rows);
        transform_rows(&gradient, loops->transform_output_gradient, rows, TILE_SITES, bench->gradients, count++);
    }
    return count;
}

static void sum_task(const vn_job *job, const gradient_bench *bench, const gradient_task *task)
{
    const vn_loops *loops = job->path->loops;
    const size_t inputs = task->inputs.end - task->inputs.begin;
    const size_t outputs = task->outputs.end - task->outputs.begin;

    /* The first group starts the sums, so it is taken even if the task has no tiles. */
    vn_winograd_walk walk = vn_winograd_seek(&job->winograd, task->tiles.begin);
    for (bool first = true; first || walk.passed < task->tiles.end; first = false) {
        size_t count = transform_group(job, bench, task, &walk);
        for (size_t position = 0; position < POSITIONS; position++)
            loops->multiply(&(vn_product){
                .count = inputs,
                .depth = count,
                .width = outputs,
                .a = {bench->inputs.data + position * bench->inputs.step, .stride = 1},
                .a_step = bench->inputs.stride,
                .b = {bench->gradients.data + position * bench->gradients.step, VN_STRIP, bench->gradients.stride},
                .c = {bench->sums.data + position * bench->sums.step, .stride = bench->sums.stride},
                .accumulate = !first,
            });
    }

    for (size_t row = 0; row < inputs; row++) {
        float *sums[POSITIONS];
        float *taps[PLANE_TAPS];
        stack_rows(bench->sums, row, sums);
        for (size_t i = 0; i < PLANE_TAPS; i++)
            taps[i] = vn_partial_sum(job, task->part, tap_at(job, task->z_tap, i)) +
                      (task->inputs.begin + row) * job->shape.output_channels + task->outputs.begin;
        loops->transform_weight_gradient((const float *const *)sums, taps, outputs);
    }
}

static size_t input_slices(const vn_layer_shape *shape)
{
    return vn_divide_up(shape->input_channels, INPUT_SLICE);
}

static size_t output_slices(const vn_layer_shape *shape)
{
    return vn_divide_up(shape->output_channels, OUTPUT_SLICE);
}

static void slice_task(const void *context, vn_task task)
{
    const vn_job *job = context;
    const vn_layer_shape *shape = &job->shape;
    const gradient_bench bench = take_gradient_benches((vn_bump[]){job->scratch}, shape, task.thread + 1);
    const size_t slices = input_slices(shape) * output_slices(shape);
    const size_t slice = task.index % slices;
    const size_t part = task.index / slices / shape->axes[VN_Z].taps;
    sum_task(job, &bench,
             &(gradient_task){
                 .part = part,
                 .z_tap = task.index / slices % shape->axes[VN_Z].taps,
                 .tiles = vn_part_of(job->winograd.tiles, part, job->parts),
                 .inputs = slice_of(shape->input_channels, slice / output_slices(shape), input_slices(shape)),
                 .outputs = slice_of(shape->output_channels, slice % output_slices(shape), output_slices(shape)),
             });
}

static void weight_gradient(const vn_job *job)
{
    const vn_layer_shape *shape = &job->shape;
    vn_parallel(job->threads, job->parts * shape->axes[VN_Z].taps * input_slices(shape) * output_slices(shape),
                slice_task, job);
}

const vn_method vn_winograd_weight_gradient = {fits, takes, count_gradient_scratch, weight_gradient};
