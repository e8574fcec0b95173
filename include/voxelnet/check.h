/* Whether a data set is fit to train on, and a configuration that suits it. It is `voxelnet check`.
 *
 *     vn_check_report *report;
 *     vn_dataset_check(dataset, &(vn_check_options){.model = "lite.safetensors"}, &report, &error);
 *     for (size_t i = 0; i < report->finding_count; i++)
 *         puts(report->findings[i].message);
 *
 *     if (vn_check_fit(report, NULL, &error) == VN_OK && report->trainable)
 *         ... vn_training_options options = {.config = report->config, ...} ...
 *     vn_check_free(report);
 */
#ifndef VOXELNET_CHECK_H
#define VOXELNET_CHECK_H

#include "voxelnet/dataset.h"

VN_BEGIN_PUBLIC

typedef struct {
    const char *split, *val_split; /* as vn_split_request's name. NULL: the usual ones */

    /* As in vn_training_options: what the data would be trained with. */
    const char *model;
    const void *model_data;
    size_t model_size;
    const char *preset, *config_file, *config;
    const char *const *classes;
    size_t class_count;

    bool keep_range, keep_intensity_scale, keep_height, keep_rotation; /* the configuration's, rather than fit them */
    const vn_reporter *reporter; /* or NULL. It is copied, and its functions and context must outlast the report */
    uint64_t reserved[16];
} vn_check_options;

typedef enum {
    VN_NOTE,    /* worth knowing */
    VN_PROBLEM, /* training would run, and give a worse model or a useless one */
    VN_FATAL,   /* there is nothing to learn */
} vn_severity;

typedef struct {
    vn_severity severity;
    bool fittable;         /* a fitted configuration is a remedy */
    bool mended;           /* and the one that vn_check_fit made has been */
    const char *kind;      /* for programs, such as "sensor_height" */
    const char *frames[4]; /* the ids of the first that show it, then NULL */
    char message[1024];    /* what was seen, then the remedy */
    uint64_t reserved[4];
} vn_finding;

/* To read only. It owns what it points to, and needs neither the data set nor the options. */
typedef struct {
    bool trainable; /* no finding is fatal; once there is a fitted configuration, with that */
    const char *verdict;
    const vn_finding *findings;
    size_t finding_count;
    const char *json;   /* all that was measured and found, as `voxelnet check --json` prints it */
    const char *config; /* JSON with the fitted sensor, range and classes; or NULL */
    uint64_t reserved[8];
} vn_check_report;

/* Reads every training frame. What is wrong with the data is a finding, and no failure. `options` may be NULL. */
vn_status vn_dataset_check(const vn_dataset *dataset, const vn_check_options *options, vn_check_report **report,
                           vn_error *error);
void vn_check_free(vn_check_report *report);

/* Fits `config`, saves it to `path` unless that is NULL, and renews the verdict and the JSON. If a fatal finding is not
 * fittable there is no configuration, and no failure. After a failure the report is only to be freed. */
vn_status vn_check_fit(vn_check_report *report, const char *path, vn_error *error);

VN_END_PUBLIC

#endif
