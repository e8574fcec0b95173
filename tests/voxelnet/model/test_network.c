#include <stdio.h>

#include "tests/support/faults.h"
#include "tests/support/losses.h"
#include "tests/support/scenes.h"
#include "tests/support/testing.h"
#include "tests/support/twin.h"
#include "voxelnet/detect/runner.h"

/* The paper's network in small: 10 x 8 x 16 voxels, a depth of 2 to fold, and an upsampling that is built in slices. */
static const char small[] =
    "{'range': [0, -1.6, -3, 6.4, 1.6, 1], 'voxels': {'size': [0.4, 0.4, 0.4]}, 'encoder': {'widths': [3, 4, 5]},"
    " 'middle': [{'channels': 3, 'stride_zyx': [2, 1, 1]}, {'channels': 2, 'padding_zyx': [0, 1, 1]},"
    "            {'channels': 3, 'stride_zyx': [2, 1, 1]}],"
    " 'stages': [{'channels': 4, 'layers': 2, 'stride': 2, 'up': {'channels': 5, 'kernel': 3, 'stride': 1}},"
    "            {'channels': 3, 'layers': 2, 'stride': 2, 'up': {'channels': 131, 'kernel': 2, 'stride': 2}},"
    "            {'channels': 5, 'layers': 1, 'stride': 2, 'up': {'channels': 4, 'kernel': 4, 'stride': 4}}],"
    " 'norm': {'epsilon': 0.03125, 'momentum': 0.125}}";

/* Two classes, one encoder layer, a middle layer that strides across, and pointwise and overlapping upsamplings. */
static const char unusual[] =
    "{'range': [0, -1.6, -3, 9.6, 1.6, 1], 'voxels': {'size': [0.4, 0.4, 1]}, 'encoder': {'widths': [3]},"
    " 'classes': [{'name': 'Car', 'size': [3.9, 1.6, 1.56], 'z': -1}, {'name': 'Dog', 'size': [1, 0.4, 0.6], 'z': -1}],"
    " 'middle': [{'channels': 3, 'kernel_zyx': [2, 3, 2], 'stride_zyx': [1, 1, 2], 'padding_zyx': [0, 1, 0]}],"
    " 'stages': [{'channels': 4, 'layers': 1, 'stride': 1, 'up': {'channels': 3, 'kernel': 1, 'stride': 1}},"
    "            {'channels': 3, 'layers': 2, 'stride': 2, 'up': {'channels': 5, 'kernel': 4, 'stride': 2}}],"
    " 'norm': {'epsilon': 0.0625, 'momentum': 0.5}}";

/* SECOND in small, with its mean encoder, classes and anchors: 8 + 1 x 8 x 16 voxels. */
static const char small_second[] =
    "{'preset': 'second', 'range': [0, -1.6, -3, 6.4, 1.6, 1], 'voxels': {'size': [0.4, 0.4, 0.5]},"
    " 'middle': [{'kind': 'submanifold', 'channels': 3}, {'kind': 'submanifold', 'channels': 2},"
    "            {'kind': 'regular', 'channels': 4, 'stride_zyx': [2, 2, 2]}, {'kind': 'submanifold', 'channels': 3},"
    "            {'kind': 'regular', 'channels': 5,"
    "             'kernel_zyx': [3, 1, 1], 'stride_zyx': [2, 1, 1], 'padding_zyx': [0, 0, 0]}],"
    " 'stages': [{'channels': 4, 'layers': 2, 'stride': 1, 'up': {'channels': 5, 'kernel': 1, 'stride': 1}},"
    "            {'channels': 3, 'layers': 2, 'stride': 2, 'up': {'channels': 4, 'kernel': 2, 'stride': 2}}],"
    " 'norm': {'epsilon': 0.03125, 'momentum': 0.125}}";

static vn_model *model_from(const char *json)
{
    vn_error error;
    vn_config config = config_from(json);
    vn_model *model;
    assert_ok(vn_model_create(&config, &vn_cpu_kernels, &model, &error));
    return model;
}

/* The dense network, layer by layer as PyTorch would have it. Each of the model's numbers is first set to its own
 * index, so that getting a tensor by its name tells where the graph holds each element. */

typedef struct {
    twin twin;
    vn_model *model;
    size_t tensors_found;
} pair;

static void number(vn_view flat)
{
    float *values = vn_cpu_kernels.map(flat);
    for (size_t i = 0; i < flat.columns; i++)
        values[i] = (float)i;
    vn_cpu_kernels.unmap(flat);
}

