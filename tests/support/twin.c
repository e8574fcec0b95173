#include "tests/support/twin.h"

#include <math.h>
#include <string.h>

#include "tests/support/faults.h"
#include "tests/support/testing.h"

/* Of the largest magnitude among the numbers compared. */
static const double value_tolerance = 2e-5;
static const double gradient_tolerance = 1e-4;

/* Nearer to a kink than this, float32 may land on its other side, where the gradient is another. */
static const double least_margin = 1e-5;

static void *take(twin *t, size_t count, size_t size)
{
    void *memory = vn_pool_take(&t->pool, count, size);
    assert_non_null(memory);
    return memory;
}

/* A number that float32 holds exactly. */
static double draw(twin *t, double low, double high)
{
    return (float)vn_random_uniform(&t->random, low, high);
}

/* The batch. */

twin_shape twin_shape_for(size_t round)
{
    static const size_t widths[] = {0, 63, 64, 65, 127, 128, 129};
    vn_random random = vn_random_stream(round, "shape", 0);
    size_t width = widths[round % VN_COUNT(widths)];

    twin_shape shape = {.fill = (twin_fill)(round % TWIN_FILLS), .seed = round};
    shape.samples = (shape.fill == TWIN_GAP ? 2 : 1) + vn_random_below(&random, 2);
    shape.channels = 1 + vn_random_below(&random, 7);
    shape.grid[VN_Z] = round % 2 ? 2 + vn_random_below(&random, width ? 2 : 4) : 1;
    shape.grid[VN_Y] = 1 + vn_random_below(&random, width && round % 2 ? 3 : 8);
    shape.grid[VN_X] = width ? width : 1 + vn_random_below(&random, 12);
    return shape;
}

static bool is_occupied(twin *t, size_t sample, size_t cell)
{
    const twin_shape *shape = &t->shape;
    size_t faces = 0;
    for (size_t axis = VN_AXES; axis-- > 0; cell /= shape->grid[axis])
        faces += cell % shape->grid[axis] == 0 || cell % shape->grid[axis] == shape->grid[axis] - 1;

    if (shape->fill == TWIN_EMPTY || (shape->fill == TWIN_GAP && sample == shape->seed / TWIN_FILLS % shape->samples))
        return false;
    if (shape->fill == TWIN_BORDERS)
        return faces == VN_AXES || (faces > 0 && vn_random_below(&t->random, 8) == 0);
    return shape->fill == TWIN_FULL || vn_random_below(&t->random, 12) == 0;
}

static vn_voxels draw_voxels(twin *t)
{
    size_t samples = t->shape.samples;
    size_t grid_cells = t->shape.grid[VN_Z] * t->shape.grid[VN_Y] * t->shape.grid[VN_X];
    uint32_t *first_voxel = take(t, samples + 1, sizeof(uint32_t));
    uint32_t *cells = take(t, samples * grid_cells, sizeof(uint32_t));
    uint32_t *first_point = take(t, samples * grid_cells + 1, sizeof(uint32_t));

    uint32_t voxel = 0;
    for (size_t sample = 0; sample < samples; first_voxel[++sample] = voxel) {
        for (uint32_t cell = 0; cell < grid_cells; cell++) {
            if (!is_occupied(t, sample, cell))
                continue;
            cells[voxel] = cell;
            first_point[voxel + 1] = first_point[voxel] + 1 + (uint32_t)vn_random_below(&t->random, 3);
            voxel++;
        }
    }
    return (vn_voxels){samples, first_voxel, cells, .first_point = first_point};
}

/* Some points or sites repeat the one before, so that maxima tie. */
static void draw_features(twin *t)
{
    const dense_tensor *points = &t->dense.tensors[0];
    for (size_t point = 0; point < dense_sites(points); point++) {
        bool repeats = point > 0 && vn_random_below(&t->random, 8) == 0;
        for (size_t i = point * points->channels; i < (point + 1) * points->channels; i++)
            points->values[i] = repeats ? points->values[i - points->channels] : draw(t, -2, 2);
    }
}

