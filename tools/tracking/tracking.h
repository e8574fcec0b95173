/* `detect --track`: the library's tracker, with the times and poses that the options give, and trails for pictures. */
#ifndef VN_TOOLS_TRACKING_TRACKING_H
#define VN_TOOLS_TRACKING_TRACKING_H

#include "datasets/dataset.h"
#include "tools/console.h"
#include "tools/options.h"
#include "tools/pictures/birds_eye.h"
#include "tools/tracking/sequence.h"
#include "voxelnet/tracker.h"

/* Without --track it is all zeros. */
typedef struct {
    vn_tracker *tracker;
    size_t bytes; /* the memory that it holds, at most */

    double *times;          /* [scan] */
    vn_rigid_motion *poses; /* [scan], or NULL */

    vn_path last_name; /* of the last scan */
    bool order_doubted;

    vn_tracks followed;       /* in the last scan */
    vn_trail *trails, *spare; /* one for each of those, with --plot */
    float (*velocities)[2];   /* of the last scan's boxes */
    vn_pool pool;
} vn_tracking;

/* Reads and checks the files, for so many scans of up to `max_boxes`. The frames of `split`, which may be NULL, can
 * have times and poses of their own. Close it whether or not this fails. */
vn_status vn_tracking_open(vn_tracking *tracking, const vn_options *options, const vn_split *split, size_t scan_count,
                           size_t max_boxes, vn_console *console, vn_error *error);
void vn_tracking_close(vn_tracking *tracking);

/* Warns, once, if the scans' names come as a shell sorts numbers that are not padded: 10 before 9. */
void vn_tracking_check_order(vn_tracking *tracking, const char *name, const vn_reporter *reporter);

/* Replaces the boxes with the tracker's steadied ones. Box i is then that of followed.tracks[i] and trails[i]. */
vn_status vn_tracking_step(vn_tracking *tracking, size_t scan, vn_detections *found, vn_error *error);

#endif
