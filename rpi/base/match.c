/* Wildcards and unexpected messages. */
#include "rpi/base/match.h"

struct lam_matching lam_matching;

void lam_match_start(void)
{
    lam_queues_create(&lam_matching.posted);
    lam_queues_create(&lam_matching.unexpected);
    lam_list_init(&lam_matching.arrivals);
}

void lam_match_unpost(struct lam_transfer *receive)
{
    lam_matching.wildcards -= lam_match_is_wild(&receive->envelope);
    lam_queues_remove(&lam_matching.posted, &receive->entry);
}

struct lam_transfer *lam_match_take_posted_wild(const struct lam_envelope *message)
{
    struct lam_queue_entry *oldest = NULL;
    for (int wild = 0; wild < 4; wild++) {
        struct lam_key key = lam_match_key(message, wild & 1 ? LAM_ANY : message->rank,
                                           wild & 2 ? LAM_ANY : message->tag);
        struct lam_queue_entry *entry = *lam_queues_find(&lam_matching.posted, key);
        if (entry && (!oldest || entry->sequence < oldest->sequence))
            oldest = entry;
    }
    if (!oldest)
        return NULL;
    struct lam_transfer *receive = LAM_CONTAINER(oldest, struct lam_transfer, entry);
    lam_match_unpost(receive);
    return receive;
}

void lam_match_add_unexpected(struct lam_unexpected *message)
{
    const struct lam_envelope *envelope = &message->envelope;
    lam_queues_add(&lam_matching.unexpected, &message->entry,
                   lam_match_key(envelope, envelope->rank, envelope->tag));
    lam_list_append(&lam_matching.arrivals, &message->arrival);
}

static bool accepts(const struct lam_envelope *wanted, const struct lam_envelope *message)
{
    return wanted->context == message->context && wanted->lane == message->lane &&
           (wanted->rank == LAM_ANY || wanted->rank == message->rank) &&
           (wanted->tag == LAM_ANY || wanted->tag == message->tag);
}

struct lam_unexpected *lam_rpi_probe(const struct lam_envelope *wanted)
{
    if (!lam_match_is_wild(wanted)) {
        struct lam_queue_entry *entry = *lam_queues_find(
            &lam_matching.unexpected, lam_match_key(wanted, wanted->rank, wanted->tag));
        return entry ? LAM_CONTAINER(entry, struct lam_unexpected, entry) : NULL;
    }
    LAM_LIST_EACH(message, &lam_matching.arrivals, struct lam_unexpected, arrival)
        if (accepts(wanted, &message->envelope))
            return message;
    return NULL;
}

void lam_rpi_claim(struct lam_unexpected *message)
{
    lam_queues_remove(&lam_matching.unexpected, &message->entry);
    lam_list_remove(&message->arrival);
}

const struct lam_envelope *lam_unexpected_envelope(const struct lam_unexpected *message)
{
    return &message->envelope;
}