void twin_start(twin *t, const vn_kernels *kernels, twin_shape shape)
{
    *t = (twin){.kernels = kernels, .shape = shape, .random = vn_random_stream(shape.seed, "twin", 0)};
    t->parameter_places = take(t, DENSE_MAX_PARAMETERS, sizeof(size_t));
    t->statistic_places = take(t, DENSE_MAX_STATISTICS, sizeof(size_t));

    vn_voxels voxels = {.samples = shape.samples, .extent = {shape.grid[VN_Z], shape.grid[VN_Y], shape.grid[VN_X]}};
    if (shape.input != VN_LAYOUT_VOLUME)
        voxels = draw_voxels(t);
    dense_start(&t->dense, shape.input, &voxels, shape.grid, shape.channels);
    draw_features(t);

    size_t largest[VN_AXES];
    for (size_t axis = 0; axis < VN_AXES; axis++)
        largest[axis] = shape.grid[axis] + shape.room[axis];
    vn_graph_start(&t->graph, shape.input, largest, shape.channels);
    vn_graph_begin_block(&t->graph, "first");
    t->dense.epsilon = t->graph.norm_epsilon = 0.03125F;
    t->dense.momentum = t->graph.norm_momentum = 0.25F;
}

void twin_free(twin *t)
{
    vn_graph_free(&t->graph);
    dense_free(&t->dense);
    vn_pool_free(&t->pool);
}

/* Building. */

static size_t add_layer(twin *t, const dense_layer *layer, vn_activation activation)
{
    vn_graph *graph = &t->graph;
    size_t input = t->value_of[layer->input];
    size_t second = t->value_of[layer->second];
    bool on_list = vn_layout_of(graph, input)->kind <= VN_LAYOUT_VOXELS && !t->dense.tensors[layer->input].active;

    switch (layer->kind) {
    case DENSE_CONVOLUTION:
        return vn_add_convolution(graph, &(vn_convolution_layer){.input = input,
                                                                 .channels = layer->channels,
                                                                 .window = layer->window,
                                                                 .reach = on_list ? VN_ACTIVE_ONLY : layer->reach,
                                                                 .like = t->value_of[layer->like],
                                                                 .biased = layer->biased,
                                                                 .activation = activation});
    case DENSE_NORM:
        return vn_add_norm(graph, input, layer->without_relu ? VN_NO_ACTIVATION : VN_RELU);
    case DENSE_INSTANCE_NORM:
        return vn_add_instance_norm(graph, input, layer->without_relu ? VN_NO_ACTIVATION : VN_RELU);
    case DENSE_RELU:
        return vn_add_activation(graph, input, VN_RELU);
    case DENSE_SUM:
        return t->shape.seed % 3 ? vn_add_sum(graph, input, second, activation)
                                 : vn_add_sum(graph, second, input, activation);
    case DENSE_CONCATENATE:
        return vn_add_concatenation(graph, input, second);
    case DENSE_POOL:
        return vn_add_max_pool(graph, input);
    case DENSE_MAXIMUM:
        return vn_add_voxel_maximum(graph, input);
    case DENSE_BROADCAST:
        return vn_add_voxel_broadcast(graph, input);
    case DENSE_COPY:
        return vn_add_densify(graph, input);
    case DENSE_SCATTER:
        break;
    default:
        fail_msg("the graph has no such operation");
    }
    return input;
}

/* The graph holds a convolution's weights as [taps, inputs, outputs] for each part of its input, from `node` on, and
 * all else as PyTorch does. */
static size_t place_of(const twin *t, const dense_layer *layer, const vn_node *node, size_t index)
{
    size_t inputs = t->dense.tensors[layer->input].channels;
    size_t taps = vn_window_taps(&layer->window);
    if (layer->kind != DENSE_CONVOLUTION || index >= taps * inputs * layer->channels)
        return node->parameters + node->parameter_count - (layer->parameter_count - index);

    size_t pair = index / taps;
    size_t input = layer->window.transposed ? pair / layer->channels : pair % inputs;
    size_t output = layer->window.transposed ? pair % layer->channels : pair / inputs;
    for (; input >= t->graph.values[node->input].channels; node++)
        input -= t->graph.values[node->input].channels;
    return node->parameters + (index % taps * t->graph.values[node->input].channels + input) * layer->channels + output;
}

