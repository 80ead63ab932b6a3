/* Stops, examines and releases one thread. This runs in the tracer. */
#include "liblam/image/save/tracee.h"

#include "liblam/image/plain.h"
#include "liblam/image/processor.h"
#include "liblam/util/memory.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GET_RSEQ_CONFIGURATION = 0x420f }; /* Older headers lack it. */
enum { NUDGE_NS = 20000, SYSCALL_STOP = SIGTRAP | 0x80 };

/* The XSAVE area has the x87 and SSE registers, a mask of the parts in use, and further parts. */
enum { LEGACY_BYTES = 464, IN_USE_OFFSET = 512, FIRST_FURTHER_PART = 2, XSAVE_LEAF = 13 };

static long trace(int request, const struct lam_thread *thread, uintptr_t address, const void *data)
{
    return syscall(SYS_ptrace, request, thread->id, address, data);
}

/* Returns the status of the next stop. */
static int next_stop(struct lam_thread *thread)
{
    int64_t deadline_ns = lam_ns_on(CLOCK_MONOTONIC) + LAM_TRACEE_PATIENCE_S * LAM_NS_PER_S;
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    thread->is_stopped = false;
    int status;
    pid_t found;
    while ((found = waitpid(thread->id, &status, __WALL | WNOHANG)) == 0) {
        errno = ETIMEDOUT;
        if (lam_ns_on(CLOCK_MONOTONIC) > deadline_ns)
            return -1;
        sigtimedwait(&child, NULL, &(struct timespec){.tv_sec = 1});
    }
    errno = ESRCH;
    thread->is_stopped = found > 0 && WIFSTOPPED(status);
    return thread->is_stopped ? status : -1;
}

static bool is_interruption(int status)
{
    return status >> 16 == PTRACE_EVENT_STOP;
}

int lam_tracee_seize(struct lam_thread *thread)
{
    if (trace(PTRACE_SEIZE, thread, 0, NULL) < 0)
        return -1;
    trace(PTRACE_INTERRUPT, thread, 0, NULL);
    return 0;
}

int lam_tracee_await(struct lam_thread *thread, struct user_regs_struct *registers)
{
    for (int status; (status = next_stop(thread)) >= 0;) {
        if (is_interruption(status))
            return (int)trace(PTRACE_GETREGS, thread, 0, registers);
        /* A signal came first. The thread takes it, and stops at the start of its handler. */
        trace(PTRACE_INTERRUPT, thread, 0, NULL);
        trace(PTRACE_CONT, thread, 0, (void *)(long)WSTOPSIG(status));
    }
    return -1;
}

int lam_tracee_nudge(struct lam_thread *thread)
{
    trace(PTRACE_CONT, thread, 0, NULL);
    nanosleep(&(struct timespec){.tv_nsec = NUDGE_NS}, NULL);
    trace(PTRACE_INTERRUPT, thread, 0, NULL);
    return lam_tracee_await(thread, &thread->registers);
}

/* For a thread whose registers are not its own. Any other may outlive the tracer. */
static long bind_to_tracer(const struct lam_thread *thread)
{
    return trace(PTRACE_SETOPTIONS, thread, 0, (void *)(PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL));
}

/* Has the thread make a system call, for what the kernel tells nobody else. */
static int call_in(struct lam_thread *thread, long number, long first, void *second)
{
    struct user_regs_struct registers = thread->registers;
    registers.rip = (uintptr_t)lam_syscall_instruction;
    registers.orig_rax = UINT64_MAX;
    registers.rax = (uint64_t)number;
    registers.rdi = (uint64_t)first;
    registers.rsi = (uintptr_t)second;
    trace(PTRACE_SETREGS, thread, 0, &registers);
    /* It stops as it enters the call and as it leaves. Only SIGSTOP can come between. */
    for (long stops = 0, signal = 0; stops < 2;) {
        trace(PTRACE_SYSCALL, thread, 0, (void *)signal);
        int status = next_stop(thread);
        if (status < 0)
            return -1;
        stops += WSTOPSIG(status) == SYSCALL_STOP;
        signal = WSTOPSIG(status) == SYSCALL_STOP || is_interruption(status) ? 0 : WSTOPSIG(status);
    }
    /* Only from an interruption does the kernel go on to restart a call. */
    trace(PTRACE_INTERRUPT, thread, 0, NULL);
    trace(PTRACE_CONT, thread, 0, NULL);
    return lam_tracee_await(thread, &registers);
}

