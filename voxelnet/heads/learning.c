/* The table of losses, and what each of them needs: which objects it learns, and where the labels say nothing. */
#include "voxelnet/heads/learning.h"

#include <string.h>

#include "core/box.h"
#include "voxelnet/heads/anchor/assignment.h"

vn_loss vn_head_loss(const vn_head *head, const vn_device *device, const vn_scan_loss *scan)
{
    static const struct {
        const vn_head_kind *kind;
        vn_loss_function *loss;
    } heads[] = {
        {&vn_anchor_head, vn_anchor_loss},
        {&vn_centre_head, vn_centre_loss},
        {&vn_centerpoint_head, vn_centerpoint_loss},
    };

    size_t i = 0;
    while (i + 1 < VN_COUNT(heads) && heads[i].kind != head->kind)
        i++;
    return heads[i].loss(head, device, scan);
}

bool vn_head_has_anchors(const vn_config *config)
{
    return vn_head_kind_of(config) == &vn_anchor_head;
}

bool vn_head_suits(const vn_head *head, const vn_object *object)
{
    if (!vn_head_has_anchors(head->config))
        return true;
    const vn_anchors anchors = vn_anchors_on(head);
    return vn_best_anchor(&anchors, object).iou >= head->config->classes[object->class_index].negative_iou;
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

typedef struct {
    const vn_head *head;
    const vn_scan_loss *scan;
    float *targets;
} draft;

static void clear_cells(const void *context, vn_task task)
{
    const draft *job = context;
    const vn_span values = vn_share_of(job->scan->gradient.rows * job->scan->gradient.columns, task);
    memset(job->targets + values.begin, 0, (values.end - values.begin) * sizeof(float));
}

float *vn_draft_targets(const vn_device *device, const vn_scan_loss *scan)
{
    const draft job = {.scan = scan, .targets = device->kernels->draft(scan->gradient)};
    vn_parallel(device->threads, VN_MAP_PARTS, clear_cells, &job);
    return job.targets;
}

static void ignore_beyond_sector(const void *context, vn_task task)
{
    const draft *job = context;
    const vn_cell_grid grid = vn_cell_grid_of(job->head);
    const size_t scores = vn_head_score_count(job->head->config);
    const vn_span cells = vn_share_of(job->head->width * job->head->height, task);
    for (size_t cell = cells.begin; cell < cells.end; cell++) {
        const vn_point middle = vn_cell_middle(&grid, cell);
        if (!vn_sector_holds(&job->scan->labelled, middle.x, middle.y))
            ignore_background(job->targets + cell * job->head->channels, scores);
    }
}

void vn_ignore_unlabelled(const vn_head *head, const vn_device *device, const vn_scan_loss *scan, float *targets)
{
    const vn_cell_grid grid = vn_cell_grid_of(head);
    const size_t scores = vn_head_score_count(head->config);
    if (!vn_sector_is_whole(&scan->labelled))
        vn_parallel(device->threads, VN_MAP_PARTS, ignore_beyond_sector, &(draft){head, scan, targets});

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
                ignore_background(targets + vn_window_cell(&cells, i) * head->channels, scores);
        }
    }
}
