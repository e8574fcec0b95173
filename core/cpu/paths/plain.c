/* Any processor: vectors of four, which the compiler takes apart where there are none. */
#include "core/cpu/paths/target.h"

enum {
    LANES = 4,
    BLOCK_ROWS = 3,
    BLOCK_STRIPS = 1
};

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

VN_INLINE vector broadcast(const float *value)
{
    return (vector){*value, *value, *value, *value};
}

VN_INLINE vector multiply_add(vector a, vector b, vector sum)
{
    return a * b + sum;
}

#define LOOPS vn_plain_loops
#include "core/cpu/paths/loops.h"
