#include "tools/budget.h"

#include "core/system.h"
#include "voxelnet/train/run.h"

static size_t default_budget(void)
{
    return vn_min(vn_available_memory(VN_THIS_MACHINE) / 10 * 9, VN_LARGEST_BUDGET);
}

size_t vn_machine_share(const vn_options *options, const vn_kernels *kernels)
{
    return kernels->on_host ? default_budget() / (options->neighbours + 1) : vn_default_device_budget(kernels);
}

size_t vn_budget_of(const vn_options *options, const vn_kernels *kernels)
{
    return options->given[OPTION_MEMORY] ? vn_min(options->memory, VN_LARGEST_BUDGET)
                                         : vn_machine_share(options, kernels);
}

/* A fixed allowance, so that `plan` and `train` agree to the byte; more only where the libraries prove larger. */
size_t vn_program_bytes(const vn_options *options, size_t accounted)
{
    const size_t usual_start = 14 * VN_MIB;
    const size_t still_to_load = 2 * VN_MIB;
    const size_t for_each_thread = 2 * VN_MIB;

    size_t resident = vn_resident_size();
    size_t start = vn_round_up(resident > accounted ? resident - accounted : 0, VN_MIB);
    return vn_max(start, usual_start) + still_to_load + options->threads * for_each_thread;
}

size_t vn_reading_room(const vn_options *options)
{
    size_t held = vn_resident_size() + 2 * VN_MIB;
    size_t budget = options->device == VN_DEVICE_CPU ? vn_budget_of(options, &vn_cpu_kernels)
                                                     : vn_machine_share(options, &vn_cpu_kernels);

    /* A budget that is spent already will be refused, but with the right minimum only if usual scans are read first. */
    return vn_max(budget > held ? budget - held : 0, 4 * VN_MIB);
}
