#include "voxelnet/detect/halves.h"

#include <float.h>

#include "core/box.h"

/* A half takes in this many metres of the other, so that an object across the divide is whole in both. */
static const float overlap = 8;

/* By half a turn about z. The range turns with the points, and its grid keeps its shape. */
static void turn_about(vn_pipeline *pipeline)
{
    double *range = pipeline->config.range;
    for (size_t xy = 0; xy < 2; xy++) {
        const double lower = range[xy];
        range[xy] = -range[3 + xy];
        range[3 + xy] = -lower;
        for (size_t from = 0; from < 3; from++)
            pipeline->runner.voxeliser.mounting.rotation[xy][from] *= -1;
    }
}

/* Points on the divide are the front half's. */
static void face(vn_pipeline *pipeline, vn_scan_part part)
{
    if (part != VN_WHOLE_SCAN)
        pipeline->runner.voxeliser.crop = (vn_crop){-overlap, part == VN_REAR_HALF ? FLT_TRUE_MIN : 0};
    if (part == VN_REAR_HALF)
        turn_about(pipeline);
}

/* So are those that are nowhere. */
static void leave(vn_pipeline *pipeline, vn_scan_part part, vn_point_counts *counts)
{
    pipeline->runner.voxeliser.crop = VN_NO_CROP;
    if (part == VN_REAR_HALF) {
        turn_about(pipeline);
        counts->read -= counts->not_finite;
        counts->not_finite = 0;
    }
}

size_t vn_halves_plan(vn_pipeline *pipeline, vn_scan_part part, const vn_points *points, vn_point_counts *counts)
{
    face(pipeline, part);
    const size_t bytes = vn_pipeline_plan(pipeline, points, counts);
    leave(pipeline, part, counts);
    return bytes;
}

/* A box near the divide may be found in both halves, or in either. One about the sensor is the car that carries it,
 * whose roof and sides show in a whole turn. */
static bool is_own(const vn_box *box)
{
    const float doubt = 1; /* metres */
    return box->x > -doubt && !vn_box_holds_origin(box);
}

size_t vn_halves_hold(const vn_nms *found, vn_scan_part half, vn_prediction *held, size_t count)
{
    for (size_t i = 0; i < found->count; i++) {
        vn_prediction next = found->kept[i];
        vn_box *box = &next.detection.box;
        if (!is_own(box))
            continue;
        if (half == VN_REAR_HALF) {
            box->x = -box->x;
            box->y = -box->y;
            box->yaw = (float)vn_wrap_angle(box->yaw + M_PI, -M_PI, 2 * M_PI);
            next.velocity[0] = -next.velocity[0];
            next.velocity[1] = -next.velocity[1];
        }
        vn_insert_by_score(held, count++, &next);
    }
    return count;
}

void vn_halves_join(const vn_prediction *held, size_t count, vn_nms *joined)
{
    joined->count = 0;
    for (size_t i = 0; i < count; i++)
        vn_nms_add(joined, &held[i]);
}

static vn_point_counts sum_of(vn_point_counts a, vn_point_counts b)
{
    return (vn_point_counts){a.read + b.read,
                             a.used + b.used,
                             a.not_finite + b.not_finite,
                             a.out_of_range + b.out_of_range,
                             a.voxel_full + b.voxel_full,
                             a.thinned + b.thinned};
}

vn_status vn_halves_run(vn_pipeline *pipeline, vn_prediction *held, const vn_points *points, vn_point_counts *counts,
                        vn_error *error)
{
    size_t count = 0;
    *counts = (vn_point_counts){0};
    for (vn_scan_part half = VN_FRONT_HALF; half <= VN_REAR_HALF; half++) {
        vn_point_counts own;
        face(pipeline, half);
        const vn_status status = vn_pipeline_run(pipeline, points, &own, error);
        leave(pipeline, half, &own);
        VN_TRY(status);

        *counts = sum_of(*counts, own);
        count = vn_halves_hold(&pipeline->decoder.nms, half, held, count);
    }
    vn_halves_join(held, count, &pipeline->decoder.nms);
    return VN_OK;
}
