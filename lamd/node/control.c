/* Takes a node job from its launch to its end, as its leader orders and its ranks exit. */
#include "lamd/node/control.h"

#include "liblam/util/process.h"

#include "lamd/core/daemon.h"
#include "lamd/exec/exec_spec.h"
#include "lamd/leader/run.h"
#include "lamd/net/job_messages.h"
#include "lamd/node/debugging.h"
#include "lamd/node/ipc.h"
#include "lamd/node/job.h"
#include "lamd/node/launch.h"
#include "lamd/node/leftovers.h"
#include "lamd/node/names.h"
#include "lamd/node/notice.h"
#include "lamd/node/placement.h"
#include "lamd/node/rank.h"
#include "lamd/node/requests.h"
#include "lamd/node/stdio.h"
#include "lamd/node/strays.h"
#include <assert.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Ranks per turn of the loop, so that a large job holds up no other. */
enum { LAUNCH_BATCH = 8 };

/* A daemon that ends by itself tells a leader on another node nothing, and that leader then finds
 * the node lost. So it takes no killed rank for one that ended well, and restarts nothing here.
 * The exception is a draining daemon that leads runs too. It waits for those to end, so two such
 * daemons with ranks on each other's nodes would wait for ever. */
static void report_done(struct lam_node_job *node_job)
{
    if (node_job->leader != lamd.universe.self) {
        if (lamd.state == LAM_DAEMON_HALTING_NODE ||
            (lamd.state == LAM_DAEMON_DRAINING && lam_list_empty(&lam_runs)))
            return;
        if (lamd.state == LAM_DAEMON_HALTING_UNIVERSE)
            lam_node_job_report(node_job, LAM_TO_LEADER_HALTED, NULL);
    }
    lam_node_job_report(node_job, LAM_TO_LEADER_DONE, NULL);
}

static void clear_shared_memory(struct lam_node_job *node_job)
{
    for (int part = 0; part < LAM_SHARED_PARTS; part++) {
        lam_ipc_clear(&node_job->ipc[part]);
        node_job->ipc[part] = (struct lam_ipc){0};
    }
}

static void destroy(struct lam_node_job *node_job)
{
    lam_node_job_advance(node_job, LAM_NODE_JOB_ON_DONE, "none is left on this node");
    assert(node_job->state == LAM_NODE_JOB_ENDED && node_job->running == 0);
    for (int i = 0; i < node_job->size; i++)
        lam_rank_clear(&node_job->ranks[i]);
    lam_input_close(&node_job->input);
    clear_shared_memory(node_job);
    lam_placement_clear(&node_job->placement);
    lam_names_withdraw(node_job->id);
    if (node_job->job_page)
        munmap(node_job->job_page, lam_job_page_bytes(node_job->spec.size, node_job->size));
    if (node_job->job_page_file >= 0)
        close(node_job->job_page_file);
    report_done(node_job);
    event_free(node_job->launcher);
    lam_strays_destroy(node_job->strays);
    event_free(node_job->grace);
    event_free(node_job->next_look);
    event_free(node_job->singleton_gone);
    lam_list_remove(&node_job->link);
    lam_wire_destroy(&node_job->stored);
    free(node_job->ranks);
    free(node_job);
    lam_daemon_review();
}

/* Destroys the node job if its ranks have ended, and nothing else is left to wait for. */
static void review(struct lam_node_job *node_job)
{
    /* A group that has emptied must be noticed before its id can pass to another process. */
    for (int i = 0; i < node_job->launched; i++)
        if (!node_job->ranks[i].running)
            lam_rank_signal(&node_job->ranks[i], 0);
    bool more_to_launch =
        node_job->launched < node_job->size && node_job->state != LAM_NODE_JOB_KILLED;
    if (node_job->running == 0 && !more_to_launch && lam_leftovers_settle(node_job))
        destroy(node_job);
}

static void look_again(evutil_socket_t unused, short what, void *node_job)
{
    (void)unused, (void)what;
    lam_leftovers_count_wait(node_job);
    review(node_job);
}

/* A rank that is still to start gets the signal once it has. */
static void signal_ranks(struct lam_node_job *node_job, int signal)
{
    for (int i = 0; i < node_job->launched; i++)
        lam_rank_signal(&node_job->ranks[i], signal);
    if (signal == SIGCONT)
        sigdelset(&node_job->pending_signals, SIGSTOP);
    else
        sigaddset(&node_job->pending_signals, signal);
}

/* This may destroy the node job. */
static void kill_ranks(struct lam_node_job *node_job, const char *cause)
{
    lam_node_job_advance(node_job, LAM_NODE_JOB_ON_KILL, cause);
    signal_ranks(node_job, SIGKILL);
    event_del(node_job->launcher);
    lam_exec_spec_clear(&node_job->exec);
    review(node_job);
}

