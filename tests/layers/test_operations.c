/* Every operation against the dense network. Layers with parameters come before it, so that its input gradient counts.
 * The group's state is the table of kernels. */
#include <math.h>
#include <stdlib.h>

#include "tests/support/gpus.h"
#include "tests/support/paths.h"
#include "tests/support/twin.h"

/* From $VOXELNET_TEST_STRIDE, for a slow device. Every third round still has every width and fill. */
static size_t stride = 1;

static bool coin(twin *t)
{
    return vn_random_below(&t->random, 2);
}

static size_t convolve_to(twin *t, size_t input, vn_window window, vn_reach reach, size_t like)
{
    static const size_t widths[] = {1, 2, 3, 3, 5, 5};
    dense_layer layer = {.kind = DENSE_CONVOLUTION, .input = input, .window = window, .reach = reach, .like = like};
    layer.channels = widths[vn_random_below(&t->random, VN_COUNT(widths))];
    layer.biased = coin(t);
    return twin_add(t, layer);
}

static size_t convolve(twin *t, size_t input, vn_window window)
{
    return convolve_to(t, input, window, VN_EXACT, 0);
}

/* Adds a convolution of `input` to the one that wrote `sum`, through the same window. */
static size_t convolve_onto(twin *t, size_t input, size_t sum)
{
    const dense_layer *first = &t->dense.layers[sum - 1];
    return twin_add(t, (dense_layer){.kind = DENSE_CONVOLUTION,
                                     .input = input,
                                     .onto = sum,
                                     .channels = first->channels,
                                     .window = first->window,
                                     .reach = first->reach,
                                     .like = first->like,
                                     .biased = coin(t)});
}

static size_t apply(twin *t, dense_kind kind, size_t input)
{
    return twin_add(t, (dense_layer){.kind = kind, .input = input});
}

static size_t points_of(twin *t)
{
    return convolve(t, 0, VN_POINTWISE);
}

static size_t voxels_of(twin *t)
{
    return apply(t, DENSE_SCATTER, apply(t, DENSE_MAXIMUM, points_of(t)));
}

/* A grid on a background that is not zero and differs near the borders. */
static size_t background_of(twin *t)
{
    const vn_window along_x = {.kernel = {1, 1, 2}, .stride = {1, 1, 1}, .padding = {0, 0, 1}};
    size_t depth = t->shape.grid[VN_Z] > 1 ? 3 : 1;
    const vn_window back = {.kernel = {depth, 3, 2}, .stride = {1, 1, 1}, .padding = {depth / 2, 1, 0}};
    dense_layer biased = {
        .kind = DENSE_CONVOLUTION, .input = voxels_of(t), .channels = 2, .window = along_x, .biased = true};
    return convolve(t, twin_add(t, biased), back);
}

/* Each way in which a grid can be held: with no background, with one, and dense. */
static size_t grid_of(twin *t)
{
    size_t kind = vn_random_below(&t->random, 4);
    size_t grid = kind == 0 ? voxels_of(t) : background_of(t);
    return kind == 1 ? apply(t, DENSE_COPY, grid) : grid;
}

static void check_rounds(const vn_kernels *kernels, void (*describe)(twin *t))
{
    for (size_t round = 0; round < TWIN_ROUNDS; round += stride) {
        twin t;
        twin_start(&t, kernels, twin_shape_for(round));
        describe(&t);
        twin_check(&t);
        twin_free(&t);
    }
}

static void add_windowed(twin *t, size_t max_stride, bool transposed)
{
    size_t x = grid_of(t);
    size_t y = convolve(t, x, twin_window(t, x, max_stride, transposed));
    apply(t, DENSE_COPY, coin(t) ? convolve_onto(t, x, y) : y);
}

static void regular(twin *t)
{
    add_windowed(t, 1, false);
}

TEST(regular_convolution_equals_the_dense_one)
{
    check_rounds(*state, regular);
}

static void strided(twin *t)
{
    add_windowed(t, 3, false);
}

TEST(strided_convolution_equals_the_dense_one)
{
    check_rounds(*state, strided);
}

static void transposed(twin *t)
{
    add_windowed(t, t->shape.grid[VN_Z] > 1 ? 2 : 3, true);
}

