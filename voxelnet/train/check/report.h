/* What lies behind a vn_check_report. */
#ifndef VN_VOXELNET_TRAIN_CHECK_REPORT_H
#define VN_VOXELNET_TRAIN_CHECK_REPORT_H

#include "voxelnet/train/check/diagnosis.h"

typedef struct {
    vn_check_report report; /* first, so that it stands for the whole */
    vn_examination examination;
    vn_check_options options; /* its pointers are dead: `classes` and `reporter` are the copies */
    vn_class_list classes;
    vn_reporter reporter;
    vn_error verdict;
    char config[64 << 10];
} vn_check;

static inline const vn_examination *vn_examination_of(const vn_check_report *report)
{
    return &((const vn_check *)report)->examination;
}

const char *vn_severity_name(vn_severity severity);

/* For free(), or NULL. `written` is the fitted configuration's file, or NULL. */
char *vn_check_json(const vn_check_report *report, const char *written, vn_error *error);

#endif
