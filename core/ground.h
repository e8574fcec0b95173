/* The ground under a scan. */
#ifndef VN_CORE_GROUND_H
#define VN_CORE_GROUND_H

#include <stdbool.h>

#include "core/sensor.h"

/* The plane z = level + slope_x * x + slope_y * y, in the model's frame. */
typedef struct {
    double level, slope_x, slope_y;
    double sensor_height; /* above the plane: the vn_sensor.height that would make `level` -VN_MODEL_HEIGHT */
    bool found;           /* if not, the rest is what the sensor states */
} vn_ground;

/* `cloud` is in the sensor's frame. Looks from 0.5 m above the sensor to 5 m below it, whatever height is stated.
 * Deterministic; allocates nothing; takes a bounded time, as it reads a sample of the points. */
vn_ground vn_ground_of(const vn_cloud *cloud, const vn_sensor *sensor);

double vn_ground_z(const vn_ground *ground, double x, double y);

#endif
