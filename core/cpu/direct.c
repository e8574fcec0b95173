/* Convolution as a product for each tap. A thread owns a tile of output rows. For one tap at a time it lists the input
 * rows that have a pair, and multiplies them where they lie: the tile's im2col matrix is never formed. */
#include "core/cpu/convolution.h"

enum {
    TILE_FLOATS = 64 * 1024, /* of a tile's sums, which should stay in the second cache */
    PANEL_ROWS = 96,         /* of rows that must be copied before they are multiplied */
    WIDEST_UNPACKED = 4 * VN_STRIP,
};

static size_t most_tile_rows(const vn_layer_shape *shape)
{
    return vn_min(VN_TILE_ROWS, TILE_FLOATS / vn_whole_strips(shape->output_channels));
}

/* Small layers are cut finer than the cache asks, so that threads can share them: into tiles of 48 rows or more, and
 * into twice as many once those have 256. The number is even, for two threads. */
static size_t tile_count(const vn_job *job)
{
    size_t rows = job->convolution->output.rows;
    size_t to_share = vn_max(vn_min(rows / 48, VN_FEWEST_TASKS), vn_min(rows / 256, 2 * (size_t)VN_FEWEST_TASKS));
    return vn_round_up(vn_max(vn_divide_up(rows, most_tile_rows(&job->shape)), to_share), 2);
}

static vn_listed_rows take_rows(vn_bump *bump, size_t count, size_t columns)
{
    return (vn_listed_rows){vn_bump_floats(bump, count * vn_spread_stride(columns)),
                            .stride = vn_spread_stride(columns)};
}

typedef struct {
    float *weights; /* packed, and shared by the threads */
    vn_pairs *pairs;
    uint32_t *regions;
    vn_listed_rows sums, panel;
    vn_finishing_room finishing;
} workbench;

/* Returns the last thread's. */
static workbench take_workbenches(vn_bump *bump, const vn_layer_shape *shape, size_t threads)
{
    workbench bench = {.weights = vn_bump_floats(bump, vn_shape_taps(shape) * vn_tap_floats(shape))};
    for (size_t thread = 0; thread < threads; thread++) {
        bench.pairs = vn_bump_take(bump, sizeof *bench.pairs);
        bench.regions = vn_bump_take(bump, VN_TILE_ROWS * sizeof *bench.regions);
        bench.sums = take_rows(bump, most_tile_rows(shape), shape->output_channels);
        bench.panel = take_rows(bump, PANEL_ROWS, shape->input_channels);
        bench.finishing = vn_take_finishing_room(bump, shape);
    }
    return bench;
}

static void count_scratch(const vn_layer_shape *shape, size_t threads, vn_bump *bump)
{
    take_workbenches(bump, shape, threads);
}

static bool multiplies_bf16(const vn_job *job)
{
    const vn_view *input = &job->convolution->input;
    return input->element == VN_BF16 && job->path->multiply_bf16 && input->columns % 2 == 0 && input->stride % 2 == 0;
}

/* Short rows of weights, in whole cache lines, are as good as packed where they lie. */
static bool needs_packing(const vn_job *job)
{
    const vn_view weights = job->convolution->weights;
    return job->convolution->transposed || multiplies_bf16(job) || weights.stride > WIDEST_UNPACKED ||
           (weights.columns | weights.stride) % VN_STRIP || (uintptr_t)vn_cpu_data(weights) % VN_BUMP_ALIGNMENT;
}

static vn_strips weights_of(const vn_job *job, const workbench *bench, size_t tap)
{
    const vn_layer_shape *shape = &job->shape;
    const vn_view weights = job->convolution->weights;
    if (!needs_packing(job))
        return (vn_strips){vn_cpu_row(weights, tap * shape->input_channels), VN_STRIP, weights.stride};
    return vn_strips_at(job->path, bench->weights + tap * vn_tap_floats(shape), shape->input_channels,
                        shape->output_channels);
}

/* For a bf16 product, the weights of two consecutive depths are then rounded into the room of one. */
static void pack_weights(const vn_job *job, const workbench *bench, size_t tap, size_t strip)
{
    const size_t depth = job->shape.input_channels;
    vn_strips weights = weights_of(job, bench, tap);
    float *packed = weights.data + strip * weights.strip_step;
    vn_pack_strip(job->convolution, tap, strip, (vn_span){0, depth}, packed, weights.row_step);

    for (size_t k = 0; multiplies_bf16(job) && k < depth / 2; k++) {
        uint32_t halves[VN_STRIP];
        for (size_t j = 0; j < VN_STRIP; j++)
            halves[j] = vn_to_bf16(packed[2 * k * weights.row_step + j]) |
                        (uint32_t)vn_to_bf16(packed[(2 * k + 1) * weights.row_step + j]) << 16;
        memcpy(packed + k * weights.row_step, halves, sizeof halves);
    }
}

