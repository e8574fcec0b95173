/* The ground under a scan, and what a scan says about the sensor that it is supposed to come from. */
#ifndef VN_DATASETS_GROUND_H
#define VN_DATASETS_GROUND_H

#include <stdbool.h>

#include "core/error.h"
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

typedef struct {
    double peak;  /* as stored */
    double scale; /* the vn_sensor.intensity_scale to give: the stated one, if that fits */
} vn_intensities;

vn_intensities vn_intensities_of(const vn_cloud *cloud, const vn_sensor *sensor);

/* The notices that have been sent. Start from {0} and keep it from scan to scan, to be told once. */
typedef struct {
    bool height, intensity;
} vn_sensor_warnings;

/* Sends a notice, with the option and value to give, if the ground or the intensities of the scan called `name` do not
 * fit `sensor`. `cloud` is as it was stored. Allocates nothing. */
void vn_sensor_check(const vn_sensor *sensor, const char *name, const vn_cloud *cloud, bool has_intensity,
                     vn_sensor_warnings *sent, const vn_reporter *reporter);

#endif
