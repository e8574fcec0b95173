#include "voxelnet/heads/anchor/anchors.h"

#include <math.h>

#include "core/box.h"

/* The bins part at this yaw, which few objects on a road have. */
static const double direction_offset = 0.78539;

/* No object is 50 times its anchor, or a fiftieth of it, and wild weights must not give infinite boxes. */
static const float max_log_ratio = 4;

vn_anchors vn_anchors_on(const vn_head *head)
{
    const vn_config *config = head->config;
    vn_anchors anchors = {
        .config = config,
        .layout = {.anchors = config->class_count * config->yaw_count, .classes = config->class_count},
        .width = head->width,
        .height = head->height};
    const size_t cells[2] = {anchors.width, anchors.height};
    vn_grid grid = vn_config_grid(config);

    for (size_t xy = 0; xy < 2; xy++) {
        bool to_the_ends = config->anchor_spacing == VN_ANCHORS_END_TO_END && cells[xy] > 1;
        anchors.spacing[xy] =
            config->voxels.size[xy] * (double)grid.padded[VN_X - xy] / (double)(cells[xy] - to_the_ends);
        anchors.first[xy] = config->range[xy] + (to_the_ends ? 0 : anchors.spacing[xy] / 2);
    }
    return anchors;
}

vn_box vn_anchor_at(const vn_anchors *anchors, size_t cell, size_t anchor)
{
    const vn_config *config = anchors->config;
    const vn_class_config *class = &config->classes[anchor / config->yaw_count];
    size_t x = cell % anchors->width;
    size_t y = cell / anchors->width;

    return (vn_box){
        .x = (float)(anchors->first[0] + anchors->spacing[0] * (double)x),
        .y = (float)(anchors->first[1] + anchors->spacing[1] * (double)y),
        .z = (float)class->z,
        .length = (float)class->size[0],
        .width = (float)class->size[1],
        .height = (float)class->size[2],
        .yaw = (float)config->anchor_yaws[anchor % config->yaw_count],
    };
}

void vn_box_encode(const vn_box *box, const vn_box *anchor, float residuals[VN_BOX_VALUES])
{
    float diagonal = hypotf(anchor->length, anchor->width);
    residuals[0] = (box->x - anchor->x) / diagonal;
    residuals[1] = (box->y - anchor->y) / diagonal;
    residuals[2] = (box->z - anchor->z) / anchor->height;
    residuals[3] = logf(box->length / anchor->length);
    residuals[4] = logf(box->width / anchor->width);
    residuals[5] = logf(box->height / anchor->height);
    residuals[6] = (float)vn_wrap_angle((double)box->yaw - anchor->yaw, -M_PI / 2, M_PI);
}

size_t vn_direction_bin(const vn_box *box)
{
    return vn_wrap_angle(box->yaw - direction_offset, 0, 2 * M_PI) >= M_PI;
}

static float ratio_of(float residual)
{
    return expf(fminf(fmaxf(residual, -max_log_ratio), max_log_ratio));
}

vn_box vn_box_decode(const float residuals[VN_BOX_VALUES], size_t direction_bin, const vn_box *anchor)
{
    float diagonal = hypotf(anchor->length, anchor->width);
    double yaw =
        vn_wrap_angle((double)residuals[6] + anchor->yaw, direction_offset, M_PI) + M_PI * (double)direction_bin;

    return (vn_box){
        .x = anchor->x + residuals[0] * diagonal,
        .y = anchor->y + residuals[1] * diagonal,
        .z = anchor->z + residuals[2] * anchor->height,
        .length = anchor->length * ratio_of(residuals[3]),
        .width = anchor->width * ratio_of(residuals[4]),
        .height = anchor->height * ratio_of(residuals[5]),
        .yaw = (float)vn_wrap_angle(yaw, -M_PI, 2 * M_PI),
    };
}
