#include "voxelnet/loss.h"

#include "voxelnet/assignment.h"

vn_loss vn_loss_of(const vn_device *device, const vn_anchors *anchors, const vn_scan_loss *scan)
{
    vn_anchor_counts counts =
        vn_assign(anchors, scan->objects, scan->object_count, device->kernels->map(scan->gradient));
    device->kernels->unmap(scan->gradient);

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

    if (config->kind == VN_SECOND_LOSS) {
        loss.present_weight = (float)(0.25 * per_positive);
        loss.absent_weight = (float)(0.75 * per_positive);
        loss.focus = 2;
        loss.knee = 1.0F / 9;
        loss.sine_yaw = true;
    } else {
        loss.present_weight = (float)(1.5 * per_positive);
        loss.absent_weight = (float)per_negative;
        loss.knee = 1;
    }
    return device->kernels->anchor_loss(device, &loss);
}
