#include "layers/executor.h"
#include "tests/support/pictures.h"
#include "tools/pictures/active_sites.h"

enum {
    WIDTH = 900
};

/* One voxel, at y = 2 and x = 3, through two layers of 3 by 3. The legend is painted over. */
static vn_path drawn(size_t height, size_t width, vn_reach reach)
{
    vn_graph graph;
    vn_graph_start(&graph, VN_LAYOUT_VOXELS, (size_t[]){1, height, width}, 1);
    vn_graph_begin_block(&graph, "all");
    vn_convolution_layer layer = {
        .channels = 1, .window = {{1, 3, 3}, {1, 1, 1}, .padding = {0, 1, 1}}, .reach = reach};
    layer.input = vn_add_convolution(&graph, &layer);
    const size_t last = vn_add_convolution(&graph, &layer);

    vn_pool pool = {0};
    vn_sites *sites = vn_sites_reserve(&graph, (vn_batch_limits){1, 1}, &pool);
    assert_non_null(sites);
    const uint32_t cell = 2 * (uint32_t)width + 3;
    vn_sites_build(&graph, &(vn_voxels){1, (uint32_t[]){0, 1}, .cells = &cell}, sites);
    const vn_sites *voxels = &sites[VN_VOXELS_LAYOUT];
    const vn_sites_panel panels[] = {
        {"", "", voxels, voxels},
        {"", "", &sites[graph.values[layer.input].layout], &sites[graph.values[last].layout]}};

    vn_canvas canvas = vn_canvas_open(WIDTH, vn_active_sites_height(WIDTH, panels, 2), VN_BUILT_IN_FONT);
    vn_active_sites_draw(&canvas, canvas.area, "", panels, 2);
    vn_canvas_fill(&canvas, (vn_area){0, canvas.area.height - 40, WIDTH, 40}, VN_PAPER, 1);

    vn_error error;
    const vn_path png = scratch_path("sites.png");
    assert_ok(vn_canvas_save(&canvas, png.text, &error));
    vn_canvas_close(&canvas);
    vn_pool_free(&pool);
    vn_graph_free(&graph);
    return png;
}

TEST(a_regular_layer_adds_a_ring_round_the_earlier_ones_with_y_upwards)
{
    const vn_path png = drawn(10, 10, VN_ACTIVE_ONLY);
    const vn_area right = {WIDTH / 2.0, 0, WIDTH / 2.0, picture_area(png).height};
    const vn_area grid = patch_in(png, right, VN_PLOT_PAPER).bounds;
    const double site = grid.width / 10;

    static const vn_colour inks[] = {VN_VOXEL_INK, VN_REACHED_INK, VN_SPREAD_INK};
    for (size_t ring = 0; ring < 3; ring++) {
        const patch ink = patch_in(png, right, inks[ring]);
        assert_near(ink.bounds.width, (double)(2 * ring + 1) * site, 3);
        assert_near(ink.mean.x, grid.left + 3.5 * site, 3);
        assert_near(ink.mean.y, grid.top + 7.5 * site, 3);
    }
}

TEST(a_submanifold_layer_adds_nothing)
{
    const vn_path png = drawn(10, 10, VN_GIVEN_SITES);
    assert_true(patch_of(png, VN_VOXEL_INK).count > 0);
    assert_int_equal(patch_of(png, VN_REACHED_INK).count + patch_of(png, VN_SPREAD_INK).count, 0);
}

TEST(a_grid_of_any_shape_makes_a_page_of_a_bounded_size)
{
    assert_in_range(picture_area(drawn(VN_MAX_EXTENT, 4, VN_EXACT)).height, 100, 2 * WIDTH);
    assert_in_range(picture_area(drawn(3, VN_MAX_EXTENT, VN_EXACT)).height, 100, 2 * WIDTH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_regular_layer_adds_a_ring_round_the_earlier_ones_with_y_upwards),
        cmocka_unit_test(a_submanifold_layer_adds_nothing),
        cmocka_unit_test(a_grid_of_any_shape_makes_a_page_of_a_bounded_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
