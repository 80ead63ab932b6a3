/* Gives interrupted ranks their grace, and kills, awaits or spares what ranks leave behind. */
#include "lamd/node/ending.h"

#include "lamd/core/daemon.h"
#include "lamd/node/job.h"
#include "lamd/node/orphans.h"
#include "lamd/node/writers.h"
#include "liblam/protocol/note.h"
#include "liblam/util/process.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* What a rank left in its process group has been killed, but may be a stranger's to reap. */
    STRAGGLER_MS = 2000,
    WRITER_MS = 5000,
    LOOK_AGAIN_MS = 10, /* No signal tells us that a child has finished an exec. */
    SAVER_LOOK_MS = 100,
};

/* Has mpirun print `text`, which this frees. */
static void remark(struct lam_node_job *node_job, char *text)
{
    lam_node_job_report(node_job, LAM_ROUTE_NOTE,
                        LAM_WIRE(LAM_NUMBER(LAM_NOTE_REMARK), LAM_TEXT(text)));
    free(text);
}

static void look_again(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct lam_node_job *node_job = context;
    /* A writer is not to blame for the time in which mpirun's reader keeps it waiting. */
    if (node_job->killed ||
        (node_job->ending.spared && node_job->uncredited_bytes < LAM_OUTPUT_WINDOW))
        node_job->ending.waited_ms += LOOK_AGAIN_MS;
    lam_node_job_review(node_job);
}

static void end_grace(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct lam_node_job *node_job = context;
    if (node_job->killed)
        return;
    remark(node_job, lam_format("killing what still runs on %s, %d s after %s. -ssi boot_grace "
                                "SECONDS gives it more time",
                                lam_node_label(lamd.universe.self).text, node_job->spec.grace_s,
                                lam_signal_describe(node_job->ending.signal).text));
    /* The signal decides the status, and not our SIGKILL. A node that leaves has its own reason. */
    if (!lamd.leaving)
        lam_node_job_report(node_job, LAM_ROUTE_FAILED,
                            LAM_WIRE(LAM_NUMBER(128 + node_job->ending.signal), LAM_TEXT("")));
    lam_node_job_signal(node_job, SIGKILL);
}

void lam_ending_init(struct lam_node_job *node_job)
{
    node_job->ending.next_look = evtimer_new(lamd.base, look_again, node_job);
    node_job->ending.grace = evtimer_new(lamd.base, end_grace, node_job);
}

void lam_ending_clear(struct lam_node_job *node_job)
{
    event_free(node_job->ending.next_look);
    event_free(node_job->ending.grace);
}

void lam_ending_interrupt(struct lam_node_job *node_job, int signal)
{
    if (node_job->ending.signal)
        return;
    node_job->ending.signal = signal;
    lam_timer_start(node_job->ending.grace, 1000 * node_job->spec.grace_s);
    lam_node_job_signal(node_job, signal);
    lam_node_job_signal(node_job, SIGCONT); /* A stopped rank would neither save nor die. */
    lam_node_job_review(node_job);
}

/* Returns whether any of the ranks' process groups has a member. */
static bool signal_groups(struct lam_node_job *node_job, int signal)
{
    bool found = false;
    for (int i = 0; i < node_job->launched; i++)
        found |= lam_rank_signal(&node_job->ranks[i], signal);
    return found;
}

static bool is_group_of(const struct lam_node_job *node_job, pid_t group)
{
    for (int i = 0; i < node_job->launched; i++)
        if (node_job->ranks[i].has_group && node_job->ranks[i].pid == group)
            return true;
    return false;
}

static bool groups_ignore(const struct lam_node_job *node_job, int signal)
{
    glob_t processes = {0};
    glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &processes);
    bool ignored = true;
    for (size_t i = 0; ignored && i < processes.gl_pathc; i++) {
        pid_t pid = (pid_t)strtol(basename(processes.gl_pathv[i]), NULL, 10);
        if (is_group_of(node_job, getpgid(pid)))
            ignored = lam_process_examine(pid).ignored_signals >> (signal - 1) & 1;
    }
    globfree(&processes);
    return ignored;
}

/* A script dies of the signal at once, while the program that it started is still saving. */
static bool may_be_saving(struct lam_node_job *node_job)
{
    for (int i = 0; i < node_job->launched; i++)
        if (node_job->ranks[i].client && kill(node_job->ranks[i].client->pid, 0) == 0)
            return true;
    /* A shell has its background commands ignore these two, so those will never end. */
    int signal = node_job->ending.signal;
    return signal_groups(node_job, 0) &&
           !((signal == SIGINT || signal == SIGQUIT) && groups_ignore(node_job, signal));
}

static void leave_running(struct lam_node_job *node_job)
{
    char *names = lam_writers_name(node_job);
    if (*names)
        remark(node_job,
               lam_format("the job has ended, but its output is still held on %s by %s. That "
                          "is left running, and what it prints from now on is dropped",
                          lam_node_label(lamd.universe.self).text, names));
    free(names);
    lam_writers_abandon(node_job);
    lam_orphans_spare(node_job);
}

static bool wait_for(struct lam_node_job *node_job, int delay_ms)
{
    if (!evtimer_pending(node_job->ending.next_look, NULL))
        lam_timer_start(node_job->ending.next_look, delay_ms);
    return false;
}

bool lam_ending_review(struct lam_node_job *node_job)
{
    struct lam_node_job_ending *ending = &node_job->ending;
    if (ending->signal && !node_job->killed && may_be_saving(node_job))
        return wait_for(node_job, SAVER_LOOK_MS);
    node_job->killed |= ending->signal != 0;
    if (node_job->killed) {
        bool stragglers = signal_groups(node_job, SIGKILL);
        stragglers |= lam_orphans_kill(node_job);
        return !stragglers || ending->waited_ms >= STRAGGLER_MS ||
               wait_for(node_job, LOOK_AGAIN_MS);
    }
    if (!signal_groups(node_job, 0) && !lam_orphans_exist())
        return true;
    if (!ending->idle)
        lam_node_job_report(node_job, LAM_ROUTE_IDLE, NULL);
    ending->idle = true;
    if (!ending->spared)
        return false;
    if (lam_writers_exist(node_job) && ending->waited_ms < WRITER_MS)
        return wait_for(node_job, LOOK_AGAIN_MS);
    leave_running(node_job);
    return true;
}
