#include "layers/operation.h"
#include "tests/support/testing.h"

/* Returns a grid of 2 x 4 x 6000 voxels. */
static size_t start(vn_graph *graph)
{
    vn_graph_start(graph, VN_LAYOUT_POINTS, (size_t[]){2, 4, 6000}, 3);
    vn_graph_begin_block(graph, "stem");
    return vn_add_voxel_maximum(graph, VN_INPUT_VALUE);
}

static void assert_refused(vn_graph *graph, const char *words)
{
    vn_error error;
    assert_fails(vn_graph_status(graph, &error), VN_BAD_INPUT, words);
    vn_graph_free(graph);
}

TEST(a_layer_that_cannot_be_is_refused_under_its_blocks_name)
{
    const struct {
        vn_convolution_layer layer;
        const char *words;
    } cases[] = {
        {{.channels = 4, .window = {.kernel = {3, 3, 3}, .stride = {1, 1, 1}}}, "\"stem\" has a kernel that is larger"},
        {{.channels = 4, .window = {.kernel = {1, 1, 3}, .stride = {1, 1, 3}, .transposed = true}}, "16,384 cells"},
        {{.channels = VN_MAX_CHANNELS + 1, .window = VN_POINTWISE}, "1,024 channels"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        vn_graph graph;
        vn_convolution_layer layer = cases[i].layer;
        layer.input = start(&graph);
        size_t value = vn_add_convolution(&graph, &layer);

        vn_graph_begin_block(&graph, "later");
        vn_add_densify(&graph, vn_add_norm(&graph, value, VN_RELU));
        assert_refused(&graph, cases[i].words);
    }
}

TEST(too_many_nodes_or_blocks_are_refused)
{
    vn_graph graph;
    size_t value = start(&graph);
    for (size_t i = 0; i < VN_MAX_NODES; i++)
        value = vn_add_norm(&graph, value, VN_RELU);
    assert_refused(&graph, "512 operations");

    start(&graph);
    for (size_t i = 0; i < VN_MAX_BLOCKS; i++)
        vn_graph_begin_block(&graph, "block.%zu", i);
    assert_refused(&graph, "the last of the 64");
}

static size_t convolve(vn_graph *graph, size_t input, size_t channels, size_t width)
{
    return vn_add_convolution(
        graph, &(vn_convolution_layer){input, channels,
                                       .window = {{1, 1, width}, {1, 1, 1}, {0, 0, width / 2}, .transposed = false}});
}

TEST(only_tensors_of_one_shape_join_and_only_convolutions_read_a_concatenation)
{
    vn_graph graph;
    size_t x = start(&graph);
    vn_add_sum(&graph, convolve(&graph, x, 4, 3), x, VN_RELU);
    assert_refused(&graph, "adds a tensor to one of another shape");

    x = start(&graph);
    vn_add_sum(&graph, convolve(&graph, x, 3, 2), x, VN_RELU);
    assert_refused(&graph, "adds a tensor to one of another shape");

    x = start(&graph);
    vn_add_concatenation(&graph, convolve(&graph, x, 3, 3), x);
    assert_refused(&graph, "concatenates a tensor with one of another shape");

    x = start(&graph);
    vn_add_norm(&graph, vn_add_concatenation(&graph, x, x), VN_RELU);
    assert_refused(&graph, "no convolution");
}

TEST(a_sum_of_convolutions_accumulates_in_place_unless_a_term_has_another_use)
{
    for (size_t outputs = 1; outputs <= 2; outputs++) {
        vn_error error;
        vn_graph graph;
        size_t x = start(&graph);
        size_t term = convolve(&graph, x, 4, 3);
        size_t sum = vn_add_sum(&graph, term, convolve(&graph, x, 4, 3), VN_NO_ACTIVATION);
        assert_ok(vn_graph_finish(&graph, (size_t[]){sum, term}, outputs, &error));
        assert_int_equal(graph.node_count, outputs == 1 ? 3 : 4);
        assert_int_equal(graph.values[sum].writers, outputs == 1 ? 2 : 1);
        vn_graph_free(&graph);
    }
}

TEST(a_pointwise_convolution_of_dense_maps_takes_each_while_it_is_sparse_and_is_fused)
{
    vn_error error;
    vn_graph graph;
    size_t x = start(&graph);
    size_t first = vn_add_densify(&graph, vn_add_norm(&graph, convolve(&graph, x, 600, 3), VN_RELU));
    vn_graph_begin_block(&graph, "second");
    size_t second = vn_add_densify(&graph, vn_add_activation(&graph, convolve(&graph, x, 700, 5), VN_RELU));
    size_t map = convolve(&graph, vn_add_concatenation(&graph, first, second), 2, 1);
    assert_ok(vn_graph_finish(&graph, &map, 1, &error));

    assert_int_equal(graph.node_count, 9);
    for (uint32_t block = 0; block < 2; block++) {
        const vn_node *nodes = &graph.nodes[1 + 4 * block];
        assert_int_equal(nodes[0].fused, 2);
        assert_int_equal(nodes[0].fusion[2], 3 + 4 * block);
        assert_int_equal(nodes[2].block, block);
        assert_int_equal(graph.values[nodes[3].input].channels, 2);
        assert_int_equal(nodes[3].output, map);
    }
    vn_graph_free(&graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_layer_that_cannot_be_is_refused_under_its_blocks_name),
        cmocka_unit_test(only_tensors_of_one_shape_join_and_only_convolutions_read_a_concatenation),
        cmocka_unit_test(a_sum_of_convolutions_accumulates_in_place_unless_a_term_has_another_use),
        cmocka_unit_test(a_pointwise_convolution_of_dense_maps_takes_each_while_it_is_sparse_and_is_fused),
        cmocka_unit_test(too_many_nodes_or_blocks_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
