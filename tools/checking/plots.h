/* What `check --plot` draws: the training frames with their labels, each with the kind of a finding that names it. */
#ifndef VN_TOOLS_CHECKING_PLOTS_H
#define VN_TOOLS_CHECKING_PLOTS_H

#include "tools/console.h"
#include "voxelnet/train/check/diagnosis.h"

/* Where there is room for only a few frames, those that the gravest findings name come first. */
vn_status vn_check_plots_draw(const vn_examination *examination, const char *plot, vn_console *console,
                              vn_error *error);

#endif
