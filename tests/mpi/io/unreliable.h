/* Puts the program's own pwritev() and preadv() in front of the C library's, to make them fail. */
#ifndef UNRELIABLE_H
#define UNRELIABLE_H

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static atomic_int stutters;   /* Calls are cut short or interrupted. */
static atomic_int fails_with; /* An errno. */
static atomic_int stalls;     /* Calls wait until this is cleared. */
static atomic_long disk_calls, locks_taken;

static ssize_t unreliably(long call, int descriptor, const struct iovec *parts, int count, off_t at)
{
    long turn = disk_calls++;
    while (stalls)
        usleep(100);
    if (fails_with || (stutters && turn % 3 == 0)) {
        errno = fails_with ? fails_with : EINTR;
        return -1;
    }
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
    long argument = va_arg(arguments, long);
    va_end(arguments);
    locks_taken += command == F_OFD_SETLKW || command == F_SETLKW || command == F_SETLK;
    return (int)syscall(SYS_fcntl, descriptor, command, argument);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

#endif