TEST(transposed_convolution_equals_the_dense_one)
{
    check_rounds(*state, transposed);
}

static void pointwise(twin *t)
{
    size_t x = background_of(t);
    x = coin(t) ? apply(t, DENSE_COPY, x) : x;
    size_t y = convolve(t, x, VN_POINTWISE);
    apply(t, DENSE_COPY, coin(t) ? convolve_onto(t, x, y) : y);
}

TEST(pointwise_convolution_equals_the_dense_one)
{
    check_rounds(*state, pointwise);
}

static void grid_norm(twin *t)
{
    size_t x = background_of(t);
    if (coin(t))
        x = convolve(t, x, twin_window(t, x, 2, t->shape.grid[VN_Z] == 1));
    if (vn_random_below(&t->random, 4) == 0)
        x = apply(t, DENSE_COPY, x);
    apply(t, DENSE_COPY, apply(t, DENSE_NORM, x));
}

TEST(norm_of_a_grid_spans_every_site)
{
    check_rounds(*state, grid_norm);
}

static void list_norm(twin *t)
{
    apply(t, DENSE_NORM, coin(t) ? points_of(t) : apply(t, DENSE_MAXIMUM, points_of(t)));
}

TEST(norm_of_points_or_voxels_spans_only_those)
{
    check_rounds(*state, list_norm);
}

/* Two maxima read the points, so that one's gradient adds to the other's. */
static void maximum(twin *t)
{
    size_t points = coin(t) ? points_of(t) : apply(t, DENSE_NORM, points_of(t));
    size_t voxels = apply(t, DENSE_MAXIMUM, points);
    if (coin(t)) {
        size_t again = apply(t, DENSE_MAXIMUM, points);
        convolve_onto(t, again, convolve(t, voxels, VN_POINTWISE));
    }
}

TEST(voxel_maximum_equals_the_plain_one_and_counts_a_tie_once)
{
    check_rounds(*state, maximum);
}

static void broadcast(twin *t)
{
    size_t voxels = apply(t, DENSE_MAXIMUM, points_of(t));
    size_t sum = apply(t, DENSE_BROADCAST, voxels);
    if (coin(t))
        twin_add(t, (dense_layer){.kind = DENSE_BROADCAST, .input = voxels, .onto = sum});
}

TEST(voxel_broadcast_equals_the_plain_one)
{
    check_rounds(*state, broadcast);
}

static void densify(twin *t)
{
    size_t sum = apply(t, DENSE_COPY, grid_of(t));
    if (coin(t)) {
        dense_layer other = {.kind = DENSE_CONVOLUTION, .window = VN_POINTWISE, .biased = true};
        other.input = background_of(t);
        other.channels = t->dense.tensors[sum].channels;
        twin_add(t, (dense_layer){.kind = DENSE_COPY, .input = twin_add(t, other), .onto = sum});
    }
}

TEST(densify_adds_up_values_with_different_sites)
{
    check_rounds(*state, densify);
}

/* Units of random windows, in random blocks. Some are sums of two convolutions, of a value and of its own function. */
static void chain(twin *t)
{
    size_t x = apply(t, DENSE_SCATTER, apply(t, DENSE_MAXIMUM, apply(t, DENSE_NORM, points_of(t))));
    for (size_t i = 0; i < 3; i++) {
        if (coin(t))
            vn_graph_begin_block(&t->graph, "unit.%zu", i);
        size_t side = i > 0 && coin(t) ? apply(t, DENSE_NORM, convolve(t, x, VN_POINTWISE)) : 0;
        bool grows = dense_sites(&t->dense.tensors[x]) < 300 && coin(t);
        size_t sum = convolve(t, x, twin_window(t, x, 2, grows));

        if (coin(t))
            vn_graph_begin_block(&t->graph, "rest.%zu", i);
        x = apply(t, DENSE_NORM, side ? convolve_onto(t, side, sum) : sum);
    }
    apply(t, DENSE_COPY, x);
}

TEST(chains_of_random_layers_equal_the_dense_ones)
{
    check_rounds(*state, chain);
}

TEST(chains_give_the_same_bits_whatever_the_threads_and_checkpoints)
{
    for (size_t round = 0; round < TWIN_ROUNDS / 2; round += stride) {
        twin t;
        twin_start(&t, *state, twin_shape_for(round));
        chain(&t);
        twin_check_bits(&t);
        twin_free(&t);
    }
}

