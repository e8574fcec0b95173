#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "core/random.h"
#include "layers/optimiser.h"
#include "tests/support/faults.h"
#include "tests/support/testing.h"

enum {
    PARAMETERS = 1003,
    STEPS = 30,
};

static const vn_graph flat = {.parameter_count = PARAMETERS};
static const vn_optimiser_options adamw = {VN_ADAMW, VN_ONE_CYCLE, 3e-3, 0.9, 0.99, 0.01, 10};
static const vn_optimiser_options sgd = {VN_SGD, VN_STEP_DOWN, 0.01, 0.9, 0, 0.05, 0};

TEST(one_cycle_is_two_half_cosines)
{
    const double near_end = (2 + M_SQRT2) / 4; /* a half cosine from 1 to 0, a quarter of the way */
    const struct {
        uint64_t step;
        double rate, momentum;
    } marks[] = {
        {0, 3e-4, 0.95},   {100, 3e-3 - 2.7e-3 * near_end, 0.85 + 0.1 * near_end},        {200, 1.65e-3, 0.9},
        {400, 3e-3, 0.85}, {550, 3e-8 + (3e-3 - 3e-8) * near_end, 0.95 - 0.1 * near_end}, {1000, 3e-8, 0.95},
    };
    for (size_t i = 0; i < VN_COUNT(marks); i++) {
        vn_lr_step lr = vn_lr_schedule_at(&adamw, marks[i].step, 1000);
        assert_near(lr.rate, marks[i].rate, 1e-15);
        assert_near(lr.momentum, marks[i].momentum, 1e-12);
    }
}

TEST(step_down_gives_the_last_10_of_160_epochs_a_tenth_of_the_rate)
{
    for (uint64_t epoch = 0; epoch < 160; epoch++) {
        vn_lr_step lr = vn_lr_schedule_at(&sgd, epoch, 160);
        assert_near(lr.rate, epoch < 150 ? 0.01 : 0.001, 1e-15);
        assert_near(lr.momentum, 0.9, 0);
    }
}

typedef struct {
    double value, velocity, square;
} plain_parameter;

/* As PyTorch documents them. `t` counts from 1. */
static void plain_step(const vn_optimiser_options *o, vn_lr_step lr, double t, double gradient, plain_parameter *p)
{
    if (o->kind == VN_SGD) {
        p->velocity = lr.momentum * p->velocity + gradient + o->weight_decay * p->value;
        p->value -= lr.rate * p->velocity;
        return;
    }
    p->value *= 1 - lr.rate * o->weight_decay;
    p->velocity = lr.momentum * p->velocity + (1 - lr.momentum) * gradient;
    p->square = o->beta2 * p->square + (1 - o->beta2) * gradient * gradient;
    p->value -= lr.rate * p->velocity / (1 - pow(lr.momentum, t)) / (sqrt(p->square / (1 - pow(o->beta2, t))) + 1e-8);
}

static void copy_in(vn_view view, const float *values)
{
    memcpy(vn_cpu_kernels.map(view), values, PARAMETERS * sizeof *values);
    vn_cpu_kernels.unmap(view);
}

/* Returns the norm. It passes 10 at every other step, and some gradients are zero or as small as Adam's epsilon. */
static double draw_gradients(vn_random *random, size_t step, float *gradients)
{
    const double sizes[] = {0, 1e-8, 1, 1};
    double norm = 0;
    for (size_t i = 0; i < PARAMETERS; i++) {
        gradients[i] = (float)(vn_random_normal(random) * sizes[i % 4] * (step % 2 ? 3 : 0.1));
        norm = hypot(norm, gradients[i]);
    }
    return norm;
}

