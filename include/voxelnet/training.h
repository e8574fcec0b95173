/* Training a detector on labelled scans in memory. It is `voxelnet train`: the same frames give the same weights.
 *
 *     vn_training_options options = {.scans = scans, .scan_count = count, .folder = "run", .resume = true,
 *                                    .memory = 512 << 20};
 *     vn_training_start(&options, &training, &error);
 *
 *     vn_training_report report;
 *     while (vn_training_steps_left(training) > 0 && vn_training_step(training, &report, &error) == VN_OK)
 *         if (report.step % 100 == 0)
 *             vn_training_save(training, &error);
 *     vn_training_free(training);
 *
 *     vn_model_load("run/model.safetensors", NULL, &model, &error);
 */
#ifndef VOXELNET_TRAINING_H
#define VOXELNET_TRAINING_H

#include <stdbool.h>

#include "voxelnet/dataset.h"
#include "voxelnet/detector.h"

VN_BEGIN_PUBLIC

typedef struct {
    const vn_labelled_scan *scans; /* they and all that they point to must outlast the training, unchanged */
    size_t scan_count;
    const char *model;  /* a file to fine-tune, or NULL */
    const char *config; /* JSON, laid over its own "preset", or that file's, or else "lite"; or NULL */

    const char *folder; /* for the run's checkpoint, model and log */
    bool resume;        /* go on from its checkpoint, if it has one. What is 0 here is then as it was there */
    bool no_augment;
    vn_precision precision;
    vn_device_kind device; /* on a GPU, `memory` and the forecast are of the device's. A run may resume on another */
    uint64_t seed;
    size_t batch;         /* 0: the configuration's */
    size_t steps, epochs; /* the run's whole length, in either. Both 0: the configuration's */
    size_t memory;        /* the most bytes that the training may hold, the scans aside. 0: no limit */
    size_t threads;       /* 0: one. Any number gives the same weights */

    /* Hears, on the caller's thread, of what looks wrong but is no error. It may be NULL. */
    void (*notice)(void *context, const char *message);
    void *context;
    uint64_t reserved[16];
} vn_training_options;

typedef struct {
    size_t peak_bytes;    /* all that the training will hold */
    size_t minimum_bytes; /* the least `memory` that runs this batch size unchanged */
    size_t largest_batch; /* that fits `memory`; 0 if none does */
    size_t batch, steps;
    double flops, recomputed_flops; /* estimates for an average step; the first includes the second */
    uint64_t reserved[8];
} vn_training_forecast;

/* Writes nothing, and needs no folder. If `memory` is too small it fails, but fills the forecast. */
vn_status vn_training_plan(const vn_training_options *options, vn_training_forecast *forecast, vn_error *error);

/* For one thread at a time. It has a thread of its own, which prepares the next scans. */
typedef struct vn_training vn_training;

/* Plans, takes and touches all of the memory, and locks the folder. Refuses one that has a run, unless to resume. */
vn_status vn_training_start(const vn_training_options *options, vn_training **training, vn_error *error);

/* Does not save. */
void vn_training_free(vn_training *training);

size_t vn_training_steps_left(const vn_training *training);

typedef struct {
    size_t step; /* from 1 */
    double loss, rate, seconds;
    bool skipped; /* it was not finite or no scan fitted, and the weights are as they were */
    uint64_t reserved[8];
} vn_training_report;

/* The last step also saves. */
vn_status vn_training_step(vn_training *training, vn_training_report *report, vn_error *error);

/* Writes the folder's checkpoint and model.safetensors. Resuming from there gives the bits of an unbroken run. */
vn_status vn_training_save(vn_training *training, vn_error *error);

VN_END_PUBLIC

#endif
