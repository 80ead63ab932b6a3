/* The sender's side of the protocols. */
#include "rpi/engine/helper.h"
#include "rpi/engine/lock.h"
#include "rpi/engine/observer.h"
#include "rpi/engine/pull.h"

#include <stdlib.h>

/* A frame without data that found no room. */
struct reply {
    struct lam_list link;
    struct lam_envelope envelope;
};

/* A transport that resends must copy data or borrow it. Up to this length, the copy takes less time
 * than the acknowledgement that would end the loan. */
enum { COPIED_BYTES = 128 << 10 };

static const struct lam_data no_data = {.base = ""};

static struct lam_key key_of(const struct lam_peer *peer, uint32_t id, bool recall)
{
    return (struct lam_key){recall, lam_key_of_send(peer, id).source_and_tag};
}

static void join_backlog(struct lam_peer *peer)
{
    struct lam_engine *engine = peer->engine;
    if (peer->in_backlog)
        return;
    peer->in_backlog = true;
    peer->next_in_backlog = engine->backlog;
    engine->backlog = peer;
    engine->news = true;
    lam_helper_expect_work(engine);
}

static void enqueue(struct lam_transfer *send)
{
    send->ahead = send->peer->envelopes.last;
    lam_transfers_push(&send->peer->envelopes, send);
    join_backlog(send->peer);
}

static inline bool is_lent(const struct lam_transfer *send)
{
    return LAM_UNLIKELY(send->to_move > COPIED_BYTES) && !send->data.layout &&
           send->envelope.kind != LAM_FRAME_MESSAGE &&
           send->peer->endpoint.transport->ops.flags & LAM_RESENDS;
}

static long lend(struct lam_transfer *send)
{
    struct lam_endpoint *endpoint = &send->peer->endpoint;
    return endpoint->transport->ops.lend(
        endpoint, &send->envelope, (const char *)send->data.base + send->moved,
        send->to_move - send->moved, send->stage != LAM_QUEUED_GIVEN);
}

static void await_return(struct lam_transfer *send)
{
    lam_transfer_set_outcome(send, LAM_PENDING);
    lam_transfers_push(&send->peer->loans, send);
    join_backlog(send->peer);
}

/* Sends as much as there is room for. Returns whether that was all. */
static inline bool push(struct lam_transfer *send)
{
    struct lam_peer *peer = send->peer;
    if (LAM_UNLIKELY(send->envelope.kind == LAM_FRAME_OFFER) &&
        peer->endpoint.transport->ops.flags & LAM_READS_MEMORY)
        return lam_pull_offer(send);
    for (;;) {
        long taken =
            is_lent(send)
                ? lend(send)
                : peer->endpoint.transport->ops.send(&peer->endpoint, &send->envelope, &send->data,
                                                     send->moved, send->to_move - send->moved);
        if (LAM_UNLIKELY(taken == LAM_RPI_FULL))
            return false;
        send->moved += (uint64_t)taken;
        if (LAM_LIKELY(send->moved == send->to_move))
            return true;
        send->envelope.flags |= LAM_FRAME_CONTINUED;
    }
}

static bool needs_answer(const struct lam_transfer *send)
{
    return send->envelope.kind == LAM_FRAME_OFFER || send->envelope.flags & LAM_FRAME_SYNCHRONOUS;
}

static void await_answer(struct lam_transfer *send, bool recall)
{
    if (send->stage == LAM_QUEUED_CANCELLING || recall)
        lam_send_reply(send->peer, LAM_FRAME_CANCEL, send->envelope.id, 0);
    send->stage = LAM_UNANSWERED;
    lam_queues_add(&send->peer->engine->unanswered, &send->entry,
                   key_of(send->peer, send->envelope.id, recall));
    lam_helper_expect_work(send->peer->engine);
}

/* Goes on with a send of which the transport has taken so many bytes, or has answered LAM_RPI_FULL.
 */
static __attribute__((noinline)) void start_slowly(struct lam_transfer *send, long taken)
{
    struct lam_peer *peer = send->peer;
    bool full = taken == LAM_RPI_FULL;
    send->outcome = LAM_PENDING;
    send->moved = full ? 0 : (uint64_t)taken;
    send->to_move = send->envelope.kind == LAM_FRAME_MESSAGE ? send->data.bytes : 0;
    if (send->moved > 0)
        send->envelope.flags |= LAM_FRAME_CONTINUED;
    if (peer->failed) {
        send->outcome = LAM_PEER_FAILED;
    } else if (lam_peer_is_self(peer)) {
        lam_receive_own(send);
    } else if (full || peer->envelopes.first || !push(send)) {
        enqueue(send);
    } else if (needs_answer(send)) {
        await_answer(send, false);
    } else {
        send->outcome = LAM_SUCCEEDED;
    }
}

