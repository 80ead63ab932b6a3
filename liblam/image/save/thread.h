/* What the kernel knows of each thread. The list is in the image, like any other memory. */
#pragma once

#include "liblam/image/save/calls.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

enum {
    LAM_MOST_PENDING = 64,
    LAM_VECTOR_BYTES = 16 << 10, /* The XSAVE area, which takes 11 KiB with AMX. */
};

struct lam_pending {
    int count;
    siginfo_t signals[LAM_MOST_PENDING];
};

/* As PTRACE_GET_RSEQ_CONFIGURATION gives it. */
struct lam_rseq {
    uint64_t address;
    uint32_t bytes, signature, flags, unused;
};

struct lam_thread {
    struct lam_thread *next;
    pid_t id, saved_id; /* They differ in a restored process. */
    bool is_stopped;
    atomic_int arrival; /* In a restored process: 0, then 1, or minus what rseq() failed with. */

    struct user_regs_struct registers;
    struct lam_syscall call;
    uint64_t blocked_signals;
    stack_t signal_stack;
    pid_t *exit_word; /* Cleared when the thread ends, for pthread_join(). */
    void *robust_list;
    size_t robust_list_bytes;
    struct lam_rseq rseq;
    char name[16];
    cpu_set_t cpus;
    struct lam_pending pending;
    _Alignas(64) char vectors[LAM_VECTOR_BYTES];

    /* A restored thread runs on this until it is given its registers. */
    _Alignas(16) char first_stack[32 << 10];
};

struct lam_threads {
    struct lam_thread *first; /* The main thread. */
    struct lam_thread *caller;
    pid_t process, saved_process;
    struct lam_pending pending; /* For any thread. */
    int64_t stopped_ns;
    uint32_t vector_offsets[32]; /* Of each part of the XSAVE area. Processors differ in that. */
};

extern struct lam_threads lam_threads;

/* The thread that had this id when the process was saved, or NULL. */
static inline struct lam_thread *lam_thread_saved_as(pid_t id)
{
    struct lam_thread *thread = lam_threads.first;
    while (thread && thread->saved_id != id)
        thread = thread->next;
    return thread;
}
