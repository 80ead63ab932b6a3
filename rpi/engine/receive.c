/* The receiver's side of the protocols. */
#include "rpi/engine/failure.h"
#include "rpi/engine/helper.h"
#include "rpi/engine/lock.h"
#include "rpi/engine/match.h"
#include "rpi/engine/observer.h"
#include "rpi/engine/pull.h"

#include <stdlib.h>

/* A receive with more room than this has the helper look in while the program computes. */
enum { LONG_ROOM_BYTES = 64 << 10 };

const struct lam_rpi_observer *lam_rpi_observer;
long lam_long_receives;

static inline void end_receive(struct lam_transfer *receive, enum lam_outcome outcome)
{
    if (LAM_UNLIKELY(lam_rpi_observer))
        lam_rpi_observer->ended(receive, receive->peer ? receive->peer->process : LAM_ANY, outcome);
    lam_long_receives -= receive->data.bytes > LONG_ROOM_BYTES;
    lam_transfer_finish(receive, outcome);
}

static inline void complete(struct lam_transfer *receive)
{
    const struct lam_envelope *envelope = &receive->envelope;
    if (LAM_UNLIKELY(envelope->flags & LAM_FRAME_SYNCHRONOUS))
        lam_send_reply(receive->peer, LAM_FRAME_ACK, envelope->id, 0);
    end_receive(receive, envelope->length > receive->data.bytes ? LAM_TRUNCATED : LAM_SUCCEEDED);
}

/* Takes the next bytes of the message, and drops those that do not fit. Returns whether they were
 * the last. */
static inline bool fill(struct lam_transfer *receive, const void *bytes, size_t count)
{
    const struct lam_data *room = &receive->data;
    uint64_t at = receive->moved;
    bool in_place = !room->layout && bytes == (char *)room->base + at;
    if (LAM_LIKELY(at < room->bytes && !in_place))
        lam_data_write(room, at, bytes, LAM_MIN(count, room->bytes - at));
    receive->moved = at + count;
    return receive->moved >= receive->to_move;
}

static __attribute__((noinline)) void pay_credit(struct lam_peer *peer)
{
    if (peer->ops)
        lam_send_reply(peer, LAM_FRAME_CREDIT, 0, (uint64_t)peer->credit_owed);
    else
        peer->credit += peer->credit_owed;
    peer->credit_owed = 0;
}

static inline void return_credit(struct lam_peer *peer, const struct lam_envelope *envelope)
{
    peer->credit_owed += (int64_t)envelope->length + LAM_MESSAGE_OVERHEAD;
    if (LAM_UNLIKELY(peer->credit_owed >= peer->credit_batch))
        pay_credit(peer);
}

LAM_ALWAYS_INLINE void pair(struct lam_transfer *receive, struct lam_peer *peer,
                            const struct lam_envelope *envelope)
{
    receive->envelope = *envelope;
    receive->peer = peer;
    receive->stage = LAM_MOVING;
    receive->moved = 0;
    receive->to_move = envelope->length;
    lam_count(&peer->traffic->received_messages, 1);
    lam_count(&peer->traffic->received_bytes, envelope->length);
    if (LAM_LIKELY(envelope->kind == LAM_FRAME_MESSAGE))
        return_credit(peer, envelope);
}

void lam_receive_accept(struct lam_transfer *receive)
{
    struct lam_peer *peer = receive->peer;
    receive->envelope.flags = 0;
    receive->to_move = LAM_MIN(receive->to_move, receive->data.bytes);
    lam_send_reply(peer, LAM_FRAME_ACK, receive->envelope.id, receive->to_move);
    if (receive->to_move == 0)
        complete(receive);
    else if (peer->failed)
        end_receive(receive, LAM_PEER_FAILED);
    else
        lam_transfers_push(&peer->accepted, receive);
}

