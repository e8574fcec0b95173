/* The public sparse layers, against loops over dense tensors. Each linear layer's backward pass is held to be the
 * adjoint of its forward pass. tests/python/test_torch.py holds whole networks to PyTorch. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/random.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"
#include "voxelnet/sparse.h"

enum {
    SAMPLES = 2,
    DEPTH = 5,
    HEIGHT = 6,
    WIDTH = 67,
    CELLS = SAMPLES * DEPTH * HEIGHT * WIDTH,
    CHANNELS = 3,
};

static const vn_sparse_shape GRID = {SAMPLES, .extent = {DEPTH, HEIGHT, WIDTH}};
static vn_error error;
static vn_pool pool;
static uint64_t draws;

static size_t below(size_t end)
{
    return vn_mix(++draws) % end;
}

static float *random_floats(size_t count)
{
    float *values = vn_pool_take(&pool, count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)below(2001) / 1000 - 1;
    return values;
}

static float *zeros(size_t count)
{
    return vn_pool_take(&pool, count, sizeof(float));
}

static double dot(const float *a, const float *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

static vn_sparse_shape shape_of(const vn_sparse_sites *sites)
{
    vn_sparse_shape shape;
    assert_ok(vn_sparse_sites_shape(sites, &shape, &error));
    return shape;
}

static size_t floats_of(const vn_sparse_sites *sites)
{
    return (shape_of(sites).rows + shape_of(sites).background_rows) * CHANNELS;
}

static size_t dense_floats(const vn_sparse_sites *sites)
{
    const vn_sparse_shape shape = shape_of(sites);
    return shape.samples * shape.extent[0] * shape.extent[1] * shape.extent[2] * CHANNELS;
}

/* In no order. */
static vn_sparse_sites *random_sites(size_t rows)
{
    int32_t indices[CELLS][4];
    const size_t first = below(CELLS);
    for (size_t row = 0; row < rows; row++) {
        const int32_t cell = (int32_t)((first + row * 1009) % CELLS);
        memcpy(indices[row],
               (int32_t[]){cell / (DEPTH * HEIGHT * WIDTH), cell / (HEIGHT * WIDTH) % DEPTH, cell / WIDTH % HEIGHT,
                           cell % WIDTH},
               sizeof *indices);
    }
    vn_sparse_shape shape = GRID;
    shape.rows = rows;
    vn_sparse_sites *sites;
    assert_ok(vn_sparse_sites_create(&shape, rows ? indices[0] : NULL, &sites, &error));

    int32_t listed[CELLS][4];
    assert_ok(vn_sparse_sites_list(sites, listed[0], NULL, &error));
    assert_memory_equal(listed, indices, rows * sizeof *indices);
    return sites;
}

static vn_sparse_tensor random_tensor(const vn_sparse_sites *sites)
{
    return (vn_sparse_tensor){sites, CHANNELS, random_floats(floats_of(sites)),
                              .gradient = random_floats(floats_of(sites))};
}

static float *dense_of(const vn_sparse_tensor *x)
{
    float *dense = zeros(dense_floats(x->sites));
    assert_ok(vn_sparse_to_dense(NULL, x, VN_CHANNELS_LAST, dense, &error));
    return dense;
}

static vn_rulebook_options random_window(vn_rulebook_kind kind)
{
    vn_rulebook_options window = {.kind = kind};
    for (size_t axis = 0; axis < 3; axis++) {
        window.kernel[axis] = 1 + below(3);
        window.stride[axis] = 1 + below(2);
        window.dilation[axis] = 1 + below(2);
        window.padding[axis] = below(3);
    }
    return window;
}

/* Adds the products of one output site of a dense convolution; if it is transposed, those of one input site. */
static void add_products(const vn_rulebook_options *window, const float *weights, const vn_sparse_shape shapes[2],
                         size_t site, float *const dense[2])
{
    const size_t *taps = window->kernel;
    const bool back = window->transposed;
    for (size_t tap = 0; tap < taps[0] * taps[1] * taps[2]; tap++) {
        const size_t *near = shapes[!back].extent;
        const size_t *far = shapes[back].extent;
        const size_t at[] = {site / near[2] / near[1] % near[0], site / near[2] % near[1], site % near[2]};
        const size_t taken[] = {tap / taps[2] / taps[1], tap / taps[2] % taps[1], tap % taps[2]};
        size_t other = site / near[2] / near[1] / near[0];
        bool inside = true;
        for (size_t axis = 0; axis < 3; axis++) {
            size_t place =
                at[axis] * window->stride[axis] + taken[axis] * window->dilation[axis] - window->padding[axis];
            inside &= place < far[axis];
            other = other * far[axis] + place;
        }

        const size_t input = back ? site : other;
        const size_t output = back ? other : site;
        for (size_t i = 0; inside && i < (size_t)CHANNELS * CHANNELS; i++)
            dense[1][output * CHANNELS + i % CHANNELS] +=
                dense[0][input * CHANNELS + i / CHANNELS] * weights[tap * CHANNELS * CHANNELS + i];
    }
}

