/* Matching: posted receives and unexpected messages, each hashed by context, source and tag.
 *
 * A receive with a wildcard is hashed with LAM_ANY in its key, so while there are any, a message
 * looks under up to four keys and takes the oldest receive. In the other direction, a wildcard
 * tries the few oldest messages. Only if there are more are they all hashed under the three keys
 * with wildcards too, so that programs with short queues never pay for that. */
#ifndef LAM_MATCH_H
#define LAM_MATCH_H

#include "rpi/base/protocol.h"

extern struct lam_matching {
    struct lam_queues posted, unexpected;
    size_t wildcards; /* Among the posted receives. */
    struct lam_list arrivals;
} lam_matching __attribute__((visibility("hidden")));

void lam_match_start(void);

static inline struct lam_key lam_match_key(const struct lam_envelope *envelope, int rank, int tag)
{
    /* Context ids are well mixed, so the neighbours of one are as good as unused. */
    return (struct lam_key){envelope->context + envelope->lane,
                            (uint64_t)(uint32_t)rank << 32 | (uint32_t)tag};
}

static inline bool lam_match_is_wild(const struct lam_envelope *wanted)
{
    return wanted->rank == LAM_ANY || wanted->tag == LAM_ANY;
}

static inline void lam_match_post(struct lam_transfer *receive)
{
    const struct lam_envelope *wanted = &receive->envelope;
    lam_matching.wildcards += lam_match_is_wild(wanted);
    lam_queues_add(&lam_matching.posted, &receive->entry,
                   lam_match_key(wanted, wanted->rank, wanted->tag));
}

void lam_match_unpost(struct lam_transfer *receive);
struct lam_transfer *lam_match_take_posted_wild(const struct lam_envelope *message);

/* Removes and returns the oldest receive that accepts the message, or NULL. */
static inline struct lam_transfer *lam_match_take_posted(const struct lam_envelope *message)
{
    if (LAM_UNLIKELY(lam_matching.wildcards > 0))
        return lam_match_take_posted_wild(message);
    struct lam_queue_entry **link =
        lam_queues_find(&lam_matching.posted, lam_match_key(message, message->rank, message->tag));
    if (!*link)
        return NULL;
    return LAM_CONTAINER(lam_queues_take(&lam_matching.posted, link), struct lam_transfer, entry);
}

void lam_match_add_unexpected(struct lam_unexpected *message);

#endif
