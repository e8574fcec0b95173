/* The objects in one frame, labelled or detected, from any of the label formats. */
#ifndef VN_DATASETS_LABELS_H
#define VN_DATASETS_LABELS_H

#include "core/frame.h"
#include "datasets/labels/camera.h"

enum {
    VN_MAX_LABEL_BYTES = 4 << 20,
};

/* A row of a KITTI file. The sizes and the position are metres in the rectified camera frame. */
typedef struct {
    double truncation, occlusion, alpha;
    double left, top, right, bottom; /* pixels */
    double height, width, length;
    double x, y, z;  /* the middle of the bottom face */
    double rotation; /* about y */
} vn_kitti_row;

/* No pointers and no padding, and the name is filled up with zeros: its bytes can be stored and hashed. */
typedef struct {
    char name[VN_NAME_SIZE];
    vn_box box;         /* lidar frame; zeros if dont_care, and for a KITTI row that has met no camera */
    uint32_t dont_care; /* 1 for a row that is no object in space: DontCare, or a result with only a 2D box */
    double score;       /* 1 where the file has none */
    vn_kitti_row kitti; /* zeros if the file has no such columns */
} vn_label;

typedef enum {
    VN_LABELS_BLANK, /* a text file without rows */
    VN_LABELS_KITTI,
    VN_LABELS_OPENPCDET,
    VN_LABELS_SUSTECHPOINTS,
    VN_LABELS_LABELCLOUD,
    VN_LABELS_SUPERVISELY,
    VN_LABELS_BOXES, /* from a table of many frames, or from KITTI's columns where KITTI's metric cannot use them */
} vn_label_format;

/* Start from {0}. Parsing replaces the contents and reuses the memory. */
typedef struct {
    vn_label *items;
    size_t count, capacity;
    vn_label_format format;
    bool scored; /* the file has scores, as results do */
} vn_labels;

typedef enum {
    VN_ANGLES_UNKNOWN, /* a labelCloud file whose angles could be either is then refused */
    VN_ANGLES_DEGREES,
    VN_ANGLES_RADIANS,
} vn_angle_unit;

/* What the position and the angle in KITTI's columns mean. */
typedef enum {
    VN_ROWS_KITTI,
    VN_ROWS_LIDAR,      /* the centre and the yaw, in the lidar's frame */
    VN_ROWS_LABELCLOUD, /* the bottom in the camera's frame, and pi/2 - yaw */
    VN_ROWS_WAYMO,      /* the same, and -pi/2 - yaw. A last column is the camera's number */
} vn_row_convention;

/* What a label file does not say itself. All zeros, or NULL, means that nothing is known. */
typedef struct {
    const vn_camera *camera; /* gives KITTI rows their boxes */
    vn_angle_unit angles;    /* labelCloud's */
    vn_row_convention rows;
    size_t memory; /* the most that parsing may take */
} vn_label_context;

/* The length of a label file's extension, in any letter case, or 0 if `name` has none. */
size_t vn_labels_extension_length(const char *name);

/* The extension of `name`, and then the contents, choose the format. On failure `labels` is empty, and still to be
 * freed. */
vn_status vn_labels_parse(const char *name, const vn_bytes *bytes, const vn_label_context *context, vn_labels *labels,
                          vn_error *error);

/* Sets `angles` and `rows` by the format that labelCloud's _classes.json names. */
vn_status vn_labelcloud_parse_classes(const char *name, const vn_bytes *bytes, vn_label_context *context,
                                      vn_error *error);

/* Refuses more than VN_MAX_OBJECTS. */
vn_status vn_labels_add(vn_labels *labels, const vn_label *label, vn_error *error);

/* Keeps the memory. */
void vn_labels_clear(vn_labels *labels);
void vn_labels_free(vn_labels *labels);

/* A label with no KITTI row. The name must fit VN_NAME_SIZE. */
vn_label vn_label_of(const char *name, const vn_box *box, double score);

/* Class names, such as a model's. */
typedef struct {
    char names[VN_MAX_CLASSES][VN_NAME_SIZE];
    size_t count;
} vn_class_list;

/* Letter case does not matter, and a space is the underscore that a KITTI file has in its place. */
bool vn_same_class(const char *a, const char *b);

/* The index of `name`, or classes->count if it is none of them. */
size_t vn_class_find(const vn_class_list *classes, const char *name);

#endif
