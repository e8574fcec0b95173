/* The convolution kernels against a plain loop, on every path, by both methods and at both precisions. */
#include <math.h>
#include <stdlib.h>

#include "core/cpu/convolution.h"
#include "core/cpu/rows.h"
#include "core/cpu/winograd_tiles.h"
#include "core/random.h"
#include "layers/layout.h"
#include "tests/support/paths.h"

typedef struct {
    vn_sites sites;
    uint32_t *row_of; /* [sample, z, y, x] */
} grid;

typedef struct {
    size_t samples, extent[VN_AXES];
    vn_window window;
    size_t inputs, outputs;
    double fill; /* 1: dense grids, which have no tables */
    vn_element element;
} layer_shape;

typedef struct {
    layer_shape shape;
    vn_random random;
    vn_pool pool;
    vn_device device;
    grid input, output;
    vn_link link;
} layer;

/* Unless NULL, it takes the place of the processor's path. */
static const vn_cpu_path *stand_in;

static void *take(layer *l, size_t count, size_t size)
{
    void *memory = vn_pool_take(&l->pool, count, size);
    assert_non_null(memory);
    return memory;
}

/* Some lines are empty. */
static grid draw_grid(layer *l, const size_t extent[VN_AXES])
{
    grid g = {.sites = vn_dense_sites(l->shape.samples, extent)};
    size_t lines = vn_line_count(&g.sites);
    size_t width = vn_words_per_line(&g.sites);
    uint32_t *line_row = take(l, lines + 1, sizeof *line_row);
    uint32_t *line_word = take(l, lines, sizeof *line_word);
    vn_site_word *words = take(l, lines * width, sizeof *words);
    g.row_of = take(l, g.sites.rows, sizeof *g.row_of);

    uint32_t rows = 0;
    for (size_t line = 0; line < lines; line++) {
        double fill = l->shape.fill < 1 && vn_random_below(&l->random, 12) == 0 ? 0 : l->shape.fill;
        for (size_t x = 0; x < extent[VN_X]; x++) {
            vn_site_word *word = &words[line * width + x / VN_WORD_SITES];
            bool active = vn_random_uniform(&l->random, 0, 1) < fill;
            word->first_row = x % VN_WORD_SITES ? word->first_row : rows;
            word->active |= (uint64_t)active << (x % VN_WORD_SITES);
            g.row_of[line * extent[VN_X] + x] = active ? rows++ : VN_NONE;
        }
        line_word[line] = rows > line_row[line] ? (uint32_t)(line * width) : VN_NONE;
        line_row[line + 1] = rows;
    }

    if (l->shape.fill < 1)
        g.sites =
            (vn_sites){l->shape.samples, {extent[0], extent[1], extent[2]}, rows, line_row, line_word, .words = words};
    return g;
}

/* The scratch is aligned as an arena's, is no larger than was asked for, and starts as NaN. */
static void start_layer(layer *l, layer_shape shape, size_t threads, size_t next_channels)
{
    vn_error error;
    size_t extent[VN_AXES];
    *l = (layer){shape, vn_random_stream(shape.inputs, "layer", shape.outputs),
                 .device = {&vn_cpu_kernels, .threads = threads}};
    for (size_t axis = 0; axis < VN_AXES; axis++)
        extent[axis] = vn_window_extent(&shape.window, axis, shape.extent[axis]);
    l->input = draw_grid(l, shape.extent);
    l->output = draw_grid(l, extent);
    l->link = *vn_link_of(&shape.window, shape.extent, extent, &l->pool);

    vn_layer_shape needs = {shape.inputs, shape.outputs, l->link.forward, next_channels, .training = !next_channels};
    assert_ok(vn_cpu_open(&l->device, &error));
    if (stand_in)
        l->device.context = stand_in;
    l->device.scratch_bytes = vn_cpu_convolution_scratch(&l->device, &needs);
    if (next_channels)
        l->device.scratch_bytes +=
            vn_cpu_convolution_scratch(&l->device, &(vn_layer_shape){shape.outputs, .output_channels = next_channels});
    const size_t bytes = l->device.scratch_bytes;
    vn_bump room = {take(l, bytes + VN_BUMP_ALIGNMENT, 1), .size = bytes + VN_BUMP_ALIGNMENT};
    l->device.scratch = memset(vn_bump_take(&room, bytes), 0xff, bytes);
}

