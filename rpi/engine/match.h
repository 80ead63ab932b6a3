/* Matching: posted receives and unexpected messages, each hashed by context, source and tag.
 *
 * A receive with a wildcard is hashed with LAM_ANY in its key, so while there are any, a message
 * looks under up to four keys and takes the oldest receive. In the other direction, a wildcard
 * tries the few oldest messages. Only if there are more are they all hashed under the three keys
 * with wildcards too, so that programs with short queues never pay for that. The same step hashes
 * them by peer and id, which is how a cancelled send finds its message.
 *
 * Messages mostly come in the order of their receives, so a receive first joins a plain queue. That
 * is hashed only when a message does not fit its head. */
#pragma once

#include "rpi/engine/protocol.h"

void lam_match_open(struct lam_engine *engine);
/* Drops the unexpected messages. */
void lam_match_close(struct lam_engine *engine);

static inline bool lam_match_accepts(const struct lam_envelope *wanted,
                                     const struct lam_envelope *message)
{
    return wanted->context == message->context && wanted->lane == message->lane &&
           (wanted->rank == message->rank || wanted->rank == LAM_ANY) &&
           (wanted->tag == message->tag || wanted->tag == LAM_ANY);
}

static inline void lam_match_post(struct lam_engine *engine, struct lam_transfer *receive)
{
    lam_transfers_push(&engine->matching.unhashed, receive);
}

static inline bool lam_match_any_posted(const struct lam_engine *engine)
{
    return engine->matching.unhashed.first || engine->matching.posted.entries > 0;
}

/* Hashes all posted receives, and returns their table. */
struct lam_queues *lam_match_posted(struct lam_engine *engine);

void lam_match_unpost(struct lam_engine *engine, struct lam_transfer *receive);
struct lam_transfer *lam_match_take_hashed(struct lam_engine *engine,
                                           const struct lam_envelope *message);

/* The head of `unhashed`, if the message is for it. */
static inline struct lam_transfer *lam_match_in_order(const struct lam_engine *engine,
                                                      const struct lam_envelope *message)
{
    struct lam_transfer *oldest = engine->matching.unhashed.first;
    return oldest && engine->matching.posted.entries == 0 &&
                   lam_match_accepts(&oldest->envelope, message)
               ? oldest
               : NULL;
}

/* Removes and returns the oldest receive that accepts the message, or NULL. */
static inline struct lam_transfer *lam_match_take_posted(struct lam_engine *engine,
                                                         const struct lam_envelope *message)
{
    if (lam_match_in_order(engine, message))
        return lam_transfers_pop(&engine->matching.unhashed);
    return lam_match_any_posted(engine) ? lam_match_take_hashed(engine, message) : NULL;
}

void lam_match_add_unexpected(struct lam_engine *engine, struct lam_unexpected *message);

/* The unexpected message that a peer sent under this id, or NULL. */
struct lam_unexpected *lam_match_find_sent(struct lam_engine *engine, const struct lam_peer *peer,
                                           uint32_t id);
