/* What `eval` prints for people, and what it draws. */
#ifndef VN_TOOLS_SCORING_SCORING_H
#define VN_TOOLS_SCORING_SCORING_H

#include "tools/console.h"
#include "tools/options.h"
#include "voxelnet/train/evaluation.h"

/* A table, on standard output. */
void vn_scores_print(const vn_scores *scores);

/* Precision against recall and, in a folder, each frame with its labels and what was found. The evaluation is of
 * `model` or, if that is NULL, of --results. */
vn_status vn_eval_plots_draw(const vn_evaluation *evaluation, const vn_model *model, const vn_options *options,
                             vn_console *console, vn_error *error);

#endif
