/* What `check` prints, for people and as JSON. */
#ifndef VN_TOOLS_CHECKING_REPORT_H
#define VN_TOOLS_CHECKING_REPORT_H

#include "tools/json.h"
#include "voxelnet/train/check/diagnosis.h"

typedef struct {
    vn_examination examination;
    vn_findings findings;
    const char *written; /* the fitted configuration's file, or NULL */
    bool trainable;      /* with that file, if there is one */
    vn_error verdict;
} vn_check_report;

/* The verdict is the last line. */
void vn_check_report_print(const vn_check_report *report);

/* NULL if memory ran out. */
json_t *vn_check_report_json(const vn_check_report *report);

#endif
