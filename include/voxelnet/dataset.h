/* Data sets as users have them: folders and archives, in KITTI's layout or another that is known, read as one.
 *
 *     vn_dataset_open((const char *[]){"scans.zip", "labels.zip"}, 2, NULL, &dataset, &error);
 *     vn_dataset_select(dataset, &(vn_split_request){.name = "val", .scans = true, .labels = true}, &split, &error);
 *
 *     vn_labelled_scan scan;
 *     for (size_t i = 0; i < vn_split_count(split) && vn_split_load(split, i, &scan, &error) == VN_OK; i++) {
 *         vn_detector_run(detector, &scan.points, &found, &error);
 *         vn_labelled_scan_free(&scan);
 *     }
 *     vn_split_close(split);
 *     vn_dataset_close(dataset);
 */
#ifndef VOXELNET_DATASET_H
#define VOXELNET_DATASET_H

#include <stdbool.h>

#include "voxelnet/geometry.h"
#include "voxelnet/status.h"

VN_BEGIN_PUBLIC

typedef struct {
    const char *cache;           /* a folder, made if need be. NULL: $XDG_CACHE_HOME/voxelnet, or ~/.cache/voxelnet */
    const vn_reporter *reporter; /* also hears of each split that is selected; or NULL */

    /* Renames labels as they are read, as in "van=Car,human.*=Pedestrian,bicycle=ignore"; or NULL. Nothing is learnt of
     * a box called "ignore", and what is found there is not scored. */
    const char *class_map;

    /* For nuScenes: a frame's points are those of so many sweeps, up to 32 and counting its own, moved into its frame.
     * The extra feature "time" is then a point's age in seconds. 0: each scan as it is stored. */
    uint64_t sweeps;

    /* The most that its list of files may take, and with that the reading of one label file or table. 0: no limit. */
    uint64_t memory;
    uint64_t reserved[6];
} vn_dataset_options;

/* Which frames there are. Opening reads no scan. */
typedef struct vn_dataset vn_dataset;

/* It copies the names and the reporter, whose functions and context must outlast the data set. `options` may be NULL.
 * A minimal build refuses archives. */
vn_status vn_dataset_open(const char *const *sources, size_t source_count, const vn_dataset_options *options,
                          vn_dataset **dataset, vn_error *error);
void vn_dataset_close(vn_dataset *dataset);

typedef enum {
    VN_SPLIT_ALL,   /* every frame; of KITTI's, those in training/ if there are any */
    VN_SPLIT_TRAIN, /* the train list or else every frame, less the val list */
    VN_SPLIT_VAL,   /* the val list or else every frame */
} vn_usual_split;

typedef struct {
    const char *name;           /* a list in ImageSets/ such as "val", a file of ids, "testing", or NULL */
    vn_usual_split usual;       /* what is taken if there is no name */
    bool scans;                 /* read them, and leave out the frames that have none */
    bool labels;                /* likewise. With scans too, KITTI's labels must have their calibration */
    bool skip_unreadable;       /* a frame with an unreadable file is named in a notice and left out, and is no error */
    bool may_be_empty;          /* a split with no frames is no error */
    size_t memory;              /* the most that its list of frames, and reading one scan, may take. 0: no limit */
    const char *extra_features; /* fields to read as the points' `extras`: vn_model_extra_features. NULL: none */
    uint64_t sweeps; /* vn_model_sweeps: joined where there are any, unless the data set has its own number */
    uint64_t reserved[7];
} vn_split_request;

/* Frames in the order of their ids, for any threads to share. It does not need its data set to stay open. */
typedef struct vn_split vn_split;

/* Reads the frames into the cache, unless they are there. */
vn_status vn_dataset_select(const vn_dataset *dataset, const vn_split_request *request, vn_split **split,
                            vn_error *error);
void vn_split_close(vn_split *split);

size_t vn_split_count(const vn_split *split);
const char *vn_split_id(const vn_split *split, size_t frame); /* NULL if there is no such frame */

typedef struct {
    vn_box box;

    /* Of its class, in any letter case. Nothing is learnt where a box is called "ignore". Any other name that the
     * configuration lacks is background. */
    const char *name;
} vn_labelled_box;

/* In the frame of the sensor that recorded it. */
typedef struct {
    vn_points points;
    const vn_labelled_box *boxes;
    size_t box_count;
    uint64_t reserved[4];
} vn_labelled_scan;

/* A copy of what was requested of a frame, which outlasts the split; on failure, an empty one. The points are strided.
 * KITTI's are those that its camera sees, and its DontCare rows are left out. */
vn_status vn_split_load(const vn_split *split, size_t frame, vn_labelled_scan *scan, vn_error *error);
void vn_labelled_scan_free(vn_labelled_scan *scan);

VN_END_PUBLIC

#endif
