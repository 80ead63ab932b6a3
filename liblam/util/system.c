/* Small things that the runtime asks of the operating system. */
#include "liblam/util/system.h"

#include "liblam/util/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum { THREAD_STACK_BYTES = 2 << 20 };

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

void lam_descriptors_close_from(int first)
{
    DIR *open_ones = opendir("/proc/self/fd");
    for (struct dirent *entry; open_ones && (entry = readdir(open_ones));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor >= first && descriptor != dirfd(open_ones))
            close(descriptor);
    }
    if (open_ones)
        closedir(open_ones);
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

static int add_thread_local_bytes(struct dl_phdr_info *object, size_t size, void *total)
{
    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_TLS)
            *(size_t *)total += object->dlpi_phdr[i].p_memsz + 4 * object->dlpi_phdr[i].p_align;
    return 0;
}

/* The C library takes the thread-local data of the program and its libraries out of each stack. */
static size_t stack_bytes(void)
{
    size_t bytes = THREAD_STACK_BYTES;
    dl_iterate_phdr(add_thread_local_bytes, &bytes);
    return bytes;
}

struct thread_start {
    void *(*body)(void *);
    void *argument;
};

static void *start_thread(void *argument)
{
    struct thread_start start = *(struct thread_start *)argument;
    prctl(PR_SET_NAME, LAM_THREAD_NAME);
    free(argument);
    return start.body(start.argument);
}

int lam_thread_create(pthread_t *created, void *(*body)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes());
    /* The new thread inherits the mask, so the program's signals never reach it. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    struct thread_start *start =
        lam_duplicate(&(struct thread_start){body, argument}, 1, sizeof *start);
    int failure = pthread_create(created, &attributes, start_thread, start);
    if (failure)
        free(start);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    errno = failure;
    return failure ? -1 : 0;
}

int lam_thread_explain(struct lam_error *error, const char *thread)
{
    /* pthread_create() gives EAGAIN both for too many threads and for no memory. */
    if (errno == EAGAIN) {
        size_t bytes = stack_bytes();
        void *stack = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (stack == MAP_FAILED)
            return lam_error_errno(error, "cannot map a stack of %zu KiB for %s", bytes >> 10,
                                   thread);
        munmap(stack, bytes);
        return lam_error_set(error,
                             "cannot start %s: there are too many processes and threads (see "
                             "ulimit -u, and the cgroup's pids.max)",
                             thread);
    }
    return lam_error_errno(error, "cannot start %s", thread);
}
