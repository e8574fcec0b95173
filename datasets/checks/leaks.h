/* Val frames that would reach training through another data set. */
#ifndef VN_DATASETS_CHECKS_LEAKS_H
#define VN_DATASETS_CHECKS_LEAKS_H

#include "datasets/dataset.h"

/* How many of `val`'s scans are in `other` too, point for point, under any id. Empty scans do not count. */
vn_status vn_count_shared_scans(const vn_split *val, const vn_split *other, size_t *count, vn_error *error);

#endif