/* Asks the ranks to end, and kills them after the job's grace. This may destroy the node job. */
static void interrupt_ranks(struct lam_node_job *node_job, int signal, const char *cause)
{
    if (!lam_node_job_advance(node_job, LAM_NODE_JOB_ON_INTERRUPT, cause))
        return;
    node_job->interrupt = signal;
    lam_timer_start(node_job->grace, 1000 * node_job->spec.grace_s);
    signal_ranks(node_job, signal);
    signal_ranks(node_job, SIGCONT); /* A stopped rank would neither save nor die. */
    review(node_job);
}

static void end_grace(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct lam_node_job *node_job = context;
    if (node_job->state != LAM_NODE_JOB_INTERRUPTED)
        return;
    lam_node_job_remark(node_job,
                        lam_format("killing what still runs on %s, %d s after %s. -ssi boot_grace "
                                   "SECONDS gives it more time",
                                   lam_node_label(lamd.universe.self).text, node_job->spec.grace_s,
                                   lam_signal_describe(node_job->interrupt).text));
    /* The signal decides the status, and not our SIGKILL. A draining node has given its reason. */
    if (lamd.state != LAM_DAEMON_DRAINING)
        lam_node_job_report(node_job, LAM_TO_LEADER_FAILED,
                            LAM_WIRE(LAM_NUMBER(128 + node_job->interrupt), LAM_TEXT("")));
    kill_ranks(node_job, "their grace is over");
}

static void note_end(struct lam_rank *rank, int wait_status)
{
    struct lam_node_job *node_job = rank->node_job;
    struct lam_rank_end end = {
        rank->number, lam_node_self()->id,           rank->pid,
        wait_status,  (int32_t)lam_rank_phase(rank), lam_rank_page_entry(rank)->initialized};
    assert(rank->running && node_job->running > 0);
    rank->running = false;
    node_job->running--;
    lam_rank_ended(rank);
    /* In a halt the leader names the cause, which is not that we killed the rank. */
    if (lam_daemon_is_halting())
        return;
    lam_node_job_report(node_job, LAM_TO_LEADER_RANK_ENDED,
                        LAM_WIRE(LAM_RAW(end), LAM_TEXT(rank->stack)));
    lam_node_job_review_fence(node_job);
}

static void end_singleton(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct lam_node_job *node_job = context;
    assert(node_job->spec.adopted);
    note_end(&node_job->ranks[0], 0);
    review(node_job);
}

