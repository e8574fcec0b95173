/* Looking all round with a model that was trained ahead alone. It has only seen objects from one side, so it is shown
 * the front half of a scan as it is, and the rear half turned to the front. */
#ifndef VN_VOXELNET_DETECT_HALVES_H
#define VN_VOXELNET_DETECT_HALVES_H

#include "voxelnet/detect/pipeline.h"

typedef enum {
    VN_WHOLE_SCAN,
    VN_FRONT_HALF,
    VN_REAR_HALF,
} vn_scan_part;

/* As vn_pipeline_plan, for one part. The halves' counts add up to the scan's. */
size_t vn_halves_plan(vn_pipeline *pipeline, vn_scan_part part, const vn_points *points, vn_point_counts *counts);

/* As vn_pipeline_run. `held` has room for twice the most boxes. */
vn_status vn_halves_run(vn_pipeline *pipeline, vn_prediction *held, const vn_points *points, vn_point_counts *counts,
                        vn_error *error);

/* Its two steps. The first adds one half's boxes to the `count` that are held, and returns their new number. */
size_t vn_halves_hold(const vn_nms *found, vn_scan_part half, vn_prediction *held, size_t count);
void vn_halves_join(const vn_prediction *held, size_t count, vn_nms *joined);

#endif
