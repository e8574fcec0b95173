/* Pasting objects from other frames into a sample: where they were recorded (Yan, Mao and Li's SECOND, 2018), or
 * anywhere at that distance that has room. Only their boxes are held in memory; their points are read from the split's
 * cache each time. */
#ifndef VN_DATASETS_AUGMENT_GT_SAMPLING_H
#define VN_DATASETS_AUGMENT_GT_SAMPLING_H

#include "datasets/augment/augment.h"

typedef struct {
    vn_box box; /* in the model's frame */
    uint32_t class_index, frame, point_count;
} vn_paste_entry;

/* For one thread at a time. */
typedef struct {
    vn_paste_entry *entries; /* by class */
    size_t entry_count;
    size_t first[VN_MAX_CLASSES + 1]; /* of each class among the entries */
    vn_augmentation augmentation;
    size_t added_points, added_objects; /* the room to give a sample beyond its own */
    uint64_t fingerprint;               /* of the split's contents and the frames that are used */
    vn_pool pool;
    vn_sample_reader reader;
    vn_sample donor;
} vn_paster;

typedef struct {
    const vn_split *split; /* that gives the objects. It must outlast the paster; the rest need not. */
    const bool *withheld;  /* [frame] those that give none; or NULL */
    const vn_class_list *classes;
    const vn_sensor *sensor;
    const vn_augmentation *augmentation;
} vn_paste_options;

/* Whether it succeeds or not, `paster` is to be freed. One that is all zeros pastes nothing. */
vn_status vn_paster_index(const vn_paste_options *options, const vn_reporter *reporter, vn_paster *paster,
                          vn_error *error);
void vn_paster_free(vn_paster *paster);

/* Tries one object for each that a class lacks. Rejects one that overlaps any other, seen from above, or for which the
 * sample has no room. */
vn_status vn_paste(vn_paster *paster, vn_random *random, vn_sample *sample, vn_error *error);

#endif