static void take_offer(struct lam_transfer *receive, const void *region, size_t count)
{
    if (LAM_UNLIKELY(lam_rpi_observer))
        lam_rpi_observer->accepted(receive, receive->peer->process);
    if (count != sizeof(struct lam_rpi_region) || !lam_pull_start(receive, region))
        lam_receive_accept(receive);
}

static void copy_own(struct lam_transfer *receive, struct lam_transfer *send)
{
    receive->envelope.flags = 0;
    lam_data_copy(&receive->data, &send->data, LAM_MIN(send->data.bytes, receive->data.bytes));
    complete(receive);
    lam_transfer_finish(send, LAM_SUCCEEDED);
}

/* Goes on with a receive that has just been paired, given the data that has come so far. */
static inline void begin(struct lam_transfer *receive, const void *bytes, size_t count)
{
    if (LAM_UNLIKELY(receive->envelope.kind == LAM_FRAME_OFFER))
        take_offer(receive, bytes, count);
    else if (LAM_LIKELY(fill(receive, bytes, count)))
        complete(receive);
    else if (receive->peer->failed)
        end_receive(receive, LAM_PEER_FAILED);
    else
        receive->peer->filling = receive;
}

static struct lam_unexpected *keep(struct lam_peer *peer, const struct lam_envelope *envelope)
{
    size_t bytes =
        envelope->kind == LAM_FRAME_MESSAGE ? envelope->length : sizeof(struct lam_rpi_region);
    struct lam_unexpected *message = lam_reallocate(NULL, 1, sizeof *message + bytes);
    message->envelope = *envelope;
    message->peer = peer;
    message->own_send = NULL;
    message->arrived = 0;
    message->arrived_s = atomic_load_explicit(&lam_helper_clock_s, memory_order_relaxed);
    lam_match_add_unexpected(message);
    return message;
}

static void store(struct lam_unexpected *message, const void *bytes, size_t count)
{
    if (bytes != message->data + message->arrived)
        lam_copy(message->data + message->arrived, bytes, count);
    message->arrived += count;
    message->peer->storing = message->arrived < message->envelope.length ? message : NULL;
}

static void discard(struct lam_unexpected *message)
{
    if (message->peer->storing == message)
        message->peer->storing = NULL;
    free(message);
}

static inline void prepare(struct lam_transfer *receive)
{
    receive->outcome = LAM_PENDING;
    receive->receiving = true;
    receive->on_done = NULL;
    if (receive->data.bytes > LONG_ROOM_BYTES) {
        lam_long_receives++;
        lam_helper_expect_work();
    }
}

void lam_rpi_receive_claimed(struct lam_transfer *transfer, struct lam_unexpected *message)
{
    prepare(transfer);
    pair(transfer, message->peer, &message->envelope);
    if (message->own_send)
        copy_own(transfer, message->own_send);
    else
        begin(transfer, message->data, message->arrived);
    discard(message);
}

static __attribute__((noinline)) bool receive_unexpected(struct lam_transfer *transfer)
{
    struct lam_unexpected *message = lam_rpi_probe(&transfer->envelope);
    if (message) {
        lam_rpi_claim(message);
        lam_rpi_receive_claimed(transfer, message);
    }
    return message;
}

void lam_rpi_receive(struct lam_transfer *transfer, int process)
{
    if (lam_matching.unexpected.entries > 0 && receive_unexpected(transfer))
        return;
    prepare(transfer);
    transfer->stage = LAM_POSTED;
    transfer->peer = process == LAM_ANY ? NULL : lam_peer_of(process);
    if (LAM_UNLIKELY(transfer->peer && transfer->peer->failed))
        end_receive(transfer, LAM_PEER_FAILED);
    else
        lam_match_post(transfer);
}