static void assert_is_dense_convolution(const vn_rulebook_options *window, const vn_sparse_convolution *layer,
                                        const vn_sparse_tensor *x, const vn_sparse_tensor *y)
{
    float *expected = zeros(dense_floats(y->sites));
    for (size_t i = 0; i < dense_floats(y->sites); i++)
        expected[i] = layer->bias[i % CHANNELS];
    const vn_sparse_shape shapes[] = {shape_of(x->sites), shape_of(y->sites)};
    float *const dense[] = {dense_of(x), expected};
    const size_t sites = dense_floats((window->transposed ? x : y)->sites) / CHANNELS;
    for (size_t site = 0; site < sites; site++)
        add_products(window, layer->weights, shapes, site, dense);

    const bool exact = shapes[1].background_rows;
    vn_sparse_tensor wanted = random_tensor(y->sites);
    if (!exact)
        assert_ok(vn_sparse_from_dense(NULL, &wanted, VN_CHANNELS_LAST, expected, &error));
    const float *actual = exact ? dense_of(y) : y->values;
    for (size_t i = exact ? dense_floats(y->sites) : floats_of(y->sites); i-- > 0;)
        assert_near(actual[i], (exact ? expected : wanted.values)[i], 1e-4);
}

/* It runs in a workspace of just the size that it asks for. `as_dense` is the window of the same dense layer. */
static vn_rulebook *check_convolution(const vn_sparse_sites *input, vn_rulebook_options options,
                                      vn_rulebook_options as_dense, const vn_sparse_sites **output)
{
    vn_sparse_context context = {.threads = 1 + below(2)};
    vn_rulebook *rulebook;
    assert_ok(vn_rulebook_create(&context, input, &options, &rulebook, output, &error));
    assert_ok(vn_sparse_workspace_size(&context, rulebook, CHANNELS, CHANNELS, &context.workspace_size, &error));
    context.workspace = (char *)vn_pool_take(&pool, context.workspace_size + 1, 1) + 1;

    const size_t count = options.kernel[0] * options.kernel[1] * options.kernel[2] * CHANNELS * CHANNELS;
    const vn_sparse_convolution layer = {rulebook, random_floats(count), random_floats(CHANNELS), zeros(count),
                                         .bias_gradient = zeros(CHANNELS)};
    const vn_sparse_tensor x = random_tensor(input);
    const vn_sparse_tensor y = random_tensor(*output);
    assert_ok(vn_sparse_convolve(&context, &layer, &x, &y, &error));
    assert_is_dense_convolution(&as_dense, &layer, &x, &y);

    assert_ok(vn_sparse_convolve_backward(&context, &layer, &x, &y, &error));
    const double product =
        dot(y.values, y.gradient, floats_of(y.sites)) - dot(layer.bias, layer.bias_gradient, CHANNELS);
    assert_near(dot(x.values, x.gradient, floats_of(input)), product, 1e-3);
    assert_near(dot(layer.weights, layer.weight_gradient, count), product, 1e-3);
    return rulebook;
}

TEST(each_kind_of_convolution_is_the_dense_one_at_its_sites)
{
    for (size_t round = 0; round < 8; round++) {
        vn_sparse_sites *sites = random_sites((size_t[]){300, 0, 1, 2500}[round % 4]);
        const vn_sparse_sites *output;
        vn_rulebook *made[5];

        vn_rulebook_options window = {VN_SPARSE_SUBMANIFOLD, {3, 1, 5}, {1, 1, 1}, .dilation = {1, 1, 2}};
        vn_rulebook_options dense = {.kernel = {3, 1, 5}, {1, 1, 1}, {1, 1, 2}, .padding = {1, 0, 4}};
        made[0] = check_convolution(sites, window, dense, &output);
        assert_ptr_equal(output, sites);

        window = dense = random_window(VN_SPARSE_REGULAR);
        made[1] = check_convolution(sites, window, dense, &output);
        window.kind = VN_SPARSE_INVERSE;
        window.target = sites;
        dense.transposed = true;
        made[2] = check_convolution(output, window, dense, &output);
        assert_ptr_equal(output, sites);

        window = random_window(VN_SPARSE_EXACT);
        made[3] = check_convolution(sites, window, window, &output);
        window = random_window(VN_SPARSE_EXACT);
        window.transposed = round % 2;
        for (size_t axis = 0; axis < 3; axis++)
            window.padding[axis] = window.transposed ? 0 : 2;
        made[4] = check_convolution(output, window, window, &output);

        for (size_t i = 0; i < VN_COUNT(made); i++)
            vn_rulebook_free(made[i]);
        vn_sparse_sites_free(sites);
        vn_pool_free(&pool);
    }
}

