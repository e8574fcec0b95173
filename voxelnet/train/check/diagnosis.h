/* From what was measured of a data set to what is wrong with it, and what to do. Causes are named, and their
 * consequences left out. */
#ifndef VN_VOXELNET_TRAIN_CHECK_DIAGNOSIS_H
#define VN_VOXELNET_TRAIN_CHECK_DIAGNOSIS_H

#include "datasets/checks/census.h"
#include "datasets/checks/sensor_survey.h"
#include "voxelnet/train/check/survey.h"

typedef struct {
    vn_split *split;
    vn_split *val; /* NULL if there is no list for one */
    bool fine_tuning;
    vn_sensor stated;
    vn_sensor_survey sensor;
    vn_config config;  /* with the fitted sensor, by which all that follows was measured */
    vn_census *census; /* its first rows are the configuration's classes */
    vn_survey survey;
} vn_examination;

typedef enum {
    VN_NOTE,    /* worth knowing */
    VN_PROBLEM, /* training would run, and give a worse model or a useless one */
    VN_FATAL,   /* there is nothing to learn */
    VN_SEVERITIES,
} vn_severity;

typedef struct {
    vn_severity severity;
    const char *kind;
    bool fittable;     /* a fitted configuration is a remedy */
    bool mended;       /* and the one that was written has been */
    vn_cases examples; /* if it has frames */
    vn_error text;     /* what was seen, then the remedy */
} vn_finding;

/* Start from {0}. */
typedef struct {
    vn_finding items[20 + 4 * VN_MAX_CLASSES]; /* there are fewer kinds than that, of a data set and of a class */
    size_t count;
} vn_findings;

void vn_diagnose(const vn_examination *examination, vn_findings *findings);

#endif
