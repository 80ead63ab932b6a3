/* Small things that the runtime asks of the operating system. */
#include "liblam/util/system.h"

#include "liblam/util/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

uint64_t lam_random(void)
{
    uint64_t bits;
    if (TEMP_FAILURE_RETRY(getrandom(&bits, sizeof bits, 0)) != sizeof bits)
        abort();
    return bits;
}

int64_t lam_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t lam_clock_ms(void)
{
    return lam_clock_ns() / 1000000;
}

const char *lam_host_name(void)
{
    static struct utsname names;
    if (!names.nodename[0])
        uname(&names);
    return names.nodename;
}

const char *lam_getenv(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool lam_runs_under_valgrind(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    return preloaded && strstr(preloaded, "vgpreload");
}

long lam_file_read(const char *path, char *text, size_t room)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    long length = file < 0 ? -1 : read(file, text, room - 1);
    if (file >= 0)
        close(file);
    text[LAM_MAX(length, 0)] = '\0';
    return length;
}

int lam_write_all(int descriptor, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written =
            TEMP_FAILURE_RETRY(write(descriptor, (const char *)bytes + done, length - done));
        if (written < 0)
            return -1;
        done += written;
    }
    return 0;
}
