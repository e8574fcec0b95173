#include "core/sensor_estimate.h"

#include <math.h>

#include "core/scan_sample.h"

double vn_intensity_scale_for(double peak)
{
    if (peak <= 1.5) /* calibrated reflectivity may pass 1 */
        return 1;
    if (peak <= 255)
        return 255;
    if (peak > 65535.0 / 8 && peak <= 65535)
        return 65535;

    double unit = pow(10, floor(log10(peak)) - 1);
    return fmin(ceil(peak / unit) * unit, VN_NO_INTENSITY);
}

/* The brightest hundredth of the returns is passed over: reflectors may exceed a scale many times. */
static double intensity_scale_of(const vn_points *points)
{
    float brightest[VN_SCAN_SAMPLE_SIZE / 100 + 1] = {0}; /* in falling order */
    float dullest = INFINITY;
    size_t lit = 0;
    for (size_t i = 0; i < vn_scan_sample_count(points); i++) {
        const vn_point point = vn_scan_sample_at(points, i);
        if (!(point.intensity > 0) || !vn_point_is_finite(&point))
            continue;

        lit++;
        dullest = point.intensity < dullest ? point.intensity : dullest;
        size_t place = VN_COUNT(brightest) - 1;
        if (point.intensity <= brightest[place])
            continue;
        for (; place > 0 && brightest[place - 1] < point.intensity; place--)
            brightest[place] = brightest[place - 1];
        brightest[place] = point.intensity;
    }

    float peak = brightest[lit / 100];
    return peak > dullest ? vn_intensity_scale_for(peak) : VN_NO_INTENSITY;
}

vn_sensor_estimate vn_sensor_estimate_of(const vn_points *points, const vn_sensor *stated, vn_sensor_parts wanted)
{
    vn_sensor_estimate estimate = {.sensor = *stated};
    if (wanted.intensity_scale)
        estimate.sensor.intensity_scale = intensity_scale_of(points);
    if (!wanted.height && !wanted.tilt)
        return estimate;

    const vn_ground_plane ground = vn_ground_plane_of(points, stated);
    estimate.ground = ground.outcome;
    estimate.indoors = ground.indoors;
    if (ground.outcome == VN_GROUND_FOUND && wanted.height)
        estimate.sensor.height = ground.height;
    if (ground.outcome == VN_GROUND_FOUND && wanted.tilt)
        vn_sensor_level(&estimate.sensor, ground.up);
    return estimate;
}