/* Returns the number of elements. */
static size_t find(pair *p, const char *module, const char *member, vn_tensor_info expected, size_t *places)
{
    snprintf(expected.name, sizeof expected.name, "%s.%s", module, member);
    vn_weight_set set = vn_model_weights(p->model);
    size_t tensor = vn_catalogue_find(set.catalogue, expected.name);
    if (tensor == set.catalogue->tensor_count)
        fail_msg("there is no tensor %s", expected.name);

    vn_tensor_info info = vn_weight_set_info(&set, tensor);
    assert_int_equal(info.rank, expected.rank);
    assert_memory_equal(info.shape, expected.shape, info.rank * sizeof *info.shape);

    static float values[DENSE_MAX_PARAMETERS];
    vn_weight_set_get(&set, tensor, values);
    for (size_t i = 0; i < vn_tensor_elements(&info); i++)
        places[i] = (size_t)values[i];
    p->tensors_found++;
    return vn_tensor_elements(&info);
}

static size_t add(pair *p, dense_kind kind, size_t input, size_t second)
{
    return dense_add(&p->twin.dense, (dense_layer){.kind = kind, .input = input, .second = second});
}

/* `rank` is the weight's: 2 for Linear, 4 for Conv2d and ConvTranspose2d, 5 for Conv3d. */
static size_t add_map(pair *p, const char *module, size_t rank, dense_layer layer)
{
    size_t inputs = p->twin.dense.tensors[layer.input].channels;
    vn_tensor_info weight = {.rank = rank};
    weight.shape[layer.window.transposed] = layer.channels;
    weight.shape[!layer.window.transposed] = inputs;
    for (size_t i = 2; i < rank; i++)
        weight.shape[i] = layer.window.kernel[VN_AXES + i - rank];

    size_t *places = p->twin.parameter_places + p->twin.dense.parameter_count;
    places += find(p, module, layer.biased ? "weight" : "op.weight", weight, places);
    if (layer.biased)
        find(p, module, "bias", (vn_tensor_info){.rank = 1, .shape = {layer.channels}}, places);

    layer.kind = DENSE_CONVOLUTION;
    return dense_add(&p->twin.dense, layer);
}

static size_t add_unit(pair *p, const char *module, size_t rank, dense_layer layer)
{
    size_t mapped = add_map(p, module, rank, layer);
    size_t *parameters = p->twin.parameter_places + p->twin.dense.parameter_count;
    size_t *statistics = p->twin.statistic_places + p->twin.dense.statistic_count;
    vn_tensor_info vector = {.rank = 1, .shape = {layer.channels}};

    find(p, module, "bn.weight", vector, parameters);
    find(p, module, "bn.bias", vector, parameters + layer.channels);
    find(p, module, "bn.running_mean", vector, statistics);
    find(p, module, "bn.running_var", vector, statistics + layer.channels);
    return add(p, DENSE_NORM, mapped, 0);
}

static size_t add_encoder(pair *p, const vn_config *config)
{
    char name[64];
    size_t x = 0;
    for (size_t i = 0; i < config->encoder.layers; i++) {
        if (i > 0)
            x = add(p, DENSE_CONCATENATE, x, add(p, DENSE_BROADCAST, add(p, DENSE_MAXIMUM, x, 0), 0));
        snprintf(name, sizeof name, "vfe.%zu", i);
        x = add_unit(p, name, 2,
                     (dense_layer){.input = x, .channels = config->encoder.widths[i], .window = VN_POINTWISE});
    }
    return add(p, DENSE_MAXIMUM, x, 0);
}

static size_t add_middle(pair *p, const vn_config *config, size_t voxels)
{
    char name[64];
    size_t x = add(p, DENSE_SCATTER, voxels, 0);
    for (size_t i = 0; i < config->middle_count; i++) {
        dense_layer layer = {
            .input = x, .channels = config->middle[i].channels, .reach = config->middle[i].kind, .like = x};
        for (size_t axis = 0; axis < VN_AXES; axis++) {
            layer.window.kernel[axis] = config->middle[i].kernel_zyx[axis];
            layer.window.stride[axis] = config->middle[i].stride_zyx[axis];
            layer.window.padding[axis] = config->middle[i].padding_zyx[axis];
        }
        snprintf(name, sizeof name, "middle.%zu", i);
        x = add_unit(p, name, 5, layer);
    }
    return add(p, DENSE_FOLD, x, 0);
}

