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

static inline void end_receive(struct lam_engine *engine, struct lam_transfer *receive,
                               enum lam_outcome outcome)
{
    if (LAM_UNLIKELY(lam_rpi_observer))
        lam_rpi_observer->ended(receive, receive->peer ? receive->peer->process : LAM_ANY, outcome);
    engine->long_receives -= receive->data.bytes > LONG_ROOM_BYTES;
    lam_transfer_finish(engine, receive, outcome);
}

static inline void end_as_matched(struct lam_transfer *receive)
{
    end_receive(receive->peer->engine, receive,
                receive->envelope.length > receive->data.bytes ? LAM_TRUNCATED : LAM_SUCCEEDED);
}

/* The ACK comes last, or a profile could time the match after the sender had returned. */
static __attribute__((noinline)) void complete_synchronous(struct lam_transfer *receive)
{
    end_as_matched(receive);
    lam_send_reply(receive->peer, LAM_FRAME_ACK, receive->envelope.id, 0);
}

static inline void complete(struct lam_transfer *receive)
{
    if (LAM_UNLIKELY(receive->envelope.flags & LAM_FRAME_SYNCHRONOUS))
        complete_synchronous(receive);
    else
        end_as_matched(receive);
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
    if (lam_peer_is_self(peer))
        peer->credit += peer->credit_owed;
    else
        lam_send_reply(peer, LAM_FRAME_CREDIT, 0, (uint64_t)peer->credit_owed);
    peer->credit_owed = 0;
}

static inline void return_credit(struct lam_peer *peer, const struct lam_envelope *envelope)
{
    peer->credit_owed += (int64_t)envelope->length + LAM_MESSAGE_OVERHEAD;
    if (LAM_UNLIKELY(peer->credit_owed >= peer->credit_batch))
        pay_credit(peer);
}

/* Gives a receive the message that it has matched. */
LAM_ALWAYS_INLINE void pair(struct lam_transfer *receive, struct lam_peer *peer,
                            const struct lam_envelope *envelope)
{
    receive->envelope = *envelope;
    receive->peer = peer;
    receive->stage = LAM_MOVING;
    receive->moved = 0;
    receive->to_move = envelope->length;
    lam_count_received(peer->traffic, envelope->length);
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
        end_receive(peer->engine, receive, LAM_PEER_FAILED);
    else
        lam_transfers_push(&peer->accepted, receive);
}

void lam_receive_complete_read(struct lam_transfer *receive)
{
    receive->envelope.flags = 0;
    lam_send_reply(receive->peer, LAM_FRAME_ACK, receive->envelope.id, 0);
    complete(receive);
}

static void take_offer(struct lam_transfer *receive, const void *region, size_t count)
{
    if (LAM_UNLIKELY(lam_rpi_observer))
        lam_rpi_observer->accepted(receive, receive->peer->process);
    if (!lam_pull_start(receive, region, count))
        lam_receive_accept(receive);
}

static void copy_own(struct lam_transfer *receive, struct lam_transfer *send)
{
    receive->envelope.flags = 0;
    lam_data_copy(&receive->data, &send->data, LAM_MIN(send->data.bytes, receive->data.bytes));
    complete(receive);
    lam_transfer_finish(send->peer->engine, send, LAM_SUCCEEDED);
}

/* Goes on with a receive that has just been paired, given the data that has come so far. */
static inline void begin(struct lam_transfer *receive, const void *bytes, size_t count)
{
    if (LAM_UNLIKELY(receive->envelope.kind == LAM_FRAME_OFFER))
        take_offer(receive, bytes, count);
    else if (LAM_LIKELY(fill(receive, bytes, count)))
        complete(receive);
    else if (receive->peer->failed)
        end_receive(receive->peer->engine, receive, LAM_PEER_FAILED);
    else
        receive->peer->filling = receive;
}

