/* What a kind of split provides. There are two: store/stored_split.c and borrowed.c. */
#ifndef VN_DATASETS_SPLIT_H
#define VN_DATASETS_SPLIT_H

#include "datasets/dataset.h"
#include "datasets/labels/class_map.h"

/* Each does what vn_split_NAME says. */
typedef struct {
    vn_frame_summary (*frame)(const vn_split *split, size_t frame);
    vn_status (*read_points)(const vn_split *split, size_t frame, vn_point *points, vn_error *error);
    vn_status (*read_extras)(const vn_split *split, size_t frame, float *extras, vn_error *error);
    vn_status (*read_labels)(const vn_split *split, size_t frame, vn_label *labels, vn_error *error);
    void (*close)(vn_split *split);
} vn_split_kind;

/* The first member of each kind's own struct. */
struct vn_split {
    const vn_split_kind *kind;
    vn_split_summary summary;
    vn_class_map class_map;
};

/* How many frames of `other` have an id that is in `split`. Unless it is NULL, shared[frame] is set for each. */
size_t vn_split_shared_ids(const vn_split *split, const vn_split *other, bool *shared);

/* `names` may be NULL. */
vn_status vn_split_name_extras(vn_split_summary *summary, const char *names, vn_error *error);

#endif
