/* Small detectors in training, on the GPU beside the processor. */
#ifndef VN_TESTS_LEARNERS_H
#define VN_TESTS_LEARNERS_H

#include "tests/support/streets.h"
#include "voxelnet/train/trainer.h"

vn_config small_config(void);

typedef struct {
    vn_model *model;
    vn_plan plan;
    vn_trainer trainer;
} learner;

/* At batch 2. */
void start_learner(learner *l, vn_device_kind kind, const vn_config *config, const vn_frame_source *source);
void stop_learner(learner *l);

void assert_trains_alike(const vn_config *config, const vn_frame_source *source, size_t steps);

#endif