/* Every site of a grid of one sample and one plane, from `first_x` on. */
static vn_sparse_sites *block_of_sites(size_t height, size_t width, size_t first_x)
{
    const vn_sparse_shape shape = {1, .extent = {1, height, width}, .rows = height * (width - first_x)};
    int32_t(*indices)[4] = vn_pool_take(&pool, shape.rows, sizeof *indices);
    for (size_t row = 0; row < shape.rows; row++) {
        indices[row][2] = (int32_t)(row / (width - first_x));
        indices[row][3] = (int32_t)(row % (width - first_x) + first_x);
    }
    vn_sparse_sites *sites;
    assert_ok(vn_sparse_sites_create(&shape, indices[0], &sites, &error));
    return sites;
}

/* The layer is wide and full enough for Winograd's method, and the target's lines end with a word of their bitmap. */
TEST(sites_in_the_end_padding_of_an_inverse_layer_get_no_gradient)
{
    const size_t channels = 64;
    const size_t lines = 128;
    vn_sparse_sites *target = block_of_sites(lines, 64, 0);
    vn_sparse_sites *padding = block_of_sites(lines, 81, 65);
    const vn_rulebook_options options = {VN_SPARSE_INVERSE, .kernel = {1, 3, 3}, .padding = {0, 1, 1},
                                         .end_padding = {0, 0, 17}, .target = target};
    vn_rulebook *rulebook;
    const vn_sparse_sites *output;
    assert_ok(vn_rulebook_create(NULL, padding, &options, &rulebook, &output, &error));

    const size_t count = shape_of(padding).rows * channels;
    const vn_sparse_convolution layer = {rulebook, .weights = random_floats(9 * channels * channels)};
    const vn_sparse_tensor x = {padding, channels, .gradient = random_floats(count)};
    const vn_sparse_tensor y = {output, channels, .gradient = random_floats(shape_of(output).rows * channels)};
    assert_ok(vn_sparse_convolve_backward(NULL, &layer, &x, &y, &error));
    assert_near(dot(x.gradient, x.gradient, count), 0, 0);

    vn_rulebook_free(rulebook);
    vn_sparse_sites_free(padding);
    vn_sparse_sites_free(target);
    vn_pool_free(&pool);
}

/* Some unsorted sites, and those that an exact 3x3x3 layer makes of them. */
typedef struct {
    vn_sparse_sites *sites;
    const vn_sparse_sites *exact;
    vn_rulebook *rulebook;
} fixture;

static fixture set_up(void)
{
    fixture f = {.sites = random_sites(100)};
    const vn_rulebook_options cube = {VN_SPARSE_EXACT, {3, 3, 3}, .padding = {1, 1, 1}};
    assert_ok(vn_rulebook_create(NULL, f.sites, &cube, &f.rulebook, &f.exact, &error));
    return f;
}

static void tear_down(const fixture *f)
{
    vn_rulebook_free(f->rulebook);
    vn_sparse_sites_free(f->sites);
    vn_pool_free(&pool);
}

static void check_line_of_sites(const vn_rulebook_options *window, size_t width)
{
    int32_t indices[5 * WIDTH][4] = {0};
    bool active[WIDTH];
    vn_sparse_shape shape = {1, .extent = {1, 1, width}};
    for (size_t x = 0; x < width; x++)
        if ((active[x] = below(2)))
            indices[shape.rows++][3] = (int32_t)x;

    vn_sparse_sites *sites;
    vn_rulebook *rulebook;
    const vn_sparse_sites *reached;
    assert_ok(vn_sparse_sites_create(&shape, indices[0], &sites, &error));
    assert_ok(vn_rulebook_create(NULL, sites, window, &rulebook, &reached, &error));
    assert_ok(vn_sparse_sites_list(reached, indices[0], NULL, &error));
    size_t rows = 0;
    for (size_t x = 0; x < shape_of(reached).extent[2]; x++) {
        bool meets = false;
        for (size_t tap = 0; tap < window->kernel[2]; tap++) {
            const size_t source = x * window->stride[2] + tap * window->dilation[2] - window->padding[2];
            meets |= source < width && active[source];
        }
        if (meets)
            assert_int_equal(indices[rows++][3], x);
    }
    assert_int_equal(shape_of(reached).rows, rows);
    vn_rulebook_free(rulebook);
    vn_sparse_sites_free(sites);
}

