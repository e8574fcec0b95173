/* Convolution as tiled im2col. A thread owns a tile of output rows. It forms the tile's im2col matrix one tap at a
 * time, only the rows that are not zero, and multiplies that panel while the tile is in cache. */
#include <cblas.h>
#include <omp.h>
#include <string.h>

#include "core/cpu/cpu.h"

enum {
    PANEL_ROWS = 512,    /* OpenBLAS packs the weights at every call, so smaller panels are slower */
    LIST_PAIRS = 8192,   /* room in a thread's list of pairs */
    GRADIENT_TASKS = 16, /* the least, so that threads have enough to share */
};

/* One thread's scratch. */
typedef struct {
    vn_pairs pairs;
    float *input_panel, *output_panel; /* [PANEL_ROWS, channels] */
} workbench;

static size_t workbench_bytes(size_t input_channels, size_t output_channels)
{
    return 2 * sizeof(uint32_t) * LIST_PAIRS + sizeof(float) * PANEL_ROWS * (input_channels + output_channels);
}

static workbench workbench_of_thread(const vn_device *device, const vn_convolution *convolution)
{
    /* Only in this parallel region. With one thread it is not an active one, and OpenBLAS would start its own team. */
    omp_set_num_threads(1);

    size_t bytes = workbench_bytes(convolution->input.columns, convolution->output.columns);
    void *start = (char *)vn_cpu_scratch(device, device->threads * bytes) + (size_t)omp_get_thread_num() * bytes;
    uint32_t *lists = start;
    float *panels = (void *)(lists + 2 * (size_t)LIST_PAIRS);
    return (workbench){
        .pairs = {.inputs = lists, .outputs = lists + LIST_PAIRS},
        .input_panel = panels,
        .output_panel = panels + PANEL_ROWS * convolution->input.columns,
    };
}

/* The weight gradient's tasks are a tap and a part of the rows each. */
static size_t gradient_parts(size_t taps)
{
    return vn_divide_up(GRADIENT_TASKS, taps);
}

size_t vn_cpu_convolution_scratch(const vn_device *device, const vn_layer_shape *shape)
{
    size_t weights = shape->taps * shape->input_channels * shape->output_channels;
    size_t partial_sums = shape->training ? gradient_parts(shape->taps) * weights : 0;
    return device->threads * workbench_bytes(shape->input_channels, shape->output_channels) +
           partial_sums * sizeof(float);
}

/* Rows as BLAS wants them: evenly spaced. */
typedef struct {
    float *data;
    int stride;
} matrix;

static bool are_consecutive(const uint32_t *rows, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (rows[i] != rows[0] + i)
            return false;
    return true;
}

static matrix gather(vn_view view, const uint32_t *rows, size_t count, float *panel)
{
    if (are_consecutive(rows, count))
        return (matrix){vn_cpu_row(view, rows[0]), (int)view.stride};

    for (size_t i = 0; i < count; i++)
        memcpy(panel + i * view.columns, vn_cpu_row(view, rows[i]), view.columns * sizeof(float));
    return (matrix){panel, (int)view.columns};
}

/* The listed pairs, cut into panels of even size. */
static vn_pairs panel_of(const vn_pairs *pairs, size_t panel)
{
    vn_span span = vn_part_of(pairs->count, panel, vn_divide_up(pairs->count, PANEL_ROWS));
    return (vn_pairs){pairs->inputs + span.begin, pairs->outputs + span.begin, span.end - span.begin};
}

static void multiply_panel(const vn_convolution *convolution, size_t tap, vn_pairs pairs, const workbench *bench)
{
    vn_view output = convolution->output;
    size_t depth = convolution->input.columns;
    const float *weights = vn_cpu_row(convolution->weights, tap * (convolution->transposed ? output.columns : depth));

    matrix input = gather(convolution->input, pairs.inputs, pairs.count, bench->input_panel);
    bool in_place = are_consecutive(pairs.outputs, pairs.count);
    matrix product = in_place ? (matrix){vn_cpu_row(output, pairs.outputs[0]), (int)output.stride}
                              : (matrix){bench->output_panel, (int)output.columns};

    cblas_sgemm(CblasRowMajor, CblasNoTrans, convolution->transposed ? CblasTrans : CblasNoTrans, (int)pairs.count,
                (int)output.columns, (int)depth, 1, input.data, input.stride, weights, (int)convolution->weights.stride,
                in_place ? 1 : 0, product.data, product.stride);

    for (size_t i = 0; !in_place && i < pairs.count; i++)
        vn_cpu_add(vn_cpu_row(output, pairs.outputs[i]), product.data + i * output.columns, output.columns);
}

static void convolve_tile(const vn_convolution *convolution, vn_span tile, workbench *bench)
{
    for (size_t row = tile.begin; !convolution->accumulate && row < tile.end; row++)
        memset(vn_cpu_row(convolution->output, row), 0, convolution->output.columns * sizeof(float));

    for (size_t tap = 0; tap < vn_pairing_taps(&convolution->pairing); tap++) {
        vn_pairs_find(&convolution->pairing, tap, tile.begin, tile.end, &bench->pairs);
        for (size_t panel = 0; panel * PANEL_ROWS < bench->pairs.count; panel++)
            multiply_panel(convolution, tap, panel_of(&bench->pairs, panel), bench);
    }
}

