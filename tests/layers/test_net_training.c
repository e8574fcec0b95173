/* Training and predicting, through voxelnet/layers.h alone. Weights and gradients are seen in the files that it saves.
 */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/random.h"
#include "core/safetensors.h"
#include "tests/support/faults.h"
#include "tests/support/runs.h"
#include "voxelnet/layers.h"

enum {
    CHANNELS = 2,
    CLASSES = 3,
    BATCH = 3,
    MAX_SITES = 6 * 11 * 13,
    MAX_WEIGHTS = 1 << 14,
};

static const vn_net_input image = {2, CHANNELS, .max_size = {1, 22, 39}};
static const vn_net_input volume = {3, CHANNELS, .max_size = {6, 11, 13}};
static const vn_net_options usual = {.batch = BATCH, .seed = 1, .entropy_weight = 1, .dice_weight = 1};

static vn_feature unit(vn_net *net, const char *name, vn_net_convolution layer, vn_net_norm kind)
{
    vn_error norm;
    vn_error_set(&norm, "%s.norm", name);
    return vn_net_normalise(net, norm.message, vn_net_convolve(net, name, &layer), kind);
}

/* Two levels. The lower is reached both by pooling and by a stride. */
static void build(vn_net *net, vn_net_norm kind)
{
    vn_feature top = unit(net, "in", (vn_net_convolution){VN_NET_INPUT, .channels = 6, .kernel = 3}, kind);
    top = unit(net, "top", (vn_net_convolution){top, .channels = 4, .kernel = 1}, kind);

    vn_net_block(net, "down");
    vn_feature x = unit(net, "strided", (vn_net_convolution){top, .channels = 3, .kernel = 3, .stride = 2}, kind);
    x = unit(net, "low", (vn_net_convolution){x, vn_net_max_pool(net, top), .channels = 5, .kernel = 3}, kind);

    vn_net_block(net, "up");
    x = unit(net, "out", (vn_net_convolution){vn_net_upsample(net, "up", x, top, 2), top, 6, .kernel = 3}, kind);
    vn_net_convolve(net, "head", &(vn_net_convolution){x, .channels = CLASSES, .kernel = 1, .bias = true});
}

static vn_net *built(const vn_net_input *input, vn_net_norm kind)
{
    vn_error error;
    vn_net *net = NULL;
    assert_ok(vn_net_create(input, &net, &error));
    build(net, kind);
    return net;
}

static vn_net *started(const vn_net_input *input, vn_net_norm kind, vn_net_options options)
{
    vn_error error;
    vn_net_memory_plan plan;
    vn_net *net = built(input, kind);
    assert_ok(vn_net_plan(net, &options, &plan, &error));
    assert_ok(vn_net_start(net, &error));
    return net;
}

typedef struct {
    float values[BATCH][MAX_SITES * CHANNELS];
    uint8_t labels[BATCH][MAX_SITES];
    vn_net_sample samples[BATCH];
} batch;

/* A site's class is the channel that is raised there, if any. Sample i is `shrink` * i + `less` short of the largest.
 */
static const vn_net_sample *draw(batch *b, const vn_net_input *input, uint64_t seed, size_t less, size_t shrink)
{
    vn_random random = vn_random_stream(seed, "batch", 0);
    for (size_t i = 0; i < BATCH; i++) {
        b->samples[i] = (vn_net_sample){{1, 1, 1}, b->values[i], .labels = b->labels[i]};
        for (size_t axis = 3 - input->dimensions; axis < 3; axis++)
            b->samples[i].size[axis] = input->max_size[axis] - less - shrink * i;

        for (size_t site = 0; site < MAX_SITES; site++) {
            b->labels[i][site] = (uint8_t)vn_random_below(&random, CLASSES);
            for (size_t c = 0; c < CHANNELS; c++)
                b->values[i][site * CHANNELS + c] =
                    (float)((b->labels[i][site] == c) + vn_random_uniform(&random, -0.3, 0.3));
        }
    }
    return b->samples;
}

static double step(vn_net *net, const vn_net_sample *samples, size_t count, double rate)
{
    vn_error error;
    double loss = NAN;
    assert_ok(vn_net_step(net, samples, count, rate, &loss, &error));
    return loss;
}

static vn_path save(const vn_net *net, const char *name, bool gradients)
{
    vn_error error;
    const vn_path path = scratch_path("%s.safetensors", name);
    assert_ok(vn_net_save(net, path.text, gradients, &error));
    return path;
}

