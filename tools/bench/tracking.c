/* Times a tracker's steps at 10 Hz, from a vehicle on a wide road with 200 cars in sight. It prints JSON, a line a
 * step.
 *
 *     build/tracking [--poses] */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/box.h"
#include "core/clock.h"
#include "core/random.h"
#include "voxelnet/tracker.h"

enum {
    CARS = 200,
    LANES = 16,
    STEPS = 200,
    SIGHT = 70, /* metres, ahead and behind */
    SPEED = 10, /* m/s */
};

/* Every other lane is parked. A car that goes out of sight comes back at the other end, as a new object. */
static vn_detection sighting(size_t car, double time, vn_random *random)
{
    const double lane_speeds[] = {0, 14, 0, -12};
    double speed = lane_speeds[car % 4];
    double x = vn_wrap_angle(2.0 * SIGHT * (double)car / CARS + (speed - SPEED) * time, -SIGHT, 2 * SIGHT);
    double y = 3.5 * ((double)(car % LANES) - LANES / 2.0 + 0.5);
    double yaw = speed < 0 ? M_PI : 0;

    vn_box box = {.x = (float)(x + 0.1 * vn_random_normal(random)),
                  .y = (float)(y + 0.1 * vn_random_normal(random)),
                  .z = -1,
                  .length = 4.2F,
                  .width = 1.8F,
                  .height = 1.5F,
                  .yaw = (float)(yaw + 0.03 * vn_random_normal(random))};
    return (vn_detection){.box = box, .score = (float)vn_random_uniform(random, 0.3, 0.9)};
}

int main(int count, const char **arguments)
{
    const bool with_poses = count > 1 && strcmp(arguments[1], "--poses") == 0;
    vn_random random = vn_random_stream(0, "tracking", 0);
    vn_detection boxes[CARS];
    vn_track tracks[2 * CARS];
    vn_tracks followed = {.tracks = tracks, .capacity = sizeof tracks / sizeof *tracks};
    vn_tracker *tracker = NULL;
    vn_error error;

    vn_status status = vn_tracker_create(NULL, &tracker, &error);
    for (int step = 0; step < STEPS && status == VN_OK; step++) {
        const double time = step / 10.0;
        const double pose[12] = {1, 0, 0, SPEED * time, 0, 1, 0, 0, 0, 0, 1, 0};
        for (size_t car = 0; car < CARS; car++)
            boxes[car] = sighting(car, time, &random);

        const vn_tracker_scan scan = {.boxes = boxes, .count = CARS, .time = time, .pose = with_poses ? pose : NULL};
        double start = vn_now();
        status = vn_tracker_step(tracker, &scan, &followed, &error);
        printf("{\"seconds\": %.9f, \"tracks\": %zu}\n", vn_now() - start, followed.count);
    }

    if (status != VN_OK)
        fprintf(stderr, "tracking: %s\n", error.message);
    vn_tracker_free(tracker);
    return status == VN_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
