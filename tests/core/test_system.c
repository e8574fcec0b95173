#define _GNU_SOURCE /* for sched_getaffinity */
#include <sched.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/system.h"
#include "tests/support/testing.h"

#define MEMINFO "MemTotal:       16000000 kB\nMemFree:            1000 kB\nMemAvailable:    8000000 kB\n"

TEST(without_limits_memory_is_what_the_kernel_calls_available)
{
    scratch_text("plain/proc/meminfo", MEMINFO);
    scratch_text("plain/proc/self/cgroup", "4:memory:/\n1:cpu:/\n0::/user\n");
    scratch_text("plain/sys/fs/cgroup/user/memory.max", "max\n");
    scratch_text("plain/sys/fs/cgroup/user/cpu.max", "max 100000\n");
    scratch_text("plain/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    scratch_text("plain/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(vn_available_memory(scratch_path("plain").text), 8192000000);
    cpu_set_t allowed;
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    assert_int_equal(vn_available_processors(scratch_path("plain").text), CPU_COUNT(&allowed));
}

TEST(a_system_that_says_nothing_sets_no_bound)
{
    assert_true(vn_available_memory(scratch_path("nothing").text) == SIZE_MAX);
}

TEST(the_tightest_v2_group_decides_and_its_cached_files_are_free)
{
    scratch_text("v2/proc/meminfo", MEMINFO);
    scratch_text("v2/proc/self/cgroup", "0::/pod/job\n");
    scratch_text("v2/sys/fs/cgroup/pod/job/memory.max", "900000\n");
    scratch_text("v2/sys/fs/cgroup/pod/job/memory.current", "1000\n");
    scratch_text("v2/sys/fs/cgroup/pod/memory.max", "1000000\n");
    scratch_text("v2/sys/fs/cgroup/pod/memory.current", "950000\n");
    scratch_text("v2/sys/fs/cgroup/pod/memory.stat", "anon 1\nshmem 5\ninactive_file 300000\nactive_file 200000\n");
    scratch_text("v2/sys/fs/cgroup/pod/cpu.max", "50000 100000\n");
    assert_int_equal(vn_available_memory(scratch_path("v2").text), 550000);
    assert_int_equal(vn_available_processors(scratch_path("v2").text), 1);

    scratch_text("v2/sys/fs/cgroup/pod/job/memory.high", "500\n");
    assert_int_equal(vn_available_memory(scratch_path("v2").text), 0);
}

TEST(a_v1_container_has_its_limits_at_the_top_of_a_path_that_it_cannot_see)
{
    scratch_text("v1/proc/meminfo", MEMINFO);
    scratch_text("v1/proc/self/cgroup", "5:cpuset:/\n4:memory:/docker/1f\n2:cpu,cpuacct:/docker/1f\n");
    scratch_text("v1/sys/fs/cgroup/memory/memory.limit_in_bytes", "1000000\n");
    scratch_text("v1/sys/fs/cgroup/memory/memory.usage_in_bytes", "400000\n");
    scratch_text("v1/sys/fs/cgroup/memory/memory.stat", "active_file 7\ntotal_inactive_file 100000\n");
    scratch_text("v1/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
    scratch_text("v1/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    assert_int_equal(vn_available_memory(scratch_path("v1").text), 700000);
    assert_int_equal(vn_available_processors(scratch_path("v1").text), 1);
}

TEST(touched_memory_shows_in_the_resident_size)
{
    const size_t size = 64 * VN_MIB;
    const size_t before = vn_resident_size();
    volatile char *memory = malloc(size);
    assert_non_null(memory);
    for (size_t i = 0; i < size; i += 4096)
        memory[i] = 1;

    const size_t during = vn_resident_size();
    free((void *)memory);
    assert_in_range(during - before, size - 4 * VN_MIB, 2 * size);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_limits_memory_is_what_the_kernel_calls_available),
        cmocka_unit_test(a_system_that_says_nothing_sets_no_bound),
        cmocka_unit_test(the_tightest_v2_group_decides_and_its_cached_files_are_free),
        cmocka_unit_test(a_v1_container_has_its_limits_at_the_top_of_a_path_that_it_cannot_see),
        cmocka_unit_test(touched_memory_shows_in_the_resident_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