static vn_window square(size_t kernel, size_t stride, size_t padding, bool transposed)
{
    return (vn_window){{1, kernel, kernel}, {1, stride, stride}, {0, padding, padding}, .transposed = transposed};
}

static size_t add_stages(pair *p, const vn_config *config, size_t x)
{
    char name[64];
    size_t maps = 0;
    for (size_t i = 0; i < config->bev_block_count; i++) {
        const vn_bev_block_config *stage = &config->bev_blocks[i];
        for (size_t j = 0; j < stage->layers; j++) {
            vn_window window = square(3, j ? 1 : stage->stride, 1, false);
            snprintf(name, sizeof name, "down.%zu.%zu", i, j);
            x = add_unit(p, name, 4, (dense_layer){.input = x, .channels = stage->channels, .window = window});
        }

        vn_window window =
            square(stage->deconv.kernel, stage->deconv.stride, (stage->deconv.kernel - stage->deconv.stride) / 2, true);
        snprintf(name, sizeof name, "up.%zu", i);
        size_t map =
            add_unit(p, name, 4, (dense_layer){.input = x, .channels = stage->deconv.channels, .window = window});
        maps = i ? add(p, DENSE_CONCATENATE, maps, map) : map;
    }
    return maps;
}

static void add_heads(pair *p, const vn_config *config, size_t maps)
{
    const char *const names[] = {"score", "box", "direction"};
    const size_t per_anchor[] = {config->class_count, 7, 2};
    size_t heads = 0;
    for (size_t i = 0; i < VN_COUNT(names); i++) {
        size_t channels = config->class_count * config->yaw_count * per_anchor[i];
        size_t head = add_map(
            p, names[i], 4, (dense_layer){.input = maps, .channels = channels, .window = VN_POINTWISE, .biased = true});
        heads = i ? add(p, DENSE_CONCATENATE, heads, head) : head;
    }
}

static void start_pair(pair *p, const char *json, size_t round)
{
    *p = (pair){.model = model_from(json)};
    const vn_config *config = &p->model->config;
    vn_grid grid = vn_config_grid(config);
    bool learned = config->encoder.kind == VN_LEARNED_ENCODER;
    twin_start(&p->twin, &vn_cpu_kernels,
               (twin_shape){.samples = 2 + round / TWIN_FILLS % 2,
                            .grid = {grid.padded[VN_Z], grid.padded[VN_Y], grid.padded[VN_X]},
                            .channels = learned ? VN_POINT_FEATURES : VN_MEAN_FEATURES,
                            .fill = (twin_fill)(round % TWIN_FILLS),
                            .seed = round,
                            .input = learned ? VN_LAYOUT_POINTS : VN_LAYOUT_VOXELS});

    vn_error error;
    vn_network network;
    assert_ok(vn_network_build(&network, config, &error));
    vn_catalogue_free(&network.catalogue);
    vn_graph_free(&p->twin.graph);
    p->twin.graph = network.graph;
    p->twin.dense.epsilon = config->norm.epsilon;
    p->twin.dense.momentum = config->norm.momentum;

    number(p->model->weights.parameters);
    number(p->model->weights.statistics);
    add_heads(p, config, add_stages(p, config, add_middle(p, config, learned ? add_encoder(p, config) : 0)));
    assert_int_equal(p->tensors_found, p->model->network.catalogue.tensor_count);
    assert_int_equal(network.map_height, dense_output(&p->twin.dense)->extent[VN_Y]);
    assert_int_equal(network.map_width, dense_output(&p->twin.dense)->extent[VN_X]);
}

static void free_pair(pair *p)
{
    twin_free(&p->twin);
    vn_model_free(p->model);
}

static void check_pairs(const char *json, size_t rounds, void (*check)(twin *t))
{
    for (size_t round = 0; round < rounds; round++) {
        pair p;
        start_pair(&p, json, round);
        check(&p.twin);
        free_pair(&p);
    }
}

TEST(the_network_equals_the_dense_one_under_pytorchs_names_and_layouts)
{
    check_pairs(small, 2 * (size_t)TWIN_FILLS, twin_check);
}

TEST(so_does_a_network_of_unusual_layers)
{
    check_pairs(unusual, 2 * (size_t)TWIN_FILLS, twin_check);
}

TEST(so_does_second)
{
    check_pairs(small_second, 2 * (size_t)TWIN_FILLS, twin_check);
}

TEST(its_gradients_are_the_same_bits_whatever_the_threads_and_checkpoints)
{
    check_pairs(small, TWIN_FILLS, twin_check_bits);
    check_pairs(unusual, TWIN_FILLS, twin_check_bits);
    check_pairs(small_second, TWIN_FILLS, twin_check_bits);
}