/* Numbers that bf16 holds exactly, so that the precisions differ only in how results are rounded. */
static vn_view draw_view(layer *l, size_t rows, size_t columns, vn_element element)
{
    vn_view view = {take(l, rows * columns, vn_element_size(element)), 0, rows, columns, columns, element};
    for (size_t row = 0; row < rows; row++) {
        vn_row_room values;
        for (size_t c = 0; c < columns; c++)
            values[c] = (float)((double)vn_random_below(&l->random, 255) / 128 - 1);
        vn_cpu_write(view, row, values);
    }
    return view;
}

static double *values_of(layer *l, vn_view view)
{
    double *values = take(l, view.rows * view.columns, sizeof *values);
    for (size_t row = 0; row < view.rows; row++) {
        vn_row_room room;
        const float *stored = vn_cpu_read(view, row, room);
        for (size_t c = 0; c < view.columns; c++)
            values[row * view.columns + c] = stored[c];
    }
    return values;
}

static void compare(layer *l, const char *what, vn_view view, const double *expected)
{
    const double *actual = values_of(l, view);
    double largest = 1;
    for (size_t i = 0; i < view.rows * view.columns; i++)
        largest = fmax(largest, fabs(expected[i]));

    for (size_t i = 0; i < view.rows * view.columns; i++)
        if (!(fabs(actual[i] - expected[i]) <=
              1e-5 * largest + (view.element == VN_BF16 ? fabs(expected[i]) / 256 : 0)))
            fail_msg("%s %zu is %g, not %g (%zu to %zu channels)", what, i, actual[i], expected[i], l->shape.inputs,
                     l->shape.outputs);
}

/* The input row that an output site reads at a tap, from the window's own definition. */
static uint32_t source_row(const layer *l, size_t site, size_t tap)
{
    const vn_window *window = &l->shape.window;
    size_t source = 0;
    size_t step = 1;
    for (size_t axis = VN_AXES; axis-- > 0;) {
        long at = (long)(site % l->output.sites.extent[axis]);
        long offset = (long)(tap % window->kernel[axis]) - (long)window->padding[axis];
        long stride = (long)window->stride[axis];
        long from = window->transposed ? (at - offset) / stride : at * stride + offset;
        if (from < 0 || from >= (long)l->shape.extent[axis] || (window->transposed && (at - offset) % stride))
            return VN_NONE;

        source += (size_t)from * step;
        step *= l->shape.extent[axis];
        site /= l->output.sites.extent[axis];
        tap /= window->kernel[axis];
    }
    return l->input.row_of[site * step + source];
}

typedef struct {
    const double *x, *weights, *dy;
    double *y, *dx, *weight_gradient; /* each is added to */
} plain_layer;

static size_t run_plainly(const layer *l, const plain_layer *plain)
{
    const size_t inputs = l->shape.inputs;
    const size_t outputs = l->shape.outputs;
    const size_t taps = vn_window_taps(&l->shape.window);
    size_t pairs = 0;
    for (size_t n = 0; n < vn_dense_sites(l->shape.samples, l->output.sites.extent).rows * taps; n++) {
        size_t to = l->output.row_of[n / taps];
        size_t from = source_row(l, n / taps, n % taps);
        pairs += to != VN_NONE && from != VN_NONE;
        for (size_t i = 0; to != VN_NONE && from != VN_NONE && i < inputs; i++) {
            const size_t w = (n % taps * inputs + i) * outputs;
            const double x = plain->x[from * inputs + i];
            double dx = 0;
            for (size_t o = 0; o < outputs; o++) {
                plain->y[to * outputs + o] += x * plain->weights[w + o];
                plain->weight_gradient[w + o] += x * plain->dy[to * outputs + o];
                dx += plain->dy[to * outputs + o] * plain->weights[w + o];
            }
            plain->dx[from * inputs + i] += dx;
        }
    }
    return pairs;
}

static vn_convolution draw_convolution(layer *l)
{
    const layer_shape *shape = &l->shape;
    vn_convolution convolution = {.pairing = {&l->input.sites, &l->output.sites, .axes = l->link.forward}};
    convolution.input = draw_view(l, l->input.sites.rows, shape->inputs, shape->element);
    convolution.output = draw_view(l, l->output.sites.rows, shape->outputs, shape->element);
    convolution.weights = draw_view(l, vn_window_taps(&shape->window) * shape->inputs, shape->outputs, VN_F32);
    return convolution;
}

