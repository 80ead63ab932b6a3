/* Matching by hash, wildcards and unexpected messages. */
#include "rpi/engine/match.h"

#include "rpi/engine/lock.h"

#include <stdlib.h>

/* A message has a key for each form of receive that could accept it. A form is a set of bits. */
enum { EXACT = 0, ANY_SOURCE = 1, ANY_TAG = 2, FORMS = 4 };

enum { OLDEST_TRIED = 16 };

struct lam_alias {
    struct lam_queue_entry entry;
    struct lam_unexpected *message;
};

static struct lam_key key_in_form(const struct lam_envelope *message, int form)
{
    uint32_t rank = (uint32_t)(form & ANY_SOURCE ? LAM_ANY : message->rank);
    uint32_t tag = (uint32_t)(form & ANY_TAG ? LAM_ANY : message->tag);
    /* Context ids are well mixed, so the neighbours of one are as good as unused. */
    return (struct lam_key){message->context + message->lane, (uint64_t)rank << 32 | tag};
}

/* A message has an alias for each form. The exact form needs none, so its place holds the alias by
 * peer and id. */
static struct lam_queues *aliases_in(struct lam_engine *engine, int form)
{
    return form != EXACT ? &engine->matching.by_wildcard : &engine->matching.by_id;
}

static bool is_wild(const struct lam_envelope *wanted)
{
    return wanted->rank == LAM_ANY || wanted->tag == LAM_ANY;
}

void lam_match_open(struct lam_engine *engine)
{
    lam_queues_create(&engine->matching.posted);
    lam_queues_create(&engine->matching.unexpected);
    lam_queues_create(&engine->matching.by_wildcard);
    lam_queues_create(&engine->matching.by_id);
    lam_list_init(&engine->matching.arrivals);
}

void lam_match_close(struct lam_engine *engine)
{
    LAM_LIST_EACH(message, &engine->matching.arrivals, struct lam_unexpected, arrival) {
        lam_rpi_claim(engine, message);
        free(message);
    }
    lam_queues_destroy(&engine->matching.posted);
    lam_queues_destroy(&engine->matching.unexpected);
    lam_queues_destroy(&engine->matching.by_wildcard);
    lam_queues_destroy(&engine->matching.by_id);
}

struct lam_queues *lam_match_posted(struct lam_engine *engine)
{
    while (engine->matching.unhashed.first) {
        struct lam_transfer *receive = lam_transfers_pop(&engine->matching.unhashed);
        engine->matching.wildcards += is_wild(&receive->envelope);
        lam_queues_add(&engine->matching.posted, &receive->entry,
                       key_in_form(&receive->envelope, EXACT));
    }
    return &engine->matching.posted;
}

void lam_match_unpost(struct lam_engine *engine, struct lam_transfer *receive)
{
    lam_queues_remove(lam_match_posted(engine), &receive->entry);
    engine->matching.wildcards -= is_wild(&receive->envelope);
}

static struct lam_transfer *take_among_wildcards(struct lam_engine *engine,
                                                 const struct lam_envelope *message)
{
    struct lam_queue_entry *oldest = NULL;
    for (int form = 0; form < FORMS; form++) {
        struct lam_queue_entry *entry =
            *lam_queues_find(&engine->matching.posted, key_in_form(message, form));
        if (entry && (!oldest || entry->sequence < oldest->sequence))
            oldest = entry;
    }
    if (!oldest)
        return NULL;
    struct lam_transfer *receive = LAM_CONTAINER(oldest, struct lam_transfer, entry);
    lam_match_unpost(engine, receive);
    return receive;
}

struct lam_transfer *lam_match_take_hashed(struct lam_engine *engine,
                                           const struct lam_envelope *message)
{
    struct lam_queues *posted = lam_match_posted(engine);
    if (engine->matching.wildcards > 0)
        return take_among_wildcards(engine, message);
    struct lam_queue_entry **link = lam_queues_find(posted, key_in_form(message, EXACT));
    return *link ? LAM_CONTAINER(lam_queues_take(posted, link), struct lam_transfer, entry) : NULL;
}

void lam_match_add_unexpected(struct lam_engine *engine, struct lam_unexpected *message)
{
    message->aliases = NULL;
    lam_queues_add(&engine->matching.unexpected, &message->entry,
                   key_in_form(&message->envelope, EXACT));
    lam_list_append(&engine->matching.arrivals, &message->arrival);
}

static struct lam_unexpected *arrival_at(struct lam_engine *engine, struct lam_list *link)
{
    return link == &engine->matching.arrivals ? NULL
                                              : LAM_CONTAINER(link, struct lam_unexpected, arrival);
}

/* The messages that lack aliases are the newest ones. */
static void complete_aliases(struct lam_engine *engine)
{
    struct lam_list *link = engine->matching.arrivals.previous;
    while (arrival_at(engine, link) && !arrival_at(engine, link)->aliases)
        link = link->previous;
    for (link = link->next; arrival_at(engine, link); link = link->next) {
        struct lam_unexpected *message = arrival_at(engine, link);
        message->aliases = lam_reallocate(NULL, FORMS, sizeof *message->aliases);
        for (int form = 0; form < FORMS; form++) {
            struct lam_key key = form != EXACT
                                     ? key_in_form(&message->envelope, form)
                                     : lam_key_of_send(message->peer, message->envelope.id);
            message->aliases[form].message = message;
            lam_queues_add(aliases_in(engine, form), &message->aliases[form].entry, key);
        }
    }
}

static struct lam_unexpected *find_alias(struct lam_engine *engine, struct lam_queues *aliases,
                                         struct lam_key key)
{
    complete_aliases(engine);
    struct lam_queue_entry *entry = *lam_queues_find(aliases, key);
    return entry ? LAM_CONTAINER(entry, struct lam_alias, entry)->message : NULL;
}

struct lam_unexpected *lam_rpi_probe(struct lam_engine *engine, const struct lam_envelope *wanted)
{
    assert(lam_engine_is_held(engine));
    if (!is_wild(wanted)) {
        struct lam_queue_entry *entry =
            *lam_queues_find(&engine->matching.unexpected, key_in_form(wanted, EXACT));
        return entry ? LAM_CONTAINER(entry, struct lam_unexpected, entry) : NULL;
    }
    int tried = 0;
    LAM_LIST_EACH(message, &engine->matching.arrivals, struct lam_unexpected, arrival) {
        if (lam_match_accepts(wanted, &message->envelope))
            return message;
        if (++tried == OLDEST_TRIED)
            return find_alias(engine, &engine->matching.by_wildcard, key_in_form(wanted, EXACT));
    }
    return NULL;
}

struct lam_unexpected *lam_match_find_sent(struct lam_engine *engine, const struct lam_peer *peer,
                                           uint32_t id)
{
    return find_alias(engine, &engine->matching.by_id, lam_key_of_send(peer, id));
}

void lam_rpi_claim(struct lam_engine *engine, struct lam_unexpected *message)
{
    assert(lam_engine_is_held(engine));
    lam_queues_remove(&engine->matching.unexpected, &message->entry);
    lam_list_remove(&message->arrival);
    if (LAM_LIKELY(!message->aliases))
        return;
    for (int form = 0; form < FORMS; form++)
        lam_queues_remove(aliases_in(engine, form), &message->aliases[form].entry);
    free(message->aliases);
}

const struct lam_envelope *lam_unexpected_envelope(const struct lam_unexpected *message)
{
    return &message->envelope;
}
