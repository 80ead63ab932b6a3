/* Small things that the runtime asks of the operating system. */
#include "liblam/system.h"

#include "liblam/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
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

char *lam_path_absolute(const char *path)
{
    char here[PATH_MAX];
    if (path[0] == '/' || !getcwd(here, sizeof here))
        return lam_format("%s", path);
    return lam_format("%s/%s", here, path);
}

char *lam_path_search(const char *name)
{
    const char *search = getenv("PATH");
    char *entries = search ? lam_format("%s", search) : NULL, *found = NULL;
    for (char *rest = entries; rest && !found;) {
        const char *directory = strsep(&rest, ":");
        char *path = lam_format("%s%s%s", directory, *directory ? "/" : "", name);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            found = path;
        else
            free(path);
    }
    free(entries);
    return found;
}

static _Thread_local bool removed_any;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    removed_any |= remove(path) == 0;
    return 0;
}

void lam_path_remove(const char *path)
{
    if (unlink(path) == 0)
        return;
    /* A process that is about to die may add a file while the directory is being emptied. */
    for (removed_any = true; rmdir(path) < 0 && removed_any;) {
        removed_any = false;
        nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    }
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

int lam_process_watch(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

struct lam_process_state lam_process_examine(pid_t pid)
{
    char path[32], text[256];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    lam_file_read(path, text, sizeof text);
    /* "PID (NAME) STATE PARENT ...", where the name may hold anything. */
    const char *end = strrchr(text, ')');
    if (!end || strlen(end) < 4)
        return (struct lam_process_state){0};
    return (struct lam_process_state){end[2], (pid_t)strtol(end + 3, NULL, 10)};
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

struct lam_signal_text lam_signal_describe(int signal)
{
    static const char *const names[NSIG] = {
        [SIGHUP] = "SIGHUP, ",   [SIGINT] = "SIGINT, ",   [SIGQUIT] = "SIGQUIT, ",
        [SIGILL] = "SIGILL, ",   [SIGTRAP] = "SIGTRAP, ", [SIGABRT] = "SIGABRT, ",
        [SIGBUS] = "SIGBUS, ",   [SIGFPE] = "SIGFPE, ",   [SIGKILL] = "SIGKILL, ",
        [SIGUSR1] = "SIGUSR1, ", [SIGSEGV] = "SIGSEGV, ", [SIGUSR2] = "SIGUSR2, ",
        [SIGPIPE] = "SIGPIPE, ", [SIGALRM] = "SIGALRM, ", [SIGTERM] = "SIGTERM, ",
        [SIGXCPU] = "SIGXCPU, ", [SIGXFSZ] = "SIGXFSZ, ", [SIGSYS] = "SIGSYS, ",
    };
    struct lam_signal_text result;
    snprintf(result.text, sizeof result.text, "signal %d (%s%s)", signal,
             signal < NSIG && names[signal] ? names[signal] : "", strsignal(signal));
    return result;
}

/* The whole CPUs that one cgroup allows. Its cpu.max holds "QUOTA PERIOD" or "max PERIOD". */
static long quota_of(const char *group)
{
    char *path = lam_format("/sys/fs/cgroup%s/cpu.max", group);
    char text[64], *end;
    lam_file_read(path, text, sizeof text);
    free(path);
    long quota = strtol(text, &end, 10), period = strtol(end, NULL, 10);
    return quota > 0 && period > 0 ? (quota + period - 1) / period : LONG_MAX;
}

int lam_cpus_usable(const cpu_set_t *cpus)
{
    long usable = CPU_COUNT(cpus);
    char text[PATH_MAX];
    lam_file_read("/proc/self/cgroup", text, sizeof text);
    char *line = strstr(text, "0::/");
    if (!line)
        return (int)usable;
    char *group = line + strlen("0::");
    for (char *end = strchrnul(group, '\n'); end; end = strrchr(group, '/')) {
        *end = '\0';
        long quota = quota_of(group);
        usable = LAM_MIN(usable, quota);
    }
    return (int)usable;
}

int lam_thread_create(pthread_t *created, void *(*body)(void *))
{
    /* The new thread inherits the mask, so the program's signals never reach it. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(created, NULL, body, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = failure;
    return failure ? -1 : 0;
}