size_t twin_add_activated(twin *t, dense_layer layer, vn_activation activation)
{
    vn_error error;
    const vn_node *node = &t->graph.nodes[t->graph.node_count];
    size_t value = add_layer(t, &layer, activation);
    if (layer.onto)
        value = vn_add_sum(&t->graph, t->value_of[layer.onto], value, VN_NO_ACTIVATION);
    assert_ok(vn_graph_status(&t->graph, &error));

    size_t tensor = dense_add(&t->dense, layer);
    const dense_layer *added = &t->dense.layers[tensor - 1];
    for (size_t i = 0; i < added->parameter_count; i++)
        t->parameter_places[added->parameters + i] = place_of(t, added, node, i);
    for (size_t i = added->statistics; i < t->dense.statistic_count; i++)
        t->statistic_places[i] = node->statistics + i - added->statistics;

    if (activation == VN_RELU)
        tensor = dense_add(&t->dense, (dense_layer){.kind = DENSE_RELU, .input = tensor});
    t->value_of[tensor] = value;
    return tensor;
}

size_t twin_add(twin *t, dense_layer layer)
{
    return twin_add_activated(t, layer, VN_NO_ACTIVATION);
}

static size_t list_parts(const vn_graph *graph, size_t value, size_t *parts)
{
    *parts = value;
    if (!graph->values[value].concatenated)
        return 1;
    size_t count = list_parts(graph, graph->values[value].parts[0], parts);
    return count + list_parts(graph, graph->values[value].parts[1], parts + count);
}

static void finish(twin *t)
{
    vn_error error;
    size_t outputs[VN_MAX_OUTPUTS];
    size_t count = list_parts(&t->graph, t->value_of[t->dense.layer_count], outputs);
    assert_ok(vn_graph_finish(&t->graph, outputs, count, &error));
}

vn_window twin_window(twin *t, size_t tensor, size_t max_stride, bool transposed)
{
    const size_t *extent = t->dense.tensors[tensor].extent;
    vn_window window = VN_POINTWISE;
    while (vn_window_equals(&window, &VN_POINTWISE)) {
        for (size_t axis = extent[VN_Z] == 1 ? VN_Y : VN_Z; axis < VN_AXES; axis++) {
            window.transposed = transposed;
            do {
                window.kernel[axis] = 1 + vn_random_below(&t->random, axis == VN_X ? 4 : 3);
                window.stride[axis] = 1 + vn_random_below(&t->random, max_stride);
                window.padding[axis] = vn_random_below(&t->random, 3);
            } while (vn_window_extent(&window, axis, extent[axis]) == 0 || window.padding[axis] > window.kernel[axis]);
        }
    }
    return window;
}

static void draw_layer(twin *t, const dense_layer *layer)
{
    double *parameters = t->dense.parameters + layer->parameters;
    double *statistics = t->dense.statistics + layer->statistics;
    size_t count = layer->parameter_count;

    for (size_t i = 0; layer->kind == DENSE_CONVOLUTION && i < count; i++) {
        double spread = sqrt(6 * (double)layer->channels / (double)count);
        parameters[i] = draw(t, -spread, spread);
    }
    for (size_t c = 0; layer->kind != DENSE_CONVOLUTION && c < count / 2; c++) {
        parameters[c] = draw(t, 0.5, 1.5) * (vn_random_below(&t->random, 4) ? 1 : -1);
        parameters[count / 2 + c] = draw(t, -0.3, 0.9);
        statistics[c] = draw(t, -0.5, 0.5);
        statistics[count / 2 + c] = draw(t, 0.5, 2);
    }
}

void twin_draw(twin *t)
{
    for (size_t i = 0; i < t->dense.layer_count; i++)
        draw_layer(t, &t->dense.layers[i]);

    const dense_tensor *output = dense_output(&t->dense);
    for (size_t i = 0; i < dense_size(output); i++)
        output->gradients[i] = draw(t, -1, 1);
}

/* Running the graph. With no `places`, the numbers are the view's rows in order. */

