/* A 3x3 convolution of a dense map to a few channels, as at the end of a head's branch. The direct method would fill a
 * strip of 16 columns for each tap. Here the taps lie side by side in one product of each input row, and an output adds
 * up its neighbours' columns. */
#include "core/cpu/convolution.h"

enum {
    SIDE = 3,
    TAPS = SIDE * SIDE,
    MOST_CHANNELS = 5,
    PRODUCT_COLUMNS = 3 * VN_STRIP, /* which hold every tap's */
    BLOCK_WIDTH = 128,              /* sites of a task */
    BLOCK_HEIGHT = 16,
};

static bool fits(const vn_layer_shape *shape)
{
    const vn_axis_map *axes = shape->axes;
    return axes && axes[VN_Y].slide > 0 && axes[VN_X].slide > 0 && axes[VN_Z].taps == 1 && axes[VN_Z].outputs == 1 &&
           shape->output_channels <= MOST_CHANNELS;
}

static bool takes(vn_job *job)
{
    const vn_convolution *convolution = job->convolution;
    const vn_pairing *pairing = &convolution->pairing;
    return !pairing->input->words && !pairing->output->words && *vn_axis_sources(&pairing->axes[VN_Z], 0, 0) == 0 &&
           !convolution->transposed && !convolution->norm && convolution->input.element == VN_F32;
}

typedef struct {
    float *weights;  /* packed, and shared by the threads */
    float *products; /* of the last three lines, each with a site to spare at both ends */
    float *sums;     /* of a line */
    vn_finishing_room finishing;
} workbench;

/* Returns the last thread's. */
static workbench take_workbenches(vn_bump *bump, const vn_layer_shape *shape, size_t threads)
{
    workbench bench = {.weights = vn_bump_floats(bump, shape->input_channels * PRODUCT_COLUMNS)};
    for (size_t thread = 0; thread < threads; thread++) {
        bench.products = vn_bump_floats(bump, (size_t)SIDE * (BLOCK_WIDTH + 2) * PRODUCT_COLUMNS);
        bench.sums = vn_bump_floats(bump, (size_t)BLOCK_WIDTH * VN_STRIP);
        bench.finishing = vn_take_finishing_room(bump, shape);
    }
    return bench;
}

static void count_scratch(const vn_layer_shape *shape, size_t threads, vn_bump *bump)
{
    take_workbenches(bump, shape, threads);
}

static vn_strips weights_of(const vn_job *job, const workbench *bench)
{
    return vn_strips_at(job->path, bench->weights, job->shape.input_channels, TAPS * job->shape.output_channels);
}

static void pack_column(const vn_job *job, const workbench *bench, size_t column)
{
    const size_t depth = job->shape.input_channels;
    const size_t channels = job->shape.output_channels;
    const size_t tap = column / channels;
    const vn_strips packed = weights_of(job, bench);
    for (size_t k = 0; k < depth; k++)
        packed.data[column / VN_STRIP * packed.strip_step + k * packed.row_step + column % VN_STRIP] =
            tap < TAPS ? vn_cpu_row(job->convolution->weights, tap * depth + k)[column % channels] : 0;
}

/* Lines are counted from 1 here, so that the padding above the first has a number too. */
static float *products_of(const workbench *bench, size_t line)
{
    return bench->products + line % SIDE * (BLOCK_WIDTH + 2) * PRODUCT_COLUMNS;
}

static void multiply_line(const vn_job *job, const workbench *bench, size_t sample, size_t line, vn_span xs)
{
    const vn_view input = job->convolution->input;
    const vn_sites *sites = job->convolution->pairing.input;
    float *products = products_of(bench, line);
    const size_t row_bytes = PRODUCT_COLUMNS * sizeof *products;
    if (line == 0 || line > sites->extent[VN_Y]) {
        memset(products, 0, (BLOCK_WIDTH + 2) * row_bytes);
        return;
    }

    memset(products, 0, row_bytes);
    memset(products + (xs.end - xs.begin + 1) * PRODUCT_COLUMNS, 0, row_bytes);
    const size_t first = xs.begin - (xs.begin > 0);
    vn_cpu_multiply(job->path,
                    &(vn_product){
                        .count = vn_min(xs.end + 1, sites->extent[VN_X]) - first,
                        .depth = input.columns,
                        .width = TAPS * job->shape.output_channels,
                        .a = {vn_cpu_row(input, vn_row_at(sites, vn_line_at(sites, sample, 0, line - 1), first)),
                              .stride = input.stride},
                        .a_step = 1,
                        .b = weights_of(job, bench),
                        .c = {products + (xs.begin == 0 ? PRODUCT_COLUMNS : 0), .stride = PRODUCT_COLUMNS},
                        .spare = bench->finishing.spare,
                    });
}

static void finish_line(const vn_job *job, const workbench *bench, size_t sample, size_t y, vn_span xs)
{
    const vn_sites *sites = job->convolution->pairing.output;
    const size_t channels = job->shape.output_channels;
    const float *taps[TAPS];
    for (size_t tap = 0; tap < TAPS; tap++)
        taps[tap] = products_of(bench, y + tap / SIDE) + tap % SIDE * PRODUCT_COLUMNS + tap * channels;

    uint32_t rows[BLOCK_WIDTH];
    for (size_t i = 0; i < xs.end - xs.begin; i++) {
        rows[i] = vn_row_at(sites, vn_line_at(sites, sample, 0, y), xs.begin + i);
        for (size_t c = 0; c < channels; c++) {
            float sum = 0;
            for (size_t tap = 0; tap < TAPS; tap++)
                sum += taps[tap][i * PRODUCT_COLUMNS + c];
            bench->sums[i * VN_STRIP + c] = sum;
        }
    }
    vn_finish_tile(job, &bench->finishing, (vn_tile){bench->sums, VN_STRIP, xs.end - xs.begin, rows, rows});
}

static size_t blocks_along(const vn_job *job, size_t axis)
{
    return vn_divide_up(job->convolution->pairing.output->extent[axis], axis == VN_X ? BLOCK_WIDTH : BLOCK_HEIGHT);
}

static void block_task(const void *context, vn_task task)
{
    const vn_job *job = context;
    const workbench bench = take_workbenches((vn_bump[]){job->scratch}, &job->shape, task.thread + 1);
    const vn_sites *sites = job->convolution->pairing.output;
    const size_t across = blocks_along(job, VN_X);
    const size_t down = blocks_along(job, VN_Y);
    const vn_span xs = vn_part_of(sites->extent[VN_X], task.index % across, across);
    const vn_span ys = vn_part_of(sites->extent[VN_Y], task.index / across % down, down);
    for (size_t line = ys.begin; line < ys.end + 2; line++) {
        multiply_line(job, &bench, task.index / across / down, line, xs);
        if (line >= ys.begin + 2)
            finish_line(job, &bench, task.index / across / down, line - 2, xs);
    }
}

static void convolve(const vn_job *job)
{
    const workbench shared = take_workbenches((vn_bump[]){job->scratch}, &job->shape, 0);
    for (size_t column = 0; column < vn_whole_strips(TAPS * job->shape.output_channels); column++)
        pack_column(job, &shared, column);

    const size_t samples = job->convolution->pairing.output->samples;
    vn_parallel(job->threads, samples * blocks_along(job, VN_Y) * blocks_along(job, VN_X), block_task, job);
}

const vn_method vn_narrow_convolution = {fits, takes, count_scratch, convolve};
