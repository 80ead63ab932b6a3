/* Puts the program's own file functions in front of the C library's, to count and spoil calls. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

static atomic_int stutters;   /* Calls are cut short or interrupted. */
static atomic_int fails_with; /* An errno. */
static atomic_int stalls;     /* Calls wait until this is cleared. */
static atomic_long disk_calls, locks_taken, flushes;
static atomic_int locks_fail_with, unlocks_fail_with, flushes_fail_with; /* Each an errno. */
static atomic_int locks_are_unseen; /* By those who ask about them. */
static atomic_long pretended_type;  /* Of every file system, or 0. */

/* A local disk would want direct calls aligned, so a test may have O_DIRECT only noted here. */
static atomic_int direct_is_pretended, is_direct, direct_calls, direct_calls_fail_with;

enum { UNKNOWN_TYPE = 0x12345678 };

static int fail_with(int cause)
{
    errno = cause;
    return -1;
}

static ssize_t unreliably(long call, int descriptor, const struct iovec *parts, int count, off_t at)
{
    long turn = disk_calls++;
    while (stalls)
        usleep(100);
    direct_calls += is_direct;
    if (is_direct && direct_calls_fail_with)
        return fail_with(direct_calls_fail_with);
    if (fails_with || (stutters && turn % 3 == 0))
        return fail_with(fails_with ? fails_with : EINTR);
    struct iovec half = {parts->iov_base, (parts->iov_len + 1) / 2};
    if (stutters && turn % 3 == 1)
        return syscall(call, descriptor, &half, 1, at, 0);
    return syscall(call, descriptor, parts, count, at, 0);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ssize_t pwritev(int descriptor, const struct iovec *parts, int count, off_t at)
{
    return unreliably(SYS_pwritev, descriptor, parts, count, at);
}

ssize_t preadv(int descriptor, const struct iovec *parts, int count, off_t at)
{
    return unreliably(SYS_preadv, descriptor, parts, count, at);
}

int fcntl(int descriptor, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (command == F_SETFL && direct_is_pretended) {
        is_direct = ((intptr_t)argument & O_DIRECT) != 0;
        if (is_direct)
            return 0;
    }
    struct flock *range = argument;
    if (command == F_OFD_SETLKW || command == F_OFD_SETLK || command == F_SETLKW ||
        command == F_SETLK) {
        int cause = range->l_type == F_UNLCK ? unlocks_fail_with : locks_fail_with;
        locks_taken++;
        if (cause)
            return fail_with(cause);
    }
    int result = (int)syscall(SYS_fcntl, descriptor, command, argument);
    if (command == F_OFD_GETLK && locks_are_unseen)
        range->l_type = F_UNLCK;
    return result;
}

int fdatasync(int descriptor)
{
    flushes++;
    return flushes_fail_with ? fail_with(flushes_fail_with)
                             : (int)syscall(SYS_fdatasync, descriptor);
}

int fstatfs(int descriptor, struct statfs *facts)
{
    int result = (int)syscall(SYS_fstatfs, descriptor, facts);
    if (pretended_type)
        facts->f_type = pretended_type;
    return result;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
