/* Runs a program's tests once for each of the CPU's paths that this processor has, or for the one that
 * VOXELNET_KERNELS names. */
#ifndef VN_TESTS_PATHS_H
#define VN_TESTS_PATHS_H

#include "core/cpu/path.h"
#include "tests/support/testing.h"

/* AVX-512's loops and its bf16 product, with their two instructions spelled in plain C, for any processor. */
extern const vn_cpu_path wide_path;
vn_multiply wide_multiply_bf16;

/* The tests' state is the table of kernels. Returns the number that failed. */
int run_on_every_path(const struct CMUnitTest *tests, size_t count);

#endif