static inline void count_sent(struct lam_peer *peer, uint64_t bytes)
{
    struct lam_record_traffic *traffic = peer->traffic;
    lam_count(&traffic->sent_messages, 1);
    lam_count(&traffic->sent_bytes, bytes);
}

void lam_rpi_send(struct lam_engine *engine, struct lam_transfer *transfer, int process)
{
    assert(lam_engine_is_held(engine));
    struct lam_peer *peer = lam_peer_of(engine, process);
    uint64_t bytes = transfer->data.bytes;
    transfer->stage = LAM_QUEUED;
    transfer->receiving = false;
    transfer->on_done = NULL;
    transfer->peer = peer;
    transfer->envelope.length = bytes;
    transfer->envelope.id = ++peer->last_id;
    count_sent(peer, bytes);
    int64_t credit_left = peer->credit - (int64_t)bytes - LAM_MESSAGE_OVERHEAD;
    if (LAM_UNLIKELY(bytes > peer->short_bytes || credit_left < 0)) {
        transfer->envelope.kind = LAM_FRAME_OFFER;
        start_slowly(transfer, 0);
        return;
    }
    peer->credit = credit_left;
    transfer->envelope.kind = LAM_FRAME_MESSAGE;
    if (LAM_UNLIKELY(lam_peer_is_self(peer) || peer->failed || peer->envelopes.first ||
                     transfer->envelope.flags & LAM_FRAME_SYNCHRONOUS)) {
        start_slowly(transfer, 0);
        return;
    }
    long taken = peer->endpoint.transport->ops.send(&peer->endpoint, &transfer->envelope,
                                                    &transfer->data, 0, bytes);
    if (LAM_LIKELY(taken == (long)transfer->data.bytes))
        transfer->outcome = LAM_SUCCEEDED;
    else
        start_slowly(transfer, taken);
}

/* Sends what it can of an upper layer's frame. Returns whether it has left or failed. */
static inline bool start_frame(struct lam_engine *engine, struct lam_transfer *frame,
                               enum lam_layer layer, int process)
{
    assert(lam_engine_is_held(engine));
    struct lam_peer *peer = lam_peer_of(engine, process);
    frame->receiving = false;
    frame->on_done = NULL;
    frame->peer = peer;
    frame->moved = 0;
    frame->to_move = frame->envelope.length = frame->data.bytes;
    frame->envelope.kind = (uint8_t)(LAM_FRAME_UPPER + layer);
    assert(!lam_peer_is_self(peer));
    count_sent(peer, frame->to_move);
    peer->sent_beside_ids++;
    return peer->failed || (!peer->envelopes.first && push(frame));
}

static void queue_frame(struct lam_transfer *frame, enum lam_stage stage)
{
    frame->outcome = LAM_PENDING;
    frame->stage = (uint8_t)stage;
    enqueue(frame);
}

void lam_frame_send(struct lam_engine *engine, struct lam_transfer *frame, enum lam_layer layer,
                    int process)
{
    frame->stage = LAM_QUEUED;
    if (!start_frame(engine, frame, layer, process))
        queue_frame(frame, LAM_QUEUED);
    else if (frame->peer->failed)
        frame->outcome = LAM_PEER_FAILED;
    else if (is_lent(frame))
        await_return(frame);
    else
        frame->outcome = LAM_SUCCEEDED;
}

void lam_frame_give(struct lam_engine *engine, struct lam_transfer *frame, enum lam_layer layer,
                    int process)
{
    frame->stage = LAM_QUEUED_GIVEN;
    if (!start_frame(engine, frame, layer, process))
        queue_frame(frame, LAM_QUEUED_GIVEN);
    else if (is_lent(frame) && !frame->peer->failed)
        await_return(frame);
    else
        free(frame);
}

