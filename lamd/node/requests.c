/* Admits a rank's MPI programs, answers their requests, and clears up after them. */
#include "lamd/node/requests.h"

#include "liblam/util/limits.h"
#include "liblam/util/segment.h"

#include "lamd/core/daemon.h"
#include "lamd/net/job_messages.h"
#include "lamd/node/inspect.h"
#include "lamd/node/ipc.h"
#include "lamd/node/job.h"
#include "lamd/node/notice.h"
#include "lamd/node/store.h"
#include "lamd/node/trace.h"
#include <assert.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WRAPPER_GRACE_MS = 1000 };

/* Under --ft the others take a rank for dead when its wrapper or its program ends, so neither may
 * live on. But once a signal is ending the job, the one that is left may be saving. */
static bool must_die_whole(const struct lam_rank *rank)
{
    return rank->node_job->spec.tolerant && !rank->node_job->interrupt;
}

/* The rank's MPI program has gone without MPI_Finalize, and its wrapper has not followed it. */
static void fail_wrapped_rank(struct lam_rank *rank)
{
    if (must_die_whole(rank))
        lam_rank_signal(rank, SIGKILL);
    else if (!rank->node_job->interrupt)
        lam_node_job_blame(rank, LAM_TO_LEADER_FAILED, EXIT_FAILURE,
                           "the MPI program ended without calling MPI_Finalize, though the command "
                           "that started it is still running");
}

static void on_grace_over(evutil_socket_t unused, short what, void *rank)
{
    (void)unused, (void)what;
    fail_wrapped_rank(rank);
}

void lam_rank_init(struct lam_rank *rank, struct lam_node_job *node_job, int number)
{
    rank->node_job = node_job;
    rank->number = number;
    rank->grace = evtimer_new(lamd.base, on_grace_over, rank);
    lam_list_init(&rank->values);
    lam_list_init(&rank->waiters);
}

static void close_events(void *context, const char *why)
{
    (void)why;
    struct lam_rank *rank = context;
    if (rank->events)
        lam_link_destroy(rank->events);
    rank->events = NULL;
    lam_inspect_lose_rank(rank);
}

static void release_program(struct lam_rank *rank)
{
    if (rank->client)
        rank->client->rank = NULL;
    close_events(rank, NULL);
    lam_store_clear(rank);
    if (rank->node_job->job_page)
        lam_segment_remove_noted(lam_rank_page_entry(rank)->segment_key);
    lam_wire_destroy(&rank->notices);
}

void lam_rank_clear(struct lam_rank *rank)
{
    for (size_t i = 0; i < LAM_LENGTH(rank->outputs); i++)
        lam_output_finish(&rank->outputs[i]);
    release_program(rank);
    event_free(rank->grace);
    free(rank->stack);
}

void lam_rank_ended(struct lam_rank *rank)
{
    rank->ended = true;
    event_del(rank->node_job->singleton_gone);
    event_del(rank->grace);
    if (must_die_whole(rank) && lam_rank_phase(rank) != LAM_PHASE_FINALIZED)
        lam_rank_signal(rank, SIGKILL);
    if (!rank->client)
        lam_store_close(rank);
}

void lam_rank_lose_client(struct lam_rank *rank)
{
    rank->client = NULL;
    lam_store_close(rank);
    if (rank->running && rank->node_job->spec.adopted)
        lam_timer_start(rank->node_job->singleton_gone, 0);
    else if (rank->running && rank->wrapped && lam_rank_phase(rank) == LAM_PHASE_ACTIVE)
        lam_timer_start(rank->grace, WRAPPER_GRACE_MS);
}

static void on_event_reply(void *rank, uint32_t type, struct lam_wire *message)
{
    if (type == LAM_SNAPSHOT)
        lam_inspect_take_snapshot(rank, message);
    if (type == LAM_CRASHED)
        lam_trace_crash(rank, message);
}

static void attach(struct lam_rank *rank, struct lam_client *client)
{
    if (rank->node_job->spec.adopted)
        rank->pid = client->pid;
    event_del(rank->node_job->singleton_gone);
    event_del(rank->grace);
    rank->joined = true;
    rank->wrapped = client->pid != rank->pid;
    rank->client = client;
    client->rank = rank;
}

/* Answers the LAM_JOIN of the rank's client. */
static void admit(struct lam_rank *rank)
{
    static const struct lam_link_events events = {.message = on_event_reply,
                                                  .closed = close_events};
    struct lam_node_job *node_job = rank->node_job;
    assert(rank->client && !rank->events);
    lam_rank_page_entry(rank)->wrapped = rank->wrapped;
    int event_sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, event_sockets) < 0) {
        struct lam_error error;
        lam_error_errno(&error, "the daemon cannot make a socket");
        lam_link_refuse(rank->client->link, error.text);
        return;
    }
    evutil_make_socket_nonblocking(event_sockets[0]);
    rank->events = lam_link_create(event_sockets[0], LAM_LINK_PLAIN, &events, rank);
    lam_link_pass(rank->client->link, lam_job_program_of(&node_job->spec, rank->number),
                  (int[]){node_job->job_page_file, event_sockets[1]}, LAM_CHANNEL_PASSED);
    close(event_sockets[1]);
    lam_notice_catch_up(rank);
}

