/* An explanation as a table and its notes, in 80 columns. */
#include <inttypes.h>
#include <string.h>

#include "tools/explaining/explanation.h"
#include "tools/pictures/active_sites.h"

/* Three digits, or as many as the whole part has. */
static vn_short_text figure(double value, const char *suffix)
{
    const int decimals = (value > 0) * ((value < 99.95) + (value < 9.995) + (value < 0.9995));
    vn_short_text text;
    snprintf(text.text, sizeof text.text, "%.*f%s", decimals, value, suffix);
    return text;
}

static vn_short_text mebibytes(uint64_t bytes)
{
    return figure((double)bytes / VN_MIB, "");
}

static vn_short_text gigaflops(uint64_t flops)
{
    return figure((double)flops / 1e9, "");
}

/* In five characters: "99999", "412k", "1.23M". */
static vn_short_text amount(uint64_t count)
{
    if (count >= 100000)
        return count < 999500 ? figure((double)count / 1e3, "k") : figure((double)count / 1e6, "M");
    vn_short_text text;
    snprintf(text.text, sizeof text.text, "%" PRIu64, count);
    return text;
}

typedef struct {
    char text[112];
} shape_text;

static shape_text joined(const size_t *sizes, size_t count, const char *between)
{
    shape_text shape = {""};
    for (size_t i = 0, length = 0; i < count; i++, length = strlen(shape.text))
        snprintf(shape.text + length, sizeof shape.text - length, "%s%zu", i ? between : "", sizes[i]);
    return shape;
}

/* A grid's batch of 1 is left out. */
static shape_text short_shape(const vn_layer_count *layer)
{
    const size_t first = layer->kind == VN_KIND_LINEAR ? 0 : 1;
    return joined(layer->shape.size + first, layer->shape.rank - first, "x");
}

typedef struct {
    int name, output; /* the second column holds the kind on its left and the shape on its right */
} column_widths;

static column_widths measure(const vn_network_count *count)
{
    size_t name = 9;
    size_t output = 27;
    for (const vn_layer_count *layer = count->layers; layer < count->layers + count->layer_count; layer++) {
        name = vn_max(name, strlen(layer->name.text));
        output = vn_max(output, strlen(vn_layer_kind_names[layer->kind]) + 1 + strlen(short_shape(layer).text));
    }
    return (column_widths){(int)name, (int)output};
}

static void print_left(column_widths widths, const char *name, const char *kind, const char *shape)
{
    printf("%-*s %s%*s", widths.name, name, kind, widths.output - (int)strlen(kind), shape);
}

#define FIGURES " %5s %5s %5s %4s %5s %5s %5s%s\n"

static void print_figures(const vn_short_text rows[2], const vn_layer_cost *cost, bool starred)
{
    printf(FIGURES, mebibytes(cost->dense_bytes).text, gigaflops(cost->dense_flops).text, rows[0].text, rows[1].text,
           amount(cost->pairs).text, mebibytes(cost->bytes).text, gigaflops(cost->flops).text, starred ? "*" : "");
}

static void print_pass(const vn_explanation *explanation, const vn_explained_pass *pass)
{
    static const char *const parts[] = {
        [VN_WHOLE_SCAN] = "", [VN_FRONT_HALF] = ", front half", [VN_REAR_HALF] = ", rear half"};
    vn_print("%s on %s%s: %zu of %zu point%s\n\n", explanation->model->config.name, explanation->scan,
             parts[pass->part], pass->points.used, pass->points.read, vn_plural(pass->points.read));

    const vn_network_count *count = &pass->count;
    const column_widths widths = measure(count);
    printf("%*s %s\n", widths.name + widths.output + 13, "------ dense network ------", "--------- voxelnet ---------");
    print_left(widths, "layer", "kind", "output");
    printf(FIGURES, "MiB", "GFLOP", "rows", "bkgd", "pairs", "MiB", "GFLOP", "");

    for (const vn_layer_count *layer = count->layers; layer < count->layers + count->layer_count; layer++) {
        print_left(widths, layer->name.text, vn_layer_kind_names[layer->kind], short_shape(layer).text);
        print_figures((vn_short_text[]){amount(layer->active_rows), amount(layer->background_rows)}, &layer->cost,
                      layer->by_winograd);
    }
    print_left(widths, "total", "", "");
    print_figures((vn_short_text[]){{""}, {""}}, &count->total, false);
    printf("\n");
}

