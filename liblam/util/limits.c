/* Reads, raises and names the limits of this process. */
#include "liblam/util/limits.h"

#include "liblam/util/memory.h"
#include "liblam/util/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SPARE_DESCRIPTORS = 64 };

static _Atomic rlim_t descriptors_given; /* 0 until the limit has been raised. */

static rlim_t soft_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

void lam_limits_make_room(int count)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur == limit.rlim_max)
        return;
    /* The lowest free number is always taken, so one number tells how full the table is. */
    rlim_t wanted = (rlim_t)count + SPARE_DESCRIPTORS;
    if (limit.rlim_cur > wanted && fcntl((int)(limit.rlim_cur - wanted), F_GETFD) < 0)
        return;
    if (!descriptors_given)
        descriptors_given = limit.rlim_cur;
    limit.rlim_cur = LAM_MIN(limit.rlim_cur + 2 * wanted, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
}

rlim_t lam_limits_given(int resource)
{
    rlim_t before = resource == RLIMIT_NOFILE ? descriptors_given : 0;
    return before ? before : soft_limit(resource);
}

size_t lam_limits_address_space_left(void)
{
    rlim_t limit = soft_limit(RLIMIT_AS);
    if (limit == RLIM_INFINITY)
        return SIZE_MAX;
    char pages[32];
    lam_file_read("/proc/self/statm", pages, sizeof pages);
    size_t used = strtoull(pages, NULL, 10) * (size_t)getpagesize();
    return limit > used ? limit - used : 0;
}

/* Where each version of cgroups keeps a CPU quota and its period. */
static const struct quota_files {
    const char *controller, *root, *quota, *period;
} quota_files[] = {
    {"", "/sys/fs/cgroup", "cpu.max", NULL}, /* It holds "QUOTA PERIOD" or "max PERIOD". */
    {"cpu", "/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"},
    {"cpu,cpuacct", "/sys/fs/cgroup/cpu,cpuacct", "cpu.cfs_quota_us", "cpu.cfs_period_us"},
};

static void read_in_group(const struct quota_files *files, const char *group, const char *name,
                          char *text, size_t size)
{
    char *path = lam_format("%s%s/%s", files->root, group, name);
    lam_file_read(path, text, size);
    free(path);
}

/* The whole CPUs that one cgroup allows. */
static long quota_of(const struct quota_files *files, const char *group)
{
    char text[64], *rest;
    read_in_group(files, group, files->quota, text, sizeof text);
    long quota = strtol(text, &rest, 10);
    if (quota <= 0)
        return LONG_MAX;
    if (files->period)
        read_in_group(files, group, files->period, rest = text, sizeof text);
    long period = strtol(rest, NULL, 10);
    return period > 0 ? (quota + period - 1) / period : LONG_MAX;
}

/* The same for our cgroup and all above it. `groups` has lines of ID:CONTROLLERS:GROUP. */
static long least_quota(const struct quota_files *files, const char *groups)
{
    char mark[32], group[PATH_MAX];
    snprintf(mark, sizeof mark, ":%s:/", files->controller);
    const char *found = strstr(groups, mark);
    if (!found)
        return LONG_MAX;
    snprintf(group, sizeof group, "%s", strchr(found, '/'));
    long least = LONG_MAX;
    for (char *end = strchrnul(group, '\n'); end; end = strrchr(group, '/')) {
        *end = '\0';
        long quota = quota_of(files, group);
        least = LAM_MIN(least, quota);
    }
    return least;
}

int lam_cpus_usable(const cpu_set_t *cpus)
{
    long usable = CPU_COUNT(cpus);
    char groups[PATH_MAX];
    lam_file_read("/proc/self/cgroup", groups, sizeof groups);
    for (size_t i = 0; i < LAM_LENGTH(quota_files); i++) {
        long quota = least_quota(&quota_files[i], groups);
        usable = LAM_MIN(usable, quota);
    }
    return (int)usable;
}

int lam_limits_explain(struct lam_error *error, int cause)
{
    if (cause == EMFILE)
        lam_error_append(error, " (ulimit -n allows %llu descriptors)",
                         (unsigned long long)soft_limit(RLIMIT_NOFILE));
    if (cause == ENFILE)
        lam_error_append(error, " (see sysctl fs.file-max)");
    if (cause == EFBIG && soft_limit(RLIMIT_FSIZE) != RLIM_INFINITY)
        lam_error_append(error, " (ulimit -f allows files of %llu bytes)",
                         (unsigned long long)soft_limit(RLIMIT_FSIZE));
    if (cause == ENOMEM && soft_limit(RLIMIT_AS) != RLIM_INFINITY)
        lam_error_append(error, " (ulimit -v allows %llu KiB of address space)",
                         (unsigned long long)soft_limit(RLIMIT_AS) >> 10);
    if (cause == ENOMEM && soft_limit(RLIMIT_DATA) != RLIM_INFINITY)
        lam_error_append(error, " (ulimit -d allows %llu KiB of data)",
                         (unsigned long long)soft_limit(RLIMIT_DATA) >> 10);
    return -1;
}

uint32_t lam_namespace_id(const char *kind)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/self/ns/%s", kind);
    return stat(path, &status) == 0 ? (uint32_t)status.st_ino : 0;
}
