#define _GNU_SOURCE /* for sched_getaffinity */
#include "core/system.h"

#include <ctype.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/file.h"
#include "core/threads.h"
#include "voxelnet/detector.h"

/* One of the kernel's small text files. They have no size until they are read. */
typedef struct {
    char text[8192];
} report;

/* Empty if there is no such file. */
static report report_of(const char *folder, const char *name)
{
    report file = {0};
    vn_path path;
    vn_error error;
    if (vn_path_format(&path, &error, "%s/%s", folder, name) != VN_OK)
        return file;

    int descriptor = open(path.text, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        if (read(descriptor, file.text, sizeof file.text - 1) < 0)
            file.text[0] = '\0';
        close(descriptor);
    }
    return file;
}

/* The number after `key` on the line that starts with it, or `otherwise`, as for the "max" and -1 of no limit. */
static double number_in(const char *folder, const char *name, const char *key, double otherwise)
{
    report file = report_of(folder, name);
    char *rest = NULL;
    for (char *line = strtok_r(file.text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (strncmp(line, key, strlen(key)) == 0) {
            const char *value = line + strlen(key) + strspn(line + strlen(key), " \t");
            return isdigit((unsigned char)*value) ? strtod(value, NULL) : otherwise;
        }
    }
    return otherwise;
}

/* The least that `measure` gives for the process's group and those above it. `controller` names a hierarchy of cgroup
 * v1, or is "" for v2. A container may have only the top of the path, which is then its own group. */
static double least_in_hierarchy(const char *root, const char *controller, double (*measure)(const char *group))
{
    char wanted[32];
    snprintf(wanted, sizeof wanted, ",%s,", controller);

    double least = INFINITY;
    report groups = report_of(root, "proc/self/cgroup");
    char *rest = NULL;
    for (char *line = strtok_r(groups.text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        /* "4:cpu,cpuacct:/a/b" becomes "4,cpu,cpuacct," and "/a/b". */
        char *path = strstr(line, ":/");
        if (!path)
            continue;
        path[0] = ',';
        path[1] = '\0';
        line[strcspn(line, ":")] = ',';
        if (!strstr(line, wanted))
            continue;

        path[1] = '/';
        for (char *end = strchr(path, '\0'); end; end = strrchr(path, '/')) {
            *end = '\0';
            vn_path group;
            vn_error error;
            if (vn_path_format(&group, &error, "%s/sys/fs/cgroup/%s%s", root, controller, path + 1) == VN_OK)
                least = fmin(least, measure(group.text));
        }
    }
    return least;
}

/* A group's usage counts cached files, which the kernel drops before it kills anything. */
static double memory_left_v1(const char *group)
{
    double cached = number_in(group, "memory.stat", "total_active_file ", 0) +
                    number_in(group, "memory.stat", "total_inactive_file ", 0);
    double held = number_in(group, "memory.usage_in_bytes", "", 0) - cached;
    return number_in(group, "memory.limit_in_bytes", "", INFINITY) - fmax(held, 0);
}

static double memory_left_v2(const char *group)
{
    double cached = number_in(group, "memory.stat", "active_file ", 0) +
                    number_in(group, "memory.stat", "inactive_file ", 0) +
                    number_in(group, "memory.stat", "slab_reclaimable ", 0);
    double held = number_in(group, "memory.current", "", 0) - cached;
    double limit = fmin(number_in(group, "memory.max", "", INFINITY), number_in(group, "memory.high", "", INFINITY));
    return limit - fmax(held, 0);
}

size_t vn_available_memory(const char *root)
{
    double bytes = 1024 * number_in(root, "proc/meminfo", "MemAvailable:", INFINITY);
    bytes = fmin(bytes, least_in_hierarchy(root, "memory", memory_left_v1));
    bytes = fmin(bytes, least_in_hierarchy(root, "", memory_left_v2));
    bytes = fmin(bytes, number_in(root, "proc/self/limits", "Max address space", INFINITY) -
                            1024 * number_in(root, "proc/self/status", "VmSize:", 0));
    return bytes < (double)SIZE_MAX ? (size_t)fmax(bytes, 0) : SIZE_MAX;
}

static double quota_v1(const char *group)
{
    return number_in(group, "cpu.cfs_quota_us", "", INFINITY) / number_in(group, "cpu.cfs_period_us", "", 1);
}

/* "150000 100000" is one and a half processors. */
static double quota_v2(const char *group)
{
    report file = report_of(group, "cpu.max");
    char *period = NULL;
    double quota = strtod(file.text, &period);
    return quota > 0 ? quota / strtod(period, NULL) : INFINITY;
}

size_t vn_available_processors(const char *root)
{
    double quota = fmin(least_in_hierarchy(root, "cpu", quota_v1), least_in_hierarchy(root, "", quota_v2));
    cpu_set_t allowed;
    const int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
    return (size_t)fmax(fmin(count, ceil(quota)), 1);
}

/* OMP_NUM_THREADS may be a list, whose first number is for the outermost loops. */
size_t vn_default_threads(void)
{
    const char *variable = getenv("OMP_NUM_THREADS");
    const long threads = variable ? strtol(variable, NULL, 10) : 0;
    return vn_min(threads > 0 ? (size_t)threads : vn_available_processors(VN_THIS_MACHINE), VN_MAX_THREADS);
}

size_t vn_resident_size(void)
{
    return 1024 * (size_t)number_in(VN_THIS_MACHINE, "proc/self/status", "VmRSS:", 0);
}

size_t vn_peak_resident_size(void)
{
    return 1024 * (size_t)number_in(VN_THIS_MACHINE, "proc/self/status", "VmHWM:", 0);
}
