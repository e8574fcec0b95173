#define _GNU_SOURCE /* for strverscmp */
#include "tools/tracking/tracking.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "datasets/labels/nuscenes.h"
#include "tools/budget.h"

enum {
    MAX_FILE_BYTES = 64 << 20,
    BYTES_A_TRACK = 1024, /* in the tracker, and more than it takes */
    MAX_UNSEEN = 2,       /* seconds */
};

/* As they would be in milliseconds or nanoseconds. */
static void warn_of_long_gaps(const double *times, size_t count, const char *source, const vn_reporter *reporter)
{
    double shortest = INFINITY;
    for (size_t i = 1; i < count; i++)
        shortest = fmin(shortest, times[i] - times[i - 1]);
    if (count > 1 && shortest > MAX_UNSEEN)
        vn_notice(reporter, "%s: the scans are at least %g s apart, so no object keeps its id; times are in seconds",
                  source, shortest);
}

/* KITTI's odometry poses are those of its camera, whose z is forward. */
static void warn_of_camera_poses(const vn_rigid_motion *poses, size_t count, const char *path,
                                 const vn_reporter *reporter)
{
    const double least_metres = 1;
    double along_z = 0;
    double across = 0;
    for (size_t i = 1; i < count; i++) {
        const vn_rigid_motion change = vn_pose_change(&poses[i - 1], &poses[i]);
        along_z += fabs(change.rows[2][3]);
        across += hypot(change.rows[0][3], change.rows[1][3]);
    }
    if (along_z > least_metres + across)
        vn_notice(reporter,
                  "%s: the sensor moves mostly along its own z, as a camera does; the poses must be the lidar's", path);
}

static vn_status take_times(double *times, size_t count, const vn_options *options, vn_console *console,
                            vn_error *error)
{
    if (!options->times) {
        if (!options->given[OPTION_RATE])
            vn_console_note(console, "the scans are taken to come at %g Hz; if they do not, give --rate or --times",
                            options->rate);
        for (size_t i = 0; i < count; i++)
            times[i] = (double)i / options->rate;
        return VN_OK;
    }

    vn_bytes bytes;
    VN_TRY(vn_file_load_within(options->times, MAX_FILE_BYTES, vn_reading_room(options), &bytes, error));
    const vn_status status = vn_times_parse(options->times, &bytes, times, count, error);
    free(bytes.data);
    return status;
}

static vn_status take_poses(vn_rigid_motion *poses, size_t count, const vn_options *options, vn_error *error)
{
    vn_bytes bytes;
    VN_TRY(vn_file_load_within(options->poses, MAX_FILE_BYTES, vn_reading_room(options), &bytes, error));
    const vn_status status = vn_poses_parse(options->poses, &bytes, poses, count, error);
    free(bytes.data);
    return status;
}

/* One drive may come after a later one. No track outlasts the gap that is then put between them. */
static vn_status take_samples(vn_tracking *tracking, const vn_split *split, vn_error *error)
{
    double before = 0;
    for (size_t i = 0; i < vn_split_count(split); i++) {
        vn_nuscenes_sample sample;
        VN_TRY(vn_split_read_sample(split, i, &sample, NULL, error));
        memcpy(tracking->poses[i].rows, sample.pose, sizeof sample.pose);
        const double gap = sample.time > before ? fmin(sample.time - before, 2 * MAX_UNSEEN) : 2 * MAX_UNSEEN;
        tracking->times[i] = i > 0 ? tracking->times[i - 1] + gap : 0;
        before = sample.time;
    }
    return VN_OK;
}

static void *take(vn_tracking *tracking, size_t count, size_t size)
{
    tracking->bytes += count * size;
    return vn_pool_take(&tracking->pool, count, size);
}

