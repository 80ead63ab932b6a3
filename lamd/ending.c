/* Gives interrupted ranks their grace, and kills, awaits or spares what ranks leave behind. */
#include "lamd/ending.h"

#include "lamd/crew.h"
#include "lamd/daemon.h"
#include "lamd/holders.h"
#include "lamd/strays.h"
#include "liblam/protocol/note.h"
#include "liblam/util/process.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* What a rank left in its process group has been killed, but may be a stranger's to reap. */
    STRAGGLER_MS = 2000,
    HOLDER_MS = 5000,
    LOOK_AGAIN_MS = 10, /* No signal tells us that a child has finished an exec. */
    SAVER_LOOK_MS = 100,
};

/* Has mpirun print `text`, which this frees. */
static void remark(struct lam_crew *crew, char *text)
{
    lam_crew_report(crew, LAM_ROUTE_NOTE, LAM_WIRE(LAM_NUMBER(LAM_NOTE_REMARK), LAM_TEXT(text)));
    free(text);
}

static void look_again(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct lam_crew *crew = context;
    /* A holder is not to blame for the time in which mpirun's reader keeps it waiting. */
    if (crew->killed || (crew->ending.spared && crew->uncredited_bytes < LAM_OUTPUT_WINDOW))
        crew->ending.waited_ms += LOOK_AGAIN_MS;
    lam_crew_review(crew);
}

static void end_grace(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct lam_crew *crew = context;
    if (crew->killed)
        return;
    remark(crew, lam_format("killing what still runs on %s, %d s after %s. -ssi boot_grace "
                            "SECONDS gives it more time",
                            lam_node_label(lamd.universe.self).text, crew->job.grace_s,
                            lam_signal_describe(crew->ending.signal).text));
    /* The signal decides the status, and not our SIGKILL. A node that leaves has its own reason. */
    if (!lamd.leaving)
        lam_crew_report(crew, LAM_ROUTE_FAILED,
                        LAM_WIRE(LAM_NUMBER(128 + crew->ending.signal), LAM_TEXT("")));
    lam_crew_signal(crew, SIGKILL);
}

void lam_ending_init(struct lam_crew *crew)
{
    crew->ending.next_look = evtimer_new(lamd.base, look_again, crew);
    crew->ending.grace = evtimer_new(lamd.base, end_grace, crew);
}

void lam_ending_clear(struct lam_crew *crew)
{
    event_free(crew->ending.next_look);
    event_free(crew->ending.grace);
}

void lam_ending_interrupt(struct lam_crew *crew, int signal)
{
    if (crew->ending.signal)
        return;
    crew->ending.signal = signal;
    lam_timer_start(crew->ending.grace, 1000 * crew->job.grace_s);
    lam_crew_signal(crew, signal);
    lam_crew_signal(crew, SIGCONT); /* A stopped rank would neither save nor die. */
    lam_crew_review(crew);
}

/* Returns whether any of the ranks' process groups has a member. */
static bool signal_groups(struct lam_crew *crew, int signal)
{
    bool found = false;
    for (int i = 0; i < crew->launched; i++)
        found |= lam_rank_signal(&crew->ranks[i], signal);
    return found;
}

static bool is_group_of(const struct lam_crew *crew, pid_t group)
{
    for (int i = 0; i < crew->launched; i++)
        if (crew->ranks[i].has_group && crew->ranks[i].pid == group)
            return true;
    return false;
}

static bool groups_ignore(const struct lam_crew *crew, int signal)
{
    glob_t processes = {0};
    glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &processes);
    bool ignored = true;
    for (size_t i = 0; ignored && i < processes.gl_pathc; i++) {
        pid_t pid = (pid_t)strtol(basename(processes.gl_pathv[i]), NULL, 10);
        if (is_group_of(crew, getpgid(pid)))
            ignored = lam_process_examine(pid).ignored_signals >> (signal - 1) & 1;
    }
    globfree(&processes);
    return ignored;
}

/* A script dies of the signal at once, while the program that it started is still saving. */
static bool may_be_saving(struct lam_crew *crew)
{
    for (int i = 0; i < crew->launched; i++)
        if (crew->ranks[i].client && kill(crew->ranks[i].client->pid, 0) == 0)
            return true;
    /* A shell has its background commands ignore these two, so those will never end. */
    int signal = crew->ending.signal;
    return signal_groups(crew, 0) &&
           !((signal == SIGINT || signal == SIGQUIT) && groups_ignore(crew, signal));
}

static void leave_running(struct lam_crew *crew)
{
    char *names = lam_holders_name(crew);
    if (*names)
        remark(crew, lam_format("the job has ended, but its output is still held on %s by %s. That "
                                "is left running, and what it prints from now on is dropped",
                                lam_node_label(lamd.universe.self).text, names));
    free(names);
    lam_holders_abandon(crew);
    lam_strays_spare(crew);
}

static bool wait_for(struct lam_crew *crew, int delay_ms)
{
    if (!evtimer_pending(crew->ending.next_look, NULL))
        lam_timer_start(crew->ending.next_look, delay_ms);
    return false;
}

bool lam_ending_review(struct lam_crew *crew)
{
    struct lam_crew_ending *ending = &crew->ending;
    if (ending->signal && !crew->killed && may_be_saving(crew))
        return wait_for(crew, SAVER_LOOK_MS);
    crew->killed |= ending->signal != 0;
    if (crew->killed) {
        bool stragglers = signal_groups(crew, SIGKILL);
        stragglers |= lam_strays_kill(crew);
        return !stragglers || ending->waited_ms >= STRAGGLER_MS || wait_for(crew, LOOK_AGAIN_MS);
    }
    if (!signal_groups(crew, 0) && !lam_strays_exist())
        return true;
    if (!ending->idle)
        lam_crew_report(crew, LAM_ROUTE_IDLE, NULL);
    ending->idle = true;
    if (!ending->spared)
        return false;
    if (lam_holders_exist(crew) && ending->waited_ms < HOLDER_MS)
        return wait_for(crew, LOOK_AGAIN_MS);
    leave_running(crew);
    return true;
}
