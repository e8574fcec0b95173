/* What the library knows of data sets and splits, beyond voxelnet/dataset.h. See docs/data.md. */
#ifndef VN_DATASETS_DATASET_H
#define VN_DATASETS_DATASET_H

#include "datasets/labels/labels.h"
#include "voxelnet/dataset.h"

enum {
    VN_ID_SIZE = 128, /* of a frame's id, with its NUL */
};

/* Whether `path` is a folder or an archive, rather than a single scan. It goes by the name, and reads nothing. */
bool vn_is_dataset(const char *path);

/* Whether there is a split of that name, such as "val": a list in ImageSets/, or a folder. */
bool vn_dataset_has_list(const vn_dataset *dataset, const char *name);

/* As it was opened with. */
size_t vn_dataset_sweeps(const vn_dataset *dataset);

typedef struct {
    size_t frame_count;
    size_t max_points, max_labels;         /* in a frame */
    char extra_features[2 * VN_NAME_SIZE]; /* as they were requested */
    size_t extra_count;
    uint64_t fingerprint; /* of the ids, points, labels and cameras, wherever they came from */
    size_t bytes;         /* the memory that the split holds */
    bool fell_back;       /* the usual split was asked for and no list had a say: this is every frame */

    /* Frames that were left out. Each count above 0 has had a notice. */
    size_t absent;     /* listed, but not in the data set */
    size_t scanless;   /* no scan, where scans were asked for */
    size_t unlabelled; /* no label file, where labels were asked for */
    size_t unreadable;
    size_t held_out; /* in the train list, but in the val list too */
} vn_split_summary;

const vn_split_summary *vn_split_about(const vn_split *split);

/* As vn_check_room, for so many copies of the points of its largest scan. */
vn_status vn_split_check_room(const vn_split *split, size_t copies, size_t room, vn_error *error);

/* The bytes of those points, with their extra features. */
size_t vn_split_scan_bytes(const vn_split *split);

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
    bool has_camera; /* a true one. The scan is cropped to it if vn_camera_has_view */
    bool labelled;   /* it has a label file, perhaps an empty one */
    bool has_sample; /* in nuScenes' tables */
} vn_frame_summary;

vn_frame_summary vn_split_frame(const vn_split *split, size_t frame);

/* These four fill the caller's memory, allocate nothing, and may be called from any thread. Points and boxes are in
 * the sensor's frame, with intensity as stored; points that are not finite are kept. */
vn_status vn_split_read_points(const vn_split *split, size_t frame, vn_point *points, vn_error *error);
vn_status vn_split_read_extras(const vn_split *split, size_t frame, float *extras, vn_error *error);
vn_status vn_split_read_labels(const vn_split *split, size_t frame, vn_label *labels, vn_error *error);
vn_status vn_split_read_camera(const vn_split *split, size_t frame, vn_camera *camera, vn_error *error);

/* Likewise, of a split that was selected from a data set. `boxes` is NULL, or has room for VN_MAX_OBJECTS. */
struct vn_nuscenes_sample;
struct vn_nuscenes_box;
vn_status vn_split_read_sample(const vn_split *split, size_t frame, struct vn_nuscenes_sample *sample,
                               struct vn_nuscenes_box *boxes, vn_error *error);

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

bool vn_results_has(const vn_results *results, const char *id);

/* Replaces `labels`, which is empty for a frame with no file. `camera`, unless NULL, gives KITTI rows their boxes. */
vn_status vn_results_read(const vn_results *results, const char *id, const vn_camera *camera, vn_labels *labels,
                          vn_error *error);

/* For a frame that has no camera. Gives KITTI's rows their boxes if the results, taken together, show that they lie in
 * the lidar's frame, as NVIDIA TAO's do. */
void vn_results_place_rows(const vn_results *results, vn_labels *labels);

#endif