static double relative_error(const float *actual, const float *expected, size_t count)
{
    double error = 0;
    double size = 1e-12;
    for (size_t i = 0; i < count; i++) {
        error += pow((double)actual[i] - expected[i], 2);
        size += pow(expected[i], 2);
    }
    return sqrt(error / size);
}

/* Rounding may flip a ReLU or a maximum, so a few chains' gradients stray further. */
static void check_bf16(const vn_kernels *kernels, void (*describe)(twin *t))
{
    size_t rounded = 0;
    size_t strays = 0;
    for (size_t round = 0; round < TWIN_ROUNDS; round += stride) {
        twin t;
        twin_start(&t, kernels, twin_shape_for(round));
        describe(&t);
        twin_draw(&t);

        twin_result exact = twin_run(&t, (twin_options){.training = round % 2});
        twin_result halved = twin_run(&t, (twin_options){.training = round % 2, .precision = VN_BF16});
        double error = relative_error(halved.output, exact.output, dense_size(dense_output(&t.dense)));
        assert_near(error, 0, 0.05);
        rounded += error > 1e-4;
        bool near = relative_error(halved.gradients, exact.gradients, t.dense.parameter_count) < 0.15;
        strays += near ? 0 : 1;
        twin_free(&t);
    }
    assert_in_range(rounded, TWIN_ROUNDS / 2 / stride, TWIN_ROUNDS);
    assert_in_range(strays, 0, TWIN_ROUNDS / 14);
}

TEST(chains_in_bf16_stay_near_those_in_float32)
{
    check_bf16(*state, chain);
}

/* Active-only tensors, and dense volumes. Each case also gives the same bits whatever the threads and checkpoints. */

static void check_input(const vn_kernels *kernels, vn_layout_kind input, void (*describe)(twin *t))
{
    for (size_t round = 0; round < TWIN_ROUNDS / 2; round += stride) {
        twin_shape shape = twin_shape_for(round);
        shape.input = input;
        for (size_t axis = 0; input == VN_LAYOUT_VOLUME && axis < VN_AXES; axis++)
            shape.room[axis] = round >> axis & 3;

        twin t;
        twin_start(&t, kernels, shape);
        describe(&t);
        twin_check(&t);
        if (round / stride % 3 == 0)
            twin_check_bits(&t);
        twin_free(&t);
    }
}

/* Odd kernels, padded to keep the size. */
static size_t convolve_in_place(twin *t, size_t input)
{
    vn_window window = VN_POINTWISE;
    for (size_t axis = 0; axis < VN_AXES; axis++) {
        window.padding[axis] = vn_random_below(&t->random, axis == VN_X ? 3 : 2);
        window.kernel[axis] = 2 * window.padding[axis] + 1;
    }
    return convolve_to(t, input, window, VN_GIVEN_SITES, input);
}

static size_t convolve_active(twin *t, size_t input)
{
    return convolve_to(t, input, twin_window(t, input, 2, false), VN_ACTIVE_ONLY, 0);
}

static size_t active_of(twin *t)
{
    size_t x = convolve_in_place(t, apply(t, DENSE_SCATTER, 0));
    vn_graph_begin_block(&t->graph, "active");
    return coin(t) ? convolve_active(t, x) : x;
}

static void submanifold(twin *t)
{
    size_t x = active_of(t);
    size_t y = convolve_in_place(t, x);
    apply(t, DENSE_COPY, coin(t) ? convolve_onto(t, x, y) : y);
}

TEST(submanifold_convolution_is_the_dense_one_masked_by_its_input)
{
    check_input(*state, VN_LAYOUT_VOXELS, submanifold);
}

static void active_only(twin *t)
{
    size_t x = active_of(t);
    size_t y = convolve_active(t, x);
    apply(t, DENSE_COPY, coin(t) ? convolve_onto(t, x, y) : y);
}

TEST(active_only_convolution_is_the_dense_one_masked_by_what_its_input_reaches)
{
    check_input(*state, VN_LAYOUT_VOXELS, active_only);
}

static void active_norm(twin *t)
{
    apply(t, DENSE_COPY, apply(t, DENSE_NORM, active_of(t)));
}