/* Queues an unexpected message, with room for its data or for an OFFER's region. */
static struct lam_unexpected *keep(struct lam_peer *peer, const struct lam_envelope *envelope)
{
    size_t bytes = envelope->kind == LAM_FRAME_MESSAGE ? envelope->length : LAM_OFFERED_BYTES;
    struct lam_unexpected *message = lam_reallocate(NULL, 1, sizeof *message + bytes);
    message->envelope = *envelope;
    message->peer = peer;
    message->own_send = NULL;
    message->arrived = 0;
    message->arrived_s = atomic_load_explicit(&peer->engine->helper.clock_s, memory_order_relaxed);
    lam_match_add_unexpected(peer->engine, message);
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

static inline void prepare(struct lam_engine *engine, struct lam_transfer *receive)
{
    receive->outcome = LAM_PENDING;
    receive->receiving = true;
    receive->on_done = NULL;
    if (receive->data.bytes > LONG_ROOM_BYTES) {
        engine->long_receives++;
        lam_helper_expect_work(engine);
    }
}

void lam_rpi_receive_claimed(struct lam_engine *engine, struct lam_transfer *transfer,
                             struct lam_unexpected *message)
{
    assert(lam_engine_is_held(engine));
    prepare(engine, transfer);
    pair(transfer, message->peer, &message->envelope);
    if (message->own_send)
        copy_own(transfer, message->own_send);
    else
        begin(transfer, message->data, message->arrived);
    discard(message);
}

static inline void post(struct lam_engine *engine, struct lam_transfer *receive,
                        struct lam_peer *source)
{
    prepare(engine, receive);
    receive->stage = LAM_POSTED;
    receive->peer = source;
    lam_match_post(engine, receive);
}

static __attribute__((noinline)) void receive_slowly(struct lam_engine *engine,
                                                     struct lam_transfer *transfer, int process)
{
    struct lam_unexpected *message =
        engine->matching.unexpected.entries > 0 ? lam_rpi_probe(engine, &transfer->envelope) : NULL;
    if (message) {
        lam_rpi_claim(engine, message);
        lam_rpi_receive_claimed(engine, transfer, message);
        return;
    }
    struct lam_peer *source = process == LAM_ANY ? NULL : lam_peer_of(engine, process);
    post(engine, transfer, source);
    if (source && source->failed)
        lam_receive_give_up(engine, transfer, process);
}

/* The commonest receives take a way with no call in it, and so no registers to save. */
void lam_rpi_receive(struct lam_engine *engine, struct lam_transfer *transfer, int process)
{
    assert(lam_engine_is_held(engine));
    struct lam_peer *source = process == LAM_ANY ? NULL : engine->peers.by_process[process];
    bool source_is_ready = process == LAM_ANY || (source && !source->failed);
    if (LAM_LIKELY(source_is_ready && engine->matching.unexpected.entries == 0))
        post(engine, transfer, source);
    else
        receive_slowly(engine, transfer, process);
}

void lam_receive_own(struct lam_transfer *send)
{
    struct lam_envelope *envelope = &send->envelope;
    struct lam_transfer *receive = lam_match_take_posted(send->peer->engine, envelope);
    send->peer->engine->news = true;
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
        lam_transfer_finish(message->peer->engine, message->own_send, LAM_CANCELLED);
    discard(message);
}

void lam_receive_drop(struct lam_unexpected *message)
{
    lam_rpi_claim(message->peer->engine, message);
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
    struct lam_unexpected *message = lam_match_find_sent(peer->engine, peer, id);
    if (!message)
        return false;
    if (lam_rpi_observer)
        lam_rpi_observer->withdrawn(&message->envelope);
    lam_receive_drop(message);
    return true;
}

/* Each of these two returns whether it may have completed a transfer. The poll then stops unless a
 * receive is posted, since the peer's next message would come unexpected. A long one would then be
 * copied within MPI_Irecv, and hold up this rank's own sends. */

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
        return true;
    default:
        lam_frame_deliver(peer, envelope, bytes, count);
        return false;
    }
}

