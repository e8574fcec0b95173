#include "layers/sites.h"

#include <string.h>

typedef uint64_t line_bits[VN_MAX_EXTENT / VN_WORD_SITES];

/* The most lines that one sample can occupy. */
static size_t line_limit(const vn_graph *graph, const vn_layout *layout, size_t voxels)
{
    size_t reached = layout->kind == VN_LAYOUT_DENSE ? SIZE_MAX : voxels;
    if (layout->kind == VN_LAYOUT_CONVOLVED)
        reached = line_limit(graph, &graph->layouts[layout->parent], voxels) * layout->window.kernel[VN_Z] *
                  layout->window.kernel[VN_Y];
    return vn_min(reached, layout->extent[VN_Z] * layout->extent[VN_Y]);
}

/* The lengths of a layout's tables; none for one whose every site is active. */
typedef struct {
    size_t lines, words;
} table_sizes;

static table_sizes tables_of(const vn_graph *graph, const vn_layout *layout, vn_batch_limits limits)
{
    if (!vn_layout_is_sparse(layout))
        return (table_sizes){0};

    vn_sites all = vn_dense_sites(limits.samples, layout->extent);
    size_t occupied = limits.samples * line_limit(graph, layout, limits.voxels);
    return (table_sizes){vn_line_count(&all) + 1, occupied * vn_words_per_line(&all)};
}

size_t vn_sites_bytes(const vn_graph *graph, vn_batch_limits limits)
{
    size_t bytes = graph->layout_count * sizeof(vn_sites);
    for (size_t i = 0; i < graph->layout_count; i++) {
        table_sizes sizes = tables_of(graph, &graph->layouts[i], limits);
        bytes += 2 * sizes.lines * sizeof(uint32_t) + sizes.words * sizeof(vn_site_word);
    }
    return bytes;
}

vn_sites *vn_sites_reserve(const vn_graph *graph, vn_batch_limits limits, vn_pool *pool)
{
    vn_sites *sites = vn_pool_take(pool, graph->layout_count, sizeof *sites);
    for (size_t i = 0; sites && i < graph->layout_count; i++) {
        table_sizes sizes = tables_of(graph, &graph->layouts[i], limits);
        sites[i] = vn_dense_sites(limits.samples, graph->layouts[i].extent);
        if (sizes.lines) {
            sites[i].line_row = vn_pool_take(pool, sizes.lines, sizeof(uint32_t));
            sites[i].line_word = vn_pool_take(pool, sizes.lines, sizeof(uint32_t));
            sites[i].words = vn_pool_take_raw(pool, sizes.words, sizeof(vn_site_word));
        }
    }
    return pool->failed ? NULL : sites;
}

void vn_sites_bound(const vn_graph *graph, size_t points, size_t voxels, size_t *rows)
{
    rows[VN_POINTS_LAYOUT] = points;
    rows[VN_VOXELS_LAYOUT] = voxels;
    for (size_t i = VN_VOXELS_LAYOUT + 1; i < graph->layout_count; i++) {
        const vn_layout *layout = &graph->layouts[i];
        rows[i] = vn_dense_sites(1, layout->extent).rows;
        if (layout->kind == VN_LAYOUT_CONVOLVED)
            rows[i] = vn_min(rows[i], rows[layout->parent] * vn_window_taps(&layout->window));
    }
}

/* Takes a grid's lines one after another. */
typedef struct {
    vn_sites *sites;
    size_t line, words;
    line_bits bits; /* of the line in hand */
} line_writer;

static void activate(line_writer *writer, size_t x)
{
    writer->bits[x / VN_WORD_SITES] |= (uint64_t)1 << (x % VN_WORD_SITES);
}

static void end_line(line_writer *writer)
{
    vn_sites *sites = writer->sites;
    size_t width = vn_words_per_line(sites);
    uint64_t any = 0;
    for (size_t i = 0; i < width; i++)
        any |= writer->bits[i];

    sites->line_word[writer->line] = any ? (uint32_t)writer->words : VN_NONE;
    for (size_t i = 0; any && i < width; i++) {
        sites->words[writer->words++] = (vn_site_word){writer->bits[i], (uint32_t)sites->rows};
        sites->rows += vn_count_bits(writer->bits[i]);
        writer->bits[i] = 0;
    }
    sites->line_row[++writer->line] = (uint32_t)sites->rows;
}

static void mark_voxels(const vn_voxels *voxels, vn_sites *sites)
{
    const size_t *extent = sites->extent;
    line_writer writer = {.sites = sites};
    for (size_t sample = 0; sample < voxels->samples; sample++) {
        size_t voxel = voxels->first_voxel[sample];
        for (size_t line = 0; line < extent[VN_Z] * extent[VN_Y]; line++) {
            for (; voxel < voxels->first_voxel[sample + 1] && voxels->cells[voxel] / extent[VN_X] == line; voxel++)
                activate(&writer, voxels->cells[voxel] % extent[VN_X]);
            end_line(&writer);
        }
    }
}