TEST(norm_of_an_active_only_tensor_spans_only_its_sites)
{
    check_input(*state, VN_LAYOUT_VOXELS, active_norm);
}

static void exact_after_active(twin *t)
{
    size_t x = apply(t, DENSE_NORM, active_of(t));
    vn_graph_begin_block(&t->graph, "exact");
    x = convolve(t, x, coin(t) ? twin_window(t, x, 2, false) : VN_POINTWISE);
    apply(t, DENSE_COPY, apply(t, DENSE_NORM, x));
}

TEST(an_exact_convolution_takes_inactive_sites_as_zeros)
{
    check_input(*state, VN_LAYOUT_VOXELS, exact_after_active);
}

static void volume_convolution(twin *t)
{
    size_t x = convolve_in_place(t, convolve_in_place(t, 0));
    vn_graph_begin_block(&t->graph, "strided");
    x = convolve_active(t, x);
    convolve_in_place(t, coin(t) ? apply(t, DENSE_NORM, x) : x);
}

TEST(convolution_of_a_volume_ends_at_its_own_edges_not_at_the_largests)
{
    check_input(*state, VN_LAYOUT_VOLUME, volume_convolution);
}

/* Ties come from repeated sites and from ReLU's zeros. With two readers, one's gradient adds to the other's. */
static void pooling(twin *t)
{
    size_t x = convolve(t, 0, VN_POINTWISE);
    x = coin(t) ? apply(t, DENSE_NORM, x) : x;
    vn_graph_begin_block(&t->graph, "pool");
    size_t pooled = apply(t, DENSE_POOL, x);
    if (coin(t)) {
        size_t again = apply(t, DENSE_POOL, x);
        pooled = convolve_onto(t, again, convolve(t, pooled, VN_POINTWISE));
    }
    if (coin(t))
        apply(t, DENSE_POOL, pooled);
}

TEST(max_pooling_rounds_odd_sizes_up_and_counts_a_tie_once)
{
    check_input(*state, VN_LAYOUT_VOLUME, pooling);
}

static void upsampling(twin *t)
{
    const vn_window doubling = {.kernel = {2, 2, 2}, .stride = {2, 2, 2}, .transposed = true};
    size_t skip = convolve_in_place(t, 0);
    size_t coarse = apply(t, DENSE_POOL, skip);
    vn_graph_begin_block(&t->graph, "up");
    size_t fine = convolve_to(t, coarse, doubling, VN_GIVEN_SITES, skip);
    if (coin(t))
        convolve_onto(t, skip, convolve_in_place(t, fine));
}

TEST(transposed_convolution_is_cropped_to_the_size_that_was_halved)
{
    check_input(*state, VN_LAYOUT_VOLUME, upsampling);
}

static void instance_norm(twin *t)
{
    size_t x = apply(t, DENSE_INSTANCE_NORM, convolve_in_place(t, 0));
    vn_graph_begin_block(&t->graph, "second");
    if (coin(t))
        x = apply(t, DENSE_NORM, convolve_in_place(t, x));
    apply(t, DENSE_INSTANCE_NORM, convolve_in_place(t, x));
}

TEST(instance_norm_takes_each_sample_by_itself_in_inference_too)
{
    check_input(*state, VN_LAYOUT_VOLUME, instance_norm);
}

/* Graphs that branch and join. */

static vn_activation any_activation(twin *t)
{
    return coin(t) ? VN_RELU : VN_NO_ACTIVATION;
}

static size_t join(twin *t, dense_kind kind, size_t a, size_t b, vn_activation activation)
{
    return twin_add_activated(t, (dense_layer){.kind = kind, .input = a, .second = b}, activation);
}

static size_t linear_norm(twin *t, size_t input)
{
    return twin_add(t, (dense_layer){.kind = DENSE_NORM, .input = input, .without_relu = true});
}

/* Keeps the size and the channels. An exact or active-only one spreads the sites. */
static size_t convolve_alike(twin *t, size_t input, vn_reach reach, vn_activation activation)
{
    dense_layer layer = {
        .kind = DENSE_CONVOLUTION, .input = input, .window = VN_POINTWISE, .reach = reach, .like = input};
    layer.channels = t->dense.tensors[input].channels;
    layer.biased = coin(t);
    for (size_t axis = 0; axis < VN_AXES; axis++) {
        layer.window.padding[axis] = coin(t);
        layer.window.kernel[axis] = 2 * layer.window.padding[axis] + 1;
    }
    return twin_add_activated(t, layer, activation);
}

