/* The curves whose areas are the average precisions. */
#ifndef VN_TOOLS_PICTURES_PRECISION_RECALL_H
#define VN_TOOLS_PICTURES_PRECISION_RECALL_H

#include "datasets/metrics/metric.h"

/* A chart for each class that has objects, from above and in 3D; for KITTI, at each difficulty. */
vn_status vn_precision_recall_save(const vn_scores *scores, const char *path, vn_error *error);

/* The resident memory that this takes for so many classes, at most. */
size_t vn_precision_recall_bytes(size_t class_count);

#endif
