/* Holds what `explain --json` prints to a count on dense grids, site by site and tap by tap. That count takes nothing
 * from the library but a configuration's numbers. */
#include <stdlib.h>
#include <string.h>

#include "core/random.h"
#include "layers/module.h"
#include "tests/support/runs.h"

enum {
    CASES = 60,
    MOST_POINTS = 3000,
    NO_SITE = -1,
};

/* A site's history is a number that two sites share if an empty scan must give them the same value. */
typedef struct {
    size_t extent[3], channels;
    bool *active;
    int *history;
    size_t histories; /* 0 if the sites that are not active are zero */
} grid;

typedef struct {
    size_t kernel[3], stride[3], padding[3];
    bool transposed;
} window;

typedef struct {
    size_t dense_bytes, dense_flops, pairs, bytes, flops, background_flops;
} cost;

typedef struct {
    const json_t *printed;
    size_t next_layer;
    size_t element; /* bytes */
    cost total;
    vn_pool pool;
} audit;

static size_t sites_in(const grid *g)
{
    return g->extent[0] * g->extent[1] * g->extent[2];
}

static size_t active_in(const grid *g)
{
    size_t count = 0;
    for (size_t site = 0; site < sites_in(g); site++)
        count += g->active[site];
    return count;
}

static grid empty_grid(audit *a, const size_t extent[3], size_t channels)
{
    grid g = {{extent[0], extent[1], extent[2]}, .channels = channels};
    g.active = vn_pool_take(&a->pool, sites_in(&g), sizeof *g.active);
    g.history = vn_pool_take(&a->pool, sites_in(&g), sizeof *g.history);
    assert_false(a->pool.failed);
    return g;
}

static size_t room_for(size_t rows, size_t channels, size_t element)
{
    return (rows * channels * element + 255) / 256 * 256;
}

static void assert_number(const json_t *object, const char *key, size_t expected)
{
    if (json_number_at(object, key) != (double)expected)
        fail_msg("%s should be %zu in %s", key, expected, json_dumps(object, 0));
}

static void assert_cost(const json_t *object, cost expected)
{
    assert_number(object, "dense_bytes", expected.dense_bytes);
    assert_number(object, "dense_flops", expected.dense_flops);
    assert_number(object, "pairs", expected.pairs);
    assert_number(object, "bytes", expected.bytes);
    assert_number(object, "flops", expected.flops);
    assert_number(object, "background_flops", expected.background_flops);
}

/* `rank` is that of PyTorch's tensor: 2 for points, which lie along x, 4 for a map and 5 for a volume. */
static void expect_layer(audit *a, const char *name, const char *kind, const grid *output, size_t rank, cost c)
{
    const json_t *layer = json_array_get(json_at(a->printed, "layers"), a->next_layer++);
    assert_non_null(layer);
    assert_string_equal(json_string_value(json_at(layer, "name")), name);
    assert_string_equal(json_string_value(json_at(layer, "kind")), kind);
    assert_number(layer, "active_rows", active_in(output));
    assert_number(layer, "background_rows", output->histories);

    const json_t *shape = json_at(layer, "dense_shape");
    assert_int_equal(json_array_size(shape), rank);
    assert_number(shape, "0", rank == 2 ? sites_in(output) : 1);
    assert_number(shape, "1", output->channels);
    for (size_t i = 2; i < rank; i++)
        assert_int_equal(json_integer_value(json_array_get(shape, i)), output->extent[3 + i - rank]);

    c.dense_bytes = sites_in(output) * output->channels * 4;
    assert_cost(layer, c);
    const cost t = a->total;
    a->total = (cost){t.dense_bytes + c.dense_bytes,
                      t.dense_flops + c.dense_flops,
                      t.pairs + c.pairs,
                      t.bytes + c.bytes,
                      t.flops + c.flops,
                      t.background_flops + c.background_flops};
}

/* The input site that an output site reads at a tap. */
static int source_of(const grid *input, const grid *output, const window *w, size_t site, size_t tap)
{
    size_t source = 0;
    size_t step = 1;
    for (size_t axis = 3; axis-- > 0;) {
        const size_t at = site % output->extent[axis];
        const size_t k = tap % w->kernel[axis];
        size_t from = 0;
        while (from < input->extent[axis] && (w->transposed ? from * w->stride[axis] + k != at + w->padding[axis]
                                                            : at * w->stride[axis] + k != from + w->padding[axis]))
            from++;
        if (from == input->extent[axis])
            return NO_SITE;

        source += from * step;
        step *= input->extent[axis];
        site /= output->extent[axis];
        tap /= w->kernel[axis];
    }
    return (int)source;
}

