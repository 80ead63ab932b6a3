/* System calls that stopping a thread has cut short, and how they go on.
 *
 * The kernel restarts most calls by itself, from the registers alone. The rest are these:
 *  - It keeps the deadline of a sleep or a poll() to itself, and a restored thread has lost that.
 *  - A deadline on the monotonic clock means another time on another host.
 *  - epoll_wait(), sigtimedwait(), semop() and sockets with timeouts fail with EINTR.
 *  - A write to a pipe returns early, with the count so far.
 * Such a call goes on in a few instructions of ours, with what is left of its time or its bytes.
 * They then put back the program's registers, and return to where it made the call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

struct lam_syscall {
    bool unfinished;
    bool kernel_has_deadline; /* restart_syscall() would finish it. */
    long number;
    uint64_t done_bytes;
    int64_t deadline_ns; /* No earlier than the true one, or 0 if it has none. */
};

/* Any system call can be made from here. */
extern const char lam_syscall_instruction[];

/* Whether the thread was waiting in a call when it stopped. */
bool lam_syscall_is_waiting(const struct user_regs_struct *registers);

/* Takes over a call that the kernel cannot finish. The registers are then as at its start. */
struct lam_syscall lam_syscall_take(struct user_regs_struct *registers);

/* False if something else, such as SIGSTOP, has interrupted the call first, and
 * nothing shows which it is. */
bool lam_syscall_is_known(const struct lam_syscall *call);

/* For a restored thread: the call has as much time left as it had `elapsed_ns` ago. */
void lam_syscall_move(struct lam_syscall *call, int64_t elapsed_ns);

/* Sets the registers, and writes below the thread's stack, so that it finishes the call. */
void lam_syscall_resume(const struct lam_syscall *call, struct user_regs_struct *registers);
