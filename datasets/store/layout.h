/* What a file is to a data set, judged by its own name and those of the folders above it. */
#ifndef VN_DATASETS_LAYOUT_H
#define VN_DATASETS_LAYOUT_H

#include "datasets/store/source.h"

typedef enum {
    VN_ROLE_SCAN,
    VN_ROLE_LABELS,
    VN_ROLE_CALIBRATION,
    VN_ROLE_IMAGE,
    VN_ROLE_CLASSES, /* labelCloud's _classes.json */
    VN_ROLE_SAMPLE,  /* a vn_nuscenes_frame's record */
    VN_ROLE_LIST,    /* of ids, in ImageSets/ */
    VN_ROLE_TABLE,   /* it tells of many frames, and tables.c reads it. Its id is its whole name */
    VN_ROLE_SWEEP,   /* a scan between frames. There are so many that they are stamped, but have no entries */
    VN_ROLE_STRAY,   /* a scan that lies too deep, as in points/monday/. It is only counted */
    VN_ROLE_NONE,
} vn_role;

/* The folder around the scans' and labels' own. KITTI's two use the same ids, and the others may. */
typedef enum {
    VN_PART_NONE,
    VN_PART_TRAINING,
    VN_PART_TESTING,
    VN_PART_TRAIN,
    VN_PART_VAL,
    VN_PART_TEST,
    VN_PARTS,
} vn_part;

/* Whose name a file or its folder has. */
typedef enum {
    VN_LAYOUT_PLAIN,
    VN_LAYOUT_KITTI,
    VN_LAYOUT_WAYMO,
    VN_LAYOUT_TRACKLETS,
    VN_LAYOUT_DATUMARO,
    VN_LAYOUT_SUPERVISELY,
    VN_LAYOUT_NUSCENES,
} vn_layout;

typedef struct {
    vn_role role;
    vn_part part;
    vn_layout layout;
    vn_field id; /* the file's name less its extension */
} vn_place;

typedef enum {
    VN_HOLDS_DATA,
    VN_HOLDS_RESULTS, /* label files in folders of any name */
} vn_holding;

vn_place vn_place_of(const vn_member *member, vn_holding holding);

/* The id of the scan at a path, which need not have its extension. */
vn_field vn_scan_id(vn_field path);

vn_part vn_part_named(vn_field name);

/* Whether the last folder or archive in a path is KITTI's training/ or testing/. */
bool vn_is_kitti_half(const char *path);

/* Whether the last folder or archive in a path has a name that means something here. */
bool vn_is_layout_name(const char *path);

/* For a message: the layouts, one a line. */
const char *vn_known_layouts(void);

#endif