static void maybe_begin_block(twin *t)
{
    if (coin(t))
        vn_graph_begin_block(&t->graph, "block.%zu", t->graph.block_count);
}

/* relu(bn(conv(x)) + x), with perhaps another layer in the branch. If that is a norm, it shares x with the sum. */
static size_t residual_blocks(twin *t, size_t x, vn_reach reach)
{
    for (size_t i = 0; i < 2; i++) {
        maybe_begin_block(t);
        size_t branch = x;
        if (coin(t))
            branch = coin(t) ? apply(t, DENSE_NORM, x) : convolve_alike(t, x, reach, VN_RELU);
        branch = linear_norm(t, convolve_alike(t, branch, reach, VN_NO_ACTIVATION));
        maybe_begin_block(t);
        x = join(t, DENSE_SUM, branch, x, i ? any_activation(t) : VN_RELU);
    }
    return x;
}

static void exact_residual(twin *t)
{
    apply(t, DENSE_COPY, residual_blocks(t, grid_of(t), VN_EXACT));
}

TEST(residual_blocks_carry_rows_and_backgrounds_to_the_sites_that_their_branches_reach)
{
    check_input(*state, VN_LAYOUT_POINTS, exact_residual);
    check_bf16(*state, exact_residual);
}

static void active_residual(twin *t)
{
    size_t x = active_of(t);
    apply(t, DENSE_COPY, residual_blocks(t, x, coin(t) ? VN_GIVEN_SITES : VN_ACTIVE_ONLY));
}

static void volume_residual(twin *t)
{
    residual_blocks(t, coin(t) ? convolve_in_place(t, 0) : 0, VN_GIVEN_SITES);
}

TEST(residual_blocks_of_active_only_tensors_and_of_volumes_equal_the_dense_ones)
{
    check_input(*state, VN_LAYOUT_VOXELS, active_residual);
    check_input(*state, VN_LAYOUT_VOLUME, volume_residual);
}

/* Each layer reads any earlier tensors. Some of those are outputs too, and so is each that nothing reads. */
static void tangle(twin *t)
{
    size_t tensors[9] = {background_of(t)};
    bool is_read[VN_COUNT(tensors)] = {false};
    size_t count = 1;
    for (; count < VN_COUNT(tensors); count++) {
        size_t picks[] = {vn_random_below(&t->random, count), vn_random_below(&t->random, count)};
        size_t a = tensors[picks[0]];
        size_t b = tensors[picks[1]];
        size_t kind = vn_random_below(&t->random, 6);
        is_read[picks[0]] = true;
        is_read[picks[1]] |= kind < 3;
        maybe_begin_block(t);

        dense_layer mixing = {.kind = DENSE_CONVOLUTION, .input = a, .window = VN_POINTWISE, .biased = true};
        mixing.channels = t->dense.tensors[a].channels;
        if (kind == 2)
            mixing.input = join(t, DENSE_CONCATENATE, a, b, VN_NO_ACTIVATION);
        if (kind < 2)
            tensors[count] = join(t, DENSE_SUM, a, b, VN_NO_ACTIVATION);
        else if (kind < 4)
            tensors[count] = twin_add_activated(t, mixing, any_activation(t));
        else
            tensors[count] = kind == 4 ? apply(t, DENSE_NORM, a) : linear_norm(t, a);
    }

    size_t outputs = apply(t, DENSE_COPY, tensors[--count]);
    while (count-- > 0)
        if (!is_read[count] || coin(t))
            outputs = join(t, DENSE_CONCATENATE, outputs, apply(t, DENSE_COPY, tensors[count]), VN_NO_ACTIVATION);
}

TEST(any_layers_may_share_a_value_and_a_graph_may_have_several_outputs)
{
    check_input(*state, VN_LAYOUT_POINTS, tangle);
}

