/* Checks that each message is received, and with the datatype that it was sent with. Its piggyback
 * goes just ahead of it, tagged with the id in the message's envelope, and so has arrived by the
 * time that the message has. */
#include "liblam/util/array.h"
#include "libmpi/check/checks.h"
#include "libmpi/check/finding.h"
#include "libmpi/check/piggyback.h"
#include "libmpi/check/signature.h"
#include "libmpi/engine/engine.h"
#include "rpi/engine/inspect.h"

#include <stdlib.h>

enum { MOST_LEFTOVERS = 1000 };

/* Of every communicator that the program has had on this rank. */
static uint64_t *contexts;
static size_t context_count;

static int piggyback_tag(uint32_t message_id)
{
    return (int)(message_id % LAM_PIGGYBACK_TAGS) + LAM_PIGGYBACK_OF_MESSAGE;
}

/* A synchronous send shows up the programs that work only while their messages are buffered. */
static void check_send(struct lam_buffer data, struct lam_route to, const struct lam_comm *comm,
                       bool *synchronous)
{
    *synchronous = true;
    int process = comm->remote->processes[to.rank];
    /* Another job may not be checked, and would never take the piggyback. */
    if (process >= lam_self->size)
        return;
    struct lam_piggyback ours = lam_piggyback_make(data.type, lam_buffer_bytes(data), comm);
    ours.tag = to.tag;
    /* The piggyback takes the next id itself. */
    uint32_t message_id = lam_process_next_id(&lam_engine, process) + 1;
    lam_piggyback_send(&ours, (struct lam_route){to.rank, piggyback_tag(message_id)}, comm);
}

static void take_piggyback(struct lam_envelope message, const struct lam_piggyback *ours,
                           lam_piggyback_compare *compare)
{
    message.lane = LAM_LANE_CHECK;
    message.tag = piggyback_tag(message.id);
    if (lam_rpi_probe(&lam_engine, &message))
        lam_piggyback_receive(ours, &message, LAM_ANY, compare, false);
}

static void compare_types(const struct lam_piggyback *sent, const struct lam_piggyback *received)
{
    if (lam_signatures_differ(sent->signature, received->signature))
        lam_finding_report(&sent->site, &received->site,
                           "the datatypes differ: rank %d sent %s with tag %d on %s, but rank %d "
                           "received them as %s",
                           sent->site.rank, sent->data, sent->tag, received->comm,
                           received->site.rank, received->data);
}

static void check_receive(const struct lam_transfer *receive, const struct lam_type *type,
                          const struct lam_comm *comm, const struct lam_request *request)
{
    struct lam_piggyback ours = lam_piggyback_make(type, (int64_t)receive->envelope.length, comm);
    if (request)
        lam_check_find_origin(request, &ours.site);
    take_piggyback(receive->envelope, &ours, compare_types);
}

static void note_context(struct lam_comm *comm, struct lam_comm *parent)
{
    (void)parent;
    *LAM_ARRAY_APPEND(contexts, context_count) = comm->context;
}

struct lam_observer lam_message_checker = {
    .sending = check_send, .received = check_receive, .comm_created = note_context};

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

static void report_unreceived(const struct lam_piggyback *sent, const struct lam_piggyback *ours)
{
    lam_finding_report(&sent->site, NULL,
                       "a message was never received: rank %d sent %s with tag %d on %s to rank %d",
                       sent->site.rank, sent->data, sent->tag, sent->comm, ours->site.rank);
}

void lam_check_leftover_messages(void)
{
    while (lam_rpi_progress(&lam_engine))
        continue;
    struct leftovers *left = lam_allocate(1, sizeof *left);
    lam_rpi_each_unmatched(&lam_engine, keep_leftover, left);
    struct lam_piggyback ours = {.site.rank = lam_self->name.rank};
    for (int i = 0; i < left->count; i++)
        take_piggyback(left->messages[i], &ours, report_unreceived);
    free(left);
}
