/* A network as a graph: nodes read values and write one. A layer takes its inputs and returns its output:
 *
 *     size_t y = vn_add_norm(graph, vn_add_convolution(graph, &layer), VN_NO_ACTIVATION);
 *     y = vn_add_sum(graph, y, layer.input, VN_RELU);
 *     VN_TRY(vn_graph_finish(graph, &y, 1, error));
 *
 * Any number of nodes may read a value. Where the graph saves memory by letting several write one, it is the sum of
 * what they write. Building never stops at a failure: the first is reported at the end. */
#ifndef VN_LAYERS_GRAPH_H
#define VN_LAYERS_GRAPH_H

#include "core/kernels.h"
#include "layers/layout.h"

enum {
    VN_MAX_NODES = 512,
    VN_MAX_LAYOUTS = VN_MAX_NODES + 2, /* each node's, and the input's points and voxels */
    VN_MAX_BLOCKS = 64,
    VN_MAX_OUTPUTS = 64,
    VN_MAX_FUSED = 2, /* nodes that are done with another */
};

/* Every graph starts with these. */
enum {
    VN_POINTS_LAYOUT,
    VN_VOXELS_LAYOUT
};
enum {
    VN_INPUT_VALUE
};

typedef struct {
    size_t layout, channels;
    bool concatenated; /* of `parts`. No node writes or reads it */
    size_t parts[2];

    /* In a finished graph. */
    uint32_t writers, first_writer;
    uint32_t readers, last_reader;
    bool is_output;
    bool redone; /* for the backward pass, rather than kept */
} vn_value;

/* Where a convolution's output is. That of a dense volume is dense for the first two alike. */
typedef enum {
    VN_EXACT,       /* everywhere, as in a dense network: the sites that active ones reach, on a background */
    VN_ACTIVE_ONLY, /* only at the sites that active ones reach: spconv's regular convolution */
    VN_GIVEN_SITES, /* only at the sites of the value `like`. If that is the input, it is a submanifold convolution */
} vn_reach;

typedef struct {
    const struct vn_operation *operation;
    union {
        size_t input; /* the first, and but for a sum the only one */
        size_t inputs[2];
    };
    size_t input_count, output;
    size_t block;
    size_t parameters, parameter_count; /* its own, among the graph's */
    size_t statistics;                  /* where a norm's start */

    const vn_link *link, *region_link; /* from its last input's sites and regions. NULL: each row meets itself */
    vn_window window;
    vn_reach reach;
    vn_activation activation;
    bool biased;

    /* In a finished graph: itself, and then the nodes that inference may do in its tiles. */
    uint32_t fusion[1 + VN_MAX_FUSED], fused;
} vn_node;

typedef struct {
    char text[24];
} vn_block_name;

typedef struct {
    vn_node *nodes;
    vn_value *values;
    vn_layout *layouts;
    vn_block_name blocks[VN_MAX_BLOCKS];
    size_t outputs[VN_MAX_OUTPUTS]; /* values */
    size_t node_count, value_count, layout_count, block_count, output_count;
    size_t parameter_count, statistic_count;
    float norm_epsilon, norm_momentum;

    vn_pool pool;
    const char *fault; /* the first reason why the network cannot be */
} vn_graph;

/* Starts a graph whose input has `channels` for each of its POINTS, for each of its VOXELS, or for each site of a
 * VOLUME. */
void vn_graph_start(vn_graph *graph, vn_layout_kind input, const size_t grid[VN_AXES], size_t channels);
vn_status vn_graph_status(const vn_graph *graph, vn_error *error);
void vn_graph_free(vn_graph *graph);

/* Marks the outputs, and makes the graph ready to run. Nodes may move or go, and inner values change. */
vn_status vn_graph_finish(vn_graph *graph, const size_t *outputs, size_t count, vn_error *error);

/* The layers that follow belong to a new block, by which plans are reported and may be checkpointed. */
void vn_graph_begin_block(vn_graph *graph, const char *format, ...) VN_PRINTF(2);

typedef struct {
    size_t input;
    size_t channels;
    vn_window window;
    vn_reach reach;
    size_t like;
    bool biased;
    vn_activation activation;
} vn_convolution_layer;

/* Adds a node for each part of its input, whose parameters are [taps, the part's channels, output channels]. The bias
 * follows the first's. */
size_t vn_add_convolution(vn_graph *graph, const vn_convolution_layer *layer);

/* a's channels, then b's, on the same sites. It is never formed, so only convolutions can read it. */
size_t vn_add_concatenation(vn_graph *graph, size_t a, size_t b);

/* The two have the same sites, or one came from the other by convolutions that keep each site in its place. Any others
 * of one size can be added once they are densified. */
size_t vn_add_sum(vn_graph *graph, size_t a, size_t b, vn_activation activation);

/* Batch norm. Its parameters are the weight, then the bias; its statistics are the mean, then the variance. */
size_t vn_add_norm(vn_graph *graph, size_t input, vn_activation activation);

/* The same for each sample of a dense volume by itself, in inference too. It has no running statistics. */
size_t vn_add_instance_norm(vn_graph *graph, size_t volume, vn_activation activation);

size_t vn_add_activation(vn_graph *graph, size_t input, vn_activation activation);

/* The maximum over windows of 2 along each axis. An odd size is rounded up. */
size_t vn_add_max_pool(vn_graph *graph, size_t volume);

/* From points to their voxels, and back. */
size_t vn_add_voxel_maximum(vn_graph *graph, size_t points);
size_t vn_add_voxel_broadcast(vn_graph *graph, size_t voxels);

/* A row for every site. */
size_t vn_add_densify(vn_graph *graph, size_t input);

static inline const vn_layout *vn_layout_of(const vn_graph *graph, size_t value)
{
    return &graph->layouts[graph->values[value].layout];
}

static inline const vn_node *vn_first_writer_of(const vn_graph *graph, size_t value)
{
    return &graph->nodes[graph->values[value].first_writer];
}

/* The first. */
static inline size_t vn_graph_output(const vn_graph *graph)
{
    return graph->outputs[0];
}

#endif
