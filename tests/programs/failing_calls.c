/* failing_calls SCENARIO: makes the library's system calls fail. Rank 0 sends to rank 1. */
#include "scenario.h"

#include <errno.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static int failure, failures_left;

/* The library's calls come to these two. */
ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    if (failures_left == 0)
        return syscall(SYS_sendmsg, fd, message, flags);
    failures_left--;
    errno = failure;
    return -1;
}

ssize_t send(int fd, const void *buf, size_t n, int flags)
{
    struct iovec whole = {(void *)buf, n};
    return sendmsg(fd, &(struct msghdr){.msg_iov = &whole, .msg_iovlen = 1}, flags);
}

static void move(void *from, void *to)
{
    if (rank == 0)
        MPI_Send(from, LONG_COUNT, MPI_INT, 1, 0, WORLD);
    else
        MPI_Recv(to, LONG_COUNT, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
}

static void *map(int protection)
{
    return mmap(NULL, sizeof scenario_memory, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void unreadable(void)
{
    move(map(PROT_NONE), numbers);
}

static void unwritable(void)
{
    /* The first bytes of a frame are copied by the library, and the rest by the kernel. */
    char *to = map(PROT_READ | PROT_WRITE);
    mprotect(to + (128 << 10), 64 << 10, PROT_READ);
    move(numbers, to);
}

static void move_numbers(void)
{
    for (int i = 0; i < LONG_COUNT && rank == 0; i++)
        numbers[i] = i;
    move(numbers, numbers);
    for (int i = 0; i < LONG_COUNT; i++)
        CHECK(numbers[i] == i);
}

static void short_of_buffers(void)
{
    failure = ENOBUFS;
    failures_left = rank == 0 ? 20 : 0;
    move_numbers();
    CHECK(failures_left == 0);
}

static void forbidden(void)
{
    failure = EPERM;
    failures_left = rank == 0;
    move_numbers();
    CHECK(failures_left == 0);
}

static void always_forbidden(void)
{
    failure = EPERM;
    failures_left = rank == 0 ? INT_MAX : 0;
    move_numbers();
}

static void closed(void)
{
    if (rank == 0)
        closefrom(STDERR_FILENO + 1);
    MPI_Barrier(WORLD);
}

static const struct test_case cases[] = {
    CASE(unreadable), CASE(unwritable),       CASE(short_of_buffers),
    CASE(forbidden),  CASE(always_forbidden), CASE(closed),
};

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    return play(argv, cases, sizeof cases / sizeof *cases, true);
}
