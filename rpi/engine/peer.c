/* The table of processes, and what this one keeps for each that it talks to. */
#include "rpi/engine/connect.h"
#include "rpi/engine/failure.h"
#include "rpi/engine/observer.h"
#include "rpi/engine/progress.h"
#include "rpi/engine/pull.h"
#include "rpi/engine/transports.h"

#include <search.h>
#include <stdlib.h>

/* A rank sets aside about this much memory for the unmatched messages of all its peers. */
enum { CREDIT_IN_ALL = 64 << 20, CREDIT_MIN = 64 << 10, CREDIT_MAX = 16 << 20 };

/* When a rank dies its daemon ends the job, and names the true cause. Its peers see their
 * connections break a little sooner, and keep quiet for this long so as not to be blamed. */
enum { LOSS_GRACE_US = 2000000 };

/* Under --ft the daemons say who has died. They may give up on a host a few seconds after us. */
enum { TOLERANT_LOSS_GRACE_US = 8000000 };

/* A process of another job may have no daemon of ours, but a spawned one has. */
enum { OTHER_JOB_GRACE_US = 50000 };

/* More than it takes to empty a dead peer's channel. Live peers may never stop sending. */
enum { LAST_POLLS = 4096 };

struct lam_loss {
    struct lam_list pending;
    struct lam_peer *peer;
    int64_t due_us;
    bool fatal, vanished;
    char *why;
};

void lam_peers_open(struct lam_engine *engine)
{
    int size = engine->self->size;
    engine->peers =
        (struct lam_peers){.by_process = lam_allocate((size_t)size, sizeof(struct lam_peer *)),
                           .count = size,
                           .room = size};
    lam_list_init(&engine->peers.losses);
}

int lam_process_count(const struct lam_engine *engine)
{
    return engine->peers.count;
}

static bool in_job(const struct lam_engine *engine, int process)
{
    return process < engine->self->size;
}

struct lam_name lam_process_name(const struct lam_engine *engine, int process)
{
    return in_job(engine, process) ? (struct lam_name){engine->self->name.job, process}
                                   : engine->peers.by_process[process]->endpoint.name;
}

bool lam_process_shares_memory(const struct lam_engine *engine, int process)
{
    return engine->shared_memory && in_job(engine, process) &&
           lam_runtime_node_of(process) == engine->self->node;
}

/* Returns NULL for this process. */
static struct lam_transport *transport_for(struct lam_engine *engine, int process)
{
    if (process == engine->self->name.rank)
        return NULL;
    if (lam_process_shares_memory(engine, process))
        return engine->shared_memory;
    struct lam_error error;
    struct lam_transport *transport = lam_transport_require(
        engine, in_job(engine, process) ? LAM_REACHES_JOB : LAM_REACHES_OTHER_JOBS, &error);
    if (!transport)
        lam_runtime_abort(1, error.text);
    return transport;
}

static void attach(struct lam_peer *peer, struct lam_name name)
{
    struct lam_engine *engine = peer->engine;
    struct lam_transport *transport = transport_for(engine, peer->process);
    peer->endpoint = (struct lam_endpoint){.transport = transport, .name = name};
    peer->traffic = lam_transport_traffic(engine, transport);
    peer->short_bytes =
        (uint64_t)(transport ? transport->ops.settings : engine->settings)->short_bytes;
}

void lam_peers_attach(struct lam_engine *engine)
{
    for (int process = 0; process < engine->peers.count; process++)
        if (engine->peers.by_process[process])
            attach(engine->peers.by_process[process], lam_process_name(engine, process));
}

static struct lam_peer *create(struct lam_engine *engine, int process, struct lam_name name)
{
    struct lam_peer *peer = lam_allocate(1, sizeof *peer);
    peer->engine = engine;
    peer->process = process;
    attach(peer, name);
    lam_list_init(&peer->replies);

    /* Both ends must arrive at the same credit, and another job's size is not known here. */
    int sharers = in_job(engine, process) ? engine->self->size : 64;
    peer->credit = LAM_MAX(CREDIT_MIN, LAM_MIN(CREDIT_MAX, CREDIT_IN_ALL / sharers));
    peer->credit_batch = peer->credit / 4;

    engine->peers.by_process[process] = peer;
    return peer;
}

struct lam_peer *lam_peer_create(struct lam_engine *engine, int process)
{
    struct lam_peer *peer = create(engine, process, lam_process_name(engine, process));
    struct lam_envelope first;
    if (lam_rpi_observer && !lam_peer_is_self(peer) && lam_rpi_observer->opened(&first))
        lam_send_first(peer, &first, LAM_LAYER_CHECKPOINTS);
    return peer;
}

static int compare_names(const void *left, const void *right)
{
    const struct lam_endpoint *a = left, *b = right;
    if (a->name.job != b->name.job)
        return a->name.job < b->name.job ? -1 : 1;
    return (a->name.rank > b->name.rank) - (a->name.rank < b->name.rank);
}

int lam_process_named(struct lam_engine *engine, struct lam_name name)
{
    assert(lam_engine_is_held(engine));
    struct lam_peers *peers = &engine->peers;
    if (name.job == engine->self->name.job)
        return name.rank;
    struct lam_endpoint **found =
        tfind(&(struct lam_endpoint){.name = name}, &peers->of_other_jobs, compare_names);
    if (found)
        return LAM_CONTAINER(*found, struct lam_peer, endpoint)->process;

    if (peers->count == peers->room) {
        peers->room *= 2;
        peers->by_process =
            lam_reallocate(peers->by_process, (size_t)peers->room, sizeof(struct lam_peer *));
    }
    struct lam_peer *peer = create(engine, peers->count++, name);
    lam_tree_insert(&peer->endpoint, &peers->of_other_jobs, compare_names);
    return peer->process;
}

