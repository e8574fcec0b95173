/* The ground-truth database: the labelled objects that sampling draws from. Only their boxes are held in memory; their
 * points are read from the split's cache each time. */
#ifndef VN_DATASETS_AUGMENT_GT_DATABASE_H
#define VN_DATASETS_AUGMENT_GT_DATABASE_H

#include "datasets/sample.h"

typedef struct {
    vn_box box; /* in the model's frame */
    uint32_t class_index, set, frame, point_count;
} vn_gt_entry;

typedef struct {
    vn_gt_entry *entries; /* by class */
    size_t entry_count;
    size_t first[VN_MAX_CLASSES + 1]; /* of each class among the entries */
    uint64_t fingerprint;             /* of the sets' contents and the frames that are used */
    vn_pool pool;
    const vn_sample_reader *readers; /* [set] */
    vn_sample frame;                 /* room for an entry's */
} vn_gt_database;

typedef struct {
    const vn_sample_reader *readers; /* they must outlast the database. Those whose sets say so give the objects */
    size_t set_count;
    const vn_augmentation *augmentation;
} vn_gt_options;

/* `database` starts as zeros, and its pool is to be freed even if this fails. */
vn_status vn_gt_database_build(const vn_gt_options *options, const vn_reporter *reporter, vn_gt_database *database,
                               vn_error *error);

#endif