TEST(every_small_window_reaches_just_the_sites_that_it_meets)
{
    for (size_t i = 0; i < 4 * 4 * 4 * 5; i++) {
        const vn_rulebook_options window = {VN_SPARSE_REGULAR, .kernel = {1, 1, 1 + i % 4},
                                            .stride = {1, 1, 1 + i / 4 % 4}, .dilation = {1, 1, 1 + i / 16 % 4},
                                            .padding = {0, 0, i / 64}};
        const size_t least = (window.kernel[2] - 1) * window.dilation[2] + 1;
        for (size_t width = least; width <= WIDTH; width += 1 + width / 16)
            check_line_of_sites(&window, width);
    }
}

TEST(both_dense_orders_agree_and_their_gradients_are_their_adjoints)
{
    const fixture f = set_up();
    for (size_t round = 0; round < 4; round++) {
        vn_sparse_tensor x = random_tensor(round % 2 ? f.exact : f.sites);
        const vn_dense_order order = round / 2 ? VN_CHANNELS_FIRST : VN_CHANNELS_LAST;
        const size_t count = dense_floats(x.sites);
        const size_t volume = CELLS / SAMPLES;
        const float *last = dense_of(&x);
        float *dense = random_floats(count);
        assert_ok(vn_sparse_to_dense(NULL, &x, order, dense, &error));
        for (size_t i = 0; order == VN_CHANNELS_FIRST && i < count; i++)
            assert_near(dense[i],
                        last[(i / volume / CHANNELS * volume + i % volume) * CHANNELS + i / volume % CHANNELS], 0);

        const float *gradient = random_floats(count);
        for (int calls = 1; calls <= 2; calls++, x.accumulate = true) {
            assert_ok(vn_sparse_to_dense_backward(NULL, &x, order, gradient, &error));
            assert_near(dot(x.values, x.gradient, floats_of(x.sites)), calls * dot(dense, gradient, count), 1e-3);
        }
    }
    tear_down(&f);
}

TEST(a_dense_tensor_comes_back_from_its_sites)
{
    const fixture f = set_up();
    const vn_sparse_tensor x = random_tensor(f.sites);
    for (size_t row = 0; row < 100; row++) /* each channel must be looked at */
        for (size_t c = 0; c < CHANNELS; c++)
            x.values[row * CHANNELS + c] = c == row % CHANNELS ? (float)row + 1 : 0;

    for (vn_dense_order order = VN_CHANNELS_LAST; order <= VN_CHANNELS_FIRST; order++) {
        float *dense = zeros(dense_floats(f.sites));
        vn_sparse_sites *found;
        assert_ok(vn_sparse_to_dense(NULL, &x, order, dense, &error));
        assert_ok(vn_sparse_sites_find(&GRID, CHANNELS, order, dense, &found, &error));
        assert_int_equal(shape_of(found).rows, 100);

        const vn_sparse_tensor y = random_tensor(found);
        assert_ok(vn_sparse_from_dense(NULL, &y, order, dense, &error));
        assert_memory_equal(dense_of(&y), dense_of(&x), dense_floats(found) * sizeof(float));
        vn_sparse_sites_free(found);
    }
    tear_down(&f);
}

TEST(a_sum_is_the_dense_sum_and_only_a_wider_target_takes_it)
{
    const fixture f = set_up();
    const vn_sparse_tensor x = random_tensor(f.sites);
    const vn_sparse_tensor y = random_tensor(f.exact);
    const float *before = dense_of(&y);
    const double product = dot(y.values, y.gradient, floats_of(y.sites));
    vn_rulebook *sum;
    const vn_sparse_sites *output;
    vn_rulebook_options options = {VN_SPARSE_SUM, .target = f.sites};
    assert_fails(vn_rulebook_create(NULL, f.exact, &options, &sum, &output, &error), VN_BAD_INPUT, "cannot hold");
    options.target = f.exact;
    assert_ok(vn_rulebook_create(NULL, f.sites, &options, &sum, &output, &error));

    assert_ok(vn_sparse_add(NULL, sum, &x, &y, &error));
    const float *term = dense_of(&x);
    const float *after = dense_of(&y);
    for (size_t i = 0; i < (size_t)CELLS * CHANNELS; i++)
        assert_near(after[i], before[i] + term[i], 1e-6);
    assert_ok(vn_sparse_add_backward(NULL, sum, &x, &y, &error));
    assert_near(dot(x.values, x.gradient, floats_of(x.sites)), dot(y.values, y.gradient, floats_of(y.sites)) - product,
                1e-4);
    vn_rulebook_free(sum);
    tear_down(&f);
}

