/* From a sensor's frame to the model's, and back.
 *
 * The model's frame is KITTI's: level, x forward, the ground at z = -VN_MODEL_HEIGHT, intensity from 0 to 1.
 * Ranges and anchors are stated in it, so that they and the weights carry over from one mounting to another. */
#ifndef VN_CORE_SENSOR_H
#define VN_CORE_SENSOR_H

#include <math.h>
#include <stdbool.h>

#include "core/frame.h"

#define VN_MODEL_HEIGHT 1.73

/* The intensity scale of a model that does without: the largest there is, on which every intensity is as good as 0. */
#define VN_NO_INTENSITY 1e12

#define VN_KITTI_SENSOR ((vn_sensor){.intensity_scale = 1, .height = VN_MODEL_HEIGHT})

static inline bool vn_sensor_is_possible(const vn_sensor *sensor)
{
    return sensor->intensity_scale > 0 && isfinite(sensor->intensity_scale + sensor->height + sensor->rotation[0] +
                                                   sensor->rotation[1] + sensor->rotation[2]);
}

/* A sensor made ready to move many points. KITTI's leaves every finite value as it is. */
typedef struct {
    float rotation[3][3];
    float lift;
    float intensity_scale;
} vn_mounting;

vn_mounting vn_mounting_of(const vn_sensor *sensor);

static inline vn_point vn_point_to_model(const vn_mounting *mounting, const vn_point *point)
{
    const float(*r)[3] = mounting->rotation;
    return (vn_point){
        .x = r[0][0] * point->x + r[0][1] * point->y + r[0][2] * point->z,
        .y = r[1][0] * point->x + r[1][1] * point->y + r[1][2] * point->z,
        .z = r[2][0] * point->x + r[2][1] * point->y + r[2][2] * point->z + mounting->lift,
        .intensity = point->intensity / mounting->intensity_scale,
    };
}

/* Boxes have no roll or pitch: the centre moves exactly, and the heading is the level one that the other frame sees
 * from above. */
vn_box vn_box_to_model(const vn_mounting *mounting, const vn_box *box);
vn_box vn_box_to_sensor(const vn_mounting *mounting, const vn_box *box);

static inline bool vn_point_is_finite(const vn_point *point)
{
    return isfinite(point->x) && isfinite(point->y) && isfinite(point->z) && isfinite(point->intensity);
}

#endif
