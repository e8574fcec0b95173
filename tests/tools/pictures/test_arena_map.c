#include "tests/support/pictures.h"
#include "tools/pictures/arena_map.h"

enum {
    WIDTH = 1200,
    HEIGHT = 600,
    ROWS = 1 << 20, /* so many that scratch is next to nothing */
};

/* How far up the block's buffers reach, as a share of the plot within `half`. */
static double height_filled(vn_path png, vn_area half)
{
    const vn_area plot = patch_in(png, half, VN_PLOT_PAPER).bounds;
    const vn_area filled = patch_in(png, plot, vn_series_colour(0)).bounds;
    return (plot.top + plot.height - filled.top) / plot.height;
}

/* So many pointwise layers with their norms, in blocks of `per_block`, and then a wider one. */
static void build(vn_graph *graph, size_t layers, size_t per_block)
{
    vn_graph_start(graph, VN_LAYOUT_VOXELS, (size_t[]){1, 1024, 1024}, 16);
    vn_convolution_layer layer = {.channels = 16, .window = VN_POINTWISE, .reach = VN_ACTIVE_ONLY};
    for (size_t i = 0; i < layers; i++) {
        if (i % per_block == 0)
            vn_graph_begin_block(graph, "%zu", i);
        layer.input = vn_add_norm(graph, vn_add_convolution(graph, &layer), VN_RELU);
    }
    layer.channels = 32;
    vn_error error;
    assert_ok(vn_graph_finish(graph, &(size_t){vn_add_convolution(graph, &layer)}, 1, &error));
}

/* Training on ROWS rows, beside training on half as many. Returns the second arena's size as a share of the first. */
static double draw_two(size_t layers, size_t per_block, vn_path png)
{
    vn_graph graph;
    build(&graph, layers, per_block);

    vn_error error;
    vn_device device = {.kernels = &vn_cpu_kernels, .threads = 1};
    assert_ok(device.kernels->open(&device, &error));
    vn_pool pool = {0};
    vn_schedule schedules[2];
    for (size_t i = 0; i < 2; i++) {
        vn_schedule_reserve(&schedules[i], &graph, &device, true, &pool);
        vn_schedule_plan(&schedules[i], (size_t[]){0, ROWS >> i}, 0);
    }

    vn_canvas canvas = vn_canvas_open(WIDTH, HEIGHT, VN_BUILT_IN_FONT);
    vn_arena_map_draw(&canvas, canvas.area, "", (vn_arena_panel[]){{"", &schedules[0]}, {"", &schedules[1]}}, 2);
    assert_ok(vn_canvas_save(&canvas, png.text, &error));
    vn_canvas_close(&canvas);

    const double share = (double)schedules[1].arena_bytes / (double)schedules[0].arena_bytes;
    vn_pool_free(&pool);
    vn_graph_free(&graph);
    return share;
}

TEST(two_arenas_are_drawn_on_one_scale)
{
    const vn_path png = scratch_path("arenas.png");
    const double share = draw_two(4, 4, png);
    const double large = height_filled(png, (vn_area){0, 0, WIDTH / 2.0, HEIGHT});
    const double small = height_filled(png, (vn_area){WIDTH / 2.0, 0, WIDTH / 2.0, HEIGHT});
    assert_in_range(100 * large, 88, 96);
    assert_near(small / large, share, 0.01);
}

TEST(with_more_blocks_than_colours_each_colour_has_one_key)
{
    const vn_path png = scratch_path("blocks.png");
    draw_two(25, 1, png);

    double right = 0;
    for (size_t i = 0; i < VN_SERIES_COLOURS; i++) {
        const vn_area key = patch_in(png, (vn_area){0, HEIGHT - 60, WIDTH, 60}, vn_series_colour(i)).bounds;
        assert_in_range(key.width, 20, 30);
        assert_true(key.left > right);
        right = key.left + key.width;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_arenas_are_drawn_on_one_scale),
        cmocka_unit_test(with_more_blocks_than_colours_each_colour_has_one_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
