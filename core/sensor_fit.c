#include "core/sensor_fit.h"

#include <math.h>

#include "core/points.h"
#include "core/sensor_estimate.h"

static bool check_height(const vn_sensor *sensor, const char *name, const vn_ground *ground,
                         const vn_reporter *reporter)
{
    const double tolerance = 0.5; /* a change of grade ahead moves a true estimate by tenths of a metre */
    if (fabs(ground->sensor_height - sensor->height) <= tolerance)
        return false;

    vn_notice(reporter,
              "%s: the sensor seems to be %.2f m above the ground, not %.2f m, so objects will be missed; "
              "give --sensor-height %.2f",
              name, ground->sensor_height, sensor->height, ground->sensor_height);
    return true;
}

static bool check_tilt(const char *name, const vn_ground *ground, const vn_reporter *reporter)
{
    const double tolerance = 6; /* degrees; the foot of a hill tilts the ground by a few */
    const double tilt = atan(hypot(ground->slope_x, ground->slope_y)) * 180 / M_PI;
    if (tilt <= tolerance)
        return false;

    vn_notice(reporter,
              "%s: the ground is tilted by %.0f degrees from the stated rotation, so objects will be missed; "
              "give --sensor-rotation %.1f,%.1f,%g",
              name, tilt, ground->rotation[0], ground->rotation[1], ground->rotation[2]);
    return true;
}

vn_intensities vn_intensities_of(const vn_cloud *cloud, const vn_sensor *sensor)
{
    double peak = 0;
    size_t too_bright = 0;
    for (size_t i = 0; i < cloud->count; i++) {
        const vn_point *point = &cloud->points[i];
        if (!(point->intensity > 0) || !vn_point_is_finite(point))
            continue;
        peak = point->intensity > peak ? point->intensity : peak;
        too_bright += point->intensity > 1.5 * sensor->intensity_scale;
    }

    /* A few reflectors may pass the scale, and a dull scan stay well under it. */
    bool scale_too_small = too_bright > cloud->count / 100;
    bool scale_too_large = peak > 0 && peak < sensor->intensity_scale / 20 &&
                           vn_intensity_scale_for(peak) < sensor->intensity_scale &&
                           sensor->intensity_scale < VN_NO_INTENSITY;
    return (vn_intensities){peak, scale_too_small || scale_too_large ? vn_intensity_scale_for(peak)
                                                                     : sensor->intensity_scale};
}

bool vn_intensity_varies(const vn_cloud *cloud)
{
    const vn_points points = vn_points_of(*cloud);
    const vn_sensor_parts scale = {.intensity_scale = true};
    return vn_sensor_estimate_of(&points, &VN_KITTI_SENSOR, scale).sensor.intensity_scale != VN_NO_INTENSITY;
}

static bool check_intensity(const vn_sensor *sensor, const char *name, const vn_cloud *cloud,
                            const vn_reporter *reporter)
{
    vn_intensities seen = vn_intensities_of(cloud, sensor);
    if (seen.scale == sensor->intensity_scale)
        return false;

    if (!vn_intensity_varies(cloud)) {
        vn_notice(reporter, "%s: every intensity is %g, so objects will be missed; give --intensity-scale none", name,
                  seen.peak);
        return true;
    }
    vn_notice(reporter,
              "%s: intensities reach %g, but are read on a scale of 0 to %g, so objects will be missed; "
              "give --intensity-scale %g, or the sensor's largest value if you know it",
              name, seen.peak, sensor->intensity_scale, seen.scale);
    return true;
}

void vn_sensor_check(const vn_sensor *sensor, const char *name, const vn_cloud *cloud, bool has_intensity,
                     vn_sensor_warnings *sent, const vn_reporter *reporter)
{
    if (!sent->height || !sent->tilt) {
        const vn_ground ground = vn_ground_of(cloud, sensor);
        sent->height = sent->height || check_height(sensor, name, &ground, reporter);
        sent->tilt = sent->tilt || check_tilt(name, &ground, reporter);
    }
    if (!sent->intensity && has_intensity)
        sent->intensity = check_intensity(sensor, name, cloud, reporter);
}