/* The net's file with its gradients, whose values can be changed and loaded back. */
typedef struct {
    vn_bytes bytes;
    json_t *header;
    float *values;
    size_t count;
} snapshot;

static snapshot snapshot_of(const vn_net *net)
{
    vn_error error;
    vn_safetensors file;
    snapshot s;
    const vn_path path = save(net, "snapshot", true);
    assert_ok(vn_file_load(path.text, VN_MIB, &s.bytes, &error));
    assert_ok(vn_safetensors_open(path.text, &file, &error));
    s.header = json_incref(file.header);
    s.values = (float *)(void *)(s.bytes.data + file.data_start);
    s.count = (s.bytes.size - file.data_start) / sizeof(float);
    vn_safetensors_close(&file);
    return s;
}

static void snapshot_free(snapshot *s)
{
    json_decref(s->header);
    free(s->bytes.data);
}

/* The index of a tensor's first value, or with an `end` of 1, of the one after its last. */
static size_t index_in(const snapshot *s, const char *name, size_t end)
{
    return (size_t)json_number_at(json_object_get(s->header, name), end ? "data_offsets.1" : "data_offsets.0") /
           sizeof(float);
}

static vn_status load_snapshot(vn_net *net, const snapshot *s, vn_error *error)
{
    return vn_net_load(net, scratch_file("changed.safetensors", s->bytes.data, s->bytes.size).text, error);
}

TEST(a_tiny_net_learns_with_either_norm)
{
    static batch b;
    static float logits[MAX_SITES * CLASSES];
    for (vn_net_norm kind = VN_INSTANCE_NORM; kind <= VN_BATCH_NORM; kind++) {
        vn_error error;
        vn_net *net = started(&image, kind, usual);
        for (size_t i = 0; i < 60; i++)
            step(net, draw(&b, &image, i, 5 + i % 4, 0), 2, 0.02);
        assert_ok(vn_net_predict(net, draw(&b, &image, 1000, 0, 0), logits, &error));

        size_t right = 0;
        for (size_t site = 0; site < MAX_SITES; site++) {
            const float *row = logits + site * CLASSES;
            right += row[b.labels[0][site]] == fmaxf(row[0], fmaxf(row[1], row[2]));
        }
        assert_in_range(right, MAX_SITES * 95 / 100, MAX_SITES);
        vn_net_free(net);
    }
}

/* Moves one tensor along its gradient, both ways. The losses are float32's, and the steps cross kinks. */
static void check_slope(vn_net *net, const vn_net_sample *samples, snapshot *s, const char *gradient_name)
{
    const char *name = gradient_name + strlen("grad.");
    float *weights = s->values + index_in(s, name, 0);
    const float *gradient = s->values + index_in(s, gradient_name, 0);
    const size_t count = index_in(s, name, 1) - index_in(s, name, 0);
    double norm = 0;
    for (size_t i = 0; i < count; i++)
        norm = hypot(norm, gradient[i]);

    const double length = 1e-3;
    const double moves[] = {length, -2 * length, length};
    double losses[3];
    for (size_t move = 0; move < 3; move++) {
        vn_error error;
        for (size_t i = 0; i < count; i++)
            weights[i] += (float)(moves[move] * gradient[i] / norm);
        assert_ok(load_snapshot(net, s, &error));
        losses[move] = step(net, samples, 2, 0);
    }
    assert_near((losses[0] - losses[1]) / (2 * length), norm, 0.03 * norm + 2e-4);
}

TEST(every_saved_gradient_is_the_slope_of_the_loss)
{
    static batch b;
    const vn_net_sample *samples = draw(&b, &volume, 0, 2, 0);
    for (vn_net_norm kind = VN_INSTANCE_NORM; kind <= VN_BATCH_NORM; kind++) {
        vn_net *net = started(&volume, kind, usual);
        step(net, samples, 2, 0);
        snapshot s = snapshot_of(net);

        size_t checked = 0;
        const char *name = NULL;
        json_t *entry = NULL;
        json_object_foreach (s.header, name, entry) {
            if (strncmp(name, "grad.", strlen("grad.")) == 0) {
                check_slope(net, samples, &s, name);
                checked++;
            }
        }
        assert_int_equal(checked, 5 * 3 + 2 * 2);
        snapshot_free(&s);
        vn_net_free(net);
    }
}