static int ask_thread(struct lam_thread *thread)
{
    const uint64_t all = UINT64_MAX;
    if (bind_to_tracer(thread) < 0 ||
        trace(PTRACE_GETSIGMASK, thread, sizeof all, &thread->blocked_signals) < 0)
        return -1;
    trace(PTRACE_SETSIGMASK, thread, sizeof all, &all);
    if (call_in(thread, SYS_sigaltstack, 0, &thread->signal_stack) < 0 ||
        call_in(thread, SYS_prctl, PR_GET_TID_ADDRESS, &thread->exit_word) < 0 ||
        call_in(thread, SYS_prctl, PR_GET_NAME, thread->name) < 0)
        return -1;
    thread->signal_stack.ss_flags &= ~SS_ONSTACK;
    return (int)trace(PTRACE_SETSIGMASK, thread, sizeof all, &thread->blocked_signals);
}

/* Aborts a restartable sequence that the thread is in, as the kernel would have. */
static void leave_sequence(struct lam_thread *thread)
{
    const struct restartable_sequence {
        uint64_t version_and_flags, start, bytes, abort;
    } *sequence = thread->rseq.address ? ((void **)thread->rseq.address)[1] : NULL;
    if (sequence && thread->registers.rip - sequence->start < sequence->bytes)
        thread->registers.rip = sequence->abort;
}

static int read_pending(struct lam_thread *thread, uint32_t flags, struct lam_pending *pending)
{
    struct __ptrace_peeksiginfo_args which = {.flags = flags, .nr = LAM_MOST_PENDING};
    pending->count = (int)trace(PTRACE_PEEKSIGINFO, thread, (uintptr_t)&which, pending->signals);
    if (pending->count == LAM_MOST_PENDING)
        errno = EOVERFLOW;
    return pending->count < 0 || pending->count == LAM_MOST_PENDING ? -1 : 0;
}

static int examine_process(struct lam_thread *thread)
{
    for (unsigned part = FIRST_FURTHER_PART; part < LAM_LENGTH(lam_threads.vector_offsets); part++)
        lam_threads.vector_offsets[part] = lam_cpuid(XSAVE_LEAF, part).ebx;
    return read_pending(thread, PTRACE_PEEKSIGINFO_SHARED, &lam_threads.pending);
}

int lam_tracee_examine(struct lam_thread *thread)
{
    trace(GET_RSEQ_CONFIGURATION, thread, sizeof thread->rseq, &thread->rseq);
    leave_sequence(thread);
    sched_getaffinity(thread->id, sizeof thread->cpus, &thread->cpus);
    struct iovec vectors = {thread->vectors, sizeof thread->vectors};
    if (trace(PTRACE_GETREGSET, thread, NT_X86_XSTATE, &vectors) < 0 ||
        syscall(SYS_get_robust_list, thread->id, &thread->robust_list,
                &thread->robust_list_bytes) ||
        ask_thread(thread) < 0 || read_pending(thread, 0, &thread->pending) < 0)
        return -1;
    return thread == lam_threads.caller ? examine_process(thread) : 0;
}

int lam_tracee_reinstate(struct lam_thread *thread)
{
    char area[LAM_VECTOR_BYTES];
    struct iovec vectors = {area, sizeof area};
    if (bind_to_tracer(thread) < 0 || trace(PTRACE_GETREGSET, thread, NT_X86_XSTATE, &vectors) < 0)
        return -1;
    uint64_t in_use, here[LAM_IMAGE_PROCESSOR_WORDS];
    lam_processor_describe(here);
    memcpy(&in_use, thread->vectors + IN_USE_OFFSET, sizeof in_use);
    in_use &= here[LAM_XCR0];
    memcpy(area, thread->vectors, LEGACY_BYTES);
    memcpy(area + IN_USE_OFFSET, &in_use, sizeof in_use);
    for (unsigned part = FIRST_FURTHER_PART; in_use >> part; part++) {
        struct lam_cpuid place = lam_cpuid(XSAVE_LEAF, part);
        if (in_use >> part & 1)
            memcpy(area + place.ebx, thread->vectors + lam_threads.vector_offsets[part], place.eax);
    }
    if (trace(PTRACE_SETREGSET, thread, NT_X86_XSTATE, &vectors) < 0)
        return -1;
    return (int)trace(PTRACE_SETSIGMASK, thread, sizeof(uint64_t), &thread->blocked_signals);
}

void lam_tracee_release(struct lam_thread *thread)
{
    if (!thread->is_stopped)
        return;
    struct user_regs_struct registers = thread->registers;
    lam_syscall_resume(&thread->call, &registers);
    trace(PTRACE_SETREGS, thread, 0, &registers);
    trace(PTRACE_DETACH, thread, 0, NULL);
    thread->is_stopped = false;
}
