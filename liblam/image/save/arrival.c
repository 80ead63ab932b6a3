/* Makes the threads of a restored process. */
#include "liblam/image/save/arrival.h"

#include "liblam/image/plain.h"
#include "liblam/image/save/owners.h"
#include "liblam/image/save/process.h"
#include "liblam/image/save/raw.h"
#include "liblam/image/save/thread.h"
#include "liblam/image/save/tracer.h"
#include "liblam/util/system.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

ucontext_t lam_arrival_context;
const struct lam_image_arrival *lam_arrival;

static _Noreturn void refuse(struct lam_error *error)
{
    lam_error_prefix(error, "cannot restore the process");
    lam_error_append(error, "\n");
    lam_write_all((int)lam_arrival->error_descriptor, error->text, strlen(error->text));
    _exit(LAM_IMAGE_REFUSED);
}

/* Each thread tells the kernel what only it can. Its errno is the program's. */
static _Noreturn int arrive(void *record)
{
    struct lam_thread *thread = record;
    thread->id = (pid_t)LAM_SYSTEM_CALL(SYS_set_tid_address, thread->exit_word);
    LAM_SYSTEM_CALL(SYS_set_robust_list, thread->robust_list, thread->robust_list_bytes);
    LAM_SYSTEM_CALL(SYS_sigaltstack, &thread->signal_stack);
    LAM_SYSTEM_CALL(SYS_prctl, PR_SET_NAME, thread->name);
    for (siginfo_t *info = thread->pending.signals;
         info < thread->pending.signals + thread->pending.count; info++)
        LAM_SYSTEM_CALL(SYS_rt_tgsigqueueinfo, lam_threads.process, thread->id, info->si_signo,
                        info);
    long failure = thread->rseq.address
                       ? LAM_SYSTEM_CALL(SYS_rseq, thread->rseq.address, thread->rseq.bytes, 0,
                                         thread->rseq.signature)
                       : 0;
    lam_raw_post(&thread->arrival, failure ? (int)failure : 1);
    if (thread == lam_threads.caller)
        setcontext(&lam_arrival_context);
    for (;;)
        LAM_SYSTEM_CALL(SYS_pause, 0);
}

void lam_arrival_enter(const struct lam_image_arrival *arrival)
{
    lam_arrival = arrival;
    lam_threads.process = (pid_t)LAM_SYSTEM_CALL(SYS_getpid, 0);
    lam_process_restore_early();
    for (siginfo_t *info = lam_threads.pending.signals;
         info < lam_threads.pending.signals + lam_threads.pending.count; info++)
        LAM_SYSTEM_CALL(SYS_rt_sigqueueinfo, lam_threads.process, info->si_signo, info);
    const int as_a_thread = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                            CLONE_SYSVSEM | CLONE_SETTLS;
    for (struct lam_thread *thread = lam_threads.first->next; thread; thread = thread->next)
        if (clone(arrive, thread->first_stack + sizeof thread->first_stack, as_a_thread, thread,
                  NULL, (void *)thread->registers.fs_base) < 0) {
            struct lam_error error;
            lam_plain_errno(&error, "cannot start its threads");
            refuse(&error);
        }
    arrive(lam_threads.first);
}

/* A process takes the CPUs that it is now given. Threads that the program has bound among its CPUs
 * are bound again, if it has all of those again. */
static void bind_threads(void)
{
    cpu_set_t given, used, both;
    CPU_ZERO(&used);
    for (const struct lam_thread *thread = lam_threads.first; thread; thread = thread->next)
        CPU_OR(&used, &used, &thread->cpus);
    if (sched_getaffinity(0, sizeof given, &given) < 0)
        return;
    CPU_AND(&both, &used, &given);
    for (const struct lam_thread *thread = lam_threads.first; thread; thread = thread->next)
        if (CPU_EQUAL(&both, &used) && !CPU_EQUAL(&thread->cpus, &used))
            sched_setaffinity(thread->id, sizeof thread->cpus, &thread->cpus);
}

void lam_arrival_finish(void)
{
    struct lam_error error;
    for (struct lam_thread *thread = lam_threads.first; thread; thread = thread->next) {
        int arrival = lam_raw_wait_while(&thread->arrival, 0);
        if (arrival < 0) {
            errno = -arrival;
            lam_plain_errno(&error, "it uses rseq(), which this kernel refuses");
            refuse(&error);
        }
    }
    if (lam_owners_renumber(&error) < 0 || lam_tracer_adopt(&error) < 0 ||
        lam_process_restore(&error) < 0)
        refuse(&error);
    bind_threads();
    close((int)lam_arrival->error_descriptor);
}
