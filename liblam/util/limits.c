/* Reads, raises and names the limits of this process. */
#include "liblam/util/limits.h"

#include "liblam/util/memory.h"
#include "liblam/util/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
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