void lam_frame_post(struct lam_engine *engine, const struct lam_envelope *envelope,
                    const void *bytes, size_t count, enum lam_layer layer, int process)
{
    assert(count <= COPIED_BYTES);
    struct lam_transfer frame;
    frame.stage = LAM_QUEUED;
    frame.envelope = *envelope;
    frame.data = (struct lam_data){(void *)bytes, count, NULL};
    if (LAM_LIKELY(start_frame(engine, &frame, layer, process)))
        return;
    struct lam_transfer *copy = lam_reallocate(NULL, 1, sizeof *copy + count);
    *copy = frame;
    copy->data.base = copy + 1;
    lam_copy(copy->data.base, bytes, count);
    queue_frame(copy, LAM_QUEUED_GIVEN);
}

void lam_send_first(struct lam_peer *peer, const struct lam_envelope *frame, enum lam_layer layer)
{
    struct lam_transfer first = {.envelope = *frame, .data = no_data, .peer = peer};
    first.envelope.kind = (uint8_t)(LAM_FRAME_UPPER + layer);
    peer->sent_beside_ids++;
    queue_frame(lam_duplicate(&first, 1, sizeof first), LAM_QUEUED_GIVEN);
}

static void end_queued(struct lam_transfer *send, enum lam_outcome outcome)
{
    if (send->stage == LAM_QUEUED_GIVEN)
        free(send);
    else
        lam_transfer_finish(send->peer->engine, send, outcome);
}

void lam_endpoint_return(struct lam_endpoint *endpoint)
{
    struct lam_peer *peer = LAM_CONTAINER(endpoint, struct lam_peer, endpoint);
    end_queued(lam_transfers_pop(&peer->loans), LAM_SUCCEEDED);
}

static bool push_reply(struct lam_peer *peer, const struct lam_envelope *envelope)
{
    return peer->endpoint.transport->ops.send(&peer->endpoint, envelope, &no_data, 0, 0) !=
           LAM_RPI_FULL;
}

void lam_send_reply(struct lam_peer *peer, enum lam_frame_kind kind, uint32_t id, uint64_t length)
{
    struct lam_envelope envelope = {.kind = (uint8_t)kind, .id = id, .length = length};
    peer->sent_beside_ids++;
    if (peer->failed || (lam_list_empty(&peer->replies) && push_reply(peer, &envelope)))
        return;
    struct reply *reply = lam_allocate(1, sizeof *reply);
    reply->envelope = envelope;
    lam_list_append(&peer->replies, &reply->link);
    join_backlog(peer);
}

static struct lam_transfer *take_unanswered(const struct lam_peer *peer, uint32_t id, bool recall)
{
    struct lam_queue_entry **link =
        lam_queues_find(&peer->engine->unanswered, key_of(peer, id, recall));
    return *link ? LAM_CONTAINER(lam_queues_take(&peer->engine->unanswered, link),
                                 struct lam_transfer, entry)
                 : NULL;
}

void lam_send_answered(struct lam_peer *peer, const struct lam_envelope *answer)
{
    struct lam_engine *engine = peer->engine;
    /* CANCELLED and KEPT answer a recall, if there is one. */
    struct lam_transfer *recall =
        answer->kind == LAM_FRAME_ACK ? NULL : take_unanswered(peer, answer->id, true);
    if (recall)
        lam_transfer_finish(engine, recall,
                            answer->kind == LAM_FRAME_KEPT ? LAM_SUCCEEDED : LAM_CANCELLED);
    /* ACK and CANCELLED answer the send itself. After KEPT it still waits for its ACK. */
    struct lam_transfer *send =
        answer->kind == LAM_FRAME_KEPT ? NULL : take_unanswered(peer, answer->id, false);
    if (!send)
        return;
    lam_pull_conceal(peer, answer->id);
    if (answer->kind == LAM_FRAME_CANCELLED) {
        lam_transfer_finish(engine, send, LAM_CANCELLED);
    } else if (send->envelope.kind == LAM_FRAME_MESSAGE || answer->length == 0) {
        lam_transfer_finish(engine, send, LAM_SUCCEEDED);
    } else {
        send->stage = LAM_MOVING;
        send->envelope.kind = LAM_FRAME_DATA;
        send->envelope.flags = 0;
        send->to_move = LAM_MIN(answer->length, send->data.bytes);
        lam_transfers_push(&peer->streams, send);
        join_backlog(peer);
    }
}

