/* Starts the daemon's parts, acts on each change of its state, and decides when it may exit. */
#include "lamd/lifecycle.h"

#include "liblam/boot/allocation.h"
#include "liblam/util/process.h"
#include "liblam/util/system.h"

#include "lamd/clients.h"
#include "lamd/core/daemon.h"
#include "lamd/core/log.h"
#include "lamd/dispatch.h"
#include "lamd/leader/ending.h"
#include "lamd/leader/run.h"
#include "lamd/net/neighbours.h"
#include "lamd/net/overlay.h"
#include "lamd/net/route.h"
#include "lamd/node/control.h"
#include "lamd/node/job.h"
#include <assert.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* A halt waits no longer for a rank that the kernel cannot kill, or for a stopped daemon. */
enum { HALT_PATIENCE_MS = 8000, LOOK_AGAIN_MS = 10 };

static const char signalled[] = "the daemon of this node was told to end, by a signal";

static void begin_halt(const char *cause)
{
    lam_runs_stop(cause);
    lam_node_jobs_kill(cause);
    if (lamd.state == LAM_DAEMON_HALTING_UNIVERSE)
        lam_overlay_halt();
    else
        lam_overlay_say_goodbye(cause);
    event_base_loopexit(lamd.base, &(struct timeval){.tv_sec = HALT_PATIENCE_MS / 1000});
}

static void on_transition(enum lam_daemon_state previous, const char *cause)
{
    if (previous == LAM_DAEMON_JOINING)
        lam_clients_tell_owner(lam_daemon_is_halting() ? cause : NULL);
    if (lamd.state == LAM_DAEMON_DRAINING) {
        lam_runs_stop_with_grace(cause);
        lam_node_jobs_drain(cause);
    } else if (lam_daemon_is_halting()) {
        begin_halt(cause);
    }
    lam_daemon_review();
}

static bool has_jobs(void)
{
    return !lam_list_empty(&lam_node_jobs) || !lam_list_empty(&lam_runs);
}

static bool may_exit(void)
{
    assert(lam_daemon_is_halting());
    if (!lam_list_empty(&lam_node_jobs) || !lam_overlay_halted() || !lam_route_idle())
        return false;
    /* When all nodes halt, a run still gets the last output of its other nodes, for as long as
     * there is a link to bring it. When only this one does, those nodes learn that it is lost, and
     * send no more. */
    if (lamd.state == LAM_DAEMON_HALTING_UNIVERSE && !lam_list_empty(&lam_runs)) {
        if (!lam_list_empty(&lam_neighbours))
            return false;
        lam_runs_abandon();
    }
    return lam_neighbours_flush() && lam_clients_flush();
}

static void review(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what, (void)context;
    /* The first node takes the universe with it. Any other has failed to join, and goes alone. */
    if (!lam_clients_is_wanted() && (!lamd.universe.temporary || lam_list_empty(&lam_runs)))
        lam_daemon_advance(lamd.universe.self == 0 ? LAM_DAEMON_ON_HALT_UNIVERSE
                                                   : LAM_DAEMON_ON_HALT_NODE,
                           "the universe's owner has left");
    if (lamd.state == LAM_DAEMON_DRAINING && !has_jobs() && lam_route_settled())
        lam_daemon_advance(LAM_DAEMON_ON_HALT_NODE, signalled);
    if (lam_daemon_is_halting() && may_exit())
        event_base_loopbreak(lamd.base);
    else if (!lam_daemon_takes_jobs())
        lam_timer_start(lamd.review, LOOK_AGAIN_MS);
}

static void take_ending_signal(const struct signalfd_siginfo *signal)
{
    static int64_t first_ms;
    lam_log((struct lam_log_subject){.name = "daemon"}, "got %s from process %u",
            lam_signal_describe((int)signal->ssi_signo).text, signal->ssi_pid);
    if (lamd.state != LAM_DAEMON_DRAINING)
        first_ms = lam_clock_ms();
    else if (lam_clock_ms() - first_ms < LAM_SIGNAL_ECHO_MS)
        return;
    lam_daemon_advance(LAM_DAEMON_ON_SIGNAL, signalled);
}

static void take_signals(evutil_socket_t descriptor, short what, void *context)
{
    (void)what, (void)context;
    struct signalfd_siginfo signal;
    while (read(descriptor, &signal, sizeof signal) == sizeof signal)
        if (signal.ssi_signo != SIGCHLD)
            take_ending_signal(&signal);
    lam_node_jobs_reap();
}

/* All signals are blocked and none has a handler, which makes vfork() safe. */
static void watch_signals(void)
{
    sigset_t watched;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGTERM);
    sigaddset(&watched, SIGINT);
    int descriptor = signalfd(-1, &watched, SFD_NONBLOCK | SFD_CLOEXEC);
    event_add(event_new(lamd.base, descriptor, EV_READ | EV_PERSIST, take_signals, NULL), NULL);
}

/* The batch system removes the job's file when the job ends. But so may a cleaner of /tmp, so what
 * is running is left to finish while the job's script, which leads its session, is there. */
static void check_batch_job(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what, (void)context;
    if (lam_allocation_job_file())
        return;
    char script = lam_process_examine(lamd.starter_session).state;
    if (lam_list_empty(&lam_runs) || !script || script == 'Z')
        lam_daemon_advance(LAM_DAEMON_ON_HALT_UNIVERSE, "the batch job has ended");
}

void lam_lifecycle_run(int owner)
{
    /* Each rank costs four descriptors. */
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    /* What a rank leaves behind becomes our child, so that we learn of its end. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    /* Bulk output rests for less than a millisecond. */
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
    lamd.base = event_base_new_with_config(config);
    event_config_free(config);
    if (!lamd.base)
        return;
    lamd.on_transition = on_transition;
    lamd.review = event_new(lamd.base, -1, 0, review, NULL);
    watch_signals();
    lam_dispatch_start();
    lam_clients_start(owner);
    lam_overlay_start();
    if (lam_allocation_job_file() && lamd.universe.self == 0 && !lamd.universe.temporary)
        lam_timer_start(event_new(lamd.base, -1, EV_PERSIST, check_batch_job, NULL), 1000);
    event_base_dispatch(lamd.base);
    lam_runs_abandon();
    lam_clients_flush();
}
