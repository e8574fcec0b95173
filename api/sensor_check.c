/* The command line's warnings about a sensor, as a status. */
#include <stdlib.h>

#include "datasets/ground.h"
#include "voxelnet/guest.h"

static void append(void *context, const char *message)
{
    vn_error *all = context;
    const vn_error before = *all;
    vn_error_set(all, "%s%s%s", before.message, before.message[0] ? "\n" : "", message);
}

vn_status vn_detector_check_sensor(const vn_detector *detector, const vn_points *points, vn_error *error)
{
    VN_TRY(vn_points_check(points, error));
    vn_point *unpacked = vn_allocate(points->count, sizeof *unpacked, error);
    if (!unpacked)
        return VN_NO_MEMORY;
    vn_points_unpack(points, unpacked);

    vn_error doubts = {""};
    vn_sensor_check(vn_detector_sensor(detector), "the scan", &(vn_cloud){unpacked, points->count},
                    vn_points_have_intensity(points), &(vn_sensor_warnings){0},
                    &(vn_reporter){.notice = append, .context = &doubts});
    free(unpacked);
    return doubts.message[0] ? VN_FAIL(error, VN_BAD_INPUT, "%s", doubts.message) : VN_OK;
}