TEST(a_norm_spans_every_site_of_an_exact_tensor_and_its_gradient_is_the_slope)
{
    const fixture f = set_up();
    const vn_sparse_tensor x = random_tensor(f.exact);
    const vn_sparse_tensor y = random_tensor(f.exact);
    const size_t count = floats_of(f.exact);
    const vn_sparse_norm layer = {random_floats(6), zeros(6), zeros(6), zeros(6), .momentum = 0.5F, .epsilon = 1e-3F};
    assert_ok(vn_sparse_normalise(NULL, &layer, &x, &y, &error));
    assert_ok(vn_sparse_normalise_backward(NULL, &layer, &x, &y, &error));

    const float *dense = dense_of(&x);
    double mean = 0;
    for (size_t site = 0; site < CELLS; site++)
        mean += dense[site * CHANNELS] / (double)CELLS;
    assert_near(layer.moments[0], mean, 1e-6);
    assert_near(layer.running[0], mean / 2, 1e-6);

    const float *direction = random_floats(count);
    double sides[2];
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < count; i++)
            x.values[i] += (side ? 2e-3F : -1e-3F) * direction[i];
        assert_ok(vn_sparse_normalise(NULL, &layer, &x, &y, &error));
        sides[side] = dot(y.values, y.gradient, count);
    }
    assert_near(dot(x.gradient, direction, count), (sides[1] - sides[0]) / 2e-3, 0.05);
    tear_down(&f);
}

TEST(max_pooling_keeps_negative_maxima_and_gives_ties_the_gradient)
{
    vn_sparse_sites *sites;
    const vn_sparse_sites *output;
    vn_rulebook *rulebook;
    const int32_t indices[] = {0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 1};
    assert_ok(vn_sparse_sites_create(&(vn_sparse_shape){1, {1, 1, 6}, .rows = 4}, indices, &sites, &error));
    const vn_rulebook_options halving = {VN_SPARSE_REGULAR, {1, 1, 2}, .stride = {1, 1, 2}};
    assert_ok(vn_rulebook_create(NULL, sites, &halving, &rulebook, &output, &error));

    const vn_sparse_tensor x = {sites, 1, (float[]){7, -3, 7, -2}, .gradient = (float[]){9, 9, 9, 9}};
    const vn_sparse_tensor y = {output, 1, (float[2]){0}, .gradient = (float[]){4, 5}};
    assert_ok(vn_sparse_max_pool(NULL, rulebook, &x, &y, &error));
    assert_ok(vn_sparse_max_pool_backward(NULL, rulebook, &x, &y, &error));
    assert_memory_equal(y.values, ((float[]){-2, 7}), 2 * sizeof(float));
    assert_memory_equal(x.gradient, ((float[]){5, 0, 5, 4}), 4 * sizeof(float));
    vn_rulebook_free(rulebook);
    vn_sparse_sites_free(sites);
}

#define assert_refused(call, words) assert_fails(call, VN_BAD_INPUT, words)

