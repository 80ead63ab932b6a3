/* Notes the kernel's state of the process, and puts it back in the restored one. */
#include "liblam/image/save/process.h"

#include "liblam/image/plain.h"
#include "liblam/image/save/thread.h"
#include "liblam/util/memory.h"
#include "liblam/util/system_call.h"
#include "liblam/util/text.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

enum { SIGNALS = 64, MOST_TIMERS = 256 };

/* arch_prctl() grants a process the tile registers of AMX. Older headers lack these. */
enum { GET_REGISTER_PERMISSION = 0x1022, REQUEST_REGISTER_PERMISSION = 0x1023, TILE_DATA = 18 };

/* A barrier succeeds only if the process has registered for it. */
static const struct {
    int use, registration;
} barriers[] = {
    {MEMBARRIER_CMD_PRIVATE_EXPEDITED, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED},
    {MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE,
     MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE},
};

struct posix_timer {
    int id, signal, notify;
    clockid_t clock;
    pid_t thread;
    void *value;
    struct itimerspec left;
};

static struct {
    uint64_t actions[SIGNALS][4]; /* As the kernel has them, which is not as glibc does. */
    struct itimerval intervals[ITIMER_PROF + 1];
    struct posix_timer timers[MOST_TIMERS];
    size_t timer_count;
    bool has_barrier[LAM_LENGTH(barriers)];
    uint64_t permitted_registers;
    mode_t umask;
    bool has_no_huge_pages;
} noted;

static void read_timer_line(struct posix_timer *timer, const char *line)
{
    const char *value;
    char *rest;
    if ((value = lam_text_after(line, "signal:"))) {
        timer->signal = (int)strtol(value, &rest, 10);
        timer->value = (void *)strtoul(rest + 1, NULL, 16);
    } else if ((value = lam_text_after(line, "notify:"))) {
        timer->thread = atoi(strchr(value, '.') + 1);
        timer->notify = strstr(value, "/tid")   ? SIGEV_THREAD_ID
                        : strstr(value, "none") ? SIGEV_NONE
                                                : SIGEV_SIGNAL;
    } else if ((value = lam_text_after(line, "ClockID:"))) {
        timer->clock = atoi(value);
    }
}

/* The id of a clock of CPU time is negative. It has its owner's id, or 0 for the caller's. */
enum { CLOCK_KIND_BITS = 3, CLOCK_OF_THREAD = 4 };

static pid_t owner_of(clockid_t clock)
{
    return ~(clock >> CLOCK_KIND_BITS);
}

static int note_timers(struct lam_error *error)
{
    struct lam_proc list;
    lam_proc_open(&list, "/proc/self/timers");
    size_t count = 0;
    for (const char *line, *id; count <= MOST_TIMERS && (line = lam_proc_line(&list));)
        if (!(id = lam_text_after(line, "ID:")))
            read_timer_line(&noted.timers[count - 1], line);
        else if (++count <= MOST_TIMERS)
            noted.timers[count - 1] = (struct posix_timer){.id = atoi(id)};
    lam_proc_close(&list);
    if (count > MOST_TIMERS)
        return lam_error_set(error, "it has more than %d timers", MOST_TIMERS);
    noted.timer_count = count;
    for (struct posix_timer *timer = noted.timers; timer < noted.timers + count; timer++) {
        LAM_SYSTEM_CALL(SYS_timer_gettime, timer->id, &timer->left);
        if (timer->clock >= 0)
            continue;
        /* A timer of the calling thread's time most likely signals that thread. */
        if (!owner_of(timer->clock) && (timer->clock & CLOCK_OF_THREAD) &&
            timer->notify != SIGEV_THREAD_ID)
            return lam_error_set(error,
                                 "timer %d counts the CPU time of a thread that the kernel "
                                 "does not name",
                                 timer->id);
    }
    return 0;
}

int lam_process_note(struct lam_error *error)
{
    for (int signal = 1; signal <= SIGNALS; signal++)
        LAM_SYSTEM_CALL(SYS_rt_sigaction, signal, NULL, noted.actions[signal - 1],
                        sizeof(uint64_t));
    for (size_t i = 0; i < LAM_LENGTH(noted.intervals); i++)
        LAM_SYSTEM_CALL(SYS_getitimer, i, &noted.intervals[i]);
    for (size_t i = 0; i < LAM_LENGTH(barriers); i++)
        noted.has_barrier[i] = LAM_SYSTEM_CALL(SYS_membarrier, barriers[i].use) == 0;
    LAM_SYSTEM_CALL(SYS_arch_prctl, GET_REGISTER_PERMISSION, &noted.permitted_registers);
    noted.has_no_huge_pages = LAM_SYSTEM_CALL(SYS_prctl, PR_GET_THP_DISABLE) > 0;
    umask(noted.umask = umask(077));
    return note_timers(error);
}

