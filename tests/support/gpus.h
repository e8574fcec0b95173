/* Tests run on a GPU only if $VOXELNET_TEST_DEVICE names one: cuda or opencl. It must then be there. */
#ifndef VN_TESTS_GPUS_H
#define VN_TESTS_GPUS_H

#include "core/backends.h"
#include "tests/support/testing.h"
#include "voxelnet/model/model.h"

bool gpu_is_named(void);

/* These two skip the test if none is. */
const char *gpu_name(void);
vn_device_kind gpu_kind(void);

/* Untrained, with the same weights on every device. */
vn_model *model_on(vn_device_kind kind, const vn_config *config);

/* The tests' state is its table of kernels. If none is named, they count as one skipped. Returns the number that
 * failed. */
int run_on_gpu(const struct CMUnitTest *tests, size_t count);

#endif