static size_t place_in(vn_view view, const size_t *places, size_t i)
{
    return places ? places[i] : i / view.columns * view.stride + i % view.columns;
}

static void write_view(const twin *t, vn_view view, const size_t *places, const double *values, size_t count)
{
    assert_int_equal(view.rows * view.columns, count);
    float *mapped = t->kernels->map(view);
    for (size_t i = 0; i < count; i++)
        mapped[place_in(view, places, i)] = (float)values[i];
    t->kernels->unmap(view);
}

static void read_view(const twin *t, vn_view view, const size_t *places, float *values, size_t count)
{
    assert_int_equal(view.rows * view.columns, count);
    const float *mapped = t->kernels->map(view);
    for (size_t i = 0; i < count; i++)
        values[i] = mapped[place_in(view, places, i)];
    t->kernels->unmap(view);
}

static vn_view zeros(const vn_device *device, size_t count)
{
    vn_error error;
    vn_view view;
    assert_ok(vn_view_create(device, count, VN_F32, &view, &error));
    return view;
}

/* As tight as they can be, so that a table that is too short shows under a sanitizer. */
static vn_batch_limits limits_of(const vn_voxels *voxels)
{
    vn_batch_limits limits = {.samples = voxels->samples};
    for (size_t sample = 0; voxels->first_voxel && sample < voxels->samples; sample++)
        limits.voxels = vn_max(limits.voxels, voxels->first_voxel[sample + 1] - voxels->first_voxel[sample]);
    return limits;
}

/* The graph's outputs lie side by side in the dense network's. Each is read after all gradients are written. */
static void take_turn(const twin *t, const vn_executor *executor, float *values, bool gradients)
{
    const dense_tensor *output = dense_output(&t->dense);
    size_t first = 0;
    for (size_t i = 0; i < t->graph.output_count; i++) {
        vn_view view = (gradients ? vn_executor_output_gradient : vn_executor_output)(executor, i).rows;
        assert_int_equal(view.rows, dense_sites(output));
        float *mapped = t->kernels->map(view);
        for (size_t j = 0; j < view.rows * view.columns; j++) {
            size_t theirs = j / view.columns * output->channels + first + j % view.columns;
            if (gradients)
                mapped[j] = (float)output->gradients[theirs];
            else
                values[theirs] = mapped[j];
        }
        t->kernels->unmap(view);
        first += view.columns;
    }
    assert_int_equal(first, output->channels);
}

static void run_passes(const twin *t, vn_executor *executor, vn_view arena, vn_view gradients, float *output_values)
{
    /* All ones is NaN as float32 and as float64, and VN_NONE as an index. */
    memset(t->kernels->map(arena), 0xff, arena.columns * sizeof(float));
    t->kernels->unmap(arena);

    const dense_tensor *input = &t->dense.tensors[0];
    write_view(t, vn_executor_begin(executor, (vn_arena){arena.buffer, .bytes = arena.columns * sizeof(float)}), NULL,
               input->values, dense_size(input));
    vn_executor_forward(executor);
    if (executor->schedule.training)
        take_turn(t, executor, NULL, true);
    take_turn(t, executor, output_values, false);
    if (!executor->schedule.training)
        return;

    vn_executor_backward(executor, gradients);
    vn_executor_track(executor);
}

static size_t plan(twin *t, vn_executor *executor, twin_options options)
{
    vn_schedule *schedule = &executor->schedule;
    vn_schedule_plan(schedule, executor->rows, options.recomputed);
    const size_t stages = schedule->steps[schedule->step_count - 1].stage + 1;
    for (size_t i = 0; i < options.drops && schedule->drop_count < schedule->capacity; i++) {
        schedule->drops[schedule->drop_count++] =
            (vn_drop){(uint32_t)t->graph.nodes[vn_random_below(&t->random, t->graph.node_count)].output,
                      (uint32_t)vn_random_below(&t->random, stages)};
        schedule->drop_count -= !vn_schedule_write(schedule, executor->rows);
    }
    assert_true(vn_schedule_write(schedule, executor->rows));
    return vn_schedule_place(schedule, options.drops ? 0 : SIZE_MAX);
}

