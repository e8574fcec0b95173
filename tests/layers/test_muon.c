#include <math.h>
#include <string.h>

#include "core/random.h"
#include "layers/optimiser.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"

/* A tall matrix and a wide one, each with its norm, and then a biased head. */
enum {
    INPUTS = 3,
    TALL_ROWS = 27 * INPUTS,
    NARROW = 7,
    WIDE = 19,
    OUTPUTS = 2,
    WIDE_FIRST = (TALL_ROWS + 2) * NARROW,
    PARAMETERS = WIDE_FIRST + (NARROW + 2) * WIDE + (WIDE + 1) * OUTPUTS,
};

static const vn_optimiser_options muon = {VN_MUON, VN_ONE_CYCLE, 0.01, 0.9, 0.99, 0.1, 0};
static const vn_device device = {.kernels = &vn_cpu_kernels, .threads = 2};

static void build(vn_graph *graph)
{
    const vn_window cube = {.kernel = {3, 3, 3}, .stride = {1, 1, 1}, .padding = {1, 1, 1}};
    vn_graph_start(graph, VN_LAYOUT_VOXELS, (size_t[]){4, 4, 4}, INPUTS);
    vn_graph_begin_block(graph, "all");
    size_t x = vn_add_convolution(graph, &(vn_convolution_layer){.channels = NARROW, .window = cube});
    x = vn_add_norm(graph, x, VN_RELU);
    x = vn_add_convolution(graph, &(vn_convolution_layer){.input = x, .channels = WIDE, .window = VN_POINTWISE});
    x = vn_add_norm(graph, x, VN_RELU);
    x = vn_add_convolution(
        graph, &(vn_convolution_layer){.input = x, .channels = OUTPUTS, .window = VN_POINTWISE, .biased = true});
    vn_error error;
    assert_ok(vn_graph_finish(graph, &x, 1, &error));
    assert_int_equal(graph->parameter_count, PARAMETERS);
}

/* x = a x + b x x' x + c x x' x x' x, as Muon's authors have it. */
static void plain_round(double *x, size_t rows, size_t columns)
{
    double gram[WIDE][WIDE] = {{0}};
    for (const double *row = x; row < x + rows * columns; row += columns)
        for (size_t i = 0; i < columns; i++)
            for (size_t j = 0; j < columns; j++)
                gram[i][j] += row[i] * row[j];

    for (double *row = x; row < x + rows * columns; row += columns) {
        double cubed[WIDE] = {0};
        double fifth[WIDE] = {0};
        for (size_t i = 0; i < columns; i++)
            for (size_t j = 0; j < columns; j++)
                cubed[j] += row[i] * gram[i][j];
        for (size_t i = 0; i < columns; i++)
            for (size_t j = 0; j < columns; j++)
                fifth[j] += cubed[i] * gram[i][j];
        for (size_t i = 0; i < columns; i++)
            row[i] = 3.4445 * row[i] - 4.775 * cubed[i] + 2.0315 * fifth[i];
    }
}

typedef struct {
    vn_optimiser optimiser;
    vn_view parameters;
} learner;

static double plain[PARAMETERS];
static double velocity[PARAMETERS];
static float gradients[PARAMETERS];

static void plain_step(size_t first, size_t rows, size_t columns)
{
    double x[PARAMETERS] = {0};
    double norm = 0;
    for (size_t i = 0; i < rows * columns; i++) {
        velocity[first + i] += 0.1 * (gradients[first + i] - velocity[first + i]);
        x[i] = 0.9 * velocity[first + i] + 0.1 * gradients[first + i];
        norm = hypot(norm, x[i]);
    }
    for (size_t i = 0; norm > 0 && i < rows * columns; i++)
        x[i] /= norm;
    for (size_t round = 0; round < 5; round++)
        plain_round(x, rows, columns);
    for (size_t i = 0; i < rows * columns; i++)
        plain[first + i] -= 0.01 * (0.2 * sqrt(fmax((double)rows, (double)columns)) * x[i] + 0.1 * plain[first + i]);
}

TEST(muon_moves_hidden_weights_by_its_formula_and_the_rest_as_adamw_does)
{
    vn_graph graph;
    vn_error error;
    learner both[2];
    vn_optimiser_options options[] = {muon, muon};
    options[1].kind = VN_ADAMW;
    build(&graph);
    for (size_t i = 0; i < 2; i++) {
        assert_ok(vn_optimiser_create(&both[i].optimiser, &options[i], &device, &graph, &error));
        assert_ok(vn_view_create(&device, PARAMETERS, VN_F32, &both[i].parameters, &error));
    }

    /* The first gradient is all zeros, and some columns of the others are a hundred times smaller than the rest. */
    vn_random random = {1};
    for (size_t step = 0; step < 10; step++) {
        for (size_t i = 0; i < PARAMETERS; i++)
            gradients[i] = step ? (float)vn_random_normal(&random) * (i % NARROW ? 1 : 0.01F) : 0;
        for (size_t i = 0; i < 2; i++) {
            memcpy(device.kernels->map(both[i].optimiser.gradients), gradients, sizeof gradients);
            vn_optimiser_step(&both[i].optimiser, both[i].parameters, (vn_lr_step){0.01, 0.9}, 1, 1);
        }
        plain_step(0, TALL_ROWS, NARROW);
        plain_step(WIDE_FIRST, NARROW, WIDE);
    }

    const float *moved = device.kernels->map(both[0].parameters);
    const float *by_adamw = device.kernels->map(both[1].parameters);
    for (size_t i = 0; i < PARAMETERS; i++) {
        bool hidden = i < (size_t)TALL_ROWS * NARROW || (i >= WIDE_FIRST && i < WIDE_FIRST + NARROW * WIDE);
        assert_near(moved[i], hidden ? plain[i] : by_adamw[i], 2e-5);
    }
    for (size_t i = 0; i < 2; i++) {
        vn_optimiser_destroy(&both[i].optimiser);
        vn_view_destroy(&device, &both[i].parameters);
    }
    vn_graph_free(&graph);
}

static vn_status create_and_destroy(void *graph, vn_error *error)
{
    vn_optimiser optimiser;
    vn_status status = vn_optimiser_create(&optimiser, &muon, &device, graph, error);
    if (status == VN_OK)
        assert_int_equal((3 * (size_t)PARAMETERS + optimiser.work.columns) * sizeof(float),
                         vn_optimiser_bytes(&muon, &device, graph));
    vn_optimiser_destroy(&optimiser);
    return status;
}

TEST(muon_takes_the_buffers_that_it_predicts_and_any_may_fail)
{
    vn_graph graph;
    build(&graph);
    assert_int_equal(fail_each(FAULT_ALLOCATION, create_and_destroy, NULL, &graph), 4);
    vn_graph_free(&graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(muon_moves_hidden_weights_by_its_formula_and_the_rest_as_adamw_does),
        cmocka_unit_test(muon_takes_the_buffers_that_it_predicts_and_any_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
