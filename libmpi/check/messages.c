/* Checks that each message is received, and with the datatype that it was sent with. Its piggyback
 * goes just ahead of it, tagged with the id in the message's envelope, and so has arrived by the
 * time that the message has. */
#include "liblam/util/array.h"
#include "libmpi/check/checks.h"
#include "libmpi/check/finding.h"
#include "libmpi/check/piggyback.h"
#include "libmpi/check/signature.h"
#include "libmpi/core/call.h"
#include "libmpi/datatype/shown.h"
#include "rpi/engine/failure.h"
#include "rpi/engine/inspect.h"

#include <stdlib.h>

enum { MOST_LEFTOVERS = 1000, RECENT_COMMS = 256 };

/* The communicators that the program has had on this rank, oldest first. */
static struct known_comm {
    uint64_t context;
    uint32_t index;
} * comms;
static size_t comm_count;

/* MPI_Sendrecv_replace sends a packed copy of its buffer, whose datatype this is. */
static LAM_THREAD_LOCAL struct {
    const char *call;
    const struct lam_type *type;
} replaced;

static void note_replaced(const struct lam_shown_buffer *shown)
{
    replaced.call = strstr(lam_call->name, "_replace") ? lam_call->name : NULL;
    replaced.type = shown->buffer.type;
}

/* A synchronous send shows up the programs that work only while their messages are buffered. */
static void check_send(struct lam_buffer data, struct lam_route to, const struct lam_comm *comm,
                       bool *synchronous)
{
    *synchronous = true;
    int process = comm->remote->processes[to.rank];
    if (!lam_check_covers(process))
        return;
    int64_t bytes = lam_buffer_bytes(data);
    bool is_copy = bytes > 0 && replaced.call == lam_call->name;
    struct lam_piggyback ours =
        lam_piggyback_make(is_copy ? replaced.type : data.type, bytes, to.tag, comm);
    /* The piggyback takes the next id itself. */
    to.tag =
        lam_piggyback_tag(LAM_PIGGYBACK_OF_MESSAGE, lam_process_next_id(&lam_engine, process) + 1);
    lam_piggyback_send(&ours, to, comm);
}

static struct lam_envelope piggyback_of(struct lam_envelope message)
{
    message.lane = LAM_LANE_CHECK;
    message.tag = lam_piggyback_tag(LAM_PIGGYBACK_OF_MESSAGE, message.id);
    return message;
}

static void take_piggyback(struct lam_envelope message, const struct lam_piggyback *ours,
                           lam_piggyback_compare *compare)
{
    struct lam_envelope wanted = piggyback_of(message);
    if (lam_rpi_probe(&lam_engine, &wanted))
        lam_piggyback_receive(ours, &wanted, LAM_ANY, compare);
}

/* The piggyback of a cancelled message goes with it: at the receiver, or still at the sender. */

static void drop_piggyback(const struct lam_envelope *message)
{
    struct lam_envelope wanted = piggyback_of(*message);
    struct lam_unexpected *piggyback = lam_rpi_probe(&lam_engine, &wanted);
    if (!piggyback)
        return;
    lam_rpi_claim(&lam_engine, piggyback);
    lam_rpi_discard_claimed(piggyback);
}

static void cancel_piggyback(const struct lam_transfer *send, struct lam_transfer *ahead)
{
    struct lam_envelope wanted = piggyback_of(send->envelope);
    if (ahead->envelope.lane == wanted.lane && ahead->envelope.tag == wanted.tag)
        lam_rpi_cancel(&lam_engine, ahead);
}

static void compare_types(const struct lam_piggyback *sent, const struct lam_piggyback *received)
{
    if (lam_signatures_differ(sent->data.signature, received->data.signature))
        lam_finding_report(&sent->site, &received->site,
                           "the datatypes differ: rank %d sent %s with tag %d on %s, but rank %d "
                           "received them as %s",
                           sent->site.rank, lam_amount_words(sent->data).text, sent->tag,
                           received->comm, received->site.rank,
                           lam_amount_words(received->data).text);
}

static void check_receive(const struct lam_transfer *receive, const struct lam_type *type,
                          const struct lam_comm *comm, const struct lam_request *request)
{
    const struct lam_envelope *message = &receive->envelope;
    struct lam_piggyback ours =
        lam_piggyback_make(type, (int64_t)message->length, message->tag, comm);
    if (request)
        lam_check_find_origin(request, &ours.site);
    take_piggyback(*message, &ours, compare_types);
}

/* Unlike a plain receive, a partitioned one must have just the length of its send. */
static void compare_partitioned(const struct lam_piggyback *sent, const struct lam_piggyback *ours)
{
    if (sent->tag == ours->tag && lam_amounts_differ(sent->data, ours->data))
        lam_finding_report(&sent->site, &ours->site,
                           "the data of partitioned requests with tag %d on %s differ: rank %d "
                           "sends %s, but rank %d expects %s",
                           sent->tag, ours->comm, sent->site.rank,
                           lam_amount_words(sent->data).text, ours->site.rank,
                           lam_amount_words(ours->data).text);
}

/* Such requests match in the order in which they are made, and so do their piggybacks. */
static void check_partitioned(struct lam_buffer whole, int partitions, struct lam_route route,
                              const struct lam_comm *comm, bool sending)
{
    (void)partitions;
    if (!lam_check_covers(comm->remote->processes[route.rank]))
        return;
    struct lam_piggyback ours =
        lam_piggyback_make(whole.type, lam_buffer_bytes(whole), route.tag, comm);
    route.tag = lam_piggyback_tag(LAM_PIGGYBACK_OF_PARTITIONS, (uint32_t)route.tag);
    if (sending) {
        lam_piggyback_send(&ours, route, comm);
        return;
    }
    struct lam_envelope wanted = {0};
    int process = lam_p2p_want(&wanted, route, comm, LAM_LANE_CHECK);
    lam_piggyback_receive(&ours, &wanted, process, compare_partitioned);
}

static bool may_have_leftovers(struct known_comm comm)
{
    struct lam_envelope any = {
        .context = comm.context, .lane = LAM_LANE_P2P, .rank = LAM_ANY, .tag = LAM_ANY};
    return lam_object_find(comm.index, LAM_KIND_COMM) || lam_rpi_probe(&lam_engine, &any);
}

/* Now and then it forgets the old ones that are gone and have no message. */
static void note_comm(struct lam_comm *comm, struct lam_comm *parent)
{
    (void)parent;
    static size_t review_at;
    *LAM_ARRAY_APPEND(comms, comm_count) = (struct known_comm){comm->context, comm->object.index};
    if (comm_count < review_at)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < comm_count; i++)
        if (comm_count - i <= RECENT_COMMS || may_have_leftovers(comms[i]))
            comms[kept++] = comms[i];
    comm_count = kept;
    review_at = 2 * kept;
}

struct lam_observer lam_message_checker = {.buffer = note_replaced,
                                           .sending = check_send,
                                           .received = check_receive,
                                           .received_unseen = check_receive,
                                           .partitioned = check_partitioned,
                                           .message_withdrawn = drop_piggyback,
                                           .send_unqueued = cancel_piggyback,
                                           .comm_created = note_comm};

/* A message may be for a communicator that a later session, or MPI_Init, has yet to make. */
static bool is_early(const struct lam_envelope *message)
{
    for (size_t i = 0; i < comm_count; i++)
        if (comms[i].context == message->context)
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
                       sent->site.rank, lam_amount_words(sent->data).text, sent->tag, sent->comm,
                       ours->site.rank);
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