/* The most output rows whose pairs are sure to fit the list. */
static size_t listed_rows(const vn_convolution *convolution)
{
    size_t fan = vn_pairing_fan(&convolution->pairing);
    assert(fan <= LIST_PAIRS);
    return LIST_PAIRS / fan;
}

/* Where output rows outnumber input rows, each tap reaches few of them, and a tile must be larger to fill a panel. */
static size_t tile_count(const vn_convolution *convolution)
{
    size_t rows = convolution->output.rows;
    size_t spread = vn_max(rows / vn_max(convolution->input.rows, 1), 1);
    size_t tile_rows = vn_min(PANEL_ROWS * vn_min(spread, 4), listed_rows(convolution));
    return vn_round_up(vn_divide_up(rows, tile_rows), 2);
}

void vn_cpu_convolve(const vn_device *device, const vn_convolution *convolution)
{
    size_t tiles = tile_count(convolution);

#pragma omp parallel num_threads(device->threads)
    {
        workbench bench = workbench_of_thread(device, convolution);
#pragma omp for schedule(dynamic)
        for (size_t tile = 0; tile < tiles; tile++)
            convolve_tile(convolution, vn_part_of(convolution->output.rows, tile, tiles), &bench);
    }
}

/* sum [input channels, output channels] = the tap's input rows, transposed, times its output gradients. */
static void sum_outer_products(const vn_convolution *convolution, size_t tap, vn_span rows, workbench *bench,
                               float *sum)
{
    size_t inputs = convolution->input.columns;
    size_t outputs = convolution->output.columns;
    memset(sum, 0, inputs * outputs * sizeof *sum);

    size_t stretch = listed_rows(convolution);
    for (size_t begin = rows.begin; begin < rows.end; begin += stretch) {
        vn_pairs_find(&convolution->pairing, tap, begin, vn_min(begin + stretch, rows.end), &bench->pairs);
        for (size_t panel = 0; panel * PANEL_ROWS < bench->pairs.count; panel++) {
            vn_pairs pairs = panel_of(&bench->pairs, panel);
            matrix x = gather(convolution->input, pairs.inputs, pairs.count, bench->input_panel);
            matrix dy = gather(convolution->output, pairs.outputs, pairs.count, bench->output_panel);
            cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)inputs, (int)outputs, (int)pairs.count, 1, x.data,
                        x.stride, dy.data, dy.stride, 1, sum, (int)outputs);
        }
    }
}

void vn_cpu_weight_gradient(const vn_device *device, const vn_convolution *convolution)
{
    vn_view weights = convolution->weights;
    size_t taps = vn_pairing_taps(&convolution->pairing);
    size_t parts = vn_min(gradient_parts(taps), vn_divide_up(convolution->output.rows, PANEL_ROWS));
    size_t tap_size = convolution->input.columns * weights.columns;

    size_t benches = device->threads * workbench_bytes(convolution->input.columns, weights.columns);
    char *scratch = vn_cpu_scratch(device, benches + parts * taps * tap_size * sizeof(float));
    float *sums = (void *)(scratch + benches); /* [parts, taps, input channels, output channels] */

#pragma omp parallel num_threads(device->threads)
    {
        workbench bench = workbench_of_thread(device, convolution);
#pragma omp for schedule(dynamic)
        for (size_t task = 0; task < parts * taps; task++) {
            vn_span rows = vn_part_of(convolution->output.rows, task / taps, parts);
            sum_outer_products(convolution, task % taps, rows, &bench, sums + task * tap_size);
        }

#pragma omp for
        for (size_t row = 0; row < weights.rows; row++)
            for (size_t part = 0; part < parts; part++)
                vn_cpu_add(vn_cpu_row(weights, row), sums + part * taps * tap_size + row * weights.columns,
                           weights.columns);
    }
}

void vn_cpu_add_bias(const vn_device *device, vn_view bias, vn_view rows)
{
#pragma omp parallel for num_threads(device->threads)
    for (size_t row = 0; row < rows.rows; row++)
        vn_cpu_add(vn_cpu_row(rows, row), vn_cpu_row(bias, 0), rows.columns);
}

void vn_cpu_bias_gradient(const vn_device *device, vn_view rows_gradient, vn_view bias_gradient)
{
    (void)device;
    double sums[VN_MAX_CHANNELS] = {0};
    for (size_t row = 0; row < rows_gradient.rows; row++) {
        const float *gradient = vn_cpu_row(rows_gradient, row);
        for (size_t c = 0; c < bias_gradient.columns; c++)
            sums[c] += gradient[c];
    }

    for (size_t c = 0; c < bias_gradient.columns; c++)
        vn_cpu_row(bias_gradient, 0)[c] += (float)sums[c];
}