TEST(a_batch_of_mixed_sizes_gives_the_mean_of_its_samples_losses_and_gradients)
{
    static batch b;
    static double mean[MAX_WEIGHTS];
    const vn_net_sample *samples = draw(&b, &volume, 0, 0, 2);
    vn_net *net = started(&volume, VN_INSTANCE_NORM, usual);

    double loss = 0;
    for (size_t i = 0; i < BATCH; i++) {
        loss += step(net, &samples[i], 1, 0) / BATCH;
        snapshot alone = snapshot_of(net);
        assert_in_range(alone.count, 1, MAX_WEIGHTS);
        for (size_t j = 0; j < alone.count; j++)
            mean[j] += (double)alone.values[j] / BATCH;
        snapshot_free(&alone);
    }

    assert_near(step(net, samples, BATCH, 0), loss, 1e-6);
    snapshot together = snapshot_of(net);
    for (size_t j = 0; j < together.count; j++)
        assert_near(together.values[j], mean[j], 1e-6);
    snapshot_free(&together);
    vn_net_free(net);
}

static vn_path train_briefly(vn_net *net, const char *name)
{
    static batch b;
    for (size_t i = 0; i < 3; i++)
        step(net, draw(&b, &volume, i, i, 0), BATCH - i, 0.01);
    const vn_path path = save(net, name, true);
    vn_net_free(net);
    return path;
}

TEST(a_budget_changes_the_plan_but_neither_it_nor_the_threads_a_bit)
{
    for (vn_net_norm kind = VN_INSTANCE_NORM; kind <= VN_BATCH_NORM; kind++) {
        vn_error error;
        vn_net_memory_plan ample;
        vn_net_memory_plan tight;
        vn_net_options options = usual;
        options.threads = 3;
        vn_net *net = built(&volume, kind);
        assert_ok(vn_net_plan(net, &options, &ample, &error));
        assert_int_equal(ample.samples_at_once, kind == VN_BATCH_NORM ? BATCH : 1);
        assert_near(ample.recomputed_flops, 0, 0);

        options.memory = ample.minimum_bytes - 1;
        assert_fails(vn_net_plan(net, &options, &tight, &error), VN_NO_MEMORY, "does not fit");
        assert_int_equal(tight.minimum_bytes, ample.minimum_bytes);
        assert_fails(vn_net_start(net, &error), VN_BAD_INPUT, "after vn_net_plan has succeeded");

        options.memory = ample.minimum_bytes;
        assert_ok(vn_net_plan(net, &options, &tight, &error));
        assert_in_range(tight.peak_bytes, tight.weight_bytes, options.memory);
        assert_true(tight.peak_bytes < ample.peak_bytes && tight.recomputed_flops > 0);
        assert_near(tight.flops - tight.recomputed_flops, ample.flops, 1);
        assert_int_equal(tight.block_count, 3);
        assert_string_equal(tight.blocks[1].name, "down");
        assert_true(tight.blocks[0].recomputed);

        assert_ok(vn_net_start(net, &error));
        assert_true(same_bytes(train_briefly(net, "tight"), train_briefly(started(&volume, kind, usual), "ample")));
    }
}

TEST(a_sample_gives_the_same_bits_in_a_net_that_is_planned_for_larger_ones)
{
    const vn_net_input roomy = {3, CHANNELS, .max_size = {9, 16, 14}};
    assert_true(same_bytes(train_briefly(started(&roomy, VN_BATCH_NORM, usual), "roomy"),
                           train_briefly(started(&volume, VN_BATCH_NORM, usual), "snug")));
}

TEST(steps_and_predictions_of_any_size_allocate_nothing)
{
    static batch b;
    static float logits[MAX_SITES * CLASSES];
    for (vn_net_norm kind = VN_INSTANCE_NORM; kind <= VN_BATCH_NORM; kind++) {
        vn_error error;
        vn_net *net = started(&volume, kind, usual);
        const size_t allocations = fault_calls(FAULT_ALLOCATION);
        for (size_t less = 6; less-- > 0;) {
            step(net, draw(&b, &volume, less, less, 0), 1 + less % BATCH, 0.01);
            assert_ok(vn_net_predict(net, b.samples, logits, &error));
        }
        step(net, &(vn_net_sample){{1, 1, 1}, b.values[0], .labels = b.labels[0]}, 1, 0.01);
        assert_int_equal(fault_calls(FAULT_ALLOCATION), allocations);
        vn_net_free(net);
    }
}