/* Task heads with a hidden layer, on maps of different sites. Their shared features are an output too. */
static void task_heads(twin *t)
{
    size_t x = background_of(t);
    size_t first = apply(t, DENSE_COPY, coin(t) ? x : voxels_of(t));
    maybe_begin_block(t);
    size_t second = apply(t, DENSE_COPY, apply(t, DENSE_NORM, convolve_alike(t, x, VN_EXACT, VN_NO_ACTIVATION)));
    maybe_begin_block(t);
    size_t shared = convolve(t, join(t, DENSE_CONCATENATE, first, second, VN_NO_ACTIVATION), VN_POINTWISE);

    size_t outputs = shared;
    for (size_t i = 0; i < 2; i++) {
        size_t head = convolve(t, convolve_alike(t, shared, VN_EXACT, VN_RELU), VN_POINTWISE);
        outputs = join(t, DENSE_CONCATENATE, outputs, apply(t, DENSE_COPY, head), VN_NO_ACTIVATION);
    }
}

TEST(an_output_may_be_read_by_heads_with_a_bias_and_relu_but_no_norm)
{
    check_input(*state, VN_LAYOUT_POINTS, task_heads);
}

static void concatenation(twin *t)
{
    size_t x = background_of(t);
    size_t both = join(t, DENSE_CONCATENATE, apply(t, DENSE_NORM, x), x, VN_NO_ACTIVATION);
    if (coin(t))
        both = join(t, DENSE_CONCATENATE, convolve(t, x, VN_POINTWISE), both, VN_NO_ACTIVATION);
    apply(t, DENSE_COPY, convolve(t, both, twin_window(t, x, 2, t->shape.grid[VN_Z] == 1 && coin(t))));
}

TEST(convolution_of_a_concatenation_equals_the_dense_one)
{
    check_input(*state, VN_LAYOUT_POINTS, concatenation);
}

static void check_large(const vn_kernels *kernels, twin_shape shape, size_t inputs, size_t outputs)
{
    const vn_window cube = {.kernel = {3, 3, 3}, .stride = {1, 1, 1}, .padding = {1, 1, 1}};
    const vn_window up = {.kernel = {1, 2, 2}, .stride = {1, 2, 2}, .transposed = true};
    twin t;
    twin_start(&t, kernels, shape);

    size_t x = twin_add(&t, (dense_layer){.kind = DENSE_CONVOLUTION, .channels = inputs, .window = VN_POINTWISE});
    x = apply(&t, DENSE_SCATTER, apply(&t, DENSE_MAXIMUM, x));
    x = twin_add(&t, (dense_layer){.kind = DENSE_CONVOLUTION, .input = x, .channels = outputs, .window = cube});
    vn_graph_begin_block(&t.graph, "up");
    apply(&t, DENSE_COPY, convolve(&t, apply(&t, DENSE_NORM, x), up));

    twin_check(&t);
    twin_check_bits(&t);
    twin_free(&t);
}

TEST(layers_of_many_tiles_equal_the_dense_ones)
{
    check_large(*state, (twin_shape){.samples = 2, .grid = {2, 17, 129}, .channels = 3, .fill = TWIN_FULL}, 1, 2);
    check_large(*state, (twin_shape){.samples = 2, .grid = {2, 17, 150}, .channels = 3, .fill = TWIN_SPARSE}, 2, 3);
}

TEST(sums_of_many_tiles_equal_the_dense_ones)
{
    twin t;
    twin_start(&t, *state, (twin_shape){.samples = 2, .grid = {2, 9, 70}, .channels = 3, .fill = TWIN_SPARSE});
    size_t x = background_of(&t);
    apply(&t, DENSE_COPY, join(&t, DENSE_SUM, convolve_alike(&t, x, VN_EXACT, VN_NO_ACTIVATION), x, VN_NO_ACTIVATION));
    twin_check(&t);
    twin_check_bits(&t);
    twin_free(&t);
}

TEST(layers_of_many_channels_equal_the_dense_ones)
{
    check_large(*state, (twin_shape){.samples = 2, .grid = {2, 4, 7}, .channels = 7, .fill = TWIN_BORDERS}, 33, 67);
    check_large(*state, (twin_shape){.samples = 1, .grid = {2, 5, 9}, .channels = 7, .fill = TWIN_FULL}, 64, 32);
}

