#include "tests/support/paths.h"

#include <stdlib.h>

static int use_cpu(void **state)
{
    *state = (void *)&vn_cpu_kernels;
    return 0;
}

int run_on_every_path(const struct CMUnitTest *tests, size_t count)
{
    if (getenv("VOXELNET_KERNELS"))
        return _cmocka_run_group_tests("the chosen path", tests, count, use_cpu, NULL);

    int failed = 0;
    for (size_t i = 0; vn_cpu_path_at(i); i++) {
        const vn_cpu_path *path = vn_cpu_path_at(i);
        print_message("The path %s%s\n", path->name,
                      path->is_supported() ? ":" : " is not run: this processor lacks it.");
        if (path->is_supported() && setenv("VOXELNET_KERNELS", path->name, 1) == 0)
            failed += _cmocka_run_group_tests(path->name, tests, count, use_cpu, NULL);
    }
    return failed;
}
