/* The bound on a job's memory, and the part of it that is not the library's to plan. */
#ifndef VN_CORE_BUDGET_H
#define VN_CORE_BUDGET_H

#include "core/kernels.h"

#define VN_LARGEST_BUDGET ((size_t)(sizeof(size_t) > 4 ? 0x1p50 : 0x1p31))

/* A budget that is spent already will be refused, but with the right minimum only if usual scans are looked at first.
 * So this much is never denied for one. */
#define VN_USUAL_SCAN_BYTES ((size_t)4 << 20)

typedef struct {
    size_t stated; /* bytes; 0 if the caller states none */
    size_t threads;

    /* The job has the process to itself, as a command does. The bound is then on the resident size, and is at most what
     * the machine has to give. Otherwise it is on what the library takes. */
    bool whole_process;
    size_t neighbours; /* the other ranks on this machine, with which it is shared */
} vn_budget;

/* A job on a GPU is bounded in the device's memory alone. */
static inline bool vn_budgets_host(const vn_kernels *kernels)
{
    return kernels->footprint(1, 0) > 0;
}

/* The bound where none is stated: most of what the machine, its container or its GPU has to give. */
size_t vn_budget_room(const vn_budget *budget, const vn_kernels *kernels);

/* The stated bound, or that. */
size_t vn_budget_bytes(const vn_budget *budget, const vn_kernels *kernels);

/* What the process holds of it at this moment. */
size_t vn_budget_resident(const vn_budget *budget);

/* What so many threads take when they run the CPU's kernels, beside their scratch. */
size_t vn_budget_threads(size_t threads);

/* That, with the code and its libraries. `accounted` is what is resident now and is counted elsewhere. */
size_t vn_budget_program(const vn_budget *budget, size_t accounted);

/* What it leaves, at this moment, to read a scan in. A bound that is stated for a GPU does not limit that. */
size_t vn_budget_for_reading(const vn_budget *budget, bool budgets_host);

#endif
