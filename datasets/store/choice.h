/* From the name of a split to its frames. */
#ifndef VN_DATASETS_CHOICE_H
#define VN_DATASETS_CHOICE_H

#include "datasets/store/index.h"

typedef struct {
    const vn_dataset *dataset;
    const vn_split_request *request;
    const vn_shelf *shelf;
    bool *chosen;             /* for each frame on the shelf; for free() */
    vn_path origin;           /* the list's file, or else the first source */
    vn_part part;             /* the folder that is the split, if one is */
    bool holds_out;           /* frames for validation or testing were taken away */
    vn_split_summary summary; /* frame_count, fell_back, and the frames left out so far */
} vn_choice;

/* Which shelf it is, in a form that outlasts the data set. */
static inline uint8_t vn_choice_shelf(const vn_choice *choice)
{
    return choice->shelf == &choice->dataset->testing ? 1 : choice->shelf == &choice->dataset->val ? 2 : 0;
}

/* That a frame joins, or 0. */
static inline size_t vn_choice_sweeps(const vn_choice *choice)
{
    if (choice->dataset->sweeps || !choice->shelf->has_samples)
        return choice->dataset->sweeps;
    return choice->request->sweeps < VN_MAX_SWEEPS ? (size_t)choice->request->sweeps : VN_MAX_SWEEPS;
}

/* The caller sets the data set and the request, and zeros the rest. Chosen frames have the files that it asks for. */
vn_status vn_choose(vn_choice *choice, vn_error *error);

#endif