TEST(bad_sites_and_rulebooks_are_refused)
{
    const fixture f = set_up();
    vn_sparse_sites *sites;
    vn_sparse_shape two = {1, {2, 2, 2}, .rows = 2};
    assert_refused(vn_sparse_sites_create(NULL, NULL, &sites, &error), "`shape` is NULL");
    assert_refused(vn_sparse_sites_create(&two, NULL, NULL, &error), "`sites` is NULL");
    assert_refused(vn_sparse_sites_create(&two, NULL, &sites, &error), "`indices` is NULL");
    assert_refused(vn_sparse_sites_create(&two, (int32_t[8]){0}, &sites, &error), "rows 0 and 1");
    assert_refused(vn_sparse_sites_create(&two, (int32_t[8]){[6] = 2}, &sites, &error), "its y is 2");
    assert_refused(vn_sparse_sites_create(&(vn_sparse_shape){SIZE_MAX, .extent = {2, 2, 2}}, NULL, &sites, &error),
                   "2^27");
    assert_refused(vn_sparse_sites_create(&(vn_sparse_shape){1, {2, 2, 2}, .rows = SIZE_MAX}, NULL, &sites, &error),
                   "2^31");
    assert_refused(vn_sparse_sites_find(&two, 1, VN_CHANNELS_LAST, NULL, &sites, &error), "`dense` is NULL");
    assert_refused(vn_sparse_sites_find(&two, 1, (vn_dense_order)2, zeros(1), &sites, &error), "no order");
    assert_refused(vn_sparse_sites_shape(NULL, &two, &error), "NULL");
    assert_refused(vn_sparse_sites_shape(f.sites, NULL, &error), "NULL");
    assert_refused(vn_sparse_sites_list(NULL, NULL, NULL, &error), "NULL");
    assert_refused(vn_sparse_sites_list(f.sites, NULL, (int32_t[100]){0}, &error), "no background");

    const struct {
        vn_rulebook_options options;
        const char *words;
    } cases[] = {
        {{.kind = (vn_rulebook_kind)9}, "no kind"},
        {{VN_SPARSE_SUBMANIFOLD, .kernel = {2}}, "odd kernel"},
        {{VN_SPARSE_SUBMANIFOLD, .transposed = true}, "transposed"},
        {{VN_SPARSE_REGULAR, .kernel = {SIZE_MAX}}, "128 taps"},
        {{VN_SPARSE_REGULAR, .dilation = {SIZE_MAX}}, "16,384"},
        {{VN_SPARSE_REGULAR, .padding = {16384}}, "16,384"},
        {{VN_SPARSE_REGULAR, .kernel = {6}}, "no output"},
        {{VN_SPARSE_REGULAR, .reserved = {1}}, "options"},
        {{.kind = VN_SPARSE_INVERSE}, "need a target"},
        {{VN_SPARSE_INVERSE, .kernel = {2}, .target = f.sites}, "does not lead"},
        {{VN_SPARSE_INVERSE, .target = f.exact}, "no background"},
        {{VN_SPARSE_SUM, .kernel = {3}, .target = f.sites}, "no window"},
    };
    vn_rulebook *rulebook;
    const vn_sparse_sites *output;
    const vn_rulebook_options plain = {0};
    for (size_t i = 0; i < VN_COUNT(cases); i++)
        assert_refused(vn_rulebook_create(NULL, f.sites, &cases[i].options, &rulebook, &output, &error),
                       cases[i].words);
    assert_refused(vn_rulebook_create(NULL, f.exact, &plain, &rulebook, &output, &error), "only exact");
    assert_refused(vn_rulebook_create(NULL, NULL, &plain, &rulebook, &output, &error), "`input` is NULL");
    assert_refused(vn_rulebook_create(NULL, f.sites, NULL, &rulebook, &output, &error), "`options` is NULL");
    assert_refused(vn_rulebook_create(NULL, f.sites, &plain, NULL, &output, &error), "`rulebook` is NULL");
    assert_refused(vn_rulebook_create(NULL, f.sites, &plain, &rulebook, NULL, &error), "`output` is NULL");
    vn_rulebook_free(NULL);
    vn_sparse_sites_free(NULL);
    tear_down(&f);
}

static void assert_every_layer_refuses(const vn_sparse_context *context, const vn_rulebook *rulebook,
                                       const vn_sparse_tensor *x, const vn_sparse_tensor *y, const char *words)
{
    const vn_sparse_convolution convolution = {rulebook, zeros(9), .weight_gradient = zeros(9)};
    const vn_sparse_norm norm = {.relu = true};
    assert_refused(vn_sparse_convolve(context, &convolution, x, y, &error), words);
    assert_refused(vn_sparse_convolve_backward(context, &convolution, x, y, &error), words);
    assert_refused(vn_sparse_normalise(context, &norm, x, y, &error), words);
    assert_refused(vn_sparse_normalise_backward(context, &norm, x, y, &error), words);
    assert_refused(vn_sparse_max_pool(context, rulebook, x, y, &error), words);
    assert_refused(vn_sparse_max_pool_backward(context, rulebook, x, y, &error), words);
    assert_refused(vn_sparse_add(context, rulebook, x, y, &error), words);
    assert_refused(vn_sparse_add_backward(context, rulebook, x, y, &error), words);
}

