/* `detect --format`: boxes as another tool's files. Each format is a file here, and a row of the table in export.c. */
#ifndef VN_TOOLS_EXPORT_EXPORT_H
#define VN_TOOLS_EXPORT_EXPORT_H

#include "core/json.h"
#include "tools/console.h"
#include "tools/options.h"
#include "voxelnet/tracker.h"
#include "voxelnet/train/detection.h"

typedef struct {
    const vn_named_cloud *scan;
    const vn_camera *camera;                 /* or NULL */
    const struct vn_nuscenes_sample *sample; /* or NULL */
    const vn_detection *boxes;
    const vn_track *tracks; /* one for each box, or NULL */
    size_t count;
    float (*velocities)[2]; /* likewise */
} vn_export_frame;

typedef struct vn_export vn_export;

typedef struct {
    const char *noun; /* what is made of each frame */
    vn_status (*open)(vn_export *export, vn_error *error);
    vn_status (*add)(vn_export *export, const vn_export_frame *frame, vn_error *error);
    const char *index_end; /* the text that closes the index, if it has one */
    const char *advice;    /* on what to do next, or NULL */
} vn_export_format;

extern const vn_export_format vn_kitti_export, vn_openpcdet_export, vn_labelcloud_export, vn_sustechpoints_export,
    vn_datumaro_export, vn_nuscenes_export;

/* Start from one with just the first group of members. */
struct vn_export {
    const char *folder;
    const vn_class_list *classes; /* which the boxes index */
    const char *extra_features;   /* of the scans */

    const vn_export_format *format; /* NULL for --format text */
    size_t frames, boxes;           /* so far */
    vn_writer index;                /* a file that lists every frame */
    bool has_index;
};

/* Refuses a folder in which anything could be lost. */
vn_status vn_export_open(vn_export *export, const vn_options *options, vn_error *error);
vn_status vn_export_add(vn_export *export, const vn_export_frame *frame, vn_error *error);

/* Passes on `status`, how detection went. The frames before a failure stay, as a whole data set. */
vn_status vn_export_close(vn_export *export, vn_status status, vn_console *console, vn_error *error);

/* The rest is for the formats. This is the `open` of those that are data sets: the folder must be new, or empty. */
vn_status vn_export_open_empty(vn_export *export, vn_error *error);

/* The path of a file that is not there yet, in a subfolder that now is. A scan's `name` loses its extension. */
vn_status vn_export_path(const vn_export *export, const char *subfolder, const char *name, const char *extension,
                         vn_path *path, vn_error *error);

/* These two take the reference. NULL means that memory ran out. */
vn_status vn_export_put_json(vn_writer *writer, json_t *json, size_t flags, vn_error *error);
vn_status vn_export_save_json(const vn_export *export, const char *subfolder, const char *name, json_t *json,
                              vn_error *error);

vn_status vn_export_put_text(vn_writer *writer, const char *text, vn_error *error);
vn_status vn_export_open_index(vn_export *export, const char *subfolder, const char *name, const char *extension,
                               vn_error *error);

/* {"x": ..., "y": ..., "z": ...} */
json_t *vn_export_xyz(float x, float y, float z);

/* The scan's finite points as float32, with their intensities as they were stored and the model's extra features. */
vn_status vn_export_pcd(const vn_export *export, const char *subfolder, const vn_named_cloud *scan, vn_error *error);
vn_status vn_export_npy(const vn_export *export, const char *subfolder, const vn_named_cloud *scan, vn_error *error);

#endif
