#include "tools/bench/peak.h"

#include <math.h>

#include "core/clock.h"
#include "core/threads.h"

enum {
    ROUNDS = 1 << 22,
    TRIALS = 5,
};

/* `spin` returns its floating-point operations. It is spelled out so that no compiler can simplify it, with enough
 * independent sums to hide a multiply-add's latency: 12 on x86, and 16 on ARM. */

#if defined(__x86_64__)

#define SPIN(kind)                                                                                                     \
    __asm__ volatile("vzeroall\n1:\n.irp n,0,1,2,3,4,5,6,7,8,9,10,11\nvfmadd231ps %%" kind "15, %%" kind "14, %%" kind \
                     "\\n\n.endr\n"                                                                                    \
                     "dec %0\njnz 1b\nvzeroupper"                                                                      \
                     : "+r"(rounds)                                                                                    \
                     :                                                                                                 \
                     : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",  \
                       "xmm11", "xmm12", "xmm13", "xmm14", "xmm15")

static double spin(void)
{
    size_t rounds = ROUNDS;
    if (__builtin_cpu_supports("avx512f")) {
        SPIN("zmm");
        return 2.0 * 16 * 12 * ROUNDS;
    }
    if (!__builtin_cpu_supports("fma"))
        return NAN;
    SPIN("ymm");
    return 2.0 * 8 * 12 * ROUNDS;
}

#elif defined(__aarch64__)

static double spin(void)
{
    size_t rounds = ROUNDS;
    __asm__ volatile(".irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24\n movi v\\n\\().4s, #0\n .endr\n1:\n"
                     ".irp n,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23\n fmla v\\n\\().4s, v24.4s, v24.4s\n .endr\n"
                     "subs %0, %0, #1\n b.ne 1b"
                     : "+r"(rounds)
                     :
                     : "cc", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v16", "v17", "v18", "v19", "v20", "v21",
                       "v22", "v23", "v24");
    return 2.0 * 4 * 16 * ROUNDS;
}

#else

static double spin(void)
{
    return NAN;
}

#endif

static void spin_task(const void *job, vn_task task)
{
    double *const *flops = job;
    (*flops)[task.index] = spin();
}

double vn_peak_flops(size_t threads)
{
    double best = NAN;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        double flops[VN_MAX_THREADS] = {0};
        double start = vn_now();
        vn_parallel(threads, threads, spin_task, &(double *){flops});
        best = fmax(best, flops[0] * (double)threads / (vn_now() - start));
    }
    return best;
}
