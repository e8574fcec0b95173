/* Runs a program's tests once for each of the CPU's paths that this processor has, or for the one that
 * VOXELNET_KERNELS names. */
#ifndef VN_TESTS_PATHS_H
#define VN_TESTS_PATHS_H

#include "tests/support/testing.h"

/* The tests' state is the table of kernels. Returns the number that failed. */
int run_on_every_path(const struct CMUnitTest *tests, size_t count);

#endif
