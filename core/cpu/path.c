/* Which instruction sets this processor has, and the choice among them. */
#include "core/cpu/path.h"

#include <stdlib.h>
#include <strings.h>

#include "core/wording.h"

#if defined(__x86_64__)

static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
}

static bool has_avx512(void)
{
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
}

static bool has_avx512_bf16(void)
{
    return has_avx512() && __builtin_cpu_supports("avx512bf16");
}

#ifdef VN_HAS_AMX
static bool has_amx(void)
{
    return has_avx512_bf16() && vn_amx_is_there();
}
#endif

#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

static bool has_neon_bf16(void)
{
    const unsigned long hwcap2_bf16 = 1UL << 14;
    return getauxval(AT_HWCAP2) & hwcap2_bf16;
}

#endif

static bool always(void)
{
    return true;
}

static const vn_cpu_path paths[] = {
#ifdef VN_HAS_AMX
    {"amx", has_amx, &vn_avx512_loops, vn_amx_multiply_bf16, .has_matrix_unit = true},
#endif
#if defined(__x86_64__)
    {"avx512-bf16", has_avx512_bf16, .loops = &vn_avx512_loops, .multiply_bf16 = vn_avx512_multiply_bf16},
    {"avx512", has_avx512, .loops = &vn_avx512_loops},
    {"avx2", has_avx2, .loops = &vn_avx2_loops},
#elif defined(__aarch64__)
#ifdef __linux__
    {"neon-bf16", has_neon_bf16, .loops = &vn_neon_loops, .multiply_bf16 = vn_neon_multiply_bf16},
#endif
    {"neon", always, .loops = &vn_neon_loops},
#endif
#ifndef VN_MINIMAL
    {"blas", vn_blas_is_there, .loops = &vn_plain_loops, .multiply_blas = vn_blas_multiply},
#endif
    {"plain", always, .loops = &vn_plain_loops},
};

const vn_cpu_path *vn_cpu_path_at(size_t index)
{
    return index < VN_COUNT(paths) ? &paths[index] : NULL;
}

vn_status vn_cpu_open(vn_device *device, vn_error *error)
{
    const char *wanted = getenv("VOXELNET_KERNELS");
    vn_listing offered = {0};

    for (const vn_cpu_path *path = paths; path < paths + VN_COUNT(paths); path++) {
        if (!path->is_supported())
            continue;
        if (!wanted || !*wanted || strcasecmp(wanted, path->name) == 0) {
            device->context = path;
            return VN_OK;
        }
        vn_listing_add(&offered, "%s", path->name);
    }
    return VN_FAIL(error, VN_BAD_INPUT, "VOXELNET_KERNELS is \"%.40s\"; on this processor it may be %s", wanted,
                   offered.text);
}