/* Numbers the different lists of histories that the output's sites read. Returns the pairs of those lists. */
static size_t trace_histories(audit *a, const grid *input, grid *output, const window *w, size_t taps)
{
    int *lists = vn_pool_take(&a->pool, (sites_in(output) + 1) * taps, sizeof *lists);
    assert_non_null(lists);
    size_t pairs = 0;
    for (size_t site = 0; site < sites_in(output); site++) {
        int *reads = &lists[output->histories * taps];
        size_t read = 0;
        for (size_t tap = 0; tap < taps; tap++) {
            const int source = input->histories ? source_of(input, output, w, site, tap) : NO_SITE;
            reads[tap] = source == NO_SITE ? NO_SITE : input->history[source];
            read += source != NO_SITE;
        }

        size_t same = 0;
        while (memcmp(&lists[same * taps], reads, taps * sizeof *reads) != 0)
            same++;
        output->history[site] = (int)same;
        pairs += same == output->histories ? read : 0;
        output->histories += same == output->histories;
    }
    return pairs;
}

static grid expect_convolution(audit *a, const char *name, const char *kind, const grid *input, window w,
                               size_t channels, size_t rank)
{
    size_t extent[3];
    for (size_t axis = 0; axis < 3; axis++)
        extent[axis] = w.transposed ? (input->extent[axis] - 1) * w.stride[axis] + w.kernel[axis] - 2 * w.padding[axis]
                                    : (input->extent[axis] + 2 * w.padding[axis] - w.kernel[axis]) / w.stride[axis] + 1;
    grid output = empty_grid(a, extent, channels);

    const size_t taps = w.kernel[0] * w.kernel[1] * w.kernel[2];
    const size_t per_pair = 2 * input->channels * channels;
    const bool submanifold = strcmp(kind, "submanifold") == 0;
    cost c = {.dense_flops = sites_in(w.transposed ? input : &output) * taps * per_pair};
    for (size_t site = 0; site < sites_in(&output); site++) {
        for (size_t tap = 0; tap < taps && (!submanifold || input->active[site]); tap++) {
            const int source = source_of(input, &output, &w, site, tap);
            if (source != NO_SITE && input->active[source]) {
                output.active[site] = true;
                c.pairs++;
            }
        }
    }
    c.flops = c.pairs * per_pair;
    if (!submanifold && strcmp(kind, "regular") != 0)
        c.background_flops = trace_histories(a, input, &output, &w, taps) * per_pair;

    const size_t slice = w.transposed ? 128 : channels;
    for (size_t first = 0; first < channels; first += slice)
        c.bytes += room_for(active_in(&output), vn_min(slice, channels - first), a->element);
    c.bytes += output.histories * channels * 4;
    expect_layer(a, name, kind, &output, rank, c);
    return output;
}

/* After the first, a layer multiplies a point's features, and once for each voxel their maximum. */
static size_t expect_encoder(audit *a, const vn_encoder_config *encoder, size_t points, size_t voxels)
{
    size_t inputs = 7;
    for (size_t i = 0; i < encoder->layers; inputs = encoder->widths[i++]) {
        grid output = empty_grid(a, (size_t[]){1, 1, points}, encoder->widths[i]);
        memset(output.active, true, points);
        const size_t per_pair = 2 * inputs * output.channels;
        const size_t pairs = points + (i ? voxels : 0);
        expect_layer(a, vn_module_named("vfe.%zu", i).text, "linear", &output, 2,
                     (cost){.dense_flops = (i ? 2 : 1) * points * per_pair,
                            .pairs = pairs,
                            .bytes = room_for(points, output.channels, a->element),
                            .flops = pairs * per_pair});
    }
    return inputs;
}

