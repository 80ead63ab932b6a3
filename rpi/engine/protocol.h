/* The protocols, and what their files share.
 *
 *   tiny and short   sender ── MESSAGE, with the data ──▶ receiver
 *   synchronous      sender ── MESSAGE, with the data ──▶ receiver
 *                           ◀─ ACK, once it is received ──
 *   long             sender ── OFFER ───────────────────▶ receiver
 *                           ◀─ ACK, once it is matched ───
 *                           ── DATA, DATA, ... ─────────▶
 *
 * Tiny and short messages are eager. The long protocol is a rendezvous, in which OFFER is the
 * request to send and ACK is the clear to send.
 *
 * pull.h has a second long protocol, for transports that can read a peer's memory.
 *
 * A transport makes a message tiny or short by where it puts the data. DATA frames name no receive:
 * the sender answers a peer's ACKs in order, so the data belongs to the oldest one.
 *
 * Flow control: a MESSAGE spends the sender's credit with that peer, and CREDIT frames return it as
 * messages are matched. A sender with too little uses the long protocol. So a receiver can always
 * drain its channels, and holds a bounded amount of data for each peer.
 *
 * CANCEL asks the receiver to drop an unmatched message, and is answered by CANCELLED or KEPT. A
 * send that was done already, because its data was buffered, is pending again until then: a recall.
 */
#pragma once

#include "rpi/engine/lock.h"
#include "rpi/engine/process.h"

enum lam_frame_kind {
    LAM_FRAME_MESSAGE,
    LAM_FRAME_OFFER,
    LAM_FRAME_ACK, /* `length` is how much the receiver takes. */
    LAM_FRAME_DATA,
    LAM_FRAME_CREDIT, /* `length` is the amount. */
    LAM_FRAME_CANCEL,
    LAM_FRAME_CANCELLED,
    LAM_FRAME_KEPT,
    LAM_FRAME_UPPER, /* Plus an enum lam_layer; see frame.h. */
};

enum lam_stage {
    LAM_QUEUED,            /* A send whose envelope has not left in full. */
    LAM_QUEUED_CANCELLING, /* The same, and a CANCEL is to follow it. */
    LAM_QUEUED_GIVEN,      /* An upper layer's frame, to be freed once it has left. */
    LAM_UNANSWERED,        /* A send that waits for its ACK. */
    LAM_POSTED,            /* A receive that has not matched. */
    LAM_MOVING,
};

/* What a MESSAGE costs beside its data: about the size of an unexpected message's header. */
enum { LAM_MESSAGE_OVERHEAD = 160 };

struct lam_unexpected {
    struct lam_queue_entry entry;
    struct lam_list arrival;
    struct lam_alias *aliases; /* Its entries under other keys, or NULL. */
    struct lam_envelope envelope;
    struct lam_peer *peer;
    struct lam_transfer *own_send; /* Of an OFFER from this process. */
    uint64_t arrived;              /* Bytes of `data` so far. */
    uint32_t arrived_s;            /* engine->helper.clock_s when it came. */
    _Alignas(8) char data[];
};

struct lam_peer {
    struct lam_endpoint endpoint;
    struct lam_engine *engine;
    struct lam_record_traffic *traffic;
    int process;
    bool failed;

    /* Sending. What found no room waits here, and leaves in this order. */
    bool in_backlog;
    uint32_t last_id;
    uint64_t short_bytes;
    int64_t credit;
    struct lam_list replies; /* Frames with no data and no transfer, such as ACK and CREDIT. */
    /* MESSAGEs, OFFERs and upper layers' frames; then the sends whose DATA has been asked for. */
    struct lam_transfers envelopes, streams;
    /* Those that have left, but whose data the transport has yet to return. They too keep the peer
     * in the backlog. */
    struct lam_transfers loans;
    struct lam_peer *next_in_backlog;

    /* Receiving. The rest of a MESSAGE goes to `filling` or `storing`. */
    int64_t credit_owed, credit_batch; /* What is owed goes back once it makes a batch. */
    struct lam_transfer *filling;
    struct lam_unexpected *storing;
    struct lam_transfers accepted; /* Receives that wait for DATA. */
    uint64_t frame_offset;         /* How much has come of an upper layer's frame. */

    struct lam_loss *loss;

