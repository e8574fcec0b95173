/* Scores as people read them. */
#ifndef VN_TOOLS_SCORING_SCORES_H
#define VN_TOOLS_SCORING_SCORES_H

#include "datasets/metrics/scoring.h"

/* A table, on standard output. */
void vn_scores_print(const vn_scores *scores);

#endif
