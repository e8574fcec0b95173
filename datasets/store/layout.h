/* What a file is to a data set, judged by its own name and those of the two folders above it. */
#ifndef VN_DATASETS_LAYOUT_H
#define VN_DATASETS_LAYOUT_H

#include "datasets/text.h"

typedef enum {
    VN_ROLE_SCAN,
    VN_ROLE_LABELS,
    VN_ROLE_CALIBRATION,
    VN_ROLE_IMAGE,
    VN_ROLE_CLASSES, /* labelCloud's _classes.json */
    VN_ROLE_LIST,    /* of ids, in ImageSets/ */
    VN_ROLE_NONE,
} vn_role;

/* KITTI's two halves, which use the same ids. */
typedef enum {
    VN_HALF_NONE,
    VN_HALF_TRAINING,
    VN_HALF_TESTING,
} vn_half;

typedef struct {
    vn_role role;
    vn_half half;
    bool kitti;  /* the folder has a name from KITTI's layout */
    vn_field id; /* the file's name less its extension */
} vn_place;

typedef enum {
    VN_HOLDS_DATA,
    VN_HOLDS_RESULTS, /* label files in folders of any name */
} vn_holding;

vn_place vn_place_of(const char *name, vn_holding holding);

/* The half that the last folder or archive in a path names. */
vn_half vn_half_named(const char *path);

/* Whether the last folder or archive in a path has a name that means something here. */
bool vn_is_layout_name(const char *path);

/* For a message: the layouts, one a line. */
const char *vn_known_layouts(void);

#endif
