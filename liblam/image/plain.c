/* Reads and copies files with system calls alone. */
#include "liblam/image/plain.h"

#include "liblam/util/checksum.h"
#include "liblam/util/memory.h"
#include "liblam/util/system.h"
#include "liblam/util/text.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 32)
#define strerrordesc_np strerror
#endif

int lam_plain_errno(struct lam_error *error, const char *format, ...)
{
    const char *cause = strerrordesc_np(errno);
    va_list values;
    va_start(values, format);
    lam_error_vset(error, format, values);
    va_end(values);
    return lam_error_append(error, ": %s", cause ? cause : "Unknown error");
}

int lam_proc_open(struct lam_proc *proc, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(proc->buffer, sizeof proc->buffer, format, values);
    va_end(values);
    proc->at = proc->end = 0;
    proc->descriptor = open(proc->buffer, O_RDONLY | O_CLOEXEC);
    return proc->descriptor < 0 ? -1 : 0;
}

void lam_proc_close(struct lam_proc *proc)
{
    if (proc->descriptor >= 0)
        close(proc->descriptor);
}

char *lam_proc_line(struct lam_proc *proc)
{
    for (;;) {
        char *line = proc->buffer + proc->at, *end = memchr(line, '\n', proc->end - proc->at);
        if (end) {
            *end = '\0';
            proc->at = (size_t)(end + 1 - proc->buffer);
            return line;
        }
        proc->end -= proc->at;
        proc->at = 0;
        memmove(proc->buffer, line, proc->end);
        ssize_t count =
            read(proc->descriptor, proc->buffer + proc->end, sizeof proc->buffer - proc->end);
        if (count < 0 || (count == 0 && (proc->end == 0 || proc->end == sizeof proc->buffer)))
            return NULL;
        if (count == 0)
            proc->buffer[proc->end++] = '\n';
        proc->end += (size_t)count;
    }
}

const char *lam_proc_field(struct lam_proc *proc, const char *start)
{
    for (const char *line; (line = lam_proc_line(proc));)
        if ((line = lam_text_after(line, start)))
            return line + strspn(line, " \t");
    return "";
}

int lam_proc_entry(struct lam_proc *proc)
{
    for (;;) {
        if (proc->at == proc->end) {
            long count =
                syscall(SYS_getdents64, proc->descriptor, proc->buffer, sizeof proc->buffer);
            if (count <= 0)
                return -1;
            proc->at = 0;
            proc->end = (size_t)count;
        }
        const struct dirent64 *entry = (const void *)(proc->buffer + proc->at);
        proc->at += entry->d_reclen;
        if (isdigit(entry->d_name[0]))
            return atoi(entry->d_name);
    }
}

int lam_plain_pass(int from, uint64_t offset, uint64_t bytes, int to, uint64_t *checksum)
{
    char buffer[128 << 10];
    XXH64_state_t sum;
    XXH64_reset(&sum, 0);
    if (to >= 0 && lseek(to, 0, SEEK_SET) < 0)
        return -1;
    for (uint64_t done = 0; done < bytes;) {
        errno = ENODATA;
        ssize_t count =
            pread(from, buffer, LAM_MIN(bytes - done, sizeof buffer), (off_t)(offset + done));
        if (count <= 0 || (to >= 0 && lam_write_all(to, buffer, (size_t)count) < 0))
            return -1;
        XXH64_update(&sum, buffer, (size_t)count);
        done += (uint64_t)count;
    }
    *checksum = XXH64_digest(&sum);
    return 0;
}

bool lam_plain_sync_directory(const char *path)
{
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return false;
    bool synced = fsync(directory) == 0 || errno == EINVAL;
    close(directory);
    return synced;
}

/* ThreadSanitizer takes clone() for a fork, and then reports races that there are not. */
extern __typeof__(clone) __clone; /* NOLINT(bugprone-reserved-identifier) */

int lam_plain_run_apart(int (*work)(void *argument), void *argument, char *top_of_stack)
{
    pid_t id = __clone(work, top_of_stack,
                       CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK, argument);
    /* Its copies of the descriptors stay open until it has quite gone. */
    while (id > 0 && syscall(SYS_tgkill, getpid(), id, 0) == 0)
        nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL);
    return id < 0 ? -1 : 0;
}

int64_t lam_ns_of(struct timespec time)
{
    const int64_t century_s = INT64_C(100) * 366 * 24 * 3600;
    return LAM_MIN(time.tv_sec, century_s) * LAM_NS_PER_S + time.tv_nsec;
}

struct timespec lam_timespec_of(int64_t ns)
{
    return (struct timespec){ns / LAM_NS_PER_S, ns % LAM_NS_PER_S};
}

int64_t lam_ns_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return lam_ns_of(now);
}
