/* What `check` prints for people. */
#ifndef VN_TOOLS_CHECKING_REPORT_H
#define VN_TOOLS_CHECKING_REPORT_H

#include "voxelnet/train/check/report.h"

/* The verdict is the last line. `written` is the fitted configuration's file, if there is one. */
void vn_check_report_print(const vn_check_report *report, const char *written);

#endif
