/* What `check` prints for people, and what it draws. */
#ifndef VN_TOOLS_CHECKING_CHECKING_H
#define VN_TOOLS_CHECKING_CHECKING_H

#include "tools/console.h"
#include "voxelnet/train/check/report.h"

/* The verdict is the last line. `written` is the fitted configuration's file, if there is one. */
void vn_check_report_print(const vn_check_report *report, const char *written);

/* The training frames with their labels, each with the kind of a finding that names it. Where there is room for only a
 * few, those that the gravest findings name come first. */
vn_status vn_check_plots_draw(const vn_examination *examination, const char *plot, vn_console *console,
                              vn_error *error);

#endif
