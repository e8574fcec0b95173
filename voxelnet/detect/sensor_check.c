/* The command line's warnings about a sensor, as a status. */
#include <stdlib.h>

#include "core/sensor_fit.h"
#include "voxelnet/detect/guest.h"

static void append(void *context, const char *message)
{
    vn_error *all = context;
    const vn_error before = *all;
    vn_error_set(all, "%s%s%s", before.message, before.message[0] ? "\n" : "", message);
}

static bool has_point_in_range(const vn_config *config, const vn_cloud *cloud)
{
    const double *range = config->range;
    vn_mounting mounting = vn_mounting_of(&config->sensor);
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
    VN_TRY(vn_points_check(points, error));
    vn_point *unpacked = vn_allocate(points->count, sizeof *unpacked, error);
    if (!unpacked)
        return VN_NO_MEMORY;
    vn_points_unpack(points, unpacked);

    const vn_config *config = vn_detector_config(detector);
    vn_cloud cloud = {unpacked, .count = points->count};
    vn_error doubts = {""};
    vn_sensor_check(&config->sensor, "the scan", &cloud, vn_points_have_intensity(points), &(vn_sensor_warnings){0},
                    &(vn_reporter){.notice = append, .context = &doubts});
    if (!has_point_in_range(config, &cloud))
        append(&doubts, "the scan: no point lies in the model's area. Give points in metres from the sensor, with x "
                        "forward and z up, or load the model with another area");
    free(unpacked);
    return doubts.message[0] ? VN_FAIL(error, VN_BAD_INPUT, "%s", doubts.message) : VN_OK;
}
