/* Trains a sparse U-Net to label the points of simulated scans, with nothing but voxelnet/sparse.h.
 *
 *     sparse_unet [STEPS]
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "examples/sparse_unet/scans.h"
#include "voxelnet/sparse.h"

enum {
    LEVELS = 3,
    TAPS = 27,
    FEATURES = 2,
    WIDEST = 32,
    TEST_SCANS = 8
};

/* The rulebooks that each level has. */
enum {
    WITHIN,
    DOWN, /* to this level, from the one above */
    UP,   /* and back */
    SKIP,
    RULEBOOKS
};

/* Each is a convolution. All but the last have a batch norm and a ReLU, and then perhaps add an earlier one's output.
 */
static const struct {
    int level, rulebook;
    size_t channels, skip;
} NETWORK[] = {
    {0, WITHIN, 16, 0}, {1, DOWN, 32, 0},   {1, WITHIN, 32, 0}, {2, DOWN, 32, 0},        {2, WITHIN, 32, 0},
    {2, UP, 32, 3},     {1, WITHIN, 32, 0}, {1, UP, 16, 1},     {0, WITHIN, CLASSES, 0},
};
#define LAYERS (sizeof NETWORK / sizeof *NETWORK)

/* A layer's weights, then its norm's weight and bias; the last layer's own bias takes their place. */
typedef struct {
    size_t weight_count;
    float values[(TAPS * WIDEST + 2) * WIDEST];
    float gradient[(TAPS * WIDEST + 2) * WIDEST];
    float adam[(TAPS * WIDEST + 2) * WIDEST][2];
    float running[2 * WIDEST], moments[2 * WIDEST];
} parameters;

/* All that depends on the scan. Layer i takes features[i] to sums[i], and its norm takes those to features[i + 1]. */
typedef struct {
    scan scan;
    int32_t voxel_of[MAX_POINTS];
    vn_sparse_sites *voxels;
    vn_rulebook *rulebooks[LEVELS][RULEBOOKS];
    const vn_sparse_sites *outputs[LEVELS][RULEBOOKS];
    vn_sparse_tensor features[LAYERS + 1], sums[LAYERS];
} sample;

static parameters learnt[LAYERS];
static vn_sparse_context context;
static vn_error error;

static void must(vn_status status)
{
    if (status != VN_OK) {
        fprintf(stderr, "sparse_unet: %s\n", error.message);
        exit(1);
    }
}

static void *zeros(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory) {
        perror("sparse_unet");
        exit(1);
    }
    return memory;
}

static vn_sparse_tensor new_tensor(const vn_sparse_sites *sites, size_t channels)
{
    vn_sparse_shape shape;
    must(vn_sparse_sites_shape(sites, &shape, &error));
    float *memory = zeros(2 * shape.rows * channels, sizeof *memory);
    return (vn_sparse_tensor){sites, channels, memory, memory + shape.rows * channels, .accumulate = true};
}

/* A voxel's features are 1, which tells it from empty space, and the height of its first point. */
static void voxelise(sample *s)
{
    static float points[MAX_POINTS][3];
    static int32_t cells[MAX_POINTS][3];
    static int32_t indices[MAX_POINTS][4];
    const vn_sparse_voxeliser grid = {{-16, -16, -2, 16, 16, 2}, {0.25F, 0.25F, 0.25F}, 3, MAX_POINTS, .max_points = 1};
    vn_sparse_voxels voxels = {points[0], cells[0], .voxel_of = s->voxel_of};
    must(vn_sparse_voxelise(&grid, s->scan.points[0], s->scan.count, &voxels, &error));

    for (size_t i = 0; i < 3 * voxels.count; i++)
        indices[i / 3][1 + i % 3] = cells[i / 3][i % 3];
    const vn_sparse_shape shape = {1, {voxels.extent[0], voxels.extent[1], voxels.extent[2]}, .rows = voxels.count};
    must(vn_sparse_sites_create(&shape, indices[0], &s->voxels, &error));

    s->features[0] = new_tensor(s->voxels, FEATURES);
    for (size_t i = 0; i < voxels.count; i++) {
        s->features[0].values[FEATURES * i] = 1;
        s->features[0].values[FEATURES * i + 1] = points[i][2];
    }
}

static void add_rulebook(sample *s, int level, int which, const vn_sparse_sites *input, vn_rulebook_options options)
{
    must(vn_rulebook_create(&context, input, &options, &s->rulebooks[level][which], &s->outputs[level][which], &error));
}

