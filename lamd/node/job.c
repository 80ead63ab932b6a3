/* Takes a node job from its launch to its end, as its leader orders and its ranks exit. */
#include "lamd/node/job.h"

#include "lamd/core/daemon.h"
#include "lamd/exec/exec_spec.h"
#include "lamd/leader/run.h"
#include "lamd/node/launch.h"
#include "lamd/node/notice.h"
#include "lamd/services/names.h"
#include "liblam/protocol/round.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Ranks per turn of the loop, so that a large job holds up no other. */
enum { LAUNCH_BATCH = 8 };

struct lam_list lam_node_jobs = {&lam_node_jobs, &lam_node_jobs};

struct lam_node_job *lam_node_jobs_find(uint64_t job)
{
    LAM_LIST_EACH(node_job, &lam_node_jobs, struct lam_node_job, link)
        if (lam_round_belongs(node_job->id, job))
            return node_job;
    return NULL;
}

struct lam_rank *lam_node_jobs_find_rank(uint64_t job, int rank)
{
    struct lam_node_job *node_job = lam_node_jobs_find(job);
    if (!node_job || !node_job->job_page || rank < 0 || rank >= node_job->spec.size ||
        node_job->spec.nodes[rank] != lam_node_self()->id)
        return NULL;
    return &node_job->ranks[lam_job_page_places(node_job->job_page)[rank].local_rank];
}

void lam_node_job_report(struct lam_node_job *node_job, enum lam_route_message type,
                         struct lam_wire *rest)
{
    lam_route_send(node_job->leader, type, LAM_WIRE(LAM_NUMBER(node_job->id), LAM_REST(rest)));
    lam_wire_destroy(rest);
}

void lam_node_job_blame(struct lam_rank *rank, enum lam_route_message type, int status,
                        const char *reason)
{
    char *whole = lam_format("rank %d on %s: %s", rank->number,
                             lam_node_label(lamd.universe.self).text, reason);
    lam_node_job_report(rank->node_job, type, LAM_WIRE(LAM_NUMBER(status), LAM_TEXT(whole)));
    free(whole);
}

/* The leader of a node that goes away alone learns of that as a loss, so it takes no killed rank
 * for one that ended well, and restarts nothing here. But two nodes that each have a run on the
 * other must not wait for each other to go. */
static void report_done(struct lam_node_job *node_job)
{
    bool away = node_job->leader != lamd.universe.self;
    if (away && lamd.halting_all)
        lam_node_job_report(node_job, LAM_ROUTE_HALTED, NULL);
    else if (away && (lamd.halting || (lamd.leaving && lam_list_empty(&lam_runs))))
        return;
    lam_node_job_report(node_job, LAM_ROUTE_DONE, NULL);
}

static void destroy(struct lam_node_job *node_job)
{
    for (int i = 0; i < node_job->size; i++)
        lam_rank_clear(&node_job->ranks[i]);
    lam_input_close(&node_job->input);
    lam_ipc_clear(&node_job->ipc);
    lam_placement_clear(&node_job->placement);
    lam_names_withdraw(node_job->id);
    if (node_job->job_page)
        munmap(node_job->job_page, lam_job_page_bytes(node_job->spec.size, node_job->size));
    if (node_job->job_page_file >= 0)
        close(node_job->job_page_file);
    report_done(node_job);
    event_free(node_job->launcher);
    lam_ending_clear(node_job);
    lam_list_remove(&node_job->link);
    lam_wire_destroy(&node_job->stored);
    free(node_job->ranks);
    free(node_job);
    lam_daemon_review();
}

void lam_node_job_review(struct lam_node_job *node_job)
{
    /* A group that has emptied must be noticed before its id can pass to a stranger. */
    for (int i = 0; i < node_job->launched; i++)
        if (!node_job->ranks[i].running)
            lam_rank_signal(&node_job->ranks[i], 0);
    bool over =
        node_job->running == 0 && (node_job->killed || node_job->launched == node_job->size);
    if (over && lam_ending_review(node_job))
        destroy(node_job);
}

void lam_node_job_review_fence(struct lam_node_job *node_job)
{
    bool entered = false;
    for (const struct lam_rank *rank = node_job->ranks; rank < node_job->ranks + node_job->size;
         rank++) {
        if (!rank->fenced && !(rank->ended && node_job->spec.tolerant))
            return;
        entered |= rank->fenced;
    }
    for (int i = 0; i < node_job->size; i++)
        node_job->ranks[i].fenced = false;
    if (entered)
        lam_node_job_report(node_job, LAM_ROUTE_FENCED, NULL);
}

static void note_end(struct lam_rank *rank, int wait_status)
{
    struct lam_node_job *node_job = rank->node_job;
    struct lam_rank_end end = {
        rank->number, lam_node_self()->id,           rank->pid,
        wait_status,  (int32_t)lam_rank_phase(rank), lam_rank_page_entry(rank)->initialized};
    rank->running = false;
    node_job->running--;
    lam_rank_ended(rank);
    /* In a halt the leader names the cause, which is not that we killed the rank. */
    if (lamd.halting)
        return;
    lam_node_job_report(node_job, LAM_ROUTE_RANK_ENDED,
                        LAM_WIRE(LAM_RAW(end), LAM_TEXT(rank->stack)));
    lam_node_job_review_fence(node_job);
}

