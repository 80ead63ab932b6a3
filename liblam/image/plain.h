/* Files and error text with no malloc() and no lock, either of which a stopped thread may hold. */
#pragma once

#include "liblam/util/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define LAM_NS_PER_S INT64_C(1000000000)

/* As lam_error_errno(). */
int lam_plain_errno(struct lam_error *error, const char *format, ...) LAM_PRINTF(2, 3);

/* A file or a directory of /proc. One that cannot be opened reads as empty. */
struct lam_proc {
    int descriptor;
    size_t at, end;
    _Alignas(8) char buffer[20 << 10]; /* The longest line has a path of escaped newlines. */
};

/* Fails with errno set. */
int lam_proc_open(struct lam_proc *proc, const char *format, ...) LAM_PRINTF(2, 3);
void lam_proc_close(struct lam_proc *proc);

/* The next line, with no newline, or NULL. It lasts until the next call. */
char *lam_proc_line(struct lam_proc *proc);

/* What follows `start` in the next line that starts so, or "". */
const char *lam_proc_field(struct lam_proc *proc, const char *start);

/* The directory's next entry that is a number, or -1. */
int lam_proc_entry(struct lam_proc *proc);

/* Checksums `bytes` of a file from `offset` on, and unless `to` is -1 writes them to the start of
 * that file. Fails with errno set, which is ENODATA if the file ends too soon. */
int lam_plain_pass(int from, uint64_t offset, uint64_t bytes, int to, uint64_t *checksum);

/* Some file systems cannot sync a directory, and need not. Fails with errno set. */
bool lam_plain_sync_directory(const char *path);

/* Calls `work` on a thread that has a copy of the descriptors, and waits. So what it opens is not
 * in /proc/self/fd, and what it closes loses no lock. It shares the caller's thread-local data, and
 * all signals must be blocked. Fails with errno set. */
int lam_plain_run_apart(int (*work)(void *argument), void *argument, char *top_of_stack);

/* Times beyond a century count as one. */
int64_t lam_ns_of(struct timespec time);
struct timespec lam_timespec_of(int64_t ns);
int64_t lam_ns_on(clockid_t clock);