TEST(bad_arguments_to_layers_are_refused)
{
    const fixture f = set_up();
    vn_rulebook *same;
    const vn_sparse_sites *output;
    assert_ok(vn_rulebook_create(NULL, f.sites, &(vn_rulebook_options){0}, &same, &output, &error));
    const vn_sparse_tensor x = random_tensor(f.sites);
    const vn_sparse_tensor y = random_tensor(f.sites);
    const vn_sparse_tensor exact = random_tensor(f.exact);
    assert_every_layer_refuses(NULL, same, NULL, &y, "`x` is NULL");
    assert_every_layer_refuses(NULL, same, &x, NULL, "`y` is NULL");
    assert_every_layer_refuses(NULL, same, &(vn_sparse_tensor){0}, &y, "x->sites is NULL");
    assert_every_layer_refuses(NULL, same, &x, &(vn_sparse_tensor){f.sites, .channels = CHANNELS}, "is NULL");
    assert_every_layer_refuses(NULL, same, &x, &(vn_sparse_tensor){f.sites, .channels = 1025}, "1,024");
    assert_every_layer_refuses(NULL, same, &x, &exact, "other sites");
    assert_every_layer_refuses(&(vn_sparse_context){.threads = SIZE_MAX}, same, &x, &y, "threads");
    assert_every_layer_refuses(&(vn_sparse_context){.reserved = {1}}, same, &x, &y, "context");

    const vn_sparse_convolution layer = {same, .weights = zeros(9)};
    const vn_sparse_context small = {.workspace = zeros(1), .workspace_size = 4};
    assert_fails(vn_sparse_convolve(&small, &layer, &x, &y, &error), VN_NO_MEMORY, "has 4 bytes");
    assert_refused(vn_sparse_convolve(NULL, NULL, &x, &y, &error), "`layer` is NULL");
    assert_refused(vn_sparse_convolve(NULL, &(vn_sparse_convolution){.rulebook = same}, &x, &y, &error), "weights");
    assert_refused(vn_sparse_convolve(NULL, &layer, &x, &x, &error), "in place");
    assert_refused(vn_sparse_normalise(NULL, NULL, &x, &y, &error), "`layer` is NULL");
    assert_refused(vn_sparse_normalise(NULL, &(vn_sparse_norm){.affine = zeros(6)}, &x, &y, &error), "moments");
    assert_refused(vn_sparse_normalise(NULL, &(vn_sparse_norm){.epsilon = NAN}, &x, &y, &error), "epsilon");
    const vn_sparse_norm norm = {zeros(6), .moments = zeros(6)};
    assert_refused(vn_sparse_normalise_backward(NULL, &norm, &x, &x, &error), "overwritten");
    assert_refused(vn_sparse_max_pool(NULL, f.rulebook, &x, &exact, &error), "regular");
    assert_refused(vn_sparse_add(NULL, NULL, &x, &y, &error), "`rulebook` is NULL");
    assert_refused(vn_sparse_to_dense(NULL, NULL, VN_CHANNELS_LAST, x.values, &error), "`x` is NULL");
    assert_refused(vn_sparse_to_dense(NULL, &x, (vn_dense_order)2, x.values, &error), "no order");
    assert_refused(vn_sparse_to_dense_backward(NULL, &x, VN_CHANNELS_LAST, NULL, &error), "`dense_gradient` is NULL");
    assert_refused(vn_sparse_from_dense(NULL, &exact, VN_CHANNELS_LAST, x.values, &error), "background");
    assert_refused(vn_sparse_workspace_size(NULL, NULL, 1, 1, &(size_t){0}, &error), "NULL");
    assert_refused(vn_sparse_workspace_size(NULL, same, 1, 1, NULL, &error), "NULL");
    assert_refused(vn_sparse_workspace_size(NULL, same, 0, 1, &(size_t){0}, &error), "channels");
    assert_int_equal(vn_sparse_convolve(NULL, &layer, &x, &x, NULL), VN_BAD_INPUT);
    vn_rulebook_free(same);
    tear_down(&f);
}

static const vn_sparse_voxeliser VOXELISER = {{0, -40, 0, 1, 40, 1}, {1, 0.2F, 1}, 3, 2, .max_points = 2};
static const float POINTS[][3] = {{0, 1, 0},    {0, 39.999996F, 0}, {0, -40, 0}, {NAN, 0, 0},
                                  {0.5F, 1, 0}, {0, 5, 0},          {0.7F, 1, 0}};

