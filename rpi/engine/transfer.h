/* Sending and receiving messages. Every call here needs the engine's lock. */
#pragma once

#include "rpi/engine/queue.h"
#include "rpi/transport/transport.h"

/* Traffic in one lane never matches a receive in another. */
enum lam_lane {
    LAM_LANE_P2P,
    LAM_LANE_COLLECTIVE,
    LAM_LANE_CREATION,
    LAM_LANE_PARTITIONED,
    LAM_LANE_CHECK,
};

enum lam_outcome {
    LAM_PENDING,
    LAM_SUCCEEDED,
    LAM_TRUNCATED, /* The message was longer than the room, which holds its start. */
    LAM_CANCELLED,
    LAM_PEER_FAILED,
};

struct lam_engine;
struct lam_unexpected;

/* One send or receive. Its owner keeps it, and its data, in place until it is done. */
struct lam_transfer {
    enum lam_outcome outcome;
    uint8_t stage; /* Private. */
    bool receiving;
    /* The owner may set this while the transfer is pending. It then runs once, after the transfer
     * is done, from lam_rpi_progress() and so never in the helper thread. It may start transfers
     * and free this one, but must not wait. It may give up the lock to run the program's code. */
    void (*on_done)(struct lam_transfer *transfer);
    /* Once a receive has matched, this is the message's, with its full length. */
    struct lam_envelope envelope;
    struct lam_data data;

    /* The rest is private. */
    struct lam_peer *peer;
    uint64_t moved, to_move; /* Bytes. */
    struct lam_transfer *next;
    union {
        struct lam_queue_entry entry; /* While it is hashed. */
        struct lam_transfer *ahead;   /* While it is in a peer's `envelopes`, and not the first. */
    };
};

/* A queue of transfers, linked by `next`. */
struct lam_transfers {
    struct lam_transfer *first, *last;
};

static inline bool lam_transfer_done(const struct lam_transfer *transfer)
{
    return transfer->outcome != LAM_PENDING;
}

/* The same, for a thread that holds the lock of another engine. */
static inline bool lam_transfer_seems_done(const struct lam_transfer *transfer)
{
    return __atomic_load_n(&transfer->outcome, __ATOMIC_RELAXED) != LAM_PENDING;
}

/* Starts a send. The caller has set `data`, and the envelope's context, lane, rank (its own), tag
 * and type. Its flags may hold LAM_FRAME_SYNCHRONOUS and LAM_FRAME_MAY_WAIT. */
void lam_rpi_send(struct lam_engine *engine, struct lam_transfer *transfer, int process);

/* Starts a receive. The caller has set `data`, and the envelope's context, lane, rank and tag, of
 * which the last two may be LAM_ANY. `process` is the source, or LAM_ANY. */
void lam_rpi_receive(struct lam_engine *engine, struct lam_transfer *transfer, int process);

/* The oldest unmatched message that a receive with this envelope would take, or NULL. */
struct lam_unexpected *lam_rpi_probe(struct lam_engine *engine, const struct lam_envelope *wanted);

const struct lam_envelope *lam_unexpected_envelope(const struct lam_unexpected *message);

/* Hides a probed message from matching. Only lam_rpi_receive_claimed() can then receive it. */
void lam_rpi_claim(struct lam_engine *engine, struct lam_unexpected *message);
void lam_rpi_receive_claimed(struct lam_engine *engine, struct lam_transfer *transfer,
                             struct lam_unexpected *message);

/* Tries to withdraw a transfer that has not been matched. It ends as cancelled, or as it would
 * have. A send that is done may become pending again, until its receiver has answered. That works
 * on a copy of a send too, once the copy has been marked as succeeded. */
void lam_rpi_cancel(struct lam_engine *engine, struct lam_transfer *transfer);

/* Why a transfer ended with LAM_PEER_FAILED. */
const char *lam_transfer_failure(const struct lam_transfer *transfer);

/* Marks a transfer as done. Upper layers use this for work that only borrows `outcome` and
 * `on_done`, so that waiting threads notice. */
void lam_transfer_finish(struct lam_engine *engine, struct lam_transfer *transfer,
                         enum lam_outcome outcome);
