/* A split whose frames are scans in the caller's memory. Their ids are their indices. */
#ifndef VN_DATASETS_BORROWED_H
#define VN_DATASETS_BORROWED_H

#include "datasets/dataset.h"

/* Checks every scan and box, as the readers of files do. The split borrows `scans`. `sensor` is NULL if its
 * intensity scale will not be used. */
vn_status vn_split_of_scans(const vn_labelled_scan *scans, size_t count, const vn_sensor *sensor,
                            const char *extra_features, vn_split **split, vn_error *error);

#endif