TEST(a_loaded_net_predicts_the_bits_that_the_saved_one_did)
{
    static batch b;
    static float logits[3][MAX_SITES * CLASSES];
    const vn_net_sample *samples = draw(&b, &image, 0, 0, 0);
    for (vn_net_norm kind = VN_INSTANCE_NORM; kind <= VN_BATCH_NORM; kind++) {
        vn_error error;
        vn_net *saved = started(&image, kind, usual);
        vn_net *loaded = started(&image, kind, usual);
        step(saved, samples, BATCH, 0.01);
        assert_ok(vn_net_predict(saved, samples, logits[0], &error));
        assert_ok(vn_net_predict(loaded, samples, logits[1], &error));
        assert_ok(vn_net_load(loaded, save(saved, "trained", kind == VN_BATCH_NORM).text, &error));
        assert_ok(vn_net_predict(loaded, samples, logits[2], &error));

        assert_memory_not_equal(logits[1], logits[0], sizeof logits[0]);
        assert_memory_equal(logits[2], logits[0], sizeof logits[0]);
        vn_net_free(saved);
        vn_net_free(loaded);
    }
}

TEST(a_file_that_does_not_fit_is_refused_and_changes_no_weight)
{
    vn_error error;
    vn_net *net = started(&volume, VN_INSTANCE_NORM, usual);
    const vn_path before = save(net, "before", false);
    const vn_path other_norm = train_briefly(started(&volume, VN_BATCH_NORM, usual), "other");
    assert_fails(vn_net_load(net, other_norm.text, &error), VN_BAD_INPUT, "in.norm.running_mean has no place");
    assert_true(same_bytes(save(net, "after", false), before));

    snapshot s = snapshot_of(net);
    s.values[index_in(&s, "in.weight", 0)] = 5;
    s.values[index_in(&s, "head.bias", 0)] = NAN;
    assert_fails(load_snapshot(net, &s, &error), VN_BAD_INPUT, "head.bias");
    assert_true(same_bytes(save(net, "after", false), before));
    snapshot_free(&s);
    vn_net_free(net);

    net = started(&image, VN_INSTANCE_NORM, usual);
    assert_fails(vn_net_load(net, before.text, &error), VN_BAD_INPUT, "in.weight");
    assert_fails(vn_net_load(net, scratch_text("notes.txt", "no tensors here").text, &error), VN_BAD_INPUT,
                 "notes.txt");
    vn_net_free(net);
}

static void assert_step_fails(vn_net *net, vn_net_sample first, vn_net_sample second, const char *words)
{
    vn_error error;
    double loss = 0;
    assert_fails(vn_net_step(net, (vn_net_sample[]){first, second}, 2, 0.1, &loss, &error), VN_BAD_INPUT, words);
}

TEST(a_bad_step_or_prediction_is_refused_and_leaves_no_trace)
{
    vn_error error;
    double loss = 0;
    float logits[2 * CLASSES];
    const float values[] = {1, 2, 3, 4};
    const uint8_t labels[] = {0, 2};
    const vn_net_sample good = {{1, 1, 2}, values, .labels = labels};
    const struct {
        vn_net_sample sample;
        const char *words;
    } cases[] = {
        {{{1, 12, 2}, values, .labels = labels}, "is 1x12x2, and the net was planned for 1x1x1 to 6x11x13"},
        {{{0, 1, 2}, values, .labels = labels}, "is 0x1x2"},
        {{{1, 1, 2}, (float[]){1, 2, 3, NAN}, .labels = labels}, "has values that are not finite"},
        {{{1, 1, 2}, values, labels, .reserved = {1}}, "reserved words"},
        {{{1, 1, 2}, NULL, .labels = labels}, "has no values"},
    };

    vn_net *net = started(&volume, VN_BATCH_NORM, usual);
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        assert_step_fails(net, good, cases[i].sample, cases[i].words);
        assert_fails(vn_net_predict(net, &cases[i].sample, logits, &error), VN_BAD_INPUT, cases[i].words);
    }
    assert_step_fails(net, good, (vn_net_sample){{1, 1, 2}, values, .labels = NULL}, "sample 1 has no labels");
    assert_step_fails(net, good, (vn_net_sample){{1, 1, 2}, values, .labels = (uint8_t[]){0, 3}},
                      "label 3, and the net's classes are 0 to 2");
    assert_step_fails(net, good, (vn_net_sample){{1, 2, 1}, values, .labels = labels},
                      "which batch norm does not allow");
    assert_fails(vn_net_step(net, &good, 0, 0.1, &loss, &error), VN_BAD_INPUT, "planned for 1 to 3");
    assert_fails(vn_net_step(net, &good, BATCH + 1, 0.1, &loss, &error), VN_BAD_INPUT, "planned for 1 to 3");
    assert_fails(vn_net_step(net, &good, 1, -0.1, &loss, &error), VN_BAD_INPUT, "the rate must be");
    assert_fails(vn_net_step(net, &good, 1, NAN, &loss, &error), VN_BAD_INPUT, "the rate must be");

    static batch b;
    const vn_net_sample huge = *draw(&b, &volume, 0, 0, 0);
    for (size_t i = 0; i < VN_COUNT(b.values[0]); i++)
        b.values[0][i] = copysignf(FLT_MAX, b.values[0][i]);
    assert_step_fails(net, huge, huge, "not finite; scale the input");

    assert_true(
        same_bytes(train_briefly(net, "troubled"), train_briefly(started(&volume, VN_BATCH_NORM, usual), "clean")));
}

