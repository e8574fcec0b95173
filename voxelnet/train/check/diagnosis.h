/* From what was measured of a data set to what is wrong with it, and what to do. Causes are named, and their
 * consequences left out. */
#ifndef VN_VOXELNET_TRAIN_CHECK_DIAGNOSIS_H
#define VN_VOXELNET_TRAIN_CHECK_DIAGNOSIS_H

#include "datasets/checks/census.h"
#include "datasets/checks/sensor_survey.h"
#include "voxelnet/check.h"
#include "voxelnet/train/check/survey.h"

/* Start from {0}. */
typedef struct {
    vn_finding items[20 + 4 * VN_MAX_CLASSES]; /* there are fewer kinds than that, of a data set and of a class */
    size_t count;
} vn_findings;

typedef struct {
    vn_split *split;
    vn_split *val;  /* NULL if there is no list for one */
    bool asked_val; /* `split` is the val frames too, as was asked for */
    bool only_val;  /* there is nothing to train on, and `split` is the val frames in place of `val` */
    bool fine_tuning;
    vn_sensor stated;
    vn_sensor_survey sensor;
    vn_config config;  /* with the fitted sensor, by which all that follows was measured */
    vn_census *census; /* its first rows are the configuration's classes */
    vn_survey survey;
    vn_findings findings;
} vn_examination;

void vn_diagnose(const vn_examination *examination, vn_findings *findings);

#endif