/* The union of the parent's lines that the window sees from one line. */
static void merge_lines(const vn_sites *parent, const vn_axis_map *maps, size_t line, line_bits merged)
{
    size_t y = line % maps[VN_Y].outputs;
    size_t z = line / maps[VN_Y].outputs % maps[VN_Z].outputs;
    size_t sample = line / maps[VN_Y].outputs / maps[VN_Z].outputs;
    size_t width = vn_words_per_line(parent);
    memset(merged, 0, width * sizeof *merged);

    for (size_t z_tap = 0; z_tap < maps[VN_Z].taps; z_tap++) {
        uint32_t source_z = *vn_axis_sources(&maps[VN_Z], z, z_tap);
        for (size_t y_tap = 0; source_z != VN_NONE && y_tap < maps[VN_Y].taps; y_tap++) {
            uint32_t source_y = *vn_axis_sources(&maps[VN_Y], y, y_tap);
            size_t source = vn_line_at(parent, sample, source_z, source_y);
            if (source_y == VN_NONE || vn_line_is_empty(parent, source))
                continue;
            for (size_t i = 0; i < width; i++)
                merged[i] |= parent->words ? parent->words[parent->line_word[source] + i].active : UINT64_MAX;
        }
    }
}

/* From the first to the last of the outputs that read an input. */
static vn_span readers_of(const vn_axis_map *readers, size_t x)
{
    vn_span span = {SIZE_MAX, 0};
    for (const uint32_t *reader = vn_axis_sources(readers, x, 0); reader < vn_axis_sources(readers, x + 1, 0); reader++)
        if (*reader != VN_NONE)
            span = (vn_span){vn_min(span.begin, *reader), vn_max(span.end, *reader + 1)};
    return span;
}

/* Whether a run of inputs is always read by the run of outputs from its first's readers to its last's. A dilation, or
 * a stride past the kernel, leaves gaps or turns their order round. */
static bool keeps_runs(const vn_axis_map *readers, size_t extent)
{
    bool keeps = readers->outputs == extent;
    vn_span before = {0, 0};
    for (size_t x = 0; keeps && x < extent; x++) {
        const vn_span span = readers_of(readers, x);
        size_t count = 0;
        for (size_t tap = 0; tap < readers->taps; tap++)
            count += *vn_axis_sources(readers, x, tap) != VN_NONE;
        keeps = count == span.end - span.begin && before.begin <= span.begin && span.begin <= before.end &&
                before.end <= span.end;
        before = span;
    }
    return keeps;
}

static void activate_run(line_writer *writer, size_t begin, size_t end)
{
    for (; begin < end; begin = (begin / VN_WORD_SITES + 1) * VN_WORD_SITES)
        writer->bits[begin / VN_WORD_SITES] |= UINT64_MAX >> (VN_WORD_SITES - vn_min(end - begin, VN_WORD_SITES))
                                                                 << begin % VN_WORD_SITES;
}

static void dilate_runs(line_writer *writer, const vn_axis_map *readers, size_t first, uint64_t bits)
{
    uint64_t lasts = bits & ~(bits >> 1);
    for (uint64_t firsts = bits & ~(bits << 1); firsts; firsts &= firsts - 1, lasts &= lasts - 1)
        activate_run(writer, readers_of(readers, first + (size_t)__builtin_ctzll(firsts)).begin,
                     readers_of(readers, first + (size_t)__builtin_ctzll(lasts)).end);
}

static void dilate_sites(line_writer *writer, const vn_axis_map *readers, size_t first, uint64_t bits)
{
    for (; bits; bits &= bits - 1) {
        size_t x = first + (size_t)__builtin_ctzll(bits);
        for (size_t tap = 0; x < readers->outputs && tap < readers->taps; tap++)
            if (*vn_axis_sources(readers, x, tap) != VN_NONE)
                activate(writer, *vn_axis_sources(readers, x, tap));
    }
}

void vn_sites_dilate(const vn_sites *parent, const vn_link *link, vn_sites *sites)
{
    const vn_axis_map *readers = &link->backward[VN_X];
    const bool in_runs = parent->words && keeps_runs(readers, parent->extent[VN_X]);
    line_writer writer = {.sites = sites};
    while (writer.line < vn_line_count(sites)) {
        line_bits merged;
        merge_lines(parent, link->forward, writer.line, merged);
        for (size_t i = 0; i < vn_words_per_line(parent); i++)
            (in_runs ? dilate_runs : dilate_sites)(&writer, readers, i * VN_WORD_SITES, merged[i]);
        end_line(&writer);
    }
}

static vn_sites resample(const vn_sites *parent, const vn_window *window)
{
    size_t extent[VN_AXES];
    for (size_t axis = 0; axis < VN_AXES; axis++)
        extent[axis] = vn_window_extent(window, axis, parent->extent[axis]);
    return vn_dense_sites(parent->samples, extent);
}

void vn_sites_build(const vn_graph *graph, const vn_voxels *voxels, vn_sites *sites)
{
    size_t points = voxels->first_point ? voxels->first_point[voxels->first_voxel[voxels->samples]] : 0;

    for (size_t i = 0; i < graph->layout_count; i++) {
        const vn_layout *layout = &graph->layouts[i];
        sites[i].samples = voxels->samples;
        sites[i].rows = 0;

        switch (layout->kind) {
        case VN_LAYOUT_POINTS:
            sites[i] = vn_dense_sites(1, (size_t[]){1, 1, points});
            break;
        case VN_LAYOUT_VOXELS:
            if (voxels->first_voxel)
                mark_voxels(voxels, &sites[i]);
            break;
        case VN_LAYOUT_CONVOLVED:
            if (voxels->first_voxel)
                vn_sites_dilate(&sites[layout->parent], layout->site_link, &sites[i]);
            break;
        case VN_LAYOUT_DENSE:
            sites[i] = vn_dense_sites(voxels->samples, layout->extent);
            break;
        case VN_LAYOUT_VOLUME:
            sites[i] = vn_dense_sites(voxels->samples, voxels->extent);
            break;
        case VN_LAYOUT_RESAMPLED:
            sites[i] = resample(&sites[layout->parent], &layout->window);
            break;
        }
    }
}
