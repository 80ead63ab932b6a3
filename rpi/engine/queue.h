/* First-in, first-out queues, one per key, found by hashing. Matching keeps posted receives in one
 * such table and unexpected messages in another.
 *
 *     bucket ──▶ oldest of key A ──chain──▶ oldest of key B
 *                   ⇅ fifo                     ⇅ fifo
 *                later entries of A         later entries of B
 *
 * A chain holds each key once, so many entries under one key never slow the search for another. */
#pragma once

#include "liblam/util/list.h"

#include <stdint.h>

enum { LAM_ANY = -1 };

struct lam_key {
    uint64_t context; /* With the lane mixed in. */
    uint64_t source_and_tag;
};

struct lam_queue_entry {
    struct lam_key key;
    struct lam_queue_entry *chain;
    struct lam_list fifo; /* A ring with no head. */
    uint64_t sequence;    /* Orders the entries of all keys. */
};

struct lam_queues {
    struct lam_queue_entry **buckets;
    unsigned shift; /* There are 2^(64 - shift) buckets. */
    size_t keys, entries;
    uint64_t added;
};

void lam_queues_create(struct lam_queues *queues);
/* The queues must be empty. */
void lam_queues_destroy(struct lam_queues *queues);
void lam_queues_grow(struct lam_queues *queues);

/* The link that points to the oldest entry with this key; it holds NULL if there is none. */
static inline struct lam_queue_entry **lam_queues_find(const struct lam_queues *queues,
                                                       struct lam_key key)
{
    uint64_t hash = (key.context ^ key.source_and_tag) * 0x9e3779b97f4a7c15U;
    struct lam_queue_entry **link = &queues->buckets[hash >> queues->shift];
    while (*link && ((*link)->key.source_and_tag != key.source_and_tag ||
                     (*link)->key.context != key.context))
        link = &(*link)->chain;
    return link;
}

static inline void lam_queues_add(struct lam_queues *queues, struct lam_queue_entry *entry,
                                  struct lam_key key)
{
    struct lam_queue_entry **link = lam_queues_find(queues, key);
    entry->key = key;
    entry->sequence = queues->added++;
    queues->entries++;
    if (*link) {
        lam_list_append(&(*link)->fifo, &entry->fifo);
        return;
    }
    lam_list_init(&entry->fifo);
    entry->chain = NULL;
    *link = entry;
    if (LAM_UNLIKELY(++queues->keys > UINT64_MAX >> queues->shift))
        lam_queues_grow(queues);
}

/* Removes the entry that a link from lam_queues_find() points to. */
static inline struct lam_queue_entry *lam_queues_take(struct lam_queues *queues,
                                                      struct lam_queue_entry **link)
{
    struct lam_queue_entry *oldest = *link;
    queues->entries--;
    if (lam_list_empty(&oldest->fifo)) {
        *link = oldest->chain;
        queues->keys--;
    } else {
        *link = LAM_CONTAINER(oldest->fifo.next, struct lam_queue_entry, fifo);
        (*link)->chain = oldest->chain;
        lam_list_remove(&oldest->fifo);
    }
    return oldest;
}

/* Returns every entry, in no order, in an array for the caller to free(). */
struct lam_queue_entry **lam_queues_list(const struct lam_queues *queues, size_t *count);

/* Removes any entry. */
void lam_queues_remove(struct lam_queues *queues, struct lam_queue_entry *entry);
