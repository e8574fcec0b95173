/* What `eval --plot` draws: precision against recall and, in a folder, each frame with its labels and what was found.
 */
#ifndef VN_TOOLS_SCORING_PLOTS_H
#define VN_TOOLS_SCORING_PLOTS_H

#include "tools/console.h"
#include "tools/options.h"
#include "voxelnet/train/evaluation.h"

/* The evaluation is of `model` or, if that is NULL, of --results. */
vn_status vn_eval_plots_draw(const vn_evaluation *evaluation, const vn_model *model, const vn_options *options,
                             vn_console *console, vn_error *error);

#endif
