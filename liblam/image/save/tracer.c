/* The child process that stops all threads. It runs on the caller's thread-local data, so only one
 * of the two uses the C library at a time. */
#include "liblam/image/save/tracer.h"

#include "liblam/image/image.h"
#include "liblam/image/plain.h"
#include "liblam/image/save/raw.h"
#include "liblam/image/save/tracee.h"
#include "liblam/util/memory.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct lam_threads lam_threads;

/* The kernel sets ENDED when the tracer exits. */
enum turn { ENDED, TRACERS_TURN, CALLERS_TURN };

enum { STACK_BYTES = 256 << 10, SETTLING_S = 2 };

static struct {
    pid_t pid, caller;
    atomic_int turn;
    char *stack;
    int (*work)(struct lam_error *error);
    struct lam_error *error;
    int cause; /* The errno of a failure with a thread. */
} tracer;

struct code {
    uintptr_t start, end;
};

static void *allocate(size_t bytes)
{
    void *room = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room == MAP_FAILED ? NULL : room;
}

static long status_field(pid_t id, const char *name, char *first_letter)
{
    struct lam_proc status;
    lam_proc_open(&status, "/proc/%d/task/%d/status", lam_threads.process, id);
    const char *value = lam_proc_field(&status, name);
    lam_proc_close(&status);
    if (first_letter)
        *first_letter = *value;
    return atol(value);
}

static bool has_ended(pid_t id)
{
    char state;
    status_field(id, "State:", &state);
    return state == '\0' || state == 'Z' || state == 'X';
}

static int explain(const struct lam_thread *thread, struct lam_error *error)
{
    int cause = tracer.cause = errno;
    long debugger = status_field(thread->id, "TracerPid:", NULL);
    if (cause == ETIMEDOUT)
        return lam_error_set(error, "thread %d has been held up in the kernel for %d seconds",
                             thread->id, LAM_TRACEE_PATIENCE_S);
    if (cause == EBUSY)
        return lam_error_set(error, "thread %d stays in the C library with an id in a register",
                             thread->id);
    if (cause == EOVERFLOW)
        return lam_error_set(error, "%d or more signals are pending", LAM_MOST_PENDING);
    if (cause == EPERM && debugger && debugger != getpid())
        return lam_error_set(error, "a debugger, process %ld, is attached", debugger);
    errno = cause;
    lam_plain_errno(error, "cannot stop thread %d with ptrace()", thread->id);
    if (cause == EPERM)
        lam_error_append(error, ". kernel.yama.ptrace_scope must be 0 or 1");
    return -1;
}

/* Stops one more thread, unless it has ended. */
static int add_thread(pid_t id, struct lam_thread **link, struct lam_error *error)
{
    struct lam_thread *thread = allocate(sizeof *thread);
    if (!thread)
        return lam_plain_errno(error, "cannot allocate the record of a thread");
    thread->id = thread->saved_id = id;
    if (lam_tracee_seize(thread) == 0 && lam_tracee_await(thread, &thread->registers) == 0) {
        *link = thread;
        return 0;
    }
    explain(thread, error);
    munmap(thread, sizeof *thread);
    if (!has_ended(id))
        return -1;
    return id == lam_threads.process ? lam_error_set(error, "the main thread has ended") : 0;
}

/* A thread that still runs may start another, and a listing may skip one while others end. So this
 * goes on until a listing has nothing new. */
static int add_all_threads(struct lam_thread **link, struct lam_error *error)
{
    int rc = 0;
    for (bool again = true; again && rc == 0;) {
        struct lam_proc tasks;
        if (lam_proc_open(&tasks, "/proc/%d/task", lam_threads.process) < 0)
            return lam_plain_errno(error, "cannot list the threads in /proc");
        again = false;
        for (int id; rc == 0 && (id = lam_proc_entry(&tasks)) >= 0;) {
            if (lam_thread_saved_as(id))
                continue;
            again = true;
            rc = add_thread(id, link, error);
            link = *link ? &(*link)->next : link;
        }
        lam_proc_close(&tasks);
    }
    return rc;
}

static void find_code(struct code *vdso, struct code *libc)
{
    struct lam_proc maps;
    lam_proc_open(&maps, "/proc/self/maps");
    for (char *line; (line = lam_proc_line(&maps));) {
        struct code code = {.start = strtoul(line, &line, 16)};
        code.end = strtoul(line + 1, &line, 16);
        if (strstr(line, " [vdso]"))
            *vdso = code;
        if ((uintptr_t)gnu_get_libc_version - code.start < code.end - code.start)
            *libc = code;
    }
    lam_proc_close(&maps);
}

static bool is_in(const struct lam_thread *thread, struct code code)
{
    return thread->registers.rip - code.start < code.end - code.start &&
           !lam_syscall_is_waiting(&thread->registers);
}

