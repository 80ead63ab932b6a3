/* The daemon's life: start, signals, halt. */
#include "lamd/core/daemon.h"

#include "lamd/leader/run.h"
#include "lamd/net/overlay.h"
#include "lamd/net/route.h"
#include "lamd/node/job.h"
#include "lamd/services/client.h"
#include "liblam/boot/allocation.h"
#include "liblam/util/process.h"
#include "liblam/util/system.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* A halt waits no longer for a rank that the kernel cannot kill, or for a stopped daemon. */
enum { HALT_PATIENCE_MS = 8000, LOOK_AGAIN_MS = 10 };

struct lam_daemon lamd;

static struct event *review_event;
static bool orphaned;
static const char signalled[] = "the daemon of this node was told to end, by a signal";

void lam_timer_start(struct event *timer, int delay_ms)
{
    event_add(timer, &(struct timeval){delay_ms / 1000, delay_ms % 1000 * 1000L});
}

struct lam_node_label lam_node_label(int slot)
{
    struct lam_node_label label;
    const struct lam_node *node = &lamd.universe.nodes[slot];
    snprintf(label.text, sizeof label.text, "n%d (%s)", node->id, node->host);
    return label;
}

static bool has_jobs(void)
{
    return !lam_list_empty(&lam_node_jobs) || !lam_list_empty(&lam_runs);
}

void lam_daemon_halt(bool whole, const char *reason)
{
    if (lamd.halting)
        return;
    lamd.halting = true;
    lamd.halting_all = whole;
    lam_runs_stop(reason);
    lam_node_jobs_kill();
    if (whole)
        lam_overlay_halt();
    event_base_loopexit(lamd.base, &(struct timeval){.tv_sec = HALT_PATIENCE_MS / 1000});
    lam_daemon_review();
}

void lam_daemon_orphan(void)
{
    orphaned = true;
    lam_daemon_review();
}

void lam_daemon_review(void)
{
    event_active(review_event, EV_TIMEOUT, 0);
}

/* When all nodes halt, a run still hears from its node jobs. Otherwise they learn that we are lost.
 */
static bool is_output_delivered(void)
{
    return !(lamd.halting_all && has_jobs()) && lam_overlay_flush() && lam_clients_flush();
}

static void review(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what, (void)context;
    /* A node that failed to join takes only itself away. */
    if (orphaned && (!lamd.universe.temporary || lam_list_empty(&lam_runs)))
        lam_daemon_halt(lamd.universe.self == 0, "the universe's owner has left");
    if (lamd.leaving && !has_jobs() && lam_route_settled())
        lam_daemon_halt(false, signalled);
    if (lamd.halting && lam_list_empty(&lam_node_jobs) && lam_overlay_halted() &&
        lam_route_idle() && is_output_delivered())
        event_base_loopbreak(lamd.base);
    else if (lamd.leaving || lamd.halting)
        lam_timer_start(review_event, LOOK_AGAIN_MS);
}

/* The first signal gives the ranks their grace, and a later one ends it. */
static void take_ending_signal(void)
{
    static int64_t first_ms;
    if (!lamd.leaving) {
        lamd.leaving = true;
        first_ms = lam_clock_ms();
        lam_runs_interrupt(signalled);
        lam_node_jobs_leave();
        lam_daemon_review();
    } else if (lam_clock_ms() - first_ms >= LAM_SIGNAL_ECHO_MS) {
        lam_daemon_halt(false, signalled);
    }
}

static void take_signals(evutil_socket_t descriptor, short what, void *context)
{
    (void)what, (void)context;
    struct signalfd_siginfo signal;
    while (read(descriptor, &signal, sizeof signal) == sizeof signal)
        if (signal.ssi_signo != SIGCHLD)
            take_ending_signal();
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

/* A cleaner may have removed the file, so a job that is running is left to finish. */
static void check_batch_job(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what, (void)context;
    if (!lam_allocation_job_file() && lam_list_empty(&lam_runs))
        lam_daemon_halt(true, "the batch job has ended");
}

void lam_daemon_serve(int owner)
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
    review_event = event_new(lamd.base, -1, 0, review, NULL);
    watch_signals();
    lam_route_start();
    lam_clients_start(owner);
    lam_overlay_start();
    if (lamd.universe.in_batch_job && lamd.universe.self == 0 && !lamd.universe.temporary)
        lam_timer_start(event_new(lamd.base, -1, EV_PERSIST, check_batch_job, NULL), 1000);
    event_base_dispatch(lamd.base);
    lam_runs_abandon();
    lam_clients_flush();
}