void lam_receive_own(struct lam_transfer *send)
{
    struct lam_envelope *envelope = &send->envelope;
    struct lam_transfer *receive = lam_match_take_posted(envelope);
    lam_engine.news = true;
    if (receive) {
        pair(receive, send->peer, envelope);
        copy_own(receive, send);
    } else if (envelope->kind == LAM_FRAME_OFFER || envelope->flags & LAM_FRAME_SYNCHRONOUS) {
        keep(send->peer, envelope)->own_send = send;
    } else {
        struct lam_unexpected *message = keep(send->peer, envelope);
        lam_data_read(&send->data, 0, message->data, envelope->length);
        message->arrived = envelope->length;
        send->outcome = LAM_SUCCEEDED;
    }
}

static void drop_claimed(struct lam_unexpected *message)
{
    if (message->envelope.kind == LAM_FRAME_MESSAGE)
        return_credit(message->peer, &message->envelope);
    if (message->own_send)
        lam_transfer_finish(message->own_send, LAM_CANCELLED);
    discard(message);
}

void lam_receive_drop(struct lam_unexpected *message)
{
    lam_rpi_claim(message);
    drop_claimed(message);
}

void lam_rpi_discard_claimed(struct lam_unexpected *message)
{
    const struct lam_envelope *envelope = &message->envelope;
    if (!message->own_send &&
        (envelope->kind == LAM_FRAME_OFFER || envelope->flags & LAM_FRAME_SYNCHRONOUS))
        lam_send_reply(message->peer, LAM_FRAME_ACK, envelope->id, 0);
    drop_claimed(message);
}

bool lam_receive_withdraw(struct lam_peer *peer, uint32_t id)
{
    struct lam_unexpected *message = lam_match_find_sent(peer, id);
    if (message)
        lam_receive_drop(message);
    return message;
}

/* Each of these two returns whether it has completed a receive. */

static bool deliver_rest(struct lam_peer *peer, const void *bytes, size_t count)
{
    struct lam_transfer *receive = peer->filling;
    if (peer->storing)
        store(peer->storing, bytes, count);
    if (!receive || !fill(receive, bytes, count))
        return false;
    peer->filling = NULL;
    complete(receive);
    return true;
}

static bool deliver_other(struct lam_peer *peer, const struct lam_envelope *envelope,
                          const void *bytes, size_t count)
{
    switch (envelope->kind) {
    case LAM_FRAME_MESSAGE:
        return deliver_rest(peer, bytes, count);
    case LAM_FRAME_DATA:
        if (!peer->accepted.first || !fill(peer->accepted.first, bytes, count))
            return false;
        complete(lam_transfers_pop(&peer->accepted));
        return true;
    case LAM_FRAME_CREDIT:
        peer->arrived++;
        peer->credit += (int64_t)envelope->length;
        return false;
    case LAM_FRAME_CANCEL:
        peer->arrived++;
        lam_send_reply(
            peer, lam_receive_withdraw(peer, envelope->id) ? LAM_FRAME_CANCELLED : LAM_FRAME_KEPT,
            envelope->id, 0);
        return false;
    case LAM_FRAME_ACK:
    case LAM_FRAME_CANCELLED:
    case LAM_FRAME_KEPT:
        peer->arrived++;
        lam_send_answered(peer, envelope);
        return false;
    default:
        lam_frame_deliver(peer, envelope, bytes, count);
        return false;
    }
}

static __attribute__((noinline)) bool deliver_in_full(struct lam_peer *peer,
                                                      const struct lam_envelope *envelope,
                                                      const void *bytes, size_t count)
{
    if (LAM_UNLIKELY(envelope->kind > LAM_FRAME_OFFER || envelope->flags & LAM_FRAME_CONTINUED))
        return !deliver_other(peer, envelope, bytes, count) || lam_match_any_posted();

    peer->arrived++;
    struct lam_transfer *receive = lam_match_take_posted(envelope);
    if (LAM_LIKELY(receive)) {
        pair(receive, peer, envelope);
        begin(receive, bytes, count);
        return lam_match_any_posted() || !lam_transfer_done(receive);
    }
    struct lam_unexpected *message = keep(peer, envelope);
    if (envelope->kind == LAM_FRAME_MESSAGE)
        store(message, bytes, count);
    else if (count == sizeof(struct lam_rpi_region))
        memcpy(message->data, bytes, message->arrived = count);
    return true;
}

