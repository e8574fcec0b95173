/* What a kind of layer must say about itself. Each has a file of its own, with its vn_add_ function. */
#ifndef VN_LAYERS_OPERATION_H
#define VN_LAYERS_OPERATION_H

#include "core/ranks.h"
#include "layers/graph.h"

typedef enum {
    VN_GATHER,             /* statistics of x: once a training step, however often y is recomputed */
    VN_FORWARD,            /* y from x */
    VN_PARAMETER_GRADIENT, /* from x and dy */
    VN_INPUT_GRADIENT,     /* dx from dy */
    VN_PHASES,
} vn_phase;

/* A tensor's two kinds of row. */
typedef enum {
    VN_ACTIVE_HALF,
    VN_BACKGROUND_HALF,
} vn_half;

/* Batch norms that take the samples of every rank together. */
typedef struct {
    const vn_ranks *ranks;
    double samples, rows[VN_MAX_LAYOUTS]; /* [layout] on them all */
} vn_shared_batch;

/* One phase of one node, for one of its inputs: y is the sum of their shares. Only the tensors that the phase uses have
 * buffers. */
typedef struct vn_call {
    const vn_device *device;
    const vn_graph *graph;
    const vn_node *node;
    size_t input; /* which of its inputs x is */
    vn_tensor x, y, dx, dy;
    bool accumulate; /* y or dx already holds another share */
    const uint32_t *first_point;

    /* In inference. Backgrounds do not depend on the scan, so they are found beforehand. */
    bool backgrounds_known;
    const struct vn_call *next; /* that of a node that is fused to this one. Only the last call's y has a buffer */

    /* Flat views of the whole graph's. `moments` are those gathered, or if none are, the running statistics. */
    vn_view parameters, gradients;
    vn_view moments, sums;
    vn_view observed;              /* what the running statistics will move towards, if the step proves sound */
    bool norm_frozen;              /* the moments are the running statistics: nothing is gathered or tracked */
    const vn_shared_batch *shared; /* or NULL */
} vn_call;

typedef struct vn_operation {
    void (*run[VN_PHASES])(const vn_call *call);                                     /* NULL: nothing to do */
    double (*flops)(const vn_graph *graph, const vn_node *node, const size_t *rows); /* forward; NULL: next to none */
    vn_convolution (*product)(const vn_call *call, vn_half half); /* what its forward pass gives the kernels, or NULL */
    bool linear;                                                  /* y's rows do not depend on x's background */
    bool gradient_reads_input;
    bool always_gathers; /* in inference too, and for each sample apart */
    bool accumulates;    /* it can add to y. Every operation can add to dx */
    bool repeats;        /* y only repeats x's rows */
    bool in_place;       /* y may take its first input's place, and that input's gradient dy's */
    bool elementwise;    /* a norm or an activation: so cheap that y is redone rather than kept */
} vn_operation;

/* The halves that a linear operation must take. */
static inline size_t vn_halves_of(const vn_call *call)
{
    return call->y.background.rows && !call->backgrounds_known ? 2 : 1;
}

/* The pairs that take one half of `from` to the same half of `to`, with no weights. */
vn_convolution vn_pairs_of(const vn_call *call, const vn_tensor *from, const vn_tensor *to, vn_half half);

/* Appends `node` to a sound graph, and returns its output. That is a new value, unless the node names one to add to. */
size_t vn_graph_append(vn_graph *graph, vn_node node, size_t layout, size_t channels);

/* The index of a layout with this kind, extent, parent and window, which is added if there is none. */
size_t vn_graph_layout(vn_graph *graph, const vn_layout *wanted);

/* The layout that `parent` has through a window. */
size_t vn_graph_derive(vn_graph *graph, size_t parent, const vn_window *window, bool exact);

/* Whether building goes on. Records `fault` unless `holds`. */
bool vn_graph_require(vn_graph *graph, bool holds, const char *fault);

static inline bool vn_graph_is_sound(const vn_graph *graph)
{
    return !graph->fault && !graph->pool.failed;
}

#endif