static bool has_more(struct lam_proc *status, const char *field, const struct lam_pending *known)
{
    uint64_t pending = strtoull(lam_proc_field(status, field), NULL, 16);
    for (int i = 0; i < known->count; i++)
        pending &= ~(UINT64_C(1) << (known->signals[i].si_signo - 1));
    return pending != 0;
}

bool lam_process_has_new_signal(void)
{
    bool found = false;
    for (const struct lam_thread *thread = lam_threads.first; thread && !found;
         thread = thread->next) {
        struct lam_proc status;
        lam_proc_open(&status, "/proc/self/task/%d/status", thread->id);
        found = has_more(&status, "SigPnd:", &thread->pending) ||
                has_more(&status, "ShdPnd:", &lam_threads.pending);
        lam_proc_close(&status);
    }
    return found;
}

void lam_process_restore_early(void)
{
    for (int signal = 1; signal <= SIGNALS; signal++)
        LAM_SYSTEM_CALL(SYS_rt_sigaction, signal, noted.actions[signal - 1], NULL,
                        sizeof(uint64_t));
    LAM_SYSTEM_CALL(SYS_umask, noted.umask);
    if (noted.has_no_huge_pages)
        LAM_SYSTEM_CALL(SYS_prctl, PR_SET_THP_DISABLE, 1);
}

static pid_t id_now(pid_t saved_id)
{
    const struct lam_thread *thread = lam_thread_saved_as(saved_id);
    return thread ? thread->id : lam_threads.caller->id;
}

/* The kernel counts ids up from 0, so timers are made until one has the id that the program knows.
 */
static int restore_timer(const struct posix_timer *timer)
{
    struct sigevent event = {.sigev_value.sival_ptr = timer->value,
                             .sigev_signo = timer->signal,
                             .sigev_notify = timer->notify,
                             ._sigev_un._tid = id_now(timer->thread)};
    clockid_t clock = timer->clock;
    if (clock < 0 && (owner_of(clock) || (clock & CLOCK_OF_THREAD))) {
        pid_t owner = id_now(owner_of(clock) ? owner_of(clock) : timer->thread);
        clock = (clockid_t)(~(unsigned)owner << CLOCK_KIND_BITS) | (clock & 7);
    }
    for (int id = -1; id != timer->id;) {
        if (id >= 0)
            LAM_SYSTEM_CALL(SYS_timer_delete, id);
        errno = ERANGE;
        if (id > timer->id || syscall(SYS_timer_create, clock, &event, &id) < 0)
            return -1;
    }
    return (int)syscall(SYS_timer_settime, timer->id, 0, &timer->left, NULL);
}

static const struct posix_timer *timer_after(int id)
{
    const struct posix_timer *next = NULL;
    for (size_t i = 0; i < noted.timer_count; i++)
        if (noted.timers[i].id > id && (!next || noted.timers[i].id < next->id))
            next = &noted.timers[i];
    return next;
}

int lam_process_restore(struct lam_error *error)
{
    for (size_t i = 0; i < LAM_LENGTH(barriers); i++)
        if (noted.has_barrier[i] && syscall(SYS_membarrier, barriers[i].registration, 0, 0) < 0)
            return lam_plain_errno(error, "it uses membarrier(), which this kernel refuses");
    if ((noted.permitted_registers >> TILE_DATA & 1) &&
        syscall(SYS_arch_prctl, REQUEST_REGISTER_PERMISSION, TILE_DATA) < 0)
        return lam_plain_errno(error, "it uses AMX, which this kernel refuses");
    for (const struct posix_timer *timer = timer_after(-1); timer; timer = timer_after(timer->id))
        if (restore_timer(timer) < 0)
            return lam_plain_errno(error, "cannot make timer %d again", timer->id);
    for (size_t i = 0; i < LAM_LENGTH(noted.intervals); i++)
        LAM_SYSTEM_CALL(SYS_setitimer, i, &noted.intervals[i]);
    return 0;
}