    /* Nothing is on its way to the peer if last_id + sent_beside_ids is the peer's `arrived`. Each
     * message counts once, and so does each reply and each frame of an upper layer. */
    uint32_t sent_beside_ids, arrived;
};

#pragma GCC visibility push(hidden)

/* peer.c */
void lam_peers_open(struct lam_engine *engine);
void lam_peers_close(struct lam_engine *engine);
/* Gives each peer a new endpoint, on the transport that reaches it now. */
void lam_peers_attach(struct lam_engine *engine);
struct lam_peer *lam_peer_create(struct lam_engine *engine, int process);
/* Fails the peers that were lost long enough ago. Returns whether there were any. */
bool lam_peers_expire(struct lam_engine *engine);

/* send.c */
bool lam_send_backlog(struct lam_engine *engine);
void lam_send_reply(struct lam_peer *peer, enum lam_frame_kind kind, uint32_t id, uint64_t length);
/* Only queues the frame, since a transport may be in the middle of connecting. */
void lam_send_first(struct lam_peer *peer, const struct lam_envelope *frame, enum lam_layer layer);
void lam_send_answered(struct lam_peer *peer, const struct lam_envelope *answer);
void lam_send_cancel(struct lam_transfer *send);
/* Ends all that is to be sent to the peer, or waits for its answer. */
void lam_sends_fail(struct lam_peer *peer);

/* receive.c */
void lam_receive_own(struct lam_transfer *send);
/* Drops the peer's unmatched message with this id. Returns whether it was there. */
bool lam_receive_withdraw(struct lam_peer *peer, uint32_t id);
/* Answers the OFFER that a receive has matched, and asks for as much data as fits. */
void lam_receive_accept(struct lam_transfer *receive);
/* Answers the OFFER of a receive that has read the data itself, and completes the receive. */
void lam_receive_complete_read(struct lam_transfer *receive);
void lam_receive_drop(struct lam_unexpected *message);
void lam_receives_fail(struct lam_peer *peer);

/* frame.c */
void lam_frame_deliver(struct lam_peer *peer, const struct lam_envelope *envelope,
                       const void *bytes, size_t count);
void *lam_frame_place(const struct lam_peer *peer, const struct lam_envelope *envelope);
void lam_frames_fail(const struct lam_peer *peer);

#pragma GCC visibility pop

/* Whether the frame is of a kind that a receive matches. */
static inline bool lam_envelope_is_matched(const struct lam_envelope *envelope)
{
    return envelope->kind == LAM_FRAME_MESSAGE || envelope->kind == LAM_FRAME_OFFER;
}

/* The key under which a table finds a send between this process and the peer. */
static inline struct lam_key lam_key_of_send(const struct lam_peer *peer, uint32_t id)
{
    return (struct lam_key){0, (uint64_t)peer->process << 32 | id};
}

static inline bool lam_peer_is_self(const struct lam_peer *peer)
{
    return !peer->endpoint.transport;
}

static inline struct lam_peer *lam_peer_of(struct lam_engine *engine, int process)
{
    struct lam_peer *peer = engine->peers.by_process[process];
    return LAM_LIKELY(peer) ? peer : lam_peer_create(engine, process);
}

/* Only this engine writes its counters, so they need no atomic addition. */
static inline void lam_count(_Atomic uint64_t *counter, uint64_t amount)
{
    uint64_t before = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, before + amount, memory_order_relaxed);
}

static inline void lam_count_received(struct lam_record_traffic *traffic, uint64_t bytes)
{
    lam_count(&traffic->received_messages, 1);
    lam_count(&traffic->received_bytes, bytes);
}

/* For a transfer that its owner may be looking at with lam_transfer_seems_done(). */
static inline void lam_transfer_set_outcome(struct lam_transfer *transfer, enum lam_outcome outcome)
{
    __atomic_store_n(&transfer->outcome, outcome, __ATOMIC_RELAXED);
}

static inline void lam_transfers_push(struct lam_transfers *queue, struct lam_transfer *transfer)
{
    transfer->next = NULL;
    if (queue->first)
        queue->last->next = transfer;
    else
        queue->first = transfer;
    queue->last = transfer;
}

static inline struct lam_transfer *lam_transfers_pop(struct lam_transfers *queue)
{
    struct lam_transfer *first = queue->first;
    assert(first);
    queue->first = first->next;
    return first;
}