static sample *new_sample(uint64_t seed)
{
    sample *s = zeros(1, sizeof *s);
    simulate(seed, &s->scan);
    voxelise(s);

    const vn_sparse_sites *sites = s->voxels;
    for (int level = 0; level < LEVELS; level++) {
        vn_rulebook_options halving = {VN_SPARSE_REGULAR, {3, 3, 3}, {2, 2, 2}, .padding = {1, 1, 1}};
        if (level > 0) {
            add_rulebook(s, level, DOWN, sites, halving);
            halving.kind = VN_SPARSE_INVERSE;
            halving.target = sites;
            add_rulebook(s, level, SKIP, sites, (vn_rulebook_options){VN_SPARSE_SUM, .target = sites});
            sites = s->outputs[level][DOWN];
            add_rulebook(s, level, UP, sites, halving);
        }
        add_rulebook(s, level, WITHIN, sites, (vn_rulebook_options){VN_SPARSE_SUBMANIFOLD, .kernel = {3, 3, 3}});
    }

    for (size_t i = 0; i < LAYERS; i++) {
        s->sums[i] = new_tensor(s->outputs[NETWORK[i].level][NETWORK[i].rulebook], NETWORK[i].channels);
        s->features[i + 1] = new_tensor(s->sums[i].sites, NETWORK[i].channels);
    }
    return s;
}

static void free_sample(sample *s)
{
    free(s->features[0].values);
    for (size_t i = 0; i < LAYERS; i++) {
        free(s->sums[i].values);
        free(s->features[i + 1].values);
    }
    for (int i = 0; i < LEVELS * RULEBOOKS; i++)
        vn_rulebook_free(s->rulebooks[i / RULEBOOKS][i % RULEBOOKS]);
    vn_sparse_sites_free(s->voxels);
    free(s);
}

static vn_sparse_convolution convolution_of(const sample *s, size_t i)
{
    parameters *p = &learnt[i];
    const bool last = i + 1 == LAYERS;
    return (vn_sparse_convolution){s->rulebooks[NETWORK[i].level][NETWORK[i].rulebook], p->values,
                                   last ? p->values + p->weight_count : NULL, p->gradient,
                                   .bias_gradient = last ? p->gradient + p->weight_count : NULL};
}

static vn_sparse_norm norm_of(size_t i, bool training)
{
    parameters *p = &learnt[i];
    return (vn_sparse_norm){p->values + p->weight_count,
                            p->gradient + p->weight_count,
                            p->running,
                            training ? p->moments : NULL,
                            .momentum = 0.2F,
                            .epsilon = 1e-3F,
                            .relu = true};
}

static void forward(const sample *s, bool training)
{
    for (size_t i = 0; i < LAYERS; i++) {
        const vn_sparse_convolution convolution = convolution_of(s, i);
        const vn_sparse_norm norm = norm_of(i, training);
        must(vn_sparse_convolve(&context, &convolution, &s->features[i], &s->sums[i], &error));
        if (i + 1 < LAYERS)
            must(vn_sparse_normalise(&context, &norm, &s->sums[i], &s->features[i + 1], &error));
        if (NETWORK[i].skip)
            must(vn_sparse_add(&context, s->rulebooks[NETWORK[i].level][SKIP], &s->features[NETWORK[i].skip],
                               &s->features[i + 1], &error));
    }
}

static void backward(const sample *s)
{
    for (size_t i = LAYERS; i-- > 0;) {
        const vn_sparse_convolution convolution = convolution_of(s, i);
        const vn_sparse_norm norm = norm_of(i, true);
        if (NETWORK[i].skip)
            must(vn_sparse_add_backward(&context, s->rulebooks[NETWORK[i].level][SKIP], &s->features[NETWORK[i].skip],
                                        &s->features[i + 1], &error));
        if (i + 1 < LAYERS)
            must(vn_sparse_normalise_backward(&context, &norm, &s->sums[i], &s->features[i + 1], &error));
        must(vn_sparse_convolve_backward(&context, &convolution, &s->features[i], &s->sums[i], &error));
    }
}