twin_result twin_run(twin *t, twin_options options)
{
    if (!t->graph.output_count)
        finish(t);

    const dense_network *dense = &t->dense;
    vn_device device = {.kernels = t->kernels, .precision = options.precision, .threads = vn_max(options.threads, 1)};
    vn_weights weights = {zeros(&device, t->graph.parameter_count), zeros(&device, t->graph.statistic_count)};
    vn_view gradients = zeros(&device, t->graph.parameter_count);
    write_view(t, weights.parameters, t->parameter_places, dense->parameters, dense->parameter_count);
    write_view(t, weights.statistics, t->statistic_places, dense->statistics, dense->statistic_count);

    vn_error error;
    vn_executor executor;
    vn_executor_options setup = {.graph = &t->graph,
                                 .device = device,
                                 .weights = weights,
                                 .limits = limits_of(&dense->voxels),
                                 .training = options.training};
    assert_ok(vn_executor_create(&executor, &setup, &error));
    vn_voxels largest = dense->voxels;
    for (size_t axis = 0; axis < VN_AXES; axis++)
        largest.extent[axis] += t->shape.room[axis];
    vn_executor_survey(&executor, &largest);
    size_t arena_bytes = plan(t, &executor, options);
    vn_executor_survey(&executor, &dense->voxels);
    vn_view arena = zeros(&device, arena_bytes / sizeof(float));

    twin_result result = {take(t, dense_size(dense_output(dense)), sizeof(float)),
                          take(t, dense->parameter_count, sizeof(float)),
                          take(t, dense->statistic_count, sizeof(float))};
    size_t allocations = fault_calls(FAULT_ALLOCATION);
    for (size_t i = 0; i <= options.repeats; i++)
        run_passes(t, &executor, arena, gradients, result.output);
    assert_int_equal(fault_calls(FAULT_ALLOCATION), allocations);
    read_view(t, gradients, t->parameter_places, result.gradients, dense->parameter_count);
    read_view(t, weights.statistics, t->statistic_places, result.statistics, dense->statistic_count);

    vn_executor_destroy(&executor);
    vn_view_destroy(&device, &arena);
    vn_view_destroy(&device, &gradients);
    vn_weights_destroy(&device, &weights);
    return result;
}

/* Comparing. */

static double largest(const double *values, size_t count)
{
    double most = 0;
    for (size_t i = 0; i < count; i++)
        most = fmax(most, fabs(values[i]));
    return most;
}

static void compare(const twin *t, const char *what, size_t index, double actual, double expected, double tolerance)
{
    const twin_shape *shape = &t->shape;
    if (!(fabs(actual - expected) <= tolerance))
        fail_msg("%s %zu is %.9g, not within %.2g of %.9g (seed %zu, fill %d, %zu grids of %zu x %zu x %zu)", what,
                 index, actual, tolerance, expected, (size_t)shape->seed, shape->fill, shape->samples,
                 shape->grid[VN_Z], shape->grid[VN_Y], shape->grid[VN_X]);
}

static void compare_values(const twin *t, const char *what, const float *actual, const double *expected, size_t count)
{
    double tolerance = value_tolerance * fmax(largest(expected, count), 1);
    for (size_t i = 0; i < count; i++)
        compare(t, what, i, actual[i], expected[i], tolerance);
}

/* The loss, with a layer's parameters moved by `step` along `direction`. */
static double loss_at(twin *t, const dense_layer *layer, const double *direction, double step)
{
    dense_network *dense = &t->dense;
    double *parameters = dense->parameters + layer->parameters;
    for (size_t i = 0; i < layer->parameter_count; i++)
        parameters[i] += step * direction[i];
    dense_forward(dense);
    for (size_t i = 0; i < layer->parameter_count; i++)
        parameters[i] = (float)(parameters[i] - step * direction[i]);

    const dense_tensor *output = dense_output(dense);
    if (t->loss.plain_value)
        return t->loss.plain_value(t->loss.context, output->values);

    double sum = 0;
    for (size_t i = 0; i < dense_size(output); i++)
        sum += output->values[i] * output->gradients[i];
    return sum;
}