/* Whether a frame is a whole message of a few bytes that needs no answer. */
static inline bool is_tiny(const struct lam_envelope *envelope, size_t count)
{
    return count <= LAM_COPY_INLINE_BYTES && count == envelope->length &&
           envelope->kind == LAM_FRAME_MESSAGE &&
           !(envelope->flags & (LAM_FRAME_SYNCHRONOUS | LAM_FRAME_CONTINUED));
}

/* Whether a receive can take so many bytes, and end, without a call to anything. */
static inline bool is_plain(const struct lam_transfer *receive, size_t count)
{
    return count <= receive->data.bytes && receive->data.bytes <= LONG_ROOM_BYTES &&
           !receive->data.layout && !receive->on_done && !lam_rpi_observer;
}

bool lam_endpoint_deliver(struct lam_endpoint *link, const struct lam_envelope *envelope,
                          const void *bytes, size_t count)
{
    struct lam_peer *peer = LAM_CONTAINER(link, struct lam_peer, link);
    struct lam_transfer *receive = is_tiny(envelope, count) ? lam_match_in_order(envelope) : NULL;
    if (LAM_UNLIKELY(!receive || !is_plain(receive, count)))
        return deliver_in_full(peer, envelope, bytes, count);
    peer->arrived++;
    lam_transfers_pop(&lam_matching.unhashed);
    lam_copy(receive->data.base, bytes, count);
    receive->outcome = LAM_SUCCEEDED;
    lam_engine.news = true;
    pair(receive, peer, envelope);
    return lam_matching.unhashed.first;
}

void *lam_endpoint_place(struct lam_endpoint *link, const struct lam_envelope *envelope,
                         size_t count)
{
    struct lam_peer *peer = LAM_CONTAINER(link, struct lam_peer, link);
    if (envelope->kind >= LAM_FRAME_UPPER)
        return lam_frame_place(peer, envelope);
    bool is_data = envelope->kind == LAM_FRAME_DATA;
    if (!is_data && peer->storing)
        return peer->storing->data + peer->storing->arrived;
    const struct lam_transfer *receive = is_data ? peer->accepted.first : peer->filling;
    if (!receive || receive->data.layout || receive->moved + count > receive->data.bytes)
        return NULL;
    return (char *)receive->data.base + receive->moved;
}

void lam_rpi_cancel(struct lam_transfer *transfer)
{
    if (!transfer->peer ? !transfer->receiving : transfer->peer->failed)
        return;
    if (!transfer->receiving && transfer->outcome != LAM_CANCELLED) {
        lam_send_cancel(transfer);
    } else if (!lam_transfer_done(transfer) && transfer->stage == LAM_POSTED) {
        lam_match_unpost(transfer);
        end_receive(transfer, LAM_CANCELLED);
    }
}

bool lam_receive_is_posted(const struct lam_transfer *receive)
{
    return receive->stage == LAM_POSTED;
}

void lam_receive_give_up(struct lam_transfer *receive, int process)
{
    lam_match_unpost(receive);
    receive->peer = lam_peers[process];
    end_receive(receive, LAM_PEER_FAILED);
}

void lam_receives_fail(struct lam_peer *peer)
{
    if (peer->filling)
        end_receive(peer->filling, LAM_PEER_FAILED);
    peer->filling = NULL;
    while (peer->accepted.first)
        end_receive(lam_transfers_pop(&peer->accepted), LAM_PEER_FAILED);
    size_t count;
    struct lam_queue_entry **entries = lam_queues_list(lam_match_posted(), &count);
    for (size_t i = 0; i < count; i++) {
        struct lam_transfer *receive = LAM_CONTAINER(entries[i], struct lam_transfer, entry);
        if (receive->peer == peer)
            lam_receive_give_up(receive, peer->process);
    }
    free(entries);
}
