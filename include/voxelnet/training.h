/* Training a detector on a data set, or on labelled scans in memory. `voxelnet train` is these calls, and their
 * messages spell an option as it does: "--memory 200M" is `memory`.
 *
 *     vn_training_options options = {.data = &(vn_training_data){dataset}, .folder = "run", .resume = true,
 *                                    .memory = 512 << 20, .save_every = 300};
 *     vn_training_start(&options, &training, &error);
 *
 *     vn_training_report report;
 *     while (vn_training_steps_left(training) > 0 && vn_training_step(training, &report, &error) == VN_OK)
 *         if (report.best_step == report.step)
 *             printf("%.2f\n", report.mean_ap);
 *     vn_training_free(training);
 *
 *     vn_model_load("run/best.safetensors", NULL, &model, &error);
 */
#ifndef VOXELNET_TRAINING_H
#define VOXELNET_TRAINING_H

#include <stdbool.h>

#include "voxelnet/evaluation.h"

VN_BEGIN_PUBLIC

typedef enum {
    VN_GIVES_BOTH,
    VN_GIVES_FRAMES,  /* to train on */
    VN_GIVES_OBJECTS, /* for ground-truth sampling */
} vn_set_role;

/* One of several data sets that are trained on at once. Its labels may have other names: see vn_dataset_options. */
typedef struct {
    const vn_dataset *dataset;
    const char *split; /* as below */
    double weight;     /* how often each of its frames is seen in an epoch. 0: once */
    vn_set_role gives;
    const vn_sensor *sensor; /* NULL: the configuration's, estimated from each scan if that says so */
    double sector[2];        /* the bearings that are labelled, in degrees counter-clockwise from x. Equal: all */
    uint64_t reserved[8];
} vn_training_set;

/* The model is scored on the val frames as the run goes, and the best is kept as best.safetensors. Without such frames,
 * or if they are training frames too, there is a notice instead. Splits are lists in ImageSets/, or files of ids. */
typedef struct {
    const vn_dataset *dataset;
    const char *split;            /* NULL: the train list or else every frame, less the val list */
    const vn_dataset *paste_from; /* whose train frames give the objects for ground-truth sampling. NULL: `split` */

    const char *val_split; /* NULL: the val list */
    size_t val_every;      /* steps. 0: whole epochs, and so many that scoring takes a tenth of the time at most */
    bool no_validation;
    const vn_class_iou *ious; /* as for vn_evaluate */
    size_t iou_count;

    const vn_training_set *sets; /* in place of the first three members. The val frames are the first set's */
    size_t set_count;
    uint64_t reserved[8];
} vn_training_data;

/* What is worked out again in the backward pass, rather than kept in memory. It changes no bit. */
typedef enum {
    VN_RECOMPUTE_DEFAULT, /* as the resumed run did, or else the next */
    VN_RECOMPUTE_AUTO,    /* as little as `memory` allows */
    VN_RECOMPUTE_NONE,
    VN_RECOMPUTE_BLOCKS,
} vn_recomputing;

/* The scans and `context` must outlast the training. Nothing else that these point to is needed once it has started: a
 * data set may be closed. */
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

    double save_every;            /* seconds between checkpoints. 0: only at the end, and with a best score */
    const vn_training_data *data; /* in place of `scans` */
    const char *const *classes;   /* in place of the configuration's. New ones get anchors that fit their labels */
    size_t class_count;
    const void *model_data; /* the contents of a file to fine-tune. `model` is then only its name, or NULL */
    size_t model_size;
    const char *preset;      /* in place of "lite" */
    const char *config_file; /* JSON that is laid on before `config` */

    /* Both are called as `notice` is, and may be NULL. The second is asked after each step, and between the frames of a
     * validation. If it ever says yes, the run is saved and has no steps left, until it is resumed. */
    void (*progress)(void *context, const char *task, uint64_t done, uint64_t total);
    bool (*should_stop)(void *context);
    vn_recomputing recompute;
    uint64_t reserved[5];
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

/* For one thread at a time. It has a thread of its own, which prepares the next scans. In a forked child it does not
 * lock the folder, it refuses to step or save, and freeing it does nothing. */
typedef struct vn_training vn_training;

/* Plans, takes and touches all of the memory, and locks the folder. Refuses one that has a run, unless to resume. A run
 * that was stopped while it was scored is scored now. So is a model that is to be fine-tuned, as step 0 of log.csv: it
 * stays best.safetensors until a later one scores as well. */
vn_status vn_training_start(const vn_training_options *options, vn_training **training, vn_error *error);

/* Does not save. */
void vn_training_free(vn_training *training);

size_t vn_training_steps_left(const vn_training *training);

typedef struct {
    size_t step; /* from 1 */
    double loss, rate, seconds;
    bool skipped; /* it was not finite or no scan fitted, and the weights are as they were */

    double mean_ap;     /* on the val frames, as vn_evaluation_mean_ap gives it. NAN unless this step was scored */
    uint64_t best_step; /* whose model is best.safetensors; 0 if none, or if the starting model */
    uint64_t scans;     /* fewer than the batch, if some could not fit even alone */
    uint64_t parts;     /* more than 1 if the batch had to be split */
    uint64_t reserved[4];
} vn_training_report;

/* Also scores and saves, when either is due. The last step does both. */
vn_status vn_training_step(vn_training *training, vn_training_report *report, vn_error *error);

/* Writes the folder's checkpoint and model.safetensors. Resuming from there gives the bits of an unbroken run. */
vn_status vn_training_save(vn_training *training, vn_error *error);

VN_END_PUBLIC

#endif