/* Returns whether anything moved. */
static bool push_queue(struct lam_transfers *queue)
{
    bool moved = false;
    while (queue->first) {
        struct lam_transfer *send = queue->first;
        uint64_t before = send->moved;
        if (!push(send))
            return moved || send->moved != before;
        moved = true;
        lam_transfers_pop(queue);
        if (needs_answer(send) || send->stage == LAM_QUEUED_CANCELLING)
            await_answer(send, !needs_answer(send));
        else if (is_lent(send))
            await_return(send);
        else
            end_queued(send, LAM_SUCCEEDED);
    }
    return moved;
}

static bool push_backlog_of(struct lam_peer *peer)
{
    bool moved = false;
    LAM_LIST_EACH(reply, &peer->replies, struct reply, link) {
        if (!push_reply(peer, &reply->envelope))
            return moved;
        lam_list_remove(&reply->link);
        free(reply);
        moved = true;
    }
    moved |= push_queue(&peer->envelopes);
    moved |= push_queue(&peer->streams);
    return moved;
}

bool lam_send_backlog(struct lam_engine *engine)
{
    bool moved = false;
    for (struct lam_peer **link = &engine->backlog; *link;) {
        struct lam_peer *peer = *link;
        moved |= push_backlog_of(peer);
        if (peer->envelopes.first || peer->streams.first || peer->loans.first ||
            !lam_list_empty(&peer->replies)) {
            link = &peer->next_in_backlog;
        } else {
            *link = peer->next_in_backlog;
            peer->in_backlog = false;
        }
    }
    return moved;
}

static void unqueue(struct lam_transfers *queue, const struct lam_transfer *send)
{
    struct lam_transfer *ahead = queue->first == send ? NULL : send->ahead;
    if (ahead)
        ahead->next = send->next;
    else
        queue->first = send->next;
    if (send->next)
        send->next->ahead = ahead;
    else
        queue->last = ahead;
}

static void cancel_queued(struct lam_transfer *send)
{
    struct lam_peer *peer = send->peer;
    struct lam_transfer *ahead = peer->envelopes.first == send ? NULL : send->ahead;
    unqueue(&peer->envelopes, send);
    peer->sent_beside_ids--;
    lam_pull_conceal(peer, send->envelope.id);
    if (send->envelope.kind == LAM_FRAME_MESSAGE)
        peer->credit += (int64_t)send->data.bytes + LAM_MESSAGE_OVERHEAD;
    if (lam_rpi_observer && ahead)
        lam_rpi_observer->unqueued(send, ahead);
    lam_transfer_finish(peer->engine, send, LAM_CANCELLED);
}

void lam_send_cancel(struct lam_transfer *send)
{
    struct lam_peer *peer = send->peer;
    if (lam_peer_is_self(peer)) {
        if (lam_receive_withdraw(peer, send->envelope.id))
            send->outcome = LAM_CANCELLED;
    } else if (lam_transfer_done(send)) {
        send->outcome = LAM_PENDING;
        await_answer(send, true);
    } else if (send->stage == LAM_UNANSWERED) {
        lam_send_reply(peer, LAM_FRAME_CANCEL, send->envelope.id, 0);
    } else if (send->stage == LAM_QUEUED && send->moved == 0) {
        cancel_queued(send);
    } else if (send->stage == LAM_QUEUED) {
        send->stage = LAM_QUEUED_CANCELLING;
    }
}

void lam_sends_fail(struct lam_peer *peer)
{
    struct lam_engine *engine = peer->engine;
    LAM_LIST_EACH(reply, &peer->replies, struct reply, link)
        free(reply);
    lam_list_init(&peer->replies);
    while (peer->envelopes.first)
        end_queued(lam_transfers_pop(&peer->envelopes), LAM_PEER_FAILED);
    while (peer->loans.first)
        end_queued(lam_transfers_pop(&peer->loans), LAM_PEER_FAILED);
    while (peer->streams.first)
        lam_transfer_finish(engine, lam_transfers_pop(&peer->streams), LAM_PEER_FAILED);
    size_t count;
    struct lam_queue_entry **entries = lam_queues_list(&engine->unanswered, &count);
    for (size_t i = 0; i < count; i++) {
        struct lam_transfer *send = LAM_CONTAINER(entries[i], struct lam_transfer, entry);
        if (send->peer == peer) {
            lam_queues_remove(&engine->unanswered, entries[i]);
            lam_transfer_finish(engine, send, LAM_PEER_FAILED);
        }
    }
    free(entries);
}