/* The rank's last MPI program has finalized, and `client` is its next. */
static void rejoin(struct lam_rank *rank, struct lam_client *client)
{
    release_program(rank);
    struct lam_rank_entry *entry = lam_rank_page_entry(rank);
    bool initialized = entry->initialized;
    *entry = (struct lam_rank_entry){
        .round = entry->round + 1,
        .records[0] = {.state = LAM_RECORD_WAITING,
                       .wait = {"MPI_Init", .peer = LAM_RECORD_NONE,
                                .peer_world_rank = LAM_RECORD_NONE, .tag = LAM_RECORD_NONE}}};
    attach(rank, client);
    rank->rejoined = true;
    lam_node_job_report(rank->node_job, LAM_TO_LEADER_REJOINED,
                        LAM_WIRE(LAM_NUMBER(rank->number), LAM_NUMBER(initialized)));
}

void lam_rank_begin_next_round(struct lam_rank *rank)
{
    if (rank->rejoined && rank->client) {
        lam_rank_page_entry(rank)->records[0] = (struct lam_record){0};
        admit(rank);
    }
    rank->rejoined = false;
}

void lam_rank_join(struct lam_client *client, struct lam_wire *request)
{
    struct lam_rank *rank = lam_node_jobs_read_rank(request);
    bool active = rank && lam_rank_phase(rank) == LAM_PHASE_ACTIVE;
    if (active && rank->client && kill(rank->client->pid, 0) == 0) {
        /* Another process is this rank already. */
        lam_link_send(client->link, LAM_REPLY, LAM_WIRE(LAM_NUMBER(-1)));
    } else if (!rank || (rank->joined && rank->ended)) {
        lam_link_refuse(client->link, "the job that started this process has ended");
    } else if (active) {
        /* A singleton has no wrapper, and ends when its connection closes. */
        if (!rank->node_job->spec.adopted)
            fail_wrapped_rank(rank);
        lam_link_refuse(client->link, "this rank's last MPI program did not call MPI_Finalize");
    } else if (rank->joined) {
        rejoin(rank, client);
    } else {
        attach(rank, client);
        admit(rank);
    }
}

/* Whether every rank was started as the program that now asks. If another command came between, it
 * may put any rank in a container. */
static bool runs_only(const struct lam_job *job, const char *program)
{
    for (int i = 0; i < job->program_count; i++)
        if (strcmp(job->programs[i].arguments[0], program) != 0)
            return false;
    return true;
}

void lam_rank_share(struct lam_client *client, struct lam_wire *request)
{
    struct lam_node_job *node_job = client->rank->node_job;
    bool for_sides = lam_wire_get_number(request) == LAM_FOR_SIDE_ENGINES;
    struct lam_ipc_wish wish;
    wish.wished_bytes = (size_t)lam_wire_get_number(request);
    wish.least_bytes = (size_t)lam_wire_get_number(request);
    wish.budget_bytes = (size_t)lam_wire_get_number(request);
    wish.semaphores = lam_wire_get_number(request) ? node_job->size : 0;
    wish.may_be_isolated = lam_wire_get_number(request) != lam_namespace_id("ipc");
    wish.may_be_isolated |=
        !*node_job->spec.images && !runs_only(&node_job->spec, lam_wire_get_text(request));
    struct lam_ipc *ipc = &node_job->ipc[for_sides ? LAM_FOR_SIDE_ENGINES : LAM_FOR_FIRST_ENGINE];
    struct lam_error error;
    if (lam_ipc_provide(ipc, &wish, &error) < 0)
        lam_link_refuse(client->link, error.text);
    else if (ipc->kind == LAM_IPC_NONE)
        lam_link_send(client->link, LAM_REPLY, LAM_WIRE(LAM_NUMBER(0), LAM_TEXT(ipc->why_none)));
    else if (ipc->kind == LAM_IPC_FILE)
        lam_link_pass(client->link, (int64_t)ipc->bytes, &ipc->file, 1);
    else
        lam_link_send(
            client->link, LAM_REPLY,
            LAM_WIRE(LAM_NUMBER(ipc->bytes), LAM_NUMBER(ipc->ticket), LAM_NUMBER(ipc->semaphores)));
}

void lam_rank_expect_all(struct lam_client *client, struct lam_wire *request)
{
    (void)request;
    struct lam_node_job *node_job = client->rank->node_job;
    if (!node_job->expects_all)
        lam_node_job_report(node_job, LAM_TO_LEADER_EXPECT_ALL, NULL);
    node_job->expects_all = true;
}

void lam_rank_expect(struct lam_client *client, struct lam_wire *request)
{
    lam_node_job_report(client->rank->node_job, LAM_TO_LEADER_EXPECT, LAM_WIRE(LAM_REST(request)));
    lam_link_send(client->link, LAM_REPLY, NULL);
}

void lam_rank_fence(struct lam_client *client, struct lam_wire *request)
{
    (void)request;
    client->rank->fenced = true;
    lam_node_job_review_fence(client->rank->node_job);
}

void lam_rank_note(struct lam_client *client, struct lam_wire *request)
{
    lam_node_job_report(client->rank->node_job, LAM_TO_LEADER_NOTE, LAM_WIRE(LAM_REST(request)));
    lam_link_send(client->link, LAM_REPLY, NULL);
}