/* Leaves the parameters in `values`. */
static void check_steps(const vn_optimiser_options *options, size_t threads, float *values)
{
    const double scale = 1.5;
    const vn_device device = {.kernels = &vn_cpu_kernels, .threads = threads};
    vn_error error;
    vn_optimiser optimiser;
    vn_view parameters;
    assert_ok(vn_optimiser_create(&optimiser, options, &device, &flat, &error));
    assert_ok(vn_view_create(&device, PARAMETERS, VN_F32, &parameters, &error));

    vn_random random = vn_random_stream(1, "optimiser", 0);
    plain_parameter plain[PARAMETERS];
    for (size_t i = 0; i < PARAMETERS; i++) {
        values[i] = (float)vn_random_uniform(&random, -1, 1);
        plain[i] = (plain_parameter){.value = values[i]};
    }
    copy_in(parameters, values);

    for (size_t step = 0; step < STEPS; step++) {
        float gradients[PARAMETERS];
        double norm = scale * draw_gradients(&random, step, gradients);
        copy_in(optimiser.gradients, gradients);
        double measured;
        assert_false(vn_optimiser_judge(&optimiser, NAN, &measured));
        assert_true(vn_optimiser_judge(&optimiser, 1, &measured));
        measured *= scale;
        assert_near(measured, norm, 1e-9);

        vn_lr_step lr = vn_lr_schedule_at(options, step, STEPS);
        vn_optimiser_step(&optimiser, parameters, lr, scale, measured);
        double clipped = options->clip > 0 ? scale * fmin(1, options->clip / norm) : scale;
        for (size_t i = 0; i < PARAMETERS; i++)
            plain_step(options, lr, (double)step + 1, clipped * gradients[i], &plain[i]);
    }

    memcpy(values, device.kernels->map(parameters), PARAMETERS * sizeof *values);
    device.kernels->unmap(parameters);
    for (size_t i = 0; i < PARAMETERS; i++)
        assert_near(values[i], plain[i].value, 2e-6 * fmax(fabs(plain[i].value), 1));
    vn_view_destroy(&device, &parameters);
    vn_optimiser_destroy(&optimiser);
}

static void check_optimiser(const vn_optimiser_options *options)
{
    float alone[PARAMETERS];
    float shared[PARAMETERS];
    check_steps(options, 1, alone);
    for (size_t threads = 2; threads <= 5; threads += 3) {
        check_steps(options, threads, shared);
        assert_memory_equal(shared, alone, sizeof alone);
    }
}

TEST(adamw_with_clipping_follows_its_formula_to_the_same_bits_on_any_threads)
{
    check_optimiser(&adamw);
}

TEST(sgd_follows_its_formula_to_the_same_bits_on_any_threads)
{
    check_optimiser(&sgd);
}

static vn_status create_and_destroy(void *options, vn_error *error)
{
    vn_optimiser optimiser;
    const vn_device device = {.kernels = &vn_cpu_kernels, .threads = 1};
    vn_status status = vn_optimiser_create(&optimiser, options, &device, &flat, error);
    vn_optimiser_destroy(&optimiser);
    return status;
}

TEST(an_optimiser_takes_the_buffers_that_it_predicts_and_any_may_fail)
{
    vn_optimiser_options kinds[] = {adamw, sgd};
    for (size_t i = 0; i < VN_COUNT(kinds); i++)
        assert_int_equal(fail_each(FAULT_ALLOCATION, create_and_destroy, NULL, &kinds[i]) * PARAMETERS * sizeof(float),
                         vn_optimiser_bytes(&kinds[i], &(vn_device){.kernels = &vn_cpu_kernels}, &flat));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_cycle_is_two_half_cosines),
        cmocka_unit_test(step_down_gives_the_last_10_of_160_epochs_a_tenth_of_the_rate),
        cmocka_unit_test(adamw_with_clipping_follows_its_formula_to_the_same_bits_on_any_threads),
        cmocka_unit_test(sgd_follows_its_formula_to_the_same_bits_on_any_threads),
        cmocka_unit_test(an_optimiser_takes_the_buffers_that_it_predicts_and_any_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