vn_status vn_tracking_open(vn_tracking *tracking, const vn_options *options, const vn_split *split, size_t scan_count,
                           size_t max_boxes, vn_console *console, vn_error *error)
{
    *tracking = (vn_tracking){0};
    if (!options->given[OPTION_TRACK])
        return VN_OK;

    const size_t most = vn_min(2 * max_boxes, VN_MAX_OBJECTS); /* with room for the hidden ones */
    tracking->bytes = most * BYTES_A_TRACK;
    tracking->followed = (vn_tracks){take(tracking, most, sizeof(vn_track)), .capacity = most};
    tracking->velocities = take(tracking, max_boxes, sizeof *tracking->velocities);
    tracking->times = take(tracking, scan_count, sizeof(double));
    const bool has_samples = split && vn_split_frame(split, 0).has_sample;
    if (options->poses || has_samples)
        tracking->poses = take(tracking, scan_count, sizeof(vn_rigid_motion));
    if (options->plot) {
        tracking->trails = take(tracking, most, sizeof(vn_trail));
        tracking->spare = take(tracking, most, sizeof(vn_trail));
    }
    VN_TRY(vn_pool_status(&tracking->pool, error));

    if (has_samples)
        VN_TRY(take_samples(tracking, split, error));
    if (!has_samples || options->times || options->given[OPTION_RATE])
        VN_TRY(take_times(tracking->times, scan_count, options, console, error));
    warn_of_long_gaps(tracking->times, scan_count,
                      options->times ? options->times
                      : has_samples  ? "the tables"
                                     : "--rate",
                      &console->reporter);
    if (options->poses) {
        VN_TRY(take_poses(tracking->poses, scan_count, options, error));
        warn_of_camera_poses(tracking->poses, scan_count, options->poses, &console->reporter);
    }
    return vn_tracker_create(&(vn_tracker_options){most, .max_unseen = MAX_UNSEEN}, &tracking->tracker, error);
}

void vn_tracking_close(vn_tracking *tracking)
{
    vn_tracker_free(tracking->tracker);
    vn_pool_free(&tracking->pool);
}

static void move_trail(vn_trail *trail, const vn_rigid_motion *change)
{
    for (vn_point *point = trail->points; point < trail->points + trail->count; point++) {
        float moved[3];
        for (size_t i = 0; i < 3; i++) {
            const double *row = change->rows[i];
            moved[i] = (float)(row[0] * point->x + row[1] * point->y + row[2] * point->z + row[3]);
        }
        *point = (vn_point){moved[0], moved[1], moved[2], 0};
    }
}

static void extend_trail(vn_trail *trail, const vn_box *box)
{
    trail->count = vn_min(trail->count + 1, VN_TRAIL_POINTS);
    memmove(trail->points + 1, trail->points, (trail->count - 1) * sizeof *trail->points);
    trail->points[0] = (vn_point){box->x, box->y, box->z, 0};
}

/* Like the velocities, trails are over the ground with poses, and otherwise relative to the sensor. */
static void renew_trails(vn_tracking *tracking, size_t scan, size_t old_count)
{
    vn_trail *old = tracking->trails;
    tracking->trails = tracking->spare;
    tracking->spare = old;

    if (tracking->poses && scan > 0) {
        const vn_rigid_motion change = vn_pose_change(&tracking->poses[scan - 1], &tracking->poses[scan]);
        for (size_t i = 0; i < old_count; i++)
            move_trail(&old[i], &change);
    }

    for (size_t i = 0; i < tracking->followed.count; i++) {
        const vn_track *track = &tracking->followed.tracks[i];
        size_t same = 0;
        while (same < old_count && old[same].id != track->id)
            same++;
        tracking->trails[i] = same < old_count ? old[same] : (vn_trail){.id = track->id};
        extend_trail(&tracking->trails[i], &track->detection.box);
    }
}

void vn_tracking_check_order(vn_tracking *tracking, const char *name, const vn_reporter *reporter)
{
    const char *last = tracking->last_name.text;
    if (!tracking->order_doubted && strlen(last) > strlen(name) && strcmp(last, name) < 0 &&
        strverscmp(last, name) > 0) {
        vn_notice(reporter, "%s: comes after %s, so the scans seem to be out of order; pad their numbers with zeros",
                  name, last);
        tracking->order_doubted = true;
    }
    snprintf(tracking->last_name.text, sizeof tracking->last_name.text, "%s", name);
}

vn_status vn_tracking_step(vn_tracking *tracking, size_t scan, vn_detections *found, vn_error *error)
{
    const size_t old_count = tracking->followed.count;
    const vn_tracker_scan step = {found->boxes, found->count, tracking->times[scan],
                                  .pose = tracking->poses ? (const double *)&tracking->poses[scan] : NULL};
    VN_TRY(vn_tracker_step(tracking->tracker, &step, &tracking->followed, error));
    if (tracking->trails)
        renew_trails(tracking, scan, old_count);

    found->count = 0;
    found->velocities = tracking->velocities;
    for (const vn_track *track = tracking->followed.tracks;
         found->count < tracking->followed.count && track->box_index >= 0; track++) {
        memcpy(found->velocities[found->count], track->velocity, sizeof track->velocity);
        found->boxes[found->count++] = track->detection;
    }
    return VN_OK;
}
