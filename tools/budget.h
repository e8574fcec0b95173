/* A command's budget, which bounds the process's resident size. */
#ifndef VN_TOOLS_BUDGET_H
#define VN_TOOLS_BUDGET_H

#include "core/budget.h"
#include "tools/options.h"

static inline vn_budget vn_budget_of(const vn_options *options)
{
    return (vn_budget){options->memory, options->threads, .whole_process = true, options->neighbours};
}

static inline size_t vn_reading_room(const vn_options *options)
{
    const vn_budget budget = vn_budget_of(options);
    return vn_budget_for_reading(&budget, options->device == VN_DEVICE_CPU);
}

#endif
