/* The table of processes, and what this one keeps for each that it talks to. */
#include "rpi/engine/connect.h"
#include "rpi/engine/engine.h"
#include "rpi/engine/failure.h"
#include "rpi/engine/observer.h"
#include "rpi/engine/pull.h"

#include <search.h>
#include <stdlib.h>

/* A rank lends about this much memory to the unmatched messages of all its peers. */
enum { CREDIT_IN_ALL = 64 << 20, CREDIT_MIN = 64 << 10, CREDIT_MAX = 16 << 20 };

/* When a rank dies its daemon ends the job, and names the true cause. Its peers see their
 * connections break a little sooner, and keep quiet for this long so as not to be blamed. */
enum { LOSS_GRACE_US = 2000000 };

/* Under --ft the daemons say who has died. They take up to five seconds to give up on a host. */
enum { TOLERANT_LOSS_GRACE_US = 8000000 };

/* The last frames of another job's process may be on a second connection, if both have dialled. */
enum { LAST_WORDS_GRACE_US = 50000 };

/* More than it takes to empty a dead peer's channel. Live peers may never stop sending. */
enum { LAST_POLLS = 4096 };

struct lam_loss {
    struct lam_list pending;
    struct lam_peer *peer;
    int64_t due_us;
    bool fatal, vanished;
    char *why;
};

struct lam_peer **lam_peers;
static int process_count, process_room;
static void *foreign_peers; /* A search tree, by name. */
static struct lam_list losses = {&losses, &losses};

void lam_peers_start(void)
{
    process_count = process_room = lam_self->size;
    lam_peers = lam_allocate((size_t)process_room, sizeof(struct lam_peer *));
}

int lam_process_count(void)
{
    return process_count;
}

static bool in_job(int process)
{
    return process < lam_self->size;
}

struct lam_name lam_process_name(int process)
{
    return in_job(process) ? (struct lam_name){lam_self->name.job, process}
                           : lam_peers[process]->link.name;
}

bool lam_process_shares_memory(int process)
{
    return lam_modules.near && in_job(process) && lam_runtime_node_of(process) == lam_self->node;
}

static struct lam_peer *create(int process, struct lam_name name)
{
    enum lam_reach reach = lam_process_shares_memory(process) ? LAM_NEAR : LAM_FAR;
    if (process == lam_self->name.rank)
        reach = LAM_SELF;
    struct lam_peer *peer = lam_allocate(1, sizeof *peer);
    peer->link.name = name;
    peer->process = process;
    peer->traffic = &lam_self->record->traffic[reach];
    lam_list_init(&peer->replies);

    /* Both ends must arrive at the same credit, and another job's size is not known here. */
    int sharers = in_job(process) ? lam_self->size : 64;
    peer->credit = LAM_MAX(CREDIT_MIN, LAM_MIN(CREDIT_MAX, CREDIT_IN_ALL / sharers));
    peer->credit_batch = peer->credit / 4;

    if (reach != LAM_SELF)
        peer->ops = reach == LAM_NEAR ? lam_modules.near : lam_modules.far;
    peer->short_bytes = (uint64_t) * (peer->ops ? peer->ops : lam_modules.selected)->short_bytes;
    return lam_peers[process] = peer;
}

struct lam_peer *lam_peer_create(int process)
{
    struct lam_peer *peer = create(process, lam_process_name(process));
    struct lam_envelope first;
    if (lam_rpi_observer && peer->ops && lam_rpi_observer->opened(&first))
        lam_send_first(peer, &first, LAM_LAYER_CHECKPOINTS);
    return peer;
}

static int compare_links(const void *left, const void *right)
{
    const struct lam_endpoint *a = left, *b = right;
    if (a->name.job != b->name.job)
        return a->name.job < b->name.job ? -1 : 1;
    return (a->name.rank > b->name.rank) - (a->name.rank < b->name.rank);
}

