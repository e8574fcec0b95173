/* The loss of a batch's maps, and its gradient.
 *
 *     teacher->lessons[i].scan = ...;                   for each scan
 *     vn_teach(teacher, device, scans, maps, gradient);
 *     ... the backward pass ...
 *     vn_loss loss = vn_teacher_loss(teacher, device);
 *
 * The host works only at the cells that an object touches, and only those travel. The backend scores all the rest. */
#ifndef VN_VOXELNET_HEADS_TEACHER_H
#define VN_VOXELNET_HEADS_TEACHER_H

#include "voxelnet/heads/learning.h"

typedef struct {
    vn_head head;
    vn_lesson *lessons;
    size_t taught;
    uint8_t *marks; /* [scans, cells] */
    vn_view score;  /* [1] VN_F64 */
    vn_pool pool;
} vn_teacher;

size_t vn_teacher_bytes(const vn_head *head, size_t scans);

/* Destroy it even if this fails. */
vn_status vn_teacher_create(vn_teacher *teacher, const vn_head *head, const vn_device *device, size_t scans,
                            vn_error *error);
void vn_teacher_destroy(vn_teacher *teacher, const vn_device *device);

/* Writes all of `gradient`. It waits for the device once, after it has assigned the targets. */
void vn_teach(vn_teacher *teacher, const vn_device *device, size_t scans, vn_view maps, vn_view gradient);

/* The weighted loss of what was last taught. */
vn_loss vn_teacher_loss(const vn_teacher *teacher, const vn_device *device);

#endif
