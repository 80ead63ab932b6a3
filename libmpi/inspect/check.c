/* Checks messages and requests. A message's claim goes just ahead of it, tagged with the id in the
 * message's envelope, so it has arrived by the time that the message has. */
#include "libmpi/inspect/check.h"

#include "liblam/util/array.h"
#include "libmpi/inspect/claim.h"
#include "libmpi/inspect/signature.h"
#include "libmpi/inspect/site.h"
#include "rpi/engine/inspect.h"
#include "rpi/engine/process.h"

#include <stdlib.h>

enum { MOST_LEFTOVERS = 1000 };

bool lam_checking;

/* The request that the latest call makes, if it makes one. */
static struct lam_request *candidate;
static const struct lam_call *latest_call;

/* Of every communicator that this rank has had. */
static uint64_t *contexts;
static size_t context_count;

void lam_check_open(void)
{
    lam_checking = lam_self->checked;
    if (lam_checking)
        lam_engine_divert(true);
}

void lam_check_enter(void)
{
    if (!lam_spare_requests)
        lam_spare_requests = lam_request_allocate();
    candidate = lam_spare_requests;
    latest_call = lam_call;
}

void lam_check_leave(const struct lam_call *call)
{
    if (call != latest_call || lam_object_at(candidate->object.index) != candidate)
        return;
    candidate->origin_call = call->name;
    candidate->origin_caller = lam_site_caller(call);
}

static bool find_origin(const struct lam_request *request, struct lam_site *site)
{
    if (request == candidate || !request->origin_call)
        return false;
    lam_site_describe(site, request->origin_call, request->origin_caller);
    return true;
}

static int claim_tag(uint32_t id)
{
    return (int)(id % LAM_CLAIM_OF_MESSAGE) | LAM_CLAIM_OF_MESSAGE;
}

void lam_check_send(int64_t count, const struct lam_type *type, struct lam_route to,
                    const struct lam_comm *comm)
{
    /* Another job may not be checked, and would never take the claim. */
    if (to.rank == MPI_PROC_NULL || comm->remote->processes[to.rank] >= lam_self->size)
        return;
    struct lam_claim claim = lam_claim_make(type, count * type->size, comm);
    claim.tag = to.tag;
    to.tag = claim_tag(lam_process_next_id(comm->remote->processes[to.rank]) + 1);
    lam_claim_send(&claim, to, comm);
}

static void take_claim(struct lam_envelope message, const struct lam_claim *ours,
                       lam_claim_judge *judge)
{
    message.lane = LAM_LANE_CHECK;
    message.tag = claim_tag(message.id);
    if (lam_rpi_probe(&message))
        lam_claim_receive(ours, &message, LAM_ANY, judge, false);
}

static void judge_types(const struct lam_claim *sent, const struct lam_claim *received)
{
    if (lam_signatures_differ(sent->signature, received->signature))
        lam_finding_report(&sent->site, &received->site,
                           "the datatypes differ: rank %d sent %s with tag %d on %s, but rank %d "
                           "received them as %s",
                           sent->site.rank, sent->data, sent->tag, received->comm,
                           received->site.rank, received->data);
}

void lam_check_receive(const struct lam_transfer *receive, const struct lam_type *type,
                       const struct lam_comm *comm, const struct lam_request *request)
{
    bool matched = receive->outcome == LAM_SUCCEEDED || receive->outcome == LAM_TRUNCATED;
    if (!matched || receive->envelope.rank == MPI_PROC_NULL)
        return;
    struct lam_claim ours = lam_claim_make(type, (int64_t)receive->envelope.length, comm);
    if (request)
        find_origin(request, &ours.site);
    take_claim(receive->envelope, &ours, judge_types);
}

static void judge_unreceived(const struct lam_claim *sent, const struct lam_claim *ours)
{
    lam_finding_report(&sent->site, NULL,
                       "a message was never received: rank %d sent %s with tag %d on %s to rank %d",
                       sent->site.rank, sent->data, sent->tag, sent->comm, ours->site.rank);
}

void lam_check_context(uint64_t context)
{
    *LAM_ARRAY_APPEND(contexts, context_count) = context;
}

/* A message may be for a communicator that a later session, or MPI_Init, has yet to make. */
static bool is_early(const struct lam_envelope *message)
{
    for (size_t i = 0; i < context_count; i++)
        if (contexts[i] == message->context)
            return false;
    return true;
}

struct leftovers {
    int count;
    struct lam_envelope messages[MOST_LEFTOVERS];
};

static bool keep_leftover(const struct lam_unmatched *message, void *argument)
{
    struct leftovers *left = argument;
    if (message->envelope->lane == LAM_LANE_P2P && !is_early(message->envelope))
        left->messages[left->count++] = *message->envelope;
    return left->count < MOST_LEFTOVERS;
}

void lam_check_leftovers(void)
{
    LAM_OBJECTS_EACH(request, const struct lam_request, LAM_KIND_REQUEST) {
        struct lam_site site;
        /* One that has an `on_done` has been freed, which is a way to let go of it. */
        if (request->active && !request->transfer.on_done && find_origin(request, &site))
            lam_finding_report(&site, NULL,
                               "a request of rank %d was neither completed nor freed before %s",
                               site.rank, lam_call->name);
    }
    while (lam_rpi_progress())
        continue;
    struct leftovers *left = lam_allocate(1, sizeof *left);
    lam_rpi_each_unmatched(keep_leftover, left);
    for (int i = 0; i < left->count; i++)
        take_claim(left->messages[i], &(struct lam_claim){.site.rank = lam_self->name.rank},
                   judge_unreceived);
    free(left);
}
