#include "voxelnet/detect/nms.h"

#include <float.h>
#include <math.h>

#include "core/box.h"

size_t vn_nms_bytes(const vn_nms_config *config)
{
    return config->max_boxes * (sizeof(vn_detection) + sizeof(float));
}

vn_nms vn_nms_take(vn_pool *pool, const vn_nms_config *config)
{
    return (vn_nms){.config = config,
                    .boxes = vn_pool_take(pool, config->max_boxes, sizeof(vn_detection)),
                    .weights = vn_pool_take(pool, config->max_boxes, sizeof(float))};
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

void vn_nms_add(vn_nms *nms, const vn_detection *next)
{
    const vn_nms_config *config = nms->config;
    float weight = fmaxf(next->score * next->score, FLT_MIN);
    bool suppressed = false;

    for (size_t i = 0; i < nms->count; i++) {
        vn_detection *better = &nms->boxes[i];

        double iou = fmin(vn_box_iou_bev(&next->box, &better->box), 1);
        if (iou > config->merge_iou && better->class_index == next->class_index) {
            nms->weights[i] += weight;
            blend(&better->box, &next->box, weight / nms->weights[i]);
            return;
        }
        suppressed |= iou > config->iou;
    }

    if (!suppressed && nms->count < config->max_boxes) {
        nms->weights[nms->count] = weight;
        nms->boxes[nms->count++] = *next;
    }
}
