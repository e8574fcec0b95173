/* The table of ranks, filled with threads. Where MPI would hang, because ranks make different calls or one leaves
 * early, this says so and aborts. */
#ifndef VN_TESTS_RANKS_H
#define VN_TESTS_RANKS_H

#include "core/ranks.h"

enum {
    MOST_RANKS = 4
};

/* Runs `work` once for each rank, side by side. It must not assert: cmocka is for the main thread. */
void on_ranks(size_t count, void (*work)(const vn_ranks *ranks, void *context), void *context);

#endif