TEST(a_layer_of_more_weight_tiles_than_fill_a_card_equals_the_dense_one)
{
    const vn_window wide = {.kernel = {3, 7, 7}, .stride = {1, 1, 1}, .padding = {1, 3, 3}};
    twin t;
    twin_start(&t, *state, (twin_shape){.samples = 1, .grid = {2, 9, 20}, .channels = 3, .fill = TWIN_BORDERS});
    const size_t x = background_of(&t);
    apply(&t, DENSE_COPY,
          twin_add(&t, (dense_layer){.kind = DENSE_CONVOLUTION, .input = x, .channels = 65, .window = wide}));
    twin_check(&t);
    twin_free(&t);
}

TEST(gradients_add_up_over_passes)
{
    twin t;
    twin_start(&t, *state, (twin_shape){.samples = 2, .grid = {3, 5, 9}, .channels = 3, .fill = TWIN_BORDERS});
    chain(&t);
    twin_draw(&t);

    twin_result once = twin_run(&t, (twin_options){.training = true});
    twin_result twice = twin_run(&t, (twin_options){.training = true, .repeats = 1});
    for (size_t i = 0; i < t.dense.parameter_count; i++)
        assert_near(twice.gradients[i], 2 * once.gradients[i], 1e-4);
    twin_free(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regular_convolution_equals_the_dense_one),
        cmocka_unit_test(strided_convolution_equals_the_dense_one),
        cmocka_unit_test(transposed_convolution_equals_the_dense_one),
        cmocka_unit_test(pointwise_convolution_equals_the_dense_one),
        cmocka_unit_test(norm_of_a_grid_spans_every_site),
        cmocka_unit_test(norm_of_points_or_voxels_spans_only_those),
        cmocka_unit_test(voxel_maximum_equals_the_plain_one_and_counts_a_tie_once),
        cmocka_unit_test(voxel_broadcast_equals_the_plain_one),
        cmocka_unit_test(densify_adds_up_values_with_different_sites),
        cmocka_unit_test(chains_of_random_layers_equal_the_dense_ones),
        cmocka_unit_test(chains_give_the_same_bits_whatever_the_threads_and_checkpoints),
        cmocka_unit_test(chains_in_bf16_stay_near_those_in_float32),
        cmocka_unit_test(submanifold_convolution_is_the_dense_one_masked_by_its_input),
        cmocka_unit_test(active_only_convolution_is_the_dense_one_masked_by_what_its_input_reaches),
        cmocka_unit_test(norm_of_an_active_only_tensor_spans_only_its_sites),
        cmocka_unit_test(an_exact_convolution_takes_inactive_sites_as_zeros),
        cmocka_unit_test(convolution_of_a_volume_ends_at_its_own_edges_not_at_the_largests),
        cmocka_unit_test(max_pooling_rounds_odd_sizes_up_and_counts_a_tie_once),
        cmocka_unit_test(transposed_convolution_is_cropped_to_the_size_that_was_halved),
        cmocka_unit_test(instance_norm_takes_each_sample_by_itself_in_inference_too),
        cmocka_unit_test(residual_blocks_carry_rows_and_backgrounds_to_the_sites_that_their_branches_reach),
        cmocka_unit_test(residual_blocks_of_active_only_tensors_and_of_volumes_equal_the_dense_ones),
        cmocka_unit_test(any_layers_may_share_a_value_and_a_graph_may_have_several_outputs),
        cmocka_unit_test(an_output_may_be_read_by_heads_with_a_bias_and_relu_but_no_norm),
        cmocka_unit_test(convolution_of_a_concatenation_equals_the_dense_one),
        cmocka_unit_test(layers_of_many_tiles_equal_the_dense_ones),
        cmocka_unit_test(sums_of_many_tiles_equal_the_dense_ones),
        cmocka_unit_test(layers_of_many_channels_equal_the_dense_ones),
        cmocka_unit_test(a_layer_of_more_weight_tiles_than_fill_a_card_equals_the_dense_one),
        cmocka_unit_test(gradients_add_up_over_passes),
    };
    const char *wanted = getenv("VOXELNET_TEST_STRIDE");
    stride = wanted ? vn_max(strtoul(wanted, NULL, 10), 1) : 1;
    return gpu_is_named() ? run_on_gpu(tests, VN_COUNT(tests)) : run_on_every_path(tests, VN_COUNT(tests));
}