void lam_node_jobs_reap(void)
{
    int wait_status;
    for (pid_t pid; (pid = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
        struct lam_rank *rank = lam_node_jobs_find_child(pid);
        if (rank)
            note_end(rank, wait_status);
    }
    LAM_LIST_EACH(node_job, &lam_node_jobs, struct lam_node_job, link)
        review(node_job);
}

static void send_pending_signals(struct lam_node_job *node_job, int first)
{
    for (int signal = 1; signal < NSIG; signal++)
        for (int i = first;
             sigismember(&node_job->pending_signals, signal) > 0 && i < node_job->launched; i++)
            lam_rank_signal(&node_job->ranks[i], signal);
}

static void launch_some(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct lam_node_job *node_job = context;
    assert(node_job->state == LAM_NODE_JOB_LAUNCHING ||
           node_job->state == LAM_NODE_JOB_INTERRUPTED);
    int first = node_job->launched;
    int rc = lam_launch_ranks(node_job, LAM_MIN(LAUNCH_BATCH, node_job->size - first));
    send_pending_signals(node_job, first);
    if (rc < 0) {
        kill_ranks(node_job, "one of them could not start");
    } else if (node_job->launched == node_job->size) {
        lam_exec_spec_clear(&node_job->exec);
        lam_node_job_advance(node_job, LAM_NODE_JOB_ON_STARTED, "all have started on this node");
        lam_node_job_report(node_job, LAM_TO_LEADER_STARTED, NULL);
    } else if (!node_job->exec.loader) {
        lam_timer_start(node_job->launcher, 0);
    }
}

static void create(uint64_t id, int leader, struct lam_wire *message)
{
    struct lam_node_job *node_job = lam_allocate(1, sizeof *node_job);
    node_job->id = id;
    node_job->leader = leader;
    node_job->job_page_file = -1;
    node_job->launcher = evtimer_new(lamd.base, launch_some, node_job);
    node_job->grace = evtimer_new(lamd.base, end_grace, node_job);
    node_job->next_look = evtimer_new(lamd.base, look_again, node_job);
    node_job->singleton_gone = evtimer_new(lamd.base, end_singleton, node_job);
    lam_list_append(&lam_node_jobs, &node_job->link);
    lam_wire_get_raw(message, &node_job->cpus, sizeof node_job->cpus);
    if (leader != lamd.universe.self || CPU_COUNT(&node_job->cpus) == 0)
        sched_getaffinity(0, sizeof node_job->cpus, &node_job->cpus);
    node_job->stored = lam_wire_copy(message);
    lam_job_code(&node_job->stored, &node_job->spec);

    for (int rank = 0; rank < node_job->spec.size; rank++)
        node_job->size += node_job->spec.nodes[rank] == lam_node_self()->id;
    node_job->ranks = lam_allocate(node_job->size, sizeof *node_job->ranks);
    for (int rank = 0, local = 0; rank < node_job->spec.size; rank++)
        if (node_job->spec.nodes[rank] == lam_node_self()->id)
            lam_rank_init(&node_job->ranks[local++], node_job, rank);
    if (lam_launch_prepare(node_job) == 0) {
        launch_some(-1, 0, node_job);
        return;
    }
    lam_node_job_advance(node_job, LAM_NODE_JOB_ON_KILL, "this node cannot hold them");
    destroy(node_job);
}

static void begin_next_round(struct lam_node_job *node_job)
{
    clear_shared_memory(node_job);
    node_job->expects_all = false;
    lam_names_withdraw(node_job->id);
    for (int i = 0; i < node_job->size; i++)
        lam_rank_begin_next_round(&node_job->ranks[i]);
}

static void end_fence(struct lam_node_job *node_job)
{
    for (int i = 0; i < node_job->size; i++)
        if (node_job->ranks[i].events)
            lam_link_send(node_job->ranks[i].events, LAM_FENCE_DONE, NULL);
}

static void take_signal(struct lam_node_job *node_job, int signal)
{
    if (signal == SIGKILL)
        kill_ranks(node_job, "their leader has asked for that");
    else if (!lam_debugging_take_signal(node_job, signal))
        signal_ranks(node_job, signal);
}

void lam_node_jobs_on_message(int source, struct lam_wire *message)
{
    uint64_t id = lam_wire_get_number(message);
    enum lam_to_node type = lam_wire_get_int(message);
    struct lam_node_job *node_job = lam_node_jobs_find(id);
    if (!node_job && type != LAM_TO_NODE_LAUNCH)
        return;
    switch (type) {
    case LAM_TO_NODE_LAUNCH:
        /* If this daemon is ending, the leader learns of that as the loss of the node. */
        if (!node_job && lam_daemon_takes_jobs())
            create(id, source, message);
        break;
    case LAM_TO_NODE_SIGNAL:
        take_signal(node_job, lam_wire_get_int(message));
        break;
    case LAM_TO_NODE_INTERRUPT:
        interrupt_ranks(node_job, lam_wire_get_int(message), "their leader has asked for that");
        break;
    case LAM_TO_NODE_SPARE:
        lam_node_job_advance(node_job, LAM_NODE_JOB_ON_SPARE, "the job has ended well");
        review(node_job);
        break;
    case LAM_TO_NODE_INPUT:
        lam_input_take(&node_job->input, message);
        break;
    case LAM_TO_NODE_CREDIT:
        lam_output_credit(node_job, (size_t)lam_wire_get_number(message));
        break;
    case LAM_TO_NODE_FENCE_DONE:
        end_fence(node_job);
        break;
    case LAM_TO_NODE_NEXT_ROUND:
        begin_next_round(node_job);
        break;
    case LAM_TO_NODE_NOTICE:
        lam_notice_deliver(node_job, message);
        break;
    }
}

void lam_node_jobs_take_abort(struct lam_client *client, struct lam_wire *request)
{
    /* If a peer's death is what this rank complains of, that death should be reported first. */
    lam_node_jobs_reap();
    struct lam_rank *rank = lam_node_jobs_read_rank(request);
    int status = lam_wire_get_int(request);
    if (!rank) {
        lam_link_refuse(client->link, "the job has ended");
        return;
    }
    lam_node_job_blame(rank, LAM_TO_LEADER_FAILED, status, lam_wire_get_text(request));
    lam_link_send(client->link, LAM_REPLY, NULL);
}

void lam_node_jobs_lose_node(int slot)
{
    LAM_LIST_EACH(node_job, &lam_node_jobs, struct lam_node_job, link)
        if (node_job->leader == slot)
            kill_ranks(node_job, "the node of their leader and mpirun was lost");
}

void lam_node_jobs_kill(const char *cause)
{
    LAM_LIST_EACH(node_job, &lam_node_jobs, struct lam_node_job, link)
        kill_ranks(node_job, cause);
}

void lam_node_jobs_drain(const char *cause)
{
    LAM_LIST_EACH(node_job, &lam_node_jobs, struct lam_node_job, link) {
        lam_node_job_report(node_job, LAM_TO_LEADER_DRAINING, NULL);
        interrupt_ranks(node_job, SIGTERM, cause);
    }
}
