#include "layers/tables.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = sizeof(vn_site_word) / sizeof(uint32_t), /* of each table, in words */
    BATCH_COPIES = 3,                                    /* for a layout, at most */
};

/* Lays tables one after another. With nowhere to put them it only counts, so one function both sizes and copies. */
typedef struct {
    vn_table_copy *copies;
    uint32_t *words; /* from `first_word` on */
    size_t first_word;
    size_t copy_count, word_count;
} packer;

static void note(packer *p, const void *original, size_t offset)
{
    if (p->copies)
        p->copies[p->copy_count] = (vn_table_copy){original, offset};
    p->copy_count++;
}

static void pack(packer *p, const void *table, size_t words)
{
    note(p, table, (p->first_word + p->word_count) * sizeof(uint32_t));
    if (p->words)
        memcpy(p->words + p->word_count, table, words * sizeof(uint32_t));
    p->word_count += vn_round_up(words, ALIGNMENT);
}

static void pack_link(packer *p, const vn_link *link)
{
    for (size_t axis = 0; axis < VN_AXES; axis++) {
        const vn_axis_map *maps[] = {&link->forward[axis], &link->backward[axis]};
        for (size_t i = 0; i < VN_COUNT(maps); i++)
            pack(p, maps[i]->sources, maps[i]->outputs * maps[i]->taps * maps[i]->fan);
    }
}

static void pack_graph(packer *p, const vn_graph *graph)
{
    for (const vn_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        if (node->link)
            pack_link(p, node->link);

    for (const vn_layout *layout = graph->layouts; layout < graph->layouts + graph->layout_count; layout++) {
        if (!layout->exact)
            continue;
        pack_link(p, &layout->class_link);
        for (size_t axis = 0; axis < VN_AXES; axis++) {
            pack(p, layout->classes.class_of[axis], layout->extent[axis]);
            pack(p, layout->classes.members[axis], layout->extent[axis]);
            pack(p, layout->classes.first_member[axis], layout->classes.grid.extent[axis] + 1);
        }
    }
}

static size_t words_in_use(const vn_sites *sites)
{
    for (size_t line = vn_line_count(sites); line-- > 0;)
        if (!vn_line_is_empty(sites, line))
            return sites->line_word[line] + vn_words_per_line(sites);
    return 0;
}

static void pack_batch(packer *p, const vn_graph *graph, const vn_sites *sites, const uint32_t *first_point)
{
    if (first_point)
        pack(p, first_point, sites[VN_VOXELS_LAYOUT].rows + 1);
    for (const vn_sites *own = sites; own < sites + graph->layout_count; own++) {
        if (own->words) {
            pack(p, own->line_word, vn_line_count(own));
            pack(p, own->words, words_in_use(own) * ALIGNMENT);
        }
    }
}

size_t vn_tables_bytes(const vn_graph *graph, vn_batch_limits limits)
{
    packer counter = {0};
    pack_graph(&counter, graph);
    size_t first_points = limits.samples * limits.voxels + 1;
    size_t padding = BATCH_COPIES * graph->layout_count * ALIGNMENT;
    return (counter.word_count + first_points + padding) * sizeof(uint32_t) + vn_sites_bytes(graph, limits);
}

vn_status vn_tables_create(vn_tables *tables, const vn_graph *graph, vn_batch_limits limits, const vn_device *device,
                           vn_error *error)
{
    packer counter = {0};
    pack_graph(&counter, graph);
    *tables = (vn_tables){.graph = graph, .graph_copies = counter.copy_count, .graph_words = counter.word_count};
    tables->copies = vn_allocate(counter.copy_count + BATCH_COPIES * graph->layout_count, sizeof(vn_table_copy), error);
    if (!tables->copies)
        return VN_NO_MEMORY;
    VN_TRY(vn_view_create(device, vn_tables_bytes(graph, limits) / sizeof(uint32_t), VN_F32, &tables->words, error));

    vn_view part = vn_view_within(tables->words, 0, 1, counter.word_count);
    pack_graph(&(packer){tables->copies, .words = device->kernels->draft(part)}, graph);
    device->kernels->unmap(part);
    return VN_OK;
}

void vn_tables_destroy(vn_tables *tables, const vn_device *device)
{
    vn_view_destroy(device, &tables->words);
    free(tables->copies);
    *tables = (vn_tables){0};
}

void vn_tables_send(vn_tables *tables, const vn_sites *sites, const uint32_t *first_point, size_t places_at,
                    vn_device *device)
{
    const vn_graph *graph = tables->graph;
    packer counter = {0};
    pack_batch(&counter, graph, sites, first_point);
    assert(tables->graph_words + counter.word_count <= tables->words.columns);

    vn_view part = vn_view_within(tables->words, tables->graph_words, 1, counter.word_count);
    packer p = {tables->copies, device->kernels->draft(part), tables->graph_words, .copy_count = tables->graph_copies};
    pack_batch(&p, graph, sites, first_point);
    device->kernels->unmap(part);

    device->tables = tables->words.buffer;
    device->copies = tables->copies;
    for (size_t layout = 0; layout < graph->layout_count; layout++) {
        if (!sites[layout].words)
            continue;
        note(&p, &sites[layout], places_at);
        places_at += sites[layout].rows * sizeof(vn_row_place);
        device->copy_count = p.copy_count;
        device->kernels->place_rows(device, &sites[layout], &graph->layouts[layout].classes);
    }
    device->copy_count = p.copy_count;
}