/* A voxel is a cubic metre, and the range starts at the origin. */
static grid expect_voxels(audit *a, const vn_config *config, toy_scene scene)
{
    const double *end = config->range + 3;
    grid voxels = empty_grid(a, (size_t[]){(size_t)end[2], (size_t)end[1], (size_t)end[0]}, 0);
    size_t *held = vn_pool_take(&a->pool, sites_in(&voxels), sizeof *held);
    assert_non_null(held);

    size_t used = 0;
    for (const vn_point *p = scene.points; p < scene.points + scene.count; p++) {
        if (p->x >= end[0] || p->y >= end[1] || p->z >= end[2])
            continue;
        const size_t site = ((size_t)p->z * voxels.extent[1] + (size_t)p->y) * voxels.extent[2] + (size_t)p->x;
        voxels.active[site] = true;
        used += held[site]++ < config->voxels.max_points;
    }
    assert_number(a->printed, "points.read", scene.count);
    assert_number(a->printed, "points.used", used);

    const bool learned = config->encoder.kind == VN_LEARNED_ENCODER;
    voxels.channels = config->encoder.kind == VN_MEAN_ENCODER ? 4 : 8;
    if (learned)
        voxels.channels = expect_encoder(a, &config->encoder, used, active_in(&voxels));
    expect_layer(a, "voxels", "input", &voxels, 5,
                 (cost){.bytes = room_for(active_in(&voxels), voxels.channels, learned ? a->element : 4)});
    return voxels;
}

static void expect_stages(audit *a, const vn_config *config, grid x)
{
    const size_t head_channels = 20; /* one class, with two anchors of a score, a box and two directions */
    cost heads = {0};
    grid map = {0};
    for (size_t i = 0; i < config->bev_block_count; i++) {
        const vn_bev_block_config *stage = &config->bev_blocks[i];
        for (size_t j = 0; j < stage->layers; j++) {
            const size_t stride = j ? 1 : stage->stride;
            x = expect_convolution(a, vn_module_named("down.%zu.%zu", i, j).text, "exact", &x,
                                   (window){{x.extent[0], 3, 3}, {1, stride, stride}, {0, 1, 1}, false},
                                   stage->channels, 4);
        }

        const vn_deconv_config deconv = stage->deconv;
        const size_t padding = (deconv.kernel - deconv.stride) / 2;
        map = expect_convolution(
            a, vn_module_named("up.%zu", i).text, "transposed", &x,
            (window){{1, deconv.kernel, deconv.kernel}, {1, deconv.stride, deconv.stride}, {0, padding, padding}, true},
            deconv.channels, 4);

        const size_t per_pair = 2 * deconv.channels * head_channels;
        heads.pairs += active_in(&map);
        heads.flops += active_in(&map) * per_pair;
        heads.background_flops += map.histories * per_pair;
        heads.dense_flops += sites_in(&map) * per_pair;
    }

    map = empty_grid(a, map.extent, head_channels);
    memset(map.active, true, sites_in(&map));
    heads.bytes = room_for(sites_in(&map), head_channels, 4);
    expect_layer(a, "heads", "dense", &map, 4, heads);
}

static void expect_network(audit *a, const vn_config *config, toy_scene scene)
{
    static const char *const kinds[] = {
        [VN_EXACT] = "exact", [VN_ACTIVE_ONLY] = "regular", [VN_GIVEN_SITES] = "submanifold"};
    grid x = expect_voxels(a, config, scene);

    size_t padded_bytes = x.channels * 4;
    for (size_t axis = 0; axis < 3; axis++)
        padded_bytes *= x.extent[axis] + 2 * config->middle[0].padding_zyx[axis];
    assert_number(a->printed, "padded_input.dense_bytes", padded_bytes);

    for (size_t i = 0; i < config->middle_count; i++) {
        const vn_middle_config *layer = &config->middle[i];
        window w = {.transposed = false};
        memcpy(w.kernel, layer->kernel_zyx, sizeof w.kernel);
        memcpy(w.stride, layer->stride_zyx, sizeof w.stride);
        memcpy(w.padding, layer->padding_zyx, sizeof w.padding);
        x = expect_convolution(a, vn_module_named("middle.%zu", i).text, kinds[layer->kind], &x, w, layer->channels, 5);
    }
    expect_stages(a, config, x);

    assert_int_equal(json_array_size(json_at(a->printed, "layers")), a->next_layer);
    assert_cost(json_at(a->printed, "total"), a->total);
}

static size_t one_to(vn_random *random, size_t most)
{
    return 1 + vn_random_below(random, most);
}

