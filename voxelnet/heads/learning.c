/* The table of losses, and what each of them needs: which objects it learns, and where the labels say nothing. */
#include "voxelnet/heads/learning.h"

#include <assert.h>
#include <string.h>

#include "core/box.h"

const vn_head_learning *vn_head_learning_of(const vn_head_kind *kind)
{
    static const struct {
        const vn_head_kind *kind;
        const vn_head_learning *learning;
    } heads[] = {
        {&vn_anchor_head, &vn_anchor_learning},
        {&vn_centre_head, &vn_centre_learning},
        {&vn_centerpoint_head, &vn_centerpoint_learning},
    };

    size_t i = 0;
    while (i + 1 < VN_COUNT(heads) && heads[i].kind != kind)
        i++;
    assert(heads[i].kind == kind);
    return heads[i].learning;
}

float *vn_targets_at(vn_lesson *lesson, size_t cell)
{
    float *targets = lesson->targets + cell * lesson->head->channels;
    if (!lesson->marks[cell])
        memset(targets, 0, lesson->head->channels * sizeof *targets);
    lesson->marks[cell] = 1;
    return targets;
}

void vn_score_channels(const vn_device *device, vn_classification_loss all, size_t first, size_t count)
{
    all.logits = vn_view_columns(all.logits, first, count);
    all.targets = vn_view_columns(all.targets, first, count);
    device->kernels->classification_loss(device, &all);
}

bool vn_head_has_anchors(const vn_config *config)
{
    return vn_head_learning_of(vn_head_kind_of(config))->anchors_suit != NULL;
}

bool vn_head_suits(const vn_head *head, const vn_object *object)
{
    const vn_head_learning *learning = vn_head_learning_of(head->kind);
    return !learning->anchors_suit || learning->anchors_suit(head, object);
}

bool vn_object_is_learnt(const vn_config *config, const vn_scan_loss *scan, const vn_object *object)
{
    return object->class_index != VN_IGNORED_CLASS && vn_box_is_in_range(config, &object->box) &&
           vn_sector_holds(&scan->labelled, object->box.x, object->box.y);
}

static void ignore_background(float *scores, size_t count)
{
    for (size_t i = 0; i < count; i++)
        scores[i] = scores[i] == 0 ? VN_IGNORED_TARGET : scores[i];
}

void vn_ignore_unlearnt(vn_lesson *lesson)
{
    const vn_head *head = lesson->head;
    const vn_scan_loss *scan = &lesson->scan;
    const vn_cell_grid grid = lesson->grid;
    const size_t scores = vn_head_score_count(head->config);
    for (const vn_object *object = scan->objects; object < scan->objects + scan->object_count; object++) {
        if (vn_object_is_learnt(head->config, scan, object) ||
            (object->class_index != VN_IGNORED_CLASS && vn_sector_is_whole(&scan->labelled)))
            continue;

        /* A cell wider each way, so that a box that is smaller than a cell covers one. */
        vn_box box = object->box;
        box.length += 2 * (float)grid.size[0];
        box.width += 2 * (float)grid.size[1];
        box.z = 0;
        const vn_box_interior interior = vn_box_interior_of(&box);
        const vn_cell_window cells =
            vn_cells_about(&grid, (vn_point){.x = box.x, .y = box.y}, (box.length + box.width) / 2);
        for (size_t i = 0; i < vn_window_cells(&cells); i++) {
            const vn_point middle = vn_cell_middle(&grid, vn_window_cell(&cells, i));
            if (vn_box_contains(&interior, &middle))
                ignore_background(vn_targets_at(lesson, vn_window_cell(&cells, i)), scores);
        }
    }
}