TEST(the_voxeliser_keeps_the_first_voxels_and_their_first_points)
{
    vn_sparse_voxels voxels = {random_floats(12), (int32_t[6]){0}, (int32_t[2]){0}, .voxel_of = (int32_t[7]){0}};
    assert_ok(vn_sparse_voxelise(&VOXELISER, POINTS[0], VN_COUNT(POINTS), &voxels, &error));
    assert_memory_equal(voxels.points, ((float[12]){0, 1, 0, 0.5F, 1, 0, 0, -40}), 12 * sizeof(float));
    assert_memory_equal(voxels.cells, ((int32_t[6]){0, 205}), 6 * sizeof(int32_t));
    assert_memory_equal(voxels.counts, ((int32_t[]){2, 1}), 2 * sizeof(int32_t));
    assert_memory_equal(voxels.voxel_of, ((int32_t[]){0, -1, 1, -1, 0, -1, 0}), 7 * sizeof(int32_t));

    vn_sparse_voxeliser flat = VOXELISER;
    flat.size[2] = 0;
    assert_refused(vn_sparse_voxelise(&flat, NULL, 0, &voxels, &error), "along z");
    assert_refused(vn_sparse_voxelise(&(vn_sparse_voxeliser){0}, NULL, 0, &voxels, &error), "features");
    assert_refused(vn_sparse_voxelise(NULL, NULL, 0, &voxels, &error), "`voxeliser` is NULL");
    assert_refused(vn_sparse_voxelise(&VOXELISER, NULL, 1, &voxels, &error), "`points` is NULL");
    assert_refused(vn_sparse_voxelise(&VOXELISER, NULL, 0, NULL, &error), "`voxels` is NULL");
    vn_pool_free(&pool);
}

static vn_status make_everything(void *kind, vn_error *failure)
{
    VN_TRY(vn_sparse_voxelise(&VOXELISER, POINTS[0], VN_COUNT(POINTS), &(vn_sparse_voxels){0}, failure));
    vn_sparse_sites *sites;
    VN_TRY(vn_sparse_sites_find(&(vn_sparse_shape){1, .extent = {1, 7, 3}}, 1, VN_CHANNELS_LAST, POINTS[0], &sites,
                                failure));

    vn_rulebook *rulebook;
    const vn_sparse_sites *output;
    const vn_rulebook_options options = {*(vn_rulebook_kind *)kind, .kernel = {1, 3, 3}};
    vn_status status = vn_rulebook_create(NULL, sites, &options, &rulebook, &output, failure);
    if (status == VN_OK)
        status = vn_sparse_convolve(NULL, &(vn_sparse_convolution){rulebook, .weights = POINTS[0]},
                                    &(vn_sparse_tensor){sites, 1, .values = (float[21]){0}},
                                    &(vn_sparse_tensor){output, 1, .values = (float[21]){0}}, failure);
    vn_rulebook_free(rulebook);
    vn_sparse_sites_free(sites);
    return status;
}

TEST(a_failed_allocation_is_reported_and_leaks_nothing)
{
    for (vn_rulebook_kind kind = VN_SPARSE_SUBMANIFOLD; kind <= VN_SPARSE_EXACT; kind++)
        assert_true(fail_each(FAULT_ALLOCATION, make_everything, NULL, &kind) > 20);
}

static vn_status densify_on_three_threads(void *unused, vn_error *failure)
{
    (void)unused;
    const vn_sparse_shape shape = {1, .extent = {1, 300, 300}};
    static float dense[300 * 300];
    vn_sparse_sites *sites;
    vn_status status = vn_sparse_sites_create(&shape, NULL, &sites, failure);
    if (status == VN_OK)
        status = vn_sparse_to_dense(&(vn_sparse_context){.threads = 3}, &(vn_sparse_tensor){sites, .channels = 1},
                                    VN_CHANNELS_LAST, dense, failure);
    vn_sparse_sites_free(sites);
    return status;
}

TEST(a_thread_that_cannot_start_is_reported)
{
    assert_int_equal(fail_each_thread(densify_on_three_threads, NULL), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_convolution_is_the_dense_one_at_its_sites),
        cmocka_unit_test(sites_in_the_end_padding_of_an_inverse_layer_get_no_gradient),
        cmocka_unit_test(every_small_window_reaches_just_the_sites_that_it_meets),
        cmocka_unit_test(both_dense_orders_agree_and_their_gradients_are_their_adjoints),
        cmocka_unit_test(a_dense_tensor_comes_back_from_its_sites),
        cmocka_unit_test(a_sum_is_the_dense_sum_and_only_a_wider_target_takes_it),
        cmocka_unit_test(a_norm_spans_every_site_of_an_exact_tensor_and_its_gradient_is_the_slope),
        cmocka_unit_test(max_pooling_keeps_negative_maxima_and_gives_ties_the_gradient),
        cmocka_unit_test(bad_sites_and_rulebooks_are_refused),
        cmocka_unit_test(bad_arguments_to_layers_are_refused),
        cmocka_unit_test(the_voxeliser_keeps_the_first_voxels_and_their_first_points),
        cmocka_unit_test(a_failed_allocation_is_reported_and_leaks_nothing),
        cmocka_unit_test(a_thread_that_cannot_start_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
