/* Kills, awaits or spares what ranks leave behind. */
#include "lamd/node/leftovers.h"

#include "liblam/util/process.h"

#include "lamd/core/daemon.h"
#include "lamd/node/orphans.h"
#include "lamd/node/writers.h"
#include <assert.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* What a rank left in its process group has been killed, but may be another's to reap. */
    STRAGGLER_MS = 2000,
    WRITER_MS = 5000,
    LOOK_AGAIN_MS = 10, /* No signal tells us that a child has finished an exec. */
    SAVER_LOOK_MS = 100,
};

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
    int signal = node_job->interrupt;
    return signal_groups(node_job, 0) &&
           !((signal == SIGINT || signal == SIGQUIT) && groups_ignore(node_job, signal));
}

static void leave_running(struct lam_node_job *node_job)
{
    char *names = lam_writers_name(node_job);
    if (*names)

        lam_node_job_remark(
            node_job,
            lam_format("the job has ended, but its output is still held on %s by %s. That "
                       "is left running, and what it prints from now on is dropped",
                       lam_node_label(lamd.universe.self).text, names));
    free(names);
    lam_writers_abandon(node_job);
    lam_orphans_spare(node_job);
}

static void look_again_in(struct lam_node_job *node_job, int delay_ms)
{
    if (!evtimer_pending(node_job->next_look, NULL))
        lam_timer_start(node_job->next_look, delay_ms);
}

void lam_leftovers_count_wait(struct lam_node_job *node_job)
{
    /* A writer is not to blame for the time in which mpirun's reader keeps it waiting. */
    bool held_up =
        node_job->state == LAM_NODE_JOB_SPARED && node_job->uncredited_bytes >= LAM_OUTPUT_WINDOW;
    if (!held_up)
        node_job->waited_ms += LOOK_AGAIN_MS;
}

/* These three return as lam_leftovers_settle() does. */

static bool kill_leftovers(struct lam_node_job *node_job)
{
    bool in_groups = signal_groups(node_job, SIGKILL);
    bool orphans = lam_orphans_kill(node_job);
    if ((!in_groups && !orphans) || node_job->waited_ms >= STRAGGLER_MS)
        return true;
    look_again_in(node_job, LOOK_AGAIN_MS);
    return false;
}

static bool let_save(struct lam_node_job *node_job)
{
    if (may_be_saving(node_job)) {
        look_again_in(node_job, SAVER_LOOK_MS);
        return false;
    }
    lam_node_job_advance(node_job, LAM_NODE_JOB_ON_KILL,
                         "they have ended, and what is left is not saving");
    return kill_leftovers(node_job);
}

static bool spare_leftovers(struct lam_node_job *node_job)
{
    if (lam_writers_exist(node_job) && node_job->waited_ms < WRITER_MS) {
        look_again_in(node_job, LOOK_AGAIN_MS);
        return false;
    }
    leave_running(node_job);
    return true;
}

bool lam_leftovers_settle(struct lam_node_job *node_job)
{
    assert(node_job->running == 0 && node_job->state != LAM_NODE_JOB_LAUNCHING);
    if (node_job->state == LAM_NODE_JOB_KILLED)
        return kill_leftovers(node_job);
    if (node_job->state == LAM_NODE_JOB_INTERRUPTED)
        return let_save(node_job);
    if (!signal_groups(node_job, 0) && !lam_orphans_exist())
        return true;
    if (node_job->state == LAM_NODE_JOB_SPARED)
        return spare_leftovers(node_job);
    if (lam_node_job_advance(node_job, LAM_NODE_JOB_ON_LEFTOVERS,
                             "they have ended, but may have left processes"))
        lam_node_job_report(node_job, LAM_TO_LEADER_IDLE, NULL);
    return false;
}
