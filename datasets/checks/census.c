#include "datasets/checks/census.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "datasets/labels/class_map.h"

/* NULL if the name is new and the rows are full. */
static vn_census_row *row_for(vn_census *census, const char name[VN_NAME_SIZE])
{
    for (size_t i = 0; i < census->row_count; i++)
        if (vn_same_class(census->rows[i].name, name))
            return &census->rows[i];
    if (census->row_count == VN_CENSUS_NAMES)
        return NULL;

    vn_census_row *row = &census->rows[census->row_count++];
    memcpy(row->name, name, VN_NAME_SIZE);
    return row;
}

static void count_object(vn_census *census, const vn_label *label, const vn_mounting *mounting)
{
    census->objects++;
    vn_census_row *row = row_for(census, label->name);
    if (!row)
        return;

    const vn_box box = vn_box_to_model(mounting, &label->box);
    const float size[3] = {box.length, box.width, box.height};
    const float centre[3] = {box.x, box.y, box.z};
    row->count++;
    for (size_t axis = 0; axis < 3; axis++) {
        vn_spread_add(&row->size[axis], size[axis]);
        vn_spread_add(&row->centre[axis], centre[axis]);
    }
}

static int commoner_first(const void *first, const void *second)
{
    const vn_census_row *a = first;
    const vn_census_row *b = second;
    return a->count == b->count ? strcmp(a->name, b->name) : (a->count < b->count) - (a->count > b->count);
}

static vn_status count_frame(const vn_sample_set *set, size_t frame, vn_label *labels, vn_census *census,
                             vn_error *error)
{
    vn_sensor sensor;
    VN_TRY(vn_set_sensor_at(set, frame, &sensor, error));
    VN_TRY(vn_split_read_labels(set->split, frame, labels, error));

    const vn_mounting mounting = vn_mounting_of(&sensor);
    for (size_t i = 0; i < vn_split_frame(set->split, frame).label_count; i++)
        if (vn_label_is_object(&labels[i]))
            count_object(census, &labels[i], &mounting);
    return VN_OK;
}

vn_status vn_census_take(const vn_sample_set *set, const vn_class_list *wanted, vn_census **census, vn_error *error)
{
    const vn_split *split = set->split;
    vn_census *taken = vn_allocate(1, sizeof **census, error);
    vn_label *labels = taken ? vn_allocate(vn_split_about(split)->max_labels, sizeof *labels, error) : NULL;
    if (!labels) {
        free(taken);
        return VN_NO_MEMORY;
    }
    for (; taken->row_count < wanted->count; taken->row_count++)
        memcpy(taken->rows[taken->row_count].name, wanted->names[taken->row_count], VN_NAME_SIZE);

    vn_status status = VN_OK;
    for (size_t frame = 0; status == VN_OK && frame < vn_split_about(split)->frame_count; frame++)
        status = count_frame(set, frame, labels, taken, error);
    free(labels);

    qsort(taken->rows + wanted->count, taken->row_count - wanted->count, sizeof *taken->rows, commoner_first);
    for (size_t i = 0; i < wanted->count; i++)
        taken->wanted += taken->rows[i].count;
    if (status == VN_OK)
        *census = taken;
    else
        free(taken);
    return status;
}

vn_error vn_census_listing(const vn_census *census, size_t first)
{
    vn_error list = {""};
    for (const vn_census_row *row = census->rows + first; row < census->rows + census->row_count; row++) {
        const vn_error before = list;
        if (strlen(before.message) > sizeof list.message / 2) {
            vn_error_set(&list, "%s and others", before.message);
            break;
        }
        if (row->count)
            vn_error_set(&list, "%s%s%s (%zu)", before.message, before.message[0] ? ", " : "", row->name, row->count);
    }
    return list;
}