/* The points' mean cross-entropy. It also writes the logits' gradient, and counts each point as [label][prediction]. */
static float take_loss(const sample *s, size_t confusion[CLASSES][CLASSES])
{
    const vn_sparse_tensor *logits = &s->sums[LAYERS - 1];
    float loss = 0;
    for (size_t point = 0; point < s->scan.count; point++) {
        const size_t row = (size_t)s->voxel_of[point] * CLASSES; /* the grid holds all of the lidar's range */
        const float *own = logits->values + row;
        const int label = s->scan.labels[point];
        int best = 0;
        float total = 0;
        for (int c = 0; c < CLASSES; c++)
            best = own[c] > own[best] ? c : best;
        for (int c = 0; c < CLASSES; c++)
            total += expf(own[c] - own[best]);
        for (int c = 0; c < CLASSES; c++)
            logits->gradient[row + (size_t)c] +=
                (expf(own[c] - own[best]) / total - (float)(c == label)) / (float)s->scan.count;
        loss += logf(total) + own[best] - own[label];
        confusion[label][best]++;
    }
    return loss / (float)s->scan.count;
}

static void take_adam_step(long step, float rate)
{
    rate *= sqrtf(1 - powf(0.99F, (float)step)) / (1 - powf(0.9F, (float)step));
    for (size_t i = 0; i < LAYERS; i++) {
        parameters *p = &learnt[i];
        for (size_t k = 0; k < p->weight_count + 2 * NETWORK[i].channels; k++) {
            p->adam[k][0] += 0.1F * (p->gradient[k] - p->adam[k][0]);
            p->adam[k][1] += 0.01F * (p->gradient[k] * p->gradient[k] - p->adam[k][1]);
            p->values[k] -= rate * p->adam[k][0] / (sqrtf(p->adam[k][1]) + 1e-8F);
            p->gradient[k] = 0;
        }
    }
}

/* Draws the weights, and sizes the workspace, for which any scan will do. */
static void start(void)
{
    sample *s = new_sample(0);
    uint64_t state = 1;
    for (size_t i = 0; i < LAYERS; i++) {
        const size_t inputs = s->features[i].channels;
        const size_t outputs = NETWORK[i].channels;
        parameters *p = &learnt[i];
        p->weight_count = TAPS * inputs * outputs;
        for (size_t k = 0; k < p->weight_count; k++)
            p->values[k] = random_number(&state) / sqrtf((float)(TAPS * inputs));
        for (size_t c = 0; c < outputs; c++)
            p->values[p->weight_count + c] = p->running[outputs + c] = 1;

        size_t bytes;
        must(vn_sparse_workspace_size(&context, convolution_of(s, i).rulebook, inputs, outputs, &bytes, &error));
        context.workspace_size = bytes > context.workspace_size ? bytes : context.workspace_size;
    }
    context.workspace = zeros(context.workspace_size, 1);
    free_sample(s);
}

static void test(void)
{
    static const char *const names[CLASSES] = {"ground", "car", "person", "wall"};
    size_t confusion[CLASSES][CLASSES] = {{0}};
    for (uint64_t seed = 0; seed < TEST_SCANS; seed++) {
        sample *s = new_sample(seed);
        forward(s, false);
        take_loss(s, confusion);
        free_sample(s);
    }

    double mean = 0;
    for (int c = 0; c < CLASSES; c++) {
        size_t either = 0;
        for (int other = 0; other < CLASSES; other++)
            either += confusion[c][other] + (other == c ? 0 : confusion[other][c]);
        const double iou = (double)confusion[c][c] / (double)either;
        printf("%-8s IoU %.3f\n", names[c], iou);
        mean += iou / CLASSES;
    }
    printf("mean IoU %.3f, on the points of %d scans that it has not seen\n", mean, TEST_SCANS);
}

int main(int argc, char **argv)
{
    char *end = NULL;
    const long steps = argc > 1 ? strtol(argv[1], &end, 10) : 300;
    if (argc > 2 || steps < 0 || (end && (*end || end == argv[1]))) {
        fputs("usage: sparse_unet [STEPS]\n", stderr);
        return 2;
    }

    start();
    for (long step = 1; step <= steps; step++) {
        sample *s = new_sample(TEST_SCANS + (uint64_t)step);
        forward(s, true);
        const float loss = take_loss(s, (size_t[CLASSES][CLASSES]){{0}});
        backward(s);
        take_adam_step(step, 0.01F * (1 - (float)(step - 1) / (float)steps));
        if (step == 1 || step % 50 == 0)
            printf("step %3ld  loss %.3f\n", step, loss);
        free_sample(s);
    }
    test();
    free(context.workspace);
    return 0;
}
