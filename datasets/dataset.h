/* Data sets as users have them: folders and archives in one of the known layouts, read as one. See docs/data.md.
 *
 *     vn_dataset_open(sources, source_count, &(vn_dataset_options){.cache = folder}, &dataset, error);
 *     vn_dataset_select(dataset, &(vn_split_request){.usual = VN_SPLIT_TRAIN, .scans = true, .labels = true},
 *                       &split, error);
 *     vn_dataset_close(dataset);
 *     for (size_t i = 0; i < vn_split_about(split)->frame_count; i++)
 *         vn_split_read_points(split, i, points, error);
 *     vn_split_close(split);
 */
#ifndef VN_DATASETS_DATASET_H
#define VN_DATASETS_DATASET_H

#include "datasets/labels/labels.h"

enum {
    VN_ID_SIZE = 128, /* of a frame's id, with its NUL */
};

typedef struct {
    const char *cache;           /* a folder, made if need be */
    const vn_reporter *reporter; /* may be NULL; it and `cache` must outlive what is opened with them */
} vn_dataset_options;

/* Whether `path` is a folder or an archive, rather than a single scan. It goes by the name, and reads nothing. */
bool vn_is_dataset(const char *path);

/* Which frames there are. Opening reads no scan. */
typedef struct vn_dataset vn_dataset;

vn_status vn_dataset_open(const char *const *sources, size_t source_count, const vn_dataset_options *options,
                          vn_dataset **dataset, vn_error *error);
void vn_dataset_close(vn_dataset *dataset);

/* Whether ImageSets/ has a list of that name, such as "val". */
bool vn_dataset_has_list(const vn_dataset *dataset, const char *name);

typedef enum {
    VN_SPLIT_ALL,   /* every frame; of KITTI's, those in training/ if there are any */
    VN_SPLIT_TRAIN, /* the train list or else every frame, less the val list */
    VN_SPLIT_VAL,   /* the val list or else every frame */
} vn_usual_split;

typedef struct {
    const char *name;     /* a list in ImageSets/, a file of ids, "testing", or NULL for the usual split */
    vn_usual_split usual; /* what the command takes by default */
    bool scans;           /* read them, and leave out the frames that have none */
    bool labels;          /* likewise. With scans too, KITTI's labels must have their calibration */
    bool skip_unreadable; /* a frame with an unreadable file is named in a notice and left out, and is no error */
    bool may_be_empty;    /* a split with no frames is no error */
    size_t memory;        /* the most that reading one scan into the cache may take; 0 is no limit */
} vn_split_request;

/* Frames in the order of their ids, in a cache file of their own. It does not need its data set to stay open. */
typedef struct vn_split vn_split;

/* Reads the frames into the cache, unless they are there. */
vn_status vn_dataset_select(const vn_dataset *dataset, const vn_split_request *request, vn_split **split,
                            vn_error *error);
void vn_split_close(vn_split *split);

typedef struct {
    size_t frame_count;
    size_t max_points, max_labels; /* in a frame */
    uint64_t fingerprint;          /* of the ids, points, labels and cameras, wherever they came from */
    size_t bytes;                  /* the memory that the split holds */
    bool fell_back;                /* the usual split was asked for and no list had a say: this is every frame */

    /* Frames that were left out. Each count above 0 has had a notice. */
    size_t absent;     /* listed, but not in the data set */
    size_t scanless;   /* no scan, where scans were asked for */
    size_t unlabelled; /* no label file, where labels were asked for */
    size_t unreadable;
    size_t held_out; /* in the train list, but in the val list too */
} vn_split_summary;

const vn_split_summary *vn_split_about(const vn_split *split);

/* Leaves out the frames that have over twice the points of the split's upper quartile, naming them in a notice with
 * `reason`, and returns their number. The fingerprint stays. */
size_t vn_split_drop_outliers(vn_split *split, const char *reason, const vn_reporter *reporter);

/* Counts of what was not asked for are 0. */
typedef struct {
    const char *id;
    size_t point_count;
    size_t cropped_points; /* outside the camera's view, and not in point_count */
    size_t label_count;    /* with KITTI's DontCare rows */
    vn_label_format label_format;
    bool has_intensity;
    bool has_camera;
    bool labelled; /* it has a label file, perhaps an empty one */
} vn_frame_summary;

vn_frame_summary vn_split_frame(const vn_split *split, size_t frame);

/* These three fill the caller's memory, allocate nothing, and may be called from any thread. Points and boxes are in
 * the sensor's frame, with intensity as stored; points that are not finite are kept. */
vn_status vn_split_read_points(const vn_split *split, size_t frame, vn_point *points, vn_error *error);
vn_status vn_split_read_labels(const vn_split *split, size_t frame, vn_label *labels, vn_error *error);
vn_status vn_split_read_camera(const vn_split *split, size_t frame, vn_camera *camera, vn_error *error);

/* The number of frames that two splits of one data set have in common. */
size_t vn_split_overlap(const vn_split *a, const vn_split *b);

/* Sets listed[frame] for each frame of `split` whose id is in a list of that name, if there is one. The split may be of
 * another data set: this goes by the list's text, whether or not `dataset` has those frames. */
vn_status vn_dataset_mark_listed(const vn_dataset *dataset, const char *name, const vn_split *split, bool *listed,
                                 vn_error *error);

/* A detector's results: ID.txt or ID.json for each frame, in a folder or an archive, under any wrapper folders. */
typedef struct vn_results vn_results;

vn_status vn_results_open(const char *source, const vn_dataset_options *options, vn_results **results, vn_error *error);
void vn_results_close(vn_results *results);

size_t vn_results_count(const vn_results *results);
bool vn_results_has(const vn_results *results, const char *id);

/* Replaces `labels`, which is empty for a frame with no file. `camera`, unless NULL, gives KITTI rows their boxes. */
vn_status vn_results_read(const vn_results *results, const char *id, const vn_camera *camera, vn_labels *labels,
                          vn_error *error);

#endif