/* Only an exact layer may follow an exact one. The first layer alone strides along y and x. */
static void choose_middle(vn_random *random, vn_config *config)
{
    config->middle_count = one_to(random, 4);
    for (size_t i = 0; i < config->middle_count; i++) {
        vn_middle_config *layer = &config->middle[i];
        layer->kind = i && layer[-1].kind == VN_EXACT ? VN_EXACT : (vn_reach)vn_random_below(random, 3);
        layer->channels = one_to(random, 20);
        for (size_t axis = 0; axis < 3; axis++) {
            const bool strides = layer->kind != VN_GIVEN_SITES && (i == 0 || axis == 0);
            layer->stride_zyx[axis] = one_to(random, strides ? 2 : 1);
            layer->padding_zyx[axis] = vn_random_below(random, 4) > 0;
            const bool even = layer->stride_zyx[axis] == 2 && axis > 0 && vn_random_below(random, 2);
            layer->kernel_zyx[axis] = 2 * layer->padding_zyx[axis] + 1 + even;
        }
    }
}

static void choose_stages(vn_random *random, vn_config *config)
{
    config->bev_block_count = one_to(random, 3);
    size_t up_stride = 1;
    for (size_t i = 0; i < config->bev_block_count; i++) {
        vn_bev_block_config *stage = &config->bev_blocks[i];
        stage->channels = 8 * one_to(random, 2);
        stage->layers = one_to(random, 2);
        stage->stride = one_to(random, 2);
        up_stride *= i ? stage->stride : 1;
        stage->deconv.channels = vn_random_below(random, 4) ? one_to(random, 20) : 128 + one_to(random, 150);
        stage->deconv.stride = up_stride;
        stage->deconv.kernel = up_stride + 2 * vn_random_below(random, 2);
    }
}

/* Its grid divides by all the strides, and a line may be longer than a word of the bitmaps. */
static vn_config random_config(vn_random *random)
{
    vn_config config = toy_config("{\"voxels\": {\"size\": [1, 1, 1], \"max_points\": 2}}");
    const size_t end[] = {16 * one_to(random, 5), 16 * one_to(random, 2), one_to(random, 5)};
    for (size_t xyz = 0; xyz < 3; xyz++) {
        config.range[xyz] = 0;
        config.range[3 + xyz] = (double)end[xyz];
    }

    config.encoder.kind = (unsigned)vn_random_below(random, 3);
    config.encoder.layers = one_to(random, 3);
    for (size_t i = 0; i < config.encoder.layers; i++)
        config.encoder.widths[i] = one_to(random, 20);
    choose_middle(random, &config);
    choose_stages(random, &config);
    return config;
}

/* At the centres of cells, some of which lie past the range. */
static toy_scene random_scan(vn_random *random, const vn_config *config, size_t count)
{
    static vn_point points[MOST_POINTS];
    for (size_t i = 0; i < count; i++) {
        float at[3];
        for (size_t xyz = 0; xyz < 3; xyz++)
            at[xyz] = 0.5F + (float)vn_random_below(random, (size_t)config->range[3 + xyz] + 1);
        points[i] = (vn_point){at[0], at[1], at[2], 0.5F};
    }
    return (toy_scene){points, .count = count};
}

TEST(every_count_equals_a_brute_force_count_on_dense_grids)
{
    static const size_t point_counts[] = {0, 1, 10, 40, 300, 300, MOST_POINTS};
    for (size_t i = 0; i < CASES; i++) {
        vn_random random = vn_random_stream(1, "explain", i);
        const vn_config config = random_config(&random);
        const toy_scene scene = random_scan(&random, &config, point_counts[i % VN_COUNT(point_counts)]);

        vn_error error;
        char *text = vn_config_print(&config, false, &error);
        assert_non_null(text);
        const command_result result =
            voxelnet("explain", put_scan("scan.bin", scene).text, "--config", scratch_text("config.json", text).text,
                     "--precision", i % 3 ? "f32" : "bf16", "--threads", "1", "--json");
        free(text);
        assert_exits(&result, 0, "");
        assert_int_equal(command_lines(&result), 1);

        audit a = {command_json(&result, 0), .element = i % 3 ? 4 : 2};
        expect_network(&a, &config, scene);
        vn_pool_free(&a.pool);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_count_equals_a_brute_force_count_on_dense_grids),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
