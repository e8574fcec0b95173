/* Ground-truth sampling, which the configuration calls pasting: objects of other frames are put into a sample, where
 * they were recorded (Yan, Mao and Li's SECOND, 2018), or anywhere at that distance that has room. */
#ifndef VN_DATASETS_AUGMENT_GT_SAMPLING_H
#define VN_DATASETS_AUGMENT_GT_SAMPLING_H

#include "datasets/augment/augment.h"
#include "datasets/augment/gt_database.h"

/* For one thread at a time. One that is all zeros adds nothing. */
typedef struct {
    vn_gt_database database;
    vn_augmentation augmentation;
    size_t added_points, added_objects; /* the room to give a sample beyond its own */
    uint8_t *holders;                   /* scratch, for each point of a frame */
    size_t frame_points;
} vn_gt_sampler;

/* `sampler` starts as zeros, and its database is to be freed even if this fails. */
vn_status vn_gt_sampler_start(const vn_gt_options *options, const vn_reporter *reporter, vn_gt_sampler *sampler,
                              vn_error *error);

/* One for another thread, with that thread's readers. It shares the database's entries, and its memory is `pool`'s. */
vn_gt_sampler vn_gt_sampler_beside(const vn_gt_sampler *first, const vn_sample_reader *readers, vn_pool *pool);

/* Tries one object for each that a class lacks. Rejects one that overlaps any other, seen from above, or for which the
 * sample has no room. */
vn_status vn_gt_sample(vn_gt_sampler *sampler, vn_random *random, vn_sample *sample, vn_error *error);

#endif
