/* What to tell of a scan that does not fit a configuration's sensor. */
#ifndef VN_VOXELNET_DETECT_SENSOR_CHECK_H
#define VN_VOXELNET_DETECT_SENSOR_CHECK_H

#include "core/sensor_fit.h"
#include "voxelnet/detector.h"
#include "voxelnet/model/config.h"

/* The sensor that a scan is taken to come from, as vn_detections has it. `points` have been checked. */
vn_mounting_outcome vn_config_mount(const vn_config *config, const vn_points *points, vn_sensor *sensor);

/* vn_sensor_check, for the parts that the configuration uses and does not estimate. */
void vn_config_check_scan(const vn_config *config, const char *name, const vn_cloud *cloud, bool has_intensity,
                          vn_sensor_warnings *sent, const vn_reporter *reporter);

/* Sends a notice if the ground was looked for, and was not found or is a floor. */
void vn_warn_of_mounting(const char *name, vn_mounting_outcome outcome, const vn_sensor *used,
                         const vn_reporter *reporter);

/* Whether intensities are read, and by a scale that is not estimated. */
static inline bool vn_scale_is_stated(const vn_config *config)
{
    return vn_config_uses_intensity(config) && !config->estimate.intensity_scale;
}

#endif