void lam_peers_close(struct lam_engine *engine)
{
    assert(engine->unanswered.entries == 0 && engine->long_receives == 0);
    for (int process = 0; process < engine->peers.count; process++) {
        struct lam_peer *peer = engine->peers.by_process[process];
        if (!peer)
            continue;
        lam_sends_fail(peer); /* Replies may be left, which nobody waits for. */
        if (!in_job(engine, process))
            tdelete(&peer->endpoint, &engine->peers.of_other_jobs, compare_names);
        if (peer->loss)
            free(peer->loss->why);
        free(peer->loss);
        free(peer);
    }
    free(engine->peers.by_process);
    engine->peers = (struct lam_peers){0};
    engine->backlog = NULL;
}

struct lam_endpoint *lam_endpoint_named(const struct lam_transport *transport, struct lam_name name)
{
    return &lam_peer_of(transport->engine, lam_process_named(transport->engine, name))->endpoint;
}

int lam_rpi_own_address(struct lam_engine *engine, struct lam_rpi_address *address,
                        struct lam_error *error)
{
    struct lam_transport *transport = lam_transport_require(engine, LAM_REACHES_OTHER_JOBS, error);
    if (!transport)
        return -1;
    transport->ops.own_address(transport, address);
    engine->peers.have_our_address = true;
    return 0;
}

static struct lam_endpoint *endpoint_in_other_job(const struct lam_engine *engine, int process)
{
    assert(!in_job(engine, process) && process < engine->peers.count);
    return &engine->peers.by_process[process]->endpoint;
}

int lam_process_add(struct lam_engine *engine, const struct lam_rpi_address *address)
{
    int process = lam_process_named(engine, address->name);
    if (!in_job(engine, process)) {
        struct lam_endpoint *endpoint = endpoint_in_other_job(engine, process);
        endpoint->transport->ops.set_address(endpoint, address);
    }
    return process;
}

void lam_process_disconnect(struct lam_engine *engine, int process)
{
    if (!in_job(engine, process)) {
        struct lam_endpoint *endpoint = endpoint_in_other_job(engine, process);
        endpoint->transport->ops.disconnect(endpoint);
    }
}

bool lam_process_is_connected(const struct lam_engine *engine, int process)
{
    struct lam_endpoint *endpoint = endpoint_in_other_job(engine, process);
    return endpoint->transport->ops.is_connected(endpoint);
}

static int64_t grace_us(const struct lam_engine *engine, bool ours)
{
    if (engine->self->tolerant)
        return ours ? TOLERANT_LOSS_GRACE_US : LOSS_GRACE_US;
    return ours ? LOSS_GRACE_US : OTHER_JOB_GRACE_US;
}

void lam_endpoint_lose(struct lam_endpoint *endpoint, bool unreachable, const struct lam_error *why)
{
    struct lam_peer *peer = LAM_CONTAINER(endpoint, struct lam_peer, endpoint);
    struct lam_engine *engine = peer->engine;
    if (peer->loss)
        return;
    bool ours = in_job(engine, peer->process);
    peer->loss = lam_allocate(1, sizeof *peer->loss);
    /* Sends to an unreachable rank have been reported as done, so no call is left to fail. */
    *peer->loss = (struct lam_loss){
        .peer = peer,
        .due_us = lam_clock_us() + grace_us(engine, ours),
        .vanished = !unreachable,
        .fatal = ours && unreachable,
        .why = lam_format("rank %d%s %s: %s", endpoint->name.rank, ours ? "" : " of another job",
                          unreachable ? "cannot be reached" : "is gone", why->text)};
    lam_list_append(&engine->peers.losses, &peer->loss->pending);
}

static void fail(struct lam_peer *peer)
{
    lam_list_remove(&peer->loss->pending);
    peer->failed = true;
    if (!lam_peer_is_self(peer))
        peer->endpoint.transport->ops.forget(&peer->endpoint);
    lam_pulls_fail(peer);
    lam_sends_fail(peer);
    lam_receives_fail(peer);
    lam_frames_fail(peer);
}

void lam_process_mark_failed(struct lam_engine *engine, int process, const char *fate)
{
    assert(lam_engine_is_held(engine));
    struct lam_peer *peer = lam_peer_of(engine, process);
    for (int polls = 0; polls < LAST_POLLS && lam_rpi_poll(engine); polls++)
        continue;
    if (peer->failed)
        return;
    lam_endpoint_lose(&peer->endpoint, false, &(struct lam_error){0});
    peer->loss->vanished = false;
    free(peer->loss->why);
    peer->loss->why = lam_format("rank %d%s %s", peer->endpoint.name.rank,
                                 in_job(engine, process) ? "" : " of another job", fate);
    fail(peer);
}

bool lam_peers_expire(struct lam_engine *engine)
{
    bool any = false;
    LAM_LIST_EACH(loss, &engine->peers.losses, struct lam_loss, pending) {
        if (loss->due_us > lam_clock_us())
            continue;
        if (loss->fatal)
            lam_runtime_abort(1, loss->why);
        fail(loss->peer);
        any = true;
    }
    return any;
}

bool lam_process_has_vanished(const struct lam_engine *engine, int process)
{
    return lam_process_failure(engine, process) &&
           engine->peers.by_process[process]->loss->vanished;
}

const char *lam_transfer_failure(const struct lam_transfer *transfer)
{
    return transfer->peer->loss->why;
}

const char *lam_process_failure(const struct lam_engine *engine, int process)
{
    const struct lam_peer *peer = engine->peers.by_process[process];
    return peer && peer->failed ? peer->loss->why : NULL;
}