void lam_node_job_end_rank(struct lam_rank *rank, int wait_status)
{
    note_end(rank, wait_status);
    lam_node_job_review(rank->node_job);
}

struct lam_rank *lam_node_jobs_find_child(pid_t pid)
{
    LAM_LIST_EACH(node_job, &lam_node_jobs, struct lam_node_job, link)
        for (int i = 0; i < node_job->launched; i++)
            if (node_job->ranks[i].running && node_job->ranks[i].pid == pid)
                return &node_job->ranks[i];
    return NULL;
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
        lam_node_job_review(node_job);
}

void lam_node_job_signal(struct lam_node_job *node_job, int signal)
{
    for (int i = 0; i < node_job->launched; i++)
        lam_rank_signal(&node_job->ranks[i], signal);
    if (signal == SIGCONT)
        sigdelset(&node_job->owed, SIGSTOP);
    else
        sigaddset(&node_job->owed, signal);
    if (signal == SIGKILL) {
        if (!node_job->killed)
            node_job->ending.waited_ms = 0;
        node_job->killed = true;
        event_del(node_job->launcher);
        lam_exec_spec_clear(&node_job->exec);
        lam_node_job_review(node_job);
    }
}

static void send_owed_signals(struct lam_node_job *node_job, int first)
{
    for (int signal = 1; signal < NSIG; signal++)
        for (int i = first; sigismember(&node_job->owed, signal) > 0 && i < node_job->launched; i++)
            lam_rank_signal(&node_job->ranks[i], signal);
}

static void launch_some(evutil_socket_t unused, short what, void *context)
{
    (void)unused, (void)what;
    struct lam_node_job *node_job = context;
    int first = node_job->launched;
    int rc = lam_launch_ranks(node_job, LAM_MIN(LAUNCH_BATCH, node_job->size - first));
    send_owed_signals(node_job, first);
    if (rc < 0) {
        lam_node_job_signal(node_job, SIGKILL);
    } else if (node_job->launched == node_job->size) {
        lam_exec_spec_clear(&node_job->exec);
        lam_node_job_report(node_job, LAM_ROUTE_STARTED, NULL);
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
    lam_ending_init(node_job);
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
    if (lam_launch_prepare(node_job) < 0)
        destroy(node_job);
    else
        launch_some(-1, 0, node_job);
}

static void begin_next_round(struct lam_node_job *node_job)
{
    lam_ipc_clear(&node_job->ipc);
    node_job->ipc = (struct lam_ipc){0};
    node_job->expects_all = false;
    lam_names_withdraw(node_job->id);
    for (int i = 0; i < node_job->size; i++)
        lam_rank_begin_next_round(&node_job->ranks[i]);
}

void lam_node_jobs_on_message(int source, enum lam_route_message type, struct lam_wire *message)
{
    uint64_t id = lam_wire_get_number(message);
    struct lam_node_job *node_job = lam_node_jobs_find(id);
    if (type == LAM_ROUTE_LAUNCH && !node_job && !lamd.halting && !lamd.leaving)
        create(id, source, message);
    if (!node_job)
        return;
    if (type == LAM_ROUTE_SIGNAL)
        lam_node_job_signal(node_job, lam_wire_get_int(message));
    if (type == LAM_ROUTE_INTERRUPT)
        lam_ending_interrupt(node_job, lam_wire_get_int(message));
    if (type == LAM_ROUTE_SPARE) {
        node_job->ending.spared = true;
        lam_node_job_review(node_job);
    }
    if (type == LAM_ROUTE_NEXT_ROUND)
        begin_next_round(node_job);
    if (type == LAM_ROUTE_INPUT)
        lam_input_take(&node_job->input, message);
    if (type == LAM_ROUTE_NOTICE)
        lam_notice_deliver(node_job, message);
    if (type == LAM_ROUTE_CREDIT)
        lam_output_credit(node_job, (size_t)lam_wire_get_number(message));
    for (int i = 0; type == LAM_ROUTE_FENCE_DONE && i < node_job->size; i++)
        if (node_job->ranks[i].events)
            lam_link_send(node_job->ranks[i].events, LAM_FENCE_DONE, NULL);
}

void lam_node_jobs_lose_node(int slot)
{
    LAM_LIST_EACH(node_job, &lam_node_jobs, struct lam_node_job, link)
        if (node_job->leader == slot)
            lam_node_job_signal(node_job, SIGKILL);
}

void lam_node_jobs_kill(void)
{
    LAM_LIST_EACH(node_job, &lam_node_jobs, struct lam_node_job, link)
        lam_node_job_signal(node_job, SIGKILL);
}

void lam_node_jobs_leave(void)
{
    LAM_LIST_EACH(node_job, &lam_node_jobs, struct lam_node_job, link) {
        lam_node_job_report(node_job, LAM_ROUTE_LEAVING, NULL);
        lam_ending_interrupt(node_job, SIGTERM);
    }
}
