#include "layers/tables.h"

enum {
    ALIGNMENT = sizeof(vn_site_word), /* of each copy */
};

static void add(vn_table_list *list, const void *table, size_t words)
{
    if (list->items)
        list->items[list->count] = (vn_table){table, words * sizeof(uint32_t), .offset = list->bytes};
    list->count++;
    list->bytes += vn_round_up(words * sizeof(uint32_t), ALIGNMENT);
}

static void add_link(vn_table_list *list, const vn_link *link)
{
    for (size_t axis = 0; link && axis < VN_AXES; axis++) {
        const vn_axis_map *maps[] = {&link->forward[axis], &link->backward[axis]};
        for (size_t i = 0; i < VN_COUNT(maps); i++)
            add(list, maps[i]->sources, maps[i]->outputs * maps[i]->taps * maps[i]->fan);
    }
}

static vn_table_list list_graph(const vn_graph *graph, vn_table *items)
{
    vn_table_list list = {.items = items};
    for (const vn_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        add_link(&list, node->link);
        add_link(&list, node->region_link);
    }

    for (const vn_layout *layout = graph->layouts; layout < graph->layouts + graph->layout_count; layout++) {
        for (size_t axis = 0; layout->exact && axis < VN_AXES; axis++) {
            add(&list, layout->regions.region_of[axis], layout->extent[axis]);
            add(&list, layout->regions.members[axis], layout->extent[axis]);
            add(&list, layout->regions.first_member[axis], layout->regions.grid.extent[axis] + 1);
        }
    }
    return list;
}

static void add_bitmap(vn_table_list *list, const vn_graph *graph, const vn_kernels *kernels, const vn_sites *sites,
                       size_t layout)
{
    add(list, sites, kernels->bitmap_bytes(sites) / sizeof(uint32_t));
    if (list->items)
        list->items[list->count - 1].regions = &graph->layouts[layout].regions;
}

vn_table_list vn_tables_bound(const vn_graph *graph, const vn_kernels *kernels, vn_batch_limits limits)
{
    vn_table_list list = list_graph(graph, NULL);
    add(&list, NULL, limits.samples * limits.voxels + 1);
    for (size_t i = 0; i < graph->layout_count; i++) {
        const vn_sites all = vn_dense_sites(limits.samples, graph->layouts[i].extent);
        if (vn_layout_is_sparse(&graph->layouts[i]))
            add_bitmap(&list, graph, kernels, &all, i);
    }
    return list;
}

vn_table_list vn_tables_send_graph(const vn_graph *graph, vn_table *items, vn_device *device)
{
    vn_table_list list = list_graph(graph, items);
    device->tables = list.items;
    device->table_count = list.count;
    device->kernels->send_tables(device, 0);
    return list;
}

void vn_tables_list_batch(const vn_graph *graph, vn_table_list list, const vn_sites *sites, const uint32_t *first_point,
                          size_t voxels, vn_device *device)
{
    if (first_point)
        add(&list, first_point, voxels + 1);
    for (size_t i = 0; i < graph->layout_count; i++)
        if (sites[i].words)
            add_bitmap(&list, graph, device->kernels, &sites[i], i);
    device->table_count = list.count;
}

void vn_tables_place_rows(vn_table_list list, size_t places_at, const vn_device *device)
{
    for (vn_table *table = list.items + list.count; table < list.items + device->table_count; table++) {
        table->places = places_at;
        if (table->regions)
            places_at += ((const vn_sites *)table->original)->rows * device->kernels->place_bytes;
    }
    device->kernels->place_rows(device);
}