/* Returns a hash of the three results. */
static uint64_t check_passes(layer_shape shape, size_t threads, bool by_winograd)
{
    layer l;
    start_layer(&l, shape, threads, 0);
    vn_convolution forward = draw_convolution(&l);
    vn_convolution backward = draw_convolution(&l);
    vn_convolution gradient = {forward.pairing, forward.input, backward.output, .weights = backward.weights};
    backward = (vn_convolution){{&l.output.sites, &l.input.sites, .axes = l.link.backward},
                                gradient.output,
                                backward.input,
                                forward.weights,
                                .transposed = true,
                                .accumulate = true};

    plain_layer plain = {values_of(&l, forward.input),   values_of(&l, forward.weights),
                         values_of(&l, gradient.output), take(&l, forward.output.rows * shape.outputs, sizeof(double)),
                         values_of(&l, backward.output), values_of(&l, gradient.weights)};
    assert_int_equal(run_plainly(&l, &plain), vn_pairs_count(&forward.pairing));
    const vn_cpu_path *path = vn_cpu_path_of(&l.device);
    by_winograd &= !path->multiply_blas && !(path->has_matrix_unit && shape.element == VN_BF16);
    assert_int_equal(vn_winograd_is_taken(&l.device, &forward), by_winograd);

    vn_cpu_convolve(&l.device, &forward);
    vn_cpu_convolve(&l.device, &backward);
    vn_cpu_weight_gradient(&l.device, &gradient);
    compare(&l, "output", forward.output, plain.y);
    compare(&l, "input gradient", backward.output, plain.dx);
    compare(&l, "weight gradient", gradient.weights, plain.weight_gradient);

    uint64_t hash = 0;
    const vn_view results[] = {forward.output, backward.output, gradient.weights};
    for (const vn_view *view = results; view < results + VN_COUNT(results); view++)
        hash = vn_hash(hash, vn_cpu_data(*view), view->rows * view->columns * vn_element_size(view->element));
    vn_pool_free(&l.pool);
    return hash;
}

/* clang-format off */
#define SQUARE {.kernel = {1, 3, 3}, .stride = {1, 1, 1}, .padding = {0, 1, 1}}
#define CUBE {.kernel = {3, 3, 3}, .stride = {1, 1, 1}, .padding = {1, 1, 1}}
/* clang-format on */

static const layer_shape direct_shapes[] = {
    {1, {1, 1, 1}, SQUARE, 1, 1, 1, VN_F32},
    {2, {3, 9, 70}, CUBE, 5, 17, 0.3, VN_F32},
    {1, {2, 5, 9}, CUBE, 32, 112, 0.4, VN_F32},
    {2, {1, 19, 131}, SQUARE, 6, 5, 1, VN_F32}, /* by the narrow method, as the first is */
    {1, {1, 33, 65}, SQUARE, 7, 20, 1, VN_F32},
    {2, {5, 8, 130}, {{3, 3, 2}, {2, 2, 3}, {1, 0, 1}, .transposed = false}, 18, 33, 0.5, VN_F32},
    {1, {1, 9, 20}, {{1, 4, 4}, {1, 4, 4}, {0, 0, 0}, .transposed = true}, 34, 6, 0.6, VN_F32},
    {1, {1, 2, 70}, {{1, 1, 1}, {1, 1, 1}, {0, 0, 0}, .transposed = false}, 1024, 3, 0.9, VN_F32},
    {1, {1, 4, 9}, SQUARE, 16, 16, 0, VN_F32},
};

static const layer_shape winograd_shapes[] = {
    {1, {1, 23, 67}, SQUARE, 16, 16, 1, VN_F32},
    {2, {1, 14, 130}, SQUARE, 32, 16, 0.9, VN_F32},
    {1, {1, 12, 18}, SQUARE, 144, 80, 0.9, VN_F32},
    {1, {1, 16, 29}, {{1, 3, 3}, {1, 1, 1}, {0, 1, 1}, .transposed = true}, 32, 48, 0.9, VN_F32},
    {1, {3, 12, 24}, CUBE, 16, 32, 0.95, VN_F32},
    {1, {5, 11, 19}, {{3, 3, 3}, {2, 1, 1}, {1, 1, 1}, .transposed = false}, 32, 32, 0.9, VN_F32},
};

static void check_shapes(const layer_shape *shapes, size_t count, bool by_winograd)
{
    for (size_t i = 0; i < count; i++) {
        layer_shape halved = shapes[i];
        halved.element = VN_BF16;
        check_passes(halved, 2, by_winograd);
        assert_int_equal(check_passes(shapes[i], 1, by_winograd), check_passes(shapes[i], 5, by_winograd));
    }
}

TEST(direct_passes_equal_a_plain_loop_with_the_same_bits_on_any_threads)
{
    check_shapes(direct_shapes, VN_COUNT(direct_shapes), false);
}

TEST(winograd_passes_equal_a_plain_loop_with_the_same_bits_on_any_threads)
{
    check_shapes(winograd_shapes, VN_COUNT(winograd_shapes), true);
}