/* Adds the listed pairs' products to their sums. */
static void multiply_pairs(const vn_job *job, const workbench *bench, size_t tap, bool accumulate)
{
    const vn_view input = job->convolution->input;
    const vn_pairs *pairs = bench->pairs;
    vn_product product = {
        .count = pairs->count,
        .depth = input.columns,
        .width = job->shape.output_channels,
        .a = {vn_cpu_data(input), input.stride, pairs->inputs},
        .a_step = 1,
        .b = weights_of(job, bench, tap),
        .c = {bench->sums.data, bench->sums.stride, pairs->outputs},
        .accumulate = accumulate,
        .spare = bench->finishing.spare,
    };

    if (input.element == VN_F32) {
        vn_cpu_multiply(job->path, &product);
    } else if (multiplies_bf16(job)) {
        product.depth /= 2;
        product.a.stride /= 2;
        job->path->multiply_bf16(&product);
    } else {
        product.a = bench->panel;
        for (size_t first = 0; first < pairs->count; first += PANEL_ROWS) {
            product.count = vn_min(PANEL_ROWS, pairs->count - first);
            product.c.rows = pairs->outputs + first;
            job->path->loops->gather(input, pairs->inputs + first, product.count, bench->panel);
            vn_cpu_multiply(job->path, &product);
        }
    }
}

/* With nothing to follow them, the sums can be taken where they are to stay. */
static bool sums_in_place(const vn_convolution *convolution)
{
    return !convolution->norm && !convolution->bias.rows && !convolution->pairing.output->stored_at &&
           convolution->output.element == VN_F32 && convolution->output.columns % VN_STRIP == 0;
}

static void convolve_tile(const vn_job *job, workbench *bench, vn_span tile)
{
    const vn_pairing *pairing = &job->convolution->pairing;
    const size_t rows = tile.end - tile.begin;
    const size_t fan = vn_pairing_fan(pairing);
    const bool pointwise = !pairing->axes;
    const bool in_place = sums_in_place(job->convolution);
    const bool adds = in_place && job->convolution->accumulate;
    if (in_place)
        bench->sums = (vn_listed_rows){vn_cpu_row(job->convolution->output, tile.begin),
                                       .stride = job->convolution->output.stride};
    for (size_t i = 0; !pointwise && !adds && i < rows; i++)
        memset(vn_listed_row(bench->sums, i), 0, vn_whole_strips(job->shape.output_channels) * sizeof(float));

    vn_pairs_start(bench->pairs, pairing, tile.begin, tile.end);
    for (size_t tap = 0; tap < vn_pairing_taps(pairing); tap++) {
        for (size_t branch = 0; branch < fan; branch++) {
            job->path->loops->find_pairs(bench->pairs, tap, branch);
            multiply_pairs(job, bench, tap, !pointwise || adds);
        }
    }
    if (in_place)
        return;

    const vn_norm *norm = job->convolution->norm;
    if (norm && norm->x.background.rows)
        for (vn_walk walk = vn_walk_over(pairing->output, tile.begin, tile.end); vn_walk_next(&walk);)
            bench->regions[walk.row - tile.begin] = (uint32_t)vn_region_at(norm->x.regions, walk.at);

    /* The pairs are done with, so their list may name the tile's rows. */
    for (size_t i = 0; i < rows; i++)
        bench->pairs->outputs[i] = vn_pairs_row(bench->pairs, i);
    vn_finish_tile(job, &bench->finishing,
                   (vn_tile){bench->sums.data, bench->sums.stride, rows, bench->pairs->outputs, bench->regions});
}

static workbench workbench_of(const vn_job *job, vn_task task)
{
    const workbench bench = take_workbenches((vn_bump[]){job->scratch}, &job->shape, task.thread + 1);
    assert(bench.weights && bench.pairs && bench.regions && bench.sums.data);
    return bench;
}

static void pack_task(const void *context, vn_task task)
{
    const vn_job *job = context;
    const workbench bench = workbench_of(job, task);
    const size_t strips = vn_strip_count(job->shape.output_channels);
    pack_weights(job, &bench, task.index / strips, task.index % strips);
}

static void tile_task(const void *context, vn_task task)
{
    const vn_job *job = context;
    workbench bench = workbench_of(job, task);
    convolve_tile(job, &bench, vn_share_of(job->convolution->output.rows, task));
}

static void convolve(const vn_job *job)
{
    if (needs_packing(job))
        vn_parallel(job->threads, vn_shape_taps(&job->shape) * vn_strip_count(job->shape.output_channels), pack_task,
                    job);
    vn_parallel(job->threads, tile_count(job), tile_task, job);
}

const vn_method vn_direct_convolution = {.count_scratch = count_scratch, .run = convolve};

/* The weight gradient. Here the pairs are the product's depth. Whole strips of float32 are read where they lie, and
 * other rows are copied into panels. */

typedef struct {
    vn_pairs *pairs;
    vn_listed_rows inputs, gradients;
} gradient_bench;

static gradient_bench take_gradient_benches(vn_bump *bump, const vn_layer_shape *shape, size_t threads)
{
    gradient_bench bench = {0};
    for (size_t thread = 0; thread < threads; thread++) {
        bench.pairs = vn_bump_take(bump, sizeof *bench.pairs);
        bench.inputs = take_rows(bump, PANEL_ROWS, shape->input_channels);
        bench.gradients = take_rows(bump, PANEL_ROWS, shape->output_channels);
    }
    return bench;
}

