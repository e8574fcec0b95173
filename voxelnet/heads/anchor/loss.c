#include "voxelnet/heads/anchor/loss.h"

#include <math.h>

#include "core/box.h"
#include "voxelnet/heads/anchor/assignment.h"

/* A grade is never 0, which would make a negative of the anchor, nor 1, which would be focused. */
static const double least_grade = 0.1;
static const double best_grade = 0.999;

/* Lowers each positive anchor's target score from 1 to the overlap of its box with its object. */
static void grade_positives(const vn_anchors *anchors, const float *map, float *targets, size_t threads)
{
    vn_head head = anchors->head;
#pragma omp parallel for num_threads(threads) schedule(dynamic, 1024)
    for (size_t cell = 0; cell < anchors->width * anchors->height; cell++) {
        const float *values = map + cell * vn_head_channels(head);
        float *wanted = targets + cell * vn_head_channels(head);
        for (size_t anchor = 0; anchor < head.anchors; anchor++) {
            if (wanted[vn_head_direction(head, anchor)] < VN_ROLE_POSITIVE)
                continue;

            vn_box anchor_box = vn_anchor_at(anchors, cell, anchor);
            vn_box found = vn_box_decode(values + vn_head_box(head, anchor), 0, &anchor_box);
            vn_box object = vn_box_decode(wanted + vn_head_box(head, anchor), 0, &anchor_box);
            wanted[anchor * head.classes + anchor / anchors->config->yaw_count] =
                (float)fmin(fmax(vn_box_iou_3d(&found, &object), least_grade), best_grade);
        }
    }
}

static vn_anchor_counts write_targets(const vn_device *device, const vn_anchors *anchors, const vn_scan_loss *scan)
{
    const vn_kernels *kernels = device->kernels;
    float *targets = kernels->draft(scan->gradient);
    vn_anchor_counts counts = vn_assign(anchors, scan->objects, scan->object_count, targets);
    if (anchors->config->loss.kind == VN_QUALITY_LOSS)
        grade_positives(anchors, kernels->read(scan->map), targets, device->threads);
    kernels->unmap(scan->gradient);
    return counts;
}

vn_loss vn_loss_of(const vn_device *device, const vn_anchors *anchors, const vn_scan_loss *scan)
{
    vn_anchor_counts counts = write_targets(device, anchors, scan);
    const vn_loss_config *config = &anchors->config->loss;
    double per_positive = scan->weight / (double)vn_max(counts.positives, 1);
    double per_negative = scan->weight / (double)vn_max(counts.negatives, 1);
    vn_anchor_loss loss = {
        .head = anchors->head,
        .map = scan->map,
        .targets = scan->gradient,
        .box_weight = (float)(config->box_weight * per_positive),
        .direction_weight = (float)(config->direction_weight * per_positive),
    };

    if (config->kind == VN_PAPER_LOSS) {
        loss.present_weight = (float)(1.5 * per_positive);
        loss.absent_weight = (float)per_negative;
        loss.beta = 1;
    } else {
        /* SECOND's beta is half a metre from a car, and within it the pull fades. The quality loss keeps pulling. */
        bool graded = config->kind == VN_QUALITY_LOSS;
        loss.present_weight = (float)((graded ? 1 : 0.25) * per_positive);
        loss.absent_weight = (float)(0.75 * per_positive);
        loss.focal = true;
        loss.beta = graded ? 0.02F : 1.0F / 9;
        loss.sine_yaw = true;
    }
    return device->kernels->anchor_loss(device, &loss);
}