/* The background has a region for each parity along each axis. */
static vn_norm draw_norm(layer *l, vn_regions *regions, vn_view rows)
{
    const size_t *extent = l->output.sites.extent;
    *regions = (vn_regions){.grid = vn_dense_sites(1, (size_t[]){2, 2, 2})};
    for (size_t axis = 0; axis < VN_AXES; axis++) {
        regions->region_of[axis] = take(l, extent[axis], sizeof(uint32_t));
        for (size_t i = 0; i < extent[axis]; i++)
            regions->region_of[axis][i] = i % 2;
    }

    vn_norm norm = {.x = {rows, draw_view(l, 8, rows.columns, VN_F32), &l->output.sites, regions},
                    .epsilon = 2,
                    .activation = VN_RELU};
    norm.moments = draw_view(l, 2, rows.columns, VN_F32);
    norm.affine = draw_view(l, 2, rows.columns, VN_F32);
    return norm;
}

static void check_fusion(layer_shape shape)
{
    const size_t projections = 21; /* not a whole strip */
    layer l;
    vn_regions regions;
    start_layer(&l, shape, 2, projections);
    vn_convolution first = draw_convolution(&l);
    first.bias = draw_view(&l, 1, shape.outputs, VN_F32);
    vn_norm norm = draw_norm(&l, &regions, first.output);
    vn_convolution next = {.pairing = {&l.output.sites, &l.output.sites, .axes = NULL}, .input = first.output};
    next.output = draw_view(&l, first.output.rows, projections, VN_F32);
    next.weights = draw_view(&l, shape.outputs, projections, VN_F32);
    next.bias = draw_view(&l, 1, projections, VN_F32);

    vn_cpu_convolve(&l.device, &first);
    vn_cpu_norm_activate(&l.device, &norm, &(vn_tensor){.rows = first.output});
    vn_cpu_convolve(&l.device, &next);
    const double *activated = values_of(&l, first.output);
    const double *projected = values_of(&l, next.output);

    first.norm = &norm;
    first.output = draw_view(&l, first.output.rows, shape.outputs, VN_F32);
    vn_cpu_convolve(&l.device, &first);
    compare(&l, "activated output", first.output, activated);

    first.next = &next;
    first.output.buffer = next.input.buffer = NULL;
    next.output = draw_view(&l, first.output.rows, projections, VN_F32);
    vn_cpu_convolve(&l.device, &first);
    compare(&l, "projected output", next.output, projected);
    vn_pool_free(&l.pool);
}

TEST(a_norm_and_a_projection_in_the_tile_equal_kernels_of_their_own)
{
    for (size_t i = 0; i < VN_COUNT(direct_shapes); i++)
        check_fusion(direct_shapes[i]);
    for (size_t i = 0; i < VN_COUNT(winograd_shapes); i++)
        check_fusion(winograd_shapes[i]);
}

TEST(winograd_tiles_cover_each_active_site_once)
{
    for (size_t round = 0; round < 60; round++) {
        layer l = {.shape = {.samples = 2, .fill = (double)(round % 6) / 5},
                   .random = vn_random_stream(round, "tiles", 0)};
        grid g = draw_grid(&l, (size_t[]){1 + round % 2, 1 + round % 7, 59 + 3 * round});
        uint8_t *covered = take(&l, g.sites.rows, 1);

        for (vn_winograd_walk walk = {.sites = &g.sites}; vn_winograd_next(&walk);) {
            uint32_t rows[VN_WINOGRAD_SIDE * VN_WINOGRAD_SIDE];
            assert_true(vn_winograd_rows(&g.sites, walk.tile, VN_WINOGRAD_SIDE, rows));
            for (size_t i = 0; i < VN_COUNT(rows); i++)
                if (rows[i] != VN_NONE)
                    covered[rows[i]]++;
        }
        for (size_t row = 0; row < g.sites.rows; row++)
            assert_int_equal(covered[row], 1);
        vn_pool_free(&l.pool);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(direct_passes_equal_a_plain_loop_with_the_same_bits_on_any_threads),
        cmocka_unit_test(winograd_passes_equal_a_plain_loop_with_the_same_bits_on_any_threads),
        cmocka_unit_test(a_norm_and_a_projection_in_the_tile_equal_kernels_of_their_own),
        cmocka_unit_test(winograd_tiles_cover_each_active_site_once),
    };
    int failed = run_on_every_path(tests, VN_COUNT(tests));
    stand_in = &wide_path;
    return failed + cmocka_run_group_tests_name(stand_in->name, tests, NULL, NULL);
}