static void count_gradient_scratch(const vn_layer_shape *shape, size_t threads, vn_bump *bump)
{
    take_gradient_benches(bump, shape, threads);
}

/* sum [input channels, whole strips] += the listed input rows, transposed, times their outputs' gradients. */
static void add_outer_products(const vn_job *job, const gradient_bench *bench, vn_listed_rows sum)
{
    vn_pairs *pairs = bench->pairs;
    for (size_t i = 0; i < pairs->count; i++)
        pairs->outputs[i] = vn_pairs_row(pairs, pairs->outputs[i]);

    const vn_loops *loops = job->path->loops;
    const vn_view input = job->convolution->input;
    const vn_view gradient = job->convolution->output;
    const bool in_bf16 = multiplies_bf16(job) && gradient.element == VN_BF16 && input.columns % VN_STRIP == 0 &&
                         gradient.columns % VN_STRIP == 0;
    const bool where_they_lie = input.element == VN_F32 && gradient.element == VN_F32 &&
                                gradient.columns % VN_STRIP == 0 && !job->path->multiply_blas;
    vn_product product = {.count = input.columns,
                          .width = gradient.columns,
                          .a = {bench->inputs.data, .stride = 1},
                          .a_step = bench->inputs.stride,
                          .b = {bench->gradients.data, VN_STRIP, bench->gradients.stride},
                          .c = sum,
                          .accumulate = true};

    const size_t panels = vn_divide_up(pairs->count, in_bf16 ? 2 * PANEL_ROWS : PANEL_ROWS);
    for (size_t panel = 0; panel < panels; panel++) {
        const vn_span span = vn_part_of(pairs->count, panel, panels);
        const size_t count = span.end - span.begin;
        if (in_bf16) {
            product.depth = vn_round_up(vn_divide_up(count, 2), job->path->has_matrix_unit ? VN_STRIP : 1);
            loops->interleave(input, pairs->inputs + span.begin, count, product.depth, bench->inputs);
            loops->interleave(gradient, pairs->outputs + span.begin, count, product.depth, bench->gradients);
            job->path->multiply_bf16(&product);
        } else if (where_they_lie) {
            loops->add_outer_product(
                &(vn_outer_product){input.columns,
                                    count,
                                    gradient.columns,
                                    {vn_cpu_data(input), input.stride, pairs->inputs + span.begin},
                                    {vn_cpu_data(gradient), gradient.stride, pairs->outputs + span.begin},
                                    product.c});
        } else {
            product.depth = count;
            loops->gather(input, pairs->inputs + span.begin, count, bench->inputs);
            loops->gather(gradient, pairs->outputs + span.begin, count, bench->gradients);
            vn_cpu_multiply(job->path, &product);
        }
    }
}

static void sum_part(const vn_job *job, const gradient_bench *bench, size_t part, vn_span taps)
{
    const vn_convolution *convolution = job->convolution;
    assert(vn_pairing_fan(&convolution->pairing) == 1);
    memset(vn_partial_sum(job, part, taps.begin), 0,
           (taps.end - taps.begin) * vn_tap_floats(&job->shape) * sizeof(float));

    vn_span rows = vn_part_of(convolution->output.rows, part, job->parts);
    size_t tiles = vn_divide_up(rows.end - rows.begin, most_tile_rows(&job->shape));
    for (size_t i = 0; i < tiles; i++) {
        vn_span tile = vn_part_of(rows.end - rows.begin, i, tiles);
        vn_pairs_start(bench->pairs, &convolution->pairing, rows.begin + tile.begin, rows.begin + tile.end);
        for (size_t tap = taps.begin; tap < taps.end; tap++) {
            job->path->loops->find_pairs(bench->pairs, tap, 0);
            add_outer_products(job, bench,
                               (vn_listed_rows){vn_partial_sum(job, part, tap),
                                                .stride = vn_whole_strips(job->shape.output_channels)});
        }
    }
}

static void gradient_task(const void *context, vn_task task)
{
    const vn_job *job = context;
    const size_t groups = task.count / job->parts;
    const gradient_bench bench = take_gradient_benches((vn_bump[]){job->scratch}, &job->shape, task.thread + 1);
    assert(bench.pairs && bench.gradients.data);

    /* The end of the last strip is never used, but stray denormals there would be slow. */
    if (job->shape.output_channels % VN_STRIP)
        memset(bench.gradients.data, 0, PANEL_ROWS * bench.gradients.stride * sizeof(float));
    sum_part(job, &bench, task.index / groups, vn_part_of(vn_shape_taps(&job->shape), task.index % groups, groups));
}

static void weight_gradient(const vn_job *job)
{
    const size_t groups = vn_min(vn_shape_taps(&job->shape), vn_divide_up(VN_FEWEST_TASKS, job->parts));
    vn_parallel(job->threads, job->parts * groups, gradient_task, job);
}

const vn_method vn_direct_weight_gradient = {.count_scratch = count_gradient_scratch, .run = weight_gradient};
