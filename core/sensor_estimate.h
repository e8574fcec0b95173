/* A sensor's mounting and intensity scale, from one of its scans. */
#ifndef VN_CORE_SENSOR_ESTIMATE_H
#define VN_CORE_SENSOR_ESTIMATE_H

#include "core/ground.h"

typedef struct {
    bool height, tilt, intensity_scale; /* the tilt is the roll and the pitch */
} vn_sensor_parts;

static inline bool vn_any_part(vn_sensor_parts parts)
{
    return parts.height || parts.tilt || parts.intensity_scale;
}

typedef struct {
    vn_sensor sensor;
    vn_ground_outcome ground; /* unless it was found, the height and the tilt are the stated ones */
    bool indoors;             /* the ground is a floor under a ceiling */
} vn_sensor_estimate;

/* `stated`, with its `wanted` parts taken from `points`, which have been checked. Each part comes out the same
 * whichever others are wanted. The yaw is always kept, and the stated tilt must be right to within 35 degrees. A scan
 * whose intensities are absent or all alike gets the scale VN_NO_INTENSITY. If neither the height nor the tilt is
 * wanted, the ground is not looked for, and counts as found.
 *
 * Deterministic; allocates nothing; takes a bounded time. */
vn_sensor_estimate vn_sensor_estimate_of(const vn_points *points, const vn_sensor *stated, vn_sensor_parts wanted);

/* The usual scale of intensities that reach `peak`: 1, 255 or 65535, or else the peak rounded up to two digits. */
double vn_intensity_scale_for(double peak);

#endif