static bool holds_an_id(const struct user_regs_struct *r)
{
    const uint64_t values[] = {r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp, r->r8,
                               r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
    for (size_t i = 0; i < LAM_LENGTH(values); i++)
        if (values[i] <= UINT32_MAX && lam_thread_saved_as((pid_t)(values[i] & FUTEX_TID_MASK)))
            return true;
    return false;
}

/* Moves a thread on from where it could not be restored: from the vdso, which another kernel
 * replaces, and from where the C library has a thread's id in a register, as when it locks a mutex.
 */
static int settle(struct lam_thread *thread, struct code vdso, struct code libc)
{
    int64_t deadline_ns = lam_ns_on(CLOCK_MONOTONIC) + SETTLING_S * LAM_NS_PER_S;
    while (lam_ns_on(CLOCK_MONOTONIC) < deadline_ns) {
        if (!is_in(thread, vdso) && !(is_in(thread, libc) && holds_an_id(&thread->registers)))
            return 0;
        if (lam_tracee_nudge(thread) < 0)
            return -1;
    }
    errno = EBUSY;
    return -1;
}

/* A thread that is nudged may start another, or end. */
static int stop_and_settle(struct lam_error *error)
{
    struct code vdso = {0}, libc = {0};
    find_code(&vdso, &libc);
    for (struct lam_thread **link = &lam_threads.first;;) {
        if (!*link && add_all_threads(link, error) < 0)
            return -1;
        struct lam_thread *thread = *link;
        if (!thread)
            return 0;
        if (settle(thread, vdso, libc) == 0) {
            link = &thread->next;
        } else if (errno == ESRCH && thread != lam_threads.first) {
            *link = thread->next;
            munmap(thread, sizeof *thread);
        } else {
            return explain(thread, error);
        }
    }
}

static int stop_all(struct lam_error *error)
{
    int rc = stop_and_settle(error);
    lam_threads.caller = lam_thread_saved_as(tracer.caller);
    for (struct lam_thread *thread = lam_threads.first; thread; thread = thread->next) {
        thread->call = lam_syscall_take(&thread->registers);
        if (rc == 0 && lam_tracee_examine(thread) < 0)
            rc = explain(thread, error);
    }
    lam_threads.stopped_ns = lam_ns_on(CLOCK_MONOTONIC);
    if (rc == 0)
        lam_tracee_release(lam_threads.caller);
    return rc;
}

static int adopt_all(struct lam_error *error)
{
    struct user_regs_struct unused;
    for (struct lam_thread *thread = lam_threads.first; thread; thread = thread->next)
        if (thread != lam_threads.caller &&
            (lam_tracee_seize(thread) < 0 || lam_tracee_await(thread, &unused) < 0 ||
             lam_tracee_reinstate(thread) < 0))
            return explain(thread, error);
    return 0;
}

static int trace(void *unused)
{
    (void)unused;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != lam_threads.process)
        return 0;
    signal(SIGCHLD, SIG_DFL);
    if (tracer.work(tracer.error) == 0) {
        lam_raw_post(&tracer.turn, CALLERS_TURN);
        lam_raw_wait_while(&tracer.turn, CALLERS_TURN);
    }
    for (struct lam_thread *thread = lam_threads.first; thread; thread = thread->next)
        lam_tracee_release(thread);
    return 0;
}

static void reap(void)
{
    LAM_SYSTEM_CALL(SYS_wait4, tracer.pid, NULL, __WALL);
    munmap(tracer.stack, STACK_BYTES);
    tracer.pid = 0;
}

static void forget_threads(void)
{
    for (struct lam_thread *thread = lam_threads.first, *next; thread; thread = next) {
        next = thread->next;
        munmap(thread, sizeof *thread);
    }
    lam_threads.first = lam_threads.caller = NULL;
}

static int start(int (*work)(struct lam_error *error), struct lam_error *error)
{
    tracer.work = work;
    tracer.error = error;
    tracer.cause = 0;
    tracer.caller = (pid_t)LAM_SYSTEM_CALL(SYS_gettid);
    atomic_store(&tracer.turn, TRACERS_TURN);
    lam_error_set(error, "the process that stops the threads has been killed");
    if (!(tracer.stack = allocate(STACK_BYTES)))
        return lam_plain_errno(error, "cannot allocate a stack");
    pid_t pid = clone(trace, tracer.stack + STACK_BYTES,
                      CLONE_VM | CLONE_FILES | CLONE_UNTRACED | CLONE_CHILD_CLEARTID, NULL, NULL,
                      NULL, &tracer.turn);
    if (pid < 0) {
        lam_plain_errno(error, "cannot start a process to stop the threads");
        munmap(tracer.stack, STACK_BYTES);
        return -1;
    }
    tracer.pid = pid;
    if (lam_raw_wait_while(&tracer.turn, TRACERS_TURN) == CALLERS_TURN)
        return 0;
    reap();
    return -1;
}

/* Under Yama a process names one other that may trace it, along with all that one's descendants.
 * A rank has named its daemon, which will do. */
static void allow_children(void)
{
    prctl(PR_SET_PTRACER, getpid());
}

int lam_tracer_stop(struct lam_error *error)
{
    lam_threads.process = lam_threads.saved_process = getpid();
    int rc = start(stop_all, error);
    if (rc < 0 && tracer.cause == EPERM && !lam_threads.first) {
        allow_children();
        rc = start(stop_all, error);
    }
    if (rc < 0)
        forget_threads();
    return rc < 0 && tracer.cause == EBUSY ? LAM_IMAGE_BUSY : rc;
}

int lam_tracer_adopt(struct lam_error *error)
{
    munmap(tracer.stack, STACK_BYTES);
    allow_children();
    return start(adopt_all, error);
}

void lam_tracer_release(void)
{
    lam_raw_post(&tracer.turn, TRACERS_TURN);
    reap();
    forget_threads();
}

pid_t lam_tracer_pid(void)
{
    return tracer.pid;
}