/* The differences are taken of the dense forward pass: float32 cannot take a step so short that it crosses no kink. */
static void compare_slope(twin *t, const dense_layer *layer, const float *gradients, double tolerance)
{
    const double step = 1e-8;
    double *direction = take(t, layer->parameter_count, sizeof *direction);
    double slope = 0;
    for (size_t i = 0; i < layer->parameter_count; i++) {
        direction[i] = draw(t, -1, 1);
        slope += direction[i] * gradients[layer->parameters + i];
    }

    double rise = loss_at(t, layer, direction, step) - loss_at(t, layer, direction, -step);
    compare(t, "the slope of layer", (size_t)(layer - t->dense.layers), slope, rise / (2 * step),
            tolerance * sqrt((double)layer->parameter_count));
}

static void compare_gradients(twin *t, const float *gradients)
{
    const dense_network *dense = &t->dense;
    /* A gradient that cancels, as a bias's before a norm does, keeps the rounding errors of its terms. */
    double noise = 0.1 * fmax(largest(dense->gradients, dense->parameter_count), 1);

    for (const dense_layer *layer = dense->layers; layer < dense->layers + dense->layer_count; layer++) {
        double scale = fmax(largest(dense->gradients + layer->parameters, layer->parameter_count), noise);
        for (size_t i = layer->parameters; i < layer->parameters + layer->parameter_count; i++)
            compare(t, "gradient", i, gradients[i], dense->gradients[i], gradient_tolerance * scale);
        if (layer->parameter_count)
            compare_slope(t, layer, gradients, gradient_tolerance * scale);
    }
}

void twin_check(twin *t)
{
    dense_network *dense = &t->dense;
    const dense_tensor *output = dense_output(dense);
    dense->training = true;
    size_t attempts = 0;
    do {
        assert_in_range(++attempts, 1, 100);
        twin_draw(t);
        dense_forward(dense);
    } while (dense->margin < least_margin);
    if (t->loss.engine_gradient)
        t->loss.engine_gradient(t->loss.context, output->values, output->gradients);

    twin_result trained = twin_run(t, (twin_options){.training = true});
    dense_backward(dense);
    dense_track(dense);
    compare_values(t, "training output", trained.output, output->values, dense_size(output));
    compare_values(t, "running statistic", trained.statistics, dense->statistics, dense->statistic_count);
    compare_gradients(t, trained.gradients);

    twin_result inferred = twin_run(t, (twin_options){.training = false});
    dense->training = false;
    dense_forward(dense);
    compare_values(t, "inference output", inferred.output, output->values, dense_size(output));
    compare_values(t, "untouched statistic", inferred.statistics, dense->statistics, dense->statistic_count);
}

static void check_bits_in(twin *t, vn_element precision)
{
    const dense_network *dense = &t->dense;
    twin_result first = twin_run(t, (twin_options){.training = true, .threads = 1, .precision = precision});
    for (size_t i = 0; i < dense->parameter_count; i++)
        assert_true(isfinite(first.gradients[i]));

    const vn_block_set some = vn_random_bits(&t->random);
    twin_options others[] = {
        {.training = true, .threads = 2},
        {.training = true, .threads = 5},
        {.training = true, .threads = 1, .recomputed = VN_ALL_BLOCKS},
        {.training = true, .threads = 1, .recomputed = some, .drops = t->graph.node_count},
        {.training = true, .threads = 2, .recomputed = ~some},
        {.training = true, .threads = 1, .drops = 8 * t->graph.node_count},
    };
    for (size_t i = 0; i < VN_COUNT(others); i++) {
        others[i].precision = precision;
        twin_result other = twin_run(t, others[i]);
        assert_memory_equal(other.output, first.output, dense_size(dense_output(dense)) * sizeof(float));
        assert_memory_equal(other.gradients, first.gradients, dense->parameter_count * sizeof(float));
        assert_memory_equal(other.statistics, first.statistics, dense->statistic_count * sizeof(float));
    }
}

void twin_check_bits(twin *t)
{
    twin_draw(t);
    check_bits_in(t, VN_F32);
    check_bits_in(t, VN_BF16);
}
