#include "layers/tables.h"

enum {
    ALIGNMENT = sizeof(vn_site_word), /* of each copy */
    BATCH_TABLES = 3,                 /* for a layout, at most */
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

vn_table_list vn_tables_bound(const vn_graph *graph, vn_batch_limits limits)
{
    vn_table_list list = list_graph(graph, NULL);
    size_t first_points = limits.samples * limits.voxels + 1;
    list.count += BATCH_TABLES * graph->layout_count;
    list.bytes += first_points * sizeof(uint32_t) + BATCH_TABLES * graph->layout_count * ALIGNMENT +
                  vn_sites_bytes(graph, limits);
    return list;
}

static void send(vn_table_list list, size_t first, vn_device *device)
{
    device->tables = list.items;
    device->table_count = list.count;
    device->kernels->send_tables(device, first);
}

vn_table_list vn_tables_send_graph(const vn_graph *graph, vn_table *items, vn_device *device)
{
    vn_table_list list = list_graph(graph, items);
    send(list, 0, device);
    return list;
}

static size_t words_in_use(const vn_sites *sites)
{
    for (size_t line = vn_line_count(sites); line-- > 0;)
        if (!vn_line_is_empty(sites, line))
            return sites->line_word[line] + vn_words_per_line(sites);
    return 0;
}

void vn_tables_send_batch(const vn_graph *graph, vn_table_list list, const vn_sites *sites, const uint32_t *first_point,
                          size_t places_at, vn_device *device)
{
    const size_t first = list.count;
    if (first_point)
        add(&list, first_point, sites[VN_VOXELS_LAYOUT].rows + 1);
    for (const vn_sites *own = sites; own < sites + graph->layout_count; own++) {
        if (own->words) {
            add(&list, own->line_word, vn_line_count(own));
            add(&list, own->words, words_in_use(own) * sizeof *own->words / sizeof(uint32_t));
        }
    }

    for (size_t i = 0; i < graph->layout_count; i++) {
        if (sites[i].words) {
            list.items[list.count++] = (vn_table){&sites[i], 0, places_at, &graph->layouts[i].regions};
            places_at += sites[i].rows * device->kernels->place_bytes;
        }
    }
    send(list, first, device);
}
