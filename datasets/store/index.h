/* A catalog's files, gathered into frames. */
#ifndef VN_DATASETS_INDEX_H
#define VN_DATASETS_INDEX_H

#include "datasets/labels/class_map.h"
#include "datasets/store/catalog.h"
#include "datasets/store/ids.h"

/* By role, and NULL where there is none. A frame has a scan or labels. */
typedef struct {
    const vn_entry *of[VN_ROLE_LIST];
} vn_frame_files;

/* Frames whose ids are distinct. */
typedef struct {
    vn_ids ids;
    vn_frame_files *frames;
    bool has_cameras, has_samples;
} vn_shelf;

struct vn_dataset {
    vn_catalog catalog;
    vn_class_map class_map;
    size_t sweeps;
    vn_shelf main;          /* all that is on neither of the others */
    vn_shelf val, testing;  /* testing/, and a val/ or test/ folder that uses the ids of train/ again */
    const vn_entry **lists; /* in the order of their names */
    size_t list_count;
    bool has_halves;         /* there is a training/ or a testing/ folder */
    bool is_split[VN_PARTS]; /* train/, val/ or test/ stands beside another of them, and so is a split */
};

static inline const vn_shelf *vn_usual_shelf(const vn_dataset *dataset)
{
    return dataset->main.ids.count > 0 ? &dataset->main : &dataset->testing;
}

static inline vn_part vn_frame_part(const vn_frame_files *frame)
{
    return (vn_part)frame->of[frame->of[VN_ROLE_SCAN] ? VN_ROLE_SCAN : VN_ROLE_LABELS]->part;
}

/* Refuses sources that hold no frame. */
vn_status vn_index_open(const char *const *sources, size_t source_count, vn_holding holding,
                        const vn_dataset_options *options, vn_dataset **dataset, vn_error *error);

/* Whether the frame is in one of KITTI's layouts, where a calibration may bound what is labelled. */
bool vn_frame_is_kitti(const vn_frame_files *frame);

#endif
