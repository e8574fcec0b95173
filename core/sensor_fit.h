/* Whether a scan fits the sensor that it is supposed to come from. */
#ifndef VN_CORE_SENSOR_FIT_H
#define VN_CORE_SENSOR_FIT_H

#include "core/error.h"
#include "core/sensor.h"

typedef struct {
    double peak;  /* as stored */
    double scale; /* the vn_sensor.intensity_scale to give: the stated one, if that fits */
} vn_intensities;

vn_intensities vn_intensities_of(const vn_cloud *cloud, const vn_sensor *sensor);
bool vn_intensity_varies(const vn_cloud *cloud);

/* The notices that have been sent. Start from {0} and keep it from scan to scan, to be told once. */
typedef struct {
    bool height, intensity, tilt;
} vn_sensor_warnings;

/* Sends a notice, with the option and value to give, if the ground or the intensities of the scan called `name` do not
 * fit `sensor`. `cloud` is as it was stored. Allocates nothing. */
void vn_sensor_check(const vn_sensor *sensor, const char *name, const vn_cloud *cloud, bool has_intensity,
                     vn_sensor_warnings *sent, const vn_reporter *reporter);

#endif
