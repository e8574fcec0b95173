#include "voxelnet/detect/nms.h"

#include <float.h>
#include <math.h>

#include "core/box.h"

size_t vn_nms_bytes(const vn_nms_config *config)
{
    return config->max_boxes * sizeof(vn_prediction);
}

vn_nms vn_nms_take(vn_pool *pool, const vn_nms_config *config)
{
    return (vn_nms){.config = config, .kept = vn_pool_take(pool, config->max_boxes, sizeof(vn_prediction))};
}

/* Moves `mean` by `share` of the way to `box`, or to that box turned about if it is nearer so. */
static void blend(vn_box *mean, const vn_box *box, float share)
{
    mean->x += share * (box->x - mean->x);
    mean->y += share * (box->y - mean->y);
    mean->z += share * (box->z - mean->z);
    mean->length += share * (box->length - mean->length);
    mean->width += share * (box->width - mean->width);
    mean->height += share * (box->height - mean->height);
    double turn = share * vn_wrap_angle((double)box->yaw - mean->yaw, -M_PI / 2, M_PI);
    mean->yaw = (float)vn_wrap_angle(mean->yaw + turn, -M_PI, 2 * M_PI);
}

void vn_insert_by_score(vn_prediction *all, size_t count, const vn_prediction *next)
{
    size_t at = count;
    for (; at > 0 && all[at - 1].detection.score < next->detection.score; at--)
        all[at] = all[at - 1];
    all[at] = *next;
}

void vn_nms_add(vn_nms *nms, const vn_prediction *next)
{
    const vn_nms_config *config = nms->config;
    const vn_detection *found = &next->detection;
    vn_prediction weighed = *next;
    weighed.weight = fmaxf(found->score * found->score, FLT_MIN);
    bool suppressed = false;

    for (vn_prediction *better = nms->kept; better < nms->kept + nms->count; better++) {
        if (better->task != next->task)
            continue;

        double iou = fmin(vn_box_iou_bev(&found->box, &better->detection.box), 1);
        if (iou > config->merge_iou && better->detection.class_index == found->class_index) {
            better->weight += weighed.weight;
            blend(&better->detection.box, &found->box, weighed.weight / better->weight);
            return;
        }
        suppressed |= iou > config->iou;
    }

    if (!suppressed && nms->count < config->max_boxes)
        vn_insert_by_score(nms->kept, nms->count++, &weighed);
}