static void print_columns(const vn_explanation *explanation)
{
    bool starred = false;
    for (const vn_explained_pass *pass = explanation->passes; pass < explanation->passes + explanation->pass_count;
         pass++)
        for (size_t i = 0; i < pass->count.layer_count; i++)
            starred |= pass->count.layers[i].by_winograd;

    printf("rows   active sites: those that a point has reached. Each has a row of channels\n"
           "bkgd   background rows, which stand for all other sites. Their %s GFLOP, the\n"
           "       same for every scan, are left out of the last column\n"
           "pairs  an active input and a tap of the kernel that takes it to an output\n",
           gigaflops(explanation->passes[0].count.total.background_flops).text);
    if (starred)
        printf("*      FLOPs are counted by pairs, but here Winograd's method does the work\n");
}

static const vn_layer_count *first_of_kind(const vn_network_count *count, vn_layer_kind kind)
{
    for (size_t i = 0; i < count->layer_count; i++)
        if (count->layers[i].kind == kind)
            return &count->layers[i];
    return NULL;
}

/* Each kind that the network has, with its first layer as the example. No line leans on another, which may be absent.
 */
static void print_kinds(const vn_network_count *count)
{
    static const char *const meanings[] = {
        [VN_KIND_SUBMANIFOLD] = "has outputs only where it has inputs, so the sites never spread",
        [VN_KIND_REGULAR] = "has outputs wherever its kernel meets an input, and zero elsewhere",
        [VN_KIND_EXACT] = "spreads its active sites over a background, and so equals dense",
    };

    printf("\n");
    for (vn_layer_kind kind = VN_KIND_SUBMANIFOLD; kind <= VN_KIND_EXACT; kind++) {
        const vn_layer_count *layer = first_of_kind(count, kind);
        if (!layer)
            continue;
        const size_t axes = layer->shape.rank - 2;
        printf("%-12s %s\n%-12s %s (%s, stride %s): from %s of the grid to %s\n", vn_layer_kind_names[kind],
               meanings[kind], "", layer->name.text, joined(layer->window.kernel + VN_AXES - axes, axes, "x").text,
               joined(layer->window.stride + VN_AXES - axes, axes, "x").text,
               figure(vn_active_share(layer->input), "%").text, figure(vn_active_share(layer->output), "%").text);
    }
    printf("%-12s is exact too, and upsamples\n", vn_layer_kind_names[VN_KIND_TRANSPOSED]);
}

static void print_bytes(size_t bytes, const char *use)
{
    printf("  %9s  %s\n", vn_size_text(bytes).text, use);
}

static void print_memory(const vn_explanation *explanation)
{
    const vn_network_count *count = &explanation->passes[0].count;
    const vn_dense_shape *padded = &count->padded_input;
    const uint64_t bytes = vn_dense_shape_bytes(padded);
    const vn_layer_count *voxels = first_of_kind(count, VN_KIND_INPUT);

    printf("\nPadded for the first convolution, the dense input is [%s]:\n"
           "%" PRIu64 " values of 4 bytes, or %s. As rows it is %s.\n",
           joined(padded->size, padded->rank, ",").text, bytes / sizeof(float), vn_size_text(bytes).text,
           vn_size_text(voxels->cost.bytes).text);

    printf("\nOutputs take turns in one arena, beside %s of weights. The arena is\n",
           vn_size_text(vn_model_bytes(explanation->model)).text);
    print_bytes(vn_max(explanation->passes[0].arena_bytes, explanation->passes[1].arena_bytes), "to detect");
    char use[96];
    snprintf(use, sizeof use, "to train on a batch of %zu such scan%s, with --checkpoint none", explanation->batch,
             vn_plural(explanation->batch));
    print_bytes(explanation->keeping.arena_bytes, use);
    print_bytes(explanation->recomputing.arena_bytes, "with --checkpoint block, which computes outputs again");
}

void vn_explanation_print(const vn_explanation *explanation)
{
    if (explanation->pass_count > 1)
        printf("The model was trained on what lies ahead, so it runs on each half of the scan,\n"
               "with a strip of the other half.\n\n");
    for (size_t i = 0; i < explanation->pass_count; i++)
        print_pass(explanation, &explanation->passes[i]);
    print_columns(explanation);
    print_kinds(&explanation->passes[0].count);
    print_memory(explanation);
}
