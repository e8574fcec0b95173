#include "voxelnet/detect/sensor_check.h"

#include <stdlib.h>

#include "voxelnet/detect/guest.h"

vn_mounting_outcome vn_config_mount(const vn_config *config, const vn_points *points, vn_sensor *sensor)
{
    const vn_sensor_parts wanted = vn_config_estimated(config);
    const vn_sensor_estimate estimate = vn_sensor_estimate_of(points, &config->sensor, wanted);
    *sensor = estimate.sensor;

    if (!wanted.height && !wanted.tilt)
        return VN_MOUNTING_STATED;
    if (estimate.ground == VN_GROUND_FOUND)
        return estimate.indoors ? VN_MOUNTING_INDOORS : VN_MOUNTING_FOUND;
    return estimate.ground == VN_GROUND_TOO_FEW_POINTS ? VN_MOUNTING_TOO_FEW_POINTS : VN_MOUNTING_NO_GROUND;
}

void vn_config_check_scan(const vn_config *config, const char *name, const vn_cloud *cloud, bool has_intensity,
                          vn_sensor_warnings *sent, const vn_reporter *reporter)
{
    sent->height |= config->estimate.height;
    sent->tilt |= config->estimate.tilt;
    sent->intensity |= config->estimate.intensity_scale || !vn_config_uses_intensity(config);
    vn_sensor_check(&config->sensor, name, cloud, has_intensity, sent, reporter);
}

void vn_warn_of_mounting(const char *name, vn_mounting_outcome outcome, const vn_sensor *used,
                         const vn_reporter *reporter)
{
    if (outcome == VN_MOUNTING_INDOORS)
        vn_notice(reporter, "%s: seems to be indoors; a model of streets may find little there", name);
    else if (outcome == VN_MOUNTING_TOO_FEW_POINTS || outcome == VN_MOUNTING_NO_GROUND)
        vn_notice(reporter,
                  "%s: no ground was found, as %s. The sensor is taken to be %.2f m above it; if it is not, give "
                  "--sensor-height and --sensor-rotation",
                  name, outcome == VN_MOUNTING_NO_GROUND ? "nothing in it is level" : "it has too few points",
                  used->height);
}

static void append(void *context, const char *message)
{
    vn_error *all = context;
    const vn_error before = *all;
    vn_error_set(all, "%s%s%s", before.message, before.message[0] ? "\n" : "", message);
}

static bool has_point_in_range(const double range[6], const vn_sensor *sensor, const vn_cloud *cloud)
{
    vn_mounting mounting = vn_mounting_of(sensor);
    for (size_t i = 0; i < cloud->count; i++) {
        vn_point point = vn_point_to_model(&mounting, &cloud->points[i]);
        if (point.x >= range[0] && point.y >= range[1] && point.z >= range[2] && point.x < range[3] &&
            point.y < range[4] && point.z < range[5])
            return true;
    }
    return false;
}

vn_status vn_detector_check_sensor(const vn_detector *detector, const vn_points *points, vn_error *error)
{
    VN_ENTER(error, detector, points);
    VN_TRY(vn_points_check(points, error));
    vn_point *unpacked = vn_allocate(points->count, sizeof *unpacked, error);
    if (!unpacked)
        return VN_NO_MEMORY;
    vn_points_unpack(points, unpacked);

    const vn_config *config = vn_detector_config(detector);
    vn_cloud cloud = {unpacked, .count = points->count};
    vn_error doubts = {""};
    const vn_reporter reporter = {.notice = append, .context = &doubts};
    vn_sensor used;
    const vn_mounting_outcome outcome = vn_config_mount(config, points, &used);
    if (outcome != VN_MOUNTING_INDOORS) /* which is no fault of the sensor's */
        vn_warn_of_mounting("the scan", outcome, &used, &reporter);
    vn_config_check_scan(config, "the scan", &cloud, vn_points_have_intensity(points), &(vn_sensor_warnings){0},
                         &reporter);
    if (!has_point_in_range(config->range, &used, &cloud))
        append(&doubts, "the scan: no point lies in the model's area. Give points in metres from the sensor, with x "
                        "forward and z up, or load the model with another area");
    free(unpacked);
    return doubts.message[0] ? VN_FAIL(error, VN_BAD_INPUT, "%s", doubts.message) : VN_OK;
}
