/* Matching by hash, wildcards and unexpected messages. */
#include "rpi/engine/match.h"

#include <stdlib.h>

/* A message has a key for each form of receive: bit 0 is any source, and bit 1 any tag. */
enum { FORMS = 4, OLDEST_TRIED = 16 };

struct lam_alias {
    struct lam_queue_entry entry;
    struct lam_unexpected *message;
};

struct lam_matching lam_matching;

/* A message's aliases are by form. Form 0 needs none, so its place holds the one by peer and id. */
static struct lam_queues by_wildcard, by_id;

static struct lam_key key_in_form(const struct lam_envelope *message, int form)
{
    uint32_t rank = (uint32_t)(form & 1 ? LAM_ANY : message->rank);
    uint32_t tag = (uint32_t)(form & 2 ? LAM_ANY : message->tag);
    /* Context ids are well mixed, so the neighbours of one are as good as unused. */
    return (struct lam_key){message->context + message->lane, (uint64_t)rank << 32 | tag};
}

static struct lam_key key_by_id(const struct lam_peer *peer, uint32_t id)
{
    return (struct lam_key){0, (uint64_t)peer->process << 32 | id};
}

static struct lam_queues *aliases_in(int form)
{
    return form ? &by_wildcard : &by_id;
}

static bool is_wild(const struct lam_envelope *wanted)
{
    return wanted->rank == LAM_ANY || wanted->tag == LAM_ANY;
}

void lam_match_start(void)
{
    lam_queues_create(&lam_matching.posted);
    lam_queues_create(&lam_matching.unexpected);
    lam_queues_create(&by_wildcard);
    lam_queues_create(&by_id);
    lam_list_init(&lam_matching.arrivals);
}

struct lam_queues *lam_match_posted(void)
{
    while (lam_matching.unhashed.first) {
        struct lam_transfer *receive = lam_transfers_pop(&lam_matching.unhashed);
        lam_matching.wildcards += is_wild(&receive->envelope);
        lam_queues_add(&lam_matching.posted, &receive->entry, key_in_form(&receive->envelope, 0));
    }
    return &lam_matching.posted;
}

void lam_match_unpost(struct lam_transfer *receive)
{
    lam_queues_remove(lam_match_posted(), &receive->entry);
    lam_matching.wildcards -= is_wild(&receive->envelope);
}

static struct lam_transfer *take_among_wildcards(const struct lam_envelope *message)
{
    struct lam_queue_entry *oldest = NULL;
    for (int form = 0; form < FORMS; form++) {
        struct lam_queue_entry *entry =
            *lam_queues_find(&lam_matching.posted, key_in_form(message, form));
        if (entry && (!oldest || entry->sequence < oldest->sequence))
            oldest = entry;
    }
    if (!oldest)
        return NULL;
    struct lam_transfer *receive = LAM_CONTAINER(oldest, struct lam_transfer, entry);
    lam_match_unpost(receive);
    return receive;
}

struct lam_transfer *lam_match_take_hashed(const struct lam_envelope *message)
{
    struct lam_queues *posted = lam_match_posted();
    if (lam_matching.wildcards > 0)
        return take_among_wildcards(message);
    struct lam_queue_entry **link = lam_queues_find(posted, key_in_form(message, 0));
    return *link ? LAM_CONTAINER(lam_queues_take(posted, link), struct lam_transfer, entry) : NULL;
}

void lam_match_add_unexpected(struct lam_unexpected *message)
{
    message->aliases = NULL;
    lam_queues_add(&lam_matching.unexpected, &message->entry, key_in_form(&message->envelope, 0));
    lam_list_append(&lam_matching.arrivals, &message->arrival);
}

static struct lam_unexpected *arrival_at(struct lam_list *link)
{
    return link == &lam_matching.arrivals ? NULL
                                          : LAM_CONTAINER(link, struct lam_unexpected, arrival);
}

/* The messages that lack aliases are the newest ones. */
static void complete_aliases(void)
{
    struct lam_list *link = lam_matching.arrivals.previous;
    while (arrival_at(link) && !arrival_at(link)->aliases)
        link = link->previous;
    for (struct lam_unexpected *message; (message = arrival_at(link = link->next));) {
        message->aliases = lam_reallocate(NULL, FORMS, sizeof *message->aliases);
        for (int form = 0; form < FORMS; form++) {
            struct lam_key key = form ? key_in_form(&message->envelope, form)
                                      : key_by_id(message->peer, message->envelope.id);
            message->aliases[form].message = message;
            lam_queues_add(aliases_in(form), &message->aliases[form].entry, key);
        }
    }
}

static struct lam_unexpected *find_alias(struct lam_queues *aliases, struct lam_key key)
{
    complete_aliases();
    struct lam_queue_entry *entry = *lam_queues_find(aliases, key);
    return entry ? LAM_CONTAINER(entry, struct lam_alias, entry)->message : NULL;
}

struct lam_unexpected *lam_rpi_probe(const struct lam_envelope *wanted)
{
    if (!is_wild(wanted)) {
        struct lam_queue_entry *entry =
            *lam_queues_find(&lam_matching.unexpected, key_in_form(wanted, 0));
        return entry ? LAM_CONTAINER(entry, struct lam_unexpected, entry) : NULL;
    }
    int tried = 0;
    LAM_LIST_EACH(message, &lam_matching.arrivals, struct lam_unexpected, arrival) {
        if (lam_match_accepts(wanted, &message->envelope))
            return message;
        if (++tried == OLDEST_TRIED)
            return find_alias(&by_wildcard, key_in_form(wanted, 0));
    }
    return NULL;
}

struct lam_unexpected *lam_match_find_sent(const struct lam_peer *peer, uint32_t id)
{
    return find_alias(&by_id, key_by_id(peer, id));
}

void lam_rpi_claim(struct lam_unexpected *message)
{
    lam_queues_remove(&lam_matching.unexpected, &message->entry);
    lam_list_remove(&message->arrival);
    if (LAM_LIKELY(!message->aliases))
        return;
    for (int form = 0; form < FORMS; form++)
        lam_queues_remove(aliases_in(form), &message->aliases[form].entry);
    free(message->aliases);
}

const struct lam_envelope *lam_unexpected_envelope(const struct lam_unexpected *message)
{
    return &message->envelope;
}
