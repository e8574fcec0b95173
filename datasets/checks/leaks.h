/* Val frames that would reach training through another data set. */
#ifndef VN_DATASETS_CHECKS_LEAKS_H
#define VN_DATASETS_CHECKS_LEAKS_H

#include "datasets/dataset.h"

/* How many of `val`'s scans are in `other` too, point for point, under any id. Empty scans do not count. */
vn_status vn_count_shared_scans(const vn_split *val, const vn_split *other, size_t *count, vn_error *error);

/* Sets shared[frame] for each frame of `other` whose id is in `val`. */
void vn_mark_shared_ids(const vn_split *val, const vn_split *other, bool *shared);

#endif
