/* Following objects from scan to scan, given any detector's boxes.
 *
 *     vn_tracker_create(NULL, &tracker, &error);
 *
 *     vn_track tracks[200];
 *     vn_tracks followed = {.tracks = tracks, .capacity = 200};
 *     vn_tracker_step(tracker, &(vn_tracker_scan){.boxes = boxes, .count = count, .time = stamp}, &followed, &error);
 *     for (size_t i = 0; i < followed.count; i++)
 *         printf("%" PRIu64 " moves at %.1f m/s\n", tracks[i].id, hypot(tracks[i].velocity[0], tracks[i].velocity[1]));
 */
#ifndef VOXELNET_TRACKER_H
#define VOXELNET_TRACKER_H

#include "voxelnet/geometry.h"
#include "voxelnet/status.h"

VN_BEGIN_PUBLIC

/* For one sequence of scans, and one thread at a time. */
typedef struct vn_tracker vn_tracker;

typedef struct {
    size_t max_tracks; /* up to 4,096. 0: 512. When it is reached, new objects replace those unseen for longest */
    double max_unseen; /* the seconds, up to 60, for which a hidden object keeps its id. 0: 2 */

    /* An object is reported while its boxes tend to score more than min_score, and weaker ones still keep it followed.
     * 0: every box is reported at once. Distant objects score less, so the bar may fall, to far_score at 50 m. */
    double min_score;
    double far_score; /* 0: min_score */
    uint64_t reserved[8];
} vn_tracker_options;

/* Takes all the memory that the tracker will use. `options` may be NULL. */
vn_status vn_tracker_create(const vn_tracker_options *options, vn_tracker **tracker, vn_error *error);
void vn_tracker_free(vn_tracker *tracker);

/* Forgets every object, the time and the pose, to start another sequence. Ids are not used again. */
void vn_tracker_reset(vn_tracker *tracker);

typedef struct {
    const vn_detection *boxes; /* in any order, in the sensor's frame and within 10 km of it; z is roughly up */
    size_t count;              /* up to 4,096. Of more than max_tracks, the best are used */
    double time;               /* seconds from any origin, and later than the last scan's */
    const double *pose;        /* the 3x4 sensor-to-world matrix by rows; or NULL, in every scan of a sequence */
    uint64_t reserved[4];
} vn_tracker_scan;

typedef struct {
    vn_detection detection; /* the filtered box in the sensor's frame, its recent mean score and its usual class */
    uint64_t id;            /* from 1 */
    float velocity[2];      /* m/s along the sensor's x and y: over the ground with poses, else relative to it */
    float unseen;           /* seconds since it was last seen */
    int32_t box_index;      /* of its box in this scan; or -1, if it was not seen and `detection` is a prediction */
    uint64_t reserved[4];
} vn_track;

/* The caller sets the first two, and vn_tracker_step the rest. A capacity of max_tracks is always enough. */
typedef struct {
    vn_track *tracks; /* those seen in this scan, best box first; then the hidden ones that had 3 boxes or more */
    size_t capacity;
    size_t count;
    size_t dropped; /* boxes beyond max_tracks, and tracks beyond the capacity */
    uint64_t reserved[4];
} vn_tracks;

/* Allocates nothing. A scan that is refused, as for a time out of order or a number that is not finite, changes
 * nothing. */
vn_status vn_tracker_step(vn_tracker *tracker, const vn_tracker_scan *scan, vn_tracks *followed, vn_error *error);

VN_END_PUBLIC

#endif
