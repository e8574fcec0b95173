#include "layers/graph.h"
#include "tests/support/testing.h"

/* Returns a grid of 2 x 4 x 6000 voxels. */
static size_t start(vn_graph *graph)
{
    vn_graph_start(graph, VN_LAYOUT_POINTS, (size_t[]){2, 4, 6000}, 3);
    vn_graph_begin_block(graph, "stem");
    return vn_add_voxel_maximum(graph, VN_INPUT_VALUE).output;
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
        {{.channels = 4, .window = VN_POINTWISE, .onto = 1}, "another shape"},
    };
    for (size_t i = 0; i < VN_COUNT(cases); i++) {
        vn_graph graph;
        vn_convolution_layer layer = cases[i].layer;
        layer.input = start(&graph);
        size_t value = vn_add_convolution(&graph, &layer).output;

        vn_graph_begin_block(&graph, "later");
        vn_add_densify(&graph, vn_add_norm(&graph, value).output, VN_NEW_VALUE);
        assert_refused(&graph, cases[i].words);
    }
}

TEST(too_many_nodes_or_blocks_are_refused)
{
    vn_graph graph;
    size_t value = start(&graph);
    for (size_t i = 0; i < VN_MAX_NODES; i++)
        value = vn_add_norm(&graph, value).output;
    assert_refused(&graph, "512 operations");

    start(&graph);
    for (size_t i = 0; i < VN_MAX_BLOCKS; i++)
        vn_graph_begin_block(&graph, "block.%zu", i);
    assert_refused(&graph, "the last of the 64");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_layer_that_cannot_be_is_refused_under_its_blocks_name),
        cmocka_unit_test(too_many_nodes_or_blocks_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
