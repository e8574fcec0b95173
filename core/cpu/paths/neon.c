/* NEON: of 32 registers, 24 hold sums, 4 a row of B and the rest elements of A. */
#include "core/cpu/paths/target.h"

#ifdef __aarch64__
#include <arm_neon.h>

enum {
    LANES = 4,
    BLOCK_ROWS = 6,
    BLOCK_STRIPS = 1
};

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

VN_INLINE vector broadcast(const float *value)
{
    return vld1q_dup_f32(value);
}

VN_INLINE vector multiply_add(vector a, vector b, vector sum)
{
    return vfmaq_f32(sum, a, b);
}

#define LOOPS vn_neon_loops
#include "core/cpu/paths/loops.h"
#endif