int lam_process_named(struct lam_name name)
{
    if (name.job == lam_self->name.job)
        return name.rank;
    struct lam_endpoint **found =
        tfind(&(struct lam_endpoint){.name = name}, &foreign_peers, compare_links);
    if (found)
        return LAM_CONTAINER(*found, struct lam_peer, link)->process;

    struct lam_error error;
    if (lam_rpi_start_far(&error) < 0)
        lam_runtime_abort(1, error.text);
    if (process_count == process_room) {
        process_room *= 2;
        lam_peers = lam_reallocate(lam_peers, (size_t)process_room, sizeof(struct lam_peer *));
    }
    struct lam_peer *peer = create(process_count++, name);
    if (!tsearch(&peer->link, &foreign_peers, compare_links))
        lam_runtime_abort(1, "out of memory");
    return peer->process;
}

struct lam_endpoint *lam_endpoint_named(struct lam_name name)
{
    return &lam_peer_of(lam_process_named(name))->link;
}

int lam_rpi_own_address(struct lam_rpi_address *contact, struct lam_error *error)
{
    if (lam_rpi_start_far(error) < 0)
        return -1;
    lam_modules.far->contact(contact);
    return 0;
}

int lam_process_add(const struct lam_rpi_address *contact)
{
    int process = lam_process_named(contact->name);
    if (!in_job(process))
        lam_modules.far->introduce(&lam_peers[process]->link, contact);
    return process;
}

void lam_process_disconnect(int process)
{
    if (!in_job(process))
        lam_modules.far->close(&lam_peers[process]->link);
}

bool lam_process_is_connected(int process)
{
    return lam_modules.far->is_open(&lam_peers[process]->link);
}

static int64_t grace_us(bool ours, bool unreachable)
{
    if (lam_self->tolerant)
        return ours ? TOLERANT_LOSS_GRACE_US : LOSS_GRACE_US;
    return ours ? LOSS_GRACE_US : unreachable ? 0 : LAST_WORDS_GRACE_US;
}

void lam_endpoint_lose(struct lam_endpoint *link, bool unreachable, const struct lam_error *why)
{
    struct lam_peer *peer = LAM_CONTAINER(link, struct lam_peer, link);
    if (peer->loss)
        return;
    bool ours = in_job(peer->process);
    peer->loss = lam_allocate(1, sizeof *peer->loss);
    /* Sends to an unreachable rank have been reported as done, so no call is left to fail. */
    *peer->loss = (struct lam_loss){
        .peer = peer,
        .due_us = lam_clock_us() + grace_us(ours, unreachable),
        .vanished = !unreachable,
        .fatal = ours && unreachable,
        .why = lam_format("rank %d%s %s: %s", link->name.rank, ours ? "" : " of another job",
                          unreachable ? "cannot be reached" : "is gone", why->text)};
    lam_list_append(&losses, &peer->loss->pending);
}

static void fail(struct lam_peer *peer)
{
    lam_list_remove(&peer->loss->pending);
    peer->failed = true;
    if (peer->ops && peer->ops->forget)
        peer->ops->forget(&peer->link);
    lam_pulls_fail(peer);
    lam_sends_fail(peer);
    lam_receives_fail(peer);
    lam_frames_fail(peer);
}

void lam_process_mark_failed(int process, const char *fate)
{
    struct lam_peer *peer = lam_peer_of(process);
    for (int polls = 0; polls < LAST_POLLS && lam_rpi_poll(); polls++)
        continue;
    if (peer->failed)
        return;
    lam_endpoint_lose(&peer->link, false, &(struct lam_error){0});
    peer->loss->vanished = false;
    free(peer->loss->why);
    peer->loss->why = lam_format("rank %d%s %s", peer->link.name.rank,
                                 in_job(process) ? "" : " of another job", fate);
    fail(peer);
}

bool lam_peers_expire(void)
{
    bool any = false;
    LAM_LIST_EACH(loss, &losses, struct lam_loss, pending) {
        if (loss->due_us > lam_clock_us())
            continue;
        if (loss->fatal)
            lam_runtime_abort(1, loss->why);
        fail(loss->peer);
        any = true;
    }
    return any;
}

bool lam_process_has_vanished(int process)
{
    return lam_process_failure(process) && lam_peers[process]->loss->vanished;
}

const char *lam_transfer_failure(const struct lam_transfer *transfer)
{
    return transfer->peer->loss->why;
}

const char *lam_process_failure(int process)
{
    const struct lam_peer *peer = lam_peers[process];
    return peer && peer->failed ? peer->loss->why : NULL;
}
