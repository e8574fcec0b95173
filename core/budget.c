#include "core/budget.h"

#include "core/backends.h"
#include "core/cpu/path.h"
#include "core/system.h"

size_t vn_budget_room(const vn_budget *budget, const vn_kernels *kernels)
{
    size_t in_host = VN_LARGEST_BUDGET;
    if (budget->whole_process)
        in_host = vn_min(vn_available_memory(VN_THIS_MACHINE) / 10 * 9, in_host) / (budget->neighbours + 1);
    return kernels->footprint(in_host, vn_default_device_budget(kernels));
}

size_t vn_budget_bytes(const vn_budget *budget, const vn_kernels *kernels)
{
    return budget->stated ? vn_min(budget->stated, VN_LARGEST_BUDGET) : vn_budget_room(budget, kernels);
}

size_t vn_budget_resident(const vn_budget *budget)
{
    return budget->whole_process ? vn_resident_size() : 0;
}

/* Opening a device loads OpenBLAS, if the processor needs it. */
size_t vn_budget_threads(size_t threads)
{
    const size_t for_a_stack = VN_MIB / 8;
    const size_t for_blas = 2 * VN_MIB; /* its code, and each thread's buffers */
    vn_device device = {.kernels = &vn_cpu_kernels};
    const bool opened = device.kernels->open(&device, &(vn_error){""}) == VN_OK;
    return opened && vn_cpu_path_of(&device)->multiply_blas ? (threads + 1) * for_blas : threads * for_a_stack;
}

/* A fixed allowance, so that `plan` and `train` agree to the byte; more only where the libraries prove larger. */
size_t vn_budget_program(const vn_budget *budget, size_t accounted)
{
    const size_t usual = 9 * VN_MIB;
    const size_t still_to_load = VN_MIB / 2;
    if (!budget->whole_process)
        return 0;

    const size_t threads = vn_budget_threads(budget->threads);
    const size_t resident = vn_resident_size() + still_to_load;
    return vn_max(vn_round_up(resident > accounted ? resident - accounted : 0, VN_MIB), usual) + threads;
}

size_t vn_budget_for_reading(const vn_budget *budget, bool budgets_host)
{
    size_t held = vn_budget_resident(budget) + 2 * VN_MIB;
    size_t bytes = (budgets_host ? vn_budget_bytes : vn_budget_room)(budget, &vn_cpu_kernels);
    return vn_max(bytes > held ? bytes - held : 0, VN_USUAL_SCAN_BYTES);
}