static vn_status live(vn_net *net, const char *path, vn_error *error)
{
    vn_net_memory_plan plan;
    build(net, VN_BATCH_NORM);
    VN_TRY(vn_net_plan(net, &usual, &plan, error));
    VN_TRY(vn_net_start(net, error));
    VN_TRY(vn_net_save(net, path, true, error));
    return vn_net_load(net, path, error);
}

static vn_status whole_life(void *path, vn_error *error)
{
    vn_net *net = NULL;
    VN_TRY(vn_net_create(&(vn_net_input){2, CHANNELS, .max_size = {1, 4, 4}}, &net, error));
    vn_status status = live(net, path, error);
    vn_net_free(net);
    return status;
}

TEST(any_allocation_or_write_may_fail)
{
    vn_path path = scratch_path("faults.safetensors");
    assert_true(fail_each(FAULT_ALLOCATION, whole_life, NULL, path.text) > 0);
    assert_true(fail_each(FAULT_WRITE, whole_life, NULL, path.text) > 0);
}

typedef struct {
    vn_net *net;
    const vn_net_sample *samples;
} exercise;

static vn_status take_a_step(void *context, vn_error *error)
{
    const exercise *given = context;
    return vn_net_step(given->net, given->samples, 1, 1e-3, &(double){0}, error);
}

static vn_status make_a_prediction(void *context, vn_error *error)
{
    const exercise *given = context;
    float logits[MAX_SITES * CLASSES];
    return vn_net_predict(given->net, given->samples, logits, error);
}

static vn_status start_a_net(void *options, vn_error *error)
{
    vn_net *net = NULL;
    VN_TRY(vn_net_create(&image, &net, error));
    build(net, VN_INSTANCE_NORM);
    vn_status status = vn_net_plan(net, options, &(vn_net_memory_plan){0}, error);
    if (status == VN_OK)
        status = vn_net_start(net, error);
    vn_net_free(net);
    return status;
}

TEST(a_thread_that_cannot_start_is_reported_by_the_call_that_wanted_it)
{
    vn_net_options options = usual;
    options.threads = 3;
    assert_int_equal(fail_each_thread(start_a_net, &options), 3);

    static batch b;
    exercise given = {started(&image, VN_INSTANCE_NORM, options), draw(&b, &image, 1, 0, 0)};
    assert_int_equal(fail_each_thread(take_a_step, &given), 3);
    assert_int_equal(fail_each_thread(make_a_prediction, &given), 3);
    vn_net_free(given.net);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tiny_net_learns_with_either_norm),
        cmocka_unit_test(every_saved_gradient_is_the_slope_of_the_loss),
        cmocka_unit_test(a_batch_of_mixed_sizes_gives_the_mean_of_its_samples_losses_and_gradients),
        cmocka_unit_test(a_budget_changes_the_plan_but_neither_it_nor_the_threads_a_bit),
        cmocka_unit_test(a_sample_gives_the_same_bits_in_a_net_that_is_planned_for_larger_ones),
        cmocka_unit_test(steps_and_predictions_of_any_size_allocate_nothing),
        cmocka_unit_test(a_loaded_net_predicts_the_bits_that_the_saved_one_did),
        cmocka_unit_test(a_file_that_does_not_fit_is_refused_and_changes_no_weight),
        cmocka_unit_test(a_bad_step_or_prediction_is_refused_and_leaves_no_trace),
        cmocka_unit_test(any_allocation_or_write_may_fail),
        cmocka_unit_test(a_thread_that_cannot_start_is_reported_by_the_call_that_wanted_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