TEST(putting_every_tensor_that_was_got_copies_the_model)
{
    vn_model *from = model_from(small);
    vn_model *to = model_from(small);
    number(from->weights.parameters);
    number(from->weights.statistics);

    static float values[DENSE_MAX_PARAMETERS];
    vn_weight_set source = vn_model_weights(from);
    vn_weight_set target = vn_model_weights(to);
    for (size_t tensor = 0; tensor < source.catalogue->tensor_count; tensor++) {
        vn_weight_set_get(&source, tensor, values);
        vn_weight_set_put(&target, tensor, values);
    }

    const vn_view copies[] = {to->weights.parameters, to->weights.statistics};
    for (size_t view = 0; view < VN_COUNT(copies); view++) {
        const float *copied = vn_cpu_kernels.map(copies[view]);
        for (size_t i = 0; i < copies[view].columns; i++)
            assert_int_equal(copied[i], i);
        vn_cpu_kernels.unmap(copies[view]);
    }
    vn_model_free(from);
    vn_model_free(to);
}

typedef struct {
    labelled_scan scans[2];
    size_t map_values;
} batch;

static double batch_loss(const void *context, const double *maps)
{
    const batch *b = context;
    double total = 0;
    for (size_t i = 0; i < VN_COUNT(b->scans); i++)
        total += vn_loss_total(plain_loss(&b->scans[i], maps + i * b->map_values));
    return total;
}

static void batch_gradient(const void *context, const double *maps, double *gradients)
{
    const batch *b = context;
    for (size_t i = 0; i < VN_COUNT(b->scans); i++)
        engine_loss(&b->scans[i], maps + i * b->map_values, gradients + i * b->map_values, 1);
}

TEST(gradients_through_both_real_losses_are_their_finite_differences)
{
    const vn_object cars[] = {{{2.5F, -0.3F, -0.9F, 3.6F, 1.5F, 1.5F, 0.2F}, .class_index = 0},
                              {{3.1F, 0.2F, -1.2F, 4.2F, 1.7F, 1.4F, -2}, .class_index = 0}};
    static batch b;
    const char *const networks[] = {small, unusual, small_second};
    for (size_t round = 0; round < 2 * VN_COUNT(networks); round++) {
        pair p;
        start_pair(&p, networks[round / 2], round % TWIN_EMPTY);
        p.model->config.loss.kind = round % 2 ? VN_PAPER_LOSS : VN_SECOND_LOSS;
        vn_anchors anchors = anchors_of(&p.model->config, &p.model->network);
        for (size_t i = 0; i < VN_COUNT(b.scans); i++) {
            b.scans[i] = (labelled_scan){&anchors, &cars[i], 1, .weight = 0.5};
            b.map_values = assign_scan(&b.scans[i]);
        }

        p.twin.loss = (twin_loss){batch_loss, batch_gradient, &b};
        twin_check(&p.twin);
        free_pair(&p);
    }
}

static vn_status build_and_free(void *config, vn_error *error)
{
    vn_network network;
    vn_status status = vn_network_build(&network, config, error);
    vn_network_free(&network);
    return status;
}

static vn_status create_and_destroy(void *model, vn_error *error)
{
    vn_runner runner;
    vn_runner_options options = {
        .limits = {2, 100, 100, 200, .extra_count = 0}, .sensor = VN_KITTI_SENSOR, .training = true};
    vn_status status = vn_runner_create(&runner, model, &options, error);
    vn_runner_destroy(&runner);
    return status;
}

TEST(any_allocation_may_fail_in_building_a_network_or_its_runner)
{
    vn_model *model = model_from(unusual);
    assert_true(fail_each(FAULT_ALLOCATION, build_and_free, NULL, &model->config) > 0);
    assert_true(fail_each(FAULT_ALLOCATION, create_and_destroy, NULL, model) > 0);
    vn_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_network_equals_the_dense_one_under_pytorchs_names_and_layouts),
        cmocka_unit_test(so_does_a_network_of_unusual_layers),
        cmocka_unit_test(so_does_second),
        cmocka_unit_test(its_gradients_are_the_same_bits_whatever_the_threads_and_checkpoints),
        cmocka_unit_test(putting_every_tensor_that_was_got_copies_the_model),
        cmocka_unit_test(gradients_through_both_real_losses_are_their_finite_differences),
        cmocka_unit_test(any_allocation_may_fail_in_building_a_network_or_its_runner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