static __attribute__((noinline)) bool deliver_slowly(struct lam_peer *peer,
                                                     const struct lam_envelope *envelope,
                                                     const void *bytes, size_t count)
{
    struct lam_engine *engine = peer->engine;
    if (LAM_UNLIKELY(!lam_envelope_is_matched(envelope) || envelope->flags & LAM_FRAME_CONTINUED))
        return !deliver_other(peer, envelope, bytes, count) || lam_match_any_posted(engine);

    peer->arrived++;
    struct lam_transfer *receive = lam_match_take_posted(engine, envelope);
    if (LAM_LIKELY(receive)) {
        pair(receive, peer, envelope);
        begin(receive, bytes, count);
        return lam_match_any_posted(engine) || !lam_transfer_done(receive);
    }
    struct lam_unexpected *message = keep(peer, envelope);
    if (envelope->kind == LAM_FRAME_MESSAGE) {
        store(message, bytes, count);
    } else if (count > 0 && count <= LAM_OFFERED_BYTES) {
        memcpy(message->data, bytes, count);
        message->arrived = count;
    }
    return true;
}

/* Whether a frame is a whole message that is short enough to copy inline, and needs no answer. */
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

bool lam_endpoint_deliver(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                          const void *bytes, size_t count)
{
    struct lam_peer *peer = LAM_CONTAINER(endpoint, struct lam_peer, endpoint);
    struct lam_engine *engine = peer->engine;
    assert(lam_engine_is_held(engine));
    struct lam_transfer *receive =
        is_tiny(envelope, count) ? lam_match_in_order(engine, envelope) : NULL;
    if (LAM_UNLIKELY(!receive || !is_plain(receive, count)))
        return deliver_slowly(peer, envelope, bytes, count);
    peer->arrived++;
    lam_transfers_pop(&engine->matching.unhashed);
    lam_copy(receive->data.base, bytes, count);
    lam_transfer_set_outcome(receive, LAM_SUCCEEDED);
    engine->news = true;
    pair(receive, peer, envelope);
    return engine->matching.unhashed.first; /* Poll on only if another receive is posted. */
}

void *lam_endpoint_place(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                         size_t count)
{
    struct lam_peer *peer = LAM_CONTAINER(endpoint, struct lam_peer, endpoint);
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

/* An upper layer's place is in a window, which the program may read at any time. */
void *lam_endpoint_hidden_place(struct lam_endpoint *endpoint, const struct lam_envelope *envelope,
                                size_t count)
{
    return envelope->kind < LAM_FRAME_UPPER ? lam_endpoint_place(endpoint, envelope, count) : NULL;
}

void lam_rpi_cancel(struct lam_engine *engine, struct lam_transfer *transfer)
{
    assert(lam_engine_is_held(engine));
    /* Only a receive from any source has no peer. Anything else without one never was a message. */
    bool is_message = transfer->peer || transfer->receiving;
    if (!is_message || (transfer->peer && transfer->peer->failed))
        return;
    if (!transfer->receiving && transfer->outcome != LAM_CANCELLED) {
        lam_send_cancel(transfer);
    } else if (!lam_transfer_done(transfer) && transfer->stage == LAM_POSTED) {
        lam_match_unpost(engine, transfer);
        end_receive(engine, transfer, LAM_CANCELLED);
    }
}

bool lam_receive_is_posted(const struct lam_transfer *receive)
{
    return receive->stage == LAM_POSTED;
}

void lam_receive_give_up(struct lam_engine *engine, struct lam_transfer *receive, int process)
{
    lam_match_unpost(engine, receive);
    receive->peer = engine->peers.by_process[process];
    end_receive(engine, receive, LAM_PEER_FAILED);
}

void lam_receives_fail(struct lam_peer *peer)
{
    struct lam_engine *engine = peer->engine;
    if (peer->filling)
        end_receive(engine, peer->filling, LAM_PEER_FAILED);
    peer->filling = NULL;
    while (peer->accepted.first)
        end_receive(engine, lam_transfers_pop(&peer->accepted), LAM_PEER_FAILED);
    size_t count;
    struct lam_queue_entry **entries = lam_queues_list(lam_match_posted(engine), &count);
    for (size_t i = 0; i < count; i++) {
        struct lam_transfer *receive = LAM_CONTAINER(entries[i], struct lam_transfer, entry);
        if (receive->peer == peer)
            lam_receive_give_up(engine, receive, peer->process);
    }
    free(entries);
}
