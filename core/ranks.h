/* Processes that train one model together. The library knows them by this table alone: MPI is one backend for it.
 *
 * Every rank must make the same calls in the same order, and each call waits for them all. None fails: a transport that
 * breaks ends the job. To the functions below, NULL is a process by itself. */
#ifndef VN_CORE_RANKS_H
#define VN_CORE_RANKS_H

#include "core/kernels.h"

typedef struct {
    size_t rank, count;
    char name[96]; /* for messages: "rank 3 on node7" */

    /* In place, of VN_F32 or VN_F64. Every rank gets the same bits. */
    void (*sum)(void *context, void *values, size_t count, vn_element element);
    /* It is here that ranks wait for one that is busy, perhaps for hours. */
    double (*maximum)(void *context, double value);
    void (*broadcast)(void *context, size_t sender, void *data, size_t bytes);
    void *context;
} vn_ranks;

static inline size_t vn_rank_of(const vn_ranks *ranks)
{
    return ranks ? ranks->rank : 0;
}

static inline size_t vn_rank_count(const vn_ranks *ranks)
{
    return ranks ? ranks->count : 1;
}

/* Rank 0 has the files, and does the talking. */
static inline bool vn_leads(const vn_ranks *ranks)
{
    return vn_rank_of(ranks) == 0;
}

double vn_ranks_maximum(const vn_ranks *ranks, double value);
bool vn_ranks_any(const vn_ranks *ranks, bool holds);
void vn_ranks_sum(const vn_ranks *ranks, double *values, size_t count);

/* Gives every rank what rank 0 has. */
void vn_ranks_copy(const vn_ranks *ranks, void *data, size_t bytes);

/* The same two, for views without gaps between their rows. */
void vn_ranks_sum_view(const vn_ranks *ranks, const vn_device *device, vn_view view);
void vn_ranks_copy_view(const vn_ranks *ranks, const vn_device *device, vn_view view);

/* Turns a failure on any rank into the same failure on all, so that none is left waiting. It is the lowest failed
 * rank's, and names that rank unless all had it. */
vn_status vn_ranks_agree(const vn_ranks *ranks, vn_status status, vn_error *error);

/* Fails on all, and names `what`, unless each rank has the value that rank 0 has. */
vn_status vn_ranks_require_same(const vn_ranks *ranks, uint64_t own, const char *what, vn_error *error);

#endif
